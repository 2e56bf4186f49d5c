"""Whatever is off, the user can learn of it: once in the conversation, and from the reports."""

import json
import re

import pytest

from tests.support.conversation import search_hits
from tests.support.product import git, hook, run, write_config


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    git(tmp_path, "init")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def call(project):
    ids = iter(range(100))

    def send(name, command, mode="default", session="s", **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(project)}
        event |= {"permission_mode": mode, "tool_name": "Bash", "tool_use_id": f"t{next(ids)}"}
        return hook({**event, "tool_input": {"command": command}, **fields})

    return send


def settle(home, **settings):
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/settings.json").write_text(json.dumps(settings))


def theirs(event, command="./check.sh"):
    return {event: [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}]}


def said(*arguments):
    return " ".join(run(*arguments).stdout.decode().split())


def test_doctor_and_gain_name_the_rule_until_it_is_added(call, home):
    for _ in range(2):
        call("PostToolUseFailure", "uv run pytest -k s3cret", error="Exit code 1")
    line = "2 failing runs of `uv run pytest` were not compacted: add `Bash(uv run pytest:*)`"
    assert line in said("doctor")
    assert line in said("gain")
    assert not [p for p in home.rglob("*") if p.is_file() and b"s3cret" in p.read_bytes()]

    settle(home, permissions={"allow": ["Bash(uv run pytest:*)"]}, theme="dark")
    assert "failing runs" not in said("doctor")
    rewritten = call("PreToolUse", "uv run pytest")["hookSpecificOutput"]["updatedInput"]
    call("PostToolUseFailure", rewritten["command"], error="Exit code 1")
    assert "failing runs" not in said("gain")


@pytest.mark.parametrize(
    ("command", "mode", "rule", "cause"),
    [
        ("make test V=s3cret", "default", "Bash(make test:*)", ""),
        ("CI=1 timeout 60 npm run test:unit -- s3cret", "auto", "Bash(npm run test:unit:*)", ""),
        ("cargo test s3cret", "default", "Bash(cargo test:*)", ""),
        ("python -m pytest s3cret", "default", "Bash(python -m pytest:*)", ""),
        ("python -m pytest", "auto", "Bash(python -m pytest)", ""),
        ("python -m pytest s3cret", "auto", "", "no allow rule"),
        ("uv run --with s3cret pytest", "default", "", "no allow rule"),
        ("make s3cret", "default", "", "no allow rule"),
        ("git push s3cret", "default", "", "no allow rule"),
        ("pytest s3cret | tail", "default", "", "pipe"),
        ("pytest ../s3cret", "default", "", "this form"),
        ("pytest s3cret", "plan", "", "mode plan"),
    ],
)
def test_a_rule_is_suggested_only_if_it_is_narrow_and_would_help(call, command, mode, rule, cause):
    call("PostToolUseFailure", command, mode, error="Exit code 1\n" + "failed\n" * 200)
    (row,) = json.loads(run("gain", "--json").stdout)["left_alone"]
    assert (row["rule"], cause in row["cause"], "s3cret" in str(row)) == (rule, True, False)


def test_without_history_nothing_is_recorded(call):
    write_config("history.enabled = false")
    call("PostToolUseFailure", "pytest", error="Exit code 1")
    assert "failing" not in said("doctor")


def test_a_hook_is_named_once_and_one_command_declares_it_harmless(call, home):
    settle(home, hooks=theirs("PreToolUse"))
    (key,) = re.findall(r"cavefilter harmless (\w+)", said("init"))
    assert key in said("doctor")
    first = call("PreToolUse", "git status")
    assert (list(first), key in first["systemMessage"]) == (["systemMessage"], True)
    assert call("PreToolUse", "git status") == {}
    assert call("PreToolUse", "git status", session="next") == first

    assert "./check.sh" in said("harmless", key)
    assert "updatedInput" in call("PreToolUse", "git status")["hookSpecificOutput"]
    assert key not in said("doctor")
    assert call("PreToolUse", "cavefilter git push") == {}  # it may still be one that blocks
    run("harmless", "--revoke", key)
    assert call("PreToolUse", "git status") == {}
    assert run("harmless", "./check.sh").returncode == 2


def test_beside_a_hook_a_cut_can_still_be_undone(call, home):
    settle(home, hooks=theirs("PreToolUse"))
    result = {"tool_response": {"stdout": search_hits(40, 12)}}
    cut = call("PostToolUse", "grep -rn lookup src", **result)["hookSpecificOutput"]
    recall = re.search(r"\[shortened; full output: (.+)\]", cut["updatedToolOutput"]["stdout"])[1]
    approval = {"hookEventName": "PreToolUse", "permissionDecision": "allow"}
    assert call("PreToolUse", recall)["hookSpecificOutput"] == approval
    assert call("PostToolUse", recall, **result) == {}
    assert call("PreToolUse", "./cavefilter recall 3f9a1c07") == {}

    refusal = call("PreToolUse", "cavefilter --no-compact grep -rn other src")["hookSpecificOutput"]
    assert refusal["permissionDecisionReason"].endswith("whole: grep -rn other src")
    call("PreToolUse", "grep -rn other src", tool_use_id="again")
    assert call("PostToolUse", "grep -rn other src", tool_use_id="again", **result) == {}


def test_a_broken_config_changes_nothing_and_is_named_once(call):
    write_config("exclude = [")
    first = call("PreToolUse", "git status")
    assert (list(first), "config.toml:1" in first["systemMessage"]) == (["systemMessage"], True)
    assert call("PostToolUse", "grep -rn a .", tool_response={"stdout": search_hits(9, 9)}) == {}


def test_filters_that_lost_their_trust_are_named_once(project):
    path = project / ".cavefilter/filters.toml"
    path.parent.mkdir()
    path.write_text('version = 1\n[[filter]]\nname = "a"\ncommands = ["tool"]\ndrop = ["^x"]\n')
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(project)}
    assert run("trust").returncode == 0
    assert hook(prompt) == {}
    path.write_text(path.read_text().replace("^x", "^y"))
    assert "cavefilter trust" in hook(prompt)["systemMessage"]
    assert hook(prompt) == {}
