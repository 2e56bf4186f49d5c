"""Reads Copilot's settings and flags, and finds the other hooks that run after a call.

Ours has no fixed place in their chain. One that runs later would be given our text, and one that
runs earlier may have masked what Copilot's saved file still holds.
"""

import os

from cavefilter.agents import foreign_hooks, process
from cavefilter.agents.settings_files import (
    Layer,
    listed,
    read_json,
    registry_keys,
    registry_value,
    system_folder,
)
from cavefilter.base import fastjson, places
from cavefilter.base.fastjson import Json, at, objects
from cavefilter.base.files import decode, read_bytes
from cavefilter.model.agent import OtherHook

HOOKS_FILE = "cavefilter.json"
POLICY_FOLDER = system_folder("/etc/github-copilot/policy.d", "GitHub\\Copilot\\policy.d")
POLICY_KEY = "HKLM\\Software\\Policies\\GitHub\\Copilot"
CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
_PROJECT_SETTINGS = (
    *CLAUDE_SETTINGS,
    *(".github/copilot/settings.json", ".github/copilot/settings.local.json"),
)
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
_MANIFESTS = (".", ".plugin", ".github/plugin", ".claude-plugin")
_PLUGIN_HOOKS = ("hooks.json", "hooks/hooks.json", "com.github.copilot/hooks/hooks.json")
_DEEPEST = 4
_UNATTENDED = ("-p", "--prompt", "--autopilot")
_ALLOWING_ALL = ("--allow-all-tools", "--allow-all", "--yolo")


def home() -> str:
    return os.environ.get("COPILOT_HOME") or os.path.join(os.path.expanduser("~"), ".copilot")


def transcript(session: str) -> str:
    return os.path.join(home(), "session-state", session, "events.jsonl")


def is_recall_refused(flags: dict[str, list[str]]) -> bool:
    """By a rule, or because nobody is there to be asked. We never approve it ourselves."""
    if _covers_us(flags.get("--deny-tool", [])):
        return True
    is_all_allowed = os.environ.get("COPILOT_ALLOW_ALL", "").lower() in ("1", "true", "yes", "on")
    if is_all_allowed or flags.keys() & _ALLOWING_ALL:
        return False
    return bool(flags.keys() & _UNATTENDED) and not _covers_us(flags.get("--allow-tool", []))


def _covers_us(values: list[str]) -> bool:
    """`shell` and `shell(cavefilter:*)` do. A rule cannot name our subcommand."""
    rules = (rule.strip().removesuffix(")") for rule in ",".join(values).split(","))
    return any(rule == "shell" or rule.removesuffix(":*").endswith("cavefilter") for rule in rules)


def hooks_on_call(tool: str, cwd: str, session: str) -> list[OtherHook]:
    return foreign_hooks.getting(_all(cwd, session), tool, _CLAUDE_NAMES.get(tool, tool))


def in_the_way() -> list[OtherHook]:
    """For `doctor` and `harmless`."""
    if not os.path.isdir(home()):
        return []
    tools = [*_CLAUDE_NAMES, *_CLAUDE_NAMES.values()]
    hooks = _all(os.getcwd(), "")
    # A hyphen stands between an MCP server's name and its tool's.
    return foreign_hooks.getting(hooks, *tools, *(h.matcher for h in hooks if "-" in h.matcher))


def settings_files(project: str) -> list[str]:
    return [*_own_files(), *(f"{project}/{name}" for name in _PROJECT_SETTINGS)]


def _own_files() -> list[str]:
    return [f"{home()}/config.json", f"{home()}/settings.json"]


def read(path: str) -> Json | None:
    """None if there is no file, or it cannot be understood."""
    layer = read_json(path, has_comments=True)
    return layer.values if layer else None


def _all(cwd: str, session: str) -> list[OtherHook]:
    """Those of a folder that is not trusted count too: a flag or a variable lets them run."""
    started_in = os.environ.get("COPILOT_PROJECT_DIR") or cwd
    projects = dict.fromkeys([places.checkout_of(cwd), started_in, cwd])
    own = [*_below(POLICY_FOLDER, ".json"), *_below(f"{home()}/hooks", ".json"), *_own_files()]
    owners = dict.fromkeys(own, "")
    for project in projects:
        for path in (*_below(f"{project}/.github/hooks", ".json"), *settings_files(project)):
            owners.setdefault(path, project)
    texts = {path: read_bytes(path) for path in filter(os.path.isfile, owners)}
    paths = [path for path, text in texts.items() if _EITHER_EVENT in text]
    layers = [Layer(path, read(path), owners[path]) for path in paths]
    folders = [home(), os.path.dirname(transcript(session))]
    folders += [f"{project}/{name}" for project in projects for name in (".github", ".claude")]
    for root in _plugins(texts, started_in):
        name = os.path.basename(root)
        layers += foreign_hooks.plugin_layers(root, name, _MANIFESTS, *_PLUGIN_HOOKS)
        folders += [root, f"{root}/com.github.copilot"]
    found = (foreign_hooks.in_layer(layer, event) for layer in layers for event in _EVENTS)
    hooks = [hook for each in found for _, _, hook in each]
    for key in registry_keys(POLICY_KEY):
        if _EITHER_EVENT.decode() in registry_value(key, "Policy"):
            hooks.append(foreign_hooks.unknown(_EVENTS[0], key))
    return hooks + [hook for folder in folders for hook in _in_agents_and_extensions(folder)]


def _plugins(texts: dict[str, bytes], project: str) -> list[str]:
    """The folders of the plugins that are not switched off. `texts` are settings files."""
    sources = listed(f"{home()}/installed-plugins")
    found = [path for source in sources for path in listed(source)]
    for path, text in texts.items():
        values = _naming_plugins(path, text)
        for plugin in objects(at(values, "installedPlugins")):
            folder = str(plugin.get("cache_path") or "")
            found = [each for each in found if os.path.normpath(each) != os.path.normpath(folder)]
            if folder and plugin.get("enabled") is not False:
                found.append(folder)
        markets = at(values, "extraKnownMarketplaces")
        for market in markets.values() if isinstance(markets, dict) else ():
            if isinstance(folder := at(market, "source", "path"), str):
                found += _in_marketplace(os.path.join(project, folder))
    found += (os.path.join(project, folder) for folder in process.flag_values("--plugin-dir"))
    return list(dict.fromkeys(map(os.path.normpath, found)))


def _naming_plugins(path: str, text: bytes) -> Json | None:
    if b"installedPlugins" not in text and b"extraKnownMarketplaces" not in text:
        return None
    # Copilot opens its config.json with comments, and a general parser of those is slow to load.
    while text.startswith(b"//"):
        text = text.partition(b"\n")[2]
    return fastjson.loads_or_none(decode(text)) or read(path)


def _in_marketplace(folder: str) -> list[str]:
    """The plugins of a marketplace on this disk may run where they are."""
    lists = (at(read(f"{folder}/{place}/marketplace.json"), "plugins") for place in _MANIFESTS)
    sources = (plugin.get("source") for each in lists for plugin in objects(each))
    return [os.path.join(folder, source) for source in sources if isinstance(source, str)]


def _in_agents_and_extensions(folder: str) -> list[OtherHook]:
    """An event does not say which agent is in use, nor which extensions are loaded."""
    hooks = []
    for path in _below(f"{folder}/agents", ".md"):
        text = read_bytes(path).removeprefix(b"\xef\xbb\xbf").lstrip()
        if text.startswith(b"---") and _EITHER_EVENT in text.partition(b"\n---")[0]:
            hooks.append(foreign_hooks.unknown(_EVENTS[0], path))
    for extension in listed(f"{folder}/extensions"):
        if any(b"onPostToolUse" in read_bytes(path) for path in _below(extension, "js", "ts")):
            hooks.append(foreign_hooks.unknown("onPostToolUse", extension))
    return hooks


def _below(folder: str, *endings: str, depth: int = _DEEPEST) -> list[str]:
    files = []
    for path in listed(folder):
        if path.endswith(endings) and os.path.isfile(path):
            files.append(path)
        elif depth and os.path.basename(path) != "node_modules":
            files += _below(path, *endings, depth=depth - 1)
    return files
