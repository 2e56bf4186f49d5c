"""The script that hooks and rewritten commands start. It skips `site`, and needs no PATH."""

import os
import sys
from pathlib import Path

import click

import cavefilter
from cavefilter import places
from cavefilter.install.settings import replace_file

# Older Linux kernels cut the `#!` line here.
_LONGEST_SHEBANG = 127
# Valid both in the shell's double quotes and in a Python string.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "'": '"\\\'"', "$": "\"'$'\"", "`": "\"'`'\""})
_HEADER = "# cavefilter launcher, format 1. `cavefilter init` writes this file."
# Short, because Python compiles it on every start. Once the package is gone, a hook says nothing.
_BODY = """\
import os, sys
sys.executable = {python}
sys.path += {folders}
try:
    from cavefilter.__main__ import main
except ImportError:
    sys.exit(0 if sys.argv[1:] == ["hook"] else "cavefilter is no longer installed")
status = main()
if sys.stdout:
    sys.stdout.flush()
os._exit(status)  # tearing the interpreter down would take milliseconds
"""


def path() -> Path:
    return Path(places.data_dir(), "bin", "cavefilter")


def is_used() -> bool:
    """Windows has no `#!`, and `python FILE` would exit 2, blocking Bash, if the file went."""
    return os.name != "nt"


def command() -> str:
    """The shell text that hooks start us with."""
    if is_used():
        return f"{places.quote(str(path().parent))}/{path().name}"
    return f"{places.quote(Path(sys.executable).as_posix())} -P -m cavefilter"


def source() -> bytes:
    # Click's folder too, because -I hides a `pip install --user` from `site`.
    folders = dict.fromkeys(str(Path(module.__path__[0]).parent) for module in (cavefilter, click))
    python = _interpreter()
    body = _BODY.format(python=ascii(python), folders=ascii(list(folders)))
    return os.fsencode(f"{_opening(python)}\n{_HEADER}\n{body}")


def is_current() -> bool:
    try:
        return path().read_bytes() == source() and os.access(path(), os.X_OK)
    except OSError:
        return False


def write() -> None:
    replace_file(path(), source(), 0o700)


def _interpreter() -> str:
    """One spelling, whether we were started as `python`, `python3` or `python3.12`."""
    plain = Path(sys.executable).with_name("python")
    in_venv = plain.parent.with_name("pyvenv.cfg").exists()
    return str(plain) if in_venv and plain.exists() else sys.executable


def _opening(python: str) -> str:
    # A virtual environment's interpreter is a link, whose target may have a plainer path.
    for candidate in (python, os.path.realpath(python)):
        line = f"#!{candidate} -IS"
        fits = len(os.fsencode(line)) <= _LONGEST_SHEBANG and candidate.isprintable()
        if fits and " " not in candidate:
            return line
    # To sh the second line is a command, and to Python the start of a string.
    quoted = python.translate(_ESCAPES)
    return f"""#!/bin/sh\n'''exec' "{quoted}" -IS "$0" "$@"\n'''"""
