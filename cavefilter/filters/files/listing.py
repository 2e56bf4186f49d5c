"""What the filters for file listings share."""

from __future__ import annotations

from cavefilter.filters.base import NO_BUDGET, Output, Span
from cavefilter.filters.paths import Entry, overview, tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

# Characters of whole paths that a filter may build from a listing that names each folder once.
MOST_PATH_CHARS = 20_000_000
_SMALLEST_SHARE = 60
# Fewer entries than this are counted at a glance.
_COUNT_FROM = 20
_ORDER_LETTERS = {"ls": "tSrXvUcuf", "tree": "tcrvU", "sort": "nrkhgVtM"}


def sharing_budget(compact: Callable[[Output], list[Span]], output: Output) -> list[Span]:
    """Run a filter so that the budget holds for all its spans together, not for each."""

    def run(start: int, end: int, budget: int) -> list[Span]:
        return [span.copy(start) for span in compact(output.part(output.lines[start:end], budget))]

    whole = compact(output)
    if len(whole) < 2 or not output.may_cut:
        return whole
    if any(span.cut for span in whole):
        whole = run(0, len(output.lines), NO_BUDGET)
    if output.fits([line for span in whole for line in span.lines]):
        return whole
    sizes = [sum(map(len, span.lines)) + 1 for span in whole]
    total = sum(sizes)
    shared = []
    for span, size in zip(whole, sizes, strict=True):
        share = max(output.budget * size // total, min(output.budget, _SMALLEST_SHARE))
        shared += run(span.start, span.end, share) or [span]
    return shared


def with_count(output: Output, spans: list[Span], number: int) -> list[Span]:
    """Adds the number of entries, if one span is all that one command listed."""
    is_whole = [(span.start, span.end) for span in spans] == [(0, len(output.lines))]
    if is_whole and len(output.commands) == 1 and number >= _COUNT_FROM:
        spans[0].lines.append(f"({number} entries)")
    return spans


def order_was_asked(output: Output) -> bool:
    for name, *words in filter(None, output.commands):
        if name == "tac":
            return True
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
    may_cut = output.may_cut and len(entries) > 1
    # Each entry takes two characters at least, so a huge tree need not be built to be refused.
    if not may_cut or 2 * len(entries) <= output.max_size:
        lines = tree(entries, keep_order)
        if not may_cut or output.fits(lines):
            return Span(start, end, lines)
    return Span(start, end, overview(entries, output.max_size, order_was_asked(output)), cut=True)
