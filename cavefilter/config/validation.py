"""Checks a config file's keys and values.

`[budgets]\\ndif = 1` gives "config.toml:2: unknown key 'budgets.dif'; did you mean budgets.diff?".
"""

import difflib
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from cavefilter.base.text import FileFault
from cavefilter.base.toml_file import TomlFile
from cavefilter.config.defaults import DEFAULTS, SWITCHES, TERSE_LEVELS

_CHOICES = {"terse.level": TERSE_LEVELS, "version": (1,)}
_TABLE_HEADING = re.compile(r"\s*\[([^\[\]]*)\]")
_ASSIGNMENT = re.compile(r"([^=#]*)=")


def parse(file: TomlFile) -> tuple[dict[str, Any] | None, list[str]]:
    """Return the valid settings, and a "FILE:LINE: problem" for each of the others.

    The settings are None if the file does not parse, or if an invalid key may have been meant to
    turn something off.
    """
    try:
        text, document = file.parse()
    except FileFault as fault:
        return None, [fault.within(file.path)]
    values, problems, is_broken = {}, [], False
    lines = dict(_key_lines(text))
    for key, value in _flatten(document):
        if problem := problem_with(key, value):
            line = next((n for name, n in lines.items() if name in (key, key.partition(".")[0])), 1)
            problems.append(f"{file.path}:{lines.get(key, line)}: {problem}")
            is_broken |= _resembles_switch(key)
        else:
            values[key] = value
    return None if is_broken else values, problems


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict) and prefix + name not in DEFAULTS:
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def problem_with(key: str, value: object) -> str:
    """Return what is wrong with this key or its value, or "" if both are valid."""
    if key not in DEFAULTS:
        near = difflib.get_close_matches(key, DEFAULTS, n=1)
        return f"unknown key {key!r}" + (f"; did you mean {near[0]}?" if near else "")
    default = DEFAULTS[key]
    if key in _CHOICES:
        choices = ", ".join(map(str, _CHOICES[key]))
        return "" if value in _CHOICES[key] else f"{key} must be one of: {choices}"
    if isinstance(default, bool):
        return "" if isinstance(value, bool) else f"{key} must be true or false"
    if isinstance(default, str):
        return "" if isinstance(value, str) and value else f"{key} must be a quoted string"
    if isinstance(default, list):
        is_valid = isinstance(value, list) and all(isinstance(item, str) for item in value)
        return "" if is_valid else f"{key} must be a list of strings"
    if isinstance(default, dict):
        is_valid = isinstance(value, dict) and all(map(_is_non_negative, value.values()))
        return "" if is_valid else f"{key} must be a table of numbers"
    return "" if _is_non_negative(value) else f"{key} must be a number, 0 or more"


def _resembles_switch(key: str) -> bool:
    """Whether this may be meant as `exclude` or a switch, misspelt or under the wrong table."""
    meant = difflib.get_close_matches(key, DEFAULTS, n=1)
    last = key.rpartition(".")[2]
    return any(name in meant or name.rpartition(".")[2] == last for name in (*SWITCHES, "exclude"))


def _is_non_negative(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf


def _key_lines(text: str) -> Iterator[tuple[str, int]]:
    """Each table and dotted key with its line number; tomllib does not keep them."""
    table = ""
    for number, line in enumerate(text.split("\n"), 1):
        if heading := _TABLE_HEADING.match(line):
            table = _dotted(heading[1])
            yield table, number
        elif assignment := _ASSIGNMENT.match(line):
            yield f"{table}.{_dotted(assignment[1])}".lstrip("."), number


def _dotted(name: str) -> str:
    return ".".join(part.strip().strip("\"'") for part in name.split("."))
