"""Changed lines that a diff shows twice: code that moved, and one edit made in many places."""

from __future__ import annotations

from cavefilter.filters.base import counted, left_out
from cavefilter.filters.vcs.hunks import Piece

# Fewer characters than this cost less than the marker.
_SHORTEST = 110
_VERBS = {"+": "added to", "-": "removed from"}


class Echoes:
    """Remembers the pieces that were shown, and refers back to them."""

    def __init__(self) -> None:
        self.lines_left_out = 0
        self._changes: dict[tuple[str, ...], str] = {}
        # By two neighbouring changed lines without their signs: where they were first shown.
        self._runs: dict[tuple[str, str], tuple[list[str], int, str]] = {}

    def shown(self, piece: Piece, path: str) -> list[str]:
        changes = tuple(line for line in piece.lines if line[:1] in ("+", "-", "\\"))
        if changes in self._changes and _length(changes) > _SHORTEST:
            first = piece.lines.index(changes[0])
            if tuple(piece.lines[first : first + len(changes)]) == changes:
                marker = self._marker(len(changes), f"the same change as {self._changes[changes]}")
                return [*piece.lines[:first], marker, *piece.lines[first + len(changes) :]]
        self._changes.setdefault(changes, f"{path}:{piece.new}")
        lines: list[str] = []
        index = 0
        while index < len(piece.lines):
            end, source = self._repeat(piece.lines, index)
            inner = piece.lines[index + 1 : end - 1]
            # The first and the last line stay, to show which passage is meant.
            if len(inner) > 1 and _length(inner) > _SHORTEST:
                lines += [
                    piece.lines[index],
                    self._marker(len(inner), source),
                    piece.lines[end - 1],
                ]
                index = end
                continue
            lines.append(piece.lines[index])
            if key := _key(lines, len(lines) - 2):
                self._runs.setdefault(key, (lines, len(lines) - 2, path))
            index += 1
        return lines

    def _marker(self, number: int, source: str) -> str:
        self.lines_left_out += number
        return left_out(f"{counted(number, 'line')}, {source},")

    def _repeat(self, lines: list[str], start: int) -> tuple[int, str]:
        """Where the run from `start` stops repeating an earlier one, and which one that is."""
        key = _key(lines, start)
        if not key or key not in self._runs:
            return start + 1, ""
        earlier, at, path = self._runs[key]
        sign, earlier_sign, end = lines[start][0], earlier[at][0], start
        while (
            end < len(lines)
            and at < len(earlier)
            and lines[end][:1] == sign
            and earlier[at] == earlier_sign + lines[end][1:]
        ):
            end, at = end + 1, at + 1
        return end, f"as {_VERBS[earlier_sign]} {path} above"


def _key(lines: list[str], index: int) -> tuple[str, str] | None:
    if not 0 <= index < len(lines) - 1:
        return None
    first, second = lines[index : index + 2]
    if first[:1] in _VERBS and first[:1] == second[:1] and len(first.strip("+- \t")) > 3:
        return first[1:], second[1:]
    return None


def _length(lines: tuple[str, ...] | list[str]) -> int:
    return sum(len(line[1:].strip()) for line in lines)
