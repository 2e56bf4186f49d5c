"""Reads an agent's settings on the fast path. Nothing here raises on a bad file."""

from __future__ import annotations

import os
import sys

from cavefilter.base import fastjson, toml_file
from cavefilter.base.fastjson import at
from cavefilter.base.files import decode, digest, read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from cavefilter.base.fastjson import Json


class Layer:
    """One settings file."""

    __slots__ = ("owner", "path", "values")

    def __init__(self, path: str, values: Json | None, owner: str = "") -> None:
        self.path = path
        # None if the file does not parse.
        self.values = values
        # The project, plugin or extension that it belongs to, if any.
        self.owner = owner


def value_of(layers: Sequence[Layer], *keys: str) -> Any:
    """Later layers override."""
    values = (at(layer.values, *keys) for layer in reversed(layers))
    return next((value for value in values if value is not None), None)


def system_folder(unix: str, windows: str) -> str:
    """An administrator's folder. On Windows it is `windows` below ProgramData."""
    return (
        os.path.join(os.environ.get("PROGRAMDATA", "C:\\ProgramData"), windows)
        if os.name == "nt"
        else unix
    )


def listed(folder: str) -> list[str]:
    """The paths in a folder, or none if it cannot be listed."""
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def read_json(path: str, owner: str = "", *, has_comments: bool = False) -> Layer | None:
    if not os.path.isfile(path):
        return None
    text = decode(read_bytes(path)).removeprefix("\ufeff")
    values = _object(text)
    if values is None and has_comments:
        from cavefilter.base import splice

        values = _object(splice.uncommented(text))
    return Layer(path, values, owner)


def read_toml(path: str, keys: tuple[str, ...], owner: str = "") -> Layer | None:
    """Only `keys` are kept. They are cached, and the rest of the file may hold secrets."""
    if not (file := toml_file.read(path)):
        return None
    fingerprint = digest(repr(keys).encode() + file.content, 16).encode()
    stand_in = toml_file.TomlFile(path, fingerprint, file.unreadable)
    return Layer(path, stand_in.cached(lambda _: _parsed(file, keys)), owner)


def registry_value(key: str, name: str) -> str:
    """The text under a key such as `HKLM\\SOFTWARE\\Policies\\X`, or "". Raises OSError."""
    if sys.platform != "win32":
        return ""
    import winreg

    hive, _, path = key.partition("\\")
    root = winreg.HKEY_LOCAL_MACHINE if hive == "HKLM" else winreg.HKEY_CURRENT_USER
    try:
        with winreg.OpenKey(root, path) as opened:
            return str(winreg.QueryValueEx(opened, name)[0])
    except FileNotFoundError:
        return ""


def registry_keys(key: str) -> list[str]:
    """The keys directly below one under `HKLM`."""
    if sys.platform != "win32":
        return []
    import winreg

    try:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, key.partition("\\")[2]) as opened:
            count = winreg.QueryInfoKey(opened)[0]
            return [f"{key}\\{winreg.EnumKey(opened, number)}" for number in range(count)]
    except FileNotFoundError:
        return []


def _object(text: str) -> Json | None:
    values = fastjson.loads_or_none(text.strip() or "{}")
    return values if isinstance(values, dict) else None


def _parsed(file: toml_file.TomlFile, keys: tuple[str, ...]) -> Json | None:
    import json

    from cavefilter.base.text import FileFault

    try:
        document = file.parse()[1]
    except FileFault:
        return None
    kept = {key: document[key] for key in keys if key in document}
    return _object(json.dumps(kept, default=str))  # a date could not be cached
