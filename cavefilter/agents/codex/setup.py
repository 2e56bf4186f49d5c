"""What `init` writes for Codex, and what `doctor` checks."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from cavefilter.agents import foreign_hooks, hook_table, trial
from cavefilter.agents.codex import protocol, settings
from cavefilter.agents.hook_table import Json
from cavefilter.agents.settings_files import Layer, value_of
from cavefilter.base.fastjson import at
from cavefilter.model import entry
from cavefilter.model.setup import Check, FileEdit, Merge, Scope, Setting, Setup

_DIRECT_TOOLS = Setting(
    ("features", "code_mode", "direct_only_tool_namespaces"), "functions", is_member=True
)


def _folder(scope: Scope) -> Path:
    return Path(settings.home()) if scope.kind == "user" else scope.root / ".codex"


def _edits(scope: Scope) -> list[FileEdit]:
    handler = {
        "type": "command",
        "command": entry.command("codex"),
        "timeout": entry.TIMEOUT_SECONDS,
    }
    # With no matcher: an edit between two runs of a command tells that the second is no retry.
    hooks = {event: [{"hooks": [handler]}] for event in protocol.KINDS}
    return [
        Merge(_folder(scope) / "hooks.json", hooks=hooks),
        Merge(
            _folder(scope) / "config.toml",
            _DIRECT_TOOLS.name,
            settings=[_DIRECT_TOOLS],
            syntax="toml",
            option="direct-tools",
        ),
    ]


def _to_do(_: Scope) -> Iterator[str]:
    if os.name == "nt":
        yield "Codex runs the hooks in PowerShell. They cannot run where its shell is cmd.exe."


def _checks(root: Path) -> Iterator[Check]:
    layers = settings.layers(str(root))
    for layer in layers:
        if layer.values is None:
            yield Check("fail", f"{layer.path} does not parse, so Codex cannot use it.")
        elif False in (at(layer.values, "features", name) for name in ("hooks", "codex_hooks")):
            yield Check("fail", f"{layer.path} switches hooks off, under [features].")
    if settings.runs_only_managed_hooks(layers):
        yield Check("fail", "Codex's requirements allow only the administrator's hooks.")
    for layer in layers:
        yield from _trust(root, layer, layers)
    if _calls_directly(root):
        yield Check("ok", "The direct-tools setting is on, so the hook serves every model.")
    yield from (Check("fail", line) for line in foreign_hooks.advice(settings.in_the_way()))


def _trust(root: Path, layer: Layer, layers: list[Layer]) -> Iterator[Check]:
    """Say whether Codex runs our hooks in `layer`, if that has any."""
    path = layer.path
    if not (layer.values and hook_table.own_handlers(layer.values)):
        return
    own = [each for each in layers if not each.owner]
    folders = {layer.owner, *(each.owner for each in layers), str(root)}
    levels = [value_of(own, "projects", folder, "trust_level") for folder in folders]
    if layer.owner and "trusted" not in levels:
        yield Check("fail", f"Codex ignores {path} until you start it there and trust the folder.")
    skipped = []
    for event, key, digest in _identities(path, layer.values):
        state = value_of(own, "hooks", "state", key)
        if at(state, "trusted_hash") != digest or at(state, "enabled") is False:
            skipped.append(event)
    if skipped:
        cause = f"Codex skips our {', '.join(skipped)} in {path}: not trusted, or switched off."
        yield Check("fail", f"{cause} Start Codex, type /hooks, and trust cavefilter's hooks.")
    else:
        yield Check("ok", f"Codex trusts the hooks in {path}.")


def _identities(path: str, values: Json) -> Iterator[tuple[str, str, str]]:
    """The event, key and hash under which Codex records its trust in each of our handlers."""
    for event, _, handler in hook_table.own_handlers(values):
        name = re.sub("(?<=.)(?=[A-Z])", "_", event).lower()
        for number, group in enumerate(values["hooks"][event]):
            for index, each in enumerate(at(group, "hooks") or ()):
                if each is handler:
                    identity = {**group, "event_name": name, "hooks": [{"async": False, **each}]}
                    text = json.dumps(identity, sort_keys=True, separators=(",", ":"))
                    digest = hashlib.sha256(text.encode()).hexdigest()
                    yield event, f"{path}:{name}:{number}:{index}", f"sha256:{digest}"


def _calls_directly(root: Path) -> bool:
    spaces = value_of(settings.layers(str(root)), *_DIRECT_TOOLS.keys)
    return isinstance(spaces, list) and _DIRECT_TOOLS.value in spaces


def _unsaved(root: Path) -> Iterator[str]:
    if not _calls_directly(root):
        yield protocol.SCRIPT_ADVICE
    yield "The hook leaves MCP results as they are, and all output of an --ephemeral session."


def _round_trip(path: Path) -> Iterator[str]:
    layer = settings.read(str(path))
    command = hook_table.installed_command((layer and layer.values) or {}, "PostToolUse")
    with trial.started("codex") as run:
        run.environment["CODEX_HOME"] = str(run.scratch / "codex")
        rollout = run.scratch / "rollout.jsonl"
        payload = run.after_search("PostToolUse", "Bash", trial.HITS)
        payload["transcript_path"] = str(rollout)
        item = {"type": "CommandExecution", "id": payload["tool_use_id"], "exit_code": 0}
        rollout.write_text(json.dumps({"payload": {"item": item}}, separators=(",", ":")) + "\n")
        yield run.recall(run.ask(command, payload, "stopReason"))


SETUP = Setup(
    title="Codex",
    program="codex",
    tested_version="0.177.3",
    folder=lambda: Path(settings.home()),
    edits=_edits,
    round_trip=_round_trip,
    to_do=_to_do,
    checks=_checks,
    unsaved=_unsaved,
    options={"direct-tools": "Codex: have every model call the shell directly, not from a script."},
)
