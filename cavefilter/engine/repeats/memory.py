"""Remembers what a context has asked for and been shown, and names it to the model."""

from __future__ import annotations

import os

from cavefilter.base.files import digest, encode
from cavefilter.engine.repeats.contexts import current_request
from cavefilter.model.sizes import SMALLEST_REMEMBERED_CHARS
from cavefilter.store.contexts import Seen, hash_lines, only_those_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from cavefilter.model.call import Call
    from cavefilter.store.contexts import Context

# An agent that asks for so few particular lines is about to edit them, and would ask again.
SHORT_RANGE_LINES = 120
# A fold of a viewed file must save this many tokens, for the same risk.
WORTH_FOLDING_A_FILE = 300
_RUNS_KEPT = 12
_PENDING_KEPT = 8
_SHELL_STATE = ("_", "OLDPWD", "SHLVL", "CAVEFILTER_CALL")


class Names:
    """Words by which the model can find an earlier result, such as "your Read of a.py".

    They are for its call number `call`, which reads `path`. `seen` is newest first.
    """

    def __init__(self, seen: Sequence[Seen], call: int, path: str = "") -> None:
        self._last_reads = {each.path: each.call for each in reversed(seen)}
        self._call = call
        self._path = path

    def of(self, source: Seen) -> str:
        ago = self._call - source.call
        when = f"{ago} calls ago" if ago > 1 else "just before"
        if not source.path:
            return f"`{source.name}` {when}"
        is_last = self._last_reads[source.path] == source.call
        if source.path == self._path:
            last = source.start + source.length - 1
            return "your last Read" if is_last else f"your Read of lines {source.start}-{last}"
        return f"your Read of {self._shortest(source.path)}" + ("" if is_last else f" {when}")

    def _shortest(self, path: str) -> str:
        """As much of its end as no other file that was read has."""
        others = {self._path, *self._last_reads} - {path}
        at = len(path)
        while (at := max(path.rfind("/", 0, at), path.rfind("\\", 0, at))) > 0:
            others = {other for other in others if other.endswith(path[at:])}
            if not others:
                return path[at + 1 :]
        return path


def _run_key(call: Call) -> str:
    """Two runs are compared only if the command, the folder and what it was given are the same."""
    environment = []
    if call.provisional:
        environment = sorted(item for item in os.environ.items() if item[0] not in _SHELL_STATE)
    return digest(encode(repr((call.argv or call.command.strip(), call.cwd, environment))))


def last_run(context: Context, call: Call) -> dict[str, Any]:
    """The findings of this command's last run. None are known if a later one left no summary."""
    number, summary = context.runs().get(_run_key(call), (0, {}))
    return summary if number >= current_request(context, call.id)["previous"] else {}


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
    is_long = sum(map(len, known)) >= SMALLEST_REMEMBERED_CHARS
    if not call.provisional:
        current_request(context, call.id)["cut_by"] = list(cut_by)
        _keep_summary(context, call, _run_key(call), summary)
        if is_long:
            _add_seen(context, call, name, hash_lines(known), hash_lines(shown), exact)
    elif is_long or cut_by or summary:
        # The same run may have been typed another way, which `last_run` could not tell.
        key, runs = _run_key(call), context.runs()
        if runs.pop(key, None):
            context.save_runs(runs)
        # The client may yet cut this, or never deliver it. `confirm` sees what the model got.
        others = [each for each in _pending(context) if each["run"] != key]
        waiting = {
            "shown": hash_lines(_trimmed(shown)),
            "known": hash_lines(_trimmed(known)),
            "cut_by": cut_by,
            "run": key,
            "summary": summary,
        }
        context.state["pending"] = [*others, waiting][-_PENDING_KEPT:]


def _pending(context: Context) -> list[dict[str, Any]]:
    """What the wrapper has printed, and no hook has seen arrive. Format 1 had no field names."""
    return [each for each in context.state["pending"] if isinstance(each, dict)]


def confirm(context: Context, call: Call, text: str) -> None:
    """Record text that reached the model, and with it whatever the wrapper left waiting."""
    hashes = got = hash_lines(_trimmed(text.split("\n")))
    still_waiting: list[Any] = []
    was_wrapped = False
    for waiting in reversed(_pending(context)):
        shown = waiting["shown"]
        if not shown or shown not in hashes:
            still_waiting.insert(0, waiting)
            continue
        hashes = hashes.replace(shown, waiting["known"], 1)
        was_wrapped = True
        current_request(context, call.id)["cut_by"] += waiting["cut_by"]
        _keep_summary(context, call, waiting["run"], waiting["summary"])
    context.state["pending"] = still_waiting
    if was_wrapped or len(text) >= SMALLEST_REMEMBERED_CHARS:
        from cavefilter.shell import hints

        hint = hints.hint_for(call)
        _add_seen(context, call, hint.label, hashes, got, hint.only_views and not was_wrapped)


def _trimmed(lines: list[str]) -> list[str]:
    """The lines without the blanks at either end, which the client removes."""
    text = "\n".join(lines).rstrip()
    return text.lstrip("\n").split("\n") if text else []


def _add_seen(
    context: Context, call: Call, name: str, hashes: bytes, got: bytes, exact: bool
) -> None:
    request = current_request(context, call.id)
    shown = b"" if got == hashes else only_those_in(hashes, got)
    context.add_seen(Seen(request["number"], name, request["key"], exact, "", 1, hashes, shown))


def _keep_summary(context: Context, call: Call, key: str, summary: dict[str, Any]) -> None:
    if summary:
        runs = [run for run in context.runs().items() if run[0] != key][1 - _RUNS_KEPT :]
        context.save_runs(
            dict([*runs, (key, (current_request(context, call.id)["number"], summary))])
        )
