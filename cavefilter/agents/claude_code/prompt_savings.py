"""The mod's two savings that need no filter: deferred tools, and fewer line numbers."""

import mmap
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from cavefilter.agents.claude_code import claude_dir
from cavefilter.store import records

# Rarely used tools, with the o200k tokens that each definition takes in Claude Code 2.1.358.
DEFERRED_TOOLS = {
    "ListAgents": 468,
    "ReportFindings": 651,
    "ScheduleWakeup": 1104,
    "Workflow": 1374,
}
# What naming one of them as loadable adds to every request.
TOKENS_PER_NAME = 3
# About what a ToolSearch call and its result add, apart from the definition that they load.
TOOL_SEARCH_TOKENS = 60
# A tool that the user's conversations have called within this time stays loaded.
LATELY_DAYS = 14

# Added to the description of the Read tool.
READ_SENTENCE = (
    "In a long result only the first and every tenth line may be numbered; "
    "the others are the file's exact text, with no prefix."
)
READ_SENTENCE_TOKENS = 30
_LARGE_FAMILIES = ("fable", "mythos", "opus", "sonnet")

_CALL = re.compile(rb'"name": ?"(%b)", ?"input":' % "|".join(DEFERRED_TOOLS).encode())
# The first request waits for this. What is left is read when the next conversation starts.
_MOST_SECONDS = 1.5


def is_small_model(model: str) -> bool:
    """Whether its Reads keep every line number. A model that is not known to be large does."""
    return not any(family in model.lower() for family in _LARGE_FAMILIES)


def lately_used_tools(root: str) -> set[str]:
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
