"""Codex's settings files."""

from __future__ import annotations

import os

from cavefilter.agents.settings_files import Layer, read_json, read_toml, system_folder, value_of
from cavefilter.base import places
from cavefilter.base.files import decode, read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


_SYSTEM = system_folder("/etc/codex", "OpenAI\\Codex")
_MANAGED_ONLY = "allow_managed_hooks_only"
_KEYS = ("hooks", "plugins", "features", "projects", "tool_output_token_limit", _MANAGED_ONLY)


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
