"""What the filters for file listings share."""

from __future__ import annotations

from cavefilter.filters.base import Output, Span
from cavefilter.filters.paths import overview, tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cavefilter.filters.paths import Entry

_VIEWERS = ("cat", "head", "tail", "sed", "awk", "jq", "nl", "tac", "bat", "less", "more")
_ORDER_LETTERS = {"ls": "tSrXvUcuf", "tree": "tcrvU", "sort": "nrkhgVtM"}


def shows_text(output: Output) -> bool:
    """Whether some lines may be a file's own, which can look like anything and must stay exact."""
    for name, *words in filter(None, output.commands):
        operands = [word for word in words if word[:1] not in "-+" and not word.isdigit()]
        edits = name == "sed" and any(word.startswith("-i") for word in words)
        if name in _VIEWERS and not edits and len(operands) > (name in ("sed", "awk", "jq")):
            return True
        if [name, *words[:1]] == ["git", "show"] and any(":" in word for word in operands):
            return True
    return False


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
