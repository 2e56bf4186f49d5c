"""What `bill` makes of the history's rows on the mod's savings."""

import pytest

from cavefilter.base import places
from cavefilter.store.contexts import session_key
from cavefilter.store.history import History
from tests.support.transcript import Transcript

# Sonnet's input price for one of our tokens.
UNIT = 3e-6 * 1.2


def note(log, kind, name, conversation="one", **numbers):
    row = {"kind": kind, "name": name, "time": log.time, "project": "/src/app", "door": "mod"}
    History(places.data_dir()).add(row | {"conversation": session_key(conversation), **numbers})


def test_the_three_savings_are_priced_apart(log, bill):
    log.call("Read", {}, "word " * 600, read=0, write=51_000)
    note(log, "run", "Read", before=1000, after=700, line_numbers=100)
    log.request(read=51_000)
    note(log, "prompt", "deferred-tools", before=3000, after=10, requests=2)
    note(log, "prompt", "line-numbers", before=0, after=30, requests=2)
    saved = bill()["saved"]
    expected = {
        "filters": 300 * 1.25 * UNIT,
        "line_numbers": (100 * 1.25 - 30 * 1.35) * UNIT,
        "deferred_tools": 2990 * 1.35 * UNIT,
    }
    assert {part: saved[part] for part in expected} == pytest.approx(expected, abs=1e-6)
    assert saved["dollars"] == pytest.approx(sum(expected.values()), abs=1e-6)
    assert (saved["tokens"], saved["unmatched_tokens"]) == (300, 0)


def test_a_quick_next_turn_does_not_shift_the_requests_that_a_row_covers(log, bill):
    log.request(read=0, write=51_000)
    note(log, "prompt", "deferred-tools", before=1000, after=0, requests=1)
    log.time -= 0.5
    log.request(read=51_000)
    assert bill()["saved"]["deferred_tools"] == pytest.approx(1000 * 1.25 * UNIT)


@pytest.mark.parametrize("searches", [1, 2])
def test_a_tool_search_costs_its_request_and_its_text(log, bill, searches):
    keys = [str(number) for number in range(searches)]
    log.request(*({"type": "tool_use", "id": key, "name": "ToolSearch"} for key in keys))
    for key in keys:
        result = {"type": "tool_result", "tool_use_id": key, "content": "word " * 300}
        log.line("user", message={"content": [result]})
        note(log, "tool_search", "deferred-tools", after=50 // searches, context=51_000)
    log.request(read=51_000)
    cost = 51_000 * 0.3e-6 + 100 * 15e-6 + 50 * 1.25 * UNIT
    assert bill()["saved"]["deferred_tools"] == pytest.approx(-cost, abs=1e-6)


def test_a_row_is_priced_by_its_own_conversation(log, bill):
    other = Transcript(log.path.with_name("two.jsonl"))
    for each, model in ((log, "claude-haiku-4-5"), (other, "claude-sonnet-4-5")):
        each.bash("ls", "word " * 600, model=model)
        each.request(read=51_000, model=model)
    log.time -= 1
    note(log, "run", "ls", "two", before=1000, after=0)
    assert bill()["saved"]["dollars"] == pytest.approx(1000 * 1.25 * UNIT)
