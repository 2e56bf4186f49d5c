import json
import os
import shlex
from datetime import UTC, datetime

import pytest

from cavefilter.agents import transcript_files
from cavefilter.agents.claude_code import prompt_savings as facts
from cavefilter.base import places
from tests.support.client import Call, bash, drive
from tests.support.product import git, run, write_config
from tests.support.transcript import FILE, SOURCE, Transcript

PASSES = "".join(f"tests/test_a.py::test_{n} PASSED [ 50%]\n" for n in range(80))
PYTEST = f"{PASSES}============ 80 passed in 0.12s ============"


@pytest.fixture
def replay(report, words):
    return lambda *args: json.loads(report("replay", "--json", *args))


def saved(figures):
    return figures["total"]["saved"]["tokens"]


def test_usage_counts_once_for_each_message_even_in_a_fork(log, replay):
    hour = {"cache_creation": {"ephemeral_1h_input_tokens": 400}}
    log.bash("true", "a b", input_tokens=10, **hour)
    log.path.with_name("fork.jsonl").write_bytes(log.path.read_bytes())
    figures = replay()
    assert (figures["requests"], figures["total"]["results"]) == (1, 1)
    assert figures["dollars"] == pytest.approx(3e-6 * (10 + 600 * 1.25 + 400 * 2 + 5000 + 500))


def test_a_result_is_written_once_then_read_until_compaction(log, replay, bill):
    log.call("WebSearch", {}, "word " * 1000)
    # The prompt grows by the reply's 100 tokens, and by 1,200 for the result.
    log.request(read=51_000, write=1300)
    log.request(read=52_300, write=100)
    log.request(read=0, write=52_500)
    log.compact()
    log.request()
    shown = replay()["total"]["shown"]
    assert (shown["tokens"], shown["carried_tokens"]) == (1000, 3000)
    # What the third request paid beyond a read is a cache miss.
    assert shown["dollars"] == pytest.approx(1200 * 3e-6 * (1.25 + 0.1 + 0.1))
    assert shown["dollars"] == pytest.approx(bill()["parts"]["tool_results:WebSearch"], abs=2e-6)


def test_tool_output_never_costs_more_than_was_billed(log, replay):
    for _ in range(5):
        log.call("WebSearch", {}, "word " * 5000, read=100, write=0)
    assert 0 < replay()["total"]["shown"]["spend_share"] < 1


def test_a_saving_is_carried_and_the_store_is_untouched(log, replay, home):
    log.bash(f"pytest -v; touch {shlex.quote(str(home / 'ran'))}", PYTEST)
    log.request(read=51_000)
    log.request(read=0, write=52_100)
    [row] = replay()["commands"]
    tokens = row["saved"]["tokens"]
    assert row["command"].startswith("pytest") and tokens > 250
    assert row["saved"]["carried_tokens"] == 2 * tokens
    # The result is 900 billed tokens, 30 of them its frame. It was written twice, after a miss.
    share = tokens / row["shown"]["tokens"]
    assert row["saved"]["dollars"] == pytest.approx(share * 870 * 3e-6 * 2.5, rel=0.01)
    assert not os.path.exists(places.data_dir())
    assert not (home / "ran").exists() and not list((home / "tmp").iterdir())


def test_a_second_read_folds_and_a_third_straight_after_is_whole(log, replay):
    log.read()
    log.read()
    once = saved(replay())
    assert once > 0.8 * len(FILE.split())
    log.read()
    assert saved(replay()) == once


@pytest.mark.parametrize("between", ["compaction", "idle", "subagent", "inline subagent"])
def test_nothing_folds_against_what_a_context_has_not_seen(log, replay, between):
    log.read()
    second = log
    if between == "compaction":
        log.compact()
    elif between == "idle":
        log.time += 7200
    elif between == "subagent":
        second = Transcript(log.path.with_suffix("") / "subagents" / "agent-a.jsonl", agentId="a")
    else:
        log.common["isSidechain"] = True
    second.read()
    figures = replay(log.path)
    assert (figures["total"]["results"], saved(figures)) == (2, 0)
    assert figures["subagents"] == ("subagent" in between)
    assert figures["compactions"] == (between == "compaction")


def test_nothing_is_cut_where_recall_could_not_run(log, replay):
    hits = "\n".join(f"src/f{n % 50}.py:{n}:name_{n} = find(this, that, {n})" for n in range(900))

    def saving(name, mode="default", **common):
        each = Transcript(log.path.with_name(f"{name}.jsonl"), **common)
        each.line("user", permissionMode=mode, message={"content": "Go."})
        each.call("Grep", {"pattern": "find"}, hits)
        return saved(replay(each.path))

    assert saving("main") > saving("plan", mode="plan") == saving("sub", agentId="a")


def test_a_failed_call_is_compacted_too(log, replay):
    log.bash("pytest -v && false", f"Exit code 1\n{PASSES}", failed=True)
    figures = replay()
    assert saved(figures) > 250 and figures["estimates"]["failed_commands"]["tokens"] == 0


@pytest.mark.parametrize("sign", ["hook", "marker", "typed"])
def test_what_was_already_compacted_is_not_counted_twice(log, replay, sign):
    marker = "\n[shortened; full output: cavefilter recall 3f9a1c07]" if sign == "marker" else ""
    key = log.bash("cavefilter recall 3f9a1c07" if sign == "typed" else "pytest", PYTEST + marker)
    if sign == "hook":
        hook = {"command": "/bin/cavefilter hook", "stdout": '{"updatedToolOutput":{}}'}
        log.line("attachment", attachment={"type": "hook_success", "toolUseID": key, **hook})
    figures = replay()
    assert (saved(figures), figures["already_compacted"]) == (0, 1)


def test_line_numbers_are_saved_apart_and_net_of_their_sentence(log, replay):
    log.read()
    log.request(read=51_000, write=4000)
    figures = replay()
    assert saved(figures) == 0 and figures["saved"]["line_numbers"] > 0
    assert figures["tools"][0]["line_numbers"]["tokens"] == 300 - 31
    carried = figures["total"]["line_numbers"]["carried_tokens"]
    assert carried == 300 - 31 - 2 * facts.READ_SENTENCE_TOKENS
    write_config("[mod]\nsparse_line_numbers = false\n")
    figures = replay()
    assert figures["saved"]["line_numbers"] == 0
    assert figures["estimates"]["sparse_line_numbers"]["tokens"] == 300 - 31


def test_a_small_model_and_a_short_read_keep_their_numbers(log, replay):
    log.call("Read", {"file_path": "/a"}, FILE, model="claude-haiku-4-5")
    log.call("Read", {"file_path": "/b"}, "\n".join(FILE.split("\n")[:120]))
    assert replay()["tools"][0]["line_numbers"]["tokens"] == 0


def _offer(log, *names):
    tools = [{"name": name, "schema": {"description": "Does things."}} for name in names]
    log.attach("prompt_snapshot", systemPrompt=["Hello."], tools=tools)


def _deferred(figures):
    return figures["total"]["deferred_tools"]


def test_deferred_tools_are_saved_in_every_request_of_the_main_thread(log, replay):
    log.request(read=0, write=50_000)
    log.request()
    Transcript(log.path.with_suffix("") / "subagents" / "agent-a.jsonl").request()
    figures = replay()
    net = sum(size - facts.TOKENS_PER_NAME for size in facts.DEFERRED_TOOLS.values())
    assert _deferred(figures)["carried_tokens"] == 2 * net and figures["saved"]["tools_assumed"]
    assert _deferred(figures)["dollars"] == pytest.approx(net * 1.2 * 3e-6 * 1.35, abs=1e-6)
    parts = [figures["saved"][part] for part in ("filters", "line_numbers", "deferred_tools")]
    assert figures["saved"]["dollars"] == pytest.approx(sum(parts), abs=2e-6)
    write_config("[mod]\ndefer_tools = false\n")
    assert _deferred(replay())["dollars"] == 0


@pytest.mark.parametrize("has_search", [True, False])
def test_only_the_tools_that_a_transcript_shows_are_deferred(log, replay, has_search):
    _offer(log, "Workflow", "ToolSearch" if has_search else "Bash")
    log.request()
    figures = replay()
    net = facts.DEFERRED_TOOLS["Workflow"] - facts.TOKENS_PER_NAME
    assert _deferred(figures)["tokens"] == net * has_search
    assert not figures["saved"]["tools_assumed"]


def test_a_deferred_tool_costs_a_search_once_and_then_stays_loaded_for_a_while(log, replay):
    _offer(log, "Workflow", "ToolSearch")
    log.call("Workflow", {}, "Done.")
    loss = _deferred(replay())["dollars"]
    assert loss < -51_000 * 0.3e-6
    for name, days in (("soon", 1), ("late", facts.LATELY_DAYS + 1)):
        later = Transcript(log.path.with_name(f"{name}.jsonl"))
        later.time += days * 86400
        _offer(later, "Workflow", "ToolSearch")
        later.request()
        assert (_deferred(replay())["dollars"] > loss) == (name == "late")


@pytest.mark.parametrize("sign", ["sentence", "deferred"])
def test_a_conversation_with_the_mod_saves_nothing_again(log, replay, sign):
    if sign == "sentence":
        tools = [{"name": "Read", "schema": {"description": facts.READ_SENTENCE}}]
        log.attach("prompt_snapshot", systemPrompt=[], tools=tools)
    else:
        tools = {"type": "deferred_tools_delta", "addedNames": ["Workflow"], "addedLines": []}
        log.line("attachment", attachment=tools, textRewritten={"askedOf": ["cavefilter@8c22"]})
    log.bash("pytest -v", PYTEST)
    log.read()
    log.request()
    figures = replay()
    assert (figures["saved"]["dollars"], figures["already_compacted"]) == (0, 2)


def test_a_tool_that_the_client_defers_by_itself_is_no_sign_of_the_mod(log, replay):
    log.attach("deferred_tools_delta", addedNames=["Workflow"], addedLines=["Workflow"])
    log.bash("pytest -v", PYTEST)
    figures = replay()
    others = [size for tool, size in facts.DEFERRED_TOOLS.items() if tool != "Workflow"]
    assert _deferred(figures)["tokens"] == sum(size - facts.TOKENS_PER_NAME for size in others)
    assert saved(figures) > 250


def test_largest_outputs_are_located_without_their_arguments(log, replay, report):
    for size in range(1, 13):
        log.bash("deploy --token abc123", " ".join(f"w{size}x{n}" for n in range(size)))
    largest = replay()["largest_uncompacted"]
    assert [output["tokens"] for output in largest] == list(range(12, 2, -1))
    assert (largest[0]["path"], largest[0]["line"]) == (str(log.path), 36)
    text = report("replay")
    assert "line 36 of one.jsonl" in text and max(map(len, text.splitlines())) <= 80
    assert "abc123" not in text + report("replay", "--html", "-")


def test_since_and_project_select(log, replay):
    log.read()
    since = datetime.fromtimestamp(log.time + 1, UTC).isoformat()
    log.read()
    Transcript(log.path.with_name("two.jsonl"), cwd="/src/other").request()
    recent = replay("--since", since)
    assert (recent["requests"], recent["total"]["results"]) == (1, 1) and saved(recent) > 0
    assert (replay("--project", "other")["requests"], replay()["requests"]) == (1, 3)


@pytest.mark.posix("makes a symbolic link")
def test_broken_unknown_and_endless_lines_are_skipped_and_counted(log, replay, monkeypatch):
    monkeypatch.setattr(transcript_files, "LONGEST_LINE", 1000)
    log.path.write_bytes(
        b'{"type":"assis\n\xff\xfe\n[1]\n\n{"type":"user"}\n' + b"x" * 5000 + b"\n"
    )
    log.line("api-request-blob", message={"content": []})
    log.bash("true", "ok")
    log.path.with_name("gone.jsonl").symlink_to("nowhere")
    figures = replay()
    assert figures["lines"] == {"read": 8, "broken": 4, "other": 1}
    assert figures["total"]["results"] == 1 and "gone.jsonl" in figures["unreadable"][0]
    assert "a line is over the limit of 0.001 MB" in figures["unreadable"][1]


def test_config_overrides_prices_and_an_unknown_model_is_named(log, replay):
    log.request(model="house-model")
    assert replay()["unpriced_models"] == ["house-model"]
    write_config("[prices]\ncache_read = 0.5\noutput = 0\n[prices.input]\nhouse = 10\n")
    figures = replay()
    assert figures["unpriced_models"] == []
    assert figures["dollars"] == pytest.approx(10e-6 * (25_000 + 1250))


def test_it_says_where_it_looked_and_never_writes_over_a_transcript(log, report):
    assert os.path.join("~", ".claude", "projects") in report("replay")
    assert b"does not exist" in run("replay", "missing").stderr
    log.request()
    before = log.path.read_bytes()
    assert run("replay", "--html", log.path).returncode == 2
    assert log.path.read_bytes() == before


def _session(project, home):
    git(project, "init", "-q")
    (project / "a.py").write_text(SOURCE)
    read = Call("Read", {"file_path": str(project / "a.py")})
    task = {"description": "d", "prompt": "SUBTASK", "run_in_background": False}
    calls = [read, bash("git status"), bash("git status | head -20"), read]
    return drive(project, [*calls, Call("Agent", task, [read])], home=home)


@pytest.mark.posix("runs the real client")
def test_the_real_clients_transcript_gives_the_clients_own_bill(tmp_path, home, replay):
    events = _session(tmp_path, home).events
    figures = replay()
    [bill] = [event["total_cost_usd"] for event in events if event["type"] == "result"]
    assert figures["dollars"] == pytest.approx(bill, abs=1e-6)
    assert (figures["subagents"], figures["lines"]["broken"]) == (1, 0)
    tools = {row["tool"]: row for row in figures["tools"]}
    reads = tools["Read"]
    assert reads["results"] == 3 and tools["Bash"]["saved"]["tokens"] > 0
    assert 0.25 < reads["saved"]["tokens"] / reads["shown"]["tokens"] < 1 / 3


@pytest.mark.posix("runs the real client")
def test_a_real_session_with_our_hooks_has_nothing_left_to_save(tmp_path, home, replay):
    assert run("init").returncode == 0
    _session(tmp_path, home)
    figures = replay()
    assert (figures["saved"]["dollars"], figures["already_compacted"]) == (0, 6)
