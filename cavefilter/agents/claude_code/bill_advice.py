"""What `bill` can learn from Claude Code's own files, and how a user acts on its advice."""

import json
import os
from collections.abc import Sequence
from typing import Any

from cavefilter.agents.claude_code import claude_dir
from cavefilter.agents.claude_code.transcripts import server_name
from cavefilter.base import files
from cavefilter.base.text import decoded
from cavefilter.model.transcript import PromptKind, PromptText

INSTALL = "cavefilter init"
START_AFRESH = "/clear"
# The share of the cost of each tool's results, and of the fixed prompt, that a default install
# saves in benchmarks/default_install.py, rounded down.
TYPICAL_CUT = {"Bash": 0.25, "Grep": 0.4, "Read": 0.1}
TYPICAL_PROMPT_CUT = 0.1
_MEMORY = ("CLAUDE.md", os.path.join(".claude", "CLAUDE.md"), "CLAUDE.local.md")


def is_set_up(project: str) -> bool:
    """Whether cavefilter's hooks, mod or plugin are enabled for this project."""
    folder = os.path.join(project, ".claude")
    paths = (
        os.path.join(claude_dir(), "settings.json"),
        os.path.join(folder, "settings.json"),
        os.path.join(folder, "settings.local.json"),
    )
    for settings in map(_object, paths):
        plugins = [name for name, on in _table(settings, "enabledPlugins").items() if on]
        if "cavefilter" in json.dumps(
            [settings.get("hooks"), settings.get("appendPlugins"), plugins]
        ):
            return True
    return False


def prompt_texts_on_disk(project: str) -> list[PromptText]:
    """Memory files and MCP servers as they are today. A server's text is not on disk."""
    paths = [os.path.join(claude_dir(), "CLAUDE.md")]
    paths += [os.path.join(project, name) for name in _MEMORY]
    texts = {os.path.realpath(path): (path, _text(path)) for path in paths}
    found = [PromptText("memory", path, text) for path, text in texts.values() if text]
    home = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~")
    state = _object(os.path.join(home, ".claude.json"))
    shared = _object(os.path.join(project, ".mcp.json"))
    own = _table(_table(state, "projects"), project)
    servers = {name for table in (state, own, shared) for name in _table(table, "mcpServers")}
    disabled = json.dumps([own.get("disabledMcpServers"), own.get("disabledMcpjsonServers")])
    servers -= {name for name in servers if json.dumps(name) in disabled}
    return found + [PromptText("mcp", server_name(name), "") for name in sorted(servers)]


def turn_off(kind: PromptKind, names: Sequence[str]) -> str:
    if kind == "mcp":
        return f"/mcp, and disable {', '.join(names)}"
    overrides = json.dumps(dict.fromkeys(names, "user-invocable-only"), ensure_ascii=False)
    return f'in settings.json: "skillOverrides": {overrides}'


def _text(path: str) -> str:
    return decoded(files.read_bytes(path), "replace") if os.path.isfile(path) else ""


def _object(path: str) -> dict[str, Any]:
    """Read a JSON file. A broken one counts as empty, as it does for the client."""
    try:
        value = json.loads(_text(path))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _table(table: dict[str, Any], key: str) -> dict[str, Any]:
    value = table.get(key)
    return value if isinstance(value, dict) else {}
