"""A command's output on its way out: held, then shown compact, or else released raw."""

from __future__ import annotations

import errno
import os
import stat

from cavefilter.base.files import decode, encode
from cavefilter.wrapper.spool import Spool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from cavefilter.config import Config
    from cavefilter.model.call import Call

STDOUT, STDERR = 1, 2
READ_SIZE = 1 << 18
_TAIL = 400
# Beside real output, less than this on stderr is a warning or two.
_SHORT_STDERR = 1000


class Stream:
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


def compact_forms(streams: list[Stream], call: Call, config: Config) -> dict[Stream, bytes]:
    """What to print instead of the held output, for the streams where that is better."""
    from cavefilter.engine.core import Engine

    engine = Engine(config)
    main = next((stream for stream in reversed(streams) if stream.spool.size), streams[-1])
    forms = {}
    for stream in streams:
        spool = stream.spool
        if not stream.holding or (stream is not main and spool.size < _SHORT_STDERR):
            continue
        if not spool.path:
            result = engine.compact(decode(b"".join(spool.blocks())), call)
        elif spool.flush():
            result = engine.compact_file(spool.path, call)
        else:
            continue
        engine.enter(result.rows)
        if result.changed:
            ends_line = result.text.endswith("\n") or not result.text
            forms[stream] = encode(result.text if ends_line else result.text + "\n")
    return forms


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
