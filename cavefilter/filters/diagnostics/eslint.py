"""Reads ESLint's default format, and `next lint`, which lays it out a little differently.

/app/a.js                             ->  error Unexpected var  no-var
  3:1  error  Unexpected var  no-var        /app/a.js:3:1, 9:1
  9:1  error  Unexpected var  no-var
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.diagnostics.model import NOISE, Diagnostic, Reading, Verdict
from cavefilter.filters.diagnostics.report import report

_FILE = re.compile(r"(?:\.?/|[A-Za-z]:\\).*\.\w+")
_ROW = re.compile(r" *+(\d++:\d++) ++(error|warning|Error:|Warning:) ++(\S.*)")
_PADDING = re.compile(r"(?<! ) {2,}+(?=\S++$)")
_PROBLEMS = re.compile(r"✖ (\d{1,9}) problems? \(\d+ errors?, \d+ warnings?\)")


def compact(output: Output) -> list[Span]:
    files = _files_of_rows(output.lines)

    def read(lines: list[str], index: int) -> Reading:
        line = lines[index]
        if index in files and (row := _ROW.fullmatch(line)):
            message = f"{row[2]} {_PADDING.sub('  ', row[3])}"
            return Diagnostic(files[index], row[1], message, row[2][0] in "eE"), index + 1
        if files.get(index + 1) == line:
            return NOISE, index + 1
        if found := _PROBLEMS.fullmatch(line):
            return Verdict([line], total=int(found[1])), index + 1
        return None

    return report(output, read)


def _files_of_rows(lines: list[str]) -> dict[int, str]:
    """Rows that `tail` parted from their file's name have none, and stay as they are."""
    files = {}
    path = ""
    for index, line in enumerate(lines):
        if path and _ROW.fullmatch(line):
            files[index] = path
        else:
            path = line if len(line) < 1000 and _FILE.fullmatch(line) else ""
    return files
