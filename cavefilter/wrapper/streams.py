"""A command's output on its way out: held in a file, then shown compact or released raw."""

from __future__ import annotations

import errno
import os
import stat

from cavefilter.base.files import remove

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

STDOUT, STDERR = 1, 2
DISK_LIMIT = 1280 << 20
READ_SIZE = 1 << 18
# Windows deletes such a file however we end, but lets nobody else open it.
_SELF_DELETING = getattr(os, "O_TEMPORARY", 0) | getattr(os, "O_BINARY", 0)
_TAIL = 400

# How long a command must be silent before its last line counts as a question.
QUIET_SECONDS = 0.4

_QUESTION_WORDS = (b"y/n", b"yes/no", b"press enter", b"press return", b"press any key")
_OPEN_LINE_ENDINGS = (b"?", b":", b">", b"] ", b") ", b"$ ", b"# ", b": ", b"> ", b"? ", b"= ")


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


class Spool:
    """Holds output in a private temporary file, where it outlasts a SIGKILL of the wrapper."""

    def __init__(self) -> None:
        """Raises OSError if there is no place for the file."""
        self.size = 0
        # Empty where the file needs no name to be opened again.
        self.name = temporary_name()
        self._limit = disk_limit(os.path.dirname(self.name))
        flags = os.O_RDWR | os.O_CREAT | os.O_EXCL | _SELF_DELETING
        self._writer = os.open(self.name, flags, 0o600)
        # It stands at the first byte that has not been printed.
        self.reader = os.open(self.name, os.O_RDONLY | _SELF_DELETING)
        self._unwritten = b""
        self._path = f"/proc/self/fd/{self.reader}"
        if os.path.exists(self._path):
            remove(self.name)
            self.name = ""
        else:
            self._path = self.name

    def add(self, data: bytes) -> bool:
        """Keep `data`, even if the disk is full. False if there is no room for more after it."""
        self.size += len(data)
        try:
            while data:
                data = data[os.write(self._writer, data) :]
        except OSError:
            self._unwritten = data
            return False
        return self.size < self._limit

    def whole(self) -> bytes:
        with open(self._writer, "rb", closefd=False) as file:
            file.seek(0)
            return file.read()

    def path(self) -> str:
        """Where others can read it, until `discard`. Raises OSError."""
        if os.name == "nt":
            import shutil

            self._path = self.name = temporary_name()
            with open(self._writer, "rb", closefd=False) as held, open(self.name, "xb") as copy:
                held.seek(0)
                shutil.copyfileobj(held, copy)
        return self._path

    def blocks(self) -> Iterator[bytes]:
        while block := os.read(self.reader, READ_SIZE):
            yield block
        yield self._unwritten

    def discard(self) -> None:
        os.ftruncate(self._writer, 0)  # the watchdog has it open too
        os.close(self._writer)
        os.close(self.reader)
        if self.name:
            remove(self.name)


class Stream:
    """The command's stdout, its stderr, or both if they go to the same place."""

    def __init__(self, targets: tuple[int, ...], write: Callable[[int, bytes], None]) -> None:
        # The descriptors that this stream stands in for: two if they are the same file.
        self.targets = targets
        self.spool = Spool()
        self.holding = True
        self.tail = b""
        # Why the target takes no more.
        self.error: OSError | None = None
        self._write = write

    def take(self, data: bytes) -> None:
        if not self.holding:
            self._send(data)
            return
        self.tail = (self.tail + data[-_TAIL:])[-_TAIL:]
        if not self.spool.add(data):
            self.release()

    def release(self, replacement: bytes | None = None) -> None:
        """Print what is held, or its replacement, and hold nothing from now on."""
        if not self.holding:
            return
        self.holding = False
        try:
            for block in self.spool.blocks() if replacement is None else [replacement]:
                self._send(block)
        finally:
            self.spool.discard()

    def _send(self, data: bytes) -> None:
        if data and not self.error:
            try:
                self._write(self.targets[0], data)
            except OSError as error:
                self.error = error


def targets() -> list[tuple[int, ...]]:
    """The descriptors worth capturing, those of one file together so that their order is kept."""
    out, err, null = os.fstat(STDOUT), os.fstat(STDERR), os.stat(os.devnull)
    if out.st_ino and os.path.samestat(out, err):
        return [] if os.path.samestat(out, null) else [(STDOUT, STDERR)]
    both = ((STDERR, err), (STDOUT, out))
    return [(n,) for n, file in both if not (file.st_ino and os.path.samestat(file, null))]


def is_file(descriptor: int) -> bool:
    return stat.S_ISREG(os.fstat(descriptor).st_mode)


def final_status(streams: list[Stream], status: int) -> int:
    """The command could not notice that its output was lost (a full disk), so we must."""
    for stream in streams:
        if stream.error and stream.error.errno != errno.EPIPE:
            complain(f"cannot write the output: {stream.error.strerror}")
            return status or 1
    return status


def complain(message: str) -> None:
    try:
        os.write(STDERR, os.fsencode(f"cavefilter: {message}\n"))
    except OSError:
        pass


def can_be_answered() -> bool:
    """Whether stdin is something that a person or a program may yet write to."""
    mode = os.fstat(0).st_mode
    return os.isatty(0) or stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


def ends_with_question(output: bytes) -> bool:
    first, *coloured = output.lower().split(b"\x1b[")
    text = first + b"".join(part.lstrip(b"0123456789;?")[1:] for part in coloured)
    line = text.rstrip().rpartition(b"\n")[2]
    if line.endswith(b"?") or any(words in line for words in _QUESTION_WORDS):
        return True
    # `pytest -v` leaves `file.py::test[1] ` open while the test runs.
    return text.endswith(_OPEN_LINE_ENDINGS) and b"::" not in line
