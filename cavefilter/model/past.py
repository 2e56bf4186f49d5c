"""What an agent's transcript says about the conversation that is open now."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from cavefilter.model.prices import LONG_CACHE_SECONDS, Metered, Prices, Usage
from cavefilter.model.tool import Tool

# The kinds of `Item`. A note is text that the client added, and not the user or the model.
USER, AGENT, SUMMARY, NOTE, CALL, RESULT = "user", "agent", "summary", "note", "call", "result"


class Item(NamedTuple):
    """One thing that the model was shown, or wrote."""

    id: str
    kind: str
    time: float
    text: str
    # For a call and its result. `failed` is None for a call that has no result.
    tool: Tool | None = None
    failed: bool | None = False
    exit_code: int | None = None


class ContextState(NamedTuple):
    """The size of a conversation's context, and the state of its prompt cache."""

    tokens: int
    # The id, time and usage of the newest reply. If there has been no reply since a compaction,
    # these are empty, and `tokens` leaves out the fixed prompt.
    reply: str = ""
    replied: float = 0
    metered: Metered = Metered("", Usage())
    cache_seconds: int = 0
    # Whether the user has written since that reply.
    follows_prompt: bool = False

    def warm_for(self, now: float) -> float:
        """Return the seconds until the cache expires, which are negative once it has."""
        return self.replied + self.cache_seconds - now

    def reload_dollars(self, prices: Prices) -> float:
        """Return the cost of writing the whole context to the cache again."""
        is_long = self.cache_seconds == LONG_CACHE_SECONDS
        usage = Usage(cache_write_1h=self.tokens) if is_long else Usage(cache_write_5m=self.tokens)
        return prices.cost(self.metered._replace(usage=usage, searches=0))


class PlanLimit(NamedTuple):
    """How much of a subscription's limit is used, and when it starts again."""

    name: str
    percent: float
    resets: float


class Dropped(Protocol):
    """The items from before the last compaction, newest first. Iterating raises OSError."""

    # Set by iterating to the end: whether there was a compaction, and whether the transcript goes
    # back to the start of the conversation.
    was_compacted: bool
    is_whole: bool

    def __iter__(self) -> Iterator[Item]: ...


class Past(Protocol):
    """An agent's `past` module, which reads the open conversation from its transcript."""

    # What the user can do instead of reloading a conversation.
    CHEAPER_CHOICES: str

    def of_command(self) -> str:
        """Return the transcript of the conversation that started this process.

        It is empty if this agent did not start it. Raises LookupError if it cannot be found.
        """

    def dropped(self, path: str) -> Dropped: ...

    def item(self, path: str, key: str) -> Item | None: ...

    def recent(self, path: str, needles: Sequence[str]) -> Iterator[Item]:
        """Yield recent edits, and calls that contain one of `needles`, with their results.

        The newest come first. Raises OSError.
        """

    def context_state(self, path: str) -> ContextState | None: ...

    def context_state_now(self, path: str, turn: str, last_call: str) -> ContextState | None:
        """Like `context_state`, for mid-turn: it first waits for the transcript to be written."""

    def status_line_transcript(self, payload: object) -> str:
        """Return the transcript's path from the JSON that a status line is given."""

    def plan_limits(self, payload: object) -> list[PlanLimit]:
        """Return the subscription's limits from that JSON, shortest period first."""
