"""Plays tool results through the engine while `bill`'s pass reads them, and prices the savings."""

import json
import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from cavefilter import agents
from cavefilter.bill.assembly import UNKNOWN_TOOL, conversations
from cavefilter.bill.conversation import FIXED, RESULTS, Conversation, Result, Thread
from cavefilter.bill.parts import token_prices, tool_price
from cavefilter.bill.replay.totals import Amount, Output, Totals
from cavefilter.bill.sources import Source, Sources
from cavefilter.config import Config
from cavefilter.engine import policy
from cavefilter.engine.core import Engine, Taken
from cavefilter.engine.repeats.contexts import context_key
from cavefilter.model import markers
from cavefilter.model.call import Call
from cavefilter.model.exchange import ResultText, Use
from cavefilter.model.prices import Prices
from cavefilter.model.tool import READ, SHELL, Tool, ToolOutput
from cavefilter.model.transcript import (
    Compaction,
    Event,
    Handled,
    Mode,
    Place,
    Reply,
    ToolResult,
    ToolUse,
)
from cavefilter.report.selection import day_of
from cavefilter.report.tokens import Counter
from cavefilter.shell import hints

_QUIET = {"history.enabled": False, "repeats.back_off": False}
_OUR_COMMAND = re.compile(r"(?:^|[;&|(\n]) *(?:\S{0,300}/)?cavefilter\s")
# About the size of a ToolSearch call for one tool, with its result's frame.
_SEARCH_TOKENS = 60


def replay(sources: Sources, config: Config, counter: Counter) -> Totals:
    """Raises OSError if no temporary folder can be used."""
    prices, totals = Prices(config.values), Totals(counter.estimated, sources)
    player = _Player(Config({**config.values, **_QUIET}), counter.count)
    prompts = _PromptSavings(config, totals)
    try:
        for conversation in conversations(sources, prices, player.listen):
            played = player.finish()
            totals.add_spend(conversation, prices)
            totals.files += len(played.files)
            for thread in conversation.threads:
                if not thread.is_averaged:
                    _book(totals, conversation, thread, played.outcomes[thread.subagent])
                    prompts.add(conversation, thread, played.has_mod)
    finally:
        player.close()
    prompts.book_deferred_tools()
    return totals


class _Savings(NamedTuple):
    """The tokens that each means would have taken out of one result."""

    filters: int = 0
    line_numbers: int = 0
    # Beyond this install: a failure that hooks miss, a script's commands, and numbers left whole.
    failed_commands: int = 0
    scripts: int = 0
    sparse_line_numbers: int = 0


class _Outcome(NamedTuple):
    result: Result
    place: Place
    # `git status`, or nothing if it is no shell command; and the file's name for a Read.
    command: str
    file: str
    tokens: int
    savings: _Savings
    was_handled: bool


def _book(
    totals: Totals, conversation: Conversation, thread: Thread, outcomes: list[_Outcome]
) -> None:
    """A result that does not count is still priced, since requests that count may carry it."""
    prices = token_prices(thread).history
    for result, place, command, file, tokens, savings, was_handled in outcomes:
        carrying, rewriting, requests = (
            (0, 0, 0) if result.request is None else prices[result.request]
        )
        if not (result.counts or requests):
            continue
        tool, day = (
            result.part.removeprefix(RESULTS),
            day_of(max(place.time, totals.selection.since or 0)),
        )
        keys = {"tool": tool, "day": day, "project": conversation.project}
        keys |= {"agent": conversation.agent} | ({"command": command} if command else {})
        # A saving is the same share of the billed tokens as of those that we count.
        price = result.text_tokens / (tokens or 1) * (carrying + rewriting)
        filters, line_numbers, *further = (
            (n * result.counts, n * requests, n * price) for n in savings
        )
        for tally in totals.tallies(**keys):
            tally.results += result.counts
            tally.shown.add(tokens * result.counts, tokens * requests, result.tokens * carrying)
            tally.saved.add(*filters)
            tally.line_numbers.add(*line_numbers)
        estimates = (totals.failed_commands, totals.scripts, totals.sparse_line_numbers)
        for estimate, amount in zip(estimates, further, strict=True):
            estimate.add(*amount)
        totals.already_compacted += was_handled and result.counts
        if tokens and result.counts and not (was_handled or savings.filters):
            name = command or f"{tool} {file}".rstrip()
            totals.note_uncompacted(Output(tokens, name, place.path, place.line))


class _Player:
    """Gives each conversation an engine with an empty store, which keeps the disk space bounded."""

    def __init__(self, config: Config, count: Callable[[str], int]) -> None:
        self._config, self._count = config, count
        self._played: _Played | None = None

    def listen(self, source: Source, place: Place, event: Event, result: Result | None) -> None:
        if not self._played or self._played.source is not source:
            self.close()
            self._played = _Played(source, self._config, self._count)
        self._played.take(place, event, result)

    def finish(self) -> "_Played":
        assert self._played, "a conversation has events"
        self._played.flush_all()
        return self._played

    def close(self) -> None:
        if self._played:
            self._played.store.cleanup()


class _Played:
    """One conversation's tool results, as that agent's default install would have changed them."""

    def __init__(self, source: Source, config: Config, count: Callable[[str], int]) -> None:
        self.source = source
        self.store = tempfile.TemporaryDirectory(prefix="cavefilter-replay-")
        # By subagent.
        self.outcomes: dict[str, list[_Outcome]] = defaultdict(list)
        self.files: set[str] = set()
        # Our mod ran in it, so it holds only the new texts.
        self.has_mod = False
        self._engine, self._count = Engine(config, self.store.name), count
        self._tools = agents.part(source.agent, "tools")
        self._facts = agents.part(source.agent, "prompt_savings")
        self._envelope = agents.part(source.agent, "envelope")
        # Each call that has no result yet, with the model that made it.
        self._uses: dict[tuple[str, str], tuple[ToolUse, str]] = {}
        # A hook's row follows the result that it replaced, so results wait for the next reply.
        self._waiting: dict[str, list[tuple[Place, ToolResult, Result, ToolUse, str]]] = {}
        self._handled: set[str] = set()
        self._planning: set[str] = set()
        # A transcript does not say which tools a subagent had, until it uses them.
        self._with_shell = {""}
        self._reply = ""

    def take(self, place: Place, event: Event, result: Result | None) -> None:
        match event:
            case Reply():
                if event.id != self._reply:
                    self._flush(place.subagent)
                self._reply = event.id
                self.files.add(place.path)
                for use in event.uses:
                    self._uses[place.subagent, use.id] = (use, event.metered.model)
            case ToolResult() if result:
                unknown = (ToolUse(event.id, UNKNOWN_TOOL, {}), "")
                call = self._uses.pop((place.subagent, event.id), unknown)
                self._waiting.setdefault(place.subagent, []).append((place, event, result, *call))
            case Handled():
                self._handled.add(event.id)
                self.has_mod |= not event.id
            case Mode():
                (self._planning.add if event.name == "plan" else self._planning.discard)(place.path)
            case Compaction():
                self._flush(place.subagent)
                self._engine.forget(self.source.transcript.id, place.subagent)

    def flush_all(self) -> None:
        for subagent in list(self._waiting):
            self._flush(subagent)

    def _flush(self, subagent: str) -> None:
        for place, event, result, use, model in self._waiting.pop(subagent, ()):
            tool = self._tools.tool_of(use.tool, use.input)
            output = self._tools.recorded(tool, event.text, event.failed)
            call = self._call(place, use.id, tool, output, model)
            handled = self.has_mod or use.id in self._handled or _looks_compacted(tool, event.text)
            self._handled.discard(use.id)
            tokens = self._count(event.text)
            # A Read that was folded is still remembered.
            is_allowed = not handled or tool.kind == READ
            is_allowed &= self._engine.config.flag("hook.replace_output")
            taken = self._engine.take(tool, output, call, is_allowed)
            if handled:
                savings = _Savings()
            elif output.window:
                savings = self._read_savings(taken, call, event.text, tokens)
            elif taken.texts:
                is_all = list(output.texts) == [event.text]
                before = tokens if is_all else sum(map(self._count, output.texts))
                savings = _Savings(before - sum(map(self._count, taken.texts)))
            else:
                savings = self._out_of_reach(tool, output, call, use, event.text)
            command = hints.name_of(hints.commands_in(tool.command)) if tool.kind == SHELL else ""
            names = sys.intern(command), sys.intern(os.path.basename(tool.path))
            self.outcomes[subagent].append(
                _Outcome(result, place, *names, tokens, savings, handled)
            )

    def _call(self, place: Place, call_id: str, tool: Tool, output: ToolOutput, model: str) -> Call:
        key = context_key(self.source.transcript.id, place.subagent)
        if tool.kind == SHELL:
            self._with_shell.add(place.subagent)
        is_planning = place.path in self._planning
        return Call.of(
            "replay",
            tool,
            output,
            cwd=place.cwd,
            context=key,
            call_id=call_id,
            may_cut=policy.may_cut(tool, is_planning, lambda: place.subagent in self._with_shell),
            may_fold=self._tools.MAY_FOLD,
            may_rerun=agents.is_rewritten(self.source.agent),
            again=self._engine.note_request(key, call_id, tool, place.time),
            sets_read_text=bool(self._facts),
            thins_numbers=bool(self._facts) and not self._facts.is_small_model(model),
            when=place.time,
        )

    def _read_savings(self, taken: Taken, call: Call, text: str, tokens: int) -> _Savings:
        if not (taken.texts or taken.window):
            return _Savings()
        row = taken.rows[0]
        # Older clients padded the numbers. That saving is the client's, not ours.
        whole = tokens if row.baseline == text else self._count(row.baseline)
        shown = whole if row.is_unchanged else self._count(row.shown)
        numbers = shown - self._count(row.thinned) if row.thinned else 0
        if self._engine.config.flag("mod.sparse_line_numbers"):
            return _Savings(whole - shown, line_numbers=numbers)
        return _Savings(whole - shown, sparse_line_numbers=numbers)

    def _out_of_reach(
        self, tool: Tool, output: ToolOutput, call: Call, use: ToolUse, text: str
    ) -> _Savings:
        """What the proxy could save on a failed command or a script, which no hook can change."""
        if output.is_replaceable:
            return _Savings()
        if output.exit_code:
            return _Savings(failed_commands=self._alone(tool, output, call, self._count))
        if not self._envelope or tool.kind == SHELL:
            return _Savings()
        result = ResultText(b"", use.id, text, (), [text], 0, use=Use(use.id, use.tool, use.input))
        saved = 0
        for each in self._envelope.open_up(result, [], True).outputs:
            if each.tool.kind == SHELL:
                count = self._count_quoted if each.quoted else self._count
                printed = ToolOutput([each.text], exit_code=each.exit_code)
                saved += self._alone(each.tool, printed, call, count)
        return _Savings(scripts=saved)

    def _count_quoted(self, text: str) -> int:
        return self._count(json.dumps(text, ensure_ascii=False))

    def _alone(
        self, tool: Tool, output: ToolOutput, call: Call, count: Callable[[str], int]
    ) -> int:
        """The saving without a context: the model never saw this form, so nothing folds on it."""
        output = ToolOutput(output.texts, exit_code=output.exit_code)
        if not policy.may_change(tool, output):
            return 0
        alone = Call.of(call.door, tool, output, cwd=call.cwd, may_cut=call.may_cut, when=call.time)
        alone.may_rerun = call.may_rerun
        compact = self._engine.compact(output.texts[0], alone)
        return count(output.texts[0]) - count(compact.text) if compact.changed else 0


def _looks_compacted(tool: Tool, text: str) -> bool:
    """For transcripts that have lost their hooks' rows, and for the prefix typed by the model."""
    return tool.kind != READ and bool(markers.ids_in(text) or _OUR_COMMAND.search(tool.command))


class _Deferral(NamedTuple):
    """What deferring one tool would have saved one thread on one day."""

    tool: str
    # The tool stays loaded if it was used in this span of time.
    lately: tuple[float, float]
    keys: dict[str, str]
    saved: Amount


class _PromptSavings:
    """The mod's changes to the fixed prompt: tools deferred, and a sentence on line numbers."""

    def __init__(self, config: Config, totals: Totals) -> None:
        self._config, self._totals = config, totals
        self._deferrals: list[_Deferral] = []
        self._uses: dict[str, list[float]] = defaultdict(list)

    def add(self, conversation: Conversation, thread: Thread, has_mod: bool) -> None:
        if not (facts := agents.part(conversation.agent, "prompt_savings")):
            return
        for request in thread.requests:
            for tool in facts.DEFERRED_TOOLS.keys() & request.tools:
                self._uses[tool].append(request.replied)
        if has_mod:
            return
        started = min(each.requests[0].time for each in conversation.threads)
        lately = (started - facts.LATELY_DAYS * 86400, started)
        tools = self._deferrable(thread, facts) if self._config.flag("mod.defer_tools") else {}
        sentence = facts.READ_SENTENCE_TOKENS * self._config.flag("mod.sparse_line_numbers")
        # By day: the requests, and what one of our tokens among the tools cost in them.
        days: dict[str, tuple[int, float]] = {}
        for request in (request for request in thread.requests if request.counts):
            requests, price = days.get(day := day_of(request.replied), (0, 0.0))
            days[day] = requests + 1, price + request.rates.billed_per_token * tool_price(request)
        for index, (day, (requests, price)) in enumerate(days.items()):
            keys = {"day": day, "project": conversation.project, "agent": conversation.agent}
            is_first = index == 0
            for tally in self._totals.tallies(**keys):
                tally.line_numbers.add(
                    -sentence * is_first, -sentence * requests, -sentence * price
                )
            for tool, size in tools.items():
                net = size - facts.TOKENS_PER_NAME
                saved = Amount(net * is_first, net * requests, net * price)
                for carried, dollars in _loading(thread, tool, size, day):
                    saved.add(0, -carried, -dollars)
                self._deferrals.append(_Deferral(tool, lately, keys, saved))

    def _deferrable(self, thread: Thread, facts: Any) -> dict[str, int]:
        """The tools that the mod would have taken out of this thread's requests, with sizes."""
        sizes: dict[str, int] = facts.DEFERRED_TOOLS
        if loaded := {
            p.name for p in thread.pieces if p.kind == "tool" and p.name and not p.is_deferred
        }:
            return {
                tool: sizes[tool] for tool in sizes if tool in loaded and "ToolSearch" in loaded
            }
        # Older transcripts do not show their tools. Subagents have fewer, and other models may
        # have no tool search, so those are left out.
        first = thread.requests[0]
        has_room = first.added[FIXED] > sum(sizes.values()) * first.rates.billed_per_token
        if thread.subagent or facts.is_small_model(first.metered.model) or not has_room:
            return {}
        self._totals.is_tool_size_assumed = True
        return sizes

    def book_deferred_tools(self) -> None:
        """Comes last, because transcripts are not read in the order in which they began."""
        for tool, (start, end), keys, saved in self._deferrals:
            if not any(start <= when < end for when in self._uses[tool]):
                for tally in self._totals.tallies(**keys):
                    tally.deferred_tools.add(saved.tokens, saved.carried_tokens, saved.dollars)


def _loading(thread: Thread, tool: str, size: int, day: str) -> Iterator[tuple[float, float]]:
    """The tokens and dollars of the ToolSearch before a tool's first call, if that was this day."""
    for index, request in enumerate(thread.requests):
        if tool in request.tools:
            if day_of(request.replied) == day:
                rates, price = request.rates, token_prices(thread).fixed[index]
                search = request.prompt * rates.cache_read + _SEARCH_TOKENS * rates.output
                added = size + _SEARCH_TOKENS
                yield added * price.requests, search + added * rates.billed_per_token * price.whole
            return


class Player:
    """Goes once the command calls `replay`."""

    def __init__(self, config: Config, counter: Counter, sources: Sources) -> None:
        self.totals = replay(sources, config, counter)

    def play(self, source: Source) -> None:
        pass
