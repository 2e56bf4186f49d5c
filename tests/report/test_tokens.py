import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import tiktoken
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.report import tokens

CONTENT = b"a vocabulary"


@pytest.fixture
def mirror(monkeypatch):
    """Serves `.body` on loopback; with None it accepts the request and never answers."""
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            if server.body is None:
                finished.wait()
                return
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.requests = CONTENT, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(tokens.URL_VARIABLE, f"http://127.0.0.1:{server.server_port}/v")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(tokens, "SHA256", hashlib.sha256(CONTENT).hexdigest())
        yield server
        finished.set()
        server.shutdown()


def test_the_network_is_used_only_when_asked(mirror):
    counter = tokens.counter()
    assert counter.estimated
    assert counter.count("some words here") > 0
    assert mirror.requests == 0


def test_a_download_is_kept_and_handed_to_tiktoken(mirror, monkeypatch):
    def get_encoding(name):
        cached = Path(os.environ["TIKTOKEN_CACHE_DIR"], tokens.FILE_NAME)
        assert (name, cached.read_bytes()) == ("o200k_base", CONTENT)
        ranks = {bytes([byte]): byte for byte in range(256)}
        return tiktoken.Encoding("bytes", pat_str=".", mergeable_ranks=ranks, special_tokens={})

    monkeypatch.setattr(tiktoken, "get_encoding", get_encoding)
    counter = tokens.counter(download=True)
    assert not counter.estimated
    assert counter.count("é<|endoftext|>") == 15
    assert not tokens.counter(download=True).estimated
    assert mirror.requests == 1
    assert "TIKTOKEN_CACHE_DIR" not in os.environ


@pytest.mark.parametrize("body", [None, b"<html>Sign in to this network</html>"])
def test_a_failed_download_is_remembered_for_a_while(mirror, monkeypatch, body):
    mirror.body = body
    assert tokens.counter(download=True).estimated
    mirror.body = CONTENT
    assert tokens.download_vocabulary() is None
    assert mirror.requests == 1
    monkeypatch.setattr(tokens, "RETRY_SECONDS", 0)
    assert tokens.download_vocabulary() == tokens.find_vocabulary() is not None


def test_a_damaged_copy_is_not_given_to_tiktoken(tmp_path, monkeypatch):
    (tmp_path / tokens.FILE_NAME).write_bytes(b"half")
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    assert tokens.counter(download=True).estimated


@given(st.lists(st.tuples(st.sampled_from(["a", " ", "\n", "x\n"]), st.integers(0, 20_000))))
def test_pieces_are_short_and_lose_nothing(runs):
    text = "".join(unit * times for unit, times in runs)
    pieces = list(tokens.pieces(text))
    assert "".join(pieces) == text
    assert max(map(len, pieces)) <= 16_000
