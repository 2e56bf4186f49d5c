"""Runs a command with its output held, for a bounded time, and then shows that output."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import errno
import os
import select
import time

from cavefilter.wrapper import background_output, process, streams
from cavefilter.wrapper.output_file import OutputFile
from cavefilter.wrapper.signals import Interrupted, Signals
from cavefilter.wrapper.streams import READ_SIZE, STDERR, Stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.wrapper.job import Job
    from cavefilter.wrapper.terminal import Terminal

_TICK_SECONDS = 0.2
# Nothing tells us when a file has grown.
_STREAMING_TICK_SECONDS = 0.02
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
        self._streams: list[Stream] = []
        self._pipes: dict[int, Stream] = {}
        self._files: dict[OutputFile, Stream] = {}
        self._watchdogs: dict[Stream, background_output.Watchdog] = {}
        self._held_in_files = 0
        self._status: int | None = None
        self._may_ask = streams.can_be_answered()
        self._terminal = _terminal()
        self._started = self._last_output = time.monotonic()
        self._signals = Signals()
        writers = {}
        try:
            for group in targets:
                self._streams.append(stream := Stream(group, self._write))
                writers.update(dict.fromkeys(group, self._open_for(stream)))
            self._pid = process.spawn(
                job.argv, job.environment, writers, self._signals.callers_mask
            )
        except Exception:
            self._signals.restore()
            for stream in self._streams:
                stream.release()  # which deletes its file
            raise
        self._is_watched = False
        self._start_watchdogs()
        self._signals.forward_to(self._pid)
        for writer in set(writers.values()):
            os.close(writer)

    def _start_watchdogs(self) -> None:
        if self._is_watched or time.monotonic() - self._started < self._job.unwatched_seconds:
            return
        self._is_watched = True
        sources = {**self._pipes, **{file.fileno(): each for file, each in self._files.items()}}
        try:
            for source, stream in sources.items():
                self._watchdogs[stream] = background_output.Watchdog(self._pid, stream, source)
        except OSError:  # there is no shell, or no room for another process
            pass

    def _open_for(self, stream: Stream) -> int:
        """A descriptor for the command, of the kind that it would have had."""
        if streams.is_file(stream.targets[0]):
            file = OutputFile(stream.targets[0])
            self._files[file] = stream
            return file.writer
        reader, writer = os.pipe()
        self._pipes[reader] = stream
        return writer

    def finish(self) -> int:
        # It is the child that we wait for: a process it left behind may keep the pipe open.
        while (status := self._poll_child()) is None:
            self._start_watchdogs()
            for reader in self._wait(list(self._pipes), []):
                self._read(reader)
            if any(stream.holding for stream in self._streams):
                self._watch_files()
                self._review_hold()
            for file, stream in self._files.items():
                if not stream.holding:
                    self._read_file(file)
        self._drain()
        self._erase_sign()
        # Output that a signal cut short has no verdict, so it stays raw.
        complete = status >= 0 and not self._signals.received
        forms, interruption = self._compact(status) if complete else ({}, 0)
        for stream in self._streams:
            stream.release(forms.get(stream))
        self._hand_over()
        if interruption or status < 0:
            return process.die_by(interruption or -status)
        return streams.final_status(self._streams, status)

    def _poll_child(self) -> int | None:
        if self._status is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            if pid:
                self._status = os.waitstatus_to_exitcode(status)
                self._signals.child_ended()
                for watchdog in self._watchdogs.values():
                    watchdog.program_ended()
        return self._status

    def _wait(self, readers: list[int], writers: list[int]) -> list[int]:
        """The descriptors that are ready, after a tick at the latest."""
        wakeup = self._signals.wakeup
        follows_file = not all(stream.holding for stream in self._files.values())
        tick = _STREAMING_TICK_SECONDS if follows_file else _TICK_SECONDS
        readable, writable, _ = select.select([wakeup, *readers], writers, [], tick)
        if wakeup in readable:
            os.read(wakeup, READ_SIZE)
            readable.remove(wakeup)
        self._signals.poll()
        return readable + writable

    def _read(self, reader: int) -> int:
        stream = self._pipes[reader]
        data = os.read(reader, READ_SIZE)
        stream.take(data)
        self._last_output = time.monotonic()
        # If our reader has gone, closing the pipe gives the child the SIGPIPE that it is due.
        if not data or stream.error:
            del self._pipes[reader]
            os.close(reader)
            if stream.error and stream in self._watchdogs:  # it has the pipe open too
                self._watchdogs.pop(stream).dismiss()
            return 0
        return len(data)

    def _read_file(self, file: OutputFile) -> None:
        for block in file.new_blocks():
            self._files[file].take(block)

    def _watch_files(self) -> None:
        """A file is not read while it is held, because the command may yet rewrite it."""
        held = sum(file.size() for file in self._files)
        if held == self._held_in_files:
            return
        self._held_in_files, self._last_output = held, time.monotonic()
        for file, stream in self._files.items():
            stream.tail = file.tail()
            if file.size() >= file.limit:
                stream.release()

    def _drain(self) -> None:
        self._held_in_files = 0
        for file in self._files:
            self._read_file(file)
        for reader in list(self._pipes):
            left = _PIPE_CAPACITY
            while left >= 0 and _has_data(reader) and (count := self._read(reader)):
                left -= count

    def _review_hold(self) -> None:
        now = time.monotonic()
        held = self._held()
        quiet = now - self._last_output >= streams.QUIET_SECONDS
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
        return self._held_in_files + sum(stream.spool.size for stream in self._streams)

    def _awaits_answer(self) -> bool:
        if self._terminal and self._terminal.reads_keys():
            return True
        return self._may_ask and any(streams.ends_with_question(s.tail) for s in self._streams)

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
        seconds = min(seconds, self._job.deadline - time.monotonic())
        if seconds <= 0:
            return {}, 0
        try:
            self._signals.interrupt_within(seconds)
            forms = self._job.compact(self._streams, status)
            self._signals.stop_interrupting()
        except Interrupted as interruption:
            self._signals.stop_interrupting()
            return {}, 0 if interruption.number == _signal.SIGALRM else interruption.number
        return forms, 0

    def _hand_over(self) -> None:
        """Background processes may go on writing."""
        for watchdog in self._watchdogs.values():
            watchdog.dismiss()
        for reader, stream in self._pipes.items():
            background_output.follow_pipe(reader, stream.targets[0])
        for file, stream in self._files.items():
            background_output.follow_file(file, stream.targets[0])


def _has_data(pipe: int) -> bool:
    return bool(select.select([pipe], [], [], 0)[0])


def _terminal() -> Terminal | None:
    if not os.isatty(STDERR):
        return None
    from cavefilter.wrapper.terminal import Terminal

    return Terminal()
