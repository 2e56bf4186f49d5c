"""Reads Python's checkers: ruff, flake8 and pylint, and mypy, plain and --pretty.

a.py:3: error: Name "x" is not defined  ->  error: Name "x" is not defined
a.py:9: error: Name "x" is not defined        a.py:3, 9
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.command_line import may_be_search_hits
from cavefilter.filters.diagnostics.model import (
    CONTEXT,
    NOISE,
    REMARK,
    SOURCE,
    Aside,
    Diagnostic,
    Reading,
    Verdict,
    as_context,
    frame,
    is_underline,
    underlined,
)
from cavefilter.filters.diagnostics.report import report

_RULE = r"(?:[A-Z]{1,5}\d{3,4}:?|[a-z]++(?>-[a-z]++)++:|SyntaxError:) \S.*"
_MESSAGE = re.compile(_RULE)
_ARROW = re.compile(r" *+--> (.+?):((?:cell \d++:)?\d++:\d++)")
_CONCISE = re.compile(rf"((?:[A-Za-z]:)?[\w/\\.~][^:]*\.pyi?):(\d++:\d++): ({_RULE})")
_RUFF_COUNT = re.compile(r"Found (\d{1,9}) errors?(?: \(\d+ fixed, (\d{1,9}) remaining\))?\.")
_ADVICE = re.compile(r"(?: += )?(?:help|note|info): \S")
_MODULE = re.compile(r"\*{13} Module \S+")

_MYPY_LINE = re.compile(
    r"((?:[A-Za-z]:)?[\w/\\.~][^:]*\.pyi?):(\d++(?>:\d++)*+): ((error|note):(?: .*)?)"
)
_MYPY_COUNT = re.compile(
    r"Found (\d{1,9}) errors? in \d+ files? \((?:checked (\d{1,9}) source|errors).*"
)
_MYPY_SUCCESS = re.compile(r"Success: no issues found in (\d{1,9}) source files?")
_MOST_WRAPPED_LINES = 6


def ruff(output: Output) -> list[Span]:
    if may_be_search_hits(output, ("ruff", "flake8", "pylint")):
        return []
    spans = report(output, _read_ruff)
    # Biome words its count the same way.
    return spans if any(span.findings or span.checked is not None for span in spans) else []


def _read_ruff(lines: list[str], index: int) -> Reading:
    line = lines[index]
    if line == "All checks passed!":
        return Verdict([line], total=0), index + 1
    if found := _RUFF_COUNT.fullmatch(line):
        return Verdict([line], total=int(found[2] or found[1])), index + 1
    following = lines[index + 1] if index + 1 < len(lines) else ""
    if _MODULE.fullmatch(line) and _CONCISE.fullmatch(following):
        return NOISE, index + 1
    if found := _CONCISE.fullmatch(line):
        diagnostic = Diagnostic(found[1], found[2], found[3], True)
        return diagnostic, _read_ruff_body(lines, index + 1, diagnostic)
    if _MESSAGE.fullmatch(line) and (found := _ARROW.fullmatch(following)):
        diagnostic = Diagnostic(found[1], found[2], line, True)
        return diagnostic, _read_ruff_body(lines, index + 2, diagnostic)
    return None


def _read_ruff_body(lines: list[str], index: int, diagnostic: Diagnostic) -> int:
    excerpt, index = frame(lines, index)
    # The last line of a long marked range says no more than the others.
    diagnostic.excerpt = [
        (CONTEXT if tier == SOURCE and " | | " in line else tier, line) for tier, line in excerpt
    ]
    while index < len(lines) and _ADVICE.match(lines[index]):
        diagnostic.excerpt.append((REMARK, lines[index]))
        preview, index = frame(lines, index + 1)
        diagnostic.excerpt += as_context(preview)
    return index


def mypy(output: Output) -> list[Span]:
    return [] if may_be_search_hits(output, ("mypy", "dmypy")) else report(output, _read_mypy)


def _read_mypy(lines: list[str], index: int) -> Reading:
    line = lines[index]
    if found := _MYPY_COUNT.fullmatch(line):
        errors = int(found[1]) if found[2] else None
        return Verdict([line], errors=errors, files=int(found[2] or 0)), index + 1
    if found := _MYPY_SUCCESS.fullmatch(line):
        return Verdict([line], errors=0, files=int(found[1])), index + 1
    found = _MYPY_LINE.fullmatch(line)
    if not found:
        return None
    if found[4] == "note":
        # On its own, a note answers reveal_type() or explains an error that grep took away.
        return Aside(line), index + 1
    diagnostic = Diagnostic(found[1], found[2], found[3], True)
    index = _read_pretty(lines, index + 1, diagnostic)
    while index < len(lines) and (note := _MYPY_LINE.fullmatch(lines[index])):
        if note[4] != "note" or note.group(1, 2) != found.group(1, 2) or "Revealed type" in note[3]:
            break
        diagnostic.excerpt.append((REMARK, note[3]))
        index += 1
    return diagnostic, index


def _read_pretty(lines: list[str], index: int, diagnostic: Diagnostic) -> int:
    """--pretty wraps the message, and then shows the source line with a caret."""
    for source in range(index, min(index + _MOST_WRAPPED_LINES, len(lines))):
        if not lines[source] or _MYPY_LINE.fullmatch(lines[source]):
            break
        if is_underline(lines, source + 1):
            diagnostic.message = " ".join(
                map(str.strip, [diagnostic.message, *lines[index:source]])
            )
            diagnostic.excerpt, end = underlined(lines, source, ":" in diagnostic.position)
            return end
    return index
