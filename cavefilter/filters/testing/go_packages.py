"""The line that go test prints for each package."""

from __future__ import annotations

import re

from cavefilter.filters.testing.report import Report

PACKAGE = re.compile(r"(ok|FAIL|\?) *+\t(\S+)[\t ]((?:[\d.]+s|\(cached\)|\[[a-z ]+\]).*)$")
_FEWEST_TO_CUT = 4


def _cut(report: Report, rows: list[int]) -> None:
    """Keeps coverage, which was asked for, and the last `ok`, which is the verdict."""
    plain = [at for at in rows if "coverage:" not in report.lines[at]]
    idle = [at for at in plain if report.lines[at].endswith("[no tests to run]")]
    passing = [at for at in plain if report.lines[at][0] == "o" and "[" not in report.lines[at]]
    empty = [at for at in plain if report.lines[at][0] == "?"]
    for noun, group in (
        ("other passing package", passing[:-1]),
        ('other "no tests to run" package', idle[:-1]),
        ('"no test files" package', empty if passing or idle else []),
    ):
        for at in group:
            # A package's line is also the heading of any output above it.
            if at == 0 or report.shown.get(at - 1) == [] or report.match(PACKAGE, at - 1):
                report.cut(noun, at)


def _share_prefix(report: Report, rows: list[int]) -> None:
    parts = [found for at in rows if (found := report.match(PACKAGE, at))]
    shared = parts[0][2].split("/")[:-1]
    for found in parts:
        while shared and not found[2].startswith("/".join(shared) + "/"):
            shared.pop()
    if len(shared) < 2:
        return
    prefix = "/".join(shared) + "/"
    for at, found in zip(rows, parts, strict=True):
        report.replace(at, f"{found[1]} {found[2][len(prefix) :]} {' '.join(found[3].split())}")
    report.shown[rows[0]].insert(0, f"Packages in {prefix}")


def read_packages(report: Report, rows: list[int]) -> None:
    rows = [at for at in rows if not report.lines[at].startswith("FAIL")]
    if len(rows) >= _FEWEST_TO_CUT:
        _cut(report, rows)
    neighbours: list[list[int]] = []
    for at in rows:
        if not report.shown[at]:
            continue
        if neighbours and neighbours[-1][-1] == at - 1:
            neighbours[-1].append(at)
        else:
            neighbours.append([at])
    for group in neighbours:
        if len(group) >= 3:
            _share_prefix(report, group)
