"""Puts the names from `git branch` and `git worktree list` side by side.

* main   ->  * main
  cart        cart login tax
  login
  tax
"""

from __future__ import annotations

import re
from itertools import groupby

from cavefilter.filters.base import Output, Span
from cavefilter.filters.command_line import shows_text
from cavefilter.filters.files.listing import listed

_OTHER_BRANCH = re.compile(r"  [\w][^\s~^:?*\[\\]{0,250}")
_WORKTREE = re.compile(r"(/\S++) ++([0-9a-f]{7,40} (?:\[\S+\]|\(detached HEAD\))(?: \w+)?)")


def compact(output: Output) -> list[Span]:
    if shows_text(output):
        return []
    spans, start = [], 0
    for kind, run in groupby(map(_entry, output.lines), key=lambda item: item[0]):
        entries = [entry for _, entry in run]
        if kind and output.ran("git", kind) and len(entries) > 2:
            span = listed(output, start, start + len(entries), entries, keep_order=True)
            if kind == "branch":
                # Set off from the current branch and those in other worktrees, which have marks.
                span.lines = [" " + line for line in span.lines]
            spans.append(span)
        start += len(entries)
    return spans


def _entry(line: str) -> tuple[str, tuple[str, str]]:
    """The subcommand that prints such a line, the name in it, and what is said about that."""
    if match := _WORKTREE.fullmatch(line):
        return "worktree", (match[1], match[2])
    return "branch" if _OTHER_BRANCH.fullmatch(line) else "", (line[2:], "")
