"""The tool results in a request, and who sent it, whatever its API and its agent."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, takewhile
from typing import Any, NamedTuple

from cavefilter import agents
from cavefilter.model.exchange import Envelope, Json, RequestFormat, ResultText, Use
from cavefilter.proxy.apis import Api, Message, key_of, texts_in
from cavefilter.shell.tools import COMMAND_FIELDS, SHELL_NAME
from cavefilter.store.contexts import context_key

_MOST_RESPONSES = 256
_MOST_BYTES = 32 << 20


class Client(NamedTuple):
    """The agent, and its context as the hooks know it. Empty for a client without an adapter."""

    agent: str = ""
    context: str | None = None


def client_of(headers: Mapping[str, str]) -> Client:
    for agent in agents.PACKAGES:
        if (envelope := agents.part(agent, "envelope")) and (ids := envelope.session(headers)):
            return Client(agent, context_key(*ids))
    return Client()


class Conversation:
    """The messages of one request, with each tool result matched to its call."""

    def __init__(
        self,
        api: Api,
        client: Client,
        request: Json,
        own: Sequence[Message],
        earlier: Sequence[Message],
    ) -> None:
        """Only the request's `own` messages can be edited. The API has stored the `earlier`."""
        self.api = api
        self.client = client
        self.request = request
        self.messages = messages = [*earlier, *own]
        self.request_format: RequestFormat = self.part("envelope")
        self.turns = 0
        self.results: list[ResultText] = []
        uses: dict[str, Use] = {}
        repeats: dict[bytes, int] = {}
        for at, message in enumerate(messages):
            self.turns += message.by_model and not (at and messages[at - 1].by_model)
            uses.update((use.id, use) for use in message.uses)
            for result in message.results:
                # Some clients number their calls afresh each turn.
                repeat = repeats[result.key] = repeats.get(result.key, -1) + 1
                key = key_of(result.call_id, result.text, repeat) if repeat else result.key
                use = uses.get(str(result.call_id))
                self.results.append(
                    result._replace(key=key, use=use, message=at - len(earlier), turn=self.turns)
                )

    def part(self, name: str) -> Any:
        """Return the module `name` of the client's adapter, or of the default agent's."""
        return agents.part(self.client.agent or agents.DEFAULT, name)

    def open_up(self, result: ResultText) -> Envelope:
        """Find the outputs in `result` that may be compacted."""
        return self.request_format.open_up(result, self.results, bool(self.client.agent))

    def is_new(self, result: ResultText) -> bool:
        """Whether the model has yet to answer it."""
        return result.turn == self.turns and result.message >= 0

    @cached_property
    def folder(self) -> str:
        """The working folder that the agent states, if it is on this machine, or else ours."""
        opening = (
            message.plain_texts for message in takewhile(lambda m: not m.by_model, self.messages)
        )
        for text in chain(texts_in(self.request.get(self.api.instructions_key)).values(), *opening):
            stated = self.request_format.FOLDER.search(text)
            if stated and os.path.isabs(stated[1]) and os.path.isdir(stated[1]):
                return stated[1]
        return own_folder()

    @cached_property
    def has_shell(self) -> bool:
        """Whether the model has a local shell tool. That of an MCP server may be remote."""
        return any(
            (SHELL_NAME.fullmatch(tool.name) and any(f in tool.fields for f in COMMAND_FIELDS))
            or self.request_format.is_shell(tool)
            for tool in self.api.available_tools(self.request, self.messages)
        )

    @cached_property
    def is_planning(self) -> bool:
        return bool(
            self.client.agent and self.request_format.is_planning(self._texts_newest_first())
        )

    def _texts_newest_first(self) -> Iterator[str | ResultText]:
        for message in reversed(self.messages):
            if not message.by_model:
                yield from reversed(message.plain_texts)
                yield from message.results


def own_folder() -> str:
    try:
        return os.getcwd()
    except OSError:  # it has been deleted
        return ""


class ResponseHistory:
    """The conversations behind recent responses, for requests that send only what is new.

    They are in memory only. A result whose call is no longer known goes as it is, and stays so.
    """

    def __init__(self) -> None:
        self._held: dict[str, tuple[Sequence[Message], int]] = {}
        self._lock = threading.Lock()

    def get(self, response_id: str) -> Sequence[Message]:
        return self._held.get(response_id, ((), 0))[0]

    def add(self, response_id: str, messages: Sequence[Message], continued: str) -> None:
        with self._lock:
            held = self._held
            held.pop(continued, None)
            held[response_id] = messages, sum(len(message.source) for message in messages)
            while len(held) > _MOST_RESPONSES or (
                len(held) > 1 and sum(size for _, size in held.values()) > _MOST_BYTES
            ):
                del held[next(iter(held))]
