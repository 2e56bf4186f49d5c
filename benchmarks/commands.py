"""Runs each case raw, through rtk's hook and through ours, and judges what the model would see."""

import fnmatch
import statistics
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks.cases import files, git, toolchains
from benchmarks.cases.case import Case
from benchmarks.downloads import BenchmarkError
from benchmarks.figures import in_turn
from benchmarks.samples import service
from benchmarks.session import Outcome, Session
from benchmarks.setups import RAW, Setup, all_setups
from benchmarks.workshop import Workshop
from cavefilter.report import tokens

CASES = [*git.CASES, *files.CASES, *toolchains.CASES]
# Every program in the cases has an allow rule, as it would for someone who runs it all day.
_ALLOWED = sorted({case.command.split()[0] for case in CASES})


@dataclass(frozen=True)
class Score:
    outcome: Outcome
    tokens: int
    lost: list[str]
    added_seconds: float


@dataclass(frozen=True)
class Comparison:
    case: Case
    facts: int
    scores: dict[str, Score]


def select(patterns: Sequence[str]) -> list[Case]:
    names = [case.name for case in CASES]
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            raise BenchmarkError(f"no case matches {pattern}. The cases: {', '.join(names)}")
    chosen = {name for pattern in patterns or ["*"] for name in fnmatch.filter(names, pattern)}
    return [case for case in CASES if case.name in chosen]


def compare(
    scratch: Path, cases: Sequence[Case], rounds: int
) -> tuple[list[Comparison], dict[str, list[str]]]:
    """The comparisons, and the names of the skipped cases by reason."""
    counter = tokens.counter(download=True)
    if counter.estimated:
        raise BenchmarkError(
            f"cannot download tiktoken's {tokens.ENCODING}: set TIKTOKEN_CACHE_DIR to a copy"
        )
    workshop, setups = Workshop(scratch), all_setups(scratch, _ALLOWED)
    for setup in setups:
        with closing(Session(setup, setup.home)) as session:
            session.bash("ls -la")  # the first call creates each tool's store
    comparisons = []
    skipped: dict[str, list[str]] = {}
    with service.serving() as address:
        for number, case in enumerate(cases, 1):
            if sys.stderr.isatty():
                print(f"{number}/{len(cases)} {case.name}\x1b[K", end="\r", file=sys.stderr)
            if obstacle := workshop.obstacle(case):
                skipped.setdefault(obstacle, []).append(case.name)
            else:
                outcomes = _run(case, address, workshop, setups, rounds)
                comparisons.append(_judge(case, outcomes, counter.count))
    return comparisons, skipped


def _run(
    case: Case, address: str, workshop: Workshop, setups: list[Setup], rounds: int
) -> dict[str, list[Outcome]]:
    command = case.command.replace("$API", address)
    outcomes: dict[str, list[Outcome]] = {setup.name: [] for setup in setups}
    for number in range(rounds):
        for setup in in_turn(setups, number):
            with closing(Session(setup, workshop.fresh(case.steps))) as session:
                outcomes[setup.name].append(session.bash(command))
    return outcomes


def _judge(
    case: Case, outcomes: dict[str, list[Outcome]], count: Callable[[str], int]
) -> Comparison:
    raw = outcomes[RAW][0]
    facts = case.facts(raw.printed)
    absent = [fact.label for fact in facts if not fact.is_in(raw.printed)]
    if absent or bool(raw.status) != case.fails:
        raise BenchmarkError(
            f"the case {case.name} does not fit this machine's tools. Its raw output has status "
            f"{raw.status} and lacks {absent}:\n{raw.shown}"
        )
    raw_seconds = statistics.median(run.seconds for run in outcomes[RAW])
    scores = {}
    for name, runs in outcomes.items():
        first = runs[0]
        lost = [fact.label for fact in facts if not fact.is_in(first.shown)]
        if bool(first.status) != bool(raw.status):
            lost.append("the exit status")
        added = statistics.median(run.seconds for run in runs) - raw_seconds
        scores[name] = Score(first, count(first.shown), lost, added)
    return Comparison(case, len(facts) + 1, scores)
