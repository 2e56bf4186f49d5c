"""The outline that the read guard shows in place of a large file, shortened to a fixed size."""

import math
from dataclasses import replace

from cavefilter.outline import Outline, OutlineError
from cavefilter.outline.files import SUFFIXES_WITHOUT_GRAMMAR, by_indentation, describe

LONGEST_CHARS = 6_000
_MAX_GROUPS = 30
_NAME_CHARS = 60


def brief(path: str, text: str) -> str | None:
    """Return an outline with line ranges, or a summary of a lock, minified or generated file.

    It has at most LONGEST_CHARS characters. The result is None if it would be of no use.
    """
    try:
        found = _outline_of(path, text)
    except OutlineError:
        return None
    if len(found.symbols) < 2 and not found.notices:
        return None
    shown = "\n".join(_render_to_fit(found, path) if found.symbols else found.render(path))
    return shown if len(shown) <= min(LONGEST_CHARS, len(text)) else None


def _outline_of(path: str, text: str) -> Outline:
    """Parse the file, or go by its indentation if it is code for which we have no parser."""
    try:
        return describe(path, text.encode(errors="replace"))
    except OutlineError:
        if not path.lower().endswith(SUFFIXES_WITHOUT_GRAMMAR):
            raise
    except ImportError:  # the outline extra is not installed
        pass
    return by_indentation(text)


def _render_to_fit(outline: Outline, path: str) -> list[str]:
    """Render as much of the outline as fits, with a note of the entries left out.

    Doc lines are dropped first, then nested entries. The last resort is one line for each group of
    consecutive entries.
    """
    symbols = outline.symbols
    outline = outline if _fits(outline.render(path)) else _without_docs(outline)
    for depth in range(max((symbol.depth for symbol in symbols), default=0) + 1, 0, -1):
        hidden = sum(symbol.depth >= depth for symbol in symbols)
        lines = outline.render(path, depth)
        lines += [f"[{hidden:,} nested entries left out]"] if hidden else []
        # A few top-level entries, such as one class, say too little about where things are.
        if _fits(lines) and (not hidden or len(symbols) - hidden >= _MAX_GROUPS // 3):
            return lines
    size = math.ceil(len(symbols) / _MAX_GROUPS)
    groups = []
    for start in range(0, len(symbols), size):
        group = symbols[start : start + size]
        ends = " … ".join(one.signature[:_NAME_CHARS] for one in (group[0], group[-1]))
        is_last = start + size >= len(symbols)
        last = max(outline.lines if is_last else symbols[start + size].first - 1, group[-1].first)
        groups.append(group[0]._replace(last=last, depth=0, signature=ends, doc=""))
    note = f"[{len(symbols):,} entries, in runs of up to {size}: the first and last of each]"
    return [*replace(outline, symbols=groups).render(path), note]


def _without_docs(outline: Outline) -> Outline:
    return replace(outline, symbols=[symbol._replace(doc="") for symbol in outline.symbols])


def _fits(lines: list[str]) -> bool:
    return len("\n".join(lines)) <= LONGEST_CHARS
