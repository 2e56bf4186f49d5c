"""Long runs of base64, which cost many tokens and which no model can read."""

from __future__ import annotations

from cavefilter.filters.base import Span, left_out
from cavefilter.filters.content.source import is_source

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re

    from cavefilter.filters.base import Output

# Keys, tokens and signatures are shorter than this, and an agent may have to copy those.
_SHORTEST = 1200
_SHORTEST_DATA_URI = 300
_SHOWN = 24
_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
_BLOB = rf"(?<![\w+/.-])(?:[A-Za-z0-9+/]|\\n|\\/){{{_SHORTEST_DATA_URI},}}+={{0,2}}(?=([\w.-]?))"


def may_cut(output: Output) -> bool:
    """Not where base64 is what was asked for."""
    encodes = any(not {"-d", "-D", "--decode"} & set(argv) for argv in output.ran("base64"))
    return output.may_cut and not encodes and not output.ran_any("openssl", "gpg", "ssh-keygen")


def compact(output: Output) -> list[Span]:
    lines = output.lines
    if not may_cut(output):
        return []
    spans = []
    at = 0
    while at < len(lines):
        line, end = lines[at], _wrapped_end(lines, at)
        blob = "".join(each.strip() for each in lines[at:end])
        if end > at + 1 and len(blob) >= 2 * _SHORTEST and _is_random(blob):
            marker = left_out(f"{end - at - 1} more lines of base64")
            spans.append(Span(at, end, [line, marker], cut=True))
        elif len(line) >= _SHORTEST_DATA_URI and not is_source(line):
            text, found = shortened(line)
            if found:
                spans.append(Span(at, at + 1, [text], cut=True))
        at = max(end, at + 1)
    return spans


def _wrapped_end(lines: list[str], start: int) -> int:
    end, width = start, len(lines[start])
    if 60 <= width <= 100:
        while (
            end < len(lines)
            and len(lines[end]) == width
            and not lines[end].lstrip().strip(_ALPHABET)
        ):
            end += 1
    return end


def shortened(text: str) -> tuple[str, bool]:
    """The text with a marker for each blob, and whether it had any."""
    if max(map(len, text.split()), default=0) < _SHORTEST_DATA_URI:
        return text, False
    import re

    short = re.sub(_BLOB, _marker, text)
    return short, short != text


def _marker(found: re.Match[str]) -> str:
    blob = found[0]
    in_uri = found.string.endswith(";base64,", 0, found.start())
    is_part_of_a_word = bool(found[1])
    if is_part_of_a_word or not (in_uri or len(blob) >= _SHORTEST) or not _is_random(blob):
        return blob
    shown = blob[:_SHOWN].removesuffix("\\")
    return shown + left_out(f"{len(blob) - len(shown)} characters of base64")


def _is_random(blob: str) -> bool:
    """Unlike hex, a protein or a list of words, base64 uses nearly its whole alphabet."""
    used = set(blob)
    return len(used) >= 48 and sum(map(str.isdigit, used)) >= 6
