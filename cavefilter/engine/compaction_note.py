"""Writes the note that tells the model, after a compaction, what summaries tend to lose."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import NamedTuple

from cavefilter.base import places
from cavefilter.base.estimate import tokens
from cavefilter.engine.repeats import deltas
from cavefilter.filters.failures import Kind, kind_of
from cavefilter.filters.table import TABLE
from cavefilter.model.past import RESULT, Item
from cavefilter.model.tool import EDIT, SHELL, WRITE, Tool
from cavefilter.shell.hints import commands_in

# Every test command contains one of these, so other transcript rows need not be parsed.
NEEDLES = ("test", "spec", "jest", "playwright", "mvn", "gradle", "check", " ci", "tox", "nox")
# Budgets in estimated tokens. They keep the note under 400 real ones, despite the estimate's error.
_TEST_TOKENS, _FILE_TOKENS = 150, 110
_LONGEST_NAME = 140
_RUNNERS = {
    program: row.name for row in TABLE if row.family == "testing" for program in row.programs
}
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun", "make", "just", "tox", "nox")
_INTERPRETERS_AND_RUNNERS = (
    *_SCRIPT_RUNNERS,
    "python",
    "python3",
    "node",
    "ruby",
    "bash",
    "sh",
    "rake",
    "task",
)
# A word such as `scripts/test`, `run_tests.sh` or `check`.
_TEST_WORD = re.compile(r"(?<![a-z])(?:tests?|specs?|check|ci)(?![a-z])")
_NODE_ID = re.compile(r"(?<!\S)[^\s:]++::[^\s\[]++(?:\[.*?\](?= - | FAILED| ERROR|$))?")
_VERDICT_WORDS = re.compile(
    r"^(?:FAILED |(?:--- )?FAIL: |not ok \d+ (?:- )?)|(?: \.\.\.)? FAILED.*"
)
_FAILED_COUNT = re.compile(r"(\d+) failed")


class _TestRun(NamedTuple):
    """A command that runs tests, or may."""

    # Empty for a script, which may start any runner.
    runner: str
    paths: Sequence[str]
    # True if it surely runs tests. Otherwise its exit status says nothing about them.
    is_sure: bool
    # It is the only command, so the call's exit status is its own, unless the shell hides it.
    is_alone: bool

    def may_repeat(self, earlier: _TestRun, test: str) -> bool:
        """Whether this run may have included `test`, which failed in the `earlier` run."""
        if self.runner and earlier.runner and self.runner != earlier.runner:
            return False
        if not (self.paths and "::" in test):
            return True
        return any(path in test or test.partition("[")[0] in path for path in self.paths)


def note(items: Iterable[Item], cwd: str, can_recall: bool) -> str:
    """Return the note: how to search what was dropped, the edited files and the failing tests.

    `items` come newest first.
    """
    files: dict[str, None] = {}
    failing: dict[str, None] = {}
    later: list[_TestRun] = []
    with suppress(OSError):
        for item in items:
            tool, is_result = item.tool, item.kind == RESULT
            if tool and tool.kind in (EDIT, WRITE) and is_result and not item.failed:
                files[tool.path.removeprefix(os.path.join(cwd, ""))] = None
            elif tool and tool.kind == SHELL and (is_result or item.failed is None):
                was_refused = item.failed and item.exit_code is None
                if not was_refused and (run := _test_run_of(tool)):
                    failing |= dict.fromkeys(_still_failing(item, tool.command, run, later))
                    later += [] if run in later else [run]
    search_hint = (
        "What was dropped before the summary can be searched: "
        f"{places.marker_command()} recall --earlier 'REGEX' (messages, commands, results, edits)."
    )
    lines = [
        search_hint if can_recall else "",
        _listed("Files edited, newest first", list(files), ", ", _FILE_TOKENS),
        # "your", as a subagent or the user may have run them since.
        _listed("Tests failing at your last run", list(failing), "; ", _TEST_TOKENS),
    ]
    return "\n".join(filter(None, lines))


def ran_a_command(items: Iterable[Item]) -> bool:
    results = (item for item in items if item.kind == RESULT and not item.failed)
    return any(item.tool and item.tool.kind == SHELL for item in results)


def _test_run_of(tool: Tool) -> _TestRun | None:
    commands = commands_in(tool.command, tool.is_powershell)
    is_alone = len(commands) == 1
    for argv in commands:
        runner = next(filter(None, (_RUNNERS.get(" ".join(argv[:n])) for n in (3, 2, 1))), "")
        is_script = argv[0] in _SCRIPT_RUNNERS and any(w.startswith("test") for w in argv[1:3])
        if runner or is_script:
            paths = [w.replace("\\", "/").removeprefix("./") for w in argv[1:] if w[:1] != "-"]
            is_narrow = all(".py" in path and not PureWindowsPath(path).anchor for path in paths)
            return _TestRun(runner, paths if is_narrow and is_alone else [], True, is_alone)
    return _TestRun("", [], False, is_alone) if any(map(_may_test, commands)) else None


def _may_test(argv: Sequence[str]) -> bool:
    words = argv[1:3] if argv[0] in _INTERPRETERS_AND_RUNNERS else argv[:1]
    is_builtin = argv[0] == "test" and any(word[:1] == "-" or "=" in word for word in argv[1:3])
    return argv[0] in ("tox", "nox") or (not is_builtin and any(map(_TEST_WORD.search, words)))


def _still_failing(item: Item, command: str, run: _TestRun, later: Sequence[_TestRun]) -> list[str]:
    """The tests that failed in this run, except those that a later run may have passed."""
    if item.kind != RESULT or any(not each.paths and each.may_repeat(run, "") for each in later):
        return []
    if run.is_alone and not item.failed and not _may_hide_status(command):
        return []  # what looks like a failure was expected, or passed when retried
    kinds = [(line, kind_of(line)) for line in item.text.splitlines()]
    lines = [line for line, kind in kinds if kind == Kind.TEST]
    names = list(dict.fromkeys(map(_test_name, lines)))
    verdicts = [line for line, kind in kinds if kind == Kind.VERDICT]
    counts = _FAILED_COUNT.findall(verdicts[-1]) if verdicts else []
    is_partial = bool(counts) and int(counts[0]) > len(names)
    if run.is_sure and (
        is_partial or (not names and (verdicts or (item.exit_code and run.is_alone)))
    ):
        outcome = verdicts[-1].strip("= ") if verdicts else f"exit code {item.exit_code}"
        names.append(f"`{' '.join(command.split())[:80]}` ({outcome})")
    return [name for name in names if not any(each.may_repeat(run, name) for each in later)]


def _may_hide_status(command: str) -> bool:
    return any(sign in command.replace("2>&1", "").replace("&&", "") for sign in "|;&\n")


def _test_name(line: str) -> str:
    text = line.strip().removesuffix(deltas.AS_BEFORE)
    if node := _NODE_ID.search(text):
        return node[0]
    return _VERDICT_WORDS.sub("", text)


def _listed(title: str, names: Sequence[str], separator: str, room: int) -> str:
    """Return one line with as many of `names` as fit in `room` tokens, or "" if there are none."""
    shown = []
    for name in names:
        short = name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…"
        room -= tokens(short) + 1
        if room < 0:
            break
        shown.append(" ".join(short.split()))
    more = [f"and {len(names) - len(shown)} more"] if names[len(shown) :] else []
    return f"{title}: {separator.join(shown + more)}" if names else ""
