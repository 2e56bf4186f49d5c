"""The table of what a failure looks like."""

import pytest

from cavefilter.filters import failures
from cavefilter.filters.failures import LIKELY, POSSIBLE, RULES, SURE, Kind, kind_of
from tests.filters.test_patterns import is_unsafe
from tests.support.logs import PREFIXES

# Each alternative that needs a word of its own has a line here.
EXAMPLES = {
    (Kind.RETRIED, SURE): [
        " ✓ syncs stock 4ms (retry x2)",
        "(pass) syncs stock (attempt 3) [0.2ms]",
        "   FLAKY 2/3 [   0.004s] shop syncs_stock",
        "  TRY 2 PASS [   0.004s] shop syncs_stock",
        "test_a.py::test_sync RERUN   [  3%]",
        "[gw0] [  3%] RERUN test_a.py::test_sync",
        "syncs stock ... retrying (attempt 1 failed) (Uncaught Error: not yet)",
        " LOGGING RETRY ERRORS  syncs stock",
    ],
    (Kind.PASS, SURE): [
        "  ✓ reports a.c:3:1: error: expected ';'",
        "ok 12 throws TypeError: not a function",
        "--- PASS: TestPanic/fatal_error (0.00s)",
        "test_a.py::test_lint[a.py:1:1: E501 error] PASSED [ 50%]",
        "test reports_error ... ok",
        "Test Case 'Cart.testError' passed (0.001 seconds)",
        '✔ Test "Caught error: disk full" passed after 0.001 seconds.',
        "✘ Test saves() recorded a known issue at A.swift:6:9: Caught error: disk full",
    ],
    (Kind.PASS, LIKELY): ["    cart_test.go:31: ✓ the empty order correctly failed", "ok"],
    (Kind.STARTED, SURE): ["=== RUN   TestFails/error", "◇ Test throwsError() started."],
    (Kind.TALLY, SURE): ["=== 300 passed in 0.1s ==="],
    (Kind.CI, SURE): ["##[error]No", "Finished: FAILURE", "Exited with code exit status 2"],
    (Kind.CRASH, SURE): [
        "Segmentation fault (core dumped)",
        "Bus error",
        "Illegal instruction",
        "Abort trap: 6",
        "Killed",
        "Floating point exception",
        "WARNING: DATA RACE",
        "SUMMARY: AddressSanitizer: heap-use-after-free",
        "Out of memory: Kill process 4242 (java) score 901 or sacrifice child",
        "Memory cgroup out of memory: Kill process 4242 (java)",
        "Fatal Python error: Aborted",
        "Unhandled exception. System.IO.IOException",
        "terminate called after throwing an instance",
        "*** stack smashing detected ***",
        "free(): invalid pointer",
        "double free or corruption",
        "app: a.c:3: main: Assertion `n > 0' failed.",
    ],
    (Kind.CRASH, LIKELY): ["write: no space left on device", "java.lang.OutOfMemoryError"],
    (Kind.CRASH, POSSIBLE): ["worker got SIGSEGV", "job ended, rc=137"],
    (Kind.TEST, SURE): [
        "--- FAIL: TestCart (0.00s)",
        "FAIL\tshop\t0.1s",
        "ERROR tests/test_a.py::test_b",
        "tests/test_a.py::test_b[1] FAILED [ 50%]",
        "ERROR: test_b (a.T.test_b)",
        "test cart::adds ... FAILED",
        "   FAIL [   0.016s] shop adds",
        "not ok 3 adds",
        "(fail) adds",
        "shop.tar.gz: FAILED",
        "adds tax ... FAILED (15ms)",
        "  Failed Cart.Adds [12 ms]",
        " FAIL  a.test.ts > adds",
        "  ● cart › adds",
        "\U00100884  Test adds() recorded an issue at CartTests.swift:41:5: Expectation failed",
        "\U00100884  Test adds() failed after 0.001 seconds with 1 issue.",
        "  ✕ adds",
        "rspec './a_spec.rb[1:2]' # Cart adds",
        "  3 - adds (Failed)",
        "CartTest > adds() FAILED",
    ],
    (Kind.TEST, LIKELY): ["[  FAILED  ] Cart.Adds", "1/2 Test #1: adds ....***Timeout 9.0 sec"],
    (Kind.TEST, POSSIBLE): ["00:03 +12 -1: adds tax [E]"],
    (Kind.VERDICT, SURE): [
        "2 failed, 5 passed",
        "✘ Test run with 3 tests failed after 0.1 seconds.",
    ],
    (Kind.VERDICT, LIKELY): ["  3 failing", "# fail  2"],
    (Kind.ERROR, SURE): [
        "a.c:7:3: error: expected ';'",
        "a.go:3:24: unreachable code",
        "a.py:1:8: F401 `os` imported but unused",
        "  1:30  error  'rate' is never used",
        "thread 'main' panicked at src/lib.rs:16:7:",
        "  | ExceptionGroup: stopped at row 17 (2 sub-exceptions)",
        "npm ERR!: no such script",
        "CONFLICT (content): Merge conflict in a.py",
        "E   assert 3 == 4",
        " ! [rejected] main -> main (fetch first)",
        "make: *** No rule to make target 'all'.",
    ],
    (Kind.ERROR, LIKELY): [
        "wget: server returned error: 502",
        "a.c: Fehler: kein Typ",
        "/src/cart_test.cc:12: Failure",
        "CartTest#test_adds [test/cart_test.rb:12]:",
    ],
    (Kind.ERROR, POSSIBLE): ["undefined reference to `rate'", "E   Failed: DID NOT RAISE", "E: No"],
    (Kind.LOGGED, SURE): ["CRITICAL disk is full"],
    (Kind.LOGGED, LIKELY): ['{"level":"error","msg":"no disk"}'],
    (Kind.LOGGED, POSSIBLE): ["SEVERE no disk", "replica db-7 is DOWN"],
    (Kind.EXIT, POSSIBLE): ["child exited with code 2"],
    (Kind.HINT, POSSIBLE): [
        "    cart_test.go:7: shelf is empty",
        "could not reach the mirror",
        "ld: warning: no entry",
        "  2) Cart adds",
    ],
}
LINES = [(kind, certainty, line) for (kind, certainty), own in EXAMPLES.items() for line in own]


@pytest.mark.parametrize(("kind", "certainty", "line"), LINES, ids=ascii)
def test_a_line_has_its_kind_behind_any_prefix_and_holds_a_search_word(kind, certainty, line):
    assert {kind_of(prefix(7) + line, certainty) for prefix in PREFIXES.values()} == {kind}
    assert failures.is_failure(line, certainty) == (kind in failures.FAILURES)
    assert kind_of(line, POSSIBLE) == kind


def test_every_rule_has_an_example():
    used = {failures.match(line, certainty)[0] for _, certainty, line in LINES}
    assert [rule.source for rule in RULES if rule not in used] == []


def test_every_group_that_repeats_possessively_is_atomic():
    from re import _parser

    assert [rule.source for rule in RULES if is_unsafe(_parser.parse(rule.source))] == []


def test_an_event_of_go_test_json_is_judged_by_what_the_test_printed():
    event = '{"Time":"2026-03-04T10:00:00Z","Action":"output","Package":"shop","Output":"%s\\n"}'
    assert kind_of(event % "--- FAIL: TestCart (0.00s)") == Kind.TEST
    assert kind_of(event % "--- PASS: TestError (0.00s)", POSSIBLE) == Kind.PASS


def test_a_failure_is_known_behind_a_prefix_that_a_filter_has_shortened():
    assert kind_of("[$app] test ledger::rounds ... FAILED") == Kind.TEST
