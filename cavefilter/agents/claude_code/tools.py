"""Claude Code's tools."""

from __future__ import annotations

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
    from cavefilter.base.fastjson import Json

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
