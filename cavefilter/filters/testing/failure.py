"""One failing test, whatever ran it: a heading, and detail in which every line has a role."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cavefilter.filters.frames import traces_in

# Each line with its role.
Detail = list[tuple[int, str]]

# Always shown: the message, the diff, and every line that we do not know.
MESSAGE = 0
# Always shown: a location.
PLACE = 1
# The first line of a frame inside a library, and its other lines.
LIBRARY = 2
LIBRARY_REST = 3
# Shed in this order when failures are many: the source around the failing line, that line, and
# whatever says again at length what the message has said.
CONTEXT = 4
STATEMENT = 5
ELABORATION = 6
# What the test printed. Shown unless the run does not fit, and then the first to go.
OUTPUT = 7
# Only in a finished report: a line that names tests, one that heads what several of them share,
# and the location at which a failure was raised.
TEST_NAME, HEADING, ORIGIN = 8, 9, 10

_NUMBERED_SOURCE = re.compile(r" *+(>)? *+(\d++)? ?\|(?: |$)")
_CARETS = re.compile(r"[ |]*+[~^]++ *+$")


class Failure:
    def __init__(self, name: str, heading: str, detail: Detail, raised_last: bool = False) -> None:
        # Stable from run to run.
        self.name = name
        # Names the test in the tool's own form.
        self.heading = heading
        # The parts of the heading: up to a test's parameters, those, and the rest.
        self.stem, self.case, self.remark = heading, "", ""
        # The command names this test.
        self.asked = False
        self.detail = detail
        places = self.having(PLACE)
        # Where it was raised. The same message from the same place is said once.
        self.origin = places[-1 if raised_last else 0] if places else ""
        # What went wrong, in the runner's words. Some put that beside the name or the location.
        self.message = self.having(MESSAGE) or places or [heading.replace(name, "")]

    def having(self, *roles: int) -> list[str]:
        return [text for role, text in self.detail if role in roles and text.strip()]

    def with_case(self, case: str) -> Failure:
        """`case` is the part of the heading that tells it from the test's other cases, if any."""
        if case and case in self.heading:
            self.stem, self.case, self.remark = self.heading.partition(case)
        return self


def as_output(detail: Detail) -> Detail:
    return [(OUTPUT if role == MESSAGE else role, text) for role, text in detail]


def with_output_below(detail: Detail, *headings: str) -> Detail:
    start = next((at for at, (_, text) in enumerate(detail) if text in headings), len(detail))
    return detail[:start] + as_output(detail[start:])


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def is_carets(line: str) -> bool:
    return _CARETS.match(line) is not None


def _mark_code_frames(lines: list[str], roles: list[int]) -> None:
    """Numbered source counts as such only with a pointer in it: a message may hold a table."""
    block: list[tuple[int, re.Match[str]]] = []
    for at, line in enumerate((*lines, "")):
        if found := _NUMBERED_SOURCE.match(line):
            block.append((at, found))
            continue
        pointed = {row for row, mark in block if mark[1] and mark[2]}
        pointed |= {row - 1 for row, _ in block[1:] if is_carets(lines[row])}
        # Python draws the same bars, without numbers, beside a group of exceptions.
        for row, _ in block if pointed and any(mark[2] for _, mark in block) else ():
            roles[row] = STATEMENT if row in pointed else CONTEXT
        block = []


def detail_of(text: Sequence[str], margin: int = 0) -> Detail:
    """Finds the frames and quoted source in `text`, and takes off up to `margin` spaces."""
    lines = list(text)
    roles = [MESSAGE] * len(lines)
    _mark_code_frames(lines, roles)
    for trace in traces_in(lines):
        for frame in trace:
            for at in range(frame.start, frame.end):
                if frame.foldable:
                    roles[at] = LIBRARY if at == frame.start else LIBRARY_REST
                elif frame.language != "python" or at == frame.place:
                    roles[at] = PLACE
                else:
                    roles[at] = CONTEXT if is_carets(lines[at]) else STATEMENT
    margin = min([margin, *(len(line) - len(line.lstrip(" ")) for line in lines if line.strip())])
    return [(role, line[margin:]) for role, line in zip(roles, lines, strict=True)]
