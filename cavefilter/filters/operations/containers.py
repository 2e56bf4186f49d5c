"""Shortens docker and kubectl: each layer, container and resource with the state that it ended in.

Each step of a build with BuildKit is named once, and a failed one keeps its output:

    #5 [2/3] RUN make      ->  #5 [2/3] RUN make DONE 1.2s
    #5 0.41 compiled             compiled
    #5 DONE 1.2s

    service/api unchanged  ->  unchanged: service/api service/db service/web
    service/db unchanged
    service/web unchanged
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from cavefilter.filters.base import Output, Span, counted, grouped, left_out, mentions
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
_STATE = r" ((?:Container|Network|Volume|Image) \S+) {1,2}([A-Z][a-z]+) ?"
_PASSING = ("Creating", "Created", "Recreate", "Starting", "Stopping", "Removing")

_FIRST_LINE = "#0 building with "
_BUILD_LINE = r"(?:#(\d+) (.*))?"
_STEP_OUTCOME = re.compile(r"DONE [\d.]+s|CACHED|CANCELED")
_STAMP = re.compile(r"\d+\.\d+(?: |$)")
_BUILD_PROGRESS = re.compile(
    r"(?:extracting )?sha256:[0-9a-f]+ .*|transferring [\w ]+: .*|resolve \S+ .*|\.\.\."
    r"|exporting (?:layers|config|manifest|attestation)\b.*|unpacking to .*"
)
_PLUMBING = ("[internal] ", "building with ", "[auth] ", "resolving provenance ")
_LAST_LINES = 2
_LONGEST_UNCUT = 8

_APPLIED = (
    r"([a-z][a-z0-9.]+/[\w.:-]+) "
    r"((?:created|configured|unchanged|serverside-applied|pruned)(?: \((?:server )?dry run\))?)"
)
_WAITING = r'Waiting for (?:deployment|daemon set) "\S+" rollout to finish: .*'
# Both restate the object that they are part of.
_BOOKKEEPING = ("managedFields:", "kubectl.kubernetes.io/last-applied-configuration: |")


def docker(output: Output) -> list[Span]:
    states = [] if output.sought_words() else runs_of(output.lines, _STATE)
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


def docker_build(output: Output) -> list[Span]:
    if output.sought_words():
        return []
    # Whoever asks for plain progress wants to read what the steps print.
    asked = any("--progress" in word for word in output.words())
    may_cut = output.may_cut and not (asked and output.fits(output.lines))
    spans = []
    for start, run in _builds(output.lines):
        steps = grouped((found[1], found[2]) for found in run if found[1])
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
        starts = [at for at, found in enumerate(run) if not at or found[0].startswith(_FIRST_LINE)]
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


def kubectl(output: Output) -> list[Span]:
    spans = []
    for start, run in runs_of(output.lines, _APPLIED):
        outcomes = grouped((found[2], found[1]) for found in run)
        # Of a resource that comes twice, only the order tells the last state.
        if len({found[1] for found in run}) == len(run) > 2 * len(outcomes):
            lines = [f"{outcome}: {' '.join(names)}" for outcome, names in outcomes.items()]
            spans.append(Span(start, start + len(run), lines))
    # The last of each says how far a failed rollout came.
    waits = [
        Span(span.start, span.end, _last_of_each(output.lines[span.start : span.end]))
        for span in shorten(output, progress=[_WAITING])
    ]
    return combined(spans, waits, _bookkeeping(output))


def _last_of_each(waits: list[str]) -> list[str]:
    return list({line.split('"')[1]: line for line in waits}.values())


def _bookkeeping(output: Output) -> list[Span]:
    is_asked_for = mentions(" ".join(output.words()), ("managed", "last-applied"))
    if is_asked_for or not output.may_cut or not output.ran("kubectl", "get"):
        return []
    spans = []
    lines = output.lines
    end = 0
    for index, line in enumerate(lines):
        if index >= end and line.strip() in _BOOKKEEPING:
            indent = line[: len(line) - len(line.lstrip())]
            end = index + 1
            while end < len(lines) and lines[end].startswith((indent + " ", indent + "- ")):
                end += 1
            if end > index + 1:
                marker = left_out(counted(end - index - 1, "line"))
                spans.append(Span(index + 1, end, [f"{indent}  {marker}"], cut=True))
    return spans
