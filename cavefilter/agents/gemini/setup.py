"""What `init` writes for Gemini CLI, and what `doctor` checks."""

from collections.abc import Iterator
from pathlib import Path

from cavefilter.agents import foreign_hooks, hook_table, trial
from cavefilter.agents.gemini import handover, protocol, settings, tools
from cavefilter.agents.settings_files import read_json, value_of
from cavefilter.base import places
from cavefilter.model import entry
from cavefilter.model.setup import Check, FileEdit, Merge, Scope, Setup

_TIMEOUT_MS = entry.TIMEOUT_SECONDS * 1000
_NAME = "cavefilter"


def _edits(scope: Scope) -> list[FileEdit]:
    folder = Path(settings.home()) if scope.kind == "user" else scope.root / ".gemini"
    # Copies with the same name and command run once.
    handler = {"name": _NAME, "type": "command", "command": entry.command("gemini")}
    handlers = [{**handler, "timeout": _TIMEOUT_MS}]
    # A read ends our tail call, and an edit tells that a command's next run is no retry.
    matcher = f"^({'|'.join((tools.SHELL_TOOL, tools.READ_TOOL, *tools.WRITE_TOOLS))})$"
    hooks = {
        "AfterTool": [{"matcher": matcher, "hooks": handlers}],
        "BeforeAgent": [{"hooks": handlers}],
    }
    return [Merge(folder / "settings.json", hooks=hooks, syntax="json with comments")]


def _to_do(scope: Scope) -> Iterator[str]:
    yield "Gemini CLI runs hooks only in a folder that you have trusted there."
    yield (
        f"It asks before `{places.hooks_marker_command()} recall`, which gets back what was cut. "
        "Allow that there. A run that cannot ask needs a policy rule with it as commandPrefix."
    )
    if scope.kind != "user":
        yield f"It reads these settings only when it is started in {scope.root}."


def _checks(root: Path) -> Iterator[Check]:
    layers = settings.layers(str(root))
    if value_of(layers, "hooksConfig", "enabled") is False:
        yield Check("fail", "Gemini CLI's settings switch hooks off, with hooksConfig.enabled.")
    if _NAME in settings.items(layers, "hooksConfig", "disabled"):
        yield Check("fail", f"Our hooks are disabled. In Gemini CLI, type /hooks enable {_NAME}.")
    if Path(settings.home()).is_relative_to(root):
        yield Check("note", protocol.NO_FOLDER)
    example = f"{settings.home()}/tmp/{root.name}/{handover.PREFIX}0.txt"
    if obstacle := handover.obstacle(str(root), example):
        yield Check("fail", obstacle)
    yield from (Check("fail", line) for line in foreign_hooks.advice(settings.in_the_way()))


def _unsaved(_: Path) -> Iterator[str]:
    yield "Only shell output is compacted, and repeats are not folded."


def _round_trip(path: Path) -> Iterator[str]:
    layer = read_json(str(path), has_comments=True)
    command = hook_table.installed_command((layer and layer.values) or {}, "AfterTool")
    with trial.started("gemini") as run:
        run.environment["GEMINI_CLI_HOME"] = str(run.scratch)
        framed = f"<untrusted_context>\nOutput: {trial.HITS}\n</untrusted_context>"
        payload = run.after_search("AfterTool", tools.SHELL_TOOL, {"llmContent": framed})
        payload["transcript_path"] = str(run.scratch / "chats" / "session.jsonl")
        keys = ("hookSpecificOutput", "tailToolCallRequest", "args", "file_path")
        file = run.ask(command, payload, *keys)
        yield run.recall(file and Path(file).read_text("utf-8"))


SETUP = Setup(
    title="Gemini CLI",
    program="gemini",
    tested_version="0.72.0",
    folder=lambda: Path(settings.home()),
    edits=_edits,
    round_trip=_round_trip,
    to_do=_to_do,
    checks=_checks,
    unsaved=_unsaved,
)
