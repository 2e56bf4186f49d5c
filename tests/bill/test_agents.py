"""The reports on the transcripts of the agents other than Claude Code."""

import gzip
import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path
from subprocess import PIPE, Popen

import pytest

from cavefilter import config
from cavefilter.base import places
from cavefilter.model.prices import Metered, Prices, Usage
from cavefilter.store.history import History
from tests.support.transcript import read

HOMES = Path(__file__).with_name("homes")
# Requests that the scripted API answered and the client logs, subagents' requests, compactions.
EXPECTED = {"codex": (15, 2, 2), "gemini": (12, 4, 1), "copilot": (8, 2, 1), "opencode": (13, 2, 3)}
# Dollars for a million tokens of input, cached input and output.
PRICES = {"gemini": (2, 0.2, 12), "copilot": (3, 0.3, 15), "opencode": (3, 0.3, 15)}
PASSES = "".join(f"tests/test_a.py::test_{n} PASSED [ 50%]\n" for n in range(80))
PYTEST = f"{PASSES}============ 80 passed in 0.12s ============\n"


@pytest.fixture
def database(home):
    """Every agent's transcripts, each in its usual place."""
    for agent in ("codex", "gemini", "copilot"):
        shutil.copytree(HOMES / agent, home / f".{agent}")
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            (HOMES / "opencode.sql").read_text("utf-8") + "PRAGMA journal_mode=WAL;"
        )
    return path


def requests_by_agent(figures):
    assert (figures["lines"]["broken"], figures["unreadable"]) == (0, [])
    return {row["agent"]: row["requests"] for row in figures["agents"]}


def edit(folder, *pairs):
    for path in folder.rglob("*.jsonl"):
        text = path.read_text("utf-8")
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            text = text.replace(old, new)
        path.write_text(text, "utf-8")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("agent", EXPECTED)
def test_each_request_counts_once(agent, database, bill, report, words):
    figures, (count, _, compactions) = bill("--agent", agent), EXPECTED[agent]
    assert requests_by_agent(figures) == {agent: count}
    assert (count, figures["subagents"]["requests"], figures["compactions"]) == EXPECTED[agent]
    assert tuple(figures["tokens"].values()) == (77 * count, 0, 0, 33 * count, 44 * count)
    assert [row["project"] for row in figures["projects"]] == ["/src/app"]
    assert figures["guessed_dollars"] == 0
    assert "tool_results:(unknown)" not in figures["parts"]
    # Only Gemini does not log the request that writes a summary.
    assert bool(figures["unlogged"]["requests"]) == (agent == "gemini")
    if agent in PRICES:
        each = sum(n * price for n, price in zip((77, 33, 44), PRICES[agent], strict=True))
        assert figures["dollars"] == pytest.approx(count * each / 1e6, abs=1e-6)
    replayed = json.loads(report("replay", "--json", "--agent", agent))
    assert (replayed["requests"], replayed["compactions"]) == (count, compactions)
    assert replayed["agents"][0]["dollars"] == pytest.approx(figures["dollars"], abs=2e-6)


def test_a_mixed_folder_with_copies_and_other_names(database, log, home, bill, tmp_path):
    log.request()
    everything = {"claude": 1, **{agent: counts[0] for agent, counts in EXPECTED.items()}}
    assert requests_by_agent(bill()) == everything
    for number, path in enumerate(sorted(home.rglob("*.jsonl"))):
        text = b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")
        (tmp_path / f"{number}.jsonl.gz").write_bytes(gzip.compress(text))
    shutil.copy(database, tmp_path / "backup.db")
    (tmp_path / "thumbnails.db").write_text("no database")
    assert requests_by_agent(bill(tmp_path)) == everything
    assert requests_by_agent(bill(tmp_path, home, database, HOMES)) == everything
    chosen = bill(tmp_path, "--agent", "claude", "--agent", "gemini")
    assert requests_by_agent(chosen) == {"claude": 1, "gemini": 12}


def test_a_named_file_brings_its_subagents_and_no_fork(database, home, bill):
    rollout = min((home / ".codex").rglob("*.jsonl"))
    assert requests_by_agent(bill(rollout)) == {"codex": 8}
    assert requests_by_agent(bill(*home.rglob("session-*.jsonl"))) == {"gemini": 12}


def test_each_client_s_own_variable_moves_its_folder(database, home, bill, monkeypatch, tmp_path):
    moves = {"CODEX_HOME": ".codex", "COPILOT_HOME": ".copilot", "OPENCODE_DB": database}
    for variable, name in moves.items():
        monkeypatch.setenv(variable, str(shutil.move(home / name, tmp_path / variable)))
    shutil.move(home / ".gemini", tmp_path)
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    assert requests_by_agent(bill()) == {agent: counts[0] for agent, counts in EXPECTED.items()}


def test_broken_lines_are_counted_and_lose_nothing_else(database, home, bill):
    files = list(home.rglob("*.jsonl"))
    for path in files:
        path.write_text(f'{{"cut\n[1]\n{path.read_text("utf-8")}{{"timestamp":')
    with closing(sqlite3.connect(database)) as connection, connection:
        parts = connection.execute("UPDATE part SET data = '{' WHERE data LIKE '%step-start%'")
    figures = bill(home)
    assert figures["lines"]["broken"] == 3 * len(files) + parts.rowcount
    assert (figures["requests"], figures["subagents"]["requests"]) == (48, 10)


@pytest.mark.parametrize(
    ("agent", "pairs", "tokens"),
    [
        (
            "codex",
            ('e_input_tokens":0', 'e_input_tokens":7', 'g_output_tokens":0', 'g_output_tokens":9'),
            (70, 7, 0, 33, 44),
        ),
        ("copilot", ('WriteTokens":0', 'WriteTokens":7,"reasoningTokens":9'), (70, 7, 0, 33, 44)),
        ("gemini", ('"thoughts":0,"tool":0', '"thoughts":9,"tool":7'), (84, 0, 0, 33, 53)),
    ],
)  # fmt: skip
def test_what_input_and_output_mean(agent, pairs, tokens, database, home, bill):
    edit(home / f".{agent}", *pairs)
    figures = bill("--agent", agent)
    assert tuple(n / figures["requests"] for n in figures["tokens"].values()) == tokens


@pytest.mark.parametrize(("total", "output"), [(163, 53), (154, 44)])
def test_opencode_s_reasoning_counts_once(total, output, database, bill):
    change = "json_set(data, '$.tokens.reasoning', 9, '$.tokens.total', ?)"
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute(f"UPDATE message SET data = {change} WHERE data LIKE '%:154%'", [total])
    assert bill("--agent", "opencode")["tokens"]["output"] == 13 * output


def test_older_formats(database, home, bill):
    edit(home / ".codex", "token_usage_record", "unknown")
    edit(home / ".copilot", "session.usage_record", "unknown.row", "compactionTokensUsed", "x")
    for path in list(home.rglob("session-*.jsonl")):
        messages = {
            row["id"]: row for row in map(json.loads, path.read_bytes().splitlines()) if "id" in row
        }
        path.with_suffix(".json").write_text(
            json.dumps({"messages": [*messages.values()]}, indent=2)
        )
        path.unlink()
    figures = bill()
    assert requests_by_agent(figures) == {"codex": 15, "gemini": 12, "copilot": 7, "opencode": 13}


def test_every_agent_s_conversation_has_a_title(database):
    conversations, notices = read()
    assert {each.agent for each in conversations} == set(EXPECTED)
    assert all(each.title and each.title[0] != "<" for each in conversations)
    assert len(notices) == 1 and "router calls" in notices[0]


@pytest.mark.parametrize(
    ("agent", "pairs"),
    [
        ("codex", ("token_usage_record", "newer_record", "token_count", "newer_count")),
        ("gemini", ('"tokens":', '"usage":')),
        ("copilot", ("session.usage_record", "newer.record", "session.shutdown", "newer.end")),
    ],
)
def test_usage_that_a_newer_client_has_moved_is_reported(agent, pairs, database, home):
    edit(home / f".{agent}", *pairs)
    notices = " ".join(read(home / f".{agent}")[1])
    assert "logged without their usage" in notices
    assert ("format that this version" in notices) == (agent != "gemini")


def test_gemini_s_chats_are_found_in_its_sandbox(home, bill):
    shutil.copytree(HOMES / "gemini", home / ".cache" / ".gemini")
    assert requests_by_agent(bill()) == {"gemini": 12}


def _copilot(path, *sittings):
    """Each sitting is a list of rows: None for a reply, a record's tokens, or shutdown totals."""
    rows = []
    for sitting in sittings:
        rows.append(("session.resume" if rows else "session.start", {"sessionId": "s"}))
        for each in sitting:
            if each is None:
                rows.append(("assistant.message", {"content": "Done."}))
            elif isinstance(each, int):
                usage = {"model": "gpt-5.4", "inputTokens": each}
                rows.append(("session.usage_record", {"usage": usage}))
            else:
                totals = {"requests": {"count": each[0]}, "usage": {"inputTokens": each[1]}}
                rows.append(("session.shutdown", {"modelMetrics": {"gpt-5.4": totals}}))
    common = {"parentId": None, "timestamp": "2026-12-20T10:00:00Z"}
    lines = ({"type": kind, "data": data, "id": str(n)} for n, (kind, data) in enumerate(rows))
    path.write_text("\n".join(json.dumps(line | common) for line in lines))


@pytest.mark.parametrize(
    ("sittings", "requests", "thousands", "lacks"),
    [
        ([[None, (1, 200_000)], [100_000, None]], 2, 300, False),
        ([[None, (1, 200_000)], [100_000, None, (2, 300_000)]], 2, 300, False),
        # Totals that go on, totals that start again, and a sitting without a request.
        ([[None, (1, 200_000)], [None, (2, 300_000)]], 2, 300, False),
        ([[None, (1, 100_000)], [None, (1, 200_000)]], 2, 300, False),
        ([[None, (1, 200_000)], [(1, 200_000)]], 1, 200, False),
        # The sum is no long prompt, which would cost twice as much.
        ([[None, (7, 1_000_000)]], 7, 1000, False),
        ([[None], [100_000, None]], 1, 100, True),
    ],
)
def test_copilot_s_totals_stand_in_for_missing_records(
    sittings, requests, thousands, lacks, tmp_path, bill
):
    _copilot(path := tmp_path / "events.jsonl", *sittings)
    figures = bill(path)
    assert (figures["requests"], figures["dollars"]) == (requests, pytest.approx(thousands / 400))
    assert bool(read(path)[1]) == lacks


def test_opencode_2_s_tables_are_read_and_newer_ones_named(database, bill):
    """The schema is written from public reports. That client was not run."""
    columns = "id, session_id, type, seq, time_created, data"
    state = {"status": "completed", "input": {}, "content": [{"type": "text", "text": "a b"}]}
    tool = {"type": "tool", "id": "call_0", "name": "glob", "state": state}
    with closing(sqlite3.connect(database)) as connection, connection:
        old, copy = connection.execute(
            "SELECT session_id, data FROM message WHERE data LIKE '%\"tokens\"%'"
        ).fetchone()
        connection.executescript(
            "CREATE TABLE session_v2(id, parent_id, directory, title, time_created, time_updated);"
            f"CREATE TABLE session_message({columns}); CREATE TABLE message_v3(data);"
            "INSERT INTO session_v2 VALUES('new', NULL, '/p', 'Cart', 1, 1);"
        )
        add = "INSERT INTO session_message VALUES('', ?, 'assistant', ?, ?, ?)"
        connection.execute(add, [old, 0, json.loads(copy)["time"]["created"], copy])
        for n, session in enumerate(("new", "new", old), 1):
            when = 1_800_000_000_000 + n
            reply = {"time": {"created": when}, "model": {"id": "claude-sonnet-4-6"}}
            reply |= {"tokens": {"input": 100_000 * n}, "content": [tool]}
            connection.execute(add, [session, n, when, json.dumps(reply)])
    figures = bill("--agent", "opencode")
    assert requests_by_agent(figures) == {"opencode": 16}
    assert figures["models"][0]["dollars"] == pytest.approx(1.8)
    assert "tool_results:glob" in figures["parts"]
    conversations, notices = read(database)
    assert "Cart" in [each.title for each in conversations] and not notices
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("INSERT INTO message_v3 VALUES('{}')")
    assert "unknown table message_v3" in read(database)[1][0]


def test_codex_s_requests_count_apart_under_one_response_id(database, home, bill):
    for path in (home / ".codex").rglob("*.jsonl"):
        text = re.sub('"response_id":"[^"]*"', '"response_id":"gw"', path.read_text("utf-8"))
        path.write_text(text, "utf-8")
    assert requests_by_agent(bill("--agent", "codex")) == {"codex": 15}


@pytest.mark.parametrize("tier", ["priority", "fast"])
def test_codex_s_packed_rollouts_and_priority_tier(tier, database, home, bill):
    zstd = pytest.importorskip(
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    )
    rollout = min((home / ".codex").rglob("*.jsonl"))
    assert bill(rollout)["dollars"] == pytest.approx(8 * (77 * 8 + 33 * 0.4 + 44 * 40) / 1e6, 1e-3)
    usual = bill(rollout)["dollars"]
    edit(home / ".codex", '"thread_settings":{', f'"thread_settings":{{"service_tier":"{tier}",')
    packed = rollout.with_suffix(".jsonl.zst")
    packed.write_bytes(zstd.compress(rollout.read_bytes()))
    rollout.unlink()
    assert bill(packed)["dollars"] == pytest.approx(2 * usual, 1e-3)


@pytest.mark.posix("copies a database that another process holds open")
def test_the_database_is_read_in_every_state_and_never_changed(database, bill, tmp_path):
    def check(folder, requests):
        before = contents(folder)
        assert requests_by_agent(bill(*folder.iterdir())) == {"opencode": requests}
        assert contents(folder) == before

    check(database.parent, 13)
    # Another process, as the connections of one share their view of the files.
    script = (
        "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('DELETE FROM session "
        "WHERE parent_id IS NOT NULL'); db.commit(); db.execute('DELETE FROM part'); "
        "print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, database]
    with Popen(command, stdin=PIPE, stdout=PIPE) as client:
        client.stdout.readline()
        check(database.parent, 11)
        killed = shutil.copytree(database.parent, tmp_path / "killed #1?")
        client.kill()
    check(killed, 11)
    (killed / "opencode.db-shm").unlink()
    killed.chmod(0o555)
    check(killed, 11)
    killed.chmod(0o755)


def test_a_damaged_database_is_named_and_a_dump_writes_nowhere(database, bill, tmp_path):
    database.write_bytes(b"x" * 5000)
    assert bill()["unreadable"] == [f"{database}: file is not a database"]
    dump = tmp_path / "opencode.sql"
    dump.write_text(f"ATTACH '{tmp_path}/other' AS o; CREATE TABLE o.t (a);")
    assert len(bill(dump)["unreadable"]) == 1
    assert not (tmp_path / "other").exists()


def test_no_step_of_claude_s_is_advised_for_another_agent(database, bill, report):
    assert bill()["steps"] == []
    text = " ".join(report("bill").split())
    assert "No steps are worked out for Codex" in text
    assert "AI credits" in text
    assert "AI credits" not in " ".join(report("bill", "--agent", "codex").split())
    assert "No Claude Code conversation" in report("tune")
    assert report("bill", "--by", "agent", "--csv").splitlines()[1].startswith('"codex",15,')


def test_a_saving_is_priced_by_its_own_agent(database, bill):
    when = int(datetime.fromisoformat("2026-12-25T17:20:14Z").timestamp())
    row = {"kind": "run", "time": when, "project": "/src/app", "door": "hook", "name": "ls"}
    for agent, before in (("codex", 100), ("claude", 7)):
        History(places.data_dir()).add({**row, "agent": agent, "before": before, "after": 0})
    assert [bill()["saved"][key] for key in ("tokens", "unmatched_tokens")] == [100, 7]


def test_gain_by_agent(report):
    row = {"kind": "run", "time": 1, "project": "/src/app", "name": "ls", "after": 0}
    for more in (
        {"door": "hook", "before": 1},
        {"door": "pipe", "before": 2},
        {"door": "wrapper", "before": 4, "agent": ""},
        {"door": "hook", "before": 8, "agent": "codex"},
    ):
        History(places.data_dir()).add(row | more)
    figures = json.loads(report("gain", "--json"))
    assert {row["agent"]: row["net"] for row in figures["agents"]} == {
        "claude": 1,
        "": 6,
        "codex": 8,
    }
    chosen = json.loads(report("gain", "--json", "--agent", "claude", "--agent", "codex"))
    assert chosen["total"]["net"] == 9
    assert "By agent" in report("gain")


@pytest.mark.parametrize(
    ("model", "prompt", "day", "price", "basis"),
    [
        ("gpt-5.5", 272_000, "2026-12-25", 5, "known"),
        ("openai/gpt-5.5-2026-04-23", 272_001, "2026-12-25", 10, "known"),
        ("gpt-5.6-luna", 1, "2026-07-29", 1, "known"),
        ("gpt-5.6-luna", 1, "2026-07-30", 0.2, "known"),
        ("models/gemini-3.1-pro-preview", 200_001, "2026-12-25", 4, "known"),
        ("gemini-3.8-flash", 1, "2027-01-01", 1.5, "known"),
        ("github_copilot/claude-opus-4.8-fast", 1, "2026-12-25", 10, "known"),
        ("gpt-5.4-high-fast", 1, "2026-12-25", 5, "known"),
        ("gemini-3-flash", 1, "2026-12-25", 0.5, "known"),
        ("gemini-3.1-pro-high", 1, "2026-12-25", 2, "known"),
        ("gpt-3.5-turbo-16k", 1, "2026-12-25", 3, "known"),
        ("gpt-4-1106-preview", 1, "2026-12-25", 10, "known"),
        ("o1-mini-2024-09-12", 1, "2026-12-25", 1.1, "known"),
        ("gpt-7-sol", 1, "2026-12-25", 2, "guessed"),
        ("gemini-9-flash-lite", 1, "2026-12-25", 0.3, "guessed"),
        ("gpt-oss-120b", 1, "2026-12-25", 3, "assumed"),
        ("olmo3", 1, "2026-12-25", 3, "assumed"),
    ],
)
def test_the_other_vendors_prices(model, prompt, day, price, basis):
    when = datetime.fromisoformat(f"{day}T12:00Z").timestamp()
    rates = Prices(config.load().values).of(Metered(model, Usage(prompt)), when)
    assert (rates.input * 1e6, rates.basis) == (pytest.approx(price), basis)


def test_replay_compacts_what_each_agent_s_hooks_can_reach(database, home, report, words):
    quoted = json.dumps(PYTEST)[1:-1]
    edit(home / ".codex", "echo a", "pytest -v", r"\"a\\n\"", json.dumps(json.dumps(PYTEST))[1:-1])
    edit(home / ".codex", "echo d", "pytest -v", r"Output:\nd\n", rf"Output:\n{quoted}")
    edit(home / ".gemini", "echo a", "pytest -v", r"Output: a\n", f"Output: {quoted}")
    edit(home / ".copilot", "echo a", "pytest -v", r'"a\n<shellId', f'"{quoted}<shellId')
    change = "json_set(data, '$.state.input.command', 'pytest -v', '$.state.output', ?)"
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute(f"UPDATE part SET data = {change} WHERE data LIKE '%echo a%'", [PYTEST])
    figures = json.loads(report("replay", "--json"))
    saved = {row["agent"]: row["saved"]["tokens"] for row in figures["agents"]}
    # Once for each, although a fork has a copy. The passes are 320 words.
    assert saved == dict.fromkeys(EXPECTED, pytest.approx(320, abs=25))
    assert figures["estimates"]["scripts"]["tokens"] > 200
    assert "with cavefilter wrap" in report("replay")
    assert "By tool" not in report("replay", "--by", "agent")


@pytest.mark.parametrize(("model", "each"), [("house-model", 0.25), ("gpt-5", 0.000540375)])
def test_opencode_s_own_cost_stands_in_for_an_unknown_price(model, each, database, bill):
    change = "json_set(data, '$.modelID', ?, '$.cost', 0.25)"
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute(f"UPDATE message SET data = {change}", [model])
    figures = bill("--agent", "opencode")
    assert (figures["dollars"], figures["guessed_dollars"]) == (pytest.approx(13 * each, 1e-3), 0)
