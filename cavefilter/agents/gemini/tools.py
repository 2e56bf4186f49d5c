"""Gemini CLI's tools, the frame around a command's output, and how much of it is shown."""

import os

from cavefilter.agents import process
from cavefilter.agents.gemini import settings
from cavefilter.agents.gemini.settings import READ_TOOL as READ_TOOL
from cavefilter.agents.gemini.settings import SHELL_TOOL as SHELL_TOOL
from cavefilter.agents.settings_files import Layer, value_of
from cavefilter.base.fastjson import Json
from cavefilter.base.files import encode
from cavefilter.model import markers
from cavefilter.model.limits import Limits
from cavefilter.model.tool import EXACT, SHELL, WRITE, Tool, ToolOutput

# Old results shrink with no event, and a subagent's calls look like its parent's.
MAY_FOLD = False
WRITE_TOOLS = ("replace", "write_file")
_CLOSING = "</untrusted_context>"
# The lines that may follow the output, the last one first.
_TRAILERS = ("Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: ")
_OUTPUT_CHARS = 40_000
_FRAME_CHARS = 100
# An output that would be truncated is summarised in this much.
_SUMMARY_CHARS = 10_000
# `read_file` cuts above 2,000 lines, 2,000 characters a line and 64 KiB. The frame needs some.
_MOST_LINES, _LONGEST_LINE, _MOST_BYTES = 1_990, 1_990, 60_000
_SUMMARISING = ("contextManagement", "generalistProfile", "powerUserProfile", "stressTestProfile")
_CUT = (
    "Output too large. Showing first {:,} and last {:,} characters. For full output see: "
    "/home/user/.gemini/tmp/project/tool-outputs/output.txt\n{}\n\n"
    "... [{:,} characters omitted] ...\n\n{}"
)


class ShellLimits(Limits):
    __slots__ = ()
    distrusts_paths = True

    def __init__(self, threshold: int = _OUTPUT_CHARS) -> None:
        most = max(threshold - _FRAME_CHARS, _FRAME_CHARS)
        super().__init__(most, min(most, _SUMMARY_CHARS), min(most, _SUMMARY_CHARS))

    def truncates(self, text: str, failed: bool) -> bool:
        return len(text) > self.success_chars + _FRAME_CHARS

    def shortened(self, text: str, failed: bool) -> str:
        head = self.success_chars // 5
        tail = self.success_chars - head
        return _CUT.format(head, tail, text[:head], len(text) - head - tail, text[-tail:])

    def carries(self, lines: list[str]) -> bool:
        text = "\n".join(lines) + "\n"
        # The reader would drop the CR.
        if "\r\n" in text or text.count("\n") > _MOST_LINES:
            return False
        units = (len(line.encode("utf-16-le", "replace")) // 2 for line in text.split("\n"))
        is_short = len(text) <= self.success_chars and len(encode(text)) <= _MOST_BYTES
        return is_short and max(units) <= _LONGEST_LINE


LIMITS = ShellLimits()


def limits_in_force(layers: list[Layer]) -> ShellLimits:
    threshold = value_of(layers, "tools", "truncateToolOutputThreshold")
    if not isinstance(threshold, int):
        return LIMITS
    return ShellLimits(threshold if threshold > 0 else _MOST_BYTES)


def is_summarised(layers: list[Layer], output: ToolOutput) -> bool:
    """With context management, a model shortens a long output, and we cannot know to what."""
    if not any(value_of(layers, "experimental", name) for name in _SUMMARISING):
        return False
    tokens = value_of(layers, "contextManagement", "tools", "distillation", "maxOutputTokens")
    most = min(tokens * 4, _OUTPUT_CHARS) if isinstance(tokens, int) else _OUTPUT_CHARS
    return len(output.texts[0]) > most


def of_stdout() -> Limits | None:
    if not process.prints_to_model("GEMINI_CLI"):
        return None
    return limits_in_force(settings.layers(os.getcwd()))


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
