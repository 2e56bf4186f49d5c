"""Each setting that `tune` writes has its effect on the real client's requests."""

import functools
import json
import re

import pytest

from cavefilter.agents.claude_code import tuning
from tests.support.client import asks_for_summary, bash, drive, session
from tests.support.product import git, run
from tests.support.transcript import Transcript

LARGE_WINDOW = ["--model", "claude-opus-4-8[1m]"]


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    git(tmp_path, "init", folder)
    (folder / "new.txt").touch()
    return folder


def history(folder, hour):
    """With pauses that the 1-hour cache would bridge, or with that cache and no pauses."""
    split = {"cache_creation": {"ephemeral_1h_input_tokens": 30_000}} if hour else {}
    for n in range(10):
        log = Transcript(folder / f"{n}.jsonl")
        for _ in range(1 if hour else 4):
            log.time += 600
            log.prompt()
            log.request(read=0, write=30_000, **split)
    return folder


def succeed(project, *args):
    done = run(*args, cwd=project)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def lifetimes(request):
    marks = re.findall(r'"cache_control": (\{.*?\})', json.dumps(request))
    return {json.loads(mark).get("ttl", "5m") for mark in marks}


@pytest.mark.parametrize("flags", [(), ("--project",)])
def test_the_cache_changes_and_the_hooks_still_work(project, home, tmp_path, flags):
    def observe():
        done = drive(project, [bash("git status"), bash("touch asked")], home=home)
        return done.requests[0], [(result.text, result.permission) for result in done.results]

    succeed(project, "init")
    before, results = observe()
    succeed(project, "tune", history(tmp_path / "old", False), "--apply", "cautious", *flags)
    after, tuned_results = observe()

    assert (lifetimes(before), lifetimes(after)) == ({"5m"}, {"1h"})
    assert tuned_results == results
    assert [permission for _, permission in results] == ["allowed", "asked"]
    assert json.loads(succeed(project, "gain", "--json"))["total"]["runs"] >= 2
    assert b"fail" not in run("doctor", cwd=project).stdout.split()


def test_the_short_cache_wins_over_a_default_of_an_hour(project, home, tmp_path):
    def sent(**env):
        return lifetimes(drive(project, [], home=home, env=env).requests[0])

    assert sent(ENABLE_PROMPT_CACHING_1H="1") == {"1h"}
    succeed(project, "tune", history(tmp_path / "old", True), "--apply", "cache-ttl")
    assert sent(ENABLE_PROMPT_CACHING_1H="1") == {"5m"}
    assert sent(CLAUDE_CODE_PROMPT_CACHE_TTL="1h") == {"1h"}
    succeed(project, "tune", history(tmp_path / "new", False), "--apply", "cache-ttl")
    assert sent(FORCE_PROMPT_CACHING_5M="1") == {"5m"}


def compactions_after(sizes, project, home, **env):
    """Count the summaries that the client asks for after a context of each size."""
    found = []
    with session(project, home=home, args=LARGE_WINDOW, env=env) as talk:
        for size in sizes:
            talk.model.usage = lambda _, size=size: {"input_tokens": size, "output_tokens": 1}
            talk.say("Go.")
            talk.model.usage = lambda _: {"input_tokens": 100, "output_tokens": 1}
            turn = talk.say("Go on.", [bash("git status")])
            found.append(sum(map(asks_for_summary, turn.requests)))
            assert "new.txt" in turn.results[0].text
    return found


@pytest.mark.parametrize(("percent", "is_tuned"), [("30", False), ("70", False), ("50", True)])
def test_a_percentage_moves_the_compaction_as_tune_says(project, home, percent, is_tuned):
    env = {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": percent}
    if is_tuned:
        said = run("tune", "--apply", "cautious", cwd=project, env=env).stdout
        assert b"Remove CLAUDE_AUTOCOMPACT_PCT_OVERRIDE from your environment" in said
    baseline = json.loads(run("tune", "--json", cwd=project, env=env).stdout)["baseline"]
    edge = baseline["window"] - tuning.WINDOW_MARGIN
    assert compactions_after([edge - 2000, edge + 2000], project, home, **env) == [0, 1]


@pytest.mark.parametrize(
    ("name", "window", "flags"),
    [("cautious", 300_000, ()), ("window-200k", 200_000, ("--project",))],
)
def test_the_window_brings_a_compaction_at_its_margin(project, home, name, window, flags):
    compactions = functools.partial(compactions_after, project=project, home=home)
    edge = window - tuning.WINDOW_MARGIN
    succeed(project, "init")
    succeed(project, "tune", "--apply", name, *flags)
    assert compactions([edge - 2000, edge + 2000]) == [0, 1]
    for variable in () if flags else tuning.VARIABLES["autoCompactWindow"]:
        env = {variable: "900000" if variable.endswith("WINDOW") else "1"}
        assert compactions([edge + 2000], **env) == [0]
        said = run("tune", "--apply", name, cwd=project, env=env).stdout.decode()
        assert f"{variable} is set in your environment" in said
    succeed(project, "tune", "--undo", *flags)
    assert compactions([edge + 2000]) == [0]
    edge = tuning.DEFAULT_WINDOW - tuning.WINDOW_MARGIN
    assert flags or compactions([edge - 2000, edge + 2000]) == [0, 1]
