"""Which of the rarely used tools the user's conversations have lately called."""

import mmap
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from cavefilter.agents.claude_code.home import claude_dir
from cavefilter.agents.claude_code.prompt_savings import DEFERRED_TOOLS, LATELY_DAYS
from cavefilter.store import records

_CALL = re.compile(rb'"name": ?"(%b)", ?"input":' % "|".join(DEFERRED_TOOLS).encode())
# The first request waits for this. What is left is read when the next conversation starts.
_MOST_SECONDS = 1.5


def lately(root: str) -> set[str]:
    """Each transcript is read once, and again from where it ended when it has grown."""
    cache, oldest = os.path.join(root, "tools-used"), time.time() - LATELY_DAYS * 86_400
    known, deadline = records.load(cache), time.monotonic() + _MOST_SECONDS
    recent = []
    for path in Path(claude_dir(), "projects").rglob("*.jsonl"):
        with suppress(OSError):
            if (status := path.stat()).st_mtime >= oldest:
                recent.append((status.st_mtime, status.st_size, str(path)))
    scanned: dict[str, tuple[int, dict[str, float]]] = {}
    for written, size, name in sorted(recent, reverse=True):
        offset, used = scanned[name] = known.get(name, (0, {}))
        if size != offset and time.monotonic() < deadline:
            calls = _calls_in(name, offset if offset < size else 0)
            scanned[name] = size, used | dict.fromkeys(calls, written)
    with suppress(OSError):
        records.save(cache, scanned)
    return {tool for _, used in scanned.values() for tool, when in used.items() if when >= oldest}


def _calls_in(path: str, offset: int) -> set[str]:
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return {name.decode() for name in _CALL.findall(data, offset)}
    except (OSError, ValueError):  # it is gone, or empty
        return set()
