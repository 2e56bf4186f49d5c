"""Simulates recorded requests under another context window or cache lifetime, for `tune`.

The agent is assumed to do the same work, so each request adds what it really added. What changes is
the size of the context, how much of it is cached, and the number of compactions.
"""

import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from cavefilter.bill.conversation import FIXED, Request, Thread
from cavefilter.model.prices import LONG_CACHE_SECONDS, SHORT_CACHE_SECONDS, Rates

# Measured on 89 real compactions: the tokens of the summary, and of the files and messages kept
# with it; then the extra tokens and requests that the agent needed to look things up again,
# compared with similar stretches that had no compaction.
_SUMMARY, _KEPT, _READ_AGAIN, _LOOK_UPS = 3000, 13_500, 11_000, 3
# Guesses: the model also writes an analysis as long as the summary, and a look-up is one call.
_SUMMARY_OUTPUT, _LOOK_UP_OUTPUT = 2 * _SUMMARY, 150
# Fewer uncached tokens than this are just the end of a prompt, and do not mean that caching is off.
_TAIL = 1024


class Assumptions(NamedTuple):
    # A multiple of _READ_AGAIN and _LOOK_UPS.
    re_reading: float
    # The share of the misses that a longer cache should prevent, and does not.
    missed_anyway: float


LIKELY, UNLUCKY, LUCKY = Assumptions(1, 0.1), Assumptions(3, 0.3), Assumptions(0, 0)


class Policy(NamedTuple):
    """When the client compacts, by the size of the context, and how long its cache lasts."""

    # It compacts at the user's next message above the first size, and at once above the second.
    at_message: float = inf
    at_once: float = inf
    # From this size on, it also compacts after a pause of so many seconds.
    idle: tuple[int, int] | None = None
    # Zero keeps the lifetime that each request really had.
    cache_seconds: int = 0


class Turn(NamedTuple):
    """The fields of a `Request` that the simulation needs, under the same names."""

    prompt: float
    cache_read: float
    output: float
    dropped: float
    missed: float
    idle: float
    # Of the tokens that were not read from the cache, the share that was not written to it either,
    # and of those written, the share that was written for an hour.
    uncached_share: float
    long_share: float
    # Dollars for searches and other models' work.
    extra_dollars: float
    # The logged rates, as an index in the caller's list.
    rates: int
    is_main_model: bool
    is_counted: bool
    follows_prompt: bool
    had_long_cache: bool
    is_miss: bool
    is_idle_miss: bool
    is_compacted: bool
    is_compacted_by_user: bool


# All requests stay in memory until the current settings are known, so each is packed in 48 bytes.
_TURN = struct.Struct("<9fI8?")


class Recording(NamedTuple):
    """One thread: the size of its fixed prompt and of its largest context, and its packed turns."""

    is_main: bool
    fixed: float
    largest: int
    turns: bytes


def record(thread: Thread, main_models: set[str], rates: dict[Rates, int]) -> Recording:
    """Pack a thread. `rates` maps each set of rates to an index, and new ones are added to it."""
    packed = b"".join(_pack(request, main_models, rates) for request in thread.requests)
    largest = max(request.prompt for request in thread.requests)
    return Recording(not thread.subagent, thread.requests[0].added[FIXED], largest, packed)


def _pack(request: Request, main_models: set[str], rates: dict[Rates, int]) -> bytes:
    usage, compaction = request.usage, request.compaction
    written = usage.cache_write_5m + usage.cache_write_1h
    had_long_cache = request.cache_seconds == LONG_CACHE_SECONDS
    is_cached = usage.input < _TAIL and (written or usage.cache_read)
    has_extras = request.extras or request.metered.searches
    # In the order of Turn's fields.
    return _TURN.pack(
        usage.prompt,
        usage.cache_read,
        usage.output,
        request.dropped,
        request.missed,
        request.idle,
        0 if is_cached else usage.input / (usage.input + written or 1),
        usage.cache_write_1h / written if written else had_long_cache,
        request.dollars - request.rates.cost(usage) if has_extras else 0,
        rates.setdefault(request.rates, len(rates)),
        request.metered.model in main_models,
        request.is_counted,
        request.follows_prompt,
        had_long_cache,
        bool(request.miss),
        request.miss == "idle",
        bool(compaction),
        bool(compaction and not compaction.is_automatic),
    )


@dataclass(slots=True)
class Outcome:
    dollars: float = 0
    # Of those, the dollars for cache reads, and for summaries, which no transcript logs.
    cache_reads: float = 0
    summaries: float = 0
    compactions: int = 0

    def __add__(self, other: "Outcome") -> "Outcome":
        return Outcome(
            self.dollars + other.dollars,
            self.cache_reads + other.cache_reads,
            self.summaries + other.summaries,
            self.compactions + other.compactions,
        )


# Gives the rates that a request would have with a prompt of the given size.
Pricing = Callable[[Turn, float], Rates]


def simulate(
    threads: Iterable[Recording], policy: Policy, assumed: Assumptions, pricing: Pricing
) -> Outcome:
    return sum(
        (_Simulation(thread, policy, assumed, pricing).run() for thread in threads), Outcome()
    )


class _Simulation:
    """Simulates one thread under one policy."""

    def __init__(self, thread: Recording, policy: Policy, assumed: Assumptions, pricing: Pricing):
        if not thread.is_main:
            # A subagent has no user message to wait for, and the cache setting does not apply to
            # it.
            policy = Policy(policy.at_message, policy.at_message)
        self._thread, self._policy, self._assumed, self._pricing = thread, policy, assumed, pricing
        self._outcome = Outcome()

    def run(self) -> Outcome:
        # The size of the context in the simulation, and in the transcript.
        size = logged = 0.0
        for turn in map(Turn._make, _TURN.iter_unpack(self._thread.turns)):
            is_compacted = turn.is_compacted_by_user or (turn.is_compacted and size == logged)
            if is_compacted and logged:
                self._summarise(turn, size, self._cached_tokens(turn, size))
            if is_compacted or not logged:
                size = turn.prompt
                self._pay(turn, size, turn.cache_read, turn.output)
            elif turn.is_compacted:
                # The simulation has made room already, so this compaction does not come.
                self._pay(turn, size, self._cached_tokens(turn, size), turn.output)
            else:
                size = self._grow(turn, size, logged)
            logged = turn.prompt
            self._outcome.dollars += turn.extra_dollars * turn.is_counted
        return self._outcome

    def _grow(self, turn: Turn, size: float, logged: float) -> float:
        """Simulate an ordinary request, with a compaction if one is due. Return the new size."""
        policy, fixed, is_same = self._policy, self._thread.fixed, size == logged
        held = size
        if turn.dropped:
            # Where the simulated history is shorter, proportionally less of it is dropped.
            part = 1 if is_same or logged <= fixed else min(1, (size - fixed) / (logged - fixed))
            held = max(0, size - turn.dropped * max(0, part))
        size = turn.prompt if is_same else held + turn.prompt - logged + turn.dropped
        hit = self._cached_tokens(turn, held)
        idle = policy.idle if turn.had_long_cache else None
        if idle and held >= idle[0] and turn.idle > idle[1]:
            self._summarise(turn, held, held)
            return self._resume_after_compaction(turn, size - held, hit)
        if size > (policy.at_message if turn.follows_prompt else policy.at_once):
            self._summarise(turn, size, hit)
            return self._resume_after_compaction(turn, 0, fixed)
        self._pay(turn, size, hit, turn.output)
        return size

    def _cached_tokens(self, turn: Turn, held: float) -> float:
        """Return how many of the `held` tokens the cache still has."""
        if not turn.is_miss and turn.idle <= SHORT_CACHE_SECONDS:
            return held
        hit, lasted = held, LONG_CACHE_SECONDS if turn.had_long_cache else SHORT_CACHE_SECONDS
        if turn.is_miss:
            # A miss takes the end of a prompt. Other conversations may have kept its start warm.
            hit = max(min(turn.cache_read, self._thread.fixed, held), held - turn.missed)
        elif turn.is_compacted and turn.idle > lasted:
            hit = 0
        lasts = self._policy.cache_seconds or lasted
        if lasts < turn.idle <= lasted:
            return 0
        if lasted < turn.idle <= lasts and turn.is_idle_miss:
            return hit + (held - hit) * (1 - self._assumed.missed_anyway)
        return hit

    def _summarise(self, turn: Turn, size: float, hit: float) -> None:
        self._outcome.summaries += self._pay(turn, size, hit, _SUMMARY_OUTPUT)
        self._outcome.compactions += turn.is_counted

    def _resume_after_compaction(self, turn: Turn, new: float, hit: float) -> float:
        """Pay for the request after a compaction and for its look-ups. Return the size then."""
        fixed, look_ups = self._thread.fixed, _LOOK_UPS * self._assumed.re_reading
        start = fixed + _SUMMARY + _KEPT + new
        size = start + _READ_AGAIN * self._assumed.re_reading
        self._pay(turn, size, min(hit, fixed), turn.output + look_ups * _LOOK_UP_OUTPUT)
        if turn.is_counted:
            reads = look_ups * (start + size) / 2 * self._pricing(turn, size).cache_read
            self._outcome.dollars += reads
            self._outcome.cache_reads += reads
        return size

    def _pay(self, turn: Turn, size: float, hit: float, output: float) -> float:
        """Pay for a request with `size` tokens of prompt, of which the cache has `hit`."""
        if not turn.is_counted:
            return 0
        rates, lasts = self._pricing(turn, size), self._policy.cache_seconds
        hit = size if hit > size else hit
        long_share = lasts == LONG_CACHE_SECONDS if lasts else turn.long_share
        write = long_share * rates.cache_write_1h + (1 - long_share) * rates.cache_write_5m
        fresh = turn.uncached_share * rates.input + (1 - turn.uncached_share) * write
        reads = hit * rates.cache_read
        cost = reads + (size - hit) * fresh + output * rates.output
        self._outcome.dollars += cost
        self._outcome.cache_reads += reads
        return cost
