import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.wrapper.waiting import wait_until

pytestmark = pytest.mark.windows("tests job objects and self-deleting files")


def test_the_program_ends_with_a_terminated_wrapper():
    program = "import time; print('ready', flush=True); time.sleep(60); print('survived')"
    argv = [sys.executable, "-m", "cavefilter", "--no-compact", sys.executable, "-c", program]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as wrapper:
        assert wrapper.stdout.readline().strip() == b"ready"
        wrapper.kill()
        assert wrapper.stdout.read() == b""


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Puts a Python script on PATH as `make`, with temporary files in `temp`."""
    (tmp_path / "make.cmd").write_text(f'@"{sys.executable}" "{tmp_path / "make.py"}"', "utf-8")
    (tmp_path / "temp").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path};{os.environ['PATH']}")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    monkeypatch.chdir(tmp_path)
    return lambda script: (tmp_path / "make.py").write_text(script, "utf-8")


@pytest.mark.parametrize("lines", [500, 30_000])
def test_held_output_is_compacted_and_leaves_no_file(make, lines):
    make(f"for n in range({lines}): print(f'\\x1b[32m2026-01-01 10:00:00 INFO step {{n}}\\x1b[0m')")
    done = subprocess.run([sys.executable, "-m", "cavefilter", "make"], capture_output=True)
    assert (b"step 0" in done.stdout, b"\x1b" in done.stdout) == (True, False)
    assert os.listdir("temp") == []


def test_a_terminated_wrapper_leaves_no_file(make):
    waiting = "while not os.path.exists('go'): time.sleep(.05)"
    make(f"import os, time\nopen('started', 'w').close()\n{waiting}\nos.remove('started')")
    with subprocess.Popen([sys.executable, "-m", "cavefilter", "make"]) as wrapper:
        wait_until(Path("started").exists)
        assert os.listdir("temp")
        wrapper.kill()
    Path("go").touch()
    wait_until(lambda: not (os.listdir("temp") or Path("started").exists()))
