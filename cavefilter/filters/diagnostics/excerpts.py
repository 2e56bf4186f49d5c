"""Reads the source excerpts that tools print below a message."""

from __future__ import annotations

import re

from cavefilter.filters.diagnostics.model import CONTEXT, REMARK, SOURCE, Excerpt

_UNDERLINE = re.compile(r"[ \t~]*+\^[ \t~^]*+")
_NUMBERED = re.compile(r"(?:>? *+\d++ ++[|+~-]|\+\+\+ \||  ++[+-]|\.\.\.)(?: |$|\+)")
_MARGIN = re.compile(r" ++\|(.*)")
_DRAWING = " \t|^~-_+/"


def is_underline(lines: list[str], index: int) -> bool:
    return index < len(lines) and _UNDERLINE.fullmatch(lines[index]) is not None


def underlined(lines: list[str], index: int, has_column: bool) -> tuple[Excerpt, int]:
    """A source line with a caret line below it. The caret adds nothing to a column number."""
    if not is_underline(lines, index + 1):
        return [], index
    return [(SOURCE, line) for line in lines[index : index + 2 - has_column]], index + 2


def indented(lines: list[str], index: int, indent: str) -> int:
    """Where the run of lines that start with `indent` ends."""
    while index < len(lines) and lines[index].startswith(indent) and lines[index].strip():
        index += 1
    return index


def in_frame(line: str) -> bool:
    return bool(_NUMBERED.match(line) or _MARGIN.match(line))


def frame(lines: list[str], index: int) -> tuple[Excerpt, int]:
    """The `12 | source` frame of gcc, rustc and ruff. Underlines stay if they carry labels."""
    end = index
    while end < len(lines) and in_frame(lines[end]):
        end += 1
    block = lines[index:end]
    margins = [found[1] if (found := _MARGIN.match(line)) else None for line in block]
    if all(margin is None for margin in margins):
        return [], index
    labelled = any(margin and margin.strip(_DRAWING) for margin in margins)
    excerpt = []
    for line, margin, below in zip(block, margins, [*margins[1:], None], strict=False):
        if margin is None:
            excerpt.append((SOURCE if below and below.strip() else CONTEXT, line))
        elif margin.strip(_DRAWING):
            excerpt.append((REMARK, line))
        elif labelled and margin.strip():
            excerpt.append((SOURCE, line))
    return excerpt, end


def as_context(excerpt: Excerpt) -> Excerpt:
    return [(CONTEXT, line) for _, line in excerpt]
