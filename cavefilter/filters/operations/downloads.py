"""The progress meters of curl and wget."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.operations.chatter import Rule, merged, quieten

_CLOCK = r"(?:[\d-]{1,2}:[\d-]{2}:[\d-]{2}|\d+d \d+h|\d\d:\d\d)"
_METER = rf" *+\d++(?: ++[\d.]++[kMGT]?){{7}}(?: ++{_CLOCK}){{3}} ++[\d.]++[kMGT]?"
# The meter ends in no newline, so a trace, a body or an error may start on its line.
_AFTER_METER = re.compile(_METER + r"((?:[*{<\[]|curl: ).*)")
_RULES = (
    Rule(r"  % Total +% Received +% Xferd +Average Speed +Time +Time +Time +Current"),
    Rule(r" +Dload +Upload +Total +Spent +Left +Speed"),
    Rule(_METER),
    Rule(r"[{}] \[\d+ bytes data\]"),
    Rule(r" *+\d++K(?> [.,]{1,10}+)++ ++\d++% ++[\d.,]++[KMG]? \S+"),
    Rule(r" *+\d++K(?> [.,]{8,10}+){4,}+ ++[\d.,]++[KMG]?"),
)


def compact(output: Output) -> list[Span]:
    joined = [
        Span(index, index + 1, [found[1]])
        for index, line in enumerate(output.lines)
        if (found := _AFTER_METER.fullmatch(line))
    ]
    return merged(joined, quieten(output, _RULES))
