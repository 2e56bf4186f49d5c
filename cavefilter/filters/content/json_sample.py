"""Thins out very large arrays. Failures, outliers, rare values, both ends and the count stay."""

from __future__ import annotations

import re

from cavefilter.filters.base import counted, left_out
from cavefilter.filters.content import variety
from cavefilter.filters.content.json_render import fields, inline
from cavefilter.filters.content.json_tree import Gap, Items, Members, is_closed, like

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from cavefilter.filters.content.json_render import Column
    from cavefilter.filters.content.json_tree import Node

_FEWEST = 40
_MOST_CATEGORIES = 50
_MOST_LISTED = 8
_EMPTY = ("null", "false", "0", '""', "[]", "{}")
_SAYS_OK = re.compile(r"(?i)(?:^|[._]|is)(?:ok|success(?:ful)?|passed|healthy|valid|ready)$")
_EXIT_CODE = re.compile(r"(?i)(?:exit|return)_?(?:code|status)$")
_STATUS = re.compile(r"(?i)(?:status|code)$")
_NUMBER = re.compile(r"-?\d[\d.eE+-]*")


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
        if isinstance(node, str):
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
            parts = node if isinstance(node, Items) else (part for pair in node for part in pair)
            self._sizes[id(node)] = node, 2 + sum(map(self._size, parts))
        return self._sizes[id(node)][1]

    def _sampled(self, items: Items, room: int, name: str) -> Members | Items:
        texts = [inline(item) for item in items]
        size = sum(map(len, texts))
        if size <= max(room, self._room // 10):
            return items
        shapes: dict[str, int] = {}
        for at, text in enumerate(texts):
            shapes.setdefault(variety.template(text), at)
        distinct = len(shapes) / len(items)
        if distinct > 0.3 and self._only_repetitive:
            return items
        columns = _columns(items, texts)
        keep = {0, 1, 2, len(items) - 2, len(items) - 1, *_notable(columns, len(items))}
        affordable = room * len(items) // size
        # The more alike the items are, the less a further one tells.
        wanted = int(affordable * (0.15 + 0.85 * distinct))
        keep.update(variety.spread(list(shapes.values()), affordable))
        keep.update(variety.spread(list(range(len(items))), wanted - len(keep)))
        if len(keep) > 0.7 * len(items):
            return items
        self.summaries.append(_summary(name, len(items), columns))
        return like(items, list(_with_gaps(items, keep)))


def _columns(items: Items, texts: list[str]) -> dict[Column, dict[int, str]]:
    columns: dict[Column, dict[int, str]] = {}
    for at, item in enumerate(items):
        row = {("value", 0): texts[at]}
        if isinstance(item, Members) and is_closed(item):
            row = fields(item)
        elif isinstance(item, Items) and len(item) <= _MOST_CATEGORIES:
            row = {(f"[{place}]", 0): inline(cell) for place, cell in enumerate(item)}
        for column, value in row.items():
            columns.setdefault(column, {})[at] = value
    return columns


def _groups(values: dict[int, str]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for at, value in values.items():
        groups.setdefault(value, []).append(at)
    return groups


def _notable(columns: dict[Column, dict[int, str]], total: int) -> Iterator[int]:
    few = max(total // 50, 2)
    for (name, _), values in columns.items():
        groups = _groups(values)
        for value, places in groups.items():
            if _is_failure(name, value):
                yield from places
            elif len(groups) <= min(_MOST_CATEGORIES, len(values) // 4):
                yield from places[: 5 if len(places) <= few else 1]
        yield from variety.outliers({at: v for at, v in values.items() if _NUMBER.fullmatch(v)})
        # With a key of its own in each item, no key is rare.
        if len(columns) < total or len(values) > 1:
            absent = [at for at in range(total) if at not in values] if len(values) > few else []
            yield from (rare[0] for rare in (list(values), absent) if rare)
        kinds = _groups({at: "0" if _NUMBER.fullmatch(v) else v[0] for at, v in values.items()})
        yield from (at for places in kinds.values() if len(places) <= few for at in places[:5])


def _is_failure(name: str, value: str) -> bool:
    if value in _EMPTY:
        return value == "false" and bool(_SAYS_OK.search(name))
    if value.lstrip("-").isdigit():
        if _EXIT_CODE.search(name) or (_STATUS.search(name) and len(value) == 3 and value >= "400"):
            return True
        # The numbers that pino and bunyan give to errors.
        if name == "level" and value in ("50", "60"):
            return True
    return bool(variety.FAILURE.search(name) or variety.FAILURE.search(value))


def _with_gaps(items: Items, keep: set[int]) -> Iterator[Node]:
    previous = -1
    for at in sorted(keep):
        if missing := at - previous - 1:
            gap = Gap(left_out(counted(missing, "item")))
            gap.count_left_out = missing
            yield gap
        yield items[at]
        previous = at


def _summary(name: str, total: int, columns: dict[Column, dict[int, str]]) -> str:
    """Counts over every item, because a sample misleads whoever counts in it."""
    parts = []
    for (column, _), values in columns.items():
        if len(values) * 2 <= total:
            continue
        groups = _groups(values)
        if len(groups) <= _MOST_LISTED and max(map(len, groups)) <= 40:
            parts.append(f"{column} " + ", ".join(f"{v} ×{len(at)}" for v, at in groups.items()))
        elif all(map(_NUMBER.fullmatch, groups)):
            parts.append(f"{column} {min(groups, key=float)} to {max(groups, key=float)}")
    about = ": " + "; ".join(parts[:20]) if parts else ""
    return f"[{name + ' has ' if name else ''}{total} items in all{about}]"
