"""The events that every agent's transcript is read into, and the interface of its reader."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from cavefilter.model.prices import Metered

# Later times are damage: not every platform can turn them into a date.
LATEST_TIME = 32_000_000_000
NO_USAGE = "Replies that were logged without their usage are not counted"

PromptKind = Literal["system", "tool", "memory", "skill", "mcp", "agent"]


class Transcript(NamedTuple):
    """One conversation on disk."""

    id: str
    # The main file, then those of its subagents.
    files: Sequence[str]
    size: int
    written: float
    # What else its reader needs to find it again, as in a database.
    handle: Any = None


class Place(NamedTuple):
    """Where and when an event was written."""

    path: str
    line: int
    time: float
    cwd: str
    # Empty in the main thread.
    subagent: str


class ToolUse(NamedTuple):
    id: str
    tool: str
    input: dict[str, Any]
    # The file that it views, if it is the agent's tool for that.
    reads: str = ""


class Reply(NamedTuple):
    """A reply from the model, or a part of one. The last part has the final usage.

    Its parts and a fork's copies share the id, and no other request has it.
    """

    id: str
    metered: Metered
    uses: Sequence[ToolUse] = ()
    prose_chars: int = 0
    thinking_chars: int = 0
    # None where the transcript does not count them.
    thinking_tokens: int | None = None
    has_thinking: bool = False
    # False if the output was counted when the stream began, and so falls short.
    is_final: bool = True
    # Billed besides, such as an advisor model's turn.
    extras: Sequence[Metered] = ()


class SummedUsage(NamedTuple):
    """The sum of one model's requests, where the client did not log them one by one."""

    id: str
    metered: Metered
    requests: int


class ToolResult(NamedTuple):
    id: str
    text: str
    failed: bool
    pictures: int = 0


class Message(NamedTuple):
    """Other text for the model: the user's, the client's own, or a compaction's summary."""

    kind: Literal["prompt", "reminder", "summary"]
    text: str
    pictures: int = 0


class Title(NamedTuple):
    """The conversation's name. One that the user gave beats one that the client made up."""

    text: str
    is_users: bool = False


class PromptText(NamedTuple):
    """A text in the fixed prompt, which is what every request has before the first message.

    A later one with the same kind, name and piece replaces it.
    """

    kind: PromptKind
    # Empty where the transcript does not tell those of this kind apart.
    name: str
    text: str
    # Tells the texts of one name apart, such as the tools of an MCP server.
    piece: str = ""
    # It is part of the agent or of a plugin, so `bill` does not advise removing it.
    built_in: bool = False
    # A tool of which the prompt has only the name, until the model asks for it.
    is_deferred: bool = False


class Used(NamedTuple):
    """A skill, an MCP server or a type of subagent was called on."""

    kind: PromptKind
    name: str


class Handled(NamedTuple):
    """We rewrote this call or replaced its result. With no id, our mod handles every call."""

    id: str


class Mode(NamedTuple):
    """The permission mode from here on, such as "plan"."""

    name: str


class Compaction(NamedTuple):
    is_automatic: bool = True
    # The request that wrote the summary is among the replies.
    is_logged: bool = False
    # The size of the context before it, or 0 if the client does not say.
    tokens_before: int = 0


class ClientTotal(NamedTuple):
    """The client's own running total, which includes requests that it does not log."""

    dollars: float


Event = (
    Reply | SummedUsage | ClientTotal | ToolResult | Message | Title
    | PromptText | Used | Handled | Mode | Compaction
)  # fmt: skip


@dataclass
class LineCounts:
    read: int = 0
    # Not JSON, or of a known type but the wrong shape.
    broken: int = 0
    # Of a type that says nothing about tokens, or that we do not know.
    other: int = 0


@dataclass
class Reading:
    """The progress of reading transcripts, and what could not be read or counted."""

    lines: LineCounts = field(default_factory=LineCounts)
    unreadable: list[str] = field(default_factory=list)
    # Each sentence on requests that the total lacks, and how many transcripts it applies to.
    uncounted: Counter[str] = field(default_factory=Counter)
    # Told of each further stretch of bytes on disk.
    advance: Callable[[int], None] = lambda size: None

    def cannot_read(self, path: str, error: Exception) -> None:
        problem = f"{path}: {getattr(error, 'strerror', None) or error}"
        if problem not in self.unreadable:
            self.unreadable.append(problem)


class Reader(Protocol):
    """An agent's `transcripts` module."""

    TITLE: str
    # Moves `default_paths`.
    HOME_VARIABLE: str
    # What a reader of its prices has to know, if anything.
    BILLING: str
    # In a search: patterns for transcripts that are not JSON lines, and folders that hold none.
    OTHER_FILES: Sequence[str]
    SKIPPED_FOLDERS: Sequence[str]

    def default_paths(self) -> list[str]: ...

    def wrote_row(self, row: dict[str, Any]) -> bool: ...

    def wrote_file(self, path: str) -> bool:
        """Asked where no agent knows any of the first rows."""

    def find(self, files: Sequence[str], reading: Reading) -> list[Transcript]:
        """The conversations in these files of its own, with their subagents."""

    def events(self, transcript: Transcript, reading: Reading) -> Iterator[tuple[Place, Event]]: ...


class Advice(Protocol):
    """An agent's `bill_advice` module. Without one, `bill` gives no advice for that agent."""

    # Commands for the user to type.
    INSTALL: str
    START_AFRESH: str
    # The shares that an install typically saves: of each tool's results, and of the fixed prompt.
    TYPICAL_CUT: dict[str, float]
    TYPICAL_PROMPT_CUT: float

    def is_set_up(self, project: str) -> bool: ...

    def prompt_texts_on_disk(self, project: str) -> list[PromptText]: ...

    def turn_off(self, kind: PromptKind, names: Sequence[str]) -> str: ...


FixtureKind = PromptKind
