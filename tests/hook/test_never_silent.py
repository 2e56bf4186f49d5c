"""Whatever is off, the user can learn of it: once in the conversation, and from the reports."""

import json
import os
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


def test_a_hook_is_named_once_and_one_command_declares_it_harmless(call, home):
    settle(home, hooks=theirs("PostToolUse"))
    search = ("PostToolUse", "grep -rn lookup src")
    result = {"tool_response": {"stdout": search_hits(40, 12)}}
    first = call(*search, **result)
    (key,) = re.findall(r"cavefilter harmless (\w+)", first["systemMessage"])
    assert list(first) == ["systemMessage"]
    assert call(*search, **result) == {}
    assert call(*search, session="next", **result) == first

    assert "./check.sh" in said("harmless", key)
    assert "updatedToolOutput" in call(*search, **result)["hookSpecificOutput"]
    run("harmless", "--revoke", key)
    assert call(*search, **result) == {}
    assert run("harmless", "./check.sh").returncode == 2


@pytest.mark.posix("commands are not rewritten on Windows")
def test_a_hook_before_the_call_stops_only_the_rewrite_and_needs_no_notice(call, home):
    settle(home, hooks=theirs("PreToolUse"))
    assert call("PreToolUse", "git status") == {}
    run("harmless", said("harmless").split()[0])
    assert "updatedInput" in call("PreToolUse", "git status")["hookSpecificOutput"]
    refusal = call("PreToolUse", "cavefilter git push")  # it may still be one that blocks
    assert refusal["hookSpecificOutput"]["permissionDecision"] == "deny"


@pytest.mark.parametrize(
    ("variables", "stands_aside"),
    [
        ({"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}, False),
        ({"CLAUDE_CODE_ENTRYPOINT": "sdk-ts"}, True),
        ({"CLAUDE_PID": "999999999"}, True),  # its flags cannot be read
        ({"XDG_DATA_HOME": __file__}, True),  # a skill's use cannot be recorded
        ({"CLAUDE_PID": str(os.getpid()), "CAVEFILTER_MOD": "1"}, False),  # an outer client's
    ],
)
def test_hooks_that_cannot_be_seen_count_as_there(call, monkeypatch, variables, stands_aside):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    result = {"tool_response": {"stdout": search_hits(2, 12)}}
    assert (
        "hookSpecificOutput" not in call("PostToolUse", "grep -rn a .", **result)
    ) == stands_aside
    assert not (stands_aside and "hookSpecificOutput" in call("PreToolUse", "git status"))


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
