"""opencode's tools, and its words around their output."""

from __future__ import annotations

import os

from cavefilter.model.tool import EDIT, EXACT, LIST, READ, SHELL, WRITE, Tool, ToolOutput, Window

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.base.fastjson import Json

MAY_FOLD = True
# `grep` is not here: it groups its hits by file, and stops at 100.
_KINDS = {
    **{"bash": SHELL, "read": READ, "glob": LIST},
    **{"edit": EDIT, "write": WRITE, "apply_patch": WRITE},
}
_NOT_ASKED = ("description", "timeout")
_CUT = "...output truncated...\n\nFull output saved to: "
_STOPPED = "</shell_metadata>"
_FILE_OPENING = "</path>\n<type>file</type>\n<content>\n"
# Before opencode's closing remark. A file's empty line has a number, so it cannot look like this.
_REMARK = "\n\n("


def tool_of(name: str, arguments: Json) -> Tool:
    if "_" in name and name not in _KINDS:  # SERVER_TOOL
        from cavefilter.shell.tools import server_tool

        return server_tool(name, name.partition("_")[2], arguments)
    asked = {key: value for key, value in arguments.items() if key not in _NOT_ASKED}
    kind = _KINDS.get(name, EXACT)
    command = str(arguments.get("command") or "") if kind == SHELL else ""
    path = str(arguments.get("filePath") or "")
    # The tool has one name for every shell.
    is_powershell = os.name == "nt" and "bash" not in os.environ.get("SHELL", "")
    return Tool(name, kind, asked, command=command, path=path, is_powershell=is_powershell)


def split_frame(tool: Tool, text: str) -> tuple[str, str, str]:
    """opencode's words before the output, the output, and its words after it."""
    before = ""
    if tool.kind == READ:
        path, opening, rest = text.partition(_FILE_OPENING)
        if not opening or "\n" in path:
            return text, "", ""
        before, text = path + opening, rest
    elif tool.kind != LIST:
        return "", text, ""
    output, remark, rest = text.partition(_REMARK)
    return before, output, remark + rest


def recorded(tool: Tool, text: str, failed: bool) -> ToolOutput:
    """What the hook got for a result that the model saw as `text`, less any file that it names."""
    output = split_frame(tool, text)[1]
    if tool.kind == READ:
        return ToolOutput(window=_window(tool, output))
    is_whole = not (text.startswith(_CUT) or text.endswith(_STOPPED))
    is_result = tool.kind == SHELL or not failed  # a tool's error passes no hook
    return ToolOutput([output], failed=failed, is_finished=is_whole, is_replaceable=is_result)


def shown_window(window: Window) -> str:
    rows = enumerate(window.content.split("\n"), window.start)
    return "\n".join([*(f"{number}: {line}" for number, line in rows), window.note])


def _window(tool: Tool, rows: str) -> Window | None:
    """`7: a\\n8: b` gives `a\\nb`, starting at line 7."""
    pairs = [row.split(": ", 1) for row in rows.split("\n")]
    if not pairs[0][0].isdecimal():
        return None
    start, limit = int(pairs[0][0]), tool.asked.get("limit")
    if any(pair[:-1] != [str(number)] for number, pair in enumerate(pairs, start)):
        return None
    content = "\n".join(line for _, line in pairs)
    return Window(tool.path, start, content, limit=limit if isinstance(limit, int) else None)
