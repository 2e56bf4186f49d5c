"""Jest.

FAIL ./cart.test.js  ->  FAIL ./cart.test.js
  ✓ adds (1 ms)          [1 passing test left out]
  ✕ totals (2 ms)        ● totals
  ● totals                 Expected: 6
    Expected: 6
"""

import re

from cavefilter.filters.testing.failure import Failure, detail_of, indent_of
from cavefilter.filters.testing.report import Report, counts_in, parser

_FILE = re.compile(r" ?(PASS|FAIL) {1,2}((?:\S+ ++)?\S+\.[cm]?[jt]sx?)(?: \([\d.]+ m?s.*\))?$")
_CASE = re.compile(r" {2,}+([✓√✕×○✎]) (.+?)(?: \(\d+ m?s\))?$")
_IN_TREE = re.compile("  (?!● )")
_TITLE = re.compile(r"  ● (?!Console$)(\S.*)")
_SUITES = re.compile(r"Test Suites: .*\d total$")
_VERDICT = re.compile(r"Tests: ++((?:\d+ \w+, )*\d+ total)$")
_NOISE = re.compile(r"Snapshots: +0 total$|Ran all test suites\.$")


def _read_cases(report: Report, start: int, file: str, titles: set[str]) -> int:
    """The tree that --verbose prints below a file. Returns its end."""
    end = report.past(_IN_TREE, start)
    while end > start and not report.match(_CASE, end - 1):
        end -= 1
    describes: list[str] = []
    for at in range(start, end):
        del describes[max(indent_of(report.lines[at]) // 2 - 1, 0) :]
        if not (found := report.match(_CASE, at)):
            describes.append(report.lines[at].strip())
        elif found[1] in "✓√":
            title = " › ".join([*describes, found[2]])
            report.passed(f"{file} › {title}", at, title=title)
        elif found[1] in "✕×" and found[2] in titles:
            report.drop(at)
    # A `describe` goes with the last of its cases.
    kept_depth = 0
    for at in range(end - 1, start - 1, -1):
        depth = indent_of(report.lines[at])
        if at in report.shown and at not in report.pinned:
            continue
        if report.match(_CASE, at) or depth < kept_depth:
            kept_depth = depth
        else:
            report.drop(at)
    return end


def _read_failure(
    report: Report, at: int, file: str, seen: set[tuple[str, ...]], repeating: bool
) -> None:
    end = report.indented(at + 1, 3)
    title = report.lines[at][4:]
    block = (file, *report.lines[at:end])
    if repeating and block in seen:
        report.drop(at, end)
        return
    seen.add(block)
    report.whole &= bool(file) and title != "Test suite failed to run"
    detail = detail_of(report.lines[at + 1 : end], margin=2)
    report.fail(at, end, Failure(f"{file} › {title}" if file else title, f"● {title}", detail))


@parser
def compact(report: Report) -> None:
    if not report.has(_FILE, _SUITES):
        return
    titles = {found[1].rpartition(" › ")[2] for found in report.matches(_TITLE)}
    file = ""
    seen: set[tuple[str, ...]] = set()
    # Only the closing summary repeats failures; before it, two tests may share title and text.
    repeating = False
    for at, line in report.unclaimed():
        if found := report.match(_FILE, at):
            file = found[2]
            end = _read_cases(report, at + 1, file, titles)
            silent = all(report.shown.get(row) == [] for row in range(at + 1, end))
            if found[1] == "PASS" and silent and report.line(end) != "  ● Console":
                report.cut("passing file", at)
        elif report.match(_TITLE, at):
            _read_failure(report, at, file, seen, repeating)
        elif line == "Summary of all failing tests":
            repeating = True
        elif report.match(_SUITES, at):
            report.whole &= " of " not in line or "skipped" in line
            # A file that cannot load fails without a failing test.
            files = {name.partition(" › ")[0] for name in report.failing}
            report.whole &= counts_in(line).get("failed", 0) == len(files)
        elif found := report.match(_VERDICT, at):
            counts = counts_in(found[1])
            report.whole &= report.match(_SUITES, at - 1) is not None
            report.verdict(at, counts.get("passed", 0), counts.get("failed", 0))
            report.end_run()
            file, seen, repeating = "", set(), False
        elif report.match(_NOISE, at):
            report.drop(at)
        elif not file and report.match(_CASE, at) and line.lstrip()[0] in "✓√":
            report.passed("", at, title=line)
    report.expect_no_bail("--bail", "-b")
