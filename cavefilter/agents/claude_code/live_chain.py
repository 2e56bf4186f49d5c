"""Reads the end of a transcript, to learn which of its rows the conversation still holds.

A transcript only grows. Each message names its parent, and a rewind merely makes the next message
the child of an earlier one. So the live rows are the newest and its ancestors.
"""

from __future__ import annotations

import os
import time
from itertools import dropwhile

from cavefilter.base import fastjson
from cavefilter.base.files import encode, lines_from_end

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Iterator, Sequence

    from cavefilter.base.fastjson import Json

    # A row's id, its parent's, and its line.
    _Link = tuple[bytes, bytes, bytes]

TAIL_BYTES = 8 << 20
_MOST_PARALLEL_ROWS = 128
# The client writes its rows in batches, about ten times a second.
FLUSH_SECONDS = 0.6
POLL_SECONDS = 0.02


def live_rows(path: str, limit: int = TAIL_BYTES) -> Iterator[Json]:
    """Yield the conversation's rows since its last compaction, newest first. Raises OSError.

    It stops early after `limit` bytes, or where a row is missing.
    """
    for _, line in Chain(path, limit):
        if row := parsed(line):
            yield row
            if is_boundary(row):
                return


class Chain:
    """The id and line of each live row, newest first and across compactions. Raises OSError.

    Few lines are parsed, as that would take most of the time.
    """

    def __init__(self, path: str, limit: int = TAIL_BYTES) -> None:
        self._path = path
        self._limit = limit
        # A subagent's rows belong to the conversation only in the subagent's own file.
        self._is_subagent_file = os.path.basename(path).startswith("agent-")
        # Whether the walk has reached the conversation's first row.
        self.is_whole = False
        # A boundary is the row that marks a compaction. These name only rows that their file lacks.
        self._orphans: set[bytes] = set()
        self._summary = b""

    def __iter__(self) -> Iterator[tuple[bytes, bytes]]:
        path, tried = self._path, set()
        boundary = yield from self._walk(lines_from_end(path, self._limit))
        while boundary:
            if (path, boundary) in tried:
                # A fork starts at its parent's last boundary, and shares what came before that.
                path = _written_in(self._summary)
                self._orphans.clear()
            is_readable = os.path.isfile(path) and os.path.getsize(path) <= self._limit
            if (path, boundary) in tried or not is_readable:
                return
            tried.add((path, boundary))
            boundary = yield from self._walk(lines_from_end(path, self._limit), boundary)

    def _walk(
        self, lines: Iterator[bytes], start: bytes = b""
    ) -> Generator[tuple[bytes, bytes], None, bytes]:
        """Yield the live rows of one file, from `start` or else the newest, by following parents.

        Returns the id of a compaction's boundary if the rows before it were not found, or else b"".
        """
        # The ids that the next live row may have. With none, it is the newest row.
        wanted: Sequence[bytes] = (start,) if start else ()
        # Rows off the chain, which may yet turn out to be parallel calls or their results.
        passed: list[_Link] = []
        boundary_after: dict[bytes, bytes] = {}
        unresolved: set[bytes] = set()
        passed_at, boundary, child, call = 0, b"", b"", b""
        if start:
            lines = dropwhile(lambda line: start not in line, lines)
        for number, line in enumerate(lines):
            if not wanted:
                if (leaf := self._leaf(line)) is None:
                    continue
                wanted = (leaf,)
            key, parent = _ids(line)
            if key in boundary_after:
                unresolved.discard(boundary_after[key])
            if not parent and key and is_boundary(row := parsed(line)):
                kept = _kept_by(row)
                before = [*kept, _id(row.get("logicalParentUuid")) or key]
                boundary_after |= dict.fromkeys(before, key)
                unresolved.add(key)
                if key in wanted or call:
                    boundary, self._summary, call = key, child or self._summary, b""
                    yield key, line
                    # For rows that were never written, the leaf at that time stands in.
                    wanted = () if key in self._orphans else before
                    continue
                if wanted[0] in kept:  # a rewind to a row that the compaction kept
                    yield key, line
            elif key and (key in wanted or (call and _makes_call(line, call))):
                if passed and number - passed_at < 2 * _MOST_PARALLEL_ROWS:
                    yield from _parallel_rows(key, line, passed)
                yield key, line
                # A mod's compaction writes the rows that it keeps again, but a result among them
                # still names its old parent. So a result follows the nearest copy of its call.
                wanted, boundary, child, call = (parent,), b"", line, _answered_call(line)
            elif key and (b'"tool_result"' in line or b'"assistant"' in line):
                passed.append((key, parent, line))
                passed_at = number
                del passed[:-_MOST_PARALLEL_ROWS]
            if not wanted[0]:
                self.is_whole = True
                break
        self._orphans |= unresolved
        return boundary

    def _leaf(self, line: bytes) -> bytes | None:
        """Return the id of the conversation's newest row if this line tells it, or else None."""
        row = parsed(line) if b'"parentUuid"' in line or b'"leafUuid"' in line else {}
        if row.get("type") == "last-prompt" and row.get("explicit"):
            return _id(row.get("leafUuid"))  # a rewind that nothing has followed yet
        is_own = self._is_subagent_file or not row.get("isSidechain")
        return _id(row["uuid"]) if "uuid" in row and is_own else None


def still_holds(path: str, earlier_call: str, *, prompt: str, call: str) -> bool:
    """Whether `earlier_call` is surely part of the conversation in which `call` answers `prompt`.

    Until the new turn is in the file, the chain that it ends with may be a discarded one.
    """
    deadline = time.monotonic() + FLUSH_SECONDS
    while True:
        is_current = False
        try:
            for row in live_rows(path):
                calls = [use.get("id") for use in blocks(row, "tool_use")]
                is_current |= call in calls or row.get("promptId") == prompt != ""
                if earlier_call in calls:
                    if is_current:
                        return True
                    break
        except OSError:
            pass
        if is_current or time.monotonic() >= deadline:
            return False
        time.sleep(POLL_SECONDS)


def blocks(row: Json, kind: str) -> list[Json]:
    """The content blocks of one type in a row's message."""
    content = message_of(row).get("content")
    found = content if isinstance(content, list) else []
    return [block for block in found if isinstance(block, dict) and block.get("type") == kind]


def parsed(line: bytes) -> Json:
    """Return a line's row, or {} if the line is half written."""
    try:
        row = fastjson.loads(line.decode("utf-8", "replace"))
    except ValueError:
        return {}
    return row if isinstance(row, dict) else {}


def is_boundary(row: Json) -> bool:
    return row.get("subtype") == "compact_boundary"


def is_synthetic(row: Json) -> bool:
    """Whether the row is an error that the client wrote in the form of a model's reply."""
    return message_of(row).get("model") == "<synthetic>"


def message_of(row: Json) -> Json:
    message = row.get("message")
    return message if isinstance(message, dict) else {}


def _ids(line: bytes) -> tuple[bytes, bytes]:
    """Return a row's id and its parent's. It is parsed only if a byte search could be wrong."""
    parent_at = line.find(b'"parentUuid":')
    if parent_at < 0:
        return b"", b""
    own_at = line.find(b'"uuid":')
    is_sole = own_at == line.rfind(b'"uuid":') >= 0
    if is_sole and (parent_at == 1 or parent_at == line.rfind(b'"parentUuid":')):
        own = line[own_at + 7 : own_at + 80].split(b'"', 2)
        parent = line[parent_at + 13 : parent_at + 86].split(b'"', 2)
        if len(own) == len(parent) == 3 and not (own[0].strip() or parent[0].strip()):
            return own[1], parent[1]
    row = parsed(line)
    return _id(row.get("uuid")), _id(row.get("parentUuid"))


def _answered_call(line: bytes) -> bytes:
    """Return the id of the call whose result is in this row, or b""."""
    is_result = b'"tool_result"' in line and (at := line.find(b'"tool_use_id":')) >= 0
    return b"".join(line[at + 14 : at + 200].split(b'"', 2)[1:2]) if is_result else b""


def _makes_call(line: bytes, call: bytes) -> bool:
    uses = blocks(parsed(line), "tool_use") if call in line else []
    return any(_id(use.get("id")) == call for use in uses)


def _id(value: object) -> bytes:
    return encode(str(value or ""))


def _kept_by(boundary: Json) -> list[bytes]:
    match boundary.get("compactMetadata"):
        case {"preservedMessages": {"uuids": list(kept)}}:
            return list(map(_id, kept))
    return []


def _written_in(summary: bytes) -> str:
    """Return the path of the transcript that the client names below a summary."""
    text = str(message_of(parsed(summary)).get("content"))
    return text.rpartition("read the full transcript at: ")[2].partition("\n")[0]


def _parallel_rows(key: bytes, line: bytes, passed: list[_Link]) -> list[tuple[bytes, bytes]]:
    """Return the rows in `passed` that belong to the same reply as `line`, newest first.

    Parallel calls each have their result as a child, and following parents finds only one of them.
    """
    if key not in [link[1] for link in passed]:
        return []
    row = parsed(line)
    reply = message_of(row).get("id") if row.get("type") == "assistant" else None
    found = [(key, line)] if reply else []
    for parent, _ in found:
        for link in [link for link in passed if link[1] == parent]:
            passed.remove(link)
            child = parsed(link[2])
            if message_of(child).get("id") == reply or blocks(child, "tool_result"):
                found.append((link[0], link[2]))
    return found[:0:-1]
