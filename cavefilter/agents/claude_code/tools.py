"""Claude Code's tools: their kinds, the shape of their results, and how much of one it shows."""

from __future__ import annotations

import os
import sys

from cavefilter.base.files import encode
from cavefilter.model.limits import Limits
from cavefilter.model.ticket import VARIABLE, Ticket, parse
from cavefilter.model.tool import (
    EDIT,
    EXACT,
    LIST,
    READ,
    SEARCH,
    SHELL,
    WRITE,
    Tool,
    ToolOutput,
    Window,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cavefilter.base.fastjson import Json
    from cavefilter.model.agent import Reply

MAY_FOLD = True
SHELLS = ("Bash", "PowerShell")
_KINDS = {
    **{"Bash": SHELL, "PowerShell": SHELL, "Read": READ, "Grep": SEARCH, "Glob": LIST},
    **{"Edit": EDIT, "MultiEdit": WRITE, "NotebookEdit": WRITE, "Write": WRITE},
}
# These return instructions and answers, which asking again would not bring back.
INSTRUCTIONS = ("Agent", "AskUserQuestion", "ExitPlanMode", "Skill", "Task", "ToolSearch")
_NOT_ASKED = ("description", "timeout", "run_in_background")
# How the client shows a hook's note after a Read.
NOTE = "\n<system-reminder>\nPostToolUse:Read hook additional context: {}\n</system-reminder>"
# Where `of_stdout` finds limits. Other agents leave the charge to their hook.
RECALL_CHARGES_ITSELF = True
_DEFAULT_CHARS = 30_000
# The client holds `bashOutputMaxChars` within these.
_LEAST_CHARS, _MOST_CHARS = 4_000, 128_000
_PREVIEW = """<persisted-output>
Output too large. Full output saved to: /home/user/.claude/projects/project/tool-results/output.txt

Preview (first 2KB):
{}
...
</persisted-output>"""


def tool_of(name: str, arguments: Json) -> Tool:
    if name.startswith("mcp__"):
        from cavefilter.shell.tools import server_tool

        return server_tool(name, name, arguments)
    asked = {key: value for key, value in arguments.items() if key not in _NOT_ASKED}
    kind, command = _KINDS.get(name, EXACT), arguments.get("command")
    if kind == EDIT and not arguments.get("old_string"):  # it creates the file
        kind = WRITE
    path = str(arguments.get("file_path") or arguments.get("notebook_path") or "")
    text = command if kind == SHELL and isinstance(command, str) else ""
    return Tool(name, kind, asked, command=text, path=path, is_powershell=name == "PowerShell")


def window_of(tool: Tool, path: str, start: int, content: str) -> Window:
    limit = str(tool.asked.get("limit"))
    return Window(path, start, content, limit=int(limit) if limit.isdecimal() else None)


def recorded(tool: Tool, text: str, failed: bool) -> ToolOutput:
    """What the mod got for a result that the model saw as `text`."""
    from cavefilter.agents.claude_code import framing, line_numbers

    if tool.kind == READ and not failed:
        if not (rows := line_numbers.numbered_rows(text.split("\n"))):
            return ToolOutput()
        content = "\n".join(line for _, line in rows)
        return ToolOutput(window=window_of(tool, tool.path, rows[0][0], content))
    start, end, exit_code = framing.output_in(text)
    return ToolOutput(
        [text[start:end] or text],
        exit_code=exit_code if failed else None,
        failed=failed,
        is_finished=framing.is_finished(text),
        # Of a long output the mod has the whole, which a transcript lacks. A failure with no
        # status is a refusal, or the client's own error.
        is_replaceable=start < end
        and not (failed and (exit_code is None or framing.NOTICE.search(text))),
    )


class BashLimits(Limits):
    """A failure's output is first cut to `success_chars`, and then loses its middle."""

    def __init__(self, success_chars: int = _DEFAULT_CHARS) -> None:
        super().__init__(success_chars, min(success_chars, 10_000), min(success_chars, 2_250))

    def truncates(self, text: str, failed: bool) -> bool:
        if failed:
            return len(text) > min(self.success_chars, 11_000)
        return super().truncates(text, failed)

    def shortened(self, text: str, failed: bool) -> str:
        if not failed:
            return _PREVIEW.format(text[: min(self.success_chars, 2_000)])
        read, half = text[: self.success_chars], self.failure_chars // 2
        if not LIMITS.truncates(read, failed):
            return read
        gap = f"\n\n... [{len(read) - self.failure_chars} characters truncated] ...\n\n"
        return read[:half] + gap + read[-half:]


LIMITS = BashLimits()


def in_force(cwd: str) -> BashLimits:
    """The limits under the user's settings. The variable can only lower them."""
    from cavefilter.agents.claude_code.permissions import sources

    setting = sources.value_of("bashOutputMaxChars", cwd)
    if isinstance(setting, int | float) and not isinstance(setting, bool) and setting > 0:
        return BashLimits(int(min(max(setting, _LEAST_CHARS), _MOST_CHARS)))
    variable = os.environ.get("BASH_MAX_OUTPUT_LENGTH", "").strip()
    if variable.isdecimal() and len(variable) < 10 and 0 < int(variable) < _DEFAULT_CHARS:
        return BashLimits(int(variable))
    return LIMITS


def of_ticket(ticket: Ticket) -> BashLimits:
    return LIMITS if ticket.success_chars is None else BashLimits(ticket.success_chars)


def is_running_us() -> bool:
    return os.environ.get("CLAUDECODE") == "1"


def of_stdout() -> BashLimits | None:
    if ticket := parse(os.environ.get(VARIABLE, "")):
        return of_ticket(ticket)
    if not is_running_us():
        return None
    folder, name = os.path.split(_path_of_stdout())
    is_clients = os.path.basename(folder) == "tasks" and name.endswith(".output")
    return in_force(os.getcwd()) if is_clients else None


def _path_of_stdout() -> str:
    try:
        if sys.platform == "darwin":
            import fcntl

            return os.fsdecode(fcntl.fcntl(1, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
        return os.readlink("/proc/self/fd/1")
    except OSError:
        return ""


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
