"""Records the results that the model was shown, and words the references to them in folds."""

from __future__ import annotations

from cavefilter.base.files import digest, encode
from cavefilter.model.call import Call
from cavefilter.model.limits import SMALLEST_REMEMBERED_CHARS
from cavefilter.store.contexts import Context, Seen, current_request, hash_lines, only_those_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# An agent that asks for so few particular lines is about to edit them, and would ask again.
SHORT_RANGE_LINES = 120
# A fold of a viewed file must save this many tokens, as the agent may well ask for it again.
WORTH_FOLDING_A_FILE = 300
_RUNS_KEPT = 12
_UNDELIVERED_KEPT = 8


class Names:
    """Describes earlier results so that the model can find them, as in "your Read of a.py".

    `call` is the current call's number, and `path` the file that it reads. `seen` is newest first.
    """

    def __init__(self, seen: list[Seen], call: int, path: str = "") -> None:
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
        """Return the shortest ending of `path` that no other file that was read has."""
        others = {self._path, *self._last_reads} - {path}
        at = len(path)
        while (at := max(path.rfind("/", 0, at), path.rfind("\\", 0, at))) > 0:
            others = {other for other in others if other.endswith(path[at:])}
            if not others:
                return path[at + 1 :]
        return path


def last_run(context: Context, call: Call) -> dict[str, Any]:
    """Return the findings of this command's previous run, or {} if that run recorded none."""
    number, findings = context.runs().get(_run_key(call), (0, {}))
    return findings if number >= current_request(context, call.call_id)["previous"] else {}


def remember_run(context: Context, call: Call, findings: dict[str, Any]) -> None:
    key, number = _run_key(call), current_request(context, call.call_id)["number"]
    others = [run for run in context.runs().items() if run[0] != key][1 - _RUNS_KEPT :]
    context.save_runs(dict([*others, (key, (number, findings))]))


def _run_key(call: Call) -> str:
    """Two runs are compared only if the command and the folder are the same."""
    return digest(encode(repr((call.command.strip(), call.cwd))))


def remember_lines(
    context: Context, call: Call, name: str, known: bytes, shown: bytes, is_exact: bool
) -> None:
    """Record a command's result. `shown` are its lines' hashes, and `known` those before folds."""
    request = current_request(context, call.call_id)
    shown = b"" if shown == known else only_those_in(known, shown)
    context.add_seen(Seen(request["number"], name, request["key"], is_exact, "", 1, known, shown))


def remember_undelivered(context: Context, known: str, shown: str, cut_by: list[str]) -> None:
    """Record what the wrapper prints. It counts as seen only after `confirm_delivery`."""
    printed = _hashes_as_delivered(shown)
    others = [each for each in context.state.get("undelivered", ()) if each[0] != printed]
    entry = printed, _hashes_as_delivered(known), cut_by
    context.state["undelivered"] = [*others, entry][-_UNDELIVERED_KEPT:]


def confirm_delivery(context: Context, call: Call, text: str) -> None:
    """Record text that reached the model. Where the wrapper folded it, all lines count as seen."""
    known = shown = _hashes_as_delivered(text)
    undelivered, was_wrapped = context.state.get("undelivered", []), False
    for entry in undelivered[::-1]:
        printed, unfolded, cut_by = entry
        if printed and printed in known:
            undelivered.remove(entry)
            known, was_wrapped = known.replace(printed, unfolded, 1), True
            current_request(context, call.call_id)["cut_by"] += cut_by
    if was_wrapped or len(text) >= SMALLEST_REMEMBERED_CHARS:
        from cavefilter.shell import hints, prefix

        hint = hints.hint_of_text(prefix.without(call.command)[0], call.is_powershell)
        remember_lines(context, call, hint.label, known, shown, hint.only_views and not was_wrapped)


def _hashes_as_delivered(text: str) -> bytes:
    """Hash the lines without the blanks at either end, which the client removes."""
    return hash_lines(text.rstrip().lstrip("\n").split("\n") if text.strip() else [])
