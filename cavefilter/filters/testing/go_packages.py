"""The line that go test prints for each package."""

from __future__ import annotations

import re
from posixpath import commonpath

from cavefilter.filters.testing.report import Report

PACKAGE = re.compile(r"(ok|FAIL|\?) *+\t(\S+)[\t ]((?:[\d.]+s|\(cached\)|\[[a-z ]+\]).*)$")
_SLOW_OR_MEASURED = re.compile(r"\t(?:[3-9]\d|\d{3,9})\.\d+s|coverage:")
_DEEPEST = 24
_FEWEST_TO_COUNT = 4
_FEWEST_TO_REGROUP = 3


def _count(report: Report, rows: list[int]) -> None:
    """In a run of many packages, their `ok` lines are progress, like another runner's dots.

    Coverage stays, as it was asked for, and so does a package that took long.
    """
    routine = [at for at in rows if not _SLOW_OR_MEASURED.search(report.lines[at])]
    groups: dict[str, list[int]] = {}
    for at in routine:
        _, bracket, note = report.lines[at].partition("[")
        groups.setdefault(bracket + note, []).append(at)
    for note, group in groups.items():
        if len(group) < _FEWEST_TO_COUNT:
            continue
        cached = sum("\t(cached)" in report.lines[at] for at in group)
        outcome = report.lines[group[0]].split()[0]
        for at in group:
            report.drop(at)
        folder = commonpath([report.lines[at].split()[1].lstrip("/") for at in group])
        words = [outcome, f"{len(group)} packages", f"in {folder}" if folder else ""]
        words += [f"({cached} cached)" if cached else "", note]
        report.replace(group[-1], " ".join(filter(None, words)))


def _best_folder(packages: list[str]) -> str:
    """The folder that saves the most when it is said once."""
    savings: dict[str, int] = {}
    for package in packages:
        parts = package.split("/")[:_DEEPEST]
        for depth in range(len(parts), 0, -1):
            folder = "/".join(parts[:depth])
            savings[folder] = savings.get(folder, -len(folder)) + len(folder)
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
    _count(report, rows)
    neighbours: list[list[int]] = []
    for at in rows:
        if report.shown[at] != [report.lines[at]]:
            continue
        if neighbours and neighbours[-1][-1] == at - 1:
            neighbours[-1].append(at)
        else:
            neighbours.append([at])
    for group in neighbours:
        _regroup(report, group)
