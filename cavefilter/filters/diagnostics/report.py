"""Drives one tool's reader over an output, and turns what it read into spans."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from cavefilter.filters.base import Output, Span
from cavefilter.filters.command_line import mentions, selection_may_vary, sought_words
from cavefilter.filters.diagnostics.model import (
    NOISE,
    UNKNOWN,
    Aside,
    Diagnostic,
    Item,
    Reading,
    Step,
    Verdict,
)
from cavefilter.filters.diagnostics.render import Page, render, without_repeats

Reader = Callable[[list[str], int], Reading]

LONGEST_LINE = 4000
_FEWEST_STEPS = 3
_FEWEST_CUT_STEPS = 8
_HIT = re.compile(r"[^\s:]++:\d++:")
_HALTING = re.compile(r"TS(?:[158]|17)\d{3}:|[Ss]yntax|\(typecheck\)|Parsing error|^parse\b")


def report(output: Output, read: Reader, replays_warnings: bool = True) -> list[Span]:
    """One span for each unbroken run of recognised lines.

    An incremental build that is silent about the files it skipped does not replay its warnings.
    They are no findings then, or the next build would seem to have fixed them.
    """
    spans = []
    since_verdict: list[Diagnostic] = []
    all_shown = True
    for start, end, items in _runs(output, read):
        diagnostics = without_repeats([item for item in items if isinstance(item, Diagnostic)])
        page = render(diagnostics, output)
        span = _span(start, end, items, page, output)
        span.findings = [found for group, found in page.findings if group.fails or replays_warnings]
        all_shown = all_shown and (page.complete or not replays_warnings)
        since_verdict += diagnostics
        if isinstance(items[-1], Verdict):
            if all_shown and _accounts_for(items[-1], since_verdict, output):
                span.checked = items[-1].files
            since_verdict, all_shown = [], True
        if span.findings or span.checked is not None or span.lines != output.lines[start:end]:
            spans.append(span)
    return spans


def report_by_patterns(output: Output, diagnostic: str, detail: str, verdict: str) -> list[Span]:
    """The report of a checker that is a row of the table. Each pattern must match a whole line.

    `diagnostic` has three groups: the path, the position and the message. `detail` matches the
    lines that continue a message. The groups of `verdict` add up to the number of diagnostics.
    """
    is_diagnostic, is_detail, is_verdict = (
        re.compile(pattern or "(?!)").fullmatch for pattern in (diagnostic, detail, verdict)
    )

    def read(lines: list[str], index: int) -> Reading:
        line, end = lines[index], index + 1
        if counts := is_verdict(line):
            return Verdict([line], total=sum(map(int, counts.groups("0")))), end
        if not (found := is_diagnostic(line)):
            below = is_diagnostic("".join(lines[end : end + 1])[:LONGEST_LINE])
            # A file's name above its diagnostics, each of which names it again.
            return (NOISE, end) if below and below[1] == line else None
        while end < len(lines) and is_detail(lines[end]):
            end += 1
        if found[3].startswith(("info", "note")):
            return Aside(line.lstrip(), *lines[index + 1 : end]), end
        item = Diagnostic(found[1], found[2], found[3], not found[3].startswith("warn"))
        item.joint = line[found.end(2) : found.start(3)]
        item.detail = [text.replace("\xa0", " ") for text in lines[index + 1 : end]]
        return item, end

    return report(output, read)


def halts(message: str) -> bool:
    """Whether a checker skips other checks after this, so that what it omits is not fixed."""
    return _HALTING.search(message) is not None


def _runs(output: Output, read: Reader) -> Iterator[tuple[int, int, list[Item]]]:
    lines, sought = output.lines, sought_words(output)
    items: list[Item] = []
    start = end = index = 0
    while index < len(lines):
        line = lines[index]
        if not line.strip():
            index += 1
            continue
        reading = read(lines, index) if len(line) <= LONGEST_LINE else None
        if reading is None or reading[0] is UNKNOWN:
            index = reading[1] if reading else index + 1
            reading = None
        else:
            item, after = reading
            if (item is NOISE or isinstance(item, Step)) and mentions(line, sought):
                item = Aside(*lines[index:after])
            elif isinstance(item, Diagnostic) and _HIT.match(line):
                item.like_a_hit = True
            if not items:
                start = index
            items.append(item)
            end = index = after
        if items and (reading is None or isinstance(items[-1], Verdict)):
            yield start, end, items
            items = []
    if items:
        # A run that was killed ends on the step that it hung in.
        if all(item is NOISE for item in items):
            items[-1] = Aside(lines[end - 1])
        yield start, end, items


def _span(start: int, end: int, items: list[Item], page: Page, output: Output) -> Span:
    first = next((at for at, item in enumerate(items) if isinstance(item, Diagnostic)), 0)
    steps, cut = _steps([item for item in items if isinstance(item, Step)], output)
    before = [*steps, *_kept(items[:first])]
    for _, finding in page.findings:
        finding.start += len(before)
        finding.end += len(before)
    return Span(start, end, [*before, *page.lines, *_kept(items[first:])], cut or page.cut)


def _kept(items: list[Item]) -> list[str]:
    return [line for item in items if isinstance(item, Aside | Verdict) for line in item.lines]


def _steps(steps: list[Step], output: Output) -> tuple[list[str], bool]:
    kinds: dict[str, list[Step]] = {}
    for step in steps:
        kinds.setdefault(step.summary, []).append(step)
    lines, cut = [], False
    for summary, same in kinds.items():
        whole = [step.line for step in same]
        lossy = same[0].cut
        fewest = _FEWEST_CUT_STEPS if lossy else _FEWEST_STEPS
        if len(same) < fewest or (lossy and not output.may_cut):
            lines += whole
        else:
            lines.append(summary.format(len(same)))
            cut = cut or lossy
    return lines, cut


def _accounts_for(verdict: Verdict, diagnostics: list[Diagnostic], output: Output) -> bool:
    errors = [one for one in diagnostics if one.fails]
    if any(halts(one.message) for one in errors):
        return False
    if selection_may_vary(output) or (output.exit_code and not diagnostics):
        return False
    return verdict.errors == len(errors) or verdict.total == len(diagnostics)
