"""A project's config. What makes cavefilter do less applies at once, and the rest needs trust."""

from __future__ import annotations

from cavefilter.config import trust
from cavefilter.config.defaults import PERSONAL, SWITCHES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from cavefilter.base.toml_file import TomlFile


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
    if wishes and (state := trust.state(file, meaning(wishes))) != "trusted":
        ignored = f"so {', '.join(wishes)} {'is' if len(wishes) == 1 else 'are'} ignored"
        problems.append(f"{path}:1: {trust.why_ignored(state)}, {ignored}; see `cavefilter trust`")
        wishes = {}
    # A project cannot turn back on what the user has turned off.
    off = {key: False for key in SWITCHES if False in (own.get(key), values.get(key))}
    if values.get("terse.level") == "off":
        wishes["terse.level"] = "off"
    excluded = list(dict.fromkeys([*own.get("exclude", ()), *values.get("exclude", ())]))
    return {**own, **wishes, **off, "exclude": excluded}, problems


def needing_trust(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in sorted(values.items())
        if key not in ("version", "exclude", *SWITCHES, *PERSONAL)
        and (key, value) != ("terse.level", "off")
    }


def meaning(wishes: Mapping[str, Any]) -> str:
    return repr(wishes)
