"""bun test, which prints a failure's error above the line that names the test.

(pass) adds [0.1ms]    ->  [1 passing test left out]
error: no rate             (fail) totals
(fail) totals [0.3ms]      error: no rate
"""

import re

from cavefilter.filters.testing.failure import Failure, Role, detail_of, is_carets
from cavefilter.filters.testing.report import Report, parser

_BANNER = re.compile(r"bun test v\d\S* \(\w+\)$")
_FILE = re.compile(r"(\S+\.[cm]?[jt]sx?):$")
_RESULT = re.compile(r"(\((?:pass|fail|skip|todo)\)|[✓✗»✎]) (.+?)(?: \[[\d.]++m?s\])?$")
_SOURCE = re.compile(r" *+\d++ \|(?: |$)")
_REASON = re.compile(r"  \^ ")
_RECAP = re.compile(r"\d+ tests (?:skipped|todo|failed):$")
_COUNT = re.compile(r" ++(\d+) (pass|skip|todo|fail|filtered out|errors?|expect\(\) calls)$")
_RAN = re.compile(r"Ran \d+ tests? across \d+ files?\. ")
_PASSED, _FAILED = ("(pass)", "✓"), ("(fail)", "✗")


def _error_start(report: Report, after: int, at: int) -> int:
    """What stands above the last error may be the output of a passing test, which is not named."""
    rows = range(at - 1, after, -1)
    carets = (row for row in rows if is_carets(report.lines[row]))
    start = next((row for row in carets if report.match(_SOURCE, row - 1)), None)
    if start is None:
        return next((row for row in rows if report.lines[row].startswith("error: ")), at)
    while start - 1 > after and report.match(_SOURCE, start - 1):
        start -= 1
    return start


def _read_failure(report: Report, after: int, at: int, name: str, heading: str) -> None:
    start, end = _error_start(report, after, at), at + 1 + bool(report.match(_REASON, at + 1))
    source = report.past(_SOURCE, start)
    detail = [(Role.CONTEXT, line) for line in report.lines[start:source]]
    if detail:
        detail[-1] = (Role.STATEMENT, detail[-1][1])
        source += 1
    detail += detail_of(report.lines[source:at] + report.lines[at + 1 : end])
    report.fail(start, end, Failure(name, heading, detail))


def _read_recap(report: Report, at: int, said: set[str]) -> None:
    end = report.find(
        lambda row: not (report.match(_RESULT, row) or report.match(_REASON, row)), at + 1
    )
    if said.issuperset(report.lines[at + 1 : end]):
        report.drop(at, end)


def _read_counts(report: Report, at: int) -> None:
    start = at
    while report.match(_COUNT, start - 1):
        start -= 1
    counts = {word: int(n) for n, word in (line.split()[:2] for line in report.lines[start:at])}
    if "pass" in counts and "fail" in counts:
        report.drop(start, at)
        report.whole &= not counts.keys() & {"error", "errors"}
        said = ", ".join(line.strip() for line in report.lines[start:at])
        report.verdict(start, counts["pass"], counts["fail"], said)
        report.end_run()


@parser
def compact(report: Report) -> None:
    results = report.matches(_RESULT)
    if not (report.has(_BANNER, _RAN) or any(len(r[1]) > 1 for r in results)):
        return
    file, heading, last, in_recap = "", -1, -1, False
    said: set[str] = set()
    for at, line in report.unclaimed():
        if report.match(_BANNER, at):
            report.drop(at)
            last, in_recap = at, False
        elif report.match(_RECAP, at):
            _read_recap(report, at, said)
            in_recap = True
        elif found := report.match(_FILE, at):
            file, heading, last = found[1], at, at
        elif (found := report.match(_RESULT, at)) and not in_recap and (file or found[1][1:]):
            name = f"{file} > {found[2]}"
            said.update(report.lines[at : at + 2])
            if found[1] in _FAILED:
                report.whole &= bool(file)
                _read_failure(report, last, at, name, f"{found[1]} {found[2]}")
            # After a test's output, its line says whose that was.
            elif found[1] in _PASSED and last in (at - 1, -1):
                report.passed(name, at, title=found[2])
            elif found[1] in _PASSED:
                report.passes.add(name)
            last = at + bool(report.match(_REASON, at + 1))
        elif report.match(_RAN, at):
            _read_counts(report, at)
            file = ""
        elif (
            not line and 0 <= heading < last == at - 1 and report.cuts >= {*range(heading + 1, at)}
        ):
            report.drop(heading)
    report.expect_no_bail("--bail")
