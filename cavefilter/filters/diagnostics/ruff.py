"""ruff, in its full and concise forms, and flake8 and pylint, which print the concise one."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.command_line import may_be_search_hits
from cavefilter.filters.diagnostics import excerpts
from cavefilter.filters.diagnostics.model import (
    CONTEXT,
    NOISE,
    REMARK,
    SOURCE,
    Diagnostic,
    Reading,
    Verdict,
)
from cavefilter.filters.diagnostics.report import report

_RULE = r"(?:[A-Z]{1,5}\d{3,4}:?|[a-z]++(?>-[a-z]++)++:|SyntaxError:) \S.*"
_MESSAGE = re.compile(_RULE)
_ARROW = re.compile(r" *+--> (.+?):((?:cell \d++:)?\d++:\d++)")
_CONCISE = re.compile(rf"((?:[A-Za-z]:)?[\w/\\.~][^:]*\.pyi?):(\d++:\d++): ({_RULE})")
_FOUND = re.compile(r"Found (\d{1,9}) errors?(?: \(\d+ fixed, (\d{1,9}) remaining\))?\.")
_ADVICE = re.compile(r"(?: += )?(?:help|note|info): \S")
_MODULE = re.compile(r"\*{13} Module \S+")


def compact(output: Output) -> list[Span]:
    if may_be_search_hits(output, ("ruff", "flake8", "pylint")):
        return []
    spans = report(output, _read)
    # Biome words its count the same way.
    return spans if any(span.findings or span.checked is not None for span in spans) else []


def _read(lines: list[str], index: int) -> Reading:
    line = lines[index]
    if line == "All checks passed!":
        return Verdict([line], total=0), index + 1
    if found := _FOUND.fullmatch(line):
        return Verdict([line], total=int(found[2] or found[1])), index + 1
    following = lines[index + 1] if index + 1 < len(lines) else ""
    if _MODULE.fullmatch(line) and _CONCISE.fullmatch(following):
        return NOISE, index + 1
    if found := _CONCISE.fullmatch(line):
        diagnostic = Diagnostic(found[1], found[2], found[3], True)
        return diagnostic, _read_body(lines, index + 1, diagnostic)
    if _MESSAGE.fullmatch(line) and (found := _ARROW.fullmatch(following)):
        diagnostic = Diagnostic(found[1], found[2], line, True)
        return diagnostic, _read_body(lines, index + 2, diagnostic)
    return None


def _read_body(lines: list[str], index: int, diagnostic: Diagnostic) -> int:
    excerpt, index = excerpts.frame(lines, index)
    # The last line of a long marked range says no more than the others.
    diagnostic.excerpt = [
        (CONTEXT if tier == SOURCE and " | | " in line else tier, line) for tier, line in excerpt
    ]
    while index < len(lines) and _ADVICE.match(lines[index]):
        diagnostic.excerpt.append((REMARK, lines[index]))
        preview, index = excerpts.frame(lines, index + 1)
        diagnostic.excerpt += excerpts.as_context(preview)
    return index
