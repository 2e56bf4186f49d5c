"""Turns the rows of a Claude Code transcript into events."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from cavefilter.agents.claude_code import fixed_prompt
from cavefilter.agents.jsonl import Json, count, request_id, seconds, string
from cavefilter.model.transcript import (
    ClientTotal,
    Compaction,
    Event,
    Handled,
    Message,
    Mode,
    Place,
    Reply,
    Title,
    ToolResult,
    ToolUse,
    Used,
)
from cavefilter.model.usage import Metered, Usage

# Iterations that the usage around them leaves out.
_BILLED_BESIDES = ("advisor_message", "compaction")
_SLASH_COMMAND = re.compile(r"<command-name>/?([^<]{1,200})</command-name>")
_TITLE_FIELDS = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
_NOTHING: Json = {}


class _SeenReply(NamedTuple):
    key: str
    prompt: int
    request: object


class Rows:
    """The rows of one file. `filed` are the subagents that have a file of their own."""

    def __init__(self, path: str, subagent: str, filed: frozenset[str]) -> None:
        self._path = path
        self._subagent = subagent
        self._filed = filed
        self._place = Place(path, 0, 0, "", subagent)
        # The latest reply with each id, by subagent and id.
        self._replies: dict[tuple[str, str], _SeenReply] = {}

    def parse(self, row: Json, number: int) -> tuple[Place, Sequence[Event]] | None:
        kind = row.get("type")
        # Older clients wrote a subagent's rows into its parent's file, without an id.
        subagent = row.get("agentId") or self._subagent
        subagent = subagent or ("sidechain" if row.get("isSidechain") else "")
        if kind == "progress" and row["data"].get("type") == "agent_progress":
            # Later ones wrapped them, leaving out thinking and prose.
            subagent = row["data"].get("agentId") or row["parentToolUseID"]
            if subagent in self._filed:
                return None
            found = self._events(row["data"]["message"], subagent, row["timestamp"])
        elif kind in _TITLE_FIELDS:
            return self._place, [Title(string(row[_TITLE_FIELDS[kind]]), kind == "custom-title")]
        elif kind == "cost-state":
            dollars = float(row["totalCostUSD"])
            return (self._place, [ClientTotal(dollars)]) if 0 <= dollars < 1e9 else None
        else:
            found = self._events(row, subagent, row.get("timestamp"))
        if not found:
            return None
        when, cwd = seconds(row["timestamp"]), string(row.get("cwd") or "")
        self._place = Place(self._path, number, when, cwd, string(subagent))
        return self._place, found

    def _events(self, row: Json, subagent: str, when: object) -> Sequence[Event]:
        kind = row.get("type")
        # The client words its own errors as replies.
        if kind == "assistant" and row["message"].get("model") != "<synthetic>":
            message = row["message"]
            metered = metered_of(string(message.get("model") or ""), message.get("usage") or {})
            return _reply(self._key(row, subagent, metered.usage.prompt, when), metered, message)
        if kind == "user":
            return _user(row)
        if kind == "attachment":
            return _attachment(row)
        if kind == "system" and row.get("subtype") == "compact_boundary":
            details = row.get("compactMetadata") or _NOTHING
            is_automatic = details.get("trigger") != "manual"
            return [Compaction(is_automatic, tokens_before=count(details, "preTokens"))]
        return ()

    def _key(self, row: Json, subagent: str, prompt: int, when: object) -> str:
        """Tells a further block of a reply from a new reply, even if a relay gave both one id."""
        given, request = string(row["message"].get("id") or ""), row.get("requestId") or ""
        seen = self._replies.get((subagent, given))
        if seen and row.get("apiBlockIndex") != 0 and request == seen.request:
            # Tools that the API runs itself make the prompt grow within one reply.
            usage = row["message"].get("usage") or _NOTHING
            has_grown = len(usage.get("iterations") or ()) > 1 or any(
                (usage.get("server_tool_use") or _NOTHING).values()
            )
            if prompt in (0, seen.prompt) or has_grown:
                return seen.key
        key = request_id(given, f"{request}:{prompt}", when)
        if prompt:
            self._replies[subagent, given] = _SeenReply(key, prompt, request)
        return key


def _reply(key: str, metered: Metered, message: Json) -> list[Event]:
    events: list[Event] = []
    uses = []
    prose = thinking = 0
    has_thinking = False
    for block in _blocks(message["content"]):
        kind = block.get("type")
        if kind == "text":
            prose += len(block["text"])
        elif kind == "tool_use":
            name, given = string(block["name"]), dict(block.get("input") or _NOTHING)
            reads = str(given.get("file_path", "")) if name == "Read" else ""
            uses.append(ToolUse(string(block["id"]), name, given, reads))
            events += fixed_prompt.used_by(name, given)
        elif kind in ("thinking", "redacted_thinking"):
            has_thinking = True
            thinking += len(block.get("thinking") or "")
    usage = message.get("usage") or _NOTHING
    extras = [
        metered_of(string(step.get("model") or metered.model), step)._replace(region=metered.region)
        for step in usage.get("iterations") or ()
        if step.get("type") in _BILLED_BESIDES
    ]
    # The client fills in a zero where the API gave no count.
    counted = count(usage.get("output_tokens_details") or _NOTHING, "thinking_tokens") or None
    is_final = bool(message.get("stop_reason"))
    reply = Reply(key, metered, uses, prose, thinking, counted, has_thinking, is_final, extras)
    return [reply, *events]


def metered_of(model: str, usage: Json) -> Metered:
    written = count(usage, "cache_creation_input_tokens")
    hour = min(written, count(usage.get("cache_creation") or _NOTHING, "ephemeral_1h_input_tokens"))
    tokens = Usage(
        count(usage, "input_tokens"),
        written - hour,
        hour,
        count(usage, "cache_read_input_tokens"),
        count(usage, "output_tokens"),
    )
    searches = count(usage.get("server_tool_use") or _NOTHING, "web_search_requests")
    region = string(usage.get("inference_geo") or "")
    return Metered(model, tokens, usage.get("speed") == "fast", region, searches)


def _user(row: Json) -> list[Event]:
    events: list[Event] = []
    if mode := row.get("permissionMode"):
        events.append(Mode(string(mode)))
    blocks = _blocks(row["message"]["content"])
    for block in blocks:
        if block.get("type") == "tool_result":
            text, pictures = _content(_blocks(block.get("content") or ""))
            key = string(block["tool_use_id"])
            events.append(ToolResult(key, text, bool(block.get("is_error")), pictures))
    text, pictures = _content(blocks)
    if row.get("isCompactSummary"):
        events.append(Message("summary", text))
    elif text or pictures:
        events.append(Message("reminder" if row.get("isMeta") else "prompt", text, pictures))
        if command := _SLASH_COMMAND.search(text, 0, 1000):
            events.append(Used("skill", command[1]))
    return events


def _attachment(row: Json) -> Sequence[Event]:
    attachment = row["attachment"]
    if _is_our_edit(attachment):
        return [Handled(string(attachment["toolUseID"]))]
    if fixtures := fixed_prompt.fixtures(attachment):
        return [*fixtures, *([Handled("")] if fixed_prompt.shows_our_mod(fixtures) else ())]
    # Only newer clients keep the words that the model was shown.
    shown = [piece.get("content") for piece in row.get("rendered") or [attachment]]
    text = "".join(piece for piece in shown if isinstance(piece, str))
    return [Message("reminder", text)] if text else ()


def _is_our_edit(attachment: Json) -> bool:
    if attachment.get("type") != "hook_success":
        return False
    reply = string(attachment.get("stdout") or "")
    if '"updatedToolOutput"' in reply:
        return "cavefilter" in string(attachment.get("command") or "")
    return '"updatedInput"' in reply and "CAVEFILTER_CALL=" in reply


def _blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _content(blocks: list[Json]) -> tuple[str, int]:
    """The text, and the number of pictures."""
    texts, pictures = [], 0
    for block in blocks:
        kind = block.get("type")
        if kind == "text":
            texts.append(block["text"])
        elif kind in ("image", "document"):
            pictures += 1
    return "\n".join(texts), pictures
