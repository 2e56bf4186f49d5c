"""`Api` is all that the rest of the proxy knows of a model API. Each module here defines one."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cavefilter.model.exchange import Json, Offer, Path, ResultText, Use


@dataclass(slots=True)
class Message:
    """Everything here follows from `source` alone, so requests and threads can share it."""

    source: str
    value: object
    by_model: bool
    # Its texts, other than those of tool results.
    said: list[str]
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
    """What a decision is stored under. Changing this would orphan every stored decision."""
    hasher = hashlib.sha256(f"{call_id!a} {repeat}\n".encode())
    hasher.update(text.encode("utf-8", "surrogatepass"))
    return hasher.digest()[:16]


def texts_in(content: object, path: Path = ()) -> dict[Path, str]:
    """By where they are. Every API takes a string, or else an array of parts."""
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
    """What a response has told us so far."""

    # By `history.USAGE_FIELDS`. No token is in two of them.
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
    # How the paths end of requests that hold a conversation, and of those that only count it.
    routes: tuple[str, ...]
    counting_route: str
    # The same for a WebSocket that carries such requests.
    socket_route: str | None = None
    # No event of a response is parsed unless it has this.
    telling_event: re.Pattern[bytes]

    @abstractmethod
    def message(self, source: str, value: object) -> Message: ...

    @abstractmethod
    def offers(self, request: Json, messages: Sequence[Message]) -> list[Offer]:
        """The client's tools that the model can call now."""

    @abstractmethod
    def read_event(self, event: Json, answer: Answer) -> None:
        """Take in one event of a stream, or a whole response."""

    @abstractmethod
    def error(self, status: int, message: str) -> Json: ...

    def continues(self, request: Json) -> str:
        """The `Answer.id` after which this request's messages go, if they are not all."""
        return ""

    def lane(self, event: Json) -> str:
        """Which of a socket's conversations a request or an event belongs to."""
        return ""

    def is_request(self, event: Json) -> bool:
        """Whether this message on a socket asks for a response."""
        return False
