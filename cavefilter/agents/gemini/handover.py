"""The files through which a result is replaced: the hook asks the client to read one instead."""

from __future__ import annotations

import os
import time

from cavefilter.agents.settings_files import listed
from cavefilter.agents.tail import lines_from_end
from cavefilter.base import fastjson
from cavefilter.base.fastjson import at, objects
from cavefilter.base.files import decode, digest, encode, remove, write_atomically

PREFIX = "cavefilter-"
# A call that is cancelled half way leaves its file behind.
_STALE_SECONDS = 3600
_TAIL_BYTES = 2 << 20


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


def shown_result(transcript: str, command_key: str) -> str | None:
    """What the model got for a command, if it ran only once lately. Raises OSError."""
    results: dict[object, object] = {}
    # A message is written again whenever it changes.
    for line in lines_from_end(transcript, _TAIL_BYTES):
        for call in objects(at(fastjson.loads_or_none(decode(line)), "toolCalls")):
            if key_of(str(at(call, "args", "command"))) == command_key:
                for part in objects(call.get("result")):
                    results.setdefault(call.get("id"), at(part, "functionResponse", "response"))
    texts = [at(response, "output") for response in results.values()]
    return texts[0] if len(texts) == 1 else None


def key_of(command: str) -> str:
    return digest(encode(command))


def _is_ours(path: str) -> bool:
    return os.path.basename(path).startswith(PREFIX)
