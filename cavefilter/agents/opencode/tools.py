"""opencode's tools, its words around their output, and how much of it the model is shown."""

import os

from cavefilter.agents import process
from cavefilter.agents.opencode import settings
from cavefilter.base.fastjson import Json, at
from cavefilter.model.limits import Limits
from cavefilter.model.tool import EDIT, EXACT, LIST, READ, SHELL, WRITE, Tool, ToolOutput, Window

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
_WHOLE_BYTES, _WHOLE_LINES = 50 * 1024, 2_000
# A longer output is shown up to the limit, so a fifth of that is both roomy and a saving.
_REPLACEMENT_CHARS = 10_000
# For a page's closing line, and the empty one that opencode counts after it.
_FRAME_LINES = 3


class ToolLimits(Limits):
    """Of an MCP server's long result, opencode shows the start."""

    __slots__ = ()

    def __init__(self, size: object = None, lines: object = None) -> None:
        most = size if isinstance(size, int) and size > 0 else _WHOLE_BYTES
        super().__init__(most, min(most, _REPLACEMENT_CHARS), min(most, _REPLACEMENT_CHARS))
        self.most_lines = lines if isinstance(lines, int) and lines > 0 else _WHOLE_LINES

    def truncates(self, text: str, failed: bool) -> bool:
        return super().truncates(text, False) or text.count("\n") >= self.most_lines

    def shortened(self, text: str, failed: bool) -> str:
        return "\n".join(text[: self.success_chars].split("\n")[: self.most_lines])

    def carries(self, lines: list[str]) -> bool:
        return not self.truncates("\n".join([*lines, ""]), False)


def of_stdout() -> Limits | None:
    """The lowest limits that any setting names, so that a page is never cut."""
    if not process.prints_to_model("OPENCODE_PID"):
        return None
    chosen = [at(layer.values, "tool_output") for layer in settings.layers(os.getcwd())]
    found = [ToolLimits(at(each, "max_bytes"), at(each, "max_lines")) for each in (None, *chosen)]
    lines = min(each.most_lines for each in found) - _FRAME_LINES
    return ToolLimits(min(each.success_chars for each in found), max(lines, 1))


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
