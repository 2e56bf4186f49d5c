"""Starts a program as a shell would, and ends as it ended."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import errno
import os
import sys

from cavefilter.base.files import read_bytes
from cavefilter.model import ticket

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import TypeVar

    Started = TypeVar("Started")

NOT_FOUND = 127
NOT_EXECUTABLE = 126
# Python ignores these, and a child would inherit that.
_IGNORED_BY_PYTHON = ("SIGPIPE", "SIGXFSZ")
# In the C locale, Python overwrites LC_CTYPE with one of these (PEP 538).
_COERCED = ("C.UTF-8", "C.utf8", "UTF-8")
_INITIAL_ENVIRONMENT = "/proc/self/environ"


class CannotRun(Exception):
    def __init__(self, program: str, reason: str, status: int) -> None:
        super().__init__(f"{program}: {reason}")
        self.status = status


def callers_environment() -> dict[str, str]:
    """Our environment without the hook's ticket, and without what Python's start-up did to it."""
    environment = {name: value for name, value in os.environ.items() if name}
    environment.pop(ticket.VARIABLE, None)
    if environment.get("LC_CTYPE") in _COERCED:
        original = _original_ctype(environment)
        if original is None:
            del environment["LC_CTYPE"]
        else:
            environment["LC_CTYPE"] = original
    return environment


def _original_ctype(environment: dict[str, str]) -> str | None:
    if initial := read_bytes(_INITIAL_ENVIRONMENT):
        entries = (entry for entry in initial.split(b"\0") if entry.startswith(b"LC_CTYPE="))
        return next((os.fsdecode(entry.partition(b"=")[2]) for entry in entries), None)
    # Without /proc: the C locale also turns on UTF-8 mode, which gives the coercion away.
    # From Python 3.15 on that mode is the default, and keeping the value does the least harm.
    asked_for_utf8 = "PYTHONUTF8" in environment and not sys.flags.ignore_environment
    is_telling = sys.version_info < (3, 15) and not asked_for_utf8
    coerced = is_telling and sys.flags.utf8_mode and not environment.get("LC_ALL")
    return None if coerced else environment["LC_CTYPE"]


def replace(argv: list[str], environment: dict[str, str]) -> int:
    """Become the program. Returns only by raising CannotRun."""
    for name in _IGNORED_BY_PYTHON:
        _signal.signal(getattr(_signal, name), _signal.SIG_DFL)
    return _start(argv, lambda path, words: os.execve(path, words, environment))


def spawn(
    argv: list[str], environment: dict[str, str], descriptors: dict[int, int], mask: Iterable[int]
) -> int:
    """Start the program and return its pid. `descriptors` maps the child's numbers to ours."""
    actions = [(os.POSIX_SPAWN_DUP2, ours, theirs) for theirs, ours in descriptors.items()]
    defaults = [getattr(_signal, name) for name in _IGNORED_BY_PYTHON]
    return _start(
        argv,
        lambda path, words: os.posix_spawn(
            path, words, environment, file_actions=actions, setsigdef=defaults, setsigmask=mask
        ),
    )


def die_by(number: int) -> int:
    """End by a signal, so that the caller sees what it would have seen without us."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core would replace the child's
    if number != _signal.SIGKILL:
        _signal.signal(number, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [number])
    os.kill(os.getpid(), number)
    return 128 + number  # a container's first process survives its own signals


def _start(argv: list[str], start: Callable[[str, list[str]], Started]) -> Started:
    path = _find(argv[0])
    try:
        try:
            return start(path, argv)
        except OSError as error:
            if error.errno != errno.ENOEXEC or _is_binary(path):
                raise
            return start("/bin/sh", ["sh", "--", path, *argv[1:]])
    except FileNotFoundError:
        reason = "its interpreter was not found" if os.path.exists(path) else "no such file"
        raise CannotRun(argv[0], reason, NOT_FOUND) from None
    except OSError as error:
        reason = os.strerror(errno.EISDIR if os.path.isdir(path) else error.errno or 0)
        raise CannotRun(argv[0], reason.lower(), NOT_EXECUTABLE) from None


def _find(program: str) -> str:
    if "/" in program:
        return program
    not_executable = ""
    for folder in os.environ.get("PATH", os.defpath).split(":"):
        path = os.path.join(folder or ".", program)
        if os.path.isfile(path):
            if os.access(path, os.X_OK):
                return path
            not_executable = not_executable or path
    if not not_executable:
        raise CannotRun(program, "command not found", NOT_FOUND)
    return not_executable


def _is_binary(path: str) -> bool:
    with open(path, "rb") as file:
        line = file.readline(128)
    return b"\0" in line or line.startswith(b"\x7fELF")
