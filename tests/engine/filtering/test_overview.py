"""What stands in for an output that the agent would truncate."""

import itertools
import random
import re

import pytest

from cavefilter.agents.claude_code.tools import LIMITS, BashLimits
from cavefilter.engine.core import Engine
from cavefilter.engine.filtering.overview import overview
from cavefilter.model.call import Call
from tests.support.conversation import recall_id, source
from tests.support.logs import behind, healthy
from tests.support.product import git, run


def account(text, chunk=1 << 20, most=9_800, failed=False):
    data = text.encode()
    chunks = (data[at : at + chunk] for at in range(0, len(data), chunk))
    return "\n".join(overview(chunks, 2_000, most, failed))


def noise(chars, family="cmake"):
    return healthy(family, random.Random(chars), chars)


def step(command, *output):
    return [
        f"##[group]Run {command}",
        command,
        "shell: /usr/bin/bash -e {0}",
        "##[endgroup]",
        *output,
    ]


EXIT = "##[error]Process completed with exit code 1."
JOB = [
    *step("./setup", *(f"error: mirror {name} is slow" for name in noise(20_000, "unknown"))),
    *step('./check || echo "error: never printed"', *noise(30_000)),
    *("These files need a licence header:", "", "  src/ledger.c", EXIT),
    *("Post job cleanup.", *noise(9_000, "pip")),
]


@pytest.mark.parametrize("prefix", ["actions", "gh"])
def test_a_failed_step_is_named_with_what_precedes_its_exit(prefix):
    shown = account(behind(prefix, JOB))
    assert "##[group]Run ./check" in shown
    assert f"These files need a licence header:\n\n  src/ledger.c\n{EXIT}" in shown
    assert shown.count("is slow") < 10
    assert "Collecting" not in shown.partition("[the end:]")[0]
    assert "2026-03-04" not in shown
    assert ("test (linux) / Run checks" in shown) == (prefix == "gh")


@pytest.mark.parametrize(
    "ending",
    [
        [
            "section_end:1:step_script",
            "Cleaning up project directory",
            "ERROR: Job failed: exit code 1",
        ],
        ["[Pipeline] }"] * 30 + ["ERROR: script returned exit code 1", "Finished: FAILURE"],
        ["##[error]Bash exited with code '1'.", "##[section]Finishing: Check"],
    ],
)
def test_other_systems_markers_bring_what_precedes_them(ending):
    lines = [*noise(40_000), "two licences are missing", *ending, *noise(5_000, "pip")]
    assert "two licences are missing" in account(behind("none", lines))


@pytest.mark.parametrize("chunk", [997, 7_001, 1 << 20])
def test_excerpts_stand_at_the_lines_that_they_name(chunk):
    lines = noise(60_000, "unknown")
    for n in range(1, 6):
        lines[n * 200 : n * 200] = [f"--- FAIL: TestCase{'ABCDEF'[n]}", "", f"    want {n}"]
    body = account(behind("actions", lines), chunk).partition("[failures among them:]\n")[2]
    number = checked = 0
    for line in re.split(r"\n\[(?!line)", body)[0].split("\n"):
        if label := re.fullmatch(r"\[line (\d+)\]", line):
            number = int(label[1])
        else:
            assert lines[number - 1] == line
            number, checked = number + 1, checked + line.startswith(("--- FAIL", "    want"))
    assert checked == 10


def test_a_rare_failure_is_not_crowded_out_by_a_common_one():
    lines = [f"ERROR request {n} to {name} was refused" for n, name in enumerate(["cart"] * 30_000)]
    lines[17_000] = "ERROR the ledger is corrupt"
    shown = account(behind("compose", lines))
    assert "worker-1  | ERROR the ledger is corrupt" in shown
    assert re.search(r"\[and at least \d+ more lines", shown)


@pytest.mark.parametrize("outcome", ["rc=137", "rc=2", "Ergebnis=3"])
def test_each_outcome_of_like_lines_is_counted(outcome):
    well = outcome.partition("=")[0] + "=0"
    lines = [f"job {n} took {n * 7 % 900}ms {well if n % 30 else outcome}" for n in range(1, 1501)]
    shown = account(behind("none", lines))
    assert f"job 30 took 210ms {outcome}" in shown
    assert f"{outcome} [50 like this, the last at line 1500]" in shown
    assert f"{well} [1450 like this, the last at line 1499]" in shown


def named(n):
    return "".join(random.Random(n).choices("abcdefghijklmnop", k=5))


RARE_OUTCOMES = pytest.mark.parametrize(
    ("form", "usual", "rare"),
    [
        ("host {}.example.org is {}", "up", "DOWN"),
        ("Auftrag auf Knoten {} beendet: {}", "erfolgreich", "abgebrochen"),
        ("{};eu-west;{};12", "有効", "無効"),
        ("dist/{}.tar.gz: {}", "OK", "FEHLSCHLAG"),
        ("replica {} is {}", "in sync", "in sync (stale)"),
        ("volume {} ended in state={}", "0", "4"),
    ],
)


@RARE_OUTCOMES
def test_a_rare_outcome_is_found_among_lines_whose_names_all_differ(form, usual, rare):
    lines = [form.format(named(n), rare if n % 700 == 600 else usual) for n in range(3_000)]
    shown = account(behind("none", lines))
    assert all(f"{n + 1}: {lines[n]}\n" in shown for n in range(600, 3_000, 700))
    assert "[2996 like this, the last at line 3000]" in shown


@RARE_OUTCOMES
def test_a_rare_outcome_is_found_in_more_lines_than_are_held(form, usual, rare):
    names = itertools.product("abcdefghijklmnopqrstuvwxyz", repeat=4)
    lines = [form.format("".join(next(names))[::-1], usual) for _ in range(130_000)]
    for n in (900, 70_000, 120_000):
        lines[n] = form.format(named(n), rare)
    shown = account(behind("none", lines), chunk=300_000)
    assert all(f"{n + 1}: {lines[n]}\n" in shown for n in (900, 70_000, 120_000))


@pytest.mark.parametrize(
    "line",
    [
        "replica db-7 is DOWN",
        "node-12 NotReady worker 41d",
        '{"service": "ledger", "status": "unhealthy"}',
        '10.0.0.7 "POST /pay HTTP/1.1" 503 12',
    ],
)
def test_a_bad_state_is_found_among_lines_that_all_differ(line):
    lines = [" ".join(named(n * 9 + k) for k in range(2 + n % 7)) for n in range(2_000)]
    lines[700:702] = ["scroll down to see DOWN_TIME and status: 5000", line]
    shown = account(behind("none", lines))
    assert f"[line 702]\n{line}\n" in shown
    assert "scroll down" not in account(behind("none", lines[:701] + lines[702:]))


@pytest.mark.parametrize("form", ["c/{}/f.py {}", "c/all/{}.py {}", "c/{}: {}", "{} holds {}kB"])
def test_a_number_that_stands_out_is_shown(form):
    lines = [form.format(named(n), 100 + n * 7919 % 8_000) for n in range(2_200)]
    assert "stand out" not in account(behind("none", lines))
    lines[1_500] = form.format("media", 4_000_000)
    assert f"1501: {lines[1_500]}\n" in account(behind("none", lines))


def test_a_common_outcome_is_shown_in_more_lines_than_are_held():
    lines = [f"host h{n} is {'DOWN' if n % 8 == 4 else 'up'}" for n in range(130_000)]
    shown = account(behind("none", lines), chunk=300_000)
    assert " is DOWN [many like this]\n" in shown
    assert " is up [many like this]\n" in shown


def test_a_rare_status_is_found_beside_less_rare_ones():
    statuses = ["200"] * 17 + ["304"] * 2 + ["404"]
    lines = [
        f'10.0.0.{n % 251} "GET /item/{n}" {statuses[n % 20]} {n % 977}' for n in range(90_000)
    ]
    lines[60_000] = '10.0.0.7 "GET /item/60000" 503 12'
    assert f"60001: {lines[60_000]}\n" in account(behind("none", lines))


@pytest.mark.parametrize("changes", [3, 201])
def test_the_last_state_is_true(changes):
    lines = [f"served {named(n)} in {n * 7 % 900}ms" for n in range(4_000)]
    for n in range(changes):
        lines[100 + 10 * n] = f"breaker {'closed' if n % 2 else 'opened'}"
    told = re.findall(
        r"(\d+): breaker (\w+)(?:.*last at line (\d+))?", account(behind("none", lines))
    )
    last = max((int(last or first), state) for first, state, last in told)
    assert last == (91 + 10 * changes, "opened")


@pytest.mark.parametrize(
    "line",
    [
        "  1) Cart adds tax:",
        "not ok 3 adds tax",
        "(fail) cart > adds tax [0.31ms]",
        "00:03 +12 -1: adds tax [E]",
        "** (RuntimeError) no rate for de",
        "src/cart.py:12:1: F401 'os' imported but unused",
        "app/cart.rb:3:5: C: Style/StringLiterals: Prefer single quotes",
        "worker 'gw1' crashed while running 'test_cart.py::test_tax'",
        "cart.c:3:5: Fehler: »rate« nicht deklariert",
    ],
)
def test_a_failure_is_found_far_from_the_end_of_its_step(line):
    job = [*step("make ci", *noise(40_000), line, *noise(30_000)), EXIT]
    assert line in account(behind("gh", job))


def test_a_failure_is_found_within_a_vast_line_and_among_redraws():
    padding = "lorem ipsum " * 9_000
    assert "Segmentation fault" in account(f"{padding}Segmentation fault {padding}")
    assert "error: no disk" in account("got 5%\r" * 9_000 + "error: no disk\r" + "got 6%\r" * 9_000)


@pytest.mark.parametrize("most", [3_800, 9_800])
def test_the_room_is_counted_in_bytes(most):
    lines = [f"src/f{n}.c:1:2: error: {'変数がありません' * 9}" for n in range(2_000)]
    assert most / 3 < len(account(behind("gh", lines), most=most).encode()) <= most


def _patch(path, lines):
    head = (
        f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1,{len(lines)} @@\n-a\n"
    )
    return head + "".join(f"+{line}\n" for line in lines)


def test_a_vast_diff_is_counted_by_folder():
    shown = account("".join(_patch(f"pkg{n % 5}/file_{n}.py", "bc") for n in range(2000)), 7_001)
    assert "[changed lines by file, 2,000 in all:]\n" in shown
    assert "\npkg3/ 1200\n" in shown


def test_no_changed_line_is_taken_for_a_failure():
    patches = "".join(_patch(f"f{n}", [*source(60), "a.c:3:1: error: quoted"]) for n in range(20))
    assert "failures" not in account(patches)
    assert "\n--- FAIL: TestA\n" in account(f"{patches}--- FAIL: TestA\n{patches}")


class TestLongDiff:
    def diff(self, folder, changed_every, *args):
        git(folder, "init", "-q")
        for version in ("old", "new"):
            for n in range(12):
                lines = source(120, f"file{n}")
                lines[::changed_every] = [f"{line} # {version}" for line in lines[::changed_every]]
                (folder / f"part {n}.py").write_text("\n".join(lines) + "\n")
            if version == "old":
                git(folder, "add", ".")
        return git(folder, "diff", *args).decode()

    def shown(self, text, limits=LIMITS):
        assert limits.truncates(text, failed=False)
        shown = Engine().compact(text, Call("hook", command="git diff", limits=limits)).text
        assert not limits.truncates(shown, failed=False)
        assert "--no-compact" not in shown
        return shown

    def test_it_is_shown_with_every_change_if_that_fits(self, tmp_path):
        text = self.diff(tmp_path, 16)
        changes = {line for line in text.split("\n") if line.endswith(("# old", "# new"))}
        assert len(changes) == 192
        assert changes <= set(self.shown(text).split("\n"))
        assert "index by file" in self.shown(text, BashLimits(8_000))

    @pytest.mark.parametrize("colour", ["--color=never", "--color=always"])
    def test_otherwise_its_index_leads_to_each_file(self, tmp_path, colour):
        text = self.diff(tmp_path, 2, colour)
        shown = self.shown(text)
        rows = re.findall(r"(?m)^(\d+-\d+) (part \d+\.py) \+60 -60$", shown)
        assert len(rows) == 12
        assert len(shown) < 2_500
        for lines, path in (rows[0], rows[5], rows[-1]):
            part = run("recall", recall_id(shown), "--lines", lines).stdout
            assert part == git(tmp_path, "diff", colour, "--", path)
