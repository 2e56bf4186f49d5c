"""deno test.

adds ... ok (1ms)             ->  [1 passing test left out]
totals ... FAILED (2ms)           FAILED totals => ./cart_test.ts:7:6
totals => ./cart_test.ts:7:6      error: Error: no rate
error: Error: no rate
"""

import re

from cavefilter.filters.testing.failure import Failure, Role, detail_of, is_carets
from cavefilter.filters.testing.report import Report, parser

_RUNNING = re.compile(r"running \d+ tests? from (\S.*)")
_RESULT = re.compile(r"( *+)(\S.*) \.\.\. (ok|FAILED) \([\d.]++[µnms\d]++\)$")
_TITLE = re.compile(r"(\S.*) => (\S+):\d+:\d+$")
_VERDICT = re.compile(r"(?:ok|FAILED) \| (\d+) passed(?: \(\d+ steps?\))? \| (\d+) failed")
_UNCAUGHT = re.compile(r"\S+ \(uncaught error\)$")
_OUTPUT_END = re.compile(r"-----(?: post-test| pre-test)? output end -----$")
_BLOCK_END = re.compile(rf" (?:ERRORS|FAILURES) $|{_VERDICT.pattern}")


def _opens_block(report: Report, at: int) -> bool:
    is_title = report.match(_TITLE, at) or report.match(_UNCAUGHT, at)
    return bool(is_title) and report.line(at + 1).startswith("error: ")


def _read_failure(report: Report, at: int, found: re.Match[str]) -> None:
    end = report.find(
        lambda row: report.match(_BLOCK_END, row) or _opens_block(report, row), at + 1
    )
    detail = detail_of(report.lines[at + 1 : end])
    for row in range(2, len(detail) - 1):
        if is_carets(detail[row][1]) and detail[row + 1][1].startswith("    at "):
            detail[row - 1 : row + 1] = (
                (Role.STATEMENT, detail[row - 1][1]),
                (Role.CONTEXT, detail[row][1]),
            )
    report.fail(at, end, Failure(f"{found[2]} {found[1]}", f"FAILED {found[0]}", detail))


def _read_result(report: Report, at: int, found: re.Match[str], file: str) -> None:
    """A test with steps or output is announced above them."""
    above = at - 1
    while report.shown.get(above) == [] and report.lines[above].startswith(f"{found[1]}  "):
        above -= 1
    if found[1]:
        gone = not report.is_notable(found[2], at) and report.cut("passing step", at)
    else:
        gone = report.passed(f"{file} {found[2]}", at, title=found[2])
    if gone and report.line(above) == f"{found[1]}{found[2]} ...":
        report.drop(above)


@parser
def compact(report: Report) -> None:
    if not report.has(_RUNNING, _VERDICT):
        return
    titles = {found[0] for found in report.matches(_TITLE)}
    explained: set[str] = set()
    names = {title.rpartition(" => ")[0].rpartition(" ... ")[2] for title in titles}
    file, listed = "", 0
    for at, line in report.unclaimed():
        if found := report.match(_RUNNING, at):
            file = found[1]
            report.cut("file name", at)
        elif (found := report.match(_RESULT, at)) and not report.match(_OUTPUT_END, at - 1):
            if found[3] == "ok":
                _read_result(report, at, found, file)
            elif found[2] in names and not found[1]:
                report.drop(at)
        elif (found := report.match(_TITLE, at)) and _opens_block(report, at):
            _read_failure(report, at, found)
            explained.add(line)
        elif line == " ERRORS " and report.match(_TITLE, at + 2):
            report.drop(at)
        elif line == " FAILURES ":
            end = report.find(lambda row: not report.lines[row], at + 2)
            listed = end - at - 2
            if explained.issuperset(report.lines[at + 2 : end]):
                report.drop(at, min(end, len(report.lines)))
        elif found := report.match(_VERDICT, at):
            # The closing list counts steps, and the verdict their tests.
            report.whole &= bool(listed) == bool(int(found[2]))
            report.verdict(at, int(found[1]) + int(found[2]) - listed, listed)
            report.end_run()
            listed = 0
    report.expect_no_bail("--fail-fast")
