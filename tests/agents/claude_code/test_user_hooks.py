import json

import pytest

from cavefilter.agents.claude_code import user_hooks
from cavefilter.agents.claude_code.permissions import settings_files
from cavefilter.agents.claude_code.user_hooks import front_matter


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def hooks(event, **handler):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": "./a.sh", **handler}]}]}}


def found(folder):
    return user_hooks.on_call(
        {
            "cwd": str(folder),
            "session_id": "s",
            "tool_name": "Bash",
            "tool_input": {"command": "ls"},
        }
    )


@pytest.mark.parametrize(
    ("matcher", "expected"),
    [
        *((text, True) for text in ("", "*", ".*", "Edit, Bash", "Ba.h", "^(Bash)$", "(?<a>Bash)")),
        *((text, False) for text in ("bash", "Ba", "Edit|Write", "mcp__.*", "^(?!Bash)")),
    ],
)
def test_matchers(matcher, expected):
    assert user_hooks.matches_tool(matcher, "Bash") == expected


@pytest.mark.parametrize(
    ("condition", "command", "expected"),
    [
        ("Bash(git push:*)", "ls && X=1 git push", True),
        ("Bash(git push *)", "echo $(date)", True),
        ("Bash(git push *)", "for a in b; do ls; done", True),
        ("Bash(git push *)", "pytest -k 'a(b)'", False),
        ("Bash(git push *)", "git status | head", False),
        ("Edit(*.py)", "ls a.py", False),
        ("Bash", "ls", True),
    ],
)
def test_conditions(condition, command, expected):
    assert user_hooks.meets_condition(condition, "Bash", {"command": command}) == expected


@pytest.mark.parametrize(
    ("event", "handler", "stops"),
    [
        ("PreToolUse", {}, (True, False)),
        ("PreToolUse", {"async": True}, (False, False)),
        ("PreToolUse", {"type": "prompt", "prompt": "Safe?"}, (False, False)),
        ("PostToolUse", {"type": "http", "url": "http://127.0.0.1/a", "async": True}, (True, True)),
        ("PostToolUse", {"async": True}, (True, False)),
        ("PostToolUseFailure", {}, (True, False)),
        ("PostToolUse", {"command": "mask.sh; /bin/cavefilter hook"}, (True, True)),
    ],
)
def test_what_a_managed_hook_turns_off(tmp_path, monkeypatch, event, handler, stops):
    monkeypatch.setattr(settings_files, "MANAGED_FOLDER", str(tmp_path))
    write(tmp_path / "managed-settings.d/10.json", hooks(event, **handler))
    assert [(hook.stops_rewriting, hook.stops_replacing) for hook in found(tmp_path)] == [stops]


def test_a_plugin_counts_while_it_is_enabled(tmp_path, home):
    write(tmp_path / "cache/hooks/hooks.json", hooks("PreToolUse"))
    installs = {"plugins": {"a@b": [{"installPath": str(tmp_path / "cache")}]}}
    write(home / ".claude/plugins/installed_plugins.json", installs)
    write(home / ".claude/settings.json", {"enabledPlugins": {"a@b": True, "gone@b": True}})
    assert [hook.place for hook in found(tmp_path)] == ["the plugin a@b"]
    write(tmp_path / ".claude/settings.local.json", {"enabledPlugins": {"a@b": False}})
    assert found(tmp_path) == []


def test_a_broken_file_counts_if_it_names_a_hook(tmp_path):
    write(tmp_path / ".claude/settings.json", '{"model": ')
    assert found(tmp_path) == []
    write(tmp_path / ".claude/settings.json", json.dumps(hooks("PostToolUse"))[:-1])
    assert [hook.stops_replacing for hook in found(tmp_path)] == [False, True]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "\n  PreToolUse:\n    - matcher: 'Edit' # why\n      hooks:\n  Stop:\n    - hooks:",
            ["Edit"],
        ),
        ("\n  PreToolUse:\n  - hooks:\n    - type: command\n  - matcher: Edit\n    hooks:", [""]),
        (" {PreToolUse: [{matcher: Edit, hooks: []}]}", [""]),
        ("\n  Stop:\n    - hooks:", []),
    ],
)
def test_front_matter(text, expected):
    assert [matcher for _, matcher in front_matter.matchers(text, ["PreToolUse"])] == expected


def test_a_plugin_that_is_turned_off_keeps_its_hooks_in_the_conversation(tmp_path, home):
    write(tmp_path / "cache/hooks/hooks.json", hooks("PostToolUse"))
    installs = {"plugins": {"a@b": [{"installPath": str(tmp_path / "cache")}]}}
    write(home / ".claude/plugins/installed_plugins.json", installs)
    write(home / ".claude/settings.json", {"enabledPlugins": {"a@b": True}})
    user_hooks.note_plugins({"cwd": str(tmp_path), "session_id": "s"})
    write(home / ".claude/settings.json", {"enabledPlugins": {"a@b": False}})
    assert [hook.place for hook in found(tmp_path)] == ["the plugin a@b"]


@pytest.mark.parametrize("folder", ["skills", "dev-mods/s"])
@pytest.mark.parametrize(("name", "phases"), [("theirs", ["before", "after"]), ("cavefilter", [])])
def test_any_mod_but_ours_counts_for_every_call(tmp_path, home, folder, name, phases):
    write(home / ".claude" / folder / "a/.claude-plugin/plugin.json", {"name": name})
    write(home / ".claude" / folder / "a/hooks/hooks.json", {"modules": ["./a.js"]})
    assert [hook.phase for hook in found(tmp_path)] == phases
