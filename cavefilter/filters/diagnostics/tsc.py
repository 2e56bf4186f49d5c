"""Reads the TypeScript compiler's errors, plain and --pretty.

a.ts(3,1): error TS1005: ';' expected.  ->  error TS1005: ';' expected.
a.ts(9,4): error TS1005: ';' expected.        a.ts:3:1, 9:4
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.diagnostics.model import (
    REMARK,
    SOURCE,
    Diagnostic,
    Reading,
    Verdict,
    indented,
)
from cavefilter.filters.diagnostics.report import halts, report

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
    if not any(span.findings for span in spans):
        return []
    # --build skips the projects that depend on a broken one.
    if any(word in ("-b", "--build") for argv in output.ran("tsc") for word in argv):
        for span in spans:
            span.checked = None
    elif _is_whole_run(output, spans[0]):
        spans[0].checked = 0
    return spans


def _is_whole_run(output: Output, span: Span) -> bool:
    """Without --pretty there is no closing count, so only the exit status says that tsc ended."""
    is_alone = len(output.commands) == len(output.ran("tsc")) == 1 and output.exit_code in (1, 2)
    is_plain = span.end - span.start == len(output.lines) and "): error TS" in output.lines[0]
    return is_alone and is_plain and not any(halts(finding.name) for finding in span.findings)


def _read(lines: list[str], index: int) -> Reading:
    found = _LINE.fullmatch(lines[index])
    if not found:
        return _verdict(lines, index)
    position = ":".join(filter(None, found.group(2, 3, 4, 5)))
    diagnostic = Diagnostic(found[1], position, found[6], True)
    diagnostic.joint = " - " if found[4] else ": "
    end = indented(lines, index + 1, "  ")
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
        index = indented(lines, sentence, "    ")
        diagnostic.excerpt += [(REMARK, line) for line in lines[sentence:index]]


def _errors_above(lines: list[str], verdict: int) -> int:
    count = 0
    for index in reversed(range(verdict)):
        if _FOUND.fullmatch(lines[index]):
            break
        count += " - error TS" in lines[index]
    return count


def _verdict(lines: list[str], index: int) -> Reading:
    found = _FOUND.fullmatch(lines[index])
    if not found:
        return None
    end = index + 1
    total = int(found[1])
    # The table of errors in each file is the only trace of those that `tail` took away.
    if lines[end : end + 2] == ["", "Errors  Files"] and total == _errors_above(lines, index):
        end += 2
        while end < len(lines) and _TABLE_ROW.fullmatch(lines[end]):
            end += 1
    return Verdict([lines[index]], errors=total), end
