"""Reads and writes a settings file in JSON or TOML, keeping its layout, mode and links."""

import difflib
import json
import os
import tomllib
from codecs import BOM_UTF8
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import tomlkit

from cavefilter.base import splice
from cavefilter.base.durable import replace_file
from cavefilter.base.text import FileFault, decoded, editable

Syntax = Literal["json", "json with comments", "toml"]
Values = dict[str, Any]


class SettingsError(Exception):
    """The message names the file and the cause. The file is untouched."""


@dataclass(frozen=True)
class Settings:
    path: Path
    syntax: Syntax
    # None if there is no file.
    data: bytes | None
    values: Values

    def rendered(self, values: Values) -> bytes:
        """Return the file's content, changed only where `values` differs."""
        old = decoded(self.data or b"")
        text = self._as_toml(old, values) if self.syntax == "toml" else splice.updated(old, values)
        return BOM_UTF8 * (self.data or b"").startswith(BOM_UTF8) + text.encode()

    def _as_toml(self, old: str, values: Values) -> str:
        document = tomlkit.parse(old.replace("\r\n", "\n"))
        _update_table(document, self.values, values)
        text = tomlkit.dumps(document)
        try:
            is_right = tomllib.loads(text) == values
        except tomllib.TOMLDecodeError:
            is_right = False
        if not is_right:
            raise SettingsError(f"{self.path}: cannot change a setting in this layout.")
        return text.replace("\n", "\r\n" if "\r\n" in old else "\n")

    def difference(self, data: bytes | None) -> list[str]:
        """Return the changed lines alone, because their neighbours may hold secrets."""
        old, new = (decoded(each or b"").splitlines() for each in (self.data, data))
        lines = list(difflib.unified_diff(old, new, n=0))[2:]
        return [line for line in lines if not line.startswith("@@")]

    def write(self, data: bytes | None) -> None:
        """Replace the file and read it back, or with None delete it."""
        target = Path(os.path.realpath(self.path))
        if _content(self.path) != self.data:
            raise SettingsError(f"{self.path} was changed by another program. Try again.")
        if self.data is not None and not os.access(target, os.W_OK):
            raise SettingsError(f"{target} is read-only.")
        try:
            if data is None:
                target.unlink()
            else:
                replace_file(target, data)
        except OSError as error:
            raise SettingsError(f"{target} cannot be written: {error.strerror}.") from None
        if _content(self.path) != data:
            raise SettingsError(f"{self.path} does not hold what was just written to it.")


def read(path: Path, syntax: Syntax = "json") -> Settings:
    """A missing or blank file holds no values. Raises SettingsError."""
    data = _content(path)
    try:
        values = _parse(data or b"", syntax)
    except FileFault as fault:
        raise SettingsError(f"{fault.within(path)}.") from None
    except json.JSONDecodeError as error:
        raise SettingsError(f"{path}:{error.lineno}: {_cause(error)}.") from None
    except (RecursionError, ValueError) as error:
        raise SettingsError(f"{path}: not usable {syntax[:4].upper()}: {error}.") from None
    if not isinstance(values, dict):
        raise SettingsError(f"{path}:1: the settings must be a JSON object.")
    return Settings(path, syntax, data, values)


def _parse(data: bytes, syntax: Syntax) -> Any:
    if syntax == "toml":
        return tomllib.loads(decoded(data))
    text = editable(data)[0]
    plain = text if syntax == "json" else splice.uncommented(text)
    return json.loads(plain.rstrip(splice.SPACE) or "{}")


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}.") from None


def _cause(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if after.startswith(("//", "/*", "#")):
        return "not valid JSON, which has no comments. Remove the comment"
    if "trailing comma" in error.msg or (before.endswith(",") and after.startswith(("}", "]"))):
        return "not valid JSON: a trailing comma"
    return f"not valid JSON: {error.msg} (column {error.colno})"


def _update_table(table: Any, old: Values, new: Values) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if key in old and old[key] == value:
            continue
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _update_table(table[key], old[key], value)
        else:
            table[key] = value
