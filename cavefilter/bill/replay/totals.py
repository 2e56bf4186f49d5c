"""What a replay adds up, and its JSON form."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from cavefilter.bill.conversation import Conversation
from cavefilter.bill.guesses import Guesses
from cavefilter.bill.sources import Sources
from cavefilter.model.prices import Prices
from cavefilter.model.usage import Usage
from cavefilter.report.figures import share
from cavefilter.report.selection import Selection
from cavefilter.report.tokens import ENCODING

FORMAT_VERSION = 1
GROUPS = ("tool", "command", "day", "project", "agent")
_LARGEST_KEPT = 10


@dataclass(slots=True)
class Amount:
    # When first shown.
    tokens: int = 0
    # Summed over every request that carried them.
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


class Output(NamedTuple):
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
    usage: Counter[str] = field(default_factory=Counter)
    costs: dict[str, float] = field(default_factory=lambda: dict.fromkeys(Usage._fields, 0.0))
    search_dollars: float = 0
    agent_spend: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    project_spend: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    guesses: Guesses = field(default_factory=Guesses)
    total: Tally = field(default_factory=Tally)
    groups: dict[str, dict[str, Tally]] = field(
        default_factory=lambda: {group: defaultdict(Tally) for group in GROUPS}
    )
    # What could be saved on top.
    failed_commands: Amount = field(default_factory=Amount)
    scripts: Amount = field(default_factory=Amount)
    sparse_line_numbers: Amount = field(default_factory=Amount)
    clear_stale: Amount = field(default_factory=Amount)
    # A transcript did not show its tools, so it was taken to have today's.
    is_tool_size_assumed: bool = False
    _largest: list[Output] = field(default_factory=list)

    @property
    def spend(self) -> float:
        return sum(self.costs.values()) + self.search_dollars

    @property
    def largest(self) -> list[Output]:
        return sorted(self._largest, reverse=True)

    @property
    def selection(self) -> Selection:
        return self.sources.selection

    def add_spend(self, conversation: Conversation, prices: Prices) -> None:
        self.compactions += conversation.compactions
        active = [t for t in conversation.threads if any(r.counts for r in t.requests)]
        self.subagents += sum(bool(thread.subagent) for thread in active)
        for request in conversation.counted():
            self.requests += 1
            self.agent_spend[conversation.agent] += request.dollars
            self.project_spend[conversation.project] += request.dollars
            for metered in (request.metered, *request.extras):
                rates = prices.of(metered, request.replied)
                self.usage.update(metered.usage._asdict())
                for kind, cost in rates.costs(metered.usage).items():
                    self.costs[kind] += cost
                self.search_dollars += metered.searches * rates.search
                self.guesses.add(metered, rates)

    def tallies(self, **keys: str) -> list[Tally]:
        """The total, and the row with this key in each of these groups."""
        return [self.total, *(self.groups[group][key] for group, key in keys.items())]

    def note_uncompacted(self, output: Output) -> None:
        heapq.heappush(self._largest, output)
        if len(self._largest) > _LARGEST_KEPT:
            heapq.heappop(self._largest)

    def ranked(self, group: str) -> list[tuple[str, Tally]]:
        """Days in order; anything else by cost."""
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
