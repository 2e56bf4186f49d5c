"""Time and peak memory for 200 MB of grep output, and the steps of 10x that lead up to it."""

import itertools
import shutil
import statistics
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.downloads import BenchmarkError
from benchmarks.figures import in_turn, print_table, spread
from benchmarks.session import Session
from benchmarks.setups import OURS, RAW, RTK, Setup, all_setups

_SIZES_MB = (0.02, 0.2, 2, 20, 200)
_COMMAND = "grep -rn lookup src"
# grep is never rewritten, so its output reaches the mod. A terminal user types the prefix.
_HOOKED, _TYPED = "cavefilter's mod", "`cavefilter grep`"


@dataclass
class _Runs:
    seconds: list[float] = field(default_factory=list)
    peak_mb: float = 0.0

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def report(scratch: Path, rounds: int, largest_mb: float) -> None:
    raw, rtk, ours = all_setups(scratch, allowed=["grep"])
    ways = [(RAW, raw, _COMMAND), (RTK, rtk, _COMMAND), (_HOOKED, ours, _COMMAND)]
    ways.append((_TYPED, raw, f"unset CLAUDECODE CLAUDE_CODE_SESSION_ID; {OURS} {_COMMAND}"))
    results: dict[float, dict[str, _Runs]] = {}
    for size in (size for size in _SIZES_MB if size <= largest_mb):
        project = scratch / "haystack"
        _write_hits(project, int(size * 1e6))
        runs = results[size] = {name: _Runs() for name, _, _ in ways}
        for number in range(rounds):
            for name, setup, command in in_turn(ways, number):
                runs[name].seconds.append(_grep(name, Session(setup, project), command))
        for name, setup, command in ways:
            runs[name].peak_mb = _peak_mb(name, setup, project, command)
        shutil.rmtree(project)
    names = [name for name, _, _ in ways]
    print(f"## Large output\n\n`{_COMMAND}`, hooks included. Milliseconds: median (quartiles) of")
    print(f"{rounds} interleaved runs. Then the peak memory of the largest process.\n")
    rows = (
        [f"{size:g} MB", *(_cell(runs[name]) for name in names)] for size, runs in results.items()
    )
    print_table(["Output", *names], rows)


def _write_hits(project: Path, size: int) -> None:
    """Files in which every line is a hit, until grep would print `size` bytes."""
    lines_a_file = max(20, int(size**0.5) // 14)
    for number in itertools.count():
        name = f"src/package_{number // 50}/module_{number}.py"
        lines = [
            f"    value_{number}_{line} = lookup(table, {(number * 7919 + line * 31) % 99991})\n"
            for line in range(1, lines_a_file + 1)
        ]
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("".join(lines))
        size -= sum(len(f"{name}:{line}:{text}") for line, text in enumerate(lines, 1))
        if size <= 0:
            return


def _grep(name: str, session: Session, command: str) -> float:
    outcome = session.bash(command)
    session.close()
    if outcome.status or "src/" not in outcome.shown:
        raise BenchmarkError(f"grep failed with {name}: {outcome.shown[:300]}")
    is_untouched = "cavefilter recall" not in outcome.shown
    if (name == RTK and outcome.ran == command) or (name in (_HOOKED, _TYPED) and is_untouched):
        raise BenchmarkError(f"{name} left the output of grep alone, so its time means nothing")
    return outcome.seconds


def _peak_mb(name: str, setup: Setup, project: Path, command: str) -> float:
    """In a run of its own, because the meter takes time."""
    session = Session(setup, project, metered=True)
    _grep(name, session, command)
    return session.peak_bytes() / 1e6


def _cell(runs: _Runs) -> str:
    return f"{spread(runs.seconds, digits=0)}, {runs.peak_mb:,.0f} MB"
