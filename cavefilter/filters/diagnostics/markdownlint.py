"""markdownlint."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.diagnostics.model import Diagnostic, Reading
from cavefilter.filters.diagnostics.report import report

_LINE = re.compile(
    r"((?:[A-Za-z]:)?[\w/\\.~][^:]*+):(\d++(?::\d++)?) ((?:error |warning )?MD\d{3}/\S++ .*)"
)


def compact(output: Output) -> list[Span]:
    return report(output, _read)


def _read(lines: list[str], index: int) -> Reading:
    found = _LINE.fullmatch(lines[index])
    if not found:
        return None
    diagnostic = Diagnostic(found[1], found[2], found[3], not found[3].startswith("warning"))
    diagnostic.joint = " "
    return diagnostic, index + 1
