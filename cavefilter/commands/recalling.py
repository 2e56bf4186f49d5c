"""What `recall` does, without click: every cut must be undoable with the plugin alone."""

import re
import sys
import warnings
from collections.abc import Iterable

from cavefilter import agents
from cavefilter.base import places
from cavefilter.base.files import decode, encode
from cavefilter.engine import recall
from cavefilter.engine.core import Engine
from cavefilter.engine.stores import EARLIER
from cavefilter.model.limits import TYPICAL, Limits

Lines = tuple[int, int | None]
_NO_RETRY = "Retrying will not help."


class RecallError(Exception):
    """The message is for whoever asked."""


class UsageError(RecallError):
    """The options do not go together."""


def parse_id(typed: str) -> str:
    key = typed.lower().removesuffix("]")  # copied together with the marker's bracket
    if not re.fullmatch("[0-9a-f]{8,64}", key):
        raise ValueError(
            "an id is 8 or more hex digits, as printed in the marker; a pattern needs quotes"
        )
    return key


def parse_lines(typed: str) -> Lines:
    if match := re.fullmatch(r"([0-9]{1,15})(?:([-,:])([0-9]{0,15}))?", typed):
        first = int(match[1])
        last = int(match[3]) if match[3] else None if match[2] else first
        if 1 <= first <= (first if last is None else last):
            return first, last
    raise ValueError("give A-B, A- or A, where 1 <= A <= B")


def parse_pattern(typed: str, flags: int = 0) -> re.Pattern[str]:
    if re.search(r"\[:[a-z]+:\]", typed):
        raise ValueError(r"Python's regular expressions have no [:class:]: use \d, \s, \w or [a-z]")
    try:
        with warnings.catch_warnings(action="ignore"):  # about what `[[` may mean one day
            return re.compile(typed, flags)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None


def parse_page(typed: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,9}", typed.removesuffix("]")):
        raise ValueError("a page is a number from 1")
    return int(typed.removesuffix("]"))


def parse_item(typed: str) -> str:
    key = typed.lower().removesuffix("]")
    if not re.fullmatch(r"[0-9a-f]{8}(\.[0-9]{1,4})?", key):
        raise ValueError("give the id that a hit of --earlier names")
    return key


def parse_search(typed: str) -> re.Pattern[str]:
    if not typed:
        raise ValueError("the pattern is empty")
    return parse_pattern(typed, re.IGNORECASE | re.MULTILINE)


def run(
    key: str | None,
    earlier: re.Pattern[str] | None,
    item: str | None,
    lines: Lines | None,
    grep: re.Pattern[str] | None,
    page: int | None,
) -> None:
    if sum(each is not None for each in (key, earlier, item)) != 1:
        raise UsageError("give one of ID, --earlier PATTERN and --item ID")
    if earlier and (lines or grep):
        raise UsageError("--lines and --grep do not go with --earlier")
    if key:
        print_original(key, lines, grep, page)
        return
    from cavefilter.commands import looking_back

    try:
        if earlier:
            _print([encode(looking_back.search(earlier, page or 1))], "", None, EARLIER)
        elif item:
            heading, text, command = looking_back.whole(item)
            chunks, command = _narrowed([encode(text)], command, lines, grep)
            _print(chunks, command, page, EARLIER, encode(heading))
    except looking_back.NotFoundError as error:
        raise RecallError(str(error)) from None


def print_original(
    key: str, lines: Lines | None, grep: re.Pattern[str] | None, page: int | None
) -> None:
    command = f"{places.marker_command()} recall {key}"
    chunks, command = _narrowed(Engine().originals.read(key), command, lines, grep)
    try:
        _print(chunks, command, page, key)
    except (FileNotFoundError, NotADirectoryError):
        gone = "it has expired, was purged, or never existed"
        raise RecallError(f"no output is stored as {key}: {gone}. {_NO_RETRY}") from None
    except BrokenPipeError:
        raise
    except (OSError, ValueError) as error:
        cause = f"the stored output {key} cannot be read ({error})"
        raise RecallError(f"{cause}. {_NO_RETRY}") from None


def _narrowed(
    chunks: Iterable[bytes], command: str, lines: Lines | None, grep: re.Pattern[str] | None
) -> tuple[Iterable[bytes], str]:
    if lines:
        command += f" --lines {lines[0]}-{lines[1] or ''}"
        chunks = recall.line_range(chunks, *lines)
    if grep:
        command += f" --grep {places.quote(grep.pattern)}"
        chunks = recall.matching(chunks, grep, lines[0] if lines else 1)
    return chunks, command


def _print(
    chunks: Iterable[bytes],
    command: str,
    page: int | None,
    key: str,
    heading: bytes = b"",
) -> None:
    """`heading` opens every page."""
    agent, limits = _reader()
    if limits or page:
        reader = limits or TYPICAL
        if reader.distrusts_paths and not command.startswith("cavefilter "):
            command = "the same command with"
        size, lines = reader.success_chars - len(heading), reader.most_lines - bool(heading)
        try:
            chunks = [recall.paged(chunks, size, page or 1, command, lines)]
        except IndexError as error:
            raise RecallError(f"there is no page {page}: the last is {error}") from None
        if limits and getattr(agents.part(agent, "limits"), "RECALL_CHARGES_ITSELF", False):
            Engine().charge_recall(key, decode(heading + chunks[0]), agent)
    sys.stdout.buffer.write(heading)
    printed = sum(map(sys.stdout.buffer.write, chunks))
    sys.stdout.buffer.flush()
    if not printed:
        print("cavefilter: no line of that output matches", file=sys.stderr)


def _reader() -> tuple[str, Limits | None]:
    """The agent whose model is about to read what we print. A person, file or pipe gets it all."""
    for agent in agents.PACKAGES:
        of_stdout = getattr(agents.part(agent, "limits"), "of_stdout", None)
        if of_stdout and (limits := of_stdout()):
            return agent, limits
    return "", None
