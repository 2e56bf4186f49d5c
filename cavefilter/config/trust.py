"""Which project files the user has approved, each by its place and by what it says."""

from __future__ import annotations

import os

from cavefilter.base import files, places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.base.toml_file import TomlFile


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
