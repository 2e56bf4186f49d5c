"""Runs the installed cavefilter as a user would."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

CAVEFILTER = str(
    Path(sysconfig.get_path("scripts"), "cavefilter" + sysconfig.get_config_var("EXE"))
)
# For shell text, as the checkout's path may have a space.
QUOTED_PYTHON = shlex.quote(Path(sys.executable).as_posix())


def run(*args, stdin=b"", cwd=None, env=None, **options):
    """Output comes back as bytes. `env` adds to the test's own environment."""
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    environment = {**os.environ, **(env or {})}
    argv = [CAVEFILTER, *map(os.fspath, args)]
    return subprocess.run(argv, input=stdin, cwd=cwd, env=environment, timeout=120, **options)


def hook(event, **options):
    """The hook's whole reply to `event`, or {} if it says nothing."""
    done = run("hook", stdin=json.dumps(event).encode(), **options)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout or "{}")


def write_config(text):
    path = Path.home() / ".config" / "cavefilter" / "config.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def git(cwd, *args, check=True):
    if not shutil.which("git"):  # as under wine; scripts/setup insists on it
        pytest.skip("needs git on PATH")
    return subprocess.run(["git", *args], cwd=cwd, check=check, capture_output=True).stdout
