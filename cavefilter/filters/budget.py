"""The one way to fit a budget: rank what could be shown, then show as much of it as fits."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence


def size_of(lines: Iterable[str]) -> int:
    """Return the size of `lines` in bytes, each with its line break."""
    return len("\n".join([*lines, ""]).encode(errors="replace"))


def most_that_fit(count: int, render: Callable[[int], Iterable[str]], max_bytes: float) -> int:
    """Return how many of `count` ranked items fit, where `render(n)` shows the first n.

    The rendering is measured whole, so its headings and markers are paid for.
    """
    low, high = 0, count
    while low < high:
        # Doubling first keeps the work in proportion to what fits, however much does not.
        middle = min((low + high + 1) // 2, 2 * low + 16)
        if size_of(render(middle)) <= max_bytes:
            low = middle
        else:
            high = middle - 1
    return low


def first_lines(lines: Sequence[str], max_bytes: float) -> list[str]:
    """Return as many of `lines` as fit, from the first on."""
    return list(lines[: most_that_fit(len(lines), lambda count: lines[:count], max_bytes)])


def in_turns(groups: Iterable[Sequence[int]]) -> list[int]:
    """Rank the first of every group before the second of any: [1, 2], [7, 8] gives 1, 7, 2, 8."""
    turns = [(turn, item) for group in groups for turn, item in enumerate(group)]
    return [item for _, item in sorted(turns, key=lambda pair: pair[0])]


def ends_first(items: Sequence[int]) -> list[int]:
    """Rank both ends before the middle: the first is often the cause, and the last the summary."""
    return [items[at // 2 if at % 2 == 0 else -1 - at // 2] for at in range(len(items))]


def clip(text: str, chars: int) -> str:
    """Shorten a long line in the middle, as its end often gives the cause."""
    return text if len(text) <= chars else f"{text[: chars * 2 // 3]}…{text[-chars // 3 :]}"
