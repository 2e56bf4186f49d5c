"""What the filters for test runners tell the engine: findings, verdicts and cuts."""

import shlex
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.engine.filtering.cleaning import clean_lines
from cavefilter.engine.filtering.guard import lost_line
from cavefilter.filters.base import Output
from cavefilter.filters.table import TABLE

FIXTURES = Path(__file__).parents[1] / "fixtures" / "testing"
FILTERS = {row.name: row for row in TABLE}
CASES = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in FIXTURES.glob("*.toml")}
FILTERED = sorted(case for case in CASES if CASES[case]["filters"])


def lines_of(case):
    return clean_lines((FIXTURES / f"{case}.out").read_text("utf-8"))


class Run:
    def __init__(self, name, lines, command="", exit_code=None, **options):
        lines = lines.split("\n") if isinstance(lines, str) else lines
        output = Output(list(lines), [tuple(shlex.split(command))], exit_code, **options)
        self.spans = FILTERS[name].compact(output)
        self.lines = list(lines)
        for span in reversed(self.spans):
            self.lines[span.start : span.end] = span.lines
        self.text = "\n".join(self.lines)
        self.names = [finding.name for span in self.spans for finding in span.findings]
        verdicts = [span.checked for span in self.spans if span.checked is not None]
        self.checked = sum(verdicts) if verdicts else None


def run(case, lines=None, **options):
    settings = {key: CASES[case][key] for key in ("command", "exit_code")} | options
    name = CASES[case]["filters"][0]
    return Run(name, lines_of(case) if lines is None else lines, **settings)


# Failures found, and tests checked. None: the run did not reach its end, or does not say so.
ACCOUNTS = {
    "pytest_default": (8, 54),
    "pytest_verbose": (8, 54),
    "pytest_quiet": (8, 54),
    "pytest_xdist": (8, 54),
    "pytest_report_all": (8, 54),
    **{f"pytest_tb_{style}": (8, 54) for style in ("long", "short", "line", "native", "no")},
    "pytest_passing": (0, 46),
    "pytest_exit_first": (1, None),
    "pytest_collect_error": (2, None),
    "pytest_lookalikes": (15, 18),
    "pytest_subtests": (14, 17),
    "pytest_doctest": (2, 3),
    "pytest_segfault": (0, None),
    "cargo_test_lookalikes": (7, None),
    "nextest_lookalikes": (6, 10),
    "unittest_default": (5, 29),
    "go_test_default": (4, 11),
    "go_test_verbose": (4, 28),
    "go_test_gotestsum": (4, 28),
    "go_test_panic": (1, None),
    "cargo_test_failing": (2, 26),
    "cargo_test_backtrace": (2, 27),
    "nextest_failing": (2, 26),
    "jest_failing": (3, 35),
    "jest_broken": (1, None),
    "vitest_failing": (3, 35),
    "vitest_broken": (1, None),
    "vitest_pnpm_recursive": (3, 55),
    "vitest_turbo": (3, 55),
    "node_test_spec": (3, 15),
    "node_test_tap": (3, 15),
    "playwright_list": (3, 15),
    "playwright_line": (3, 15),
    "dotnet_test_failing": (3, 23),
    "dotnet_test_xunit": (1, 3),
    "dotnet_test_platform": (1, 3),
    "maven_failing": (2, 7),
    "gradle_failing": (2, 7),
    "rspec_progress": (2, 22),
    "ctest_failing": (2, 17),
    "bun_test_failing": (3, 28),
    "bun_test_agent": (3, 28),
    "bun_test_broken": (0, None),
    "deno_test_failing": (2, 28),
    "mocha_failing": (3, None),
    "mocha_passing": (0, 40),
    "tape_failing": (1, 33),
    "swift_test_failing": (3, 23),
    "pytest_exception_group": (6, 6),
}


@pytest.mark.parametrize("case", ACCOUNTS)
def test_every_failure_is_a_finding(case):
    result = run(case)
    assert (len(set(result.names)), result.checked) == ACCOUNTS[case]
    for span in result.spans:
        for finding in span.findings:
            naming = span.lines[finding.start + finding.row]
            assert (finding.case.strip() or finding.brief[0]) in naming


@pytest.mark.parametrize("case", [case for case in ACCOUNTS if ACCOUNTS[case][0]])
def test_a_fragment_is_checked_only_if_it_names_every_failure(case):
    lines, names = lines_of(case), set(run(case).names)
    for size in range(1, len(lines), len(lines) // 40 + 1):
        for fragment in (lines[:size], lines[-size:]):
            result = run(case, fragment, exit_code=None)
            assert result.checked is None or set(result.names) == names
            assert lost_line(fragment, result.lines) is None


@pytest.mark.parametrize("case", FILTERED)
@pytest.mark.parametrize("options", [{"may_cut": False}, {"budget": 1}], ids=str)
def test_facts_survive_any_budget(case, options):
    result = run(case, **options)
    assert [fact for fact in CASES[case]["facts"] if fact not in result.text] == []
    assert lost_line(lines_of(case), result.lines) is None
    if "may_cut" in options:
        assert not any(span.cut for span in result.spans)
        assert "left out]" not in result.text
    else:
        assert any(span.cut for span in result.spans) == ("left out]" in result.text)


@pytest.mark.parametrize("label", ["[test] ", "@shop/api:test: ", "apps/api test: ", "api-1  | "])
@pytest.mark.parametrize("case", ["pytest_verbose", "go_test_verbose", "jest_verbose"])
def test_a_launchers_label_changes_nothing_else(case, label):
    result = run(case, [label + line for line in lines_of(case)])
    assert result.lines == [label + line for line in run(case).lines]
    assert result.checked == ACCOUNTS.get(case, (3, 35))[1]


@pytest.mark.parametrize("case", FILTERED)
def test_other_tools_lines_stay(case):
    before, after = ["On branch main", "✓ 34 modules transformed.", "ok"], ["---", "M calc.py"]
    lines = run(case, [*before, *lines_of(case), *after]).lines
    assert (lines[:3], lines[-2:]) == (before, after)


@given(st.data())
def test_spans_are_in_order_whatever_the_lines(data):
    case = data.draw(st.sampled_from(FILTERED))
    lines = data.draw(st.lists(st.sampled_from(lines_of(case)), max_size=40))
    edges = [edge for span in run(case, lines).spans for edge in (span.start, span.end)]
    assert [0, *edges, len(lines)] == sorted([0, *edges, len(lines)])


def test_names_do_not_depend_on_the_traceback_style():
    styles = ("long", "short", "line", "native", "no")
    assert {frozenset(run(f"pytest_tb_{style}").names) for style in styles} == {
        frozenset(run("pytest_xdist").names)
    }
    assert "tests/test_bad.py::test_same[c - d]" in run("pytest_tb_no").names


def test_one_cause_is_said_once():
    text = run("pytest_verbose").text
    assert text.count("KeyError: 'missing'") == text.count("server is down\n") == 1
    assert "[46 passing tests left out]" in text


def test_source_is_shed_before_anything_else():
    roomy, tight = run("pytest_default", budget=9000).text, run("pytest_default", budget=400).text
    assert "def test_div():" in roomy
    assert "def test_div():" not in tight
    assert "assert got == want" not in tight
    assert "{'sides': 5} != {'sides': 4}" in tight


def test_two_files_may_share_a_test_name():
    text = """\
=================================== FAILURES ===================================
___________________________________ test_sum ___________________________________
b.py:2: in test_sum
E   assert 3 == 4
=========================== short test summary info ============================
FAILED a.py::test_sum - assert 1 == 2
FAILED b.py::test_sum - assert 3 == 4
2 failed in 0.01s"""
    assert Run("pytest", text).lines[:4] == [
        "FAILED b.py::test_sum",
        "b.py:2: in test_sum",
        "E assert 3 == 4",
        "FAILED a.py::test_sum - assert 1 == 2",
    ]


def test_a_report_that_quotes_another_stays_raw():
    lines = lines_of("pytest_verbose")
    at = lines.index("dividing now")
    assert run("pytest_verbose", lines[:at] + lines_of("pytest_passing") + lines[at:]).spans == []


def test_progress_stays_when_the_run_never_ends():
    assert "tests/test_good.py ...." in run("pytest_default", lines_of("pytest_default")[:10]).text


def test_a_test_that_hangs_stays_named():
    assert Run("go-test", "=== RUN   TestA\n--- PASS: TestA (0.00s)\n=== RUN   TestB").lines == [
        "[1 passing test left out]",
        "=== RUN   TestB",
    ]


def test_parallel_go_output_goes_to_its_own_test():
    assert (
        "--- FAIL: TestParallelBad (0.04s)\n"
        "    cart_test.go:24: first half\n"
        "    cart_test.go:26: discount was not applied\n"
    ) in run("go_test_verbose").text


def test_go_packages_regroup_without_loss():
    text = (
        "ok  \texample.com/shop\t1.2s\nok  \texample.com/shop/a\t(cached)\n"
        "?   \texample.com/shop/b\t[no test files]\nok  \texample.com/shop/c\t(cached)\n"
        "ok  \texample.com/shop/d\t0.1s [no tests to run]"
    )
    assert Run("go-test", text, may_cut=False).lines == [
        "Packages in example.com/shop/",
        "ok: . 1.2s",
        "ok (cached): a, c",
        "? [no test files]: b",
        "ok [no tests to run]: d 0.1s",
    ]


def test_one_go_message_from_many_lines_is_said_once():
    message = "cannot sign the commit: no signer is registered"
    text = "\n".join(f"--- FAIL: Test{n} (0.00s)\n    a_test.go:{n}: {message}" for n in range(5))
    result = Run("go-test", text).text
    assert result.count(message) == 1
    assert all(f"--- FAIL: Test{n}\n    a_test.go:{n}:\n" in result for n in range(5))


def test_a_go_build_failure_checks_nothing():
    text = "ok  \tshop/a\t0.1s\nFAIL\tshop/b [build failed]\nFAIL"
    result = Run("go-test", text, exit_code=1)
    assert (result.text, result.checked) == (text, None)


@pytest.mark.parametrize(
    ("case", "command"),
    [
        ("jest_failing", "jest --bail"),
        ("vitest_failing", "vitest run --bail=1"),
        ("go_test_verbose", "go test -failfast"),
        ("rspec_progress", "rspec --fail-fast"),
        ("unittest_default", "unittest -f"),
    ],
)
def test_a_run_that_bails_checks_nothing(case, command):
    assert run(case, command=command).checked is None


def test_jests_closing_summary_is_not_a_second_failure():
    lines = lines_of("jest_failing")
    failed, end = lines.index("PASS ./billing.test.js"), lines.index("PASS ./web.test.js") + 1
    again = ["Summary of all failing tests", *lines[:failed]]
    result = run("jest_failing", [*lines[:end], *again, *lines[end:]])
    assert (result.text.count("● cart › totals"), result.checked) == (1, 35)


def test_a_table_in_a_message_is_not_source():
    text = "FAIL a.test.js\n  ● sums\n\n    rows differ\n      1 | apple\n      2 | pear"
    assert Run("jest", text, budget=1).lines[-2:] == ["    1 | apple", "    2 | pear"]


def test_xunits_own_copy_of_a_failure_goes():
    assert "xUnit.net" not in run("dotnet_test_xunit").text


def test_what_a_test_printed_stays_exact_however_like_pytest_it_looks():
    lines = lines_of("pytest_lookalikes")
    printed = lines[lines.index("_____ my banner _____") : lines.index("last words") + 1]
    assert "\n".join(["-- Captured stdout call --", *printed]) in run("pytest_lookalikes").text


def test_a_quiet_report_inside_a_report_stays_raw():
    lines = lines_of("pytest_default")
    at, inner = lines.index("dividing now"), lines_of("pytest_quiet")
    inner = inner[inner.index(" FAILURES ".center(80, "=")) :]
    assert run("pytest_default", lines[:at] + inner + lines[at:]).spans == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest", "a.py::test_a PASSED\nb.py::printed PASSED\n1 passed in 0.1s"),
        ("cargo-test", "test a ... ok\ntest printed ... ok\ntest result: ok. 1 passed; 0 failed;"),
    ],
)
def test_more_passes_than_the_verdict_counts_all_stay(name, text):
    assert Run(name, text).text == text


def test_rootdir_stays_only_where_a_script_may_have_changed_folder():
    assert "rootdir" not in run("pytest_default").text
    assert "rootdir" in run("pytest_default", command="make test").text


def test_a_go_tests_lines_after_its_subtest_are_its_own():
    assert "parent before\n    a_test.go:7: parent after\n" in run("go_test_lookalikes").text


def test_vitest_says_a_message_of_several_lines_once():
    assert run("vitest_multiline").text.count("PASS x.test.js\n\n  ● fake\nlast") == 1
    assert run("vitest_multiline").text.count("fake\n") == 1


def test_unittests_buffered_output_stays_under_its_test():
    result = "test_b (m.T.test_b) ... FAIL\n\nStdout:\nhello"
    text = f"{result}\n\n{'=' * 70}\nFAIL: test_b (m.T.test_b)\n{'-' * 70}\nAssertionError"
    assert Run("unittest", text).text.startswith(result)


def test_mavens_stock_advice_goes():
    text = run("maven_failing").text
    assert text.endswith("surefire-reports for the individual test results.")


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("jest", "Test Suites: " + "1" * 3900),
        ("gradle", "> Task :test\n" + "a > " * 900),
        ("pytest", "a::b[" + "] ERROR (" * 400),
        ("ctest", "1/1 Test #1: a" + " ." * 1900),
        ("vitest", " FAIL  a.js > b\n" * 500 + "c\n" * 500),
        ("node-test", "▶ a\n" * 3000),
    ],
    ids=lambda value: value[:9],
)
def test_lines_built_to_backtrack_stay(name, line):
    assert Run(name, line).text == line
