"""File operations for the fast path. What they create is owner-only and crash-safe."""

from __future__ import annotations

import os
import sys
import time
from _blake2 import blake2b  # hashlib would load OpenSSL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_BLOCK_BYTES = 1 << 16
_BINARY = getattr(os, "O_BINARY", 0)
# How many holders a lock with `patience` waits for, if each takes all of it.
_TURNS = 6
_POLL_SECONDS = 0.002
_REPLACE_TRIES = 250
# Windows locks a range of bytes, and nobody else can read those. These lie past any file's end.
_LOCK_BYTE, _APPEND_BYTE = 1 << 40, (1 << 40) + 1
# Far longer than an append takes.
_APPEND_SECONDS = 5
_NOT_CONTROL = bytes(range(32, 256)) + b"\a\b\t\n\v\f\r\x1b"


def encode(text: str) -> bytes:
    """The bytes that `text` was decoded from, undecodable ones included."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # JSON can hold halves of surrogate pairs, which no bytes stand for
        return text.encode("utf-8", "replace")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def is_binary(start: bytes) -> bool:
    """Judged by the first 8 kB. Text may hold a stray NUL, but not control bytes in most lines."""
    sample = start[:8192]
    controls = len(sample.translate(None, _NOT_CONTROL))
    return b"\0" in sample and controls > 2 + sample.count(b"\n") // 2


def digest(data: bytes, size: int = 8) -> str:
    """`size` bytes of hash, as hex."""
    return blake2b(data, digest_size=size).hexdigest()


def make_folder(path: str) -> None:
    """Like os.makedirs, but the folders in between are owner-only too."""
    try:
        os.mkdir(path, 0o700)
    except FileExistsError:
        pass
    except FileNotFoundError:
        parent = os.path.dirname(path)
        if parent in ("", path):
            raise
        make_folder(parent)
        os.makedirs(path, 0o700, exist_ok=True)


def open_private(path: str, flags: int) -> int:
    """A descriptor for `path`, which is created owner-only, with its folders, if it is missing."""
    flags |= os.O_CREAT | _BINARY
    try:
        return os.open(path, flags, 0o600)
    except FileNotFoundError:
        make_folder(os.path.dirname(path))
        return os.open(path, flags, 0o600)


def write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]


def read_bytes(path: str) -> bytes:
    """The file's content, or nothing if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def lines_from_end(path: str, limit: int) -> Iterator[bytes]:
    """The whole lines within the last `limit` bytes, newest first. Raises OSError."""
    # Without O_NONBLOCK, opening a named pipe would wait for a writer.
    descriptor = os.open(path, os.O_RDONLY | _BINARY | getattr(os, "O_NONBLOCK", 0))
    with open(descriptor, "rb") as file:
        end = file.seek(0, os.SEEK_END)
        floor, rest = max(end - limit, 0), b""
        while end > floor:
            start = max(end - max(_BLOCK_BYTES, len(rest)), floor)
            file.seek(start)
            rest, *lines = (file.read(end - start) + rest).split(b"\n")
            yield from filter(None, reversed(lines))
            end = start
        if rest and not floor:
            yield rest


def write_atomically(path: str, data: bytes) -> None:
    """Readers see the old content or the new, also after a kill. Raises OSError."""
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    descriptor = open_private(temporary, os.O_WRONLY | os.O_EXCL)
    try:
        try:
            write_all(descriptor, data)
        finally:
            os.close(descriptor)
        replace(temporary, path)
    except OSError:
        remove(temporary)
        raise


def replace(source: str, target: str) -> None:
    """Like os.replace, but waits a moment on Windows, which refuses while a reader has the file."""
    for _ in range(_REPLACE_TRIES if os.name == "nt" else 0):
        try:
            return os.replace(source, target)
        except PermissionError:
            time.sleep(_POLL_SECONDS)
    return os.replace(source, target)


def append(path: str, data: bytes) -> None:
    """Parallel writers neither interleave nor overwrite each other. Raises OSError."""
    if os.name == "nt":  # it seeks to the end and writes in two steps
        with Lock(path, _APPEND_SECONDS, _APPEND_BYTE):
            return _append(path, data)
    return _append(path, data)


def _append(path: str, data: bytes) -> None:
    descriptor = open_private(path, os.O_WRONLY | os.O_APPEND)
    try:
        write_all(descriptor, data)
    finally:
        os.close(descriptor)


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        pass


class Lock:
    """Holds an exclusive lock on `path` for a `with` block, and creates the file if it is missing.

    With `patience`, it raises TimeoutError once a holder has kept it waiting for so many seconds.
    Windows can read and write a locked file, but cannot replace or delete it.
    """

    def __init__(self, path: str, patience: float | None = None, byte: int = _LOCK_BYTE) -> None:
        self._path = path
        self._patience = patience
        self._byte = byte

    def __enter__(self) -> None:
        self._descriptor = open_private(self._path, os.O_WRONLY)
        try:
            self._acquire()
        except TimeoutError:
            os.close(self._descriptor)
            raise
        except OSError:  # some network file systems have no locks
            pass

    def _acquire(self) -> None:
        start = last_progress = time.monotonic()
        written = os.fstat(self._descriptor).st_mtime_ns
        while not self._try():
            now = time.monotonic()
            # Each holder writes the file, which tells a queue that moves from a holder that hangs.
            if written != (written := os.fstat(self._descriptor).st_mtime_ns):
                last_progress = now
            waited = max(now - last_progress, (now - start) / _TURNS)
            if self._patience is not None and waited >= self._patience:
                raise TimeoutError(f"{self._path} is locked")
            time.sleep(_POLL_SECONDS)

    def _try(self) -> bool:
        """False while another holds the lock. Raises OSError where there are no locks."""
        if sys.platform == "win32":
            import errno
            import msvcrt

            try:
                os.lseek(self._descriptor, self._byte, os.SEEK_SET)
                msvcrt.locking(self._descriptor, msvcrt.LK_NBLCK, 1)
            except OSError as error:
                if error.errno == errno.EINVAL:
                    raise
                return False  # Windows says EACCES, but wine leaves an earlier call's number
        else:
            import fcntl

            no_wait = 0 if self._patience is None else fcntl.LOCK_NB
            try:
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | no_wait)
            except (BlockingIOError, PermissionError):
                return False
        return True

    def __exit__(self, *exception: object) -> None:
        os.close(self._descriptor)
