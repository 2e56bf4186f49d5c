"""pyright and basedpyright."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.diagnostics.model import NOISE, Aside, Diagnostic, Reading, Verdict
from cavefilter.filters.diagnostics.report import report

_LINE = re.compile(r"  (\S.*?\.pyi?):(\d++:\d++) - ((error|warning|information|note): .*)")
_COUNTS = re.compile(r"(\d{1,9}) errors?, (\d{1,9}) warnings?, \d+ (?:information|note)s? ?")
# Explanations are indented with no-break spaces.
_EXPLANATION = re.compile(r"[ \xa0]{4,}+\S")


def compact(output: Output) -> list[Span]:
    return report(output, _read)


def _read(lines: list[str], index: int) -> Reading:
    line = lines[index]
    if found := _COUNTS.fullmatch(line):
        return Verdict([line], total=int(found[1]) + int(found[2])), index + 1
    following = lines[index + 1] if index + 1 < len(lines) else ""
    if following.startswith(f"  {line}:") and _LINE.fullmatch(following):
        return NOISE, index + 1
    found = _LINE.fullmatch(line)
    if not found:
        return None
    end = index + 1
    while end < len(lines) and _EXPLANATION.match(lines[end]):
        end += 1
    if found[4] not in ("error", "warning"):
        return Aside(line.lstrip(), *lines[index + 1 : end]), end
    diagnostic = Diagnostic(found[1], found[2], found[3], found[4] == "error")
    diagnostic.detail = [text.replace("\xa0", " ") for text in lines[index + 1 : end]]
    return diagnostic, end
