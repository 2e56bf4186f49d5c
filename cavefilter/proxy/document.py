"""A JSON request body that is edited in place, so that every other byte stays as it came.

Replacing the content in `{"messages": [ {"content":"long"} ]}` keeps even the odd spaces.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from cavefilter.base.files import decode
from cavefilter.model.exchange import Path
from cavefilter.proxy.apis import Api, Message

_SPACE = re.compile(r"[ \t\n\r]*")
_HEAD_CHARS = 120
# Two generations are held, each with its parsed form beside it.
_GENERATION_BYTES = 8 << 20
_OVERHEAD_BYTES = 500


class RecentMessages:
    """A cache of parsed messages, since a client sends them all again on every turn."""

    def __init__(self) -> None:
        self._newer: dict[tuple[int, str], Message] = {}
        self._older: dict[tuple[int, str], Message] = {}
        self._size = 0

    def find(self, text: str, at: int, previous: Message | None) -> Message | None:
        cache_key = _cache_key(text, at, previous)
        message = self._newer.get(cache_key) or self._older.get(cache_key)
        if message is None or not text.startswith(message.source, at):
            return None
        if cache_key not in self._newer:
            self.add(text, at, previous, message)
        return message

    def add(self, text: str, at: int, previous: Message | None, message: Message) -> None:
        size = len(message.source) + _OVERHEAD_BYTES
        # Only an object is sure to end where its source does: 12 is also the start of 123.
        if size > _GENERATION_BYTES or not isinstance(message.value, dict):
            return
        if self._size + size > _GENERATION_BYTES:
            self._older, self._newer, self._size = self._newer, {}, 0
        self._newer[_cache_key(text, at, previous)] = message
        self._size += size


def _cache_key(text: str, at: int, previous: Message | None) -> tuple[int, str]:
    """Key a message by its start and by the one before it, since many messages start alike."""
    return hash(previous.source) if previous else 0, text[at : at + _HEAD_CHARS]


class Document:
    def __init__(self, body: bytes, api: Api, recent: RecentMessages) -> None:
        """Raises ValueError unless `body` is one JSON object."""
        self._body = body
        # One character for each byte: JSON's structure is ASCII, and offsets stay the body's.
        self._text = body.decode("latin-1")
        self._api = api
        self._recent = recent
        self.messages: list[Message] = []
        # Numbers are never written back, and int() refuses very long ones.
        self._decoder = json.JSONDecoder(parse_int=float)
        # For the offset of an array or object: the offsets of its members.
        self._members: dict[int, dict[str | int, int]] = {}
        self._edits: list[tuple[int, int, str]] = []
        self._root = self._skip_space(0)
        if not self._text.startswith("{", self._root):
            raise ValueError("not a JSON object")
        try:
            values, end = self._walk(self._root, self._top_level_value)
        except RecursionError:
            raise ValueError("nested too deeply") from None
        if self._skip_space(end) != len(self._text):
            raise ValueError("text after the object")
        self.value: dict[Any, Any] = values

    def replace_in_message(self, index: int, path: Path, literal: str) -> None:
        """Replace the value at `path` in message `index` with `literal`, which is ASCII JSON."""
        spans, base = self.messages[index].spans, self._find((self._api.history_key, index))
        if path not in spans:
            start = self._find((self._api.history_key, index, *path))
            spans[path] = start - base, self._end_of(start) - base
        self._edits.append((base + spans[path][0], base + spans[path][1], literal))

    def edited(self) -> bytes | None:
        """Return the body with the replacements made, or None if there are none."""
        if not self._edits:
            return None
        pieces: list[bytes | memoryview] = []
        body, at = memoryview(self._body), 0
        for start, end, literal in sorted(self._edits):
            pieces += [body[at:start], literal.encode("ascii")]
            at = end
        return b"".join([*pieces, body[at:]])

    def _find(self, path: Path) -> int:
        at = self._root
        for step in path:
            at = self._members_of(at)[step]
        return at

    def _members_of(self, start: int) -> dict[str | int, int]:
        if start not in self._members:
            self._walk(start, lambda key, at: (None, self._end_of(at)))
        return self._members[start]

    def _end_of(self, start: int) -> int:
        return self._decoder.raw_decode(self._text, start)[1]

    def _value(self, at: int) -> tuple[Any, int]:
        value, end = self._decoder.raw_decode(self._text, at)
        source = self._body[at:end]
        return value if source.isascii() else self._decoder.decode(decode(source)), end

    def _top_level_value(self, key: str | int, at: int) -> tuple[Any, int]:
        if key != self._api.history_key:
            return self._value(at)
        self.messages = []
        if not self._text.startswith("[", at):
            return self._value(at)
        values, end = self._walk(at, self._message)
        return list(values.values()), end

    def _message(self, index: str | int, at: int) -> tuple[Any, int]:
        previous = self.messages[-1] if self.messages else None
        message = self._recent.find(self._text, at, previous)
        if message is None:
            value, end = self._value(at)
            message = self._api.message(self._text[at:end], value)
            self._recent.add(self._text, at, previous, message)
        self.messages.append(message)
        return message.value, at + len(message.source)

    def _walk(
        self, start: int, read: Callable[[str | int, int], tuple[Any, int]]
    ) -> tuple[dict[str | int, Any], int]:
        """The members of the array or object at `start`, by index or name, and where it ends."""
        text = self._text
        closer = "}" if text[start] == "{" else "]"
        values: dict[str | int, Any] = {}
        offsets = self._members[start] = {}
        at = self._skip_space(start + 1)
        while not text.startswith(closer, at):
            if values:
                at = self._skip_past(",", at)
            key: str | int = len(values)
            if closer == "}":
                key, at = self._value(at)
                if not isinstance(key, str):
                    raise ValueError("a name is not a string")
                at = self._skip_past(":", self._skip_space(at))
            offsets[key] = at
            values[key], at = read(key, at)
            at = self._skip_space(at)
        return values, at + 1

    def _skip_past(self, mark: str, at: int) -> int:
        if not self._text.startswith(mark, at):
            raise ValueError(f"expected {mark}")
        return self._skip_space(at + 1)

    def _skip_space(self, at: int) -> int:
        if self._text[at : at + 1] not in " \t\n\r":
            return at
        space = _SPACE.match(self._text, at)
        return space.end() if space else at
