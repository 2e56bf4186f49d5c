"""What is said of logs, arrays, tables and pages is true: outcomes, order and state."""

import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.filters.content import html, json_tree, snapshots, tables
from cavefilter.filters.content.json_tree import Packer, Parser
from tests.filters.spans import FILTERS, run
from tests.filters.test_content_json import values

json_text = FILTERS["json"]
logs = FILTERS["logs"]

OUTCOMES = [
    ("rc=0", "rc=137"),
    ("exit code 0", "exit code 137"),
    ("-> 200", "-> 404"),
    ("ok=true", "ok=false"),
    ("Rückgabewert 0", "Rückgabewert 1"),
    ("終了コード 0", "終了コード 2"),
    ("erfolgreich", "gescheitert"),
    ("loss 0%", "loss 100%"),
]


def stamp(n):
    return f"2026-03-02T{10 + n // 3600}:{n // 60 % 60:02}:{n % 60:02}Z"


def messages(good, bad, total, count):
    rng = random.Random(count)
    odd = set(rng.sample(range(total), count))
    return [
        f"job {7000 + n} on worker {n % 7} took {rng.randint(10, 99)}ms {bad if n in odd else good}"
        for n in range(total)
    ], [str(7000 + n) for n in odd]


@pytest.mark.parametrize("layout", ["{} INFO {}", 'ts={} msg="{}"'])
@pytest.mark.parametrize(("total", "count"), [(400, 40), (300, 12), (2000, 200), (600, 300)])
@pytest.mark.parametrize(("good", "bad"), OUTCOMES)
def test_each_outcome_in_a_log_is_counted_and_a_rare_one_named(good, bad, total, count, layout):
    texts, ids = messages(good, bad, total, count)
    shown, cut = run(logs, [layout.format(stamp(n), text) for n, text in enumerate(texts)])
    of_bad = [line for line in shown if bad in line]
    hidden = sum(map(int, re.findall(r"\[\+(\d+) ", "\n".join(of_bad))))
    assert cut
    assert len(of_bad) + hidden == count
    if count * 8 <= total:
        assert set(ids) <= set(re.findall(r"\d+", "\n".join(of_bad)))


@pytest.mark.parametrize("as_lines", [False, True])
@pytest.mark.parametrize(("total", "count"), [(1500, 12), (2000, 200), (2000, 1000)])
@pytest.mark.parametrize(("good", "bad"), OUTCOMES)
def test_each_outcome_in_an_array_is_counted_and_a_rare_one_named(
    good, bad, total, count, as_lines
):
    texts, ids = messages(good, bad, total, count)
    rows = [{"id": 7000 + n, "msg": text} for n, text in enumerate(texts)]
    text = "\n".join(map(json.dumps, rows)) if as_lines else json.dumps(rows)
    shown, cut = run(json_text, text)
    assert cut
    assert sum(map(int, re.findall(rf'{re.escape(bad)}" ×(\d+)', shown[-1]))) == count
    if count * 8 <= total:
        assert set(ids) <= set(re.findall(r"\d+", "\n".join(shown)))


def test_rare_outcomes_in_rows_and_inner_arrays_stay():
    rows = [[n, "läuft", {"checks": [True, True]}] for n in range(3000)]
    for n in range(100, 3000, 200):
        rows[n][1] = "gestoppt"
        rows[n + 7][2]["checks"][1] = False
    shown = "\n".join(run(json_text, json.dumps(rows))[0])
    assert shown.count('"gestoppt",') == shown.count("[true,false]") == 15
    assert '[1] "läuft" ×2985, "gestoppt" ×15' in shown


def test_words_that_take_many_values_are_outcomes_too():
    reasons = [a + b for a in ("kein", "ohne", "wenig", "voll", "alt") for b in "abcdef"]
    lines = [f"{stamp(n)} INFO Auftrag {n} endete mit Erfolg" for n in range(900)]
    lines[10:310:10] = [f"{stamp(0)} INFO Auftrag 5 endete mit {why}" for why in reasons]
    shown = "\n".join(run(logs, lines)[0])
    assert [why for why in reasons if why not in shown] == []


@pytest.mark.parametrize("flips", [3, 4, 15, 301])
def test_events_keep_their_order_and_last_state(flips):
    lines = [f"{stamp(n)} INFO heartbeat {n}" for n in range(1000)]
    states = [("opened", "closed")[n % 2] for n in range(flips)]
    for n, state in enumerate(states):
        at = 20 + n * (950 // flips)
        lines[at] = f"{stamp(at)} INFO breaker {state}"
    shown = re.findall(r"breaker (\w+)", "\n".join(run(logs, lines)[0]))
    assert shown[-2:] == states[-2:]
    assert shown == states or flips > 100


def test_a_common_state_that_returns_is_shown_again():
    states = ["up"] * 200 + ["down"] * 200 + ["up"] * 200 + ["down"] * 200
    lines = [f"{stamp(n)} INFO link is {state}" for n, state in enumerate(states)]
    shown = " ".join(re.findall(r"link is (\w+)", "\n".join(run(logs, lines)[0])))
    assert re.fullmatch("(up )+(down )+(up )+(down ?)+", shown)


@pytest.mark.parametrize(
    "row", ["東京サーバー    DOWN     7", "a-name-that-is-far-too-long DOWN 7", "x\tDOWN\t7", "db6"]
)
def test_a_table_is_understood_whole_or_left_alone(row):
    lines = ["NAME            STATUS   AGE", *(f"db{n}             up       {n}" for n in range(7))]
    assert run(tables, lines)[0][1] == "db0 up 0"
    lines[6] = row
    assert run(tables, lines)[0] == lines


def test_a_table_keeps_its_tree_and_what_stands_beside_its_borders():
    tree = ["UNIT         STATE", "app          up", "  worker     down", "db           up"]
    assert run(tables, tree)[0] == tree
    rule = "+----+----+"
    boxed = [rule, "| a  | b  |", rule, "| 1  | 2  |", "| 3  | 4  |", "| 5  | 6  | stale", rule]
    assert run(tables, boxed)[0] == boxed


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ('<input type="checkbox" checked>', ["<input type=checkbox checked>"]),
        (
            "<select disabled><option value=a>A<option selected>B</select>",
            [
                "<select disabled>",
                "<option value=a>A</option>",
                "<option selected>B</option>",
                "</select>",
            ],
        ),
        ("<div hidden><div>a</div>b</div>c", ["<div hidden>", "a", "b</div>", "c"]),
        ("<p style='top:0; display: none'>a<p>b", ["<p style=display:none>a</p>", "b"]),
        ("<li aria-current=page>a<li>b", ["- <li aria-current=page>a</li>", "- b"]),
        ("<details open>a</details>", ["<details open>a</details>"]),
        ("<del>9</del>7<input value=''>", ['<del>9</del> 7 <input value="">']),
        ("<b class='big d-none'>a</b>", ["<b class=d-none>a</b>"]),
        (
            "<style>p .x{display:none}</style><i class=x>a</i>",
            ["<i class=x (a style rule may hide it)>a</i>"],
        ),
    ],
)
def test_state_and_visibility_survive_in_a_page(page, text):
    assert html.as_text(page) == text


def test_state_and_nesting_survive_in_a_snapshot():
    lines = [
        "- generic [active] [ref=e1]:",
        "  - generic [disabled] [ref=e2]:",
        '    - checkbox "Mail" [checked] [ref=e3]',
        '  - option "A" [selected] [ref=e4]',
        '  - button "More" [expanded] [ref=e5]',
        '- textbox "Name" [ref=e6]: Ada',
    ]
    assert [line.strip() for line in run(snapshots, lines)[0]] == [
        line.strip("- :") for line in lines
    ]
    assert run(snapshots, lines[1:])[0] == lines[1:]


PACKER = Packer()


@given(st.lists(values, max_size=6), st.sampled_from([None, 1]), st.integers(1, 400))
def test_a_packed_document_says_the_same_as_its_tree(value, indent, cut):
    text = json.dumps({"a b": value, 'q"': value}, indent=indent)
    for part in (text, text[:cut]):
        tree, packed = (Parser(part, 0, packer).document() for packer in (None, PACKER))
        assert json_tree.inline(packed) == json_tree.inline(tree)


def test_a_very_large_array_is_still_surveyed_whole():
    rows = [{"id": n, "job": {"state": "fertig"}} for n in range(30_000)]
    rows[23_456]["job"]["state"] = "verloren"
    shown, _ = run(json_text, json.dumps({"rows": rows}))
    assert '23456,"verloren"' in shown
    assert 'job.state "fertig" ×29999, "verloren" ×1' in shown[-1]


def test_very_many_json_lines_are_surveyed_and_numbers_without_commas_left_alone():
    lines = [json.dumps({"id": n, "rc": 137 * (n == 23_456)}) for n in range(30_000)]
    shown, _ = run(json_text, [*lines, "[1 2 3]", "[4 5 6]"])
    assert "23456,137" in shown
    assert "rc 0 ×29999, 137 ×1" in shown[-3]
    assert shown[-2:] == ["[1 2 3]", "[4 5 6]"]
