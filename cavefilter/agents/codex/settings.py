"""Reads Codex's settings, and finds the other hooks that they declare. None of them is ever run."""

from __future__ import annotations

import os

from cavefilter.agents import command_line, foreign_hooks
from cavefilter.agents.settings_files import (
    Layer,
    listed,
    read_json,
    read_toml,
    system_folder,
    value_of,
)
from cavefilter.base import places
from cavefilter.base.fastjson import at
from cavefilter.base.files import decode, read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from cavefilter.model.other_hook import OtherHook

_SYSTEM = system_folder("/etc/codex", "OpenAI\\Codex")
_MANAGED_ONLY = "allow_managed_hooks_only"
_KEYS = ("hooks", "plugins", "features", "projects", "tool_output_token_limit", _MANAGED_ONLY)
_EVENT = "PostToolUse"
PROFILES_FOLDER = "/Library/Managed Preferences"
_MANIFESTS = (".codex-plugin", ".claude-plugin", ".cursor-plugin", ".")


def home() -> str:
    return os.environ.get("CODEX_HOME") or os.path.join(os.path.expanduser("~"), ".codex")


def managed_config() -> str:
    """An administrator's file that overrides the user, the project and even flags."""
    return os.path.join(home() if os.name == "nt" else _SYSTEM, "managed_config.toml")


def layers(*folders: str) -> list[Layer]:
    """The files that a session in one of `folders` may have loaded. Later ones override."""
    owners = {
        os.path.join(folder, name): project
        for folder, project in {_SYSTEM: "", home(): "", **dict(_project_folders(folders))}.items()
        for name in ("hooks.json", "config.toml")
    }
    owners |= dict.fromkeys([managed_config(), os.path.join(_SYSTEM, "requirements.toml")], "")
    return [layer for path, owner in owners.items() if (layer := read(path, owner))]


def runs_only_managed_hooks(found: list[Layer]) -> bool:
    of_system = [layer for layer in found if layer.path.startswith(_SYSTEM)]
    return value_of(of_system, _MANAGED_ONLY) is True


def read(path: str, owner: str = "") -> Layer | None:
    return read_toml(path, _KEYS, owner) if path.endswith(".toml") else read_json(path, owner)


def _project_folders(folders: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """From the checkout's root down. A worktree also gets the hooks of its main checkout."""
    for folder in filter(os.path.isabs, folders):
        root = places.checkout_of(folder)
        chain = [folder]
        while len(chain[-1]) > len(root):
            chain.append(os.path.dirname(chain[-1]))
        link = decode(read_bytes(f"{root}/.git")).removeprefix("gitdir: ")
        main, is_worktree, _ = link.partition("/.git/worktrees/")
        if is_worktree:
            chain += [
                os.path.normpath(os.path.join(root, main)) + each[len(root) :] for each in chain
            ]
        for each in reversed(chain):
            if (path := os.path.join(each, ".codex")) != home():
                yield path, each


def in_the_way() -> list[OtherHook]:
    """For `init`, `doctor` and `harmless`."""
    return hooks_on_shell(os.getcwd())


def hooks_on_shell(*folders: str) -> list[OtherHook]:
    """Untrusted hooks count too: a flag that we may not see lets them run."""
    found = layers(*folders)
    # Which profile is in use is not told.
    profiles = (path for path in listed(home()) if path.endswith(".config.toml"))
    found += filter(None, map(read, profiles))
    hooks = [hook for layer in (*found, *_plugins(found)) for hook in _in_layer(layer, found)]
    for word in command_line.values("-c", "--config"):
        if word.startswith("hooks") and _EVENT in word:
            hooks.append(foreign_hooks.unknown(_EVENT, "Codex's command line", word))
    hooks += (foreign_hooks.unknown(_EVENT, path) for path in _pushed_with_hooks())
    return foreign_hooks.getting(hooks, "Bash")


def _pushed_with_hooks() -> Iterator[str]:
    """The client's copy of an account's settings, and macOS's profiles, if they name the event."""
    cached = os.path.join(home(), "cloud-config-bundle-cache.json")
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


def _in_layer(layer: Layer, found: list[Layer]) -> Iterator[OtherHook]:
    if layer.values is None and _EVENT.encode() in read_bytes(layer.path):
        # The client may have read it before it was broken.
        yield foreign_hooks.unknown("possible", f"{layer.path}, which cannot be read,")
    table = at(layer.values, "hooks")
    own = [each for each in found if each.path == os.path.join(home(), "config.toml")]
    for position, handler, hook in foreign_hooks.in_table(table, _EVENT, layer.path, layer.owner):
        state = value_of(own, "hooks", "state", f"{layer.path}:post_tool_use:{position}")
        if at(state, "enabled") is not False and not handler.get("async"):
            yield hook


def _plugins(found: list[Layer]) -> Iterator[Layer]:
    """An account can install plugins that no setting names, so all count unless switched off."""
    for market in listed(f"{home()}/plugins/cache"):
        for plugin in listed(market):
            name = f"{os.path.basename(plugin)}@{os.path.basename(market)}"
            if value_of(found, "plugins", name, "enabled") is not False:
                for root in listed(plugin):
                    yield from filter(None, _of_plugin(root, name))


def _of_plugin(root: str, name: str) -> Iterator[Layer | None]:
    yield read(f"{root}/hooks/hooks.json", name)
    for folder in _MANIFESTS:
        if manifest := read(f"{root}/{folder}/plugin.json"):
            named: Any = at(manifest.values, "hooks")
            for each in named if isinstance(named, list) else [named]:
                if isinstance(each, str):
                    yield read(os.path.normpath(os.path.join(root, each)), name)
                elif isinstance(each, dict):
                    yield Layer(manifest.path, {"hooks": each.get("hooks", each)}, name)
