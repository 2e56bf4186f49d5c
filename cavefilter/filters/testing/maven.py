"""Maven's lifecycle, and the tests that Surefire and Failsafe run in it.

[INFO] Scanning for projects...                   ->  [9 passing tests left out]
[INFO] Running shop.CartTest                          [INFO] BUILD SUCCESS
[INFO] Tests run: 9, Failures: 0, Errors: 0, ...
[INFO] BUILD SUCCESS
"""

import re

from cavefilter.filters.testing.failure import Failure, detail_of
from cavefilter.filters.testing.report import Report, parser

_LEVEL = r"(?:\[(?:INFO|WARNING|ERROR)\] )?"
_GOAL = r"--- (?=\S+:)\S++ .*@ "
_SIGNATURE = re.compile(
    rf"\[INFO\] (?:Scanning for projects|BUILD [A-Z]+$|{_GOAL})|{_LEVEL}Tests run: \d+, F"
    r"|\[ERROR\] Failed to execute goal "
)
_CHATTER = re.compile(
    rf"\[(?:INFO|ERROR)\] *+$|\[INFO\] (?:-{{20,}}+$|-++[<\[] .* [>\]]-++$|{_GOAL}\S++ ---$"
    r"|Scanning for projects| T E S T S$|Results:$|skip non existing resourceDirectory "
    r"|No sources to compile$|Nothing to compile|Changes detected - |Recompiling the module "
    r"|Compiling \d+ source files? |Copying \d+ resources?|Using '[\w-]+' encoding to copy "
    r"|Using auto detected provider |  from \S*pom\.xml$|Finished at: )"
    r"|(?:\[INFO\] )?Download(?:ing|ed) from [\w.-]+: |Progress \(\d+\): "
    r"|\[ERROR\] (?:-> \[Help \d\]$|\[Help \d\] http://cwiki\.apache\.org/|Re-run Maven using "
    r"|To see the full stack trace |For more information about the errors |Please refer to dump )"
)
_RUNNING = re.compile(rf"{_LEVEL}Running ([\w.$]+)$")
_COUNTS = re.compile(
    rf"{_LEVEL}Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)"
    r"(?:, Flakes: \d+)?(, Time elapsed: .*)?$"
)
_TITLE = re.compile(rf"{_LEVEL}(\S.*?)(?: --| ) Time elapsed: [\d.,]+ s(?:ec)? +<<< \w+!$")
_BLOCK_END = re.compile(r"\[(?:INFO|WARNING|ERROR)\]|.*<<< (?:FAILURE|ERROR)!|Running |Results :")
_BROKEN = re.compile(r"\[ERROR\] COMPILATION ERROR|\[INFO\] .* SKIPPED$|.*forked VM terminated")


def _read_counts(report: Report, at: int, found: re.Match[str]) -> None:
    ran, failures, errors, skipped = map(int, found.groups()[:4])
    running = report.match(_RUNNING, at - 1)
    if not found[5]:
        report.verdict(at, ran - failures - errors - skipped, failures + errors)
        return
    if running and found[5].endswith(f"in {running[1]}"):
        report.drop(at - 1)
    # A class that printed something keeps the line that closes its output.
    if running and failures + errors + skipped == 0 and not report.is_notable(running[1], at):
        report.cut("passing test", at - 1, at + 1, count=ran)


@parser
def compact(report: Report) -> None:
    if not report.has(_SIGNATURE):
        return
    for at, _ in report.unclaimed():
        if report.match(_CHATTER, at):
            report.drop(at)
        elif found := report.match(_COUNTS, at):
            _read_counts(report, at, found)
        elif found := report.match(_TITLE, at):
            end = report.until(_BLOCK_END, at + 1)
            detail = detail_of(report.lines[at + 1 : end])
            report.fail(at, end, Failure(found[1], found[0], detail))
    report.whole &= not report.has(_BROKEN)
    report.expect_status()
    report.expect_no_bail("-Dsurefire.skipAfterFailureCount")
