import pytest

from tests.support.conversation import Conversation, source
from tests.support.engine import history
from tests.support.product import write_config

LINES = [line for n in range(40) for line in (f"def step_{n}():", *source(20, f"v{n}"), "")]


@pytest.fixture
def talk(tmp_path):
    write_config("read_guard.enabled = true")
    return Conversation(tmp_path)


def test_it_is_off_until_asked_for(tmp_path):
    assert len(Conversation(tmp_path).read(LINES)[0]) == len(LINES)


@pytest.mark.parametrize("calls_between", [0, 3])
def test_a_large_file_is_outlined_once_and_then_exact(talk, calls_between):
    shown, note = talk.read(LINES)
    assert shown == {1: LINES[0]}
    assert "859-879 def step_39()" in note and "Read again" in note
    for _ in range(calls_between):
        talk.edit()
    assert talk.read(LINES) == (dict(enumerate(LINES, 1)), "")
    talk.edit()
    assert "unchanged since" in talk.read(LINES)[1]


def test_a_range_is_exact_and_is_charged_against_the_saving(talk):
    assert len(talk.read(LINES, path="/project/b.py", limit=800)[0]) == 800
    talk.read(lines := [line.replace("compute", "reckon") for line in LINES])
    assert list(talk.read(lines, offset=1, limit=500)[0].values()) == lines[:500]
    first, guarded, ranged = history()
    assert (first["kind"], first["before"]) == ("run", first["after"])
    assert guarded["after"] < guarded["before"] / 10
    assert (ranged["kind"], ranged["before"], ranged["filters"]) == ("recall", 0, "read-guard")


def test_a_small_file_or_one_without_an_outline_is_whole(talk):
    assert len(talk.read(LINES[:200])[0]) == 200
    assert len(talk.read(source(900), path="/project/data.txt")[0]) == 900


def test_the_outline_is_of_the_whole_file_when_the_agent_returns_its_start(talk, tmp_path):
    path = tmp_path / "a.py"
    path.write_text("\r\n".join([*LINES, "def last():", "    pass"]), encoding="utf-8-sig")
    note = talk.read(LINES, path=str(path))[1]
    assert "def last()" in note
    assert "whatever another notice says was shown: it is over" in note and "for all" not in note
