"""The mod's savings in the fixed prompt and in Reads, and what it shows in the terminal."""

import json

import pytest

from cavefilter.agents.claude_code.prompt_savings import DEFERRED_TOOLS, READ_SENTENCE
from cavefilter.base.estimate import tokens
from tests.support.client import Call, bash
from tests.support.conversation import source
from tests.support.mods import Project
from tests.support.terminal import terminal

SEARCH = {"ENABLE_TOOL_SEARCH": "true"}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def loaded(request):
    return {tool["name"] for tool in request["tools"] if not tool.get("defer_loading")}


def first_request(project, env=SEARCH):
    with project.session(env=env) as talk:
        return talk.say("Go.").requests[0]


def test_rare_tools_are_named_from_the_start_and_load_on_demand(project):
    project.cavefilter("off")
    bare = first_request(project)
    project.cavefilter("on")
    calls = [bash("echo a"), Call("ToolSearch", {"query": "select:ListAgents"})]
    with project.session(env=SEARCH) as talk:
        turn = talk.say("Go.", [*calls, Call("ListAgents", {})])
    first = turn.requests[0]

    assert loaded(bare) - loaded(first) == set(DEFERRED_TOOLS)
    assert tokens(json.dumps(bare)) - tokens(json.dumps(first)) > 3000
    for request in turn.requests[:2]:
        assert all(
            json.dumps(request["messages"]).count(f"n{name}\\n") == 1 for name in DEFERRED_TOOLS
        )
    assert not turn.results[2].is_error
    rows = [row for row in project.rows() if row["name"] == "deferred-tools"]
    everything, unused = sum(DEFERRED_TOOLS.values()), DEFERRED_TOOLS["ListAgents"]
    assert [(row["kind"], row.get("before"), row.get("requests")) for row in rows] == [
        ("prompt", everything, 2),
        ("tool_search", None, None),
        ("prompt", everything - unused, 2),
    ]
    # Now that it has been used, it stays.
    assert loaded(bare) - loaded(first_request(project)) == set(DEFERRED_TOOLS) - {"ListAgents"}


def test_nothing_is_deferred_without_tool_search_or_by_the_config(project):
    request = first_request(project, {"ENABLE_TOOL_SEARCH": "false"})
    project.cavefilter("config", "set", "mod.defer_tools", "false")
    assert set(DEFERRED_TOOLS) <= loaded(request) & loaded(first_request(project))
    assert not [row for row in project.rows() if row["name"] == "deferred-tools"]


def test_a_conversation_that_began_without_the_savings_goes_on_without(project):
    path = project.write("project/big.py", "\n".join(source(300)) + "\n")
    project.cavefilter("off")
    before = first_request(project)
    project.cavefilter("on")
    with project.session(env=SEARCH, args=["--continue"]) as talk:
        turn = talk.say("Go on.", [Call("Read", {"file_path": str(path)})])
    assert turn.requests[-1]["tools"] == before["tools"]
    assert "\n2\t" in turn.results[0].text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_edit_works_after_sparse_numbers_and_a_resume(project, newline):
    lines = [f"\tvalue_{n} = compute({n})" if n % 7 else f"{n}\tapples" for n in range(1, 501)]
    path = project.project / "big.txt"
    path.write_bytes(newline.join([*lines, ""]).encode())
    read = Call("Read", {"file_path": str(path)})
    part = Call("Read", {"file_path": str(path), "offset": 101, "limit": 120})
    # This model must have read a file before it may edit it.
    args = ["--model", "claude-sonnet-4-5"]
    with project.session(args=args) as talk:
        turn = talk.say("Go.", [read, part])
    whole, ranged = (each.text.split("\n") for each in turn.results)
    change = {"file_path": str(path), "old_string": "\n".join(whole[252:254]), "new_string": "new"}
    (edit,) = project.results([Call("Edit", change)], args=[*args, "--continue"])

    assert READ_SENTENCE in json.dumps(turn.requests[0]["tools"])
    assert whole[:3] == [f"1\t{lines[0]}", *lines[1:3]]
    assert (whole[6], whole[9]) == (f"7\t{lines[6]}", f"10\t{lines[9]}")
    assert ranged[:120] == [f"{n}\t{lines[n - 1]}" for n in range(101, 221)]
    assert not edit.is_error, edit.text
    assert path.read_bytes().decode() == newline.join([*lines[:252], "new", *lines[254:], ""])


def test_a_small_model_gets_every_number(project):
    path = project.write("project/big.py", "\n".join(source(300)) + "\n")
    read = Call("Read", {"file_path": str(path)})
    task = {"description": "d", "prompt": "Look.", "model": "haiku", "run_in_background": False}
    large, parent = project.results([read, Call("Agent", task, [read])])
    assert ("\n2\t" in large.text, "\n2\t" in parent.subagent[0].text) == (False, True)


@pytest.mark.needs("tmux")
def test_in_the_terminal(project):
    project.settle(permissions={"allow": ["Bash(suite:*)"]})
    with terminal(project.project, project.home, env=project.env(**SEARCH)) as screen:
        assert "cavefilter" not in screen.screen().replace(str(project.root), "")
        (compact,) = screen.say("first", [bash("suite 100 7")])
        screen.wait_for(" tokens")
        screen.type("/cavefilter")
        screen.wait_for("The last cuts")
        screen.type("/cavefilter off")
        screen.wait_for("left as they are")
        (whole,) = screen.say("second", [bash("suite 101 7")])
        screen.type("/cavefilter on")
        screen.wait_for("are compacted")
        (again,) = screen.say("third", [bash("suite 102 7")])
        shown = screen.screen()
    print(shown)

    assert ["PASSED" in each.text for each in (compact, whole, again)] == [False, True, False]
    assert shown.count("     cavefilter: ") == 2
    requests = [each for each in screen.model.requests if each.get("tools")]
    assert len(requests) == 6
    assert "/cavefilter" not in json.dumps(requests).replace("bin/cavefilter", "")
    assert loaded(requests[0]).isdisjoint(DEFERRED_TOOLS)
