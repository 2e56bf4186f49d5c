"""Finds the runs of lines in a new result that an earlier result held too."""

from __future__ import annotations

from cavefilter.store.contexts import Seen, hash_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

# Shorter lines, such as a lone brace, may extend a run but are too common to start one.
_TELLING_CHARS = 8
_PLACES_TRIED = 12
_PLACES_PER_SOURCE = 6


class Run:
    """lines[start:end] equal the lines of `source` from `offset` on."""

    __slots__ = ("end", "offset", "source", "start")

    def __init__(self, start: int, end: int, source: Seen, offset: int) -> None:
        self.start = start
        self.end = end
        self.source = source
        self.offset = offset


class Matcher:
    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._keys = _as_numbers(hash_lines(lines))
        pairs = list(zip(self._keys, lines, strict=True))
        self._telling = {key for key, line in pairs if len(line.strip()) >= _TELLING_CHARS}
        if not self._telling:  # a column of numbers, say
            self._telling = {key for key, line in pairs if line.strip()}

    def runs(self, sources: Sequence[Seen]) -> list[Run]:
        """In order and without overlap. The longest run wins, and of equals the first source's."""
        new, places = self._keys, self._index(sources)
        runs: list[Run] = []
        at = floor = 0
        while places and at < len(new):
            best = None
            for source, old, offset in places.get(new[at], ()):
                start, end, shift = at, at + 1, offset - at
                while end < len(new) and end + shift < len(old) and new[end] == old[end + shift]:
                    end += 1
                while start > max(floor, -shift) and new[start - 1] == old[start - 1 + shift]:
                    start -= 1
                if best is None or end - start > best.end - best.start:
                    best = Run(start, end, source, start + shift)
            at = best.end if best else at + 1
            # A stray common line must not stop a longer run from reaching back over it.
            if best and (best.end - best.start > 2 or len(self._lines[best.start]) > 200):
                runs.append(best)
                floor = best.end
        return runs

    def _index(self, sources: Sequence[Seen]) -> dict[int, list[tuple[Seen, list[int], int]]]:
        places: dict[int, list[tuple[Seen, list[int], int]]] = {}
        for source in sources:
            if self._telling.isdisjoint(memoryview(source.hashes).cast("Q")):
                continue
            old = _as_numbers(source.hashes)
            uses = dict.fromkeys(self._telling.intersection(old), 0)
            for offset, key in enumerate(old):
                if uses.get(key, _PLACES_PER_SOURCE) < _PLACES_PER_SOURCE:
                    uses[key] += 1
                    known = places.setdefault(key, [])
                    if len(known) < _PLACES_TRIED:
                        known.append((source, old, offset))
        return places


def _as_numbers(hashes: bytes) -> list[int]:
    return memoryview(hashes).cast("Q").tolist()
