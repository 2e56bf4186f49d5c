import json
import os
import subprocess
import sys

import pytest

from tests.support.conversation import search_hits
from tests.support.product import git, hook, run


def event(cwd, name="PreToolUse", **fields):
    common = {"session_id": "s", "cwd": str(cwd), "permission_mode": "default", "tool_name": "Bash"}
    return {"hook_event_name": name, **common, "tool_use_id": "toolu_1", **fields}


@pytest.mark.parametrize(
    "stdin",
    [
        b"",
        b"{",
        b"[]",
        b"\xff\xfe",
        b"[" * 100_000,
        b'{"hook_event_name": "PreToolUse"}',
        b'{"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": 3}',
        b'{"hook_event_name":"PostToolUse","tool_name":"Read","tool_input":{},"tool_response":{}}',
        b'{"hook_event_name": "SomethingNew"}',
    ],
    ids=lambda stdin: repr(stdin[:60]),
)
def test_bad_input_gets_silence_and_status_0(stdin):
    done = run("hook", stdin=stdin)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_rewrite_returns_every_other_field(tmp_path):
    git(tmp_path, "init")
    given = {
        "command": "git status",
        "timeout": 5000,
        "description": "d",
        "run_in_background": False,
    }
    updated = hook(event(tmp_path, tool_input=given))["hookSpecificOutput"]["updatedInput"]
    assert updated["command"].endswith("/cavefilter git status")
    assert ".5000." in updated["command"]
    assert {**updated, "command": "git status"} == given
    assert hook(event(tmp_path, tool_input=given), env={"CAVEFILTER_DISABLE": "1"}) == {}


@pytest.mark.posix("on Windows no command is changed")
def test_no_compact_is_remembered_for_that_call(tmp_path):
    typed = {"command": "cavefilter --no-compact grep -rn lookup src"}
    plain = hook(event(tmp_path, tool_input=typed))["hookSpecificOutput"]["updatedInput"]
    after = event(
        tmp_path, "PostToolUse", tool_input=plain, tool_response={"stdout": search_hits(9, 9)}
    )
    assert plain == {"command": "grep -rn lookup src"}
    assert hook(after) == {}
    assert hook({**after, "tool_use_id": "toolu_2"}) != {}


@pytest.mark.parametrize(
    ("name", "deadline"),
    [("PreToolUse", "DEADLINE_SECONDS"), ("PostToolUse", "AFTER_TOOL_SECONDS")],
)
def test_a_hook_that_hangs_says_nothing_at_its_deadline(tmp_path, name, deadline):
    code = f"""
import re, sys
from cavefilter.hook import events
events.DEADLINE_SECONDS = events.AFTER_TOOL_SECONDS = 1000
events.{deadline} = 0.3
events.reply = lambda *_: re.match("(a+)+$", "a" * 99 + "b")
events.serve()
sys.exit(3)
"""
    sent = event(tmp_path, name, tool_input={"command": "make"})
    argv = [sys.executable, "-c", code]
    done = subprocess.run(argv, input=json.dumps(sent).encode(), capture_output=True, timeout=30)
    assert (done.returncode, done.stdout, done.stderr) == (int(os.name == "nt"), b"", b"")
