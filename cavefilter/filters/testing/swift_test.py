"""swift test, with Swift Testing and XCTest.

    ◇ Test adds() started.
    ◇ Test totals() started.
    ✔ Test adds() passed after 0.001 seconds.
    ✘ Test totals() recorded an issue at CartTests.swift:41:5: Expectation failed
    ✘ Test totals() failed after 0.001 seconds with 1 issue.

becomes `[1 passing test left out]` and the line with the issue. The glyphs differ by platform.
"""

import re

from cavefilter.filters.testing.failure import Failure, detail_of
from cavefilter.filters.testing.report import Report, parser

_EVENT = re.compile(
    r"\S ++(?P<what>Test|Suite) (?!run |case )(?P<name>.+?)(?: with \d+ test cases?)? "
    r"(?:(?P<event>started)\.$|(?P<outcome>passed|failed) after [\d.]+ seconds)"
)
_XCTEST_EVENT = re.compile(
    r"Test (?P<what>Case|Suite) '(?P<name>.+)' (?:(?P<event>started)|(?P<outcome>passed|failed))\b"
)
_CASE = re.compile(r"\S ++(?:Test case p|P)assing \d+ arguments? .* to (.+) started\.$")
_ISSUE = re.compile(
    r"\S ++Test (?P<name>.+?) recorded an issue\b.*?(?:\.swift:\d+:\d+)?: (?P<said>.*)"
)
_XCTEST_ISSUE = re.compile(r".{1,500}?:\d+: error: (?P<name>.+?) : (?P<said>.*)")
_KNOWN_ISSUE = re.compile(r"\S ++Test (.+?) recorded a known issue\b")
# The arrow of a comment, as on Linux and on macOS, and the indented rest of one.
_COMMENT = re.compile("[↳\U00100135]|  ")
_VERDICT = re.compile(r"\S ++Test run with (\d+) tests? .*?(?:passed|failed) after ")
_XCTEST_COUNTS = re.compile(r"\s++Executed \d+ tests?, with ")


def _read_issue(report: Report, at: int, found: re.Match[str]) -> None:
    end = report.past(_COMMENT, at + 1)
    failure = Failure(found["name"], found[0], detail_of(report.lines[at + 1 : end]))
    failure.message = [found["said"], *report.lines[at + 1 : end]]
    report.fail(at, end, failure)


def _read_event(report: Report, at: int, found: re.Match[str], ended: dict[str, str]) -> None:
    name, is_suite = found["name"], found["what"] == "Suite"
    if found["event"]:
        # A test that started and never ended is the one that hangs.
        if name in ended:
            report.drop(at)
    elif is_suite:
        if found["outcome"] == "passed" and not report.match(_XCTEST_COUNTS, at + 1):
            report.drop(at)
    elif found["outcome"] == "failed":
        if name in report.failing:
            report.drop(at)
        else:
            report.fail(at, at + 1, Failure(name, report.lines[at], []))
    elif at == 0 or at - 1 in report.shown:
        report.passed(name, at)
    else:
        # After a test's output, its line says whose that was.
        report.passes.add(name)
        report.replace(at, report.lines[at])


@parser
def compact(report: Report) -> None:
    events = [*report.matches(_EVENT), *report.matches(_XCTEST_EVENT)]
    ended = {found["name"]: found["outcome"] for found in events if found["outcome"]}
    for at, _ in report.unclaimed() if ended else ():
        if found := report.match(_ISSUE, at) or report.match(_XCTEST_ISSUE, at):
            _read_issue(report, at, found)
        elif found := report.match(_KNOWN_ISSUE, at):
            if ended.get(found[1]) == "passed":
                report.cut("known issue", at)
        elif found := report.match(_CASE, at):
            if found[1] in ended:
                report.cut("test case", at)
        elif found := report.match(_EVENT, at) or report.match(_XCTEST_EVENT, at):
            _read_event(report, at, found, ended)
        elif report.match(_XCTEST_COUNTS, at):
            # XCTest has its own counts, and runs first.
            report.failing = set()
        elif found := report.match(_VERDICT, at):
            failed = len(report.failing)
            report.whole &= bool(failed) == ("failed after" in found[0])
            report.verdict(at, max(int(found[1]) - failed, 0), failed)
            report.end_run()
    # The verdict counts issues rather than tests, so a fragment cannot be told from the whole.
    report.expect_status()
