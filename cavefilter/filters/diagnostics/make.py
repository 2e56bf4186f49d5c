"""make, CMake and Ninja: progress is counted. Recipes and whatever a compiler said stay."""

from __future__ import annotations

import re
from itertools import groupby

from cavefilter.filters.base import Output, Span
from cavefilter.filters.patterns import shorten

_DIRECTORY = re.compile(r"g?make(?:\[\d+\])?: (?:Entering|Leaving) directory .*")
_STEP = r"\[(?: *\d+%|\d+/\d+)\] "
_BOILERPLATE = (
    _DIRECTORY.pattern,
    _STEP + r"Linking \w+ (?:executable|(?:static|shared) (?:library|module)) \S+",
    r"(?:Scanning|Consolidate compiler generated) dependencies of target \S+",
    r"-- Detecting \w+ (?:compiler ABI info|compile features)(?: - done)?",
    r"-- Check for working \w+ compiler: \S+(?: - skipped| -+ works)?",
    r"-- (?:Configuring|Generating) done(?: \(\S+\))?",
    r"-- (?:Looking for \S+(?: in \S+)?|Performing Test \S+|Check size of [\w *]+)",
)
_PROGRESS = {
    _STEP + r"Building \w+ object \S+": "Building {} objects",
    _STEP + r"Built target \S+": "Built {} targets",
}
_SUCCESSES = {
    r"-- (?:Looking for .* - found|Performing Test \S+ - Success|Check size of .* - done)": (
        "{} successful checks"
    ),
    r"-- Up-to-date: \S.*": "{} up-to-date files",
}


def compact(output: Output) -> list[Span]:
    spans = shorten(output, _BOILERPLATE, _PROGRESS, _SUCCESSES, programs=("cmake", "ninja"))
    for span in spans:
        span.lines += _lasting_moves(output.lines[span.start : span.end])
    return spans


def _lasting_moves(lines: list[str]) -> list[str]:
    """A relative path in an error means nothing without the folder that make was in."""
    moves: list[str] = []
    for line in filter(_DIRECTORY.fullmatch, lines):
        if moves and ": Leaving " in line and moves[-1] == line.replace("Leaving", "Entering", 1):
            moves.pop()
        else:
            moves.append(line)
    # make often calls itself without changing folder.
    return [next(same) for _, same in groupby(moves, lambda move: move.partition(": ")[2])]
