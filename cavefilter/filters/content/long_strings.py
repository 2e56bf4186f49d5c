"""Names a long path, URL, id or phrase that an output repeats, and spells it out once."""

from __future__ import annotations

from cavefilter.filters.base import Span
from cavefilter.filters.content.source import protected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cavefilter.filters.base import Output

_SMALLEST = 400
_SHORTEST_WORD = 24
_LONGEST_LINE = 2000


def compact(output: Output) -> list[Span]:
    lines = output.lines
    if not _may_gain(lines):
        return []
    fixed = protected(lines)
    once = [
        line if stays else _without_echo(line) for line, stays in zip(lines, fixed, strict=True)
    ]
    short = abbreviated(once, fixed)
    # The legend comes first, and then every line.
    legend = len(short) - len(lines)
    changed = [at for at, line in enumerate(lines) if line != short[legend + at]]
    if len(changed) < 3:
        return []
    start, end = changed[0], changed[-1] + 1
    return [Span(start, end, short[:legend] + short[legend + start : legend + end])]


def _without_echo(line: str) -> str:
    """As when a tool copies each file to the same path under another root."""
    before, arrow, path = line.rpartition(" -> ")
    is_echo = len(path) >= _SHORTEST_WORD and "/" in path and f" {before}".endswith(f" {path}")
    return f"{before}{arrow}[same]" if is_echo else line


def abbreviated(lines: list[str], fixed: Sequence[bool] = (), phrases: bool = True) -> list[str]:
    """A legend and then the lines, or `lines` itself. Those marked in `fixed` stay as they are."""
    free = [
        at
        for at, line in enumerate(lines)
        if len(line) <= _LONGEST_LINE and not (fixed and fixed[at])
    ]
    if not _may_gain([lines[at] for at in free]):
        return lines
    from cavefilter.filters.content.naming import name_strings

    legend, named = name_strings([lines[at] for at in free], "\n".join(lines), phrases)
    if not legend:
        return lines
    changed = dict(zip(free, named, strict=True))
    return legend + [changed.get(at, line) for at, line in enumerate(lines)]


def _may_gain(lines: Sequence[str]) -> bool:
    """A quick look, so that most outputs never load `re`."""
    if sum(map(len, lines)) < _SMALLEST:
        return False
    words = [word for line in lines for word in line.split() if len(word) >= _SHORTEST_WORD]
    return len(words) >= 4
