"""A failing run that is too long for the client: output is trimmed first, and messages last."""

import random
import re
import tomllib
from pathlib import Path

import pytest

from cavefilter.agents.claude_code.tools import LIMITS
from cavefilter.engine.core import Engine
from cavefilter.engine.filtering.cleaning import clean_lines
from cavefilter.model.call import Call
from tests.support.pytest_runs import pytest_output

FIXTURES = Path(__file__).parents[1] / "fixtures" / "testing"
RUNS = (
    "pytest_default", "unittest_default", "go_test_default", "go_test_verbose", "jest_failing",
    "cargo_test_failing", "nextest_failing", "vitest_failing", "node_test_spec", "node_test_tap",
    "playwright_list", "dotnet_test_failing", "maven_failing", "gradle_failing", "rspec_progress",
    "ctest_failing", "bun_test_failing", "deno_test_failing", "mocha_failing", "tape_failing",
    "swift_test_failing",
)  # fmt: skip
WORDS = ("ledger", "posting", "account", "river", "cache", "worker", "queue", "socket", "batch")
NOISES = (
    lambda n, _: f"posting entry {n} to account {n * 37}",
    lambda _, chance: " ".join(chance.choices(WORDS, k=7)),
    lambda n, chance: f"ERROR retry {n} failed: {chance.choice(WORDS)}",
)
NOISY = 'for n in range(400): print(f"posting entry {n} to account {n * 37}")'


def shown(text, command="pytest"):
    result = Engine().compact(text, Call("pipe", command=command, exit_code=1, limits=LIMITS))
    assert not LIMITS.truncates(result.text, failed=True)
    assert "cavefilter recall " in result.text
    return result.text


@pytest.mark.parametrize("name", RUNS)
def test_noise_beside_any_fact_costs_no_fact(name):
    case = tomllib.loads((FIXTURES / f"{name}.toml").read_text("utf-8"))
    lines = clean_lines((FIXTURES / f"{name}.out").read_text("utf-8"))
    facts = [fact for fact in case["facts"] if "\n" not in fact]
    rows = [at for at, line in enumerate(lines) if at and any(fact in line for fact in facts)]
    chance = random.Random(name)
    for noise in NOISES * 2:
        at = min(chance.choice(rows) + chance.randint(0, 1), len(lines) - 1)
        margin = max((re.match("E +| *", line)[0] for line in lines[at - 1 : at + 1]), key=len)
        printed = [margin + noise(n, chance) for n in range(chance.randint(400, 900))]
        text = "\n".join([*lines[:at], *printed, *lines[at:]])
        result = shown(text, case["command"])
        assert [fact for fact in facts if fact in text and fact not in result] == []


@pytest.mark.parametrize("flags", [(), ("-s",)])
def test_a_noisy_test_costs_the_others_nothing(tmp_path, flags):
    quiet = "def test_quiet():\n    print('a hint')\n    assert [1, 2] == [1, 3]\n"
    noisy = f"def test_noisy():\n    {NOISY}\n    assert 41 == 42, 'ledger is off by one'\n"
    text = shown(pytest_output(tmp_path, noisy + quiet, *flags))
    for fact in ("ledger is off by one", "test_shop.py:4", "entry 0 ", "entry 399 ", "2 failed"):
        assert fact in text
    for fact in ("def test_quiet():", "At index 1 diff: 2 != 3", "a hint"):
        assert fact in text
    assert text.count("posting entry ") + int(re.search(r"\[(\d+) output lines", text)[1]) == 401


def test_many_noisy_tests_all_keep_their_message(tmp_path):
    tests = (f"def test_{n}():\n    {NOISY}\n    assert 0, 'shelf {n} is empty'" for n in range(50))
    text = shown(pytest_output(tmp_path, "\n".join(tests)))
    for n in range(50):
        assert re.search(
            rf"test_{n}\n(>.*\n)?E AssertionError: shelf {n} is empty\n.*\n.*py:\d+\n", text
        )


def test_a_huge_message_keeps_its_ends_and_where_it_differs():
    def value(middle):
        return f'"start{"ab" * 9000}{middle}{"cd" * 9000}end"'

    text = shown(
        f"FAIL a.js\n  ● big\n\n    Expected: {value('left')}\n    Received: {value('right')}\n"
        "\n  ● small\n\n    Expected: 1\n    Received: 2\n",
        "jest",
    )
    for fact in ('Expected: "start', "ableftcd", "abrightcd", 'cdend"', "Received: 2"):
        assert fact in text


def test_a_long_diff_keeps_the_lines_that_differ(tmp_path):
    rows = "rows = [f'row {n} of the report' for n in range(900)]"
    test = f"def test_a():\n    {rows}\n    assert '\\n'.join(rows) == '\\n'.join(rows).replace"
    text = shown(pytest_output(tmp_path, test + "('w 450', 'w 45o')", "-vv"))
    assert "- row 45o of the report" in text
    assert "+ row 450 of the report" in text


@pytest.mark.parametrize("position", [0, 200, 400])
def test_go_does_not_tell_a_message_from_a_log_line(position):
    chance = random.Random(position)
    lines = []
    for test in range(8):
        logs = [f"    a_test.go:{test}1: {NOISES[1](0, chance)}" for _ in range(400)]
        logs.insert(position, f"    a_test.go:{test}2: shelf {test} is empty")
        lines += [f"--- FAIL: Test{test} (0.00s)", *logs]
    text = shown("\n".join([*lines, "FAIL", "FAIL\tshop\t0.1s"]), "go test")
    assert [test for test in range(8) if f"shelf {test} is empty" not in text] == []


@pytest.mark.parametrize("count", [200, 900])
def test_too_many_failures_are_named_and_then_counted(count):
    said = "holds fewer than the order asks for"
    blocks = (
        f"--- FAIL: TestShelf{n} (0.00s)\n    a_test.go:{n}: {n} {said}" for n in range(count)
    )
    text = shown("\n".join([*blocks, "FAIL", "FAIL\tshop\t0.1s"]), "go test")
    more = re.search(r"\[(\d+) more failures left out", text)
    assert text.count("--- FAIL: ") + int(more[1] if more else 0) == count
    assert bool(more) == (count == 900)
    assert f"a_test.go:30: 30 {said}" in text
    assert "FAIL\tshop" in text


@pytest.mark.parametrize(
    "odd", ["ledger is off by one", "posting entry 450 rc=137", "posting entry 450 rc=0 (failed)"]
)
def test_an_odd_line_stays_although_one_statement_printed_it_with_the_noise(odd):
    said = [odd if n == 450 else f"posting entry {n} rc=0" for n in range(900)]
    run = ["--- FAIL: TestPost (0.01s)", *(f"    post_test.go:9: {line}" for line in said)]
    assert odd in shown("\n".join([*run, "FAIL", "FAIL\tshop\t0.008s", "FAIL"]), "go test")
