"""Copilot's tools, its words around their output, and how much of it the model is shown."""

import os

from cavefilter.agents import process
from cavefilter.agents.copilot import masking
from cavefilter.agents.saved_output import AlreadyCut, size_if_fresh
from cavefilter.base.fastjson import Json
from cavefilter.base.files import decode, encode, read_bytes, remove
from cavefilter.model.limits import Limits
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

MAY_FOLD = True
_KINDS = {
    **{"bash": SHELL, "powershell": SHELL, "view": READ, "grep": SEARCH, "rg": SEARCH},
    **{"glob": LIST, "edit": EDIT, "create": WRITE, "apply_patch": WRITE},
}
_NOT_ASKED = ("description", "shellId", "initial_wait", "mode")
_STATUS, _EXIT_CODE = "\n<shellId: ", " completed with exit code "
_TOO_LARGE, _SAVED_TO, _PREVIEW = "Output too large to read at once (", "Saved to: ", " chars):\n"
# Copilot has made its own form of the output, which our filters do not know.
_COMPACTED = ("Shell output was automatically compacted", "[grep ", _TOO_LARGE)
_REFUSED_READS = ("File too large to read at once", _TOO_LARGE)
_CUT_READ = "Output truncated. Use view_range="
_LARGEST_CHECKED_FILE = 4 << 20
_WHOLE_BYTES = 20 * 1024
_LEAST_BYTES = 1024
# For the line with the exit code.
_FRAME_BYTES = 100
# Of a longer output Copilot shows 500 characters, so the model has to ask again. A replacement may
# cost what that request would, and a failure's somewhat more.
_LIMITS = Limits(_WHOLE_BYTES, failure_chars=8_000, preview_chars=2_250)


def of_stdout() -> Limits | None:
    if not process.prints_to_model("COPILOT_AGENT_SESSION_ID"):
        return None
    chosen = os.environ.get("COPILOT_LARGE_OUTPUT_THRESHOLD_BYTES", "").strip()
    most = int(chosen) if chosen.isdecimal() and len(chosen) < 10 else 0
    most = max(most or _WHOLE_BYTES, _LEAST_BYTES) - _FRAME_BYTES
    return Limits(most, most, _LIMITS.preview_chars)


class _BareWindow(Window):
    __slots__ = ()

    def numbered(self) -> str:
        """Copilot shows no line numbers."""
        return self.content


def tool_of(name: str, arguments: Json) -> Tool:
    if "-" in name:  # SERVER-TOOL
        from cavefilter.shell.tools import server_tool

        return server_tool(name, name.partition("-")[2], arguments)
    asked = {key: value for key, value in arguments.items() if key not in _NOT_ASKED}
    kind = _KINDS.get(name, EXACT)
    command = str(arguments.get("command") or "") if kind == SHELL else ""
    path = str(arguments.get("path") or "")
    return Tool(name, kind, asked, command=command, path=path, is_powershell=name == "powershell")


def split_status(tool: Tool, text: str) -> tuple[str, str, int | None]:
    """The output, the closing line of a command that has ended, and its exit code.

    `boom\\n<shellId: 1 completed with exit code 3>` gives `boom`, the second line, and 3.
    """
    output, found, rest = text.rpartition(_STATUS)
    code = rest.rpartition(_EXIT_CODE)[2].removesuffix(">")
    is_status = found and _EXIT_CODE in rest and "\n" not in rest and len(code) < 12
    if tool.kind == SHELL and is_status and code.removeprefix("-").isdecimal():
        return output, found + rest, int(code)
    return text, "", None


def recorded(tool: Tool, text: str, failed: bool) -> ToolOutput:
    """What the hook got for a result that the model saw as `text`, less any file that it names."""
    if tool.kind == READ:
        is_whole = not (failed or text.startswith(_REFUSED_READS) or _CUT_READ in text[-300:])
        return ToolOutput(window=_window(tool, text) if is_whole else None)
    output, status, code = split_status(tool, text)
    is_whole = not output.startswith(_COMPACTED) and bool(status or tool.kind != SHELL)
    return ToolOutput([output], exit_code=code, failed=failed, is_finished=is_whole)


def output_of(tool: Tool, text: str, cwd: str) -> ToolOutput:
    """What a hook's call returned, with secrets masked. The caller removes `saved`, a copy."""
    output = recorded(tool, text, failed=False)
    # It may be a folder, an image or a message. A mask may join lines, and so shift their numbers.
    if output.window and (masking.masked(text) != text or not _is_on_disk(output.window, cwd)):
        output.window = None
    has_ended = tool.kind != SHELL or output.exit_code is not None
    if has_ended and output.texts and output.texts[0].startswith(_TOO_LARGE):
        _open_saved(output)
    output.texts = [masking.masked(each) for each in output.texts]
    return output


def shown_window(window: Window) -> str:
    content = window.content.removesuffix("\n")
    last = window.start + content.count("\n")
    return f"[Lines {window.start}-{last}]\n{content}\n{window.note}"


def _window(tool: Tool, text: str) -> Window:
    match tool.asked.get("view_range"):
        case [int(first), int(last)] if first > 0:
            limit = last - first + 1 if last >= first else None
            return _BareWindow(tool.path, first, text, limit=limit)
    return _BareWindow(tool.path, 1, text)


def _is_on_disk(window: Window, cwd: str) -> bool:
    path = os.path.join(cwd, window.path)
    if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_CHECKED_FILE:
        return False
    rest = decode(read_bytes(path)).split("\n", window.start - 1)[-1]
    return bool(window.content) and rest.startswith(window.content)


def _open_saved(output: ToolOutput) -> None:
    shown = output.texts[0]
    path = shown.partition("\n")[0].partition(_SAVED_TO)[2]
    preview = encode(shown.partition(_PREVIEW)[2])
    size = size_if_fresh(path) if "-copilot-tool-output-" in os.path.basename(path) else 0
    if not (size and preview):
        return
    with open(path, "rb") as file:
        if file.read(len(preview)) != preview:
            return
    copy = f"{path}.{os.urandom(4).hex()}.masked"
    try:
        masking.write_masked(path, copy)
    except OSError:
        remove(copy)
        return
    output.saved, output.limits = copy, AlreadyCut(_LIMITS, size, masking.masked(shown))
    output.is_finished = True
