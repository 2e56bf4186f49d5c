"""After a tool has run: replace its result where we can, and record what was shown."""

from __future__ import annotations

import os

from cavefilter import agents
from cavefilter.base import places
from cavefilter.base.files import encode
from cavefilter.engine.stores import EARLIER
from cavefilter.hook import evidence
from cavefilter.hook.tool_call import ToolCall, context_of
from cavefilter.model.tool import SHELL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.engine.core import Engine
    from cavefilter.model.agent import Event, OtherHook, Reply


def handle(event: Event, engine: Engine, reply: Reply) -> list[OtherHook]:
    """Returns the other hooks that were stood aside for."""
    config, output = engine.config, event.output
    if config.is_off:
        if (key := context_of(event)) and engine.context(key).has_results():
            engine.context(key).note_missed()
        return []
    # What the model gets is theirs to say, so it is neither stored nor remembered as seen.
    others = event.other_hooks() if output.is_replaceable or not output.failed else []
    if masks := [hook for hook in others if hook.stops_replacing]:
        _forget_if_stale(event, engine, masks)
        evidence.note_run(event, engine, masks[0].advice(places.marker_command()))
        return masks if config.flag("hook.replace_output") else []
    call = ToolCall(event, engine)
    if any(installation != event.installation for installation in call.handled_by):
        return []
    if event.tool.kind == SHELL and not call.was_announced:
        from cavefilter.hook.before_tool import catch_up

        catch_up(engine, call)
    ignored = evidence.why_ignored(event, engine, call.context)
    evidence.note_run(event, engine, ignored)
    is_allowed = config.flag("hook.replace_output") and not call.request.get("no_compact")
    replacement = engine.handle_result(
        event.tool, output, call.for_engine(), is_allowed and not ignored
    )
    reply.rows, reply.window = replacement.rows, replacement.window
    reply.texts = replacement.texts and [_as_json_text(text) for text in replacement.texts]
    if event.tool.kind == SHELL and not call.handled_by:
        evidence.expect(event, engine, call.context, reply)
        _charge_recall(engine, event, reply)
    return []


def _forget_if_stale(event: Event, engine: Engine, masks: list[OtherHook]) -> None:
    """Results that a hook did not get may be remembered, and this one could outdate them."""
    from cavefilter.store.conversations import is_new

    key, gets_all = context_of(event), [hook.id for hook in masks if not hook.condition]
    if key and (not gets_all or is_new(engine.root, key, f"{event.tool.name} {gets_all}")):
        engine.context(key).note_missed()


def _charge_recall(engine: Engine, event: Event, reply: Reply) -> None:
    """`recall` charges for itself only where it knows that the model gets all that it prints."""
    if "recall" not in event.tool.command:
        return
    from cavefilter.shell.hints import pipelines

    knows_its_reader = getattr(agents.part(event.agent, "tools"), "RECALL_CHARGES_ITSELF", False)
    for stages in pipelines(event.tool.command):
        for stage in () if stages[-1].redirected else stages[: len(stages) - knows_its_reader]:
            words = stage.words
            at = words.index("recall") if "recall" in words[1:-1] else 0
            if at and os.path.basename(words[at - 1]).startswith("cavefilter"):
                is_search = any(word.startswith(("--earlier", "--item")) for word in words)
                keys = [word for word in words[at + 1 :] if len(word) >= 8 and word.isalnum()]
                shown = "\n".join(reply.texts) if reply.texts else event.output.as_shown()
                key = EARLIER if is_search else "".join(keys[:1])
                engine.charge_recall(key, shown, event.agent, context_of(event) or "")
                return


def _as_json_text(text: str) -> str:
    """An API refuses lone surrogates, which stand here for a saved file's undecodable bytes."""
    return text if text.isascii() else encode(text).decode("utf-8", "replace")
