"""RSpec, with the progress and documentation formats.

.F                                          ->  rspec ./cart_spec.rb:7 # Cart totals
  1) Cart totals                                  Failure/Error: expect(total).to eq(6)
     Failure/Error: expect(total).to eq(6)
rspec ./cart_spec.rb:7 # Cart totals
"""

import re

from cavefilter.filters.testing.failure import Failure, detail_of, indent_of
from cavefilter.filters.testing.report import Report, counts_in, parser

_TITLE = re.compile(r"  \d+\) (\S.*)")
_FINISHED = re.compile(r"(Finished in [^(]*) \(files took .* to load\)$")
_VERDICT = re.compile(r"(\d+) examples?, \d+ failures?(?:, .*)?$")
_RERUN = re.compile(r"rspec ('[^']+'|\S+) # (.*)")
_DOTS = re.compile(r"[.F*]+$")
_PENDING = "Pending: (Failures listed here are expected and do not affect your suite's status)"
_MARKED = re.compile(r" \((?:FAILED - \d+\)$|PENDING: )")


def _read_failures(report: Report, start: int, end: int) -> None:
    reruns: dict[str, list[int]] = {}
    for at in range(end, len(report.lines)):
        if found := report.match(_RERUN, at):
            reruns.setdefault(found[2], []).append(at)
        elif at > end and report.match(_FINISHED, at):
            break
    in_failures = False
    for at in range(start, end):
        line = report.lines[at]
        in_failures |= line == "Failures:"
        found = report.match(_TITLE, at)
        # After `tail`, only the closing list tells a failure from a pending example.
        if not found or at in report.shown or not (in_failures or reruns.get(found[1])):
            continue
        name, heading = found[1], line.strip()
        if reruns.get(name):
            row = reruns[name].pop(0)
            heading = report.lines[row]
            report.drop(row)
        stop = min(end, report.indented(at + 1, 2))
        report.fail(at, stop, Failure(name, heading, detail_of(report.lines[at + 1 : stop], 3)))
    if not any(reruns.values()) and "Failed examples:" in report.lines[end : end + 5]:
        report.drop(report.lines.index("Failed examples:", end))


def _read_outline(report: Report, start: int, end: int, passed: int) -> None:
    """Passing examples are plain text, so they go only if their number is the verdict's."""
    rows = [at for at in range(start, end) if report.lines[at].strip()]
    depths = [*(indent_of(report.lines[at]) for at in rows), 0]
    leaves = [
        at
        for index, at in enumerate(rows)
        if 0 < depths[index] >= depths[index + 1] and not _MARKED.search(report.lines[at])
    ]
    if len(leaves) == passed:
        for at in leaves:
            report.passed("", at, title=report.lines[at])


def _read_run(report: Report, start: int, finished: int, verdict: re.Match[str]) -> None:
    lines = report.lines
    recap = next(
        (at for at in range(start, finished) if lines[at] in (_PENDING, "Failures:")), None
    )
    outline_end = finished if recap is None else recap
    counts = counts_in(verdict[0].replace("failures", "failure"))
    passed = int(verdict[1]) - counts["failure"] - counts.get("pending", 0)
    dots = [at for at in range(start, outline_end) if report.match(_DOTS, at)]
    if sum(len(lines[at]) for at in dots) == int(verdict[1]):
        for at in dots:
            report.drop(at)
    else:
        _read_outline(report, start, outline_end, passed)
    if recap is not None and lines[recap] == _PENDING:
        report.replace(recap, "Pending:")
    _read_failures(report, start, finished)
    report.whole &= "outside of examples" not in verdict[0]
    report.verdict(finished + 1, passed, counts["failure"])
    report.end_run()


@parser
def compact(report: Report) -> None:
    start = 0
    for at, _ in report.unclaimed():
        finished, verdict = report.match(_FINISHED, at), report.match(_VERDICT, at + 1)
        if finished and verdict:
            report.replace(at, finished[1])
            _read_run(report, start, at, verdict)
            start = at + 2
    if any("Failure/Error:" in line for line in report.lines[start:]):
        _read_failures(report, start, len(report.lines))
    report.expect_no_bail("--fail-fast", "--next-failure", "-n")
