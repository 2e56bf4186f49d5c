"""Holds a command's output back in a file, and later prints it or its compacted form."""

from __future__ import annotations

import errno
import os

from cavefilter.base.files import remove, write_all
from cavefilter.wrapper.process import complain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

STDOUT, STDERR = 1, 2
DISK_LIMIT = 1280 << 20
READ_SIZE = 1 << 18
TAIL_SIZE = 4096
PROC = "/proc/self/fd/"
# Windows deletes such a file however we end, but lets nobody else open it.
_SELF_DELETING = getattr(os, "O_TEMPORARY", 0) | getattr(os, "O_BINARY", 0)


class Stream:
    """The command's stdout, its stderr, or both if they go to the same place.

    What it holds is in a private temporary file, where it outlasts a SIGKILL of the wrapper.
    """

    def __init__(
        self, targets: tuple[int, ...], write: Callable[[int, bytes], None] = write_all
    ) -> None:
        """Raises OSError if there is no place for the file."""
        # The descriptors that this stream stands in for: two if they are the same file.
        self.targets = targets
        self.holding = True
        self.size = 0
        self.tail = b""
        # The error that ended writing to the target.
        self.error: OSError | None = None
        self._write = write
        # The file's path. It is empty once the file is unlinked, and reached through /proc.
        self.name = temporary_name()
        self._max_held_bytes = disk_limit(os.path.dirname(self.name))
        self._file = os.open(self.name, os.O_RDWR | os.O_CREAT | os.O_EXCL | _SELF_DELETING, 0o600)
        # Its offset is the first byte that has not been printed.
        self.reader = os.open(self.name, os.O_RDONLY | _SELF_DELETING)
        if os.path.exists(f"{PROC}{self.reader}"):
            remove(self.name)
            self.name = ""

    def write(self, data: bytes) -> None:
        """Hold `data`, or print it after what is held if there is no room."""
        if self.holding:
            self.size += len(data)
            self.tail = (self.tail + data[-TAIL_SIZE:])[-TAIL_SIZE:]
            try:
                while data:
                    data = data[os.write(self._file, data) :]
            except OSError:  # the disk is full
                pass
            if data or self.size >= self._max_held_bytes:
                self.release()
        self._send(data)

    def read_all(self) -> bytes:
        with open(self._file, "rb", closefd=False) as file:
            file.seek(0)
            return file.read()

    def path(self) -> str:
        """Return a path from which the held output can be read until `release`. Raises OSError."""
        if os.name == "nt":
            import shutil

            self.name = temporary_name()
            with open(self._file, "rb", closefd=False) as held, open(self.name, "xb") as copy:
                held.seek(0)
                shutil.copyfileobj(held, copy)
        return self.name or f"{PROC}{self.reader}"

    def release(self, replacement: bytes | None = None) -> None:
        """Print what is held, or its replacement, and hold nothing from now on."""
        if not self.holding:
            return
        self.holding = False
        try:
            self._send(replacement or b"")
            while replacement is None and (block := os.read(self.reader, READ_SIZE)):
                self._send(block)
        finally:
            os.ftruncate(self._file, 0)  # the watchdog has it open too
            os.close(self._file)
            os.close(self.reader)
            if self.name:
                remove(self.name)

    def _send(self, data: bytes) -> None:
        if data and not self.error:
            try:
                self._write(self.targets[0], data)
            except OSError as error:
                self.error = error

    def report_loss(self) -> bool:
        """Print an error if output was lost, as on a full disk, and return whether it was.

        The command wrote to us and not to the target, so it could not notice.
        """
        if not self.error or self.error.errno == errno.EPIPE:
            return False
        complain(f"cannot write the output: {self.error.strerror}")
        return True


def temporary_name() -> str:
    folders = [os.environ.get(name, "") for name in ("TMPDIR", "TEMP")]
    folder = next((path for path in folders if os.path.isdir(path)), "/tmp")
    return os.path.join(folder, f"cavefilter-{os.urandom(8).hex()}.out")


def disk_limit(place: str | int) -> int:
    """How much may be held on the disk of `place`, which the command may need too."""
    if not hasattr(os, "statvfs"):
        return DISK_LIMIT
    disk = os.statvfs(place)
    return min(DISK_LIMIT, disk.f_bavail * disk.f_frsize // 2)


def targets() -> list[tuple[int, ...]]:
    """Return the descriptors to capture, without those that go to /dev/null.

    If stdout and stderr are the same file they form one group, which keeps their order.
    """
    out, err, null = os.fstat(STDOUT), os.fstat(STDERR), os.stat(os.devnull)
    if out.st_ino and os.path.samestat(out, err):
        return [] if os.path.samestat(out, null) else [(STDOUT, STDERR)]
    both = ((STDERR, err), (STDOUT, out))
    return [(n,) for n, file in both if not (file.st_ino and os.path.samestat(file, null))]
