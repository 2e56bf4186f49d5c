"""Thins out very large arrays. Failures, outliers, rare outcomes and both ends stay."""

from __future__ import annotations

from collections.abc import Iterator

from cavefilter.filters import similar
from cavefilter.filters.base import counted, left_out
from cavefilter.filters.content.json_render import inlined
from cavefilter.filters.content.json_survey import GAP_CHARS, Survey, columns_of
from cavefilter.filters.content.json_tree import (
    Gap,
    Items,
    Members,
    Node,
    are_literals,
    is_closed,
    like,
    unpacked,
)
from cavefilter.filters.outliers import spread

_FEWEST = 40
_MOST_COMPARED = 5000


class Sampler:
    def __init__(self, room: int, only_repetitive: bool) -> None:
        # Characters for the whole document.
        self._room = room
        self._only_repetitive = only_repetitive
        # By id. Holding the node keeps that id its own.
        self._sizes: dict[int, tuple[Node, int]] = {}
        # One line for each array that was thinned, about all of its items.
        self.summaries: list[str] = []

    def thinned(self, node: Node, share: float = 1.0, name: str = "") -> Node:
        """`share` is the part of the room that this node may use."""
        if isinstance(node, str) or _is_flat(node):
            return node
        if isinstance(node, Items) and len(node) >= _FEWEST:
            node = self._sampled(node, int(self._room * share), name)
        children = [value for _, value in node] if isinstance(node, Members) else node
        sizes = list(map(self._size, children))
        unit = share / max(sum(sizes), 1)
        if isinstance(node, Items):
            pairs = zip(node, sizes, strict=True)
            return like(node, [self.thinned(item, unit * size, name) for item, size in pairs])
        members = zip(node, sizes, strict=True)
        return like(node, [(k, self.thinned(v, unit * size, k)) for (k, v), size in members])

    def _size(self, node: Node) -> int:
        """About its minified length, measured once however deep it lies."""
        if isinstance(node, str):
            return len(node) + 1
        if id(node) not in self._sizes:
            if isinstance(node, Items) and are_literals(node):
                return 2 + len(node) + sum(map(len, node))
            parts = node if isinstance(node, Items) else (part for pair in node for part in pair)
            self._sizes[id(node)] = node, 2 + sum(map(self._size, parts))
        return self._sizes[id(node)][1]

    def _sampled(self, items: Items, room: int, name: str) -> Members | Items:
        texts = inlined(items)
        size = sum(map(len, texts))
        if size <= max(room, self._room // 10):
            return items
        shapes: dict[str, int] = {}
        compared = range(0, len(texts), len(texts) // _MOST_COMPARED | 1)
        for at in compared:
            shapes.setdefault(similar.template(texts[at]), at)
        distinct = len(shapes) / len(compared)
        if distinct > 0.3 and self._only_repetitive:
            return items
        whole = texts if is_closed(items[-1]) else texts[:-1]
        survey = Survey(columns_of(whole), whole, room // 2)
        keep = {0, 1, 2, len(items) - 2, len(items) - 1, *survey.keep}
        # Each item that is shown brings a marker with it.
        affordable = room * len(items) // (size + GAP_CHARS * len(items))
        # The more alike the items are, the less a further one tells.
        wanted = int(affordable * (0.15 + 0.85 * distinct))
        keep.update(spread(list(shapes.values()), affordable))
        keep.update(spread(range(len(items)), wanted - len(keep)))
        if len(keep) > 0.7 * len(items):
            return items
        about = survey.summary(keep)
        total = f"{len(whole)} items in all" if items.closed else f"{len(whole)} whole items so far"
        self.summaries.append(
            f"[{name + ' has ' if name else ''}{total}{': ' * bool(about)}{about}]"
        )
        return like(items, list(_with_gaps(items, keep)))


def _is_flat(node: Members | Items) -> bool:
    return isinstance(node, Members) and all(isinstance(value, str) for _, value in node)


def _with_gaps(items: Items, keep: set[int]) -> Iterator[Node]:
    previous = -1
    for at in sorted(keep):
        if missing := at - previous - 1:
            gap = Gap(left_out(counted(missing, "item")))
            gap.count_left_out = missing
            yield gap
        yield unpacked(items[at])
        previous = at
