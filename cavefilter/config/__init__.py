"""The user's settings. A broken file never raises: its problems are listed."""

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
        # What the user has turned off or excluded is unknown, so it may be everything.
        self.is_broken = values is None and bool(problems)
        self.values = {**DEFAULTS, **(values or {})}
        self.is_off = self.is_broken or not self.values["enabled"]
        # Each is "FILE:LINE: what is wrong".
        self.problems = list(problems)

    def flag(self, key: str) -> bool:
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
    from cavefilter.config.trust import combined

    values, ignored = combined(own, values, file)
    return Config(values, [*in_project, *ignored, *problems])


def parsed(file: TomlFile | None) -> tuple[dict[str, Any] | None, list[str]]:
    """The settings and the problems in one file, which is parsed only when it has changed."""
    return file.cached(_parse) if file else ({}, [])


def _parse(file: TomlFile) -> tuple[dict[str, Any] | None, list[str]]:
    from cavefilter.config.validation import parse

    return parse(file)


def _file_at(path: str) -> TomlFile | None:
    if not os.path.lexists(path):
        return None
    from cavefilter.base import toml_file

    return toml_file.read(path)
