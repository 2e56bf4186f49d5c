"""Runs a command with its output held, for a bounded time, and then shows that output."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import errno
import os
import select
import time

from cavefilter.wrapper import process, prompts, streams
from cavefilter.wrapper.signals import Interrupted, Signals
from cavefilter.wrapper.streams import READ_SIZE, STDERR, STDOUT, Stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.wrapper.job import Job
    from cavefilter.wrapper.terminal import Terminal

_TICK_SECONDS = 0.2
# The most that a command which has ended can have left in a pipe.
_PIPE_CAPACITY = 1 << 20
# Compaction that takes longer than this is given up.
_COMPACTION_SECONDS = 30
_SLOWEST_BYTES_PER_SECOND = 10e6
# Once told to stop, we wait no longer than this for a reader that takes nothing.
_STALL_SECONDS = 1


class Capture:
    def __init__(self, job: Job, targets: list[tuple[int, ...]]) -> None:
        """Starts the command. If this raises, the command has not run."""
        self._job = job
        self._streams = [Stream(group, self._write) for group in targets]
        self._pipes: dict[int, Stream] = {}
        self._status: int | None = None
        self._may_ask = prompts.can_be_answered()
        self._terminal = _terminal()
        self._started = self._last_output = time.monotonic()
        writers = {}
        for stream in self._streams:
            reader, writer = os.pipe()
            os.set_blocking(reader, False)
            self._pipes[reader] = stream
            writers.update(dict.fromkeys(stream.targets, writer))
        self._signals = Signals()
        try:
            self._pid = process.spawn(
                job.argv, job.environment, writers, self._signals.callers_mask
            )
        except Exception:
            self._signals.restore()
            raise
        self._signals.forward_to(self._pid)
        for writer in set(writers.values()):
            os.close(writer)

    def finish(self) -> int:
        # It is the child that we wait for: a process it left behind may keep the pipe open.
        while (status := self._poll_child()) is None:
            for reader in self._wait(list(self._pipes), []):
                self._read(reader)
            if any(stream.holding for stream in self._streams):
                self._review_hold()
        self._drain()
        self._erase_sign()
        # Output that a signal cut short has no verdict, so it stays raw.
        complete = status >= 0 and not self._signals.received
        forms, interruption = self._compact(status) if complete else ({}, 0)
        for stream in self._streams:
            stream.release(forms.get(stream))
        self._hand_over_pipes()
        if interruption or status < 0:
            return process.die_by(interruption or -status)
        return streams.final_status(self._streams, status)

    def _poll_child(self) -> int | None:
        if self._status is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            if pid:
                self._status = os.waitstatus_to_exitcode(status)
                self._signals.child_ended()
        return self._status

    def _wait(self, readers: list[int], writers: list[int]) -> list[int]:
        """The descriptors that are ready, after a tick at the latest."""
        wakeup = self._signals.wakeup
        readable, writable, _ = select.select([wakeup, *readers], writers, [], _TICK_SECONDS)
        if wakeup in readable:
            os.read(wakeup, READ_SIZE)
            readable.remove(wakeup)
        self._signals.poll()
        return readable + writable

    def _read(self, reader: int) -> int:
        stream = self._pipes[reader]
        try:
            data = os.read(reader, READ_SIZE)
        except BlockingIOError:
            return 0
        stream.take(data)
        self._last_output = time.monotonic()
        # If our reader has gone, closing the pipe gives the child the SIGPIPE that it is due.
        if not data or stream.error:
            del self._pipes[reader]
            os.close(reader)
            return 0
        return len(data)

    def _drain(self) -> None:
        for reader in list(self._pipes):
            left = _PIPE_CAPACITY
            while left >= 0 and (count := self._read(reader)):
                left -= count

    def _review_hold(self) -> None:
        now = time.monotonic()
        held = self._held()
        quiet = now - self._last_output >= prompts.QUIET_SECONDS
        if (
            now - self._started >= self._job.hold_seconds
            or self._signals.received
            or not all(stream.holding for stream in self._streams)
            or (held and quiet and self._awaits_answer())
        ):
            self._erase_sign()
            for stream in self._streams:
                stream.release()
        elif self._terminal:
            self._terminal.show(now - self._started, held)

    def _erase_sign(self) -> None:
        if self._terminal:
            self._terminal.erase()

    def _held(self) -> int:
        return sum(stream.spool.size for stream in self._streams)

    def _awaits_answer(self) -> bool:
        if self._terminal and self._terminal.reads_keys():
            return True
        return self._may_ask and any(prompts.ends_with_question(s.tail) for s in self._streams)

    def _write(self, target: int, data: bytes) -> None:
        self._erase_sign()
        view = memoryview(data)
        progress = time.monotonic()
        while view:
            if self._wait([], [target]):
                # Only a small write is sure not to block, and no further signal may come to end it.
                part = view[: select.PIPE_BUF] if self._signals.received else view
                try:
                    view = view[os.write(target, part) :]
                except BlockingIOError:
                    continue
                progress = time.monotonic()
            elif time.monotonic() - progress > _STALL_SECONDS and self._was_stopped():
                raise OSError(errno.EPIPE, "the reader has stalled")

    def _was_stopped(self) -> bool:
        return bool(self._signals.received) and self._poll_child() is not None

    def _compact(self, status: int) -> tuple[dict[Stream, bytes], int]:
        """The compact forms, and the signal that asked us to stop meanwhile, if any."""
        seconds = _COMPACTION_SECONDS + self._held() / _SLOWEST_BYTES_PER_SECOND
        try:
            self._signals.interrupt_within(seconds)
            forms = self._job.compact(self._streams, status)
            self._signals.stop_interrupting()
        except Interrupted as interruption:
            self._signals.stop_interrupting()
            return {}, 0 if interruption.number == _signal.SIGALRM else interruption.number
        return forms, 0

    def _hand_over_pipes(self) -> None:
        """Leave `cat` to carry on for background processes, which SIGPIPE would otherwise kill."""
        outlives = (_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT)
        cat = "/bin/cat" if os.path.exists("/bin/cat") else "cat"
        for reader, stream in self._pipes.items():
            try:
                os.set_blocking(reader, True)
                null = os.open(os.devnull, os.O_WRONLY)
                descriptors = {0: reader, STDOUT: stream.targets[0], STDERR: null}
                process.spawn([cat, "-u"], {}, descriptors, outlives)
            except (OSError, process.CannotRun):
                pass


def _terminal() -> Terminal | None:
    if not os.isatty(STDERR):
        return None
    from cavefilter.wrapper.terminal import Terminal

    return Terminal()
