"""Mocha, with the spec reporter.

cart                              [1 passing test left out]
  ✔ adds                            1 passing (5ms)
  1) totals                         1 failing
1 passing (5ms)            ->     1) cart > totals
1 failing                           Error: no rate
1) cart                              at Context.<anonymous> (cart.js:7:9)
     totals:
   Error: no rate
    at Context.<anonymous> (cart.js:7:9)
"""

import re

from cavefilter.filters.testing.failure import Failure, detail_of, indent_of
from cavefilter.filters.testing.report import Report, parser

_CASE = re.compile(r" {2,}+(?:([✔✓√-])|(\d++)\)) (.+?)(?: \(\d+ms\))?$")
_PASSING = re.compile(r"  (\d+) passing \(\d+[a-z]{1,2}\)$")
_OTHER_COUNT = re.compile(r"  (\d+) (pending|failing)$")
_TITLE = re.compile(r"  (\d++)\) (.*)")
_MOST_NESTED = 20


def _read_failures(report: Report, start: int, count: int) -> set[str]:
    """Claim the numbered failures below the counts, and return their numbers."""
    numbers: set[str] = set()
    at = report.until(_TITLE, start)
    while len(numbers) < count and (found := report.match(_TITLE, at)):
        rows = range(at, min(at + _MOST_NESTED, len(report.lines)))
        last = next((row for row in rows if report.lines[row].endswith(":")), None)
        if last is None:
            break
        titles = [found[2], *map(str.strip, report.lines[at + 1 : last + 1])]
        name = " > ".join(titles).removesuffix(":")
        end = _end_of_failure(report, last + 1, f"  {int(found[1]) + 1}) ")
        detail = detail_of(report.lines[last + 1 : end], margin=3)
        report.fail(at, end, Failure(name, f"{found[1]}) {name}", detail))
        # A hook that fails keeps the rest of its suite from running.
        report.whole &= '" hook' not in titles[-1]
        numbers.add(found[1])
        at = report.next_text(end - 1)
    return numbers


def _end_of_failure(report: Report, start: int, next_title: str) -> int:
    """A message may be unindented and hold empty lines, but only the last ends in three."""
    lines = report.lines
    return report.find(
        lambda at: lines[at].startswith(next_title) or lines[at : at + 3] == [""] * 3, start
    )


def _read_tree(report: Report, start: int, end: int, explained: set[str]) -> None:
    suites: list[tuple[int, int]] = []
    for at in range(start, end):
        line, found = report.lines[at], report.match(_CASE, at)
        if at in report.shown or not (found or line.startswith("  ")):
            continue
        suites = [suite for suite in suites if suite[0] < indent_of(line)]
        if not found:
            suites.append((indent_of(line), at))
        elif found[2] in explained:
            # After a test's output, its line says whose that was.
            if at - 1 in report.shown or report.lines[at - 1].startswith("  "):
                report.drop(at)
        elif found[2]:
            report.whole = False
        elif found[1] != "-":
            name = " > ".join([*(report.lines[row].strip() for _, row in suites), found[3]])
            report.passed(name, at)
    # A suite's title goes with the last of the lines below it.
    for at in range(end - 2, start - 1, -1):
        line = report.lines[at]
        is_title = indent_of(report.lines[at + 1]) == indent_of(line) + 2 and line.startswith("  ")
        if is_title and not report.match(_CASE, at):
            below = range(at + 1, min(report.indented(at + 1, indent_of(line)), end))
            if all(report.shown.get(row) == [] for row in below):
                report.drop(at)


@parser
def compact(report: Report) -> None:
    start = 0
    for at, _ in report.unclaimed():
        if not (passing := report.match(_PASSING, at)):
            continue
        # A test that is still running may print between the counts.
        end, failed = at + 1, 0
        for row in range(at + 1, report.until(_PASSING, at + 1)):
            if not failed and (found := report.match(_OTHER_COUNT, row)):
                report.replace(row, found[0])
                end, failed = row + 1, int(found[1]) if found[2] == "failing" else 0
        _read_tree(report, start, at, _read_failures(report, end, failed))
        report.verdict(at, int(passing[1]), failed)
        report.end_run()
        start = end
    report.expect_no_bail("--bail", "-b")
