"""The time that each tool adds to a short command under the real Claude Code client."""

import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.downloads import BenchmarkError
from benchmarks.figures import in_turn, print_table, spread
from benchmarks.setups import NAMES, OURS, RAW, RTK, Setup, all_setups, environment
from tests.support import client

# With a word that each one's result must hold.
_COMMANDS = {"git status": "notes.md", "echo hello": "hello", "pytest": "test_total"}
# The first calls pay for the client's shell snapshot and for each tool's new store.
_WARM_UP_PAIRS = 3
_TIMED_PAIRS = 10
_REPOSITORY = """git init -q -b main . && mkdir src
for n in $(seq 40); do echo "value = $n" > src/module_$n.py; done
git add . && git -c user.name=dev -c user.email=dev@example.com commit -qm Start
for n in 1 2 3; do echo "more = $n" >> src/module_$n.py; done
git add src/module_1.py && touch notes.md"""
_TESTS = """import pytest

@pytest.mark.parametrize("items", range(60))
def test_total(items):
    assert sum([2] * items) == 2 * items + (items % 20 == 7)
"""


def report(scratch: Path, rounds: int) -> None:
    try:
        client.client_path()
    except FileNotFoundError:
        raise BenchmarkError("the Claude Code client is missing: run scripts/setup") from None
    project = scratch / "small"
    project.mkdir()
    subprocess.run(["sh", "-ec", _REPOSITORY], cwd=project, env=environment(scratch), check=True)
    setups = all_setups(scratch, allowed=["git", "echo", "pytest"])
    programs = _recorded_pytest(scratch)
    for setup in setups:
        setup.env["PATH"] = f"{programs}:{setup.env['PATH']}"
    # For each command and setup, the seconds of each call in each round.
    times: dict[tuple[str, str], list[list[float]]] = defaultdict(list)
    for number in range(rounds):
        for setup in in_turn(setups, number):
            for command, seconds in _conversation(setup, project).items():
                times[command, setup.name].append(seconds)
    print("## Under the real client\n")
    print(
        f"Milliseconds from a tool call to its result: median (quartiles) of {rounds} interleaved "
        f"conversations with {_TIMED_PAIRS} timed calls of each command. Added time is the "
        "difference from the raw median of the same round. Each tool's own records confirm that "
        "every `git status` and `pytest` went through it. `pytest` replays a real failing run.\n"
    )
    header = ["Command", *NAMES, "rtk adds", "cavefilter adds", "Ratio"]
    print_table(header, (_row(command, times) for command in _COMMANDS))


def _recorded_pytest(scratch: Path) -> Path:
    """A folder with a `pytest` that prints a real run, without the noise of starting Python."""
    folder = scratch / "recorded"
    folder.mkdir()
    (folder / "test_cart.py").write_text(_TESTS)
    run = subprocess.run([sys.executable, "-m", "pytest"], cwd=folder, capture_output=True)
    (folder / "run.txt").write_bytes(run.stdout)
    (folder / "pytest").write_text(f"#!/bin/sh\ncat '{folder}/run.txt'\nexit {run.returncode}\n")
    (folder / "pytest").chmod(0o755)
    return folder


def _conversation(setup: Setup, project: Path) -> dict[str, list[float]]:
    pairs = _WARM_UP_PAIRS + _TIMED_PAIRS
    before = setup.wrapped_runs()
    calls = [client.bash(command) for command in _COMMANDS] * pairs
    run = client.drive(project, calls, home=setup.home, env=setup.env)
    for result in run.results:
        command, text = result.call.input["command"], result.text or ""
        is_as_expected = result.is_error == (command == "pytest") and _COMMANDS[command] in text
        if result.permission != "allowed" or not is_as_expected:
            cause = f"{result.permission}, {text!r} {run.stderr}"
            raise BenchmarkError(f"`{command}` did not run plainly with {setup.name}: {cause}")
    wrapped = setup.wrapped_runs() - before
    if setup.name != RAW and wrapped < 2 * pairs:
        raise BenchmarkError(f"only {wrapped} of {2 * pairs} calls went through {setup.name}")
    timed = run.results[_WARM_UP_PAIRS * len(_COMMANDS) :]
    return {
        command: [result.seconds for result in timed if result.call.input["command"] == command]
        for command in _COMMANDS
    }


def _row(command: str, times: dict[tuple[str, str], list[list[float]]]) -> list[str]:
    totals = [spread([call for calls in times[command, name] for call in calls]) for name in NAMES]
    theirs, ours = (
        [
            statistics.median(hooked) - statistics.median(raw)
            for hooked, raw in zip(times[command, name], times[command, RAW], strict=True)
        ]
        for name in (RTK, OURS)
    )
    their_median, our_median = statistics.median(theirs), statistics.median(ours)
    row = [f"`{command}`", *totals, spread(theirs), spread(ours)]
    is_noise = min(their_median, our_median) <= 0
    return [*row, "too noisy to tell" if is_noise else f"{our_median / their_median:.2f}x"]
