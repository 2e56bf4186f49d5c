import pytest

from cavefilter.engine.choice import Candidate
from cavefilter.engine.cleaning import clean_lines
from cavefilter.engine.draft import Draft
from cavefilter.engine.guard import lost_line
from cavefilter.filters.base import Output, Span

NOISE = [f"step {n} of the build is done" for n in range(80)]
FAILURES = [
    "FAILED tests/test_a.py::test_divide - ZeroDivisionError",
    "tests/test_a.py::test_divide[3-4] FAILED [ 50%]",
    "    --- FAIL: TestParse/empty (0.00s)",
    "FAIL: test_divide (calc.Tests.test_divide)",
    "test parser::empty ... FAILED",
    "not ok 3 - parses empty input",
    "  ● parser › handles empty input",
    " FAIL  src/a.test.ts > parser > empty",
    "  Failed Calc.Tests.Divide [12 ms]",
    "rspec ./spec/a_spec.rb:7 # Calc divides",
    "src/a.c:7:3: error: expected ';' before 'return'",
    "src/a.ts(7,3): error TS2322: Type 'string' is not assignable",
    "error[E0308]: mismatched types",
    "fatal: not a git repository",
    "E       AssertionError: totals differ",
    "E       assert 3 == 4",
    "panic: index out of range",
    "2026-01-02 10:00:00 ERROR connection refused",
    "CRITICAL disk is full",
    "CONFLICT (content): Merge conflict in a.py",
    "=== 125 failed, 300 passed in 0.1s ===",
    "[original: cavefilter recall 3f9a1c07]",
]


def offer(lines, compact, may_cut=True):
    draft = Draft(lines)
    draft.offer(Candidate("trial", compact), Output([], may_cut=may_cut))
    return draft.result()


def drop_everything(output):
    return [Span(0, len(output.lines), ["all fine"])]


@pytest.mark.parametrize("failure", FAILURES)
def test_a_filter_that_loses_a_failure_is_not_used(failure):
    assert offer(NOISE, drop_everything) == ["all fine"]
    assert offer([*NOISE, failure], drop_everything) == [*NOISE, failure]


def test_regrouping_passes_but_a_lost_location_or_message_does_not():
    before = ["src/a.c:7:3: error: unknown type name", "src/a.c:19:3: error: unknown type name"]
    assert lost_line(before, ["error: unknown type name", " src/a.c 7:3, 19:3"]) is None
    assert lost_line(before, ["error: unknown type name", " src/a.c 7:3"]) == before[1]
    assert lost_line(before, ["name type unknown", " src/a.c 7:3, 19:3"]) == before[0]


@pytest.mark.parametrize(
    "compact",
    [
        lambda output: 1 / 0,
        lambda output: [Span(0, 999, [])],
        lambda output: [Span(0, 9, []), Span(5, 12, [])],
        lambda output: [Span(0, 80, [*output.lines, "more"])],
    ],
)
def test_a_broken_or_useless_filter_leaves_the_lines(compact):
    assert offer(NOISE, compact) == NOISE


def test_a_cut_must_be_allowed_and_worth_its_marker():
    def cut(size):
        return lambda output: [Span(0, size, ["[left out]"], cut=True)] if output.may_cut else []

    assert offer(NOISE, cut(60)) == ["[left out]", *NOISE[60:]]
    assert offer(NOISE, cut(8)) == NOISE
    assert offer(NOISE, lambda output: [Span(0, 60, [], cut=True)], may_cut=False) == NOISE


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("\x1b[31mred\x1b[0m \x1b]8;;http://example.com\x07link\x1b]8;;\x07", ["red link"]),
        ("a\r\nb\r\n", ["a", "b", ""]),
        ("a\r\nb\n", ["a\r", "b", ""]),
        ("get 10%\rget 60%\rget 100%\n", ["get 100%", ""]),
        ("error: 5% lost\rdone", ["error: 5% lost", "done"]),
        ("old mac\rline ends\rhere", ["old mac", "line ends", "here"]),
        ("@@ -1 +1 @@\n-a\r\n+\x1b[0ma\n", ["@@ -1 +1 @@", "-a\r", "+\x1b[0ma", ""]),
    ],
)
def test_cleaning(text, lines):
    assert clean_lines(text) == lines
