"""Finds the plugins that may change a result in opencode. None of them is ever run.

Plugins run in a chain. One after ours would be given our text, and one before it may have masked
what opencode's saved file still holds.
"""

from __future__ import annotations

import os

from cavefilter.agents import foreign_hooks
from cavefilter.agents.opencode import locations
from cavefilter.agents.settings_files import listed
from cavefilter.base.fastjson import at
from cavefilter.base.files import decode, read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from cavefilter.model.other_hook import OtherHook

# The second may edit or drop any result on its way to the model.
_EVENTS = ("tool.execute.after", "experimental.chat.messages.transform")
_IMPORT = r"""\b(?:from|import|require)[\s(]{0,9}(["'`][^"'`\n]{0,200}|(?<=\()\w)"""
# These hold no hooks.
_PLATFORM = r"""["'`](node:|bun\b|@opencode-ai/|(fs|path|os|util|crypto|child_process|url)(/|$))"""


def among(plugins: Iterable[object]) -> list[OtherHook]:
    """`plugins` is as in the settings: each a package or a file's URL, perhaps with options."""
    return foreign_hooks.getting(filter(None, map(_hook_of, map(_name, plugins))), "")


def in_the_way() -> list[OtherHook]:
    """For `doctor` and `harmless`. A hook is told the list by opencode itself."""
    found: list[str] = []
    for folder in locations.config_folders(os.getcwd()):
        paths = (*listed(f"{folder}/plugin"), *listed(f"{folder}/plugins"))
        found += (path for path in paths if path.endswith((".js", ".ts")))
    for layer in locations.layers(os.getcwd()):
        folder, plugins = os.path.dirname(layer.path), at(layer.values, "plugin")
        for name in map(_name, plugins if isinstance(plugins, list) else ()):
            found.append(os.path.abspath(os.path.join(folder, name)) if name[:1] == "." else name)
    return among(found)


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
    if os.path.basename(name) == locations.PLUGIN_FILE and "cavefilter hook opencode" in text:
        return None
    if event := next((event for event in _EVENTS if event in text), ""):
        return foreign_hooks.unknown(event, path)
    return None if text and _stands_alone(text) else foreign_hooks.unknown("possible", path)


def _stands_alone(source: str) -> bool:
    """Whether no hook can come from another file."""
    import re

    return all(re.match(_PLATFORM, module) for module in re.findall(_IMPORT, source))
