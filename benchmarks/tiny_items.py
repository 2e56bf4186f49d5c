"""Time and peak memory for outputs that are just small enough to filter, and made of tiny items."""

import json
from contextlib import closing
from pathlib import Path

from benchmarks.downloads import BenchmarkError
from benchmarks.figures import print_table, spread
from benchmarks.session import Session
from benchmarks.setups import OURS, Setup

_SIZE = 3_900_000
_FAILURE = "FAILED test_a.py::test_a - assert 1 == 2"


def report(scratch: Path, rounds: int) -> None:
    setup, rows = Setup(OURS, scratch, allowed=[]), []
    for name, (command, text) in _outputs().items():
        (scratch / "tiny").write_text(text)
        line = f"{OURS} pipe --command '{command}' <tiny"
        with closing(Session(setup, scratch)) as session:
            outcomes = [session.bash(f"{line} >compact") for _ in range(rounds)]
        if not 0 < (scratch / "compact").stat().st_size < _SIZE // 10:
            raise BenchmarkError(f"{name} was left alone, so its time means nothing")
        with closing(Session(setup, scratch, metered=True)) as metered:
            metered.bash(f"{line} >compact")
        seconds = spread([outcome.seconds for outcome in outcomes], scale=1)
        rows.append([name, seconds, f"{metered.peak_bytes() / 1e6:.0f} MB"])
    print(f"## Tiny items\n\n3.9 MB through `cavefilter pipe`: median (quartiles) of {rounds}.\n")
    print_table(["Output", "Seconds", "Peak memory"], rows)


def _outputs() -> dict[str, tuple[str, str]]:
    opening = "=== test session starts ===\n=== FAILURES ===\n___ test_a ___\nE   assert 1 == 2\n"
    closing = f"=== short test summary info ===\n{_FAILURE}\n=== 1 failed in 0.01s ===\n"
    nested = [{"a": {"b": [{"c": n % 10}, []]}} for n in range(_SIZE // 25)]
    numbers = [n * 7 % 100 for n in range(_SIZE * 10 // 29)]
    compact = (",", ":")
    return {
        "Blank lines in pytest's output": ("pytest", opening + "\n" * _SIZE + closing),
        "Nested JSON": ("curl api", json.dumps(nested, separators=compact)),
        "An array of numbers": ("curl api", json.dumps(numbers, separators=compact)),
    }
