"""Adds conversations up into the totals and tables of `bill`, and gives them as JSON."""

import bisect
import operator
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from cavefilter.bill import steps
from cavefilter.bill.conversation import (
    LABELS,
    MISS,
    UNKNOWN,
    Conversation,
    Thread,
    costs_by_part,
    miss_cost,
    summary_cost,
    token_prices,
)
from cavefilter.bill.inventory import Inventory
from cavefilter.bill.savings import Savings
from cavefilter.bill.sources import GuessedPrices, Sources
from cavefilter.bill.tune import Tuner, Workload
from cavefilter.config import Config
from cavefilter.model.prices import Prices, Usage
from cavefilter.report.figures import share
from cavefilter.report.selection import day_of, iso_time
from cavefilter.report.view import Point

FORMAT_VERSION = 1
PERIODS = ("day", "week", "month")
GROUPS = (*PERIODS, "project", "conversation", "model", "agent", "block")
# A block is the period of a subscription's usage limit. It starts on the hour of its first request.
BLOCK_SECONDS = 5 * 3600
# The ranges of context size, by their names in the JSON, and the boundaries between them.
BANDS, _BAND_EDGES = ("under_100k", "100k_to_200k", "over_200k"), (100_000, 200_000)
_CHARTS = 6
# A step that saves less than this share of the bill is not worth the reader's time.
_SMALLEST_STEP = 0.001


class Spend(NamedTuple):
    requests: int = 0
    dollars: float = 0
    usage: Usage = Usage()

    @classmethod
    def of(cls, spends: Iterable[tuple[int, float, Usage]]) -> "Spend":
        counts, costs, usages = zip(cls(), *spends, strict=True)
        return cls(sum(counts), sum(costs), Usage(*map(sum, zip(*usages, strict=True))))

    def as_json(self, total: float) -> dict[str, Any]:
        return {
            "requests": self.requests,
            "dollars": round(self.dollars, 6),
            "share": share(self.dollars, total),
            **{f"{kind}_tokens": count for kind, count in self.usage._asdict().items()},
        }


class Cell(NamedTuple):
    """The sum of requests that share a row in every table. Tables are made by adding cells up."""

    hour: int
    day: str
    model: str
    band: str
    agent: str
    project: str
    conversation: str
    is_subagent: bool
    spend: Spend

    @property
    def week(self) -> str:
        return "{}-W{:02}".format(*date.fromisoformat(self.day).isocalendar()[:2])

    @property
    def month(self) -> str:
        return self.day[:7]


def spend_by(group: str, cells: Iterable[Cell]) -> dict[str, Spend]:
    """Add cells up by one of their fields. Periods come in order, and anything else by cost."""
    found = defaultdict(list)
    for cell in cells:
        found[getattr(cell, group)].append(cell.spend)
    rows = [(key, Spend.of(found[key])) for key in sorted(found)]
    return dict(rows if group in PERIODS else sorted(rows, key=lambda row: -row[1].dollars))


class ConversationInfo(NamedTuple):
    """What the reports show to identify a conversation."""

    project: str
    started: float
    path: str
    largest_context: int
    # Its title or first prompt. Empty where it has none, or the report is for sharing.
    title: str


class Block(NamedTuple):
    """What one agent spent in the five hours of a subscription's limit."""

    start: int
    agent: str
    spend: Spend
    conversations: int
    dearest_conversation: str
    dearest_dollars: float


class Statement:
    """The bill. It is given each conversation once, and keeps only sums."""

    def __init__(
        self, sources: Sources, prices: Prices, savings: Savings, config: Config, titles: bool
    ) -> None:
        self.sources, self.prices, self.savings, self._has_titles = sources, prices, savings, titles
        self.cells: list[Cell] = []
        self.conversations: dict[str, ConversationInfo] = {}
        self.compactions = 0
        # Spend that is not in the total, because the transcripts do not log it.
        self.unlogged = {"output": 0.0, "requests": 0.0}
        # How many conversations started subagents whose transcripts are all missing.
        self.lacking_subagents = 0
        # The cost, id and chart points of the most expensive conversations.
        self.charts: list[tuple[float, str, list[Point]]] = []
        self.guesses, self.inventory = GuessedPrices(), Inventory(prices.billed_per_token)
        self.comparison, self._workload = steps.Comparison(), Workload(prices, config)
        self._cold_returns: dict[str, list[float]] = defaultdict(list)
        # Dollars by part, for each agent and project.
        self._parts: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)

    def add(self, conversation: Conversation) -> None:
        costs = self._parts[conversation.agent, conversation.project]
        # Subagents go first, to claim their rows of the history. Their calls happen during one call
        # of the main thread, which would otherwise claim those rows.
        for thread in sorted(conversation.threads, key=lambda thread: not thread.subagent):
            if any(request.is_counted for request in thread.requests):
                for part, dollars in costs_by_part(thread).items():
                    costs[part] = costs.get(part, 0) + dollars
                carried = token_prices(thread)
                self.savings.add(conversation, thread, carried)
                self.inventory.add(conversation, thread, carried)
                self.comparison.add(conversation, thread)
                self._cold_returns[conversation.agent] += steps.cold_returns(thread)
                self._add_cells(conversation, thread)
        self._add_unlogged(conversation)
        self._add_info_and_chart(conversation)
        self.compactions += conversation.compactions
        self._workload.add(conversation)

    def _add_cells(self, conversation: Conversation, thread: Thread) -> None:
        alike: dict[tuple[int, str, str, str], list[tuple[int, float, Usage]]] = defaultdict(list)
        for request in (request for request in thread.requests if request.is_counted):
            hour, day = int(request.replied // 3600) * 3600, day_of(request.replied)
            band, own = BANDS[bisect.bisect(_BAND_EDGES, request.prompt)], request.dollars
            for extra in request.extras:
                rates = self.prices.of(extra, request.replied)
                own -= (cost := rates.cost(extra.usage, extra.searches))
                alike[hour, day, extra.model, band].append((0, cost, extra.usage))
                self.guesses.add(extra, rates)
            alike[hour, day, request.metered.model, band].append((1, own, request.usage))
            self.guesses.add(request.metered, request.rates)
        whose = (conversation.agent, conversation.project, conversation.id, bool(thread.subagent))
        self.cells += [Cell(*key, *whose, Spend.of(rows)) for key, rows in alike.items()]

    def _add_unlogged(self, conversation: Conversation) -> None:
        """Estimate what the conversation cost beyond the usage in its transcript."""
        output = summaries = logged = 0.0
        is_comparable = not self.prices.are_own
        for thread in conversation.threads:
            for before, request in zip([None, *thread.requests], thread.requests, strict=False):
                logged += request.dollars
                is_comparable &= request.is_counted
                if request.is_counted:
                    output += request.unlogged_output * request.rates.output
                    if request.compaction and before and not request.compaction.is_logged:
                        summaries += summary_cost(before, request)
        if is_comparable and conversation.client_dollars is not None:
            # The client's own total has everything, unless the conversation went on after it.
            output = min(output, beyond := max(0, conversation.client_dollars - logged))
            summaries = beyond - output if beyond else summaries
        elif not any(thread.subagent for thread in conversation.threads):
            self.lacking_subagents += any(kind == "agent" for kind, _ in conversation.used)
        self.unlogged["output"] += output
        self.unlogged["requests"] += summaries

    def _add_info_and_chart(self, conversation: Conversation) -> None:
        counted = list(conversation.counted())
        started, largest = min(r.time for r in counted), max(r.prompt for r in counted)
        title = conversation.title if self._has_titles else ""
        info = ConversationInfo(conversation.project, started, conversation.path, largest, title)
        self.conversations[conversation.id] = info
        dollars = sum(request.dollars for request in counted)
        main = min(conversation.threads, key=lambda each: (each.subagent, each.is_averaged))
        if main.is_averaged or (len(self.charts) == _CHARTS and dollars <= self.charts[-1][0]):
            return
        points = [
            Point(r.time, r.prompt, False, LABELS[MISS + r.miss], miss_cost(r))
            if r.miss
            else Point(r.time, r.prompt, bool(r.compaction))
            for r in main.requests
            if r.is_counted
        ]
        if len(points) > 1:
            self.charts.append((dollars, conversation.id, points))
            self.charts = sorted(self.charts, reverse=True)[:_CHARTS]

    @cached_property
    def total(self) -> Spend:
        return Spend.of(cell.spend for cell in self.cells)

    @property
    def subagents(self) -> Spend:
        return Spend.of(cell.spend for cell in self.cells if cell.is_subagent)

    def by(self, group: str) -> dict[str, Spend]:
        empty = dict.fromkeys(BANDS, Spend()) if group == "band" else {}
        return empty | spend_by(group, self.cells)

    def blocks(self) -> list[Block]:
        """Return the five-hour blocks in order. Each agent has a plan of its own."""
        starts: dict[str, int] = {}
        found = defaultdict(list)
        for cell in sorted(self.cells, key=operator.attrgetter("hour", "agent")):
            if cell.hour >= starts.setdefault(cell.agent, cell.hour) + BLOCK_SECONDS:
                starts[cell.agent] = cell.hour
            found[starts[cell.agent], cell.agent].append(cell)
        blocks = []
        for (start, agent), cells in found.items():
            keys, spends = zip(*spend_by("conversation", cells).items(), strict=True)
            dearest = (keys[0], spends[0].dollars)
            blocks.append(Block(start, agent, Spend.of(spends), len(keys), *dearest))
        return blocks

    def parts(self) -> dict[str, float]:
        """Return dollars by part, dearest first, rounded so that they add up to the total."""
        added: dict[str, float] = defaultdict(float)
        for costs in self._parts.values():
            for part, dollars in costs.items():
                added[part] += dollars
        ranked = sorted(added.items(), key=lambda item: (-item[1], item[0]))
        rounded = {part: round(dollars, 6) for part, dollars in ranked if round(dollars, 6)}
        if rounded:
            rounding = round(self.total.dollars, 6) - sum(rounded.values())
            rounded[ranked[0][0]] = round(rounded[ranked[0][0]] + rounding, 6)
        rounded.setdefault(UNKNOWN, 0.0)
        return rounded

    @cached_property
    def recommended(self) -> list[steps.Step]:
        """The steps that would lower the bill, best first."""
        spend = self.total.dollars
        found = [
            *steps.init_steps(self._parts),
            *steps.fixed_prompt_steps(self.inventory.items()),
            *steps.fresh_start_steps(self._cold_returns),
        ]
        found = [step._replace(share=step.dollars / spend) for step in found if spend]
        found += steps.tune_steps(Tuner(self._workload), spend)
        return sorted((s for s in found if s.share > _SMALLEST_STEP), key=lambda s: -s.share)

    def table(self, group: str) -> tuple[list[str], list[list[object]]]:
        """Return the columns and rows of a table, as CSV and JSON have them."""
        total, figures = self.total.dollars, [*Spend().as_json(0)]
        rows: list[list[object]] = []
        if group == "block":
            for start, agent, spend, count, key, cost in self.blocks():
                span = (iso_time(start), iso_time(start + BLOCK_SECONDS), agent)
                dearest = (key, round(cost, 6), self.conversations[key].title)
                rows.append([*span, *spend.as_json(total).values(), count, *dearest])
            return [group, "end", "agent", *figures, *Block._fields[3:], "dearest_title"], rows
        rows = [[key, *spend.as_json(total).values()] for key, spend in self.by(group).items()]
        if group != "conversation":
            return [group, *figures], rows
        for row in rows:
            project, started, path, largest, title = self.conversations[str(row[0])]
            row[1:] = [project, iso_time(started), path, largest, *row[1:], title]
        return [group, *ConversationInfo._fields[:-1], *figures, "title"], rows

    def as_json(self) -> dict[str, Any]:
        total, reading = self.total.dollars, self.sources.reading
        tables = {f"{group}s": self.table(group) for group in GROUPS}
        return {
            "version": FORMAT_VERSION,
            **self.sources.selection.as_json(),
            "dollars": round(total, 6),
            "requests": self.total.requests,
            "compactions": self.compactions,
            "tokens": self.total.usage._asdict(),
            "parts": self.parts(),
            "context_sizes": {key: spend.as_json(total) for key, spend in self.by("band").items()},
            "subagents": self.subagents.as_json(total),
            "unlogged": {kind: round(dollars, 6) for kind, dollars in self.unlogged.items()},
            "conversations_lacking_subagents": self.lacking_subagents,
            "saved": self.savings.as_json(total),
            "steps": [
                {**step._asdict(), "dollars": round(step.dollars, 6), "share": round(step.share, 6)}
                for step in self.recommended
            ],
            "tuned": self.comparison.as_json(),
            "fixed_prompt": {
                "median_tokens": self.inventory.typical_size,
                "items": [item.as_json() for item in self.inventory.items()],
            },
            "estimated": ["parts", "unlogged", "saved", "steps", "fixed_prompt"],
            "prices": {"checked": self.prices.checked, "own": self.prices.are_own},
            **self.guesses.as_json(),
            **{
                name: [dict(zip(columns, row, strict=True)) for row in rows]
                for name, (columns, rows) in tables.items()
            },
            "lines": asdict(reading.lines),
            "unreadable": reading.unreadable,
            "uncounted": self.sources.uncounted(),
        }
