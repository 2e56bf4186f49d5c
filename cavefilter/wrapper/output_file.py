"""A private file for the command to write to, where it would have written to a regular file.

A pipe would not do: Node, for one, drops what a pipe has not yet taken when it exits.
"""

from __future__ import annotations

import errno
import fcntl
import os

from cavefilter.wrapper import streams
from cavefilter.wrapper.streams import READ_SIZE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_PROC = "/proc/self/fd/"
# Free space that we need. On the target's own disk, the command would have run out of it too.
_ROOM_BESIDE_TARGET = 4 << 20
_ROOM_ELSEWHERE = 256 << 20
_FREED_AT_ONCE = 1 << 20
_REMEMBERED = 4096


class OutputFile:
    def __init__(self, target: int) -> None:
        """Raises OSError if there is no place for the file."""
        self._reader, path = _create(target)
        try:
            self.limit = _limit(self._reader, target)
            self._has_leases = _can_lease(self._reader)
            appends = fcntl.fcntl(target, fcntl.F_GETFL) & os.O_APPEND
            # For the command. The caller closes it.
            self.writer = os.open(path, os.O_WRONLY | appends)
        finally:
            if not path.startswith(_PROC):
                os.unlink(path)
        if not self._has_leases:
            fcntl.flock(self.writer, fcntl.LOCK_SH)
        self._offset = self._freed = 0
        self._last_read = b""

    def fileno(self) -> int:
        return self._reader

    def size(self) -> int:
        return os.fstat(self._reader).st_size

    def tail(self) -> bytes:
        return os.pread(self._reader, _REMEMBERED, max(0, self.size() - _REMEMBERED))

    def new_blocks(self) -> Iterator[bytes]:
        """What has been added since the last call, up to the size that the file has now."""
        end = self.size()
        while True:
            known = len(self._last_read)
            wanted = known + max(0, min(READ_SIZE, end - self._offset))
            data = os.pread(self._reader, wanted, self._offset - known)
            if not data.startswith(self._last_read):  # `> /dev/stdout` starts the file afresh
                self._offset, self._freed, self._last_read = 0, 0, b""
                os.lseek(self._reader, 0, os.SEEK_SET)
            elif len(data) == known:
                return
            else:
                self._offset += len(data) - known
                self._last_read = data[-_REMEMBERED:]
                self._free_what_was_read()
                os.lseek(self._reader, self._offset, os.SEEK_SET)  # where the watchdog would go on
                yield data[known:]

    def has_writers(self) -> bool:
        """A lease also knows of those who opened /dev/stdout anew; a lock only of our writer."""
        if self._has_leases:
            return not _can_lease(self._reader)
        try:
            fcntl.flock(self._reader, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False

    def _free_what_was_read(self) -> None:
        """So that the output takes its space on the disk only once. Only Linux can."""
        length = (self._offset - _REMEMBERED - self._freed) // _FREED_AT_ONCE * _FREED_AT_ONCE
        if length <= 0:
            return
        try:
            import mmap

            with (
                open(f"{_PROC}{self._reader}", "r+b", buffering=0) as file,
                mmap.mmap(file.fileno(), length, offset=self._freed) as part,
            ):
                part.madvise(mmap.MADV_REMOVE)
        except (AttributeError, ImportError, OSError, ValueError):
            pass
        self._freed += length


def _create(target: int) -> tuple[int, str]:
    """A descriptor for reading a new file, and a path to it. It is beside the target if it can."""
    try:
        folder = os.path.dirname(os.readlink(f"{_PROC}{target}"))
        created = os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
    except (AttributeError, OSError):
        path = streams.temporary_name()
        return os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL, 0o600), path
    try:
        reader = os.open(f"{_PROC}{created}", os.O_RDONLY)
    finally:
        os.close(created)
    return reader, f"{_PROC}{reader}"


def _limit(file: int, target: int) -> int:
    """How much may be held. The command must not meet a full disk because of us."""
    limit = streams.disk_limit(file)
    is_beside = os.fstat(file).st_dev == os.fstat(target).st_dev
    if 2 * limit < min(_ROOM_BESIDE_TARGET if is_beside else _ROOM_ELSEWHERE, streams.DISK_LIMIT):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return limit


def _can_lease(reader: int) -> bool:
    """Linux grants a lease only while nobody has the file open for writing."""
    try:
        fcntl.fcntl(reader, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(reader, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except (AttributeError, OSError):
        return False
    return True
