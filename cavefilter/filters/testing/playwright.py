"""Playwright's list, line and dot reporters.

✓  1 cart.spec.js:3:1 › adds (4ms)    ->  [1 passing test left out]
✘  2 cart.spec.js:7:1 › totals (9ms)      ✘ cart.spec.js:7:1 › totals
1) cart.spec.js:7:1 › totals ─────          Error: no rate
  Error: no rate
"""

import re

from cavefilter.filters.testing.failure import Failure, Role, detail_of
from cavefilter.filters.testing.report import Report, parser

_TEST = r"((?:\[[^\]]+\] › )?\S+:\d+:\d+ › .*)"
_RESULT = re.compile(rf" ++(✓|✘|ok|x) ++\d+ {_TEST} \([\d.]+m?[sm]?\)$")
_PROGRESS = re.compile(rf"\[\d+/\d+\] (?:\(retries\) )?{_TEST}")
_TITLE = re.compile(rf"  \d+\) {_TEST}")
_LISTED = re.compile(rf"    {_TEST}")
_RUNNING = re.compile(r"Running \d+ tests? using \d+ workers?")
_DOTS = re.compile(r"[·F°±T×]+$")
_COUNT = re.compile(r"  (\d+) (passed|failed|flaky|skipped|interrupted|did not run)(?: \(\S+\))?$")
_FLAKY = re.compile(r"  \d+ flaky$")
_STOPPED = re.compile(r"Testing stopped early|  \d+ errors? w\w+ not a part of any test")
_POSITION = re.compile(r":\d+:\d+(?= › )")
_ARTEFACT = ("Error Context: ", "test-results/")


def _read_failure(report: Report, at: int, title: str) -> None:
    end = report.indented(at + 1, 3)
    # Rules are padding, and the path of an artefact is the test's own, not its cause's.
    lines = [
        line.rstrip("─ ") if line.endswith("───") else line for line in report.lines[at + 1 : end]
    ]
    failure = Failure(_POSITION.sub("", title), f"✘ {title}", detail_of(lines, margin=2))
    failure.detail = [
        (
            Role.LOCATION if role == Role.MESSAGE and text.lstrip().startswith(_ARTEFACT) else role,
            text,
        )
        for role, text in failure.detail
    ]
    report.fail(at, end, failure)


def _read_counts(report: Report, start: int, explained: set[str]) -> None:
    counts: dict[str, int] = {}
    at, word = start, ""
    while True:
        if found := report.match(_COUNT, at):
            word = found[2]
            counts[word] = int(found[1])
            report.replace(at, report.lines[at])
        elif found := report.match(_LISTED, at):
            title = found[1].rstrip("─ ")
            is_said = word == "failed" and title in explained
            report.replace(at, *([] if is_said else [f"    {title}"]))
        else:
            break
        at += 1
    report.whole &= not counts.keys() & {"interrupted", "did not run"}
    failed = counts.get("failed", 0) + counts.get("flaky", 0)
    report.verdict(start, counts.get("passed", 0), failed)
    report.end_run()


@parser
def compact(report: Report) -> None:
    if not report.has(_RUNNING, _RESULT, _TITLE):
        return
    explained = {found[1].rstrip("─ ") for found in report.matches(_TITLE)}
    ended = report.has(_COUNT)
    # The flaky and the failed look alike in their details, so both lists then stay.
    listed_above = set() if report.has(_FLAKY) else explained
    for at, _ in report.unclaimed():
        if found := report.match(_RESULT, at):
            if found[1] in ("✓", "ok"):
                report.passed(_POSITION.sub("", found[2]), at)
            elif found[2] in explained:
                report.drop(at)
        elif found := report.match(_TITLE, at):
            _read_failure(report, at, found[1].rstrip("─ "))
        elif report.match(_COUNT, at):
            _read_counts(report, at, listed_above)
        elif ended and (report.match(_RUNNING, at) or report.match(_DOTS, at)):
            report.drop(at)
        elif ended and report.match(_PROGRESS, at):
            # The line before a test's own output says whose it is.
            following = report.line(at + 1).rstrip()
            if not following or any(own.match(following) for own in (_PROGRESS, _TITLE, _COUNT)):
                report.drop(at)
    report.whole &= not report.has(_STOPPED)
    report.expect_no_bail("-x", "--max-failures")
