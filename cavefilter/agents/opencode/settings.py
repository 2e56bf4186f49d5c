"""Reads opencode's settings, and finds the plugins that may change a result.

Plugins run in a chain. One after ours would be given our text, and one before it may have masked
what opencode's saved file still holds.
"""

import os

from cavefilter.agents import foreign_hooks
from cavefilter.agents.settings_files import Layer, listed
from cavefilter.base import fastjson, places
from cavefilter.base.fastjson import at
from cavefilter.base.files import decode, read_bytes
from cavefilter.model.agent import OtherHook

PLUGIN_FILE = "cavefilter.js"
_CONFIG_FILES = ("config.json", "opencode.json", "opencode.jsonc")
# The second may edit or drop any result on its way to the model.
_EVENTS = ("tool.execute.after", "experimental.chat.messages.transform")
_IMPORT = r"""\b(?:from|import|require)[\s(]{0,9}(["'`][^"'`\n]{0,200}|(?<=\()\w)"""
# These hold no hooks.
_PLATFORM = r"""["'`](node:|bun\b|@opencode-ai/|(fs|path|os|util|crypto|child_process|url)(/|$))"""


def home() -> str:
    return os.path.join(places.config_home(), "opencode")


def config_folders(start: str) -> list[str]:
    own = [home(), os.path.expanduser("~/.opencode"), os.environ.get("OPENCODE_CONFIG_DIR", "")]
    return [*filter(None, own), *(f"{each}/.opencode" for each in places.up_to_checkout(start))]


def layers(start: str) -> list[Layer]:
    """The settings of a session in `start`, in no order. A hook is told them by opencode itself."""
    folders = (*config_folders(start), *places.up_to_checkout(start))
    paths = [f"{folder}/{name}" for folder in folders for name in _CONFIG_FILES]
    paths.append(os.environ.get("OPENCODE_CONFIG", ""))
    texts = {path: decode(read_bytes(path)) for path in filter(os.path.isfile, paths)}
    texts["OPENCODE_CONFIG_CONTENT"] = os.environ.get("OPENCODE_CONFIG_CONTENT", "")
    return [_parsed(path, text) for path, text in texts.items() if text]


def _parsed(path: str, text: str) -> Layer:
    """The file may have comments and trailing commas."""
    import re

    from cavefilter.base.splice import uncommented

    plain = re.sub(r",(?=\s{0,200}[]}])", "", uncommented(text))
    return Layer(path, fastjson.loads_or_none(plain))


def is_recall_refused(*permissions: object) -> bool:
    """Each is a `permission` setting: an action, or one for each tool, or for each pattern."""
    actions = [
        action
        for permission in permissions
        for tool, rules in _by_pattern(permission)
        for pattern, action in _by_pattern(rules)
        if _matches(tool, "bash")
        and _matches(pattern, f"{places.marker_command()} recall 3f9a1c07")
    ]
    return actions[-1:] == ["deny"]  # the last rule that matches decides


def _by_pattern(rules: object) -> list[tuple[str, object]]:
    return list(rules.items()) if isinstance(rules, dict) else [("*", rules)] if rules else []


def _matches(pattern: str, text: str) -> bool:
    if pattern in ("*", text) or pattern[:1] not in ("*", "?", text[0]):
        return pattern in ("*", text)
    from fnmatch import fnmatchcase

    return fnmatchcase(text, pattern.replace("[", "[[]"))


def hooks_among(plugins: list[object]) -> list[OtherHook]:
    """`plugins` is as in the settings: each a package or a file's URL, perhaps with options."""
    return foreign_hooks.getting([hook for each in plugins if (hook := _hook_of(_name(each)))], "")


def in_the_way() -> list[OtherHook]:
    """For `doctor` and `harmless`. A hook is told the list by opencode itself."""
    found: list[object] = []
    for folder in config_folders(os.getcwd()):
        paths = (*listed(f"{folder}/plugin"), *listed(f"{folder}/plugins"))
        found += (path for path in paths if path.endswith((".js", ".ts")))
    for layer in layers(os.getcwd()):
        folder, plugins = os.path.dirname(layer.path), at(layer.values, "plugin")
        for name in map(_name, plugins if isinstance(plugins, list) else ()):
            found.append(os.path.abspath(os.path.join(folder, name)) if name[:1] == "." else name)
    return hooks_among(found)


def _name(plugin: object) -> str:
    return str(plugin[0] if isinstance(plugin, list) and plugin else plugin)


def _hook_of(name: str) -> OtherHook | None:
    if name.startswith("file://"):
        name = name.removeprefix("file:///" if os.name == "nt" else "file://")
        if "%" in name:
            from urllib.parse import unquote

            name = unquote(name)
    if not os.path.isabs(name):
        package = name[0:1] + name[1:].partition("@")[0]
        return foreign_hooks.unknown("possible", f"the opencode plugin {package}")
    path = os.path.realpath(name)
    text = decode(read_bytes(path)) if os.path.isfile(path) else ""
    if os.path.basename(name) == PLUGIN_FILE and "cavefilter hook opencode" in text:
        return None
    if event := next((event for event in _EVENTS if event in text), ""):
        return foreign_hooks.unknown(event, path)
    return None if text and _stands_alone(text) else foreign_hooks.unknown("possible", path)


def _stands_alone(source: str) -> bool:
    """Whether no hook can come from another file."""
    import re

    return all(re.match(_PLATFORM, module) for module in re.findall(_IMPORT, source))
