"""How much of an output opencode shows the model."""

from __future__ import annotations

import os

from cavefilter.agents import stdout
from cavefilter.base.fastjson import at
from cavefilter.model.limits import Limits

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
    if "OPENCODE_PID" not in os.environ or not stdout.is_the_commands():
        return None
    from cavefilter.agents.opencode import settings

    chosen = [at(layer.values, "tool_output") for layer in settings.layers(os.getcwd())]
    found = [ToolLimits(at(each, "max_bytes"), at(each, "max_lines")) for each in (None, *chosen)]
    lines = min(each.most_lines for each in found) - _FRAME_LINES
    return ToolLimits(min(each.success_chars for each in found), max(lines, 1))
