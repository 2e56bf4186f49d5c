"""The line that go test prints for each package."""

from __future__ import annotations

import re

from cavefilter.filters.testing.report import Report

PACKAGE = re.compile(r"(ok|FAIL|\?) *+\t(\S+)[\t ]((?:[\d.]+s|\(cached\)|\[[a-z ]+\]).*)$")
_FEWEST_TO_CUT = 4
_FEWEST_TO_REGROUP = 3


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
            report.cut(noun, at)


def _best_folder(packages: list[str]) -> str:
    """The folder that saves the most when it is said once."""
    savings: dict[str, int] = {}
    for package in packages:
        folder = package
        while folder:
            savings[folder] = savings.get(folder, -len(folder)) + len(folder)
            folder = folder.rpartition("/")[0]
    return max(savings, key=savings.__getitem__, default="")


def _regroup(report: Report, rows: list[int]) -> None:
    """One line for each outcome. A package with a coverage figure keeps a line of its own."""
    parts = {at: found for at in rows if (found := report.match(PACKAGE, at))}
    folder = _best_folder([found[2] for found in parts.values()])
    inside = {at: found for at, found in parts.items() if f"{found[2]}/".startswith(f"{folder}/")}
    if len(inside) < _FEWEST_TO_REGROUP:
        return
    outcomes: dict[str, list[str]] = {}
    measured = []
    for at, found in inside.items():
        report.drop(at)
        name, (first, _, note) = found[2][len(folder) + 1 :] or ".", found[3].partition(" ")
        if "coverage:" in found[3]:
            measured.append(f"{found[1]} {name} {' '.join(found[3].split())}")
        elif first[0].isdigit():
            outcomes.setdefault(f"{found[1]} {note}".strip(), []).append(f"{name} {first}")
        else:
            outcomes.setdefault(f"{found[1]} {found[3]}", []).append(name)
    lines = [f"{outcome}: {', '.join(names)}" for outcome, names in outcomes.items()]
    # Last, so that no package outside the folder comes to stand under its heading.
    last = rows[-1]
    report.replace(last, *report.shown[last], f"Packages in {folder}/", *lines, *measured)


def read_packages(report: Report, rows: list[int]) -> None:
    # A package's line stays where it says whose tests are shown above it.
    rows = [
        at
        for previous, at in zip([-1, *rows], rows, strict=False)
        if not report.lines[at].startswith("FAIL")
        and not any(report.shown.get(row) for row in range(previous + 1, at))
    ]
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
        _regroup(report, group)
