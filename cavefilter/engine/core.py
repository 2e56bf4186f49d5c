"""The one way into the engine. Whatever goes wrong here, the output comes back as it was.

An `Engine` is cheap and holds nothing between calls, so a long-lived process makes one for each.
"""

from __future__ import annotations

import os

from cavefilter.engine.policy import may_change
from cavefilter.engine.repeats.contexts import context_key, note_request, session_key
from cavefilter.engine.stores import Stores
from cavefilter.model.call import Result
from cavefilter.model.sizes import SMALLEST_FILTERED_CHARS, SMALLEST_REMEMBERED_CHARS
from cavefilter.model.tool import SHELL
from cavefilter.store.contexts import forget

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.model.call import Call, HistoryRow
    from cavefilter.model.tool import Tool, ToolOutput, Window


class Taken:
    """What the model gets of a tool's output. With neither texts nor a window, it is unchanged."""

    __slots__ = ("rows", "texts", "window")

    def __init__(self) -> None:
        self.texts: list[str] | None = None
        self.window: Window | None = None
        self.rows: list[HistoryRow] = []


class Engine(Stores):
    """Each result holds its history rows. The caller passes them to `enter` once it is shown."""

    def take(self, tool: Tool, output: ToolOutput, call: Call, is_allowed: bool = True) -> Taken:
        """Decide what the model gets of a tool's result, and remember it."""
        taken = Taken()
        try:
            if not (is_allowed and may_change(tool, output)):
                self._remember_unchanged(tool, output, call)
            elif output.window:
                taken = self._read(output.window, call)
            else:
                taken = self._run(output, call)
        except Exception:
            self._give_up(call)
        if call.context and call.limits and not call.limits.is_sure:
            self.context(call.context, call.time).note_missed()
        if call.transcript and not call.sealed_for:
            self.originals.keep("\n".join(taken.texts or output.texts), call.transcript)
        return taken

    def compact(self, text: str, call: Call) -> Result:
        """Compact one output that does not come as a tool's result."""
        try:
            from cavefilter.engine.compaction import Job, compact_text

            return compact_text(Job(self, call), text)
        except Exception:
            self._give_up(call)
            return Result(text, call.label)

    def compact_file(self, path: str, call: Call) -> Result:
        """For output of any size. An unchanged result holds no text: the file is the text."""
        try:
            from cavefilter.engine.compaction import Job, compact_file

            return compact_file(Job(self, call), path)
        except Exception:
            self._give_up(call)
            return Result("", call.label)

    def note_request(self, context: str, call_id: str, tool: Tool, when: float) -> bool:
        """Whether this call asks again for what was cut or folded straight before."""
        try:
            with self.context(context, when) as opened:
                return bool(note_request(opened, call_id, tool)["again"])
        except OSError:
            return False

    def forget(self, session: str, subagent: str | None = None) -> None:
        """Forget what one context of a session has seen, or with no `subagent` all of them."""
        prefix = session_key(session) if subagent is None else context_key(session, subagent)
        try:
            forget(self.root, prefix)
        except OSError:
            pass

    def end_conversation(self, session: str) -> None:
        """Delete what was stored for a conversation and is of no use once it has ended."""
        self.originals.delete_sealed(session_key(session))
        self.forget(session)

    def _remember_unchanged(self, tool: Tool, output: ToolOutput, call: Call) -> None:
        """A command's result that is left as it is may be one that the wrapper has compacted."""
        if not (tool.kind == SHELL and call.context and call.is_remembered):
            return
        from cavefilter.engine.repeats.memory import confirm

        text = output.as_shown()
        is_notable = len(text) >= SMALLEST_REMEMBERED_CHARS or "recall" in text
        if "cavefilter" in call.command and is_notable:
            from cavefilter.shell.prefix import original_of

            call.command = original_of(call.command) or call.command
        with self.context(call.context, call.time) as context:
            confirm(context, call, text)

    def _run(self, output: ToolOutput, call: Call) -> Taken:
        from cavefilter.engine.compaction import Job, compact_file, compact_text

        job, taken = Job(self, call), Taken()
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
        taken.rows = [row for result in results for row in result.rows]
        if any(result.changed for result in results):
            taken.texts = [result.text for result in results]
        return taken

    def _read(self, window: Window, call: Call) -> Taken:
        from cavefilter.engine import reading

        taken = Taken()
        if call.sets_read_text:
            text, row = reading.read_in_place(self, window, call)
            taken.texts = None if text is None else [text]
        else:
            taken.window, row = reading.read(self, window, call)
        taken.rows = [row]
        return taken

    def _give_up(self, call: Call) -> None:
        """Called while handling an exception. The output goes to the model unrecorded."""
        if os.environ.get("CAVEFILTER_DEBUG"):
            raise
        if call.context:
            self.context(call.context, call.time).note_missed()
