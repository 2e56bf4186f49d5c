"""Gradle's tasks, and the events of its test task.

> Task :compileJava UP-TO-DATE  ->  [1 quiet task left out]
> Task :test FAILED                 > Task :test FAILED
CartTest > adds() PASSED            [1 passing test left out]
CartTest > totals() FAILED          CartTest > totals() FAILED
"""

import re

from cavefilter.filters.testing.failure import Failure, Role, detail_of
from cavefilter.filters.testing.report import Report, counts_in, parser

_TASK = re.compile(r"> Task (:\S+)(?: (UP-TO-DATE|NO-SOURCE|FROM-CACHE|SKIPPED|FAILED))?$")
_EVENT = re.compile(r"(?=.+ > )(\S.*) (PASSED|FAILED)$")
_COUNTS = re.compile(r"\d+ tests? completed, \d+ failed(?:, \d+ skipped)?$")
_BUILD = re.compile(r"BUILD (?:SUCCESSFUL|FAILED) in ")
_THROWN_AT = re.compile(r" ++(?:Caused by: )?[\w.$]+ at \w+\.\w+:\d+$")
_CHATTER = re.compile(
    r"Starting a Gradle Daemon|To honour the JVM settings for this build |Daemon will be stopped "
    r"|Consider enabling configuration cache |Reusing configuration cache\.$"
    r"|Configuration cache entry (?:stored|reused)\.$|You can use '--warning-mode all' "
    r"|For more on this, please refer to https://docs\.gradle\.org/"
)
_ADVICE = re.compile(r"> (?:Run with --(?:stacktrace|info|scan) |Get more help at https://help\.)")


def _is_silent(report: Report, at: int) -> bool:
    below = report.next_text(at)
    return any(report.match(pattern, below) for pattern in (_TASK, _BUILD, _CHATTER))


def _read_event(report: Report, at: int, found: re.Match[str]) -> None:
    if found[2] == "PASSED":
        report.passed(found[1], at)
        return
    end = report.indented(at + 1, 3)
    detail = [
        (Role.LOCATION if role == Role.MESSAGE and _THROWN_AT.match(text) else role, text)
        for role, text in detail_of(report.lines[at + 1 : end])
    ]
    report.fail(at, end, Failure(found[1], found[0], detail))


@parser
def compact(report: Report) -> None:
    if not report.has(_TASK, _BUILD):
        return
    for at, line in report.unclaimed():
        if found := report.match(_TASK, at):
            # Whether the tests ran, were up to date or did not exist is an answer in itself.
            is_test = found[1].endswith((":test", "Test")) and ":clean" not in found[1]
            if found[2] != "FAILED" and not is_test and _is_silent(report, at):
                report.cut("quiet task", at)
            report.whole &= found[2] != "FAILED" or is_test
        elif found := report.match(_EVENT, at):
            _read_event(report, at, found)
        elif report.match(_COUNTS, at):
            counts = counts_in(line.replace("tests", "test"))
            passed = counts["test"] - counts["failed"] - counts.get("skipped", 0)
            report.verdict(at, passed, counts["failed"])
        elif report.match(_CHATTER, at):
            report.drop(at)
        elif line == "* Try:":
            end = report.past(_ADVICE, at + 1)
            if end > at + 1 and not report.line(end).strip():
                report.drop(at, end)
    report.expect_status()
    report.expect_no_bail("--fail-fast")
