"""Checks and reads what passes through: a request's sender and body, and a response's usage."""

import io
import json
import sys
import zlib
from collections.abc import Callable
from urllib.parse import urlsplit

from aiohttp import web

from cavefilter.model.exchange import Json
from cavefilter.proxy.apis import Answer, Api, as_object
from cavefilter.proxy.upstream import LOOPBACK_NAMES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MOST_BYTES = 64 << 20

READABLE_ENCODINGS = ("gzip", "deflate", "identity")
# zlib's window size for "gzip or zlib, whichever it is".
_EITHER_HEADER = 32 + zlib.MAX_WBITS

_MOST_RESPONSE_BYTES = 16 << 20


class Refusal(Exception):
    """The proxy's own error, which the client gets in the shape of the API's."""

    def __init__(self, status: int, message: str, retry: bool = False) -> None:
        super().__init__(message)
        self._status = status
        self._retry = retry

    def body(self, api: Api) -> Json:
        return api.error(self._status, f"cavefilter: {self}")

    def response(self, api: Api) -> web.Response:
        return web.json_response(
            self.body(api),
            status=self._status,
            headers={"x-should-retry": str(self._retry).lower()},
        )


def check_sender(request: web.BaseRequest) -> None:
    """Refuse requests from web pages, which reach loopback only with a foreign Host or Origin."""
    host = request.headers.get("Host", "")
    try:
        is_local = "@" not in host and urlsplit(f"//{host}").hostname in LOOPBACK_NAMES
    except ValueError:
        is_local = False
    if not is_local:
        raise Refusal(403, "the proxy answers only to the host names 127.0.0.1 and localhost")
    if any(origin != f"http://{host}" for origin in request.headers.getall("Origin", ())):
        raise Refusal(403, "the proxy does not answer requests from web pages")
    if not request.raw_path.startswith("/"):
        raise Refusal(400, "the proxy is a base URL, not an HTTP proxy; it has one upstream")


async def read_body(request: web.BaseRequest) -> bytes:
    _check_size(request.content_length or 0)
    if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    chunks, size = [], 0
    async for chunk in request.content.iter_any():
        size += len(chunk)
        _check_size(size)
        chunks.append(chunk)
    return b"".join(chunks)


def unpacked(body: bytes, encoding: str) -> bytes:
    """Decompress a request's body, or return it unchanged if that is not possible."""
    try:
        if encoding == "zstd":
            plain, is_whole = zstd.ZstdFile(io.BytesIO(body)).read(MOST_BYTES + 1), True
        elif encoding in ("gzip", "deflate"):
            unpacker = zlib.decompressobj(_EITHER_HEADER)
            plain = unpacker.decompress(body, MOST_BYTES + 1)
            is_whole = unpacker.eof and not unpacker.unused_data
        else:
            return body
    except (zstd.ZstdError, EOFError, zlib.error):
        return body
    _check_size(len(plain))
    return plain if is_whole else body


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise Refusal(413, f"the request is larger than {MOST_BYTES >> 20} MB")


class ResponseReader:
    """Reads the id and token counts from a response as it passes, if it can be decoded."""

    def __init__(
        self,
        api: Api,
        answered: Callable[[Answer], None],
        is_stream: bool = True,
        encoding: str = "identity",
    ) -> None:
        self._api = api
        self._answered = answered
        self._answer = Answer()
        self._is_stream = is_stream
        self._readable = encoding in READABLE_ENCODINGS
        self._unpacker = None if encoding == "identity" else zlib.decompressobj(_EITHER_HEADER)
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> None:
        if not self._readable:
            return
        try:
            if self._unpacker:
                chunk = self._unpacker.decompress(chunk, _MOST_RESPONSE_BYTES + 1)
        except zlib.error:
            self._readable = False
            return
        self._pending += chunk
        if len(self._pending) > _MOST_RESPONSE_BYTES:
            self._readable, self._pending = False, bytearray()
        elif self._is_stream and b"\n" in chunk:
            *lines, self._pending = self._pending.split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    self.read(line[len(b"data:") :])

    def finish(self) -> None:
        if not self._is_stream:
            self.read(self._pending)
        self._report()

    def read(self, event: bytes | bytearray) -> None:
        if not self._api.relevant_event.search(event):
            return
        try:
            self._api.read_event(as_object(json.loads(event)), self._answer)
        except (ValueError, RecursionError):
            return
        if self._answer.id:  # before the client can send a request that names it
            self._report()

    def _report(self) -> None:
        answer, self._answer = self._answer, Answer()
        if answer.counts or answer.id:
            self._answered(answer)
