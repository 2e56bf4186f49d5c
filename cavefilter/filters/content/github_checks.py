"""Puts the checks of `gh pr checks` that passed on one line for each run. The others stay whole.

lint    pass    9s    URL/job/0  ->  pass in URL: lint 9s; test 9s; docs 9s
test    pass    9s    URL/job/1      [3 links to jobs left out]
docs    pass    9s    URL/job/2
"""

from __future__ import annotations

from itertools import groupby

from cavefilter.filters.base import Output, Span, left_out, recognised

_STATES = ("pass", "fail", "pending", "skipping", "cancel")
_REFRESH = "Refreshing checks status every "


def compact(output: Output) -> list[Span]:
    if not output.may_cut:
        return []
    lines = output.lines
    in_table = (
        line if _cells(line) or _is_between_tables(lines, at) else None
        for at, line in enumerate(lines)
    )
    return [
        Span(start, end, short, cut=True)
        for start, end, table in recognised(in_table)
        if (short := _written(table))
    ]


def _cells(line: str) -> list[str]:
    cells = line.split("\t")
    is_check = len(cells) in (4, 5) and cells[1] in _STATES and cells[2][:1].isdigit()
    return cells if is_check else []


def _is_between_tables(lines: list[str], at: int) -> bool:
    return lines[at].startswith(_REFRESH) or (not lines[at] and lines[at - 1].startswith(_REFRESH))


def _written(lines: list[str]) -> list[str] | None:
    rows = [cells for line in lines if (cells := _cells(line))]
    total = len(rows)
    # `--watch` prints the table again and again, and a check's last state is its true one.
    if any(line.startswith(_REFRESH) for line in lines):
        latest: dict[str, list[list[str]]] = {}
        for _, table in groupby(map(_cells, lines), key=bool):
            checks: dict[str, list[list[str]]] = {}
            for cells in filter(None, table):
                checks.setdefault(cells[0], []).append(cells)
            latest |= checks
        rows = [cells for same in latest.values() for cells in same]
    elif len({(cells[0], cells[1]) for cells in rows}) > len({cells[0] for cells in rows}):
        # These may be two polls, and then only the order tells a check's last state.
        return None
    kept = []
    runs: dict[tuple[str, str], list[str]] = {}
    for cells in rows:
        run, job, _ = cells[3].partition("/job/")
        if job and cells[1] in ("pass", "skipping") and not "".join(cells[4:]):
            name = cells[0] if cells[1] == "skipping" else f"{cells[0]} {cells[2]}"
            runs.setdefault((cells[1], run), []).append(name)
        else:
            kept.append("\t".join(cells).rstrip("\t"))
    links = len(rows) - len(kept)
    if links < 3 and total == len(rows):
        return None
    kept += [f"{state} in {run}: {'; '.join(names)}" for (state, run), names in runs.items()]
    gone = [f"{links} links to jobs"] * bool(links)
    gone += [f"{total - len(rows)} earlier states"] * (total > len(rows))
    return [*kept, left_out(" and ".join(gone))]
