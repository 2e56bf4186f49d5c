"""Before a tool runs: rewrites a command where that is safe, and notices cuts being undone."""

from __future__ import annotations

from cavefilter import agents
from cavefilter.hook.tool_call import ToolCall
from cavefilter.model.ticket import Ticket
from cavefilter.model.tool import SHELL
from cavefilter.store.contexts import is_screened, peek, request_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.engine.core import Engine
    from cavefilter.model.agent import Event, Reply


def handle(event: Event, engine: Engine, reply: Reply) -> None:
    call = ToolCall(event, engine)
    if call.again:
        _note_undone(engine, call, call.request["undoes"])
    if event.tool.kind == SHELL and agents.is_rewritten(event.agent):
        _rewrite(engine, call, reply)


def catch_up(engine: Engine, call: ToolCall) -> None:
    """For a call that no event announced, and that therefore ran as it was typed."""
    typed = call.event.tool.command
    if call.again:
        _note_undone(engine, call, call.request["undoes"])
    if "cavefilter" in typed:
        from cavefilter.shell import prefix

        plain, no_compact = prefix.without(typed)
        call.request["no_compact"] |= no_compact
        _note_undone(engine, call, _cut_by(engine, call, typed, plain if no_compact else None))


def _rewrite(engine: Engine, call: ToolCall, reply: Reply) -> None:
    from cavefilter.hook import rewrite
    from cavefilter.shell import prefix

    event, typed = call.event, call.event.tool.command
    if call.request.get("no_compact"):  # it was sent back, and promised its whole output
        return
    timeout_ms, limits = agents.part(event.agent, "permissions.rewriting").terms(event)
    chars = limits.success_chars if limits else None
    ticket = Ticket(call.context, timeout_ms, call.may_cut(), call.again, chars, event.is_ephemeral)
    decision = rewrite.decide(event, engine.config, str(ticket))
    plain = prefix.without(typed)[0] if decision.no_compact else None
    if plain:
        call.keep_whole(plain if decision.refusal else "")
    if "cavefilter" in typed:
        _note_undone(engine, call, _cut_by(engine, call, typed, plain))
    if event.door == "hook" and not event.subagent:
        _open_screen(engine, call)
    reply.command, reply.approve, reply.refusal = decision.command, decision.allow, decision.refusal


def _open_screen(engine: Engine, call: ToolCall) -> None:
    """From now on in this turn, a command that cannot be rewritten need not start Python."""
    turn = call.event.turn
    if call.context and turn and not is_screened(peek(engine.root, call.context), turn):
        try:
            with engine.context(call.context) as context:
                context.allow_screening(turn)
        except OSError:
            pass


def _cut_by(engine: Engine, call: ToolCall, typed: str, uncompacted: str | None) -> list[str]:
    """The filters whose cut this command undoes, by a recall or with --no-compact."""
    words = typed.split()
    if "recall" in words[:-1]:
        origin = engine.originals.origin(words[words.index("recall") + 1].strip("];'\""))
        return list(origin.filters) if origin else []
    if uncompacted is None or not call.context:
        return []
    asked = call.event.tool.asked
    key = request_key(SHELL, {name: uncompacted if v == typed else v for name, v in asked.items()})
    requests = peek(engine.root, call.context).get("requests", ())
    earlier = [entry for entry in requests if entry["key"] == key]
    return list(earlier[-1]["cut_by"]) if earlier else []


def _note_undone(engine: Engine, call: ToolCall, filters: list[str]) -> None:
    if filters and not call.handled_by:
        engine.note_undone(call.event.cwd, filters)
