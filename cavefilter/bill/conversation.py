"""A conversation as the requests that it made: what each carried, and what each cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cavefilter.model.prices import Metered, Rates, Usage
from cavefilter.model.transcript import Compaction, FixtureKind

# What a prompt is made of. The results of a tool are RESULTS followed by its name.
FIXED = "fixed_prompt"
RESULTS = "tool_results:"
INPUTS = "tool_inputs"
THINKING = "thinking"
PROSE = "prose"
USER = "user_text"
SUMMARY = "compaction"
UNKNOWN = "unattributed"

MissCause = Literal["idle", "model_switch", "history_edited", "prefix_changed", "not_cached"]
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


class Piece(NamedTuple):
    """Something in the fixed prompt. Its size is an estimate, in billed tokens."""

    kind: FixtureKind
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
    pieces: list[Piece]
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
    used: set[tuple[FixtureKind, str]] = field(default_factory=set)
    # The client's own total, if it logs one.
    reckoned: float | None = None
    # Its title, or else its first prompt, on one line.
    title: str = ""
    compactions: int = 0
    # The size of the main thread's context when the client last compacted it unasked.
    compacted_at: int | None = None

    def counted(self) -> Iterator[Request]:
        return (request for thread in self.threads for request in thread.requests if request.counts)
