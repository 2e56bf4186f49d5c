import json

import pytest

from cavefilter.base import places
from cavefilter.proxy.apis.anthropic import Messages
from cavefilter.proxy.apis.openai import Responses
from cavefilter.proxy.compact import Options
from cavefilter.proxy.conversation import Client
from cavefilter.proxy.editor import Editor
from tests.proxy.scripted import Api, results


@pytest.fixture(autouse=True)
def api(home, monkeypatch):
    """Also stands in for every default, so that no test can reach the real API."""
    with Api() as server:
        monkeypatch.setattr(Messages, "upstream", server.url)
        monkeypatch.setattr(Responses, "upstream", f"{server.url}/v1")
        monkeypatch.setattr(Responses, "login", (Responses.login[0], f"{server.url}/login"))
        for variable in (Messages.variable, Responses.variable):
            monkeypatch.setenv(variable, server.url)
        monkeypatch.setenv("CAVEFILTER_DEBUG", "1")
        for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "ENABLE_TOOL_SEARCH"):
            monkeypatch.delenv(name, raising=False)
            monkeypatch.delenv(name.upper(), raising=False)
        yield server


class Editing:
    """A proxy without its HTTP. A new one is a restart."""

    def __init__(self, api=None, **options):
        self.warnings = []
        self.editor = Editor(
            places.data_dir(), api or Messages(), Options(**options), self.warnings.append
        )

    def body(self, request, client=None, **how):
        body = request if isinstance(request, bytes) else json.dumps(request).encode()
        return self.editor.edit(body, client or Client(), **how).body or body

    def results(self, request, **how):
        return results(json.loads(self.body(request, **how)))


@pytest.fixture
def start():
    started = []

    def start(api=None, **options):
        started.append(Editing(api, **options))
        return started[-1]

    yield start
    assert not [text for each in started for text in each.warnings if "fault" in text]


@pytest.fixture
def rows():
    from cavefilter.store.history import History

    return lambda kind="run": [r for r in History(places.data_dir()).rows() if r["kind"] == kind]
