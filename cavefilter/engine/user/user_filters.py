"""Finds the filters that the user wrote, and those of a project that the user trusts."""

from __future__ import annotations

import os

from cavefilter.base import places

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cavefilter.base.toml_file import TomlFile
    from cavefilter.engine.user.rules import UserFilter


class FilterFile:
    __slots__ = ("of_project", "path", "source")

    def __init__(self, source: TomlFile, of_project: bool) -> None:
        self.source = source
        self.path = source.path
        self.of_project = of_project

    def trust(self) -> str:
        if not self.of_project:
            return "trusted"
        from cavefilter.config import trust

        # A stranger's file is not even parsed.
        is_known = trust.is_recorded(self.path)
        return trust.state(self.source, self.meaning()) if is_known else "untrusted"

    def meaning(self) -> str:
        return self.source.cached(_parse)[2]

    def parse(self) -> tuple[list[UserFilter], list[str]]:
        """The sound filters, and a "FILE:LINE: what is wrong" for each fault of the others."""
        from cavefilter.engine.user.rules import UserFilter

        tables, found, _ = self.source.cached(_parse)
        return [UserFilter(table) for table in tables], found


def _parse(file: TomlFile) -> tuple[list[dict[str, Any]], list[str], str]:
    from cavefilter.engine.user.validation import parse

    return parse(file)


def own_path() -> str:
    return os.path.join(places.config_dir(), "filters.toml")


def project_path(project: str) -> str:
    return os.path.join(project, ".cavefilter", "filters.toml")


def read(path: str, of_project: bool = False) -> FilterFile | None:
    """None if there is no such file."""
    if not os.path.lexists(path):
        return None
    from cavefilter.base import toml_file

    source = toml_file.read(path)
    return FilterFile(source, of_project) if source else None


def find(project: str) -> list[FilterFile]:
    """The project's file first, because its filters are the more specific."""
    found = (read(project_path(project), of_project=True) if project else None, read(own_path()))
    return [file for file in found if file]


def load(project: str) -> list[UserFilter]:
    """The filters in force in `project`. Never raises."""
    try:
        trusted = (file for file in find(project) if file.trust() == "trusted")
        return [each for file in trusted for each in file.parse()[0]]
    except Exception:  # a fault here must not become the command's
        return []


def problems(project: str) -> list[str]:
    """Why a filter that is written down is not in force."""
    found = []
    for file in find(project):
        found += file.parse()[1]
        if not file.source.unreadable and (state := file.trust()) != "trusted":
            from cavefilter.config.trust import why_ignored

            why = why_ignored(state)
            found.append(f"{file.path}:1: {why}, so it is ignored; see `cavefilter trust`")
    return found
