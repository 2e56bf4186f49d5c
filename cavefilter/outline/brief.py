"""What to show of a file when its whole text would cost too much."""

from dataclasses import replace

from cavefilter.outline import Outline, OutlineError
from cavefilter.outline.files import SUFFIXES_WITHOUT_GRAMMAR, by_indentation, describe

LONGEST_CHARS = 6_000
_RUNS = 30
_NAME_CHARS = 60


def brief(path: str, text: str) -> str | None:
    """An outline with line ranges, or a summary of a lock, minified or generated file.

    It has at most LONGEST_CHARS characters. None if nothing useful is known.
    """
    try:
        found = _described(path, text)
    except OutlineError:
        return None
    if len(found.symbols) < 2 and not found.notices:
        return None
    shown = "\n".join(_fitted(found, path) if found.symbols else found.layout(path))
    return shown if len(shown) <= min(LONGEST_CHARS, len(text)) else None


def _described(path: str, text: str) -> Outline:
    try:
        return describe(path, text.encode(errors="replace"))
    except OutlineError:
        if not path.lower().endswith(SUFFIXES_WITHOUT_GRAMMAR):
            raise
    except ImportError:  # the outline extra is not installed
        pass
    return by_indentation(text)


def _fitted(outline: Outline, path: str) -> list[str]:
    """The fullest form that fits. Each says what it leaves out."""
    symbols = outline.symbols
    outline = outline if _fits(outline.layout(path)) else _without_docs(outline)
    for depth in range(max((symbol.depth for symbol in symbols), default=0) + 1, 0, -1):
        hidden = sum(symbol.depth >= depth for symbol in symbols)
        lines = outline.layout(path, depth)
        lines += [f"[{hidden:,} nested entries left out]"] if hidden else []
        # One class, or one title, that spans the file is no guide to it.
        if _fits(lines) and (not hidden or len(symbols) - hidden >= _RUNS // 3):
            return lines
    size = -(-len(symbols) // _RUNS)
    runs = []
    for start in range(0, len(symbols), size):
        run = symbols[start : start + size]
        ends = " … ".join(one.signature[:_NAME_CHARS] for one in (run[0], run[-1]))
        is_last = start + size >= len(symbols)
        last = max(outline.lines if is_last else symbols[start + size].first - 1, run[-1].first)
        runs.append(run[0]._replace(last=last, depth=0, signature=ends, doc=""))
    note = f"[{len(symbols):,} entries, in runs of up to {size}: the first and last of each]"
    return [*replace(outline, symbols=runs).layout(path), note]


def _without_docs(outline: Outline) -> Outline:
    return replace(outline, symbols=[symbol._replace(doc="") for symbol in outline.symbols])


def _fits(lines: list[str]) -> bool:
    return len("\n".join(lines)) <= LONGEST_CHARS
