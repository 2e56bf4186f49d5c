"""Tells the user what it costs to go on with a conversation whose cache has expired."""

from __future__ import annotations

import os
import time

from cavefilter import agents
from cavefilter.base import places
from cavefilter.base.files import digest, encode, write_atomically
from cavefilter.model.agent import PROMPT
from cavefilter.prose.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.config import Config
    from cavefilter.model.agent import Event, Reply
    from cavefilter.model.past import Past


def holds_back(event: Event, config: Config, reply: Reply) -> bool:
    """Warn once each time that the cache expires. Return True if the prompt is held back."""
    may_hold = config.flag("cold_cache.hold") and event.kind == PROMPT and not event.is_ephemeral
    if not (may_hold or config.flag("cold_cache.warn")) or (
        event.kind == PROMPT and not event.text
    ):
        return False
    if not (found := _warning(event, config)):
        return False
    expiry, warning = found
    with Session(event.session, "cold cache") as state:
        if may_hold and event.is_attended():
            if state.get("held") != expiry:
                reply.refusal = f"{warning}\n{_save_prompt(event)}"
                state.update(held=expiry, warned=expiry, turn=event.turn)
                return True
            # A second installation gets the same event.
            return bool(event.turn) and state.get("turn") == event.turn
        if config.flag("cold_cache.warn") and state.get("warned") != expiry:
            reply.message, state["warned"] = warning, expiry
    return False


def _warning(event: Event, config: Config) -> tuple[str, str] | None:
    """Return an id for this expiry and its warning, or None if reloading is cheap or needless."""
    if not (event.reload or event.may_be_cold()):
        return None
    from cavefilter.model.prices import Prices

    past: Past = agents.part(event.agent, "past")
    context = past.context_state(event.transcript())
    if context and context.reply and context.warm_for(time.time()) <= 0:
        expiry, tokens = context.reply, context.tokens
        dollars = context.reload_dollars(Prices(config.values))
    elif event.reload and not context:  # a fork has no transcript before its first message
        expiry, (tokens, dollars) = "resumed", event.reload
    else:
        return None
    if dollars <= config.number("cold_cache.dollars"):
        return None
    return expiry, (
        f"cavefilter: this conversation's cache has expired. Reloading its "
        f"{tokens / 1000:,.0f}k tokens costs about ${dollars:.2f}. {past.CHEAPER_CHOICES}"
    )


def _save_prompt(event: Event) -> str:
    """Save the held prompt, and say where. If this raises OSError, the prompt is not held."""
    name = f"held-{digest(encode(f'{event.session} {time.time()}'), 4)}.txt"
    path = os.path.join(places.data_dir(), "sessions", name)
    write_atomically(path, encode(event.text or ""))
    return f"Your message was not sent. Send it again to go on. A copy is in {path}"
