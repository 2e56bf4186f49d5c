"""Draws a report as one HTML page, which has no script and loads nothing.

Positions in a chart are percentages of its size, measured from its lower left corner.
"""

import html
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from importlib import resources
from itertools import accumulate, pairwise

from cavefilter.base.escaping import printable
from cavefilter.report.figures import clock, day_range, dollars, plural, short
from cavefilter.report.view import Action, Actions, Curve, Curves, Point, Row, Section, Table, View

# Every release's pages begin like this. `--html` overwrites only a file that does.
OPENING = (
    '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
    '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<title>cavefilter"
)
# A chart lists at most this many cache misses, each with at least this share of their total cost.
_MISSES_LISTED, _DEAR_MISS = 8, 0.02
# On a phone, a table with more columns puts its lesser ones under each name.
_NARROW_COLUMNS = 3
# A command up to this long fits one line of a phone.
_SHORT_COMMAND = 34
# A word with a hyphen, a slash or "__". A line may break after the last two, but not at a hyphen.
_COMPOUND = re.compile(r"(?<!\S)(?=\S*(?:-|/|__))\S+")
_BREAK_POINT = re.compile(r"(?<=/)(?=.)|(?<=__)(?=[^_])")

# The most bars and axis labels that fit on a phone, and the size of a chart there in pixels.
_MOST_COLUMNS, _MOST_TICKS = 62, 4
_WIDTH, _HEIGHT = 260, 144
# The widths of the marks for cache misses, in pixels. A mark that adds up several misses may be
# larger than that of the dearest one.
_SMALLEST_MARK, _DEAREST_MARK, _LARGEST_MARK = 4, 20, 36
# A pause is drawn as at most this many seconds, or one night would take up the whole chart.
_LONGEST_PAUSE = 300
_CURVE_STEPS = 600

# For each period: the first day of the one that a day is in, and how that is written on an axis.
_PERIODS: dict[str, tuple[Callable[[date], date], str]] = {
    "day": (lambda day: day, "{0:%b} {0.day}"),
    "week": (lambda day: day - timedelta(day.weekday()), "{0:%b} {0.day}"),
    "month": (lambda day: day.replace(day=1), "{0:%b %Y}"),
    "year": (lambda day: day.replace(month=1, day=1), "{0:%Y}"),
}


def render(view: View) -> str:
    style = resources.files("cavefilter.report").joinpath("page.css").read_text(encoding="utf-8")
    title = _escaped(view.title)
    warnings = f'<aside class="warnings">{_notes(view.warnings)}</aside>' if view.warnings else ""
    figures = "".join(
        f'<div><dt>{_text(label)}</dt><dd class="value {tone}">{_escaped(value)}</dd>'
        f"<dd>{_text(detail)}</dd></div>"
        for label, value, detail, tone in view.figures
    )
    parts = (
        f"{OPENING}{title.removeprefix('cavefilter')}</title>",
        f"<style>\n{style}</style>\n</head>\n<body>\n<main>",
        f"<header><h1>{title}</h1>{_notes([view.subtitle])}</header>",
        f'<dl class="figures">{figures}</dl>',
        f'<div class="summary">{"".join(map(_section, view.summary))}</div>{warnings}',
        *map(_section, view.sections),
        f"<footer>{_notes(view.notes)}</footer>\n</main>\n</body>\n</html>\n",
    )
    return "\n".join(parts)


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _text(text: str) -> str:
    """Escape text so that a date, an id or a path stays whole wherever a line can hold it."""

    def whole(word: re.Match[str]) -> str:
        pieces = _BREAK_POINT.split(word[0])
        if len(pieces) == 1:
            return f'<span class="word">{word[0]}</span>'
        kept = (f'<span class="word">{each}</span>' if "-" in each else each for each in pieces)
        return f'<span class="word">{"<wbr>".join(kept)}</span>'

    return _COMPOUND.sub(whole, _escaped(text))


def _code(command: str) -> str:
    if len(command) <= _SHORT_COMMAND:
        return f'<code class="word">{_escaped(command)}</code>'
    return f"<code>{_text(command)}</code>"


def _prose(text: str) -> str:
    pieces = re.split(r"`([^`]+)`", text)
    return "".join(_code(each) if index % 2 else _text(each) for index, each in enumerate(pieces))


def _notes(notes: Iterable[str]) -> str:
    return "".join(f'<p class="note">{_prose(note)}</p>' for note in notes if note)


def _second_line(text: str) -> str:
    return f"<small>{_text(text)}</small>" if text else ""


def _section(section: Section) -> str:
    title = section.title
    if isinstance(section, Actions):
        body = "".join(map(_action, section.actions))
    elif isinstance(section, Curves):
        body = _curves(section)
    elif section.group == "day":
        title, body = _calendar_chart(section)
        body += _collapsible("The figures for each day", section)
    else:
        body = _table(section, rows := section.first_rows)
        if len(rows) < len(section.rows):
            body += _collapsible(f"All {len(section.rows):,} rows", section)
    return f"<section><h2>{_prose(title)}</h2>\n{body}{_notes([section.note])}</section>"


def _action(action: Action) -> str:
    saving = f': <strong class="saving">{_text(action.saving)}</strong>' if action.saving else ""
    return (
        f'<div class="action"><p><b>{_text(action.title)}</b>{saving}</p>'
        f'<p class="command">{_code(action.command)}</p>{_notes([action.detail])}</div>\n'
    )


def _collapsible(summary: str, table: Table) -> str:
    return f"<details><summary>{summary}</summary>{_table(table, table.rows)}</details>"


def _table(table: Table, rows: Sequence[Row]) -> str:
    if not rows:
        return ""
    main = table.measure or table.columns[-1]
    kinds = [
        ("name" if index < table.text_columns else "number")
        + (" main" if column == main else " minor" if index else "")
        for index, column in enumerate(table.columns)
    ]
    labels = [*map(_escaped, table.columns)]
    head = "".join(f'<th class="{k}">{label}</th>' for k, label in zip(kinds, labels, strict=True))
    extent, lines = table.extent, []
    for row in rows:
        texts = [
            _text(cell) if index < table.text_columns else _escaped(cell)
            for index, cell in enumerate(row.cells)
        ]
        texts[0] += _second_line(row.second_line)
        cells = "".join(
            f'<td class="{kind}" data-label="{label}">{text}</td>'
            for kind, label, text in zip(kinds, labels, texts, strict=True)
        )
        if table.measure:
            bar = _bar(row.value, table.tone, extent, "left", "width")
            cells += f'<td class="track"><div>{bar}</div></td>'
        lines.append(f'<tr class="detail">{cells}</tr>' if row.is_detail else f"<tr>{cells}</tr>")
    body = "\n".join(lines)
    kind = "wide" if len(labels) > _NARROW_COLUMNS else "narrow" if table.text_columns < 2 else ""
    return f'<table class="{kind}"><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>'


def _bar(value: float, tone: str, extent: tuple[float, float], edge: str, length: str) -> str:
    if not value:
        return ""
    below, span = extent
    place = f"{edge}:{(below + min(value, 0)) / span:.2%};{length}:{abs(value) / span:.2%}"
    return f'<i class="bar {"loss" if value < 0 else tone}" style="{place}"></i>'


def _gridlines(levels: Sequence[float], unit: Callable[[float], str]) -> str:
    labels = [re.sub(r"\.0(?=[kMB])", "", unit(level)) for level in levels]
    if all(level % 1 == 0 for level in levels):
        labels = [label.removesuffix(".00") for label in labels]
    low, span = levels[0], levels[-1] - levels[0]
    return "".join(
        f'<b style="bottom:{(level - low) / span:.2%}"><span>{_escaped(label)}</span></b>'
        for level, label in zip(levels, labels, strict=True)
    )


def _calendar_chart(table: Table) -> tuple[str, str]:
    """Return a title that names the period of a column, and the chart."""
    period, totals = calendar({date.fromisoformat(row.cells[0]): row.value for row in table.rows})
    values = [0, *totals.values()]
    levels = round_levels(min(values), max(values), 0.01 if table.unit is dollars else 1)
    every = math.ceil(len(totals) / _MOST_TICKS)
    # Choose the first labelled bar so that no label hangs over an end of the axis.
    first = (len(totals) - 1) % every // 2 if len(totals) % every else every // 2
    drawn = _gridlines(levels, table.unit)
    for index, (start, value) in enumerate(totals.items()):
        name = start if period == "day" else f"The {period} from {start}"
        bar = _bar(value, table.tone, (-levels[0], levels[-1] - levels[0]), "bottom", "height")
        tick = f"<span>{_PERIODS[period][1].format(start)}</span>" * (index % every == first)
        drawn += f'<div title="{name}: {_escaped(table.unit(value))}">{bar}{tick}</div>'
    title, days = f"{table.measure} by {period}", day_range([row.cells[0] for row in table.rows])
    chart = f'<div class="chart" role="img" aria-label="{_escaped(title)}">{drawn}</div>'
    return title, _notes([days]) + chart


def _curves(section: Curves) -> str:
    everything = [curve.points for curve in section.curves]
    levels = round_levels(0, max(each.tokens for points in everything for each in points), 1)
    dearest_miss = max(each.miss_dollars for points in everything for each in points)
    figures = "".join(_curve(curve, levels, dearest_miss) for curve in section.curves)
    return (
        '<p class="note key"><span><i class="miss"></i> cache misses, sized by cost</span> '
        f'<span><i class="compaction"></i> compaction</span></p><div class="curves">{figures}</div>'
    )


def _curve(curve: Curve, levels: Sequence[float], dearest_miss: float) -> str:
    points, top = curve.points, levels[-1]
    across = positions(points)
    drawn = [
        _gridlines(levels, short),
        '<svg viewBox="0 0 100 100" preserveAspectRatio="none">'
        f'<path d="{outline(points, across, top)}"/></svg>',
    ]
    for point, at in zip(points, across, strict=True):
        if point.is_compacted:
            tip = f"Compacted to {short(point.tokens)}, {clock(point.time, True)}"
            drawn.append(f'<i class="compaction" title="{tip}" style="left:{at:.2f}%"></i>')
    for mark in marks(points, across, top, dearest_miss):
        tip = _escaped(f"{plural(mark.misses, 'cache miss', 'es')}: {dollars(mark.dollars)}")
        place = f"left:{mark.x:.2f}%;bottom:{mark.y:.2f}%;--size:{mark.pixels:.1f}px"
        drawn.append(f'<i class="miss" title="{tip}" style="{place}"></i>')
    ends = "".join(f"<span>{clock(point.time, True)}</span>" for point in (points[0], points[-1]))
    return (
        f"<figure><figcaption>{_text(curve.title)}{_second_line(curve.second_line)}"
        f"{_notes([curve.detail])}</figcaption>"
        f'<div class="chart" role="img" aria-label="{_escaped(curve.detail)}">{"".join(drawn)}'
        f'</div><p class="note ends">{ends}</p>{_dearest_misses(points)}</figure>\n'
    )


def _dearest_misses(points: Sequence[Point]) -> str:
    misses = sorted((each for each in points if each.miss), key=lambda each: -each.miss_dollars)
    floor = _DEAR_MISS * sum(each.miss_dollars for each in misses)
    dear = [each for each in misses[:_MISSES_LISTED] if each.miss_dollars >= floor] or misses[:1]
    rows = [Row((clock(each.time, True), each.miss, dollars(each.miss_dollars))) for each in dear]
    if rest := misses[len(dear) :]:
        cost = dollars(sum(each.miss_dollars for each in rest))
        rows.append(Row((plural(len(rest), "other"), "", cost)))
    return _table(Table("", ("Cache miss", "Cause", "Cost"), rows, text_columns=2), rows)


def calendar(by_day: Mapping[date, float]) -> tuple[str, dict[date, float]]:
    """Add the days up by the shortest period that fits. Idle periods stay, and show as gaps."""
    last = max(by_day)
    count = max((last - min(by_day)).days + 1, 7)
    days = [last - timedelta(back) for back in reversed(range(count))]
    fitting = (k for k, (start, _) in _PERIODS.items() if len({*map(start, days)}) <= _MOST_COLUMNS)
    period = next(fitting, "year")
    totals: dict[date, float] = defaultdict(float)
    for day in days:
        totals[_PERIODS[period][0](day)] += by_day.get(day, 0)
    return period, totals


def round_levels(low: float, high: float, finest: float) -> list[float]:
    """Return round values for gridlines, which include zero: 0, 50, 100 and 150 for 0 to 130."""
    span = max(high - low, 2 * finest)
    unit = 10 ** math.floor(math.log10(span / 2))
    step = next(unit * times for times in (1, 2, 5, 10) if span <= 4 * unit * times)
    first = math.floor(low / step)
    return [step * index for index in range(first, max(first + 1, math.ceil(high / step)) + 1)]


def positions(points: Sequence[Point]) -> list[float]:
    """Return how far across its chart each point stands."""
    gaps = (min(max(b.time - a.time, 1), _LONGEST_PAUSE) for a, b in pairwise(points))
    elapsed = [0.0, *accumulate(gaps)]
    return [100 * at / (elapsed[-1] or 1) for at in elapsed]


def outline(points: Sequence[Point], across: Sequence[float], top: float) -> str:
    """An SVG path in steps. A long curve keeps the highest and the last value of each step."""
    steps: dict[int, tuple[int, int]] = {}
    for point, at in zip(points, across, strict=True):
        step = round(at * _CURVE_STEPS / 100)
        steps[step] = (max(point.tokens, steps.get(step, (0, 0))[0]), point.tokens)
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


def marks(points: Sequence[Point], across: Sequence[float], top: float, scale: float) -> list[Mark]:
    """Mark the misses by cost, and add up those that would overlap on a phone."""
    pending = [
        Mark(at, 100 * point.tokens / top, point.miss_dollars, scale)
        for point, at in zip(points, across, strict=True)
        if point.miss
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
