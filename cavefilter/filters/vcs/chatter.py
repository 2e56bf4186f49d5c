"""Drops the progress and advice of git push, pull, commit, stash and switch, and of lint-staged.

Enumerating objects: 5, done.       ->  To github.com:dev/shop.git
Writing objects: 100% (3/3), done.
To github.com:dev/shop.git
"""

import re

from cavefilter.filters.base import Output, Span, recognised, runs
from cavefilter.filters.paths import labelled, unquoted
from cavefilter.filters.vcs import HASH_LENGTH

_PROGRESS = re.compile(
    r"(?:remote: )?(?:"
    r"(?:(?:Enumerating|Counting|Compressing|Writing|Receiving|Unpacking) objects"
    r"|Resolving deltas|Updating files|Checking out files|Filtering content): +\d[^:]*"
    r"|Delta compression using up to \d+ threads\.?"
    r"|Total \d+ \(delta \d+\), reused \d+ \(delta \d+\)[^:]*"
    r")|remote: *|Rebasing \(\d+/\d+\) *"
)
# Advice that only explains the error or the state which git has named beside it.
_HINT_OPENINGS = (
    "hint: Updates were rejected because",
    "hint: Using 'master' as the name for the initial branch",
    "hint: Resolve all conflicts manually",
    "hint: After resolving the conflicts, mark",
    "hint: Fix them up in the work tree",
    "hint: You have divergent branches",
)
# Paragraphs of advice: the sentence that states the fact, and the last line.
_LECTURES = {
    "You are in 'detached HEAD' state.": (
        "Turn off this advice by setting config variable advice.detachedHead to false"
    ),
    "Your name and email address were configured automatically": (
        "    git commit --amend --reset-author"
    ),
}
_LONGEST_LECTURE = 18
_NEW_REF = re.compile(r" \* \[(new branch|new tag)\] ++(\S++) ++-> (\S++)")
_OTHER_REF = re.compile(
    r"(?: [ +] ?[0-9a-f]{7,40}\.\.\.?[0-9a-f]{7,40}| \* (?:branch|tag)| - \[deleted\])"
    r" ++\S++ ++-> \S.*"
)
_DROPPED = re.compile(r"(Dropped \S++) \(([0-9a-f]{40,64})\)")
_LINE_ENDINGS = re.compile(
    r"warning: in the working copy of '(.+)', (\w+ will be replaced by \w+)"
    r" the next time Git touches it"
)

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
    spans = []
    for kind, start, end in runs(_kinds(output.lines)):
        lines = output.lines[start:end]
        if kind and (shown := _shown(kind, lines)) != lines:
            spans.append(Span(start, end, shown))
    return spans


def _kinds(lines: list[str]) -> list[str]:
    kinds: list[str] = []
    for index, line in enumerate(lines):
        if index < len(kinds):
            continue
        if length := _lecture_length(lines, index):
            kinds += ["lecture"] * length
        elif line.startswith(_HINT_OPENINGS) or (
            line.startswith("hint:") and kinds[-1:] == ["hint"]
        ):
            kinds.append("hint")
        else:
            kinds.append(_kind(line) if len(line) < 600 else "")
    return kinds


def _lecture_length(lines: list[str], start: int) -> int:
    for opening, last in _LECTURES.items():
        if lines[start].startswith(opening) and last in lines[start : start + _LONGEST_LECTURE]:
            return lines.index(last, start) + 1 - start
    return 0


def _kind(line: str) -> str:
    if _PROGRESS.fullmatch(line):
        return "progress"
    if match := _NEW_REF.fullmatch(line):
        # `x -> origin/x` says the name twice.
        return match[1] if f"/{match[3]}".endswith(f"/{match[2]}") else ""
    if match := _LINE_ENDINGS.fullmatch(line):
        return f"warning: {match[2]} in"
    if _DROPPED.fullmatch(line):
        return "dropped"
    if _OTHER_REF.fullmatch(line):
        return "ref"
    return "remote" if line.startswith("remote: ") else ""


def _shown(kind: str, lines: list[str]) -> list[str]:
    if kind == "progress":
        return []
    if kind == "lecture":
        starts = (at for at, line in enumerate(lines) if line.startswith(tuple(_LECTURES)))
        return [_first_sentence(lines[at:]) for at in starts]
    if kind == "remote":
        return [line.rstrip() for line in lines]
    if kind == "ref":
        return [" " + " ".join(line.split()) for line in lines]
    if kind == "dropped":
        drops = filter(None, map(_DROPPED.fullmatch, lines))
        return [f"{drop[1]} ({drop[2][:HASH_LENGTH]})" for drop in drops]
    if kind == "hint":
        return ["hint: " + _first_sentence([line.removeprefix("hint:") for line in lines])]
    if kind.startswith("new "):
        names = [line.rpartition(" ")[2] for line in lines]
        return labelled(f" * [{kind}]", names)
    paths = [unquoted(match[1]) for match in map(_LINE_ENDINGS.fullmatch, lines) if match]
    return labelled(kind, paths)


def _first_sentence(lines: list[str]) -> str:
    sentence, stop, _ = " ".join(map(str.strip, lines)).partition(". ")
    return (sentence + stop).strip()


def lint_staged(output: Output) -> list[Span]:
    return [
        Span(start, end, _tasks_shown(tasks))
        for start, end, tasks in recognised(map(_TASK.fullmatch, output.lines))
        if any(_BOOKKEEPING.fullmatch(task[2]) for task in tasks)
    ]


def _tasks_shown(tasks: list[re.Match[str]]) -> list[str]:
    ended = {task[2].partition(" [")[0] for task in tasks if task[1] != "STARTED"}
    # Once it has cleaned up, the stash is gone again.
    stash_dropped = any(task[0] == _CLEANED_UP for task in tasks)

    def is_routine(state: str, title: str) -> bool:
        is_over = (state == "STARTED" and title in ended) or (
            stash_dropped and title.startswith(_BACKUP)
        )
        return state != "FAILED" and (is_over or bool(_BOOKKEEPING.fullmatch(title)))

    return [task[0] for task in tasks if not is_routine(task[1], task[2])] or [tasks[-1][0]]
