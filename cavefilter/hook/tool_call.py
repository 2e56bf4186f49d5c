"""The tool call that an event is about, and its entry in the context's list of requests."""

from __future__ import annotations

from cavefilter import agents
from cavefilter.base.files import digest, encode
from cavefilter.engine import core
from cavefilter.model.call import Call
from cavefilter.model.tool import SHELL
from cavefilter.store import contexts
from cavefilter.store.contexts import peek

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cavefilter.engine.core import Engine
    from cavefilter.model.agent import Event


def context_of(event: Event) -> str | None:
    return contexts.context_key(event.session, event.subagent) if event.session else None


class ToolCall:
    def __init__(self, event: Event, engine: Engine) -> None:
        self.event = event
        # None where nothing can be remembered.
        self.context = context_of(event)
        self.request: dict[str, Any] = {}
        # Who has handled this same event already: with the plugin installed too, it comes twice.
        self.handled_by: list[str] = []
        # Whether an earlier event has told us of this call.
        self.was_announced = False
        self._engine = engine
        self._ran_shell = False
        try:
            if self.context:
                self._forget_after_rewind(self.context)
                self._note(self.context)
        except OSError:  # with no store there is no memory, and the rest still works
            self.context = None

    @property
    def again(self) -> bool:
        return bool(self.request.get("again"))

    def may_cut(self) -> bool:
        event = self.event
        return core.may_cut(
            event.tool, event.is_planning, lambda: self._ran_shell or event.offers_shell()
        )

    def keep_whole(self, next_command: str = "") -> None:
        """Leave this call's output alone, and that of the next command if it is `next_command`."""
        if self.context:
            try:
                with self._engine.context(self.context) as context:
                    contexts.current_request(context, self.event.call_id)["no_compact"] = True
                    context.state["promised_whole"] = next_command and _key(next_command)
            except OSError:
                pass

    def for_engine(self) -> Call:
        event = self.event
        return Call.of(
            event.door,
            event.tool,
            event.output,
            agent=event.agent,
            cwd=event.cwd,
            context=None if self.handled_by else self.context,
            call_id=event.call_id,
            transcript=event.transcript(),
            is_ephemeral=event.is_ephemeral,
            sets_read_text=event.sets_read_text,
            thins_numbers=event.thins_numbers,
            may_cut=self.may_cut(),
            may_fold=event.may_fold,
            may_rerun=agents.is_rewritten(event.agent),
            again=self.again,
        )

    def _note(self, key: str) -> None:
        event = self.event
        with self._engine.context(key) as context:
            request = contexts.note_request(context, event.call_id, event.tool)
            if event.tool.kind == SHELL and not request["events"]:
                promised = context.state.pop("promised_whole", "")
                request["no_compact"] = bool(promised) and promised == _key(event.tool.command)
            self.was_announced = bool(request["events"])
            self.handled_by = [who for when, who in request["events"] if when == event.kind]
            request["events"].append((event.kind, event.installation))
            if event.context_window:  # a compaction's own event does not say
                context.state["window"] = event.context_window
            self._ran_shell = context.state["ran_bash"]
        self.request = request

    def _forget_after_rewind(self, key: str) -> None:
        """A rewind fires no event, but it takes a new prompt. So each turn's first call checks.

        The prompt's own event comes too early: the transcript does not hold the new turn yet.
        """
        event = self.event
        if event.subagent:  # it cannot be rewound
            return
        state = peek(self._engine.root, key)
        if state.get("prompt", "") == event.turn:
            return
        has_results = state.get("requests") and self._engine.context(key).has_results()
        is_live = has_results and event.still_holds(state["requests"][-1]["id"])
        with self._engine.context(key) as context:
            # A call that runs beside this one may have been quicker.
            if context.state.get("prompt", "") != event.turn:
                context.state["prompt"] = event.turn
                if not is_live:
                    context.forget_results()


def _key(command: str) -> str:
    return digest(encode(command.strip()))


def note_prompt(event: Event, engine: Engine) -> None:
    """For an agent whose tool events do not name their prompt: the next call starts a turn."""
    try:
        with engine.context(contexts.context_key(event.session)) as context:
            context.state["prompt"] = None
    except OSError:
        pass
