import itertools
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter import api
from cavefilter.commands.recalling import line_range, matching, paged
from cavefilter.engine.core import Engine
from cavefilter.store.originals import Origin
from tests.support.conversation import recall_id, search_hits
from tests.support.engine import history
from tests.support.product import CAVEFILTER, git, run, write_config

PIPE = ("pipe", "--command", "grep -rn lookup src")
HITS = search_hits(40, 10).encode() + b"\nsrc/old.py:1:caf\xe9 = lookup()\n"


@pytest.fixture
def data(home):
    return home / ".local" / "share" / "cavefilter"


@pytest.fixture
def key():
    return recall_id(run(*PIPE, stdin=HITS).stdout.decode(errors="replace"))


def test_recall_gives_the_exact_bytes_a_range_or_matches(key):
    lines = HITS.split(b"\n")
    assert run("recall", key).stdout == HITS
    assert run("recall", key, "--lines", "3-4").stdout == b"%b\n%b\n" % (lines[2], lines[3])
    assert run("recall", key, "--grep", r"value_7_[2]").stdout == b"73:%b\n" % lines[72]
    assert [row["kind"] for row in history()] == ["run"]  # no model saw those


@given(st.lists(st.text("ab\né日", max_size=400), max_size=8), st.integers(200, 600))
def test_pages_fit_and_add_up(pieces, size):
    chunks, whole = [piece.encode() for piece in pieces], ""
    for number in itertools.count(1):
        page = paged(chunks, size, number, "recall ID")
        assert len(page) <= size
        body, _, footer = page.decode().partition("[page ")
        whole += body.removesuffix("\n") if "mid-line" in footer else body
        if "next: " not in footer:
            break
        assert footer.endswith(f"next: recall ID --page {number + 1}]\n")
    assert whole.removesuffix("\n") == "".join(pieces).removesuffix("\n")
    with pytest.raises(IndexError):
        paged(chunks, size, number + 1, "recall ID")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["0123abcd"], b"Retrying will not help"),
        (["../../etc"], b"8 or more hex digits"),
        (["0123abcd", "--lines", "9-2"], b"1 <= A <= B"),
        (["0123abcd", "--grep", "("], b"not a regular expression"),
    ],
)
def test_recall_names_what_is_wrong(args, message):
    done = run("recall", *args)
    assert done.returncode != 0
    assert message in done.stderr


def stored(text):
    return Engine().originals.save(text.encode(), Origin("x", [], ""))


def test_grep_shows_the_text_around_a_hit_in_a_vast_line():
    line = ",".join(f'{{"id":"order-{n}","note":"é{"x" * 50}"}}' for n in range(50_000))
    key = stored(f"first\n{line}\nlast order-40000")
    hit, last = run("recall", key, "--grep", "order-40000").stdout.decode().splitlines()
    at = line.index("order-40000")
    assert (hit, last) == (f"2:…{line[at - 200 : at + 211]}…", "3:last order-40000")


@given(st.integers(0, 700_000), st.integers(50_000, 300_000))
def test_a_hit_is_found_wherever_a_long_line_is_divided(at, size):
    data = b"a" * at + "né".encode() + b"a" * (700_000 - at) + b"\nb"
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    found = b"".join(filter(None, matching(chunks, re.compile("né|^aa?n?a$|^b"), 1)))
    assert re.fullmatch("1:…?a*néa*…?\n2:b\n", found.decode())


def test_grep_finds_the_end_of_a_windows_line():
    assert next(matching([b"ok\r\nfailed\r\n"], re.compile("failed$"), 1)) == b"2:failed\r\n"
    found = next(matching([b"x" * 20_000 + b"failed\r\n"], re.compile("failed$"), 1))
    assert found == f"1:…{'x' * 200}failed\n".encode()


def test_a_pattern_that_backtracks_is_stopped():
    done = run("recall", stored("some words here " * 1000), "--grep", r"(\w+\s*)+Error:")
    assert done.returncode == 1
    assert b"use a simpler pattern" in done.stderr


def test_recall_and_purge_reach_a_sandboxs_folder(monkeypatch):
    with monkeypatch.context() as sandbox:
        sandbox.setenv("SANDBOX", "sandbox-exec")
        key = stored("in the sandbox")
    assert run("recall", key).stdout == b"in the sandbox"
    run("purge")
    assert run("recall", key).returncode == 1


def test_recall_notices_damage(key, data):
    path = data / "originals" / key
    path.write_bytes(path.read_bytes()[:-50])
    done = run("recall", key)
    assert done.returncode == 1
    assert b"cannot be read" in done.stderr


@given(
    st.lists(st.binary().map(lambda b: b.replace(b"\0", b"\n")), max_size=6),
    st.integers(1, 6),
    st.integers(0, 4),
)
def test_line_range_agrees_with_slicing(chunks, first, more):
    lines = [line + b"\n" for line in b"".join(chunks).split(b"\n")]
    lines[-1] = lines[-1][:-1]
    expected = b"".join(lines[first - 1 : first + more])
    assert b"".join(line_range(chunks, first, first + more)) == expected


@pytest.mark.posix("Windows has no umask or modes")
def test_everything_is_owner_only_whatever_the_umask(data):
    run(*PIPE, stdin=HITS, umask=0)
    paths = [data, *data.rglob("*")]
    assert len(paths) > 4
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_no_argument_is_stored(tmp_path, data):
    git(tmp_path, "init")
    run("git", "status", "--", "secret-abc123", cwd=tmp_path, env={"TOKEN": "abc123"})
    assert [row["name"] for row in history()] == ["git status"]
    assert not [p for p in data.rglob("*") if p.is_file() and b"abc123" in p.read_bytes()]


def test_history_can_be_turned_off(data):
    write_config("[history]\nenabled = false")
    key = recall_id(run(*PIPE, stdin=HITS).stdout.decode(errors="replace"))
    assert run("recall", key).stdout == HITS
    assert not (data / "history.jsonl").exists()
    assert not (data / "uncounted").exists()


def test_purge_deletes_outputs_and_keeps_backups(key, data):
    (data / "backups").mkdir()
    assert b"Deleted 1 original" in run("purge", "--keep-history").stdout
    assert run("recall", key).returncode == 1
    assert {path.name for path in data.iterdir()} == {"backups", "history.jsonl", "names-checked"}
    run("purge")
    assert {path.name for path in data.iterdir()} == {"backups"}


def test_what_the_store_cannot_hold_is_not_cut():
    write_config("[store]\nmax_mb = 0.001")
    assert api.compact(search_hits(40, 10), ["rg", "lookup"]).count("lookup(") == 400


def test_two_outputs_with_one_short_id_both_resolve():
    originals, origin = Engine().originals, Origin("x", [], "")
    first, second = originals.save(b"first", origin), originals.save(b"second", origin)
    os.replace(originals.path(first), originals.path(second))
    longer = originals.save(b"second", origin)
    assert [b"".join(originals.read(key)) for key in (second, longer)] == [b"first", b"second"]


def test_32_runs_at_once_lose_no_history():
    def pipe(_):
        return subprocess.run([CAVEFILTER, *PIPE], input=HITS, capture_output=True).stdout

    with ThreadPoolExecutor(32) as pool:
        assert len(set(pool.map(pipe, range(32)))) == 1
    assert [row["kind"] for row in history()] == ["run"] * 32


def test_a_row_torn_by_a_kill_spoils_no_other(key, data):
    with (data / "history.jsonl").open("ab") as file:
        file.write(b'\n{"v":1,"kind":"ru')
    run(*PIPE, stdin=HITS)
    assert [row is not None for row in history()] == [True, False, True]


def test_output_too_large_for_the_filters_keeps_failures_counts_and_end():
    block = search_hits(10, 1000).encode() + b"\n"
    huge = block * 5 + b"FAILED test_a.py::test_rare - boom\n" + block * 5 + b"the end\n"
    shown = run("pipe", stdin=huge).stdout.decode()
    assert len(shown) < 10_000
    for fact in ("100002 lines", "test_a.py::test_rare", "src/pkg/module_7.py 10000", "the end"):
        assert fact in shown
    assert run("recall", recall_id(shown)).stdout == huge


def test_one_enormous_line_keeps_its_end():
    huge = b"start " + b"x" * 6_000_000 + b" finish"
    shown = run("pipe", stdin=huge).stdout.decode()
    assert len(shown) < 1_000
    assert "start x" in shown
    assert "x finish" in shown
    assert run("pipe", "--no-cut", stdin=huge).stdout == huge
