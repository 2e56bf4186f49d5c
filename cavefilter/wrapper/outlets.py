"""The pipes and files that the command writes to in place of its stdout and stderr.

Where the real target is a regular file, the command gets a private regular file, and otherwise a
pipe. A pipe would not do for both: Node, for one, drops what a pipe has not yet taken when it
exits.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import errno
import fcntl
import os
import select
import time

from cavefilter.base.files import write_all
from cavefilter.wrapper import process, streams
from cavefilter.wrapper.streams import PROC, READ_SIZE, STDERR, STDOUT, TAIL_SIZE, Stream

_PIPE_CAPACITY = 1 << 20
# Free space that we need. On the target's own disk, the command would have run out of it too.
_ROOM_BESIDE_TARGET = 4 << 20
_ROOM_ELSEWHERE = 256 << 20
_FREED_AT_ONCE = 1 << 20
# A process that forwards output after our exit blocks these, to survive as a background job does.
_BLOCKED_IN_BACKGROUND = (_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT)
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.1
# Each `read` returns when the wrapper has written a line, or has died.
_WATCHDOG = """exec 2>/dev/null
read ended || kill -KILL {program}
read never
cat <&{held}
[ -z "$1" ] || rm -f -- "$1"
exec cat -u <&{rest}
"""


class Pipe:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.size = 0
        self.is_open = True
        self.reader, self.writer = os.pipe()
        try:
            fcntl.fcntl(self.reader, fcntl.F_SETPIPE_SZ, _PIPE_CAPACITY)  # so that Node drops less
        except (AttributeError, OSError):  # only Linux can
            pass

    def read(self) -> bool:
        """Move one block to the stream, and return whether there was one. This can block."""
        data = os.read(self.reader, READ_SIZE)
        self.size += len(data)
        self.stream.write(data)
        # If our reader has gone, closing the pipe gives the child the SIGPIPE that it is due.
        if not data or self.stream.error:
            self.is_open = False
            os.close(self.reader)
        return self.is_open

    def drain(self) -> None:
        """Read what the command has left. A process in the background may never stop writing."""
        end = self.size + _PIPE_CAPACITY
        while self.is_open and self.size <= end and select.select([self.reader], [], [], 0)[0]:
            self.read()

    def keep_forwarding(self) -> None:
        """Leave `cat` to pass on what background processes write, or SIGPIPE would kill them."""
        if not self.is_open:
            return
        cat = "/bin/cat" if os.path.exists("/bin/cat") else "cat"
        try:
            null = os.open(os.devnull, os.O_WRONLY)
            redirects = {0: self.reader, STDOUT: self.stream.targets[0], STDERR: null}
            process.spawn([cat, "-u"], {}, redirects, _BLOCKED_IN_BACKGROUND)
        except (OSError, process.CannotRun):
            pass


class File:
    def __init__(self, stream: Stream) -> None:
        """Raises OSError if there is no place for the file."""
        self.stream = stream
        self.size = 0
        self.is_open = True
        self._target = stream.targets[0]
        # The watchdog relies on the reader's offset: the first byte not yet given to the stream.
        self.reader, path = _create_file(self._target)
        try:
            self._max_held_bytes = _max_held_bytes(self.reader, self._target)
            self._has_leases = _can_lease(self.reader)
            appends = fcntl.fcntl(self._target, fcntl.F_GETFL) & os.O_APPEND
            self.writer = os.open(path, os.O_WRONLY | appends)
        finally:
            if not path.startswith(PROC):
                os.unlink(path)
        if not self._has_leases:
            fcntl.flock(self.writer, fcntl.LOCK_SH)
        self._offset = self._freed = 0
        self._last_read = b""

    def read(self) -> bool:
        """Return whether the file's size has changed, and pass new output on unless it is held.

        Held output stays in the file until the end, because the command may still rewrite it.
        """
        before, self.size = self.size, os.fstat(self.reader).st_size
        if self.size >= self._max_held_bytes:
            self.stream.release()
        if not self.stream.holding:
            self.drain()
        elif self.size != before:
            self.stream.tail = os.pread(self.reader, TAIL_SIZE, max(0, self.size - TAIL_SIZE))
        return self.size != before

    def drain(self) -> None:
        self.size = os.fstat(self.reader).st_size
        while block := self._next_block(self.size):
            self.stream.write(block)

    def keep_forwarding(self) -> None:
        """Fork a process that copies what background processes still write to the file."""
        try:
            had_name = os.fstat(self._target).st_nlink > 0
            if not self._has_writers():
                self._copy()
            elif os.fork() == 0:
                try:
                    _detach(self.reader, self._target)
                    self._follow(had_name)
                finally:
                    os._exit(0)
        except OSError:
            pass

    def _follow(self, had_name: bool) -> None:
        """Copy new output until no writer is left, or until the target has been deleted.

        A daemon may keep the file open for days, but nobody reads a deleted target.
        """
        pause = _SHORTEST_PAUSE
        while self._has_writers() and (os.fstat(self._target).st_nlink or not had_name):
            pause = _SHORTEST_PAUSE if self._copy() else min(2 * pause, _LONGEST_PAUSE)
            time.sleep(pause)
        self._copy()

    def _copy(self) -> bool:
        start, end = self._offset, os.fstat(self.reader).st_size
        while block := self._next_block(end):
            write_all(self._target, block)
        return self._offset != start

    def _next_block(self, end: int) -> bytes:
        known = len(self._last_read)
        wanted = known + max(0, min(READ_SIZE, end - self._offset))
        data = os.pread(self.reader, wanted, self._offset - known)
        if not data.startswith(self._last_read):  # `> /dev/stdout` starts the file afresh
            self._offset, self._freed, self._last_read = 0, 0, b""
            return self._next_block(end)
        self._offset += len(data) - known
        self._last_read = data[-TAIL_SIZE:]
        self._free_what_was_read()
        os.lseek(self.reader, self._offset, os.SEEK_SET)
        return data[known:]

    def _has_writers(self) -> bool:
        """Whether any process still has the file open for writing.

        A lease also detects processes that reopened /dev/stdout. The lock detects only those that
        inherited our descriptor.
        """
        if self._has_leases:
            return not _can_lease(self.reader)
        try:
            fcntl.flock(self.reader, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False

    def _free_what_was_read(self) -> None:
        """Punch a hole where output was copied, so that it takes disk space once (Linux only)."""
        length = (self._offset - TAIL_SIZE - self._freed) // _FREED_AT_ONCE * _FREED_AT_ONCE
        if length <= 0:
            return
        try:
            import mmap

            with (
                open(f"{PROC}{self.reader}", "r+b", buffering=0) as file,
                mmap.mmap(file.fileno(), length, offset=self._freed) as part,
            ):
                part.madvise(mmap.MADV_REMOVE)
        except (AttributeError, ImportError, OSError, ValueError):
            pass
        self._freed += length


class Watchdog:
    """A shell process that takes over if the wrapper is killed with SIGKILL.

    It then kills the program, as that signal would have, and prints one stream's unprinted output.
    It has a process group of its own, so it outlives a signal to the whole of ours.
    """

    def __init__(self, program: int, outlet: Pipe | File) -> None:
        """Start the shell. `program` is the command's pid. Raises OSError."""
        stream = outlet.stream
        waiting, self._to_watchdog = os.pipe()
        nothing = os.open(os.devnull, os.O_RDONLY)
        unprinted = stream.reader if stream.holding else nothing
        unread = outlet.reader if outlet.is_open else nothing
        # A shell can name only descriptors below 10.
        held, rest, *_ = (n for n in range(3, 10) if n not in (waiting, unprinted, unread))
        script = _WATCHDOG.format(program=program, held=held, rest=rest)
        redirects = {STDOUT: stream.targets[0], 0: waiting, held: unprinted, rest: unread}
        actions = [(os.POSIX_SPAWN_DUP2, ours, theirs) for theirs, ours in redirects.items()]
        self._pid = os.posix_spawn(
            "/bin/sh",
            ["sh", "-c", script, "cavefilter-watchdog", stream.name],
            {"PATH": f"{os.defpath}:{os.environ.get('PATH', '/bin')}"},
            file_actions=actions,
            setpgroup=0,
        )
        # `waiting` stays open, so that a write to the watchdog cannot fail.

    def program_ended(self) -> None:
        """Tell the shell not to kill the program's pid, which may now be reused."""
        os.write(self._to_watchdog, b"\n")

    def dismiss(self) -> None:
        os.kill(self._pid, _signal.SIGKILL)
        os.waitpid(self._pid, 0)


def _create_file(target: int) -> tuple[int, str]:
    """Create a file, if possible in the target's folder, and return a reader and a path."""
    try:
        folder = os.path.dirname(os.readlink(f"{PROC}{target}"))
        created = os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
    except (AttributeError, OSError):
        path = streams.temporary_name()
        return os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL, 0o600), path
    try:
        reader = os.open(f"{PROC}{created}", os.O_RDONLY)
    finally:
        os.close(created)
    return reader, f"{PROC}{reader}"


def _max_held_bytes(file: int, target: int) -> int:
    """Return how much output may be held. Raises OSError if the disk is nearly full."""
    limit = streams.disk_limit(file)
    is_beside = os.fstat(file).st_dev == os.fstat(target).st_dev
    if 2 * limit < min(_ROOM_BESIDE_TARGET if is_beside else _ROOM_ELSEWHERE, streams.DISK_LIMIT):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return limit


def _can_lease(reader: int) -> bool:
    """Whether we can get a read lease, which Linux grants only if the file has no writer."""
    try:
        fcntl.fcntl(reader, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(reader, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except (AttributeError, OSError):
        return False
    return True


def _detach(*kept: int) -> None:
    """In a forked process, drop our signal handling and close all descriptors but `kept`."""
    _signal.set_wakeup_fd(-1)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, _BLOCKED_IN_BACKGROUND)
    if _signal.getsignal(_signal.SIGTERM) != _signal.SIG_IGN:
        _signal.signal(_signal.SIGTERM, _signal.SIG_DFL)
    os.chdir("/")
    listed = os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ["0", "1", "2"]
    for descriptor in {*map(int, listed)} - {*kept}:
        os.closerange(descriptor, descriptor + 1)
