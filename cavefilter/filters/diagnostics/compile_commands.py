"""The compiler commands that make echoes. Those that differ only in a file name share a line."""

from __future__ import annotations

import re
from itertools import groupby

from cavefilter.filters.base import Output, Span

_COMPILER = re.compile(r"(?:ccache )?(?:\S{0,200}[/-])?(?:g?cc|[gc]\+\+|clang(?:\+\+)?)(?:-\d+)? ")
_SOURCE = re.compile(r"[/ ](([\w-]{1,100})\.(?:c|cc|cpp|cxx|m|mm|S))(?: |$)")
_SLOT = "%"
_FEWEST = 3


def compact(output: Output) -> list[Span]:
    spans = []
    start = 0
    for template, alike in groupby(map(_split, output.lines), lambda parts: parts[0]):
        names = [name for _, name in alike]
        if template and len(names) >= _FEWEST:
            heading = f"[{len(names)} commands, with {_SLOT} as the stem of: {' '.join(names)}]"
            spans.append(Span(start, start + len(names), [heading, template]))
        start += len(names)
    return spans


def _split(line: str) -> tuple[str, str]:
    """The command with a slot for its file's stem, and that file. Any other line gives nothing."""
    is_command = _COMPILER.match(line) and " -c " in line and _SLOT not in line
    source = _SOURCE.search(line) if is_command else None
    if not source:
        return "", ""
    return line.replace(f"{source[2]}.", f"{_SLOT}."), source[1]
