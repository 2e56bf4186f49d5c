"""Reads the history for reports, and keeps two files beside it.

A hook has no time for a tokenizer, so its rows hold estimates. One file has the real counts that
`gain` made of them later. The other has each day's saving, for the status line.
"""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

from cavefilter import agents
from cavefilter.base.files import append, digest, read_bytes, write_atomically
from cavefilter.model.transcript import LATEST_TIME
from cavefilter.report.selection import day_of
from cavefilter.store import history

# One `["key", before, after]` a line, in o200k_base tokens.
COUNTS_FILE = "counts.v1.jsonl"
_DAILY_FILE = "counts-status.v1.json"
# A first pass over a long history may be interrupted. The next one goes on from there.
_ROWS_BETWEEN_SAVES = 10_000

# The kinds of row that make up the filters' saving, and all that we know.
FILTER_KINDS = ("run", "recall", "injected")
_KINDS = (*FILTER_KINDS, "usage", "prompt", "tool_search")
# Old rows name no agent. Claude Code was the only one then, but anyone could have used `pipe`.
_PIPE_DOOR = "pipe"

Counts = Mapping[str, tuple[int, int]]


class Entry(NamedTuple):
    """One row of the history. `History.add` says what the numbers mean for each kind."""

    kind: str
    time: float
    project: str
    # How the output reached cavefilter, such as "hook", "proxy" or "pipe".
    door: str
    name: str
    before: int
    after: int
    # The numbers are the tokenizer's, not estimates.
    counted: bool
    # The key of the texts that could still be counted, if there is one.
    texts: str
    # In the order of history.USAGE_FIELDS; only for the kind "usage".
    usage: tuple[int, ...]
    # Empty where none is known, as for a command typed in a terminal.
    agent: str
    conversation: str
    line_numbers: int
    requests: int
    context: int

    @property
    def net(self) -> int:
        """What it adds to the filters' saving."""
        return self.before - self.after if self.kind in FILTER_KINDS else 0


class Entries:
    """The entries from byte `offset` on. Iterating moves `offset`, and may raise OSError."""

    def __init__(self, root: str, offset: int = 0) -> None:
        self.offset = offset
        # Rows that are damaged, or from a newer version.
        self.skipped = 0
        self._path = history.History(root).path
        # `gain` saves the daily totals whenever it counts texts, so no later row has counts.
        self._counts = {} if offset else _load_counts(root)

    def __iter__(self) -> Iterator[Entry]:
        if not os.path.exists(self._path):
            return
        with open(self._path, "rb") as file:
            file.seek(self.offset)
            for line in file:
                entry = self._parse(line) if line.strip() else None
                # An unfinished last row may still be being written.
                if entry or line.endswith(b"\n"):
                    self.offset += len(line)
                if entry:
                    yield entry
                elif line.strip():
                    self.skipped += 1

    def _parse(self, line: bytes) -> Entry | None:
        try:
            row = json.loads(line.decode("utf-8"))
            if row["v"] != history.VERSION or row["kind"] not in _KINDS:
                return None
            return self._entry(row) if 0 <= row["time"] <= LATEST_TIME else None
        except (ValueError, KeyError, TypeError, RecursionError):
            return None

    def _entry(self, row: dict[str, Any]) -> Entry:
        kind, texts = row["kind"], row.get("texts", "")
        counts = self._counts.get(texts)
        before, after = counts or (_amount(row, "before"), _amount(row, "after"))
        return Entry(
            kind,
            row["time"],
            str(row.get("project", "")),
            str(row.get("door", "")),
            str(row.get("name", "")),
            before if kind in ("run", "prompt") else 0,
            after if kind != "usage" else 0,
            bool(counts or row.get("counted")),
            "" if counts else str(texts),
            tuple(_amount(row, name) for name in history.USAGE_FIELDS) if kind == "usage" else (),
            str(row.get("agent", "" if row.get("door") == _PIPE_DOOR else agents.DEFAULT)),
            str(row.get("conversation", "")),
            _amount(row, "line_numbers"),
            _amount(row, "requests"),
            _amount(row, "context"),
        )


def _amount(row: dict[str, Any], name: str) -> int:
    value = row.get(name, 0)
    if type(value) is not int or not 0 <= value < 10**15:
        raise ValueError(name)
    return value


def _load_counts(root: str) -> Counts:
    counts = {}
    with contextlib.suppress(OSError), open(os.path.join(root, COUNTS_FILE), "rb") as file:
        for line in filter(bytes.strip, file):
            with contextlib.suppress(ValueError, RecursionError):
                match json.loads(line.decode("ascii")):
                    case [str(key), int(before), int(after)]:
                        counts[key] = before, after
    return counts


def save_counts(root: str, key: str, before: int, after: int) -> None:
    """Store the real counts of a row's texts, and delete the texts. If that fails, they stay."""
    with contextlib.suppress(OSError):
        line = "\n" + json.dumps([key, before, after], separators=(",", ":"))
        append(os.path.join(root, COUNTS_FILE), line.encode())
        history.History(root).drop_texts(key)


class DailyTotals:
    """Net tokens saved on each day. They are kept on disk, so a status line reads only new rows."""

    def __init__(self, root: str) -> None:
        self.days: dict[str, int] = {}
        self._root, self._path = root, os.path.join(root, _DAILY_FILE)
        self._offset = 0

    @classmethod
    def up_to_date(cls, root: str) -> Self:
        """The saved totals and the rows since. Raises OSError if the history cannot be read."""
        totals = cls(root)
        totals._load()
        entries = Entries(root, totals._offset)
        for number, entry in enumerate(entries, 1):
            totals.add(entry)
            if number % _ROWS_BETWEEN_SAVES == 0:
                totals.save(entries.offset)
        totals.save(entries.offset)
        return totals

    def add(self, entry: Entry) -> None:
        day = day_of(entry.time)
        self.days[day] = self.days.get(day, 0) + entry.net

    def save(self, offset: int) -> None:
        if offset == self._offset:
            return
        with contextlib.suppress(OSError):
            fields = {"days": self.days, "offset": offset, "mark": self._hash_before(offset)}
            write_atomically(self._path, json.dumps(fields).encode())

    def _load(self) -> None:
        """Load the saved totals, unless the history has been replaced since."""
        with contextlib.suppress(ValueError, OSError, OverflowError, RecursionError):
            match json.loads(read_bytes(self._path)):
                case {"days": dict(days), "offset": int(offset), "mark": str(mark)}:
                    are_whole = all(type(net) is int for net in days.values())
                    if are_whole and mark == self._hash_before(offset):
                        self.days, self._offset = days, offset

    def _hash_before(self, offset: int) -> str:
        start = max(0, offset - 1024)
        with open(history.History(self._root).path, "rb") as file:
            file.seek(start)
            return digest(file.read(offset - start))
