"""Apart from its edits, the proxy cannot be told from the API."""

import gzip
import http.client
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from cavefilter.base import places
from cavefilter.model.exchange import Network
from cavefilter.proxy.apis.anthropic import Messages
from cavefilter.proxy.compact import Options
from cavefilter.proxy.decisions import Decisions
from cavefilter.proxy.service import Service
from cavefilter.proxy.traffic import ResponseReader
from cavefilter.proxy.upstream import choose
from tests.proxy import scripted
from tests.proxy.scripted import hits, request, results, search

KEY = "sk-ant-not-a-real-key"
ANSWER = scripted.message([{"type": "text", "text": "Ünïcode"}])


class Door:
    def __init__(self, service, warnings):
        self.port = int(service.url.rpartition(":")[2].removesuffix("/v1"))
        self.warnings = warnings

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30))

    def ask(self, body=b"{}", path="/v1/messages", method="POST", headers=()):
        with self.connect() as connection:
            body = json.dumps(body).encode() if isinstance(body, dict) else body
            connection.request(method, path, body, {"x-api-key": KEY, **dict(headers)})
            response = connection.getresponse()
            response.body = response.read()
            return response


@contextmanager
def serving(url, api=None, **options):
    api, warnings = api or Messages(), []
    with Service(
        0, api, choose(api, Network.of({}), url, 0), Options(**options), warnings.append
    ) as service:
        yield Door(service, warnings)


@pytest.fixture
def door(api):
    with serving(api.url) as door:
        yield door


def error_of(response):
    body = json.loads(response.body)
    assert body["type"] == "error"
    assert body["error"]["message"].startswith("cavefilter: ")
    return response.status, body["error"]["type"]


def test_request_headers_pass_and_none_are_added(api):
    with serving(f"{api.url}/gateway/") as door:
        headers = {"Authorization": "Bearer x", "Connection": "x-hop", "x-hop": "1"}
        door.ask(request(search(1)), "/v1/messages?beta=true", headers=headers)
    (got,) = api.received
    assert got.path == "/gateway/v1/messages?beta=true"
    assert {name.lower(): value for name, value in got.headers.items()} == {
        "host": api.url.removeprefix("http://"),
        "x-api-key": KEY,
        "authorization": "Bearer x",
        "accept-encoding": "identity",
        "content-length": str(len(got.body)),
    }


@pytest.mark.parametrize("status", [307, 400, 401, 429, 529])
def test_statuses_bodies_and_headers_pass(api, door, status):
    headers = [
        ("Retry-After", "7"),
        ("anthropic-ratelimit-tokens-remaining", "0"),
        ("Location", f"{api.url}/elsewhere"),
        ("Set-Cookie", "a=1"),
        ("Set-Cookie", "b=2"),
    ]
    api.respond = lambda handler, _: handler.answer(status, b'{"odd" :1}', headers)
    for _ in range(2):
        response = door.ask()
        assert (response.status, response.body) == (status, b'{"odd" :1}')
        assert set(headers) <= set(response.getheaders())
    assert [got.headers["Cookie"] for got in api.received] == [None, None]


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "/v1/models/a%2Fb?x=%20+y", None),
        ("HEAD", "/", None),
        ("DELETE", "/v1/files/1", None),
        ("POST", "/v1/messages/batches", json.dumps(request(search(1))).encode()),
        ("POST", "/v1/messages", json.dumps(request(search(1))).encode()[:-1]),
        ("POST", "/v1/messages", b"\xff\x00"),
    ],
    ids=["get", "head", "delete", "batches", "torn", "binary"],
)
def test_other_routes_and_unreadable_bodies_pass(api, door, method, path, body):
    assert door.ask(body, path, method).status == 200
    assert [(got.method, got.path, got.body) for got in api.received] == [
        (method, path, body or b"")
    ]


def test_a_repeated_header_keeps_every_value(api, door):
    door.ask(headers={"anthropic-beta": "a", "Anthropic-Beta": "b"})
    assert api.received[0].headers.get_all("anthropic-beta") == ["a", "b"]


def test_a_body_that_cannot_be_edited_is_reported_once(api, door):
    for _ in range(2):
        assert door.ask(b"(\xb5/\xfd", headers={"Content-Encoding": "zstd"}).status == 200
    assert api.received[0].headers["Content-Encoding"] == "zstd"
    (warning,) = door.warnings
    assert "without earlier decisions" in warning


def test_counted_compressed_and_chunked_requests_get_the_same_edits(api, door):
    body = json.dumps(request(search(1))).encode()
    door.ask(body, "/v1/messages/count_tokens")
    door.ask(gzip.compress(body), headers={"Content-Encoding": "gzip"})
    door.ask(iter([body[:99], body[99:]]))
    door.ask(body, headers={"Expect": "100-continue"})
    assert len({got.body for got in api.received}) == 1
    assert results(api.received[3].json) != [hits()]
    assert api.received[1].headers["Content-Encoding"] is None


def test_fifty_streams_each_pass_a_chunk_before_any_has_ended(api, door):
    everyone = threading.Barrier(100, timeout=30)

    def respond(handler, received):
        handler.start_stream()
        handler.chunk(received.body + b"\xc3")
        everyone.wait()
        handler.chunk(b"\xa9")
        handler.chunk(b"")

    def stream(number):
        with door.connect() as connection:
            connection.request("POST", "/v1/messages", b"%02d" % number)
            response = connection.getresponse()
            first = response.read(3)
            everyone.wait()
            return (first + response.read()).decode()

    api.respond = respond
    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(stream, range(50))) == [f"{n:02}é" for n in range(50)]


@pytest.mark.parametrize("started", [False, True])
def test_a_client_that_leaves_cancels_the_upstream_call(api, door, started):
    arrived, cancelled = threading.Event(), threading.Event()

    def respond(handler, received):
        if started:
            handler.start_stream()
        arrived.set()
        if handler.rfile.read(1) == b"":
            cancelled.set()

    api.respond = respond
    with door.connect() as connection:
        connection.request("POST", "/v1/messages", b"{}")
        assert arrived.wait(30)
        if started:
            connection.getresponse().close()
    assert cancelled.wait(30)


def test_a_broken_stream_does_not_look_whole(api, door):
    def respond(handler, received):
        handler.start_stream()
        handler.chunk(b"data: {}\n\n")
        handler.close_connection = True

    api.respond = respond
    with pytest.raises(http.client.IncompleteRead):
        door.ask()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.com"},
        {"Host": "127.0.0.1.example.com:80"},
        {"Host": "example.com@localhost"},
        {"Host": "[::1"},
        {"Origin": "https://example.com"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(api, door, headers):
    assert error_of(door.ask(headers=headers)) == (403, "permission_error")
    assert not api.received
    assert door.ask(headers={"Host": f"localhost:{door.port}"}).status == 200


def test_it_is_no_general_proxy(api, door):
    with scripted.Api() as other:
        assert error_of(door.ask(path=f"{other.url}/v1/messages"))[0] == 400
        door.ask(path=other.url.removeprefix("http:") + "/v1/messages")
        assert (len(other.received), len(api.received)) == (0, 1)


def test_bodies_over_64_mb_get_a_413(api, door):
    megabyte = bytes(1 << 20)
    for body, headers in [
        (megabyte * 64 + b" ", {}),
        (iter([megabyte] * 65), {}),
        (gzip.compress(megabyte * 65, 1), {"Content-Encoding": "gzip"}),
    ]:
        assert error_of(door.ask(body, headers=headers)) == (413, "request_too_large")
    assert not api.received
    assert door.ask(megabyte * 64, "/v1/files").status == 200


def test_an_unreachable_upstream_is_an_api_error():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with serving(f"http://127.0.0.1:{unanswered.getsockname()[1]}/token123") as door:
            response = door.ask()
    assert error_of(response) == (502, "api_error")
    assert response.getheader("x-should-retry") == "true"
    assert b"token123" not in response.body


def test_a_store_that_goes_bad_sends_nothing_upstream(api, door):
    door.ask(request(search(1)))
    Path(Decisions(places.data_dir()).path).write_bytes(b"x" * 5000)
    response = door.ask(request(search(1), search(2)))
    assert error_of(response) == (500, "api_error")
    assert (response.getheader("x-should-retry"), len(api.received)) == ("false", 1)


def test_a_fault_while_applying_decisions_sends_nothing_upstream(api, door, monkeypatch):
    monkeypatch.setattr(Decisions, "load", None)
    assert error_of(door.ask(request(search(1)))) == (500, "api_error")
    assert (api.received, len(door.warnings)) == ([], 1)


def test_no_credential_is_stored_or_printed(api, home, capfd, caplog):
    api.respond = lambda handler, _: handler.answer(200, ANSWER)
    with serving(api.url) as door:
        door.ask(request(search(1)), f"/v1/messages?key={KEY}")
        with socket.create_connection(("127.0.0.1", door.port)) as raw:
            raw.sendall(f"GET / HTTP/1.1\r\nHost: localhost\r\nx-api-key {KEY}\r\n\r\n".encode())
            assert b" 400 " in raw.recv(64)
    stored = [path.read_bytes().decode("latin-1") for path in home.rglob("*") if path.is_file()]
    assert len(stored) >= 3
    assert KEY not in "".join([*stored, *capfd.readouterr(), caplog.text, *door.warnings])


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("streamed", [False, True])
def test_usage_is_entered_in_the_history(api, rows, streamed, packed):
    body = scripted.events(ANSWER) if streamed else json.dumps(ANSWER).encode()
    body = gzip.compress(body) if packed else body
    kind = "text/event-stream; charset=utf-8" if streamed else "application/json"
    headers = [("Content-Encoding", "gzip")] * packed
    api.respond = lambda handler, _: handler.answer(200, body, headers, kind)
    with serving(api.url) as door:
        assert door.ask(headers={"Accept-Encoding": "br, gzip;q=0.5, zstd"}).body == body
        door.ask(path="/v1/messages/count_tokens")
    assert api.received[0].headers["Accept-Encoding"] == "gzip;q=0.5"
    (row,) = rows("usage")
    expected = {**ANSWER["usage"], "output_tokens": 44 if streamed else 1, "door": "proxy"}
    assert expected.items() <= row.items()


def test_usage_is_read_wherever_the_stream_is_split():
    last = {"usage": {"input_tokens": None, "output_tokens": 50}}
    stream = scripted.events(ANSWER) + f'data: "usage\n\ndata: {json.dumps(last)}\r\n\r\n'.encode()
    answers = []
    meter = ResponseReader(Messages(), answers.append)
    for byte in stream:
        meter.feed(bytes([byte]))
    meter.finish()
    (answer,) = answers
    assert answer.counts == {**ANSWER["usage"], "output_tokens": 50}
