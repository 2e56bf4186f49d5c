"""Whether cavefilter slows down as its history or a conversation grows."""

import random
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from benchmarks.downloads import BenchmarkError
from benchmarks.figures import in_turn, print_table, spread
from benchmarks.session import Session
from benchmarks.setups import OURS, Setup
from cavefilter.store.history import History

_HISTORY_ROWS = (10_000, 100_000)
_CALLS = (20, 5_000)
_WORDS = ("user", "order", "cache", "token", "parse", "value", "index", "queue", "limit", "state")

Probe = Callable[[], float]


class _Conversation(Session):
    """Reads of new files and of earlier ones, with a search as every fourth call."""

    def __init__(self, scratch: Path, calls: int) -> None:
        setup = Setup(OURS, scratch, allowed=["grep"])
        project = setup.home / "project"
        project.mkdir()
        super().__init__(setup, project)
        self._chance = random.Random(0)
        self._files: list[Path] = []
        for number in range(calls):
            (self.read_new, self.read_new, self.read_again, self.search)[number % 4]()

    def megabytes(self) -> str:
        assert self.child
        kilobytes = subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.child.pid)])
        return f"{int(kilobytes) / 1000:.0f} MB"

    def read_new(self) -> float:
        pick, number = self._chance.choice, len(self._files)
        path = self._cwd / f"module_{number}.py"
        lines = (f"    {pick(_WORDS)}_{number}_{n} = {pick(_WORDS)}({n})\n" for n in range(200))
        path.write_text("".join(lines))
        self._files.append(path)
        return self.read(path)

    def read_again(self) -> float:
        return self.read(self._chance.choice(self._files[-10:]))

    def search(self) -> float:
        names = " ".join(path.name for path in self._files[-2:])
        return self.bash(f"grep -n {self._chance.choice(_WORDS)} {names}").seconds


def report(scratch: Path, rounds: int) -> None:
    project = scratch / "repository"
    subprocess.run(["git", "init", "-q", str(project)], check=True)
    homes = [_with_history(scratch, project, rows) for rows in _HISTORY_ROWS]
    sessions = [Session(home, project) for home in homes]
    talks = [_Conversation(scratch, calls) for calls in _CALLS]
    history = "{:,} and {:,} rows of history".format(*_HISTORY_ROWS)
    calls = "from call {:,} and {:,}".format(*_CALLS)
    rows = [
        _row(f"`git status`, {history}", [_status(each) for each in sessions], rounds),
        _row(f"`gain`, {history}", [_gain(home) for home in homes], max(1, rounds // 5)),
        _row(f"Read of a new file, {calls}", [talk.read_new for talk in talks], rounds),
        _row(f"Read of a known file, {calls}", [talk.read_again for talk in talks], rounds),
        _row(f"`grep` in known files, {calls}", [talk.search for talk in talks], rounds),
        [f"Memory of the mod's child, {calls}", *(talk.megabytes() for talk in talks), ""],
    ]
    for session in (*sessions, *talks):
        session.close()
    print("## Long use\n")
    print(f"Milliseconds, hooks included: median (quartiles) of {rounds} interleaved calls.\n")
    print_table(["Case", "Small", "Large", "Growth"], rows)


def _with_history(scratch: Path, project: Path, count: int) -> Setup:
    """A home whose history holds a real row `count` times, over 30 days and 50 command names."""
    setup = Setup(OURS, scratch, allowed=["git"])
    with closing(Session(setup, project)) as session:
        session.bash("git status")
    history = History(str(setup.store))
    row = next(history.rows(), None)
    if not row:
        raise BenchmarkError("`git status` left no row in the history")
    row.pop("texts", None)
    for number in range(count):
        when = int(time.time() - 30 * 86_400 * (1 - number / count))
        history.add({**row, "time": when, "name": f"tool{number % 50}"})
    return setup


def _status(session: Session) -> Probe:
    return lambda: session.bash("git status").seconds


def _gain(setup: Setup) -> Probe:
    def probe() -> float:
        started = time.perf_counter()
        setup.run([OURS, "gain", "--json"])
        return time.perf_counter() - started

    return probe


def _row(case: str, probes: list[Probe], rounds: int) -> list[str]:
    times: dict[Probe, list[float]] = {probe: [] for probe in probes}
    for number in range(rounds):
        for probe in in_turn(probes, number):
            times[probe].append(probe())
    small, large = times.values()
    growth = statistics.median(large) / statistics.median(small)
    return [case, spread(small), spread(large), f"{growth:.2f}x"]
