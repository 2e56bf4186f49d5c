"""How long text stays on disk, and which text never gets there."""

import json
import os
import random
import time
from pathlib import Path

import pytest

from cavefilter import api
from cavefilter.base import places
from cavefilter.engine.core import Engine
from cavefilter.model.call import EPHEMERAL
from cavefilter.store import expiry
from cavefilter.store.originals import Origin
from tests.support.conversation import recall_id, search_hits, source
from tests.support.engine import Caller, files_holding, history, original
from tests.support.product import run, write_config

GREP, HITS = "grep -rn lookup src", search_hits(40, 10)
DAY = 86_400


def sweep(days_later):
    expiry.sweep(places.data_dir(), time.time() + days_later * DAY, 7, 10**9)


def store(size, seed):
    engine = Engine()
    key = engine.originals.save(random.Random(seed).randbytes(size), Origin("x", [], ""))
    engine.note_original(key)
    return key


def stored_bytes():
    root = Path(places.data_dir())
    return sum(path.stat().st_size for path in [*root.glob("originals/*"), *root.glob("shown/*")])


def test_an_original_with_no_conversation_lives_for_max_days():
    key = recall_id(api.compact(HITS, GREP))
    sweep(days_later=6)
    assert original(key) == HITS
    sweep(days_later=8)
    assert files_holding("lookup(") == []


@pytest.mark.parametrize("cut_by_wrapper", [False, True])
def test_an_original_lives_as_long_as_its_transcript(tmp_path, cut_by_wrapper):
    transcript = tmp_path / "a b.jsonl"
    caller = Caller(transcript=str(transcript))
    if cut_by_wrapper:
        key = recall_id(caller.run(f"cavefilter {GREP}", api.compact(HITS, GREP)))
    else:
        key = recall_id(caller.run(GREP, HITS))
    sweep(days_later=0)  # a client writes its transcript late
    transcript.touch()
    sweep(days_later=300)
    assert original(key) == HITS
    assert Engine().originals.shown(key)
    transcript.unlink()
    sweep(days_later=300)
    assert files_holding("lookup(") == files_holding("a b.jsonl") == []


def test_a_fork_keeps_the_originals_that_it_began_with(tmp_path):
    shown = Caller(transcript=str(tmp_path / "deleted.jsonl")).run(GREP, HITS)
    (fork := tmp_path / "fork.jsonl").write_text(json.dumps({"content": shown}))
    Caller("fork", transcript=str(fork)).run("true", "")
    sweep(days_later=300)
    assert original(recall_id(shown)) == HITS


def test_the_largest_go_first_and_never_the_one_just_stored():
    write_config("[store]\nmax_mb = 2")
    small = recall_id(api.compact(HITS, GREP))
    for seed in range(3):
        newest = store(890_000 + seed, seed)
        assert Engine().originals.origin(newest)
    assert original(small) == HITS
    assert stored_bytes() <= 2_000_000


@pytest.mark.parametrize("filler_bytes", [3_000, 30_000])
def test_a_fresh_cut_survives_a_full_store_whose_clock_was_set_back(filler_bytes):
    write_config("[store]\nmax_mb = 1")
    tomorrow = time.time() + DAY
    for seed in range(1_000_000 // filler_bytes):
        os.utime(Engine().originals.path(store(filler_bytes, seed)), (tomorrow, tomorrow))
    fresh = recall_id(api.compact(HITS, GREP))
    for seed in range(5):
        store(25_000, -1 - seed)
    assert original(fresh) == HITS
    assert stored_bytes() <= 1_000_000


def test_a_dead_marker_does_not_advise_running_the_command_again():
    message = run("recall", "0123abcd").stderr.decode()
    assert "Retrying will not help" in message
    assert "again" not in message


def test_an_ephemeral_conversation_can_recall_but_leaves_nothing_readable(tmp_path):
    write_config("[read_guard]\nenabled = true\ntokens = 100")
    caller = Caller(is_ephemeral=True, sets_read_text=True, transcript=str(tmp_path))
    huge = "value in a vast log\n" * 220_000
    keys = [recall_id(caller.run(GREP, HITS)), recall_id(caller.run("./job", huge))]
    caller.run("mypy", "lookup.py:1: error: lookup failed  [misc]\nFound 1 error in 1 file", 1)
    caller.read(["def lookup():", *source(300)], "/project/lookup.py")
    assert [original(key) for key in keys] == [HITS, huge]
    assert run("recall", keys[0], "--lines", "1").stdout.decode() == HITS.splitlines(True)[0]
    # This is also the state that a killed client leaves.
    for secret in ("lookup", "vast log", *keys):
        assert files_holding(secret) == []
    other = recall_id(Caller("other", is_ephemeral=True).run(GREP, HITS))
    caller.end()
    assert [original(key) for key in (*keys, other)] == [None, None, HITS]


def test_an_encrypted_original_lives_as_long_as_a_transcript_that_names_it(tmp_path):
    (transcript := tmp_path / "log.jsonl").touch()
    key = recall_id(Caller(is_ephemeral=True, transcript=str(transcript)).run(GREP, HITS))
    sweep(days_later=300)
    assert (original(key), files_holding(key)) == (HITS, [])
    transcript.unlink()
    sweep(days_later=300)
    assert original(key) is None


def test_an_ephemeral_conversation_gets_the_whole_output_by_asking_again():
    caller = Caller(is_ephemeral=True)
    assert [caller.run(GREP, HITS) == HITS for _ in range(2)] == [False, True]


def test_the_environment_can_make_a_pipe_ephemeral(monkeypatch):
    monkeypatch.setenv(EPHEMERAL, "1")
    assert original(recall_id(api.compact(HITS, GREP))) == HITS
    assert files_holding("lookup") == []


@pytest.mark.parametrize("count", [None, len])
def test_output_that_is_not_cut_is_not_stored(count):
    role = {f"Field{n}": {"Name": n, "Tags": [1, 2]} for n in range(9)}
    text = json.dumps({"Credentials": {"SessionToken": "FwoGZXIvYXdz"}, **role}, indent=4)
    shown = Caller(count=count).run("aws sts assume-role", text)
    assert len(shown) < len(text)
    assert "FwoGZXIvYXdz" in shown
    assert files_holding("FwoGZXIvYXdz") == []
    (row,) = history()
    assert row.get("counted") == (count and 1)
    assert not count or (row["before"], row["after"]) == (len(text), len(shown))


def test_a_cut_can_be_counted_later_from_its_original():
    shown = api.compact(HITS, GREP)
    (row,) = history()
    assert Engine().history.texts(row["texts"]) == (HITS, shown)
    Engine().originals.save_shown(recall_id(shown), len(HITS), "shown in another way")
    assert Engine().history.texts(row["texts"]) is None


def test_texts_that_an_earlier_release_kept_still_open_and_expire():
    path = Path(Engine().history.uncounted, "0123456789abcdef")
    path.parent.mkdir(parents=True)
    path.write_bytes(b"6\nbeforeafter")
    assert Engine().history.texts(path.name) == ("before", "after")
    sweep(days_later=8)
    assert not path.exists()
