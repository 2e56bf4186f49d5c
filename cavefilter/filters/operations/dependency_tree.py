"""Indents a package manager's tree of dependencies by one space a level, in place of drawn lines.

├─┬ express@4.1.0  ->   express@4.1.0
│ ├── qs@6.0.0           qs@6.0.0 vary@1.1.2
│ └── vary@1.1.2        zod@3.0.0
└── zod@3.0.0
"""

from __future__ import annotations

import re
from itertools import groupby, pairwise
from math import gcd

from cavefilter.filters.base import Output, Span, recognised

# Without a UTF-8 locale npm draws in ASCII. cargo puts a heading such as `[build-dependencies]`
# where a branch would start.
_ROW = re.compile(
    r"([│| ]*+)(?:(?:[├└]─++┬?|[+`|]--) (\S.*)|(?<=[│| ]{4})(\[[a-z]+-dependencies\]))$"
)
# Any other leaf, such as one that is invalid, missing or extraneous, keeps its own line.
_NPM_LEAF = re.compile(r"(UNMET OPTIONAL DEPENDENCY )?(@?[\w./-]++@[\w.^~<>=*+-]++)( deduped)?")


def compact(output: Output) -> list[Span]:
    rows = [_ROW.match(line) for line in output.lines]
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
    states: dict[str, list[re.Match[str]]] = {}
    for leaf in filter(None, map(_NPM_LEAF.fullmatch, leaves)):
        states.setdefault(((leaf[1] or "") + (leaf[3] or "")).strip(), []).append(leaf)
    return [
        f"{state}: " * bool(state) + " ".join(leaf[2] for leaf in same) if same[1:] else same[0][0]
        for state, same in states.items()
    ]
