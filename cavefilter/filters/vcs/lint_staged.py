"""What lint-staged prints during a commit: of its task list, only the commands and failures."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span, recognised

_TASK = re.compile(r"\[(STARTED|COMPLETED|SUCCESS|SKIPPED|FAILED)\] (.{1,500})")
_BOOKKEEPING = re.compile(
    r"(?:Backing up original state|Preparing lint-staged|Running tasks for (?:staged|changed) files"
    r"|Applying modifications from tasks|Cleaning up temporary files"
    r"|Hiding unstaged changes to partially staged files"
    r"|Restoring unstaged changes to partially staged files)\.\.\."
    r"|.* — (?:\d+|no) files?"
)
_BACKUP = "Backed up original state in git stash"
_CLEANED_UP = "[COMPLETED] Cleaning up temporary files..."


def compact(output: Output) -> list[Span]:
    return [
        Span(start, end, _shown(tasks))
        for start, end, tasks in recognised(map(_TASK.fullmatch, output.lines))
        if any(_BOOKKEEPING.fullmatch(task[2]) for task in tasks)
    ]


def _shown(tasks: list[re.Match[str]]) -> list[str]:
    ended = {task[2].partition(" [")[0] for task in tasks if task[1] != "STARTED"}
    # Once it has cleaned up, the stash is gone again.
    stash_dropped = any(task[0] == _CLEANED_UP for task in tasks)
    shown = []
    for task in tasks:
        state, title = task.groups()
        if state != "FAILED" and (
            _BOOKKEEPING.fullmatch(title)
            or (state == "STARTED" and title in ended)
            or (stash_dropped and title.startswith(_BACKUP))
        ):
            continue
        shown.append(task[0])
    return shown or [tasks[-1][0]]
