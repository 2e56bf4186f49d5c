"""Reads an original back, whole, in part or a page at a time."""

import codecs
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain

from cavefilter.base.files import encode

_WHOLE_LINE_CHARS = 10_000
_AROUND_CHARS = 200
_OVERLAP_CHARS = 100_000
_FOOTER_BYTES = 90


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
        hits = []
        for line in lines:
            if pattern.search(line, start):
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
    for count, page in enumerate(_within(_pages(chain([start], chunks), room), lines), 1):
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


def _within(pages: Iterable[bytes], lines: int) -> Iterator[bytes]:
    for page in pages:
        while page.count(b"\n") >= lines and (rest := page.split(b"\n", lines)[-1]):
            yield page[: -len(rest)]
            page = rest
        yield page


def _pages(chunks: Iterable[bytes], room: int) -> Iterator[bytes]:
    """Whole lines where they fit, and else whole characters."""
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
