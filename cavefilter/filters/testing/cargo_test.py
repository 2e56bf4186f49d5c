"""cargo test, and Rust's test harness run by hand.

test adds ... ok                             ->  [1 passing test left out]
test totals ... FAILED                           test totals ... FAILED
---- totals stdout ----                          panicked at src/lib.rs:7:5:
thread 'totals' panicked at src/lib.rs:7:5:
"""

import re

from cavefilter.filters.testing.failure import Failure, Role, as_output, detail_of
from cavefilter.filters.testing.report import Report, counts_in, parser

_RUNNING = re.compile(r"running \d+ tests?$")
_RESULT = re.compile(r"test (\S.*?)(?: - should panic)? \.\.\. (ok|FAILED)$|(\S+) --- FAILED$")
_DOTS = re.compile(r"[.iF]++(?: \d+/\d+)?$")
_TITLE = re.compile(r"---- (\S.*) stdout ----$")
_TARGET = re.compile(
    r" ++(Running (?:unittests )?\S++) \(\S*[/\\]deps[/\\](\w+)-[0-9a-f]{16}(?:\.exe)?\)$"
)
_VERDICT = re.compile(r"test result: (?:ok|FAILED)\. (\d+ passed; \d+ failed;.*)")
_NO_TESTS = re.compile(r"0 passed; 0 failed; 0 ignored; 0 measured; (\d+) filtered out")
_PANIC = re.compile(r"thread '(.*?)' (?:\(\d+\) )?(panicked at .*)")
_HINT = re.compile(r"note: (?:run with `RUST_BACKTRACE=1`|Some details are omitted, run with)")
_AFTER_THE_NAMES = ("test result: ", "failures:")
_ABORTED = re.compile(r"error: could not compile|\s*process didn't exit successfully")


def rust_failure(name: str, heading: str, lines: list[str], margin: int = 0) -> Failure:
    detail = []
    read = detail_of(lines, margin)
    panic = next((at for at, (_, text) in enumerate(read) if _PANIC.match(text)), 0)
    for role, text in as_output(read[:panic]) + read[panic:]:
        if found := _PANIC.match(text):
            # The test's own thread has the test's name, and an id that changes with every run.
            own = name.endswith(found[1])
            detail.append((Role.LOCATION, found[2] if own else f"thread '{found[1]}' {found[2]}"))
        elif not _HINT.match(text):
            detail.append((role, text))
    return Failure(name, heading, detail)


def _closes_blocks(report: Report, at: int) -> bool:
    """Whether the harness's own list of names starts here. A test may print such a heading too."""
    if report.lines[at] not in ("failures:", "successes:"):
        return False
    end = report.indented(at + 1, 3)
    below = report.next_text(end - 1)
    return below == len(report.lines) or report.lines[below].startswith(_AFTER_THE_NAMES)


def _is_heading(report: Report, at: int) -> bool:
    below = report.next_text(at)
    is_empty = report.line(below) == report.lines[at]
    return is_empty or bool(report.match(_TITLE, below)) or _closes_blocks(report, at)


def _mark_captured(report: Report) -> None:
    is_inside = False
    for at, line in enumerate(report.lines):
        if report.match(_TITLE, at):
            is_inside = True
        elif _closes_blocks(report, at) or line.startswith("test result: FAILED"):
            is_inside = False
        elif is_inside:
            report.quoted.add(at)


def _read_block(report: Report, at: int, name: str, is_failure: bool) -> None:
    end = report.find(lambda row: row not in report.quoted, at + 1)
    body = report.lines[at + 1 : end]
    # After `tail`, only a panic tells a failure from what --show-output prints.
    if is_failure or any(map(_PANIC.match, body)):
        report.fail(at, end, rust_failure(name, f"test {name} ... FAILED", body))


def _read_target(report: Report, start: int, end: int, passed: int | None) -> None:
    """`passed` is None if the target never gave its verdict."""
    results: dict[str, int] = {}
    passes = []
    section = ""
    ended = passed is not None
    quiet = report.flagged("-q", "--quiet")
    for at in range(start, end):
        line = report.lines[at]
        if at in report.shown or at in report.quoted:
            continue
        if line in ("failures:", "successes:") and _is_heading(report, at):
            section = line
            if section == "failures:" and ended:
                report.drop(at)
        elif (found := report.match(_TITLE, at)) and section != "successes:":
            _read_block(report, at, found[1], is_failure=bool(section))
        elif found := report.match(_RESULT, at):
            if found[2] == "ok":
                passes.append((at, found[1]))
            else:
                results[found[1] or found[3]] = at
        elif section == "failures:" and line.startswith("    ") and ended:
            if line[4:] in report.failing or line[4:] in results:
                report.drop(at)
            else:
                report.fail(at, at + 1, Failure(line[4:], f"test {line[4:]} ... FAILED", []))
        elif ended and (report.match(_RUNNING, at) or (quiet and report.match(_DOTS, at))):
            report.drop(at)
        elif ended and (found := report.match(_TARGET, at)):
            # The binary's name is all that tells one crate's src/lib.rs from another's.
            report.replace(at, f"{found[1]} ({found[2]})")
    report.list_passes(passes, "test {} ... ok", passed)
    for name, at in results.items():
        if name in report.failing:
            report.drop(at)
        else:
            report.fail(at, at + 1, Failure(name, report.lines[at], []))


def _shorten_empty_targets(report: Report, verdicts: list[tuple[int, re.Match[str]]]) -> None:
    """Beside a target that ran tests, one that has none needs no line of zeros."""
    empty = {at: none[1] for at, found in verdicts if (none := _NO_TESTS.match(found[1]))}
    for at, filtered in empty.items() if len(empty) < len(verdicts) else ():
        report.replace(at, "0 tests" + (f"; {filtered} filtered out" if filtered != "0" else ""))


@parser
def compact(report: Report) -> None:
    _mark_captured(report)
    start = 0
    verdicts = []
    for at, _ in report.unclaimed():
        if found := report.match(_VERDICT, at):
            counts = counts_in(found[1])
            _read_target(report, start, at, counts["passed"])
            report.verdict(at, counts["passed"], counts["failed"])
            verdicts.append((at, found))
            start = at + 1
    _read_target(report, start, len(report.lines), None)
    _shorten_empty_targets(report, verdicts)
    # cargo stops at the first target that fails. Only the very first is the same in any two runs.
    ran_all = not report.failures or report.flagged("--no-fail-fast")
    report.whole &= (ran_all or len(verdicts) == 1) and not report.has(_ABORTED)
    report.expect_status()
