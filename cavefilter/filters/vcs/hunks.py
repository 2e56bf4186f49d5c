"""Writes hunks: a short header, every changed line as it was, and less context if allowed."""

from __future__ import annotations

import re

from cavefilter.filters.vcs.patch import Hunk

# Git's default rule for the line that it quotes after `@@`.
_DEFINITION = re.compile(r"[A-Za-z_$]")
_HEADING_LENGTH = 80
_PARAMETERS = re.compile(r"(?<=[\w>\]])\(.*")
# Git quotes these for want of a function above the hunk. They say nothing of where it is.
_PREAMBLE = re.compile(r"(?:import|using|namespace|package|use) .*;|from \S+ import .*")
# Context between two changes stays if it is shorter than the header that would replace it.
_SHORTEST_GAP = 30


class Piece:
    """Neighbouring lines of a hunk. `old` and `new` are the first one's line numbers."""

    __slots__ = ("heading", "lines", "new", "old")

    def __init__(self, old: int, new: int, heading: str) -> None:
        self.old = old
        self.new = new
        self.heading = "" if _PREAMBLE.fullmatch(heading) else _PARAMETERS.sub("", heading)
        self.lines: list[str] = []

    def header(self, previous_heading: str) -> str:
        place = f"+{self.new}" if self.new else f"-{self.old}"
        heading = "" if self.heading == previous_heading else self.heading
        return f"@@ {place} @@ {heading}".rstrip()


def pieces(hunk: Hunk, trim: bool) -> list[Piece]:
    """The hunk whole, or with `trim` only each change and the line before it."""
    kept = _near_changes(hunk.lines) if trim and hunk.complete else [True] * len(hunk.lines)
    old, new, heading = hunk.old, hunk.new, hunk.heading
    found = [] if hunk.lines else [Piece(old, new, heading)]
    for index, line in enumerate(hunk.lines):
        if kept[index]:
            if index == 0 or not kept[index - 1]:
                found.append(Piece(old, new, heading))
            found[-1].lines.append(line)
        sign = line[:1]
        if sign != "-" and _DEFINITION.match(line, 1) and not kept[index]:
            # The old heading would now put the change in the wrong function.
            heading = line[1 : _HEADING_LENGTH + 1].rstrip()
        elif sign in (" ", "+") and _DEFINITION.match(line, 1):
            heading = ""
        old += sign not in ("+", "\\")
        new += sign not in ("-", "\\")
    return found


def _near_changes(lines: list[str]) -> list[bool]:
    changed = [*(line[:1] in ("+", "-") for line in lines), False]
    kept = [
        changed[index] or (changed[index + 1] and any(map(str.isalnum, line)))
        for index, line in enumerate(lines)
    ]
    previous = None
    for index, line in enumerate(lines):
        if line.startswith("\\"):
            # It speaks of the line before it.
            kept[index] = kept[index - 1]
        elif kept[index]:
            if previous is not None:
                gap = lines[previous + 1 : index]
                if sum(len(text.strip()) for text in gap) < _SHORTEST_GAP:
                    kept[previous + 1 : index] = [True] * len(gap)
            previous = index
    return kept
