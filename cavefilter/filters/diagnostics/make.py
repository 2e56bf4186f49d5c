"""make, CMake and Ninja. Progress is counted, and whatever a compiler said stays.

Echoed compiler commands that differ only in a file's name share a line:

    cc -O2 -c -o a.o a.c        [3 commands, with % as the stem of: a.c b.c c.c]
    cc -O2 -c -o b.o b.c   ->   cc -O2 -c -o %.o %.c
    cc -O2 -c -o c.o c.c
"""

import re
from itertools import groupby

from cavefilter.filters.base import Output, Span, runs
from cavefilter.filters.patterns import is_verbose, shorten

_DIRECTORY = re.compile(r"g?make(?:\[\d+\])?: (?:Entering|Leaving) directory .*")
_STEP = r"\[(?: *\d+%|\d+/\d+)\] "
_PROGRESS = (
    _DIRECTORY.pattern,
    _STEP + r"Linking \w+ (?:executable|(?:static|shared) (?:library|module)) \S+",
    r"(?:Scanning|Consolidate compiler generated) dependencies of target \S+",
    r"-- Detecting \w+ (?:compiler ABI info|compile features)(?: - done)?",
    r"-- Check for working \w+ compiler: \S+(?: - skipped| -+ works)?",
    r"-- (?:Configuring|Generating) done(?: \(\S+\))?",
    r"-- (?:Looking for \S+(?: in \S+)?|Performing Test \S+|Check size of [\w *]+)",
)
_COUNTED = {
    _STEP + r"Building \w+ object \S+": "Building {} objects",
    _STEP + r"Built target \S+": "Built {} targets",
}
_SUCCESSES = {
    r"-- (?:Looking for .* - found|Performing Test \S+ - Success|Check size of .* - done)": (
        "{} successful checks"
    ),
    r"-- Up-to-date: \S.*": "{} up-to-date files",
}

_COMPILER = re.compile(r"(?:ccache )?(?:\S{0,200}[/-])?(?:g?cc|[gc]\+\+|clang(?:\+\+)?)(?:-\d+)? ")
_SOURCE = re.compile(r"[/ ](([\w-]{1,100})\.(?:c|cc|cpp|cxx|m|mm|S))(?: |$)")
_SLOT = "%"
_FEWEST_COMMANDS = 3


def compact(output: Output) -> list[Span]:
    if is_verbose(output, "cmake", "ninja"):
        return []
    spans = shorten(output, progress=_PROGRESS, merge=_COUNTED, cut=_SUCCESSES)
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


def compile_commands(output: Output) -> list[Span]:
    spans, commands = [], list(map(_split, output.lines))
    for template, start, end in runs(template for template, _ in commands):
        if template and end - start >= _FEWEST_COMMANDS:
            names = " ".join(name for _, name in commands[start:end])
            heading = f"[{end - start} commands, with {_SLOT} as the stem of: {names}]"
            spans.append(Span(start, end, [heading, template]))
    return spans


def _split(line: str) -> tuple[str, str]:
    """The command with a slot for its file's stem, and that file. Any other line gives nothing."""
    is_command = _COMPILER.match(line) and " -c " in line and _SLOT not in line
    source = _SOURCE.search(line) if is_command else None
    if not source:
        return "", ""
    return line.replace(f"{source[2]}.", f"{_SLOT}."), source[1]
