"""Reads opencode's settings, and finds the plugins that may change a result. None is ever run.

Plugins run in a chain. One after ours would be given our text, and one before it may have masked
what opencode's saved file still holds.
"""

from __future__ import annotations

import os

from cavefilter.agents import foreign_hooks
from cavefilter.agents.settings_files import Layer, listed
from cavefilter.base import fastjson, places
from cavefilter.base.fastjson import at
from cavefilter.base.files import decode, read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from cavefilter.model.other_hook import OtherHook

PLUGIN_FILE = "cavefilter.js"
_CONFIG_FILES = ("config.json", "opencode.json", "opencode.jsonc")
# The second may edit or drop any result on its way to the model.
_EVENTS = ("tool.execute.after", "experimental.chat.messages.transform")
_IMPORT = r"""\b(?:from|import|require)[\s(]{0,9}(["'`][^"'`\n]{0,200}|(?<=\()\w)"""
# These hold no hooks.
_PLATFORM = r"""["'`](node:|bun\b|@opencode-ai/|(fs|path|os|util|crypto|child_process|url)(/|$))"""


def home() -> str:
    return _xdg("XDG_CONFIG_HOME", ".config")


def data_folder() -> str:
    return _xdg("XDG_DATA_HOME", ".local", "share")


def _xdg(variable: str, *default: str) -> str:
    base = os.environ.get(variable) or os.path.join(os.path.expanduser("~"), *default)
    return os.path.join(base, "opencode")


def config_folders(start: str) -> list[str]:
    own = [home(), os.path.expanduser("~/.opencode"), os.environ.get("OPENCODE_CONFIG_DIR", "")]
    return [*filter(None, own), *(f"{folder}/.opencode" for folder in _project_folders(start))]


def layers(start: str) -> list[Layer]:
    """The settings of a session in `start`, in no order. A hook is told them by opencode itself."""
    folders = (*config_folders(start), *_project_folders(start))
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


def _project_folders(start: str) -> list[str]:
    """From `start` up to the root of its checkout."""
    folders, root = [start], places.checkout_of(start)
    while folders[-1] != root:
        folders.append(os.path.dirname(folders[-1]))
    return folders


def hooks_among(plugins: Iterable[object]) -> list[OtherHook]:
    """`plugins` is as in the settings: each a package or a file's URL, perhaps with options."""
    return foreign_hooks.getting(filter(None, map(_hook_of, map(_name, plugins))), "")


def in_the_way() -> list[OtherHook]:
    """For `doctor` and `harmless`. A hook is told the list by opencode itself."""
    found: list[str] = []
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
