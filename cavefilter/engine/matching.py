"""Finds the runs of lines in a new result that an earlier result held too."""

from __future__ import annotations

from cavefilter.store.contexts import hash_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cavefilter.store.contexts import Seen

# Shorter lines, such as a lone brace, may extend a run but are too common to start one.
_TELLING_CHARS = 8
_PLACES_TRIED = 8


class Run:
    """lines[start:end] equal the lines of `source` from `offset` on."""

    __slots__ = ("end", "offset", "source", "start")

    def __init__(self, start: int, end: int, source: Seen, offset: int) -> None:
        self.start = start
        self.end = end
        self.source = source
        self.offset = offset


def as_numbers(hashes: bytes) -> list[int]:
    return memoryview(hashes).cast("Q").tolist()


def find_runs(lines: Sequence[str], sources: Sequence[Seen]) -> list[Run]:
    """In order and without overlap. The longest run wins, and of equals the first source's."""
    if not sources:
        return []
    new = as_numbers(hash_lines(lines))
    telling = {
        key for key, line in zip(new, lines, strict=True) if len(line.strip()) >= _TELLING_CHARS
    }
    places = _index(telling, sources)
    runs: list[Run] = []
    at = floor = 0
    while at < len(new):
        best = None
        for source, old, offset in places.get(new[at], ()):
            start, end = at, at + 1
            shift = offset - at
            while end < len(new) and end + shift < len(old) and new[end] == old[end + shift]:
                end += 1
            while start > floor and start + shift > 0 and new[start - 1] == old[start - 1 + shift]:
                start -= 1
            if best is None or end - start > best.end - best.start:
                best = Run(start, end, source, start + shift)
        at = best.end if best else at + 1
        # A stray common line must not stop a longer run from reaching back over it.
        if best and (best.end - best.start > 2 or len(lines[best.start]) > 200):
            runs.append(best)
            floor = best.end
    return runs


def _index(
    telling: set[int], sources: Sequence[Seen]
) -> dict[int, list[tuple[Seen, list[int], int]]]:
    places: dict[int, list[tuple[Seen, list[int], int]]] = {}
    for source in sources:
        old = as_numbers(source.hashes)
        shared = telling.intersection(old)
        if not shared:
            continue
        uses: dict[int, int] = {}
        for offset, key in enumerate(old):
            if key in shared and uses.get(key, 0) < _PLACES_TRIED // 2:
                uses[key] = uses.get(key, 0) + 1
                known = places.setdefault(key, [])
                if len(known) < _PLACES_TRIED:
                    known.append((source, old, offset))
    return places
