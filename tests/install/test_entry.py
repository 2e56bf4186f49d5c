"""An installed hook finds a working cavefilter on any machine, or else says nothing."""

import json
import os
import shutil
import subprocess

import pytest

from cavefilter.model import entry
from tests.support.client import bash, drive
from tests.support.product import CAVEFILTER, run

pytestmark = pytest.mark.posix("runs the entries in sh")
SYSTEM_PATH = "/usr/bin:/bin"
SHELLS = [shell for shell in ("dash", "bash", "zsh") if shutil.which(shell)] or ["sh"]
HITS = "".join(
    f"src/module_{n // 50}.py:{n + 1}:    total_{n} = compute({n})\n" for n in range(450)
)


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(body)
    path.chmod(0o755)


def replies(settings, project, shell="sh", **env):
    """What the handlers for Bash answer before and after a search."""
    found = []
    for name in ("PreToolUse", "PostToolUse"):
        event = {
            "hook_event_name": name,
            "session_id": "s",
            "tool_use_id": name,
            "cwd": str(project),
            "permission_mode": "default",
            "tool_name": "Bash",
            "tool_input": {"command": "git status" if name == "PreToolUse" else "grep -rn c src"},
            "tool_response": {"stdout": HITS, "stderr": ""},
        }
        command = json.loads(settings.read_text())["hooks"][name][0]["hooks"][0]["command"]
        done = subprocess.run(
            [shutil.which(shell), "-c", command],
            input=json.dumps(event).encode(),
            env={"HOME": os.environ["HOME"], "PATH": SYSTEM_PATH, **env},
            capture_output=True,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        found += [*json.loads(done.stdout)["hookSpecificOutput"]] if done.stdout else []
    return [key for key in found if key.startswith("updated")]


WORKING = ["updatedInput", "updatedToolOutput"]
BREAKAGES = {
    "gone": lambda path: path.unlink(),
    "not executable": lambda path: path.chmod(0o600),
    "no Python": lambda path: script(path, "#!/no/such/python -IS\n"),
    "no package": lambda path: script(path, path.read_text().replace("sys.path +=", "_ =")),
    "noisy": lambda path: script(path, "#!/bin/sh\necho out; echo err >&2; exit 2\n"),
    "killed": lambda path: script(path, "#!/bin/sh\nkill -KILL $$\n"),
}


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_a_broken_launcher_gives_way_to_another_install_or_to_silence(
    home, settings, launcher, project, breakage
):
    run("init")
    BREAKAGES[breakage](launcher)
    for shell in SHELLS:
        assert replies(settings, project, shell) == []
    assert (
        replies(settings, project, PATH=f"{os.path.dirname(CAVEFILTER)}:{SYSTEM_PATH}") == WORKING
    )
    script(home / ".local/bin/cavefilter", f'#!/bin/sh\nexec "{CAVEFILTER}" "$@"\n')
    assert replies(settings, project) == WORKING


def test_the_entries_are_the_same_on_every_machine(home, settings, project, tmp_path):
    run("init")
    other = {"HOME": str(tmp_path / "it's other"), "XDG_DATA_HOME": str(tmp_path / "my data")}
    run("init", env=other)
    assert (tmp_path / "it's other/.claude/settings.json").read_text() == settings.read_text()
    assert replies(settings, project, **other) == WORKING
    assert run("doctor", env=other).returncode == 0
    assert replies(settings, project, XDG_DATA_HOME=str(tmp_path / "set later")) == WORKING


def test_with_nothing_installed_the_whole_event_is_still_read(tmp_path):
    argv = ["sh", "-c", entry.command()]
    with subprocess.Popen(argv, stdin=-1, env={"HOME": tmp_path, "PATH": SYSTEM_PATH}) as hook:
        hook.stdin.write(bytes(1 << 20))
    assert hook.returncode == 0


@pytest.mark.parametrize("flag", [[], ["--shared"]])
def test_a_live_mod_spares_the_start_of_any_script(settings, launcher, project, flag):
    run("init", *flag)
    path = project / ".claude/settings.json" if flag else settings
    for name in ("before", "cavefilter"):
        script(launcher.parent / "screen" / name, f"#!/bin/sh\ntouch {project}/{name}\n")
    live = {"CAVEFILTER_MOD": "7", "CLAUDE_PID": "7", "CLAUDE_PROJECT_DIR": str(project)}
    replies(path, project, **live, CAVEFILTER_MOD_REWRITES="6")
    assert ((project / "before").exists(), (project / "cavefilter").exists()) == (True, False)


def test_an_entry_names_its_agent(launcher):
    script(launcher, '#!/bin/sh\necho "$@"\n')
    assert subprocess.check_output(entry.command("codex"), shell=True) == b"hook codex"


@pytest.mark.parametrize("args", [["anything"], ["--bad", "x"], [""], ["--"]])
def test_hook_with_any_arguments_exits_0_in_silence(args):
    done = run("hook", *args)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_hook_still_has_help():
    assert b"Usage: cavefilter hook" in run("hook", "--help").stdout


def test_entries_of_the_first_release_work_until_init_replaces_them(settings, launcher, project):
    run("init")
    current = json.loads(settings.read_text())
    old = json.loads(settings.read_text())
    for group in (group for groups in old["hooks"].values() for group in groups):
        is_screen = "/screen/" in group["hooks"][0]["command"]
        start = launcher.parent / "screen/cavefilter" if is_screen else launcher
        group["hooks"][0]["command"] = f"{start} hook"
    settings.write_text(json.dumps(old))
    assert replies(settings, project) == WORKING
    BREAKAGES["no package"](launcher)
    assert replies(settings, project) == []
    run("init")
    assert json.loads(settings.read_text()) == current


@pytest.mark.parametrize("installed", [True, False])
def test_synced_settings_under_the_client(home, settings, project, tmp_path, installed):
    run("init", env={"HOME": str(tmp_path / "first")})
    shutil.move(tmp_path / "first/.claude/settings.json", settings)
    shutil.rmtree(tmp_path / "first")
    if installed:
        (home / ".local/bin").mkdir(parents=True)
        (home / ".local/bin/cavefilter").symlink_to(CAVEFILTER)
    (project / "new.txt").touch()
    (result,) = drive(project, [bash("git status")], home=home, env={"PATH": SYSTEM_PATH}).results
    assert (result.permission, "git add" not in result.text) == ("allowed", installed)
    transcript = "".join(log.read_text() for log in home.glob(".claude/projects/**/*.jsonl"))
    assert "new.txt" in transcript
    assert "hook_non_blocking_error" not in transcript
