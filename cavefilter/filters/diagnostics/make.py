"""make, CMake and Ninja: progress is counted. Recipes and whatever a compiler said stay."""

from __future__ import annotations

from itertools import groupby

from cavefilter.filters.base import Output, Span, left_out
from cavefilter.filters.operations.chatter import Rule, is_verbose, quieten

_DIRECTORY = Rule(r"g?make(?:\[\d+\])?: (?:Entering|Leaving) directory .*")
_STEP = r"\[(?: *\d+%|\d+/\d+)\] "
_RULES = (
    _DIRECTORY,
    Rule(_STEP + r"Building \w+ object \S+", "Building {} objects"),
    Rule(_STEP + r"Linking \w+ (?:executable|(?:static|shared) (?:library|module)) \S+"),
    Rule(_STEP + r"Built target \S+", "Built {} targets"),
    Rule(r"(?:Scanning|Consolidate compiler generated) dependencies of target \S+"),
    Rule(r"-- Detecting \w+ (?:compiler ABI info|compile features)(?: - done)?"),
    Rule(r"-- Check for working \w+ compiler: \S+(?: - skipped| -+ works)?"),
    Rule(r"-- (?:Configuring|Generating) done(?: \(\S+\))?"),
    Rule(r"-- (?:Looking for \S+(?: in \S+)?|Performing Test \S+|Check size of [\w *]+)"),
    Rule(
        r"-- (?:Looking for .* - found|Performing Test \S+ - Success|Check size of .* - done)",
        left_out("{} successful checks"),
        cut=True,
    ),
    Rule(r"-- Up-to-date: \S.*", left_out("{} up-to-date files"), cut=True),
)


def compact(output: Output) -> list[Span]:
    if is_verbose(output, "cmake", "ninja"):
        return []
    spans = quieten(output, _RULES)
    for span in spans:
        span.lines += _lasting_moves(output.lines[span.start : span.end])
    return spans


def _lasting_moves(lines: list[str]) -> list[str]:
    """A relative path in an error means nothing without the folder that make was in."""
    moves: list[str] = []
    for line in filter(_DIRECTORY.pattern.fullmatch, lines):
        if moves and ": Leaving " in line and moves[-1] == line.replace("Leaving", "Entering", 1):
            moves.pop()
        else:
            moves.append(line)
    # make often calls itself without changing folder.
    return [next(same) for _, same in groupby(moves, lambda move: move.partition(": ")[2])]
