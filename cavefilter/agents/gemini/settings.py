"""Reads Gemini CLI's settings and extensions, and finds the other hooks that they declare."""

import os
import sys

from cavefilter.agents import foreign_hooks
from cavefilter.agents.settings_files import Layer, listed, read_json, system_folder
from cavefilter.base.fastjson import at
from cavefilter.model.agent import AFTER, BEFORE, OtherHook

SYSTEM = system_folder(
    "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli",
    "gemini-cli",
)
SHELL_TOOL, READ_TOOL = "run_shell_command", "read_file"
# One that refused the read of our file would lose the output.
_EVENTS = (("AfterTool", AFTER, (SHELL_TOOL, READ_TOOL)), ("BeforeTool", BEFORE, (READ_TOOL,)))


def home() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")


def layers(cwd: str) -> list[Layer]:
    """For a session that was started in `cwd`. Later ones override."""
    system = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{SYSTEM}/settings.json"
    defaults = os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
    owners = {
        defaults or f"{os.path.dirname(system)}/system-defaults.json": "",
        os.path.join(home(), "settings.json"): "",
    }
    owners.setdefault(os.path.join(cwd, ".gemini", "settings.json"), cwd)
    found = (read_json(path, owner, has_comments=True) for path, owner in owners.items())
    return list(filter(None, (*found, read_json(system, has_comments=True))))


def items(found: list[Layer], *keys: str) -> list[str]:
    """A list that the layers add to."""
    lists = (at(layer.values, *keys) for layer in found)
    return [str(item) for each in lists if isinstance(each, list) for item in each]


def extensions() -> list[str]:
    """Their folders. One that is switched off counts too: a flag or a command can switch it on."""
    folders = []
    for folder in filter(os.path.isdir, listed(f"{home()}/extensions")):
        origin = read_json(f"{folder}/.gemini-extension-install.json")
        is_link = origin and at(origin.values, "type") == "link"
        folders.append(str(at(origin.values, "source")) if origin and is_link else folder)
    return folders


def in_the_way() -> list[OtherHook]:
    """For `init`, `doctor` and `harmless`."""
    return hooks_on_shell(os.getcwd())


def hooks_on_shell(cwd: str) -> list[OtherHook]:
    files = layers(cwd)
    disabled = items(files, "hooksConfig", "disabled")
    for folder in extensions():
        files += filter(None, [read_json(f"{folder}/hooks/hooks.json", os.path.basename(folder))])
    found = []
    for layer in files:
        for event, phase, tools in _EVENTS:
            entries = foreign_hooks.in_layer(layer, event, phase)
            hooks = [h for _, each, h in entries if (each.get("name") or h.label) not in disabled]
            found += foreign_hooks.getting(hooks, *tools)
    return found
