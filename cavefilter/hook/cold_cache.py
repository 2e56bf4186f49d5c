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
    """Warns once for each time that the cache runs out. True if the prompt will not be sent."""
    may_hold = config.flag("cold_cache.hold") and event.kind == PROMPT and not event.is_ephemeral
    if not (may_hold or config.flag("cold_cache.warn")) or (
        event.kind == PROMPT and not event.text
    ):
        return False
    if not (found := _reload(event, config)):
        return False
    spell, warning = found
    with Session(event.session, "cold cache") as state:
        if may_hold and event.is_attended():
            if state.get("held") != spell:
                reply.refusal = f"{warning}\n{_kept(event)}"
                state.update(held=spell, warned=spell, turn=event.turn)
                return True
            # A second installation gets the same event.
            return bool(event.turn) and state.get("turn") == event.turn
        if config.flag("cold_cache.warn") and state.get("warned") != spell:
            reply.message, state["warned"] = warning, spell
    return False


def _reload(event: Event, config: Config) -> tuple[str, str] | None:
    """A name for this cold spell and the warning, if reloading is dear."""
    if not (event.reload or event.may_be_cold()):
        return None
    from cavefilter.model.prices import Prices

    past: Past = agents.part(event.agent, "past")
    standing = past.standing(event.transcript())
    if standing and standing.reply and standing.warm_for(time.time()) <= 0:
        spell, tokens = standing.reply, standing.tokens
        dollars = standing.reload_dollars(Prices(config.values))
    elif event.reload and not standing:  # a fork has no transcript before its first message
        spell, (tokens, dollars) = "resumed", event.reload
    else:
        return None
    if dollars <= config.number("cold_cache.dollars"):
        return None
    return spell, (
        f"cavefilter: this conversation's cache has expired. Reloading its "
        f"{tokens / 1000:,.0f}k tokens costs about ${dollars:.2f}. {past.CHEAPER_CHOICES}"
    )


def _kept(event: Event) -> str:
    """Raises OSError, and then nothing is held."""
    name = f"held-{digest(encode(f'{event.session} {time.time()}'), 4)}.txt"
    path = os.path.join(places.data_dir(), "sessions", name)
    write_atomically(path, encode(event.text or ""))
    return f"Your message was not sent. Send it again to go on. A copy is in {path}"
