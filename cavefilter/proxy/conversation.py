"""Reads the tool calls and results out of a request. Whatever has another shape is passed over."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from cavefilter.proxy.document import Path

Json = Mapping[str, Any]

_WORKING_FOLDER = re.compile(r"(?m)^(?: - Primary w|W)orking directory: (.+)$")
_PLAN_MODE = re.compile(r"Plan mode (?:is|still) active|(Exited Plan Mode)")
_OPENING_MESSAGES = 3


@dataclass(slots=True)
class ResultText:
    """One text in a tool result: its whole content, or one of its text blocks."""

    key: bytes
    text: str
    path: Path
    block: Json
    # The `tool_use` that it answers; empty if the request does not hold it.
    use: Json
    # How many assistant messages come before it.
    turn: int


class Conversation:
    def __init__(self, request: Json) -> None:
        self._request = request
        self._messages = list(objects(request.get("messages")))
        self.turns = 0
        self.results: list[ResultText] = []
        self._seen: Counter[bytes] = Counter()
        uses: dict[str, Json] = {}
        for at, message in self._messages:
            self.turns += message.get("role") == "assistant"
            for index, block in objects(message.get("content")):
                if block.get("type") == "tool_use":
                    uses[str(block.get("id"))] = block
                elif block.get("type") == "tool_result":
                    use = uses.get(str(block.get("tool_use_id")), {})
                    self._add(block, use, ("messages", at, "content", index, "content"))

    def is_new(self, result: ResultText) -> bool:
        """Whether the model has yet to answer it."""
        return result.turn == self.turns

    def tools(self) -> list[Json]:
        """The definitions of the tools that the model can call now."""
        defined = {str(tool.get("name")): tool for _, tool in objects(self._request.get("tools"))}
        offered = {name: tool for name, tool in defined.items() if not tool.get("defer_loading")}
        for _, message in self._messages:
            for _, block in objects(message.get("content")):
                tool = as_object(block.get("tool"))
                definition = as_object(tool.get("definition"))
                name = str((definition or tool).get("name"))
                if block.get("type") == "tool_removal":
                    offered.pop(name, None)
                elif block.get("type") == "tool_addition":
                    offered[name] = defined[name] = definition or defined.get(name, {})
        return list(offered.values())

    def folder(self) -> str | None:
        """The working folder that Claude Code states, if it is on this machine."""
        opening = [message.get("content") for _, message in self._messages[:_OPENING_MESSAGES]]
        for content in (self._request.get("system"), *opening):
            for text in _texts(content):
                stated = "orking directory: " in text and _WORKING_FOLDER.search(text)
                if stated and os.path.isabs(stated[1]) and os.path.isdir(stated[1]):
                    return stated[1]
        return None

    def in_plan_mode(self) -> bool:
        """Claude Code lists its shell in plan mode too, but `recall` would not run there."""
        for text in self._client_texts_newest_first():
            if notices := _PLAN_MODE.findall(text):
                return not notices[-1]
        return False

    def _client_texts_newest_first(self) -> Iterator[str]:
        for _, message in reversed(self._messages):
            if message.get("role") == "assistant":
                continue
            yield from reversed(_texts(message.get("content")))
            for _, block in objects(message.get("content")):
                for text in _texts(block.get("content")):
                    yield text.partition("\n<system-reminder>\n")[2]

    def _add(self, block: Json, use: Json, path: Path) -> None:
        content = block.get("content")
        texts = [(path, content)] + [
            ((*path, index, "text"), part.get("text"))
            for index, part in objects(content)
            if part.get("type") == "text"
        ]
        for where, text in texts:
            if isinstance(text, str):
                first = key_of(block, text)
                # Some clients number their calls afresh each turn.
                key = key_of(block, text, self._seen[first]) if first in self._seen else first
                self._seen[first] += 1
                self.results.append(ResultText(key, text, where, block, use, self.turns))


def key_of(block: Json, text: str, repeat: int = 0) -> bytes:
    """What a decision is stored under. Changing this would orphan every stored decision."""
    hasher = hashlib.sha256(f"{block.get('tool_use_id')!a} {repeat}\n".encode())
    hasher.update(text.encode("utf-8", "surrogatepass"))
    return hasher.digest()[:16]


def objects(value: object) -> Iterator[tuple[int, Json]]:
    """The objects in an array, with their indexes."""
    if isinstance(value, list):
        yield from (item for item in enumerate(value) if isinstance(item[1], dict))


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _texts(content: object) -> list[str]:
    texts = [content, *(block.get("text") for _, block in objects(content))]
    return [text for text in texts if isinstance(text, str)]
