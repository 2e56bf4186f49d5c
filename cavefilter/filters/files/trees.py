"""Takes the drawn lines out of the trees that `tree` and package managers print.

├── app.py         ->  app.py lib/tax.py
└── lib
    └── tax.py

├─┬ express@4.1.0  ->   express@4.1.0
│ ├── qs@6.0.0           qs@6.0.0 vary@1.1.2
│ └── vary@1.1.2        zod@3.0.0
└── zod@3.0.0
"""

import re
from itertools import groupby, pairwise
from math import gcd

from cavefilter.filters.base import Output, Span, grouped, recognised
from cavefilter.filters.paths import MOST_PATH_CHARS, listed, order_was_asked

_BRANCH = re.compile(r"((?:[│| ][ \xa0]{2} ){0,60})(?:[├└]──|[|`]--) (.+)")
_REPORT = re.compile(r"\d+ director(?:y|ies)(?:, \d+ files?)?")

# Without a UTF-8 locale npm draws in ASCII. cargo puts a heading such as `[build-dependencies]`
# where a branch would start.
_PACKAGE = re.compile(
    r"([│| ]*+)(?:(?:[├└]─++┬?|[+`|]--) (\S.*)|(?<=[│| ]{4})(\[[a-z]+-dependencies\]))$"
)
# Any other leaf, such as one that is invalid, missing or extraneous, keeps its own line.
_NPM_LEAF = re.compile(r"(UNMET OPTIONAL DEPENDENCY )?(@?[\w./-]++@[\w.^~<>=*+-]++)( deduped)?")


def folders(output: Output) -> list[Span]:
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
    """Paths from the root. None for a fragment, or where lines hold more than a name and a size."""
    entries = []
    folders: list[str] = []
    size = 0
    for index, (depth, text) in enumerate(nodes):
        # As with -s, -h and --du.
        sized = re.fullmatch(r"\[ *+([\d.]++[KMGTP]?)\]  (.+)", text)
        name, arrow, target = (sized[2] if sized else text).partition(" -> ")
        note = " ".join(filter(None, [sized and sized[1], arrow and f"-> {target}"]))
        has_children = index + 1 < len(nodes) and nodes[index + 1][0] > depth
        if depth > len(folders) or "/" in name[:-1] or (arrow and has_children):
            return None
        if (name.startswith("[") and "]  " in name) or "  [" in name or name.startswith('"'):
            return None
        del folders[depth:]
        if has_children:
            folders.append(name.removesuffix("/") + "/")
        if note or not has_children:
            entries.append(("".join(folders) + name * (not has_children), note))
            if (size := size + len(entries[-1][0])) > MOST_PATH_CHARS:
                return None
    return entries


def dependencies(output: Output) -> list[Span]:
    rows = [_PACKAGE.match(line) for line in output.lines]
    step = gcd(4, *(len(row[1]) for row in rows if row))
    spans = []
    for start, end, run in recognised(rows):
        nodes = [(len(row[1]) // step + 1, row[2] or row[3]) for row in run]
        # The last row may have children that `head` cut off.
        is_leaf = [after <= depth for (depth, _), (after, _) in pairwise(nodes)] + [False]
        lines = []
        siblings = groupby(
            zip(nodes, is_leaf, strict=True),
            key=lambda pair: (pair[0][0], pair[1] and bool(_NPM_LEAF.fullmatch(pair[0][1]))),
        )
        for (depth, are_leaves), group in siblings:
            names = [name for (_, name), _ in group]
            lines += [
                " " * depth + line for line in (_side_by_side(names) if are_leaves else names)
            ]
        spans.append(Span(start, end, lines))
    return spans


def _side_by_side(leaves: list[str]) -> list[str]:
    """A line for each state."""
    found = filter(None, map(_NPM_LEAF.fullmatch, leaves))
    states = grouped((((leaf[1] or "") + (leaf[3] or "")).strip(), leaf) for leaf in found)
    return [
        f"{state}: " * bool(state) + " ".join(leaf[2] for leaf in same) if same[1:] else same[0][0]
        for state, same in states.items()
    ]
