"""What applies of a project's files. Whatever makes cavefilter do less applies at once.

The rest needs the user's trust, which is recorded for each file by its place and by what it says.
"""

from __future__ import annotations

import os

from cavefilter.base import files, places
from cavefilter.base.toml_file import TomlFile
from cavefilter.config.defaults import PERSONAL, SWITCHES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def combined(
    own: dict[str, Any], values: dict[str, Any], file: TomlFile
) -> tuple[dict[str, Any], list[str]]:
    """The user's `own` settings with the project's `values`, and why any of those is ignored."""
    path = file.path
    problems = [
        f"{path}:1: {key} is ignored: only your own config can set it"
        for key in PERSONAL
        if key in values
    ]
    wishes = needing_trust(values)
    if wishes and (found := state(file, meaning(wishes))) != "trusted":
        ignored = f"so {', '.join(wishes)} {'is' if len(wishes) == 1 else 'are'} ignored"
        problems.append(f"{path}:1: {why_ignored(found)}, {ignored}; see `cavefilter trust`")
        wishes = {}
    # A project cannot turn back on what the user has turned off.
    off = {key: False for key in SWITCHES if False in (own.get(key), values.get(key))}
    if values.get("terse.level") == "off":
        wishes["terse.level"] = "off"
    excluded = list(dict.fromkeys([*own.get("exclude", ()), *values.get("exclude", ())]))
    return {**own, **wishes, **off, "exclude": excluded}, problems


def needing_trust(values: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in sorted(values.items())
        if key not in ("version", "exclude", *SWITCHES, *PERSONAL)
        and (key, value) != ("terse.level", "off")
    }


def meaning(wishes: dict[str, Any]) -> str:
    return repr(wishes)


def is_recorded(path: str) -> bool:
    return os.path.exists(_record_path(path))


def state(file: TomlFile, meaning: str) -> str:
    """One of "trusted", "changed" (since it was trusted) and "untrusted".

    `meaning` stands for what the file says, so that its comments and layout are free to change.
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
    """Raises OSError."""
    files.write_atomically(_record_path(path), _record(meaning))


def revoke(path: str) -> bool:
    """Whether there was anything to revoke. Raises OSError."""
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
