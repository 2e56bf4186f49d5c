"""The engine's entry points. Whatever goes wrong in them, the output comes back unchanged.

An `Engine` is cheap and holds nothing between calls, so a long-lived process makes one per call.
"""

from __future__ import annotations

import os

from cavefilter.base.record import record
from cavefilter.engine.stores import Stores
from cavefilter.model.call import Call, HistoryRow, Result
from cavefilter.model.limits import SMALLEST_FILTERED_CHARS
from cavefilter.model.ticket import VARIABLE
from cavefilter.model.tool import LIST, OTHER, READ, SEARCH, SHELL, Tool, ToolOutput, Window
from cavefilter.store import contexts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def may_change(tool: Tool, output: ToolOutput) -> bool:
    """Whether a result may be compacted. The mod, hooks, proxy and `replay` all ask here."""
    if not (output.is_replaceable and output.is_finished):
        return False
    if tool.kind == READ:
        return output.window is not None
    # Our variable in a command means that the wrapper has compacted its output already.
    if tool.kind not in (SHELL, SEARCH, LIST, OTHER) or VARIABLE in tool.command:
        return False
    if output.saved:
        return os.path.isfile(output.saved)
    return any(len(text) >= SMALLEST_FILTERED_CHARS for text in output.texts)


def may_cut(tool: Tool, is_planning: bool, has_shell: Callable[[], bool]) -> bool:
    """Whether information may be dropped, which needs a model that can run `cavefilter recall`."""
    return not is_planning and (tool.kind == SHELL or has_shell())


@record
class Replacement:
    """What the model gets of a tool's output. With neither texts nor a window, it is unchanged."""

    rows: tuple[HistoryRow, ...] = ()
    texts: list[str] | None = None
    window: Window | None = None


class Engine(Stores):
    """Compacts outputs. Once one is shown, the caller passes its rows to `add_to_history`.

    The stages are imported on demand, as most of a hook's events need none.
    """

    def handle_result(
        self, tool: Tool, output: ToolOutput, call: Call, is_allowed: bool = True
    ) -> Replacement:
        """Decide what the model gets of a tool's result, and remember it."""
        new = Replacement()
        try:
            if not (is_allowed and may_change(tool, output)):
                self._remember_unchanged(tool, output, call)
            elif output.window:
                new = self._compact_read(output.window, call)
            else:
                new = self._compact_output(output, call)
        except Exception:
            self._handle_error(call)
        if call.context and call.limits and not call.limits.is_sure:
            self.context(call.context, call.time).note_missed()
        if call.transcript and (not call.encrypted_for or os.path.exists(call.transcript)):
            from cavefilter.store import expiry

            expiry.keep(self.originals, "\n".join(new.texts or output.texts), call.transcript)
        return new

    def compact(self, text: str, call: Call) -> Result:
        """Compact one output that does not come as a tool's result."""
        try:
            from cavefilter.engine.pipeline import Job, compact_text

            return compact_text(Job(self, call), text)
        except Exception:
            self._handle_error(call)
            return Result(text, call.label)

    def compact_file(self, path: str, call: Call) -> Result:
        """Compact an output of any size from a file. The result has text only if it changed."""
        try:
            from cavefilter.engine.pipeline import Job, compact_file

            return compact_file(Job(self, call), path)
        except Exception:
            self._handle_error(call)
            return Result("", call.label)

    def note_request(self, context: str, call_id: str, tool: Tool, when: float) -> bool:
        """Record a tool call. Returns True if it asks again for what was just cut or folded."""
        try:
            with self.context(context, when) as opened:
                return bool(contexts.note_request(opened, call_id, tool)["again"])
        except OSError:
            return False

    def forget(self, session: str, subagent: str | None = None) -> None:
        """Forget what one context of a session has seen, or with no `subagent` all of them."""
        whole = contexts.session_key(session)
        key = whole if subagent is None else contexts.context_key(session, subagent)
        contexts.forget(self.root, key)

    def end_conversation(self, session: str) -> None:
        """Delete what was stored for a conversation and is of no use once it has ended."""
        self.originals.delete_encrypted(contexts.session_key(session))
        self.forget(session)

    def _remember_unchanged(self, tool: Tool, output: ToolOutput, call: Call) -> None:
        """Record a command's result as seen. The wrapper may have compacted it earlier."""
        if tool.kind == SHELL and call.context and call.is_remembered:
            from cavefilter.engine.repeats.memory import confirm_delivery

            with self.context(call.context, call.time) as context:
                confirm_delivery(context, call, output.as_shown())

    def _compact_output(self, output: ToolOutput, call: Call) -> Replacement:
        from cavefilter.engine.pipeline import Job, compact_file, compact_text

        job = Job(self, call)
        if output.saved:
            results = [compact_file(job, output.saved)]
            results[0].text = results[0].text.rstrip("\n")
        else:
            results = [
                compact_text(job, text)
                if len(text) >= SMALLEST_FILTERED_CHARS
                else Result(text, job.name)
                for text in output.texts
            ]
        rows = tuple(row for result in results for row in result.rows)
        is_changed = any(result.changed for result in results)
        return Replacement(rows, [result.text for result in results] if is_changed else None)

    def _compact_read(self, window: Window, call: Call) -> Replacement:
        from cavefilter.engine import reading

        if call.sets_read_text:
            text, row = reading.compact_to_text(self, window, call)
            return Replacement((row,), texts=None if text is None else [text])
        smaller, row = reading.compact_to_window(self, window, call)
        return Replacement((row,), window=smaller)

    def _handle_error(self, call: Call) -> None:
        """Handle the current exception: the model gets the raw output, which goes unrecorded."""
        if os.environ.get("CAVEFILTER_DEBUG"):
            raise
        if call.context:
            self.context(call.context, call.time).note_missed()
