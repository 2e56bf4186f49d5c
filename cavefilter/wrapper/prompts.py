"""Notices that a command whose output is held waits for an answer."""

from __future__ import annotations

import os
import stat

# How long a command must be silent before its last line counts as a question.
QUIET_SECONDS = 0.4

_QUESTION_WORDS = (b"y/n", b"yes/no", b"press enter", b"press return", b"press any key")
_OPEN_LINE_ENDINGS = (b"?", b":", b">", b"] ", b") ", b"$ ", b"# ", b": ", b"> ", b"? ", b"= ")


def can_be_answered() -> bool:
    """Whether stdin is something that a person or a program may yet write to."""
    mode = os.fstat(0).st_mode
    return os.isatty(0) or stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


def ends_with_question(output: bytes) -> bool:
    first, *coloured = output.lower().split(b"\x1b[")
    text = first + b"".join(part.lstrip(b"0123456789;?")[1:] for part in coloured)
    line = text.rstrip().rpartition(b"\n")[2]
    if line.endswith(b"?") or any(words in line for words in _QUESTION_WORDS):
        return True
    # `pytest -v` leaves `file.py::test[1] ` open while the test runs.
    return text.endswith(_OPEN_LINE_ENDINGS) and b"::" not in line
