"""Follows a context's requests, to tell when the agent asks for the same thing again."""

from __future__ import annotations

from cavefilter.base.files import digest, encode
from cavefilter.model.tool import READ, SHELL
from cavefilter.store import screened

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from cavefilter.model.tool import Tool
    from cavefilter.store.contexts import Context

_REQUESTS_KEPT = 24
_KEYS_KEPT = 100


def session_key(session_id: str) -> str:
    return digest(encode(session_id), 6)


def context_key(session_id: str, agent_id: str = "") -> str:
    """A subagent shares its parent's session id, but has seen none of its output."""
    return f"{session_key(session_id)}-{digest(encode(agent_id), 5) if agent_id else 'main'}"


def request_key(label: str, asked: Mapping[str, Any]) -> str:
    arguments = sorted((name, str(value).strip()) for name, value in asked.items())
    return digest(encode(repr((label, arguments))))


def note_request(context: Context, call_id: str, called: Tool) -> dict[str, Any]:
    """The entry for this call, which is made by whichever hook event reports it first.

    again    the same request came straight before, and its result was cut or folded
    undoes   the filters that did so
    cut_by   the filters that cut or folded this call's result
    previous the number of the last call that made the same request, or 0
    events   which events have been handled, and by which installation
    """
    requests = context.state["requests"]
    # These calls were announced only to a shell script, which let them pass.
    for each in screened.new_calls(context):
        if each != call_id and not _find(requests, each):
            _add_request(context, each, SHELL, "")
    tool, key = called.label, request_key(called.label, called.asked)
    entry = _find(requests, call_id) if call_id else None
    if entry is None:
        entry = _add_request(context, call_id, tool, key)
    elif not entry["key"]:  # it was counted when a call beside it was noted
        entry["key"], entry["previous"] = key, _ask(context, key)
    return entry


def _add_request(context: Context, call_id: str, tool: str, key: str) -> dict[str, Any]:
    """`key` is empty for a call of which only the id is known."""
    requests = context.state["requests"]
    undoes = _cut_before(requests, tool, key)
    context.state["calls"] += 1
    context.state["ran_bash"] |= tool == SHELL
    entry: dict[str, Any] = {
        "id": call_id,
        "number": context.state["calls"],
        "tool": tool,
        "key": key,
        "previous": _ask(context, key) if key and tool == SHELL else 0,
        "again": bool(undoes),
        "undoes": undoes,
        "cut_by": [],
        "events": [],
        "no_compact": False,
    }
    requests[:] = [*requests, entry][-_REQUESTS_KEPT:]
    return entry


def current_request(context: Context, call_id: str) -> dict[str, Any]:
    """The entry for `call_id`, or the latest where the agent gives no id."""
    unknown = {"number": context.state["calls"], "previous": 0, "key": "", "cut_by": []}
    return _find(context.state["requests"], call_id) or unknown


def _ask(context: Context, key: str) -> int:
    asked: dict[str, int] = context.state["asked"]
    previous = asked.pop(key, 0)
    asked[key] = context.state["calls"]
    if len(asked) > _KEYS_KEPT:
        del asked[next(iter(asked))]
    return previous


def _find(requests: list[dict[str, Any]], call_id: str) -> dict[str, Any] | None:
    return next((entry for entry in reversed(requests) if call_id in ("", entry["id"])), None)


def _cut_before(requests: list[dict[str, Any]], tool: str, key: str) -> list[str]:
    for entry in reversed(requests):
        if entry["key"] == key:
            return list(entry["cut_by"])
        # Reads that were folded together are asked for again together: A, B, A, B.
        if not (tool == entry["tool"] == READ and (entry["cut_by"] or entry["again"])):
            break
    return []
