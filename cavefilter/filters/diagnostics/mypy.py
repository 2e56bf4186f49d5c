"""mypy, plain and --pretty."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.command_line import may_be_search_hits
from cavefilter.filters.diagnostics import excerpts
from cavefilter.filters.diagnostics.model import REMARK, Aside, Diagnostic, Reading, Verdict
from cavefilter.filters.diagnostics.report import report

_LINE = re.compile(
    r"((?:[A-Za-z]:)?[\w/\\.~][^:]*\.pyi?):(\d++(?>:\d++)*+): ((error|note):(?: .*)?)"
)
_FOUND = re.compile(
    r"Found (\d{1,9}) errors? in \d+ files? \((?:checked (\d{1,9}) source|errors).*"
)
_SUCCESS = re.compile(r"Success: no issues found in (\d{1,9}) source files?")
_MOST_WRAPPED_LINES = 6


def compact(output: Output) -> list[Span]:
    return [] if may_be_search_hits(output, ("mypy", "dmypy")) else report(output, _read)


def _read(lines: list[str], index: int) -> Reading:
    line = lines[index]
    if found := _FOUND.fullmatch(line):
        errors = int(found[1]) if found[2] else None
        return Verdict([line], errors=errors, files=int(found[2] or 0)), index + 1
    if found := _SUCCESS.fullmatch(line):
        return Verdict([line], errors=0, files=int(found[1])), index + 1
    found = _LINE.fullmatch(line)
    if not found:
        return None
    if found[4] == "note":
        # On its own, a note answers reveal_type() or explains an error that grep took away.
        return Aside(line), index + 1
    diagnostic = Diagnostic(found[1], found[2], found[3], True)
    index = _read_pretty(lines, index + 1, diagnostic)
    while index < len(lines) and (note := _LINE.fullmatch(lines[index])):
        if note[4] != "note" or note.group(1, 2) != found.group(1, 2) or "Revealed type" in note[3]:
            break
        diagnostic.excerpt.append((REMARK, note[3]))
        index += 1
    return diagnostic, index


def _read_pretty(lines: list[str], index: int, diagnostic: Diagnostic) -> int:
    """--pretty wraps the message, and then shows the source line with a caret."""
    for source in range(index, min(index + _MOST_WRAPPED_LINES, len(lines))):
        if not lines[source] or _LINE.fullmatch(lines[source]):
            break
        if excerpts.is_underline(lines, source + 1):
            diagnostic.message = " ".join(
                map(str.strip, [diagnostic.message, *lines[index:source]])
            )
            diagnostic.excerpt, end = excerpts.underlined(lines, source, ":" in diagnostic.position)
            return end
    return index
