"""What a bill adds up, and its JSON form."""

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
    miss_cost,
    parts_of,
    summary_cost,
    token_prices,
)
from cavefilter.bill.inventory import Inventory
from cavefilter.bill.savings import Savings
from cavefilter.bill.sources import Guesses, Sources
from cavefilter.bill.tune import Tuner, Workload
from cavefilter.config import Config
from cavefilter.model.prices import Prices, Usage
from cavefilter.report.figures import share
from cavefilter.report.selection import day_of, iso_time
from cavefilter.report.view import Point

FORMAT_VERSION = 1
PERIODS = ("day", "week", "month")
GROUPS = (*PERIODS, "project", "conversation", "model", "agent", "block")
# A subscription's limit is for this long, from the start of the hour of the first request.
BLOCK_SECONDS = 5 * 3600
# The bands of context size by their names in the JSON, and the sizes that part them.
BANDS, _BAND_EDGES = ("under_100k", "100k_to_200k", "over_200k"), (100_000, 200_000)
_CHARTS = 6
# A step that saves less than this share of the bill is not worth the reader's time.
_SMALLEST_STEP = 0.001


class Tally(NamedTuple):
    requests: int = 0
    dollars: float = 0
    usage: Usage = Usage()

    @classmethod
    def of(cls, tallies: Iterable[tuple[int, float, Usage]]) -> "Tally":
        counts, costs, usages = zip(cls(), *tallies, strict=True)
        return cls(sum(counts), sum(costs), Usage(*map(sum, zip(*usages, strict=True))))

    def as_json(self, spend: float) -> dict[str, Any]:
        return {
            "requests": self.requests,
            "dollars": round(self.dollars, 6),
            "share": share(self.dollars, spend),
            **{f"{kind}_tokens": count for kind, count in self.usage._asdict().items()},
        }


class Cell(NamedTuple):
    """Requests that fall in the same row of every table. Each table is a sum of cells."""

    hour: int
    day: str
    model: str
    band: str
    agent: str
    project: str
    conversation: str
    is_subagent: bool
    tally: Tally

    @property
    def week(self) -> str:
        return "{}-W{:02}".format(*date.fromisoformat(self.day).isocalendar()[:2])

    @property
    def month(self) -> str:
        return self.day[:7]


def tallies_by(group: str, cells: Iterable[Cell]) -> dict[str, Tally]:
    """Add cells up by one of their fields. Periods come in order, and anything else by cost."""
    found = defaultdict(list)
    for cell in cells:
        found[getattr(cell, group)].append(cell.tally)
    rows = [(key, Tally.of(found[key])) for key in sorted(found)]
    return dict(rows if group in PERIODS else sorted(rows, key=lambda row: -row[1].dollars))


class Heading(NamedTuple):
    """What tells one conversation from another."""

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
    tally: Tally
    conversations: int
    dearest_conversation: str
    dearest_dollars: float


class Statement:
    """Sees each conversation once, and keeps only sums."""

    def __init__(
        self, sources: Sources, prices: Prices, savings: Savings, config: Config, titles: bool
    ) -> None:
        self.sources, self.prices, self.savings, self._has_titles = sources, prices, savings, titles
        self.cells: list[Cell] = []
        self.headings: dict[str, Heading] = {}
        self.compactions = 0
        # Spend that is not in the total, because the transcripts do not log it.
        self.unlogged = {"output": 0.0, "requests": 0.0}
        # Conversations that started subagents, and have the transcript of none.
        self.lacking_subagents = 0
        # The dearest conversations' dollars and ids, and the requests of their main threads.
        self.charts: list[tuple[float, str, list[Point]]] = []
        self.guesses, self.inventory = Guesses(), Inventory(prices.billed_per_token)
        self.comparison, self._workload = steps.Comparison(), Workload(prices, config)
        self._cold_returns: dict[str, list[float]] = defaultdict(list)
        # By agent and project.
        self._parts: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)

    def add(self, conversation: Conversation) -> None:
        costs = self._parts[conversation.agent, conversation.project]
        # Subagents first: their tools run while the main thread waits for one of its own.
        for thread in sorted(conversation.threads, key=lambda thread: not thread.subagent):
            if any(request.counts for request in thread.requests):
                for part, dollars in parts_of(thread).items():
                    costs[part] = costs.get(part, 0) + dollars
                carried = token_prices(thread)
                self.savings.add(conversation, thread, carried)
                self.inventory.add(conversation, thread, carried)
                self.comparison.add(conversation, thread)
                self._cold_returns[conversation.agent] += steps.cold_returns(thread)
                self._add_cells(conversation, thread)
        self._add_unlogged(conversation)
        self._add_heading_and_chart(conversation)
        self.compactions += conversation.compactions
        self._workload.add(conversation)

    def _add_cells(self, conversation: Conversation, thread: Thread) -> None:
        alike: dict[tuple[int, str, str, str], list[tuple[int, float, Usage]]] = defaultdict(list)
        for request in (request for request in thread.requests if request.counts):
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
        self.cells += [Cell(*key, *whose, Tally.of(rows)) for key, rows in alike.items()]

    def _add_unlogged(self, conversation: Conversation) -> None:
        output = summaries = logged = 0.0
        is_whole = not self.prices.are_own
        for thread in conversation.threads:
            for before, request in zip([None, *thread.requests], thread.requests, strict=False):
                logged += request.dollars
                is_whole &= request.counts
                if request.counts:
                    output += request.unlogged_output * request.rates.output
                    if request.compaction and before and not request.compaction.is_logged:
                        summaries += summary_cost(before, request)
        if is_whole and conversation.reckoned is not None:
            # The client's own total has everything, unless the conversation went on after it.
            output = min(output, beyond := max(0, conversation.reckoned - logged))
            summaries = beyond - output if beyond else summaries
        elif not any(thread.subagent for thread in conversation.threads):
            self.lacking_subagents += any(kind == "agent" for kind, _ in conversation.used)
        self.unlogged["output"] += output
        self.unlogged["requests"] += summaries

    def _add_heading_and_chart(self, conversation: Conversation) -> None:
        counted = list(conversation.counted())
        started, largest = min(r.time for r in counted), max(r.prompt for r in counted)
        title = conversation.title if self._has_titles else ""
        heading = Heading(conversation.project, started, conversation.path, largest, title)
        self.headings[conversation.id] = heading
        dollars = sum(request.dollars for request in counted)
        main = min(conversation.threads, key=lambda each: (each.subagent, each.is_averaged))
        if main.is_averaged or (len(self.charts) == _CHARTS and dollars <= self.charts[-1][0]):
            return
        points = [
            Point(r.time, r.prompt, False, LABELS[MISS + r.miss], miss_cost(r))
            if r.miss
            else Point(r.time, r.prompt, bool(r.compaction))
            for r in main.requests
            if r.counts
        ]
        if len(points) > 1:
            self.charts.append((dollars, conversation.id, points))
            self.charts = sorted(self.charts, reverse=True)[:_CHARTS]

    @cached_property
    def total(self) -> Tally:
        return Tally.of(cell.tally for cell in self.cells)

    @property
    def subagents(self) -> Tally:
        return Tally.of(cell.tally for cell in self.cells if cell.is_subagent)

    def by(self, group: str) -> dict[str, Tally]:
        empty = dict.fromkeys(BANDS, Tally()) if group == "band" else {}
        return empty | tallies_by(group, self.cells)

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
            keys, tallies = zip(*tallies_by("conversation", cells).items(), strict=True)
            dearest = (keys[0], tallies[0].dollars)
            blocks.append(Block(start, agent, Tally.of(tallies), len(keys), *dearest))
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
    def steps(self) -> list[steps.Step]:
        """What to do next, best first."""
        spend = self.total.dollars
        found = [
            *steps.installing(self._parts),
            *steps.trimming(self.inventory.items()),
            *steps.starting_afresh(self._cold_returns),
        ]
        found = [step._replace(share=step.dollars / spend) for step in found if spend]
        found += steps.tuning(Tuner(self._workload), spend)
        return sorted((s for s in found if s.share > _SMALLEST_STEP), key=lambda s: -s.share)

    def table(self, group: str) -> tuple[list[str], list[list[object]]]:
        """Return the columns and rows of a table, as CSV and JSON have them."""
        spend, figures = self.total.dollars, [*Tally().as_json(0)]
        rows: list[list[object]] = []
        if group == "block":
            for start, agent, tally, count, key, cost in self.blocks():
                span = (iso_time(start), iso_time(start + BLOCK_SECONDS), agent)
                dearest = (key, round(cost, 6), self.headings[key].title)
                rows.append([*span, *tally.as_json(spend).values(), count, *dearest])
            return [group, "end", "agent", *figures, *Block._fields[3:], "dearest_title"], rows
        rows = [[key, *tally.as_json(spend).values()] for key, tally in self.by(group).items()]
        if group != "conversation":
            return [group, *figures], rows
        for row in rows:
            project, started, path, largest, title = self.headings[str(row[0])]
            row[1:] = [project, iso_time(started), path, largest, *row[1:], title]
        return [group, *Heading._fields[:-1], *figures, "title"], rows

    def as_json(self) -> dict[str, Any]:
        spend, reading = self.total.dollars, self.sources.reading
        tables = {f"{group}s": self.table(group) for group in GROUPS}
        return {
            "version": FORMAT_VERSION,
            **self.sources.selection.as_json(),
            "dollars": round(spend, 6),
            "requests": self.total.requests,
            "compactions": self.compactions,
            "tokens": self.total.usage._asdict(),
            "parts": self.parts(),
            "context_sizes": {key: tally.as_json(spend) for key, tally in self.by("band").items()},
            "subagents": self.subagents.as_json(spend),
            "unlogged": {kind: round(dollars, 6) for kind, dollars in self.unlogged.items()},
            "conversations_lacking_subagents": self.lacking_subagents,
            "saved": self.savings.as_json(spend),
            "steps": [
                {**step._asdict(), "dollars": round(step.dollars, 6), "share": round(step.share, 6)}
                for step in self.steps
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
