"""One failing test, whatever ran it, and how a list of them is laid out.

A cause is said once, a parametrised test is named once, and source goes if space is short:

FAILED test_tax.py::test_rate (4 cases)
>       assert rate(country) == expected
test_tax.py:12
[de] E assert 16 == 19
[fr], [uk], [us] E assert 0 == 20
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Sequence
from itertools import groupby, takewhile

from cavefilter.filters.base import FailedTest, counted, grouped, left_out
from cavefilter.filters.frames import folded, traces_in


class Role:
    """What a line of a failure's detail is."""

    MESSAGE = 0  # the message, the diff, and every line that we do not know
    LOCATION = 1
    # The first line of a frame inside a library, and its other lines.
    LIBRARY, LIBRARY_REST = 2, 3
    # These are shed in this order when failures are many: the source around the failing line, that
    # line, and whatever says again at length what the message has said.
    CONTEXT, STATEMENT, ELABORATION = 4, 5, 6
    OUTPUT = 7  # what the test printed: the first to go if the run does not fit
    # Only in a finished report: a line that names tests, one that heads what several of them
    # share, and the location at which a failure was raised.
    TEST_NAME, HEADING, ORIGIN = 8, 9, 10


# Each line with its role.
Detail = list[tuple[int, str]]

_NUMBERED_SOURCE = re.compile(r" *+(>)? *+(\d++)? ?\|(?: |$)")
_CARETS = re.compile(r"[ |]*+[~^]++ *+$")

# The roles to shed, and the share of the budget in which the result must fit to stop there.
_STEPS: tuple[tuple[tuple[int, ...], float], ...] = (
    ((), 0.3),
    ((Role.CONTEXT,), 0.7),
    ((Role.CONTEXT, Role.STATEMENT), 0.7),
    ((Role.CONTEXT, Role.STATEMENT, Role.ELABORATION), float("inf")),
)
# Below this many characters saved, repeating a cause is easier to read than sharing it.
_WORTH_SHARING = 120
# What one failure says or prints beyond this does not count, or the others would pay for it.
_OWN_SHARE = 600
# Fewer keep their whole names, ready to paste into a command.
_FEWEST_CASES = 4
# Once anything is shed, further cases of a test keep their message but not its elaboration.
_EXPLAINED_CASES = 2
_CASES_PER_LINE = 40
_LONGEST_INLINE = 160
_TOLD = (Role.MESSAGE, Role.ELABORATION, Role.OUTPUT)
_NEVER_SHED = (Role.MESSAGE, Role.LOCATION, Role.OUTPUT)
# Of this many causes or fewer, one example each keeps its failing line and its explanation.
_FEW_CAUSES = 20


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
        places = self.having(Role.LOCATION)
        # Where it was raised. The same message from the same place is said once.
        self.origin = places[-1 if raised_last else 0] if places else ""
        # What went wrong, in the runner's words. Some put that beside the name or the location.
        self.message = self.having(Role.MESSAGE) or places or [heading.replace(name, "")]

    def having(self, *roles: int) -> list[str]:
        return [text for role, text in self.detail if role in roles and text.strip()]

    def with_case(self, case: str) -> Failure:
        """`case` is the part of the heading that tells it from the test's other cases, if any."""
        if case and case in self.heading:
            self.stem, self.case, self.remark = self.heading.partition(case)
        return self


def as_output(detail: Detail) -> Detail:
    return [(Role.OUTPUT if role == Role.MESSAGE else role, text) for role, text in detail]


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
            roles[row] = Role.STATEMENT if row in pointed else Role.CONTEXT
        block = []


def detail_of(text: Sequence[str], margin: int = 0) -> Detail:
    """Finds the frames and quoted source in `text`, and takes off up to `margin` spaces."""
    lines = list(text)
    roles = [Role.MESSAGE] * len(lines)
    _mark_code_frames(lines, roles)
    for trace in traces_in(lines):
        for frame in trace:
            for at in range(frame.start, frame.end):
                if frame.foldable:
                    roles[at] = Role.LIBRARY if at == frame.start else Role.LIBRARY_REST
                elif frame.language != "python" or at == frame.place:
                    roles[at] = Role.LOCATION
                else:
                    roles[at] = Role.CONTEXT if is_carets(lines[at]) else Role.STATEMENT
    margin = min([margin, *(len(line) - len(line.lstrip(" ")) for line in lines if line.strip())])
    return [(role, line[margin:]) for role, line in zip(roles, lines, strict=True)]


class Layout:
    """The text for a list of adjacent failures."""

    def __init__(
        self,
        failures: list[Failure],
        shed: tuple[int, ...],
        may_cut: bool,
        examples: Container[Failure] = (),
    ) -> None:
        self.lines: list[str] = []
        self.findings: list[FailedTest] = []
        self.cut = False
        # The characters that count against the budget.
        self.weight = 0
        self._roles: list[int] = []
        # For each failure, the rows of its detail and the row that names it.
        self._parts: dict[Failure, list[range]] = {failure: [] for failure in failures}
        self._rows: dict[Failure, int] = {}
        self._bodies: dict[Failure, Detail] = {}
        self._may_cut = may_cut
        self._roles_shed: list[int] = []
        causes: dict[tuple[str, ...], list[Failure]] = {}
        for failure in failures:
            cause = (failure.origin, *failure.having(*_TOLD))
            causes.setdefault(cause if any(cause) else (failure.heading,), []).append(failure)
        explained: Counter[str] = Counter()
        for group in causes.values():
            own = shed
            if may_cut and any(failure.detail != group[0].detail for failure in group):
                own = (*own, Role.CONTEXT)
            explained[group[0].stem] += bool(group[0].case)
            if shed and explained[group[0].stem] > _EXPLAINED_CASES:
                own = (*own, Role.ELABORATION)
            if any(failure in examples for failure in group):
                own = (Role.CONTEXT,)
            self._bodies |= {failure: self._shown(failure, own) for failure in group}
        for group in _with_cases_together(list(causes.values())):
            self._add_group(group)
        if self._roles_shed:
            self.cut = True
            what = (
                "source and explanation"
                if Role.ELABORATION in self._roles_shed
                else "source context"
            )
            self.lines.append(left_out(f"{counted(len(self._roles_shed), 'line')} of {what}"))

    def _shown(self, failure: Failure, shed: tuple[int, ...]) -> Detail:
        body: Detail = []
        blanks: list[str] = []
        frames, previous = 0, Role.LOCATION
        for role, text in failure.detail:
            if not text.strip():
                blanks.append(text)
                continue
            if role in shed:
                self._roles_shed.append(role)
            elif role in (Role.LIBRARY, Role.LIBRARY_REST) and self._may_cut:
                if role == Role.LIBRARY:
                    frames += 1
                    body[len(body) - (frames > 1) :] = [(role, folded(frames, text))]
                    self.cut = True
            else:
                # A blank line inside a message may be the very difference that it reports.
                if {role, previous} <= {Role.MESSAGE, Role.OUTPUT}:
                    body += [(role, blank) for blank in blanks]
                body.append((role, text))
                frames = 0
            blanks, previous = [], role
        return body

    def _add_group(self, group: list[Failure]) -> None:
        start, bodies = len(self.lines), [self._bodies[failure] for failure in group]
        if all(body == bodies[0] for body in bodies) and (bodies[0] or not _are_cases(group)):
            self._name(group)
            self._say(bodies[0], group)
        elif _are_cases(group):
            self._add_cases(group, bodies)
        else:
            everywhere = set(bodies[0]).intersection(*bodies)
            common = [row for row in bodies[0] if row in everywhere]
            if sum(len(text) for _, text in common) * (len(group) - 1) < _WORTH_SHARING:
                for failure in group:
                    self._add_group([failure])
                return
            for failure, body in zip(group, bodies, strict=True):
                self._name([failure])
                self._say([row for row in body if row not in everywhere], [failure])
            self._add_line(Role.HEADING, f"Common to the {len(group)} failures above:")
            self._say(common, group)
        roles = self._roles[start:]
        for failure, body in zip(group, bodies, strict=True):
            brief = [failure.heading, *failure.having(Role.LOCATION)]
            found = FailedTest(failure.name, start, roles, brief, [text for _, text in body])
            found.row, found.asked = self._rows[failure] - start, failure.asked
            found.stem, found.case = failure.stem, failure.case
            found.message = failure.message
            found.parts = [range(p.start - start, p.stop - start) for p in self._parts[failure]]
            self.findings.append(found)
            self.weight += len(failure.heading) + 1

    def _add_cases(self, group: list[Failure], bodies: list[Detail]) -> None:
        shared = _shared_frame(bodies)
        own = [[row for row in body if row not in shared] for body in bodies]
        opening = list(takewhile(lambda rows: len(set(rows)) == 1, zip(*own, strict=False)))
        pairs = zip(group, own, strict=True)
        alike = grouped(((one.remark, tuple(body[len(opening) :])), one) for one, body in pairs)
        if len(alike) == 1:
            self._name(group)
            self._say(bodies[0], group)
            return
        self._add_line(Role.HEADING, f"{group[0].stem} ({len(group)} cases)")
        self._say([row for row in bodies[0] if row in shared], group)
        self._say([rows[0] for rows in opening], group)
        for (_, rest), cases in alike.items():
            self._list_cases("", cases)
            if len(rest) == 1 and len(rest[0][1]) <= _LONGEST_INLINE:
                self.lines[-1] += " " + rest[0][1].lstrip(" ")
                self.weight += len(rest[0][1])
            else:
                self._say(rest, cases)

    def _name(self, group: list[Failure]) -> None:
        for cases in grouped(((one.stem, one.remark), one) for one in group).values():
            for listed in [cases] if _are_cases(cases) else ([one] for one in cases):
                self._list_cases(listed[0].stem, listed)

    def _list_cases(self, stem: str, cases: list[Failure]) -> None:
        for at in range(0, len(cases), _CASES_PER_LINE):
            some = cases[at : at + _CASES_PER_LINE]
            self._rows |= dict.fromkeys(some, len(self.lines))
            first = stem + some[0].case if stem else some[0].case.lstrip()
            names = ", ".join([first, *(one.case.lstrip() for one in some[1:])])
            self._add_line(Role.TEST_NAME, names + some[0].remark)

    def _say(self, body: Sequence[tuple[int, str]], failures: list[Failure]) -> None:
        """Add detail that all of `failures` have."""
        start, said = len(self.lines), 0
        for role, text in body:
            self._add_line(
                Role.ORIGIN if role == Role.LOCATION and text == failures[0].origin else role, text
            )
            said += len(text) + 1 if role in _NEVER_SHED else 0
            self.weight += 0 if role in _NEVER_SHED else len(text) + 1
        self.weight += min(said, _OWN_SHARE)
        for failure in failures:
            self._parts[failure].append(range(start, len(self.lines)))

    def _add_line(self, role: int, text: str) -> None:
        self.lines.append(text)
        self._roles.append(role)


def _are_cases(group: list[Failure]) -> bool:
    return len(group) >= _FEWEST_CASES and all(f.case and f.stem == group[0].stem for f in group)


def _with_cases_together(causes: list[list[Failure]]) -> list[list[Failure]]:
    """A cause that several tests share stays a group of its own."""
    stems = [
        group[0].stem if all(f.case and f.stem == group[0].stem for f in group) else None
        for group in causes
    ]
    cases = Counter(stem for stem, group in zip(stems, causes, strict=True) for _ in group)
    groups: dict[str | int, list[Failure]] = {}
    for at, (stem, group) in enumerate(zip(stems, causes, strict=True)):
        groups.setdefault(stem if stem and cases[stem] >= _FEWEST_CASES else at, []).extend(group)
    return list(groups.values())


def _shared_frame(bodies: list[Detail]) -> set[tuple[int, str]]:
    """The source and locations that all have. Those of chained errors stay with their messages."""
    for body in bodies:
        roles = (role for role, _ in body if role != Role.OUTPUT)
        if sum(is_told for is_told, _ in groupby(roles, _TOLD.__contains__)) > 1:
            return set()
    return {row for row in set(bodies[0]).intersection(*bodies) if row[0] not in _TOLD}


def _examples(sections: list[list[Failure]]) -> set[Failure]:
    """Return one failure of each cause, where many failures have few causes."""
    from cavefilter.filters.similar import causes_of  # most runs have too few to need it

    failures = [failure for section in sections for failure in section]
    causes = causes_of([failure.message for failure in failures])
    is_few = len(causes) <= min(_FEW_CAUSES, len(failures) // 3)
    return {failures[cause[0]] for cause in causes if is_few}


def lay_out(sections: list[list[Failure]], max_size: float, may_cut: bool) -> list[Layout]:
    """One layout for each section, all equally detailed."""
    roles = {role for failures in sections for failure in failures for role, _ in failure.detail}
    layouts: list[Layout] = []
    for step, share in _STEPS:
        if not step or step[-1] in roles:
            examples = _examples(sections) if Role.STATEMENT in step else ()
            layouts = [Layout(failures, step, may_cut, examples) for failures in sections]
        weight = sum(layout.weight for layout in layouts)
        if not may_cut or weight <= max_size * share:
            break
    return layouts
