import tempfile

import pytest
from click.testing import CliRunner

from cavefilter.cli import cli
from cavefilter.report import tokens


@pytest.fixture(autouse=True)
def no_vocabulary(home, monkeypatch):
    """No test finds the developer's copy of the vocabulary, or tries to download one."""
    (home / "tmp").mkdir()
    monkeypatch.setenv("CAVEFILTER_VOCABULARY_URL", "")
    monkeypatch.setenv("TMPDIR", str(home / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("TIKTOKEN_CACHE_DIR", "DATA_GYM_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def words(monkeypatch):
    """A tokenizer whose counts can be checked by eye: a word is a token."""
    counter = tokens.TokenCounter(lambda text: len(text.split()), estimated=False)
    monkeypatch.setattr(tokens, "counter", lambda download=False: counter)


@pytest.fixture
def report():
    """Runs a command in this process, and returns its stdout."""

    def invoke(*args):
        done = CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    return invoke
