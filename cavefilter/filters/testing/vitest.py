"""Vitest.

 ✓ cart.test.js > adds 1ms    ->  [1 passing test left out]
 × cart.test.js > totals 2ms      FAIL cart.test.js > totals
 FAIL  cart.test.js > totals      Error: no rate
Error: no rate
"""

import re
from itertools import islice

from cavefilter.filters.testing.failure import Failure, detail_of
from cavefilter.filters.testing.report import Report, counts_in, parser

_PATH = r"(?:\|[^|]+\| | \S+  )?\S+\.(?:[cm]?[jt]sx?|vue|svelte)"
_FILE = re.compile(rf" ([✓❯↓]) {_PATH} {{1,2}}\(\d+(?: tests?)?( \| [^)]+)?\)(?: \d+ ?ms.*)?$")
_FULL_CASE = re.compile(rf" ([✓×]) ({_PATH} > .+?)(?: \d+ms)?$")
_CASE = re.compile(r" {3,}+([✓×]) (.+?)(?: {1,2}\d+ms)?$")
_REASON = re.compile(r" ++→ (.*)")
_TITLE = re.compile(rf" FAIL  ({_PATH}(?: .*)?)$")
_NOISE = re.compile(r"⎯++(?:\[\d+/\d+\]⎯*| Failed (?:Tests|Suites) \d+ ⎯+)?$| ++Start at  [\d:]+$")
_BLOCK_END = re.compile(r"⎯{3}| FAIL  | Test Files  ")
_FILES = re.compile(r" Test Files  \d")
_VERDICT = re.compile(r" ++Tests  (\d+ \w+(?: \| \d+ [a-z ]+)*) \((\d+)\)$")
# Failures give their paths relative to this.
_ROOT = re.compile(r" RUN  v\d\S* \S")
_DURATION = re.compile(r"( ++Duration  \S+) \((?:transform|setup|import|tests|environment) .*\)$")
_BROKEN = re.compile(r"⎯++ (?:Failed Suites|Unhandled|Startup Error)| ++Errors  \d")

# Each of the stacked titles gets the whole text, so either they or its lines must be few.
_MOST_SHARED = 50


def _read_failures(report: Report) -> dict[str, dict[str, list[str]]]:
    """Returns the failures' text by the last part of their title, and then by their message."""
    explained: dict[str, dict[str, list[str]]] = {}
    for at, _ in report.unclaimed():
        if not report.match(_TITLE, at) or report.match(_TITLE, at - 1):
            continue
        # Vitest itself stacks the titles of tests that fail alike.
        body = report.past(_TITLE, at)
        end = report.until(_BLOCK_END, body)
        if min(body - at, end - body) > _MOST_SHARED:
            continue
        text = report.lines[body:end]
        detail = detail_of(text)
        message = "".join(text[:1]).partition(": ")[2]
        report.drop(at, end)
        for row in range(at, body):
            name = report.lines[row][len(" FAIL  ") :]
            report.fail(row, row + 1, Failure(name, f"FAIL {name}", detail))
            explained.setdefault(name.rpartition(" > ")[2], {})[message] = text
    return explained


def _drop_preview(report: Report, at: int, texts: dict[str, list[str]]) -> None:
    """A failed test's line has its messages below it. They go if its failure says them again."""
    end = at + 1
    while reason := report.match(_REASON, end):
        if reason[1] not in texts:
            return
        end += 1
        for line in islice(texts[reason[1]], 1, None):
            if report.lines[end : end + 1] != [line] or end in report.shown:
                break
            end += 1
    report.drop(at, end)


@parser
def compact(report: Report) -> None:
    if not report.has(_FILE, _FULL_CASE, _VERDICT, _TITLE):
        return
    explained = _read_failures(report)
    # They were read first, but each counts towards the verdict that follows it.
    report.failing = set()
    in_file = True
    for at, line in enumerate(report.lines):
        if at in report.failures:
            report.failing.add(report.failures[at].name)
        if at in report.shown:
            continue
        in_file &= line.startswith("   ")
        if found := report.match(_FILE, at):
            in_file = True
            cases = range(at + 1, report.indented(at + 1, 2))
            if found[1] == "✓" and not found[2] and report.retried.keys().isdisjoint(cases):
                report.cut("passing file", at)
        elif found := report.match(_FULL_CASE, at) or (
            report.match(_CASE, at) if in_file else None
        ):
            if found[1] == "✓":
                report.passed(found[2], at, title=found[2].partition(" > ")[2])
            elif texts := explained.get(found[2].rpartition(" > ")[2]):
                _drop_preview(report, at, texts)
        elif report.match(_FILES, at):
            # A file that cannot load fails without a failing test.
            files = {name.partition(" > ")[0] for name in report.failing}
            report.whole &= counts_in(line).get("failed", 0) == len(files)
        elif found := report.match(_VERDICT, at):
            counts = counts_in(found[1])
            # After --bail the counts fall short of the total.
            report.whole &= sum(counts.values()) == int(found[2])
            report.whole &= report.match(_FILES, at - 1) is not None
            report.verdict(at, counts.get("passed", 0), counts.get("failed", 0))
            report.end_run()
        elif found := report.match(_DURATION, at):
            report.replace(at, found[1])
        elif report.match(_NOISE, at) or (report.match(_ROOT, at) and not explained):
            report.drop(at)
    report.whole &= not report.has(_BROKEN)
    report.expect_no_bail("--bail")
