import json
import os
import subprocess
import sys

from cavefilter.agents import process

PRINT = "import json; from cavefilter.agents.process import *; print(json.dumps(agent_arguments()))"


def test_an_agents_arguments_are_found_whole_behind_a_shell(tmp_path):
    (tmp_path / "hook.py").write_text(PRINT)
    hook = f'"{sys.executable}" hook.py hook gemini && exit'
    agent = f"import subprocess; subprocess.run({hook!r}, shell=True)"
    flags = ["--policy", "/Library/Application Support/a b.toml", "", 'say "é"']

    printed = subprocess.check_output([sys.executable, "-c", agent, *flags], cwd=tmp_path)

    assert json.loads(printed)[-4:] == flags


def test_arguments_that_cannot_be_read_are_unknown_rather_than_none(monkeypatch):
    monkeypatch.setattr(os, "getppid", lambda: 2**31 - 3)

    assert process.agent_arguments() is None


def test_flags_in_each_spelling(monkeypatch):
    words = ["codex", "exec", "-c", "a=1", "-cb=2", "-c=c=3", "--config=d=4", "e f", "--yolo"]
    monkeypatch.setattr(process, "agent_arguments", lambda: words)

    assert process.flag_values("-c", "--config") == ["a=1", "b=2", "c=3", "d=4", "e f"]
    assert process.agent_flags()["--yolo"] == []


def test_the_macos_layout_of_arguments():
    data = (3).to_bytes(4, sys.byteorder) + b"/bin/claude\0\0\0claude\0a b\0\0KEY=secret\0"

    assert process.in_procargs(data) == ["claude", "a b", ""]
    assert process.in_procargs(b"") == process.in_procargs(data[:22]) == []
