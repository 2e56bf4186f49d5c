"""docker pull, push and compose with the state that each thing ended in, and docker build.

Each step of a build with BuildKit is named once, and a failed one keeps its output:

    #5 [2/3] RUN make           #5 [2/3] RUN make DONE 1.2s
    #5 0.41 compiled       ->     compiled
    #5 DONE 1.2s
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from cavefilter.filters.base import Output, Span, counted, left_out
from cavefilter.filters.command_line import sought_words
from cavefilter.filters.failures import POSSIBLE, is_failure, mentions_failure
from cavefilter.filters.patterns import combined, runs_of, shorten

_LAYER = r" ?[0-9a-f]{12}:? "
_PROGRESS = (
    _LAYER + r"(?:Pulling fs layer|Waiting|Verifying Checksum|Download complete|Preparing"
    r"|(?:Downloading|Extracting|Pushing)\b.*)(?: 0B)? ?",
    r" ---> (?:(?:Running in|Removed intermediate container) )?[0-9a-f]{12}",
    r"Removing intermediate container [0-9a-f]{12}",
)
_LAYER_OUTCOMES = {
    _LAYER + r"Pull complete(?: 0B)? ?": "{} layers: Pull complete",
    _LAYER + r"(?:Already|Layer already) exists(?: 0B)? ?": "{} layers: Already exists",
    _LAYER + r"Pushed": "{} layers: Pushed",
}
_STATE = re.compile(r" ((?:Container|Network|Volume|Image) \S+) {1,2}([A-Z][a-z]+) ?")
_PASSING = ("Creating", "Created", "Recreate", "Starting", "Stopping", "Removing")

_FIRST_LINE = re.compile(r"#0 building with ")
_BUILD_LINE = re.compile(r"(?:#(\d+) (.*))?")
_STEP_OUTCOME = re.compile(r"DONE [\d.]+s|CACHED|CANCELED")
_STAMP = re.compile(r"\d+\.\d+(?: |$)")
_BUILD_PROGRESS = re.compile(
    r"(?:extracting )?sha256:[0-9a-f]+ .*|transferring [\w ]+: .*|resolve \S+ .*|\.\.\."
    r"|exporting (?:layers|config|manifest|attestation)\b.*|unpacking to .*"
)
_PLUMBING = ("[internal] ", "building with ", "[auth] ", "resolving provenance ")
_LAST_LINES = 2
_LONGEST_UNCUT = 8


def compact(output: Output) -> list[Span]:
    states = [] if sought_words(output) else runs_of(output.lines, _STATE)
    spans = [Span(start, start + len(run), _final(run)) for start, run in states if len(run) > 2]
    return combined(spans, shorten(output, progress=_PROGRESS, merge=_LAYER_OUTCOMES))


def _final(run: list[re.Match[str]]) -> list[str]:
    histories: dict[str, list[str]] = {}
    for found in run:
        history = histories.setdefault(found[1], [])
        # What it was doing when it failed stays.
        passing = (*_PASSING, "Waiting", "Pulling", "Building") if found[2] != "Error" else ()
        if history and history[-1] in (*passing, found[2]):
            history.pop()
        if history[-1:] == ["Stopped"] and found[2] == "Removing":
            history.pop()
        history.append(found[2])
    return [f" {name} {', '.join(history)}" for name, history in histories.items()]


def build(output: Output) -> list[Span]:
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
        if not any(_STEP_OUTCOME.fullmatch(lines[-1]) for lines in steps.values()):
            continue
        span = Span(start, start + len(run), [])
        for number, lines in steps.items():
            _add_step(span, number, lines, may_cut)
        if span.lines:
            spans.append(span)
    return spans


def _builds(lines: list[str]) -> Iterator[tuple[int, list[re.Match[str]]]]:
    """Each build numbers its steps afresh."""
    for start, run in runs_of(lines, _BUILD_LINE):
        starts = [at for at, found in enumerate(run) if not at or _FIRST_LINE.match(found[0])]
        for first, end in pairwise([*starts, len(run)]):
            yield start + first, run[first:end]


def _add_step(span: Span, number: str, lines: list[str], may_cut: bool) -> None:
    outcome = lines[-1] if _STEP_OUTCOME.fullmatch(lines[-1]) else ""
    title = "" if _STAMP.match(lines[0]) or lines == [outcome] else lines[0]
    body = [
        line[stamp.end() :] if (stamp := _STAMP.match(line)) else line
        for line in lines[: -1 if outcome else None]
        if line != title
        and not _BUILD_PROGRESS.fullmatch(line)
        and not _STEP_OUTCOME.fullmatch(line)
    ]
    body = [line for line in body if line.strip()]
    if title.startswith(_PLUMBING) and not body and (outcome or title.startswith("building")):
        return
    span.lines.append(" ".join(filter(None, [f"#{number}", title, outcome])))
    if may_cut and outcome.startswith("DONE") and len(body) > _LONGEST_UNCUT:
        kept = _warnings(body[:-_LAST_LINES])
        if hidden := len(body) - _LAST_LINES - len(kept):
            body = [*kept, left_out(counted(hidden, "line")), *body[-_LAST_LINES:]]
            span.cut = True
    span.lines += [f"  {line}" for line in body]


def _warnings(lines: list[str]) -> list[str]:
    """The lines that tell of trouble, each with the indented lines that continue it."""
    kept: list[str] = []
    is_kept = False
    for line in lines:
        is_trouble = "warn" in line.lower() or mentions_failure(line) or is_failure(line, POSSIBLE)
        if is_kept := is_trouble or (is_kept and line[0].isspace()):
            kept.append(line)
    return kept
