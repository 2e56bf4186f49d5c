"""A line, or a few lines, printed again and again."""

from __future__ import annotations

from cavefilter.filters.base import Span
from cavefilter.filters.content.source import Surroundings, is_source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.filters.base import Output

_LONGEST_BLOCK = 30
_LEAST_SAVED = 120
# Source repeats itself too, but not this often.
_TIMES_BEYOND_SOURCE = 50


def compact(output: Output) -> list[Span]:
    lines = output.lines
    if len(set(lines)) > len(lines) - 2:
        return []
    spans = []
    surroundings = Surroundings(lines)
    at = 0
    while at < len(lines):
        size, times = _repetition(lines, at)
        block = lines[at : at + size]
        saved = (sum(map(len, block)) + size) * (times - 1)
        if times < 3 or saved < _LEAST_SAVED:
            # Where nothing is saved here, nothing is saved from a line further on either.
            at += max(size * (times - 2), 1)
            continue
        is_code = sum(map(is_source, block)) * 3 >= size
        if times >= _TIMES_BEYOND_SOURCE or not (
            is_code or surroundings.are_source(at, at + size * times)
        ):
            what = "the line above" if size == 1 else f"the {size} lines above"
            spans.append(Span(at, at + size * times, [*block, f"[{what}, {times} times in all]"]))
        at += size * times
    return spans


def _repetition(lines: list[str], start: int) -> tuple[int, int]:
    """The size of the shortest block at `start` that comes three times or more, and how often."""
    first = lines[start]
    for size in range(1, _LONGEST_BLOCK + 1) if first.strip() else ():
        if start + 3 * size > len(lines):
            break
        if lines[start + size] == first == lines[start + 2 * size]:
            block, times = lines[start : start + size], 1
            while lines[start + times * size : start + (times + 1) * size] == block:
                times += 1
            if times >= 3:
                return size, times
    return 1, 1
