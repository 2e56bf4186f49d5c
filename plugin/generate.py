"""Writes the plugin's manifests, hooks and prompts from the sources that `init` uses.

Run `python plugin/generate.py` after changing cavefilter/assets, the hooks or the version.
"""

import json
from pathlib import Path

from cavefilter import __version__, assets
from cavefilter.agents.claude_code.setup import hook_entries, unless_mod_has
from cavefilter.config import DEFAULTS
from cavefilter.model import entry

ROOT = Path(__file__).resolve().parents[1]

_COMMAND = '"${CLAUDE_PLUGIN_ROOT}/plugin/cavefilter"'
_BUNDLED = '-IS "$env:CLAUDE_PLUGIN_ROOT/plugin/bundled.py"'
_MOD_FOLDER = "cavefilter/agents/claude_code/mod"
_ABOUT = {
    "name": "cavefilter",
    "description": "Cuts the tokens that Claude reads, without changing what runs or is permitted.",
}
_OWNER = {"name": "cavefilter"}


def _entry(_: str, variable: str) -> str:
    starts = (*entry.POWERSHELL_COMMANDS, f"py -3 {_BUNDLED}", f"python {_BUNDLED}")
    sh = unless_mod_has(variable) + entry.in_sh([_COMMAND])
    return entry.for_both(sh, entry.in_powershell(starts))


def files() -> dict[str, str]:
    """Each generated file's text, by its path in the repository."""
    agents = {
        f"plugin/agents/{role}.md": assets.text(
            f"agents/{role}.md", name=role, model=DEFAULTS[f"crew.{role}_model"]
        )
        for role in assets.ROLES
    }
    commands = {
        f"plugin/commands/{name}.md": assets.text(f"commands/{name}.md", cavefilter=_COMMAND)
        for name in assets.COMMANDS
    }
    manifest = {
        **_ABOUT,
        "version": __version__,
        "author": _OWNER,
        "license": "MIT",
        "hooks": "./plugin/hooks.json",
        "types": f"./{_MOD_FOLDER}/state.d.ts",
        "commands": "./plugin/commands",
        "skills": "./plugin/skills",
        "agents": [f"./{path}" for path in agents],
    }
    # The whole repository is the plugin, so that it carries the Python package with it.
    marketplace = {**_ABOUT, "owner": _OWNER, "plugins": [{**_ABOUT, "source": "./"}]}
    documents = {
        ".claude-plugin/plugin.json": manifest,
        ".claude-plugin/marketplace.json": marketplace,
        "plugin/hooks.json": {
            "modules": [f"../{_MOD_FOLDER}/register.js"],
            "hooks": hook_entries(_entry),
        },
    }
    skill = assets.text("skills/crew.md", name="crew", prefix="cavefilter:")
    return {
        **{path: json.dumps(value, indent=2) + "\n" for path, value in documents.items()},
        **agents,
        **commands,
        "plugin/skills/crew/SKILL.md": skill,
    }


if __name__ == "__main__":
    for name, text in files().items():
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_bytes(text.encode())
