"""Thins out very large arrays. Failures, outliers, rare outcomes and both ends stay.

[7,8,7,7,8, … 9000, … 8,7]  ->  [7,8,7,[408 items left out],9000,[487 items left out],8,7]
                                [901 items in all: value 7 ×450, 8 ×450, 9000 ×1]
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, compress

from cavefilter.filters import similar
from cavefilter.filters.base import counted, grouped, left_out
from cavefilter.filters.content.json_tree import (
    SCALAR,
    STRING,
    Gap,
    Items,
    Members,
    Node,
    are_literals,
    inlined,
    is_closed,
    key_name,
    like,
    unpacked,
)
from cavefilter.filters.failures import has_bad_exit, mentions_failure
from cavefilter.filters.outliers import MOST_NAMED, outliers, outliers_of, spread

_FEWEST = 40
_MOST_COMPARED = 5000

_MOST_CATEGORIES = 50
# More different numbers than this are a range, unless some are rare.
_MOST_LISTED = 12
_MOST_FIELDS = 20
_ROOM_FOR_FAILURES = 5000
# The marker that an item brings with it, where its neighbours are left out.
_GAP_CHARS = 22
_LONGEST_LABEL = 100
_PROBE = 2000
_EMPTY = ("null", "false", "0", '""', "[]", "{}")
_SAYS_OK = re.compile(r"(?i)(?:^|[._]|is)(?:ok|success(?:ful)?|passed|healthy|valid|ready)$")
_STATUS = re.compile(r"(?i)(?:status|code)$")
_ID = re.compile(r"(?i:(?:^|[._])(?:id|name|key|number))$|Id$")
_OTHERS = "other values"

# What leads up to a value, and the value. An empty container counts as one.
_LEAF = re.compile(rf"((?>[\]}},\n]++|[\[{{](?![\]}}])|{STRING}:)*+)({SCALAR}|\[\]|\{{\}})")
_STEP = re.compile(rf"{STRING}|[\[\]{{}},\0]")
_AT_ONCE = 4000
_MOST_CELLS = 50
_LONGEST_NAME = 200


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
        survey = Survey(_columns_of(whole), whole, room // 2)
        keep = {0, 1, 2, len(items) - 2, len(items) - 1, *survey.keep}
        # Each item that is shown brings a marker with it.
        affordable = room * len(items) // (size + _GAP_CHARS * len(items))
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


class Column:
    """A field's values, and the item that each is from."""

    def __init__(self, name: str, places: Sequence[int], values: list[str]) -> None:
        self.name = name
        self.places = places
        self.values = values


class Survey:
    """Finds the items that a sample must hold, and counts the outcomes of all."""

    def __init__(self, columns: list[Column], texts: list[str], room: int) -> None:
        self._columns = columns
        self._texts = texts
        self.keep: set[int] = set()
        # The items of each rare outcome, and what it is called.
        self._rare: list[tuple[str, list[int]]] = []
        self._counts: list[str] = []
        self._background: list[str] = []
        for column in columns:
            self._look_at(column)
        self._rare.sort(key=lambda outcome: len(outcome[1]))
        for _, places in self._rare:
            size = sum(len(texts[at]) + _GAP_CHARS for at in places if at not in self.keep)
            if size <= room:
                room -= size
                self.keep.update(places)

    def summary(self, shown: set[int]) -> str:
        """Counts over every item, because a sample misleads whoever counts in it."""
        parts = [*self._counts, *self._background]
        most = max(_MOST_FIELDS, min(len(self._counts), 3 * _MOST_FIELDS))
        if len(parts) > most:
            parts[most:] = [f"{len(parts) - most} more fields"]
        return "; ".join([*parts, *self._identities(shown)])

    def _look_at(self, column: Column) -> None:
        name, values, total = column.name, column.values, len(self._texts)
        # With a key of its own in each item, no key is rare.
        if len(values) == 1 and len(self._columns) >= total:
            self.keep.update(column.places if _is_failure(name, values[0]) else ())
            return
        numbers = _numbers(values)
        self._presence(column)
        self._keep_failures(column, are_numbers=numbers is not None)
        if numbers is None:
            self._among_numbers(column)
        else:
            self.keep.update(column.places[at] for at in outliers_of(numbers))
        counts = None
        if categories := _categories(values, are_numbers=numbers is not None):
            labels, counts = categories
            self._outcomes(column, labels, counts)
        where = f"{name} (in {len(values)})" if len(values) != total else name
        is_skewed = counts is not None and min(counts.values()) * 4 <= max(counts.values())
        if counts and len(counts) == 1 and values[0] not in counts:
            counts = None  # ids, say, which are all alike
        if counts and (numbers is None or len(counts) <= _MOST_LISTED or is_skewed):
            listed = ", ".join(f"{_clipped(label)} ×{count}" for label, count in counts.items())
            (self._counts if len(counts) > 1 else self._background).append(f"{where} {listed}")
        elif numbers is not None:
            low, high = (values[numbers.index(end(numbers))] for end in (min, max))
            self._background.append(f"{where} {low} to {high}")
        elif where != name:
            self._background.append(where)

    def _keep_failures(self, column: Column, are_numbers: bool) -> None:
        """Every one; of a flood, the first and last of each kind."""
        name = column.name
        if are_numbers and not any(_is_failure(name, code) for code in ("50", "500")):
            return
        bad = {value for value in set(column.values) if _is_failure(name, value)}
        failures = {column.places[at]: column.values[at] for at in _where(column.values, bad)}
        if sum(len(self._texts[at]) + _GAP_CHARS for at in failures) <= _ROOM_FOR_FAILURES:
            self.keep.update(failures)
            return
        for kind in similar.groups(failures):
            self.keep.update((kind[0], kind[-1]))
            self._rare.append((f"{name} like {_clipped(failures[kind[0]])}", kind))

    def _presence(self, column: Column) -> None:
        total = len(self._texts)
        self.keep.update((column.places[0], column.places[-1]))
        if len(column.places) <= similar.RARE * total:
            self._rare.append((column.name, sorted(set(column.places))))
        elif len(column.places) < total:
            absent = sorted(set(range(total)).difference(column.places))
            self.keep.update(absent[:1])
            if len(absent) <= similar.RARE * total:
                self._rare.append((f"no {column.name}", absent))

    def _among_numbers(self, column: Column) -> None:
        """Outliers, and the few values of another type, in a column of mixed types."""
        types = ["0" if value[0] in "-0123456789" else value[0] for value in column.values]
        counts = Counter(types)
        if len(counts) == 1:
            return
        self._outcomes(column, types, counts, is_named=False)
        numbers = {at: column.values[at] for at in _where(types, {"0"})}
        self.keep.update(column.places[at] for at in outliers(numbers))

    def _outcomes(
        self, column: Column, labels: list[str], counts: Counter[str], is_named: bool = True
    ) -> None:
        # The last of each outcome keeps the final state true.
        self.keep.update(column.places[labels.index(label)] for label in counts)
        self.keep.update(dict(zip(labels, column.places, strict=True)).values())
        most = min(max(counts.values()) / 4, similar.RARE * 2 * len(labels))
        rare: dict[str, list[int]] = {label: [] for label in counts if counts[label] <= most}
        for at in _where(labels, set(rare)) if rare else ():
            rare[labels[at]].append(column.places[at])
        for label, places in rare.items():
            self._rare.append((f"{column.name} {_clipped(label)}" if is_named else "", places))

    def _identities(self, shown: set[int]) -> Iterator[str]:
        """Which items have a rare outcome, where there was no room to show them all."""
        unshown = [(what, at) for what, at in self._rare if what and not shown.issuperset(at)]
        if not unshown or len(self._columns) == 1:
            return
        whole = (column for column in self._columns if len(column.values) == len(self._texts))
        keys = [column for column in whole if _is_key(column.values)]
        key = min(
            keys,
            key=lambda column: (not _ID.search(column.name), len(column.values[-1])),
            default=None,
        )
        spare = MOST_NAMED
        named: list[set[int]] = []
        for what, places in unshown if key else ():
            hidden = set(places) - shown
            if key and len(hidden) <= spare and hidden not in named:
                named.append(hidden)
                spare -= len(hidden)
                names = (key.values[at] for at in _where(key.places, hidden))
                yield f"{what} also at {key.name} {', '.join(map(_clipped, names))}"


def _is_key(values: list[str]) -> bool:
    return len(set(values[:_PROBE])) == len(values[:_PROBE])


def _where(values: Iterable[object], wanted: set[str] | set[int]) -> Iterator[int]:
    return compress(range(1 << 62), map(wanted.__contains__, values))


def _numbers(values: list[str]) -> Sequence[float] | None:
    try:
        return array("d", map(float, values))
    except ValueError:
        return None


def _is_failure(name: str, value: str) -> bool:
    if value in _EMPTY:
        return value == "false" and bool(_SAYS_OK.search(name))
    if value.lstrip("-").isdigit():
        if has_bad_exit(f"{name}={value}"):
            return True
        if _STATUS.search(name) and len(value) == 3 and value >= "400":
            return True
        # The numbers that pino and bunyan give to errors.
        if name == "level" and value in ("50", "60"):
            return True
    return any(map(mentions_failure, (name, value))) or has_bad_exit(value)


def _categories(values: list[str], are_numbers: bool) -> tuple[list[str], Counter[str]] | None:
    """A label for each value and their counts, by the first view in which there are few."""
    if are_numbers and len(set(values[:: len(values) // _PROBE + 1])) > 0.6 * _PROBE:
        return None
    for labels in _views(values, are_numbers):
        counts = Counter(labels)
        if len(counts) <= max(min(_MOST_CATEGORIES, len(values) // 4), 1):
            return labels, counts
        usual = dict(counts.most_common(_MOST_LISTED))
        if max(usual.values()) * 2 > len(values):
            labels = [label if usual.get(label, 0) > 1 else _OTHERS for label in labels]
            return labels, Counter(labels)
    return None


def _views(values: list[str], are_numbers: bool) -> Iterator[list[str]]:
    """The values; their kinds; and their last and first words, since the rest may be a name."""
    yield values
    if are_numbers:
        return
    labels = list(values)
    for kind in similar.groups(dict(enumerate(values))):
        label = f"like {values[kind[0]]}"
        for at in kind:
            labels[at] = label
    yield labels
    if " " in values[0]:
        yield ['"… ' + value.rpartition(" ")[2] for value in values]
        yield [value.partition(" ")[0] + ' …"' for value in values]


def _clipped(label: str) -> str:
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[:half]}…{label[-half:]}"


def _columns_of(texts: list[str]) -> list[Column]:
    """`texts` are whole minified items. The elements of an inner array share a column.

    The values are gathered from the text, as a tree for each item would cost too much.
    """
    if max(texts) < "[":  # numbers and strings
        return [Column("value", range(len(texts)), texts)]
    found: dict[str, tuple[array[int], list[str]]] = {}
    for start in range(0, len(texts), _AT_ONCE):
        parts = _LEAF.split("\n".join([*texts[start : start + _AT_ONCE], "0"]))
        shared: dict[str, str] = {}
        leaves = list(map(shared.setdefault, parts[2::3], parts[2::3]))
        shapes = "\0".join(parts[1::3]).split("\n")[:-1]
        firsts = [0, *accumulate(shape.count("\0") for shape in shapes)]
        for shape, items in grouped((shape, at) for at, shape in enumerate(shapes)).items():
            places = array("I", [start + at for at in items])
            for place, name in enumerate(_names(shape)):
                column = found.get(name) or found.setdefault(name, (array("I"), []))
                column[0].extend(places)
                column[1].extend([leaves[firsts[at] + place] for at in items])
    return [Column(name, *column) for name, column in found.items()]


def _names(shape: str) -> list[str]:
    """The dotted name of each value, for which the shape has a NUL."""
    names = []
    # For each open container: its opener, its own name, and its current entry's name.
    path = [["", "", ""]]
    cell = 0
    is_row = shape.count(",") < _MOST_CELLS
    for step in _STEP.findall(shape):
        opener, own, entry = path[-1]
        if step == "\0":
            names.append(entry.removeprefix(".") or "value")
        elif step in "[{":
            is_cell = is_row and len(path) == 1
            path.append([step, entry, "[0]" if is_cell else f"{entry}[]"])
        elif step in "]}":
            path.pop()
        elif step != ",":
            path[-1][2] = f"{own[-_LONGEST_NAME:]}.{key_name(step)}"
        elif opener == "[" and is_row and len(path) == 2:
            cell += 1
            path[-1][2] = f"[{cell}]"
    return names
