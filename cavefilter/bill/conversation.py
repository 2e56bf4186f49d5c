"""A conversation as the requests that it made, and the price of carrying a token through them.

Every figure on what a text cost, or on what leaving it out would save, uses `token_prices`.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cavefilter.model.prices import Metered, Rates, Usage
from cavefilter.model.transcript import Compaction, PromptKind

# What a prompt is made of. The results of a tool are RESULTS followed by its name.
FIXED = "fixed_prompt"
RESULTS = "tool_results:"
INPUTS = "tool_inputs"
THINKING = "thinking"
PROSE = "prose"
USER = "user_text"
SUMMARY = "compaction"
UNKNOWN = "unattributed"
# Parts of a bill that are not in a prompt. A miss is MISS followed by its cause.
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

# A summary and the analysis before it, which the client does not keep.
_LONGEST_SUMMARY = 6000
# A context loses its tokens in this order. What is neither thinking nor fixed is history.
_THINKING, _HISTORY, _FIXED = range(3)
_GROUPS = {THINKING: _THINKING, FIXED: _FIXED}
_ALL, _NONE = [1.0] * 3, [0.0] * 3
_NOTHING, _FREE = Metered("", Usage()), Rates(0, 0, 0, 0, 0)


@dataclass(slots=True)
class Request:
    """Its prompt is the one before, less `dropped`, plus `added`. All are billed tokens."""

    # When it was sent, and when the reply began.
    time: float = 0
    replied: float = 0
    metered: Metered = _NOTHING
    # The usage in `metered`, and its prompt's size.
    usage: Usage = _NOTHING.usage
    prompt: int = 0
    rates: Rates = _FREE
    # As logged, with `extras` and searches.
    dollars: float = 0
    extras: Sequence[Metered] = ()
    # False before --since, and for a fork's copy: it shapes the context, but is not on this bill.
    counts: bool = False
    # A message from the user comes just before it, or a compaction does.
    follows_prompt: bool = False
    compaction: Compaction | None = None
    # The tools that its reply called, and the files that those viewed.
    tools: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    # The reply's tokens by part. Where it was logged short, they exceed what the usage says.
    output: dict[str, float] = field(default_factory=dict)
    added: dict[str, float] = field(default_factory=dict)
    dropped: float = 0
    # Since the request before, and how long the cache that it left would last.
    idle: float = 0
    cache_seconds: int = 0
    # Tokens of the prompt before that it paid for afresh. A compaction is no miss.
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
    """One tool result's place in a thread, for whoever listens to the reading of transcripts."""

    part: str
    chars: int
    pictures: int
    # False before --since, and for a fork's copy.
    counts: bool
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
    # The one that it began in.
    project: str = ""
    threads: list[Thread] = field(default_factory=list)
    # Tools, skills, MCP servers and types of subagent, by kind and name.
    used: set[tuple[PromptKind, str]] = field(default_factory=set)
    # The client's own total, if it logs one.
    reckoned: float | None = None
    # Its title, or else its first prompt, on one line.
    title: str = ""
    compactions: int = 0
    # The size of the main thread's context when the client last compacted it unasked.
    compacted_at: int | None = None

    def counted(self) -> Iterator[Request]:
        return (request for thread in self.threads for request in thread.requests if request.counts)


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
    """What one of our tokens cost among the tools. They open the prompt, so any hit covers them."""
    usage, rates = request.usage, request.rates
    return rates.billed_per_token * (rates.cache_read if usage.cache_read else rates.fresh(usage))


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
    for counts, new, old, rewritings, shares, _ in reversed(charges):
        prices.append(Price(new + carrying, rewriting, counts + requests))
        kept = shares[group]
        carrying = kept * (old + carrying)
        rewriting = kept * (rewritings[group] + rewriting)
        requests = kept * (counts + requests)
    return prices[::-1]


def _drop(held: list[float], dropped: float) -> list[float]:
    """Takes the dropped tokens from the groups in turn, and returns the share that each keeps."""
    kept = []
    for group, tokens in enumerate(held):
        kept.append(1 - _share(dropped, tokens) if dropped > 0 else 1)
        held[group] *= kept[group]
        dropped -= tokens
    return kept


def _charge(request: Request, held: list[float], kept: list[float]) -> _Charge:
    """`held` has the old tokens in the request's prompt, by group."""
    if not request.counts:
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
