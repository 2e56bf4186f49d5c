"""Filters that regroup lines leave a thing that comes twice in its last state."""

from cavefilter.filters.files import ls
from cavefilter.filters.table import TABLE
from tests.filters.spans import run


def checks(state, attempt):
    link = f"https://github.com/a/b/actions/runs/{attempt}/job/"
    return [f"{name}\t{state}\t5s\t{link}{attempt}{n}\t" for n, name in enumerate("abc")]


def test_a_check_that_passed_and_then_failed():
    polls = checks("pass", 1) + checks("fail", 2)
    assert run("gh-checks", polls)[0] == polls
    refresh = ["Refreshing checks status every 10 seconds. Press Ctrl+C to quit.", ""]
    shown, _ = run("gh-checks", checks("pass", 1) + refresh + checks("fail", 2))
    assert shown == [*map(str.rstrip, checks("fail", 2)), "[3 earlier states left out]"]


def test_resources_that_were_applied_twice():
    lines = [f"service/{n} {state}" for state in ("unchanged", "pruned") for n in "abc"]
    assert run("kubectl", [*lines, lines[0]])[0] == [*lines, lines[0]]


def test_each_rollout_keeps_how_far_it_came():
    waits = [
        f'Waiting for deployment "{name}" rollout to finish: {n} of 3 updated replicas...'
        for n in range(3)
        for name in ("api", "web")
    ]
    assert run("kubectl", [*waits, "error: timed out"])[0] == [*waits[-2:], "error: timed out"]


def test_a_restart_and_the_step_that_failed_show():
    states = ("Stopping", "Stopped", "Starting", "Started", "Waiting", "Error")
    shown, _ = run("docker", [f" Container db  {state}" for state in states])
    assert shown == [" Container db Stopped, Started, Waiting, Error"]


def test_an_install_that_was_killed_after_one_that_succeeded():
    lines = ["Collecting a", "Successfully installed a-1", "Collecting b", "Killed"]
    pip = next(row for row in TABLE if row.name == "pip")
    assert "Collecting b" in run(pip, lines)[0]


def test_a_file_that_is_listed_before_and_after_a_change():
    listed = [("a", 1, "09:00"), ("b", 2, "10:00"), ("b", 3, "09:00")]
    lines = [f"-rw-r--r-- 1 dev staff {size} Mar  3 {at} {name}" for name, size, at in listed]
    assert run(ls, lines, "ls -l a b")[0][-1].endswith("b 3")
