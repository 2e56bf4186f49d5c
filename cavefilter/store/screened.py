"""The calls that a shell script let pass without starting Python, so that they are counted later.

There is a file for each turn. Its first line is the path of the context's state: the script lets
nothing pass unless both exist. Each further line is the id of a call.
"""

from __future__ import annotations

import os

from cavefilter.base.files import append, decode, encode, read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from cavefilter.store.contexts import Context

STEM = "contexts/screened-1-"


def is_allowed(state: Mapping[str, Any], turn: str) -> bool:
    return bool(state.get("screened", {}).get("path", "").endswith(STEM + turn))


def allow(root: str, context: Context, turn: str) -> None:
    """Let the script pass this turn's calls. Raises OSError."""
    path = os.path.join(root, STEM + turn)
    if not (turn.isascii() and turn.replace("-", "").isalnum()):
        return
    if not os.path.exists(path):
        append(path, encode(f"{context.state_path}\n"))
    if not is_allowed(context.state, turn):
        context.state["screened"] = {"path": path, "read": os.path.getsize(path)}


def new_calls(context: Context) -> list[str]:
    if not (log := context.state.get("screened")):
        return []
    lines = read_bytes(log["path"])[log["read"] :].split(b"\n")[:-1]
    log["read"] += sum(len(line) + 1 for line in lines)
    return [decode(line) for line in lines]
