"""Starts a program as a shell would, forwards signals to it, and exits the way that it did."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import errno
import os
import sys

from cavefilter.base.files import read_bytes
from cavefilter.model import ticket

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

NOT_FOUND = 127
NOT_EXECUTABLE = 126
# Python ignores these, and a child would inherit that.
_IGNORED_BY_PYTHON = ("SIGPIPE", "SIGXFSZ")
# In the C locale, Python overwrites LC_CTYPE with one of these (PEP 538).
_COERCED = ("C.UTF-8", "C.utf8", "UTF-8")
_INITIAL_ENVIRONMENT = "/proc/self/environ"
_FORWARDED = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM")


class CannotRun(Exception):
    def __init__(self, program: str, reason: str, status: int) -> None:
        super().__init__(f"{program}: {reason}")
        self.status = status


class Interrupted(BaseException):
    """A signal came after the command had ended. Not an Exception, which the engine would catch."""

    def __init__(self, number: int) -> None:
        self.number = number


class Child:
    """A running program. Each signal that is sent to us reaches it exactly once."""

    def __init__(
        self, argv: list[str], variables: dict[str, str], redirects: dict[int, int]
    ) -> None:
        """Starts the program, as `spawn` does. If this raises, it has not run."""
        # Its exit status, or minus the signal that ended it.
        self.status: int | None = None
        self.signals: list[int] = []
        self._interrupting = False
        # Readable whenever a signal has come, or the child has ended.
        self._wakeup, writer = os.pipe()
        os.set_blocking(writer, False)
        _signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        _signal.signal(_signal.SIGCHLD, lambda number, frame: None)
        numbers = [getattr(_signal, name) for name in _FORWARDED]
        # What the caller ignores (nohup) stays ignored, for the child too.
        handled = [n for n in numbers if _signal.getsignal(n) != _signal.SIG_IGN]
        # Ctrl-C reaches the child directly, and many tools take a second one as "abort now".
        # Only a blocked signal tells who sent it, so at a terminal these two are polled.
        self._keyboard = [n for n in (_signal.SIGINT, _signal.SIGQUIT) if n in handled]
        can_poll = hasattr(_signal, "sigtimedwait") and _in_foreground()
        self._polled = self._keyboard if can_poll else []
        # Until there is a child to pass them to, signals wait.
        callers_mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, handled)
        try:
            self.pid = spawn(argv, variables, redirects, callers_mask)
        except Exception:
            _signal.pthread_sigmask(_signal.SIG_SETMASK, callers_mask)  # it would outlast an exec
            raise
        for number in handled:
            _signal.signal(number, self._handle)
        _signal.pthread_sigmask(_signal.SIG_SETMASK, self._polled)

    def wait(
        self, seconds: float, readers: Sequence[int] = (), writers: Sequence[int] = ()
    ) -> list[int]:
        """Wait for a ready descriptor, a signal or the child's exit, and return those ready."""
        import select  # a program that replaces us never needs it

        readable, writable, _ = select.select([self._wakeup, *readers], writers, [], seconds)
        if self._wakeup in readable:
            os.read(self._wakeup, 4096)
            readable.remove(self._wakeup)
        self._poll_keyboard()
        return readable + writable

    def poll(self, follows_stops: bool = False) -> int | None:
        """Update and return `status`. With `follows_stops`, we suspend whenever the child does."""
        pid, status = os.waitpid(self.pid, os.WNOHANG | (os.WUNTRACED if follows_stops else 0))
        if pid and os.WIFSTOPPED(status):
            _signal.raise_signal(_signal.SIGTSTP)
            os.kill(pid, _signal.SIGCONT)
        elif pid:
            self.status = os.waitstatus_to_exitcode(status)
            self._poll_keyboard()
            self._polled = []
            _signal.pthread_sigmask(_signal.SIG_SETMASK, [])
        return self.status

    def interrupt_within(self, seconds: float) -> None:
        """Raise Interrupted at the next signal, and after `seconds` at the latest."""
        self._interrupting = True
        _signal.signal(_signal.SIGALRM, self._handle)  # even if the caller ignores it
        _signal.setitimer(_signal.ITIMER_REAL, seconds)

    def stop_interrupting(self) -> None:
        self._interrupting = False
        _signal.setitimer(_signal.ITIMER_REAL, 0)

    def _poll_keyboard(self) -> None:
        while self._polled and (info := _signal.sigtimedwait(self._polled, 0)):
            self._record_and_forward(info.si_signo, is_from_keyboard=info.si_code > 0)

    def _handle(self, number: int, frame: object) -> None:
        if self._interrupting:
            self._interrupting = False
            raise Interrupted(number)
        self._record_and_forward(
            number, is_from_keyboard=number in self._keyboard and _in_foreground()
        )

    def _record_and_forward(self, number: int, is_from_keyboard: bool) -> None:
        self.signals.append(number)
        if self.status is None and not is_from_keyboard:
            try:
                os.kill(self.pid, number)
            except OSError:  # it has ended, or belongs to root (sudo)
                pass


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
    """Return LC_CTYPE as it was before Python coerced the locale, or None if it was unset."""
    if initial := read_bytes(_INITIAL_ENVIRONMENT):
        entries = (entry for entry in initial.split(b"\0") if entry.startswith(b"LC_CTYPE="))
        return next((os.fsdecode(entry.partition(b"=")[2]) for entry in entries), None)
    # Without /proc: the C locale also turns on UTF-8 mode, which gives the coercion away.
    # From Python 3.15 on that mode is the default, and keeping the value does the least harm.
    asked_for_utf8 = "PYTHONUTF8" in environment and not sys.flags.ignore_environment
    is_reliable = sys.version_info < (3, 15) and not asked_for_utf8
    coerced = is_reliable and sys.flags.utf8_mode and not environment.get("LC_ALL")
    return None if coerced else environment["LC_CTYPE"]


def replace(argv: list[str], environment: dict[str, str]) -> int:
    """Replace this process with the program (exec). Raises CannotRun."""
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


def complain(message: str) -> None:
    try:
        os.write(2, os.fsencode(f"cavefilter: {message}\n"))
    except OSError:
        pass


def die_by(number: int) -> int:
    """End by a signal, so that the caller sees what it would have seen without us."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # our core would replace the child's
    if number != _signal.SIGKILL:
        _signal.signal(number, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [number])
    os.kill(os.getpid(), number)
    return 128 + number  # a container's first process survives its own signals


def _start(argv: list[str], start: Callable[[str, list[str]], int]) -> int:
    """Find the program and call `start`. As in a shell, a script without `#!` is run by sh."""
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


def _in_foreground() -> bool:
    """Whether we are the terminal's foreground job, which Ctrl-C signals."""
    try:
        terminal = os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK)
        try:
            return os.tcgetpgrp(terminal) == os.getpgrp()
        finally:
            os.close(terminal)
    except OSError:
        return False
