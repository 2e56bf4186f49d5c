"""Reads Copilot's settings, and finds the other hooks that run after a call. None is ever run.

Ours has no fixed place in their chain. One that runs later would be given our text, and one that
runs earlier may have masked what Copilot's saved file still holds.
"""

from __future__ import annotations

import os

from cavefilter.agents import command_line, foreign_hooks
from cavefilter.agents.foreign_hooks import ForeignHook
from cavefilter.agents.settings_files import (
    listed,
    read_json,
    registry_keys,
    registry_value,
    system_folder,
)
from cavefilter.base import fastjson, places
from cavefilter.base.fastjson import at, objects
from cavefilter.base.files import decode, read_bytes
from cavefilter.model import entry
from cavefilter.model.other_hook import AFTER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from cavefilter.base.fastjson import Json
    from cavefilter.model.other_hook import OtherHook

HOOKS_FILE = "cavefilter.json"
POLICY_FOLDER = system_folder("/etc/github-copilot/policy.d", "GitHub\\Copilot\\policy.d")
POLICY_KEY = "HKLM\\Software\\Policies\\GitHub\\Copilot"
CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
_PROJECT_SETTINGS = (".github/copilot/settings.json", ".github/copilot/settings.local.json")
_EVENTS = ("postToolUse", "PostToolUse")
_EITHER_EVENT = b"ostToolUse"
# A hook in Claude Code's format knows a tool by Claude Code's name.
_CLAUDE_NAMES = {
    "bash": "Bash",
    "powershell": "Bash",
    "view": "Read",
    "grep": "Grep",
    "rg": "Grep",
    "glob": "Glob",
}
_ACTION_KEYS = ("bash", "command", "exec", "args", "url", "powershell")
_MANIFESTS = (".", ".plugin", ".github/plugin", ".claude-plugin")
_PLUGIN_HOOKS = ("hooks.json", "hooks/hooks.json", "com.github.copilot/hooks/hooks.json")
_DEEPEST = 4


def home() -> str:
    return os.environ.get("COPILOT_HOME") or os.path.join(os.path.expanduser("~"), ".copilot")


def transcript(session: str) -> str:
    return os.path.join(home(), "session-state", session, "events.jsonl")


def hooks_on_call(tool: str, cwd: str, session: str) -> list[OtherHook]:
    return foreign_hooks.getting(_all(cwd, session), tool, _CLAUDE_NAMES.get(tool, tool))


def in_the_way() -> list[OtherHook]:
    """For `doctor` and `harmless`."""
    if not os.path.isdir(home()):
        return []
    tools = [*_CLAUDE_NAMES, *_CLAUDE_NAMES.values()]
    hooks = list(_all(os.getcwd(), ""))
    # A hyphen stands between an MCP server's name and its tool's.
    return foreign_hooks.getting(hooks, *tools, *(h.matcher for h in hooks if "-" in h.matcher))


def settings_files(project: str) -> list[str]:
    own = [f"{home()}/{name}.json" for name in ("config", "settings")]
    return [*own, *(f"{project}/{name}" for name in (*CLAUDE_SETTINGS, *_PROJECT_SETTINGS))]


def read(path: str) -> Json | None:
    """None if there is no file, or it cannot be understood."""
    layer = read_json(path, has_comments=True)
    return layer.values if layer else None


def _all(cwd: str, session: str) -> Iterator[OtherHook]:
    """Those of a folder that is not trusted count too: a flag or a variable lets them run."""
    own = home()
    started_in = os.environ.get("COPILOT_PROJECT_DIR") or cwd
    projects = dict.fromkeys([places.checkout_of(cwd), started_in, cwd])
    # The same text runs another script in another project.
    owners = {path: "" for top in (POLICY_FOLDER, f"{own}/hooks") for path in _below(top, ".json")}
    owners |= dict.fromkeys(settings_files("")[:2], "")
    for project in projects:
        for path in (*_below(f"{project}/.github/hooks", ".json"), *settings_files(project)):
            owners.setdefault(path, project)
    for path, owner in owners.items():
        yield from _in_file(path, owner)
    for key in registry_keys(POLICY_KEY):
        if _EITHER_EVENT.decode() in registry_value(key, "Policy"):
            yield foreign_hooks.unknown(_EVENTS[0], key)
    plugins = _plugins(list(owners), started_in)
    for plugin in plugins:
        yield from _in_plugin(plugin)
    folders = [f"{project}/{name}" for project in projects for name in (".github", ".claude")]
    folders += [*plugins, *(f"{plugin}/com.github.copilot" for plugin in plugins)]
    for folder in (own, os.path.dirname(transcript(session)), *folders):
        yield from _in_agents_and_extensions(folder)


def _in_file(path: str, owner: str) -> Iterator[OtherHook]:
    if not os.path.isfile(path) or _EITHER_EVENT not in read_bytes(path):
        return
    if (values := read(path)) is None:  # Copilot may have read it before it was broken
        yield foreign_hooks.unknown("possible", f"{path}, which cannot be read,")
    yield from _in_table(at(values, "hooks"), path, owner)


def _in_table(table: Any, place: str, owner: str) -> Iterator[OtherHook]:
    """A handler stands alone, or in a group as in Claude Code."""
    for event in _EVENTS:
        for group in objects(at(table, event)):
            for handler in objects(group.get("hooks")) or [group]:
                label = " ".join(str(handler[key]) for key in _ACTION_KEYS if handler.get(key))
                if label and not _is_ours(handler, label):
                    matcher = str(handler.get("matcher") or group.get("matcher") or "")
                    identity = f"{owner} {label}"
                    yield ForeignHook(AFTER, event, place, label, identity, matcher=matcher)


def _is_ours(handler: Json, label: str) -> bool:
    """Our entries for Claude Code too, which do nothing here."""
    if entry.is_entry(label) or "cavefilter" not in label:
        return entry.is_entry(label)
    from cavefilter.agents import hook_table

    return hook_table.is_ours(handler)


def _plugins(files: list[str], project: str) -> list[str]:
    """The folders of the plugins that are not switched off."""
    sources = listed(f"{home()}/installed-plugins")
    found = [path for source in sources for path in listed(source)]
    for path in files:
        values = _naming_plugins(path)
        for plugin in objects(at(values, "installedPlugins")):
            folder = str(plugin.get("cache_path") or "")
            found = [each for each in found if os.path.normpath(each) != os.path.normpath(folder)]
            if folder and plugin.get("enabled") is not False:
                found.append(folder)
        markets = at(values, "extraKnownMarketplaces")
        for market in markets.values() if isinstance(markets, dict) else ():
            if isinstance(folder := at(market, "source", "path"), str):
                found += _in_marketplace(os.path.join(project, folder))
    found += (os.path.join(project, folder) for folder in command_line.values("--plugin-dir"))
    return list(dict.fromkeys(map(os.path.normpath, found)))


def _naming_plugins(path: str) -> Json | None:
    data = read_bytes(path) if os.path.isfile(path) else b""
    if b"installedPlugins" not in data and b"extraKnownMarketplaces" not in data:
        return None
    # Copilot opens its config.json with comments, and a general parser of those is slow to load.
    while data.startswith(b"//"):
        data = data.partition(b"\n")[2]
    try:
        return dict(fastjson.loads(decode(data)))
    except (TypeError, ValueError):
        return read(path)


def _in_marketplace(folder: str) -> Iterator[str]:
    """The plugins of a marketplace on this disk may run where they are."""
    for place in _MANIFESTS:
        for plugin in objects(at(read(f"{folder}/{place}/marketplace.json"), "plugins")):
            if isinstance(plugin.get("source"), str):
                yield os.path.join(folder, plugin["source"])


def _in_plugin(root: str) -> Iterator[OtherHook]:
    name, files = os.path.basename(root), list(_PLUGIN_HOOKS)
    for manifest in (os.path.normpath(f"{root}/{place}/plugin.json") for place in _MANIFESTS):
        named = at(read(manifest), "hooks")
        for each in named if isinstance(named, list) else [named]:
            if isinstance(each, str):
                files.append(each)
            yield from _in_table(at(each, "hooks") or each, manifest, name)
    for path in dict.fromkeys(os.path.normpath(os.path.join(root, file)) for file in files):
        yield from _in_file(path, name)


def _in_agents_and_extensions(folder: str) -> Iterator[OtherHook]:
    """An event does not say which agent is in use, nor which extensions are loaded."""
    for path in _below(f"{folder}/agents", ".md"):
        text = read_bytes(path).removeprefix(b"\xef\xbb\xbf").lstrip()
        if text.startswith(b"---") and _EITHER_EVENT in text.partition(b"\n---")[0]:
            yield foreign_hooks.unknown(_EVENTS[0], path)
    for extension in listed(f"{folder}/extensions"):
        if any(b"onPostToolUse" in read_bytes(path) for path in _below(extension, "js", "ts")):
            yield foreign_hooks.unknown("onPostToolUse", extension)


def _below(folder: str, *endings: str, depth: int = _DEEPEST) -> Iterator[str]:
    for path in listed(folder):
        if path.endswith(endings) and os.path.isfile(path):
            yield path
        elif depth and os.path.basename(path) != "node_modules":
            yield from _below(path, *endings, depth=depth - 1)
