"""Tells pytest's own banners and titles from a test's output, which may look just the same."""

from __future__ import annotations

import re

from cavefilter.filters.testing.pytest_traceback import CAPTURED
from cavefilter.filters.testing.report import Report

BANNER = re.compile(r"={3,}+ (\S.*) ={3,}$")
TITLE = re.compile(r"_++ (?!_ _)(\S.*) _+$")
STOPPED = re.compile(r"!{3,}+ (.+) !{3,}$")
VERDICT = re.compile(
    r"(?:=++ )?((?:(?>\d++ (?:subtests )?[a-z]++, )*+\d++ (?:subtests )?"
    r"(?:passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?|rerun)|no tests ran)"
    r" in [\d.]++(?:s| seconds)(?: \([\d:]++\))?)(?: =++)?$"
)
KNOWN = (
    "FAILURES", "ERRORS", "PASSES", "XFAILURES", "XPASSES", "warnings summary", "slowest",
    "short test summary", "tests coverage",
)  # fmt: skip
_FOOTNOTE = re.compile(r"-++ (?:generated xml file|Generated html|coverage|snapshot report)")
_LANDMARK = re.compile(rf"{TITLE.pattern}|={{3,}}+ ({'|'.join(KNOWN)}|test session starts)")
_NEW_RUN = ("test session starts", "FAILURES", "ERRORS")


def mark_captured(report: Report) -> bool:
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
            heading or report.match(STOPPED, at) or report.match(_FOOTNOTE, at)
        )
        if width and report.match(VERDICT, at) and (len(line) >= width or line[0] != "="):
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


def mark_printed_verdicts(report: Report) -> None:
    """Under -s, a verdict that is too narrow, and not its session's last, is a test's."""
    width, narrow = 0, None
    for at, line in report.unclaimed():
        if "= test session starts =" in line:
            width, narrow = len(line), None
        elif report.match(VERDICT, at):
            if narrow is not None:
                report.quoted.add(narrow)
            narrow = at if len(line) < width else None
            width = 0 if narrow is None else width


def sections(report: Report, start: int, end: int) -> list[tuple[str, list[int]]]:
    """Each section's title and rows. A fragment starts in a section whose title is lost."""
    found: list[tuple[str, list[int]]] = [("", [])]
    pointers = (at for at in range(end - 1, start, -1) if report.lines[at][:4] in ("E   ", ">   "))
    last_traceback = next(pointers, -1)
    for at in range(start, end):
        title, line = found[-1][0], report.lines[at]
        banner = report.match(BANNER, at)
        # An exception's message may hold a banner too.
        if banner and (title not in KNOWN[:2] or banner[1].startswith(KNOWN) or len(line) == 80):
            found.append((banner[1], [at]))
        elif report.match(STOPPED, at) or (title and report.match(_FOOTNOTE, at)):
            found.append(("coverage" if "coverage" in line else "end", [at]))
        elif not title and at < last_traceback and report.match(TITLE, at):
            found.append(("FAILURES", [at]))
        else:
            found[-1][1].append(at)
    return found
