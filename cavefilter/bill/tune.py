"""What other settings would save a user, starting from those that they have now.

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
# Shares of the bill. A window that saves less is not worth the detail that compactions drop, a
# cache lifetime that saves less is within the simulation's error, and the last would print as 0.0%.
_WINDOW_PAYS, _CACHE_PAYS, _SHOWS = 0.03, 0.005, 0.0005
# A smaller window drops more, so it is the advice only if it saves this many times as much.
_WORTH_MORE_LOSS = 2
# What decides the rates of a request, besides its size.
_rate_fields = operator.attrgetter("model", "fast", "region", "tier")

Value = TypeVar("Value")
# What the client is told in a project, and whether compactions wait for a message there.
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
    threads: list[simulation.Recording] = field(default_factory=list)
    endings: list[_Ending] = field(default_factory=list)
    dollars: float = 0


class Workload:
    """Sees each conversation once, and keeps what a simulation needs of the tuned agent's."""

    def __init__(self, prices: Prices, config: Config, project: str = "") -> None:
        """With `project`, its settings are taken for every conversation's."""
        self.prices, self.project = prices, project
        self.ceiling = int(config.number("compaction.ceiling"))
        self.conversations = self.requests = self.compactions = 0
        self.spend, self.first, self.last = 0.0, math.inf, -math.inf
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
        group.endings.append(_Ending(max(times), model, largest, conversation.compacted_at))


class Tuner:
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
        observed = _observed_window(groups[key].endings if groups else [], name)
        self.window_source: Literal["setting", "conversations", "default"] = (
            "setting" if self.configured.window else "conversations" if observed else "default"
        )
        self.now = Choice(
            self.configured.window or observed or CLIENT.DEFAULT_WINDOW,
            waits,
            self.configured.cache_seconds or _commonest_lately(workload.lifetimes, 0),
        )
        self._logged_rates = list(workload.rates)
        self._rates_at = functools.cache(
            lambda size: workload.prices.of(self.model._replace(usage=Usage(size)))
        )
        self._play = functools.cache(self._play_between)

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
        outcome = simulation.play(threads, Policy(), LIKELY, lambda turn, _: rates[turn.rates])
        return outcome.dollars - outcome.summaries

    def _outcome(self, choice: Choice, assumed: Assumptions, idles: bool) -> Outcome:
        total = Outcome()
        for key in self.workload.groups:
            configured, waits = key
            today = self.now.updated(Choice(configured.window, waits, configured.cache_seconds))
            window, waits, seconds = today.updated(choice) if key == self._key else today
            latest = max(window, self.workload.ceiling) if waits else window
            idle, margin = CLIENT.IDLE_COMPACTION if idles else None, CLIENT.WINDOW_MARGIN
            # Threads up to this size are compacted only as logged. What ran under today's window
            # may have overshot it, and must not be compacted again by that same rule.
            fits = window - margin + _OVERSHOOT * (window >= today.window)
            # Most threads are below every window, and are played once for all of them.
            small = min(fits, min(WINDOWS.values()).window - margin)
            for low, high, policy in (
                (-1, small, Policy(cache_seconds=seconds)),
                (small, fits, Policy(cache_seconds=seconds, idle=idle)),
                (fits, math.inf, Policy(window - margin, latest - margin, idle, seconds)),
            ):
                total += self._play(key, low, high, policy, assumed)
        return total

    def _play_between(
        self, key: Settings, low: float, high: float, policy: Policy, assumed: Assumptions
    ) -> Outcome:
        """Play those of a group's threads whose largest context is in this range."""
        threads = (each for each in self.workload.groups[key].threads if low < each.largest <= high)
        return simulation.play(threads, policy, assumed, self._rates_now)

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
        """Return the settings that one of CHOICES comes to for this history."""
        plain = CHOICES[name]
        if name in WINDOWS or self.workload.requests < ENOUGH_REQUESTS:
            return plain
        both = (plain._replace(cache_seconds=s) for s in (SHORT_CACHE_SECONDS, LONG_CACHE_SECONDS))
        best = max(both, key=self.saving)
        gained = self.saving(best).share - self.saving(plain).share
        return best if name == CACHE_TTL or gained > _CACHE_PAYS else plain

    def _own_share(self, name: str) -> float:
        """Return what a choice saves by the setting that it is about, without the cache's help."""
        if name == CACHE_TTL:
            return self.saving(self.choose(name)).share
        choice = CHOICES[name]
        compacts_sooner = (choice.window, choice.waits) < (self.now.window, self.now.waits)
        return self.saving(choice).share if compacts_sooner else 0

    def is_offered(self, name: str) -> bool:
        return self._own_share(name) >= _SHOWS

    def recommended(self) -> str | None:
        """Name the one choice to make, or return None if the settings are best left alone."""
        best, needed = None, _WINDOW_PAYS
        for name in PRESETS:
            if (share := self._own_share(name)) > needed:
                best, needed = name, _WORTH_MORE_LOSS * share
        others = {**dict.fromkeys(WINDOWS, _WINDOW_PAYS), CACHE_TTL: _CACHE_PAYS}
        return best or next((name for name in others if self._own_share(name) > others[name]), None)


def _observed_window(endings: Sequence[_Ending], model: str) -> int:
    """Return the window that the latest conversations with a model show, or else 0."""
    default, grown = CLIENT.DEFAULT_WINDOW, 0
    latest = sorted(endings, key=lambda each: -each.time)[:_LATEST_CONVERSATIONS]
    for ending in (each for each in latest if each.model == model):
        is_fresh = ending.time > time.time() - _FRESH_SECONDS
        if ending.compacted_at:
            steps = round((ending.compacted_at + CLIENT.WINDOW_MARGIN) / _WINDOW_STEP)
            window = max(1, steps) * _WINDOW_STEP
            return window if grown <= window and (is_fresh or window < default) else 0
        grown = max(grown, ending.largest)
        if is_fresh and grown > default:
            return CLIENT.LARGEST_WINDOW
    return 0


def _commonest_lately(counts: Counter[tuple[int, Value]], otherwise: Value) -> Value:
    last = max((hour for hour, _ in counts), default=0)
    lately: Counter[Value] = Counter()
    # Of two that are as common, the later one wins.
    for (hour, value), count in sorted(counts.items(), key=lambda item: -item[0][0]):
        if hour >= last - _LAST_HOURS:
            lately[value] += count
    return lately.most_common(1)[0][0] if lately else otherwise
