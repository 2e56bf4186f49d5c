"""Shortens what gh prints about GitHub Actions: a run's log, and a pull request's checks.

Each line of a log starts with its job, step and time:

    ci  Test  2026-03-02T09:00:00.0000000Z ##[group]Run make  ->  == ci / Test, 2026-03-02 09:00:…
    ci  Test  2026-03-02T09:00:01.0000000Z ##[endgroup]           Run make
    ci  Test  2026-03-02T09:00:02.0000000Z done                   done

Checks that passed share a line for each run, and the others stay whole:

    lint  pass  9s  URL/job/0  ->  pass in URL: lint 9s; test 9s; docs 9s
    test  pass  9s  URL/job/1      [3 links to jobs left out]
    docs  pass  9s  URL/job/2
"""

import re
from itertools import groupby, pairwise

from cavefilter.filters.base import Output, Span, counted, grouped, left_out, recognised
from cavefilter.filters.failures import LIKELY, is_failure, mentions_failure
from cavefilter.filters.table import filtered

_LINE = re.compile(
    r"(?:([^\t]++)\t([^\t]++)\t)?\ufeff?(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)\.\d{7}Z(?: |$)"
)
# gh shows the escape character as ^[ when it prints to a pipe.
_COLOUR = re.compile(r"\^\[\[[\d;]*+m")
_GROUP, _END_GROUP, _ERROR = "##[group]", "##[endgroup]", "##[error]"
_FEWEST_CUT = 8
# Groups in which the runner and actions/checkout describe their own work.
_ROUTINE = (
    *("Operating System", "Runner Image", "GITHUB_TOKEN Permissions", "Getting Git version info"),
    *("Initializing the repository", "Disabling automatic garbage collection", "Setting up auth"),
    *("Fetching the repository", "Determining the checkout info", "Checking out the ref"),
    *("Environment details", "Installed versions", "go env", "Download immutable action"),
)
_HOUSEKEEPING = (
    *("[command]/usr/bin/git ", "Temporarily overriding HOME=", "Adding repository directory to"),
    *("Download action repository ", "Prepare workflow directory", "Prepare all required actions"),
    *("Getting action download info", "Secret source: ", "http.https://github.com/.extraheader"),
    *("Cleaning up orphan processes", "Current runner version: ", "Post job cleanup."),
)

_STATES = ("pass", "fail", "pending", "skipping", "cancel")
_REFRESH = "Refreshing checks status every "


class _Step:
    def __init__(self, name: str, began: str) -> None:
        self.name = name
        self.began = self.ended = began
        self.lines: list[str] = []


def run_log(output: Output) -> list[Span]:
    found = [_LINE.match(line) for line in output.lines]
    places = [at for at, match in enumerate(found) if match]
    if len(places) < 3:
        return []
    start, end = places[0], places[-1] + 1
    steps: list[_Step] = []
    for line, match in zip(output.lines[start:end], found[start:end], strict=True):
        if match:
            name = " / ".join(part for part in match.group(1, 2) if part and part != "UNKNOWN STEP")
            if not steps or steps[-1].name != name:
                steps.append(_Step(name, f"{match[3]} {match[4]}"))
            steps[-1].ended = match[4]
            line = line[match.end() :]
        steps[-1].lines.append(_COLOUR.sub("", line))
    # Lines that the agent searched for are not routine to it.
    may_cut = output.may_cut and not output.ran_any("grep", "rg")
    has_failed = any(line.startswith(_ERROR) for step in steps for line in step.lines)
    lines = []
    cut = False
    for step in steps:
        body, dropped = _without_routine(step.lines, may_cut)
        if may_cut and has_failed:
            body, passed = _without_passed_commands(body)
            cut |= passed
        body = [line.removeprefix(_GROUP) for line in body if line != _END_GROUP]
        if dropped:
            body.append(left_out(counted(dropped, "line") + " of runner set-up and clean-up"))
        inner = Output(body, (), None, output.may_cut, max(output.budget // len(steps), 500))
        body, shortened = filtered(inner) if len(body) > 1 else (body, False)
        lines += [f"== {step.name}{', ' * bool(step.name)}{step.began} to {step.ended} UTC", *body]
        cut |= bool(dropped) or shortened
    return [Span(start, end, lines, cut)]


def _without_routine(lines: list[str], may_cut: bool) -> tuple[list[str], int]:
    """The lines that stay, and the number of the others."""
    kept = []
    in_routine = False
    for line in lines:
        if line.startswith("##["):
            in_routine = line.startswith(_GROUP) and line[len(_GROUP) :].startswith(_ROUTINE)
        is_routine = line.startswith(_HOUSEKEEPING) or (in_routine and not mentions_failure(line))
        if not (may_cut and is_routine):
            kept.append(line)
    return kept, len(lines) - len(kept)


def _without_passed_commands(lines: list[str]) -> tuple[list[str], bool]:
    """Of each command that did not fail: its first line, and any line that states a failure.

    gh does not always know the steps, but the runner starts each with `Run`.
    """
    starts = [at for at, line in enumerate(lines) if line.startswith(f"{_GROUP}Run ")]
    kept = lines[: starts[0]] if starts else list(lines)
    for start, end in pairwise([*starts, len(lines)]):
        command = lines[start:end]
        failures = [line for line in command[1:] if is_failure(line, LIKELY)]
        others = len(command) - 1 - len(failures)
        # With continue-on-error or `|| true`, the cause may lie before the step that failed.
        has_failed = any(line.startswith(_ERROR) or is_failure(line) for line in failures)
        if others < _FEWEST_CUT or has_failed:
            kept += command
        else:
            kept += [command[0], *failures, left_out(f"{others} lines of this step")]
    return kept, kept != lines


def checks(output: Output) -> list[Span]:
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
        if (short := _checks_written(table))
    ]


def _cells(line: str) -> list[str]:
    cells = line.split("\t")
    is_check = len(cells) in (4, 5) and cells[1] in _STATES and cells[2][:1].isdigit()
    return cells if is_check else []


def _is_between_tables(lines: list[str], at: int) -> bool:
    return lines[at].startswith(_REFRESH) or (not lines[at] and lines[at - 1].startswith(_REFRESH))


def _checks_written(lines: list[str]) -> list[str] | None:
    rows = [cells for line in lines if (cells := _cells(line))]
    total = len(rows)
    # `--watch` prints the table again and again, and a check's last state is its true one.
    if any(line.startswith(_REFRESH) for line in lines):
        latest: dict[str, list[list[str]]] = {}
        for _, table in groupby(map(_cells, lines), key=bool):
            latest |= grouped((cells[0], cells) for cells in table if cells)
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
