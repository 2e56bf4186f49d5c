"""Handles hook events for terse mode and the crew. With both unused, it costs one stat call."""

import os

from cavefilter.assets import ROLES
from cavefilter.config import Config
from cavefilter.model.agent import AFTER_COMPACTION, BEFORE_TOOL, SUBAGENT_STOP, Event, Reply
from cavefilter.prose import terse
from cavefilter.prose.session import Session

# The client names an agent with a hyphen from `crew install`, and with a colon from the plugin.
_CREW = {f"cavefilter{separator}{role}": role for role in ROLES for separator in "-:"}


def handle(event: Event, config: Config, reply: Reply) -> None:
    if not event.session:
        return
    session, role = Session(event.session, event.subagent), _CREW.get(event.role)
    if role and event.subagent:
        from cavefilter.prose import crew

        if event.kind == BEFORE_TOOL:
            reply.refusal = crew.refusal(role, event, session)
            _record_cost(reply.refusal, "crew", event, config)
        elif event.kind == SUBAGENT_STOP and (
            reason := crew.reply_correction(role, event, session)
        ):
            reply.refusal = reason
            _record_cost(
                f"{reason}\n{reason}", "crew", event, config
            )  # the model is shown it twice
    elif event.takes_note:
        reply.note = terse.note_for(event, config, session, Session(event.session))
        _record_cost(reply.note, "terse", event, config)
    elif event.kind == AFTER_COMPACTION and session.exists():
        with session as state:  # the rules are gone, and the next prompt has to bring them
            state.update(told="off", event="")


def _record_cost(text: str, feature: str, event: Event, config: Config) -> None:
    """Record in the history the tokens that `text` adds to the conversation."""
    if text:
        from cavefilter.engine.stores import Stores
        from cavefilter.store.contexts import context_key

        context = context_key(event.session, event.subagent)
        Stores(config).charge_note(text, feature, event.cwd or os.getcwd(), event.agent, context)
