"""Parses and checks a file of users' filters. A faulty filter is reported and left out."""

import difflib
import re
import tomllib
import warnings
from collections.abc import Iterator
from typing import Any

from cavefilter.base.text import FileFault
from cavefilter.base.toml_file import TomlFile

VERSION = 1

Table = dict[str, Any]
# The key at fault, the text to look for after it, and what is wrong.
Fault = tuple[str, str, str]

_FILTER = {
    "name": str,
    "about": str,
    "commands": [str],
    "contains": [str],
    "keep": [str],
    "drop": [str],
    "replace": [dict],
    "example": [dict],
}
_REPLACE = {"pattern": str, "with": str, "lossless": bool}
_EXAMPLE = {"command": str, "input": str, "output": str}
_KINDS = {str: "a string", bool: "true or false", dict: "a table"}
_STRING = re.compile(
    r"""(?s)'''.*?'{3,5}|\"""(?:\\.|.)*?"{3,5}|'[^'\n]*'|"(?:\\.|[^"\n])*"|#[^\n]*"""
)


def parse(file: TomlFile) -> tuple[list[Table], list[str], str]:
    """The sound filters, the faults of the others, and what the file says apart from comments."""
    try:
        text, document = file.parse()
    except FileFault as fault:
        return [], [fault.within(file.path)], ""
    meaning = repr(document)
    return *_checked(file.path, text, document), meaning


def _checked(path: str, text: str, document: Table) -> tuple[list[Table], list[str]]:
    source = _Source(text)
    if faults := list(_document_faults(document)):
        return [], [f"{path}:{source.line(0, key, near)}: {what}" for key, near, what in faults]
    tables: list[Table] = []
    problems = []
    for index, table in enumerate(document.get("filter", [])):
        start = source.header("filter", 0, index)
        faults = list(_filter_faults(table, {other["name"] for other in tables}))
        problems += [
            f"{path}:{source.line(start, key, near)}: {what}" for key, near, what in faults
        ]
        if not faults:
            for number, example in enumerate(table.get("example", [])):
                example["line"] = source.line(source.header("filter.example", start, number))
            tables.append(table)
    return tables, problems


class _Source:
    """Finds where things were written, which tomllib does not say."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._strings = [found for found in _STRING.finditer(text) if found[0][0] != "#"]
        self._bare = _STRING.sub(lambda found: " " * len(found[0]), text)

    def header(self, name: str, start: int, index: int) -> int:
        """The offset of the `index`th `[[name]]` after `start`, or else `start`."""
        headers = re.compile(rf"\[\[\s*{re.escape(name)}\s*\]\]").finditer(self._bare, start)
        return next((found.start() for at, found in enumerate(headers) if at == index), start)

    def line(self, offset: int, key: str = "", value: str = "") -> int:
        """The line of the first `key` after `offset`, or of the first `value` after that."""
        named = re.compile(rf"(?<![\w-]){re.escape(key)}\s*[=\]]")
        if key and (found := named.search(self._bare, offset)):
            offset = found.start()
        for string in self._strings if value else ():
            if string.start() >= offset and _value_of(string[0]) == value:
                offset = string.start()
                break
        return self._text.count("\n", 0, offset) + 1


def _value_of(literal: str) -> object:
    return tomllib.loads(f"value = {literal}")["value"]


def _document_faults(document: Table) -> Iterator[Fault]:
    version = document.get("version")
    if version is None:
        yield "", "", f"the file must start with `version = {VERSION}`"
    elif type(version) is not int or version != VERSION:
        yield "version", "", f"version {version!r} is unknown; this cavefilter reads {VERSION}"
    else:
        rest = {key: value for key, value in document.items() if key != "version"}
        yield from _shape_faults(rest, {"filter": [dict]}, required=())


def _filter_faults(table: Table, names: set[str]) -> Iterator[Fault]:
    if faults := list(_shape_faults(table, _FILTER, required=("name",))):
        yield from faults
        return
    if not re.fullmatch(r"[\w.-]{1,40}", table["name"]):
        yield "name", "", "`name` must be 1 to 40 letters, digits, dots, dashes or underscores"
    elif table["name"] in names:
        yield "name", "", f"there is already a filter named {table['name']!r}"
    if not (table.get("commands") or table.get("contains")):
        yield "", "", "say which output this filter is for, with `commands`, `contains` or both"
    if not (table.get("keep") or table.get("drop") or table.get("replace")):
        yield "", "", "this filter does nothing: give it `keep`, `drop` or `replace`"
    for key in ("commands", "contains"):
        if not all(entry.strip() for entry in table.get(key, [])):
            yield key, "", f"`{key}` has an empty entry"
    for key in ("keep", "drop"):
        for pattern in table.get(key, []):
            yield from _pattern_faults(key, pattern)
    for rule in table.get("replace", []):
        faults = list(_shape_faults(rule, _REPLACE, required=("pattern", "with")))
        yield from faults or _pattern_faults("replace", rule["pattern"], rule["with"])
    for example in table.get("example", []):
        yield from _shape_faults(example, _EXAMPLE, required=("input", "output"))


def _shape_faults(table: Table, shape: Table, required: tuple[str, ...]) -> Iterator[Fault]:
    for key, value in table.items():
        kind = shape.get(key)
        if kind is None:
            close = difflib.get_close_matches(key, shape, n=1)
            advice = f"did you mean `{close[0]}`?" if close else f"known: {', '.join(shape)}"
            yield key, "", f"unknown key {key!r}; {advice}"
        elif not isinstance(kind, list):
            if not isinstance(value, kind):
                yield key, "", f"`{key}` must be {_KINDS[kind]}"
        elif not (isinstance(value, list) and all(isinstance(item, kind[0]) for item in value)):
            yield key, "", f"`{key}` must be a list, and each entry {_KINDS[kind[0]]}"
    for key in required:
        if key not in table:
            yield next(iter(table), ""), "", f"`{key}` is missing"


def _pattern_faults(key: str, pattern: str, replacement: str = "") -> Iterator[Fault]:
    try:
        # `re` misreads `[[:digit:]]` and only warns, on what would be the command's stderr.
        with warnings.catch_warnings(action="error"):
            compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError, Warning) as error:
        yield key, pattern, f"bad pattern {pattern!r}: {error}"
        return
    try:
        compiled.sub(replacement, "")
    except (re.error, IndexError) as error:
        yield key, replacement, f"bad replacement {replacement!r}: {error}"
