"""Adds up what a default install would have saved on past conversations, for `replay`.

A `Player` listens while `assemble` reads a conversation. The tokens that it takes out of a result
are priced in the same way as `bill` prices that result.
"""

import heapq
import tempfile
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from cavefilter import agents
from cavefilter.bill.assembly import assemble
from cavefilter.bill.conversation import (
    FIXED,
    RESULTS,
    Conversation,
    Price,
    Thread,
    token_prices,
    tool_token_price,
)
from cavefilter.bill.player import Player, ReplayedResult
from cavefilter.bill.sources import GuessedPrices, Sources
from cavefilter.config import Config
from cavefilter.engine.core import Engine
from cavefilter.model.prices import Prices, Usage
from cavefilter.report.figures import share
from cavefilter.report.selection import day_of
from cavefilter.report.tokens import ENCODING, TokenCounter

FORMAT_VERSION = 1
GROUPS = ("tool", "command", "day", "project", "agent")
_LARGEST_KEPT = 10
_OVERRIDES = {"history.enabled": False, "repeats.back_off": False}


@dataclass(slots=True)
class Amount:
    # Each token counted once.
    tokens: int = 0
    # Each token counted once for every request that carried it.
    carried_tokens: float = 0
    dollars: float = 0

    def add(self, tokens: int, carried_tokens: float, dollars: float) -> None:
        self.tokens += tokens
        self.carried_tokens += carried_tokens
        self.dollars += dollars

    def as_json(self, spend: float) -> dict[str, Any]:
        return {
            "tokens": self.tokens,
            "carried_tokens": round(self.carried_tokens),
            "dollars": round(self.dollars, 6),
            "spend_share": share(self.dollars, spend),
        }


@dataclass(slots=True)
class Tally:
    """What some tool results cost, and the three savings, each net of what it adds."""

    results: int = 0
    shown: Amount = field(default_factory=Amount)
    # By filters, folds and deltas.
    saved: Amount = field(default_factory=Amount)
    line_numbers: Amount = field(default_factory=Amount)
    deferred_tools: Amount = field(default_factory=Amount)

    @property
    def dollars_saved(self) -> float:
        return self.saved.dollars + self.line_numbers.dollars + self.deferred_tools.dollars

    def as_json(self, spend: float) -> dict[str, Any]:
        names = ("shown", "saved", "line_numbers", "deferred_tools")
        return {"results": self.results} | {n: getattr(self, n).as_json(spend) for n in names}


class Uncompacted(NamedTuple):
    """A result that nothing compacted, and its place in a transcript."""

    tokens: int
    name: str
    path: str
    line: int


@dataclass
class Totals:
    estimated: bool
    sources: Sources
    files: int = 0
    requests: int = 0
    compactions: int = 0
    subagents: int = 0
    already_compacted: int = 0
    # Tokens and dollars by the names of Usage's fields.
    usage: dict[str, int] = field(default_factory=lambda: dict.fromkeys(Usage._fields, 0))
    costs: dict[str, float] = field(default_factory=lambda: dict.fromkeys(Usage._fields, 0.0))
    search_dollars: float = 0
    agent_spend: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    project_spend: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    guesses: GuessedPrices = field(default_factory=GuessedPrices)
    total: Tally = field(default_factory=Tally)
    groups: dict[str, dict[str, Tally]] = field(
        default_factory=lambda: {group: defaultdict(Tally) for group in GROUPS}
    )
    # What the proxy could save in addition.
    failed_commands: Amount = field(default_factory=Amount)
    scripts: Amount = field(default_factory=Amount)
    sparse_line_numbers: Amount = field(default_factory=Amount)
    # A transcript did not show its tools, so it was taken to have today's.
    is_tool_size_assumed: bool = False
    _largest: list[Uncompacted] = field(default_factory=list)

    @property
    def spend(self) -> float:
        return sum(self.costs.values()) + self.search_dollars

    @property
    def largest(self) -> list[Uncompacted]:
        return sorted(self._largest, reverse=True)

    def add_spend(self, conversation: Conversation, prices: Prices) -> None:
        self.compactions += conversation.compactions
        active = [t for t in conversation.threads if any(r.is_counted for r in t.requests)]
        self.subagents += sum(bool(thread.subagent) for thread in active)
        for request in conversation.counted():
            self.requests += 1
            self.agent_spend[conversation.agent] += request.dollars
            self.project_spend[conversation.project] += request.dollars
            for metered in (request.metered, *request.extras):
                rates = prices.of(metered, request.replied)
                for kind, cost in rates.costs(metered.usage).items():
                    self.usage[kind] += getattr(metered.usage, kind)
                    self.costs[kind] += cost
                self.search_dollars += metered.searches * rates.search
                self.guesses.add(metered, rates)

    def tallies(self, **keys: str) -> list[Tally]:
        """Return the tallies to add to: the total, and the row with the given key in each group."""
        return [self.total, *(self.groups[group][key] for group, key in keys.items())]

    def note_uncompacted(self, output: Uncompacted) -> None:
        heapq.heappush(self._largest, output)
        if len(self._largest) > _LARGEST_KEPT:
            heapq.heappop(self._largest)

    def ranked(self, group: str) -> list[tuple[str, Tally]]:
        """Return days in order, and any other group by cost."""
        idle = {agent: Tally() for agent in self.agent_spend} if group == "agent" else {}
        rows = sorted((idle | self.groups[group]).items())
        if group != "day":
            rows.sort(key=lambda row: (-row[1].shown.dollars, -row[1].shown.tokens))
        return rows

    def as_json(self) -> dict[str, Any]:
        spend = self.spend
        groups = {
            f"{group}s": [{group: key, **tally.as_json(spend)} for key, tally in self.ranked(group)]
            for group in GROUPS
        }
        for row in groups["agents"]:
            row["dollars"] = round(self.agent_spend.get(row["agent"], 0), 6)
        usage = {
            kind: {"tokens": self.usage[kind], "dollars": round(cost, 6)}
            for kind, cost in self.costs.items()
        }
        return {
            "version": FORMAT_VERSION,
            **self.sources.selection.as_json(),
            "tokenizer": "estimate" if self.estimated else ENCODING,
            "files": self.files,
            "unreadable": self.sources.reading.unreadable,
            "lines": asdict(self.sources.reading.lines),
            "requests": self.requests,
            "subagents": self.subagents,
            "compactions": self.compactions,
            "already_compacted": self.already_compacted,
            "dollars": round(spend, 6),
            "usage": usage,
            "search_dollars": round(self.search_dollars, 6),
            **self.guesses.as_json(),
            "uncounted": self.sources.uncounted(),
            "saved": {
                "dollars": round(self.total.dollars_saved, 6),
                "share": share(self.total.dollars_saved, spend),
                "filters": round(self.total.saved.dollars, 6),
                "line_numbers": round(self.total.line_numbers.dollars, 6),
                "deferred_tools": round(self.total.deferred_tools.dollars, 6),
                "tools_assumed": self.is_tool_size_assumed,
            },
            "total": self.total.as_json(spend),
            **groups,
            "estimates": {
                "failed_commands": self.failed_commands.as_json(spend),
                "scripts": self.scripts.as_json(spend),
                "sparse_line_numbers": self.sparse_line_numbers.as_json(spend),
            },
            "largest_uncompacted": [output._asdict() for output in self.largest],
        }


def replay(sources: Sources, config: Config, counter: TokenCounter) -> Totals:
    """Raises OSError if no temporary folder can be used."""
    prices, totals = Prices(config.values), Totals(counter.estimated, sources)
    replay_config, prompts = Config({**config.values, **_OVERRIDES}), _PromptSavings(config, totals)
    for source in sources:
        # A new store for each conversation keeps the disk space bounded.
        with tempfile.TemporaryDirectory(prefix="cavefilter-replay-") as root:
            player = Player(source, Engine(replay_config, root), counter.count)
            conversation = assemble(source, sources, prices, player.on_event)
            player.finish()
        if conversation:
            totals.add_spend(conversation, prices)
            totals.files += len(player.files)
            for thread in (thread for thread in conversation.threads if not thread.is_averaged):
                _add_results(totals, conversation, thread, player.results[thread.subagent])
                prompts.add(conversation, thread, player.has_mod)
    prompts.add_deferred_tools()
    return totals


def _add_results(
    totals: Totals, conversation: Conversation, thread: Thread, results: list[ReplayedResult]
) -> None:
    """Add a thread's results. One from before --since is priced too, if later requests carry it."""
    prices = token_prices(thread).history
    for result, place, command, file, tokens, savings, was_handled in results:
        price = Price(0, 0, 0) if result.request is None else prices[result.request]
        if not (result.is_counted or price.requests):
            continue
        tool = result.part.removeprefix(RESULTS)
        day = day_of(max(place.time, totals.sources.selection.since or 0))
        keys = {"tool": tool, "day": day, "project": conversation.project}
        keys |= {"agent": conversation.agent} | ({"command": command} if command else {})
        # The dollars per token that we count, scaled to the tokens that were billed for this
        # result.
        per_token = result.text_tokens / (tokens or 1) * price.whole
        amounts = [(n * result.is_counted, n * price.requests, n * per_token) for n in savings]
        filters, line_numbers, *further = amounts
        cost = result.tokens * price.carrying
        for tally in totals.tallies(**keys):
            tally.results += result.is_counted
            tally.shown.add(tokens * result.is_counted, tokens * price.requests, cost)
            tally.saved.add(*filters)
            tally.line_numbers.add(*line_numbers)
        estimates = (totals.failed_commands, totals.scripts, totals.sparse_line_numbers)
        for estimate, amount in zip(estimates, further, strict=True):
            estimate.add(*amount)
        totals.already_compacted += was_handled and result.is_counted
        if tokens and result.is_counted and not (was_handled or savings.filters):
            name = command or f"{tool} {file}".rstrip()
            totals.note_uncompacted(Uncompacted(tokens, name, place.path, place.line))


class _Deferral(NamedTuple):
    """What deferring one tool would have saved one thread on one day."""

    tool: str
    # The mod would not defer the tool if it was used in this span of time.
    recent_span: tuple[float, float]
    keys: dict[str, str]
    saved: Amount


class _PromptSavings:
    """Prices the mod's changes to the fixed prompt: deferred tools, and its note on Read."""

    def __init__(self, config: Config, totals: Totals) -> None:
        self._config, self._totals = config, totals
        self._deferrals: list[_Deferral] = []
        self._uses: dict[str, list[float]] = defaultdict(list)

    def add(self, conversation: Conversation, thread: Thread, has_mod: bool) -> None:
        if not (mod := agents.part(conversation.agent, "prompt_savings")):
            return
        for request in thread.requests:
            for tool in mod.DEFERRED_TOOLS.keys() & request.tools:
                self._uses[tool].append(request.replied)
        if has_mod:
            return
        started = min(each.requests[0].time for each in conversation.threads)
        recent_span = (started - mod.LATELY_DAYS * 86400, started)
        tools = self._deferrable(thread, mod) if self._config.flag("mod.defer_tools") else {}
        sentence = mod.READ_SENTENCE_TOKENS * self._config.flag("mod.sparse_line_numbers")
        # By day: the number of requests, and the sum of their `tool_token_price`.
        days: dict[str, tuple[int, float]] = {}
        for request in (request for request in thread.requests if request.is_counted):
            requests, price = days.get(day := day_of(request.replied), (0, 0.0))
            days[day] = requests + 1, price + tool_token_price(request)
        for index, (day, (requests, price)) in enumerate(days.items()):
            keys = {"day": day, "project": conversation.project, "agent": conversation.agent}
            for tally in self._totals.tallies(**keys):
                tally.line_numbers.add(0, -sentence * requests, -sentence * price)
            for tool, size in tools.items():
                net = size - mod.TOKENS_PER_NAME
                carried, dollars = _loading_cost(thread, tool, day, mod)
                saved = Amount(net * (index == 0), net * requests - carried, net * price - dollars)
                self._deferrals.append(_Deferral(tool, recent_span, keys, saved))

    def _deferrable(self, thread: Thread, mod: Any) -> dict[str, int]:
        """The tools that the mod would have taken out of this thread's requests, with sizes."""
        shown = [piece for piece in thread.pieces if piece.kind == "tool" and piece.name]
        deferred = {piece.name for piece in shown if piece.is_deferred}
        sizes = {tool: size for tool, size in mod.DEFERRED_TOOLS.items() if tool not in deferred}
        if loaded := {piece.name for piece in shown} - deferred:
            has_search = "ToolSearch" in loaded
            return {tool: size for tool, size in sizes.items() if has_search and tool in loaded}
        # Older transcripts do not show their tools. Subagents have fewer, and other models may
        # have no tool search, so those are left out.
        first = thread.requests[0]
        has_room = first.added[FIXED] > sum(sizes.values()) * first.rates.billed_per_token
        if thread.subagent or mod.is_small_model(first.metered.model) or not has_room:
            return {}
        self._totals.is_tool_size_assumed = True
        return sizes

    def add_deferred_tools(self) -> None:
        """Call this last: whether a tool was used recently is known only once all is read."""
        for tool, (start, end), keys, saved in self._deferrals:
            if not any(start <= when < end for when in self._uses[tool]):
                for tally in self._totals.tallies(**keys):
                    tally.deferred_tools.add(saved.tokens, saved.carried_tokens, saved.dollars)


def _loading_cost(thread: Thread, tool: str, day: str, mod: Any) -> tuple[float, float]:
    """Return the carried tokens and dollars of loading a tool, if it was first called that day."""
    index = next((at for at, each in enumerate(thread.requests) if tool in each.tools), None)
    if index is None or day_of((request := thread.requests[index]).replied) != day:
        return 0, 0
    rates, price = request.rates, token_prices(thread).fixed[index]
    search = request.prompt * rates.cache_read + mod.TOOL_SEARCH_TOKENS * rates.output
    added = mod.DEFERRED_TOOLS[tool] + mod.TOOL_SEARCH_TOKENS
    return added * price.requests, search + added * rates.billed_per_token * price.whole
