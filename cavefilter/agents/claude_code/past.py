"""Reads the open conversation back from its transcript: what it held, and how large it is.

Only a row's `message` is used. Other fields and rows hold what the model never saw.
`model.past.Past` describes the public functions.
"""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from cavefilter.agents.claude_code import framing, live_chain, tools
from cavefilter.agents.claude_code.live_chain import Chain, blocks, is_synthetic, message_of, parsed
from cavefilter.agents.claude_code.protocol import typed
from cavefilter.agents.claude_code.transcript_paths import of_command as of_command
from cavefilter.agents.claude_code.transcripts import metered_of, text_and_pictures
from cavefilter.agents.transcript_files import WRONG_SHAPE, Json, seconds
from cavefilter.base import fastjson
from cavefilter.base.files import digest, encode
from cavefilter.model.past import (
    AGENT,
    CALL,
    NOTE,
    RESULT,
    SUMMARY,
    USER,
    ContextState,
    Item,
    PlanLimit,
)
from cavefilter.model.prices import LONG_CACHE_SECONDS, SHORT_CACHE_SECONDS
from cavefilter.model.tool import EDIT, READ, SHELL, WRITE, Tool

# Decides from a row's id and its raw line whether the row is worth parsing.
_RowFilter = Callable[[bytes, bytes], bool]

CHEAPER_CHOICES = (
    "/clear starts afresh for almost nothing. "
    "/compact reads it once more, and then every request is cheap."
)
# Rows are read newest first, so a result comes before its call. This many wait for theirs.
_RESULTS_AHEAD = 64
# How far back to look for a reply that shows the cache's lifetime.
_REPLIES_BACK = 30
# Low, so that the size of results that no request has counted yet is not underrated.
_CHARS_PER_TOKEN = 3
_ID_BYTES = 4
_BOILERPLATE = ("<local-command-caveat>", "<local-command-stdout>Compacted")


class _Dropped:
    def __init__(self, path: str) -> None:
        self._chain = Chain(path, sys.maxsize)
        self.was_compacted = self.is_whole = False

    def __iter__(self) -> Iterator[Item]:
        rows = iter(self._chain)
        self.was_compacted = any(
            b'"compact_boundary"' in line and live_chain.is_boundary(parsed(line))
            for _, line in rows
        )
        yield from _items(rows, lambda _key, _line: True)
        self.is_whole = self._chain.is_whole


def dropped(path: str) -> _Dropped:
    return _Dropped(path)


def recent(path: str, needles: Sequence[str]) -> Iterator[Item]:
    words = [*map(encode, needles), b'edit"', b'write"']

    def is_wanted(_: bytes, line: bytes) -> bool:
        return b'"tool_use"' in line and any(map(line.lower().__contains__, words))

    return _items(Chain(path), is_wanted)


def item(path: str, key: str) -> Item | None:
    name = key.partition(".")[0]
    found = _items(Chain(path, sys.maxsize), lambda row, _: digest(row, _ID_BYTES) == name)
    return next((each for each in found if each.id == key), None)


def _items(rows: Iterable[tuple[bytes, bytes]], is_wanted: _RowFilter) -> Iterator[Item]:
    """Yield the items of the wanted rows. If a call or its result is wanted, both are yielded."""
    ahead: deque[tuple[bytes, bytes]] = deque(maxlen=_RESULTS_AHEAD)
    waiting: dict[bytes, Item] = {}
    for key, line in rows:
        if not (is_wanted(key, line) or any(map(line.__contains__, waiting))):
            if b'"tool_result"' in line:
                ahead.append((key, line))
            continue
        for call, found in _items_in(key, line):
            if found.kind == RESULT:
                waiting[call] = found
                if len(waiting) > _RESULTS_AHEAD:
                    yield waiting.pop(next(iter(waiting)))
            elif found.kind != CALL:
                yield found
            elif result := waiting.pop(call, None) or _result_of(call, ahead):
                yield result._replace(tool=found.tool)
                yield found._replace(failed=result.failed)
            else:
                yield found._replace(failed=None)
    yield from waiting.values()


def _result_of(call: bytes, ahead: deque[tuple[bytes, bytes]]) -> Item | None:
    rows = (_items_in(key, line) for key, line in reversed(ahead) if call in line)
    return next((found for row in rows for answered, found in row if answered == call), None)


def _items_in(key: bytes, line: bytes) -> list[tuple[bytes, Item]]:
    """Return a row's items, last first, each with the id of its tool call if it has one."""
    row, name = parsed(line), digest(key, _ID_BYTES)
    try:
        blank = Item("", "", seconds(row["timestamp"]), "")
        found = list(_contents(row, blank))
    except WRONG_SHAPE:
        return []
    return [
        (encode(call), each._replace(id=f"{name}.{index}" if index else name))
        for index, (call, each) in enumerate(found)
    ][::-1]


def _contents(row: Json, blank: Item) -> Iterator[tuple[str, Item]]:
    if row["type"] == "attachment":
        yield from (("", each) for each in _attached(row["attachment"], row, blank))
    if row["type"] not in ("user", "assistant") or row.get("isVirtual") or is_synthetic(row):
        return
    if (text := _text(message_of(row)["content"])) and not text.startswith(_BOILERPLATE):
        yield "", blank._replace(kind=_speaker(row, text), text=text)
    for use in blocks(row, "tool_use"):
        tool = tools.tool_of(use["name"], use["input"])
        yield use["id"], blank._replace(kind=CALL, text=_call_text(tool), tool=tool)
    for result in blocks(row, "tool_result"):
        text, failed = _text(result.get("content") or ""), bool(result.get("is_error"))
        code = framing.output_in(text)[2] if failed else None
        yield result["tool_use_id"], Item("", RESULT, blank.time, text, None, failed, code)


def _attached(attachment: Json, row: Json, blank: Item) -> Iterator[Item]:
    """What the user typed while the agent was working, and the files that they named with @."""
    if attachment["type"] == "queued_command":
        text = _text(attachment["prompt"])
        yield blank._replace(kind=_speaker(attachment, text), text=text)
    elif attachment["type"] == "file":
        text = "\n".join(_text(piece["content"]) for piece in row["rendered"])
        yield blank._replace(
            kind=NOTE, text=text, tool=Tool(READ, READ, path=attachment["filename"])
        )


def _speaker(row: Json, text: str) -> str:
    if row["type"] == "assistant":
        return AGENT
    if row.get("isCompactSummary"):
        return SUMMARY
    is_clients = row.get("isMeta") or text.startswith(("<local-command-", "<bash-std"))
    return NOTE if is_clients or typed(text.lstrip()) is None else USER


def _call_text(tool: Tool) -> str:
    """Return the text that stands for a call: its command, or its input fields."""
    if tool.kind == SHELL:
        return tool.command
    # What a file was changed to matters more than what it held.
    fields = list(tool.asked.items())[:: -1 if tool.kind in (EDIT, WRITE) else 1]
    return "\n".join(f"{name}: {_as_text(value)}" for name, value in fields)


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {_as_text(each)}" for name, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_text, value)) + "]"
    return value if isinstance(value, str) else fastjson.dumps(value)


def _text(content: str | list[Json]) -> str:
    return text_and_pictures(content)[0]


def context_state(path: str) -> ContextState | None:
    with suppress(OSError, *WRONG_SHAPE):
        return _context_state(live_chain.live_rows(path))
    return None


def _context_state(rows: Iterator[Json]) -> ContextState | None:
    found, chars, follows_prompt, replies = None, 0, False, 0
    for row in rows:
        message = message_of(row)
        if live_chain.is_boundary(row):
            return found or ContextState(int(row.get("compactMetadata", {}).get("postTokens") or 0))
        if row.get("type") == "user" and not found:
            results = [_text(each.get("content") or "") for each in blocks(row, "tool_result")]
            text = _text(message["content"])
            chars += len(text) + sum(map(len, results))
            follows_prompt |= not results and _speaker(row, text) == USER
        elif row.get("type") == "assistant" and not is_synthetic(row):
            metered = metered_of(message["model"], message.get("usage") or {})
            usage, asked = metered.usage, row.get("promptCacheRequested")
            if not usage.prompt:  # a copy of a reply that a compaction kept
                continue
            if not found:
                tokens = usage.prompt + usage.output + chars // _CHARS_PER_TOKEN
                lifetime = SHORT_CACHE_SECONDS
                found = ContextState(
                    tokens,
                    message["id"],
                    seconds(row["timestamp"]),
                    metered,
                    lifetime,
                    follows_prompt,
                )
            if usage.cache_write_1h or (asked == "1h" and not usage.cache_write_5m):
                return found._replace(cache_seconds=LONG_CACHE_SECONDS)
            replies += 1
            if usage.cache_write_5m or asked or replies == _REPLIES_BACK:
                break
    return found


def context_state_now(path: str, turn: str, last_call: str) -> ContextState | None:
    deadline = time.monotonic() + live_chain.FLUSH_SECONDS
    time.sleep(live_chain.FLUSH_SECONDS / 4)  # a hook may not have been told of the very last call
    while not _has_caught_up(path, turn, last_call):
        if time.monotonic() >= deadline:
            return None
        time.sleep(live_chain.POLL_SECONDS)
    return context_state(path)


def _has_caught_up(path: str, turn: str, last_call: str) -> bool:
    """Before a request, the newest message is a prompt or a result, and of this turn."""
    is_current = False
    for row in live_chain.live_rows(path):
        if row.get("type") in ("user", "assistant") and not is_current:
            if row["type"] == "assistant" or (turn and row.get("promptId", turn) != turn):
                return False
            is_current = True
        if any(each.get("tool_use_id") == last_call for each in blocks(row, "tool_result")):
            return True
    return False


def status_line_transcript(payload: object) -> str:
    return str(payload.get("transcript_path") or "") if isinstance(payload, dict) else ""


def plan_limits(payload: object) -> list[PlanLimit]:
    """Read `{"rate_limits": {"five_hour": {"used_percentage": 42, "resets_at": 1798547420}}}`."""
    limits = payload.get("rate_limits") if isinstance(payload, dict) else None
    found = []
    for key, name in (("five_hour", "5h"), ("seven_day", "week")):
        match limits.get(key) if isinstance(limits, dict) else None:
            case {"used_percentage": int(used) | float(used), **rest}:
                resets = rest.get("resets_at")
                found.append(
                    PlanLimit(name, used, resets if isinstance(resets, int | float) else 0)
                )
    return found
