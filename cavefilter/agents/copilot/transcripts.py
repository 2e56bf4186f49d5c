"""Reads Copilot CLI's sessions. Each is one file of events, its subagents' among them.

    {"type": "session.usage_record", "data": {"usage": {"inputTokens": 110, ...}}, ...}
    -> Reply(metered=Metered("gpt-5.4", Usage(input=77, cache_read=33, output=44)), ...)

Older clients log no such record, only the totals when they shut down.
"""

import os
from collections.abc import Sequence
from operator import ge, sub

from cavefilter.agents.copilot import settings
from cavefilter.agents.transcript_files import (
    Events,
    Json,
    Parsed,
    count,
    file_events,
    first_rows,
    group_files,
    seconds,
    stem,
    string,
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
    SummedUsage,
    Title,
    ToolResult,
    ToolUse,
    Transcript,
)

TITLE = "Copilot CLI"
HOME_VARIABLE = "COPILOT_HOME"
BILLING = (
    "Copilot is priced here at each model's vendor's rates. GitHub takes tokens from your plan's "
    "AI credits at its own rates. Older annual plans count prompts: there, tokens cost nothing."
)
OTHER_FILES = SKIPPED_FOLDERS = ()

# Row types with totals. Where usage records exist, these only repeat them.
_TOTALS = ("session.shutdown", "session.compaction_complete")


def default_paths() -> list[str]:
    return [os.path.join(settings.home(), "session-state")]


def recognises_row(row: Json) -> bool:
    return "." in str(row.get("type")) and "data" in row and "parentId" in row


def recognises_file(path: str) -> bool:
    return stem(os.path.abspath(path)).split(os.sep)[-3::2] == ["session-state", "events"]


def _session_in(path: str) -> str:
    data = next(first_rows(path), {}).get("data")
    folder = stem(os.path.abspath(path)).removesuffix(f"{os.sep}events")
    return str((isinstance(data, dict) and data.get("sessionId")) or folder)


def find(files: Sequence[str], reading: Reading) -> list[Transcript]:
    return group_files([(_session_in(path), False, path) for path in files], reading)


def events(transcript: Transcript, reading: Reading) -> Events:
    for path in transcript.files:
        rows = _RowParser(path)
        yield from file_events(path, rows.parse, _TOTALS, reading)
        rows.end_run()
        if rows.lacks_usage:
            reading.uncounted[NO_USAGE] += 1


class _RowParser:
    def __init__(self, path: str) -> None:
        self._path, self._cwd = path, ""
        # The id of each thread's latest request. Its usage is written before its message.
        self._latest: dict[str, str] = {}
        self._is_summary_recorded = False
        # The number of replies in this run, that is, since the client was last started.
        self._replies = 0
        # The latest totals by model: the number of requests, then the fields of Usage.
        self._totals: dict[str, tuple[int, ...]] = {}
        self.lacks_usage = False

    def end_run(self) -> None:
        self.lacks_usage |= bool(self._replies) and not self._latest
        self._replies, self._latest = 0, {}

    def parse(self, row: Json, number: int) -> Parsed:
        kind, data = string(row["type"]), row.get("data") or {}
        subagent = string(row.get("agentId") or "")
        if kind in ("session.start", "session.resume"):
            self.end_run()
            self._cwd = string((data.get("context") or {}).get("cwd") or self._cwd)
        if not (found := self._events(kind, data, row, subagent)):
            return None
        return Place(self._path, number, seconds(row["timestamp"]), self._cwd, subagent), found

    def _events(self, kind: str, data: Json, row: Json, subagent: str) -> Sequence[Event]:
        if kind == "session.usage_record":
            usage = data["usage"]
            self._is_summary_recorded |= "compaction" in str(usage.get("interactionType"))
            # This names the session that made the request, also in a copy.
            key = self._latest[subagent] = str(usage.get("accounting") or row["id"])
            return [_reply(key, usage)]
        if kind == "assistant.message":
            self._replies += 1
            uses = [_use(request) for request in data.get("toolRequests") or ()]
            prose, thinking = len(data.get("content") or ""), len(data.get("reasoningText") or "")
            key = self._latest.get(subagent, "")
            return [
                Reply(key, Metered("", Usage()), uses, prose, thinking, has_thinking=bool(thinking))
            ]
        if kind == "tool.execution_complete":
            text = (data.get("result") or {}).get("content")
            text = string(text or (data.get("error") or {}).get("message") or "")
            return [ToolResult(string(data["toolCallId"]), text, not data.get("success"))]
        if kind == "user.message":
            typed = string(data["content"])
            # The client wraps what was typed in text of its own.
            added = string(data.get("transformedContent") or "")[len(typed) :]
            return [Message("prompt", typed), *([Message("reminder", added)] if added else ())]
        if kind == "session.title_changed":
            return [Title(string(data["title"]))]
        if kind == "session.shutdown" and data.get("modelMetrics"):
            return self._shutdown(f"{row.get('id')}:{row['timestamp']}", data["modelMetrics"])
        if kind == "session.compaction_complete":
            return self._compaction(string(row["id"]), data)
        return ()

    def _shutdown(self, key: str, metrics: Json) -> list[Event]:
        """Derive the usage of a run that has no usage records from the growth of the totals."""
        totals: dict[str, tuple[int, ...]] = {
            model: (count(each.get("requests") or {}, "count"), *_usage(each["usage"]))
            for model, each in metrics.items()
        }
        earlier = self._totals if self._is_cumulative(totals) else {}
        found: list[Event] = []
        for model, now in () if self._latest else totals.items():
            requests, *tokens = map(sub, now, earlier[model]) if model in earlier else now
            if any(tokens):
                metered = Metered(model, Usage(*tokens))
                found.append(SummedUsage(f"{key}:{model}", metered, requests))
        self._totals, self._replies, self._latest = totals, 0, {}
        return found

    def _is_cumulative(self, totals: dict[str, tuple[int, ...]]) -> bool:
        """Whether these totals include the earlier ones. Some clients start each run at zero."""
        has_grown = all(
            model in totals and all(map(ge, totals[model], before))
            for model, before in self._totals.items()
        )
        before, now = (sum(row[0] for row in each.values()) for each in (self._totals, totals))
        return has_grown and now >= before + self._replies

    def _compaction(self, key: str, data: Json) -> list[Event]:
        used = data.get("compactionTokensUsed") or {}
        found: list[Event] = []
        if used.get("inputTokens") and not self._is_summary_recorded:
            found.append(_reply(key, used))
        if data.get("success"):
            is_logged = bool(found) or self._is_summary_recorded
            found.append(Compaction(data.get("trigger") != "manual", is_logged))
            found.append(Message("summary", string(data.get("summaryContent") or "")))
        self._is_summary_recorded = False
        return found


def _usage(usage: Json) -> Usage:
    """Its input includes the cache, and its output the reasoning."""
    names = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")
    return Usage.of_whole_prompt(*(count(usage, name) for name in names))


def _reply(key: str, usage: Json) -> Reply:
    metered = Metered(string(usage.get("model") or ""), _usage(usage))
    return Reply(key, metered, thinking_tokens=count(usage, "reasoningTokens") or None)


def _use(request: Json) -> ToolUse:
    name, given = string(request["name"]), request.get("arguments") or {}
    given = given if isinstance(given, dict) else {"input": given}
    reads = str(given.get("path", "")) if name == "view" else ""
    return ToolUse(string(request["toolCallId"]), name, given, reads)
