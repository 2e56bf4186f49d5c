"""What the filters for file listings share."""

from __future__ import annotations

from cavefilter.filters.base import Output, Span
from cavefilter.filters.paths import overview, tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cavefilter.filters.paths import Entry

_ORDER_LETTERS = {"ls": "tSrXvUcuf", "tree": "tcrvU", "sort": "nrkhgVtM"}


def order_was_asked(output: Output) -> bool:
    for name, *words in filter(None, output.commands):
        for word in words:
            if word.startswith(("--sort", "--reverse")):
                return True
            if (
                word[:1] == "-"
                and word[:2] != "--"
                and set(word) & set(_ORDER_LETTERS.get(name, ""))
            ):
                return True
    return False


def listed(
    output: Output, start: int, end: int, entries: Sequence[Entry], keep_order: bool
) -> Span:
    """The entries as a tree, or as an overview if that is over the budget."""
    lines = tree(entries, keep_order)
    if not output.may_cut or output.fits(lines) or len(entries) < 2:
        return Span(start, end, lines)
    return Span(start, end, overview(entries, output.fits, order_was_asked(output)), cut=True)
