"""What a bill adds up, and its JSON form."""

import heapq
import operator
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from cavefilter.bill import parts, steps, tune_view
from cavefilter.bill.conversation import UNKNOWN, Conversation, Thread
from cavefilter.bill.inventory import Inventory
from cavefilter.bill.savings import Savings
from cavefilter.bill.sources import Guesses, Sources
from cavefilter.bill.tune import Comparison, Outlook, Workload
from cavefilter.config import Config
from cavefilter.model.prices import Prices
from cavefilter.model.usage import Usage
from cavefilter.report.figures import share
from cavefilter.report.selection import day_of, iso_time
from cavefilter.report.view import Moment

FORMAT_VERSION = 1
GROUPS = ("day", "week", "month", "project", "conversation", "model", "agent")
PERIODS = GROUPS[:3]
# A subscription's limit is for this long, from the start of the hour of the first request.
BLOCK_HOURS = 5
# The bands of context size, each by its name in the JSON and the size where it ends.
BANDS = {"under_100k": 100_000, "100k_to_200k": 200_000, "over_200k": float("inf")}
_DEAREST_KEPT = 6
# A step that saves less than this share of the bill is not worth the reader's time.
_SMALLEST_STEP = 0.001


@dataclass(slots=True)
class Tally:
    requests: int = 0
    dollars: float = 0
    # In the order of Usage's fields.
    tokens: list[int] = field(default_factory=lambda: [0] * len(Usage._fields))

    @property
    def usage(self) -> Usage:
        return Usage(*self.tokens)

    def add(self, requests: int, dollars: float, usage: Usage) -> None:
        self.requests += requests
        self.dollars += dollars
        self.tokens = list(map(operator.add, self.tokens, usage))

    def as_json(self, spend: float) -> dict[str, Any]:
        return {
            "requests": self.requests,
            "dollars": round(self.dollars, 6),
            "share": share(self.dollars, spend),
            **{f"{kind}_tokens": count for kind, count in self.usage._asdict().items()},
        }


class Heading(NamedTuple):
    """What tells one conversation from another."""

    project: str
    started: float
    path: str
    largest_context: int
    # Its title or first prompt. Empty where it has none, or the report is for sharing.
    title: str


@dataclass(slots=True)
class Block:
    """What one agent spent in one hour, or in the five hours of a subscription's limit."""

    agent: str
    start: int
    tally: Tally = field(default_factory=Tally)
    # Dollars by conversation.
    conversations: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def end(self) -> int:
        return self.start + BLOCK_HOURS * 3600

    @property
    def dearest(self) -> tuple[str, float]:
        return max(self.conversations.items(), key=lambda item: item[1])


class Course(NamedTuple):
    """How the context of one conversation's main thread grew."""

    dollars: float
    id: str
    moments: list[Moment]


class Statement:
    """Sees each conversation once, and keeps only sums."""

    def __init__(
        self, sources: Sources, prices: Prices, savings: Savings, config: Config, titles: bool
    ) -> None:
        self.sources, self.prices, self.savings = sources, prices, savings
        self.total, self.subagents = Tally(), Tally()
        self.groups: dict[str, dict[str, Tally]] = {group: defaultdict(Tally) for group in GROUPS}
        self.bands = {band: Tally() for band in BANDS}
        self.headings: dict[str, Heading] = {}
        self.compactions = 0
        # Spend that is not in the total, because the transcripts do not log it.
        self.unlogged = {"output": 0.0, "requests": 0.0}
        # Conversations that started subagents, and have the transcript of none.
        self.lacking_subagents = 0
        self.guesses = Guesses()
        self.inventory = Inventory(prices.billed_per_token)
        self.dearest: list[Course] = []
        self.comparison = Comparison()
        self._workload, self._cold_returns = Workload(prices, config), steps.ColdReturns()
        self._has_titles = titles
        # By agent and project.
        self._parts: dict[tuple[str, str], dict[str, float]] = {}
        self._hours: dict[tuple[int, str], Block] = {}

    def add(self, conversation: Conversation) -> None:
        costs = self._parts.setdefault((conversation.agent, conversation.project), {})
        # Subagents first: their tools run while the main thread waits for one of its own.
        for thread in sorted(conversation.threads, key=lambda thread: not thread.subagent):
            if any(request.counts for request in thread.requests):
                for part, dollars in parts.parts_of(thread).items():
                    costs[part] = costs.get(part, 0) + dollars
                token_prices = parts.token_prices(thread)
                self.savings.add(conversation, thread, token_prices)
                self.inventory.add(conversation, thread, token_prices)
                self._tally(conversation, thread)
        self._note_unlogged(conversation)
        self._note_course(conversation)
        self.compactions += conversation.compactions
        self.comparison.add(conversation)
        self._workload.add(conversation)
        self._cold_returns.add(conversation)

    def _tally(self, conversation: Conversation, thread: Thread) -> None:
        # Requests that fall in the same row of every table are added up first.
        alike: dict[tuple[int, str, str, str], list[tuple[int, float, Usage]]] = defaultdict(list)
        for request in thread.requests:
            if not request.counts:
                continue
            hour, day = int(request.replied // 3600), day_of(request.replied)
            prompt, own = request.prompt, request.dollars
            band = next(band for band, end in BANDS.items() if prompt < end)
            for extra in request.extras:
                rates = self.prices.of(extra, request.replied)
                own -= (cost := rates.cost(extra.usage, extra.searches))
                alike[hour, day, extra.model, band].append((0, cost, extra.usage))
                self.guesses.add(extra, rates)
            alike[hour, day, request.metered.model, band].append((1, own, request.usage))
            self.guesses.add(request.metered, request.rates)
        agent = conversation.agent
        for (hour, day, model, band), rows in alike.items():
            counts, costs, usages = zip(*rows, strict=True)
            requests, dollars = sum(counts), sum(costs)
            usage = Usage(*map(sum, zip(*usages, strict=True)))
            week = "{}-W{:02}".format(*date.fromisoformat(day).isocalendar()[:2])
            keys = (day, week, day[:7], conversation.project, conversation.id, model, agent)
            block = self._hours.setdefault((hour, agent), Block(agent, hour * 3600))
            block.conversations[conversation.id] += dollars
            tallies = [self.groups[group][key] for group, key in zip(GROUPS, keys, strict=True)]
            tallies += [self.total, self.bands[band], block.tally]
            for tally in [*tallies, self.subagents] if thread.subagent else tallies:
                tally.add(requests, dollars, usage)

    def _note_unlogged(self, conversation: Conversation) -> None:
        output = summaries = logged = 0.0
        is_whole = not self.prices.are_own
        for thread in conversation.threads:
            for before, request in zip([None, *thread.requests], thread.requests, strict=False):
                logged += request.dollars
                is_whole &= request.counts
                if request.counts:
                    output += request.unlogged_output * request.rates.output
                    if request.compaction and before and not request.compaction.is_logged:
                        summaries += parts.summary_cost(before, request)
        if is_whole and conversation.reckoned is not None:
            # The client's own total has everything, unless the conversation went on after it.
            output = min(output, beyond := max(0, conversation.reckoned - logged))
            summaries = beyond - output if beyond else summaries
        elif not any(thread.subagent for thread in conversation.threads):
            self.lacking_subagents += any(kind == "agent" for kind, _ in conversation.used)
        self.unlogged["output"] += output
        self.unlogged["requests"] += summaries

    def _note_course(self, conversation: Conversation) -> None:
        counted = list(conversation.counted())
        started, largest = min(r.time for r in counted), max(r.prompt for r in counted)
        title = conversation.title if self._has_titles else ""
        heading = Heading(conversation.project, started, conversation.path, largest, title)
        self.headings[conversation.id] = heading
        dollars = sum(request.dollars for request in counted)
        if len(self.dearest) == _DEAREST_KEPT and dollars <= self.dearest[0].dollars:
            return
        main = min(conversation.threads, key=lambda each: (each.subagent, each.is_averaged))
        moments = [
            Moment(
                r.time,
                r.prompt,
                miss=parts.LABELS[parts.MISS + r.miss],
                miss_dollars=parts.miss_cost(r),
            )
            if r.miss
            else Moment(r.time, r.prompt, is_compacted=bool(r.compaction))
            for r in main.requests
            if r.counts
        ]
        if len(moments) > 1 and not main.is_averaged:
            heapq.heappush(self.dearest, Course(dollars, conversation.id, moments))
            if len(self.dearest) > _DEAREST_KEPT:
                heapq.heappop(self.dearest)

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
    def steps(self) -> list[steps.Step]:
        """What to do next, best first."""
        spend = self.total.dollars
        found = [
            *steps.installing(self._parts, spend),
            *steps.trimming(self.inventory.items(), spend),
            *self._cold_returns.steps(spend),
            *steps.tuning(Outlook(self._workload), spend),
        ]
        return sorted((s for s in found if s.share > _SMALLEST_STEP), key=lambda s: -s.share)

    def ranked(self, group: str) -> list[tuple[str, Tally]]:
        """Return periods in order, and anything else by cost."""
        rows = sorted(self.groups[group].items(), key=lambda row: row[0])
        if group not in PERIODS:
            rows.sort(key=lambda row: -row[1].dollars)
        return rows

    def blocks(self) -> list[Block]:
        """Join the hours into five-hour blocks, in order. Each agent has a plan of its own."""
        blocks: list[Block] = []
        latest: dict[str, Block] = {}
        for (_, agent), hour in sorted(self._hours.items()):
            if agent not in latest or hour.start >= latest[agent].end:
                latest[agent] = Block(agent, hour.start)
                blocks.append(latest[agent])
            latest[agent].tally.add(hour.tally.requests, hour.tally.dollars, hour.tally.usage)
            for key, dollars in hour.conversations.items():
                latest[agent].conversations[key] += dollars
        return blocks

    def columns(self, group: str) -> list[str]:
        """Name the keys of `records`, which may have no row to show them."""
        figures = list(Tally().as_json(0))
        if group == "block":
            dearest = ("dearest_conversation", "dearest_dollars", "dearest_title")
            return [group, "end", "agent", *figures, "conversations", *dearest]
        if group == "conversation":
            return [group, "project", "started", "path", "largest_context", *figures, "title"]
        return [group, *figures]

    def records(self, group: str) -> list[dict[str, Any]]:
        if group == "block":
            return [*map(self._block_record, self.blocks())]
        records = [
            {group: key, **tally.as_json(self.total.dollars)} for key, tally in self.ranked(group)
        ]
        for record in records if group == "conversation" else ():
            heading = self.headings[record[group]]
            record.update(heading._asdict(), started=iso_time(heading.started))
        return records

    def _block_record(self, block: Block) -> dict[str, Any]:
        key, dollars = block.dearest
        return {
            "block": iso_time(block.start),
            "end": iso_time(block.end),
            "agent": block.agent,
            **block.tally.as_json(self.total.dollars),
            "conversations": len(block.conversations),
            "dearest_conversation": key,
            "dearest_dollars": round(dollars, 6),
            "dearest_title": self.headings[key].title,
        }

    def as_json(self) -> dict[str, Any]:
        spend, reading = self.total.dollars, self.sources.reading
        return {
            "version": FORMAT_VERSION,
            **self.sources.selection.as_json(),
            "dollars": round(spend, 6),
            "requests": self.total.requests,
            "compactions": self.compactions,
            "tokens": self.total.usage._asdict(),
            "parts": self.parts(),
            "context_sizes": {band: tally.as_json(spend) for band, tally in self.bands.items()},
            "subagents": self.subagents.as_json(spend),
            "unlogged": {kind: round(dollars, 6) for kind, dollars in self.unlogged.items()},
            "conversations_lacking_subagents": self.lacking_subagents,
            "saved": self.savings.as_json(spend),
            "steps": [
                {**step._asdict(), "dollars": round(step.dollars, 6), "share": round(step.share, 6)}
                for step in self.steps
            ],
            "tuned": tune_view.comparison_json(self.comparison),
            "fixed_prompt": {
                "median_tokens": self.inventory.typical_size,
                "items": [item.as_json() for item in self.inventory.items()],
            },
            "estimated": ["parts", "unlogged", "saved", "steps", "fixed_prompt"],
            "prices": {"checked": self.prices.checked, "own": self.prices.are_own},
            **self.guesses.as_json(),
            **{f"{group}s": self.records(group) for group in (*GROUPS, "block")},
            "lines": asdict(reading.lines),
            "unreadable": reading.unreadable,
            "uncounted": self.sources.uncounted(),
        }
