"""What each context (a conversation, or one subagent in it) has asked for and been shown.

Lines and requests are kept as hashes only. The files of a context are bounded, so that a hook
call takes no longer late in a conversation than early.
"""

from __future__ import annotations

import os
from _blake2 import blake2b

from cavefilter.base import files
from cavefilter.base.files import append, decode, digest, encode, read_bytes, remove
from cavefilter.base.record import record
from cavefilter.model.tool import READ, SHELL, Tool
from cavefilter.store import files_in, records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

# A shell script lets trivial calls pass without starting Python, and logs them in such a file, one
# for each turn. Its first line is the path of the context's state: the script lets nothing pass
# unless both exist. Each further line is the id of a call.
SCREENED_STEM = "contexts/screened-1-"
_HASH_BYTES = 8
# The client may drop old results once its prompt cache has expired.
_IDLE_SECONDS = 3600
_SEEN_BYTES = 1 << 19
_LOCK_SECONDS = 0.3
_REQUESTS_KEPT = 24
_KEYS_KEPT = 100


def session_key(session_id: str) -> str:
    return digest(encode(session_id), 6)


def context_key(session_id: str, agent_id: str = "") -> str:
    """Return the key of a conversation or subagent. Neither sees the other's output."""
    return f"{session_key(session_id)}-{digest(encode(agent_id), 5) if agent_id else 'main'}"


def request_key(label: str, asked: Mapping[str, Any]) -> str:
    arguments = sorted((name, str(value).strip()) for name, value in asked.items())
    return digest(encode(repr((label, arguments))))


def hash_lines(lines: Iterable[str]) -> bytes:
    return b"".join([blake2b(encode(line), digest_size=_HASH_BYTES).digest() for line in lines])


def only_those_in(hashes: bytes, others: bytes) -> bytes:
    """Return `hashes` with zeros, which match no line, in place of each that `others` lacks."""
    wanted = set(memoryview(others).cast("Q"))
    kept = bytearray(hashes)
    numbers = memoryview(kept).cast("Q")
    for at, number in enumerate(numbers):
        if number not in wanted:
            numbers[at] = 0
    return bytes(kept)


@record
class Seen:
    """One result that a context was shown."""

    # The number of the call in its context.
    call: int
    # The command's or tool's name, and the `request_key` of its arguments.
    name: str
    request: str
    # No filter touched these lines.
    exact: bool
    # For a Read: the file, and the number of the first line.
    path: str
    start: int
    hashes: bytes
    # After a fold: `hashes`, with zeros for the lines that were left out.
    shown: bytes = b""

    @property
    def length(self) -> int:
        return len(self.hashes) // _HASH_BYTES

    def lines_not_in(self, other: Seen) -> int:
        """How many of these lines `other` lacks. A line that recurs counts each time."""
        from collections import Counter

        own, others = (Counter(memoryview(each.hashes).cast("Q")) for each in (self, other))
        return (own - others).total()

    def packed(self) -> bytes:
        about = self.call, self.name, self.request, self.exact, self.path, self.start
        return records.pack((*about, self.hashes, self.shown))

    def as_shown(self, also_in: Seen | None = None) -> Seen:
        """Return a copy with only the lines that were not folded, and that `also_in` has too."""
        hashes = self.shown or self.hashes
        hashes = only_those_in(hashes, also_in.hashes) if also_in else hashes
        return Seen(self.call, self.name, self.request, self.exact, self.path, self.start, hashes)


class Context:
    """One context's files. A `with` block locks it, loads `state` and saves it. Raises OSError."""

    def __init__(self, root: str, key: str, now: float) -> None:
        stem = os.path.join(root, "contexts", key)
        self._state, self._seen, self._runs = f"{stem}.state", f"{stem}.seen", f"{stem}.runs"
        self._missed = f"{stem}.missed"
        self._root, self._now = root, now
        self.state: dict[str, Any] = {}

    def __enter__(self) -> Context:
        # A lock that has hung once is not waited for again.
        self._lock = files.Lock(self._state, 0 if os.path.exists(self._missed) else _LOCK_SECONDS)
        try:
            self._lock.__enter__()
        except OSError:
            self.note_missed()
            raise
        self.state = records.load(self._state)
        if self._now - self.state.get("time", 0) > _IDLE_SECONDS:
            self.state = {"calls": 0, "requests": [], "asked": {}, "ran_bash": False}
            self.forget_results()
        if os.path.exists(self._missed):
            self.forget_results()
            remove(self._missed)
        self.state["time"] = max(self._now, self.state.get("time", 0))
        return self

    def __exit__(self, error: object, *_: object) -> None:
        try:
            if error:
                self.forget_results()
            records.save(self._state, self.state)
        finally:
            self._lock.__exit__()

    def note_missed(self) -> None:
        """Mark the memory as out of date, because the model gets a result that goes unrecorded.

        This needs no lock: the next process to open the context forgets its results.
        """
        try:
            append(self._missed, b"")
        except OSError:
            remove(self._seen)
            remove(self._runs)

    def forget_results(self) -> None:
        remove(self._seen)
        remove(self._runs)
        self.state["undelivered"] = []

    def has_results(self) -> bool:
        return os.path.exists(self._seen) or os.path.exists(self._runs)

    def seen(self) -> list[Seen]:
        """Return the remembered results, newest first."""
        stored = records.unpack_all(read_bytes(self._seen))
        return [Seen(*fields) for fields in reversed(stored)]

    def add_seen(self, seen: Seen) -> None:
        packed = seen.packed()
        size = os.path.getsize(self._seen) if os.path.exists(self._seen) else 0
        # Another size means a write was torn, and nothing after it would be read.
        if size == self.state.get("seen_bytes", 0) and size + len(packed) <= _SEEN_BYTES:
            append(self._seen, packed)
        else:
            size, newest = 0, []
            for earlier in map(Seen.packed, self.seen()):
                if size + len(earlier) > _SEEN_BYTES // 2:
                    break
                size += len(earlier)
                newest.append(earlier)
            files.write_atomically(self._seen, b"".join(reversed(newest)) + packed)
        self.state["seen_bytes"] = size + len(packed)

    def runs(self) -> dict[str, Any]:
        """The findings of the last run of each test or build command."""
        return records.load(self._runs)

    def save_runs(self, runs: dict[str, Any]) -> None:
        records.save(self._runs, runs)

    def allow_screening(self, turn: str) -> None:
        """Let the hook's shell script pass this turn's trivial calls without starting Python."""
        if not (turn.isascii() and turn.replace("-", "").isalnum()):
            return
        path = os.path.join(self._root, SCREENED_STEM + turn)
        if not os.path.exists(path):
            append(path, encode(f"{self._state}\n"))
        if not is_screened(self.state, turn):
            self.state["screened"] = {"path": path, "read": os.path.getsize(path)}


class OptionalContext:
    """Opens a context for work that is good without it. A failing store raises nothing."""

    def __init__(self, context: Context | None) -> None:
        self._context = context

    def __enter__(self) -> Context | None:
        try:
            return self._context and self._context.__enter__()
        except OSError:
            self._context = None
            return None

    def __exit__(self, error: type[BaseException] | None, *_: object) -> bool:
        if not self._context:
            return False
        try:
            self._context.__exit__(error)
        except OSError:
            self._context.note_missed()
        return bool(error and issubclass(error, OSError))


def peek(root: str, key: str) -> dict[str, Any]:
    """A context's state, without creating the context or counting as activity in it."""
    return records.load(os.path.join(root, "contexts", f"{key}.state"))


def forget(root: str, key_prefix: str) -> None:
    for path in files_in(root, "contexts"):
        if os.path.basename(path).startswith(key_prefix):
            remove(path)


def is_screened(state: Mapping[str, Any], turn: str) -> bool:
    return bool(state.get("screened", {}).get("path", "").endswith(SCREENED_STEM + turn))


def screened_calls(state: dict[str, Any]) -> list[str]:
    """Return the ids of the calls that the shell script has passed since this was last called."""
    if not (log := state.get("screened")):
        return []
    lines = read_bytes(log["path"])[log["read"] :].split(b"\n")[:-1]
    log["read"] += sum(len(line) + 1 for line in lines)
    return [decode(line) for line in lines]


def note_request(context: Context, call_id: str, called: Tool) -> dict[str, Any]:
    """Return this call's entry, and create it if no earlier hook event has. Its keys include:

    again    the same request came straight before, and its result was cut or folded
    undoes   the filters that did so
    cut_by   the filters that cut or folded this call's result
    previous the number of the last call that made the same request, or 0
    events   which events have been handled, and by which installation
    """
    requests = context.state["requests"]
    for each in screened_calls(context.state):
        if each != call_id and not _find(requests, each):
            _add_request(context, each, SHELL, "")
    tool, key = called.label, request_key(called.label, called.asked)
    entry = _find(requests, call_id) if call_id else None
    if entry is None:
        entry = _add_request(context, call_id, tool, key)
    elif not entry["key"]:  # it was counted when a call beside it was noted
        entry["key"], entry["previous"] = key, _swap_last_call(context, key)
    return entry


def _add_request(context: Context, call_id: str, tool: str, key: str) -> dict[str, Any]:
    """Append an entry for a new call. `key` is empty if only its id is known."""
    requests = context.state["requests"]
    undoes = _cut_before(requests, tool, key)
    context.state["calls"] += 1
    context.state["ran_bash"] |= tool == SHELL
    entry: dict[str, Any] = {
        "id": call_id,
        "number": context.state["calls"],
        "tool": tool,
        "key": key,
        "previous": _swap_last_call(context, key) if key and tool == SHELL else 0,
        "again": bool(undoes),
        "undoes": undoes,
        "cut_by": [],
        "events": [],
        "no_compact": False,
    }
    requests[:] = [*requests, entry][-_REQUESTS_KEPT:]
    return entry


def current_request(context: Context, call_id: str) -> dict[str, Any]:
    """The entry for `call_id`, or the latest where the agent gives no id."""
    unknown = {"number": context.state["calls"], "previous": 0, "key": "", "cut_by": []}
    return _find(context.state["requests"], call_id) or unknown


def _swap_last_call(context: Context, key: str) -> int:
    """Return the number of the last call that made request `key`, or 0, and store this call's."""
    asked: dict[str, int] = context.state["asked"]
    previous = asked.pop(key, 0)
    asked[key] = context.state["calls"]
    if len(asked) > _KEYS_KEPT:
        del asked[next(iter(asked))]
    return previous


def _find(requests: list[dict[str, Any]], call_id: str) -> dict[str, Any] | None:
    return next((entry for entry in reversed(requests) if call_id in ("", entry["id"])), None)


def _cut_before(requests: list[dict[str, Any]], tool: str, key: str) -> list[str]:
    """Return the filters that cut this request's result, if it was made straight before."""
    for entry in reversed(requests):
        if entry["key"] == key:
            return list(entry["cut_by"])
        # Reads that were folded together are asked for again together: A, B, A, B.
        if not (tool == entry["tool"] == READ and (entry["cut_by"] or entry["again"])):
            break
    return []
