"""The price of carrying a token, and the parts of a bill that follow from it.

Every figure on what a text cost, or on what leaving it out would save, uses `token_prices`.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cavefilter.bill.conversation import (
    FIXED,
    INPUTS,
    PROSE,
    RESULTS,
    SUMMARY,
    THINKING,
    UNKNOWN,
    USER,
    Request,
    Thread,
)

# Parts of a bill that are not in a prompt. A miss is MISS followed by its cause.
OUTPUT = "output"
MISS = "cache_miss:"
EXTRAS = "advisor_and_server_turns"
SEARCHES = "web_searches"
# A summary and the analysis before it, which the client does not keep.
_LONGEST_SUMMARY = 6000
# A context loses its tokens in this order. What is neither thinking nor fixed is history.
_THINKING, _HISTORY, _FIXED = range(3)
_GROUPS = {THINKING: _THINKING, FIXED: _FIXED}
_ALL, _NONE = [1.0] * 3, [0.0] * 3


class Price(NamedTuple):
    """What one billed token cost from the request that added it on, over those that count."""

    # Writing it once and reading it in each later request. A bill puts this under the token's part.
    carrying: float
    # Writing it again after cache misses and compactions. A bill lists these apart.
    rewriting: float
    # How many requests carried it.
    requests: float

    @property
    def whole(self) -> float:
        """What leaving the token out would have saved."""
        return self.carrying + self.rewriting


class TokenPrices(NamedTuple):
    """The price of a token in each group, by the index of the request that added it."""

    thinking: list[Price]
    history: list[Price]
    fixed: list[Price]
    # Not a token's price: the dollars that each request paid for rewriting.
    rewritten: list[float]


class _Charge(NamedTuple):
    """One request's prices for a token. The lists are by group."""

    counts: bool
    new: float
    old: float
    rewriting: list[float]
    # The share of the context before it that it still carried.
    kept: list[float]
    rewritten: float


def miss_cost(request: Request) -> float:
    """What was paid beyond the price of reading those tokens from the cache."""
    return request.missed * (request.rates.fresh(request.usage) - request.rates.cache_read)


def summary_cost(before: Request, after: Request) -> float:
    """The request that wrote a summary read the whole context once more."""
    summary = min(after.added[SUMMARY], _LONGEST_SUMMARY)
    return before.prompt * before.rates.cache_read + summary * before.rates.output


def tool_price(request: Request) -> float:
    """What a token of a tool's definition cost. Tools open the prompt, so any hit covers them."""
    usage, rates = request.usage, request.rates
    return rates.cache_read if usage.cache_read else rates.fresh(usage)


def detour_cost(before: Request, after: Request) -> float:
    """What it cost that `before` did nothing but fetch something for `after`."""
    return before.prompt * after.rates.cache_read + before.usage.output * before.rates.output


def parts_of(thread: Thread) -> dict[str, float]:
    """Dollars by part, which add up to those of the requests that count."""
    parts: dict[str, float] = defaultdict(float)
    for request, *by_group, rewritten in zip(thread.requests, *token_prices(thread), strict=True):
        for part, tokens in request.added.items():
            parts[part] += tokens * by_group[_GROUPS.get(part, _HISTORY)].carrying
        if not request.counts:
            continue
        if rewritten:
            parts[MISS + request.miss if request.miss else SUMMARY] += rewritten
        usage, rates, searches = request.usage, request.rates, request.metered.searches
        parts[OUTPUT] += usage.output * rates.output
        if searches:
            parts[SEARCHES] += searches * rates.search
        if request.extras:
            parts[EXTRAS] += request.dollars - rates.cost(usage, searches)
    return parts


@functools.lru_cache(maxsize=1)
def token_prices(thread: Thread) -> TokenPrices:
    """Adds up each request's charges from the end, for as long as a token stayed in the context."""
    charges = list(_charges(thread))
    groups = []
    for group in (_THINKING, _HISTORY, _FIXED):
        prices = []
        carrying = rewriting = requests = 0.0
        for counts, new, old, rewritings, shares, _ in reversed(charges):
            prices.append(Price(new + carrying, rewriting, counts + requests))
            kept = shares[group]
            carrying = kept * (old + carrying)
            rewriting = kept * (rewritings[group] + rewriting)
            requests = kept * (counts + requests)
        groups.append(prices[::-1])
    thinking, history, fixed = groups
    return TokenPrices(thinking, history, fixed, [charge.rewritten for charge in charges])


def _charges(thread: Thread) -> Iterator[_Charge]:
    held = [0.0, 0.0, 0.0]
    for request in thread.requests:
        kept = _drop(held, request.dropped) if request.dropped else _ALL
        yield (
            _charge(request, held, kept) if request.counts else _Charge(False, 0, 0, _NONE, kept, 0)
        )
        for part, tokens in request.added.items():
            held[_GROUPS.get(part, _HISTORY)] += tokens


def _drop(held: list[float], dropped: float) -> list[float]:
    """Takes the dropped tokens from the groups in turn, and returns the share that each keeps."""
    kept = []
    for group, tokens in enumerate(held):
        kept.append(1 - _share(dropped, tokens) if dropped > 0 else 1)
        held[group] *= kept[group]
        dropped -= tokens
    return kept


def _charge(request: Request, held: list[float], kept: list[float]) -> _Charge:
    usage, rates = request.usage, request.rates
    old, new = sum(held), sum(request.added.values())
    surcharge = rates.fresh(usage) - rates.cache_read
    rewritten = max(0, old - usage.cache_read) * surcharge
    new_price = (rates.prompt_cost(usage) - rewritten - old * rates.cache_read) / new if new else 0
    if not (request.miss or request.compaction):
        # The end of a prompt is often sent again, which is part of carrying it.
        return _Charge(True, new_price, rates.cache_read + rewritten / (old or 1), _NONE, kept, 0)
    # The cache holds the start of a prompt, so the fixed part is hit first.
    fixed = surcharge * (1 - _share(usage.cache_read, held[_FIXED]))
    rest = surcharge * (1 - _share(usage.cache_read - held[_FIXED], old - held[_FIXED]))
    return _Charge(True, new_price, rates.cache_read, [rest, rest, fixed], kept, rewritten)


def _share(part: float, whole: float) -> float:
    return 1 if part >= whole else part / whole if part > 0 else 0


LABELS = {
    FIXED: "Fixed prompt",
    INPUTS: "Tool inputs, carried",
    THINKING: "Thinking, carried",
    PROSE: "Prose, carried",
    USER: "Your messages, reminders",
    OUTPUT: "Output",
    SUMMARY: "Compaction",
    EXTRAS: "Advisor and server turns",
    SEARCHES: "Web searches",
    UNKNOWN: "Not attributed",
    RESULTS: "Tool results",
    MISS: "Cache misses",
    MISS + "idle": "idle too long",
    MISS + "model_switch": "model switched",
    MISS + "history_edited": "history edited",
    MISS + "prefix_changed": "prefix changed",
    MISS + "not_cached": "no cache used",
}
