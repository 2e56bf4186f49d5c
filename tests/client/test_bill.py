"""Prices and `bill` against the real client's own reckoning."""

import itertools
import json
import shutil

import pytest

from cavefilter.base import estimate
from cavefilter.config import Config
from cavefilter.model.prices import Metered, Prices, Usage
from tests.support.client import Call, bash, drive, session
from tests.support.product import git, run

ALIASES = [
    "default",
    "best",
    "opus",
    "opus[1m]",
    "opusplan",
    "sonnet",
    "sonnet[1m]",
    "haiku",
    "fable",
]
GATEWAYS = ["us.anthropic.claude-opus-4-5-20251101-v1:0", "claude-haiku-4-5@20251001"]
# The client has no price for these, and charges its default model's.
NOT_THE_CLIENTS = {"claude-haiku-3", "claude-sonnet-3", "claude-opus-3", "claude-mythos-preview"}
USAGE = {
    "input_tokens": 100,
    "cache_creation_input_tokens": 3000,
    "cache_creation": {"ephemeral_5m_input_tokens": 2000, "ephemeral_1h_input_tokens": 1000},
    "cache_read_input_tokens": 50_000,
    "output_tokens": 1,
}
ADVISOR = {**USAGE, "type": "advisor_message", "model": "claude-opus-4-8"}
TERMS = [
    {},
    {"speed": "fast"},
    {
        "cache_read_input_tokens": 120_000,
        "inference_geo": "us",
        "server_tool_use": {"web_search_requests": 2},
        "iterations": [ADVISOR, {**USAGE, "type": "message"}],
    },
]


def bill(*args):
    return json.loads(run("bill", "--json", *args).stdout)


def api_name(model):
    family, _, version = model.removeprefix("claude-").partition("-")
    return f"claude-{version}-{family}" if version.startswith("3") else model


def test_every_alias_and_listed_model_costs_what_the_client_says(tmp_path, home):
    listed = Prices(Config().values).vendors["anthropic"]["models"]
    models = [*ALIASES, *GATEWAYS, *(api_name(m) for m in listed if m not in NOT_THE_CLIENTS)]
    terms, theirs = {}, {}
    environment = {"CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP": "1", "DISABLE_AUTO_COMPACT": "1"}
    with session(tmp_path, home=home, env=environment, usage=lambda _: USAGE | terms) as talk:
        for model, terms in itertools.product(models, TERMS):
            if not terms:
                # The client tries some names out with a request, which it does not log.
                usage, talk.model.usage = talk.model.usage, lambda _: dict.fromkeys(USAGE, 0)
                assert (
                    talk.control({"subtype": "set_model", "model": model})["subtype"] == "success"
                )
                talk.model.usage = usage
            result = talk.say("Go.").events[-1]
        theirs = {model: used["costUSD"] for model, used in result["modelUsage"].items()}
    figures = bill()
    for name in [name for name in theirs if name.endswith("[1m]")]:
        theirs[name.removesuffix("[1m]")] += theirs.pop(name)
    assert {row["model"]: row["dollars"] for row in figures["models"]} == pytest.approx(
        theirs, abs=1e-6
    )
    assert len(theirs) > 20 and figures["guessed_dollars"] == 0
    assert figures["dollars"] == pytest.approx(result["total_cost_usd"], abs=1e-6)


def by_size(request):
    return {"cache_creation_input_tokens": len(json.dumps(request)) // 4, "output_tokens": 1}


def test_a_real_session_with_hooks_a_subagent_and_a_compaction(tmp_path, home):
    git(tmp_path, "init", "-q")
    (tmp_path / "CLAUDE.md").write_text("Keep it simple. " * 200)
    (tmp_path / "a.py").write_text("".join(f"value_{n} = compute({n})\n" for n in range(400)))
    assert run("init").returncode == 0
    read = Call("Read", {"file_path": str(tmp_path / "a.py")})
    task = {"description": "d", "prompt": "SUBTASK", "run_in_background": False}
    with session(tmp_path, home=home, usage=by_size) as talk:
        talk.say("Go.", [read, bash("git status"), read, Call("Agent", task, [bash("ls")])])
        talk.say("/compact")
        total = talk.say("Go on.").events[-1]["total_cost_usd"]
    figures = bill()
    assert figures["dollars"] + figures["unlogged"]["requests"] == pytest.approx(total, abs=1e-5)
    assert (figures["compactions"], figures["subagents"]["requests"]) == (1, 2)
    assert figures["lines"]["broken"] == 0 and "init" not in [s["name"] for s in figures["steps"]]
    saved = figures["saved"]
    assert saved["dollars"] > 0 and saved["tokens"] > 2000 and saved["unmatched_tokens"] == 0
    items = {(item["kind"], item["name"]): item for item in figures["fixed_prompt"]["items"]}
    assert items["memory", str(tmp_path / "CLAUDE.md")]["tokens"] > 800
    assert (items["tool", "Bash"]["used"], items["tool", "Workflow"]["used"]) == (True, False)
    assert items["tool", "Workflow"]["deferred"] and items["tool", "Workflow"]["tokens"] < 10
    assert not items["tool", "Bash"]["deferred"]


def _texts(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    elif isinstance(value, str):
        yield value


class CachingMeter:
    """Bills as the API does. A deferred tool is not in the prompt until it has been loaded."""

    def __init__(self):
        self._cached = {}

    def __call__(self, request):
        texts = [*_texts(request["system"]), *_texts(request["messages"])]
        tools = [t for t in request["tools"] if not t.get("defer_loading") or t["name"] in texts]
        rates = Prices(Config().values).of(Metered(request["model"], Usage()))
        text = "\n".join([json.dumps(tools, ensure_ascii=False), *texts])
        size = round(estimate.tokens(text) * rates.billed_per_token)
        thread = "SUBTASK" in json.dumps(request["messages"][0])
        read, self._cached[thread] = min(size, self._cached.get(thread, 0)), size
        usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": size - read}
        return usage | {"output_tokens": 30}


@pytest.mark.parametrize("uses_rare_tool", [False, True])
def test_both_reports_tell_what_the_mod_really_takes_off_the_bill(tmp_path, home, uses_rare_tool):
    (tmp_path / "a.py").write_text("".join(f"value_{n} = compute({n})\n" for n in range(900)))
    passes = "".join(f"tests/test_a.py::test_{n} PASSED [ 50%]\n" for n in range(200))
    (tmp_path / "pytest").write_text(f"#!/bin/sh\ncat <<END\n{passes}END\nexit 1\n")
    (tmp_path / "pytest").chmod(0o755)
    read = Call("Read", {"file_path": str(tmp_path / "a.py")})
    task = {"description": "d", "prompt": "SUBTASK", "run_in_background": False}
    work = [read, bash("./pytest -v"), Call("Agent", task, [read, bash("true")])]

    def reports(*loading):
        shutil.rmtree(home / ".claude" / "projects", ignore_errors=True)
        with session(tmp_path, home=home, usage=CachingMeter(), approve=True) as talk:
            talk.say("Go.", work)
            talk.say("Go on.", [*loading, Call("ListAgents", {})] if uses_rare_tool else [read])
        return bill(), json.loads(run("replay", "--json").stdout)

    without, foreseen = reports()
    assert run("init").returncode == 0
    with_mod, replayed = reports(Call("ToolSearch", {"query": "select:ListAgents"}))
    real = without["dollars"] - with_mod["dollars"]
    for saved in (foreseen["saved"], with_mod["saved"]):
        assert saved["dollars"] == pytest.approx(real, rel=0.05)
        assert min(saved["filters"], saved["line_numbers"], saved["deferred_tools"]) > 0
    assert replayed["saved"]["dollars"] == 0
    gain = json.loads(run("gain", "--json").stdout)
    assert min(gain[part]["net"] for part in ("total", "line_numbers", "deferred_tools")) > 0


def test_the_advice_on_skills_shrinks_the_prompt_by_about_what_it_says(tmp_path, home):
    for _ in range(5):
        before = drive(tmp_path, [], home=home, usage=by_size).requests[-1]
    figures = bill()
    [step] = [step for step in figures["steps"] if step["name"] == "unused-skill"]
    setting = json.loads("{" + step["command"].partition(": ")[2] + "}")
    after = drive(tmp_path, [], home=home, settings=setting).requests[-1]
    shrunk = 1 - len(json.dumps(after)) / len(json.dumps(before))
    assert step["share"] == pytest.approx(shrunk, rel=0.35)
