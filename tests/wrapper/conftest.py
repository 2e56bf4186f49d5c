import os
import subprocess

import pytest

from tests.support.product import CAVEFILTER, git


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Puts a script on PATH as `make`, a program whose output the wrapper holds."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)

    def write(body, shebang="#!/bin/sh\n"):
        path = folder / "make"
        path.write_text(shebang + body + "\n")
        path.chmod(0o755)
        return path

    return write


@pytest.fixture
def start():
    """Starts cavefilter without waiting, and kills whatever is left of it after the test."""
    started = []

    def popen(*args, env=None, **options):
        options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("stdout", subprocess.PIPE)
        options.setdefault("stderr", subprocess.STDOUT)
        environment = {**os.environ, **(env or {})}
        started.append(
            subprocess.Popen(
                [CAVEFILTER, *args], env=environment, start_new_session=True, bufsize=0, **options
            )
        )
        return started[-1]

    yield popen
    for process in started:
        with process:
            try:
                os.killpg(process.pid, 9)
            except OSError:
                pass


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """A git repository with a changed and an untracked file, as the working folder."""
    folder = tmp_path / "project"
    folder.mkdir()
    git(folder, "init", "-q", "-b", "main")
    (folder / "app.py").write_text("one\n")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    (folder / "app.py").write_text("two\n")
    (folder / "notes.txt").write_text("")
    monkeypatch.chdir(folder)
    return folder
