"""Relays a WebSocket, on which a client sends one request after another."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress

import aiohttp
from aiohttp import WSCloseCode, WSMsgType, web

from cavefilter.proxy.apis import Answer, Api, as_object
from cavefilter.proxy.editor import Edited
from cavefilter.proxy.traffic import Meter, Refusal

Socket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse
# Each side's library writes its own.
HANDSHAKE_HEADERS = tuple(
    f"Sec-WebSocket-{name}" for name in ("Key", "Accept", "Version", "Extensions")
)


class Declined(Exception):
    """The upstream's answer to a handshake, which the client must get as it is."""

    def __init__(self, answer: aiohttp.ClientResponse, body: bytes) -> None:
        self.answer = answer
        self.body = body


class Handshake:
    """A middleware: `ws_connect` would follow redirects, and drop the answer's headers and body."""

    answer: aiohttp.ClientResponse

    async def __call__(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        self.answer = await send(request)
        if self.answer.status != 101:
            raise Declined(self.answer, await self.answer.read())
        return self.answer


class Bridge:
    def __init__(
        self,
        api: Api,
        edit: Callable[[bytes], Awaitable[Edited]] | None,
        answered: Callable[[Edited, Answer], None],
    ) -> None:
        """Without `edit`, everything passes unread."""
        self._api = api
        self._edit = edit
        self._answered = answered
        # One socket can carry several conversations at once.
        self._meters: dict[str, Meter] = {}

    async def run(self, client: Socket, upstream: Socket) -> bool:
        """False if a side broke off, which the other must not take for a proper end."""
        pumps = [
            asyncio.create_task(_pump(client, upstream, self._asked)),
            asyncio.create_task(_pump(upstream, client, self._told)),
        ]
        try:
            done, _ = await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for pump in pumps:
                pump.cancel()
            await asyncio.gather(*pumps, return_exceptions=True)
        try:
            closing = done.pop().result()
        except Refusal as refusal:
            with suppress(OSError):
                await client.send_json(refusal.body(self._api))
            closing = WSCloseCode.INTERNAL_ERROR, b""
        if closing:
            for side in (client, upstream):
                await side.close(code=closing[0], message=closing[1])
        return bool(closing)

    async def _asked(self, data: bytes) -> bytes:
        if self._edit is None:
            return data
        edited = await self._edit(data)
        if edited.conversation and self._api.is_request(request := edited.conversation.request):
            kept = edited._replace(body=None)
            meter = Meter(self._api, lambda answer: self._answered(kept, answer))
            self._meters[self._api.lane(request)] = meter
        return edited.body or data

    async def _told(self, data: bytes) -> bytes:
        if self._meters and self._api.telling_event.search(data):
            with suppress(ValueError, RecursionError, KeyError):
                self._meters[self._api.lane(as_object(json.loads(data)))].read(data)
        return data


async def _pump(
    source: Socket, sink: Socket, change: Callable[[bytes], Awaitable[bytes]]
) -> tuple[int, bytes] | None:
    """The code and reason with which `source` closed, or None if either side broke off."""
    while (message := await source.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
        data = message.data.encode() if message.type is WSMsgType.TEXT else message.data
        changed = await change(data)
        try:
            await sink.send_frame(changed, message.type)
        except (aiohttp.ClientError, OSError):
            return None
    if message.type is not WSMsgType.CLOSE:
        return None
    return message.data or WSCloseCode.OK, (message.extra or "").encode()
