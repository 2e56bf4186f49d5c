"""The settings in one config file, parsed only when it has changed."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cavefilter.base.toml_file import TomlFile


def parsed(file: TomlFile | None) -> tuple[dict[str, Any] | None, list[str]]:
    return file.cached(_parse) if file else ({}, [])


def _parse(file: TomlFile) -> tuple[dict[str, Any] | None, list[str]]:
    from cavefilter.config.validation import parse

    return parse(file)
