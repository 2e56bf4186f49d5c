"""Takes a tool's output out of a PostToolUse event, and puts its replacement back in that shape."""

from __future__ import annotations

from cavefilter.agents.claude_code.limits import LIMITS, BashLimits, in_force
from cavefilter.agents.claude_code.tools import window_of
from cavefilter.base.files import encode
from cavefilter.model.tool import READ, SHELL, ToolOutput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cavefilter.base.fastjson import Json
    from cavefilter.model.agent import Reply
    from cavefilter.model.tool import Tool


def output_of(tool: Tool, payload: Json, cwd: str) -> ToolOutput:
    response = payload.get("tool_response")
    if payload["hook_event_name"] == "PostToolUseFailure":
        error, is_finished = str(payload.get("error", "")), not payload.get("is_interrupt")
        return ToolOutput([error], failed=True, is_finished=is_finished, is_replaceable=False)
    if isinstance(response, str) and tool.name.startswith("mcp__"):
        return ToolOutput([response])
    if isinstance(response, list):
        return ToolOutput([block["text"] for block in response if _is_text(block)])
    if not isinstance(response, dict) or tool.name.startswith("mcp__"):
        return ToolOutput()
    if tool.kind == SHELL:
        return command_output(response, cwd)
    if tool.kind != READ:
        # Grep gives hits as one text. Glob, and Grep for names only, give a list of paths.
        hits = response.get("content")
        return ToolOutput([hits if type(hits) is str else "\n".join(response.get("filenames", ()))])
    if response.get("type") != "text":
        return ToolOutput()
    file = response["file"]
    return ToolOutput(window=window_of(tool, file["filePath"], file["startLine"], file["content"]))


def replaced(response: Any, reply: Reply) -> Any:
    if window := reply.window:
        lines = window.content.count("\n") + 1
        changes = {"content": window.content, "startLine": window.start, "numLines": lines}
        return {**response, "file": {**response["file"], **changes}}
    texts = iter(reply.texts or ())
    if isinstance(response, list):
        return [{**block, "text": next(texts)} if _is_text(block) else block for block in response]
    text = next(texts)
    if isinstance(response, str):
        return text
    if "stdout" in response:
        # With these keys the client would show our text as the preview of the saved file.
        kept = {key: value for key, value in response.items() if not key.startswith("persisted")}
        return {**kept, "stdout": text}
    if isinstance(response.get("content"), str):
        return {**response, "content": text}
    return {**response, "filenames": text.split("\n")}


def command_output(response: Json, cwd: str) -> ToolOutput:
    text, saved = response["stdout"], str(response.get("persistedOutputPath") or "")
    # The result tells best what the client did: a flag or a host may have set the limit.
    if saved:
        limits = in_force(cwd)
        if response.get("persistedOutputSize", 1 << 40) <= limits.success_chars:
            limits = BashLimits(len(text))
    else:
        limits = BashLimits(max(len(encode(text)), LIMITS.success_chars))
        # No setting explains that it came whole, so the model may yet get less.
        limits.is_sure = not (
            LIMITS.truncates(text, False) and in_force(cwd).truncates(text, False)
        )
    return ToolOutput(
        [text],
        saved=saved,
        limits=limits,
        is_finished=not (response.get("interrupted") or response.get("backgroundTaskId")),
        is_replaceable=not response.get("isImage"),
    )


def _is_text(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") == "text"
