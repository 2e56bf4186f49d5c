"""Python's unittest.

test_adds (cart.T.test_adds) ... ok  ->  [1 passing test left out]
test_tax (cart.T.test_tax) ... FAIL      FAIL: test_tax (cart.T.test_tax)
FAIL: test_tax (cart.T.test_tax)         AssertionError: 5 != 6
AssertionError: 5 != 6
"""

import re

from cavefilter.filters.testing.failure import Failure, Role, detail_of, with_output_below
from cavefilter.filters.testing.report import Report, parser

_THICK, _THIN = "=" * 70, "-" * 70
_TITLE = re.compile(r"(?:FAIL|ERROR): (\w+ \([\w.<>]+\).*)")
_UNEXPECTED = re.compile(r"UNEXPECTED SUCCESS: ")
_NAME = re.compile(r"\w+ \([\w.<>]+\)$")
_RESULT = re.compile(r" *+(\w+ \([\w.<>]+\).*) \.\.\. (ok|FAIL|ERROR)$")
_RAN = re.compile(r"Ran (\d+) tests? in [\d.]+s$")
_VERDICT = re.compile(r"(?:OK|FAILED)(?: \((.*)\))?$")
_DOTS = re.compile(r"[.FEsxu]+$")


def _ends_block(report: Report, at: int) -> bool:
    if report.lines[at] == _THICK:
        return bool(report.match(_TITLE, at + 1) or report.match(_UNEXPECTED, at + 1))
    return report.lines[at] == _THIN and report.match(_RAN, at + 1) is not None


def _read_failure(report: Report, at: int, name: str) -> None:
    end = report.find(lambda row: _ends_block(report, row), at + 1)
    body = report.lines[at + 1 : end]
    # The rule follows the title, or the first line of the test's docstring.
    if _THIN in body[:2]:
        body.remove(_THIN)
    detail = with_output_below(detail_of(body), "Stdout:", "Stderr:")
    if (Role.MESSAGE, "Traceback (most recent call last):") in detail[:2]:
        detail.remove((Role.MESSAGE, "Traceback (most recent call last):"))
    # A module or class that could not be set up stands for tests that never ran.
    report.whole &= "_FailedTest" not in name and not name.startswith("setUp")
    failure = Failure(name, report.lines[at], detail, raised_last=True)
    report.fail(at - 1, end, failure.with_case(name.partition(")")[2]))


def _read_verdict(report: Report, at: int, ran: int) -> None:
    if verdict := report.match(_VERDICT, at + 2):
        pairs = (part.partition("=") for part in (verdict[1] or "").split(", "))
        counts = {word: int(number) for word, _, number in pairs if number.isdecimal()}
        failed = counts.get("failures", 0) + counts.get("errors", 0)
        report.verdict(at + 2, max(ran - failed - counts.get("skipped", 0), 0), failed)
        report.end_run()


def _heads_output(report: Report, at: int) -> bool:
    """With -b, what a failed test printed follows its result."""
    return report.line(report.next_text(at)) in ("Stdout:", "Stderr:")


@parser
def compact(report: Report) -> None:
    titles = {found[1] for found in report.matches(_TITLE)}
    for at, line in report.unclaimed():
        following = report.line(at + 1)
        if line == _THICK and (found := report.match(_TITLE, at + 1)):
            _read_failure(report, at + 1, found[1])
        elif line == _THIN and (found := report.match(_RAN, at + 1)):
            report.drop(at)
            _read_verdict(report, at + 1, int(found[1]))
        elif found := report.match(_RESULT, at):
            if found[2] == "ok":
                report.passed(found[1], at)
            elif found[1] in titles and not _heads_output(report, at):
                report.drop(at)
        elif report.match(_NAME, at):
            # The result follows the docstring.
            is_explained = following.endswith((" ... FAIL", " ... ERROR")) and line in titles
            if following.endswith(" ... ok"):
                report.passed(line, at, at + 2)
            elif is_explained and not _heads_output(report, at + 1):
                report.drop(at, at + 2)
        elif (
            following in (_THICK, _THIN) and report.match(_DOTS, at) and _ends_block(report, at + 1)
        ):
            report.drop(at)
    report.expect_no_bail("-f", "--failfast")
