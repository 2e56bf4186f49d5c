"""Records for `doctor` that we ran, and notices a client that ignores our replacements."""

from __future__ import annotations

from cavefilter.model.call import Call
from cavefilter.store import last_run
from cavefilter.store.contexts import peek

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.engine.core import Engine
    from cavefilter.model.agent import Event, Reply

_SEEN_TO_IGNORE = "The client was seen to ignore a replaced result. Update it."
# The client's log may lag behind by a few calls, or never hold the result.
_MOST_LOOKS = 5


def note_run(event: Event, engine: Engine, obstacle: str) -> None:
    """Only a command's result tells whether Bash results can be compacted here."""
    if event.tool.command:
        last_run.save(engine.root, event.agent, event.door, event.client_version, obstacle)


def note_start(event: Event, engine: Engine, obstacle: str = "") -> None:
    obstacle = obstacle or event.ignores_replacement or _seen_before(event, engine)
    last_run.save(engine.root, event.agent, event.door, event.client_version, obstacle)


def expect(event: Event, engine: Engine, context: str | None, reply: Reply) -> None:
    """Notes a context's first clear replacement by a hook, to be looked up in the client's log."""
    if event.door != last_run.HOOK or not (context and reply.texts and reply.rows):
        return
    row = reply.rows[0]
    if len(row.shown) > 0.8 * len(row.baseline) or "expected" in peek(engine.root, context):
        return
    from cavefilter.base.estimate import tokens

    expected = {"id": event.call_id, "name": row.name, "looks": _MOST_LOOKS}
    expected |= {"saved": tokens(row.baseline) - tokens(row.shown)}
    expected |= {"most_chars": (len(row.baseline) + len(row.shown)) // 2}
    with engine.memory(row.call) as opened:
        if opened:
            opened.state["expected"] = expected


def why_ignored(event: Event, engine: Engine, context: str | None) -> str:
    """Says so if this client is known or seen to ignore us. The false saving is taken back."""
    if event.door != last_run.HOOK:
        return ""
    if known := event.ignores_replacement or _seen_before(event, engine):
        return known
    expected = peek(engine.root, context).get("expected") if context else None
    if not (expected and expected["looks"]):
        return _SEEN_TO_IGNORE if expected and expected.get("is_ignored") else ""
    call = Call(event.door, agent=event.agent, cwd=event.cwd, context=context)
    try:
        shown = event.shown_result(expected["id"])
    except OSError:
        shown = None
    is_ignored = shown is not None and len(shown) > expected["most_chars"]
    with engine.memory(call) as opened:
        if opened:
            looks = expected["looks"] - 1 if shown is None else 0
            opened.state["expected"] = expected | {"looks": looks, "is_ignored": is_ignored}
            if is_ignored:
                opened.forget_results()
    if not is_ignored:
        return ""
    engine.add_counts("run", expected["name"], call, filters="", before=0, after=expected["saved"])
    last_run.save(engine.root, event.agent, event.door, event.client_version, _SEEN_TO_IGNORE)
    return _SEEN_TO_IGNORE


def _seen_before(event: Event, engine: Engine) -> str:
    """It holds until the client is updated. Of an unknown version, each conversation is a test."""
    last = last_run.load(engine.root, event.agent, event.door) if event.client_version else None
    is_same = last and last.client_version == event.client_version
    return _SEEN_TO_IGNORE if last and is_same and last.obstacle == _SEEN_TO_IGNORE else ""
