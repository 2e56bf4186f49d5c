"""The geometry of a page's charts. Places are in percent of the chart, from its lower left."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import accumulate, pairwise

from cavefilter.report.view import Moment

# What a phone has room for, and the size of a curve there in pixels.
_MOST_COLUMNS, _MOST_TICKS = 62, 4
_WIDTH, _HEIGHT = 260, 144
# The widths of marks in pixels. One that adds up several may outgrow that of the dearest miss.
_SMALLEST_MARK, _DEAREST_MARK, _LARGEST_MARK = 4, 20, 36
# No pause takes more of a curve's width than this, or a night would flatten the work around it.
_LONGEST_PAUSE = 300
_CURVE_STEPS = 600

# For each period: the first day of the one that a day is in, and how that is written on an axis.
_PERIODS: dict[str, tuple[Callable[[date], date], str]] = {
    "day": (lambda day: day, "{0:%b} {0.day}"),
    "week": (lambda day: day - timedelta(day.weekday()), "{0:%b} {0.day}"),
    "month": (lambda day: day.replace(day=1), "{0:%b %Y}"),
    "year": (lambda day: day.replace(month=1, day=1), "{0:%Y}"),
}


@dataclass(frozen=True)
class Column:
    name: str
    value: float
    # Its label on the axis, which only a few columns have.
    tick: str


def calendar(by_day: Mapping[date, float]) -> tuple[str, list[Column]]:
    """Cover all the days by the shortest period that fits, so that idle times show as gaps."""
    last = max(by_day)
    count = max((last - min(by_day)).days + 1, 7)
    for period in _PERIODS:
        start_of, tick = _PERIODS[period]
        values: dict[date, float] = defaultdict(float)
        for back in reversed(range(count)):
            day = last - timedelta(back)
            values[start_of(day)] += by_day.get(day, 0)
        if len(values) <= _MOST_COLUMNS:
            break
    every = math.ceil(len(values) / _MOST_TICKS)
    # Each label stands in the middle of its share of the axis, so none hangs over an end.
    first = (len(values) - 1) % every // 2 if len(values) % every else every // 2
    return period, [
        Column(
            str(start) if period == "day" else f"The {period} from {start}",
            value,
            tick.format(start) if index % every == first else "",
        )
        for index, (start, value) in enumerate(values.items())
    ]


def levels(low: float, high: float, finest: float) -> list[float]:
    """Round values for gridlines, which include zero: 0, 50, 100 and 150 for 0 to 130."""
    span = max(high - low, 2 * finest)
    unit = 10 ** math.floor(math.log10(span / 2))
    step = next(unit * times for times in (1, 2, 5, 10) if span <= 4 * unit * times)
    first = math.floor(low / step)
    return [step * index for index in range(first, max(first + 1, math.ceil(high / step)) + 1)]


def without_zeros(labels: Sequence[str]) -> list[str]:
    """Turn `$50.00` into `$50` and `100.0k` into `100k`, unless some label needs its decimals."""
    if any(re.search(r"\.\d*[1-9]", label) for label in labels):
        return list(labels)
    return [re.sub(r"\.0+", "", label) for label in labels]


def positions(moments: Sequence[Moment]) -> list[float]:
    gaps = (min(max(b.time - a.time, 1), _LONGEST_PAUSE) for a, b in pairwise(moments))
    elapsed = [0.0, *accumulate(gaps)]
    return [100 * at / (elapsed[-1] or 1) for at in elapsed]


def outline(moments: Sequence[Moment], across: Sequence[float], top: float) -> str:
    """An SVG path in steps. A long curve keeps the highest and the last value of each step."""
    steps: dict[int, tuple[int, int]] = {}
    for moment, at in zip(moments, across, strict=True):
        step = round(at * _CURVE_STEPS / 100)
        steps[step] = (max(moment.tokens, steps.get(step, (0, 0))[0]), moment.tokens)
    path = ["M0 100"]
    for step, values in steps.items():
        path.append(f"H{100 * step / _CURVE_STEPS:.2f}")
        path += [f"V{100 - 100 * value / top:.1f}" for value in dict.fromkeys(values)]
    return "".join(path) + "V100"


@dataclass
class Mark:
    """One or more cache misses, drawn where the dearest of them was."""

    x: float
    y: float
    dollars: float
    # The cost of the dearest miss in any of the charts.
    scale: float
    misses: int = 1

    @property
    def pixels(self) -> float:
        share = max(0, self.dollars / self.scale) if self.scale > 0 else 0
        return min(max(_SMALLEST_MARK, _DEAREST_MARK * math.sqrt(share)), _LARGEST_MARK)

    def overlaps(self, other: "Mark") -> bool:
        apart = math.hypot((self.x - other.x) * _WIDTH, (self.y - other.y) * _HEIGHT) / 100
        return apart < (self.pixels + other.pixels) / 2


def marks(
    moments: Sequence[Moment], across: Sequence[float], top: float, scale: float
) -> list[Mark]:
    """Mark the misses by cost, and add up those that would overlap on a phone."""
    pending = [
        Mark(at, 100 * moment.tokens / top, moment.miss_dollars, scale)
        for moment, at in zip(moments, across, strict=True)
        if moment.miss
    ]
    pending.sort(key=lambda mark: mark.dollars)
    placed: list[Mark] = []
    while pending:
        mark = pending.pop()
        if other := next(filter(mark.overlaps, placed), None):
            placed.remove(other)
            larger = max(other, mark, key=lambda each: each.dollars)
            cost, misses = other.dollars + mark.dollars, other.misses + mark.misses
            # The sum is larger than either, so it may now touch a third.
            pending.append(Mark(larger.x, larger.y, cost, scale, misses))
        else:
            placed.append(mark)
    return placed
