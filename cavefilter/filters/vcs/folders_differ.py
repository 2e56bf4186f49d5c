"""`diff -rq`: the two folders are named once, not on every line."""

from __future__ import annotations

import re
from itertools import groupby

from cavefilter.filters.base import Output, Span
from cavefilter.filters.paths import labelled

_ONLY_IN = re.compile(r"Only in ([^:]+): ([^/]+)")
_DIFFER = re.compile(r"Files (\S+) and (\S+) differ")


def compact(output: Output) -> list[Span]:
    spans, start = [], 0
    for is_known, run in groupby(map(_entry, output.lines), key=bool):
        items = list(run)
        if is_known and len(items) > 2:
            groups: dict[str, list[str]] = {}
            for label, path in filter(None, items):
                groups.setdefault(label, []).append(path)
            lines = [line for label, paths in groups.items() for line in labelled(label, paths)]
            spans.append(Span(start, start + len(items), lines))
        start += len(items)
    return spans


def _entry(line: str) -> tuple[str, str] | None:
    if match := _ONLY_IN.fullmatch(line):
        return "Only on one side:", f"{match[1].removesuffix('/')}/{match[2]}"
    if not (match := _DIFFER.fullmatch(line)):
        return None
    old, new = match[1].split("/"), match[2].split("/")
    shared: list[str] = []
    while min(len(old), len(new)) > 1 and old[-1] == new[-1]:
        shared.insert(0, old.pop())
        del new[-1]
    label = f"Files in {'/'.join(old)}/ and {'/'.join(new)}/ differ:"
    return (label, "/".join(shared)) if shared else None
