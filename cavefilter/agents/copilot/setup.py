"""What `init` writes for Copilot, and what `doctor` checks."""

import json
from collections.abc import Iterator
from pathlib import Path

from cavefilter.agents import foreign_hooks, hook_table, trial
from cavefilter.agents.copilot import protocol, settings
from cavefilter.base.fastjson import at
from cavefilter.model import entry
from cavefilter.model.setup import STAMP, Check, FileEdit, OwnFile, Scope, Setup, TrialFailed


def _edits(scope: Scope) -> list[FileEdit]:
    folder = Path(settings.home()) if scope.kind == "user" else scope.root / ".github"
    handler = {
        "type": "command",
        "bash": entry.command("copilot"),
        "powershell": entry.command("copilot"),
        "timeoutSec": entry.TIMEOUT_SECONDS,
    }
    # With no matcher: an edit between two runs of a command tells that the second is no retry.
    hooks = {event: [handler] for event in protocol.EVENTS}
    text = json.dumps({"description": STAMP, "version": 1, "hooks": hooks}, indent=2)
    return [OwnFile(folder / "hooks" / settings.HOOKS_FILE, text + "\n", is_vital=True)]


def _to_do(scope: Scope) -> Iterator[str]:
    if scope.kind != "user":
        yield f"Start Copilot in {scope.root} and trust the folder, or it skips these hooks."
    yield (
        "Copilot asks before each `cavefilter recall`. Allow it once at a time: a lasting rule "
        "would also cover `cavefilter COMMAND`, which runs any command."
    )


def _checks(root: Path) -> Iterator[Check]:
    for path in settings.settings_files(str(root)):
        values = settings.read(path) or {}
        if values.get("disableAllHooks") is True:
            yield Check("fail", f"{path} sets disableAllHooks, so Copilot runs no hook.")
        commands = [handler["command"] for _, _, handler in hook_table.own_handlers(values)]
        if path.endswith(settings.CLAUDE_SETTINGS) and not all(map(entry.is_current, commands)):
            flag = "--project" if path.endswith(".local.json") else "--shared"
            yield Check(
                "note",
                f"Copilot also runs the hooks of an older cavefilter in {path}, and denies every "
                f"call where they fail, as on Windows. `cavefilter init {flag}` renews them.",
            )
    others = settings.in_the_way()
    on_shell = foreign_hooks.advice(foreign_hooks.getting(others, "bash", "Bash"))
    for line in foreign_hooks.advice(others):
        yield Check("fail" if line in on_shell else "note", line)


def _unsaved(_: Path) -> Iterator[str]:
    yield (
        "What Copilot has compacted by itself stays as it is, as does the output of a command in "
        "the background. Repeats are folded only within one prompt's work, and not in subagents."
    )
    yield "With -p or --autopilot, nothing is cut unless the model may run `recall` unasked."
    yield (
        "Of an output over 20 KiB Copilot shows 500 characters. The compact form is often longer, "
        "and `gain` counts that as a cost: it is there to spare the model a request."
    )


def _round_trip(path: Path) -> Iterator[str]:
    match at(settings.read(str(path)), "hooks", "postToolUse"):
        case [{"bash": str(command)}, *_]:
            pass
        case _:
            raise TrialFailed(f"{path} has no postToolUse hook of ours")
    with trial.started("copilot") as run:
        run.environment["COPILOT_HOME"] = str(run.scratch / "copilot")
        output = f"{trial.HITS}\n<shellId: 0 completed with exit code 0>"
        payload = {
            "sessionId": "doctor",
            "cwd": str(run.project),
            "toolName": "bash",
            "toolArgs": {"command": trial.SEARCH},
            "toolResult": {"resultType": "success", "textResultForLlm": output},
        }
        yield run.recall(run.ask(command, payload, "modifiedResult", "textResultForLlm"))


SETUP = Setup(
    title="Copilot",
    program="copilot",
    tested_version="1.0.102",
    folder=lambda: Path(settings.home()),
    edits=_edits,
    round_trip=_round_trip,
    to_do=_to_do,
    checks=_checks,
    unsaved=_unsaved,
)
