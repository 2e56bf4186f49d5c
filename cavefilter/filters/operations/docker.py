"""docker pull, push and compose: the state that each thing ended in, without those on the way."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.command_line import sought_words
from cavefilter.filters.patterns import combined, runs_of, shorten

_LAYER = r" ?[0-9a-f]{12}:? "
_PROGRESS = (
    _LAYER + r"(?:Pulling fs layer|Waiting|Verifying Checksum|Download complete|Preparing"
    r"|(?:Downloading|Extracting|Pushing)\b.*)(?: 0B)? ?",
    r" ---> (?:(?:Running in|Removed intermediate container) )?[0-9a-f]{12}",
    r"Removing intermediate container [0-9a-f]{12}",
)
_OUTCOMES = {
    _LAYER + r"Pull complete(?: 0B)? ?": "{} layers: Pull complete",
    _LAYER + r"(?:Already|Layer already) exists(?: 0B)? ?": "{} layers: Already exists",
    _LAYER + r"Pushed": "{} layers: Pushed",
}
_STATE = re.compile(r" ((?:Container|Network|Volume|Image) \S+) {1,2}([A-Z][a-z]+) ?")
_PASSING = ("Creating", "Created", "Recreate", "Starting", "Stopping", "Removing")


def compact(output: Output) -> list[Span]:
    states = [] if sought_words(output) else runs_of(output.lines, _STATE)
    spans = [Span(start, start + len(run), _final(run)) for start, run in states if len(run) > 2]
    return combined(spans, shorten(output, drop=_PROGRESS, merge=_OUTCOMES))


def _final(run: list[re.Match[str]]) -> list[str]:
    histories: dict[str, list[str]] = {}
    for found in run:
        history = histories.setdefault(found[1], [])
        # What it was doing when it failed stays.
        passing = (*_PASSING, "Waiting", "Pulling", "Building") if found[2] != "Error" else ()
        if history and history[-1] in (*passing, found[2]):
            history.pop()
        if history[-1:] == ["Stopped"] and found[2] == "Removing":
            history.pop()
        history.append(found[2])
    return [f" {name} {', '.join(history)}" for name, history in histories.items()]
