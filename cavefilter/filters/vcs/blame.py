"""`git blame`: each commit is described once, above its lines."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span

_LINE = re.compile(
    r"(?P<commit>\^?[0-9a-f]{7,64}) (?P<file>[^(]{0,300}+)\((?P<author>.{1,100}?) "
    r"(?P<date>\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d [-+]\d{4})?) ++(?P<number>\d++)\)(?: |$)"
)


def compact(output: Output) -> list[Span]:
    spans: list[Span] = []
    described: set[str] = set()
    previous = ""
    for index, line in enumerate(output.lines):
        if not (match := _LINE.match(line)):
            continue
        if not spans or spans[-1].end != index:
            spans.append(Span(index, index, []))
            previous = ""
        span = spans[-1]
        about = " ".join(" ".join(match.group("commit", "file", "author", "date")).split())
        if about != previous:
            span.lines.append(match["commit"] if about in described else about)
            described.add(about)
        previous = about
        span.lines.append(f"{match['number']}) {line[match.end() :]}")
        span.end = index + 1
    return spans
