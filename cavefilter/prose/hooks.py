"""The hook events of terse mode and the crew. On the fast path: with both unused, one stat."""

import os

from cavefilter.assets import ROLES
from cavefilter.config import Config
from cavefilter.model.agent import AFTER_COMPACTION, BEFORE_TOOL, SUBAGENT_STOP, Event, Reply
from cavefilter.prose import terse
from cavefilter.prose.session import Session

# The client names an agent with a hyphen from `crew install`, and with a colon from the plugin.
_CREW = {f"cavefilter{joint}{role}": role for role in ROLES for joint in "-:"}


def handle(event: Event, config: Config, reply: Reply) -> None:
    if not event.session:
        return
    session, role = Session(event.session, event.subagent), _CREW.get(event.role)
    if role and event.subagent:
        from cavefilter.prose import crew

        if event.kind == BEFORE_TOOL:
            reply.refusal = crew.refusal(role, event, session)
            _charge(reply.refusal, "crew", event, config)
        elif event.kind == SUBAGENT_STOP and (reason := crew.send_back(role, event, session)):
            reply.refusal = reason
            _charge(f"{reason}\n{reason}", "crew", event, config)  # the model is shown it twice
    elif event.takes_note:
        reply.note = terse.note_for(event, config, session, Session(event.session))
        _charge(reply.note, "terse", event, config)
    elif event.kind == AFTER_COMPACTION and session.exists():
        with session as state:  # the rules are gone, and the next prompt has to bring them
            state.update(told="off", event="")


def _charge(text: str, feature: str, event: Event, config: Config) -> None:
    if text:
        from cavefilter.engine.repeats.contexts import context_key
        from cavefilter.engine.stores import Stores

        context = context_key(event.session, event.subagent)
        Stores(config).charge_note(text, feature, event.cwd or os.getcwd(), event.agent, context)
