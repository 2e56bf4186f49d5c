"""The command line with three more agents, one for each way of taking hooks."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

from cavefilter import agents
from cavefilter.model import entry
from cavefilter.model.setup import STAMP, Merge, OwnFile, Setting, Setup


def stand_in(name, edits, **more):
    def own_folder():
        return Path.home() / f".{name}"

    def in_scope(scope):
        return edits(own_folder() if scope.kind == "user" else scope.root / f".{name}")

    agents.PACKAGES[name] = name
    setup = Setup(
        name.title(), name, "1.0", own_folder, in_scope, lambda _: [f"{name} works"], **more
    )
    sys.modules[f"cavefilter.agents.{name}.setup"] = SimpleNamespace(SETUP=setup)


def table(name):
    return {"After": [{"hooks": [{"type": "command", "command": entry.command(name)}]}]}


if __name__ == "__main__":
    for other in agents.PACKAGES.keys() - {agents.DEFAULT}:
        del agents.PACKAGES[other]
    direct = Setting(("features", "mode", "direct"), "shell", is_member=True)
    stand_in(
        "keyed",
        lambda folder: [
            Merge(folder / "hooks.json", hooks=table("keyed")),
            Merge(
                folder / "config.toml", "direct", settings=[direct], syntax="toml", option="direct"
            ),
        ],
        options={"direct": "Call the shell directly."},
        to_do=lambda _: ["Trust the hook."],
        unsaved=lambda _: ["Scripts are not compacted."],
    )
    stand_in(
        "remarked",
        lambda at: [
            Merge(at / "settings.json", hooks=table("remarked"), syntax="json with comments")
        ],
    )
    plugin = f"// {STAMP}\nconst command = {json.dumps(entry.command('plugged'))}\n"
    stand_in(
        "plugged", lambda folder: [OwnFile(folder / "plugins/cavefilter.js", plugin, is_vital=True)]
    )
    from cavefilter.cli import cli

    cli(prog_name="cavefilter")
