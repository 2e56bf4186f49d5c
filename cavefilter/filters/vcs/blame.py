"""Describes each commit of a `git blame` once, above its lines.

1a2b3c4 (Ada 2026-03-02 1) import os  ->  1a2b3c4 Ada 2026-03-02
1a2b3c4 (Ada 2026-03-02 2) import re      1) import os
                                          2) import re
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span, counted, left_out

_COMMIT = r"(?P<commit>[\^*?]{0,2}[0-9a-f]{7,64}) "
_NUMBER = r"(?P<number>\d{1,9})\)(?: |$)"
# Tried first, as the date tells where an author's name ends even if it holds brackets.
_DATED = re.compile(
    rf"{_COMMIT}(?P<about>[^(]{{0,300}}+\(.{{1,100}}? \d{{4}}-\d\d-\d\d)"
    rf"(?P<time> \d\d:\d\d:\d\d [-+]\d{{4}})? ++{_NUMBER}"
)
# Other formats of date, and -s, which prints no author.
_OTHER = re.compile(
    rf"{_COMMIT}(?P<about>(?:\S{{1,300}}+ ++)?(?:\([^()]{{1,150}}? )?)(?P<time>) *+{_NUMBER}"
)


def compact(output: Output) -> list[Span]:
    asked_for_times = any(word.startswith("--date") for argv in output.commands for word in argv)
    keeps_times = asked_for_times or not output.may_cut
    spans: list[Span] = []
    described: set[str] = set()
    previous = ""
    times_cut: set[str] = set()
    for index, line in enumerate(output.lines):
        if not (match := _DATED.match(line) or _OTHER.match(line)):
            continue
        if not spans or spans[-1].end != index:
            spans.append(Span(index, index, []))
            previous = ""
        span = spans[-1]
        about = " ".join([match["commit"], *match["about"].replace("(", " ", 1).split()])
        if about not in described:
            described.add(about)
            time = match["time"] or ""
            span.lines.append(about + time * keeps_times)
            if time and not keeps_times:
                times_cut.add(match["commit"])
        elif about != previous:
            span.lines.append(match["commit"])
        previous = about
        span.lines.append(f"{match['number']}) {line[match.end() :]}")
        span.end = index + 1
    if times_cut:
        spans[-1].lines.append(left_out(f"times of day of {counted(len(times_cut), 'commit')}"))
        spans[-1].cut = True
    return spans
