"""Changes one setting in a config file, and keeps the rest as it was written."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import tomlkit

from cavefilter.base import places, toml_file
from cavefilter.base.durable import replace_file
from cavefilter.base.files import Lock
from cavefilter.base.settings import Settings, SettingsError
from cavefilter.base.text import FileFault
from cavefilter.config import DEFAULTS, config_path
from cavefilter.config.validation import problem_with

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def split_key(key: str) -> tuple[str, str]:
    """Split a key into setting and table entry: `prices.input.x` gives ("prices.input", "x")."""
    for setting, default in DEFAULTS.items():
        if isinstance(default, dict) and key.startswith(f"{setting}."):
            return setting, key.removeprefix(f"{setting}.").strip("\"'")
    return key, ""


def parse_value(key: str, typed: str) -> Any:
    """Parse a value from the command line. Strings and lists may come without TOML's quotes."""
    default = DEFAULTS.get(key)
    if isinstance(default, bool):
        return _BOOLEANS.get(typed.lower(), typed)
    try:
        value = tomlkit.value(typed).unwrap()
    except ValueError:
        value = typed
    if isinstance(default, list) and isinstance(value, str) and not typed.startswith("["):
        return [entry.strip() for entry in value.split(",") if entry.strip()]
    return typed if isinstance(default, str) and not isinstance(value, str) else value


def set_value(key: str, value: Any, path: str | None = None) -> None:
    """Set `key` in the file at `path`, by default the user's. Raises ValueError or OSError."""
    setting, entry = split_key(key)
    if problem := problem_with(setting, {entry: value} if entry else value):
        raise ValueError(problem)
    _edit(path, key, value)


def unset_value(key: str, path: str | None = None) -> bool:
    """Remove `key`, even a misspelt one, and return whether it was there."""
    was_there = _edit(path, key, None)
    if not was_there and split_key(key)[0] not in DEFAULTS:
        raise ValueError(problem_with(key, None))
    return was_there


@contextmanager
def locked() -> Iterator[None]:
    """Lets one writer at a time read and replace a config file."""
    with ExitStack() as held:
        with suppress(OSError):  # `off` must work even where the data folder does not
            held.enter_context(Lock(os.path.join(places.data_dir(), "config.lock")))
        yield


@locked()
def _edit(project_file: str | None, key: str, value: Any) -> bool:
    """Set the key, or with None remove it. Returns whether it was there."""
    path = project_file or config_path()
    file = toml_file.read(path) or toml_file.TomlFile(path, b"version = 1\n")
    try:
        text, old = file.parse()
    except FileFault as fault:
        raise ValueError(f"{fault.within(path)} (fix the file first)") from None
    setting, entry = split_key(key)
    *tables, name = [*setting.split("."), entry] if entry else key.split(".")
    new = table = deepcopy(old)
    for each in tables:
        table = table.setdefault(each, {})
        if not isinstance(table, dict):
            raise ValueError(f"{path}: {each} must be a table (fix the file first)")
    was_there = table.pop(name, None) is not None
    if value is not None:
        table[name] = value
    elif not was_there:
        return False
    elif not table and len(tables) == 1 and not _has_comment(tables[0], text):
        del new[tables[0]]
    try:
        data = Settings(Path(path), "toml", file.content, old).rendered(new)
    except SettingsError:
        raise ValueError(f"{path}: cannot change {key} in this layout; edit the file") from None
    target = Path(os.path.realpath(path))
    if project_file and not target.exists():  # a project's file is shared, so not private
        target.parent.mkdir(exist_ok=True)
        target.touch()
    replace_file(target, data)
    return was_there


def _has_comment(table: str, text: str) -> bool:
    """Whether the table holds a comment, which deleting the table would lose."""
    return bool(re.search(rf"""\[[ "']*{re.escape(table)}[ "']*\][^\[]*#""", text))
