"""Forwards a request, or a WebSocket that carries many, and passes answers back as they arrive."""

import asyncio
import json
import os
import ssl
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from typing import TypeVar

import aiohttp
from aiohttp import WSCloseCode, WSMsgType, web
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from cavefilter.proxy import traffic
from cavefilter.proxy.apis import Answer, as_object
from cavefilter.proxy.conversation import Conversation, client_of
from cavefilter.proxy.decisions import Unreadable
from cavefilter.proxy.editor import Edited, Editor
from cavefilter.proxy.traffic import READABLE_ENCODINGS, Refusal, ResponseReader
from cavefilter.proxy.upstream import Upstream

_HOP_BY_HOP = (
    "Connection",
    "Keep-Alive",
    "Proxy-Authenticate",
    "Proxy-Authorization",
    "Proxy-Connection",
    "TE",
    "Trailer",
    "Transfer-Encoding",
    "Upgrade",
)
# Each side's library writes its own.
_HANDSHAKE_HEADERS = [
    f"Sec-WebSocket-{name}" for name in ("Key", "Accept", "Version", "Extensions")
]
_CONNECT_SECONDS = 30
HEADER_BYTES = 1 << 16

_Reached = TypeVar("_Reached")
_Socket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse
# The code and the reason with which a socket was closed.
_Closing = tuple[int, bytes]


class Relay:
    """The request handler. It must be created inside the event loop."""

    def __init__(
        self, upstream: Upstream, editor: Editor, workers: Executor, warn: Callable[[str], None]
    ) -> None:
        self.requests = 0
        self._upstream = upstream
        self._editor = editor
        self._api = editor.api
        self._workers = workers
        self._warn = warn
        self._session = _session(upstream.tls)

    async def close(self) -> None:
        await self._session.close()

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            traffic.check_sender(request)
            self.requests += 1
            if self._api.socket_route and request.headers.get("Upgrade", "").lower() == "websocket":
                return await self._forward_websocket(request)
            return await self._forward(request)
        except Refusal as refusal:
            return refusal.response(self._api)

    async def _forward(self, request: web.BaseRequest) -> web.StreamResponse:
        answer, conversation = await self._send(request)
        reader = None
        if _is_post_to(request, self._api.routes) and answer.status == 200:
            is_stream = (
                answer.content_type == "text/event-stream" or "Content-Type" not in answer.headers
            )
            answered = partial(self._answered, conversation)
            reader = ResponseReader(self._api, answered, is_stream, _encoding(answer.headers))
        try:
            return await _pass_back(request, answer, reader)
        finally:
            # An answer that was read to its end has given its connection back already.
            answer.close()
            if reader:
                reader.finish()

    async def _send(
        self, request: web.BaseRequest
    ) -> tuple[aiohttp.ClientResponse, Conversation | None]:
        body, edited = await traffic.read_body(request), Edited()
        headers = _end_to_end(request.headers, "Host", "Content-Length", "Expect")
        if _is_post_to(request, (*self._api.routes, self._api.counting_route)):
            edited = await self._edited(request, body)
            _adjust_encoding_headers(headers, edited)
            body = edited.body or body
        send = partial(
            self._session.request,
            request.method,
            headers=headers,
            data=body or None,
            allow_redirects=False,
        )
        return await self._call_upstream(request, send), edited.conversation

    async def _forward_websocket(self, request: web.BaseRequest) -> web.StreamResponse:
        handshake = _Handshake()
        headers = _end_to_end(request.headers, "Host", *_HANDSHAKE_HEADERS)
        offered = map(str.strip, headers.pop("Sec-WebSocket-Protocol", "").split(","))
        async with _session(self._upstream.tls, handshake) as session:
            connect = partial(
                session.ws_connect,
                headers=headers,
                protocols=list(filter(None, offered)),
                compress=15,
                max_msg_size=0,
            )
            try:
                upstream = await self._call_upstream(request, connect)
            except _Declined as declined:
                return declined.response
            client = web.WebSocketResponse(
                protocols=list(filter(None, [upstream.protocol])),
                compress=False,
                max_msg_size=traffic.MOST_BYTES,
            )
            client.headers.extend(
                _end_to_end(handshake.headers, "Content-Length", *_HANDSHAKE_HEADERS)
            )
            await client.prepare(request)
            if closing := await self._exchange(request, client, upstream):
                for side in (client, upstream):
                    await side.close(code=closing[0], message=closing[1])
            elif request.transport:  # a side broke off, which must not look like a proper end
                request.transport.close()
        return client

    async def _exchange(
        self, request: web.BaseRequest, client: _Socket, upstream: _Socket
    ) -> _Closing | None:
        """Passes messages both ways until one side ends."""
        # One socket can carry several conversations at once.
        api, readers = self._api, dict[str, ResponseReader]()

        async def from_client(data: bytes) -> bytes:
            if not request.path.endswith(api.socket_route or ()):
                return data
            body, conversation = await self._edited(request, data)
            if conversation and api.is_request(conversation.request):
                answered = partial(self._answered, conversation)
                readers[api.stream_id(conversation.request)] = ResponseReader(api, answered)
            return body or data

        async def from_upstream(data: bytes) -> bytes:
            if readers and api.relevant_event.search(data):
                with suppress(ValueError, RecursionError, KeyError):
                    readers[api.stream_id(as_object(json.loads(data)))].read(data)
            return data

        pumps = [
            asyncio.create_task(_pump(client, upstream, from_client)),
            asyncio.create_task(_pump(upstream, client, from_upstream)),
        ]
        try:
            done, _ = await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for pump in pumps:
                pump.cancel()
            await asyncio.gather(*pumps, return_exceptions=True)
        try:
            return done.pop().result()
        except Refusal as refusal:
            with suppress(OSError):
                await client.send_json(refusal.body(api))
            return WSCloseCode.INTERNAL_ERROR, b""

    async def _call_upstream(
        self, request: web.BaseRequest, send: Callable[..., Awaitable[_Reached]]
    ) -> _Reached:
        upstream, login = self._upstream, self._api.login
        if upstream.login and login and login[0] in request.headers:
            upstream = upstream.login
        path = request.raw_path
        if path.startswith(f"{self._api.base_path}/"):
            path = path.removeprefix(self._api.base_path)
        try:
            return await send(
                URL(upstream.origin + upstream.path + path, encoded=True), proxy=upstream.via
            )
        except (aiohttp.ClientError, OSError, ValueError) as error:
            message = f"no answer from {upstream.origin}: {_cause(error)}"
            raise Refusal(502, message, retry=True) from None

    async def _edited(self, request: web.BaseRequest, body: bytes) -> Edited:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._workers, self._edit, request, body)

    def _edit(self, request: web.BaseRequest, body: bytes) -> Edited:
        plain = traffic.unpacked(body, _encoding(request.headers))
        counting = request.path.endswith(self._api.counting_route)
        try:
            return self._editor.edit(plain, client_of(request.headers), counting)
        except Unreadable as error:
            # The client's own text would differ from what the model has answered.
            self._warn(str(error))
            raise Refusal(
                503 if error.is_temporary else 500, str(error), error.is_temporary
            ) from None
        except Exception as error:
            message = f"a request was not sent after a fault: {type(error).__name__}"
            self._warn(message)
            raise Refusal(500, message) from None

    def _answered(self, conversation: Conversation | None, answer: Answer) -> None:
        if answer.id and conversation:
            self._editor.remember(conversation, answer)
        self._workers.submit(self._editor.record_usage, conversation, answer)


class _Declined(Exception):
    """The upstream's answer to a handshake, which the client must get as it is."""

    def __init__(self, response: web.Response) -> None:
        self.response = response


class _Handshake:
    """Middleware that keeps the answer to a WebSocket handshake.

    `ws_connect` alone would follow redirects, and drop the answer's headers and body.
    """

    headers: CIMultiDictProxy[str]

    async def __call__(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        answer = await send(request)
        self.headers = answer.headers
        if answer.status != 101:
            body, headers = await answer.read(), _end_to_end(answer.headers)
            raise _Declined(web.Response(status=answer.status, body=body, headers=headers))
        return answer


def _session(
    tls: ssl.SSLContext, *middlewares: aiohttp.ClientMiddlewareType
) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=tls),
        # How long an answer may take is the client's business.
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        max_field_size=HEADER_BYTES,
        middlewares=middlewares,
    )


async def _pass_back(
    request: web.BaseRequest, answer: aiohttp.ClientResponse, reader: ResponseReader | None
) -> web.StreamResponse:
    response = web.StreamResponse(
        status=answer.status, reason=answer.reason, headers=_end_to_end(answer.headers)
    )
    try:
        await response.prepare(request)
        async for chunk in answer.content.iter_any():
            if reader:
                reader.feed(chunk)
            await response.write(chunk)
        await response.write_eof()
    except (aiohttp.ClientError, OSError):
        # A proper end would make half an answer look whole.
        if request.transport:
            request.transport.close()
    return response


async def _pump(
    source: _Socket, sink: _Socket, change: Callable[[bytes], Awaitable[bytes]]
) -> _Closing | None:
    """Forward messages until `source` closes. Return how it did, or None if a side broke off."""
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


def _adjust_encoding_headers(headers: CIMultiDict[str], edited: Edited) -> None:
    """Mark an edited body as uncompressed, and accept only encodings that we can read."""
    if edited.body is not None:
        headers.popall("Content-Encoding", None)
    if accepted := headers.get("Accept-Encoding"):
        offers = (offer.strip() for offer in accepted.split(","))
        readable = [offer for offer in offers if offer.partition(";")[0] in READABLE_ENCODINGS]
        headers["Accept-Encoding"] = ", ".join(readable) or "identity"


def _is_post_to(request: web.BaseRequest, routes: tuple[str, ...]) -> bool:
    """Whether this is a POST to a path that ends in one of `routes`."""
    return request.method == "POST" and request.path.endswith(routes)


def _encoding(headers: CIMultiDictProxy[str]) -> str:
    return headers.get("Content-Encoding", "identity").lower()


def _end_to_end(headers: CIMultiDictProxy[str], *also_dropped: str) -> CIMultiDict[str]:
    """Return the headers without the hop-by-hop ones, and without `also_dropped`."""
    # Of a name that is repeated in two spellings, aiohttp would send only the last.
    spellings = {name.lower(): name for name in headers}
    kept = CIMultiDict((spellings[name.lower()], value) for name, value in headers.items())
    named = ",".join(headers.getall("Connection", ())).split(",")
    for name in (*_HOP_BY_HOP, *also_dropped, *named):
        kept.popall(name.strip(), None)
    return kept


def _cause(error: Exception) -> str:
    """Describe a connection error. aiohttp's own messages can quote the URL or a header."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return "its certificate is not trusted (SSL_CERT_FILE names further authorities)"
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the HTTP proxy on the way answered {error.status}"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno) if error.errno > 0 else str(error.strerror)
    return type(error).__name__
