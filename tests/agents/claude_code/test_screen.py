import json
import shutil
import subprocess

import pytest

from cavefilter.agents.claude_code.protocol import command_event
from cavefilter.agents.claude_code.setup import screen
from cavefilter.config import Config
from cavefilter.hook import rewrite
from cavefilter.install import launcher as module
from tests.support.conversation import Conversation, search_hits

pytestmark = pytest.mark.posix("the screens are sh scripts")

WRAPPED = "true || ( git diff ); CAVEFILTER_CALL=c.120000.10 /bin/cavefilter git diff"
SHELLS = [shell for shell in ("sh", "bash", "dash", "zsh") if shutil.which(shell)]


def event(command, stdout, **dumps):
    values = {
        "hook_event_name": "PostToolUse",
        "tool_input": {"command": command},
        "tool_response": {"stdout": stdout, "stderr": "", "interrupted": False},
    }
    return json.dumps(values, **{"separators": (",", ":"), "ensure_ascii": False, **dumps}).encode()


@pytest.fixture(params=SHELLS)
def passed_on(request, tmp_path, monkeypatch):
    """What reaches the launcher."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "my [data]"))
    module.write()
    module.path().write_text('#!/bin/sh\nprintf "%s " "$@"; exec /bin/cat\n')

    def send(data, script=screen.AFTER, **options):
        argv = [shutil.which(request.param), module.path().parent / script, "hook"]
        done = subprocess.run(argv, input=data, capture_output=True, check=True, **options)
        assert done.stderr == b""
        return done.stdout

    return send


@pytest.mark.parametrize(
    "data", [event("echo hello", "hello"), event("true", ""), event(WRAPPED, "x" * 299)]
)
def test_a_result_with_nothing_to_compact_or_remember_stops_here(passed_on, data):
    assert passed_on(data) == b""


@pytest.mark.parametrize(
    "data",
    [
        event("ls", "x" * 48),
        event(WRAPPED, "x" * 300),
        event(WRAPPED, "[shortened; full output: cavefilter recall 3f9a1c07]"),
        event("ls", 'a","stderr":"' + "x" * 48),
        event('echo \'"tool_response":{"stdout":"a","stderr":""\'', "x" * 48),
        event("ls", "%s \\n $(id) `id` * é 😀\n" * 2000),
        event("ls", "x" * 48).replace(b"xx", b"\xff\xfe"),
        event("echo hello", "hello", separators=(", ", ": ")),
        b"not JSON",
    ],
    ids=range(9),
)
def test_any_other_event_reaches_the_launcher_as_it_came(passed_on, data):
    assert passed_on(data) == b"hook " + data


def test_without_cat_every_event_is_passed_on(passed_on):
    data = event("echo hello", "hello")
    assert passed_on(data, env={"PATH": "/nowhere"}) == b"hook " + data


def announcement(command, turn="p-1", call="toolu_s", **fields):
    values = {"prompt_id": turn, **fields, "hook_event_name": "PreToolUse", "tool_name": "Bash"}
    values |= {"tool_input": {"command": command, "description": "a | b"}, "tool_use_id": call}
    return json.dumps(values, separators=(",", ":")).encode()


@pytest.fixture
def talk(passed_on, tmp_path):
    """A turn whose first call Python has seen."""
    started = Conversation(tmp_path, prompt_id="p-1")
    started.call("Bash", {"command": "ls"})
    return started


@pytest.mark.parametrize(
    "command",
    [
        *(f"{name} x && git status" for name in ("echo", "pytest", "cd", "A=1")),
        "git log | head",
    ],
)
def test_what_is_stopped_before_a_call_would_not_have_been_rewritten(passed_on, talk, command):
    assert passed_on(announcement(command), screen.BEFORE) == b""
    event = command_event(command, talk.fields["cwd"], "bypassPermissions")
    assert rewrite.decide(event, Config(), "T").command is None


def test_any_other_announcement_reaches_the_launcher(passed_on, talk):
    commands = ["git status", " ls", "tree", "git log --grep 'a | b'", 'git log --grep "a | b"']
    commands += ["git status || ls", "echo a; cavefilter git push", "CAVEFILTER_DISABLE=1 a | b"]
    events = [*map(announcement, commands), announcement("echo a", turn="p-2")]
    events += [announcement("echo a", agent_id="a")]
    assert [passed_on(each, screen.BEFORE) for each in events] == [b"hook " + e for e in events]
    talk.send("SessionStart", source="compact")
    assert passed_on(announcement("echo a"), screen.BEFORE) != b""


def test_stopped_calls_still_count_as_calls(passed_on, talk):
    hits, command = search_hits(40, 10), "grep -rn lookup src"
    assert talk.bash(command, hits) != hits
    passed_on(announcement("echo a"), screen.BEFORE)
    assert talk.bash(command, hits) != hits  # it was not asked for again straight away
    listing = search_hits(1, 30)
    talk.bash("grep -n value a.py | cat", listing.replace("lookup", "find"))
    for number in range(3):
        passed_on(announcement("echo a", call=f"toolu_s{number}"), screen.BEFORE)
    assert "4 calls ago" in talk.bash("grep -n table a.py", listing.replace("lookup", "find"))


def test_a_stopped_call_that_asks_again_gets_everything(passed_on, talk):
    hits, command = search_hits(40, 10), "grep -rn lookup src | sort"

    def shown(call):
        assert passed_on(announcement(command, call=call), screen.BEFORE) == b""
        fields = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": call}
        return talk.send("PostToolUse", tool_response={"stdout": hits}, **fields)

    assert [bool(shown(call)) for call in ("toolu_a", "toolu_b")] == [True, False]
