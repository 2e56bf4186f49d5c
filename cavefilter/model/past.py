"""What an agent's transcript says about the conversation that is open now."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from cavefilter.model.prices import LONG_CACHE_SECONDS, Metered, Prices, Usage
from cavefilter.model.tool import Tool

# The kinds of item. A note is text that the agent's client added.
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


class Standing(NamedTuple):
    """The size of a conversation, and the state of its cache."""

    tokens: int
    # The id, time and bill of the newest reply. With no reply since a compaction, there are none,
    # and `tokens` leaves out the fixed prompt.
    reply: str = ""
    replied: float = 0
    metered: Metered = Metered("", Usage())
    cache_seconds: int = 0
    # Whether the user has written since that reply.
    follows_prompt: bool = False

    def warm_for(self, now: float) -> float:
        return self.replied + self.cache_seconds - now

    def reload_dollars(self, prices: Prices) -> float:
        """What writing all of it to the cache again costs."""
        is_long = self.cache_seconds == LONG_CACHE_SECONDS
        usage = Usage(cache_write_1h=self.tokens) if is_long else Usage(cache_write_5m=self.tokens)
        return prices.cost(self.metered._replace(usage=usage, searches=0))


class Meter(NamedTuple):
    """How much of a subscription's limit is used, and when it starts again."""

    name: str
    percent: float
    resets: float


class Dropped(Protocol):
    """The items from before the last compaction, newest first. Iterating raises OSError."""

    # Known once all have been read: there was a compaction, and the file goes back to the start.
    was_compacted: bool
    is_whole: bool

    def __iter__(self) -> Iterator[Item]: ...


class Past(Protocol):
    """An adapter's `past` module."""

    # What the user can do instead of reloading a conversation.
    CHEAPER_CHOICES: str

    def of_command(self) -> str:
        """The transcript of the context that ran us, if this agent did. Raises LookupError."""

    def dropped(self, path: str) -> Dropped: ...

    def item(self, path: str, key: str) -> Item | None: ...

    def recent(self, path: str, needles: Sequence[str]) -> Iterator[Item]:
        """The last edits and calls with a needle, and results, newest first. Raises OSError."""

    def standing(self, path: str) -> Standing | None: ...

    def standing_now(self, path: str, turn: str, last_call: str) -> Standing | None:
        """The same in mid-turn, once the transcript has caught up with the conversation."""

    def of_status_line(self, payload: object) -> str:
        """The transcript that the input of a status line names."""

    def plan_meters(self, payload: object) -> list[Meter]:
        """The limits that the input of a status line reports, shortest period first."""
