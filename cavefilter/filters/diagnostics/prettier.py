"""Prettier's lists of files, from --check and --write."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span, counted, left_out
from cavefilter.filters.operations.chatter import merged, runs_of

_WRITTEN = re.compile(r"(\S+\.\w+) \d+ms( \(unchanged\))?")
_UNFORMATTED = re.compile(r"\[warn\] (\S+\.\w+)")
_FEWEST = 4
_FEWEST_CUT = 20


def compact(output: Output) -> list[Span]:
    lines = output.lines
    checked = [
        Span(start, start + len(run), ["[warn] " + " ".join(found[1] for found in run)])
        for start, run in runs_of(lines, _UNFORMATTED)
        if len(run) >= _FEWEST
    ]
    # Anything may print a name and a time.
    known = output.ran("prettier") or any(line.endswith("ms (unchanged)") for line in lines)
    written = [
        _written(start, run, output.may_cut)
        for start, run in (runs_of(lines, _WRITTEN) if known else [])
        if len(run) >= _FEWEST
    ]
    return merged(checked, written)


def _written(start: int, run: list[re.Match[str]], may_cut: bool) -> Span:
    changed = [found[1] for found in run if not found[2]]
    same = [found[1] for found in run if found[2]]
    span = Span(start, start + len(run), [f"Formatted: {' '.join(changed)}"] if changed else [])
    if may_cut and len(same) >= _FEWEST_CUT:
        span.lines.append(left_out(counted(len(same), "unchanged file")))
        span.cut = True
    elif same:
        span.lines.append(f"Unchanged: {' '.join(same)}")
    return span
