"""Estimates what other client settings would save, compared with the user's current ones.

`Workload` collects the conversations, and `Tuner` simulates them under each choice.
"""

import functools
import math
import operator
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from cavefilter import agents
from cavefilter.bill import simulation
from cavefilter.bill.conversation import Conversation
from cavefilter.bill.simulation import LIKELY, LUCKY, UNLUCKY, Assumptions, Outcome, Policy, Turn
from cavefilter.config import Config
from cavefilter.model.prices import (
    LONG_CACHE_SECONDS,
    SHORT_CACHE_SECONDS,
    Metered,
    Prices,
    Rates,
    Usage,
)
from cavefilter.model.tuning import Configured, Tuning
from cavefilter.store import tuned

# The one agent whose settings `tune` knows.
AGENT = agents.DEFAULT
CLIENT: Tuning = agents.part(AGENT, "tuning")
# With fewer requests, the pauses between them are too few to choose a cache lifetime by.
ENOUGH_REQUESTS = 10
# The current model and cache lifetime are the commonest ones in the last hours of the history.
_LAST_HOURS = 72
# The current window is inferred from this many conversations, and rounded to this step.
_LATEST_CONVERSATIONS, _WINDOW_STEP = 20, 50_000
# Clients used to have a larger default, so only conversations this fresh can show a larger window.
_FRESH_SECONDS = 30 * 86400
# A real context can pass the size at which the client compacts by this much.
_OVERSHOOT = 5000
# The smallest savings that are recommended, as shares of the bill. Below them, a smaller window is
# not worth the detail that compactions drop, and a cache lifetime is within the simulation's error.
_MIN_WINDOW_SHARE, _MIN_CACHE_SHARE = 0.03, 0.005
# A smaller share would print as 0.0%, so that choice is not listed.
_MIN_LISTED_SHARE = 0.0005
# A smaller window drops more, so it is recommended only if it saves this many times as much.
_SMALLER_WINDOW_FACTOR = 2
# What decides the rates of a request, besides its size.
_rate_fields = operator.attrgetter("model", "fast", "region", "tier")

Value = TypeVar("Value")
# The client's settings in a project, and whether compactions wait for a message there.
Settings = tuple[Configured, bool]


class Choice(NamedTuple):
    """A set of settings. What is left at zero stays as it is."""

    window: int = 0
    # Whether a compaction that is due waits for the user's next message. It goes with the window.
    waits: bool = False
    cache_seconds: int = 0

    def updated(self, choice: "Choice") -> "Choice":
        window, waits = (choice if choice.window else self)[:2]
        return Choice(window, waits, choice.cache_seconds or self.cache_seconds)


# The names that `--apply` takes. A preset also sets the cache's lifetime, where that pays.
# Smaller windows lose money: compactions then cost more than the context that they drop.
PRESETS = {"cautious": Choice(300_000), "thrifty": Choice(200_000, waits=True)}
WINDOWS = {"window-300k": Choice(300_000), "window-200k": Choice(200_000)}
CACHE_TTL = "cache-ttl"
CHOICES = {**PRESETS, **WINDOWS, CACHE_TTL: Choice()}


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
    beyond_idle_compaction: Saving
    # What is left for a subscriber whose plan gives cache reads no weight.
    without_cache_reads: Saving


class _WindowEvidence(NamedTuple):
    """What a conversation's main thread reveals about the context window that it ran with."""

    time: float
    model: str
    largest: int
    compacted_at: int | None


@dataclass
class _Group:
    """The conversations of all projects that have the same settings."""

    projects: set[str] = field(default_factory=set)
    threads: list[simulation.Recording] = field(default_factory=list)
    evidence: list[_WindowEvidence] = field(default_factory=list)
    dollars: float = 0


class Workload:
    """Collects the conversations of the agent that `tune` supports, packed for simulation."""

    def __init__(self, prices: Prices, config: Config, project: str = "") -> None:
        """If `project` is given, its settings are assumed for every conversation."""
        self.prices, self.project = prices, project
        self.ceiling = int(config.number("compaction.ceiling"))
        self.conversations = self.requests = self.compactions = 0
        self.spend, self.first, self.last = 0.0, math.inf, -math.inf
        self.groups: dict[Settings, _Group] = defaultdict(_Group)
        self.rates: dict[Rates, int] = {}
        # The number of main-thread requests by hour and model, and by hour and cache lifetime.
        self.models: Counter[tuple[int, tuple[str, bool, str, str]]] = Counter()
        self.lifetimes: Counter[tuple[int, int]] = Counter()
        waits = config.flag("compaction.between_tasks")
        self.settings_of = functools.cache(
            lambda folder: (CLIENT.configured(folder), tuned.waits_between_tasks(folder, waits))
        )

    def add(self, conversation: Conversation) -> None:
        if conversation.agent != AGENT:
            return
        counted, threads = list(conversation.counted()), conversation.threads
        times, dollars = [each.replied for each in counted], sum(each.dollars for each in counted)
        self.conversations += 1
        self.requests += len(counted)
        self.compactions += conversation.compactions
        self.spend += dollars
        self.first, self.last = min(self.first, *times), max(self.last, *times)
        main = min(threads, key=lambda thread: thread.subagent).requests
        for request in main:
            hour, usage = int(request.replied // 3600), request.usage
            self.models[hour, _rate_fields(request.metered)] += 1
            if usage.cache_write_1h or usage.cache_write_5m:
                seconds = LONG_CACHE_SECONDS if usage.cache_write_1h else SHORT_CACHE_SECONDS
                self.lifetimes[hour, seconds] += 1
        group = self.groups[self.settings_of(self.project or conversation.project)]
        group.projects.add(conversation.project)
        group.dollars += dollars
        models, largest = {r.metered.model for r in main}, max(r.prompt for r in main)
        group.threads += [simulation.record(thread, models, self.rates) for thread in threads]
        model = main[-1].metered.model
        group.evidence.append(
            _WindowEvidence(max(times), model, largest, conversation.compacted_at)
        )


class Tuner:
    """Simulates a workload under the user's settings of today, and under others."""

    def __init__(self, workload: Workload) -> None:
        self.workload, groups = workload, workload.groups
        # A choice changes only the default settings. Projects that have their own are unaffected.
        key = workload.settings_of(workload.project)
        if groups and key not in groups:
            key = max(groups, key=lambda each: groups[each].dollars)
        self._key, (self.configured, waits) = key, key
        self.other_projects = sum(len(group.projects) for k, group in groups.items() if k != key)
        name, is_fast, region, tier = _commonest_recent(workload.models, ("", False, "", ""))
        self.model = Metered(name, Usage(), is_fast, region, tier=tier)
        observed = _observed_window(groups[key].evidence if groups else [], name)
        self.window_source: Literal["setting", "conversations", "default"] = (
            "setting" if self.configured.window else "conversations" if observed else "default"
        )
        self.now = Choice(
            self.configured.window or observed or CLIENT.DEFAULT_WINDOW,
            waits,
            self.configured.cache_seconds or _commonest_recent(workload.lifetimes, 0),
        )
        self._logged_rates = list(workload.rates)
        self._rates_at = functools.cache(
            lambda size: workload.prices.of(self.model._replace(usage=Usage(size)))
        )
        self._simulate = functools.cache(self._simulate_range)

    def _rates_now(self, turn: Turn, size: float) -> Rates:
        """Price a request as the model now in use would. A subagent's other model stays."""
        if not turn.is_main_model:
            return self._logged_rates[turn.rates]
        # Some models cost more from a round size of prompt on.
        return self._rates_at(1000 * math.ceil(size / 1000))

    def as_logged(self) -> float:
        """Simulate the history as it was, for a check against the logged spend."""
        threads = (thread for group in self.workload.groups.values() for thread in group.threads)
        rates = self._logged_rates
        outcome = simulation.simulate(threads, Policy(), LIKELY, lambda turn, _: rates[turn.rates])
        return outcome.dollars - outcome.summaries

    def _outcome(self, choice: Choice, assumed: Assumptions, with_idle: bool) -> Outcome:
        total = Outcome()
        for key in self.workload.groups:
            configured, waits = key
            today = self.now.updated(Choice(configured.window, waits, configured.cache_seconds))
            window, waits, seconds = today.updated(choice) if key == self._key else today
            latest = max(window, self.workload.ceiling) if waits else window
            idle, margin = CLIENT.IDLE_COMPACTION if with_idle else None, CLIENT.WINDOW_MARGIN
            # Threads up to this size are compacted only where the transcript says so. One that ran
            # under today's window may have overshot it, and must not be compacted again for that.
            fits = window - margin + _OVERSHOOT * (window >= today.window)
            # Most threads are smaller than every window, so one cached simulation serves all
            # choices.
            small = min(fits, min(WINDOWS.values()).window - margin)
            for low, high, policy in (
                (-1, small, Policy(cache_seconds=seconds)),
                (small, fits, Policy(cache_seconds=seconds, idle=idle)),
                (fits, math.inf, Policy(window - margin, latest - margin, idle, seconds)),
            ):
                total += self._simulate(key, low, high, policy, assumed)
        return total

    def _simulate_range(
        self, key: Settings, low: float, high: float, policy: Policy, assumed: Assumptions
    ) -> Outcome:
        """Simulate those threads of a group whose largest context is in this range."""
        threads = (each for each in self.workload.groups[key].threads if low < each.largest <= high)
        return simulation.simulate(threads, policy, assumed, self._rates_now)

    def _before_and_after(
        self, choice: Choice, assumed: Assumptions = LIKELY, with_idle: bool = False
    ) -> tuple[Outcome, Outcome]:
        return self._outcome(Choice(), assumed, with_idle), self._outcome(
            choice, assumed, with_idle
        )

    def saving(
        self, choice: Choice, assumed: Assumptions = LIKELY, with_idle: bool = False
    ) -> Saving:
        before, after = self._before_and_after(choice, assumed, with_idle)
        return Saving(before.dollars - after.dollars, before.dollars)

    def more_compactions(self, choice: Choice) -> int:
        before, after = self._before_and_after(choice)
        return after.compactions - before.compactions

    def estimate(self, choice: Choice) -> Estimate:
        likely, beyond_idle = self.saving(choice), self.saving(choice, with_idle=True)
        every = (likely, beyond_idle, self.saving(choice, UNLUCKY), self.saving(choice, LUCKY))
        low, *_, high = sorted(every, key=lambda each: each.share)
        before, after = (each.dollars - each.cache_reads for each in self._before_and_after(choice))
        return Estimate(likely, low, high, beyond_idle, Saving(before - after, before))

    def choose(self, name: str) -> Choice:
        """Return the settings that one of CHOICES comes to for this history."""
        plain = CHOICES[name]
        if name in WINDOWS or self.workload.requests < ENOUGH_REQUESTS:
            return plain
        both = (plain._replace(cache_seconds=s) for s in (SHORT_CACHE_SECONDS, LONG_CACHE_SECONDS))
        best = max(both, key=self.saving)
        gained = self.saving(best).share - self.saving(plain).share
        return best if name == CACHE_TTL or gained > _MIN_CACHE_SHARE else plain

    def _own_share(self, name: str) -> float:
        """Return the share that a choice saves by its main setting alone, such as its window."""
        if name == CACHE_TTL:
            return self.saving(self.choose(name)).share
        choice = CHOICES[name]
        compacts_sooner = (choice.window, choice.waits) < (self.now.window, self.now.waits)
        return self.saving(choice).share if compacts_sooner else 0

    def is_offered(self, name: str) -> bool:
        return self._own_share(name) >= _MIN_LISTED_SHARE

    def recommended(self) -> str | None:
        """Name the one choice to make, or return None if the settings are best left alone."""
        best, needed = None, _MIN_WINDOW_SHARE
        for name in PRESETS:
            if (share := self._own_share(name)) > needed:
                best, needed = name, _SMALLER_WINDOW_FACTOR * share
        others = {**dict.fromkeys(WINDOWS, _MIN_WINDOW_SHARE), CACHE_TTL: _MIN_CACHE_SHARE}
        return best or next((name for name in others if self._own_share(name) > others[name]), None)


def _observed_window(evidence: Sequence[_WindowEvidence], model: str) -> int:
    """Infer the context window from the latest conversations with a model, or return 0."""
    default, grown = CLIENT.DEFAULT_WINDOW, 0
    latest = sorted(evidence, key=lambda each: -each.time)[:_LATEST_CONVERSATIONS]
    for seen in (each for each in latest if each.model == model):
        is_fresh = seen.time > time.time() - _FRESH_SECONDS
        if seen.compacted_at:
            steps = round((seen.compacted_at + CLIENT.WINDOW_MARGIN) / _WINDOW_STEP)
            window = max(1, steps) * _WINDOW_STEP
            return window if grown <= window and (is_fresh or window < default) else 0
        grown = max(grown, seen.largest)
        if is_fresh and grown > default:
            return CLIENT.LARGEST_WINDOW
    return 0


def _commonest_recent(counts: Counter[tuple[int, Value]], default: Value) -> Value:
    last = max((hour for hour, _ in counts), default=0)
    lately: Counter[Value] = Counter()
    # Of two that are as common, the later one wins.
    for (hour, value), count in sorted(counts.items(), key=lambda item: -item[0][0]):
        if hour >= last - _LAST_HOURS:
            lately[value] += count
    return lately.most_common(1)[0][0] if lately else default
