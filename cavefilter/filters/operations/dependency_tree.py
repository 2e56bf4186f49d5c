"""A package manager's tree of dependencies, with one space a level instead of drawn lines."""

from __future__ import annotations

import re
from math import gcd

from cavefilter.filters.base import Output, Span
from cavefilter.filters.runs import recognised

# cargo puts a heading such as `[build-dependencies]` where a branch would start.
_ROW = re.compile(r"([│ ]*+)(?:[├└]─++┬? (\S.*)|(?<=[│ ]{4})(\[[a-z]+-dependencies\]))$")


def compact(output: Output) -> list[Span]:
    rows = [_ROW.match(line) for line in output.lines]
    step = gcd(4, *(len(row[1]) for row in rows if row))
    return [
        Span(start, end, [" " * (len(row[1]) // step + 1) + (row[2] or row[3]) for row in run])
        for start, end, run in recognised(rows)
    ]
