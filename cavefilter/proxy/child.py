"""Runs the client of `cavefilter wrap`, which keeps the terminal and gets our signals."""

import os
import select
import signal
import sys
from contextlib import AbstractContextManager

from cavefilter.model.exchange import NO_PROXY, with_loopback
from cavefilter.wrapper import process, windows

_TICK_SECONDS = 0.1


def run(argv: list[str], variables: dict[str, str], service: AbstractContextManager[object]) -> int:
    """The child's exit status, or minus the signal that ended it. Raises CannotRun."""
    variables = reaching_loopback(variables)
    if sys.platform == "win32":
        with service:
            return windows.replace(argv, variables)
    return _run_on_posix(argv, variables, service)


def reaching_loopback(variables: dict[str, str]) -> dict[str, str]:
    """Or the client might send its key, unencrypted, to a company's proxy instead of to us.

    It is set even where we see no such proxy, since a client has settings of its own.
    """
    given = {name: variables.get(name) or variables.get(name.swapcase(), "") for name in NO_PROXY}
    return variables | {name: with_loopback(hosts) for name, hosts in given.items()}


def _run_on_posix(
    argv: list[str], variables: dict[str, str], service: AbstractContextManager[object]
) -> int:
    from cavefilter.wrapper.signals import Signals  # not on Windows

    # This blocks the signals, and the proxy's threads inherit that: only this thread gets them.
    signals = Signals()
    options = os.WNOHANG | (os.WUNTRACED if os.isatty(0) else 0)
    with service:
        pid = process.spawn(argv, variables, {}, signals.callers_mask)
        signals.forward_to(pid)
        while True:
            if select.select([signals.wakeup], [], [], _TICK_SECONDS)[0]:
                os.read(signals.wakeup, 4096)
            signals.poll()
            changed, status = os.waitpid(pid, options)
            if changed and os.WIFSTOPPED(status):
                # A full-screen client reads Ctrl-Z itself and stops; the shell waits for us.
                signal.raise_signal(signal.SIGTSTP)
                os.kill(pid, signal.SIGCONT)
            elif changed:
                signals.child_ended()
                return os.waitstatus_to_exitcode(status)
