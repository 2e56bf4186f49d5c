"""Which transcript holds the conversation that started a hook, or a command."""

from __future__ import annotations

import os
import time

from cavefilter.agents.claude_code import claude_dir
from cavefilter.agents.claude_code.live_chain import FLUSH_SECONDS, blocks, live_rows, message_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.base.fastjson import Json

# Set by the hook, as a command's own environment does not tell a subagent from its parent.
VARIABLE = "CAVEFILTER_TRANSCRIPT"
_RECENT_BYTES = 1 << 20


def of_event(payload: Json) -> str:
    """The transcript of the context that a hook's event is about."""
    path = str(payload.get("transcript_path") or "")
    if not (path and payload.get("agent_id")):
        return path
    name = f"agent-{payload['agent_id']}.jsonl"
    found = (each for each in _subagents(path) if os.path.basename(each) == name)
    return next(found, os.path.join(_subagents_folder(path), name))


def of_command() -> str:
    """The transcript of the context that ran this process, or "" if this agent did not.

    Raises LookupError if the file is not certain.
    """
    if path := os.environ.get(VARIABLE):
        return path
    if not (session := os.environ.get("CLAUDE_CODE_SESSION_ID")):
        return ""
    import glob

    projects = os.path.join(claude_dir(), "projects")
    name = glob.escape(os.path.basename(session))
    found = glob.glob(os.path.join(glob.escape(projects), "*", f"{name}.jsonl"))
    if not found:
        raise LookupError(f"{projects} holds no transcript of this conversation")
    main = max(found, key=os.path.getmtime)
    if not (subagents := _subagents(main)):
        return main
    time.sleep(FLUSH_SECONDS / 2)
    callers = [path for path in (main, *subagents) if _is_recalling(path)]
    if len(callers) > 1:
        raise LookupError("it is not clear which agent asks: run the command alone, with no pipe")
    return callers[0] if callers else main


def _subagents_folder(main: str) -> str:
    return os.path.join(main.removesuffix(".jsonl"), "subagents")


def _subagents(main: str) -> list[str]:
    return [
        os.path.join(folder, name)
        for folder, _, names in os.walk(_subagents_folder(main))
        for name in names
        if name.startswith("agent-") and name.endswith(".jsonl")
    ]


def _is_recalling(path: str) -> bool:
    """Whether its last reply runs a recall that has no result yet."""
    answered, reply = set(), None
    for row in live_rows(path, _RECENT_BYTES):
        answered |= {block.get("tool_use_id") for block in blocks(row, "tool_result")}
        if row.get("type") == "assistant":
            reply = reply or message_of(row).get("id")
            if reply != message_of(row).get("id"):
                break
            for use in blocks(row, "tool_use"):
                if use.get("id") not in answered and " recall " in str(use.get("input")):
                    return True
    return False
