"""pre-commit: the hooks that passed share a line; failures stay as they are."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.operations.chatter import runs_of

_HOOK = re.compile(r"(\S.*?)(?<!\.)\.{3,}+(?:\(no files to check\))?(Passed|Skipped)")


def compact(output: Output) -> list[Span]:
    spans = []
    for start, run in runs_of(output.lines, _HOOK):
        # The lines after the last hook may be its own output.
        following = output.lines[start + len(run) : start + len(run) + 1]
        run = run[:-1] if following and following[0].startswith("- ") else run
        if len(run) > 1:
            outcomes: dict[str, list[str]] = {}
            for found in run:
                outcomes.setdefault(found[2], []).append(found[1])
            lines = [f"{outcome}: {', '.join(names)}" for outcome, names in outcomes.items()]
            spans.append(Span(start, start + len(run), lines))
    return spans
