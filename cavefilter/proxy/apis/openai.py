"""OpenAI's Responses API. Anything with an unexpected shape is skipped.

A `function_call` item becomes a `Use`, and its `function_call_output` a `ResultText`.
"""

import json
import re
from collections.abc import Iterator, Sequence

from cavefilter.model.exchange import Json, ToolDefinition, Use
from cavefilter.proxy.apis import Answer, Api, Message, as_object, objects, texts_in
from cavefilter.store.history import USAGE_FIELDS

_CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class Responses(Api):
    name = "responses"
    variable = "OPENAI_BASE_URL"
    upstream = "https://api.openai.com/v1"
    base_path = "/v1"
    login = ("ChatGPT-Account-ID", "https://chatgpt.com/backend-api/codex")
    history_key = "input"
    instructions_key = "instructions"
    routes = ("/responses", "/responses/compact")
    counting_route = "/responses/input_tokens"
    socket_route = "/responses"
    relevant_event = re.compile(rb'"usage"|"response\.(?:output_item\.done|completed|incomplete)"')

    def message(self, source: str, value: object) -> Message:
        item = as_object(value)
        kind, call_id = str(item.get("type")), item.get("call_id")
        by_model = item.get("role") == "assistant" or kind.endswith(("_call", "reasoning"))
        message = Message(source, value, by_model, list(texts_in(item.get("content")).values()))
        if kind in _CALLS and isinstance(name := item.get("name"), str):
            if item.get("namespace") not in (None, "functions"):
                name = f"{item['namespace']}__{name}"
            is_direct = as_object(item.get("caller")).get("type", "direct") == "direct"
            if (arguments := _arguments(item)) is not None:
                message.uses.append(Use(str(call_id), name, arguments, is_direct))
        elif kind in _RESULTS:
            running = item.get("status") not in (None, "completed")
            message.add_result(call_id, item.get("output"), ("output",), False, running)
        return message

    def available_tools(self, request: Json, messages: Sequence[Message]) -> list[ToolDefinition]:
        items = (as_object(message.value) for message in messages)
        holders = [request, *(item for item in items if item.get("type") == "additional_tools")]
        return [definition for holder in holders for definition in _tools_in(holder)]

    def read_event(self, event: Json, answer: Answer) -> None:
        if event.get("type") == "response.output_item.done":
            answer.messages.append(as_object(event.get("item")))
        elif event.get("type") in (*_LAST_EVENTS, None):
            response = as_object(event.get("response")) or event
            answer.id = str(response.get("id") or "")
            # Some servers leave the items out of the last event.
            answer.messages = answer.messages or [i for _, i in objects(response.get("output"))]
            if usage := as_object(response.get("usage")):
                details = as_object(usage.get("input_tokens_details"))
                written = _count(details, "cache_write_tokens")
                read = _count(details, "cached_tokens")
                # This API's `input_tokens` includes both.
                fresh = max(0, _count(usage, "input_tokens") - written - read)
                counts = fresh, written, read, _count(usage, "output_tokens")
                answer.counts = dict(zip(USAGE_FIELDS, counts, strict=True))

    def error(self, status: int, message: str) -> Json:
        kind = "invalid_request_error" if status < 500 else "server_error"
        error = {"message": message, "type": kind, "param": None, "code": None}
        # A socket has no status line, so the first two say what this event is.
        return {"type": "error", "status": status, "error": error}

    def previous_response_id(self, request: Json) -> str:
        return str(request.get("previous_response_id") or "")

    def stream_id(self, event: Json) -> str:
        return str(event.get("stream_id") or "")

    def is_request(self, event: Json) -> bool:
        return event.get("type") == "response.create"


def _arguments(call: Json) -> Json | None:
    if "arguments" not in call:
        return {"input": call.get("input")}
    try:
        return as_object(json.loads(call["arguments"]))
    except (ValueError, TypeError, RecursionError):
        return None


def _tools_in(holder: Json) -> Iterator[ToolDefinition]:
    for _, tool in objects(holder.get("tools")):
        callers = tool.get("allowed_callers")
        if tool.get("defer_loading") or (isinstance(callers, list) and "direct" not in callers):
            continue
        if tool.get("type") == "namespace" and tool.get("name") == "functions":
            yield from _tools_in(tool)
        elif tool.get("type") in ("function", "custom"):
            fields = as_object(as_object(tool.get("parameters")).get("properties"))
            yield ToolDefinition(str(tool.get("name")), fields, str(tool.get("description")))


def _count(holder: Json, name: str) -> int:
    count = holder.get(name)
    return count if type(count) is int else 0
