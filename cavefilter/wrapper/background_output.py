"""The processes that pass output on after the wrapper has ended, or has been killed."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os
import time

from cavefilter.base.files import write_all
from cavefilter.wrapper import process
from cavefilter.wrapper.streams import STDERR, STDOUT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.wrapper.output_file import OutputFile
    from cavefilter.wrapper.streams import Stream

_OUTLIVED = (_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT)
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.1
# Each `read` returns when the wrapper has written a line, or has died.
_WATCHDOG = """exec 2>/dev/null
read ended || kill -KILL {program}
read never
cat <&{held}
[ -z "$1" ] || rm -f -- "$1"
exec cat -u <&{rest}
"""


class Watchdog:
    """A shell that waits for the wrapper to die, which only SIGKILL should make it do.

    It then kills the program, as that signal would have, and prints one stream's unprinted output.
    It has a process group of its own, so it outlives a signal to the whole of ours.
    """

    def __init__(self, program: int, stream: Stream, source: int) -> None:
        """`source` is the pipe or file that the program writes to. Raises OSError."""
        waiting, self._lifeline = os.pipe()
        sources = (waiting, stream.spool.reader, source)
        held, rest, *_ = (number for number in range(3, 10) if number not in sources)
        script = _WATCHDOG.format(program=program, held=held, rest=rest)
        moves = {STDOUT: stream.targets[0], 0: waiting, held: stream.spool.reader, rest: source}
        actions = [(os.POSIX_SPAWN_DUP2, ours, theirs) for theirs, ours in moves.items()]
        self._pid = os.posix_spawn(
            "/bin/sh",
            ["sh", "-c", script, "cavefilter-watchdog", stream.spool.name],
            {"PATH": f"{os.defpath}:{os.environ.get('PATH', '/bin')}"},
            file_actions=actions,
            setpgroup=0,
        )
        # `waiting` stays open, so that a write to the lifeline cannot fail.

    def program_ended(self) -> None:
        """From now on its pid may be another process's."""
        os.write(self._lifeline, b"\n")

    def dismiss(self) -> None:
        os.kill(self._pid, _signal.SIGKILL)
        os.waitpid(self._pid, 0)


def follow_pipe(reader: int, target: int) -> None:
    """Leave `cat` to pass on what background processes write, or SIGPIPE would kill them."""
    cat = "/bin/cat" if os.path.exists("/bin/cat") else "cat"
    try:
        null = os.open(os.devnull, os.O_WRONLY)
        process.spawn([cat, "-u"], {}, {0: reader, STDOUT: target, STDERR: null}, _OUTLIVED)
    except (OSError, process.CannotRun):
        pass


def follow_file(file: OutputFile, target: int) -> None:
    """Leave a copy of this process to carry on, for as long as anyone can write to the file."""
    try:
        links = os.fstat(target).st_nlink
        if not file.has_writers():
            _copy(file, target)
        elif os.fork() == 0:
            try:
                _let_go_of_all_but(file.fileno(), target)
                _follow(file, target, had_name=links > 0)
            finally:
                os._exit(0)
    except OSError:
        pass


def _let_go_of_all_but(*kept: int) -> None:
    _signal.set_wakeup_fd(-1)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, _OUTLIVED)
    if _signal.getsignal(_signal.SIGTERM) != _signal.SIG_IGN:
        _signal.signal(_signal.SIGTERM, _signal.SIG_DFL)
    os.chdir("/")
    listed = os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ["0", "1", "2"]
    for descriptor in {*map(int, listed)} - {*kept}:
        os.closerange(descriptor, descriptor + 1)


def _follow(file: OutputFile, target: int, had_name: bool) -> None:
    """A daemon may keep the file for days, but the agent deletes the target once it has read it."""
    pause = _SHORTEST_PAUSE
    while file.has_writers() and (os.fstat(target).st_nlink or not had_name):
        pause = _SHORTEST_PAUSE if _copy(file, target) else min(2 * pause, _LONGEST_PAUSE)
        time.sleep(pause)
    _copy(file, target)


def _copy(file: OutputFile, target: int) -> bool:
    copied = False
    for block in file.new_blocks():
        write_all(target, block)
        copied = True
    return copied
