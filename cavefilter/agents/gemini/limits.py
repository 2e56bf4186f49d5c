"""How much of a command's output Gemini CLI shows the model, and what `read_file` passes whole."""

from __future__ import annotations

import os

from cavefilter.agents.gemini import settings
from cavefilter.agents.settings_files import value_of
from cavefilter.base.files import encode
from cavefilter.model.limits import Limits
from cavefilter.model.tool import ToolOutput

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


def in_force(cwd: str) -> ShellLimits:
    threshold = value_of(settings.layers(cwd), "tools", "truncateToolOutputThreshold")
    if not isinstance(threshold, int):
        return LIMITS
    return ShellLimits(threshold if threshold > 0 else _MOST_BYTES)


def is_summarised(cwd: str, output: ToolOutput) -> bool:
    """With context management, a model shortens a long output, and we cannot know to what."""
    found = settings.layers(cwd)
    if not any(value_of(found, "experimental", name) for name in _SUMMARISING):
        return False
    tokens = value_of(found, "contextManagement", "tools", "distillation", "maxOutputTokens")
    most = min(tokens * 4, _OUTPUT_CHARS) if isinstance(tokens, int) else _OUTPUT_CHARS
    return len(output.texts[0]) > most


def of_stdout() -> ShellLimits | None:
    if os.environ.get("GEMINI_CLI") != "1":
        return None
    from cavefilter.agents import stdout

    return in_force(os.getcwd()) if stdout.is_the_commands() else None
