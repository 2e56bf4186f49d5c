"""Compares a test, build or lint run with the last run of the same command in its context.

An unchanged failure shrinks to its name and `[as before]`, and a last line sums up the changes, as
in `[since the last run: 1 newly failing; 1 fixed: test_add]`.
"""

from __future__ import annotations

import re

from cavefilter.base.estimate import line_tokens
from cavefilter.base.files import digest, encode
from cavefilter.engine.filtering import guard
from cavefilter.engine.filtering.draft import MARKER_TOKENS, Draft
from cavefilter.filters.base import FailedTest, Finding, Span, counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator, Sequence
    from typing import Any, TypeAlias

    # By filter: `checked`, `skipped`, and a hash of the detail of each finding by its name.
    Summary: TypeAlias = dict[str, dict[str, Any]]

_MOST_NAMED = 12
_LONGEST_CASE_LIST = 40
AS_BEFORE = " [as before]"
_LONGEST_NAME = 160
# These differ between any two runs. Any other number may be the very value that a test compares.
_VOLATILE = re.compile(r"(?<= at )0x[0-9a-fA-F]{6,16}(?=[>,;])|\b0xc0[0-9a-f]{8}\b|pytest-\d{1,9}/")
_DURATION = re.compile(r"\([\d.]{1,12} ?m?s\)$|Time elapsed: [\d.,]{1,12}")
_NOT_RUN = "skipped|xfailed|deselected|ignored|filtered out|pending|todo|expected failures"
_SKIPPED = re.compile(
    rf"\b(\d{{1,9}}) (?:{_NOT_RUN})\b|\b(?:{_NOT_RUN})(?:=|: {{1,9}}| )(\d{{1,9}})\b", re.IGNORECASE
)


def summarise(draft: Draft) -> Summary:
    """Reduce a run to what the next one is compared with: counts, and each finding's hash."""
    summary: Summary = {}
    for name, span in draft.claims:
        if not span.findings and span.checked is None:
            continue
        run = summary.setdefault(
            name, {"checked": None, "verdicts": 0, "skipped": 0, "findings": {}}
        )
        if span.checked is not None:
            run["checked"] = (run["checked"] or 0) + span.checked
            run["verdicts"] += 1
        for finding in span.findings:
            run["findings"].setdefault(finding.name, []).append(_detail_hash(span, finding))
    for name, span in draft.claims:
        if name in summary:
            summary[name]["skipped"] += _skipped(span)
    return summary


def apply(draft: Draft, now: Summary, last: Summary) -> bool:
    """Shorten unchanged findings and list those that are gone. Returns True if it cut anything."""
    claims, size = list(draft.claims), line_tokens(draft.result())
    if not _annotate(draft, now, last, may_shorten=True):
        return False
    if line_tokens(draft.result()) + MARKER_TOKENS < size:
        return True
    # The cut would not pay for its marker. What is new and what is gone is still worth saying.
    draft.claims = claims
    return _annotate(draft, now, last, may_shorten=False)


def _annotate(draft: Draft, now: Summary, last: Summary, may_shorten: bool) -> bool:
    """Mark unchanged findings and append the closing note. Returns True if anything was cut."""
    shortened = False
    for name in now.keys() & last.keys():
        own = [at for at, (filter_name, _) in enumerate(draft.claims) if filter_name == name]
        spans = [draft.claims[at][1] for at in own]
        comparison = _Comparison(last[name]["findings"])
        marked = [comparison.marked(span) for span in spans] if may_shorten else spans
        if comparison.shortened:
            shortened, spans = True, marked
        passed = {test for span in spans for test in span.passed}
        same = comparison.same if comparison.shortened else []
        if note := _note(now[name], last[name], same, passed):
            spans[-1] = spans[-1].copy(lines=[*spans[-1].lines, note])
        for at, span in zip(own, spans, strict=True):
            draft.claims[at] = (name, span)
    return shortened


class _Comparison:
    """Marks every finding that is as it was, so that only a new or changed one looks new."""

    def __init__(self, last: dict[str, list[str]]) -> None:
        self._last = last
        self.same: list[str] = []
        self.shortened = False

    def marked(self, span: Span) -> Span:
        lines: list[str] = []
        at = 0
        for (start, end), findings in _by_range(span):
            same = [f for f in findings if _detail_hash(span, f) in self._last.get(f.name, ())]
            if same and at <= start < end:
                self.same += [finding.name for finding in same]
                lines += span.lines[at:start] + self._replacement(
                    span.lines[start:end], findings, same
                )
                at = end
        return span.copy(lines=lines + span.lines[at:])

    def _replacement(
        self, detail: list[str], findings: list[Finding], same: list[Finding]
    ) -> list[str]:
        """Return the lines to show for `findings`, which share `detail`. `same` are unchanged."""
        tests = [finding for finding in same if isinstance(finding, FailedTest)]
        if tests:
            names = [line + AS_BEFORE for line in self._names(tests)]
            places = list(dict.fromkeys(line for test in tests for line in test.brief[1:]))
            places = list(filter(_guard_requires, places))
        else:
            names = [finding.brief[0] + AS_BEFORE for finding in same]
            places = [line for finding in same for line in finding.brief[1:]]
        if len(same) == len(findings) and not any(test.asked for test in tests):
            marks = [AS_BEFORE] * len(names)
            if line_tokens(names + places) < line_tokens(detail + marks) - len(marks):
                self.shortened = True
                return names + places
        if len(findings) == 1:
            return [detail[0] + AS_BEFORE, *detail[1:]]
        if len(detail) == len(names) and len(same) == len(findings):
            return [line + AS_BEFORE for line in detail]
        return detail + names

    def _names(self, tests: list[FailedTest]) -> Iterator[str]:
        """Yield a line for each test, with the cases of a parametrised test on one line."""
        by_stem: dict[str, list[FailedTest]] = {}
        for test in tests:
            by_stem.setdefault(test.stem if test.case else test.brief[0], []).append(test)
        for stem, cases in by_stem.items():
            first = cases[0]
            listed = ", ".join([first.case, *(test.case.lstrip() for test in cases[1:])])
            if not first.case or len(cases) == 1:
                yield first.brief[0]
            elif len(listed) > _LONGEST_CASE_LIST and self._case_count_before(first) == len(cases):
                yield f"{stem} (same {len(cases)} cases)"
            else:
                yield stem + listed

    def _case_count_before(self, test: FailedTest) -> int:
        opening = test.name.removesuffix(test.case) + test.case[0]
        return sum(name.startswith(opening) for name in self._last)


def _guard_requires(place: str) -> bool:
    """Whether the guard requires this location, such as a panic's, even if it was seen before."""
    return guard.lost_line([f" {place}"], [], with_messages=False) is not None


def _by_range(span: Span) -> list[tuple[tuple[int, int], list[Finding]]]:
    groups: dict[tuple[int, int], list[Finding]] = {}
    for finding in span.findings:
        groups.setdefault((finding.start, finding.end), []).append(finding)
    return sorted(groups.items())


def _detail_hash(span: Span, finding: Finding) -> str:
    heading = finding.brief[0]
    lines: Sequence[str] = (
        span.lines[finding.start : finding.end]
        if not isinstance(finding, FailedTest)
        else [heading, *finding.detail]
    )
    without_durations = (
        _DURATION.sub("", line).rstrip() if line == heading else line for line in lines
    )
    return digest(encode(_VOLATILE.sub("", "\n".join(without_durations))))


def _skipped(span: Span) -> int:
    """How many tests the runner's own lines say that it did not run."""
    details = {at for (start, end), _ in _by_range(span) for at in range(start, end)}
    text = "\n".join(line for at, line in enumerate(span.lines) if at not in details)
    counts = (int(before or after) for before, after in _SKIPPED.findall(text))
    return sum(counts) + text.count("--- SKIP: ")


def _warnings(names: list[str]) -> int:
    return sum(name.lower().startswith(("warning", "[warning]")) for name in names)


def _is_comparable(now: dict[str, Any], last: dict[str, Any]) -> bool:
    """Whether the same tests ran. If fewer did, a pass may be another test of the same name."""
    return bool(now["checked"] >= last["checked"] and now["skipped"] <= last.get("skipped", 0))


def _note(
    now: dict[str, Any], last: dict[str, Any], same: list[str], passed: Collection[str]
) -> str:
    new = [name for name in now["findings"] if name not in last["findings"]]
    gone = [name for name in last["findings"] if name not in now["findings"]]
    parts = []
    if (same or gone) and last["checked"] is not None:
        if failing := len(new) - _warnings(new):
            parts.append(f"{failing} newly failing")
        if _warnings(new):
            parts.append(counted(_warnings(new), "new warning"))
    if same:
        failing = len(same) - _warnings(same)
        kinds = [f"{failing} still failing"] if failing else []
        kinds += [counted(_warnings(same), "warning")] if _warnings(same) else []
        parts.append(f"{' and '.join(kinds)} as before, detail left out")
    if gone and now["verdicts"] >= last["verdicts"] > 0:
        # A test that is not seen to pass may have been renamed, deleted, skipped or deselected.
        fixed = [name for name in gone if name in passed] if _is_comparable(now, last) else []
        if fixed:
            parts.append(f"{len(fixed)} fixed: {_listed(fixed)}")
        if others := [name for name in gone if name not in passed or not fixed]:
            parts.append(f"{len(others)} no longer reported: {_listed(others)}")
    return f"[since the last run: {'; '.join(parts)}]" if parts else ""


def _listed(names: list[str]) -> str:
    """Join the first names with commas. Consecutive cases of one test give its name once."""
    words, test = [], ""
    for name in names[:_MOST_NAMED]:
        words.append(_clipped(name.removeprefix(test) if name.startswith(f"{test}[") else name))
        test = name.partition("[")[0]
    rest = len(names) - len(words)
    return ", ".join(words) + (f" and {counted(rest, 'other')}" if rest else "")


def _clipped(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "…"
