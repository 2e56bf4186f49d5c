"""`Api` is the proxy's interface to a model API. Each module in this package implements one."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cavefilter.model.exchange import Json, Path, ResultText, ToolDefinition, Use


@dataclass(slots=True)
class Message:
    """One parsed message. It depends on `source` alone, so requests and threads can share it."""

    source: str
    value: object
    by_model: bool
    # Its texts, other than those of tool results.
    plain_texts: list[str]
    uses: list[Use] = field(default_factory=list)
    results: list[ResultText] = field(default_factory=list)
    # Where in `source` the values that have been looked for start and end.
    spans: dict[Path, tuple[int, int]] = field(default_factory=dict)

    def add_result(
        self, call_id: object, content: object, path: Path, failed: bool, running: bool
    ) -> None:
        found = texts_in(content, path)
        texts = list(found.values())
        self.results += (
            ResultText(key_of(call_id, text), call_id, text, at, texts, place, failed, running)
            for place, (at, text) in enumerate(found.items())
        )


def key_of(call_id: object, text: str, repeat: int = 0) -> bytes:
    """Return the key of a result's decision. Changing this would orphan every stored decision."""
    hasher = hashlib.sha256(f"{call_id!a} {repeat}\n".encode())
    hasher.update(text.encode("utf-8", "surrogatepass"))
    return hasher.digest()[:16]


def texts_in(content: object, path: Path = ()) -> dict[Path, str]:
    """Return the texts in `content`, a string or an array of parts, by their JSON paths."""
    if isinstance(content, str):
        return {path: content}
    return {
        (*path, index, "text"): part["text"]
        for index, part in objects(content)
        if part.get("type") in ("text", "input_text") and isinstance(part.get("text"), str)
    }


def objects(value: object) -> Iterator[tuple[int, Json]]:
    """The objects in an array, with their indexes."""
    if isinstance(value, list):
        yield from (item for item in enumerate(value) if isinstance(item[1], dict))


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


@dataclass
class Answer:
    """What has been read from a response so far."""

    # Token counts, keyed by `history.USAGE_FIELDS`. No token is counted twice.
    counts: dict[str, int] = field(default_factory=dict)
    # Set once it is complete, if a later request can continue from it.
    id: str = ""
    messages: list[Json] = field(default_factory=list)


class Api(ABC):
    name: str
    # The variable in which its SDKs look for a base URL, and the default.
    variable: str
    upstream: str
    # What follows the port in a base URL for it.
    base_path = ""
    # A header that marks a subscriber's login, and the default upstream for such requests.
    login: tuple[str, str] | None = None
    # The members of a request that hold the conversation, and the system prompt.
    history_key: str
    instructions_key: str
    # The path endings of requests that hold a conversation, and of those that count its tokens.
    routes: tuple[str, ...]
    counting_route: str
    # The same for a WebSocket that carries such requests.
    socket_route: str | None = None
    # Only the events of a response that match this are parsed.
    relevant_event: re.Pattern[bytes]

    @abstractmethod
    def message(self, source: str, value: object) -> Message:
        """Parse one message, given as JSON text and as its decoded value."""

    @abstractmethod
    def available_tools(self, request: Json, messages: Sequence[Message]) -> list[ToolDefinition]:
        """The client's tools that the model can call now."""

    @abstractmethod
    def read_event(self, event: Json, answer: Answer) -> None:
        """Update `answer` from one event of a stream, or from a whole response."""

    @abstractmethod
    def error(self, status: int, message: str) -> Json:
        """Return the body of an error response in this API's format."""

    def previous_response_id(self, request: Json) -> str:
        """Return the id of the response that this request continues, or "" if it stands alone."""
        return ""

    def stream_id(self, event: Json) -> str:
        """Return which of a WebSocket's conversations a request or an event belongs to."""
        return ""

    def is_request(self, event: Json) -> bool:
        """Whether this message on a socket asks for a response."""
        return False
