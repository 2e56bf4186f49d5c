"""A sign of life for a person who waits on held output."""

from __future__ import annotations

import os
import termios

from cavefilter.wrapper.streams import STDERR

_FIRST_SIGN_SECONDS = 1
_LOCAL_MODES = 3
# The sign stands to the right of the cursor, which stays put, and never wraps. So it cannot cover
# a prompt that the command writes straight to the terminal, as git and ssh do for credentials.
_ERASE = "\x1b[K"
_SIGN = _ERASE + "\x1b7\x1b[?7l [cavefilter: running {seconds}s, {size} held]\x1b[?7h\x1b8"


class Terminal:
    def __init__(self) -> None:
        self._initial_modes = _modes()
        self._shown = ""

    def is_taken_over(self) -> bool:
        """Whether the command turned off echo or line editing, to read a password or keys."""
        return _in_front() and bool(self._initial_modes & ~_modes())

    def show(self, seconds: float, held: int) -> None:
        if seconds < _FIRST_SIGN_SECONDS or os.environ.get("TERM", "dumb") == "dumb":
            return
        if self.is_taken_over():
            self.erase()
            return
        size = f"{held / 1e6:.0f} MB" if held >= 1e7 else f"{held / 1e3:.1f} kB"
        # Drawn every time, since a prompt or typing may have overwritten a part of it.
        self._shown = _SIGN.format(seconds=int(seconds), size=size)
        _draw(self._shown)

    def erase(self) -> None:
        if self._shown:
            self._shown = ""
            _draw(_ERASE)


def _modes() -> int:
    try:
        return int(termios.tcgetattr(STDERR)[_LOCAL_MODES]) & (termios.ECHO | termios.ICANON)
    except termios.error:
        return 0


def _in_front() -> bool:
    try:
        return os.tcgetpgrp(STDERR) == os.getpgrp()
    except OSError:  # not our controlling terminal, so no job control applies
        return True


def _draw(text: str) -> None:
    try:
        if _in_front():
            os.write(STDERR, text.encode("ascii"))
    except OSError:
        pass
