"""Gemini CLI's tools, and the frame around a command's output."""

from __future__ import annotations

import os

from cavefilter.agents.gemini.limits import LIMITS
from cavefilter.agents.gemini.settings import READ_TOOL as READ_TOOL
from cavefilter.agents.gemini.settings import SHELL_TOOL as SHELL_TOOL
from cavefilter.model import markers
from cavefilter.model.tool import EXACT, SHELL, WRITE, Tool, ToolOutput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.base.fastjson import Json
    from cavefilter.model.limits import Limits

# Old results shrink with no event, and a subagent's calls look like its parent's.
MAY_FOLD = False
WRITE_TOOLS = ("replace", "write_file")
_CLOSING = "</untrusted_context>"
# The lines that may follow the output, the last one first.
_TRAILERS = ("Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: ")


def tool_of(name: str, arguments: Json) -> Tool:
    asked = {key: value for key, value in arguments.items() if key != "description"}
    if name == SHELL_TOOL and isinstance(arguments.get("command"), str):
        return Tool(name, SHELL, asked, command=arguments["command"], is_powershell=os.name == "nt")
    kind = WRITE if name in WRITE_TOOLS else EXACT
    return Tool(name, kind, asked, path=str(arguments.get("file_path") or ""))


class Framed:
    """A command's result. The client is wary of commands that quote from inside the frame.

    `<untrusted_context>\\nOutput: boom\\nExit Code: 3\\n</untrusted_context>` gives `boom` and 3.
    """

    def __init__(self, text: str, limits: Limits = LIMITS) -> None:
        tag, _, rest = text.partition("\n")
        self.output = ToolOutput([text], is_replaceable=False)
        self._opening = self._closing = ""
        is_framed = tag.startswith("<untrusted_context") and rest.endswith(f"\n{_CLOSING}")
        # A cancelled or background command has other words.
        if not (is_framed and rest.startswith("Output: ")):
            return
        body, said = rest[len("Output: ") : -len(_CLOSING) - 1], {}
        for label in _TRAILERS:
            before, is_found, value = body.rpartition(f"\n{label}")
            if is_found and "\n" not in value:
                body, said[label] = before, value
        self._opening = f"{tag}\nOutput: "
        self._closing = text[len(self._opening) + len(body) :]
        code = said.get("Exit Code: ", "0")
        self.output = ToolOutput(
            [body],
            limits=limits,
            exit_code=int(code) if code.isdecimal() and len(code) < 11 else None,
            failed=code != "0",
            is_finished="Signal: " not in said,
        )

    def around(self, text: str) -> str:
        # Removing colours or redraws could have joined the pieces of a closing tag.
        text = text.replace(_CLOSING, "&lt;/untrusted_context&gt;").rstrip("\n")
        body, _, last = text.rpartition("\n")
        # Inside the frame, our own path would get `recall` refused.
        if [last] == [markers.marker(key) for key in markers.ids_in(last)]:
            return f"{self._opening}{body}{self._closing}\n{last}"
        return f"{self._opening}{text}{self._closing}"


def without_frame(text: str) -> str:
    """Our marker, which stands after the frame, goes too."""
    return Framed(text.rpartition(_CLOSING)[0] + _CLOSING).output.texts[0]


def recorded(tool: Tool, text: str, failed: bool) -> ToolOutput:
    """What the hook got for a result that the model saw as `text`."""
    if tool.kind == SHELL and not failed:
        return Framed(text).output
    return ToolOutput([text], failed=failed, is_replaceable=False)
