"""A scripted Messages API on loopback, and conversations to send it."""

import json
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support import client, product

SHELL = {"name": "Bash", "input_schema": {"type": "object", "properties": {"command": {}}}}


class Received(NamedTuple):
    method: str
    path: str
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_any(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        received = Received(self.command, self.path, self.headers, body)
        self.server.received.append(received)
        self.server.respond(self, received)

    do_GET = do_POST = do_DELETE = do_HEAD = handle_any

    def answer(self, status, body, headers=(), kind="application/json"):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in [("Content-Type", kind), ("Content-Length", len(body)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def start_stream(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def log_message(self, *args):
        pass


class Api(ThreadingHTTPServer):
    """Answers `{}` until `respond` is replaced."""

    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        self.respond = lambda handler, received: handler.answer(200, {})
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class AppendOnly:
    """Plays the model with `reply`, and rejects a request whose earlier messages have changed."""

    def __init__(self, reply):
        self.reply = reply
        self.rejected = 0
        self._earlier = {}

    def __call__(self, handler, received):
        if received.path.partition("?")[0] != "/v1/messages":
            return handler.answer(404, {})
        request = received.json
        messages = _comparable(request["messages"])
        opening = json.dumps(messages[0])
        earlier = self._earlier.get(opening, [])
        if messages[: len(earlier)] != earlier:
            self.rejected += 1
            error = {"type": "invalid_request_error", "message": "an earlier message has changed"}
            return handler.answer(400, {"type": "error", "error": error})
        self._earlier[opening] = messages
        answer = message(self.reply(request), len(messages)) | {"model": request["model"]}
        if not request.get("stream"):
            return handler.answer(200, answer)
        return handler.answer(200, events(answer), kind="text/event-stream")


def _comparable(value):
    """As the API compares: without cache markers, and with a string as its one text block."""
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("content"), str):
        value = {**value, "content": [{"type": "text", "text": value["content"]}]}
    return {key: _comparable(item) for key, item in value.items() if key != "cache_control"}


def message(content, number=0):
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": content,
        "stop_reason": "tool_use" if content[-1]["type"] == "tool_use" else "end_turn",
        "usage": client.USAGE,
    }


def events(answer):
    stream = client._stream(answer)
    return "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in stream).encode()


@contextmanager
def proxy_process(upstream, *flags, port=0, **options):
    """The installed `cavefilter proxy`, with its address as `.url` and `.port`."""
    argv = [product.CAVEFILTER, "proxy", "--port", str(port), "--upstream", upstream, *flags]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            process.url = process.stdout.readline().split()[2].rstrip(",")
            process.port = int(process.url.rpartition(":")[2])
            yield process
        finally:
            process.terminate()


def turn(number, text, command="", tool="Bash", arguments=None, **fields):
    """A call and its result. `fields` go into the result."""
    call = {"id": f"toolu_{number}", "name": tool, "input": arguments or {"command": command}}
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": text, **fields}
    return [
        {"role": "assistant", "content": [{"type": "tool_use", **call}]},
        {"role": "user", "content": [result]},
    ]


def request(*turns, tools=(SHELL,), **fields):
    messages = [{"role": "user", "content": "Go."}, *(each for pair in turns for each in pair)]
    return {"model": "scripted", "tools": list(tools), "messages": messages, **fields}


def results(body):
    blocks = (b for m in body["messages"] if isinstance(m["content"], list) for b in m["content"])
    return [block["content"] for block in blocks if block["type"] == "tool_result"]


def hits(name="lookup", files=60):
    """Search output that is too long to show whole."""
    return "\n".join(
        f"src/pkg/module_{f}.py:{h + 1}:    value_{f}_{h} = {name}(table, {f * 9 + h})"
        for f in range(files)
        for h in range(9)
    )


def search(number, name="lookup", **fields):
    return turn(number, hits(name), f"grep -rn {name} src", **fields)
