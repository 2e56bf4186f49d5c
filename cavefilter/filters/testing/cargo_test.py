"""cargo test, and Rust's test harness run by hand."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.testing.failure import PLACE, Failure, detail_of
from cavefilter.filters.testing.report import Report, counts_in
from cavefilter.filters.testing.streams import spans_of

_RUNNING = re.compile(r"running \d+ tests?$")
_RESULT = re.compile(r"test (\S.*?)(?: - should panic)? \.\.\. (ok|FAILED)$|(\S+) --- FAILED$")
_DOTS = re.compile(r"[.iF]++(?: \d+/\d+)?$")
_TITLE = re.compile(r"---- (\S.*) stdout ----$")
_BLOCK_END = re.compile(r"---- \S.* stdout ----$|(?:failures|successes):$|test result: ")
_VERDICT = re.compile(r"test result: (?:ok|FAILED)\. (\d+ passed; \d+ failed;.*)")
_PANIC = re.compile(r"thread '(.*?)' (?:\(\d+\) )?(panicked at .*)")
_HINT = re.compile(r"note: (?:run with `RUST_BACKTRACE=1`|Some details are omitted, run with)")
_ABORTED = re.compile(r"error: could not compile|\s*process didn't exit successfully")


def rust_failure(name: str, heading: str, lines: list[str], margin: int = 0) -> Failure:
    detail = []
    for role, text in detail_of(lines, margin):
        if found := _PANIC.match(text):
            # The test's own thread has the test's name, and an id that changes with every run.
            own = name.endswith(found[1])
            detail.append((PLACE, found[2] if own else f"thread '{found[1]}' {found[2]}"))
        elif not _HINT.match(text):
            detail.append((role, text))
    return Failure(name, heading, detail)


def _read_target(report: Report, start: int, end: int, ended: bool) -> None:
    results: dict[str, int] = {}
    explained = set()
    section = ""
    quiet = report.flagged("-q", "--quiet")
    for at in range(start, end):
        line = report.lines[at]
        if at in report.shown:
            continue
        if line in ("failures:", "successes:"):
            section = line
            if section == "failures:" and ended:
                report.drop(at)
        elif (found := report.match(_TITLE, at)) and section != "successes:":
            stop = min(end, report.until(_BLOCK_END, at + 1))
            heading = f"test {found[1]} ... FAILED"
            if section or any(map(_PANIC.match, report.lines[at:stop])):
                report.fail(at, stop, rust_failure(found[1], heading, report.lines[at + 1 : stop]))
                explained.add(found[1])
        elif found := report.match(_RESULT, at):
            if found[2] == "ok":
                report.passed(at)
            else:
                results[found[1] or found[3]] = at
        elif section == "failures:" and line.startswith("    ") and ended:
            if line[4:] in explained or line[4:] in results:
                report.drop(at)
            else:
                report.fail(at, at + 1, Failure(line[4:], f"test {line[4:]} ... FAILED", []))
        elif ended and (report.match(_RUNNING, at) or (quiet and report.match(_DOTS, at))):
            report.drop(at)
    for name, at in results.items():
        if name in explained:
            report.drop(at)
        else:
            report.fail(at, at + 1, Failure(name, report.lines[at], []))


def _parse(report: Report) -> None:
    start = 0
    for at, line in report.unclaimed():
        if found := report.match(_VERDICT, at):
            _read_target(report, start, at, ended=True)
            counts = counts_in(found[1])
            report.verdict(at, counts["passed"], counts["failed"], line)
            start = at + 1
    _read_target(report, start, len(report.lines), ended=False)
    # cargo stops at the first target that fails.
    ran_all = report.flagged("--no-fail-fast", "--lib", "--test", "--doc", "--bin")
    report.whole &= (ran_all or not report.failures) and not report.has(_ABORTED)
    report.expect_status()


def compact(output: Output) -> list[Span]:
    return spans_of(output, _parse)
