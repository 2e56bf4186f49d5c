"""Reads the reports of deno check and deno lint.

TS2304 [ERROR]: Cannot find name 'x'.  ->  /app/a.ts:3:1: TS2304 [ERROR]: Cannot find name 'x'.
    at file:///app/a.ts:3:1
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.diagnostics.model import (
    REMARK,
    SOURCE,
    Diagnostic,
    Reading,
    Step,
    Verdict,
    frame,
)
from cavefilter.filters.diagnostics.report import report

_TYPE_ERROR = re.compile(r"(?:error: )?(TS\d++ \[(ERROR|WARN)\]: .*)")
_AT = re.compile(r"    at (?:file://)?(\S.*):(\d++:\d++)")
_SQUIGGLE = re.compile(r"\s*+[~^]++")
_LINT = re.compile(r"error\[([\w/-]++)\]: \S.*")
_ARROW = re.compile(r" *+--> (.+):(\d++:\d++)")
_CHECK = re.compile(r"Check \S++\.[cm]?[jt]sx?|Check file://\S++")
_FOUND = re.compile(r"Found (\d{1,9}) (?:errors\.|problems?(?: \(.*\))?)")
_CHECKED = re.compile(r"Checked (\d{1,9}) files?")
_LONGEST_ERROR = 30  # lines


def compact(output: Output) -> list[Span]:
    return report(output, _read)


def _read(lines: list[str], index: int) -> Reading:
    line = lines[index]
    if found := _TYPE_ERROR.fullmatch(line):
        return _type_error(lines, index, found)
    if found := _LINT.fullmatch(line):
        return _lint(lines, index, found[1])
    if _CHECK.fullmatch(line):
        return Step(line, "Check {} files"), index + 1
    if found := _FOUND.fullmatch(line):
        checked = _CHECKED.fullmatch("".join(lines[index + 1 : index + 2]))
        end = index + 1 + bool(checked)
        return Verdict(
            lines[index:end], int(found[1]), files=int(checked[1]) if checked else 0
        ), end
    return None


def _type_error(lines: list[str], index: int, found: re.Match[str]) -> Reading:
    """The message, its further lines, a line of source with a squiggle, and the place."""
    for end in range(index + 1, min(index + _LONGEST_ERROR, len(lines))):
        if not lines[end]:
            break
        if place := _AT.fullmatch(lines[end]):
            diagnostic = Diagnostic(place[1], place[2], found[1], found[2] == "ERROR")
            quotes = end - index > 2 and _SQUIGGLE.fullmatch(lines[end - 1])
            diagnostic.detail = lines[index + 1 : end - 2 if quotes else end]
            diagnostic.excerpt = [(SOURCE, lines[end - 2])] if quotes else []
            # Other places that explain it follow, indented.
            while "".join(lines[end + 1 : end + 3]).startswith("    "):
                end += 1
                diagnostic.excerpt += [(REMARK, lines[end])] if lines[end] else []
            return diagnostic, end + 1
    return None


def _lint(lines: list[str], index: int, rule: str) -> Reading:
    """Only the link to the rule's page tells it from an error of rustc."""
    place = _ARROW.fullmatch("".join(lines[index + 1 : index + 2]))
    if not place:
        return None
    diagnostic = Diagnostic(place[1], place[2], lines[index], True)
    diagnostic.excerpt, start = frame(lines, index + 2)
    for end in range(start, min(start + _LONGEST_ERROR, len(lines))):
        if lines[end].startswith("  docs: https://") and lines[end].endswith(rule):
            return diagnostic, end + 1
        if lines[end][:1].strip():
            break
        diagnostic.excerpt += [(REMARK, lines[end])] if lines[end].strip() else []
    return None
