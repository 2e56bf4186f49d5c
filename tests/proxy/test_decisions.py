"""A result goes upstream in the same form for as long as its conversation lasts."""

import json
import os
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from cavefilter.base import places
from cavefilter.engine.core import Engine
from cavefilter.model.call import Result
from cavefilter.proxy import decisions, editor
from cavefilter.proxy.apis import key_of
from cavefilter.proxy.decisions import Decisions, Unreadable
from cavefilter.store import expiry
from tests.proxy.scripted import hits, request, search, turn
from tests.support import product
from tests.support.conversation import recall_id

FIRST, SECOND, THIRD = search(1), search(2, "second"), search(3, "third")


@pytest.fixture
def store():
    return Path(Decisions(places.data_dir()).path)


@pytest.fixture
def cut(start):
    (text,) = start().results(request(FIRST))
    assert text != hits()
    return text


def limit(monkeypatch, pragma):
    """Have SQLite itself refuse writes; file modes do not stop root."""
    connect = sqlite3.connect

    def limited(*args, **options):
        database = connect(*args, **options)
        database.execute(f"PRAGMA {pragma}")
        return database

    monkeypatch.setattr(sqlite3, "connect", limited)


def set_day(monkeypatch, day):
    for module in (decisions, editor):
        monkeypatch.setattr(module, "today", lambda: day)


def test_the_key_of_a_result_never_changes():
    assert key_of("toolu_1", "é\ud83d").hex() == "fcdabf6fee8787c1680877e4623536f3"


def test_a_decision_outlasts_restart_upgrade_config_and_purge(start, cut, monkeypatch):
    product.write_config('exclude = ["grep"]\n')
    assert product.run("purge").returncode == 0
    monkeypatch.setattr(Engine, "compact", lambda self, text, call: Result("new", "x", True))
    assert start(no_cut=True).results(request(FIRST, SECOND, tools=[])) == [cut, "new"]


def test_disabling_stops_only_new_decisions(start, cut, monkeypatch):
    monkeypatch.setenv("CAVEFILTER_DISABLE", "1")
    assert start().results(request(FIRST, SECOND)) == [cut, hits("second")]
    monkeypatch.delenv("CAVEFILTER_DISABLE")
    assert start().results(request(FIRST, SECOND)) == [cut, hits("second")]


def test_history_that_is_first_met_stays_even_after_a_rewind(start):
    texts = start().results(request(FIRST, SECOND))
    assert texts[0] == hits()
    assert texts[1] != hits("second")
    assert start().results(request(FIRST)) == [hits()]


def test_a_string_and_its_text_block_get_the_same_decision(start, cut):
    as_block = turn(1, [{"type": "text", "text": hits()}], "grep -rn lookup src")
    assert start().results(request(as_block, SECOND))[0] == [{"type": "text", "text": cut}]


def test_a_result_that_the_client_has_cleared_is_not_brought_back(start, cut):
    assert start().results(request(turn(1, "[cleared]", "grep"), SECOND))[0] == "[cleared]"


def test_calls_that_share_an_id_are_decided_apart(start, cut):
    assert start().results(request(FIRST, FIRST)) == [cut, hits()]


def test_counts_retries_and_simultaneous_copies_agree_and_are_entered_once(start, rows):
    with ThreadPoolExecutor(8) as pool:
        proxies = [start(no_cut=bool(n % 2)) for n in range(2)] * 4
        bodies = set(pool.map(lambda p: p.body(request(FIRST), counting=True), proxies))
    assert bodies == {start().body(request(FIRST))} != {json.dumps(request(FIRST)).encode()}
    assert start().results(request(FIRST, turn(2, "ok")))[0] != hits()
    assert len(rows()) == 1


def test_a_token_count_alone_does_not_bind_history(start):
    assert start().results(request(FIRST), counting=True) != [hits()]
    assert start().results(request(FIRST, SECOND))[0] == hits()


@pytest.mark.parametrize(
    "pragma", ["query_only = ON", "max_page_count = 1"], ids=["locked", "full"]
)
def test_without_writing_old_decisions_hold_and_new_results_stay(start, cut, rows, pragma):
    proxy = start()
    with pytest.MonkeyPatch.context() as patch:
        limit(patch, pragma)
        assert proxy.results(request(FIRST, SECOND)) == [cut, hits("second")]
    assert "cannot be written" in proxy.warnings[0]
    assert len(rows()) == 1
    assert proxy.results(request(FIRST, SECOND)) == [cut, hits("second")]
    texts = start().results(request(FIRST, SECOND, THIRD))
    assert texts[:2] == [cut, hits("second")]
    assert texts[2] != hits("third")


def test_a_data_folder_that_cannot_exist_changes_nothing(start, home):
    (home / ".local").write_text("a file")
    assert start().results(request(FIRST)) == [hits()]


def test_a_damaged_store_is_an_error_and_is_left_for_repair(start, cut, store):
    damaged = store.read_bytes()[:100] + b"\xff" * 9000
    store.write_bytes(damaged)
    with pytest.raises(Unreadable, match="malformed") as raised:
        start().results(request(FIRST, SECOND))
    assert not raised.value.is_temporary
    assert start().results(request()) == []
    done = product.run("wrap", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (1, b"")
    assert os.fsencode(store) in done.stderr
    assert store.read_bytes() == damaged


@pytest.mark.parametrize("place", [b"value_0_1", b'"grep"'], ids=["text", "recall"])
def test_damage_that_sqlite_cannot_see_is_never_sent(start, cut, store, place):
    store.write_bytes(store.read_bytes().replace(place, place.upper()))
    with pytest.raises(Unreadable, match="a decision in it is damaged"):
        start().results(request(FIRST, SECOND))
    assert start().results(request(THIRD)) != [hits("third")]


@pytest.mark.parametrize(("version", "cause"), [(2, "newer cavefilter"), (0, "header is damaged")])
def test_another_format_is_not_guessed_at(start, cut, store, version, cause):
    with closing(sqlite3.connect(store)) as database:
        database.execute(f"PRAGMA user_version = {version}")
    with pytest.raises(Unreadable, match=cause):
        start().results(request(FIRST))


def test_a_busy_store_is_worth_a_retry(start, cut, store, monkeypatch):
    monkeypatch.setattr(decisions, "_BUSY_SECONDS", 0.01)
    with closing(sqlite3.connect(store, isolation_level=None)) as database:
        database.execute("BEGIN EXCLUSIVE")
        with pytest.raises(Unreadable) as raised:
            start().results(request(FIRST))
    assert raised.value.is_temporary


@pytest.mark.posix("file modes")
def test_the_store_is_the_owners_alone(cut, store):
    assert [stat.S_IMODE(path.stat().st_mode) for path in (store, store.parent)] == [0o600, 0o700]


def test_only_idle_conversations_expire(start, monkeypatch):
    product.write_config("[proxy]\nkeep_days = 10\n")
    set_day(monkeypatch, 1000)
    (live,), (idle,) = start().results(request(FIRST)), start().results(request(SECOND))
    for day in (1008, 1016, 1024):
        set_day(monkeypatch, day)
        assert start().results(request(FIRST, turn(9, "ok")))[0] == live != hits()
    assert start().results(request(SECOND, turn(9, "ok")))[0] == hits("second") != idle


def test_nothing_expires_while_the_config_is_broken(start, monkeypatch):
    set_day(monkeypatch, 1000)
    idle = start().results(request(FIRST))
    product.write_config("[proxy]\nkeep_days = 365\nbroken\n")
    set_day(monkeypatch, 1200)
    start().results(request(SECOND))
    assert start().results(request(FIRST, THIRD))[:1] == idle != [hits()]


def test_an_original_stays_recallable_while_its_conversation_is_used(start):
    pair = turn(1, f"Exit code 2\n{hits()}", "grep -rn x", is_error=True)
    key = recall_id(start().results(request(pair))[0])
    original = Path(Engine().originals.path(key))
    os.utime(original, (0, 0))
    start().results(request(pair, SECOND))
    expiry.sweep(places.data_dir(), 86_400 * 30, 7, 10**9)
    assert original.exists()
    original.unlink()
    start().results(request(pair, SECOND))
    assert product.run("recall", key).stdout.decode() == hits()


def test_a_name_that_an_older_release_stored_is_blanked_and_the_decision_holds():
    store = Decisions(places.data_dir())
    old = decisions.Decision(
        '"short"', decisions.MarkerInfo(["3f9a1c07"], [0, 9], "TOKEN", ["grep"])
    )
    store.save({b"old": old, b"plain": decisions.Decision()})
    store.expire(90)
    kept = store.load([b"old", b"plain"])[b"old"]
    assert (kept.literal, kept.recall) == (old.literal, old.recall._replace(name=""))
    with open(store.path, "rb") as file:
        assert b"TOKEN" not in file.read()
