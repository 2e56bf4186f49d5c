import csv
import io
import json
import os
import re
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.base import places
from cavefilter.cli import cli
from cavefilter.store.history import History
from tests.support.product import run
from tests.support.transcript import Transcript

# Sonnet's prices for a token.
READ, WRITE = 0.3e-6, 3.75e-6
HOUR = {"cache_creation": {"ephemeral_1h_input_tokens": 200_000}}


def work(log, tool="Bash"):
    """A fixed prompt of 20,000 tokens, and a result of 10,000 that three requests carry."""
    log.call(tool, {}, "x" * 30_000, read=0, write=20_000)
    log.request(read=20_000, write=10_100)
    log.request(read=30_100, write=100)
    log.request(read=30_200, write=100)


def steps(figures):
    return {step["name"]: step for step in figures["steps"]}


def test_each_thing_pays_for_its_write_and_for_every_later_read(log, bill):
    work(log)
    parts = bill()["parts"]
    assert parts["fixed_prompt"] == pytest.approx(20_000 * (WRITE + 3 * READ))
    assert parts["tool_results:Bash"] == pytest.approx(10_000 * (WRITE + 2 * READ))
    assert parts["output"] == pytest.approx(400 * 15e-6)
    assert parts["unattributed"] == 0


def test_growth_that_no_text_explains_is_not_attributed(log, bill):
    log.bash("true", "ok", read=0, write=20_000)
    log.request(read=20_000, write=10_000)
    assert bill()["parts"]["unattributed"] == pytest.approx(10_000 * WRITE, rel=0.02)


def test_hidden_thinking_is_the_output_that_the_text_leaves_over(log, bill):
    log.request({"type": "thinking", "thinking": ""}, read=0, write=20_000)
    log.request(read=20_000, write=100)
    assert bill()["parts"]["thinking"] == pytest.approx(98.5 * WRITE, abs=1e-6)


@pytest.mark.parametrize(
    ("cause", "pause", "first", "second"),
    [
        ("idle", 400, {}, {}),
        ("prefix_changed", 400, HOUR, {}),
        ("idle", 4000, HOUR, {}),
        ("model_switch", 0, {}, {"model": "claude-sonnet-4-6"}),
        ("history_edited", 0, {}, {"write": 30_000}),
    ],
)
def test_a_miss_has_a_cause_and_costs_what_a_hit_would_not(log, bill, cause, pause, first, second):
    log.request(read=0, write=50_000, **first)
    log.time += pause
    second = {"read": 10_000, "write": 40_100, **second}
    log.request(**second)
    misses = {part: cost for part, cost in bill()["parts"].items() if "miss" in part}
    expected = (second["write"] - 100) * (WRITE - READ)
    assert misses == {f"cache_miss:{cause}": pytest.approx(expected, abs=2e-6)}


def test_a_compaction_is_no_miss_and_ends_the_carrying(log, bill):
    work(log)
    before = bill()["parts"]["tool_results:Bash"]
    log.compact()
    log.line("user", isCompactSummary=True, message={"content": "Summary."})
    log.request(read=15_000, write=8000)
    figures = bill()
    assert figures["parts"]["tool_results:Bash"] == before
    assert figures["parts"]["compaction"] == pytest.approx(3000 * WRITE + 5000 * (WRITE - READ))
    assert figures["compactions"] == 1 and not any("miss" in part for part in figures["parts"])
    assert figures["unlogged"]["requests"] == pytest.approx(30_300 * READ + 3000 * 15e-6)


def test_output_that_was_logged_short_is_estimated_outside_the_total(log, bill):
    usage = {"input_tokens": 1000, "output_tokens": 1}
    content = [{"type": "text", "text": "x" * 10_000}]
    message = {"id": "a", "model": "claude-sonnet-4-5", "usage": usage, "content": content}
    log.line("assistant", message=message)
    figures = bill()
    assert figures["dollars"] == pytest.approx(0.003015)
    assert figures["unlogged"]["output"] == pytest.approx(2999 * 15e-6)


SIZES = st.sampled_from([0, 1, 900, 20_000, 150_000])


@given(st.lists(st.tuples(SIZES, SIZES, SIZES, st.integers(0, 4)), min_size=1, max_size=8))
def test_parts_and_tables_add_up_whatever_the_usage(log, bill, requests):
    log.path.write_text("")
    for read, write, fresh, event in requests:
        log.bash("ls", "x" * 3000 * event, read=read, write=write, input_tokens=fresh)
        if not event:
            log.compact()
    figures = bill()
    assert min(figures["parts"].values()) >= 0
    usage = figures["tokens"]
    prompt = usage["input"] * 3e-6 + usage["cache_write_5m"] * WRITE + usage["cache_read"] * READ
    if all(sum(request[:3]) <= 200_000 for request in requests):
        assert figures["dollars"] == pytest.approx(prompt + usage["output"] * 15e-6, abs=1e-6)
    for rows in (figures["weeks"], figures["models"], figures["context_sizes"].values()):
        assert sum(row["dollars"] for row in rows) == pytest.approx(figures["dollars"], abs=1e-5)


def test_since_keeps_the_context_that_came_before(log, bill):
    work(log)
    since = datetime.fromtimestamp(log.time + 1, UTC).isoformat()
    log.request(read=30_300, write=100)
    Transcript(log.path.with_name("two.jsonl"), cwd="/src/other").request()
    recent = bill("--since", since)
    assert recent["requests"] == 1
    assert recent["parts"]["tool_results:Bash"] == pytest.approx(10_000 * READ)
    assert [row["project"] for row in bill("--project", "other")["projects"]] == ["/src/other"]


def test_the_history_is_priced_by_the_requests_that_carried_it(log, bill):
    def record(kind, offset, project="/src/app", **tokens):
        row = {"kind": kind, "time": int(start + offset), "project": project, "name": "ls"}
        History(places.data_dir()).add({**row, **tokens})

    start = log.time
    work(log)
    record("run", 3, before=1500, after=500)
    record("run", 3, "/src/other", before=70, after=0)
    record("run", 500, before=7, after=0)
    figures = bill()
    saved = 1200 * (WRITE + 2 * READ)
    assert figures["saved"] == {
        "dollars": pytest.approx(saved),
        "share": pytest.approx(saved / (saved + figures["dollars"]), abs=1e-6),
        "filters": pytest.approx(saved),
        "line_numbers": 0,
        "deferred_tools": 0,
        "tokens": 1000,
        "unmatched_tokens": 77,
    }
    record("recall", 3, after=1500)
    request = 20_000 * READ + 100 * 15e-6
    assert bill()["saved"]["dollars"] == pytest.approx(-saved / 2 - request)


def test_init_is_advised_only_where_it_has_not_been_run(log, bill):
    work(log)
    figures = bill()
    assert steps(figures)["init"]["dollars"] < figures["parts"]["tool_results:Bash"] / 2
    assert run("init").returncode == 0
    assert "init" not in steps(bill())


def test_a_cold_return_to_a_long_conversation_is_a_step(log, bill):
    log.request(read=0, write=20_000)
    log.request(read=20_000, write=130_000)
    log.time += 7200
    log.prompt()
    log.request(read=0, write=150_000)
    assert steps(bill())["cold-returns"]["dollars"] == pytest.approx(105_000 * (WRITE - READ))


def test_the_fixed_prompt_is_named_and_what_went_unused_is_advised_against(log, bill, tmp_path):
    memory = tmp_path / "my notes.md"
    memory.write_text("Always do the thing. " * 1000)
    skills = [f"- {name}: " + "Does a thing. " * 50 for name in ("typed", "idle", "kit:idle")]
    tools = ["mcp__busy__a", "mcp__idle_one__a"]
    for number in range(5):
        assert "unused-mcp" not in steps(bill())
        each = Transcript(log.path.with_name(f"{number}.jsonl"))
        each.attach("instructions", files=[{"path": str(memory), "content": memory.read_text()}])
        each.attach("skill_listing", content="\n".join(skills))
        each.attach("deferred_tools_delta", addedNames=tools, addedLines=[])
        each.attach("mcp_instructions_delta", addedNames=["idle.one"], addedBlocks=["Use. " * 200])
        each.prompt("Go." if number else "<command-name>/typed</command-name>")
        work(each, "Bash" if number else tools[0])
    figures = bill()
    items = {item["name"]: item for item in figures["fixed_prompt"]["items"]}
    unused = {name for name, item in items.items() if item["used"] is False}
    assert unused == {"idle", "kit:idle", "idle_one"}
    notes, advice = items[str(memory)], steps(figures)
    assert notes["dollars"] == pytest.approx(5 * notes["tokens"] * (WRITE + 3 * READ), rel=1e-3)
    assert advice["memory"]["command"].endswith(f" '{memory}'")
    assert advice["unused-mcp"]["dollars"] == items["idle_one"]["dollars"]
    assert advice["unused-skill"]["command"].endswith('{"idle": "user-invocable-only"}')


def test_files_stand_in_where_an_old_transcript_does_not_show_the_prompt(log, bill, tmp_path):
    (tmp_path / "CLAUDE.md").write_text("Be brief. " * 100)
    (tmp_path / ".mcp.json").write_text('\ufeff{"mcpServers": {"db": {}}}', "utf-8")
    log.common["cwd"] = str(tmp_path)
    work(log)
    items = [(i["kind"], i["used"], i["source"]) for i in bill()["fixed_prompt"]["items"]]
    assert items == [("memory", None, "files"), ("mcp", False, "files")]


@pytest.mark.parametrize(
    "by", ["day", "week", "month", "project", "conversation", "model", "block"]
)
def test_every_table_comes_as_text_and_as_csv(log, bill, report, by):
    work(log)
    other = Transcript(log.path.parent / "b" / log.path.name, cwd="=cmd()")
    other.time += 40 * 86400
    other.request(model="claude-haiku-4-5")
    rows = list(csv.DictReader(io.StringIO(report("bill", "--by", by, "--csv"))))
    assert len(rows) == 2 and not any(cell.startswith("=") for cell in rows[1].values())
    assert sum(float(row["dollars"]) for row in rows) == pytest.approx(bill()["dollars"])
    text = report("bill", "--by", by)
    assert re.search(f"By (five-hour )?{by}", text) and max(map(len, text.splitlines())) <= 80


def test_the_first_screen_and_the_page(log, report):
    log.common["cwd"] = "/src/<script>\x1b[2J"
    work(log, "<img src=x>")
    log.time += 900
    log.request(read=0, write=30_400)
    log.compact()
    log.bash("ls", "x" * 9000, read=0, write=22_000)
    log.request(read=22_000, write=3000)
    text, page = report("bill"), report("bill", "--html", "-")
    for words in ("Total", "idle too long", "Under 100k", "cavefilter init", "subscription"):
        assert words in text and words in page
    assert not re.search("<script|<img|\x1b", page) and "\x1b" not in text
    marks = re.findall(r'class="(miss|compaction)" title="([^,:]+)', page)
    assert marks == [("compaction", "Compacted to 22.0k"), ("miss", "1 cache miss")]
    assert not os.path.exists(places.data_dir())


def test_blocks_last_five_hours_and_name_their_dearest_conversation(log, bill, report):
    noon = log.time
    other = Transcript(log.path.with_name("two.jsonl"))
    other.prompt("Fix the login")
    for each, hours, tokens in (
        *((log, hours, 1000) for hours in (0.9, 4.9, 5.1, 9.9, 30.5)),
        (other, 2, 9000),
        (other, 6, 10),
    ):
        each.time = noon + hours * 3600
        each.request(read=0, write=tokens)
    blocks = bill()["blocks"]
    starts = [(datetime.fromisoformat(row["block"]).timestamp() - noon) / 3600 for row in blocks]
    assert starts == [0, 5, 30]
    assert [(row["requests"], row["dearest_conversation"]) for row in blocks] == [
        (3, "two"),
        (3, "one"),
        (1, "one"),
    ]
    assert blocks[0]["dearest_dollars"] == pytest.approx(9000 * WRITE + 100 * 15e-6)
    assert "dearest, $0.04: Fix the login (two)" in report("bill", "--by", "block")


def test_a_conversation_has_its_title_and_full_id_unless_it_is_for_sharing(log, report):
    key = "0d8ae1f3-1111-2222-3333-444455556666"
    log = Transcript(log.path.with_name(f"{key}.jsonl"))
    log.prompt("Secret " + "plan " * 40)
    work(log)
    formats = (["--json"], ["--html", "-"], ["--by", "conversation"], ["--by", "block"])
    for flags in (*formats, ["--by", "conversation", "--csv"], ["--by", "block", "--csv"]):
        named, shared = report("bill", *flags), report("bill", *flags, "--no-titles")
        assert "Secret plan" in named and "Secret" not in shared
        assert key in named and key in shared
    assert "…" in report("bill", "--by", "conversation")


def test_a_chart_adds_up_marks_that_overlap_and_agrees_with_its_row(log, report):
    log.request(read=0, write=190_000)
    for read in (0, 187_000):
        log.request(read=read, write=190_000 - read)
    for _ in range(200):
        log.request(read=190_000, write=0)
    log.common.update(isSidechain=True, agentId="helper")
    log.request(read=0, write=1000)
    page = report("bill", "--html", "-")
    assert re.findall(r'class="miss" title="([^"]+)', page) == ["2 cache misses: $0.67"]
    assert re.findall(r'"Cause">[a-z ]+</td><td [^>]*>([^<]+)', page) == ["$0.66"]
    assert ">1 other<" in page
    assert "204 requests (1 not drawn)" in page and 'data-label="Requests">204<' in page


@pytest.mark.parametrize("name", ["chat.json", "notes.txt", "index.html"])
@pytest.mark.parametrize("command", ["bill", "gain", "replay"])
def test_a_page_replaces_no_file_but_an_earlier_report(report, tmp_path, command, name):
    (tmp_path / name).write_bytes(b"<!doctype html>\n<title>cavefilter, a review</title>")
    done = CliRunner().invoke(cli, [command, "--html", str(tmp_path / name)])
    assert done.exit_code == 2 and "is not an earlier report" in done.stderr
    assert (tmp_path / name).read_bytes().endswith(b"a review</title>")
    for each in ("gain", command):
        report(each, "--html", tmp_path / "page.html")
    assert f"<title>cavefilter {command}<" in (tmp_path / "page.html").read_text("utf-8")


def test_an_empty_folder_is_named_in_every_format(tmp_path):
    assert os.path.join(b"~", b".claude", b"projects") in run("bill").stdout
    for flag in ("--json", "--csv"):
        done = run("bill", tmp_path, flag)
        assert done.returncode == 0 and os.fsencode(tmp_path) in done.stderr
    assert json.loads(run("bill", tmp_path, "--json").stdout)["dollars"] == 0
    assert run("bill", "--json", "--csv").returncode == 2
