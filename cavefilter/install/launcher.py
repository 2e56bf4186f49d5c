"""Writes the script that hooks and rewritten commands start. It skips `site`, and needs no PATH."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import click

import cavefilter
from cavefilter import agents
from cavefilter.base import places
from cavefilter.base.durable import replace_file
from cavefilter.model import entry

# Older Linux kernels cut the `#!` line here.
_LONGEST_SHEBANG = 127
# Valid both in the shell's double quotes and in a Python string.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "'": '"\\\'"', "$": "\"'$'\"", "`": "\"'`'\""})
# It names our Python for those who cannot run a script: PowerShell, and the mod on Windows.
_PYTHON_FILE = "python"
_HEADER = "# cavefilter launcher, format 2. `cavefilter init` writes this file."
# Short, because Python compiles it on every start. Once the package is gone, a hook fails only
# under an entry that hides the failure and tries another install.
_BODY = """\
import os, sys
sys.executable = {python}
sys.path += {folders}
try:
    from cavefilter.__main__ import main
except Exception:
    is_hook = sys.argv[1:2] == ["hook"]
    sys.exit({variable} in os.environ if is_hook else "cavefilter is no longer installed")
status = main()
if sys.stdout:
    sys.stdout.flush()
os._exit(status)  # tearing the interpreter down would take milliseconds
"""


def path() -> Path:
    return Path(places.launcher())


def _files() -> dict[Path, bytes]:
    """Return the launcher, the scripts in front of it, and the file that names our Python."""
    folder = path().parent
    parts = filter(None, (agents.part(agent, "setup.screen") for agent in agents.PACKAGES))
    screens = {folder / name: text for part in parts for name, text in part.SCRIPTS.items()}
    named = {folder / _PYTHON_FILE: os.fsencode(_interpreter()) + b"\n"}
    if os.name == "nt":  # Git Bash runs these. There stdin closes late, so a screen would wait
        python = places.quote(Path(sys.executable).as_posix())
        source = f'#!/bin/sh\n{_HEADER}\nexec {python} -P -m cavefilter "$@"\n'.encode()
        return dict.fromkeys([*screens, path()], source) | named
    return screens | {path(): _source()} | named


def _source() -> bytes:
    # Click's folder too, because -I hides a `pip install --user` from `site`.
    folders = dict.fromkeys(str(Path(module.__path__[0]).parent) for module in (cavefilter, click))
    python = _interpreter()
    body = _BODY.format(
        python=ascii(python), folders=ascii(list(folders)), variable=ascii(entry.VARIABLE)
    )
    return os.fsencode(f"{_opening(python)}\n{_HEADER}\n{body}")


def is_current() -> bool:
    try:
        return all(
            file.read_bytes() == content and (file.name == _PYTHON_FILE or os.access(file, os.X_OK))
            for file, content in _files().items()
        )
    except OSError:
        return False


def write() -> None:
    for file, content in _files().items():
        replace_file(file, content, 0o600 if file.name == _PYTHON_FILE else 0o700)


def exists() -> bool:
    return any(file.exists() for file in _files())


def remove() -> None:
    for file in _files():
        file.unlink(missing_ok=True)
        with suppress(OSError):
            file.parent.rmdir()


def _interpreter() -> str:
    """Return one spelling, whether we were started as `python`, `python3` or `python3.12`."""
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
