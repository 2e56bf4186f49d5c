"""Decides which of a project's settings and filters apply, and records the user's trust.

A setting that only makes cavefilter do less always applies. Anything else needs `cavefilter trust`,
which records the file's location and a hash of its parsed content.
"""

from __future__ import annotations

import os

from cavefilter.base import files, places
from cavefilter.base.toml_file import TomlFile
from cavefilter.config.defaults import SWITCHES, USER_ONLY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def merge_project(
    own: dict[str, Any], values: dict[str, Any], file: TomlFile
) -> tuple[dict[str, Any], list[str]]:
    """Merge the project's `values` into the user's `own`, and list those that are ignored."""
    path = file.path
    problems = [
        f"{path}:1: {key} is ignored: only your own config can set it"
        for key in USER_ONLY
        if key in values
    ]
    gated = needing_trust(values)
    if gated and (found := state(file, meaning(gated))) != "trusted":
        ignored = f"so {', '.join(gated)} {'is' if len(gated) == 1 else 'are'} ignored"
        problems.append(f"{path}:1: {why_ignored(found)}, {ignored}; see `cavefilter trust`")
        gated = {}
    # A project cannot turn back on what the user has turned off.
    off = {key: False for key in SWITCHES if False in (own.get(key), values.get(key))}
    if values.get("terse.level") == "off":
        gated["terse.level"] = "off"
    excluded = list(dict.fromkeys([*own.get("exclude", ()), *values.get("exclude", ())]))
    return {**own, **gated, **off, "exclude": excluded}, problems


def needing_trust(values: dict[str, Any]) -> dict[str, Any]:
    """Return the settings among `values` that apply only in a trusted project."""
    return {
        key: value
        for key, value in sorted(values.items())
        if key not in ("version", "exclude", *SWITCHES, *USER_ONLY)
        and (key, value) != ("terse.level", "off")
    }


def meaning(gated: dict[str, Any]) -> str:
    """Return the text whose hash is recorded when these settings are trusted."""
    return repr(gated)


def is_recorded(path: str) -> bool:
    return os.path.exists(_record_path(path))


def state(file: TomlFile, meaning: str) -> str:
    """Return "trusted", "changed" (since it was trusted) or "untrusted".

    `meaning` is the file's parsed content as text, so comments and layout are free to change.
    """
    record = files.read_bytes(_record_path(file.path))
    # Format 1 held a hash of the file's bytes.
    if record == f"1 {files.digest(file.content, 32)}\n".encode():
        try:
            grant(file.path, meaning)
        except OSError:
            pass
        return "trusted"
    return "trusted" if record == _record(meaning) else "changed" if record else "untrusted"


def why_ignored(state: str) -> str:
    return "has changed since it was trusted" if state == "changed" else "is not trusted"


def grant(path: str, meaning: str) -> None:
    """Record that the file at `path` is trusted with this content. Raises OSError."""
    files.write_atomically(_record_path(path), _record(meaning))


def revoke(path: str) -> bool:
    """Stop trusting the file, and return whether it had been trusted. Raises OSError."""
    try:
        os.unlink(_record_path(path))
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def _record(meaning: str) -> bytes:
    return f"2 {files.digest(files.encode(meaning), 32)}\n".encode()


def _record_path(path: str) -> str:
    # The project is resolved but its file is not: a link to a trusted file inherits no trust.
    project = os.path.realpath(os.path.dirname(os.path.dirname(path)))
    ending = ".config" if os.path.basename(path) == "config.toml" else ""
    name = files.digest(files.encode(project), 16) + ending
    return os.path.join(places.main_data_dir(), "trusted", name)
