"""pytest: the session's header, progress and sections, which a test's output may imitate.

======= test session starts =======    ->  [1 passing test left out]
collected 1 item                           === 1 passed in 0.01s ===
test_cart.py::test_adds PASSED [100%]
======== 1 passed in 0.01s ========
"""

import re

from cavefilter.filters.testing.pytest_failures import CAPTURED, SUMMARY, read_failures
from cavefilter.filters.testing.report import Report, counts_in, parser

_BANNER = re.compile(r"={3,}+ (\S.*) ={3,}$")
_TITLE = re.compile(r"_++ (?!_ _)(\S.*) _+$")
_STOPPED = re.compile(r"!{3,}+ (.+) !{3,}$")
_VERDICT = re.compile(
    r"(?:=++ )?((?:(?>\d++ (?:subtests )?[a-z]++, )*+\d++ (?:subtests )?"
    r"(?:passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?|rerun)|no tests ran)"
    r" in [\d.]++(?:s| seconds)(?: \([\d:]++\))?)(?: =++)?$"
)
_KNOWN = (
    "FAILURES", "ERRORS", "PASSES", "XFAILURES", "XPASSES", "warnings summary", "slowest",
    "short test summary", "tests coverage",
)  # fmt: skip
_FOOTNOTE = re.compile(r"-++ (?:generated xml file|Generated html|coverage|snapshot report)")
_LANDMARK = re.compile(rf"{_TITLE.pattern}|={{3,}}+ ({'|'.join(_KNOWN)}|test session starts)")
_NEW_RUN = ("test session starts", "FAILURES", "ERRORS")

_HEADER = re.compile(
    r"(?:cachedir|configfile|testpaths|plugins|asyncio|benchmark|codspeed|django|metadata|timeout"
    r"|timeout method|timeout func_only|created|rootdir): |hypothesis profile |platform \w+ -- "
    r"|scheduling tests via |bringing up nodes\.\.\.$"
)
_COLLECTED = re.compile(r"(?:collecting \.\.\. )?collected \d+ items?|\d+ workers? \[\d+ items?\]$")
_PROGRESS = r"\[ *+\d+(?:%|/\d+)\]"
_DOTS = re.compile(rf"(?:\S+\.\w+ )?([.sxXFEuR,]++) ++{_PROGRESS}$")
_OUTCOME = r"(?P<outcome>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)"
_ANY_ID = r"(?P<id>[^\s:]++::[^\s\[]++(?:\[.*\])?)"
_ID = r"(?P<id>[^\s:]++::[^\s\[]++(?>\[.*\](?= [A-Z]{5}| <- ))?)"
_RESULT = re.compile(rf"{_ID}(?: <- \S+)? {_OUTCOME}(?P<why> \(.*\))?(?: ++{_PROGRESS})?$")
_WORKER_RESULT = re.compile(rf"\[gw\d+\] (?:{_PROGRESS} )?{_OUTCOME} {_ANY_ID}(?P<why>) ?$")
_SUBTEST = re.compile(r"(\S++) SUB(PASSED|FAILED)([\[(].*?[\])])(?: ++" + _PROGRESS + ")?$")
_WARNED_TEST = re.compile(r"[^\s:]++(?:::\S.*|:\d+|: \d+ warnings?)$")
_WARNING = re.compile(r"  \S.{0,400}?:\d+: \w+: ")
_FULLY_COVERED = re.compile(r"\S+(?: ++\d++){2,4} ++100(?:\.0+)?% *$")


def _mark_captured(report: Report) -> bool:
    """Marks what tests printed. False if one printed a report of its own, which has no clear end.

    pytest's own rules are as wide as the one that opens the captured output.
    """
    width = landmark = 0
    section = ""
    for at, line in enumerate(report.lines):
        heading = report.match(_LANDMARK, at)
        if width and heading and heading[2] in ("test session starts", section):
            return False
        is_own = len(line) >= width and bool(
            heading or report.match(_STOPPED, at) or report.match(_FOOTNOTE, at)
        )
        if width and report.match(_VERDICT, at) and (len(line) >= width or line[0] != "="):
            landmark = report.until(_LANDMARK, max(landmark, at))
            following = report.match(_LANDMARK, landmark)
            is_own = not following or following[2] in _NEW_RUN
        if width and not is_own:
            report.quoted.add(at)
            continue
        width = len(line) if report.match(CAPTURED, at) else 0
        if heading and heading[2]:
            section = heading[2]
    return True


def _mark_printed_verdicts(report: Report) -> None:
    """Under -s, a verdict that is too narrow, and not its session's last, is a test's."""
    width, narrow = 0, None
    for at, line in report.unclaimed():
        if "= test session starts =" in line:
            width, narrow = len(line), None
        elif report.match(_VERDICT, at):
            if narrow is not None:
                report.quoted.add(narrow)
            narrow = at if len(line) < width else None
            width = 0 if narrow is None else width


def _sections(report: Report, start: int, end: int) -> list[tuple[str, list[int]]]:
    """Each section's title and rows. A fragment starts in a section whose title is lost."""
    found: list[tuple[str, list[int]]] = [("", [])]
    pointers = (at for at in range(end - 1, start, -1) if report.lines[at][:4] in ("E   ", ">   "))
    last_traceback = next(pointers, -1)
    for at in range(start, end):
        title, line = found[-1][0], report.lines[at]
        banner = report.match(_BANNER, at)
        # An exception's message may hold a banner too.
        if banner and (title not in _KNOWN[:2] or banner[1].startswith(_KNOWN) or len(line) == 80):
            found.append((banner[1], [at]))
        elif report.match(_STOPPED, at) or (title and report.match(_FOOTNOTE, at)):
            found.append(("coverage" if "coverage" in line else "end", [at]))
        elif not title and at < last_traceback and report.match(_TITLE, at):
            found.append(("FAILURES", [at]))
        else:
            found[-1][1].append(at)
    return found


def _read_progress(
    report: Report, rows: list[int], named: set[str], counts: dict[str, int] | None
) -> None:
    passes = []
    reported = set()
    for at in rows:
        if found := report.match(_RESULT, at) or report.match(_WORKER_RESULT, at):
            node_id, outcome = found["id"], found["outcome"]
            reported.add(node_id + " ")
            if outcome == "PASSED":
                passes.append((at, node_id))
            elif outcome in ("FAILED", "ERROR") and node_id in named:
                report.drop(at)
            else:
                report.replace(at, f"{node_id} {outcome}{found['why'] or ''}")
        elif found := report.match(_SUBTEST, at):
            if found[2] == "PASSED":
                report.cut("passing subtest", at)
            elif f"{found[1]} {found[3]}" in named:
                report.drop(at)
        # Without a verdict, the dots are all that says how far the run came.
        elif counts is not None and (found := report.match(_DOTS, at)):
            unexplained = not named and {"F", "E"} & set(found[1])
            # An R is a retry, and the file before it is all that says whose.
            if not (unexplained or "R" in found[1]):
                report.drop(at)
    for at in rows:
        # xdist announces each test. One that never reported may be the one that hangs.
        if report.lines[at] in reported:
            report.drop(at)
    report.list_passes(passes, "PASSED {}", None if counts is None else counts.get("passed", 0))


def _read_header(report: Report, rows: list[int], counts: dict[str, int] | None) -> None:
    # A failed import is often the wrong interpreter, and a script may have changed folder.
    useful: tuple[str, ...] = ()
    if counts is None or not counts.keys() & {"passed", "failed"}:
        useful = ("rootdir", "platform", "configfile", "testpaths")
    elif counts.keys() & {"failed", "error", "errors"} and not report.output.ran("pytest"):
        useful = ("rootdir",)
    for at in rows:
        if report.match(_COLLECTED, at):
            if counts:
                report.drop(at)
            return
        if report.match(_HEADER, at) and not report.lines[at].startswith(useful):
            report.drop(at)


def _read_warnings(report: Report, rows: list[int]) -> None:
    """Each warning stays. Above it are the tests that gave it."""
    names: list[int] = []
    heading: set[str] = set()
    for at in rows:
        line = report.lines[at]
        if line.startswith("-- Docs: https://docs.pytest.org/"):
            report.drop(at)
            return
        if report.match(_WARNED_TEST, at):
            names.append(at)
            continue
        if names and report.match(_WARNING, at):
            tests = {report.lines[row] for row in names}
            said = set(tests) if tests == heading else set()
            for row in names:
                if not report.cut("test name", row) and report.lines[row] in said:
                    report.drop(row)
                said.add(report.lines[row])
            heading = tests
        elif names:
            heading = set()
        names = []


def _read_coverage(report: Report, rows: list[int]) -> None:
    bulky = report.is_bulky(rows, 1)
    for at in rows:
        line = report.lines[at]
        if line.startswith("-----") and not line.strip("-"):
            report.drop(at)
        elif bulky and not line.startswith("TOTAL") and report.match(_FULLY_COVERED, at):
            report.cut("fully covered file", at)


def _read_session(report: Report, start: int, end: int, counts: dict[str, int] | None) -> int:
    """Returns how many tests the verdict counts twice, since their teardown failed too."""
    blocks: list[tuple[int, int]] = []
    entries: list[int] = []
    progress: list[int] = []
    for title, rows in _sections(report, start, end):
        if title in ("FAILURES", "ERRORS"):
            starts = [at for at in rows if report.match(_TITLE, at)]
            blocks += zip(starts, [*starts[1:], rows[-1] + 1], strict=False)
        elif title in ("", "short test summary info"):
            # Lines above the summary's own banner only look like its entries.
            entries = [at for at in rows if report.match(SUMMARY, at)]
        elif title == "test session starts":
            _read_header(report, rows, counts)
        elif title.startswith("warnings summary"):
            _read_warnings(report, rows)
        elif "coverage" in title:
            _read_coverage(report, rows)
        elif title == "end" and report.match(_STOPPED, rows[0]):
            report.whole = False
            report.replace(rows[0], f"!!! {report.lines[rows[0]].strip('! ')} !!!")
        if title in ("", "test session starts"):
            progress += rows
        if title and report.match(_BANNER, rows[0]):
            _shorten_banner(report, title, rows)
    if entries and counts is None and not blocks and not report.has(_BANNER):
        entries = [at for at in entries if "::" in report.lines[at]]
    named = read_failures(report, blocks, entries)
    _read_progress(report, progress, set(named), counts)
    return len(named) - len(set(named))


def _shorten_banner(report: Report, title: str, rows: list[int]) -> None:
    titled = title in ("FAILURES", "ERRORS") and len(rows) > 1 and report.match(_TITLE, rows[1])
    if titled or title in ("test session starts", "short test summary info"):
        report.drop(rows[0])
    elif title.startswith(_KNOWN):
        report.replace(rows[0], f"=== {title} ===")


@parser
def compact(report: Report) -> None:
    listing = report.flagged("--collect-only", "--co", "--fixtures", "--setup-plan")
    if listing or not _mark_captured(report):
        return
    _mark_printed_verdicts(report)
    start = 0
    for at, line in report.unclaimed():
        if found := report.match(_VERDICT, at):
            counts = counts_in(found[1])
            twice = _read_session(report, start, at, counts)
            failed = sum(counts.get(word, 0) for word in ("failed", "error", "errors")) - twice
            report.whole &= bool(failed or counts.get("passed"))
            text = f"=== {found[1]} ===" if line.startswith("=") else line
            report.verdict(at, counts.get("passed", 0), failed, text)
            report.end_run()
            start = at + 1
    _read_session(report, start, len(report.lines), None)
    report.whole &= not any(at > start for at in report.shown)
    report.expect_no_bail("-x", "--exitfirst", "--maxfail", "--sw", "--stepwise")
