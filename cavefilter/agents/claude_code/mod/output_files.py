"""Gets the whole output of a failed command, of which Claude Code keeps only two pieces.

The client has each command write to a file, and deletes that when the command ends. We hold such
files open meanwhile, which the command cannot notice. A very quick command can be missed.
"""

import glob
import os
import stat
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field

# A command's file appears within the first of these times, or on a busy machine the second.
_EAGER_SECONDS, _PATIENT_SECONDS = 1, 30
_EAGER_PAUSE, _PATIENT_PAUSE = 0.002, 0.05
_MOST_CALLS = _MOST_FILES = 32
# The client's pieces come from the start of the output, within its largest limit.
_SHOWN_BYTES = 1 << 20
_LARGEST_BYTES = 1 << 30
_CHUNK = 1 << 20


@dataclass
class _Call:
    started: float
    # Those that were written to after it started: its own, and those of calls beside it.
    descriptors: dict[str, int] = field(default_factory=dict)
    copy: str = ""


class OutputFiles:
    def __init__(self) -> None:
        self._calls: dict[str, _Call] = {}
        self._sessions: set[str] = set()
        self._folders: set[str] = set()
        self._changed = threading.Condition()
        # On Windows an open file cannot be deleted, so the client would notice.
        if sys.platform != "win32":
            threading.Thread(target=self._look_out, daemon=True).start()

    def watch(self, call_id: str, session: str) -> None:
        with self._changed:
            self._calls[call_id] = _Call(time.time())
            self._sessions.add(session)
            while len(self._calls) > _MOST_CALLS:  # their results never came
                self.release(next(iter(self._calls)))
            self._changed.notify()

    def copy_of(self, call_id: str, pieces: list[str]) -> str:
        """The path of a copy of the one output that has these pieces, or ""."""
        with self._changed:
            call = self._calls.get(call_id)
            held = call.descriptors.values() if call else ()
            found = [each for each in held if _has(each, pieces)]
        if not call or len(found) != 1 or os.fstat(found[0]).st_size > _LARGEST_BYTES:
            return ""
        descriptor, call.copy = tempfile.mkstemp(prefix="cavefilter-")
        with open(descriptor, "wb") as copy:
            # A process that the command left behind may go on writing.
            for offset in range(0, os.fstat(found[0]).st_size, _CHUNK):
                copy.write(_read(found[0], offset, _CHUNK))
        return call.copy

    def release(self, call_id: str) -> None:
        with self._changed:
            if call := self._calls.pop(call_id, None):
                for descriptor in call.descriptors.values():
                    os.close(descriptor)
                if call.copy:
                    os.unlink(call.copy)

    def _look_out(self) -> None:
        with self._changed:
            while True:
                age = time.time() - max((call.started for call in self._calls.values()), default=0)
                if age > _PATIENT_SECONDS:
                    self._changed.wait()
                    continue
                for path in self._paths():
                    for call in self._calls.values():
                        _hold(call, path)
                self._changed.wait(_EAGER_PAUSE if age < _EAGER_SECONDS else _PATIENT_PAUSE)

    def _paths(self) -> list[str]:
        bases = {os.environ.get("CLAUDE_CODE_TMPDIR") or tempfile.gettempdir(), "/tmp"}
        for session in list(self._sessions):
            for base in bases:
                found = glob.glob(f"{glob.escape(base)}/claude-*/*/{glob.escape(session)}/tasks")
                self._folders.update(found)
                if found:
                    self._sessions.discard(session)
        return [
            path for each in self._folders for path in glob.glob(f"{glob.escape(each)}/*.output")
        ]


def _hold(call: _Call, path: str) -> None:
    if path in call.descriptors or len(call.descriptors) >= _MOST_FILES:
        return
    try:
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode) and status.st_mtime >= call.started - _EAGER_SECONDS:
            call.descriptors[path] = os.open(path, os.O_RDONLY)
    except OSError:  # its command has just ended
        pass


def _read(descriptor: int, offset: int, size: int) -> bytes:
    os.lseek(descriptor, offset, os.SEEK_SET)
    return os.read(descriptor, size)


def _has(descriptor: int, pieces: list[str]) -> bool:
    start = _read(descriptor, 0, _SHOWN_BYTES).decode("utf-8", "replace").lstrip()
    # A piece may begin or end in the middle of a character.
    first, *later = (piece.strip().strip("\ufffd") for piece in pieces)
    return start.startswith(first) and all(piece in start for piece in later)
