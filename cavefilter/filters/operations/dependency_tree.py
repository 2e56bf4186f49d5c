"""A package manager's tree of dependencies, with one space a level instead of drawn lines."""

from __future__ import annotations

import re
from math import gcd

from cavefilter.filters.base import Output, Span

# cargo puts a heading such as `[build-dependencies]` where a branch would start.
_ROW = re.compile(r"([│ ]*+)(?:[├└]─++┬? (\S.*)|(?<=[│ ]{4})(\[[a-z]+-dependencies\]))$")


def compact(output: Output) -> list[Span]:
    rows = {at: row for at, line in enumerate(output.lines) if (row := _ROW.match(line))}
    step = gcd(4, *(len(row[1]) for row in rows.values()))
    spans: list[Span] = []
    for at, row in rows.items():
        if not spans or spans[-1].end != at:
            spans.append(Span(at, at, []))
        spans[-1].lines.append(" " * (len(row[1]) // step + 1) + (row[2] or row[3]))
        spans[-1].end = at + 1
    return spans
