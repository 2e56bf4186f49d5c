"""uv sync, add and pip install, and the same chatter ahead of `uv run`."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.operations.chatter import Rule, is_verbose, merged, quieten, runs_of

_RULES = (
    Rule(r"Downloading [\w.-]+ \([\d.]+[KMG]iB\)| Download(?:ing|ed) [\w.-]+"),
    Rule(r"   Building [\w.-]+(?:==\S+| @ \S+)|      Built [\w.-]+(?:==\S+| @ \S+)"),
    Rule(r"Prepared \d+ packages? in \S+"),
)
_CHANGE = re.compile(r" ([+~-]) ([\w.-]+==\S+(?: \(from \S+\))?)")
_COUNT = re.compile(r"(?:Installed|Uninstalled) \d+ packages? in \S+")


def compact(output: Output) -> list[Span]:
    if is_verbose(output, "uv"):
        return []
    changes = []
    for start, run in runs_of(output.lines, _CHANGE):
        if len(run) > 2 and start and _COUNT.fullmatch(output.lines[start - 1]):
            signs: dict[str, list[str]] = {}
            for found in run:
                signs.setdefault(found[1], []).append(found[2])
            lines = [f" {sign} {' '.join(packages)}" for sign, packages in signs.items()]
            changes.append(Span(start, start + len(run), lines))
    return merged(changes, quieten(output, _RULES))
