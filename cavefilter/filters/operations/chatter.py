"""Drops a tool's progress lines, and counts the ones whose number says something."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.diagnostics.intent import mentions, sought_words
from cavefilter.filters.runs import recognised

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_LONGEST_LINE = 2000
_FEWEST_COUNTED = 3
_VERBOSE = ("-v", "-vv", "-vvv", "--verbose", "--debug")


class Rule:
    """Lines that match go. With a `summary`, it stands for them, with their count for {}."""

    __slots__ = ("cut", "pattern", "summary")

    def __init__(self, pattern: str, summary: str = "", cut: bool = False) -> None:
        self.pattern = re.compile(pattern)
        self.summary = summary
        # The lines hold information, so the summary is a marker.
        self.cut = cut


def is_verbose(output: Output, *programs: str) -> bool:
    return any(word in _VERBOSE for name in programs for argv in output.ran(name) for word in argv)


def quieten(output: Output, rules: Sequence[Rule]) -> list[Span]:
    """One span for each unbroken run of matching lines."""
    matched = _matches(output, [rule for rule in rules if output.may_cut or not rule.cut])
    spans = []
    for start, end, run in recognised(matched):
        runs: dict[Rule, list[str]] = {}
        for rule, line in zip(run, output.lines[start:end], strict=True):
            runs.setdefault(rule, []).append(line)
        if span := _summarised(start, end, runs):
            spans.append(span)
    return spans


def _matches(output: Output, rules: list[Rule]) -> list[Rule | None]:
    sought = sought_words(output)
    matched = [
        next((rule for rule in rules if rule.pattern.fullmatch(line.rstrip("\r"))), None)
        if len(line) <= _LONGEST_LINE and not mentions(line, sought)
        else None
        for line in output.lines
    ]
    # A run that was killed ends on the step that it hung in.
    last = next((at for at in reversed(range(len(matched))) if output.lines[at].strip()), None)
    if last is not None and (rule := matched[last]) and not rule.cut:
        matched[last] = None
    return matched


def _summarised(start: int, end: int, runs: dict[Rule, list[str]]) -> Span | None:
    lines, cut = [], False
    for rule, same in runs.items():
        if rule.summary and len(same) < _FEWEST_COUNTED:
            lines += same
        elif rule.summary:
            lines.append(rule.summary.format(len(same)))
            cut = cut or rule.cut
    return Span(start, end, lines, cut) if len(lines) < end - start else None


def merged(*claims: list[Span]) -> list[Span]:
    """Several passes over one output as one answer. Of two spans that overlap, the first stays."""
    spans: list[Span] = []
    for span in sorted((span for claim in claims for span in claim), key=lambda span: span.start):
        if not spans or span.start >= spans[-1].end:
            spans.append(span)
    return spans


def runs_of(lines: list[str], pattern: re.Pattern[str]) -> list[tuple[int, list[re.Match[str]]]]:
    """Each unbroken run of matching lines: where it starts, and the matches."""
    found = (pattern.fullmatch(line) if len(line) <= _LONGEST_LINE else None for line in lines)
    return [(start, run) for start, _, run in recognised(found)]
