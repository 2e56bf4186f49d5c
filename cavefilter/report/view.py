"""What a report says, apart from how a terminal or a page draws it.

All strings are plain text. In subtitles, details and notes, a command may stand in backticks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from cavefilter.report.figures import dollars

# What an amount stands for, which decides its colour. A saving below zero is drawn as a loss.
Tone = Literal["spend", "saving", "loss", "plain"]


def tone_of_saving(amount: float) -> Tone:
    return "loss" if amount < 0 else "saving" if amount else "plain"


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    detail: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    # The length of the row's bar.
    value: float = 0
    # It is a part of the row above.
    is_detail: bool = False
    # A line under the row that is never shortened, for what the reader may want to copy.
    second_line: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Row]
    # The column that the bars stand for, if there are any.
    measure: str = ""
    tone: Tone = "spend"
    # What the first column holds. Paths are shortened from the left, and days get a chart.
    keys: Literal["names", "paths", "days"] = "names"
    # How that chart writes a value.
    unit: Callable[[float], str] = dollars
    # How many columns, from the left, hold words rather than numbers.
    text_columns: int = 1
    note: str = ""
    # On a page, a long table shows only its first rows at first.
    folds: bool = True

    @property
    def extent(self) -> tuple[float, float]:
        """How far the bars reach below zero, and their whole range, which is never zero."""
        values = [0, *(row.value for row in self.rows)]
        return -min(values), max(values) - min(values) or 1


@dataclass(frozen=True)
class Action:
    title: str
    saving: str
    command: str
    detail: str = ""


@dataclass(frozen=True)
class Actions:
    """Things to do. Nothing in them is ever shortened, so that their commands can be copied."""

    title: str
    actions: Sequence[Action]
    note: str = ""


@dataclass(frozen=True, slots=True)
class Moment:
    """One request of a conversation."""

    time: float
    tokens: int
    is_compacted: bool = False
    # The cause of a cache miss, and what it cost.
    miss: str = ""
    miss_dollars: float = 0


@dataclass(frozen=True)
class Curve:
    title: str
    second_line: str
    detail: str
    moments: Sequence[Moment]


@dataclass(frozen=True)
class Curves:
    """Charts of contexts over time, on one scale. A terminal leaves them out."""

    title: str
    curves: Sequence[Curve]
    note: str = ""


Section = Table | Actions | Curves


@dataclass(frozen=True)
class View:
    title: str
    subtitle: str = ""
    # The answer, which has to fit the first screen of a phone: figures, then a few short sections.
    figures: Sequence[Figure] = ()
    summary: Sequence[Section] = ()
    # What the figures lack, such as requests that could not be counted.
    warnings: Sequence[str] = ()
    sections: Sequence[Section] = ()
    notes: list[str] = field(default_factory=list)
