"""Reads the text that Claude Code adds to a request. It also serves clients without an adapter."""

import re
from collections.abc import Iterable, Mapping, Sequence

from cavefilter.agents.claude_code import framing, tools
from cavefilter.model.exchange import Envelope, Output, ResultText, ToolDefinition
from cavefilter.shell.tools import foreign_tool

FOLDER = re.compile(r"(?m)^(?: - Primary w|W)orking directory: (.+)$")
RESETS_PATH = False

_PLAN_MODE = re.compile(r"Plan mode (?:is|still) active|(Exited Plan Mode)")
_INSTRUCTIONS = frozenset(name.lower() for name in tools.INSTRUCTIONS)


def session(headers: Mapping[str, str]) -> tuple[str, str] | None:
    found = headers.get("x-claude-code-session-id")
    return (found, headers.get("x-claude-code-agent-id", "")) if found else None


def is_shell(definition: ToolDefinition) -> bool:
    return False


def is_planning(texts_newest_first: Iterable[str | ResultText]) -> bool:
    """Whether plan mode is on. The shell is listed then too, but `recall` would not run."""
    for item in texts_newest_first:
        text = item if isinstance(item, str) else item.text.partition(f"\n{framing.REMINDER}\n")[2]
        if notices := _PLAN_MODE.findall(text):
            return not notices[-1]
    return False


def open_up(result: ResultText, results: Sequence[ResultText], is_own: bool) -> Envelope:
    use, text = result.use, result.text
    if not use or use.name.lower() in _INSTRUCTIONS or not framing.is_finished(text):
        return Envelope()
    tool = (tools.tool_of if is_own else foreign_tool)(use.name, dict(use.arguments))
    start, end, exit_code = framing.output_in(text)
    return Envelope([Output(tool, start, end, text[start:end], exit_code)], framing.NOTICE)
