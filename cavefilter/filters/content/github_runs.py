"""The log of a GitHub Actions run, whose every line starts with its job, its step and a time."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span, counted, left_out
from cavefilter.filters.content.nested import filtered
from cavefilter.filters.failures import mentions_failure

_LINE = re.compile(
    r"(?:([^\t]++)\t([^\t]++)\t)?\ufeff?(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)\.\d{7}Z(?: |$)"
)
# gh shows the escape character as ^[ when it prints to a pipe.
_COLOUR = re.compile(r"\^\[\[[\d;]*+m")
_GROUP, _END_GROUP = "##[group]", "##[endgroup]"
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


class _Step:
    def __init__(self, name: str, began: str) -> None:
        self.name = name
        self.began = self.ended = began
        self.lines: list[str] = []


def compact(output: Output) -> list[Span]:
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
    lines = []
    cut = False
    for step in steps:
        body, folded = _without_routine(step.lines, output)
        inner = Output(body, (), None, output.may_cut, max(output.budget // len(steps), 500))
        body, shortened = filtered(inner) if len(body) > 1 else (body, False)
        lines += [f"== {step.name}{', ' * bool(step.name)}{step.began} to {step.ended} UTC", *body]
        cut |= folded or shortened
    return [Span(start, end, lines, cut)]


def _without_routine(lines: list[str], output: Output) -> tuple[list[str], bool]:
    # Lines that the agent searched for are not routine to it.
    may_cut = output.may_cut and not (output.ran("grep") or output.ran("rg"))
    kept = []
    dropped = 0
    in_routine = False
    for line in lines:
        if line.startswith("##["):
            in_routine = line.startswith(_GROUP) and line[len(_GROUP) :].startswith(_ROUTINE)
        is_routine = line.startswith(_HOUSEKEEPING) or (in_routine and not mentions_failure(line))
        if may_cut and is_routine:
            dropped += 1
        elif line != _END_GROUP:
            kept.append(line.removeprefix(_GROUP))
    if dropped:
        kept.append(left_out(counted(dropped, "line") + " of runner set-up and clean-up"))
    return kept, bool(dropped)
