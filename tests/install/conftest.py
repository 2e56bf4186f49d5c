import pytest

from tests.support.product import git


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The working folder, so that no test reaches this checkout's own .claude."""
    folder = tmp_path / "project"
    folder.mkdir()
    git(folder, "init", "-q", "-b", "main")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def settings(home):
    (home / ".claude").mkdir()
    return home / ".claude" / "settings.json"


@pytest.fixture
def launcher(home):
    return home / ".local" / "share" / "cavefilter" / "bin" / "cavefilter"
