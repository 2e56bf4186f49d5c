"""Joins pytest's tracebacks with its short summary, so that each failure is named once, in full."""

from __future__ import annotations

import re

from cavefilter.filters.testing.failure import Failure
from cavefilter.filters.testing.pytest_traceback import read_traceback
from cavefilter.filters.testing.report import Report

TITLE = re.compile(r"_++ (?!_ _)(\S.*) _+$")
SUMMARY = re.compile(r"(FAILED|ERROR) ([^\s:]+(?:::\S.*|\.py(?: - .*)?))$")
_ERROR_TITLE = re.compile(r"ERROR (?:at (setup|teardown) of|(collecting)) (.+)")


def _node_id(entry: str) -> str:
    """`entry` less its message. A parameter may hold " - " too."""
    plain = entry.partition(" - ")[0]
    if "[" not in plain:
        return plain
    head, closed, _ = entry.partition("] - ")
    return head + "]" if closed else entry


def _title_of(node_id: str) -> str:
    path, bracket, parameters = node_id.partition("[")
    return (path.partition("::")[2].replace("::", ".") or path) + bracket + parameters


def _drop_entry(report: Report, at: int, body: list[str]) -> None:
    """Under -vv or CI, the whole message follows its entry."""
    said = {line.removeprefix("E").strip() for line in body}
    end = at + 1
    while end < len(report.lines) and report.lines[end].startswith(" "):
        if report.lines[end].strip() not in said:
            return
        end += 1
    report.drop(at, end)


def read_failures(report: Report, blocks: list[tuple[int, int]], entries: list[int]) -> set[str]:
    """Claims the tracebacks and the summary's entries. Returns the ids that are now named."""
    waiting: dict[tuple[str, str], list[tuple[int, str]]] = {}
    for at in entries:
        word, _, entry = report.lines[at].partition(" ")
        node_id = _node_id(entry)
        waiting.setdefault((word, _title_of(node_id)), []).append((at, node_id))
    named = {node_id for queue in waiting.values() for _, node_id in queue}
    # Backwards, since two files may use one title and `tail` loses the first tracebacks.
    for start, end in reversed(blocks):
        title = report.lines[start].strip("_").strip()
        error = _ERROR_TITLE.match(title)
        word, phase = ("ERROR", error[1] or "collection") if error else ("FAILED", "")
        body = report.lines[start + 1 : end]
        name, heading = title, f"___ {title} ___"
        report.whole &= phase != "collection"
        if queue := waiting.get((word, error[3] if error else title)):
            at, node_id = queue.pop()
            name = f"{node_id} (teardown)" if phase == "teardown" else node_id
            heading = f"{word} {node_id}" + (f" (at {phase})" if phase else "")
            message = report.lines[at][len(f"{word} {node_id} - ") :].removesuffix("...")
            if not message or any(message in line for line in body):
                _drop_entry(report, at, body)
            else:
                heading = report.lines[at]
                report.drop(at)
        else:
            # A title is not the name that this test has in other runs.
            report.whole = False
        report.fail(start, end, Failure(name, heading, read_traceback(body), raised_last=True))
    for queue in waiting.values():
        for at, node_id in queue:
            report.whole &= "::" in node_id
            report.fail(at, at + 1, Failure(node_id, report.lines[at], []))
    return named
