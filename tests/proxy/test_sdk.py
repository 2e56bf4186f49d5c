"""The Anthropic SDK through the installed proxy, against an API that checks the history."""

import json
import os

import anthropic
import pytest

from tests.proxy.scripted import AppendOnly, hits, proxy_process, results
from tests.support import product
from tests.wrapper.waiting import wait_until

TURNS = 30
FAILING_RUN = "\n".join(
    [
        "============================= test session starts ==============================",
        "collected 201 items",
        "",
        *(f"test_a.py::test_ok[{n}] PASSED{' ' * 30}[{n // 2:3}%]" for n in range(200)),
        f"test_a.py::test_total FAILED{' ' * 30}[100%]",
        "",
        "=========================== short test summary info ============================",
        "FAILED test_a.py::test_total - assert 41 == 42",
        "======================== 1 failed, 200 passed in 0.31s =========================",
    ]
)


def model(request):
    number = len(results(request))
    command = "pytest -v" if number % 10 == 4 else f"grep -rn name{number} src"
    use = {"type": "tool_use", "id": f"toolu_{number}", "name": "bash"}
    return [{**use, "input": {"command": command}}]


def take_turn(url, messages):
    request = {
        "model": "scripted",
        "max_tokens": 100,
        "tools": [{"type": "bash_20250124", "name": "bash"}],
        "messages": messages,
    }
    with anthropic.Anthropic(base_url=url, api_key="dummy", max_retries=0) as client:
        if len(messages) % 4 == 1:
            answer = client.messages.create(**request)
        else:
            with client.messages.stream(**request) as stream:
                answer = stream.get_final_message()
    (use,) = answer.content
    failed = use.input["command"] == "pytest -v"
    output = FAILING_RUN if failed else hits(use.id)
    result = {"type": "tool_result", "tool_use_id": use.id, "content": output, "is_error": failed}
    messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]


def proxy_gain():
    return json.loads(product.run("gain", "--json").stdout)["proxy"]


def wait_for_the_books(requests):
    """Windows ends the proxy at once, and a request is booked only after its reply."""
    if os.name == "nt":
        wait_until(lambda: proxy_gain()["requests"] == requests)


def test_thirty_turns_with_a_restart_and_new_settings_in_the_middle(api):
    api.respond = strict = AppendOnly(model)
    messages = [{"role": "user", "content": "Go."}]
    with proxy_process(api.url) as proxy:
        for _ in range(TURNS // 2):
            take_turn(proxy.url, messages)
        wait_for_the_books(TURNS // 2)
    product.write_config("[budgets]\nsearch = 300\n")
    with proxy_process(api.url) as proxy:
        for _ in range(TURNS // 2 + 1):
            take_turn(proxy.url, messages)
        wait_for_the_books(TURNS + 1)

    shown = results(api.received[-1].json)
    assert (len(shown), strict.rejected) == (TURNS, 0)
    assert len(shown[-1]) < len(shown[0]) / 2 < len(hits()) / 4
    assert len(shown[4]) < len(FAILING_RUN) / 10
    assert "test_a.py::test_total" in shown[4]
    assert "1 failed, 200 passed" in shown[4]
    gain = proxy_gain()
    assert (gain["runs"], gain["requests"], gain["cache_hit_share"]) == (TURNS, TURNS + 1, 0.5)

    with pytest.raises(anthropic.BadRequestError, match="earlier message has changed"):
        take_turn(api.url, messages)
