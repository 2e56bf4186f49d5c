"""Every entry that we write, in PowerShell as well as in `sh`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cavefilter.agents import trial
from cavefilter.agents.claude_code import setup
from cavefilter.install import installs
from cavefilter.model import entry
from plugin import generate
from tests.support.product import CAVEFILTER, run

pytestmark = pytest.mark.posix("runs sh too")
OTHERS = ["codex", "gemini", "copilot", "opencode"]
PLUGIN = json.loads(generate.files()["plugin/hooks.json"])["hooks"]
ENTRIES = {
    "personal": setup.personal_entry(setup.screen.AFTER, "CAVEFILTER_MOD"),
    "team": setup.team_entry(setup.screen.AFTER, "CAVEFILTER_MOD"),
    "plugin": PLUGIN["PostToolUse"][0]["hooks"][0]["command"],
    "other agents": entry.command("gemini"),
}


def powershell(pwsh):
    return [str(pwsh), "-NoProfile", "-NonInteractive", "-Command"]


def ask(shell, command, project, path, **env):
    event = {
        **{"hook_event_name": "PostToolUse", "session_id": "s", "tool_use_id": "t"},
        **{"cwd": str(project), "permission_mode": "default", "tool_name": "Bash"},
        "tool_input": {"command": trial.SEARCH},
        "tool_response": {"stdout": trial.search_output(400).replace("total", "größe")},
    }
    done = subprocess.run(
        [*shell, command],
        input=json.dumps(event, ensure_ascii=False).encode(),
        env={"HOME": os.environ["HOME"], "PATH": f"{path}:{os.defpath}", **env},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def is_compacted(reply):
    shown = json.loads(reply)["hookSpecificOutput"]["updatedToolOutput"]["stdout"]
    return "größe_0" in shown and "cavefilter recall" in shown


@pytest.mark.parametrize("kind", ENTRIES)
def test_without_cavefilter_an_entry_succeeds_in_silence(pwsh, project, kind):
    for shell in (["/bin/sh", "-c"], powershell(pwsh)):
        assert ask(shell, ENTRIES[kind], project, project) == b""
    assert list(project.iterdir()) == [project / ".git"]


@pytest.mark.parametrize("kind", ENTRIES)
def test_windows_powershell_5_has_no_and_or_operators(kind):
    _, comment_end, script = ENTRIES[kind].partition("#>")
    assert comment_end and not any(sign in script for sign in ("&&", "||", "??", "#"))


def test_a_personal_entry_needs_no_path_and_outlives_its_python(pwsh, project, launcher):
    run("init")
    assert is_compacted(ask(powershell(pwsh), ENTRIES["personal"], project, project))
    launcher.with_name("python").write_text("/gone/python\n", "utf-8")
    assert ask(powershell(pwsh), ENTRIES["personal"], project, project) == b""


@pytest.mark.parametrize("kind", ["personal", "team"])
def test_cavefilter_on_path_is_enough(pwsh, project, kind):
    assert is_compacted(ask(powershell(pwsh), ENTRIES[kind], project, Path(CAVEFILTER).parent))


def test_the_plugin_needs_only_python(pwsh, project, tmp_path):
    (tmp_path / "python").symlink_to(os.path.realpath(sys.executable))
    root = {"CLAUDE_PLUGIN_ROOT": str(generate.ROOT)}
    assert is_compacted(ask(powershell(pwsh), ENTRIES["plugin"], project, tmp_path, **root))


@pytest.mark.parametrize("agent", OTHERS)
def test_the_round_trip_of_each_other_agent(pwsh, project, monkeypatch, agent):
    run("init", "--agent", agent)
    monkeypatch.setenv("PATH", f"{Path(CAVEFILTER).parent}{os.pathsep}{os.defpath}")
    monkeypatch.setattr(trial, "hook_shell", lambda _: powershell(pwsh))
    (install,) = installs.present(agent, project)
    assert "recalls the original" in next(iter(install.setup.round_trip(install.hooks.path)))
