"""Anthropic's Messages API. Anything with an unexpected shape is skipped.

A `tool_use` block becomes a `Use`, and `{"type": "tool_result", "content": "ok"}` a `ResultText`.
"""

import re
from collections.abc import Sequence

from cavefilter.model.exchange import Json, ToolDefinition, Use
from cavefilter.proxy.apis import Answer, Api, Message, as_object, objects, texts_in
from cavefilter.store.history import USAGE_FIELDS

_ERRORS = {400: "invalid_request_error", 403: "permission_error", 413: "request_too_large"}


class Messages(Api):
    name = "messages"
    variable = "ANTHROPIC_BASE_URL"
    upstream = "https://api.anthropic.com"
    history_key = "messages"
    instructions_key = "system"
    routes = ("/v1/messages",)
    counting_route = "/v1/messages/count_tokens"
    relevant_event = re.compile(b'"usage"')

    def message(self, source: str, value: object) -> Message:
        role, content = map(as_object(value).get, ("role", "content"))
        message = Message(source, value, role == "assistant", list(texts_in(content).values()))
        for index, block in objects(content):
            if block.get("type") == "tool_use" and isinstance(name := block.get("name"), str):
                is_direct = as_object(block.get("caller")).get("type", "direct") == "direct"
                arguments = as_object(block.get("input"))
                message.uses.append(Use(str(block.get("id")), name, arguments, is_direct))
            elif block.get("type") == "tool_result":
                message.add_result(
                    block.get("tool_use_id"),
                    block.get("content"),
                    ("content", index, "content"),
                    failed=bool(block.get("is_error")) or block.get("status") == "failed",
                    running=block.get("status") == "running",
                )
        return message

    def available_tools(self, request: Json, messages: Sequence[Message]) -> list[ToolDefinition]:
        defined = {str(tool.get("name")): tool for _, tool in objects(request.get("tools"))}
        offered = {name: tool for name, tool in defined.items() if not tool.get("defer_loading")}
        for message in messages:
            for _, block in objects(as_object(message.value).get("content")):
                tool = as_object(block.get("tool"))
                definition = as_object(tool.get("definition"))
                name = str((definition or tool).get("name"))
                if block.get("type") == "tool_removal":
                    offered.pop(name, None)
                elif block.get("type") == "tool_addition":
                    offered[name] = defined[name] = definition or defined.get(name, {})
        return [
            ToolDefinition("bash", ["command"])
            if re.fullmatch(r"bash_[0-9]{8}", str(tool.get("type")))
            else ToolDefinition(
                name, as_object(as_object(tool.get("input_schema")).get("properties"))
            )
            for name, tool in offered.items()
            if not isinstance(callers := tool.get("allowed_callers"), list) or "direct" in callers
        ]

    def read_event(self, event: Json, answer: Answer) -> None:
        # A stream's counts are running totals, so the latest of each holds.
        message = as_object(event.get("message")) or event
        usage = as_object(message.get("usage"))
        answer.counts |= {key: usage[key] for key in USAGE_FIELDS if type(usage.get(key)) is int}

    def error(self, status: int, message: str) -> Json:
        kind = _ERRORS.get(status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": message}}
