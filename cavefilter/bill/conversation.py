"""A conversation as a list of requests, and what each token in it cost.

A token is written to the cache once, and then read by every later request until it leaves the
context. That is called carrying it. Every figure on what a text cost, or on what leaving it out
would save, comes from `token_prices`.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cavefilter.model.prices import Metered, Rates, Usage
from cavefilter.model.transcript import Compaction, PromptKind

# The parts that a bill is split into. These make up a prompt. The part for a tool's results is
# RESULTS followed by the tool's name.
FIXED = "fixed_prompt"
RESULTS = "tool_results:"
INPUTS = "tool_inputs"
THINKING = "thinking"
PROSE = "prose"
USER = "user_text"
SUMMARY = "compaction"
UNKNOWN = "unattributed"
# These parts are not in a prompt. The part for a cache miss is MISS followed by its cause.
OUTPUT = "output"
MISS = "cache_miss:"
EXTRAS = "advisor_and_server_turns"
SEARCHES = "web_searches"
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

MissCause = Literal["idle", "model_switch", "history_edited", "prefix_changed", "not_cached"]

# The most output tokens that a compaction takes: its summary, and an analysis that is not kept.
_LONGEST_SUMMARY = 6000
# Tokens fall in three groups, which a context loses in this order. History is all that is neither
# thinking nor the fixed prompt.
_THINKING, _HISTORY, _FIXED = range(3)
_GROUPS = {THINKING: _THINKING, FIXED: _FIXED}
_ALL, _NONE = [1.0] * 3, [0.0] * 3
_NOTHING, _FREE = Metered("", Usage()), Rates(0, 0, 0, 0, 0)


@dataclass(slots=True)
class Request:
    """One API request, in billed tokens.

    Its prompt is the previous request's, less `dropped`, plus `added`.
    """

    # When it was sent, and when the reply began.
    time: float = 0
    replied: float = 0
    metered: Metered = _NOTHING
    # The usage in `metered`, and its prompt's size.
    usage: Usage = _NOTHING.usage
    prompt: int = 0
    rates: Rates = _FREE
    # The cost of the logged usage, including `extras` and searches.
    dollars: float = 0
    extras: Sequence[Metered] = ()
    # False before --since, and for a copy in a forked conversation. Such a request still shapes the
    # context, but is not on this bill.
    is_counted: bool = False
    # Whether a message from the user comes just before it, and the compaction that does, if any.
    follows_prompt: bool = False
    compaction: Compaction | None = None
    # The tools that its reply called, and the files that they read.
    tools: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    # The reply's tokens by part. They exceed `usage.output` if the client logged too few.
    output: dict[str, float] = field(default_factory=dict)
    added: dict[str, float] = field(default_factory=dict)
    dropped: float = 0
    # The seconds since the previous request, and the lifetime of the cache that it wrote.
    idle: float = 0
    cache_seconds: int = 0
    # Tokens of the previous prompt that were not read from the cache. A compaction is no miss.
    missed: int = 0
    miss: MissCause | None = None

    @property
    def unlogged_output(self) -> float:
        return max(0, sum(self.output.values()) - self.usage.output)


class PromptPiece(NamedTuple):
    """Something in the fixed prompt. Its size is an estimate, in billed tokens."""

    kind: PromptKind
    name: str
    tokens: float
    built_in: bool
    # The index of the first request that carried it.
    since: int
    # A tool of which the prompt has only the name, until the model asks for it.
    is_deferred: bool = False


@dataclass(slots=True)
class Result:
    """A tool result's size and position in its thread, for `replay`."""

    part: str
    chars: int
    pictures: int
    # False before --since, and for a fork's copy.
    is_counted: bool
    # The index of the first request that carried it, if any did.
    request: int | None = None
    # Its share of that request's growth in billed tokens, and how much of this is its text.
    tokens: float = 0
    text_tokens: float = 0


@dataclass(slots=True, eq=False)
class Thread:
    """The main thread of a conversation, or a subagent's. Each has a context of its own."""

    subagent: str
    requests: list[Request]
    pieces: list[PromptPiece]
    # The client logged only the sum of these requests, so each stands for their average.
    is_averaged: bool = False


@dataclass(slots=True)
class Conversation:
    agent: str
    id: str
    path: str
    # The project that it began in.
    project: str = ""
    threads: list[Thread] = field(default_factory=list)
    # Tools, skills, MCP servers and types of subagent, by kind and name.
    used: set[tuple[PromptKind, str]] = field(default_factory=set)
    # The client's own total, if it logs one.
    client_dollars: float | None = None
    # Its title, or else its first prompt, on one line.
    title: str = ""
    compactions: int = 0
    # The size of the main thread's context at its last automatic compaction.
    compacted_at: int | None = None

    def counted(self) -> Iterator[Request]:
        return (
            request for thread in self.threads for request in thread.requests if request.is_counted
        )


class Price(NamedTuple):
    """What one billed token cost in all counted requests, from the one that added it onward."""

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
    # By request, the dollars that it paid for writing old tokens to the cache again.
    rewritten: list[float]


class _Charge(NamedTuple):
    """What one request charged for a new token and for an old one. The lists are by group."""

    is_counted: bool
    new: float
    old: float
    rewriting: list[float]
    # The share of the previous context that was still in its prompt.
    kept: list[float]
    rewritten: float


def miss_cost(request: Request) -> float:
    """Return what a cache miss cost beyond reading the same tokens from the cache."""
    return request.missed * (request.rates.fresh(request.usage) - request.rates.cache_read)


def summary_cost(before: Request, after: Request) -> float:
    """Estimate the cost of a compaction, which reads the whole context and writes a summary."""
    summary = min(after.added[SUMMARY], _LONGEST_SUMMARY)
    return before.prompt * before.rates.cache_read + summary * before.rates.output


def tool_token_price(request: Request) -> float:
    """Return what a request paid for one token of tool definitions, as we count tokens.

    They come first in the prompt, so any cache hit covers them.
    """
    usage, rates = request.usage, request.rates
    return rates.billed_per_token * (rates.cache_read if usage.cache_read else rates.fresh(usage))


def extra_request_cost(before: Request, after: Request) -> float:
    """Return the cost of an extra request, `before`, that only fetched something for `after`."""
    return before.prompt * after.rates.cache_read + before.usage.output * before.rates.output


def costs_by_part(thread: Thread) -> dict[str, float]:
    """Split the cost of a thread's counted requests by part."""
    parts: dict[str, float] = defaultdict(float)
    for request, *by_group, rewritten in zip(thread.requests, *token_prices(thread), strict=True):
        for part, tokens in request.added.items():
            parts[part] += tokens * by_group[_GROUPS.get(part, _HISTORY)].carrying
        if not request.is_counted:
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
    charges, held = [], [0.0, 0.0, 0.0]
    for request in thread.requests:
        kept = _drop(held, request.dropped) if request.dropped else _ALL
        charges.append(_charge(request, held, kept))
        for part, tokens in request.added.items():
            held[_GROUPS.get(part, _HISTORY)] += tokens
    thinking, history, fixed = (_prices(charges, group) for group in (_THINKING, _HISTORY, _FIXED))
    return TokenPrices(thinking, history, fixed, [charge.rewritten for charge in charges])


def _prices(charges: list[_Charge], group: int) -> list[Price]:
    """Add up the charges from the end, for as long as a token stayed in the context."""
    prices = []
    carrying = rewriting = requests = 0.0
    for is_counted, new, old, rewritings, shares, _ in reversed(charges):
        prices.append(Price(new + carrying, rewriting, is_counted + requests))
        kept = shares[group]
        carrying = kept * (old + carrying)
        rewriting = kept * (rewritings[group] + rewriting)
        requests = kept * (is_counted + requests)
    return prices[::-1]


def _drop(held: list[float], dropped: float) -> list[float]:
    """Take the dropped tokens out of `held`, group by group. Return the share that each keeps."""
    kept = []
    for group, tokens in enumerate(held):
        kept.append(1 - _share(dropped, tokens) if dropped > 0 else 1)
        held[group] *= kept[group]
        dropped -= tokens
    return kept


def _charge(request: Request, held: list[float], kept: list[float]) -> _Charge:
    """`held` has the old tokens in the request's prompt, by group."""
    if not request.is_counted:
        return _Charge(False, 0, 0, _NONE, kept, 0)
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
