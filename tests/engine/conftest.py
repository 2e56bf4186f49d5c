import pytest


@pytest.fixture(autouse=True)
def bugs_raise(home, monkeypatch):
    """The engine would otherwise hide its own bugs behind the raw output."""
    monkeypatch.setenv("CAVEFILTER_DEBUG", "1")
