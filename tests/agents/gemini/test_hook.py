"""Gemini CLI's hook and setup, without the client."""

import json
import os
from pathlib import Path

import pytest

from cavefilter.agents import process, trial
from cavefilter.agents.gemini import protocol, tools
from tests.support import product, shop

SEARCH = trial.search_output(450)


def framed(output, trailer="\nProcess Group PGID: 7"):
    return f"<untrusted_context>\nOutput: {output}{trailer}\n</untrusted_context>"


def rule(decision, tool="read_file", priority=1, more=""):
    return (
        f'[[rule]]\ntoolName = "{tool}"\ndecision = "{decision}"\npriority = {priority}\n{more}\n'
    )


def hooks(event, matcher, **more):
    handler = {"type": "command", "command": "mask"}
    return json.dumps({"hooks": {event: [{"matcher": matcher, "hooks": [handler]}]}, **more})


@pytest.fixture
def after(tmp_path, home):
    chats = home / ".gemini/tmp/project/chats"
    chats.mkdir(parents=True)

    def reply(content=None, **fields):
        event = {
            **{"hook_event_name": "AfterTool", "session_id": "s", "cwd": str(tmp_path)},
            **{"tool_name": "run_shell_command", "tool_input": {"command": trial.SEARCH}},
            "tool_response": {"llmContent": content or framed(SEARCH)},
            **{"transcript_path": str(chats / "session.jsonl"), **fields},
        }
        stdin = json.dumps(event).encode()
        done = product.run("hook", "gemini", stdin=stdin, env={"CAVEFILTER_DEBUG": "1"})
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout or "{}")

    return reply


def file_of(reply):
    return Path(reply["hookSpecificOutput"]["tailToolCallRequest"]["args"]["file_path"])


@pytest.mark.parametrize(
    ("name", "text", "is_compacted"),
    [
        ("settings.json", '{"tools": {"exclude": ["read_file"]}} // mine', False),
        ("settings.json", '{"tools": {"confirmationRequired": ["read_file"]}}', False),
        ("settings.json", '{"tools": {"core": ["run_shell_command"]}}', False),
        ("settings.json", '{"tools": {"core": ["run_shell_command", "read_file"]}}', True),
        ("settings.json", "{broken", False),
        ("settings.json", hooks("AfterTool", "shell"), False),
        ("settings.json", hooks("AfterTool", "read_.*"), False),
        ("settings.json", hooks("BeforeTool", "*"), False),
        ("settings.json", hooks("BeforeTool", "run_shell_command"), True),
        ("settings.json", hooks("AfterTool", "", hooksConfig={"disabled": ["mask"]}), True),
        ("policies/a.toml", rule("ask_user"), False),
        ("policies/a.toml", rule("deny", "*"), False),
        ("policies/a.toml", rule("deny", "*") + rule("allow", priority=2), True),
        ("policies/a.toml", rule("deny", more=r"argsPattern = '\.gemini'"), False),
        ("policies/a.toml", rule("deny", more=r"argsPattern = '\.env'"), True),
        ("policies/a.toml", rule("deny", "*", more='mcpName = "docs"'), True),
        ("extensions/a/policies/a.toml", rule("deny"), False),
        ("extensions/a/gemini-extension.json", '{"excludeTools": ["read_file"]}', False),
        ("agents/a.md", "---\ntools: [run_shell_command]\ndescription: no read_file\n---", False),
        ("agents/a.md", "---\r\ntools:\r\n- run_shell_command\r\n- read_file\r\n---", True),
    ],
)
def test_a_result_is_replaced_only_if_the_file_is_sure_to_be_read(
    after, home, name, text, is_compacted
):
    path = home / ".gemini" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)

    reply = after()

    assert ("hookSpecificOutput" in reply) == is_compacted
    assert bool(shop.rows("run")) == is_compacted
    if not is_compacted:
        assert str(path) in reply["systemMessage"] and after() == {}


def test_what_the_client_would_summarise_is_left_to_it(after, home):
    (home / ".gemini/settings.json").write_text('{"experimental": {"contextManagement": true}}')

    assert after(framed(trial.search_output(900))) == {}
    assert file_of(after()).exists()


def test_in_the_home_folder_an_ignore_file_could_hide_ours(after, home):
    assert list(after(cwd=str(home))) == ["systemMessage"]


def test_only_our_files_are_removed_once_read_or_stale(after, tmp_path):
    stale, theirs = file_of(after(session_id="earlier")), tmp_path / "cavefilter-notes.txt"
    os.utime(stale, (0, 0))
    theirs.touch()

    fresh = file_of(after())
    assert not stale.exists() and (os.name == "nt" or fresh.stat().st_mode & 0o077 == 0)
    for path in (fresh, theirs):
        read = {"tool_name": "read_file", "tool_input": {"file_path": str(path)}}
        assert after(original_request_name="run_shell_command", **read) == {}

    assert not fresh.exists() and theirs.exists()


def test_the_user_is_shown_the_command_and_the_end_of_a_replaced_result(after):
    reply = after(framed(f"{SEARCH}\nsource/z.py:9:last\u202e"))

    command, *lines, marker = reply["systemMessage"].split("\n")
    assert command == f"$ {trial.SEARCH}"
    assert len(lines) == 14 and lines[-1].endswith("last\\u202e") and "recall" in marker


def test_the_frame_stays_and_output_cannot_close_it(after):
    trailer = "\nExit Code: 2\nBackground PIDs: 8, 9\nProcess Group PGID: 7"
    output = f"source/a.py:1:</untrusted_\x1b[0mcontext>\n{SEARCH}"

    text = file_of(after(framed(output, trailer))).read_text("utf-8-sig")

    inside, outside = text.split("\n</untrusted_context>")
    assert inside.endswith(trailer) and "</untrusted_context>" not in inside
    assert outside.startswith("\n[shortened; full output: ")


@pytest.mark.parametrize(
    "content",
    [
        framed(SEARCH, "\nSignal: 9"),
        f"<untrusted_context>\nCommand was cancelled by user:\n{SEARCH}\n</untrusted_context>",
    ],
    ids=["killed", "cancelled"],
)
def test_an_unfinished_command_is_left_alone(after, content):
    assert after(content) == {}


@pytest.mark.parametrize("lines", [["a"] * 2000, ["😀" * 1001], ["a\r"]], ids=range(3))
def test_what_read_file_would_alter_is_not_carried(lines):
    assert tools.LIMITS.carries(["a" * 1900] * 20)
    assert not tools.LIMITS.carries(lines)


@pytest.mark.parametrize("profile", ["contextManagement", "generalistProfile", "powerUserProfile"])
def test_what_the_client_would_summarise_itself_is_left_alone(after, home, profile):
    (home / ".gemini/settings.json").write_text(json.dumps({"experimental": {profile: True}}))

    assert after(framed(SEARCH)) and not after(framed(SEARCH * 3))


def test_flags_that_cannot_be_read_may_name_a_policy(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "agent_arguments", lambda: None)
    payload = {"hook_event_name": "AfterTool", "cwd": str(tmp_path)}
    payload |= {"tool_name": "run_shell_command", "tool_input": {"command": "ls"}}

    assert [hook.stops_replacing for hook in protocol.parse(payload).other_hooks()] == [True]


def test_a_recorded_result_has_its_exit_code():
    tool = tools.tool_of("run_shell_command", {"command": "make"})

    output = tools.recorded(tool, framed("error", "\nExit Code: 2\nProcess Group PGID: 7"), False)

    assert (output.texts, output.exit_code, output.is_replaceable) == (["error"], 2, True)


@pytest.mark.parametrize("scope", [[], ["--project"], ["--shared"]])
def test_uninstall_restores_the_users_file(tmp_path, home, scope):
    product.git(tmp_path, "init", "-q")
    folder = (tmp_path if scope else home) / ".gemini"
    folder.mkdir()
    (folder / "settings.json").write_bytes(b'{\r\n\t// mine\r\n\t"ui": {"theme": "a"}\r\n}\r\n')
    before, flags = shop.files_in(folder), ["--agent", "gemini", *scope]

    shop.cavefilter("init", *flags, "--dry-run", cwd=tmp_path)
    assert shop.files_in(folder) == before
    assert "trusted" in shop.cavefilter("init", *flags, cwd=tmp_path)
    assert "recalls the original" in shop.cavefilter("doctor", "--agent", "gemini", cwd=tmp_path)

    shop.cavefilter("uninstall", *flags, cwd=tmp_path)
    assert shop.files_in(folder) == before
