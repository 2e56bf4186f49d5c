import os
import re
import subprocess
import sys

import pytest

from cavefilter.base.subcommands import SUBCOMMANDS
from tests.support.product import run


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_every_command_has_help_with_an_example(name):
    done = run(name, "--help")
    assert done.returncode == 0
    assert re.search(rf"(?m)^\s+(?:.*\| )?cavefilter {name}\b", done.stdout.decode())


def test_the_list_of_commands_cuts_no_description_short():
    commands = run("--help", env={"COLUMNS": "80"}).stdout.decode().partition("Everyday:")[2]
    assert sorted(re.findall(r"(?m)^  (\w+)", commands)) == sorted(SUBCOMMANDS)
    assert "..." not in commands


@pytest.mark.parametrize(("typed", "offered"), [("ga", "gain"), ("gain --cs", "--csv")])
def test_completion(typed, offered):
    words = {"COMP_WORDS": f"cavefilter {typed}", "COMP_CWORD": str(len(typed.split()))}
    done = run(env={"_CAVEFILTER_COMPLETE": "bash_complete", **words})
    assert done.stdout.decode() == f"plain,{offered}\n"


def test_only_the_posix_wrapper_needs_a_module_that_windows_lacks():
    code = """
import importlib, pkgutil, sys
import aiohttp.web, anthropic, cavefilter, click, rich.console
sys.modules.update(dict.fromkeys("fcntl grp pty pwd resource termios tty".split()))
sys.platform = "win32"
for module in pkgutil.walk_packages(cavefilter.__path__, "cavefilter."):
    try:
        importlib.import_module(module.name)
    except ImportError:
        print(module.name)
"""
    failing = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert failing == [f"cavefilter.wrapper.{name}" for name in ("capture", "outlets")]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["gain", "config", "filters"])
def test_a_full_disk_behind_stdout_gives_one_line(name):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([sys.executable, "-m", "cavefilter", name], stdout=full, stderr=-1)
    assert (done.returncode, done.stderr) == (1, b"Error: No space left on device\n")
