"""Compares each setup with the raw client, task by task."""

import random
import statistics
from collections import defaultdict
from collections.abc import Callable

from benchmarks.figures import print_table
from benchmarks.setups import NAMES, RAW
from benchmarks.trial.runs import Record, Run

_MOST_SUBSETS = 2**14 - 1
# With the format of a figure, and the words for less and for more of it.
_MEASURES: dict[str, tuple[Callable[[Run], float], str, str, str]] = {
    "Tasks solved": (lambda run: run.is_solved, ".0%", "solves fewer", "solves more"),
    "Requests": (lambda run: run.requests, ".1f", "needs fewer", "needs more"),
    "Cost in dollars": (lambda run: run.dollars, ".4f", "costs less", "costs more"),
}


def interval(differences: list[float]) -> tuple[float, float] | None:
    """A 95% interval for the mean, or None with under six values.

    It inverts the test that flips signs, so it assumes only that chance is symmetric: the bounds
    are the 2.5% points among the means of the values' subsets (Hartigan's typical values).
    """
    count = 2 ** len(differences) - 1
    draw = random.Random(0).randint
    subsets = [draw(1, count) for _ in range(_MOST_SUBSETS)] if count > _MOST_SUBSETS else None
    means = sorted(
        statistics.fmean(each for at, each in enumerate(differences) if subset >> at & 1)
        for subset in subsets or range(1, count + 1)
    )
    rank = int((len(means) + 1) * 0.025)
    return (means[rank - 1], means[-rank]) if rank else None


def show(record: Record) -> None:
    finished = record.finished
    if not (finished and record.terms):
        print("No run has finished yet.")
        return
    terms = record.terms
    print(
        f"\n{terms.model} under Claude Code {terms.client_version}, cavefilter "
        f"{terms.cavefilter_version}: {len(finished)} runs, ${record.spent:.2f} by the client's "
        "own count.\n"
    )
    for setup in NAMES[1:]:
        pairs: dict[str, list[tuple[Run, Run]]] = defaultdict(list)
        for (task, number, name), run in finished.items():
            if name == setup and (raw := finished.get((task, number, RAW))):
                pairs[task].append((raw, run))
        if pairs:
            print(f"{setup}: {sum(map(len, pairs.values()))} pairs of runs, {len(pairs)} tasks\n")
            header = ["Mean of a task", RAW, setup, "Difference (95% interval)", "Verdict"]
            print_table(header, (_row(measure, list(pairs.values())) for measure in _MEASURES))


def _row(measure: str, tasks: list[list[tuple[Run, Run]]]) -> list[str]:
    """Rounds of one task are averaged first, as they say less than as many different tasks."""
    value, form, less, more = _MEASURES[measure]
    raw, other = (
        [statistics.fmean(value(pair[side]) for pair in pairs) for pairs in tasks]
        for side in (0, 1)
    )
    differences = [theirs - base for base, theirs in zip(raw, other, strict=True)]
    base, change = statistics.fmean(raw), statistics.fmean(differences)
    row = [measure, f"{base:{form}}", f"{base + change:{form}}"]
    if not (bounds := interval(differences)):
        return [*row, f"{change:+{form}}", "no sure difference: an interval takes six tasks"]
    low, high = bounds
    verdict = "no sure difference"
    if not low <= 0 <= high:
        verdict = less if high < 0 else more
        if base and "%" not in form:
            least, most = sorted(abs(bound) / base for bound in bounds)
            verdict += f", by {least:.0%} to {most:.0%}"
    return [*row, f"{change:+{form}} ({low:+{form}} to {high:+{form}})", verdict]
