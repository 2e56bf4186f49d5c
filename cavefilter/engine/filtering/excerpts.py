"""Chooses the lines of a long output that best explain its failure, and sets them out in order.

[failures among them:]
[line 702]
--- FAIL: TestRate (0.00s) [+43 like this]
    rate_test.go:12: got 16, want 19
[and 43 more lines that may be failures]
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Iterator
from itertools import islice, takewhile

from cavefilter.engine.filtering.failure_scan import (
    NEARBY_LINES,
    FailureScan,
    Line,
    Suspect,
    by_cause,
    event_of,
    is_no_pass,
    next_event,
    ranked,
)
from cavefilter.filters import prefixes, similar
from cavefilter.filters.base import counted
from cavefilter.filters.budget import clip, most_that_fit
from cavefilter.filters.failures import Kind, may_explain
from cavefilter.filters.frames import is_library_frame

# What the best suspect of each kind is worth. Every other line's worth derives from these.
_WORTH = {
    Kind.CI: 100,
    Kind.CRASH: 95,
    Kind.TEST: 85,
    Kind.VERDICT: 85,
    Kind.ERROR: 80,
    Kind.LOGGED: 60,
    Kind.EXIT: 45,
    Kind.HINT: 45,
}
# These speak of a failure only where something else shows that there was one.
_HINTS = (Kind.EXIT, Kind.HINT)
_PROOF = (Kind.CI, Kind.CRASH, Kind.TEST, Kind.VERDICT)
# The share of its worth that a suspect keeps: outside the steps of a CI job that failed; as the
# repeat of a cause; with no name or place, beside failures that have one; among passing tests.
_ELSEWHERE, _ELSEWHERE_IF_PROOF = 0.15, 0.6
_REPEAT, _NAMELESS, _AMONG_PASSES = 0.6, 0.7, 0.4
# The share of a suspect's worth that its neighbour has, and how much of that each next line keeps.
_BEFORE_EXIT, _BEFORE, _AFTER = (0.65, 0.95), (0.5, 0.7), (0.65, 0.9)
# The least that a line must be worth, where the output shows a failed run and where it does not.
_LEAST_WORTH, _LEAST_WORTH_IN_DOUBT = 10, 32
# Each cause, and each line of this worth, may fill the room. The rest stops at a share of it.
_VITAL_WORTH, _SHARE_FOR_THE_REST = 50, 0.6
_SUSPECT_CHARS, _CONTEXT_CHARS, _SHORT_CHARS, _TINY_CHARS = 420, 200, 40, 8
_FEWEST_ALIKE, _FEWEST_WORDS = 3, 3
# Of more suspects than this with one cause, only the first two and the last get context.
_MANY_ALIKE = 12

_PLACE = re.compile(r'\w\.[a-z]{1,5}(?::|\(|", line |:line | line )\d')
_CI_FURNITURE = ("##[endgroup]", "##[debug]", "[Pipeline] ", "section_start:", "section_end:")


def excerpts(
    scan: FailureScan, shown: Container[str], routine: Container[int], max_bytes: int, failed: bool
) -> list[str]:
    """The reader gets the lines in `shown` anyway, and `routine` numbers the dull ones."""
    rating = _Rating(scan, routine, failed or any(kind in scan.found for kind in _PROOF))
    vital, rest = rating.ranking(shown)
    ranking = vital + rest
    count = most_that_fit(len(vital), lambda n: rating.set_out(vital[:n]), max_bytes)
    if count == len(vital):
        spare = max_bytes * _SHARE_FOR_THE_REST
        count += most_that_fit(len(rest), lambda n: rating.set_out(ranking[: count + n]), spare)
    return rating.set_out(ranking[:count])


class _Rating:
    """The suspects and the lines around them, each with its worth."""

    def __init__(self, scan: FailureScan, routine: Container[int], failed: bool) -> None:
        self._scan = scan
        self._routine = routine
        self._least = _LEAST_WORTH if failed else _LEAST_WORTH_IN_DOUBT
        # The offsets of the lines that stand for a cause.
        self._examples: set[int] = set()
        # The suspects that say what each example says.
        self._causes: dict[Line, list[Suspect]] = {}
        # Lines such as `---`, by number. They cost no more than the label that skips them.
        self._tiny: dict[int, str] = {}
        self._failures: set[Line] = set()
        suspects = [each for known in scan.found.values() for each in known.values()]
        self._failed_tests = {each.test: each for each in suspects if each.kind == Kind.TEST}
        self._failed_tests.pop("", None)
        # Each line with its worth, by offset.
        self._lines: dict[int, tuple[float, Line]] = {}
        self._rate(suspects, failed)

    def _rate(self, suspects: list[Suspect], failed: bool) -> None:
        errors = [each for each in suspects if each.kind == Kind.CI and "##[error]" in each.text]
        # One job's failure cancels the others.
        errors = [each for each in errors if "was canceled" not in each.text] or errors
        failed_steps = {each.step for each in errors}
        near = {each for each in suspects if not errors or each.step in failed_steps}
        named = {each.kind for each in near if each.is_sure and (each.test or each.has_place)}
        groups: dict[tuple[str, float], list[Suspect]] = {}
        for suspect in suspects:
            kind, share = self._standing(suspect, named)
            if suspect not in near:
                # A step may be allowed to fail, and a later one then reports it.
                share *= _ELSEWHERE_IF_PROOF if kind in _PROOF[1:] else _ELSEWHERE
            if share and kind in _WORTH and (failed or kind not in _HINTS):
                groups.setdefault((kind, share), []).append(suspect)
        for (kind, share), group in groups.items():
            self._add_group(group, kind, share)

    def _standing(self, suspect: Suspect, named: set[str]) -> tuple[str, float]:
        """Return the kind that a suspect counts as, and the share of that kind's worth."""
        kind = suspect.kind
        if kind in _PROOF and suspect.is_sure:
            return kind, 1
        above, test = _event_above(suspect)
        if test in self._failed_tests and suspect.has_place:
            return Kind.ERROR, 1
        below = next_event(line.text for line in suspect.following())
        # The next test may start below a pass's output, but also below a failed test's result.
        is_passing = below == Kind.PASS or (below == Kind.STARTED and kind != Kind.TEST)
        if kind in _PROOF or (suspect.has_place and suspect.is_sure):
            # Tools that run side by side mix their lines, so a sure one must be a named test's.
            is_its_own = above == Kind.STARTED and (test or not suspect.is_sure)
            has_passed = is_passing and self._failed_tests and test not in self._failed_tests
            return kind, 0 if is_its_own and has_passed else 1
        if kind in _HINTS and Kind.TEST in named:
            # Deep in a long log of a Go test, its words are all that tells a failed check.
            is_check = suspect.has_place and not (above or is_passing)
            return (Kind.ERROR, _NAMELESS) if is_check and may_explain(suspect.bare) else (kind, 0)
        if kind in _HINTS and suspect.message and Kind.VERDICT in self._scan.found:
            return Kind.ERROR, _NAMELESS  # `3) Cart adds` heads one of the failures that it counts
        if is_passing and above != Kind.TEST:
            # What a passing test prints is no failure. But a line may only have landed there, so
            # it goes only if the rule is unsure of it or the real failures are known, or both.
            doubts = bool(named) + (not suspect.is_sure)
            if doubts:
                return kind, _AMONG_PASSES if doubts == 1 and above != Kind.STARTED else 0
        return kind, _NAMELESS if named else 1

    def _add_group(self, group: list[Suspect], kind: str, share: float) -> None:
        causes = by_cause(group)
        firsts: dict[Line, list[Suspect]] = {cause[0]: cause for cause in causes}
        if kind not in _HINTS and share > _ELSEWHERE:
            self._failures.update(group)
            self._causes |= firsts
        repeats = {each for cause in causes if len(cause) > _MANY_ALIKE for each in cause[2:-1]}
        for rank, suspect in enumerate(ranked(causes)):
            is_first = suspect in firsts
            worth = share * _WORTH[kind] * (1 if is_first else _REPEAT) / (1 + rank / 8)
            # Its message, or the name of the test that it is a message of, comes with it.
            test = self._failed_tests.get(_event_above(suspect)[1]) if suspect.has_place else None
            message = suspect.message if is_first else suspect.message[:1]
            for line in [suspect, *message, *([test] if test and not message else [])]:
                self._offer(worth if line is suspect else worth * 0.99, line)
                if is_first and kind not in _HINTS and share >= _ELSEWHERE_IF_PROOF:
                    self._examples.add(line.offset)
            if suspect not in repeats:
                self._add_context(suspect, worth if is_first else worth * _REPEAT)

    def _add_context(self, suspect: Suspect, worth: float) -> None:
        if suspect.kind == Kind.CI and suspect.step:
            self._offer(worth, suspect.step)
            self._spread(takewhile(_is_command, suspect.step.following()), worth, _BEFORE)
        if suspect.kind in (Kind.CI, Kind.EXIT):
            # Where tests failed, what lies beyond the last pass does not explain the exit.
            above = _above(suspect) if self._failed_tests else suspect.preceding()
            self._spread(above, worth, _BEFORE_EXIT)
        elif not (suspect.test and suspect.has_place):
            self._spread(_above(suspect), worth, _BEFORE)
        if not (suspect.kind == Kind.CI and "exit code" in suspect.text):
            self._spread(_below(suspect), worth, _AFTER)

    def _spread(self, lines: Iterator[Line], worth: float, shares: tuple[float, float]) -> None:
        worth *= shares[0]
        wordings: Counter[str] = Counter()
        while worth >= self._least and (line := next(lines, None)):
            if "##[group]Run " in line.text or "Post job cleanup." in line.text:
                return
            if len(line.bare.strip()) <= _TINY_CHARS and len(_display(line)) <= _SHORT_CHARS:
                self._tiny[line.number] = _display(line)
            if (wordings and line.number in self._routine) or not is_no_pass(line.text):
                worth *= shares[1]
            elif factor := _worth_as_context(line):
                # The third line of one wording is likely to be routine.
                wording = similar.wording(line.bare) or similar.template(line.bare)
                wordings[wording] += 1
                self._offer(worth * factor * _REPEAT ** (wordings[wording] - 1), line)
                worth *= shares[1] ** min(factor, 1)

    def _offer(self, worth: float, line: Line) -> None:
        known, same = self._lines.get(line.offset, (0, line))
        self._lines[line.offset] = max(worth, known), same if isinstance(same, Suspect) else line

    def ranking(self, shown: Container[str]) -> tuple[list[Line], list[Line]]:
        """Return the vital lines and the others that are worth showing, the best first."""
        vital: list[Line] = []
        rest: list[Line] = []
        texts: set[str] = set()
        for worth, line in sorted(self._lines.values(), key=lambda pair: -pair[0]):
            text = _display(line)
            key = prefixes.job_of(line.text) + text.strip()
            # A short line, such as `Expected: 1`, may well belong to two failures.
            is_repeat = key in texts and len(text) > _SHORT_CHARS and not isinstance(line, Suspect)
            if text in shown:
                self._failures.discard(line)
            elif line.offset in self._examples or (worth >= _VITAL_WORTH and not is_repeat):
                vital.append(line)
            elif not is_repeat and (worth >= self._least or self._is_worth_naming(line)):
                rest.append(line)
            texts.add(key)
        return vital, rest

    def _is_worth_naming(self, line: Line) -> bool:
        is_named = isinstance(line, Suspect) and bool(line.test or line.has_place)
        return is_named and line in self._failures

    def set_out(self, chosen: list[Line]) -> list[str]:
        """Show lines in the order of the output, with their numbers and what is missing."""
        lines, job, previous = [], "", -1
        missing = self._failures.difference(chosen)
        at_least = "at least " * self._scan.is_partial
        for line in sorted(chosen, key=lambda line: line.offset):
            new_job = prefixes.job_of(line.text)
            if new_job and new_job != job:
                lines.append(f"[line {line.number}, {(job := new_job)}]")
            elif line.number == previous + 2 and previous + 1 in self._tiny:
                lines.append(self._tiny[previous + 1])
            elif line.number != previous + 1:
                lines.append(f"[line {line.number}]")
            lines.append(_display(line) + self._count(line, missing, at_least))
            previous = line.number
        if lines:
            is_sure = any(isinstance(line, Suspect) and line.is_sure for line in chosen)
            lines.insert(0, f"[{'' if is_sure else 'possible '}failures among them:]")
        dropped = sum(count for kind, count in self._scan.dropped.items() if kind not in _HINTS)
        if lines and (more := len(missing) + dropped):
            lines.append(f"[and {at_least}{counted(more, 'more line')} that may be failures]")
        return lines

    def _count(self, line: Line, missing: set[Line], at_least: str) -> str:
        if not isinstance(line, Suspect):
            return ""
        cause = self._causes.get(line, ())
        # Neither `--- FAIL: TestA` nor a message that the runner cut short tells a cause.
        has_words = (line.test or line.message) and len(line.wording.split()) >= _FEWEST_WORDS
        is_telling = (line.kind != Kind.TEST or has_words) and not line.bare.endswith("...")
        if is_telling and len(cause) >= _FEWEST_ALIKE and not missing.isdisjoint(cause):
            at_least = "at least " if self._scan.dropped[line.kind] else at_least
            return f" [{at_least}{sum(each.times for each in cause)} like this]"
        return f" [{at_least}{line.times} times]" if line.times > 1 and not line.test else ""


def _event_above(suspect: Suspect) -> tuple[str, str]:
    """Return whether the nearest test above started, passed or failed, and its name."""
    if test := prefixes.go_test_of(suspect.text):
        return Kind.STARTED, test
    for line in islice(suspect.preceding(), NEARBY_LINES):
        kind, name = event_of(line.text)
        if kind:
            # A failed test owns only the lines that are indented below it.
            return ("", "") if kind == Kind.TEST and line.indent >= suspect.indent else (kind, name)
    return "", ""


def _above(suspect: Suspect) -> Iterator[Line]:
    """Yield the lines above a suspect, up to a pass, or up to the gap above a test's own block."""
    for line in suspect.preceding():
        if not is_no_pass(line.text) or (suspect.test and suspect.message and not line.bare):
            return
        yield line


def _below(suspect: Suspect) -> Iterator[Line]:
    """Yield the lines below a suspect, up to another test or to what a passing test printed."""
    lines = list(islice(suspect.following(), 4 * NEARBY_LINES))
    for at, line in enumerate(lines):
        is_its_own = line.indent > suspect.indent or not line.bare[:1].isascii() or not line.bare
        event = next_event(each.text for each in lines[at : at + 1 if is_its_own else None])
        if event in (Kind.PASS, Kind.STARTED):
            return
        yield line
        if event_of(line.text)[0] == Kind.TEST and line.indent <= suspect.indent:
            return


def _worth_as_context(line: Line) -> float:
    """Return how likely a line is to explain a failure that stands near it; 1 is usual."""
    is_furniture = prefixes.without_runner(line.text).startswith(_CI_FURNITURE)
    if is_furniture or not any(map(str.isalnum, line.bare)):
        return 0
    if is_library_frame(line.bare):
        return 0.25
    return 1.4 if may_explain(line.bare) or _PLACE.search(line.bare) else 1


def _is_command(line: Line) -> bool:
    """GitHub follows a step's script with its settings."""
    return not prefixes.without_runner(line.text).startswith(("shell: ", "with:", "env:", "##["))


def _display(line: Line) -> str:
    text = prefixes.without_runner(line.text).rstrip()
    return clip(text, _SUSPECT_CHARS if isinstance(line, Suspect) else _CONTEXT_CHARS)
