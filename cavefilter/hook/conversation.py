"""The events between tool calls: starts, prompts, compactions and subagents."""

from __future__ import annotations

import os

from cavefilter import agents
from cavefilter.hook import evidence
from cavefilter.model.agent import AFTER_COMPACTION, BEFORE_COMPACTION, PROMPT, START
from cavefilter.prose import hooks
from cavefilter.prose.session import Session, is_twin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from cavefilter.config import Config
    from cavefilter.engine.core import Engine
    from cavefilter.model.agent import Event, Reply

    # True if the agent is not going to do what the event announces.
    _Step = Callable[[Event, Config, Reply], bool]


def handle(event: Event, engine: Engine, reply: Reply) -> None:
    config = engine.config
    if event.kind == START and not event.is_beside_mod:
        evidence.note_start(event, engine)
    if event.kind == BEFORE_COMPACTION and _tried(_put_off, event, config, reply):
        return
    if event.kind in (START, PROMPT) and _tried(_hold_back, event, config, reply):
        return
    if event.kind in (START, BEFORE_COMPACTION, AFTER_COMPACTION):
        engine.forget(event.session, event.subagent or None)
    if event.kind == PROMPT and event.may_fold and not event.turn:
        from cavefilter.hook.tool_call import note_prompt

        note_prompt(event, engine)
    hooks.handle(event, config, reply)
    if event.kind in (BEFORE_COMPACTION, AFTER_COMPACTION):
        _tried(_hand_over, event, config, reply)


def _tried(step: _Step, event: Event, config: Config, reply: Reply) -> bool:
    """These steps read a transcript, and whatever is wrong with that must not stop the others."""
    try:
        has_past = event.session and event.transcript() and agents.part(event.agent, "past")
        return bool(has_past) and step(event, config, reply)
    except Exception:
        if os.environ.get("CAVEFILTER_DEBUG"):
            raise
        reply.refusal = ""
        return False


def _put_off(event: Event, config: Config, reply: Reply) -> bool:
    from cavefilter.engine.stores import Stores
    from cavefilter.hook.autocompact import reason_to_wait

    reply.refusal = reason_to_wait(event, Stores(config))
    return bool(reply.refusal)


def _hold_back(event: Event, config: Config, reply: Reply) -> bool:
    from cavefilter.hook.cold_cache import holds_back

    return holds_back(event, config, reply)


def _hand_over(event: Event, config: Config, reply: Reply) -> bool:
    if not config.flag("compaction.note"):
        return False
    with Session(event.session, f"handover {event.subagent}") as state:
        # The event before a compaction is noted too, which tells two compactions apart.
        if is_twin(event, state) or not event.takes_note:
            return False
    from cavefilter.engine import compaction_note
    from cavefilter.engine.stores import Stores

    past, path = agents.part(event.agent, "past"), event.transcript()
    can_recall = event.offers_shell() or compaction_note.ran_a_command(past.recent(path, [""]))
    if note := compaction_note.note(
        past.recent(path, compaction_note.NEEDLES), event.cwd, can_recall
    ):
        reply.note = "\n\n".join(filter(None, (reply.note, note)))
        Stores(config).charge_note(note, "compaction", event.cwd or os.getcwd(), event.agent)
    return False
