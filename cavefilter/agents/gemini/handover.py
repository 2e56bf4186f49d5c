"""The files through which a result is replaced: the hook asks the client to read one instead."""

from __future__ import annotations

import os
import time

from cavefilter.agents.settings_files import listed
from cavefilter.base.files import encode, remove, write_atomically

PREFIX = "cavefilter-"
# A call that is cancelled half way leaves its file behind.
_STALE_SECONDS = 3600


def new_path(transcript: str, cwd: str) -> str:
    """A path that the client surely may read, in its folder for the project. Or ""."""
    chats = os.path.dirname(transcript)
    folder = os.path.realpath(os.path.dirname(chats))
    # Inside the workspace, an ignore file could hide it.
    is_inside = _as_prefix(folder).startswith(_as_prefix(os.path.realpath(cwd)))
    is_refused = '"' in folder or "..." in folder or not folder.isprintable()
    if os.path.basename(chats) != "chats" or is_inside or is_refused:
        return ""
    path = os.path.join(folder, f"{PREFIX}{os.urandom(8).hex()}.txt")
    return path if os.access(folder, os.W_OK) else ""


def _as_prefix(folder: str) -> str:
    return os.path.normcase(os.path.join(folder, ""))


def write(path: str, text: str) -> None:
    """Raises OSError."""
    # The reader takes a file with a byte order mark for text whatever it holds, and drops the
    # mark. Without one, a few control bytes make it refuse the file as binary.
    write_atomically(path, encode(f"\ufeff{text}"))
    for other in filter(_is_ours, listed(os.path.dirname(path))):
        try:
            if os.path.getmtime(other) < time.time() - _STALE_SECONDS:
                remove(other)
        except OSError:  # another call has just finished with it
            pass


def discard(path: str, transcript: str) -> None:
    """Another hook's tail call may have read a file of the user's."""
    folder = os.path.realpath(os.path.dirname(os.path.dirname(transcript)))
    if _is_ours(path) and os.path.dirname(path) == folder:
        remove(path)


def _is_ours(path: str) -> bool:
    return os.path.basename(path).startswith(PREFIX)
