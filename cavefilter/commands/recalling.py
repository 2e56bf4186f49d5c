"""`cavefilter recall`: prints an original, or searches what a conversation's compaction dropped.

It does not use click, because every cut must be undoable with the plugin alone.
"""

import codecs
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain

from cavefilter import agents
from cavefilter.base import places, time_limit
from cavefilter.base.files import decode, encode
from cavefilter.engine import transcript_search
from cavefilter.engine.stores import EARLIER, Stores
from cavefilter.model import ticket
from cavefilter.model.limits import TYPICAL, Limits
from cavefilter.model.markers import recall_command

Lines = tuple[int, int | None]
Reader = Callable[[], Iterable[bytes]]
# Running the command again is never advised: it may change things, or print something else.
_NO_RETRY = "Retrying will not help."
_TOO_SLOW = "stopped at its time limit: use a simpler pattern, with no repeat inside a repeat"
_WHOLE_LINE_CHARS = 10_000
_AROUND_CHARS = 200
_OVERLAP_CHARS = 100_000
_FOOTER_BYTES = 90


class RecallError(Exception):
    """A failure whose message is shown as it is to the user or the model."""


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
    try:
        if key:
            _print_original(key, lines, grep, page)
        elif earlier:
            _print([encode(_search_page(earlier, page or 1))], "", None, EARLIER)
        elif item:
            _print_item(item, lines, grep, page)
    except TimeoutError:
        raise RecallError(f"the search was {_TOO_SLOW}") from None


def _print_original(
    key: str, lines: Lines | None, grep: re.Pattern[str] | None, page: int | None
) -> None:
    stores = (Stores(root=root).originals for root in places.data_dirs())
    if not (originals := next((each for each in stores if os.path.exists(each.path(key))), None)):
        gone = "it has expired, was purged, or never existed"
        raise RecallError(f"no output is stored as {key}: {gone}. {_NO_RETRY}")
    chunks, options = _select(partial(originals.read, key), lines, grep)
    try:
        _print(chunks, recall_command(key) + options, page, key)
    except (BrokenPipeError, TimeoutError):
        raise
    except (OSError, ValueError) as error:
        cause = f"the stored output {key} cannot be read ({error})"
        raise RecallError(f"{cause}. {_NO_RETRY}") from None


def _print_item(
    key: str, lines: Lines | None, grep: re.Pattern[str] | None, page: int | None
) -> None:
    with _transcript() as (agent, path):
        item = agents.part(agent, "past").item(path, key)
    if not item:
        raise RecallError(f"this conversation has no item {key}: search again with --earlier")
    text = encode(item.text.removesuffix("\n") + "\n")
    chunks, options = _select(partial(iter, [text]), lines, grep)
    heading = encode(f"[{transcript_search.heading(item)}]\n")
    _print(chunks, transcript_search.item_command(key) + options, page, EARLIER, heading)


def _select(
    read: Reader, lines: Lines | None, grep: re.Pattern[str] | None
) -> tuple[Iterable[bytes], str]:
    """Apply --lines and --grep. Returns the chunks, and those options as text for the next page."""
    options = f" --lines {lines[0]}-{lines[1] or ''}" if lines else ""
    if not grep:
        return line_range(read(), *lines) if lines else read(), options
    chunks = time_limit.limited(_grep, read, lines or (1, None), grep)
    return chunks, f"{options} --grep {places.quote(grep.pattern)}"


def _grep(read: Reader, lines: Lines, pattern: re.Pattern[str]) -> Iterator[bytes | None]:
    return matching(line_range(read(), *lines), pattern, lines[0])


def _search_page(pattern: re.Pattern[str], wanted: int) -> str:
    found: list[str] = []
    with _transcript() as (agent, path):
        try:
            for text in time_limit.limited(_search, agent, path, pattern, wanted):
                found.append(text)
        except TimeoutError:
            if not found:
                raise
            found.append(f"[{_TOO_SLOW}]")
    return "".join(f"{text}\n" for text in found)


def _search(agent: str, path: str, pattern: re.Pattern[str], wanted: int) -> Iterator[str | None]:
    """The hits on one page, and then a line that says what lies beyond it."""
    items, page = agents.part(agent, "past").dropped(path), 0
    for found in transcript_search.pages(items, pattern):
        if not found:
            yield None
        elif (page := found[0]) == wanted:
            yield found[1]
        elif page > wanted:
            onward = recall_command(f"{EARLIER} {places.quote(pattern.pattern)} --page {page}")
            yield f"[older hits: {onward}]"
            return
    if 0 < page < wanted:
        raise RecallError(f"there is no page {wanted}: the last is {page}")
    if remark := transcript_search.closing_remark(items, page > 0, pattern.pattern):
        yield f"[{remark}]"


@contextmanager
def _transcript() -> Iterator[tuple[str, str]]:
    """Find the agent that ran us and its transcript. An OSError becomes a RecallError."""
    readers = ((agent, agents.part(agent, "past")) for agent in agents.PACKAGES)
    try:
        paths = ((agent, past.of_command()) for agent, past in readers if past)
        found = next(((agent, path) for agent, path in paths if path), None)
    except (LookupError, OSError) as error:
        raise RecallError(str(error)) from None
    if not found:
        raise RecallError(
            "there is no conversation to search: run this from inside the agent, "
            "or set CAVEFILTER_TRANSCRIPT to a transcript's path"
        )
    try:
        yield found
    except TimeoutError:
        raise
    except OSError as error:
        cause = f"the transcript {found[1]} cannot be read ({error.strerror})"
        raise RecallError(f"{cause}. {_NO_RETRY}") from None


def _print(
    chunks: Iterable[bytes],
    command: str,
    page: int | None,
    key: str,
    heading: bytes = b"",
) -> None:
    """Print the chunks: one page for an agent or with `page`, and otherwise all of them.

    `command` prints them again, `key` is charged with their tokens, and `heading` opens each page.
    """
    agent, limits = _reading_agent()
    if limits or page:
        reader = limits or TYPICAL
        if reader.distrusts_paths and not command.startswith("cavefilter "):
            command = "the same command with"
        size, lines = reader.success_chars - len(heading), reader.most_lines - bool(heading)
        try:
            chunks = [paged(chunks, size, page or 1, command, lines)]
        except IndexError as error:
            raise RecallError(f"there is no page {page}: the last is {error}") from None
        if limits and getattr(agents.part(agent, "tools"), "RECALL_CHARGES_ITSELF", False):
            given = ticket.parse(os.environ.get(ticket.VARIABLE, ""))
            context = (given and given.context) or ""
            Stores().charge_recall(key, decode(heading + chunks[0]), agent, context)
    sys.stdout.buffer.write(heading)
    printed = sum(map(sys.stdout.buffer.write, chunks))
    sys.stdout.buffer.flush()
    if not printed:
        print("cavefilter: no line of that output matches", file=sys.stderr)


def _reading_agent() -> tuple[str, Limits | None]:
    """Return the agent that reads our stdout and its limits, or ("", None) for any other reader."""
    for agent in agents.PACKAGES:
        of_stdout = getattr(agents.part(agent, "tools"), "of_stdout", None)
        if of_stdout and (limits := of_stdout()):
            return agent, limits
    return "", None


def line_range(chunks: Iterable[bytes], first: int, last: int | None) -> Iterator[bytes]:
    """The bytes of lines `first` to `last`, counted from 1."""
    number = 1
    for chunk in chunks:
        ends = chunk.count(b"\n")
        if number + ends >= first:
            pieces = chunk.split(b"\n")
            stop = None if last is None else last - number + 1
            ended = stop is not None and stop < len(pieces)
            yield b"\n".join(pieces[max(first - number, 0) : stop]) + (b"\n" if ended else b"")
            if ended:
                return
        number += ends


def matching(
    chunks: Iterable[bytes], pattern: re.Pattern[str], number: int
) -> Iterator[bytes | None]:
    """The lines that match, as `grep -n` prints them, with a None after each chunk.

    The first line has `number`. Of a long line only the text around each hit is printed, and one
    that spans many chunks is searched in overlapping pieces.
    """
    rest, start = "", 0
    for text in codecs.iterdecode(chunks, "utf-8", "surrogateescape"):
        *lines, rest = (rest + text).split("\n")
        hits: list[str] = []
        for line in lines:
            # So that `$` matches at the end of a Windows line too.
            if pattern.search(line, start) or (line[-1:] == "\r" and pattern.search(line[:-1])):
                hits += _hits(number, line, pattern, start, len(line))
            number, start = number + 1, 0
        if len(rest) > 2 * _OVERLAP_CHARS:
            hits += _hits(number, rest, pattern, start, len(rest) - _OVERLAP_CHARS)
            rest, start = rest[-_OVERLAP_CHARS - _AROUND_CHARS :], _AROUND_CHARS
        yield from (encode("".join(hits)), None)
    if rest and pattern.search(rest, start):
        yield encode("".join(_hits(number, rest, pattern, start, len(rest))))


def _hits(number: int, line: str, pattern: re.Pattern[str], start: int, end: int) -> Iterator[str]:
    """What to print for the hits that begin from `start` to `end` in a line that has one."""
    if len(line) <= _WHOLE_LINE_CHARS:
        yield f"{number}:{line}\n"
        return
    if not pattern.search(line, start):  # `$` matches only without a Windows line's ending
        line = line.removesuffix("\r")
    last = -1
    for hit in pattern.finditer(line, start):
        if hit.start() > end:
            break
        if hit.end() > last:
            first = max(hit.start() - _AROUND_CHARS, 0)
            last = min(hit.end(), hit.start() + _WHOLE_LINE_CHARS) + _AROUND_CHARS
            before, after = "…" * bool(first or start), "…" * (last < len(line))
            yield f"{number}:{before}{line[first:last]}{after}\n"


def paged(
    chunks: Iterable[bytes], size: int, number: int, command: str, lines: int = sys.maxsize
) -> bytes:
    """One page of at most `size` bytes and `lines` lines.

    Unless it is the only one, a further line says which it is.

    Raises IndexError, with the number of pages, if there are fewer.
    """
    chunks, start = iter(chunks), b""
    while len(start) <= size and (chunk := next(chunks, None)) is not None:
        start += chunk
    fits = len(start) <= size and start.count(b"\n") <= lines
    room = size if fits else max(size - len(encode(command)) - _FOOTER_BYTES, 100)
    wanted, count = b"", 1
    for count, page in enumerate(
        _split_by_lines(_split_by_bytes(chain([start], chunks), room), lines), 1
    ):
        wanted = page if count == number else wanted
    if number > count:
        raise IndexError(count)
    if count == 1:
        return wanted
    onward = f"; next: {command} --page {number + 1}" if number < count else ""
    if not wanted.endswith(b"\n"):
        wanted += b"\n"
        onward = onward and f", which ends in mid-line{onward}"
    return wanted + encode(f"[page {number} of {count}{onward}]\n")


def _split_by_lines(pages: Iterable[bytes], lines: int) -> Iterator[bytes]:
    for page in pages:
        while page.count(b"\n") >= lines and (rest := page.split(b"\n", lines)[-1]):
            yield page[: -len(rest)]
            page = rest
        yield page


def _split_by_bytes(chunks: Iterable[bytes], room: int) -> Iterator[bytes]:
    """Yield pages of up to `room` bytes that end at a line's end, or else between characters."""
    rest = b""
    for chunk in chunks:
        rest, at = rest + chunk, 0
        while len(rest) - at > room:
            end = rest.rfind(b"\n", at, at + room) + 1
            if not end:
                ends = range(at + room, at + room - 4, -1)
                end = next((end for end in ends if rest[end] & 0xC0 != 0x80), at + room)
            yield rest[at:end]
            at = end
        rest = rest[at:]
    if rest:
        yield rest
