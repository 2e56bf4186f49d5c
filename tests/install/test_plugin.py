import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from plugin import generate
from tests.prose.events import event
from tests.support.product import CAVEFILTER

pytestmark = pytest.mark.posix("runs the plugin's sh script")
START = generate.ROOT / "plugin" / "cavefilter"
SWITCH = json.dumps(event("UserPromptSubmit", prompt="/cavefilter:terse lite")).encode()


def start(path, *args, stdin=b""):
    environment = {"HOME": os.environ["HOME"], "PATH": str(path)}
    return subprocess.run([START, *args], input=stdin, env=environment, capture_output=True)


def test_the_committed_plugin_is_current():
    committed = [*generate.ROOT.glob("plugin/**/*.md"), *generate.ROOT.glob("*plugin/*.json")]
    found = {path.relative_to(generate.ROOT).as_posix(): path.read_text() for path in committed}
    assert found == generate.files(), "run: python plugin/generate.py"


@pytest.mark.parametrize("broken", [None, "cavefilter", "python3"])
def test_a_hook_never_blocks(tmp_path, broken):
    if broken:
        (tmp_path / broken).write_text("#!/bin/sh\necho broken >&2\nexit 2\n")
        (tmp_path / broken).chmod(0o755)
    done = start(f"{tmp_path}:{START.parent}", "hook", stdin=SWITCH)
    assert (done.returncode, done.stderr) == (0, b"")
    # A Python in one of the usual folders may have answered.
    assert not done.stdout or "hookSpecificOutput" in json.loads(done.stdout)


@pytest.mark.parametrize(("name", "program"), [("cavefilter", CAVEFILTER), ("python3.27", None)])
def test_either_the_package_or_python_is_enough(tmp_path, name, program):
    (tmp_path / name).symlink_to(program or os.path.realpath(sys.executable))
    assert b"Terse mode: lite" in start(tmp_path, "hook", stdin=SWITCH).stdout


def test_a_cut_can_be_recalled_with_python_alone(tmp_path):
    (tmp_path / "python3").symlink_to(os.path.realpath(sys.executable))
    output = "".join(f"src/part{n}/file{n}.py:{n}:value = lookup({n * n})\n" for n in range(700))
    call = {"tool_name": "Bash", "tool_input": {"command": "grep -rn lookup src"}}
    call |= {"tool_use_id": "t", "permission_mode": "default", "cwd": str(tmp_path)}
    sent = event("PostToolUse", **call, tool_response={"stdout": output[:29_000], "stderr": ""})
    shown = start(tmp_path, "hook", stdin=json.dumps(sent).encode()).stdout.decode()
    program, key = re.search(r"full output: (.+?) recall (\w+)", shown).groups()
    assert shlex.split(program) == [str(START)]
    assert start(tmp_path, "recall", key).stdout.decode() == output[:29_000]
    narrowed = start(tmp_path, "recall", key, "--lines", "2-4", "--grep", "file[02]").stdout
    assert narrowed.endswith(b"lookup(4)\n") and narrowed.count(b"\n") == 1
    assert start(tmp_path, "recall", "0" * 8).returncode == 1


def test_the_mods_child_answers_with_python_alone(tmp_path):
    (tmp_path / "python3").symlink_to(os.path.realpath(sys.executable))
    assert "protocol" in json.loads(
        start(tmp_path, "--serve-mod", stdin=b'{"op":"hello"}\n').stdout
    )
