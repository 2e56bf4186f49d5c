"""Chooses the lines of a long output that best explain its failure, and sets them out in order."""

from __future__ import annotations

from collections import Counter
from itertools import takewhile

from cavefilter.base import estimate
from cavefilter.base.files import encode
from cavefilter.engine.filtering import clues
from cavefilter.engine.filtering.clues import EXIT, TROUBLE
from cavefilter.engine.filtering.evidence import Clue, ranked
from cavefilter.engine.filtering.failure_lines import CRASH, ERROR, LOGGED, MARKER, TEST, VERDICT
from cavefilter.filters import prefixes
from cavefilter.filters.base import counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator

    from cavefilter.engine.filtering.evidence import Evidence, Line

# What the best clue of each kind is worth. Every other line's worth derives from these.
_WORTH = {
    MARKER: 100,
    CRASH: 95,
    TEST: 85,
    VERDICT: 85,
    ERROR: 80,
    LOGGED: 60,
    EXIT: 45,
    TROUBLE: 45,
}
# These speak of a failure only where something else shows that there was one.
_HINTS = (EXIT, TROUBLE)
_PROOF = (MARKER, CRASH, TEST, VERDICT)
# The share of a clue's worth that its neighbour has, and how much of that each further line keeps.
_BEFORE_MARKER, _BEFORE, _AFTER = (0.65, 0.95), (0.5, 0.7), (0.65, 0.9)
# The share of its worth that a clue keeps outside the steps of a CI job that failed.
_ELSEWHERE, _ELSEWHERE_IF_SURE = 0.15, 0.6
# The least that a line must be worth, where the output shows a failed run and where it does not.
_LEAST_WORTH, _LEAST_WORTH_IN_DOUBT = 6, 32
# Context and hints stop at this share of the room. Failures may fill all of it.
_SHARE_FOR_CONTEXT = 0.8
_CLUE_CHARS, _CONTEXT_CHARS = 420, 200
_LABEL_CHARS, _NOTES_CHARS, _SHORT_CHARS = 18, 120, 40
_CHARS_PER_TOKEN = 4


def excerpts(
    evidence: Evidence, shown: Container[str], routine: Container[int], room: int, failed: bool
) -> list[str]:
    """At most `room` bytes.

    `shown` holds the lines that the reader gets anyway, and `routine` the numbers of dull ones.
    """
    rating = _Rating(evidence, routine, failed or any(kind in evidence.found for kind in _PROOF))
    chosen: dict[int, tuple[Line, str]] = {}
    numbers: set[int] = set()
    texts: set[str] = set()
    jobs = {""}
    used, missing = _NOTES_CHARS, sum(n for k, n in evidence.dropped.items() if k not in _HINTS)
    for worth, line in sorted(rating.lines.values(), key=lambda pair: -pair[0]):
        text, job = _display(line, evidence.is_partial), prefixes.job_of(line.text)
        if text in shown or (not isinstance(line, Clue) and _is_repeat(job, text, texts)):
            continue
        cost = _cost(text) + (job not in jobs) * _cost(job)
        cost += _LABEL_CHARS * numbers.isdisjoint((line.number - 1, line.number + 1))
        is_vital = worth >= _WORTH[TROUBLE] or line in rating.vital
        most = room if is_vital else room * _SHARE_FOR_CONTEXT * (worth >= rating.least)
        if used + cost <= most:
            chosen[line.offset] = line, text
            numbers.add(line.number)
            texts.add(job + text.strip())
            jobs.add(job)
            used += cost
        else:
            missing += _is_failure(line)
    while True:
        lines = _set_out([chosen[offset] for offset in sorted(chosen)], rating.blank)
        if missing:
            more = counted(missing, "more line")
            lines.append(f"[and {'at least ' * evidence.is_partial}{more} that may be failures]")
        # Labels were only estimated.
        if not chosen or len(encode("\n".join(lines))) < room:
            return lines
        missing += _is_failure(chosen.popitem()[1][0])


class _Rating:
    """The clues and the lines around them, each with its worth."""

    def __init__(self, evidence: Evidence, routine: Container[int], failed: bool) -> None:
        self._routine = routine
        self.least = _LEAST_WORTH if failed else _LEAST_WORTH_IN_DOUBT
        # Failures that are shown while there is room, however many came before.
        self.vital: set[Line] = set()
        # The numbers of empty lines.
        self.blank: set[int] = set()
        rated = list(self._clues(evidence, failed))
        # By offset.
        self.lines: dict[int, tuple[float, Line]] = {
            clue.offset: (worth, clue) for worth, clue in rated
        }
        for worth, clue in rated:
            before = _BEFORE_MARKER if clue.kind in (MARKER, EXIT) else _BEFORE
            self._spread(clue.preceding(), worth, before)
            if not (clue.kind == MARKER and "exit code" in clue.text):
                self._spread(clue.following(), worth, _AFTER)
            if clue.kind == MARKER and clue.step:
                self._offer(worth, clue.step)
                self._spread(takewhile(_is_command, clue.step.following()), worth, _BEFORE)

    def _clues(self, evidence: Evidence, failed: bool) -> Iterator[tuple[float, Clue]]:
        markers = [c for c in evidence.found.get(MARKER, {}).values() if "##[error]" in c.text]
        # One job's failure cancels the others.
        causes = [clue for clue in markers if "was canceled" not in clue.text] or markers
        failed_steps = {clue.step for clue in causes}
        for kind, known in evidence.found.items():
            if kind in _HINTS and not failed:
                continue
            near = [clue for clue in known.values() if not causes or clue.step in failed_steps]
            far = [clue for clue in known.values() if causes and clue.step not in failed_steps]
            # A step may be allowed to fail, and a later one then reports it.
            is_sure = kind in _PROOF and kind != MARKER
            for group, share in ((near, 1), (far, _ELSEWHERE_IF_SURE if is_sure else _ELSEWHERE)):
                for rank, (clue, is_new) in enumerate(ranked(group)):
                    if kind not in _HINTS and (group is near or is_sure):
                        self.vital.add(clue)
                    yield share * _WORTH[kind] * (1 if is_new else 0.6) / (1 + rank / 8), clue

    def _spread(self, lines: Iterator[Line], worth: float, shares: tuple[float, float]) -> None:
        worth *= shares[0]
        wordings: Counter[str] = Counter()
        while worth >= self.least and (line := next(lines, None)):
            if "##[group]Run " in line.text or "Post job cleanup." in line.text:
                return
            if wordings and line.number in self._routine:
                worth *= shares[1]
            elif factor := clues.worth_as_context(line.text):
                # The third line of one wording is likely to be routine.
                wording = clues.wording_of(line.text) or clues.file_in(line.text)
                wordings[wording] += 1
                self._offer(worth * factor * 0.6 ** (wordings[wording] - 1), line)
                worth *= shares[1] ** min(factor, 1)
            elif not prefixes.without_runner(line.text).strip():
                self.blank.add(line.number)

    def _offer(self, worth: float, line: Line) -> None:
        known, line = self.lines.get(line.offset, (0, line))
        self.lines[line.offset] = max(worth, known), line


def _is_failure(line: Line) -> bool:
    return isinstance(line, Clue) and line.kind not in _HINTS


def _is_command(line: Line) -> bool:
    """GitHub follows a step's script with its settings."""
    return not prefixes.without_runner(line.text).startswith(("shell: ", "with:", "env:", "##["))


def _is_repeat(job: str, text: str, texts: set[str]) -> bool:
    """A short line, such as `Expected: 1`, may well belong to two failures."""
    return len(text) > _SHORT_CHARS and job + text.strip() in texts


def _cost(text: str) -> int:
    """Hashes and paths take more tokens than their length suggests."""
    return max(len(encode(text)) + 1, estimate.tokens(text + "\n") * _CHARS_PER_TOKEN)


def _display(line: Line, is_partial: bool) -> str:
    text = prefixes.without_runner(line.text).rstrip()
    if not isinstance(line, Clue):
        return clip(text, _CONTEXT_CHARS)
    times = f" [{'at least ' * is_partial}{line.times} times]" if line.times > 1 else ""
    return clip(text, _CLUE_CHARS) + times


def clip(text: str, chars: int) -> str:
    """The end of a line often gives the cause, so the middle goes."""
    return text if len(text) <= chars else f"{text[: chars * 2 // 3]}…{text[-chars // 3 :]}"


def _set_out(chosen: list[tuple[Line, str]], blank: set[int]) -> list[str]:
    lines, job, previous = [], "", -1
    for line, text in chosen:
        new_job = prefixes.job_of(line.text)
        if new_job and new_job != job:
            lines.append(f"[line {line.number}, {(job := new_job)}]")
        elif line.number == previous + 2 and previous + 1 in blank:
            lines.append("")
        elif line.number != previous + 1:
            lines.append(f"[line {line.number}]")
        lines.append(text)
        previous = line.number
    return ["[failures among them:]", *lines] if lines else []
