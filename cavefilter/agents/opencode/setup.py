"""What `init` writes for opencode, and what `doctor` checks."""

import json
import os
import re
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

from cavefilter.agents import foreign_hooks, trial
from cavefilter.agents.opencode import protocol, settings
from cavefilter.base import places
from cavefilter.base.files import decode, read_bytes
from cavefilter.model import entry
from cavefilter.model.setup import STAMP, Check, FileEdit, OwnFile, Scope, Setup, TrialFailed


def _edits(scope: Scope) -> list[FileEdit]:
    folder = Path(settings.home()) if scope.kind == "user" else scope.root / ".opencode"
    source = resources.files("cavefilter.agents.opencode").joinpath("plugin.js").read_text("utf-8")
    command = json.dumps(entry.command("opencode"))
    text = source.replace("STAMP", STAMP, 1).replace('"COMMAND"', command, 1)
    return [OwnFile(folder / "plugins" / settings.PLUGIN_FILE, text, is_vital=True)]


def _checks(_: Path) -> Iterator[Check]:
    if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        yield Check("fail", "OPENCODE_PURE is set, so opencode loads no plugin.")
    yield from (Check("fail", line) for line in foreign_hooks.advice(settings.in_the_way()))


def _unsaved(_: Path) -> Iterator[str]:
    yield (
        "The results of opencode's own grep tool stay as they are, as does the output of a command "
        "that timed out. Repeats are not folded while compaction.prune is on."
    )
    yield (
        "Nothing is cut while your rules deny `cavefilter recall`. To allow it, put "
        f'"{places.hooks_marker_command()} recall *": "allow" last under permission.bash.'
    )


def _round_trip(path: Path) -> Iterator[str]:
    """Tries the command that the plugin starts. The plugin itself runs only inside opencode."""
    found = re.search(r'^const HOOK = (".*")', decode(read_bytes(str(path))), re.MULTILINE)
    try:
        command = json.loads(found[1] if found else "")
    except ValueError:
        raise TrialFailed(f"{path} does not name our hook") from None
    with trial.started("opencode") as run:
        payload = {
            "version": protocol.VERSION,
            "event": "tool",
            "settings": {},
            "sessionID": "doctor",
            "directory": str(run.project),
            "tool": "bash",
            "args": {"command": trial.SEARCH},
            "output": trial.HITS,
            "exit": 0,
        }
        yield run.recall(run.ask(command, payload, "output"))


SETUP = Setup(
    title="opencode",
    program="opencode",
    tested_version="1.19.5",
    folder=lambda: Path(settings.home()),
    edits=_edits,
    round_trip=_round_trip,
    checks=_checks,
    unsaved=_unsaved,
)
