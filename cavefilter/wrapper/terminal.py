"""A sign of life for a person who waits on held output."""

from __future__ import annotations

import os
import termios

from cavefilter.wrapper.streams import STDERR

_FIRST_SIGN_SECONDS = 1
_REDRAW_SECONDS = 0.15
_LOCAL_MODES = 3
# The sign stands to the right of the cursor, which stays put, and never wraps. So it cannot cover
# a prompt that the command writes straight to the terminal, as git and ssh do for credentials.
_ERASE = "\x1b[K"
_SIGN = _ERASE + "\x1b7\x1b[?7l [cavefilter: running {seconds}s, {held:,} bytes]\x1b[?7h\x1b8"


class Terminal:
    def __init__(self) -> None:
        self._initial_modes = _modes()
        self._shown = False
        self._next_draw = 0.0

    def reads_keys(self) -> bool:
        """Whether the command has turned off line editing, as a menu or an editor does."""
        return self._turned_off(termios.ICANON)

    def show(self, seconds: float, held: int) -> None:
        if seconds < _FIRST_SIGN_SECONDS or os.environ.get("TERM", "dumb") == "dumb":
            return
        if self._turned_off(termios.ECHO | termios.ICANON):  # a password, or keys
            self.erase()
            return
        # Drawn again even if unchanged, since a prompt or typing may have overwritten a part.
        if seconds >= self._next_draw:
            self._next_draw = seconds + _REDRAW_SECONDS
            _draw(_SIGN.format(seconds=int(seconds), held=held))
            self._shown = True

    def erase(self) -> None:
        if self._shown:
            self._shown = False
            _draw(_ERASE)

    def _turned_off(self, modes: int) -> bool:
        return _in_front() and bool(modes & self._initial_modes & ~_modes())


def _modes() -> int:
    try:
        return int(termios.tcgetattr(STDERR)[_LOCAL_MODES])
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
