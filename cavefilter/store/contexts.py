"""What each context (a conversation, or one subagent in it) has asked for and been shown.

Lines and requests are kept as hashes only. Both files of a context are bounded, so that a hook
call takes no longer late in a conversation than early.
"""

from __future__ import annotations

import os
from _blake2 import blake2b

from cavefilter.base.files import Lock, append, encode, read_bytes, remove, write_atomically
from cavefilter.store import records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_HASH_BYTES = 8
# The client may drop old results once its prompt cache has expired.
_IDLE_SECONDS = 3600
_SEEN_BYTES = 1 << 19
_LOCK_SECONDS = 0.3


def hash_lines(lines: Iterable[str]) -> bytes:
    return b"".join([blake2b(encode(line), digest_size=_HASH_BYTES).digest() for line in lines])


def only_those_in(hashes: bytes, others: bytes) -> bytes:
    """`hashes`, with a blank that matches no line in place of each that `others` lacks."""
    wanted = set(memoryview(others).cast("Q"))
    kept = bytearray(hashes)
    numbers = memoryview(kept).cast("Q")
    for at, number in enumerate(numbers):
        if number not in wanted:
            numbers[at] = 0
    return bytes(kept)


class Seen:
    """One result that a context was shown."""

    __slots__ = ("call", "exact", "hashes", "name", "path", "request", "shown", "start")

    def __init__(
        self,
        call: int,
        name: str,
        request: str,
        exact: bool,
        path: str,
        start: int,
        hashes: bytes,
        shown: bytes = b"",
    ) -> None:
        # The number of the call in its context.
        self.call = call
        self.name = name
        self.request = request
        # No filter touched these lines.
        self.exact = exact
        # For a Read: the file, and the number of the first line.
        self.path = path
        self.start = start
        self.hashes = hashes
        # After a fold: the same, with blanks for the lines that were only referred to.
        self.shown = shown

    @property
    def length(self) -> int:
        return len(self.hashes) // _HASH_BYTES

    def lines_not_in(self, other: Seen) -> int:
        """How many of these lines `other` lacks. A line that recurs counts each time."""
        from collections import Counter

        own, others = (Counter(memoryview(each.hashes).cast("Q")) for each in (self, other))
        return (own - others).total()

    def fields(self) -> tuple[Any, ...]:
        place = self.path, self.start
        return self.call, self.name, self.request, self.exact, *place, self.hashes, self.shown

    def as_shown(self, also_in: Seen | None = None) -> Seen:
        """With only the lines whose text stands in this very result, and that `also_in` has."""
        hashes = self.shown or self.hashes
        hashes = only_those_in(hashes, also_in.hashes) if also_in else hashes
        return Seen(self.call, self.name, self.request, self.exact, self.path, self.start, hashes)


class Context:
    """Use it in a `with` block, which locks it, loads `state` and saves it. Raises OSError."""

    def __init__(self, root: str, key: str, now: float) -> None:
        self._stem = os.path.join(root, "contexts", key)
        self.state_path = f"{self._stem}.state"
        self._now = now
        self.state: dict[str, Any] = {}

    def __enter__(self) -> Context:
        missed = f"{self._stem}.missed"
        # A lock that has hung once is not waited for again.
        self._lock = Lock(self.state_path, 0 if os.path.exists(missed) else _LOCK_SECONDS)
        try:
            self._lock.__enter__()
        except OSError:
            self.note_missed()
            raise
        self.state = records.load(self.state_path)
        if self._now - self.state.get("time", 0) > _IDLE_SECONDS:
            self.state = {"calls": 0, "requests": [], "asked": {}, "pending": [], "ran_bash": False}
            self.forget_results()
        if os.path.exists(missed):
            self.forget_results()
            remove(missed)
        self.state["time"] = max(self._now, self.state.get("time", 0))
        return self

    def __exit__(self, error: object, *_: object) -> None:
        try:
            if error:
                self.forget_results()
            records.save(self.state_path, self.state)
        finally:
            self._lock.__exit__()

    def note_missed(self) -> None:
        """The model is getting a result that goes unrecorded, so the memory is out of date.

        This needs no lock: whoever gets it next forgets.
        """
        try:
            append(f"{self._stem}.missed", b"")
        except OSError:
            remove(f"{self._stem}.seen")
            remove(f"{self._stem}.runs")

    def forget_results(self) -> None:
        remove(f"{self._stem}.seen")
        remove(f"{self._stem}.runs")
        self.state["pending"] = []

    def has_results(self) -> bool:
        return os.path.exists(f"{self._stem}.seen") or os.path.exists(f"{self._stem}.runs")

    def seen(self) -> list[Seen]:
        """Newest first."""
        stored = records.unpack_all(read_bytes(f"{self._stem}.seen"))
        return [Seen(*fields) for fields in reversed(stored)]

    def add_seen(self, seen: Seen) -> None:
        path = f"{self._stem}.seen"
        record = records.pack(seen.fields())
        size = os.path.getsize(path) if os.path.exists(path) else 0
        # Another size means a write was torn, and nothing after it would be read.
        if size == self.state.get("seen_bytes", 0) and size + len(record) <= _SEEN_BYTES:
            append(path, record)
        else:
            size, newest = 0, []
            for earlier in (records.pack(each.fields()) for each in self.seen()):
                if size + len(earlier) > _SEEN_BYTES // 2:
                    break
                size += len(earlier)
                newest.append(earlier)
            write_atomically(path, b"".join(reversed(newest)) + record)
        self.state["seen_bytes"] = size + len(record)

    def runs(self) -> dict[str, Any]:
        """The findings of the last run of each test or build command."""
        return records.load(f"{self._stem}.runs")

    def save_runs(self, runs: dict[str, Any]) -> None:
        records.save(f"{self._stem}.runs", runs)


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
    folder = os.path.join(root, "contexts")
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if name.startswith(key_prefix):
            remove(os.path.join(folder, name))
