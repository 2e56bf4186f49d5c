"""Codex's tools, the frame around a command's output, and how much of it the model is shown."""

import os

from cavefilter.agents import process
from cavefilter.agents.codex import settings
from cavefilter.agents.settings_files import value_of
from cavefilter.base.fastjson import Json
from cavefilter.base.files import encode
from cavefilter.model.limits import Limits
from cavefilter.model.tool import EXACT, SHELL, WRITE, Tool, ToolOutput

MAY_FOLD = True
# Hooks are told the first name, and the model the others.
_SHELLS = ("Bash", "exec_command", "shell_command")
_EXITED, _OUTPUT = "Process exited with code ", "Output:\n"
_WARNING = "Warning: truncated output"
_GAP_IN_RECORD = "\n... command output truncated for persistence ...\n"
_ONLY_ENDS = "Codex kept only its start and end, so counts and the original cover only those."
# A model that asks for less than this wants a glimpse, which a summary would not improve.
_SMALLEST_FITTED_BYTES = 4_000
_OUTPUT_BYTES = 40_000
# A reply loses its middle above 10,000 bytes, and the frame needs some of them.
_REPLY_BYTES = 9_700


class ExecLimits(Limits):
    """`cut` is what Codex has made of an output of more than `most` bytes, where that is known."""

    __slots__ = ("_cut",)

    def __init__(self, most: int = _OUTPUT_BYTES, cut: str = "") -> None:
        super().__init__(most, min(most, _REPLY_BYTES), min(most, _REPLY_BYTES))
        self._cut = cut

    def truncates(self, text: str, failed: bool) -> bool:
        return len(encode(text)) > self.success_chars

    def shortened(self, text: str, failed: bool) -> str:
        data, half = encode(text), self.success_chars // 2
        gap = f"…{(len(data) - 2 * half + 3) // 4} tokens truncated…"
        head, tail = (end.decode("utf-8", "ignore") for end in (data[:half], data[-half:]))
        return self._cut or head + gap + tail

    def carries(self, lines: list[str]) -> bool:
        return len(encode("\n".join(lines))) <= self.failure_chars


def of_stdout() -> Limits | None:
    if not process.prints_to_model("CODEX_THREAD_ID"):
        return None
    tokens = value_of(settings.layers(os.getcwd()), "tool_output_token_limit")
    most = min(tokens * 4, _OUTPUT_BYTES) if isinstance(tokens, int) else _OUTPUT_BYTES
    # A script prints the output as JSON, in which it is longer.
    is_in_script = os.environ.get("CODEX_TOOL_CALL_ID", "").startswith("exec-")
    return ExecLimits(max(most * 3 // 4 if is_in_script else most - 500, 500))


def tool_of(name: str, arguments: Json) -> Tool:
    command = arguments.get("command", arguments.get("cmd"))
    if name in _SHELLS and isinstance(command, str):
        asked = {"command": command}
        return Tool(name, SHELL, asked, command=command, is_powershell=os.name == "nt")
    return Tool(name, WRITE if name == "apply_patch" else EXACT, arguments)


def finished(shown: str, record: Json) -> tuple[str, ToolOutput]:
    """The frame and the output, from the text that a hook gets and the session's own record."""
    code, duration = record.get("exit_code"), record.get("duration")
    if not isinstance(code, int):  # a replacement takes the place of the exit code too
        return "", ToolOutput([shown], is_replaceable=False)
    frame = f"{_EXITED}{code}\n{_OUTPUT}"
    if isinstance(duration, dict):
        frame = f"Wall time: {duration['secs'] + duration['nanos'] / 1e9:.4f} seconds\n{frame}"
    whole = str(record.get("aggregated_output") or "")
    if not shown.startswith(_WARNING) or whole.endswith(shown):
        # The model or the user may have raised the limit.
        limits = ExecLimits(max(len(encode(shown)), _OUTPUT_BYTES))
        return frame, ToolOutput([shown], exit_code=code, limits=limits)
    warning, _, ends = shown.partition("\n\n")
    # The record of a command that was polled also holds what the model has already been shown.
    is_same = whole.startswith(ends[:200]) and whole.endswith(ends[-200:])
    text = whole if is_same else ends
    if not is_same or _GAP_IN_RECORD in whole:
        frame += f"{warning}\n{_ONLY_ENDS}\n\n"
    most = min(len(encode(ends)), len(encode(text))) - 1
    return frame, ToolOutput(
        [text],
        exit_code=code,
        limits=ExecLimits(most, shown),
        is_replaceable=most >= _SMALLEST_FITTED_BYTES,
    )


def without_frame(text: str) -> str:
    return text.partition(f"\n{_OUTPUT}")[2]


def recorded(tool: Tool, text: str, failed: bool) -> ToolOutput:
    """What the hook got for a result that the model saw as `text`.

    `Wall time: 1 s\\nProcess exited with code 3\\nOutput:\\nboom` gives `boom` and status 3.
    """
    head, _, shown = text.partition(f"\n{_OUTPUT}")
    code = head.partition(_EXITED)[2].partition("\n")[0]
    if tool.kind != SHELL or not code.removeprefix("-").isdecimal():
        return ToolOutput([text], failed=failed, is_replaceable=False)
    return finished(shown, {"exit_code": int(code)})[1]
