"""What a hook must learn from Copilot's log: what the model was shown, and what it has lost.

Only the start of a summary has a hook of its own.
"""

import os

from cavefilter.agents.copilot import settings
from cavefilter.base import fastjson, places
from cavefilter.base.fastjson import at
from cavefilter.base.files import (
    decode,
    digest,
    encode,
    lines_from_end,
    read_bytes,
    remove,
    write_atomically,
)

# Quotes are escaped inside an event's text, so no output can pass for one of these.
_OPENINGS = (
    b'\n{"type":"session.compaction_complete"',
    b'\n{"type":"session.truncation"',
    b'\n{"type":"session.context_cleared"',
)
# Far more than is written between two calls.
_TAIL_BYTES = 2 << 20


def shown_result(session: str, timestamp: str) -> str | None:
    """The result of the call whose hook got `timestamp`, which has no other id. Raises OSError."""
    results: dict[str, str] = {}
    arguments = None
    for line in lines_from_end(settings.transcript(session), _TAIL_BYTES):
        event = fastjson.loads_or_none(decode(line))
        kind, data = at(event, "type"), at(event, "data")
        if kind == "tool.execution_complete":
            results[at(data, "toolCallId")] = at(data, "result", "content")
        elif kind == "hook.start" and str(at(data, "input", "timestamp")) == timestamp:
            arguments = at(data, "input", "toolArgs")
        elif kind == "tool.execution_start" and arguments and at(data, "arguments") == arguments:
            return results.get(at(data, "toolCallId"))
    return None


def latest_loss(session: str) -> str | None:
    """Names the latest loss, if it was lately. None if the transcript cannot be read."""
    path = settings.transcript(session)
    try:
        with open(path, "rb") as file:
            start = file.seek(max(os.path.getsize(path) - _TAIL_BYTES, 0))
            tail = file.read()
    except FileNotFoundError:  # it is first written a moment after the session starts
        return "" if os.path.isdir(os.path.dirname(path)) else None
    except (OSError, ValueError):
        return None
    offset = max(map(tail.rfind, _OPENINGS))
    return str(start + offset) if offset >= 0 else ""


def note_summary_begun(session: str) -> None:
    try:
        write_atomically(_note_path(session), encode(f"after {latest_loss(session)}"))
    except OSError:  # with no store, nothing is remembered either
        pass


def note_no_summary(session: str) -> None:
    remove(_note_path(session))


def is_summarising(session: str, loss: str) -> bool:
    """Calls go on while the summary is written, and it may yet take the place of their results."""
    note = read_bytes(_note_path(session))
    if note and note != encode(f"after {loss}"):
        note_no_summary(session)
        return False
    return bool(note)


def _note_path(session: str) -> str:
    return os.path.join(places.data_dir(), "sessions", f"summary-1-{digest(encode(session))}")
