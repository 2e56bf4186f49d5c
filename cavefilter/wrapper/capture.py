"""Runs a command on POSIX systems, holds its output back for a limited time, then prints it."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import errno
import os
import select
import stat
import time

from cavefilter.config import Config
from cavefilter.wrapper.job import Job
from cavefilter.wrapper.outlets import File, Pipe, Watchdog
from cavefilter.wrapper.process import Child, Interrupted, die_by
from cavefilter.wrapper.streams import STDERR, Stream

_TICK_SECONDS = 0.2
# A file that grows causes no event, so it is polled more often while we pass it on.
_STREAMING_TICK_SECONDS = 0.02
# The hook wraps only read-only commands. Most end within this time, and so need no watchdog.
_QUICK_SECONDS = 0.05
# Compaction that takes longer than this is given up.
_COMPACTION_SECONDS = 30
_SLOWEST_BYTES_PER_SECOND = 10e6
# Once told to stop, we wait no longer than this for a reader that takes nothing.
_STALL_SECONDS = 1

_PROGRESS_AFTER_SECONDS = 1
_REDRAW_SECONDS = 0.15
_LOCAL_MODES = 3
# The note is drawn right of the cursor, which stays put, and never wraps. So it cannot cover
# a prompt that the command writes straight to the terminal, as git and ssh do for credentials.
_ERASE = "\x1b[K"
_PROGRESS = _ERASE + "\x1b7\x1b[?7l [cavefilter: running {seconds}s, {held:,} bytes]\x1b[?7h\x1b8"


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
        self._terminal = Terminal()
        self._outlets: list[Pipe | File] = []
        self._watchdogs: dict[Stream, Watchdog] = {}
        self._watch_from = self.started + (_QUICK_SECONDS if self.ticket else 0)
        try:
            for group in targets:
                self.streams.append(stream := Stream(group, self._write))
                is_file = stat.S_ISREG(os.fstat(group[0]).st_mode)
                self._outlets.append(File(stream) if is_file else Pipe(stream))
            writers = {n: outlet.writer for outlet in self._outlets for n in outlet.stream.targets}
            self._child = Child(argv, variables, writers)
        except Exception:
            self.release()  # which deletes the files
            raise
        for outlet in self._outlets:
            os.close(outlet.writer)

    def finish(self) -> int:
        """Wait for the command, print its output, and return the exit status."""
        # Wait for the child and not for end of file, since a background process may keep the pipe.
        self._update_watchdogs()
        while (status := self._poll()) is None:
            self._read()
            if self._child.signals or self.must_release():
                self.release()
            elif all(stream.holding for stream in self.streams):
                self._terminal.show(time.monotonic() - self.started, self._held_bytes())
            self._update_watchdogs()
        for outlet in self._outlets:
            outlet.drain()
        self._terminal.erase()
        # Output that a signal cut short lacks its summary, so it stays raw.
        is_complete = status >= 0 and not self._child.signals
        replacements, interruption = self._compact_in_time(status) if is_complete else ({}, 0)
        self.release(replacements)
        for watchdog in self._watchdogs.values():
            watchdog.dismiss()
        for outlet in self._outlets:
            outlet.keep_forwarding()
        if interruption or status < 0:
            return die_by(interruption or -status)
        return self.exit_status(status)

    def awaits_answer(self) -> bool:
        return (self._held_bytes() > 0 and self._terminal.reads_keys()) or super().awaits_answer()

    def _held_bytes(self) -> int:
        return sum(outlet.size for outlet in self._outlets)

    def _poll(self) -> int | None:
        if self._child.status is None and self._child.poll() is not None:
            for watchdog in self._watchdogs.values():
                watchdog.program_ended()
        return self._child.status

    def _read(self) -> None:
        """Read the output that is ready, waiting briefly if there is none."""
        files = [each for each in self._outlets if isinstance(each, File)]
        pipes = {each.reader: each for each in self._outlets if each.is_open and each not in files}
        is_held = all(file.stream.holding for file in files)
        ready = self._child.wait(_TICK_SECONDS if is_held else _STREAMING_TICK_SECONDS, [*pipes])
        for outlet in [*files, *(pipes[reader] for reader in ready)]:
            if outlet.read():
                self.last_output = time.monotonic()

    def _update_watchdogs(self) -> None:
        """Start the watchdogs when they are due, and stop those whose stream has failed."""
        if time.monotonic() >= self._watch_from:
            self._watch_from = float("inf")
            try:
                for outlet in self._outlets:
                    self._watchdogs[outlet.stream] = Watchdog(self._child.pid, outlet)
            except OSError:  # there is no shell, or no room for another process
                pass
        for stream in [stream for stream in self._watchdogs if stream.error]:
            self._watchdogs.pop(stream).dismiss()  # it would keep SIGPIPE from the command

    def _write(self, target: int, data: bytes) -> None:
        """Write to our real stdout or stderr. After a signal, give up on a stalled reader."""
        self._terminal.erase()
        view, child = memoryview(data), self._child
        progress = time.monotonic()
        while view:
            if child.wait(_TICK_SECONDS, [], [target]):
                # Only a small write is sure not to block, and no further signal may come to end it.
                part = view[: select.PIPE_BUF] if child.signals else view
                try:
                    view = view[os.write(target, part) :]
                except BlockingIOError:
                    continue
                progress = time.monotonic()
            elif time.monotonic() - progress > _STALL_SECONDS and self._was_stopped():
                raise OSError(errno.EPIPE, "the reader has stalled")

    def _was_stopped(self) -> bool:
        return bool(self._child.signals) and self._poll() is not None

    def _compact_in_time(self, status: int) -> tuple[dict[Stream, bytes], int]:
        """Return the compacted output, and the signal that interrupted compaction, or 0."""
        seconds = _COMPACTION_SECONDS + self._held_bytes() / _SLOWEST_BYTES_PER_SECOND
        seconds = min(seconds, self.compact_until - time.monotonic())
        if seconds <= 0:
            return {}, 0
        try:
            self._child.interrupt_within(seconds)
            replacements = self.compact(status)
            self._child.stop_interrupting()
        except Interrupted as interruption:
            self._child.stop_interrupting()
            return {}, 0 if interruption.number == _signal.SIGALRM else interruption.number
        return replacements, 0


class Terminal:
    """Shows a progress note while output is held back, if stderr is a terminal."""

    def __init__(self) -> None:
        self._is_terminal = os.isatty(STDERR)
        self._initial_modes = _modes() if self._is_terminal else set()
        self._shown = False
        self._next_draw = 0.0

    def reads_keys(self) -> bool:
        """Whether the command has turned off line editing, as a menu or an editor does."""
        return "lines" in self._turned_off()

    def show(self, seconds: float, held: int) -> None:
        can_draw = self._is_terminal and os.environ.get("TERM", "dumb") != "dumb"
        if not can_draw or seconds < _PROGRESS_AFTER_SECONDS:
            return
        if self._turned_off():  # the command is reading a password or single keys
            self.erase()
            return
        # Drawn again even if unchanged, since a prompt or typing may have overwritten a part.
        if seconds >= self._next_draw:
            self._next_draw = seconds + _REDRAW_SECONDS
            _draw(_PROGRESS.format(seconds=int(seconds), held=held))
            self._shown = True

    def erase(self) -> None:
        if self._shown:
            self._shown = False
            _draw(_ERASE)

    def _turned_off(self) -> set[str]:
        """Return the terminal modes ("lines", "echo") that the command has turned off."""
        return self._initial_modes - _modes() if self._is_terminal and _owns_terminal() else set()


def _modes() -> set[str]:
    import termios  # slow to load, and needed only at a terminal

    try:
        flags = termios.tcgetattr(STDERR)[_LOCAL_MODES]
    except termios.error:
        return set()
    return {
        name for name, bit in (("lines", termios.ICANON), ("echo", termios.ECHO)) if flags & bit
    }


def _owns_terminal() -> bool:
    try:
        return os.tcgetpgrp(STDERR) == os.getpgrp()
    except OSError:  # not our controlling terminal, so no job control applies
        return True


def _draw(text: str) -> None:
    try:
        if _owns_terminal():
            os.write(STDERR, text.encode("ascii"))
    except OSError:
        pass
