"""What `doctor` looks for in Claude Code's settings."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from cavefilter.agents import hook_table
from cavefilter.agents.claude_code.permissions import sources, validity
from cavefilter.agents.claude_code.permissions.settings_files import MANAGED_FOLDER, repository_of
from cavefilter.agents.claude_code.setup import locations, rivals
from cavefilter.agents.claude_code.user_hooks import advice
from cavefilter.base import settings
from cavefilter.base.files import read_bytes
from cavefilter.base.settings import Settings, SettingsError
from cavefilter.model.setup import Check, Scope, Values

_MANAGED = Path(
    "C:/Program Files/ClaudeCode" if sys.platform == "win32" else MANAGED_FOLDER,
    "managed-settings.json",
)


def checks(root: Path) -> Iterator[Check]:
    for path in _paths(root):
        try:
            settings.read(path)
        except SettingsError as error:
            yield Check("fail", str(error))
    files = _files(root)
    yield from _out_of_reach(files, root)
    yield from _switches(files)
    yield from _rivals(files)
    yield from _ignored_files(root)


def other_sources(root: Path) -> Iterator[str]:
    files = _files(root)
    if _has_plugin(files):
        yield "The cavefilter plugin is enabled."
    for file in files:
        if file.path not in _paths_of_init(root) and hook_table.own_handlers(file.values):
            yield f"Claude Code gets the hooks from {file.path} here."


def variables(root: Path) -> list[tuple[Path, Values]]:
    return [(file.path, _table(file, "env")) for file in _files(root)]


def _paths_of_init(root: Path) -> list[Path]:
    return [locations.settings(Scope(kind, root)) for kind in ("user", "shared", "project")]


def _paths_read_in(folder: Path) -> list[Path]:
    """Those of a client that is started in `folder`; later ones override earlier ones."""
    # The local settings of the repository count too: for a worktree, those of its main checkout.
    main = Path(repository_of(str(folder)))
    inherited = [] if main == Path.home() else _paths_of_init(main)[2:]
    return [*_paths_of_init(folder), *inherited, _MANAGED]


def _paths(root: Path) -> list[Path]:
    return list(dict.fromkeys([*_paths_of_init(root)[:2], *_paths_read_in(Path.cwd())]))


def _files(root: Path) -> list[Settings]:
    files = []
    for path in _paths(root):
        with suppress(SettingsError):
            files.append(settings.read(path))
    return files


def _plugins(files: list[Settings]) -> list[str]:
    enabled = {name: on for file in files for name, on in _table(file, "enabledPlugins").items()}
    return [name for name, on in enabled.items() if on]


def _table(file: Settings, key: str) -> dict[str, Any]:
    value = file.values.get(key)
    return value if isinstance(value, dict) else {}


def _out_of_reach(files: list[Settings], root: Path) -> Iterator[Check]:
    here = _paths_read_in(Path.cwd())
    read = [file for file in files if file.path in here]
    has_hooks = _has_plugin(read) or any(hook_table.own_handlers(file.values) for file in read)
    unread = [path for path in _paths_of_init(root) if path not in here]
    if not has_hooks and any(b"cavefilter" in read_bytes(str(path)) for path in unread):
        cause = "Started in this folder, Claude Code does not read the project's hooks"
        yield Check("note", f"{cause}. Start it in {root}, or run `cavefilter init`.")


def _has_plugin(files: list[Settings]) -> bool:
    return any(name.partition("@")[0] == "cavefilter" for name in _plugins(files))


def _switches(files: list[Settings]) -> Iterator[Check]:
    deciding = [file for file in files if "disableAllHooks" in file.values][-1:]
    for file in deciding:
        if file.values["disableAllHooks"] is True:
            yield Check("fail", f"disableAllHooks in {file.path} turns off every hook.")
    for file in files:
        if file.path == _MANAGED and file.values.get("allowManagedHooksOnly") is True:
            yield Check("fail", f"allowManagedHooksOnly in {file.path} turns off your hooks.")


def _rivals(files: list[Settings]) -> Iterator[Check]:
    findings = [
        Check("note", f"The plugin {name} also cuts tokens.")
        for name in rivals.rival_plugins(_plugins(files))
    ]
    for file in files:
        for event, handler in rivals.on_bash(file):
            if name := rivals.known_rival(handler):
                hook = f"{event} hook in {file.path} (`{' '.join(hook_table.words_of(handler))}`)"
                text = f"{name} has a {hook}. cavefilter stands aside for it: keep one of them."
                findings.append(Check("fail", text))
    findings += [Check("note", line) for line in advice.lines()]
    yield from findings or [Check("ok", "No other hook is in the way.")]


def _ignored_files(root: Path) -> Iterator[Check]:
    project = os.path.realpath(root)
    for source in sources.of(project).all:
        if key := validity.bad_key(source.settings):
            text = f"Claude Code may ignore all of {source.name} for its value of {key}."
            yield Check("note", f"{text} `claude doctor` says more.")
