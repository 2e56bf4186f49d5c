"""Shortens one passage of a test report, and keeps the lines most likely to say what went wrong."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Container

from cavefilter.filters import failures, similar
from cavefilter.filters.base import counted, left_out
from cavefilter.filters.budget import ends_first
from cavefilter.filters.testing.failure import MESSAGE, ORIGIN, OUTPUT, PLACE

# How many characters a passage may have of its message, its source and what the test printed.
Allowance = tuple[int, int, int]
_MESSAGE, _SOURCE, _OUTPUT, _ALWAYS = range(4)
_SHARES = {MESSAGE: _MESSAGE, PLACE: _MESSAGE, OUTPUT: _OUTPUT, ORIGIN: _ALWAYS}
# Leaving out less than this saves nothing.
MARKER_CHARS = 32

_LOGGED_AT = re.compile(r"\s*+[\w./-]++(?<=[a-z]):\d++:")
# A loop printed lines of which there are this many alike.
_MANY_ALIKE = 20
_COMPARED_CHARS = 120
_MOST_CUES = 12
_SHORTEST_CLIP, _LONGEST_PLACE = 200, 400


class Passage:
    """The detail of one failure or, with the `errors` among them, the lines between failures."""

    def __init__(self, lines: list[str], roles: list[int], errors: Container[str] | None) -> None:
        self._lines = lines
        texts = {at: line[:_COMPARED_CHARS] for at, line in enumerate(lines)}
        groups = similar.groups(texts) if len(lines) >= _MANY_ALIKE else []
        loops = [group for group in groups if len(group) >= _MANY_ALIKE]
        self._common = {at for loop in loops for at in loop}
        self._cues = {at for at in texts if at not in self._common and _is_cue(lines[at])}
        shares = [_SHARES.get(role, _SOURCE) for role in roles]
        if errors is None:
            # Where a runner does not tell a message from output, what a loop printed is output.
            for at in (at for loop in loops for at in loop[2:-1]):
                if shares[at] == _MESSAGE and not _is_difference(lines[at]):
                    shares[at] = _OUTPUT
        else:
            stated = (at for at in texts if at not in self._common and lines[at] in errors)
            for at in (*ends_first(sorted(self._cues))[: 2 * _MOST_CUES], *stated):
                shares[at] = _MESSAGE if shares[at] == _OUTPUT else shares[at]
        self._rows = [
            self._ranked([at for at in texts if shares[at] == share], errors or ())
            for share in (_MESSAGE, _SOURCE, _OUTPUT, _ALWAYS)
        ]
        self._trimmed: dict[Allowance, dict[int, str]] = {}

    def trimmed(self, allowance: Allowance) -> dict[int, str]:
        """Return what is shown, by the row that it stands at."""
        if allowance in self._trimmed:
            return self._trimmed[allowance]
        kept = {at: self._clipped(at, _LONGEST_PLACE) for at in self._rows[_ALWAYS]}
        for rows, room in zip(self._rows, allowance, strict=False):
            is_whole = sum(len(self._lines[at]) + 1 for at in rows) <= room
            longest = room if is_whole else max(room // 3, _SHORTEST_CLIP)
            for at in rows if room > 0 else ():
                line = self._clipped(at, longest)
                if len(line) >= room and at != rows[0]:
                    break
                kept[at] = line
                room -= len(line) + 1
        return self._trimmed.setdefault(allowance, kept)

    def _ranked(self, rows: list[int], errors: Container[str]) -> list[int]:
        """Rank rare lines before common ones, errors before others, and ends before the middle."""
        places = {at: found[0] for at in rows if (found := _LOGGED_AT.match(self._lines[at]))}
        uses = Counter(places.values())
        cues = ends_first([at for at in rows if at in self._cues])
        # Output that is full of error words must not crowd out the lines that have none.
        first = {*sorted(cues, key=lambda at: self._lines[at] not in errors)[:_MOST_CUES]}

        def rank(at: int) -> int:
            if at in first:
                return 0
            if at in self._common or not self._lines[at].strip():
                return 3
            # Go says which statement logged a line, however its words vary.
            return 2 if uses[places.get(at, "")] >= _MANY_ALIKE else 1

        classes = sorted(similar.split_by(rows, rank), key=lambda alike: rank(alike[0]))
        return [at for alike in classes for at in ends_first(alike)]

    def _clipped(self, at: int, longest: int) -> str:
        """Keep both ends, and the place where the line differs from the one it is compared to."""
        line = self._lines[at]
        if len(line) <= longest + 2 * MARKER_CHARS:
            return line
        third = longest // 3
        middle = max(min(self._difference(at) - third // 2, len(line) - 2 * third), third)
        if middle == third:
            return line[: 2 * third] + _gap(line[2 * third : -third]) + line[-third:]
        end = middle + third
        parts = line[:third], _gap(line[third:middle]), line[middle:end], _gap(line[end:-third])
        return "".join(parts) + line[-third:]

    def _difference(self, at: int) -> int:
        """Labels such as `Expected:` differ in length, so two lines are aligned at their ends."""
        line = self._lines[at]
        near = (*self._lines[max(at - 2, 0) : at], *self._lines[at + 1 : at + 3])
        others = (other for other in near if len(line) < 2 * len(other) < 4 * len(line))
        same = max((_common_ending(line, other) for other in others), default=-1)
        return len(line) - same if same >= 0 else 0


def _common_ending(one: str, other: str) -> int:
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[-length:] != other[-length:])


def _gap(text: str) -> str:
    return left_out(counted(len(text), "character")) if len(text) > MARKER_CHARS else text


def _is_cue(line: str) -> bool:
    if not failures.may_explain(line):
        return line.endswith("left out]")
    event = failures.match(line, rules=failures.TEST_EVENTS)
    return not event or event[0].kind not in failures.NO_FAILURE


def _is_difference(line: str) -> bool:
    return line.removeprefix("E ").lstrip().startswith(("- ", "+ "))
