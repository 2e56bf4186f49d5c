"""Splits the lines of an output into runs of one kind."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import TypeVar

    _Item = TypeVar("_Item")


def recognised(items: Iterable[_Item | None]) -> Iterator[tuple[int, int, list[_Item]]]:
    """The start, end and items of each run of lines that were read. Any other line is None."""
    run: list[_Item] = []
    for index, item in enumerate((*items, None)):
        if item is not None:
            run.append(item)
        elif run:
            yield index - len(run), index, run
            run = []
