"""The events that every agent's transcript is read into, and the interface of its reader."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from cavefilter.model.prices import Metered

# A later timestamp counts as damaged, because not every platform can turn it into a date.
LATEST_TIME = 32_000_000_000
NO_USAGE = "Replies that were logged without their usage are not counted"

PromptKind = Literal["system", "tool", "memory", "skill", "mcp", "agent"]


class Transcript(NamedTuple):
    """One conversation on disk."""

    id: str
    # The main file, then those of its subagents.
    files: Sequence[str]
    size: int
    # When it was last modified.
    written: float
    # Whatever else its reader needs to open it, such as a database connection.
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
    # The path that was read, if this is the agent's tool for reading files.
    reads: str = ""


class Reply(NamedTuple):
    """A reply from the model, or a part of one. The last part has the final usage.

    All parts of a reply share its id, and so do the copies in a forked conversation. No other
    request has that id.
    """

    id: str
    metered: Metered
    uses: Sequence[ToolUse] = ()
    prose_chars: int = 0
    thinking_chars: int = 0
    # None where the transcript does not count them.
    thinking_tokens: int | None = None
    has_thinking: bool = False
    # False if the usage was logged when the stream began, so that its output count is too low.
    is_final: bool = True
    # Further usage that was billed with it, such as an advisor model's turn.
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
    """A text in the fixed prompt: the system prompt, tools and memory that open every request.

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
    """The conversation used this skill, MCP server or type of subagent."""

    kind: PromptKind
    name: str


class Handled(NamedTuple):
    """cavefilter rewrote this call or replaced its result.

    An empty id means that the mod was loaded, and so handled every call.
    """

    id: str


class Mode(NamedTuple):
    """The permission mode from here on, such as "plan"."""

    name: str


class Compaction(NamedTuple):
    """The client replaced the conversation so far with a summary."""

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
    """Collects what could not be read or counted, and passes progress on."""

    lines: LineCounts = field(default_factory=LineCounts)
    unreadable: list[str] = field(default_factory=list)
    # Warnings about requests that the total lacks, each with its number of transcripts.
    uncounted: Counter[str] = field(default_factory=Counter)
    # Called with the number of bytes read since the last call, for the progress bar.
    advance: Callable[[int], None] = lambda size: None

    def cannot_read(self, path: str, error: Exception) -> None:
        problem = f"{path}: {getattr(error, 'strerror', None) or error}"
        if problem not in self.unreadable:
            self.unreadable.append(problem)


class Reader(Protocol):
    """An agent's `transcripts` module."""

    TITLE: str
    # The environment variable that moves `default_paths`.
    HOME_VARIABLE: str
    # A note for reports on how this agent is billed, or an empty string.
    BILLING: str
    # For searching a folder: name patterns of transcripts that are not JSON lines, and the names of
    # subfolders to skip.
    OTHER_FILES: Sequence[str]
    SKIPPED_FOLDERS: Sequence[str]

    def default_paths(self) -> list[str]: ...

    def recognises_row(self, row: dict[str, Any]) -> bool:
        """Whether this JSON row is in this agent's format."""

    def recognises_file(self, path: str) -> bool:
        """Whether the file is this agent's. Asked only if no reader knows its first rows."""

    def find(self, files: Sequence[str], reading: Reading) -> list[Transcript]:
        """Group this agent's files into conversations, each with its subagents."""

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
