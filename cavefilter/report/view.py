"""The content of a report, which `terminal` and `page` then draw.

All strings are plain text. In titles of sections, details and notes, code may stand in backticks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cavefilter.report.figures import dollars, folder_label

# What an amount stands for, which decides its colour. A saving below zero is drawn as a loss.
Tone = Literal["spend", "saving", "loss", "plain"]
_LOSSES_SHOWN = 5


def tone_of_saving(amount: float) -> Tone:
    return "loss" if amount < 0 else "saving" if amount else "plain"


class Figure(NamedTuple):
    label: str
    value: str
    detail: str = ""
    tone: Tone = "plain"


class Row(NamedTuple):
    cells: Sequence[str]
    # The length of the row's bar.
    value: float = 0
    # It is a part of the row above.
    is_detail: bool = False
    # A line under the row that is never shortened, for what the reader may want to copy.
    second_line: str = ""


def key_label(group: str, key: str) -> str:
    """Return the first cell of the row for one project, day, model or the like."""
    return folder_label(key) if group == "project" else key or "(none)"


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Row]
    # The column that the bars stand for, if there are any.
    measure: str = ""
    tone: Tone = "spend"
    # What each row is. A "project" is shortened from the left, and a "day" table gets a chart.
    group: str = ""
    # How that chart writes a value.
    unit: Callable[[float], str] = dollars
    # How many columns, from the left, hold words rather than numbers.
    text_columns: int = 1
    note: str = ""
    # If set, only so many rows show at first. A page folds the rest away, and a terminal names the
    # command that prints them.
    limit: int = 0

    @property
    def first_rows(self) -> Sequence[Row]:
        if not self.limit or self.group == "day":
            return self.rows[-self.limit :]
        # The worst losses rank last, but must not be what is left out.
        losses = [row for row in self.rows[self.limit :] if row.value < 0]
        return [*self.rows[: self.limit], *losses[-_LOSSES_SHOWN:]]

    @property
    def extent(self) -> tuple[float, float]:
        """How far the bars reach below zero, and their whole range, which is never zero."""
        values = [0, *(row.value for row in self.rows)]
        return -min(values), max(values) - min(values) or 1


class Action(NamedTuple):
    title: str
    saving: str
    command: str
    detail: str = ""


class Actions(NamedTuple):
    """Things to do. Nothing in them is ever shortened, so that their commands can be copied."""

    title: str
    actions: Sequence[Action]
    note: str = ""


class Point(NamedTuple):
    """One request in the chart of a conversation."""

    time: float
    tokens: int
    is_compacted: bool = False
    # The cause of a cache miss, and what it cost.
    miss: str = ""
    miss_dollars: float = 0


class Curve(NamedTuple):
    title: str
    second_line: str
    detail: str
    points: Sequence[Point]


class Curves(NamedTuple):
    """Charts of context size over time, on one scale. Only a page has them."""

    title: str
    curves: Sequence[Curve]
    note: str = ""


Section = Table | Actions | Curves


@dataclass(frozen=True)
class View:
    # The command that makes the report, such as "cavefilter bill".
    title: str
    subtitle: str = ""
    # The main result, which must fit the first screen of a phone: figures, then short sections.
    figures: Sequence[Figure] = ()
    summary: Sequence[Section] = ()
    # What the figures lack, such as requests that could not be counted.
    warnings: Sequence[str] = ()
    sections: Sequence[Section] = ()
    notes: list[str] = field(default_factory=list)
