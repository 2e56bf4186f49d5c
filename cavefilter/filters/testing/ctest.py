"""CTest.

    Start 1: adds                           ->  [1 passing test left out]
1/2 Test #1: adds .....   Passed  0.01 sec      2 - totals (Failed)
    Start 2: totals
2/2 Test #2: totals ...***Failed  0.01 sec
"""

import re

from cavefilter.filters.testing.failure import Failure, detail_of
from cavefilter.filters.testing.report import Report, parser

_START = re.compile(r" ++Start ++(\d+): \S")
_RESULT = re.compile(
    r" *+\d+/\d+ Test ++#(\d+): (?>(\S.*?) \.{3,}+(?: ++|\*\*\*))(\S.*?)(?<! ) ++[\d.]++ sec$"
)
_VERDICT = re.compile(r"\d+% tests passed(?:, (\d+) tests? failed)? out of (\d+)$")
_BLOCK_END = re.compile(r" ++Start ++\d+: | *+\d+/\d+ Test ++#|\d+% tests passed|test \d+$")
_LISTED = re.compile(r"\s++(\d+) - (\S.*) \([^()]+\)(?: .*)?$")
_NOT_FAILED = ("Skipped", "Not Run (Disabled)")


@parser
def compact(report: Report) -> None:
    results = [report.match(_RESULT, at) for at in range(len(report.lines))]
    # A test that started and never ended is the one that hangs.
    ended = {found[1] for found in results if found}
    failed: set[tuple[str, str]] = set()
    for at, line in report.unclaimed():
        if found := results[at]:
            number, name, outcome = found.groups()
            if outcome == "Passed":
                if not report.passed(name, at):
                    report.replace(at, f"{number} - {name} (Passed)")
            elif not outcome.startswith(_NOT_FAILED):
                end = report.until(_BLOCK_END, at + 1)
                detail = detail_of(report.lines[at + 1 : end])
                heading = f"{number} - {name} ({' '.join(outcome.split())})"
                report.fail(at, end, Failure(name, heading, detail))
                failed.add((number, name))
        elif found := report.match(_START, at):
            if found[1] in ended and report.match(_BLOCK_END, at + 1):
                report.drop(at)
        elif found := report.match(_VERDICT, at):
            failures = int(found[1] or 0)
            report.verdict(at, int(found[2]) - failures, failures)
        elif line == "The following tests FAILED:":
            end = report.indented(at + 1, 0)
            listed = [report.match(_LISTED, row) for row in range(at + 1, end)]
            if listed and all(entry and entry.groups() in failed for entry in listed):
                report.drop(at, end)
    report.expect_no_bail("--stop-on-failure")
