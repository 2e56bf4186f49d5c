"""Replaces the drawing that `tree` prints with lists of names.

├── app.py      ->  app.py lib/tax.py
└── lib
    └── tax.py
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span, recognised
from cavefilter.filters.files.listing import MOST_PATH_CHARS, listed, order_was_asked

_BRANCH = re.compile(r"((?:[│| ][ \xa0]{2} ){0,60})(?:[├└]──|[|`]--) (.+)")
_REPORT = re.compile(r"\d+ director(?:y|ies)(?:, \d+ files?)?")


def compact(output: Output) -> list[Span]:
    # Package managers draw their dependencies with the same lines.
    if not output.ran("tree") and not any(map(_REPORT.fullmatch, output.lines)):
        return []
    return [
        _span(output, start, [(len(match[1]) // 4, match[2]) for match in branches])
        for start, _, branches in recognised(map(_BRANCH.fullmatch, output.lines))
    ]


def _span(output: Output, start: int, nodes: list[tuple[int, str]]) -> Span:
    end = start + len(nodes)
    entries = _leaves(nodes)
    if entries is None:
        return Span(start, end, [" " + "  " * depth + name for depth, name in nodes])
    return listed(output, start, end, entries, order_was_asked(output))


def _leaves(nodes: list[tuple[int, str]]) -> list[tuple[str, str]] | None:
    """Paths from the root. None for a fragment, or where lines hold more than a name."""
    entries = []
    folders: list[str] = []
    size = 0
    for index, (depth, text) in enumerate(nodes):
        name, arrow, target = text.partition(" -> ")
        has_children = index + 1 < len(nodes) and nodes[index + 1][0] > depth
        if depth > len(folders) or "/" in name[:-1] or (arrow and has_children):
            return None
        if (name.startswith("[") and "]  " in name) or "  [" in name or name.startswith('"'):
            return None
        del folders[depth:]
        if has_children:
            folders.append(name.removesuffix("/") + "/")
        else:
            entries.append(("".join(folders) + name, f"-> {target}" if arrow else ""))
            if (size := size + len(entries[-1][0])) > MOST_PATH_CHARS:
                return None
    return entries
