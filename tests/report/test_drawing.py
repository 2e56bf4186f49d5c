"""Names, periods, charts and status lines, each apart from any one report."""

import io
import json
import re
import time
from datetime import date, timedelta
from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.commands import status_line
from cavefilter.report import page, terminal
from cavefilter.report.figures import dollars, project_names, short
from cavefilter.report.selection import parse_since
from cavefilter.report.view import Point, Row, Table, View
from tests.support.transcript import Transcript


def drawn(capsys, names, **options):
    rows = [Row((name, "$1,000.00"), 1) for name in names]
    terminal.draw(View("bill", sections=[Table("T", ("Name", "Cost"), rows, "Cost", **options)]))
    return capsys.readouterr().out


def test_the_block_that_is_still_open_is_marked(home, report):
    log = Transcript(home / ".claude" / "projects" / "app" / "one.jsonl")
    for hours_ago in (30, 1):
        log.time = time.time() - hours_ago * 3600
        log.request()
    rows = re.findall(r"(?m)^\d{4}-.* to \d\d:\d\d( \(now\))?", report("bill", "--by", "block"))
    assert rows == ["", " (now)"]


def test_bars_give_way_to_a_name_that_would_fit_without_them(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    name = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
    assert f"{name}  $1,000.00\n" in drawn(capsys, [name])


def test_projects_that_end_alike_are_told_apart(capsys):
    folders = [f"/{client}/{'deep/' * 13}app" for client in ("acme", "bolt")]
    text = drawn(capsys, folders, group="project")
    assert text.count("…") == 2 and all(folder in text for folder in folders)
    names = project_names(["/a/app", "/b/app", "/app", "/b/lib", "/b/lib", ""])
    assert list(names.values()) == ["a/app", "b/app", "/app", "lib", "(none)"]


@pytest.mark.parametrize("typed", ["2 weeks", "14 Days ago", "336 h"])
def test_an_age_may_be_spelled_out(typed):
    assert parse_since(typed) == pytest.approx(parse_since("2w"), abs=60)


@pytest.mark.parametrize(
    ("days", "period"), [(0, "day"), (61, "day"), (213, "week"), (900, "month"), (20_000, "year")]
)
def test_a_chart_covers_the_whole_period(days, period):
    last = date(2026, 8, 20)
    by_day = {last: 2} | {last - timedelta(days): 3}
    found, totals = page.calendar(by_day)
    assert (found, sum(totals.values())) == (period, 5 if days else 3)
    rows = [Row((str(day), ""), value) for day, value in by_day.items()]
    drawn = page.render(View("", sections=[Table("", ("Day", "Cost"), rows, "Cost", group="day")]))
    assert 2 <= len(re.findall(r"<span>[\w ]+</span></div>", drawn)) <= 4


@pytest.mark.parametrize(
    ("most", "unit", "labels"),
    [
        (130, dollars, "$0 $50 $100 $150"),
        (1.2, dollars, "$0.00 $0.50 $1.00 $1.50"),
        (1_200_000, short, "0 500k 1M 1.5M"),
    ],
)
def test_gridlines_have_no_needless_zeros(most, unit, labels):
    table = Table("", ("Day", "X"), [Row(("2026-01-31", ""), most)], "X", group="day", unit=unit)
    assert (
        re.findall("<span>([^<]+)</span></b>", page.render(View("", sections=[table])))
        == labels.split()
    )


@given(st.floats(-1e9, 0), st.floats(0, 1e9))
def test_gridlines_are_few_and_round_and_span_the_values(low, high):
    levels = page.round_levels(low, high, 0.01)
    assert levels[0] <= low + 1e-6 and levels[-1] >= high - 1e-6
    assert 0 in levels and 2 <= len(levels) <= 7
    assert all(re.match(r"[125]\.0+e", f"{b - a:.4e}") for a, b in pairwise(levels))


@given(st.lists(st.tuples(st.integers(0, 1000), st.floats(0, 50)), min_size=1, max_size=60))
def test_marks_never_overlap_and_lose_no_cost(misses):
    points = [Point(at, size, False, "idle", cost) for at, (size, cost) in enumerate(misses)]
    total = sum(cost for _, cost in misses)
    marks = page.marks(points, page.positions(points), 1000, total)
    assert sum(mark.dollars for mark in marks) == pytest.approx(total)
    assert sum(mark.misses for mark in marks) == len(misses)
    assert not any(one.overlaps(other) for one, other in combinations(marks, 2))


@pytest.mark.parametrize(
    ("used", "resets_in", "ending"),
    [
        (42.4, 4000, r" \| plan 5h 42% \(resets \d\d:\d\d\), week 17%"),
        (42, -5, r" \| plan week 17%"),
        ("42", 4000, r" \| plan week 17%"),
        (42, 10**20, r" \| plan 5h 42%, week 17%"),
    ],
)
def test_the_status_line_shows_the_plans_meter(monkeypatch, capsys, used, resets_in, ending):
    limits = {
        "five_hour": {"used_percentage": used, "resets_at": int(time.time()) + resets_in},
        "seven_day": {"used_percentage": 17, "resets_at": int(time.time()) + 300_000},
    }
    given = json.dumps({"transcript_path": "none.jsonl", "rate_limits": limits})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(given.encode())))
    status_line.show()
    assert re.fullmatch(f"context: no reply yet{ending}\n", capsys.readouterr().out)
