"""Groups kubectl apply by outcome, and drops a rollout's waiting and the bookkeeping in YAML.

service/api unchanged  ->  unchanged: service/api service/db service/web
service/db unchanged
service/web unchanged
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span, counted, left_out
from cavefilter.filters.patterns import combined, runs_of, shorten

_OUTCOME = re.compile(
    r"([a-z][a-z0-9.]+/[\w.:-]+) "
    r"((?:created|configured|unchanged|serverside-applied|pruned)(?: \((?:server )?dry run\))?)"
)
_WAITING = r'Waiting for (?:deployment|daemon set) "\S+" rollout to finish: .*'
# Both restate the object that they are part of.
_BOOKKEEPING = ("managedFields:", "kubectl.kubernetes.io/last-applied-configuration: |")


def compact(output: Output) -> list[Span]:
    spans = []
    for start, run in runs_of(output.lines, _OUTCOME):
        outcomes: dict[str, list[str]] = {}
        for found in run:
            outcomes.setdefault(found[2], []).append(found[1])
        # Of a resource that comes twice, only the order tells the last state.
        if len({found[1] for found in run}) == len(run) > 2 * len(outcomes):
            lines = [f"{outcome}: {' '.join(names)}" for outcome, names in outcomes.items()]
            spans.append(Span(start, start + len(run), lines))
    # The last of each says how far a failed rollout came.
    waits = [
        Span(span.start, span.end, _last_of_each(output.lines[span.start : span.end]))
        for span in shorten(output, progress=[_WAITING])
    ]
    return combined(spans, waits, _bookkeeping(output))


def _last_of_each(waits: list[str]) -> list[str]:
    return list({line.split('"')[1]: line for line in waits}.values())


def _bookkeeping(output: Output) -> list[Span]:
    words = " ".join(word for argv in output.commands for word in argv)
    if not output.may_cut or not output.ran("kubectl", "get"):
        return []
    if "managed" in words or "last-applied" in words:
        return []
    spans = []
    lines = output.lines
    end = 0
    for index, line in enumerate(lines):
        if index >= end and line.strip() in _BOOKKEEPING:
            indent = line[: len(line) - len(line.lstrip())]
            end = index + 1
            while end < len(lines) and lines[end].startswith((indent + " ", indent + "- ")):
                end += 1
            if end > index + 1:
                marker = left_out(counted(end - index - 1, "line"))
                spans.append(Span(index + 1, end, [f"{indent}  {marker}"], cut=True))
    return spans
