"""Each distinct cause gets a full example and its count, and no pass is called a failure."""

import json
import random
import re

import pytest

from cavefilter.filters.similar import causes_of
from tests.engine.filtering.test_overview import EXIT, account, named
from tests.filters.test_noisy_runs import shown
from tests.support.logs import PREFIXES, behind
from tests.support.pytest_runs import pytest_output

RARE = "the ledger is out of balance"
# How each runner words one failure, and its verdict. Written from the captures in tests/fixtures.
RUNNERS = {
    "go test": ("--- FAIL: Test{name} (0.00s)\n    a_test.go:{n}: {said}", "FAIL\tshop\t0.1s"),
    "jest": (
        "FAIL {name}.test.js\n  ● {name}\n\n    {said}\n\n      at run ({name}.test.js:{n}:3)\n",
        "Test Suites: 200 failed, 200 total\nTests:       200 failed, 200 total",
    ),
    "cargo test": (
        "---- {name} stdout ----\nthread '{name}' panicked at src/lib.rs:{n}:5:\n{said}\n",
        "test result: FAILED. 0 passed; 200 failed; 0 ignored",
    ),
    "ctest": (
        "  {n}/200 Test #{n}: {name} .......***Failed    0.01 sec\n{said}\n",
        "0% tests passed, 200 tests failed out of 200",
    ),
    "gradle test": (
        "ShopTest > {name}() FAILED\n    java.lang.IllegalStateException: {said}\n"
        "        at ShopTest.{name}(ShopTest.java:{n})\n",
        "200 tests completed, 200 failed\nBUILD FAILED in 2s",
    ),
    "dotnet test": (
        "  Failed Shop.{name} [1 ms]\n  Error Message:\n   {said}\n  Stack Trace:\n"
        "     at Shop.{name}() in /src/Shop.cs:line {n}",
        "Failed!  - Failed:   200, Passed:     0, Skipped:     0, Total:   200",
    ),
    "node --test": (
        "not ok {n} - adds {name}\n  ---\n  duration_ms: 0.2\n  location: 'a.js:{n}:1'\n"
        "  failureType: 'testCodeFailure'\n  error: '{said}'\n  code: 'ERR_TEST_FAILURE'\n  ...",
        "# tests 200\n# pass 0\n# fail 200",
    ),
    "swift test": (
        "✘ Test {name}() recorded an issue at ShopTests.swift:{n}:5: {said}\n"
        "✘ Test {name}() failed after 0.001 seconds with 1 issue.",
        "✘ Test run with 200 tests failed after 0.2 seconds with 200 issues.",
    ),
}
# No filter reads these whole, so only an overview tells their causes. Written as documented.
OTHER_RUNNERS = {
    "googletest": (
        "[ RUN      ] Shop.{name}\n/src/a.cc:{n}: Failure\n{said}\n[  FAILED  ] Shop.{name} (0 ms)",
        " 200 FAILED TESTS",
    ),
    "phpunit": (
        "{n}) ShopTest::test{name}\n{said}\n\n/app/ShopTest.php:{n}\n",
        "Tests: 200, Assertions: 200, Failures: 200.",
    ),
    "minitest": (
        "Failure:\nShopTest#test_{name} [test/shop_test.rb:{n}]:\n{said}\n",
        "200 runs, 200 assertions, 200 failures, 0 errors, 0 skips",
    ),
    "testify": (
        "--- FAIL: Test{name} (0.00s)\n    a_test.go:{n}: \n        Error Trace: a_test.go:{n}\n"
        "        Error: Received unexpected error:\n          {said}\n        Test: Test{name}",
        "FAIL\tshop\t0.1s",
    ),
}


def failing_run(runner, rng):
    """150 failures with one cause, 49 with another, and one with a third."""
    said = [f"cannot reach the database for {named(n)} on port 5432" for n in range(150)]
    said += [f"the rate is {n * 7} where the table has 19" for n in range(49)]
    said.insert(rng.randrange(60, 200), RARE)
    form, verdict = (RUNNERS | OTHER_RUNNERS)[runner]
    blocks = [form.format(name=named(5000 + n), n=n, said=text) for n, text in enumerate(said, 1)]
    return "\n".join([*blocks, verdict]), named(5001 + said.index(RARE))


@pytest.mark.parametrize("runner", RUNNERS)
def test_each_cause_has_an_example_and_a_count(runner):
    run, rare_test = failing_run(runner, random.Random(runner))
    text = shown(run, runner)
    for note, said in [
        ("one of 150 failures", "cannot reach"),
        ("one of 49 failures", "the rate is"),
        ("the only failure", f"{rare_test}.*{RARE}"),
    ]:
        assert re.search(rf"(?s)\[{note} with this cause:\]\n(?=.{{0,200}}{said})", text)


@pytest.mark.parametrize("runner", RUNNERS | OTHER_RUNNERS)
def test_an_overview_keeps_a_rare_cause_among_common_ones(runner):
    rng = random.Random(runner)
    for prefix in ("gh", rng.choice(list(PREFIXES))):
        run, _ = failing_run(runner, rng)
        text = account(behind(prefix, [*run.split("\n"), EXIT]), failed=True)
        assert "[150 like this]" in text
        assert [said for said in ("cannot reach", "the rate is", RARE) if said not in text] == []
        assert len(text) < 7_000


def test_a_real_pytest_run_with_three_causes(tmp_path):
    source = "import importlib.metadata\ndef load(): raise OSError('no database ' + 'x' * 200)\n"
    calls = ["load()"] * 90 + ["{}['rates']"] * 43 + ["importlib.metadata.version('no-shop')"]
    source += "".join(f"def test_{named(n) * 12}():\n    {call}\n" for n, call in enumerate(calls))
    text = shown(pytest_output(tmp_path, source))
    assert re.findall(r"\[(.*) with this cause:\]", text) == [
        "one of 90 failures",
        "one of 43 failures",
        "the only failure",
    ]
    assert "PackageNotFoundError: No package metadata was found for no-shop" in text
    assert ">       {}['rates']\nE KeyError: 'rates'" in text
    more = sum(map(int, re.findall(r"\[(\d+) more failures? left out", text)))
    assert text.count("\nFAILED ") + more == 134


def test_a_heading_goes_with_its_body(tmp_path):
    source = "def load(n): raise OSError(f'no table of {n} ' + 'x' * 90)\n"
    source += "".join(f"def test_{named(n) * 9}(): load({named(n // 9)!r})\n" for n in range(216))
    text = shown(pytest_output(tmp_path, source))
    bodies = re.findall(r"Common to the \d+ failures above:\n(.*)", text)
    assert bodies
    assert all(body.startswith("E OSError: no table of") for body in bodies)


@pytest.mark.parametrize(
    ("messages", "sizes"),
    [
        (["expected 1 to be +0", "expected 7 to be 3", "expected 2 to be -4"], [3]),
        (["KeyError: 'rates'"] * 260 + ["KeyError: 'price'"], [260, 1]),
        ([f"KeyError: '{named(n)}'" for n in range(99)], [99]),
        ([f"{named(n % 20).title()}Error: it did not work" for n in range(40)], [2] * 20),
        ([f"order {n} got status {404 if n else 503}" for n in range(50)], [1, 49]),
    ],
)
def test_what_is_one_cause(messages, sizes):
    assert [len(cause) for cause in causes_of([[message] for message in messages])] == sizes


def go_event(test, printed):
    fields = {"Time": "2026-03-04T10:00:00Z", "Action": "output", "Package": "shop", "Test": test}
    return json.dumps({**fields, "Output": f"{printed}\n"}, separators=(",", ":"))


def go_test(name, said, outcome):
    return [f"=== RUN   Test{name}", f"    a_test.go:7: {said}", f"--- {outcome}: Test{name} (0s)"]


# By format: the lines of a test that passes and of one that fails. Every pass mentions a disk.
FORMATS = {
    "tape": (
        lambda name: [f"# fails with an error if the disk of {name} is full", "ok 1 throws: disk"],
        lambda name, said: [f"# {name}", f"not ok 2 {said}", "  ---", "    actual: 5", "  ..."],
    ),
    "go": (
        lambda name: go_test(name, "error: disk full", "PASS"),
        lambda name, said: go_test(name, said, "FAIL"),
    ),
    "go with ticks": (
        lambda name: go_test(name, f"✓ the disk of {name} correctly failed", "PASS"),
        lambda name, said: go_test(name, said, "FAIL"),
    ),
    "go in parallel": (
        lambda name: [f"=== CONT  Test{name}", "    a_test.go:7: disk FAILED: out of memory"],
        lambda name, said: go_test(name, said, "FAIL"),
    ),
    "unittest": (
        lambda name: [f"test_{name} (a.T.test_{name}) ... Caught error: disk full", "ok"],
        lambda name, said: [f"FAIL: test_{name} (a.T.test_{name})", f"AssertionError: {said}"],
    ),
    "pytest -s": (
        lambda name: [f"test_a.py::test_{name} ERROR: disk full", "PASSED"],
        lambda name, said: [f"FAILED test_a.py::test_{name} - {said}"],
    ),
    "go -json": (
        lambda name: [go_event(f"Test{name}", x) for x in go_test(name, "disk failed", "PASS")],
        lambda name, said: [go_event(f"Test{name}", x) for x in go_test(name, said, "FAIL")],
    ),
    "swift": (
        lambda name: [
            f"◇ Test {name}() started.",
            "Caught error: disk full",
            f"✔ Test {name}() passed after 0.001 seconds.",
        ],
        lambda name, said: [f"✘ Test {name}() recorded an issue at CartTests.swift:41:5: {said}"],
    ),
    "pytest": (
        lambda name: [f"test_a.py::test_{name}[OSError: disk full] PASSED [ 50%]"],
        lambda name, said: [f"FAILED test_a.py::test_{name} - {said}"],
    ),
}


@pytest.mark.parametrize("name", FORMATS)
def test_an_overview_has_every_failure_and_no_pass(name):
    rng = random.Random(name)
    passing, failing = FORMATS[name]
    for prefix in ("none", "gh", rng.choice(list(PREFIXES))):
        tests = [passing(named(n)) for n in range(300)]
        messages = [" ".join(named(1000 + 9 * n + k) for k in range(2 + n % 3)) for n in range(10)]
        for n, said in enumerate(messages):
            tests.insert(rng.randrange(1, len(tests)), failing(named(5000 + n), said))
        text = account(behind(prefix, [line for test in tests for line in test]), failed=True)
        assert [said for said in messages if said not in text] == []
        assert "disk" not in text.partition("[failures among them:]")[2].partition("[the end:]")[0]
        assert len(text) < 3_000


def test_a_message_far_above_its_go_subtests_result_is_found():
    lines = [line for n in range(400) for line in go_test(f"A/{named(n)}", "retrying", "PASS")[:2]]
    lines[201] = f"    a_test.go:9: {RARE}"
    lines += [
        f"    --- {'FAIL' if n == 100 else 'PASS'}: TestA/{named(n)} (0s)" for n in range(400)
    ]
    text = account(behind("gh", lines), failed=True)
    assert RARE in text
    assert "retrying" not in text


def test_an_overview_names_a_test_that_needed_a_retry():
    lines = [f" ✓ {named(n)} 4ms{' (retry x2)' * (n == 900)}" for n in range(3_000)]
    text = account(behind("gh", lines))
    assert f"retried:]\n✓ {named(900)} 4ms (retry x2)" in text
    assert "failures among them" not in text


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_time_that_changes_within_a_run_costs_no_cause(runner):
    run, _ = failing_run(runner, random.Random(runner))
    timed = (f"[10:00:{n // 40:02}] {line}" for n, line in enumerate(run.split("\n")))
    text = shown("\n".join(timed), "./ci.sh")
    assert [said for said in ("cannot reach", "the rate is", RARE) if said not in text] == []


def test_passes_get_no_room_in_a_report_that_is_made_to_fit():
    tests = [go_test(f"Error{named(n)}", f"disk {named(n)} failed", "PASS") for n in range(400)]
    tests[::40] = [go_test(named(n), f"shelf {n} is empty", "FAIL") for n in range(10)]
    text = shown("\n".join([*(x for test in tests for x in test), "FAIL\tshop\t0.1s"]), "go test")
    assert [n for n in range(10) if f"shelf {n} is empty" not in text] == []
    assert "disk" not in text
    assert len(text) < 1_500


@pytest.mark.parametrize("form", ["E   assert {status} == 200", "ERROR order {n} got {status}"])
def test_an_overview_keeps_a_rare_status_among_common_ones(form):
    lines = [form.format(n=n, status=404 if n == 170 else 500) for n in range(250)]
    lines += [f"FAILED test_a.py::test_{named(n)} - assert..." for n in range(250)]
    assert f"\n{lines[170]}\n" in account("\n".join(lines), failed=True)


def test_each_of_a_dozen_causes_keeps_its_failing_line(tmp_path):
    source = "@pytest.mark.parametrize('n', range(200))\n"
    source += "def test_many(n):\n    print('order', n)\n    assert 0, 'no database ' * 9\n"
    source += "".join(
        f"class {name}Error(Exception): pass\ndef test_{name}():\n    raise {name}Error(7)\n"
        for name in map(str.title, map(named, range(11)))
    )
    text = shown(pytest_output(tmp_path, source))
    assert text.count(">       raise ") == 11
    assert not re.search(r"\n\[\d+\]\n\[\d+ lines left out", text)


@pytest.mark.parametrize("is_verbose", [False, True])
def test_a_failed_check_is_found_deep_in_its_go_tests_log(is_verbose):
    logs = [f"    a_test.go:7: posted {named(n)}" for n in range(900)]
    logs[450] = "    a_test.go:9: balance = 3, want 0"
    result = "--- FAIL: TestPost (0.1s)"
    lines = ["=== RUN   TestPost", *logs, result] if is_verbose else [result, *logs]
    assert logs[450] in account(behind("gh", [*lines, "FAIL\tshop\t0.1s"]), failed=True)


def test_a_legend_stays_in_a_report_that_is_made_to_fit():
    run, _ = failing_run("go test", random.Random(1))
    lines, legend = run.split("\n"), "[$app = pod/shop-7d9c6b5f4-x2k8q/app]"
    lines[300:300] = [*map(named, range(30)), legend, *map(named, range(30, 60))]
    assert legend in shown("\n".join(lines), "go test")
