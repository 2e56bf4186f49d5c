"""The real clients, with our hook entries run in PowerShell as they are on Windows."""

import json
import os
import shlex

import pytest

from cavefilter.agents.trial import search_output
from cavefilter.prose import terse
from tests.client.test_prose import times
from tests.support import agents
from tests.support.client import bash, drive
from tests.support.product import CAVEFILTER, git, run

# What the release before wrote began like this.
SH_ONLY = 'export CAVEFILTER_ENTRY=2; for cf in cavefilter; do "$cf" hook; done; exit 0'


@pytest.fixture
def project(tmp_path):
    git(tmp_path, "init", "-q", "project")
    return tmp_path / "project"


def change_handlers(path, change):
    values = json.loads(path.read_text("utf-8"))
    for group in (group for groups in values["hooks"].values() for group in groups):
        for handler in group.get("hooks", [group]):
            handler.update(change(handler))
    path.write_text(json.dumps(values), "utf-8")


def through(pwsh, command):
    """Copilot chooses PowerShell only on Windows, so here the handler starts it."""
    return shlex.join([str(pwsh), "-NoProfile", "-NonInteractive", "-Command", command])


@pytest.mark.agents
@pytest.mark.parametrize("case", ["not installed", "installed", "an entry for sh alone"])
def test_a_teams_claude_hooks_do_not_block_copilot(pwsh, project, tmp_path, case):
    run("init", "--shared", cwd=project, env={"HOME": str(tmp_path / "author")})
    is_broken = case == "an entry for sh alone"
    change_handlers(
        project / ".claude/settings.json",
        lambda handler: {"command": through(pwsh, SH_ONLY if is_broken else handler["command"])},
    )
    path = f"{os.path.dirname(CAVEFILTER)}:" * (case == "installed") + agents.SYSTEM_PATH
    agents.drive("copilot", project, ["touch ran"], env={"PATH": path})
    assert (project / "ran").exists() != is_broken


@pytest.mark.agents
def test_copilots_own_entry_compacts(pwsh, project, home):
    run("init", "--agent", "copilot")
    hooks = home / ".copilot/hooks/cavefilter.json"
    # The opening keeps it recognisable as ours.
    opening = "export CAVEFILTER_ENTRY=; "
    change_handlers(hooks, lambda handler: {"bash": opening + through(pwsh, handler["powershell"])})
    (project / "totals.py").write_text(search_output(250), "utf-8")
    done = agents.drive("copilot", project, ["grep -Hn compute totals.py"], home=home)
    assert "cavefilter recall" in done.results[0].text


@pytest.mark.parametrize("case", ["personal", "team", "team without cavefilter"])
def test_claude_code_without_git_bash(pwsh, project, home, tmp_path, case):
    if case == "personal":
        run("init")
    else:
        run("init", "--shared", cwd=project, env={"HOME": str(tmp_path / "author")})
    settings = (home if case == "personal" else project) / ".claude/settings.json"
    change_handlers(settings, lambda _: {"shell": "powershell"})
    folders = [os.path.dirname(pwsh), *[os.path.dirname(CAVEFILTER)] * (case == "team"), os.defpath]
    env = {"PATH": ":".join(folders)}
    done = drive(project, [bash("echo hi")], home=home, env=env, prompt="/cavefilter-terse ultra")
    assert done.results[0].text == "hi"
    assert times(terse.rules("ultra"), done.requests[0]) == ("without" not in case)
    logs = "".join(log.read_text("utf-8") for log in home.glob(".claude/projects/**/*.jsonl"))
    assert "echo hi" in logs and "hook_non_blocking_error" not in logs
