import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cavefilter
from cavefilter.agents.claude_code import setup
from cavefilter.install import launcher as module
from tests.support.product import run

pytestmark = pytest.mark.posix("the launcher is a script with a #! line")
HEAVY = {"click", "rich", "tiktoken", "re", "json", "subprocess", "typing", "site"}


def event(name, command, project, **fields):
    return json.dumps(
        {
            "hook_event_name": name,
            "session_id": "s",
            "tool_use_id": "toolu_1",
            "cwd": str(project),
            "permission_mode": "default",
            "tool_name": "Bash",
            "tool_input": {"command": command},
            **fields,
        }
    ).encode()


def traced(launcher, *args, stdin=b"", env=None):
    """The launcher's output, and the modules that it loaded."""
    argv = [sys.executable, "-IS", "-X", "importtime", launcher, *args]
    environment = {**os.environ, **(env or {})}
    done = subprocess.run(argv, input=stdin, capture_output=True, check=True, env=environment)
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "cavefilter.__main__" in modules
    return done.stdout, modules


def test_git_status_and_echo_load_nothing_heavy(launcher, project):
    run("init")
    (project / "new.txt").touch()
    run("hook", stdin=event("PreToolUse", "ls -l", project))  # the first call tidies the store
    reply, modules = traced(launcher, "hook", stdin=event("PreToolUse", "git status", project))
    assert f"{launcher} git status".encode() in reply
    assert not modules & HEAVY
    output, modules = traced(launcher, "git", "status", env={"CAVEFILTER_CALL": "c.120000.10"})
    assert b"new.txt" in output
    assert b"git add" not in output
    assert not modules & HEAVY
    for name in ("PreToolUse", "PostToolUse"):
        stdin = event(name, "echo hello", project, tool_response={"stdout": "hello", "stderr": ""})
        assert not traced(launcher, "hook", stdin=stdin)[1] & HEAVY


def test_the_launcher_needs_no_path_and_ignores_the_projects_modules(launcher, project):
    run("init")
    for name in ("cavefilter", "click", "select"):
        (project / f"{name}.py").write_text("raise SystemExit(9)")
    environment = {"HOME": os.environ["HOME"], "PATH": "", "PYTHONPATH": str(project)}
    output = subprocess.check_output([launcher, "--version"], env=environment)
    assert output.decode() == f"cavefilter {cavefilter.__version__}\n"


@pytest.mark.parametrize("folder", ["a b", "long" * 40, "it's \"$odd\" \\N `x` '''é"])
@pytest.mark.parametrize("is_link", [True, False])
def test_an_interpreter_at_an_awkward_path(tmp_path, monkeypatch, launcher, folder, is_link):
    python = tmp_path / folder / "python"
    python.parent.mkdir()
    if is_link:
        python.symlink_to(os.path.realpath(sys.executable))
    else:
        python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    module.write()
    assert launcher.read_text().startswith("#!/bin/sh") is not is_link
    assert subprocess.check_output([launcher, "printf", "<%s>", "a b", ""]) == b"<a b><>"


@pytest.mark.parametrize("gone", ["package", "one module", "interpreter", "launcher"])
def test_the_hook_never_blocks_once_something_is_removed(
    tmp_path, monkeypatch, launcher, project, gone
):
    package = tmp_path / "site" / "cavefilter"
    shutil.copytree(Path(cavefilter.__file__).parent, package)
    python = tmp_path / "python"
    python.symlink_to(os.path.realpath(sys.executable))
    monkeypatch.setattr(sys, "executable", str(python))
    for imported in (cavefilter, module.click):
        monkeypatch.setattr(imported, "__path__", [str(package)])
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "my data"))
    module.write()
    without_others = {**os.environ, "PATH": "/usr/bin:/bin"}

    def hook():
        stdin = event("PreToolUse", "git status", project)
        command = setup.personal_entry(setup.screen.BEFORE, "")
        return subprocess.run(command, shell=True, input=stdin, stdout=-1, env=without_others)

    assert b"updatedInput" in hook().stdout
    if gone == "package":
        shutil.rmtree(package)
    else:
        single = {"one module": package / "hook/events.py", "interpreter": python}
        single.get(gone, module.path()).unlink()
    done = hook()
    assert (done.returncode, done.stdout) == (0, b"")
