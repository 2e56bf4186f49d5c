"""Reads gcc, clang, and the tools that borrow their `file:line:column: error:` form.

a.c: In function 'main':        ->  a.c:3:5: error: 'x' undeclared
a.c:3:5: error: 'x' undeclared              3 |     x = 1;
    3 |     x = 1;
      |     ^
"""

from cavefilter.filters.base import Output, Span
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


def compact(output: Output) -> list[Span]:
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
