"""Shortens an output by the patterns that a simple filter holds in its row of the table.

Each pattern must match a whole line. What its group captures, if it has one, stays.

| Key | For lines that are | They become |
|---|---|---|
| `drop` | boilerplate | nothing |
| `progress` | steps that say little | nothing, unless the output ends on one |
| `merge` | steps worth counting, or a list | one line: the given text, then their groups |
| `cut` | information that is seldom needed | a marker with the given text, then their groups |

In a text, {} stands for the number of lines. With `progress=(r"Reading package lists.*",)` and
`merge={r"Unpacking .*": "Unpacking {} packages"}`:

    Reading package lists... Done         Unpacking 3 packages
    Unpacking curl (8.5) ...         ->   Setting up curl (8.5) ...
    Unpacking git (2.43) ...
    Unpacking jq (1.7) ...
    Setting up curl (8.5) ...
"""

import re
from collections.abc import Mapping, Sequence

from cavefilter.filters.base import Filter, Output, Span, grouped, left_out, mentions, recognised

_LONGEST_LINE = 2000
_FEWEST_MERGED = 3
_VERBOSE = ("-v", "-vv", "-vvv", "--verbose", "--debug")
# A line that starts like this says more about the line above it.
_CONTINUATIONS = ("- ", "│")


class _Rule:
    def __init__(self, key: str, pattern: str, summary: str = "") -> None:
        self.key = key
        self.pattern = re.compile(pattern)
        self.summary = left_out(summary) if key == "cut" else summary


def by_row(output: Output, row: Filter) -> list[Span]:
    if is_verbose(output, *(program.split()[0] for program in row.programs)):
        return []
    return shorten(output, row.drop, row.progress, row.merge, row.cut)


def is_verbose(output: Output, *programs: str) -> bool:
    """Whoever asks a program to be verbose wants its progress."""
    return bool(programs) and any(word in _VERBOSE for word in output.words(*programs))


def shorten(
    output: Output,
    drop: Sequence[str] = (),
    progress: Sequence[str] = (),
    merge: Mapping[str, str] | None = None,
    cut: Mapping[str, str] | None = None,
) -> list[Span]:
    """One span for each unbroken run of matching lines."""
    rules = [_Rule("drop", pattern) for pattern in drop]
    rules += [_Rule("progress", pattern) for pattern in progress]
    rules += [_Rule("merge", pattern, text) for pattern, text in (merge or {}).items()]
    if output.may_cut:
        rules += [_Rule("cut", pattern, text) for pattern, text in (cut or {}).items()]
    matches = _matches(output, rules)
    spans = [_span(output, start, run) for start, _, run in recognised(matches)]
    # An empty result would read as if the command had printed nothing.
    is_claimed = (match or not line for match, line in zip(matches, output.lines, strict=True))
    if all(is_claimed) and not any(span.lines for span in spans):
        return []
    return [span for span in spans if span.lines != output.lines[span.start : span.end]]


def _matches(output: Output, rules: list[_Rule]) -> list[tuple[_Rule, re.Match[str]] | None]:
    """For each line, the first rule that matches it, unless the line has to stay."""
    lines, sought = output.lines, output.sought_words()
    matches = [
        _first_match(line.rstrip("\r"), rules)
        if len(line) <= _LONGEST_LINE and not mentions(line, sought)
        else None
        for line in lines
    ]
    for at, match in enumerate(matches[:-1]):
        if match and match[0].summary and lines[at + 1].startswith(_CONTINUATIONS):
            matches[at] = None
    # A run that was killed ends on the step that it hung in. An entry of a list is no step.
    last = next((at for at in reversed(range(len(lines))) if lines[at].strip()), 0)
    match = matches[last] if lines else None
    if match and match[0].key in ("progress", "merge") and not match[1].lastindex:
        matches[last] = None
    return matches


def _first_match(line: str, rules: list[_Rule]) -> tuple[_Rule, re.Match[str]] | None:
    for rule in rules:
        if found := rule.pattern.fullmatch(line):
            return rule, found
    return None


def _span(output: Output, start: int, run: list[tuple[_Rule, re.Match[str]]]) -> Span:
    span = Span(start, start + len(run), [])
    for rule, same in grouped(run).items():
        kept = [found[1] for found in same if found.lastindex]
        if not rule.summary:
            span.lines += kept
        elif len(same) < _FEWEST_MERGED:
            span.lines += [found[0] for found in same]
        else:
            joint = ", " if any(" " in entry for entry in kept) else " "
            span.lines.append(f"{rule.summary.format(len(same))} {joint.join(kept)}".rstrip())
            span.cut |= rule.key == "cut"
            # Before a failure, the last step tells what the tool was working on.
            if not kept and _fails_next(output.lines, span.end):
                span.lines.append(same[-1][0])
    return span


def _fails_next(lines: list[str], at: int) -> bool:
    from cavefilter.filters.failures import mentions_failure

    return any(map(mentions_failure, lines[at : at + 3]))


def combined(*claims: list[Span]) -> list[Span]:
    """Several passes over one output as one answer. Of two spans that overlap, the first stays."""
    spans: list[Span] = []
    for span in sorted((span for claim in claims for span in claim), key=lambda span: span.start):
        if not spans or span.start >= spans[-1].end:
            spans.append(span)
    return spans


def runs_of(lines: list[str], pattern: str) -> list[tuple[int, list[re.Match[str]]]]:
    """Each unbroken run of matching lines: where it starts, and the matches."""
    match = re.compile(pattern).fullmatch
    found = (match(line) if len(line) <= _LONGEST_LINE else None for line in lines)
    return [(start, run) for start, _, run in recognised(found)]
