"""Names each task of turbo, mise and pnpm -r once, and not on every line.

    [lint] $ ruff check  ->  [lint]
    [lint] reading a.py        $ ruff check
    [lint] reading b.py        reading a.py
    [lint] done                reading b.py
                               done

What is left is an ordinary test run or build, and gets that tool's filter.
"""

import re

from cavefilter.filters.base import Output, Span, grouped
from cavefilter.filters.patterns import runs_of
from cavefilter.filters.table import filtered

_TURBO_START = re.compile(r"([^\s:]++:\S+:) cache (?:miss|hit|bypass)\b.*")
_MISE_START = re.compile(r"(\[[\w:./-]+\]) (?:\$ \S.*|ERROR task failed|Finished in \S+)")
_PNPM_START = re.compile(r"([\w@./-]+ [\w:.-]+)\$ \S.*")
_CACHE_MISS = re.compile(r"cache (?:miss, executing|bypass, force executing) [0-9a-f]+")
_FEWEST_LINES = 4
# Each line is tried against every task's label.
_MOST_TASKS = 500


def compact(output: Output) -> list[Span]:
    labels = _labels(output.lines)
    if not 0 < len(labels) <= _MOST_TASKS:
        return []
    labelled = f"({'|'.join(map(re.escape, labels))})(?: (.*))?"
    spans = []
    for start, run in runs_of(output.lines, labelled):
        printed = ((found[1], found[2] or "") for found in run)
        tasks = grouped((label, text) for label, text in printed if not _CACHE_MISS.fullmatch(text))
        span = Span(start, start + len(run), [])
        for label, lines in tasks.items():
            _add_task(span, label, lines, output, len(tasks))
        if span.lines and sum(map(len, span.lines)) < sum(len(found[0]) for found in run):
            spans.append(span)
    return spans


def _labels(lines: list[str]) -> set[str]:
    """Only what a runner announced as a task: `[INFO]` and `file:12:` look just the same."""
    labels = set()
    for line in lines:
        if len(line) > 1000:
            continue
        if found := _TURBO_START.fullmatch(line) or _MISE_START.fullmatch(line):
            labels.add(found[1])
        elif found := _PNPM_START.fullmatch(line):
            labels.add(f"{found[1]}:")
    return labels


def _add_task(span: Span, label: str, lines: list[str], output: Output, tasks: int) -> None:
    if len(lines) < _FEWEST_LINES:
        span.lines += [f"{label} {line}" for line in lines if line]
        return
    inner = Output(lines, may_cut=output.may_cut, budget=output.budget // tasks)
    # Tasks within tasks stay as they are, since each level would read every line again.
    shorter, cut = (lines, False) if _labels(lines) else filtered(inner)
    span.lines += [label, *(f"  {line}" for line in shorter if line)]
    span.cut = span.cut or cut
