"""Runs one tool's parser over an output, and turns what it read into spans."""

from collections.abc import Callable, Iterator

from cavefilter.filters.base import Filter, Output, Span, grouped, mentions
from cavefilter.filters.diagnostics import (
    NOISE,
    UNKNOWN,
    Aside,
    Cursor,
    Diagnostic,
    Item,
    Step,
    Verdict,
    compiled,
)
from cavefilter.filters.diagnostics.render import Page, render, without_repeats

Parser = Callable[[Cursor], Item]

LONGEST_LINE = 4000
_FEWEST_STEPS = 3
_FEWEST_CUT_STEPS = 8
_HIT = r"[^\s:]++:\d++:"
_HALTING = r"TS(?:[158]|17)\d{3}:|[Ss]yntax|\(typecheck\)|Parsing error|^parse\b"


def report(output: Output, parse: Parser, replays_warnings: bool = True) -> list[Span]:
    """One span for each unbroken run of recognised lines.

    An incremental build that is silent about the files it skipped does not replay its warnings.
    They are no findings then, or the next build would seem to have fixed them.
    """
    spans = []
    since_verdict: list[Diagnostic] = []
    all_shown = True
    for start, end, items in _runs(output, parse):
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


def by_row(output: Output, row: Filter) -> list[Span]:
    """The report of a checker that needs no parser. Each of its patterns matches a whole line.

    `diagnostic` has three groups: the path, the position and the message. `detail` matches the
    lines that continue a message. The groups of `verdict` add up to the number of diagnostics.
    """

    def parse(lines: Cursor) -> Item:
        if counts := lines.take(row.verdict or "(?!)"):
            return Verdict(counts[0], total=sum(map(int, counts.groups("0"))))
        if not (found := lines.take(row.diagnostic)):
            [line] = lines.take_lines(1)
            below = len(lines.peek()) <= LONGEST_LINE and lines.sees(row.diagnostic)
            # A file's name above its diagnostics, each of which names it again.
            return NOISE if below and below[1] == line else None
        detail = [more[0] for more in lines.take_all(row.detail or "(?!)")]
        if found[3].startswith(("info", "note")):
            return Aside(found[0].lstrip(), *detail)
        item = Diagnostic(found[1], found[2], found[3], not found[3].startswith("warn"))
        item.joint = found[0][found.end(2) : found.start(3)]
        item.detail = [text.replace("\xa0", " ") for text in detail]
        return item

    return report(output, parse)


def halts(message: str) -> bool:
    """Whether a checker skips other checks after this, so that what it omits is not fixed."""
    return compiled(_HALTING).search(message) is not None


def _runs(output: Output, parse: Parser) -> Iterator[tuple[int, int, list[Item]]]:
    """The start, end and items of each run. One ends at an unknown line, or with a verdict."""
    lines, sought = Cursor(output.lines), output.sought_words()
    items: list[Item] = []
    start = end = 0
    while (at := lines.at) < len(output.lines):
        line = output.lines[at]
        if not line.strip():
            lines.at += 1
            continue
        item = parse(lines) if len(line) <= LONGEST_LINE else None
        if item is None:
            lines.at = at + 1
        elif (item is NOISE or isinstance(item, Step)) and mentions(line, sought):
            item = Aside(*output.lines[at : lines.at])
        elif isinstance(item, Diagnostic) and compiled(_HIT).match(line):
            item.like_a_hit = True
        if is_known := item not in (None, UNKNOWN):
            start, end = start if items else at, lines.at
            items.append(item)
        if items and (not is_known or isinstance(item, Verdict)):
            yield start, end, items
            items = []
    if items:
        # A run that was killed ends on the step that it hung in.
        if all(item is NOISE for item in items):
            items[-1] = Aside(output.lines[end - 1])
        yield start, end, items


def _span(start: int, end: int, items: list[Item], page: Page, output: Output) -> Span:
    span = Span(start, end, [], page.cut)
    steps = grouped((item.summary, item) for item in items if isinstance(item, Step))
    for summary, same in steps.items():
        is_cut = same[0].cut
        is_few = len(same) < (_FEWEST_CUT_STEPS if is_cut else _FEWEST_STEPS)
        if is_few or (is_cut and not output.may_cut):
            span.lines += [step.line for step in same]
        else:
            span.lines.append(summary.format(len(same)))
            span.cut |= is_cut
    first = next((at for at, item in enumerate(items) if isinstance(item, Diagnostic)), 0)
    span.lines += _kept(items[:first])
    for _, finding in page.findings:
        finding.start += len(span.lines)
        finding.end += len(span.lines)
    span.lines += [*page.lines, *_kept(items[first:])]
    return span


def _kept(items: list[Item]) -> list[str]:
    return [line for item in items if isinstance(item, Aside | Verdict) for line in item.lines]


def _accounts_for(verdict: Verdict, diagnostics: list[Diagnostic], output: Output) -> bool:
    errors = [one for one in diagnostics if one.fails]
    if any(halts(one.message) for one in errors):
        return False
    if output.selection_may_vary() or (output.exit_code and not diagnostics):
        return False
    return verdict.errors == len(errors) or verdict.total == len(diagnostics)
