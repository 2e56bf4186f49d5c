import csv
import io
import json
import os
import subprocess
import sys
import time
from datetime import datetime
from html.parser import HTMLParser
from pathlib import Path

import pytest
from rich.cells import cell_len

from cavefilter.base import places
from cavefilter.engine.core import Engine
from cavefilter.report.figures import dollars, percent, short
from cavefilter.report.history import COUNTS_FILE
from cavefilter.store.history import History
from tests.support.conversation import recall_id, search_hits
from tests.support.product import git, run, write_config

HOSTILE = '<script>alert(1)</script>[red]"x"\x1b[2J\n\udcff'


def history():
    return History(places.data_dir())


def add(kind="run", name="git status", texts=None, **fields):
    """`texts` are left to be counted as earlier releases left them."""
    row = {"time": int(time.time()), "project": "/src/app", "door": "hook", **fields}
    if texts:
        row["texts"] = os.urandom(8).hex()
        os.makedirs(history().uncounted, exist_ok=True)
        content = f"{len(texts[0])}\n{''.join(texts)}"
        Path(history().uncounted, row["texts"]).write_bytes(content.encode())
    history().add({"kind": kind, "name": name, **row})


def noon(day):
    return int(datetime.fromisoformat(f"{day}T12:00").timestamp())


def flowed(text):
    return " ".join(text.split())


@pytest.fixture
def gain(report):
    return lambda *args: json.loads(report("gain", "--json", *args))


def test_an_empty_history_says_how_to_start_and_writes_nothing(report, gain):
    assert "cavefilter init" in flowed(report("gain"))
    assert gain()["total"]["net"] == 0
    assert report("gain", "--csv").count("\n") == 1
    assert report("gain", "--status-line") == "cavefilter: nothing saved yet\n"
    assert not os.path.exists(places.data_dir())


def test_a_wrapped_command_is_reported_without_its_arguments(tmp_path):
    git(tmp_path, "init", "-q")
    (tmp_path / "abc123.txt").touch()
    run("git", "status", "abc123.txt", cwd=tmp_path, stderr=subprocess.STDOUT)
    printed = run("gain", "--json").stdout
    [row] = json.loads(printed)["commands"]
    assert (row["command"], row["runs"]) == ("git status", 1)
    assert row["net"] > 0
    assert b"abc123" not in printed


def test_recalls_and_injected_text_make_the_saving_negative(report, gain):
    add(before=1000, after=200)
    add("recall", after=1000)
    add("injected", "terse", after=230)
    figures = gain()
    assert figures["total"]["net"] == -430
    nets = {row["command"]: row["net"] for row in figures["commands"]}
    assert nets == {"git status": -200, "terse (injected)": -230}
    text = flowed(report("gain"))
    assert "git status 1 1,000 200 1 -200 -20.0%" in text
    assert "no saving is claimed" in text


def test_texts_are_counted_once_and_dropped(words, gain, report):
    add(before=99, after=98, texts=("a b c d e f", "a b"))
    add(name="cat", before=4, after=4)
    rows = Path(history().path).read_bytes()
    for _ in range(2):
        figures = gain()
        assert (figures["total"]["before"], figures["total"]["after"]) == (10, 6)
        assert figures["estimated_share"] == 0.5
    assert os.listdir(history().uncounted) == []
    assert Path(history().path).read_bytes() == rows
    assert "50.0% of them are estimates, all in unchanged outputs" in flowed(report("gain"))
    assert os.name == "nt" or Path(places.data_dir(), COUNTS_FILE).stat().st_mode & 0o077 == 0


def test_a_cut_is_counted_from_its_original_which_stays(words, gain):
    hits = search_hits(40, 10)
    shown = run("pipe", "-c", "rg lookup", stdin=hits.encode()).stdout.decode()
    add(before=7, after=2, counted=1)
    figures = gain()
    assert figures["total"]["net"] == len(hits.split()) - len(shown.split()) + 5
    assert figures["estimated_share"] == 0
    assert run("recall", recall_id(shown)).returncode == 0


def test_line_numbers_and_deferred_tools_stand_apart_net_of_what_they_add(report, gain):
    add(name="Read", before=5000, after=4000, line_numbers=400)
    for conversation, requests in (("a", 30), ("a", 20), ("b", 1)):
        turn = {"conversation": conversation, "requests": requests}
        add("prompt", "deferred-tools", before=3600, after=20, **turn)
        add("prompt", "line-numbers", before=0, after=30, **turn)
    add("tool_search", "deferred-tools", conversation="a", after=1500, context=100_000)
    figures = gain()
    assert figures["total"]["net"] == 1000
    assert figures["line_numbers"] == {"removed": 400, "added": 60, "net": 340}
    assert figures["deferred_tools"] == {"removed": 7200, "added": 40 + 1500 + 1612, "net": 4048}
    assert "Deferred tools 7,200 3,152 4,048" in flowed(report("gain"))


def test_the_history_of_a_sandbox_counts_too(home, gain, report):
    add(before=10)
    row = {"kind": "run", "time": int(time.time()), "name": "ls", "before": 5}
    History(str(home / ".cache" / "cavefilter" / "sandbox")).add(row)
    assert gain()["total"]["net"] == 15 and "15 in all" in report("gain", "--status-line")


def test_expired_texts_leave_an_estimate(words, report):
    add(before=100, after=40, texts=("gone", "gone"))
    history().drop_texts(*os.listdir(history().uncounted))
    add(before=1, after=1, texts=("a b c", "a"))
    text = flowed(report("gain"))
    assert "Net saved 62" in text and "with 1 row of the net saving" in text


def test_without_a_vocabulary_the_texts_wait(gain, report):
    add(before=99, after=9, texts=("a b c", "a"))
    assert (gain()["total"]["net"], gain()["waiting_texts"]) == (90, 1)
    assert "All token figures are estimates" in flowed(report("gain"))


def test_texts_stay_if_their_counts_cannot_be_written(words, gain):
    add(before=99, after=9, texts=("a b c", "a"))
    Path(places.data_dir(), COUNTS_FILE).mkdir()
    assert [gain()["total"]["net"] for _ in range(2)] == [2, 2]


def test_damaged_rows_are_skipped_and_counted(gain):
    add(before=10, after=1)
    good = json.loads(Path(history().path).read_text())
    changes = [{"v": 2}, {"before": "9"}, {"time": 1e30}, {"time": None}, {"texts": []}]
    lines = [*(json.dumps(good | change) for change in changes), "[]", '{"v":1,"ki', "\udcff"]
    with open(history().path, "a", errors="surrogateescape") as file:
        file.write("\n" + "\n".join(lines))
    add(before=10, after=1)
    assert (gain()["total"]["net"], gain()["skipped_rows"]) == (18, 8)


def test_since_and_project_select(gain, report):
    add(before=1, time=noon("2026-01-01"))
    add(before=10, time=noon("2026-01-03"))
    add(before=100, project="/src/app/lib")
    add(before=1000, project="/src/application")
    assert gain("--since", "2026-01-02")["total"]["net"] == 1110
    assert gain("--since", "2h")["total"]["net"] == 1100
    assert gain("--project", "/src/app/")["total"]["net"] == 111
    assert gain("--project", "application")["total"]["net"] == 1000
    assert [row["day"] for row in gain()["days"]][:2] == ["2026-01-01", "2026-01-03"]
    assert "4 other rows" in flowed(report("gain", "--project", "none"))


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--since", "soon"], b"'soon' is not a date"),
        (["--json", "--csv"], b"--json cannot be combined with --csv"),
        (["--status-line", "--since", "1d"], b"--status-line goes alone"),
        (["--html", "missing/page.html"], b"no folder"),
    ],
)
def test_bad_options_name_the_cause(args, cause, tmp_path):
    done = run("gain", *args, cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr


def test_an_unreadable_history_is_an_error_except_in_the_status_line():
    os.makedirs(history().path)
    assert b"cannot read" in run("gain").stderr
    assert run("gain", "--status-line").stdout == b"cavefilter: history unreadable\n"


def test_the_proxy_stands_beside_the_providers_usage(report, gain):
    add(before=900, after=400, door="proxy")
    add(before=50, after=0)
    cache = {"cache_creation_input_tokens": 190, "cache_read_input_tokens": 800}
    add("usage", door="proxy", input_tokens=10, output_tokens=77, **cache)
    assert gain()["proxy"]["cache_hit_share"] == 0.8
    assert gain()["total"]["runs"] == 2
    assert "500 1 10 190 800 77 80.0%" in flowed(report("gain"))


def test_filters_that_backed_off_are_named(report, gain):
    backoff = Engine().backoff
    for _ in range(3):
        for is_undone in (False, True):
            backoff.note("/src/app", ["diff"], time.time(), is_undone=is_undone)
    assert "/src/app diff" in flowed(report("gain"))
    assert gain()["backed_off"] == [{"project": "/src/app", "filter": "diff"}]
    assert gain("--project", "/src/other")["backed_off"] == []


def test_it_says_when_history_is_off(report):
    write_config("[history]\nenabled = false\n")
    assert "history.enabled is false" in flowed(report("gain"))


def test_csv_holds_no_formula_and_keeps_negative_numbers(report):
    for name in ("=1+1", " @SUM(A1)", "-x", "a,b"):
        add(name=name, before=1, after=3)
    rows = list(csv.DictReader(io.StringIO(report("gain", "--csv"))))
    assert {row["command"] for row in rows} == {"'=1+1", "' @SUM(A1)", "'-x", "a,b"}
    assert {row["net"] for row in rows} == {"-2"}
    assert report("gain", "--csv", "--by", "project").startswith('"project",')


def test_names_stay_text_in_the_terminal_and_the_page(report, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    add(name=HOSTILE[25:], project=HOSTILE, before=5)
    assert '[red]"x"\\x1b[2J\\n\\udcff' in report("gain")
    report("gain", "--html", tmp_path / "page.html")
    tags, texts, parser = {}, [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.setdefault(tag, set()).update(attributes)
    parser.handle_data = texts.append
    parser.feed((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert "<script>alert(1)</script>" in "".join(texts)
    assert "script" not in tags and ("class", "chart") in tags["div"]
    assert not {name for found in tags.values() for name, _ in found} & {"src", "href"}


def test_a_long_report_fits_80_columns_and_keeps_its_losses(report):
    for number in range(30):
        add(name=f"{number} " + "日本語" * 20, project="/a" * 60, before=10**9 + number, after=5)
    add(name="the loser", before=1, after=50)
    text = report("gain")
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "the loser" in text and "15 more: `cavefilter gain --by command`" in text
    assert report("gain", "--by", "command").count("…") == 30


@pytest.mark.posix("on Windows, colour goes through the console's own calls")
def test_colour_and_encoding_follow_the_environment():
    add(name="日本", before=10)
    terminal = {"FORCE_COLOR": "1", "TERM": "xterm"}
    assert b"32m" in run("gain", env=terminal).stdout
    assert b"32m" not in run("gain", env={**terminal, "NO_COLOR": "1"}).stdout
    assert b"####" in run("gain", env={"PYTHONIOENCODING": "ascii"}).stdout


@pytest.mark.parametrize(
    ("width", "cells"),
    [
        (60, ["git", "status", "1", "900", "100", "0", "800", "88.9%"]),
        (40, ["git", "status", "0", "800", "88.9%"]),
        (0, ["git", "status", "800", "88.9%"]),
    ],
)
def test_a_narrow_terminal_loses_middle_columns(report, monkeypatch, width, cells):
    add(name="git status", before=900, after=100)
    monkeypatch.setenv("COLUMNS", str(width))
    (row,) = (line for line in report("gain").splitlines() if line.startswith("git status"))
    assert row.split() == cells


def test_the_status_line_follows_the_history(words, report):
    def line():
        return report("gain", "--status-line")

    add(before=20_000, time=noon("2020-01-01"))
    add(before=500, after=100, texts=("a b c d", "a"))
    assert line() == "cavefilter: about 400 tokens saved today, 20.4k in all\n"
    report("gain")
    assert "about 3 tokens" in line()
    add("recall", after=10)
    assert "about -7 tokens" in line()
    os.remove(history().path)
    for _ in range(9):
        add(before=1)
    assert line() == "cavefilter: about 9 tokens saved today, 9 in all\n"


def test_the_status_line_reads_only_new_rows_and_waits_for_unfinished_ones(report):
    for _ in range(40):
        add(before=10)
    path = Path(history().path)
    rows = path.read_bytes()
    path.write_bytes(rows[:-20])
    assert "390 in all" in report("gain", "--status-line")
    path.write_bytes(rows.replace(b'"before":10', b'"before":99', 1))
    assert "400 in all" in report("gain", "--status-line")


def test_the_status_line_loads_nothing_heavy():
    add(before=10, texts=("a", "b"))
    argv = [sys.executable, "-X", "importtime", "-m", "cavefilter", "gain", "--status-line"]
    imports = subprocess.run(argv, capture_output=True, text=True, check=True).stderr
    assert "report.history" in imports and "rich" not in imports and "tiktoken" not in imports


def test_figures_round_honestly():
    assert [short(n) for n in (9999, 10_000, 999_960, -12_345)] == [
        "9,999",
        "10.0k",
        "1.0M",
        "-12.3k",
    ]
    assert [percent(*p) for p in ((99_999, 100_000), (1, 1), (1, 0))] == ["99.9%", "100.0%", "-"]
    assert [dollars(n) for n in (0, 0.001, -2.5, 1234.5)] == ["$0.00", "<$0.01", "-$2.50", "$1,234"]
