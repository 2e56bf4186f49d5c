"""Reads Gemini CLI's chats, where a message is written again whenever it gains a call or a result.

{"id": "a", "type": "gemini", "tokens": {"input": 110, "cached": 33, "output": 44}, ...}
-> Reply("a", Metered("gemini-2.5-pro", Usage(input=77, cache_read=33, output=44)), ...)
"""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from cavefilter.agents.gemini import settings
from cavefilter.agents.transcript_files import (
    WRONG_SHAPE,
    Events,
    Json,
    Parsed,
    count,
    file_events,
    first_rows,
    group_files,
    parse_lines,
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
    Title,
    ToolResult,
    ToolUse,
    Transcript,
    Used,
)

TITLE = "Gemini CLI"
HOME_VARIABLE = "GEMINI_CLI_HOME"
BILLING = ""
# Older clients kept a chat as one JSON document.
OTHER_FILES = ("session-????-??-??T*.json",)
SKIPPED_FOLDERS = ("tool-outputs",)

_WORKSPACE = re.compile(r"Workspace Directories:\*\*\n +- (.+)")
_UNLOGGED = (
    "The router calls of Gemini CLI's `auto` model and its other helper requests are unlogged, so "
    "any that it made are not counted"
)


def default_paths() -> list[str]:
    user, name = os.path.split(settings.home())
    # The second is where it writes inside its macOS sandbox.
    return [os.path.join(user, name, "tmp"), os.path.join(user, ".cache", name, "tmp")]


def recognises_row(row: Json) -> bool:
    return "projectHash" in row or "$set" in row or row.get("type") == "gemini"


def recognises_file(path: str) -> bool:
    return fnmatch(os.path.basename(path), OTHER_FILES[0] + "*")


def _member(path: str) -> tuple[str, bool, str]:
    """Describe a file for `group_files`."""
    header = next(first_rows(path), {})
    folder = Path(path).absolute().parent
    if header.get("kind") == "subagent" or folder.parent.name == "chats":
        return folder.name, True, path
    return str(header.get("sessionId") or stem(os.path.basename(path))), False, path


def find(files: Sequence[str], reading: Reading) -> list[Transcript]:
    # Resuming an old .json chat converts it to .jsonl, and leaves the old file behind.
    members = [_member(path) for path in files if not os.path.exists(path + "l")]
    members += [_member(path + "l") for path in files if os.path.exists(path + "l")]
    for session, is_subagent, path in list(members):
        folder = os.path.join(os.path.dirname(path), os.path.basename(session))
        if not is_subagent and session.strip("./") and os.path.isdir(folder):
            members += [(session, True, each) for each in walk(folder, reading)]
    return group_files(members, reading)


def events(transcript: Transcript, reading: Reading) -> Events:
    for path in transcript.files:
        subagent = stem(os.path.basename(path)) if _member(path)[1] else ""
        rows = _RowParser(path, subagent)
        if path.endswith(".json"):
            yield from parse_lines(_read_old_format(path, reading), rows.parse, reading)
        else:
            # A row with no type may write all the messages again.
            yield from file_events(path, rows.parse, ("gemini", None), reading)
        if rows.without_usage:
            reading.uncounted[NO_USAGE] += 1
    reading.uncounted[_UNLOGGED] += 1


def _read_old_format(path: str, reading: Reading) -> list[Json]:
    try:
        data = Path(path).read_bytes()
        reading.advance(len(data))
        chat = json.loads(data)
        return [
            *chat["messages"],
            *([{"$set": {"summary": chat["summary"]}}] if chat.get("summary") else ()),
        ]
    except (OSError, *WRONG_SHAPE) as error:
        reading.cannot_read(path, error)
        return []


def _project_of(path: str) -> str:
    """Read the project from `.project_root` beside `chats`, as a chat may not name it."""
    for folder in Path(path).absolute().parents[1:3]:
        with suppress(OSError):
            return os.fsdecode((folder / ".project_root").read_bytes()).strip()
    return ""


class _RowParser:
    def __init__(self, path: str, subagent: str) -> None:
        self._place = Place(path, 0, 0, _project_of(path), subagent)
        self._seen: set[str] = set()
        self._latest = ""
        # Replies whose tokens have not been written yet.
        self.without_usage: set[str] = set()
        # Maps the id of each call that has no result yet to a key that is unique across chats.
        self._pending: dict[str, str] = {}
        # The client has rewritten the history since the latest reply, as it does to compact it.
        self._is_rewritten = False

    def parse(self, row: Json, number: int) -> Parsed:
        found: list[Event] = []
        for message in [row] if "id" in row else row.get("$set", {}).get("messages", ()):
            if message_events := self._message(message):
                found += message_events
                self._place = self._place._replace(line=number, time=seconds(message["timestamp"]))
        if title := row.get("$set", {}).get("summary"):
            found.append(Title(string(title)))
        is_dropped = row.get("$patch", {}).get("removeIds") or "messages" in row.get("$set", ())
        if is_dropped and self._is_rewritten:
            self._is_rewritten = False
            found.append(Compaction())
        return (self._place, found) if found else None

    def _is_new(self, key: str) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _message(self, message: Json) -> list[Event]:
        key, content = string(message["id"]), message.get("content") or ""
        parts = [{"text": content}] if isinstance(content, str) else content
        text = "".join(part.get("text", "") for part in parts)
        if message.get("type") == "gemini":
            is_replayed = isinstance(content, list) and not message.get("tokens")
            self._is_rewritten |= is_replayed and self._is_new(f"history:{key}")
            return self._reply(key, message, len(text))
        if message.get("type") != "user" or not self._is_new(key):
            return []
        found = self._results(parts)
        # The opening context is part of the fixed prompt.
        if text.startswith("<session_context>"):
            if not self._place.cwd and (folder := _WORKSPACE.search(text)):
                self._place = self._place._replace(cwd=folder[1])
        elif text:
            found.append(Message("prompt", text, sum("inlineData" in part for part in parts)))
        return found

    def _reply(self, key: str, message: Json, chars: int) -> list[Event]:
        calls, metered = message.get("toolCalls") or (), Metered("", Usage())
        if tokens := message.get("tokens"):
            # Input includes the cache, but not what built-in tools added; output omits thoughts.
            prompt = count(tokens, "input") + count(tokens, "tool")
            output = count(tokens, "output") + count(tokens, "thoughts")
            usage = Usage.of_whole_prompt(prompt, count(tokens, "cached"), 0, output)
            metered = Metered(string(message.get("model") or ""), usage)
            self.without_usage.discard(key)
        elif chars and isinstance(message["content"], str) and key not in self._seen:
            self.without_usage.add(key)
        is_first = bool(tokens) and self._is_new(key)
        if is_first:
            self._latest, self._is_rewritten = key, False
        uses = [self._use(key, call) for call in calls if self._is_new(f"{key}:{call['id']}")]
        found: list[Event] = []
        if uses or (tokens and key == self._latest):
            thinking = count(tokens or {}, "thoughts")
            # Calls may be written as a message of their own.
            reply = key if tokens else self._latest
            found.append(Reply(reply, metered, uses, chars * is_first, thinking_tokens=thinking))
        found += [Used("agent", "") for use in uses if use.tool == "invoke_agent"]
        for call in calls:
            if isinstance(result := call.get("result"), list):
                found += self._results(result)
        return found

    def _use(self, message: str, call: Json) -> ToolUse:
        name, given = string(call["name"]), dict(call.get("args") or {})
        key = self._pending[call["id"]] = f"{message}:{call['id']}"
        reads = str(given.get("file_path", "")) if name == "read_file" else ""
        return ToolUse(key, name, given, reads)

    def _results(self, parts: list[Json]) -> list[Event]:
        found: list[Event] = []
        for part in parts:
            answer = part.get("functionResponse")
            if answer and (key := self._pending.pop(answer.get("id"), None)):
                body = answer.get("response") or {}
                text = str(body.get("error") or body.get("output") or "")
                found.append(ToolResult(key, text, "error" in body, len(answer.get("parts") or ())))
        return found
