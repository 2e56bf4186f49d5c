"""Reads gcc, clang, and the tools that borrow their `file:line:column: error:` form.

a.c: In function 'main':        ->  a.c:3:5: error: 'x' undeclared
a.c:3:5: error: 'x' undeclared              3 |     x = 1;
    3 |     x = 1;
      |     ^
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.command_line import may_be_search_hits, may_span_folders
from cavefilter.filters.diagnostics.model import (
    CONTEXT,
    NOISE,
    REMARK,
    SOURCE,
    UNKNOWN,
    Aside,
    Diagnostic,
    Excerpt,
    Reading,
    as_context,
    frame,
    in_frame,
    underlined,
)
from cavefilter.filters.diagnostics.report import report

_PATH = r"((?:[A-Za-z]:)?[\w/\\.~][^:]*+)"
_DIAGNOSTIC = re.compile(
    _PATH + r":(\d++:\d++): ((?:fatal )?(error|warning|note)(?:\[\w++\])?: ++\S.*)"
)
_SCOPE = re.compile(
    _PATH + r": (?:In (?:(?:static )?(?:member |lambda )?function|(?:con|de)structor)\b.*"
    r"|At top level|At global scope):"
)
_INCLUDE = re.compile(r"(?:In file included| {16}) from .*:\d+[:,]")
_TEMPLATE = re.compile(
    _PATH + r"(?:: In (?:instantiation|substitution) of |:\d++:\d++: {3}(?:recursively )?required )"
)
_GENERATED = re.compile(r"\d+ (?:warning|error)s?(?: and \d+ errors?)? generated\.")
_SYSTEM = ("/usr/include/", "/usr/lib/", "/Library/Developer/", "/Applications/Xcode")
# Each file that includes one repeats its diagnostics.
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".tcc")
_TOOLS = ("gcc", "g++", "cc", "c++", "clang", "clang++", "make", "cmake", "ninja", "cargo")
_STOCK_NOTE = "note: each undeclared identifier is reported only once"


def compact(output: Output) -> list[Span]:
    if may_be_search_hits(output, _TOOLS):
        return []
    in_one_folder = not may_span_folders(output)

    def read(lines: list[str], index: int) -> Reading:
        reading = _read(lines, index)
        if reading and isinstance(item := reading[0], Diagnostic):
            item.is_known_file = in_one_folder and item.path.endswith(_HEADERS)
        return reading

    return report(output, read, replays_warnings=False)


def _read(lines: list[str], index: int) -> Reading:
    if _GENERATED.fullmatch(lines[index]):
        return Aside(lines[index]), index + 1
    lead_in, start = _lead_in(lines, index)
    found = _DIAGNOSTIC.fullmatch(lines[start]) if start < len(lines) else None
    if not found or found[4] == "note":
        if start == index:
            return None
        return NOISE if found and not lead_in else UNKNOWN, start
    diagnostic = Diagnostic(found[1], found[2], found[3], found[4] == "error")
    diagnostic.like_a_hit = True
    source, end = _source(lines, start + 1, found[1])
    diagnostic.excerpt = [*source, *lead_in]
    while True:
        lead_in, start = _lead_in(lines, end)
        note = _DIAGNOSTIC.fullmatch(lines[start]) if start < len(lines) else None
        if not note or note[4] != "note":
            return diagnostic, end
        source, end = _source(lines, start + 1, note[1])
        tier = SOURCE if note[1].startswith(_SYSTEM) else REMARK
        if not note[3].startswith(_STOCK_NOTE):
            diagnostic.excerpt += [*lead_in, (tier, lines[start]), *source]


def _lead_in(lines: list[str], index: int) -> tuple[Excerpt, int]:
    """How the compiler got there. The user's own step in a template chain is the one to fix."""
    excerpt = []
    while index < len(lines):
        line = lines[index]
        if _INCLUDE.fullmatch(line):
            excerpt.append((CONTEXT, line))
        elif _TEMPLATE.match(line):
            excerpt.append((CONTEXT if line.startswith(_SYSTEM) else REMARK, line))
        elif excerpt and in_frame(line):
            excerpt.append((CONTEXT, line))
        elif not _SCOPE.fullmatch(line):
            break
        index += 1
    return excerpt, index


def _source(lines: list[str], index: int, path: str) -> tuple[Excerpt, int]:
    excerpt, end = frame(lines, index)
    if end == index:
        excerpt, end = underlined(lines, index, has_column=True)
        # Older clang puts the text to insert below the caret, which then has to stay.
        if excerpt and end < len(lines) and _is_fix(lines[end], lines[end - 1]):
            excerpt += [(SOURCE, lines[end - 1]), (SOURCE, lines[end])]
            end += 1
    return (as_context(excerpt) if path.startswith(_SYSTEM) else excerpt), end


def _is_fix(line: str, underline: str) -> bool:
    indent = len(line) - len(line.lstrip())
    return bool(line.strip()) and indent > 0 and underline[indent : indent + 1] in ("^", "~")
