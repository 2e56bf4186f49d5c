"""A failure reaches the model from any family of output, size, position, prefix and entry."""

import random
import re
import subprocess

import pytest

from cavefilter.agents.claude_code.tools import BashLimits
from cavefilter.api import compact
from cavefilter.engine.core import Engine
from cavefilter.model.call import Call
from tests.support.logs import FAMILIES, PREFIXES, behind, healthy
from tests.support.product import run

# What is planted, and what must be found.
FAILURES = [
    ("Segmentation fault (core dumped)", "Segmentation fault"),
    ("Killed", "Killed"),
    ("./job.sh: line 7:  4242 Aborted                 (core dumped) ./solver", "Aborted"),
    ("Out of memory: Killed process 4242 (solver) total-vm:9120044kB", "Out of memory"),
    ("Out of memory: Kill process 4242 (java) score 901 or sacrifice child", "Kill process"),
    ("==77==ERROR: AddressSanitizer: heap-use-after-free on address 0x6020", "heap-use-after-free"),
    ("FAILED tests/test_ledger.py::test_rounding - assert 1 == 2", "test_rounding"),
    ("--- FAIL: TestLedger (0.01s)", "TestLedger"),
    ("test ledger::rounds ... FAILED", "ledger::rounds"),
    ("  ● ledger › rounds half up", "rounds half up"),
    ("not ok 7 - rounds the ledger", "rounds the ledger"),
    ("src/ledger.c:41:2: error: 'total' undeclared", "undeclared"),
    ("error[E0425]: cannot find value `ledger` in this scope", "cannot find value"),
    ("panic: ledger is out of balance", "out of balance"),
    ("ValueError: ledger is off by one", "off by one"),
    ('Exception in thread "main" java.lang.IllegalStateException: no ledger', "no ledger"),
    ("fatal: unable to access the ledger", "unable to access"),
    ("ERROR ledger is locked", "ledger is locked"),
    ("##[error]The ledger step has timed out", "has timed out"),
]
# Planted beside them, and never to be listed as failures.
PASSES = [
    "  ✓ reports src/a.c:3:1: error: harmless",
    "ok 8 throws TypeError: harmless",
    "--- PASS: TestPanic/harmless_fatal_error (0.00s)",
    "tests/test_a.py::test_exit[ERROR harmless] PASSED [ 50%]",
    "test harmless::fails_with_error ... ok",
    "    a_test.go:9: ✓ the harmless order correctly failed",
]


def seen(text, command, exit_code, limits):
    call = Call("hook", command=command, exit_code=exit_code, limits=limits)
    given = Engine().compact(text, call).text
    return limits.as_shown(given, call.failed) if limits else given


def planted(family, rng, chars, failure):
    lines = healthy(family, rng, chars)
    for line in PASSES:
        lines.insert(rng.randrange(len(lines)), line)
    lines.insert(rng.choice([0, len(lines), *rng.choices(range(len(lines)), k=4)]), failure)
    return lines


@pytest.mark.parametrize("family", FAMILIES)
def test_a_planted_failure_is_seen(family):
    rng = random.Random(family)
    for prefix in ["none"] * 6 + list(PREFIXES):
        failure, needle = rng.choice(FAILURES)
        chars = int(300 * 300 ** rng.random())
        text = behind(prefix, planted(family, rng, chars, failure))
        limits = rng.choice(
            [None, BashLimits(), BashLimits(), BashLimits(4_000), BashLimits(10**5)]
        )
        exit_code = rng.choice([None, 0, 1])
        shown = seen(text, FAMILIES[family][0], exit_code, limits)
        assert needle in shown, (prefix, failure, chars, exit_code, limits and limits.success_chars)
        listed = re.search(r"(?s)failures among them:\]\n(.*?)\n\[(?!line )", shown)
        assert not listed or "harmless" not in listed[1]


@pytest.mark.parametrize("family", ["go", "maven", "pip", "search", "service", "unknown"])
def test_a_rare_cause_is_seen_among_common_ones(family):
    rng = random.Random(family)
    for prefix in ("none", rng.choice(list(PREFIXES))):
        lines = healthy(family, rng, 20_000)
        common = rng.choice(["ERROR", "ValueError:", "src/a.c:7:2: error:", "not ok 7 -"])
        said = [
            "".join(rng.choices("abcdefgh", k=6)) + " has no shelf in stock" for _ in range(400)
        ]
        for text in (*said[:200], "the ledger is out of balance", *said[200:]):
            lines.insert(rng.randrange(len(lines)), f"{common} {text}")
        shown = seen(behind(prefix, lines), FAMILIES[family][0], rng.choice([0, 1]), BashLimits())
        assert "has no shelf" in shown, (prefix, common)
        assert "out of balance" in shown, (prefix, common)


@pytest.mark.parametrize(("family", "prefix"), [("pytest", "gh"), ("service", "compose")])
def test_every_failure_is_seen_in_megabytes(family, prefix):
    rng = random.Random(family)
    lines = healthy(family, rng, 4_300_000)
    for failure, _ in FAILURES:
        lines.insert(rng.randrange(len(lines)), failure)
    shown = seen(behind(prefix, lines), "./job.sh", 0, BashLimits())
    assert [needle for _, needle in FAILURES if needle not in shown] == []


@pytest.mark.parametrize("family", FAMILIES)
def test_a_long_output_with_no_failure_stays_near_the_size_of_a_preview(family):
    rng = random.Random(family)
    for prefix in ("none", "gh", "compose"):
        text = behind(prefix, healthy(family, rng, 40_000))
        shown = seen(text, "./job.sh", 0, BashLimits())
        assert "failures among them" not in shown
        assert len(shown) < 3_200 or family == "warnings"


@pytest.mark.posix("runs make with a POSIX shell")
def test_a_crash_in_megabytes_is_seen_through_the_wrapper_the_pipe_and_the_api(tmp_path):
    script = "seq 400000; sh -c 'kill -KILL $$'; seq 400000"
    (tmp_path / "Makefile").write_text(f"all:\n\t@exec 2>&1; {script.replace('$', '$$')}\n")
    raw = subprocess.run(["make"], cwd=tmp_path, capture_output=True, check=True).stdout
    wrapped, piped = run("make", cwd=tmp_path).stdout, run("pipe", stdin=raw).stdout
    for shown in (wrapped.decode(), piped.decode(), compact(raw.decode())):
        assert "Killed" in shown
        assert len(shown) < 10_000
