"""Under the real client, stored text lives exactly as long as its conversation."""

import time
from pathlib import Path

import pytest

from cavefilter.base import places
from cavefilter.store import expiry
from tests.support.client import Call, bash, session
from tests.support.conversation import recall_id, source
from tests.support.engine import files_holding, original
from tests.support.product import git, run

SEARCH = bash("grep -rn compute_value src")


@pytest.fixture
def project(tmp_path):
    assert run("init").returncode == 0
    (tmp_path / "src").mkdir()
    for number in range(20):
        (tmp_path / "src" / f"orchid_{number}.py").write_text("\n".join(source(15, "orchid")))
    git(tmp_path, "init")
    git(tmp_path, "add", "-N", ".")
    return tmp_path


def test_a_conversation_that_is_not_recorded_leaves_no_text(project, home):
    read = Call("Read", {"file_path": str(project / "src" / "orchid_1.py")})
    with session(project, home=home, approve=True, args=["--no-session-persistence"]) as talk:
        found = talk.say("Go.", [SEARCH, bash("git diff"), bash("git status"), read]).results[0]
        key = recall_id(found.text)
        recalled = talk.say("More.", [bash(f"cavefilter recall {key} --lines 300")]).results[0]
        # A kill would leave the data folder as it is now.
        assert files_holding("orchid") == files_holding(key) == []
    assert "orchid_14 = compute_value" in recalled.text


def test_an_original_stays_for_as_long_as_its_conversation_can_be_resumed(project, home):
    with session(project, home=home, approve=True) as talk:
        key = recall_id(talk.say("Go.", [SEARCH]).results[0].text)

    def after_a_month():
        expiry.sweep(places.data_dir(), time.time() + 30 * 86_400, 7, 10**9)
        return original(key)

    assert after_a_month().count("compute_value") == 300
    next(Path(home).glob(f".claude/projects/*/{talk.id}.jsonl")).unlink()
    assert after_a_month() is None
