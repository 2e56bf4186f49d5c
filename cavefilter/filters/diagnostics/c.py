"""Reads the builds of C and C++: gcc and clang, and make, CMake and Ninja around them.

a.c: In function 'main':        ->  a.c:3:5: error: 'x' undeclared
a.c:3:5: error: 'x' undeclared              3 |     x = 1;
    3 |     x = 1;
      |     ^

cc -O2 -c -o a.o a.c            ->  [3 commands, with % as the stem of: a.c b.c c.c]
cc -O2 -c -o b.o b.c                cc -O2 -c -o %.o %.c
cc -O2 -c -o c.o c.c
"""

import re
from itertools import groupby

from cavefilter.filters.base import Output, Span, runs
from cavefilter.filters.diagnostics import (
    CONTEXT,
    NOISE,
    PATH,
    REMARK,
    SOURCE,
    UNKNOWN,
    Aside,
    Cursor,
    Diagnostic,
    Excerpt,
    Item,
    as_context,
    in_frame,
)
from cavefilter.filters.diagnostics.report import report
from cavefilter.filters.patterns import is_verbose, shorten

_DIAGNOSTIC = rf"({PATH}+):(\d++:\d++): ((?:fatal )?(error|warning)(?:\[\w++\])?: ++\S.*)"
_NOTE = rf"({PATH}+):\d++:\d++: note(?:\[\w++\])?: ++(\S.*)"
_SCOPE = (
    rf"{PATH}+: (?:In (?:(?:static )?(?:member |lambda )?function|(?:con|de)structor)\b.*"
    r"|At top level|At global scope):"
)
_INCLUDE = r"(?:In file included| {16}) from .*:\d+[:,]"
_TEMPLATE = (
    rf"{PATH}+(?:: In (?:instantiation|substitution) of "
    r"|:\d++:\d++: {3}(?:recursively )?required ).*"
)
_SYSTEM = ("/usr/include/", "/usr/lib/", "/Library/Developer/", "/Applications/Xcode")
# Each file that includes one repeats its diagnostics.
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".tcc")
_TOOLS = ("gcc", "g++", "cc", "c++", "clang", "clang++", "make", "cmake", "ninja", "cargo")

_DIRECTORY = r"g?make(?:\[\d+\])?: (?:Entering|Leaving) directory .*"
_STEP = r"\[(?: *\d+%|\d+/\d+)\] "
_PROGRESS = (
    _DIRECTORY,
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

_COMPILER = r"(?:ccache )?(?:\S{0,200}[/-])?(?:g?cc|[gc]\+\+|clang(?:\+\+)?)(?:-\d+)? "
_SOURCE_FILE = r"[/ ](([\w-]{1,100})\.(?:c|cc|cpp|cxx|m|mm|S))(?: |$)"
_SLOT = "%"
_FEWEST_COMMANDS = 3


def gcc(output: Output) -> list[Span]:
    """Also the tools that borrow its `file:line:column: error:` form."""
    if output.may_be_search_hits(*_TOOLS):
        return []
    in_one_folder = not output.may_span_folders()
    return report(output, lambda lines: _parse(lines, in_one_folder), replays_warnings=False)


def _parse(lines: Cursor, in_one_folder: bool) -> Item:
    if found := lines.take(r"\d+ (?:warning|error)s?(?: and \d+ errors?)? generated\."):
        return Aside(found[0])
    start = lines.at
    lead_in = _take_lead_in(lines)
    if not (found := lines.take(_DIAGNOSTIC)):
        if lines.at == start:
            return None
        return NOISE if not lead_in and lines.sees(_NOTE) else UNKNOWN
    item = Diagnostic(found[1], found[2], found[3], found[4] == "error")
    item.like_a_hit = True
    item.is_known_file = in_one_folder and item.path.endswith(_HEADERS)
    item.excerpt = [*_take_source(lines, item.path), *lead_in]
    while True:
        end = lines.at
        lead_in = _take_lead_in(lines)
        if not (note := lines.take(_NOTE)):
            lines.at = end
            return item
        source = _take_source(lines, note[1])
        if not note[2].startswith("each undeclared identifier is reported only once"):
            tier = SOURCE if note[1].startswith(_SYSTEM) else REMARK
            item.excerpt += [*lead_in, (tier, note[0]), *source]


def _take_lead_in(lines: Cursor) -> Excerpt:
    """How the compiler got there. The user's own step in a template chain is the one to fix."""
    excerpt: Excerpt = []
    while True:
        if found := lines.take(_TEMPLATE):
            excerpt.append((CONTEXT if found[0].startswith(_SYSTEM) else REMARK, found[0]))
        elif lines.sees(_INCLUDE) or (excerpt and in_frame(lines.peek())):
            excerpt.append((CONTEXT, lines.take_lines(1)[0]))
        elif not lines.take(_SCOPE):
            return excerpt


def _take_source(lines: Cursor, path: str) -> Excerpt:
    excerpt = lines.take_frame()
    if not excerpt and (excerpt := lines.take_underlined(has_column=True)):
        # Older clang puts the text to insert below the caret, which then has to stay.
        underline, indent = lines.peek(-1), lines.sees(r"(\s++)\S.*")
        if indent and underline[indent.end(1) :].startswith(("^", "~")):
            excerpt += [(SOURCE, line) for line in (underline, *lines.take_lines(1))]
    return as_context(excerpt) if path.startswith(_SYSTEM) else excerpt


def make(output: Output) -> list[Span]:
    """Progress is counted, and whatever a compiler said stays."""
    if is_verbose(output, "cmake", "ninja"):
        return []
    spans = shorten(output, progress=_PROGRESS, merge=_COUNTED, cut=_SUCCESSES)
    for span in spans:
        span.lines += _lasting_moves(output.lines[span.start : span.end])
    return spans


def _lasting_moves(lines: list[str]) -> list[str]:
    """A relative path in an error means nothing without the folder that make was in."""
    moves: list[str] = []
    for line in filter(re.compile(_DIRECTORY).fullmatch, lines):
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
    is_command = " -c " in line and re.match(_COMPILER, line) and _SLOT not in line
    source = re.search(_SOURCE_FILE, line) if is_command else None
    if not source:
        return "", ""
    return line.replace(f"{source[2]}.", f"{_SLOT}."), source[1]
