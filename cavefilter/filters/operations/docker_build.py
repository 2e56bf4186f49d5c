"""docker build with BuildKit's plain progress: each step once, and all that a failed step said."""

from __future__ import annotations

import re
from itertools import pairwise

from cavefilter.filters.base import Output, Span, counted, left_out
from cavefilter.filters.command_line import sought_words
from cavefilter.filters.patterns import runs_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_FIRST_LINE = re.compile(r"#0 building with ")
_LINE = re.compile(r"(?:#(\d+) (.*))?")
_OUTCOME = re.compile(r"DONE [\d.]+s|CACHED|CANCELED")
_STAMP = re.compile(r"\d+\.\d+(?: |$)")
_PROGRESS = re.compile(
    r"(?:extracting )?sha256:[0-9a-f]+ .*|transferring [\w ]+: .*|resolve \S+ .*|\.\.\."
    r"|exporting (?:layers|config|manifest|attestation)\b.*|unpacking to .*"
)
_PLUMBING = ("[internal] ", "building with ", "[auth] ", "resolving provenance ")
_ALARMING = re.compile(r"warn|err(?:or|!)|fail|fatal|vulnerab", re.IGNORECASE)
_LAST_LINES = 2
_LONGEST_UNCUT = 8


def compact(output: Output) -> list[Span]:
    if sought_words(output):
        return []
    # Whoever asks for plain progress wants to read what the steps print.
    asked = any("--progress" in word for argv in output.commands for word in argv)
    may_cut = output.may_cut and not (asked and output.fits(output.lines))
    spans = []
    for start, run in _builds(output.lines):
        steps: dict[str, list[str]] = {}
        for found in run:
            if found[1]:
                steps.setdefault(found[1], []).append(found[2])
        if not any(_OUTCOME.fullmatch(lines[-1]) for lines in steps.values()):
            continue
        span = Span(start, start + len(run), [])
        for number, lines in steps.items():
            _add_step(span, number, lines, may_cut)
        if span.lines:
            spans.append(span)
    return spans


def _builds(lines: list[str]) -> Iterator[tuple[int, list[re.Match[str]]]]:
    """Each build numbers its steps afresh."""
    for start, run in runs_of(lines, _LINE):
        starts = [at for at, found in enumerate(run) if not at or _FIRST_LINE.match(found[0])]
        for first, end in pairwise([*starts, len(run)]):
            yield start + first, run[first:end]


def _add_step(span: Span, number: str, lines: list[str], may_cut: bool) -> None:
    outcome = lines[-1] if _OUTCOME.fullmatch(lines[-1]) else ""
    title = "" if _STAMP.match(lines[0]) or lines == [outcome] else lines[0]
    body = [
        line[stamp.end() :] if (stamp := _STAMP.match(line)) else line
        for line in lines[: -1 if outcome else None]
        if line != title and not _PROGRESS.fullmatch(line) and not _OUTCOME.fullmatch(line)
    ]
    body = [line for line in body if line.strip()]
    if title.startswith(_PLUMBING) and not body and (outcome or title.startswith("building")):
        return
    span.lines.append(" ".join(filter(None, [f"#{number}", title, outcome])))
    if may_cut and outcome.startswith("DONE") and len(body) > _LONGEST_UNCUT:
        kept = [line for line in body[:-_LAST_LINES] if _ALARMING.search(line)]
        if hidden := len(body) - _LAST_LINES - len(kept):
            body = [*kept, left_out(counted(hidden, "line")), *body[-_LAST_LINES:]]
            span.cut = True
    span.lines += [f"  {line}" for line in body]
