"""The filters that are tried on every output: for base64, repeated lines and long repeated strings.

    retrying the connection to the database        retrying the connection to the database
    retrying the connection to the database   ->   [the line above, 40 times in all]
    ...

They leave alone what reads like a source file, since an edit may be anchored on it. The engine
already keeps the files that it knows were viewed away from every filter. This covers the files that
a script, or a program that we do not know, happened to print. Most outputs never load `re` here.
"""

from __future__ import annotations

from cavefilter.filters.base import Output, Span, left_out

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Sequence


# Keys, tokens and signatures are shorter than this, and an agent may have to copy those.
_SHORTEST_BLOB = 1200
_SHORTEST_DATA_URI = 300
_SHOWN = 24
_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
_BLOB = rf"(?<![\w+/.-])(?:[A-Za-z0-9+/]|\\n|\\/){{{_SHORTEST_DATA_URI},}}+={{0,2}}(?=([\w.-]?))"

_LONGEST_BLOCK = 30
_LEAST_SAVED = 120
# Source repeats itself too, but not this often.
_TIMES_BEYOND_SOURCE = 50

_SMALLEST = 400
_SHORTEST_WORD = 24
_LONGEST_LINE = 2000

_ENDS = ("{", "}", ";", "(", "[", ",", "):", "=>", "\\", "*/", '"""', "/>")
_STARTS = (
    *("#", "//", "/*", "* ", "<", ">", "@", "+", "-", "`", '"', "'", ")", "]", "}", "$"),
    *("def ", "class ", "import ", "from ", "return", "func ", "fn ", "use ", "using ", "package "),
    *("const ", "let ", "var ", "if ", "for ", "while ", "export ", "include ", "require", "echo "),
    *("COPY ", "RUN ", "FROM ", "ADD ", "ENV ", "SELECT ", "INSERT ", "CREATE "),
)
_INSIDE = (" = ", " := ", "](", "`", "**", "();", " += ")
# A shorter document may as well be a literal in code.
SMALLEST_JSON = 200
_NEARBY = 4
_SURROUNDINGS = 40


def may_cut_base64(output: Output) -> bool:
    """Not where base64 is what was asked for."""
    encodes = any(not {"-d", "-D", "--decode"} & set(argv) for argv in output.ran("base64"))
    return output.may_cut and not encodes and not output.ran_any("openssl", "gpg", "ssh-keygen")


def base64(output: Output) -> list[Span]:
    lines = output.lines
    if not may_cut_base64(output):
        return []
    spans = []
    at = 0
    while at < len(lines):
        line, end = lines[at], _wrapped_end(lines, at)
        blob = "".join(each.strip() for each in lines[at:end])
        if end > at + 1 and len(blob) >= 2 * _SHORTEST_BLOB and _is_random(blob):
            marker = left_out(f"{end - at - 1} more lines of base64")
            spans.append(Span(at, end, [line, marker], cut=True))
        elif len(line) >= _SHORTEST_DATA_URI and not is_source(line):
            text, found = without_base64(line)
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


def without_base64(text: str) -> tuple[str, bool]:
    """The text with a marker for each blob, and whether it had any."""
    if max(map(len, text.split()), default=0) < _SHORTEST_DATA_URI:
        return text, False
    import re

    short = re.sub(_BLOB, _blob_marker, text)
    return short, short != text


def _blob_marker(found: re.Match[str]) -> str:
    blob = found[0]
    in_uri = found.string.endswith(";base64,", 0, found.start())
    is_part_of_a_word = bool(found[1])
    if is_part_of_a_word or not (in_uri or len(blob) >= _SHORTEST_BLOB) or not _is_random(blob):
        return blob
    shown = blob[:_SHOWN].removesuffix("\\")
    return shown + left_out(f"{len(blob) - len(shown)} characters of base64")


def _is_random(blob: str) -> bool:
    """Unlike hex, a protein or a list of words, base64 uses nearly its whole alphabet."""
    used = set(blob)
    return len(used) >= 48 and sum(map(str.isdigit, used)) >= 6


def same_lines(output: Output) -> list[Span]:
    lines = output.lines
    if len(set(lines)) > len(lines) - 2:
        return []
    spans = []
    surroundings = Surroundings(lines)
    at = 0
    while at < len(lines):
        size, times = _repetition(lines, at)
        block = lines[at : at + size]
        saved = (sum(map(len, block)) + size) * (times - 1)
        if times < 3 or saved < _LEAST_SAVED:
            # Where nothing is saved here, nothing is saved from a line further on either.
            at += max(size * (times - 2), 1)
            continue
        is_code = sum(map(is_source, block)) * 3 >= size
        if times >= _TIMES_BEYOND_SOURCE or not (
            is_code or surroundings.are_source(at, at + size * times)
        ):
            what = "the line above" if size == 1 else f"the {size} lines above"
            spans.append(Span(at, at + size * times, [*block, f"[{what}, {times} times in all]"]))
        at += size * times
    return spans


def _repetition(lines: list[str], start: int) -> tuple[int, int]:
    """The size of the shortest block at `start` that comes three times or more, and how often."""
    first = lines[start]
    for size in range(1, _LONGEST_BLOCK + 1) if first.strip() else ():
        if start + 3 * size > len(lines):
            break
        if lines[start + size] == first == lines[start + 2 * size]:
            block, times = lines[start : start + size], 1
            while lines[start + times * size : start + (times + 1) * size] == block:
                times += 1
            if times >= 3:
                return size, times
    return 1, 1


def long_strings(output: Output) -> list[Span]:
    lines = output.lines
    if not _may_gain(lines):
        return []
    fixed = protected(lines)
    once = [
        line if stays else _without_echo(line) for line, stays in zip(lines, fixed, strict=True)
    ]
    short = abbreviated(once, fixed)
    # The legend comes first, and then every line.
    legend = len(short) - len(lines)
    changed = [at for at, line in enumerate(lines) if line != short[legend + at]]
    if len(changed) < 3:
        return []
    start, end = changed[0], changed[-1] + 1
    return [Span(start, end, short[:legend] + short[legend + start : legend + end])]


def _without_echo(line: str) -> str:
    """As when a tool copies each file to the same path under another root."""
    before, arrow, path = line.rpartition(" -> ")
    is_echo = len(path) >= _SHORTEST_WORD and "/" in path and f" {before}".endswith(f" {path}")
    return f"{before}{arrow}[same]" if is_echo else line


def abbreviated(lines: list[str], fixed: Sequence[bool] = (), phrases: bool = True) -> list[str]:
    """A legend and then the lines, or `lines` itself. Those marked in `fixed` stay as they are."""
    free = [
        at
        for at, line in enumerate(lines)
        if len(line) <= _LONGEST_LINE and not (fixed and fixed[at])
    ]
    if not _may_gain([lines[at] for at in free]):
        return lines
    from cavefilter.filters.content.naming import name_strings

    legend, named = name_strings([lines[at] for at in free], "\n".join(lines), phrases)
    if not legend:
        return lines
    changed = dict(zip(free, named, strict=True))
    return legend + [changed.get(at, line) for at, line in enumerate(lines)]


def _may_gain(lines: Sequence[str]) -> bool:
    """A quick look, so that most outputs never load `re`."""
    if sum(map(len, lines)) < _SMALLEST:
        return False
    words = [word for line in lines for word in line.split() if len(word) >= _SHORTEST_WORD]
    return len(words) >= 4


def is_source(line: str) -> bool:
    """Whether the line reads like code, markup, configuration, a diff or a search hit."""
    text = line.strip()
    if not text.strip("-=+"):
        return False
    if text.startswith(_STARTS) or text.endswith(_ENDS) or any(part in text for part in _INSIDE):
        return True
    first = text.split(None, 1)[0]
    is_call = text.endswith(")") and "(" in first
    is_assignment = first == line and "=" in first and first.partition("=")[0].isidentifier()
    is_key = first.endswith(":") and first.islower() and first[:-1].replace("-", "").isidentifier()
    return is_call or is_assignment or is_key or _is_numbered(text, first)


def _is_numbered(text: str, first: str) -> bool:
    """As `cat -n` and `grep -n` print a line."""
    if text.partition("\t")[0].isdigit():
        return True
    head, _, rest = first.partition(":")
    number, colon, _ = rest.partition(":")
    if head.isdigit():
        return bool(rest or first != head) and not number.isdigit()
    return bool(colon) and number.isdigit() and not head[-1:].isdigit()


def protected(lines: Sequence[str]) -> list[bool]:
    """For each line, whether it is source or stands among source."""
    own = [is_source(line) for line in lines]
    flags = []
    in_block = False
    for at, line in enumerate(lines):
        if line.lstrip().startswith("```"):
            in_block = not in_block
        near = sum(own[max(at - _NEARBY, 0) : at + _NEARBY + 1])
        flags.append(own[at] or in_block or near >= 2)
    return flags


class Surroundings:
    """Tells whether lines seem to be part of a file, as an example in a README is."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        # Neighbouring questions are about much the same lines.
        self._is_source: dict[str, bool] = {}

    def are_source(self, start: int, end: int) -> bool:
        before = self._lines[max(start - _SURROUNDINGS, 0) : start]
        if any(line.lstrip().startswith("```") for line in before[-3:]):
            return True
        around = list(filter(str.strip, (*before, *self._lines[end : end + _SURROUNDINGS])))
        for line in set(around).difference(self._is_source):
            self._is_source[line] = is_source(line)
        source = sum(map(self._is_source.__getitem__, around))
        return source >= 4 and source * 3 >= len(around)
