"""Reads Claude Code's transcripts, each with those of its subagents.

{"type": "assistant", "message": {"model": "claude-opus-5", "usage": {"input_tokens": 3}, ...}}
-> Reply(metered=Metered("claude-opus-5", Usage(input=3)), ...)
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from cavefilter.agents.claude_code import claude_dir
from cavefilter.agents.claude_code.prompt_savings import READ_SENTENCE
from cavefilter.agents.transcript_files import (
    Events,
    Json,
    Parsed,
    count,
    file_events,
    group_files,
    is_unique,
    seconds,
    stem,
    string,
    walk,
)
from cavefilter.model.prices import Metered, Usage
from cavefilter.model.transcript import (
    ClientTotal,
    Compaction,
    Event,
    Handled,
    Message,
    Mode,
    Place,
    PromptKind,
    PromptText,
    Reading,
    Reply,
    Title,
    ToolResult,
    ToolUse,
    Transcript,
    Used,
)

TITLE = "Claude Code"
HOME_VARIABLE = "CLAUDE_CONFIG_DIR"
BILLING = ""
OTHER_FILES = ()
SKIPPED_FOLDERS = ("tool-results",)

# The row types that are not searched for unknown usage: those that we parse, and large ones that
# never have any.
_PARSED_TYPES = ("assistant", "user", "attachment", "system", "progress", "cost-state")
_KNOWN_TYPES = (*_PARSED_TYPES, "api-request-shape", "api-request-blob", "file-history-snapshot")
_SUBAGENTS = f"{os.sep}subagents{os.sep}"
# The types of `usage.iterations` whose tokens the reply's own usage leaves out.
_EXTRA_ITERATIONS = ("advisor_message", "compaction")
_SLASH_COMMAND = re.compile(r"<command-name>/?([^<]{1,200})</command-name>")
_TITLE_FIELDS = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
_NOTHING: Json = {}
_LISTINGS: dict[str, PromptKind] = {
    "skill_listing": "skill",
    "mcp_instructions_delta": "mcp",
    "deferred_tools_delta": "tool",
    "agent_listing_delta": "agent",
}


def default_paths() -> list[str]:
    return [os.path.join(claude_dir(), "projects")]


def recognises_row(row: Json) -> bool:
    return "type" in row and any(key in row for key in ("message", "sessionId", "uuid"))


def recognises_file(path: str) -> bool:
    return False


def find(files: Sequence[str], reading: Reading) -> list[Transcript]:
    paths = list(files)
    for path in files:
        if os.path.isdir(folder := os.path.join(stem(path), "subagents")):
            paths += walk(folder, reading, skipped=SKIPPED_FOLDERS)
    return group_files(map(_member, paths), reading)


def _member(path: str) -> tuple[str, bool, str]:
    """Describe a file for `group_files`."""
    whole = os.path.abspath(path)
    parent = whole.rpartition(_SUBAGENTS)[0] if _subagent_of(path) else ""
    return parent or stem(whole), bool(parent), path


def _subagent_of(path: str) -> str:
    name = stem(os.path.basename(path))
    is_one = name.startswith("agent-") and _SUBAGENTS in os.path.abspath(path)
    return name.removeprefix("agent-") if is_one else ""


def events(transcript: Transcript, reading: Reading) -> Events:
    separate = frozenset(filter(None, map(_subagent_of, transcript.files)))
    for path in transcript.files:
        parser = _RowParser(path, _subagent_of(path), separate)
        yield from file_events(path, parser.parse, _KNOWN_TYPES, reading)


class _ReplyKeys:
    """Gives each reply a unique key, even if a relay gave several replies the same id.

    The client writes one row for each content block, so this decides whether a row continues a
    reply or starts a new one. A copy of a row in a forked conversation gets the same key as the
    row.
    """

    def __init__(self) -> None:
        # By message id: the latest reply's key, the size of its prompt, and its request id.
        self._replies: dict[str, tuple[str, int, object]] = {}
        # The last block's message id, whether it ended its reply, and whether a user row followed.
        self._last: str | None = None
        self._was_final = self.is_answered = False

    def of_block(self, row: Json, prompt: int, when: object) -> str:
        message, request = row["message"], row.get("requestId")
        given, is_final = string(message.get("id") or ""), bool(message.get("stop_reason"))
        key, size, earlier_request = self._replies.get(given, ("", 0, None))
        is_same_reply = bool(key) and request == earlier_request and row.get("apiBlockIndex") != 0
        if is_same_reply and prompt not in (0, size):
            # The last block may correct the prompt's size, as after a search or a relay's estimate.
            is_same_reply = (
                is_final and given == self._last and not (self._was_final or self.is_answered)
            )
        elif is_same_reply and not (request or is_unique(given)):
            # After a result, the same reply can only make further calls.
            kinds = {block["type"] for block in _blocks(message["content"])}
            is_same_reply = given == self._last and (kinds == {"tool_use"} or not self.is_answered)
        if not is_same_reply:
            key = f"{given}:{request or prompt}:{'' if is_unique(given) else (when, prompt)}"
        if prompt:
            self._replies[given] = key, prompt, request
        self._last, self._was_final, self.is_answered = given, is_final, False
        return key


class _RowParser:
    """Turns one file's rows into events. `separate` names the subagents with their own file."""

    def __init__(self, path: str, subagent: str, separate: frozenset[str]) -> None:
        self._path, self._subagent, self._separate = path, subagent, separate
        self._place = Place(path, 0, 0, "", subagent)
        self._keys: dict[str, _ReplyKeys] = defaultdict(_ReplyKeys)
        # The blocks of a reply mostly repeat its model and usage, so these are worked out once.
        self._usage: tuple[str, Json] = ("", _NOTHING)
        self._metered, self._extras = metered_of(*self._usage), list[Metered]()

    def parse(self, row: Json, number: int) -> Parsed:
        kind = row.get("type")
        # Older clients wrote a subagent's rows into its parent's file, without an id.
        subagent = row.get("agentId") or self._subagent
        subagent = subagent or ("sidechain" if row.get("isSidechain") else "")
        if kind == "progress" and row["data"].get("type") == "agent_progress":
            # Later clients wrapped those rows in progress rows, without thinking and prose.
            subagent = row["data"].get("agentId") or row["parentToolUseID"]
            if subagent in self._separate:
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
        # The client logs its own errors as replies from the model "<synthetic>".
        if kind == "assistant" and row["message"].get("model") != "<synthetic>":
            return self._assistant(row, subagent, when)
        if kind == "user":
            self._keys[subagent].is_answered = True
            return _user(row)
        if kind == "attachment":
            return _attachment(row)
        if kind == "system" and row.get("subtype") == "compact_boundary":
            details = row.get("compactMetadata") or _NOTHING
            is_automatic = details.get("trigger") != "manual"
            return [Compaction(is_automatic, tokens_before=count(details, "preTokens"))]
        return ()

    def _assistant(self, row: Json, subagent: str, when: object) -> list[Event]:
        message = row["message"]
        usage = (message.get("model") or "", message.get("usage") or _NOTHING)
        if usage != self._usage:
            metered = metered_of(string(usage[0]), usage[1])
            self._extras = _extra_usage(metered, usage[1]) if usage[1].get("iterations") else []
            self._metered, self._usage = metered, usage
        key = self._keys[subagent].of_block(row, self._metered.usage.prompt, when)
        return _reply(key, self._metered, self._extras, message)


def _extra_usage(reply: Metered, usage: Json) -> list[Metered]:
    return [
        metered_of(string(step.get("model") or reply.model), step)._replace(region=reply.region)
        for step in usage["iterations"]
        if step.get("type") in _EXTRA_ITERATIONS
    ]


def _reply(key: str, metered: Metered, extras: list[Metered], message: Json) -> list[Event]:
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
            events += _used_by(name, given)
        elif kind in ("thinking", "redacted_thinking"):
            has_thinking = True
            thinking += len(block.get("thinking") or "")
    details = (message.get("usage") or _NOTHING).get("output_tokens_details")
    # The client fills in a zero where the API gave no count.
    counted = (count(details, "thinking_tokens") or None) if details else None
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
            text, pictures = text_and_pictures(block.get("content") or "")
            key = string(block["tool_use_id"])
            events.append(ToolResult(key, text, bool(block.get("is_error")), pictures))
    text, pictures = text_and_pictures(blocks)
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
    if texts := list(_prompt_texts(attachment)):
        return [*texts, *([Handled("")] if _shows_our_mod(row, texts) else ())]
    kind, content = attachment.get("type"), attachment.get("content")
    if kind in _LISTINGS and isinstance(content, str):
        return [PromptText(_LISTINGS[kind], "", content)]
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


def text_and_pictures(content: str | list[Json]) -> tuple[str, int]:
    if isinstance(content, str):
        return content, 0
    texts, pictures = [], 0
    for block in content:
        kind = block.get("type")
        if kind == "text":
            texts.append(block["text"])
        elif kind in ("image", "document"):
            pictures += 1
    return "\n".join(texts), pictures


def _shows_our_mod(row: Json, texts: list[PromptText]) -> bool:
    """Whether the mod has added to this list of deferred tools, or to Read's description."""
    if row["attachment"]["type"] == "deferred_tools_delta":
        return "cavefilter@" in str(row.get("textRewritten"))
    return any(each.name == "Read" and READ_SENTENCE in each.text for each in texts)


def _prompt_texts(attachment: Json) -> Iterator[PromptText]:
    """The texts of the fixed prompt that an attachment shows, each with its name."""

    def pairs(names: str, texts: str) -> Iterator[tuple[str, str]]:
        both = zip(attachment.get(names) or (), attachment.get(texts) or (), strict=False)
        return ((string(name), string(text)) for name, text in both)

    match attachment.get("type"):
        case "instructions":
            for file in attachment["files"]:
                yield PromptText("memory", string(file["path"]), string(file["content"]))
        case "prompt_snapshot":
            yield PromptText("system", "", "\n".join(attachment["systemPrompt"]), built_in=True)
            for tool in attachment.get("tools") or ():
                if not (schema := tool.get("schema") or tool).get("defer_loading"):
                    yield _tool(string(tool["name"]), json.dumps(schema, ensure_ascii=False))
        case "deferred_tools_delta":
            # Its lines are only the names, and are missing once a mod has rewritten the list.
            for name in map(string, attachment.get("addedNames") or ()):
                yield _tool(name, name)._replace(is_deferred=True)
        case "mcp_instructions_delta":
            for name, block in pairs("addedNames", "addedBlocks"):
                yield PromptText("mcp", server_name(name), block)
        case "agent_listing_delta":
            built_in = attachment.get("builtInTypes") or ()
            for name, line in pairs("addedTypes", "addedLines"):
                yield PromptText("agent", name, line, built_in=name in built_in)
        case "skill_listing" if string(attachment["content"]).startswith("- "):
            for entry in attachment["content"][2:].split("\n- "):
                name = entry.partition(": ")[0].strip()[:100]
                # No setting hides a plugin's skill, and hiding this one moves its text to a tool.
                is_kept = ":" in name or name == "workflow-authoring"
                yield PromptText("skill", name, entry, built_in=is_kept)


def _tool(name: str, text: str) -> PromptText:
    server = _server_of(name)
    return (
        PromptText("mcp", server, text, name)
        if server
        else PromptText("tool", name, text, "", True)
    )


def _server_of(tool: str) -> str:
    return tool.split("__")[1] if tool.startswith("mcp__") else ""


def server_name(name: str) -> str:
    """An MCP server's name, as it stands in the names of its tools."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _used_by(tool: str, given: Json) -> list[Used]:
    if server := _server_of(tool):
        return [Used("mcp", server)]
    if tool in ("ReadMcpResourceTool", "ListMcpResourcesTool"):
        return [Used("mcp", server_name(str(given.get("server", ""))))]
    if tool == "Skill":
        return [Used("skill", str(given.get("skill", "")).removeprefix("/"))]
    if tool in ("Agent", "Task"):
        return [Used("agent", str(given.get("subagent_type") or "general-purpose"))]
    return []
