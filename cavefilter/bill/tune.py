"""What other settings would save a user, starting from those that they have now.

`Workload` collects the conversations, and `Outlook` simulates them under each choice. `Comparison`
measures what happened after a choice was applied.
"""

import functools
import math
import operator
import time
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from cavefilter.bill import parts, simulation
from cavefilter.bill.conversation import Conversation, Thread
from cavefilter.bill.simulation import (
    LIKELY,
    LUCKY,
    UNLUCKY,
    Assumptions,
    Outcome,
    Policy,
    Recording,
    Simulation,
    Turn,
)
from cavefilter.bill.sources import TUNED_AGENT
from cavefilter.bill.sources import TUNED_LEVERS as CLIENT
from cavefilter.config import Config
from cavefilter.model.lever import CACHE_TTL, PRESETS, WINDOWS, Configured
from cavefilter.model.prices import Prices, Rates
from cavefilter.model.setup import Setting
from cavefilter.model.usage import LONG_CACHE_SECONDS, SHORT_CACHE_SECONDS, Metered, Usage
from cavefilter.store import tuned

# The pauses between fewer requests say nothing of a user's habits.
ENOUGH_REQUESTS = 10
# The model and the cache now in use are the commonest ones in this much of the history's end.
_LAST_HOURS = 72
# The window is read from this many conversations, to the nearest step.
_LATEST_CONVERSATIONS, _WINDOW_STEP = 20, 50_000
# Clients used to have a larger default, so only conversations this fresh can show a larger window.
_FRESH_SECONDS = 30 * 86400
# A real context can pass the size at which the client compacts by this much.
_OVERSHOOT = 5000
# Shares of the bill. A window that saves less is not worth the detail that compactions drop, and a
# cache lifetime that saves less is within the simulation's error.
_WINDOW_PAYS, _CACHE_PAYS = 0.03, 0.005
# A smaller window drops more, so it is the advice only if it saves this many times as much.
_WORTH_MORE_LOSS = 2
# A file that is viewed again within this many requests of a compaction is put down to it.
_AFTERMATH = 20
# What decides the rates of a request, besides its size.
_rate_fields = operator.attrgetter("model", "fast", "region", "tier")

Value = TypeVar("Value")
# What the client is told in a project, and whether compactions wait for a message there.
Settings = tuple[Configured, bool]


class Choice(NamedTuple):
    """A set of settings. What is left at zero stays as it is."""

    window: int = 0
    waits: bool = False
    cache_seconds: int = 0

    def settings(self) -> list[Setting]:
        found = [CLIENT.window(self.window)] if self.window else []
        return found + ([CLIENT.cache_lifetime(self.cache_seconds)] if self.cache_seconds else [])

    def changed(self, choice: "Choice") -> "Choice":
        """Return these settings with those of `choice` over them. Waiting goes with the window."""
        window, waits = (choice if choice.window else self)[:2]
        return Choice(window, waits, choice.cache_seconds or self.cache_seconds)

    def without(self, settings: Container[Setting]) -> "Choice":
        window = 0 if CLIENT.window(self.window) in settings else self.window
        seconds = 0 if CLIENT.cache_lifetime(self.cache_seconds) in settings else self.cache_seconds
        return Choice(window, self.waits and bool(window), seconds)


class Saving(NamedTuple):
    dollars: float
    # What the same work would cost under today's settings.
    of: float

    @property
    def share(self) -> float:
        return self.dollars / self.of if self.of > 0 else 0


class Estimate(NamedTuple):
    likely: Saving
    low: Saving
    high: Saving
    # What is left if the client already compacts while the user is away.
    beyond_idle: Saving
    # What is left for a subscriber whose plan gives cache reads no weight.
    without_cache_reads: Saving


class _Ending(NamedTuple):
    """What a conversation's main thread shows of the client that ran it."""

    time: float
    model: str
    largest: int
    compacted_at: int | None


@dataclass
class _Group:
    """The conversations of all projects that have the same settings."""

    projects: set[str] = field(default_factory=set)
    threads: list[Recording] = field(default_factory=list)
    endings: list[_Ending] = field(default_factory=list)
    dollars: float = 0


class Workload:
    """Sees each conversation once, and keeps what a simulation needs of the tuned agent's."""

    def __init__(self, prices: Prices, config: Config, project: str = "") -> None:
        """With `project`, its settings are taken for every conversation's."""
        self.prices, self.project = prices, project
        self.ceiling = int(config.number("compaction.ceiling"))
        self.conversations = self.requests = self.compactions = 0
        self.spend = 0.0
        self.first, self.last = math.inf, -math.inf
        self.groups: dict[Settings, _Group] = defaultdict(_Group)
        self.rates: dict[Rates, int] = {}
        # Requests of main threads, by the hour, and by their model or their cache's lifetime.
        self.models: Counter[tuple[int, tuple[str, bool, str, str]]] = Counter()
        self.lifetimes: Counter[tuple[int, int]] = Counter()
        waits = config.flag("compaction.between_tasks")
        self.settings_of = functools.cache(
            lambda folder: (CLIENT.configured(folder), tuned.waits_between_tasks(folder, waits))
        )

    def add(self, conversation: Conversation) -> None:
        if conversation.agent != TUNED_AGENT:
            return
        counted = list(conversation.counted())
        times, dollars = [each.replied for each in counted], sum(each.dollars for each in counted)
        self.conversations += 1
        self.requests += len(counted)
        self.compactions += conversation.compactions
        self.spend += dollars
        self.first, self.last = min(self.first, *times), max(self.last, *times)
        group = self.groups[self.settings_of(self.project or conversation.project)]
        group.projects.add(conversation.project)
        group.dollars += dollars
        main = min(conversation.threads, key=lambda thread: thread.subagent)
        main_models = {request.metered.model for request in main.requests}
        group.threads += [
            simulation.record(t, main_models, self.rates) for t in conversation.threads
        ]
        for request in main.requests:
            hour, usage = int(request.replied // 3600), request.usage
            self.models[hour, _rate_fields(request.metered)] += 1
            if usage.cache_write_1h or usage.cache_write_5m:
                seconds = LONG_CACHE_SECONDS if usage.cache_write_1h else SHORT_CACHE_SECONDS
                self.lifetimes[hour, seconds] += 1
        largest = max(request.prompt for request in main.requests)
        model = main.requests[-1].metered.model
        group.endings.append(_Ending(max(times), model, largest, conversation.compacted_at))


class Outlook:
    """Simulates a workload under the user's settings of today, and under others."""

    def __init__(self, workload: Workload) -> None:
        self.workload, groups = workload, workload.groups
        # A choice changes the settings that projects have by default. Their own stay as they are.
        key = workload.settings_of(workload.project)
        if groups and key not in groups:
            key = max(groups, key=lambda each: groups[each].dollars)
        self._key, (self.configured, waits) = key, key
        self.other_projects = sum(len(group.projects) for k, group in groups.items() if k != key)
        name, is_fast, region, tier = _commonest_lately(workload.models, ("", False, "", ""))
        self.model = Metered(name, Usage(), is_fast, region, tier=tier)
        observed = self._observed_window(groups[key].endings if groups else [])
        self.window_source: Literal["setting", "conversations", "default"] = (
            "setting" if self.configured.window else "conversations" if observed else "default"
        )
        self.now = Choice(
            self.configured.window or observed or CLIENT.DEFAULT_WINDOW,
            waits,
            self.configured.cache_seconds or _commonest_lately(workload.lifetimes, 0),
        )
        self._logged_rates = list(workload.rates)
        self._rates_by_size: dict[int, Rates] = {}
        self._outcomes: dict[tuple[object, ...], Outcome] = {}

    def _observed_window(self, endings: Sequence[_Ending]) -> int:
        """Return the window that the latest conversations show, or 0 if they show none."""
        default, grown = CLIENT.DEFAULT_WINDOW, 0
        latest = sorted(endings, key=lambda each: -each.time)[:_LATEST_CONVERSATIONS]
        for ending in (each for each in latest if each.model == self.model.model):
            is_fresh = ending.time > time.time() - _FRESH_SECONDS
            if ending.compacted_at:
                steps = round((ending.compacted_at + CLIENT.WINDOW_MARGIN) / _WINDOW_STEP)
                window = max(1, steps) * _WINDOW_STEP
                return window if grown <= window and (is_fresh or window < default) else 0
            grown = max(grown, ending.largest)
            if is_fresh and grown > default:
                return CLIENT.LARGEST_WINDOW
        return 0

    def _rates_now(self, turn: Turn, size: float) -> Rates:
        """Price a request as the model now in use would. A subagent's other model stays."""
        if not turn.is_main_model:
            return self._logged_rates[turn.rates]
        # Some models cost more from a round size of prompt on.
        thousands = math.ceil(size / 1000)
        if thousands not in self._rates_by_size:
            resized = self.model._replace(usage=Usage(1000 * thousands))
            self._rates_by_size[thousands] = self.workload.prices.of(resized)
        return self._rates_by_size[thousands]

    def reproduced(self) -> float:
        """Simulate the history as it was, for a check against the logged spend."""
        total = Outcome()
        for thread in (t for group in self.workload.groups.values() for t in group.threads):
            total += Simulation(
                thread, Policy(), LIKELY, lambda turn, _: self._logged_rates[turn.rates]
            ).play()
        return total.dollars - total.summaries

    def _outcome(self, choice: Choice, assumed: Assumptions, idles: bool) -> Outcome:
        total = Outcome()
        for key in self.workload.groups:
            configured, waits = key
            today = self.now.changed(Choice(configured.window, waits, configured.cache_seconds))
            chosen = today.changed(choice) if key == self._key else today
            latest = max(chosen.window, self.workload.ceiling) if chosen.waits else chosen.window
            policy = Policy(
                chosen.window - CLIENT.WINDOW_MARGIN,
                latest - CLIENT.WINDOW_MARGIN,
                CLIENT.IDLE_COMPACTION if idles else None,
                chosen.cache_seconds,
            )
            # What ran under today's window already must not be compacted again by its own rule.
            untouched = policy.at_message + _OVERSHOOT * (chosen.window >= today.window)
            total += self._play(key, policy, assumed, untouched)
        return total

    def _play(
        self, key: Settings, policy: Policy, assumed: Assumptions, untouched: float
    ) -> Outcome:
        """Play a group's threads. Those below the size `untouched` are compacted only as logged."""
        as_logged = Policy(idle=policy.idle, cache_seconds=policy.cache_seconds)
        # Most threads are below every window, and are played once for all of them.
        small = min(untouched, min(WINDOWS.values()) - CLIENT.WINDOW_MARGIN)
        bands = (
            (-1, small, as_logged._replace(idle=None)),
            (small, untouched, as_logged),
            (untouched, math.inf, policy),
        )
        total = Outcome()
        for low, high, rule in bands:
            if (case := (key, low, high, rule, assumed)) not in self._outcomes:
                threads = (t for t in self.workload.groups[key].threads if low < t.largest <= high)
                plays = (Simulation(t, rule, assumed, self._rates_now).play() for t in threads)
                self._outcomes[case] = sum(plays, Outcome())
            total += self._outcomes[case]
        return total

    def _before_and_after(
        self, choice: Choice, assumed: Assumptions = LIKELY, idles: bool = False
    ) -> tuple[Outcome, Outcome]:
        return self._outcome(Choice(), assumed, idles), self._outcome(choice, assumed, idles)

    def saving(self, choice: Choice, assumed: Assumptions = LIKELY, idles: bool = False) -> Saving:
        before, after = self._before_and_after(choice, assumed, idles)
        return Saving(before.dollars - after.dollars, before.dollars)

    def more_compactions(self, choice: Choice) -> int:
        before, after = self._before_and_after(choice)
        return after.compactions - before.compactions

    def estimate(self, choice: Choice) -> Estimate:
        likely, beyond_idle = self.saving(choice), self.saving(choice, idles=True)
        every = (likely, beyond_idle, self.saving(choice, UNLUCKY), self.saving(choice, LUCKY))
        low, *_, high = sorted(every, key=lambda each: each.share)
        before, after = (each.dollars - each.cache_reads for each in self._before_and_after(choice))
        return Estimate(likely, low, high, beyond_idle, Saving(before - after, before))

    def choose(self, name: str) -> Choice:
        """Return what a lever or a preset comes to for this history."""
        if name == CACHE_TTL:
            return self._with_cheaper_cache(Choice())
        if name in WINDOWS:
            return Choice(WINDOWS[name])
        plain = Choice(*PRESETS[name])
        fuller = self._with_cheaper_cache(plain)
        gained = self.saving(fuller).share - self.saving(plain).share
        return fuller if gained > _CACHE_PAYS else plain

    def _with_cheaper_cache(self, choice: Choice) -> Choice:
        if self.workload.requests < ENOUGH_REQUESTS:
            return choice
        both = (choice._replace(cache_seconds=s) for s in (SHORT_CACHE_SECONDS, LONG_CACHE_SECONDS))
        return max(both, key=self.saving)

    def combine(self, names: Sequence[str]) -> Choice:
        """Merge choices, of which at most one sets the window."""
        merged = Choice()
        for name in sorted(names, key=lambda name: name in PRESETS):
            merged = merged.changed(self.choose(name))
        return merged

    def _own_share(self, name: str) -> float:
        """Return what a choice saves by the setting that it is about, without the cache's help."""
        choice = Choice(*PRESETS[name]) if name in PRESETS else self.choose(name)
        compacts_sooner = (choice.window, choice.waits) < (self.now.window, self.now.waits)
        return self.saving(choice).share if compacts_sooner else 0

    def is_offered(self, name: str) -> bool:
        """A choice is offered only if it saves enough to show on this history."""
        return self._own_share(name) >= 0.0005

    def recommended(self) -> str | None:
        """Name the one choice to make, or return None if the settings are best left alone."""
        best, needed = None, _WINDOW_PAYS
        for name in PRESETS:
            if (share := self._own_share(name)) > needed:
                best, needed = name, _WORTH_MORE_LOSS * share
        for name, pays in (*((each, _WINDOW_PAYS) for each in WINDOWS), (CACHE_TTL, _CACHE_PAYS)):
            if not best and self._own_share(name) > pays:
                best = name
        return best


def _commonest_lately(counts: Counter[tuple[int, Value]], otherwise: Value) -> Value:
    last = max((hour for hour, _ in counts), default=0)
    lately: Counter[Value] = Counter()
    # Of two that are as common, the later one wins.
    for (hour, value), count in sorted(counts.items(), key=lambda item: -item[0][0]):
        if hour >= last - _LAST_HOURS:
            lately[value] += count
    return lately.most_common(1)[0][0] if lately else otherwise


@dataclass(slots=True)
class Period:
    requests: int = 0
    dollars: float = 0
    tokens: int = 0
    compactions: int = 0
    re_reads: int = 0

    def figures(self) -> dict[str, float | None]:
        def ratio(amount: float, count: int) -> float | None:
            return round(amount / count, 6) if count else None

        return {
            "requests": self.requests,
            "dollars_per_request": ratio(self.dollars, self.requests),
            "mean_context_tokens": ratio(self.tokens, self.requests),
            "compactions": self.compactions,
            "compactions_per_1000_requests": ratio(1000 * self.compactions, self.requests),
            "re_reads_per_compaction": ratio(self.re_reads, self.compactions),
        }


class Comparison:
    """The requests before and after the latest `tune --apply` that covers their project."""

    def __init__(self) -> None:
        self._entries = tuned.entries()
        self.before, self.after = Period(), Period()
        self.applied: set[float] = set()

    def add(self, conversation: Conversation) -> None:
        entry = tuned.covering(conversation.project, self._entries)
        if entry and conversation.agent == TUNED_AGENT:
            self.applied.add(entry["applied"])
            for thread in conversation.threads:
                self._add(thread, entry["applied"])

    def _add(self, thread: Thread, applied: float) -> None:
        seen: set[str] = set()
        forgotten: set[str] = set()
        compacted, until = None, 0
        for index, request in enumerate(thread.requests):
            period = self.after if request.time >= applied else self.before
            if request.compaction and index:
                forgotten, until = set(seen), index + _AFTERMATH
                compacted = period if request.counts else None
                if compacted:
                    compacted.compactions += 1
                    compacted.dollars += parts.summary_cost(thread.requests[index - 1], request)
            if compacted and index < until:
                compacted.re_reads += len(forgotten.intersection(request.reads))
                forgotten.difference_update(request.reads)
            seen.update(request.reads)
            if request.counts:
                period.requests += 1
                period.dollars += request.dollars
                period.tokens += request.prompt
