"""The TypeScript compiler, plain and --pretty."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.diagnostics import excerpts
from cavefilter.filters.diagnostics.model import REMARK, SOURCE, Diagnostic, Reading, Verdict
from cavefilter.filters.diagnostics.report import report

_LINE = re.compile(
    r"((?:[A-Za-z]:)?[\w/\\.~@][^:]*?)(?:\((\d++),(\d++)\):|:(\d++):(\d++) -) (error TS\d++: .*)"
)
_SOURCE = re.compile(r" *+(?:\d++|\.\.\.)(?: |$)")
_SQUIGGLE = re.compile(r" ++~*+ *+")
_RELATED = re.compile(r"  \S[^:]*+:\d++:\d++")
_FOUND = re.compile(r"Found (\d{1,9}) errors?(?:\.| in .*)")
_TABLE_ROW = re.compile(r" +\d+  \S.*:\d+")


def compact(output: Output) -> list[Span]:
    spans = report(output, _read)
    return spans if any(span.findings for span in spans) else []


def _read(lines: list[str], index: int) -> Reading:
    found = _LINE.fullmatch(lines[index])
    if not found:
        return _verdict(lines, index)
    position = ":".join(filter(None, found.group(2, 3, 4, 5)))
    diagnostic = Diagnostic(found[1], position, found[6], True)
    diagnostic.joint = " - " if found[4] else ": "
    end = excerpts.indented(lines, index + 1, "  ")
    diagnostic.detail = lines[index + 1 : end]
    if found[4] and lines[end : end + 1] == [""]:
        after = _read_source(lines, end + 1, diagnostic)
        end = _read_related(lines, after, diagnostic) if after > end + 1 else end
    return diagnostic, end


def _read_source(lines: list[str], index: int, diagnostic: Diagnostic) -> int:
    while index + 1 < len(lines) and _SOURCE.match(lines[index]):
        if lines[index].strip() == "...":
            diagnostic.excerpt.append((SOURCE, lines[index]))
            index += 1
        elif _SQUIGGLE.fullmatch(lines[index + 1]):
            diagnostic.excerpt.append((SOURCE, lines[index]))
            index += 2
        else:
            break
    return index


def _read_related(lines: list[str], index: int, diagnostic: Diagnostic) -> int:
    """Other places that explain the error: a location, its source, and a sentence."""
    while True:
        start = index + (lines[index : index + 1] == [""])
        if start >= len(lines) or not _RELATED.fullmatch(lines[start]):
            return index
        diagnostic.excerpt.append((REMARK, lines[start]))
        sentence = _read_source(lines, start + 1, diagnostic)
        index = excerpts.indented(lines, sentence, "    ")
        diagnostic.excerpt += [(REMARK, line) for line in lines[sentence:index]]


def _verdict(lines: list[str], index: int) -> Reading:
    found = _FOUND.fullmatch(lines[index])
    if not found:
        return None
    end = index + 1
    total = int(found[1])
    # The table of errors in each file is the only trace of those that `tail` took away.
    if lines[end : end + 2] == ["", "Errors  Files"] and total == sum(
        " - error TS" in line for line in lines[:index]
    ):
        end += 2
        while end < len(lines) and _TABLE_ROW.fullmatch(lines[end]):
            end += 1
    return Verdict([lines[index]], errors=total), end
