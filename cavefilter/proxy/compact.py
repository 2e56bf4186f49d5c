"""Runs each new tool result of a request through the engine, and proposes what to send for it."""

import json
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cavefilter import agents
from cavefilter.base import estimate, places
from cavefilter.engine import core
from cavefilter.engine.core import Engine
from cavefilter.model import markers
from cavefilter.model.call import Call, HistoryRow, Result
from cavefilter.model.exchange import Envelope, Output, ResultText
from cavefilter.model.tool import READ, ToolOutput
from cavefilter.proxy.conversation import Conversation
from cavefilter.proxy.decisions import Decision, MarkerInfo
from cavefilter.shell import hints
from cavefilter.store import contexts
from cavefilter.store.contexts import context_key, request_key

# A result reaches the proxy moments after it was made, or once its parallel calls have ended.
_RECENT_SECONDS = 900
_HISTORY_TAIL_BYTES = 32_000


@dataclass(frozen=True)
class Options:
    """How this proxy treats new results. None of it changes a decision that is already stored."""

    no_cut: bool = False
    sparse_line_numbers: bool = False
    # For a client that saves no transcript: the session whose originals are deleted at the end.
    ephemeral_session: str = ""


# A decision, and the history rows to add if it is the one that gets stored.
Proposal = tuple[Decision, Sequence[HistoryRow]]


class Compactor:
    """Proposes a decision for each of one request's results. Only the editor stores them."""

    def __init__(
        self,
        engine: Engine,
        options: Options,
        conversation: Conversation,
        cut: Sequence[ResultText],
    ) -> None:
        """`cut` are the earlier results that hold a marker."""
        self._engine = engine
        self._options = options
        self._conversation = conversation
        self._handled = HandledResults(engine, conversation.client.context)
        self._cut_just_before = {
            request_key(output.tool.label, output.tool.asked)
            for result in cut
            if result.turn == conversation.turns - 1
            for output in conversation.open_up(result).outputs
        }

    def propose(self, result: ResultText) -> Proposal:
        return self._with_fewer_line_numbers(result) or self._compacted(result)

    def _with_fewer_line_numbers(self, result: ResultText) -> Proposal | None:
        conversation, use = self._conversation, result.use
        numbers = self._options.sparse_line_numbers and conversation.part("line_numbers")
        if not (numbers and use and use.name == numbers.TOOL and use.read_by_model):
            return None
        # Where the mod has left every number, it had a reason.
        if "mod" in self._handled.handlers(use.id) or self._engine.config.excludes([READ]):
            return None
        if result.failed or (sparse := numbers.sparse(result.text)) == result.text:
            return None
        call = Call("proxy", agent=conversation.client.agent, cwd=conversation.folder)
        row = HistoryRow("run", call, READ, result.text, sparse, ["line-numbers"])
        return Decision(json.dumps(sparse)), [row]

    def _compacted(self, result: ResultText) -> Proposal:
        envelope = self._conversation.open_up(result)
        text, at = "", 0
        recall = MarkerInfo([])
        rows: list[HistoryRow] = []
        for output in envelope.outputs:
            call = self._call(result, output)
            if not call or self._handled.covers(str(result.call_id), call, output.text):
                continue
            compact = self._compact(envelope, output.text, call)
            rows += compact.rows
            if compact.changed:
                text += result.text[at : output.start] + _escaped_if_quoted(
                    compact.text, output.quoted
                )
                at = output.end
            if compact.changed and compact.lossy:
                ids = [*recall.ids, *markers.ids_in(compact.text)[-1:]]
                span = [*recall.span, output.start, output.end]
                recall = MarkerInfo(ids, span, filters=recall.filters or compact.filters)
        if not at:
            recall = MarkerInfo(markers.ids_in(result.text))
        literal = json.dumps(text + result.text[at:]) if at else None
        return Decision(literal, recall if recall.ids else None), rows

    def _call(self, result: ResultText, output: Output) -> Call | None:
        """Describe the tool call for the engine, or return None if its output must not change."""
        conversation, tool = self._conversation, output.tool
        returned = ToolOutput(
            [output.text],
            exit_code=output.exit_code,
            failed=result.failed,
            is_finished=not result.running,
            is_replaceable=bool(result.use and result.use.read_by_model),
        )
        if not core.may_change(tool, returned):
            return None
        agent = conversation.client.agent
        # A client may drop or clear the result that a fold would point to.
        call = Call.of(
            "proxy", tool, returned, agent=agent, cwd=conversation.folder, may_fold=False
        )
        # We cannot test the client's shell, so `recall` counts as possible if it offers one.
        can_recall = not self._options.no_cut and conversation.has_shell
        call.may_cut = can_recall and core.may_cut(tool, conversation.is_planning, lambda: True)
        call.may_rerun = agents.is_rewritten(agent or agents.DEFAULT)
        call.again = request_key(tool.label, tool.asked) in self._cut_just_before
        if session := self._options.ephemeral_session:
            call.is_ephemeral, call.context = True, context_key(session)
        return call

    def _compact(self, envelope: Envelope, output: str, call: Call) -> Result:
        compact = self._engine.compact(output, call)
        if compact.lossy and not envelope.keeps_notices(output, compact.text):
            call.may_cut = False
            compact = self._engine.compact(output, call)
        if not envelope.keeps_notices(output, compact.text):
            return Result(output, "")
        if compact.lossy and self._conversation.request_format.RESETS_PATH:
            _use_full_path_in_marker(compact)
        return compact


class HandledResults:
    """Tells whether the mod, a hook or the wrapper has handled a result, even without a marker."""

    def __init__(self, engine: Engine, context: str | None) -> None:
        self._engine = engine
        self._context = context

    def covers(self, call_id: str, call: Call, output: str) -> bool:
        handlers = self.handlers(call_id)
        # Only the mod can replace a failed result.
        could_replace = "mod" in handlers or (handlers and not call.failed)
        return bool(
            markers.ids_in(output)
            or (could_replace and self._engine.config.flag("hook.replace_output"))
            or self._requests.get(call_id, {}).get("no_compact")
            or self._resembles_a_recent_run(call, output)
        )

    def handlers(self, call_id: str) -> set[str]:
        """Return which of our installations, such as "mod", have seen this call's result."""
        events = self._requests.get(call_id, {}).get("events", ())
        return {handler for phase, handler in events if phase == "after"}

    def _resembles_a_recent_run(self, call: Call, output: str) -> bool:
        """Whether the same program was just compacted, and `output` is near the compacted size."""
        if not self._recent_runs:
            return False
        names = {hints.name_of([argv]) for argv in hints.commands_in(call.command)}
        sizes = [size for name, size in self._recent_runs if name in names]
        return bool(sizes) and estimate.tokens(output) < max(sizes)

    @cached_property
    def _requests(self) -> dict[str, Any]:
        state = contexts.peek(self._engine.root, self._context) if self._context else {}
        return {request["id"]: request for request in state.get("requests", ())}

    @cached_property
    def _recent_runs(self) -> list[tuple[str, float]]:
        """Each recent run's name, and the token count halfway between its raw and shown output."""
        try:
            with open(self._engine.history.path, "rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - _HISTORY_TAIL_BYTES, 0))
                lines = file.read().split(b"\n")
        except OSError:
            return []
        runs = []
        for line in lines:
            try:
                row = json.loads(line)
                is_recent = row["time"] > time.time() - _RECENT_SECONDS
                if is_recent and row["door"] != "proxy" and row["after"] < row["before"]:
                    runs.append((row["name"], (row["before"] + row["after"]) / 2))
            except (ValueError, KeyError, TypeError):
                continue
        return runs


def _use_full_path_in_marker(compact: Result) -> None:
    """Make the marker name cavefilter by its full path, for a shell whose PATH lacks it."""
    marker = markers.marker(markers.ids_in(compact.text)[-1])
    in_full = marker.replace(places.marker_command(), places.own_command(), 1)
    compact.text = compact.text.replace(marker, in_full)
    for row in compact.rows:
        row.shown = compact.text


def _escaped_if_quoted(text: str, quoted: bool) -> str:
    if not quoted:
        return text
    # Half of a surrogate pair must stay an escape, or the request is not valid Unicode.
    return json.dumps(text, ensure_ascii=False)[1:-1].encode("utf-8", "backslashreplace").decode()
