"""Runs the other filters on output that came wrapped in something else, such as a CI log."""

from __future__ import annotations

from cavefilter.filters.base import Output
from cavefilter.filters.table import TABLE


def filtered(output: Output) -> tuple[list[str], bool]:
    """The lines after every filter that knows them, and whether any was cut."""
    # Runs of lines, and whether a filter has claimed each.
    pieces = [(output.lines, False)]
    text = "\n" + "\n".join(output.lines)
    cut = False
    for row in TABLE:
        if row.name.startswith("gh-") or not any(n in text for n in row.needles):
            continue
        offered, pieces = pieces, []
        for lines, claimed in offered:
            part = Output(lines, (), None, output.may_cut, output.budget)
            done = 0
            for span in row.compact(part) if lines and not claimed else ():
                pieces += [(lines[done : span.start], False), (span.lines, True)]
                done, cut = span.end, cut or span.cut
            pieces.append((lines[done:], claimed))
    return [line for lines, _ in pieces for line in lines], cut
