"""Plays recorded requests again under other settings, and prices them anew.

The agent is taken to do the same work: each request adds what it really added. What changes is how
much is carried, how much of that the cache holds, and the compactions with what they bring.
"""

import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from cavefilter.bill.conversation import FIXED, Request, Thread
from cavefilter.model.prices import LONG_CACHE_SECONDS, SHORT_CACHE_SECONDS, Rates

# From 89 real compactions: the summary, the files and messages kept with it, and the tokens and
# requests that the agent then needed beyond those of like stretches without a compaction.
_SUMMARY, _KEPT, _READ_AGAIN, _LOOK_UPS = 3000, 13_500, 11_000, 3
# Guesses: an analysis as long as the summary is written and not kept, and a look-up is one call.
_SUMMARY_OUTPUT, _LOOK_UP_OUTPUT = 2 * _SUMMARY, 150
# Fewer uncached tokens than this are a prompt's tail, and no sign that caching is off.
_TAIL = 1024


class Assumptions(NamedTuple):
    # A multiple of _READ_AGAIN and _LOOK_UPS.
    re_reading: float
    # The share of the misses that a longer cache should prevent, and does not.
    missed_anyway: float


LIKELY, UNLUCKY, LUCKY = Assumptions(1, 0.1), Assumptions(3, 0.3), Assumptions(0, 0)


class Policy(NamedTuple):
    """When the client compacts, by the size of the context, and how long its cache lasts."""

    at_message: float = inf
    at_once: float = inf
    # From this size on, it also compacts after a pause of so many seconds.
    idle: tuple[int, int] | None = None
    # Zero for whichever each request had.
    cache_seconds: int = 0


class Turn(NamedTuple):
    """What the simulation needs of a `Request`, whose names it keeps."""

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
    counts: bool
    follows_prompt: bool
    had_long_cache: bool
    is_miss: bool
    is_idle_miss: bool
    is_compacted: bool
    is_compacted_by_user: bool


# A whole history waits in memory until the settings to start from are known, at 48 bytes a request.
_TURN = struct.Struct("<9fI8?")


class Recording(NamedTuple):
    """One thread: the size of its fixed prompt and of its largest context, and its packed turns."""

    is_main: bool
    fixed: float
    largest: int
    turns: bytes


def record(thread: Thread, main_models: set[str], rates: dict[Rates, int]) -> Recording:
    """Pack a thread. `rates` numbers each set of rates, and gains those that are new."""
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
        request.counts,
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


# The rates for a request, had its prompt been of this size.
Pricing = Callable[[Turn, float], Rates]


def play(
    threads: Iterable[Recording], policy: Policy, assumed: Assumptions, pricing: Pricing
) -> Outcome:
    return sum((_Play(thread, policy, assumed, pricing).run() for thread in threads), Outcome())


class _Play:
    """One play of one thread."""

    def __init__(self, thread: Recording, policy: Policy, assumed: Assumptions, pricing: Pricing):
        if not thread.is_main:
            # A subagent gets no message to wait for, and the cache's setting is not for it.
            policy = Policy(policy.at_message, policy.at_message)
        self._thread, self._policy, self._assumed, self._pricing = thread, policy, assumed, pricing
        self._outcome = Outcome()

    def run(self) -> Outcome:
        # The context in the simulation, and in the transcript.
        size = logged = 0.0
        for turn in map(Turn._make, _TURN.iter_unpack(self._thread.turns)):
            is_compacted = turn.is_compacted_by_user or (turn.is_compacted and size == logged)
            if is_compacted and logged:
                self._summarise(turn, size, self._hit(turn, size))
            if is_compacted or not logged:
                size = turn.prompt
                self._pay(turn, size, turn.cache_read, turn.output)
            elif turn.is_compacted:
                # The simulation has made room already, so this compaction does not come.
                self._pay(turn, size, self._hit(turn, size), turn.output)
            else:
                size = self._grow(turn, size, logged)
            logged = turn.prompt
            self._outcome.dollars += turn.extra_dollars * turn.counts
        return self._outcome

    def _grow(self, turn: Turn, size: float, logged: float) -> float:
        """Play an ordinary request, with a compaction if one is due. Return the new size."""
        policy, fixed, is_same = self._policy, self._thread.fixed, size == logged
        held = size
        if turn.dropped:
            # Text that is dropped from a shorter history is less in proportion.
            part = 1 if is_same or logged <= fixed else min(1, (size - fixed) / (logged - fixed))
            held = max(0, size - turn.dropped * max(0, part))
        size = turn.prompt if is_same else held + turn.prompt - logged + turn.dropped
        hit = self._hit(turn, held)
        idle = policy.idle if turn.had_long_cache else None
        if idle and held >= idle[0] and turn.idle > idle[1]:
            self._summarise(turn, held, held)
            return self._start_again(turn, size - held, hit)
        if size > (policy.at_message if turn.follows_prompt else policy.at_once):
            self._summarise(turn, size, hit)
            return self._start_again(turn, 0, fixed)
        self._pay(turn, size, hit, turn.output)
        return size

    def _hit(self, turn: Turn, held: float) -> float:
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
        self._outcome.compactions += turn.counts

    def _start_again(self, turn: Turn, new: float, hit: float) -> float:
        """Pay for the request after a compaction and for its look-ups. Return the size then."""
        fixed, look_ups = self._thread.fixed, _LOOK_UPS * self._assumed.re_reading
        start = fixed + _SUMMARY + _KEPT + new
        size = start + _READ_AGAIN * self._assumed.re_reading
        self._pay(turn, size, min(hit, fixed), turn.output + look_ups * _LOOK_UP_OUTPUT)
        if turn.counts:
            reads = look_ups * (start + size) / 2 * self._pricing(turn, size).cache_read
            self._outcome.dollars += reads
            self._outcome.cache_reads += reads
        return size

    def _pay(self, turn: Turn, size: float, hit: float, output: float) -> float:
        """Pay for a request with `size` tokens of prompt, of which the cache has `hit`."""
        if not turn.counts:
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
