"""lint-staged and pre-commit: the hooks that passed share a line; failures stay as they are."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.operations.chatter import runs_of

_EVENT = re.compile(r"\[(STARTED|COMPLETED|SUCCESS|SKIPPED|FAILED)\] (\S.*)")
_HOUSEKEEPING = (
    "Backing up original state",
    "Backed up original state",
    "Preparing lint-staged",
    "Running tasks for staged files",
    "Applying modifications from tasks",
    "Updating Git index again",
    "Hiding unstaged changes",
    "Restoring unstaged changes",
    "Cleaning up temporary files",
)
_FILE_GROUP = re.compile(r".* — (?:\d+ files?|no files)")
_HOOK = re.compile(r"(\S.*?)(?<!\.)\.{3,}+(?:\(no files to check\))?(Passed|Skipped)")


def compact(output: Output) -> list[Span]:
    spans = []
    for start, run in runs_of(output.lines, _EVENT):
        events = [(found[1], found[2]) for found in run]
        if any(title.startswith(_HOUSEKEEPING) for _, title in events):
            spans.append(Span(start, start + len(run), _lint_staged(events)))
    for start, run in runs_of(output.lines, _HOOK):
        # The lines after the last hook may be its own output.
        following = output.lines[start + len(run) : start + len(run) + 1]
        run = run[:-1] if following and following[0].startswith("- ") else run
        if len(run) > 1:
            outcomes: dict[str, list[str]] = {}
            for found in run:
                outcomes.setdefault(found[2], []).append(found[1])
            lines = [f"{outcome}: {', '.join(names)}" for outcome, names in outcomes.items()]
            spans.append(Span(start, start + len(run), lines))
    return sorted(spans, key=lambda span: span.start)


def _lint_staged(events: list[tuple[str, str]]) -> list[str]:
    completed: dict[str, None] = {}
    others: dict[str, None] = {}
    running: list[str] = []
    stash = []
    cleaned_up = False
    for state, title in events:
        finished = state in ("COMPLETED", "SUCCESS")
        if title.startswith("Backed up") and finished:
            stash = [f"[{state}] {title}"]
        elif state == "FAILED":
            others[f"[FAILED] {title}"] = None
        elif title.startswith(_HOUSEKEEPING) or _FILE_GROUP.fullmatch(title):
            cleaned_up = cleaned_up or (finished and title.startswith("Cleaning up"))
        elif state == "STARTED":
            running.append(title)
        elif finished and not title.startswith("Reverting"):
            completed[title] = None
        else:
            others[f"[{state}] {title}"] = None
    lines = [f"[COMPLETED] lint-staged: {', '.join(completed)}"] if completed else []
    if not cleaned_up:
        # It stopped half way: the stash still holds the user's work, and a task may have hung.
        unfinished = [f"[STARTED] {title}" for title in running if title not in completed]
        lines = [*stash, *lines, *unfinished]
    return [*lines, *others] or ["[{}] {}".format(*events[-1])]
