"""Loads the user's and the project's settings. Problems in a file are listed, and never raised."""

from __future__ import annotations

import os

from cavefilter.base import places
from cavefilter.config.defaults import DEFAULTS as DEFAULTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from cavefilter.base.toml_file import TomlFile


OFF_UNTIL_FIXED = "Until the config is fixed, nothing is compacted or stored."


class Config:
    """Settings by dotted key, such as `config.flag("hook.rewrite")`."""

    __slots__ = ("is_broken", "is_off", "problems", "values")

    def __init__(
        self, values: Mapping[str, Any] | None = None, problems: Sequence[str] = ()
    ) -> None:
        # A broken file may have been meant to turn anything off, so everything counts as off.
        self.is_broken = values is None and bool(problems)
        self.values = {**DEFAULTS, **(values or {})}
        self.is_off = self.is_broken or not self.values["enabled"]
        # Each is "FILE:LINE: what is wrong".
        self.problems = list(problems)

    def flag(self, key: str) -> bool:
        """Return a boolean setting. Every one is False while cavefilter is off."""
        return bool(self.values[key]) and not self.is_off

    def number(self, key: str) -> float:
        return float(self.values[key])

    def text(self, key: str) -> str:
        return str(self.values[key])

    def table(self, key: str) -> dict[str, float]:
        return dict(self.values[key])

    def excludes(self, argv: Sequence[str]) -> bool:
        """Whether an `exclude` entry, such as "git log", is the start of this command."""
        words = [os.path.basename(argv[0]), *argv[1:]] if argv else []
        entries = (entry.split() for entry in self.values["exclude"])
        return self.is_off or any(
            entry and entry in (words[: len(entry)], list(argv[: len(entry)])) for entry in entries
        )


def disabled(env: Mapping[str, object] = os.environ) -> bool:
    """Whether the variable CAVEFILTER_DISABLE turns cavefilter off."""
    return str(env.get("CAVEFILTER_DISABLE", "")).lower() not in ("", "0", "false", "no")


def config_path() -> str:
    return os.path.join(places.config_dir(), "config.toml")


def project_path(project: str) -> str:
    return os.path.join(project, ".cavefilter", "config.toml")


def load(folder: str | None = None) -> Config:
    """The user's settings, with those of the project at `folder`, by default the current one."""
    own, problems = parsed(_file_at(config_path()))
    try:
        file = _file_at(project_path(places.project_of(folder or os.getcwd())))
    except OSError:  # the folder has been deleted
        file = None
    if own is None or file is None:
        return Config(own, problems)
    values, in_project = parsed(file)
    if values is None:
        return Config(None, [*in_project, *problems])
    from cavefilter.config.trust import merge_project

    values, ignored = merge_project(own, values, file)
    return Config(values, [*in_project, *ignored, *problems])


def parsed(file: TomlFile | None) -> tuple[dict[str, Any] | None, list[str]]:
    """Return one file's settings and problems. They are cached until the file changes."""
    return file.cached(_parse) if file else ({}, [])


def _parse(file: TomlFile) -> tuple[dict[str, Any] | None, list[str]]:
    from cavefilter.config.validation import parse

    return parse(file)


def _file_at(path: str) -> TomlFile | None:
    if not os.path.lexists(path):
        return None
    from cavefilter.base import toml_file

    return toml_file.read(path)
