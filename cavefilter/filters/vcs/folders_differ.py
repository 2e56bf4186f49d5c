"""Names the two folders of `diff -rq` once, and not on every line.

Files old/a and new/a differ  ->  Files in old/ and new/ differ: a b c
Files old/b and new/b differ
Files old/c and new/c differ
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span, recognised
from cavefilter.filters.paths import labelled, shared_tail

_ONLY_IN = re.compile(r"Only in ([^:]+): ([^/]+)")
_DIFFER = re.compile(r"Files (\S+) and (\S+) differ")


def compact(output: Output) -> list[Span]:
    spans = []
    for start, end, entries in recognised(map(_entry, output.lines)):
        if len(entries) > 2:
            groups: dict[str, list[str]] = {}
            for label, path in entries:
                groups.setdefault(label, []).append(path)
            lines = [line for label, paths in groups.items() for line in labelled(label, paths)]
            spans.append(Span(start, end, lines))
    return spans


def _entry(line: str) -> tuple[str, str] | None:
    if match := _ONLY_IN.fullmatch(line):
        return "Only on one side:", f"{match[1].removesuffix('/')}/{match[2]}"
    if not (match := _DIFFER.fullmatch(line)):
        return None
    old, new = match[1].split("/"), match[2].split("/")
    if not (shared := shared_tail(old, new)):
        return None
    label = f"Files in {'/'.join(old[:-shared])}/ and {'/'.join(new[:-shared])}/ differ:"
    return label, "/".join(old[-shared:])
