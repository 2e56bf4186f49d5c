"""An output that the agent has moved to a file, and cut, before the hook gets it."""

import os
import time

from cavefilter.base.files import encode
from cavefilter.model.limits import Limits

# Any command can print words that name such a file, as when it shows a log of an earlier call.
_FRESH_SECONDS = 60


class AlreadyCut(Limits):
    """`shown` is what the agent made of the `size` bytes. A replacement is not cut again."""

    __slots__ = ("_shown",)

    def __init__(self, usual: Limits, size: int, shown: str) -> None:
        most = min(usual.success_chars, size - 1)  # a setting may have lowered the limit
        super().__init__(most, min(usual.failure_chars, most), min(usual.preview_chars, most))
        self._shown = shown

    def truncates(self, text: str, failed: bool) -> bool:
        return super().truncates(text, False)

    def shortened(self, text: str, failed: bool) -> str:
        return self._shown

    def carries(self, lines: list[str]) -> bool:
        return sum(len(encode(line)) + 1 for line in lines) <= self.success_chars


def size_if_fresh(path: str) -> int:
    """The size of a file that has just been written, and else 0."""
    try:
        is_fresh = os.path.isfile(path) and time.time() - os.path.getmtime(path) < _FRESH_SECONDS
        return os.path.getsize(path) if is_fresh else 0
    except (OSError, ValueError):
        return 0
