"""Applies what a context has seen to a new result, and then remembers that result."""

from __future__ import annotations

import os

from cavefilter.engine.contexts import current_request
from cavefilter.store.contexts import Seen, hash_lines
from cavefilter.store.files import digest, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from cavefilter.engine.call import Call
    from cavefilter.store.contexts import Context

# Nothing shorter could save enough to be worth folding.
SMALLEST_CHARS = 300
_RUNS_KEPT = 12
_PENDING_KEPT = 8
_SHELL_STATE = ("_", "OLDPWD", "SHLVL", "CAVEFILTER_CALL")


def run_key(call: Call) -> str:
    """Two runs are compared only if the command, the folder and what it was given are the same."""
    environment = []
    if call.door == "wrapper":
        environment = sorted(item for item in os.environ.items() if item[0] not in _SHELL_STATE)
    return digest(encode(repr((call.argv or call.command.strip(), call.cwd, environment))))


def remember(
    context: Context,
    call: Call,
    name: str,
    known: list[str],
    shown: list[str],
    *,
    exact: bool,
    cut_by: Sequence[str],
    summary: dict[str, Any],
) -> None:
    """`known` is what the model can tell from `shown`: the same lines before any fold."""
    if call.door == "wrapper":
        # The client may yet cut this, or never deliver it. `confirm` sees what the model got.
        waiting = (
            hash_lines(_trimmed(shown)),
            hash_lines(_trimmed(known)),
            name,
            cut_by,
            run_key(call),
            summary,
        )
        context.state["pending"] = [*context.state["pending"], waiting][-_PENDING_KEPT:]
        _keep_summary(context, run_key(call), {})
        return
    current_request(context, call.id)["cut_by"] = list(cut_by)
    _keep_summary(context, run_key(call), summary)
    _add(context, call, name, hash_lines(known), exact, sum(map(len, known)))


def confirm(context: Context, call: Call, text: str) -> None:
    """Record text that reached the model, and with it whatever the wrapper left waiting."""
    hashes = hash_lines(_trimmed(text.split("\n")))
    size, still_waiting, names = len(text), [], []
    for waiting in context.state["pending"]:
        shown, known, name, cut_by, key, summary = waiting
        if not shown or shown not in hashes:
            still_waiting.append(waiting)
            continue
        hashes = hashes.replace(shown, known, 1)
        size += SMALLEST_CHARS if known != shown else 0
        names.append(name)
        current_request(context, call.id)["cut_by"] += cut_by
        _keep_summary(context, key, summary)
    context.state["pending"] = still_waiting
    _keep_summary(context, run_key(call), {})
    name, exact = names[0] if names else call.tool, False
    if not names and size >= SMALLEST_CHARS:
        from cavefilter.engine import hints

        hint = hints.hint_for(call)
        name, exact = hints.name_of(hint.commands), hint.only_views
    _add(context, call, name, hashes, exact, size)


def _trimmed(lines: list[str]) -> list[str]:
    """As the client leaves them."""
    text = "\n".join(lines).rstrip()
    return text.lstrip("\n").split("\n") if text else []


def _add(context: Context, call: Call, name: str, hashes: bytes, exact: bool, size: int) -> None:
    request = current_request(context, call.id)
    # A short result is kept only as an empty one, which stands in for its request's earlier ones.
    kept = hashes if size >= SMALLEST_CHARS else b""
    context.add_seen(Seen(request["number"], name, request["key"], exact, "", 1, kept))


def _keep_summary(context: Context, key: str, summary: dict[str, Any]) -> None:
    runs = context.runs()
    # Also without a summary: the run before an unrecognised one is no longer "the last run".
    if runs.pop(key, None) is not None or summary:
        newest = list(runs.items())[1 - _RUNS_KEPT :]
        context.save_runs(dict([*newest, (key, summary)] if summary else newest))
