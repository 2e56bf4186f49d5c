"""Finds the hooks that Codex runs beside ours after a call. None of them is ever run."""

from __future__ import annotations

import os

from cavefilter.agents import command_line, foreign_hooks
from cavefilter.agents.codex import settings
from cavefilter.agents.settings_files import Layer, listed, value_of
from cavefilter.base.fastjson import at
from cavefilter.base.files import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from cavefilter.model.other_hook import OtherHook

_EVENT = "PostToolUse"
PROFILES_FOLDER = "/Library/Managed Preferences"
_MANIFESTS = (".codex-plugin", ".claude-plugin", ".cursor-plugin", ".")


def in_the_way() -> list[OtherHook]:
    """For `init`, `doctor` and `harmless`."""
    return on_shell(os.getcwd())


def on_shell(*folders: str) -> list[OtherHook]:
    """Untrusted hooks count too: a flag that we may not see lets them run."""
    layers = settings.layers(*folders)
    # Which profile is in use is not told.
    profiles = (path for path in listed(settings.home()) if path.endswith(".config.toml"))
    layers += filter(None, map(settings.read, profiles))
    hooks = [hook for layer in (*layers, *_plugins(layers)) for hook in _in_layer(layer, layers)]
    for word in command_line.values("-c", "--config"):
        if word.startswith("hooks") and _EVENT in word:
            hooks.append(foreign_hooks.unknown(_EVENT, "Codex's command line", word))
    hooks += (foreign_hooks.unknown(_EVENT, path) for path in _pushed_with_hooks())
    return foreign_hooks.getting(hooks, "Bash")


def _pushed_with_hooks() -> Iterator[str]:
    """The client's copy of an account's settings, and macOS's profiles, if they name the event."""
    cached = os.path.join(settings.home(), "cloud-config-bundle-cache.json")
    if _EVENT.encode() in read_bytes(cached):
        yield cached
    for folder in (PROFILES_FOLDER, os.path.join(PROFILES_FOLDER, os.environ.get("USER", ""))):
        if data := read_bytes(path := os.path.join(folder, "com.openai.codex.plist")):
            import base64
            import plistlib

            values = plistlib.loads(data)
            texts = (base64.b64decode(values[key]) for key in values if key.endswith("_base64"))
            if any(_EVENT.encode() in text for text in texts):
                yield path


def _in_layer(layer: Layer, layers: list[Layer]) -> Iterator[OtherHook]:
    if layer.values is None and _EVENT.encode() in read_bytes(layer.path):
        # The client may have read it before it was broken.
        yield foreign_hooks.unknown("possible", f"{layer.path}, which cannot be read,")
    table = at(layer.values, "hooks")
    own = [each for each in layers if each.path == os.path.join(settings.home(), "config.toml")]
    for position, handler, hook in foreign_hooks.in_table(table, _EVENT, layer.path, layer.owner):
        state = value_of(own, "hooks", "state", f"{layer.path}:post_tool_use:{position}")
        if at(state, "enabled") is not False and not handler.get("async"):
            yield hook


def _plugins(layers: list[Layer]) -> Iterator[Layer]:
    """An account can install plugins that no setting names, so all count unless switched off."""
    for market in listed(f"{settings.home()}/plugins/cache"):
        for plugin in listed(market):
            name = f"{os.path.basename(plugin)}@{os.path.basename(market)}"
            if value_of(layers, "plugins", name, "enabled") is not False:
                for root in listed(plugin):
                    yield from filter(None, _of_plugin(root, name))


def _of_plugin(root: str, name: str) -> Iterator[Layer | None]:
    yield settings.read(f"{root}/hooks/hooks.json", name)
    for folder in _MANIFESTS:
        if manifest := settings.read(f"{root}/{folder}/plugin.json"):
            named: Any = at(manifest.values, "hooks")
            for each in named if isinstance(named, list) else [named]:
                if isinstance(each, str):
                    yield settings.read(os.path.normpath(os.path.join(root, each)), name)
                elif isinstance(each, dict):
                    yield Layer(manifest.path, {"hooks": each.get("hooks", each)}, name)
