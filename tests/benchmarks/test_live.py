"""The billed trial from end to end, under the real client against the scripted API."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.trial import report, tasks
from tests.support import client

ROOT = Path(__file__).parents[2]
TASKS = """
[greet]
package = "package"
prompt = "Mend the greeting."
committed = [["shop.py", "hello", "hullo"]]
check = "import shop; assert shop.GREETING == 'hello'"

[ask]
package = "package"
prompt = "What is the greeting?"
check = "assert 'hello' in answer"
answer = "hello"
"""
# Dear enough for a run to cost some cents.
USAGE = client.USAGE | {"input_tokens": 10_000}


class Fixer(client.Model):
    """It mends the greeting in every conversation, and answers no question."""

    def reply(self, request):
        if request.get("tools") and "tool_result" not in json.dumps(request["messages"]):
            self.plan("", [client.bash("sed s/hullo/hello/ shop.py > new && mv new shop.py")])
        return super().reply(request)


@pytest.fixture
def live(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package/shop.py").write_text("GREETING = 'hello'\n")
    (tmp_path / "tasks.toml").write_text(TASKS)
    model = Fixer()
    model.usage = lambda request: USAGE

    def run(*arguments, **variables):
        env = client.environment(tmp_path / "home", str(tmp_path), url) | {"PYTHONPATH": str(ROOT)}
        command = [sys.executable, "-m", "benchmarks.trial", "--tasks", "tasks.toml"]
        command += ["--client", client.client_path(), "--model", "claude-sonnet-4-5", *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=env | variables, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    with client.serve(model) as url:
        run.model = model
        yield run


def runs(folder):
    return json.loads((folder / "trial.json").read_text())["runs"]


@pytest.mark.posix("the trial needs a POSIX shell")
def test_it_stops_at_the_budget_and_goes_on_later(live, tmp_path):
    terms = ("--rounds", "1", "--run-limit", "0.5")
    status, said = live("--budget", "0.6", *terms)
    first = runs(tmp_path)
    assert (status, len(first), "Stopped at the budget" in said) == (0, 2, True), said

    status, said = live("--budget", "$5", *terms)
    assert (status, runs(tmp_path)[:2]) == (0, first), said
    assert [(run["task"], run["setup"], run["is_solved"]) for run in runs(tmp_path)] == [
        ("greet", "raw", True),
        ("greet", "cavefilter", True),
        ("ask", "cavefilter", False),
        ("ask", "raw", False),
    ]
    assert {(run["requests"], round(run["dollars"], 2)) for run in runs(tmp_path)} == {(2, 0.06)}
    assert "| Tasks solved | 50% | 50% | +0% | no sure difference" in said
    with_mod = ["every tenth line" in json.dumps(each) for each in live.model.requests]
    assert with_mod == [False] * 2 + [True] * 4 + [False] * 2
    assert not (tmp_path / "home").exists() and not list(tmp_path.glob("trial-*"))

    status, said = live("--budget", "5", "--rounds", "1", "--run-limit", "1")
    assert (status, "run limit 0.5" in said, len(runs(tmp_path))) == (1, True, 4)


@pytest.mark.posix("the trial needs a POSIX shell")
def test_a_run_ends_at_its_limit_and_an_api_error_is_no_result(live, tmp_path):
    status, said = live("--budget", "0.02", "--run-limit", "0.01")
    assert (status, [(run["requests"], run["trouble"]) for run in runs(tmp_path)]) == (0, [(1, "")])

    os.remove(tmp_path / "trial.json")
    with client.serve(client.Model()) as url:
        status, said = live("--budget", "5", ANTHROPIC_BASE_URL=f"{url}/missing")
    assert (status, "gave no result" in said, "No run has finished" in said) == (1, True, True)


@pytest.mark.posix("the trial needs a POSIX shell")
def test_nothing_is_spent_without_a_budget_or_a_key(live):
    assert live()[0] == 2 and live("--budget", "nan")[0] == 2
    assert "setup-token" in live("--budget", "5", ANTHROPIC_API_KEY="")[1]
    assert live("--verify")[1].count("passes when solved") == 2
    assert not live.model.requests


def test_the_shipped_tasks_can_be_read():
    assert len(tasks.load(ROOT / "benchmarks/trial/tasks.toml")) == 10


def test_the_interval_misses_a_true_mean_about_once_in_twenty():
    draw = random.Random(1)
    # Tasks differ widely in size.
    samples = ([draw.gauss(3, size) for size in (1, 1, 2, 2, 5, 5, 9, 20)] for _ in range(600))
    misses = sum(not low <= 3 <= high for low, high in map(report.interval, samples))
    assert 15 <= misses <= 45
    assert report.interval([1, 2, 3, 4, 5]) is None
    assert report.interval([1, 2, 3, 4, 5, 6]) == (1, 6)
