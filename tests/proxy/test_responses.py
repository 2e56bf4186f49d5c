"""The Responses API, over HTTP and over a WebSocket."""

import asyncio
import json
from pathlib import Path

import aiohttp
import pytest

from cavefilter.base import places
from cavefilter.proxy.apis import openai
from cavefilter.proxy.conversation import ResponseHistory
from cavefilter.proxy.decisions import Decisions
from cavefilter.proxy.traffic import zstd
from tests.proxy.scripted import hits
from tests.proxy.test_http import serving
from tests.support.responses import USAGE, Responses, function

API = openai.Responses()
SHELL = {"type": "function", "name": "shell", "parameters": {"properties": {"command": {}}}}
SEARCH = function("shell", command=["grep", "-rn", "lookup", "src"])
OPENING = {"type": "message", "role": "user", "content": "Go."}
MARKER = "cavefilter recall "


def output(call_id, text=None):
    return {"type": "function_call_output", "call_id": call_id, "output": text or hits()}


def request(*items, **fields):
    return {"type": "response.create", "tools": [SHELL], "input": list(items), **fields}


def searched(call_id="c0"):
    return [{**SEARCH, "call_id": call_id}, output(call_id)]


def on_socket(door, talk):
    async def connect():
        url = f"http://127.0.0.1:{door.port}/v1/responses"
        async with asyncio.timeout(30), aiohttp.ClientSession() as session:
            return await talk(await session.ws_connect(url, headers={"Authorization": "Bearer x"}))

    return asyncio.run(connect())


async def ask(socket, body):
    await socket.send_json(body)
    while (event := await socket.receive_json())["type"] not in ("response.completed", "error"):
        pass
    return event


def test_only_a_new_results_text_changes(start):
    thought = {"type": "reasoning", "encrypted_content": hits("é"), "summary": []}
    items = [OPENING, *searched("old"), thought, *searched()]
    body = json.dumps(request(*items), indent=1, ensure_ascii=False).encode()
    sent = start(API).body(body)
    compact = json.loads(sent)["input"][-1]["output"]
    before, _, after = body.rpartition(json.dumps(hits()).encode())
    assert MARKER in compact
    assert sent == before + json.dumps(compact).encode() + after


@pytest.mark.parametrize(
    "items",
    [
        "text",
        [1, {"type": []}, {"type": "function_call_output", "output": [3, {"type": "input_text"}]}],
        [output("unknown")],
        [{**SEARCH, "call_id": "c", "arguments": "{"}, output("c")],
        [{**SEARCH, "call_id": "c", "caller": {"type": "program"}}, output("c")],
        [{**SEARCH, "call_id": "c"}, {**output("c"), "status": "in_progress"}],
    ],
)
def test_requests_that_stay_exact(start, items):
    body = json.dumps({"input": items, "tools": [SHELL]}).encode()
    assert start(API).body(body) == body


def test_cuts_need_a_shell(start):
    remote = {"type": "namespace", "name": "mcp__remote", "tools": [SHELL]}
    sent = start(API).body(request(*searched(), tools=[remote, {"type": "shell"}]))
    assert MARKER.encode() not in sent


def test_a_continued_response_and_its_resent_history_agree(rows):
    with Responses([SEARCH]) as upstream:
        with serving(upstream.url, API) as door:
            door.ask(request(OPENING), "/v1/responses")
            door.ask(request(output("c0"), previous_response_id="resp_0"), "/v1/responses")
        (compact,) = upstream.outputs
        with serving(upstream.url, API) as door:
            said = {"type": "message", "role": "assistant", "content": "Done."}
            door.ask(request(OPENING, *searched(), said, OPENING), "/v1/responses")
    assert MARKER in compact
    assert upstream.outputs == [compact]
    counts = {"input_tokens": 70, "cache_creation_input_tokens": 7, "cache_read_input_tokens": 33}
    assert [counts.items() <= row.items() for row in rows("usage")] == [True] * 3


def test_counting_compacting_and_zstd_get_the_same_edits(api, rows):
    api.respond = lambda handler, _: handler.answer(200, {"usage": USAGE})
    body = json.dumps(request(*searched())).encode()
    with serving(api.url, API) as door:
        door.ask(body, "/v1/responses/input_tokens")
        door.ask(zstd.compress(body), "/v1/responses", headers={"Content-Encoding": "zstd"})
        door.ask(body, "/v1/responses/compact")
        bomb = zstd.compress(bytes(65 << 20))
        refused = door.ask(bomb, "/v1/responses", headers={"Content-Encoding": "zstd"})
    (sent,) = {got.body for got in api.received}
    assert MARKER.encode() in sent
    assert len(rows("usage")) == 2
    assert (refused.status, json.loads(refused.body)["error"]["type"]) == (
        413,
        "invalid_request_error",
    )


def test_a_login_has_its_own_default_upstream_but_not_beside_a_given_one(api):
    for url in (None, f"{api.url}/given"):
        with serving(url, API) as door:
            door.ask(path="/v1/responses")
            door.ask(path="/v1/responses", headers={"chatgpt-account-id": "a"})
    assert [got.path.split("/")[1] for got in api.received] == ["v1", "login", "given", "given"]


def test_conversations_that_share_a_socket_stay_apart(rows):
    async def talk(socket):
        for lane in "ab":
            await socket.send_json(request(OPENING, stream_id=lane))
        for _ in range(8):
            await socket.receive()
        for number, lane in enumerate("ab"):
            more = {"stream_id": lane, "previous_response_id": f"resp_{number}"}
            await ask(socket, request(output(f"c{number}"), **more))
        return socket._response.headers

    with (
        Responses([SEARCH, function("shell", command="cat a.py")]) as upstream,
        serving(upstream.url, API) as door,
    ):
        assert on_socket(door, talk)["x-codex-turn-state"] == "sticky"
    found, viewed = (prompt[-1]["output"] for _, prompt in upstream.prompts[2:])
    assert (MARKER in found, viewed, len(rows("usage"))) == (True, hits(), 4)
    assert upstream.headers[0]["Authorization"] == "Bearer x"


@pytest.mark.parametrize("status", [307, 401, 426, 429])
def test_a_declined_handshake_passes(status):
    with Responses() as upstream, serving(upstream.url, API) as door:
        headers = {"Retry-After": "7", "Location": f"{upstream.url}/responses"}
        upstream.refusal = {"status": status, "body": b'{"odd" :1}', "headers": headers}
        upgrade = {"Upgrade": "websocket", "Connection": "Upgrade"}
        answer = door.ask(None, "/v1/responses", "GET", upgrade)
    assert (answer.status, answer.body, len(upstream.headers)) == (status, b'{"odd" :1}', 1)
    assert set(headers.items()) <= set(answer.getheaders())


@pytest.mark.parametrize("breaks", [False, True])
def test_a_socket_ends_as_the_upstreams_did(breaks):
    async def respond(socket, request):
        await socket.send_bytes((await socket.receive()).data)
        if breaks:
            request.transport.close()
        else:
            await socket.close(code=4008, message=b"limit")

    async def talk(socket):
        await socket.send_bytes(b"\xff")
        return (await socket.receive()).data, (await socket.receive()).extra, socket.close_code

    with Responses() as upstream, serving(upstream.url, API) as door:
        upstream.on_socket = respond
        echo, reason, code = on_socket(door, talk)
    assert (echo, reason, code) == ((b"\xff", None, 1006) if breaks else (b"\xff", "limit", 4008))


def test_a_client_that_leaves_closes_the_upstream_socket():
    async def respond(socket, request):
        try:
            await socket.receive()
        finally:
            left.append(True)

    async def talk(socket):
        await socket.close()
        while not left:
            await asyncio.sleep(0.01)

    left = []
    with Responses() as upstream, serving(upstream.url, API) as door:
        upstream.on_socket = respond
        on_socket(door, talk)
        assert left == [True]


def test_a_store_that_goes_bad_sends_nothing_on_a_socket():
    async def talk(socket):
        await ask(socket, request(*searched()))
        Path(Decisions(places.data_dir()).path).write_bytes(b"x" * 5000)
        return await ask(socket, request(*searched()))

    with Responses() as upstream, serving(upstream.url, API) as door:
        event = on_socket(door, talk)
    assert (event["status"], len(upstream.prompts)) == (500, 1)


def test_chains_are_bounded(monkeypatch):
    monkeypatch.setattr("cavefilter.proxy.conversation._MOST_BYTES", 25)
    held, messages = ResponseHistory(), [API.message("x" * 10, {})]
    for name in "abc":
        held.add(name, messages, "")
    assert [bool(held.get(name)) for name in "abc"] == [False, True, True]
