"""Finds logs in any output."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.filters.base import Output, Span

FEWEST_RECORDS = 6


def compact(output: Output) -> list[Span]:
    if len(output.lines) < FEWEST_RECORDS:
        return []
    from cavefilter.filters.content import log_grouping, log_records

    spans = (log_grouping.grouped(run, output) for run in log_records.runs(output))
    return [span for span in spans if span]
