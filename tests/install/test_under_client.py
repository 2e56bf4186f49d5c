"""What `init` writes, as the real Claude Code client uses it."""

import json

import pytest

from cavefilter.agents.claude_code.setup import hook_entries
from tests.support.client import Call, bash, drive
from tests.support.product import QUOTED_PYTHON, run

pytestmark = pytest.mark.posix("the driver of the real client needs it")
LOG_EVENT = """
import json, sys
event = json.load(sys.stdin)
with open(sys.argv[0] + ".log", "a") as log:
    log.write(f"{event['hook_event_name']} {event.get('tool_name', '')}".strip() + "\\n")
"""


def test_every_handler_fires_once_and_the_async_ones_too(project, tmp_path):
    script = tmp_path / "log_event.py"
    script.write_text(LOG_EVENT)
    (project / "a.txt").write_text("text\n")
    agent = {"description": "d", "prompt": "Look around.", "run_in_background": False}
    calls = [
        Call("Read", {"file_path": str(project / "a.txt")}),
        Call("Glob", {"pattern": "*"}),
        Call("Write", {"file_path": str(project / "b.txt"), "content": "b"}),
        bash("ls missing"),
        Call("Agent", agent),
        # The client does not wait for async handlers, so this call does.
        bash(f"until [ $(wc -l < {script}.log) -ge 14 ]; do sleep .1; done", timeout=30000),
    ]
    hooks = hook_entries(lambda *_: f"{QUOTED_PYTHON} -IS {script} hook")
    tools = ["--tools", "Agent,Bash,Glob,Read,Write"]
    drive(project, calls, settings={"hooks": hooks}, args=tools, approve=True)
    assert sorted((tmp_path / "log_event.py.log").read_text().splitlines()) == [
        *(f"PostToolUse {tool}" for tool in ("Bash", "Glob", "Read")),
        "PostToolUseFailure Bash",
        *(f"PreToolUse {tool}" for tool in ("Agent", "Bash", "Bash", "Glob", "Read", "Write")),
        "SessionStart",
        "SubagentStart",
        "SubagentStop",
        "UserPromptSubmit",
    ]


@pytest.mark.parametrize("scopes", [["user"], ["project"], ["user", "project"]], ids="+".join)
def test_after_init_git_status_is_compacted_once(home, project, scopes):
    (project / "new.txt").touch()
    for scope in scopes:
        run("init", *(["--project"] if scope == "project" else []))
    (result,) = drive(project, [bash("git status")], home=home).results
    assert result.permission == "allowed"
    assert "new.txt" in result.text
    assert "git add" not in result.text
    lines = (home / ".local/share/cavefilter/history.jsonl").read_text().split("\n")
    rows = [json.loads(line) for line in lines if line]
    assert [row["name"] for row in rows if row["kind"] == "run"] == ["git status"]


def test_bash_still_works_once_the_launcher_is_gone(home, project, launcher):
    run("init")
    launcher.unlink()
    (result,) = drive(project, [bash("echo hello")], home=home).results
    assert (result.text, result.is_error) == ("hello", False)
