"""Both reports read the same requests out of the same files."""

import gzip
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.transcript import Transcript, read

# What Transcript.request costs by default.
REQUEST = 3e-6 * (5000 + 1250 + 500)


@pytest.fixture
def spend(bill, report, words):
    def figures(*args):
        billed, replayed = bill(*args), json.loads(report("replay", "--json", *args))
        for key in ("dollars", "requests", "compactions", "lines", "unreadable", "uncounted"):
            assert billed[key] == pytest.approx(replayed[key])
        assert billed["guessed_models"] == replayed["guessed_models"]
        for row in replayed["tools"]:
            part = billed["parts"].get(f"tool_results:{row['tool']}", 0)
            assert row["shown"]["dollars"] == pytest.approx(part, abs=1e-5)
        return billed

    return figures


def test_subagents_in_progress_rows_count_once_even_with_a_file_of_their_own(log, spend):
    own = Transcript(log.path.with_suffix("") / "subagents" / "agent-a.jsonl", agentId="a")
    own.bash("ls", "a")
    log.request()
    for row in map(json.loads, own.path.read_text().splitlines()):
        row["message"].get("usage", {})["output_tokens"] = 1
        log.line("progress", data={"type": "agent_progress", "agentId": "a", "message": row})
    assert spend()["subagents"]["dollars"] == pytest.approx(REQUEST)
    own.path.unlink()
    figures = spend()
    assert figures["subagents"]["dollars"] == pytest.approx(REQUEST - 99 * 15e-6)
    assert figures["requests"] == 2 and figures["unlogged"]["output"] == 0


def test_subagents_that_left_no_transcript_are_owned_up_to(log, report):
    log.call("Agent", {}, "Done.")
    assert "subagents of 1 conversation left no" in report("bill")
    Transcript(log.path.with_suffix("") / "subagents" / "agent-a.jsonl").request()
    assert "left no" not in report("bill")


def test_advisor_turns_server_compaction_and_searches_are_billed_besides(log, spend):
    iterations = [
        {"type": "message", "input_tokens": 77},
        {"type": "advisor_message", "model": "claude-opus-4-8", "input_tokens": 1_000_000},
        {"type": "compaction", "output_tokens": 1000},
    ]
    log.call("Bash", {}, "", iterations=iterations, server_tool_use={"web_search_requests": 2})
    figures = spend()
    assert figures["dollars"] == pytest.approx(REQUEST + 5 + 0.015 + 0.02)
    assert figures["parts"]["advisor_and_server_turns"] == pytest.approx(5.015)
    assert figures["parts"]["web_searches"] == pytest.approx(0.02)
    advisor = figures["models"][0]
    assert (advisor["model"], advisor["dollars"], advisor["requests"]) == ("claude-opus-4-8", 5, 0)


def test_forks_and_repeated_rows_count_once(log, spend):
    log.bash("ls", "a")
    log.request(read=51_000)
    alone = spend()
    log.path.write_text(log.path.read_text() * 2)
    assert spend()["parts"] == alone["parts"]
    fork = Transcript(log.path.with_name("two.jsonl"))
    fork.path.write_text(log.path.read_text())
    fork.time = log.time
    fork.request(read=52_000)
    figures = spend()
    assert [row["requests"] for row in figures["conversations"]] == [2, 1]


def _relayed(log, key, tokens, **row):
    usage = {"input_tokens": float(tokens), "output_tokens": 0}
    call = {"type": "tool_use", "id": "call_0", "name": "Bash", "input": {"command": "ls"}}
    for block in ({"type": "text", "text": "Next."}, call):
        message = {"id": key, "model": "claude-sonnet-4-6", "usage": usage, "content": [block]}
        log.line("assistant", message=message, **row)
    result = {"type": "tool_result", "tool_use_id": "call_0", "content": "a b c"}
    log.line("user", message={"content": [result]})


@pytest.mark.parametrize(
    "ids", [["gw"] * 3, [""] * 3, [None] * 3, ["1", "2", "1"], ["msg_" + "0" * 24] * 3]
)
def test_a_relay_s_ids_lose_no_request_and_a_fork_still_counts_once(ids, log, spend, report):
    for key, tokens in zip(ids, (100_000, 110_000, 120_000), strict=True):
        _relayed(log, key, tokens)
    log.path.with_name("fork.jsonl").write_bytes(log.path.read_bytes())
    figures = spend()
    assert (figures["requests"], figures["dollars"]) == (3, pytest.approx(0.99))
    assert json.loads(report("replay", "--json"))["total"]["results"] == 3


def test_requests_of_one_size_and_id_are_told_apart(log, spend):
    other = Transcript(log.path.with_name("two.jsonl"))
    other.time += 60
    _relayed(other, "gw", 1000)
    _relayed(log, "gw", 1000, requestId="a")
    _relayed(log, "gw", 1000, requestId="b")
    assert spend()["requests"] == 3


def test_a_relay_that_repeats_its_id_and_its_usage_loses_no_request(log, spend):
    for _ in range(3):
        _relayed(log, "gw", 1000)
    # The client may write a result before the same reply's next call.
    call = {"type": "tool_use", "id": "call_1", "name": "Bash", "input": {}}
    usage = {"input_tokens": 1000}
    log.line("assistant", message={"id": "gw", "usage": usage, "content": [call]})
    log.path.with_name("fork.jsonl").write_bytes(log.path.read_bytes() * 2)
    assert spend()["requests"] == 3


def test_a_counter_that_restarts_at_the_same_size_loses_no_request(log, spend):
    for key in "121":
        log.line("assistant", message={"id": key, "usage": {"input_tokens": 9}, "content": "Hi."})
    assert spend()["requests"] == 3


def test_a_reply_whose_usage_comes_last_or_grows_is_one_request(log, spend):
    call = {"type": "tool_use", "id": "a", "name": "Bash", "input": {}}
    searched = {"input_tokens": 3000, "server_tool_use": {"web_search_requests": 1}}
    for usage, content in (({}, [call]), ({"input_tokens": 1000}, "Look."), (searched, "Found.")):
        message = {"id": "gw", "model": "claude-sonnet-4-6", "usage": usage, "content": content}
        log.line("assistant", message=message | {"stop_reason": usage is searched and "end_turn"})
    figures = spend()
    assert (figures["requests"], figures["tokens"]["input"]) == (1, 3000)
    assert not read()[1]


def test_what_cannot_be_counted_is_named(log):
    log.request()
    log.line("assistant", message={"id": "a", "model": "<synthetic>", "content": "API Error"})
    assert not read()[1]
    log.line("assistant", message={"id": "b", "model": "relayed", "content": "Done."})
    # A newer client has resumed the conversation.
    log.line("turn", uuid="a", bill={"input_tokens": 9})
    assert read()[1] == [
        "Replies that were logged without their usage are not counted (1 transcript).",
        "Usage in a format that this version of cavefilter does not know is not counted "
        "(1 transcript).",
    ]


def test_a_row_of_36_mb_is_read(log, bill):
    log.common["cwd"] = "/src/caf\xe9"
    log.prompt("Gr\xfc\xdfe \U0001f600 " + "x" * 36_000_000)
    log.request()
    rows = map(json.loads, log.path.read_text().splitlines())
    log.path.write_text("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), "utf-8")
    figures = bill()
    assert figures["lines"] == {"read": 2, "broken": 0, "other": 0} and not figures["unreadable"]
    [row] = figures["conversations"]
    assert (row["project"], row["title"][:5]) == ("/src/caf\xe9", "Gr\xfc\xdfe")


def test_both_reports_agree_on_copies_periods_and_a_last_compaction(log, spend):
    log.read()
    log.request(read=51_000, write=4000)
    since = datetime.fromtimestamp(log.time + 1, UTC).isoformat()
    fork = Transcript(log.path.with_name("two.jsonl"))
    fork.path.write_bytes(log.path.read_bytes())
    fork.time = log.time
    fork.request(read=0, write=55_100)
    fork.compact()
    for args in ((), ("--since", since)):
        figures = spend(*args)
        assert figures["parts"]["tool_results:Read"] > 0
        assert figures["compactions"] == 1


def test_a_conversation_has_its_best_title_and_the_size_that_it_was_compacted_at(log):
    log.prompt("<command-name>/clear</command-name>")
    log.prompt("Fix\n the  cart " + "now " * 100)
    log.request()
    [found], _ = read()
    assert found.title.startswith("Fix the cart now") and len(found.title) == 200
    assert (found.id, found.compacted_at) == ("one", None)
    log.line("system", subtype="compact_boundary", compactMetadata={"preTokens": 167_000})
    log.line("system", subtype="compact_boundary", compactMetadata={"trigger": "manual"})
    log.line("ai-title", aiTitle="Cart")
    assert [(each.title, each.compacted_at) for each in read()[0]] == [("Cart", 167_000)]
    log.line("custom-title", customTitle="Mine")
    log.line("ai-title", aiTitle="Later")
    assert read()[0][0].title == "Mine"


@pytest.mark.posix("makes symbolic links")
def test_files_as_they_are_kept_give_the_same_bill(log, spend, tmp_path):
    log.bash("ls", "caf\xe9")
    log.request()
    clean, text = spend(), log.path.read_bytes()
    packed = tmp_path / "disk" / "a [b]" / "subagents" / "one.jsonl.gz"
    packed.parent.mkdir(parents=True)
    packed.write_bytes(gzip.compress(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n").rstrip()))
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "disk").symlink_to(tmp_path / "disk")
    (tmp_path / "disk" / "circle").symlink_to(tmp_path)
    for paths in ([packed], [tmp_path / "links"], [tmp_path, log.path]):
        assert spend(*paths)["parts"] == clean["parts"]


def test_damage_is_counted_and_the_rest_is_kept(log, spend, report):
    log.request()
    packed = gzip.compress(log.path.read_bytes() + b'{"type":\n' * 3)
    log.path.unlink()
    log.path.with_name("cut.jsonl.gz").write_bytes(packed[:-6])
    log.path.with_name("plain.jsonl.gz").write_text("{}")
    figures = spend()
    assert (figures["requests"], figures["lines"]["broken"], len(figures["unreadable"])) == (
        1,
        3,
        2,
    )
    text = " ".join(report("bill").split())
    assert "skipped 3 broken" in text and "Not a gzipped file" in text


def test_a_folder_that_no_system_could_name_stops_no_report(log, spend):
    log.common["cwd"] = "/src/a\ud800\0pp"
    log.request()
    assert [row["project"] for row in spend()["projects"]] == ["/src/app"]


def test_a_guessed_price_is_called_one(log, spend, report):
    log.request(model="claude-opus-9")
    log.request()
    figures = spend()
    assert figures["guessed_models"] == ["claude-opus-9"]
    assert figures["guessed_dollars"] == pytest.approx(figures["dollars"] - REQUEST)
    for command in ("bill", "replay"):
        assert "claude-opus-9 is a guess" in " ".join(report(command).split())


def _mutated(value, chooser):
    if chooser.draw(st.integers(0, 25)) == 0:
        return chooser.draw(
            st.sampled_from([None, [], {}, [[]], -1, 0, 1e99, True, "", "\ud800\0"])
        )
    if isinstance(value, dict):
        return {key: _mutated(each, chooser) for key, each in value.items()}
    return [_mutated(each, chooser) for each in value] if isinstance(value, list) else value


@given(st.data())
def test_no_shape_of_line_stops_a_report(log, report, bill, chooser):
    log.path.write_text("")
    log.attach("instructions", files=[{"path": "/a/CLAUDE.md", "content": "Be brief."}])
    log.attach("prompt_snapshot", systemPrompt=["Hello."], tools=[{"name": "Bash", "schema": {}}])
    log.bash("ls", "a\nb")
    log.compact()
    log.call("Read", {"file_path": "a"}, "1\tx")
    log.request(iterations=[{"type": "advisor_message", "input_tokens": 5}])
    log.line("cost-state", totalCostUSD=1)
    rows = [_mutated(json.loads(line), chooser) for line in log.path.read_text().splitlines()]
    log.path.write_text("\n".join(map(json.dumps, rows)))
    assert report("replay").startswith("cavefilter replay")
    assert "</html>" in report("bill", "--html", "-") and bill()["dollars"] >= 0


def test_a_compressed_transcript_is_read_whatever_its_name(log, spend):
    log.request()
    log.path.write_bytes(gzip.compress(log.path.read_bytes()))
    assert spend()["dollars"] == pytest.approx(REQUEST)


def test_a_transcript_in_utf_16_is_refused_with_the_cause(log, spend):
    log.request()
    log.path.write_bytes(log.path.read_text().encode("utf-16"))
    assert spend()["unreadable"] == [f"{log.path}: it is saved as UTF-16: save it as UTF-8"]
