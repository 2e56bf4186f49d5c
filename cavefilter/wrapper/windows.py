"""The wrapper for Windows, which has no exec and no select on pipes."""

import ctypes
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time

from cavefilter.config import Config
from cavefilter.wrapper.job import Job
from cavefilter.wrapper.process import NOT_EXECUTABLE, NOT_FOUND, CannotRun
from cavefilter.wrapper.streams import READ_SIZE, STDERR, STDOUT, Stream

_TICK_SECONDS = 0.05
# How long a pipe may stay open after the command has ended.
_LINGER_SECONDS = 1
# JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, and SILENT_BREAKAWAY_OK for what the program starts itself.
_JOB_FLAGS = 0x2000 | 0x1000
_EXTENDED_LIMITS, _SET_QUOTA_AND_TERMINATE = 9, 0x0101


def replace(argv: list[str], environment: dict[str, str]) -> int:
    """Run the program with our own stdout and stderr, and return its exit status."""
    return _start(argv, environment, {}).wait()


class Capture(Job):
    def __init__(
        self,
        argv: list[str],
        variables: dict[str, str],
        config: Config,
        targets: list[tuple[int, ...]],
    ) -> None:
        """Starts the command. If this raises, the command has not run."""
        super().__init__(argv, config)
        self.streams = [Stream(group) for group in targets]
        self._chunks: queue.Queue[tuple[Stream, bytes]] = queue.Queue(maxsize=16)
        writers = {}
        for stream in self.streams:
            reader, writer = os.pipe()
            writers.update(dict.fromkeys(stream.targets, writer))
            threading.Thread(target=self._pump, args=(reader, stream), daemon=True).start()
        self._child = _start(argv, variables, writers)
        for writer in set(writers.values()):
            os.close(writer)

    def finish(self) -> int:
        last_alive = self.started
        open_pipes = len(self.streams)
        while open_pipes:
            try:
                stream, data = self._chunks.get(timeout=_TICK_SECONDS)
            except queue.Empty:
                if time.monotonic() - last_alive > _LINGER_SECONDS:
                    break
            else:
                stream.write(data)
                open_pipes -= not data
                self.last_output = time.monotonic()
            if self._child.poll() is None:
                last_alive = time.monotonic()
            if self.must_release():
                self.release()
        status = self._child.wait()
        self.release(self.compact(status))
        return self.exit_status(status)

    def _pump(self, reader: int, stream: Stream) -> None:
        while not stream.error and (data := os.read(reader, READ_SIZE)):
            self._chunks.put((stream, data))
        os.close(reader)
        self._chunks.put((stream, b""))


def _start(
    argv: list[str], environment: dict[str, str], writers: dict[int, int]
) -> subprocess.Popen[bytes]:
    path = shutil.which(argv[0])  # knows PATHEXT, so finds npm.cmd
    if not path:
        raise CannotRun(argv[0], "command not found", NOT_FOUND)
    signal.signal(signal.SIGINT, lambda number, frame: None)  # the console tells the child too
    try:
        child = subprocess.Popen(
            [path, *argv[1:]],
            env=environment,
            stdout=writers.get(STDOUT),
            stderr=writers.get(STDERR),
        )
    except OSError as error:
        raise CannotRun(argv[0], error.strerror or str(error), NOT_EXECUTABLE) from None
    _kill_on_our_exit(child.pid)
    return child


def _kill_on_our_exit(pid: int) -> None:
    """Put the process into a job object, which Windows kills when our handle of it closes."""
    if sys.platform == "win32":
        kernel, handle = ctypes.WinDLL("kernel32"), ctypes.c_void_p
        kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = handle
        job = handle(kernel.CreateJobObjectW(None, None))
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, in which the flags follow two 8-byte times.
        limits = (ctypes.c_uint32 * (36 if sys.maxsize > 1 << 32 else 28))(0, 0, 0, 0, _JOB_FLAGS)
        kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
        process = handle(kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
        kernel.AssignProcessToJobObject(job, process)
