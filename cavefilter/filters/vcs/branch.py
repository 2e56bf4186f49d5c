"""`git branch`: the names side by side, and each remote said once."""

from __future__ import annotations

import re
from itertools import groupby

from cavefilter.filters.base import Output, Span
from cavefilter.filters.files.listing import listed, shows_text

_OTHER_BRANCH = re.compile(r"  [\w][^\s~^:?*\[\\]{0,250}")


def compact(output: Output) -> list[Span]:
    if not output.ran("git", "branch") or shows_text(output):
        return []
    spans, start = [], 0
    # The current branch, and those in other worktrees, keep their own marked lines.
    for is_name, run in groupby(output.lines, key=lambda line: bool(_OTHER_BRANCH.fullmatch(line))):
        entries = [(line[2:], "") for line in run]
        if is_name and len(entries) > 2:
            span = listed(output, start, start + len(entries), entries, keep_order=True)
            span.lines = [" " + line for line in span.lines]
            spans.append(span)
        start += len(entries)
    return spans
