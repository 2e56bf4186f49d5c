"""Reads Codex's rollouts. Each thread has a file of its own, a subagent's too.

{"type": "token_usage_record", "payload": {"usage": {"input_tokens": 110, ...}, ...}}
-> Reply(metered=Metered("gpt-5.5", Usage(input=77, cache_read=33, output=44)), ...)
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cavefilter.agents.codex import settings
from cavefilter.agents.transcript_files import (
    WRONG_SHAPE,
    Events,
    Json,
    Parsed,
    count,
    file_events,
    first_rows,
    group_files,
    is_unique,
    seconds,
    stem,
    string,
    walk,
)
from cavefilter.model.prices import Metered, Usage
from cavefilter.model.transcript import (
    NO_USAGE,
    Compaction,
    Event,
    Message,
    Place,
    Reading,
    Reply,
    ToolResult,
    ToolUse,
    Transcript,
    Used,
)

TITLE = "Codex"
HOME_VARIABLE = "CODEX_HOME"
BILLING = ""
OTHER_FILES = SKIPPED_FOLDERS = ()

_KNOWN_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "token_usage_record")
_DAY_FOLDER = re.compile(r"[/\\]\d{4}[/\\]\d\d[/\\]\d\d$")
# The starts of the messages that the client writes in the user's role.
_INJECTED = ("<", "# AGENTS.md")


def default_paths() -> list[str]:
    home = settings.home()
    return [os.path.join(home, "sessions"), os.path.join(home, "archived_sessions")]


def recognises_row(row: Json) -> bool:
    return row.get("type") in _KNOWN_TYPES and "payload" in row


def recognises_file(path: str) -> bool:
    return os.path.basename(path).startswith("rollout-")


class _Thread(NamedTuple):
    id: str
    # The thread that started it, if it is a subagent.
    parent: str = ""


def _thread_in(path: str) -> _Thread:
    try:
        row = next(first_rows(path))
        meta = row["payload"] if row["type"] == "session_meta" else {}
        own = string(meta["id"])
        parent = meta.get("session_id") if meta.get("session_id") != own else ""
        if not parent and "thread_spawn" in str(meta.get("source")):
            parent = meta["source"]["subagent"]["thread_spawn"]["parent_thread_id"]
        return _Thread(own, string(parent or ""))
    except (StopIteration, *WRONG_SHAPE):
        return _Thread(stem(os.path.basename(path))[-36:])


def find(files: Sequence[str], reading: Reading) -> list[Transcript]:
    threads = {path: _thread_in(path) for path in files}
    named = {thread.id for thread in threads.values()}
    nearby = {path: _thread_in(path) for path in _later_rollouts(files)}
    threads |= {path: thread for path, thread in nearby.items() if thread.parent}
    parents = {thread.id: thread.parent for thread in threads.values()}
    members = []
    for path, thread in threads.items():
        ancestry = [thread.id]
        while (parent := parents.get(ancestry[-1])) and parent not in ancestry:
            ancestry.append(parent)
        if named.intersection(ancestry):
            members.append((ancestry[-1], bool(thread.parent), path))
    return group_files(members, reading)


def _later_rollouts(files: Sequence[str]) -> Iterator[str]:
    """Yield the other rollouts, from the day of the first of `files` on. Some may be subagents."""
    known = set(map(os.path.realpath, files))
    earliest = min(map(os.path.basename, known), default="")[: len("rollout-2026-01-31")]
    folders = {os.path.dirname(path) for path in known}
    for top in {_DAY_FOLDER.sub("", folder) for folder in folders if _DAY_FOLDER.search(folder)}:
        for path in walk(top, Reading()):
            if path not in known and os.path.basename(path) >= earliest:
                yield path


def events(transcript: Transcript, reading: Reading) -> Events:
    for path in transcript.files:
        thread = _thread_in(path)
        rows = _RowParser(path, thread.parent and thread.id)
        yield from file_events(path, rows.parse, _KNOWN_TYPES, reading)
        if rows.lacks_usage or rows.has_output:
            reading.uncounted[NO_USAGE] += 1


class _RowParser:
    """Turns rows into events. A reply's items are held back until its usage, which comes last."""

    def __init__(self, path: str, subagent: str) -> None:
        self._path, self._subagent = path, subagent
        self._cwd = self._model = self._tier = self._origin = ""
        # Rows before this one are a subagent's copy of its parent's.
        self._own_from = 0
        self._has_records = self._has_replied = self.lacks_usage = False
        self._totals: Usage | None = None
        self._reset_reply()

    def _reset_reply(self) -> None:
        self._uses: list[ToolUse] = []
        self._prose = 0
        self.has_output = False
        self._results: list[Event] = []

    def parse(self, row: Json, number: int) -> Parsed:
        kind, payload = row.get("type"), row.get("payload") or {}
        found: Sequence[Event] = ()
        if kind == "session_meta":
            # A fork goes on with its origin's running totals, and a subagent begins its own.
            self._origin = self._origin if self._own_from else string(payload["id"])
            self._cwd = self._cwd or string(payload.get("cwd") or "")
            self._own_from = self._own_from or count(payload, "subagent_history_start_ordinal")
        elif kind == "turn_context":
            self._model = string(payload.get("model") or self._model)
            self._cwd = string(payload.get("cwd") or self._cwd)
        elif kind == "event_msg" and payload.get("type") == "thread_settings_applied":
            self._tier = string(payload["thread_settings"].get("service_tier") or "")
        elif count(row, "ordinal") >= self._own_from:
            found = self._events(kind, payload, "ordinal" in row)
        if not found:
            return None
        when = seconds(row["timestamp"])
        return Place(self._path, number, when, self._cwd, self._subagent), found

    def _events(self, kind: object, payload: Json, is_numbered: bool) -> Sequence[Event]:
        if kind == "response_item":
            return self._item(payload)
        if kind == "token_usage_record":
            self._has_records = True
            given = string(payload.get("response_id") or "")
            scope = "" if is_unique(given) else self._origin
            key = f"{given}:{payload.get('thread_token_usage')}:{scope}"
            return self._reply(key, payload["usage"], payload.get("model"))
        if kind == "compacted":
            summary = Message("summary", string(payload.get("message") or ""))
            return [Compaction(is_logged=bool(payload.get("compaction_response_id"))), summary]
        # Older clients log usage only in `token_count` rows, and repeat those. Newer clients start
        # a forked conversation with a copy of the original's row.
        is_count = payload.get("type") == "token_count" and payload.get("info")
        if is_count and not self._has_records and (self.has_output or not is_numbered):
            totals = _usage(payload["info"]["total_token_usage"])
            if totals != self._totals:
                self._totals = totals
                # A fork's copies have new times, but the origin's id and running totals.
                return self._reply(f"{self._origin}:{totals}", payload["info"]["last_token_usage"])
        return ()

    def _reply(self, key: str, usage: Json, model: object = None) -> list[Event]:
        metered = Metered(string(model or self._model), _usage(usage), tier=self._tier)
        thinking = count(usage, "reasoning_output_tokens")
        reply = Reply(key, metered, self._uses, self._prose, thinking_tokens=thinking)
        found = [reply, *self._results]
        self._has_replied = True
        self._reset_reply()
        return found

    def _item(self, item: Json) -> Sequence[Event]:
        kind, role = string(item["type"]), item.get("role")
        if kind.endswith("_output") and "call_id" in item:
            text, pictures = _content(item.get("output") or "")
            result = ToolResult(string(item["call_id"]), text, False, pictures)
            if not self._uses:
                return [result]
            self._results.append(result)
        elif kind.endswith("_call") and item.get("call_id"):
            self._uses.append(use := _use(item))
            self.has_output = True
            return [Used("agent", "")] if use.tool == "spawn_agent" else ()
        elif kind == "reasoning" or role == "assistant":
            self.has_output = True
            self._prose += len(_content(item["content"])[0]) if role else 0
        elif kind in ("message", "agent_message"):
            text, pictures = _content(item["content"])
            if role != "developer" and not text.startswith(_INJECTED):
                self.lacks_usage |= self.has_output and kind == "message"
                return [Message("prompt", text, pictures)]
            # What comes before the first request is the fixed prompt.
            return [Message("reminder", text, pictures)] if self._has_replied else ()
        return ()


def _use(item: Json) -> ToolUse:
    name, space = string(item.get("name") or item["type"]), string(item.get("namespace") or "")
    if space.startswith("mcp__"):
        name = f"{space.removesuffix('__')}__{name}"
    try:
        given = dict(json.loads(item["arguments"]))
    except WRONG_SHAPE:  # a script, a patch, or JSON that the model got wrong
        given = {"input": item.get("input") or item.get("arguments") or item.get("action")}
    return ToolUse(string(item["call_id"]), name, given)


def _usage(usage: Json) -> Usage:
    """Its input includes the cache, and its output the reasoning."""
    names = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
    return Usage.of_whole_prompt(*(count(usage, name) for name in names))


def _content(content: str | list[Json]) -> tuple[str, int]:
    """The text, and the number of pictures."""
    if isinstance(content, str):
        return content, 0
    pictures = sum(block.get("type") == "input_image" for block in content)
    return "\n".join(block["text"] for block in content if "text" in block), pictures
