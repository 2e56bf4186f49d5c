"""Decides whether an automatic compaction waits until the user's next message."""

from __future__ import annotations

from cavefilter import agents
from cavefilter.store import tuned
from cavefilter.store.contexts import context_key, peek, screened_calls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.engine.stores import Stores
    from cavefilter.model.agent import Event
    from cavefilter.model.past import Past

# Kept free in the model's window, for its longest reply and one more round of results.
_HEADROOM = 200_000


def reason_to_wait(event: Event, stores: Stores) -> str:
    """Return "" on any doubt, since a compaction that never comes would end the conversation."""
    config = stores.config
    if not event.may_put_off or event.subagent or config.is_off:
        return ""
    if not tuned.waits_between_tasks(event.cwd, config.flag("compaction.between_tasks")):
        return ""
    key = context_key(event.session)
    state = peek(stores.root, key)
    model, window = state.get("window") or ("", 0)
    if window <= _HEADROOM or not state.get("requests"):
        return ""
    past: Past = agents.part(event.agent, "past")
    last_call = [state["requests"][-1]["id"], *screened_calls(state)][-1]
    now = past.context_state_now(event.transcript(), event.turn, last_call)
    if not (now and now.reply) or now.follows_prompt:
        return ""
    ceiling = config.number("compaction.ceiling") - agents.part(event.agent, "tuning").WINDOW_MARGIN
    limit = min(ceiling, window - _HEADROOM)
    if now.tokens >= limit or _differ(model, now.metered.model):
        return ""
    with stores.context(key) as context:
        # Asked again with no new reply: the request has failed, and perhaps for its size.
        waited = context.state.setdefault("put_off", {})
        if waited.get(event.installation) == now.reply:
            return ""
        waited[event.installation] = now.reply
    return f"cavefilter: compaction waits for your next message, or for {limit / 1000:.0f}k tokens"


def _differ(asked: str, answered: str) -> bool:
    """Whether two names are of different models. Either may have a date or a cloud's prefix."""
    return answered not in asked and asked.partition("[")[0] not in answered
