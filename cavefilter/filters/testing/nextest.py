"""cargo nextest.

PASS [ 0.01s] shop adds                          ->  [1 passing test left out]
FAIL [ 0.01s] shop totals                            FAIL shop totals
  stderr ───                                         panicked at src/lib.rs:7:5:
    thread 'totals' panicked at src/lib.rs:7:5:
"""

import re

from cavefilter.filters.testing.cargo_test import rust_failure
from cavefilter.filters.testing.report import Report, counts_in, parser

_STATUS = re.compile(r" *+((?:TRY \d+ )?[A-Z]+) \[[ >]*+[\d.]+s\] (?:\([ \d/─]+\) )?(\S.*)")
_VERDICT = re.compile(r" *+Summary \[ *+[\d.]+s\] \d+(/\d+)? tests? run: (.*)")
_BLOCK_END = re.compile(r" *+(?:(?:TRY \d+ )?[A-Z]+ \[[ >]*+[\d.]+s\] |Cancell?ing )|─{12}$|-{12}$")
_BANNER = re.compile(r"─{12}$|-{12}$| *+Nextest run ID | *+Starting \d+ tests? across ")
_HARNESS_VERDICT = "test result: FAILED. 0 passed; 1 failed;"
_STREAM = re.compile(r" *+(?:(?:stdout|stderr|output) ───$|(?:---|────) STD(?:OUT|ERR): )")
_FAILED = ("FAIL", "TIMEOUT", "ABORT", "SIG")


def _body(lines: list[str], name: str) -> list[str]:
    """What the test printed, less the one-test report of Rust's own harness around it."""
    test = name.rpartition(" ")[2]
    results = (f"test {test} ... FAILED", f"test {test} - should panic ... FAILED")
    echoes = ("", "failures:", test, f"---- {test} stdout ----")
    body: list[str] = []
    in_recap = False
    for line in lines:
        said = line.strip()
        if _STREAM.match(line) or said in results:
            in_recap = said in results
            while body and not body[-1].strip():
                body.pop()
        elif said.startswith(_HARNESS_VERDICT):
            in_recap = False
            # Older versions do not indent it, and then it cannot be told from a run's verdict.
            body += [] if line != said else [said]
        elif not (in_recap and said in echoes) and (body or said not in ("", "running 1 test")):
            body.append(line)
    return body


@parser
def compact(report: Report) -> None:
    if not report.has(_STATUS):
        return
    named = set()
    for at, line in report.unclaimed():
        if found := report.match(_STATUS, at):
            status, name = found.groups()
            has_output = report.match(_STREAM, at + 1) or report.match(_STREAM, at + 2)
            end = report.until(_BLOCK_END, at + 1) if has_output else at + 1
            if report.match(_STATUS, at + 1):
                end = at + 1
            if status == "PASS" and end == at + 1:
                report.passed(name, at, title=name.rpartition(" ")[2])
            elif status.startswith(_FAILED) and name in named and end == at + 1:
                report.drop(at)
            elif status.startswith(_FAILED):
                body = _body(report.lines[at + 1 : end], name)
                report.fail(at, end, rust_failure(name, f"{status} {name}", body, margin=4))
                named.add(name)
        elif found := report.match(_VERDICT, at):
            counts = counts_in(found[2])
            report.whole &= not found[1]
            failed = counts.get("failed", 0) + counts.get("timed", 0)
            report.verdict(at, counts.get("passed", 0), failed, line.strip())
        elif report.match(_BANNER, at):
            report.drop(at)
