"""Whether a tool's result may change, and whether it may be cut: alike for every way in."""

from __future__ import annotations

import os

from cavefilter.model.limits import SMALLEST_FILTERED_CHARS
from cavefilter.model.ticket import VARIABLE
from cavefilter.model.tool import LIST, OTHER, READ, SEARCH, SHELL, Tool, ToolOutput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_COMPACTED = (SHELL, SEARCH, LIST, OTHER)


def may_change(tool: Tool, output: ToolOutput) -> bool:
    if not (output.is_replaceable and output.is_finished):
        return False
    if tool.kind == READ:
        return output.window is not None
    if tool.kind not in _COMPACTED or is_wrapped(tool):
        return False
    if output.saved:
        return os.path.isfile(output.saved)
    return any(len(text) >= SMALLEST_FILTERED_CHARS for text in output.texts)


def may_cut(tool: Tool, is_planning: bool, has_shell: Callable[[], bool]) -> bool:
    """Nothing is cut unless the model could run `cavefilter recall`."""
    return not is_planning and (tool.kind == SHELL or has_shell())


def is_wrapped(tool: Tool) -> bool:
    """Whether the hook rewrote the command, so that the wrapper has had its output."""
    return VARIABLE in tool.command
