"""Reads Codex's settings, and finds the other hooks that they declare."""

import os

from cavefilter.agents import foreign_hooks, process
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
from cavefilter.model.agent import OtherHook

_SYSTEM = system_folder("/etc/codex", "OpenAI\\Codex")
_MANAGED_ONLY = "allow_managed_hooks_only"
_KEYS = ("hooks", "plugins", "features", "projects", "tool_output_token_limit", _MANAGED_ONLY)
_EVENT = "PostToolUse"
PROFILES_FOLDER = "/Library/Managed Preferences"
_PROFILE = "com.openai.codex.plist"
_PLUGIN_HOOKS = "hooks/hooks.json"
_MANIFESTS = (".codex-plugin", ".claude-plugin", ".cursor-plugin", ".")


def home() -> str:
    return os.environ.get("CODEX_HOME") or os.path.join(os.path.expanduser("~"), ".codex")


def managed_config() -> str:
    """An administrator's file that overrides the user, the project and even flags."""
    return os.path.join(home() if os.name == "nt" else _SYSTEM, "managed_config.toml")


def layers(*folders: str) -> list[Layer]:
    """The files that a session in one of `folders` may have loaded. Later ones override."""
    projects = {_SYSTEM: "", home(): ""}
    for project in (each for folder in folders for each in _project_folders(folder)):
        projects.setdefault(os.path.join(project, ".codex"), project)
    owners = {
        os.path.join(folder, name): project
        for folder, project in projects.items()
        for name in ("hooks.json", "config.toml")
    }
    owners |= dict.fromkeys([managed_config(), os.path.join(_SYSTEM, "requirements.toml")], "")
    return [layer for path, owner in owners.items() if (layer := read(path, owner))]


def runs_only_managed_hooks(found: list[Layer]) -> bool:
    of_system = [layer for layer in found if layer.path.startswith(_SYSTEM)]
    return value_of(of_system, _MANAGED_ONLY) is True


def read(path: str, owner: str = "") -> Layer | None:
    return read_toml(path, _KEYS, owner) if path.endswith(".toml") else read_json(path, owner)


def _project_folders(folder: str) -> list[str]:
    """From the checkout's root down. A worktree also gets the hooks of its main checkout."""
    if not os.path.isabs(folder):
        return []
    chain = places.up_to_checkout(folder)
    root = chain[-1]
    link = decode(read_bytes(f"{root}/.git")).removeprefix("gitdir: ")
    main, is_worktree, _ = link.partition("/.git/worktrees/")
    if is_worktree:
        chain += [os.path.normpath(os.path.join(root, main)) + each[len(root) :] for each in chain]
    return chain[::-1]


def in_the_way() -> list[OtherHook]:
    """For `init`, `doctor` and `harmless`."""
    return hooks_on_shell(os.getcwd())


def hooks_on_shell(*folders: str) -> list[OtherHook]:
    """Untrusted hooks count too: a flag that we may not see lets them run."""
    found = layers(*folders)
    # Which profile is in use is not told.
    profiles = (path for path in listed(home()) if path.endswith(".config.toml"))
    found += filter(None, map(read, profiles))
    own = [layer for layer in found if layer.path == os.path.join(home(), "config.toml")]
    hooks = []
    for layer in (*found, *_plugins(found)):
        for position, handler, hook in foreign_hooks.in_layer(layer, _EVENT):
            state = value_of(own, "hooks", "state", f"{layer.path}:post_tool_use:{position}")
            if at(state, "enabled") is not False and not handler.get("async"):
                hooks.append(hook)
    for word in process.flag_values("-c", "--config"):
        if word.startswith("hooks") and _EVENT in word:
            hooks.append(foreign_hooks.unknown(_EVENT, "Codex's command line", word))
    hooks += (foreign_hooks.unknown(_EVENT, path) for path in _pushed_with_hooks())
    return foreign_hooks.getting(hooks, "Bash")


def _pushed_with_hooks() -> list[str]:
    """The client's copy of an account's settings, and macOS's profiles, if they name the event."""
    cached = os.path.join(home(), "cloud-config-bundle-cache.json")
    texts = {cached: read_bytes(cached)}
    for folder in ("", os.environ.get("USER", "")):
        if data := read_bytes(path := os.path.join(PROFILES_FOLDER, folder, _PROFILE)):
            import base64
            import plistlib

            values = plistlib.loads(data)
            encoded = (values[key] for key in values if key.endswith("_base64"))
            texts[path] = b"".join(map(base64.b64decode, encoded))
    return [path for path, text in texts.items() if _EVENT.encode() in text]


def _plugins(found: list[Layer]) -> list[Layer]:
    """An account can install plugins that no setting names, so all count unless switched off."""
    plugins = []
    for market in listed(f"{home()}/plugins/cache"):
        for plugin in listed(market):
            name = f"{os.path.basename(plugin)}@{os.path.basename(market)}"
            if value_of(found, "plugins", name, "enabled") is not False:
                for root in listed(plugin):
                    plugins += foreign_hooks.plugin_layers(root, name, _MANIFESTS, _PLUGIN_HOOKS)
    return plugins
