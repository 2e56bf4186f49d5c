import pytest

from cavefilter.engine.filtering.choice import Candidate
from cavefilter.engine.filtering.draft import Draft
from cavefilter.engine.filtering.guard import lost_line, without_long_patches
from cavefilter.filters.base import Output, Span
from tests.support.logs import PREFIXES

NOISE = [f"step {n} of the build is done" for n in range(80)]
FAILURES = [
    "FAILED tests/test_a.py::test_divide - ZeroDivisionError",
    "tests/test_a.py::test_divide[3-4] FAILED [ 50%]",
    "    --- FAIL: TestParse/empty (0.00s)",
    "FAIL: test_divide (calc.Tests.test_divide)",
    "test parser::empty ... FAILED",
    "not ok 3 - parses empty input",
    "not ok 3 parses empty input",
    "dist/shop.tar.gz: FAILED",
    "(fail) parser > empty [2.69ms]",
    "parses empty input ... FAILED (15ms)",
    "  ● parser › handles empty input",
    " FAIL  src/a.test.ts > parser > empty",
    "  Failed Calc.Tests.Divide [12 ms]",
    "rspec ./spec/a_spec.rb:7 # Calc divides",
    "src/a.c:7:3: error: expected ';' before 'return'",
    "src/a.ts(7,3): error TS2322: Type 'string' is not assignable",
    "error[E0308]: mismatched types",
    "SUBFAILED[case] (i=1) tests/test_a.py::test_sub - assert 1 != 1",
    "        FAIL [   0.016s] ( 2/10) shop tests::bad",
    "FAIL\texample.com/shop/a\t0.012s",
    "  ● adds up",
    "✖ adds up (1.2ms)",
    "thread 'main' panicked at src/lib.rs:16:7:",
    "  1:30  error  'rate' is defined but never used  no-unused-vars",
    "src/a.py:1:8: F401 [*] `os` imported but unused",
    "c/c.go:3:24: unreachable code",
    "make[1]: *** [Makefile:4: bad] Error 1",
    "fatal: not a git repository",
    "E       AssertionError: totals differ",
    "E       assert 3 == 4",
    "panic: index out of range",
    "2026-01-02 10:00:00 ERROR connection refused",
    "CRITICAL disk is full",
    "Segmentation fault (core dumped)",
    "run.sh: line 3:  4242 Killed                  ./worker",
    "==77==ERROR: AddressSanitizer: heap-use-after-free on address 0x602000000010",
    "Out of memory: Kill process 4242 (java) score 901 or sacrifice child",
    "  | ExceptionGroup: stopped at row 17 (2 sub-exceptions)",
    " ✓ syncs stock 4ms (retry x2)",
    "##[error]Process completed with exit code 2.",
    "ERROR: Job failed: exit code 1",
    "CONFLICT (content): Merge conflict in a.py",
    "=== 125 failed, 300 passed in 0.1s ===",
    "[shortened; full output: cavefilter recall 3f9a1c07]",
]


def offer(lines, compact, may_cut=True):
    draft = Draft(lines)
    draft.offer(Candidate("trial", compact), Output([], may_cut=may_cut))
    return draft.result()


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_is_guarded_among_thousands_of_lines(failure):
    noise = [f"step {n} is done" for n in range(4_000)]
    assert lost_line([*noise[:2_000], failure, *noise[2_000:]], ["all fine"]) == failure


def drop_everything(output):
    return [Span(0, len(output.lines), ["all fine"])]


@pytest.mark.parametrize("failure", FAILURES)
def test_a_filter_that_loses_a_failure_is_not_used(failure):
    for prefix in PREFIXES.values():
        lines = [prefix(n) + line for n, line in enumerate([*NOISE, failure])]
        assert offer(lines, drop_everything) == lines
    assert offer(NOISE, drop_everything) == ["all fine"]


def test_regrouping_passes_but_a_lost_location_or_message_does_not():
    before = ["src/a.c:7:3: error: unknown type name", "src/a.c:19:3: error: unknown type name"]
    assert lost_line(before, ["error: unknown type name", " src/a.c 7:3, 19:3"]) is None
    assert lost_line(before, ["error: unknown type name", " src/a.c 7:3"]) == before[1]
    assert lost_line(before, ["name type unknown", " src/a.c 7:3, 19:3"]) == before[0]


def test_a_line_and_its_column_must_stay_together():
    before = ["a.go:7:3: unreachable code", "a.go:19:5: unreachable code"]
    assert lost_line(before, ["unreachable code", "a.go:7:5, 19:3"]) == before[0]


@pytest.mark.parametrize("heading", ["error[E0308]: mismatched types", "F821 Undefined name `x`"])
def test_an_arrow_is_the_location_of_the_error_above_it(heading):
    before = [heading, "  --> src/cart.rs:5:14"]
    assert lost_line(before, [f"src/cart.rs:5:14: {heading}"]) is None
    assert lost_line(before, [heading]) == before[1]
    assert lost_line(before, ["src/cart.rs:5:14"]) == heading


def test_eslints_errors_need_their_file():
    before = ["/app/cart.js", "  1:3  warning  Unexpected var", "  2:7  error  Unexpected debugger"]
    assert lost_line(before, ["cart.js:2:7: error Unexpected debugger"]) is None
    assert lost_line(before, ["2:7: error Unexpected debugger"]) == before[0]


@pytest.mark.parametrize(
    "lines",
    [
        ["warning: unused variable", "  --> src/cart.rs:5:14"],
        ["[ERROR] Re-run Maven using the -X switch to enable full debug logging."],
        ["    test result: FAILED. 0 passed; 1 failed; 0 ignored"],
        ["src/cart.go:12:5:return total"],
        ["FAILED " + "a" * 590],
    ],
)
def test_what_is_no_failure_may_go(lines):
    assert lost_line(lines, []) is None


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


def test_only_the_counted_lines_of_a_long_patch_are_unguarded():
    padding = ["x" * 100] * 400
    patch = [
        "+++ b/a",
        "@@ -1,2 +1,2 @@",
        "-Error: old",
        "",
        "+Error: new",
        "@@ -9 +9,0 @@",
        "-a",
    ]
    after = ["--- FAIL: TestReal", "@@ -1 +1 @@", "+Error: in no patch"]
    headers = [line for line in patch if line.startswith(("+++", "@@"))]
    assert without_long_patches([*patch, *after, *padding]) == [*headers, *after, *padding]
    assert without_long_patches(patch) == patch
    assert after[0] in without_long_patches([*padding, *patch[:2], after[0]])
