"""Compares a test, build or lint run with the last run of the same command in its context."""

from __future__ import annotations

from cavefilter.engine.estimate import line_tokens
from cavefilter.filters.base import Span, counted
from cavefilter.store.files import digest, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    from cavefilter.engine.draft import Draft
    from cavefilter.filters.base import Finding

    # By filter: `checked`, and a hash of the detail of each finding by its name.
    Summary: TypeAlias = dict[str, dict[str, Any]]

_FIXED_NAMED = 12
# Addresses, durations and temporary folders differ between any two runs.
_VOLATILE = r"0x[0-9a-f]{6,16}|[(\[][\d.]{1,12} ?m?s[)\]]|pytest-\d{1,9}"


def summarise(draft: Draft) -> Summary:
    summary: Summary = {}
    for name, span in draft.claims:
        if not span.findings and span.checked is None:
            continue
        run = summary.setdefault(name, {"checked": None, "verdicts": 0, "findings": {}})
        if span.checked is not None:
            run["checked"] = (run["checked"] or 0) + span.checked
            run["verdicts"] += 1
        for finding in span.findings:
            run["findings"].setdefault(finding.name, []).append(_detail_hash(span, finding))
    return summary


def apply(draft: Draft, now: Summary, last: Summary) -> bool:
    """Shorten the findings that have not changed and name the fixed ones. True if detail went."""
    shortened = False
    for name in now.keys() & last.keys():
        old = last[name]["findings"]
        own = [at for at, (claimant, _) in enumerate(draft.claims) if claimant == name]
        same = 0
        for at in own:
            span, count = _shorten(draft.claims[at][1], old)
            draft.claims[at] = (name, span)
            same += count
        shortened |= same > 0
        if note := _note(now[name], last[name], same):
            span = draft.claims[own[-1]][1]
            draft.claims[own[-1]] = (name, _with_lines(span, [*span.lines, note]))
    return shortened


def _detail_hash(span: Span, finding: Finding) -> str:
    import re

    return digest(encode(re.sub(_VOLATILE, "", "\n".join(span.lines[finding.start : finding.end]))))


def _shorten(span: Span, old: dict[str, list[str]]) -> tuple[Span, int]:
    groups: dict[tuple[int, int], list[Finding]] = {}
    for finding in span.findings:
        groups.setdefault((finding.start, finding.end), []).append(finding)
    lines: list[str] = []
    at = count = 0
    for (start, end), findings in sorted(groups.items()):
        brief = list(dict.fromkeys(line for finding in findings for line in finding.brief))
        unchanged = all(_detail_hash(span, each) in old.get(each.name, ()) for each in findings)
        is_shorter = brief and line_tokens(brief) + 4 < line_tokens(span.lines[start:end])
        if unchanged and is_shorter and start >= at:
            lines += [*span.lines[at:start], f"{brief[0]} [as before]", *brief[1:]]
            at = end
            count += len(findings)
    return _with_lines(span, lines + span.lines[at:]), count


def _with_lines(span: Span, lines: list[str]) -> Span:
    return Span(span.start, span.end, lines, span.cut, span.findings, span.checked)


def _note(now: dict[str, Any], last: dict[str, Any], shortened: int) -> str:
    new = [name for name in now["findings"] if name not in last["findings"]]
    gone = [name for name in last["findings"] if name not in now["findings"]]
    # Fewer tests than last time is another selection, or a run that stopped early.
    is_comparable = (
        now["checked"] is not None
        and now["checked"] >= (last["checked"] or 0)
        and now["verdicts"] >= last["verdicts"] > 0
    )
    parts = []
    if new and (shortened or gone) and last["checked"] is not None:
        parts.append(f"{len(new)} newly failing")
    if shortened:
        parts.append(f"{shortened} still failing as before, detail left out")
    if gone and is_comparable:
        more = len(gone) - _FIXED_NAMED
        names = ", ".join(gone[:_FIXED_NAMED]) + (
            f" and {counted(more, 'other')}" if more > 0 else ""
        )
        parts.append(f"{len(gone)} fixed: {names}")
    return f"[since the last run: {'; '.join(parts)}]" if parts else ""
