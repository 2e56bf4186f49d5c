"""The reports read what each real client writes."""

import json

import pytest

from tests.support.agents import CACHED, INPUT, OUTPUT, drive
from tests.support.product import run


@pytest.mark.agents
@pytest.mark.parametrize("agent", ["codex", "gemini", "copilot", "opencode"])
def test_the_bill_has_every_request_that_the_api_answered(agent, home, tmp_path):
    count = len(drive(agent, tmp_path, ["echo one", "false"], home=home).requests)
    figures = json.loads(run("bill", "--json").stdout)
    (row,) = figures["agents"]
    assert (row["agent"], row["requests"]) == (agent, count)
    tokens = (row["input_tokens"], row["cache_read_tokens"], row["output_tokens"])
    assert tokens == ((INPUT - CACHED) * count, CACHED * count, OUTPUT * count)
    assert [each["project"] for each in figures["projects"]] == [str(tmp_path)]
    assert (figures["lines"]["broken"], figures["guessed_dollars"]) == (0, 0)
    assert [notice for notice in figures["uncounted"] if "router calls" not in notice] == []
