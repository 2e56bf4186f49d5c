"""The progress meters of curl and wget."""

from __future__ import annotations

from cavefilter.filters.base import Output, Span
from cavefilter.filters.operations.chatter import Rule, quieten

_CLOCK = r"(?:[\d-]{1,2}:[\d-]{2}:[\d-]{2}|\d+d \d+h|\d\d:\d\d)"
_RULES = (
    Rule(r"  % Total +% Received +% Xferd +Average Speed +Time +Time +Time +Current"),
    Rule(r" +Dload +Upload +Total +Spent +Left +Speed"),
    Rule(rf" *+\d++(?: ++[\d.]++[kMGT]?){{7}}(?: ++{_CLOCK}){{3}} ++[\d.]++[kMGT]?"),
    Rule(r"[{}] \[\d+ bytes data\]"),
    Rule(r" *+\d++K(?: [.,]{1,10}+)++ ++\d++% ++[\d.,]++[KMG]? \S+"),
    Rule(r" *+\d++K(?: [.,]{8,10}+){4,}+ ++[\d.,]++[KMG]?"),
)


def compact(output: Output) -> list[Span]:
    return quieten(output, _RULES)
