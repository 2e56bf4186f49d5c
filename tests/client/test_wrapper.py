"""Under each real client, a prefix that the model types leaves files and pipes raw."""

import shlex

import pytest

from tests.support import agents
from tests.support.client import bash, drive
from tests.support.conversation import recall_id
from tests.support.product import CAVEFILTER, git, run

OURS = shlex.quote(CAVEFILTER)
OTHERS = ["codex", "gemini", "copilot", "opencode"]


@pytest.fixture
def project(tmp_path):
    git(tmp_path, "init", "-q")
    (tmp_path / "app.py").write_text("".join(f"x{n} = 1\n" for n in range(900)))
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-qm", "Start")
    (tmp_path / "app.py").write_text("".join(f"x{n} = 1  # TODO\n" for n in range(900)))
    return tmp_path


def commands_and_files(project):
    """Commands that save what cavefilter prints, and what each file must then hold."""
    log = "".join(f"2026-01-01 10:00:00 INFO request {n} served\n" for n in range(3000)).encode()
    key = recall_id(run("pipe", stdin=log).stdout.decode())
    (project / "save.js").write_text(
        f"const text = require('child_process').execFileSync(process.argv[2], ['recall', '{key}']);"
        "require('fs').writeFileSync('spawned', text);"
    )
    commands = [
        f"{OURS} git diff > x.patch",
        f"{OURS} grep -rn TODO app.py | wc -l | tr -d ' ' > count",
        f"{OURS} recall {key} > redirected",
        f"{OURS} recall {key} | cat > piped",
        f"node save.js {OURS}",
    ]
    files = {"x.patch": git(project, "diff"), "count": b"900\n"}
    return commands, files | dict.fromkeys(["redirected", "piped", "spawned"], log)


def test_inside_a_shell_on_claude_code(home, project):
    commands, files = commands_and_files(project)
    run("init")
    calls = [bash(f"sh -c {shlex.quote(command)}") for command in commands]
    env = {"PATH": agents.SYSTEM_PATH}
    drive(project, calls, home=home, args=["--allowedTools", "Bash"], env=env)
    assert {name: (project / name).read_bytes() for name in files} == files


@pytest.mark.agents
@pytest.mark.parametrize("agent", OTHERS)
def test_on_the_other_agents(home, project, agent):
    commands, files = commands_and_files(project)
    agents.drive(agent, project, commands, home=home)
    assert {name: (project / name).read_bytes() for name in files} == files
