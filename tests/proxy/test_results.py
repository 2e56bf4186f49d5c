"""Which results are compacted, and what stays as it is."""

import json

import pytest

from cavefilter.agents.claude_code.line_numbers import sparse
from cavefilter.engine.core import Engine
from cavefilter.model.tool import Tool
from cavefilter.proxy.conversation import Client
from cavefilter.store.contexts import context_key, note_request
from tests.proxy.scripted import SHELL, hits, request, search, turn
from tests.support import product
from tests.support.conversation import Conversation, recall_id, source

MARKER = "cavefilter recall "
CLAUDE_CODE = {"client": Client("claude", context_key("session"))}
REMINDER = "<system-reminder>\nThe task list is empty.\n</system-reminder>"


def test_a_new_result_is_cut_and_can_be_recalled(start, rows):
    (text,) = start().results(request(search(1)))
    assert len(text) < len(hits()) / 2
    assert product.run("recall", recall_id(text)).stdout.decode() == hits()
    assert [(row["door"], row["name"]) for row in rows()] == [("proxy", "grep")]


def test_every_other_byte_stays(start):
    image = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    cached = {"cache_control": {"type": "ephemeral"}}
    pair = turn(1, [image, {"type": "text", "text": hits(), **cached}], "grep -rn x src", **cached)
    pair[0]["content"].insert(0, {"type": "thinking", "thinking": hits("é"), "signature": "c2ln"})
    pair[1]["content"].append({"type": "text", "text": hits("pasted")})
    body = json.dumps(request(pair, system=hits("😀")), indent=3, ensure_ascii=False).encode()
    proxy = start()
    compact = proxy.results(body)[0][1]["text"]
    assert MARKER in compact
    assert proxy.body(body) == body.replace(*(json.dumps(t).encode() for t in (hits(), compact)))


def test_the_clients_own_words_stay_around_the_output(start):
    head, tail = f"{REMINDER}\nExit code 2\n", f"\nShell cwd was reset to /app\n\n{REMINDER}"
    (text,) = start().results(request(turn(1, head + hits() + tail, "grep -rn x", is_error=True)))
    assert text.startswith(head)
    assert text.endswith("]" + tail)
    assert product.run("recall", recall_id(text)).stdout.decode() == hits()


def test_the_clients_truncation_notice_survives(start, rows):
    notice = "... [52110 characters truncated] ..."
    lines = [f"2026-01-05 10:{n // 60:02}:{n % 60:02} INFO served item {n}" for n in range(900)]
    output = "\n".join([*lines[:450], notice, *lines[450:]])
    (text,) = start().results(request(turn(1, output, "./serve", is_error=True)))
    assert notice in text
    assert len(rows()) <= 1


def test_a_cut_that_would_take_the_clients_notice_is_not_made(start):
    notice = "... [310 lines truncated] ..."
    # So long that only an overview would be left of it.
    log = [f"w{n * 7919 % 1000} {chr(97 + n % 26) * (n % 7)} {n}" for n in range(110_000)]
    text = "\n".join([*log[:505], notice, *log[505:]])
    assert start().results(request(turn(1, text, "./serve", is_error=True)))[0].count(notice) == 1


@pytest.mark.parametrize(
    "pair",
    [
        turn(1, f"<persisted-output>\nPreview:\n{hits()}\n</persisted-output>", "grep -rn x"),
        turn(1, hits(), "cat notes.txt"),
        turn(1, hits(), "cavefilter recall 3f9a1c07"),
        turn(1, hits(), "cavefilter --no-compact grep -rn x"),
        turn(1, hits() + "\n[shortened; full output: cavefilter recall 3f9a1c07]", "grep -rn x"),
        turn(1, hits(), tool="Read", arguments={"file_path": "a"}),
        turn(1, hits(), tool="str_replace_based_edit_tool", arguments={"command": "view"}),
        turn(1, hits(), tool="fetch", arguments={"filePath": "a"}),
        turn(1, hits(), tool="mcp__fs__open", arguments={"name": "a"}),
        turn(1, hits(), tool="sandbox", arguments={"cmd": ["cat", "a b"]}),
        turn(1, hits(), tool="bash", arguments={"script": "cat a"}),
        turn(1, hits(), tool="Task", arguments={"prompt": "find it"}),
        search(1, status="running"),
        turn(1, hits() + "\n[Request interrupted by user for tool use]", "grep -rn x"),
        turn(1, f"Command running in background with ID: b1\n{hits()}", "grep -rn x"),
        search(1)[1:],
    ],
)
def test_results_that_stay_exact(start, pair):
    body = json.dumps(request(pair)).encode()
    assert start().body(body) == body


def test_a_result_bound_for_the_models_own_code_stays_exact(start):
    pair = search(1)
    pair[0]["content"][0]["caller"] = {"type": "code_execution_20250825", "tool_id": "srvtoolu_1"}
    assert start().results(request(pair)) == [hits()]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("bash", {"command": "grep -rn x"}),
        ("run_shell_command", {"command": ["grep", "-rn", "x"]}),
        ("grep", {"pattern": "x", "path": "src"}),
        ("mcp__index__find_uses", {"symbol": "x"}),
    ],
)
def test_other_clients_tools_are_compacted(start, tool, arguments):
    (text,) = start().results(request(turn(1, hits(), tool=tool, arguments=arguments)))
    assert len(text) < len(hits())


@pytest.mark.parametrize(
    ("tools", "cuts"),
    [
        ([{"type": "bash_20250124", "name": "bash"}], True),
        ([{**SHELL, "name": "execute_command"}], True),
        ([], False),
        ([{**SHELL, "name": "mcp__remote__bash"}], False),
        ([{**SHELL, "name": "run_sql"}], False),
        ([{**SHELL, "defer_loading": True}], False),
        ([{**SHELL, "allowed_callers": ["code_execution_20250825"]}], False),
        ([{"type": "code_execution_20250825", "name": "code_execution"}], False),
    ],
)
def test_cuts_need_a_shell(start, tools, cuts):
    sent = json.loads(start().body(request(search(1), tools=tools)))
    text = sent["messages"][2]["content"][0]["content"]
    assert sent["tools"] == tools
    assert len(text) < len(hits())
    assert (MARKER in text) == cuts
    assert cuts or all(line.split(":", 2)[2].strip() in text for line in hits().split("\n"))


def test_nothing_is_cut_while_recall_cannot_run(start):
    def said(content):
        return [{"role": "system", "content": content}]

    def cuts(number, *before, **options):
        texts = start(**options).results(request(*before, search(number)), **CLAUDE_CODE)
        return MARKER in texts[-1]

    tool = {"tool": {"type": "tool_reference", "name": "Bash"}}
    removed = said([{"type": "tool_removal", **tool}])
    planning = said("Plan mode is active. The user indicated that they do not want you to execute")
    assert not cuts(1, no_cut=True)
    assert not cuts(2, removed)
    assert cuts(3, removed, said([{"type": "tool_addition", **tool}]))
    assert not cuts(4, planning)
    assert cuts(5, planning, said("## Exited Plan Mode"))


def test_asking_again_straight_after_a_cut_gives_everything(start):
    proxy, turns = start(), [search(1), search(2), search(3, "other"), search(4)]
    for count in range(1, 5):
        texts = proxy.results(request(*turns[:count]))
    assert [MARKER in text for text in texts] == [True, False, True, True]
    assert texts[1] == hits()


def test_parallel_results_are_all_new(start):
    first, second = search(1), search(2, "other")
    pair = [
        {**a, "content": a["content"] + b["content"]} for a, b in zip(first, second, strict=True)
    ]
    texts = start().results(request(pair, [{"role": "system", "content": "Be brief."}]))
    assert [MARKER in text for text in texts] == [True, True]


def test_a_result_that_a_hook_let_through_is_left_but_a_failure_is_not(start, tmp_path):
    hooks, call = Conversation(tmp_path), {"tool_name": "Bash", "tool_input": {"command": "x"}}
    response = {"stdout": "short", "stderr": ""}
    hooks.send("PostToolUse", tool_use_id="toolu_1", tool_response=response, **call)
    hooks.send("PostToolUseFailure", tool_use_id="toolu_2", error="Exit code 1", **call)
    proxy = start()
    assert proxy.results(request(search(1)), **CLAUDE_CODE) == [hits()]
    assert MARKER in proxy.results(request(search(2, is_error=True)), **CLAUDE_CODE)[0]


def test_a_failure_that_the_mod_has_seen_is_left(start):
    with Engine().context(context_key("session")) as context:
        noted = note_request(context, "toolu_1", Tool("Bash", "Bash", {"command": "x"}))
        noted["events"].append(["after", "mod"])
    assert start().results(request(search(1, is_error=True)), **CLAUDE_CODE) == [hits()]


def test_output_that_was_regrouped_without_a_marker_is_left_but_a_raw_run_is_not(start, rows):
    command = "grep -rn lookup src"
    shown = product.run("pipe", "--no-cut", "-c", command, stdin=hits().encode()).stdout.decode()
    assert MARKER not in shown
    text = f"Exit code 2\n{shown}"
    assert start().results(request(turn(1, text, command, is_error=True))) == [text]
    assert [row["door"] for row in rows()] == ["pipe"]
    assert MARKER in start().results(request(search(2)))[0]


@pytest.mark.parametrize("first", [1, 8, 9, 10])
def test_a_read_that_is_already_sparse_stays(start, rows, first):
    lines = ["7\tlooks numbered", *source(150)]
    numbered = "\n".join(f"{n}\t{line}" for n, line in enumerate(lines, first))
    read = {"tool": "Read", "arguments": {"file_path": "a.py"}}
    body = json.dumps(request(turn(1, sparse(numbered), **read))).encode()
    assert (start(sparse_line_numbers=True).body(body), rows()) == (body, [])


def long_read():
    text = "\n".join(f"{n}\t{line}" for n, line in enumerate(source(150), 1))
    return request(turn(1, text, tool="Read", arguments={"file_path": "a.py"})), text


@pytest.mark.parametrize(("handler", "is_thinned"), [("mod", False), ("user", True)])
def test_the_numbers_that_the_mod_has_left_stay(start, handler, is_thinned):
    with Engine().context(context_key("session")) as context:
        noted = note_request(context, "toolu_1", Tool("Read", "Read", {"file_path": "a.py"}))
        noted["events"].append(["after", handler])
    body, text = long_read()
    shown = start(sparse_line_numbers=True).results(body, **CLAUDE_CODE)
    assert shown == [sparse(text) if is_thinned else text]


@pytest.mark.parametrize("setting", ["enabled = false", 'exclude = ["Read"]'])
def test_the_config_holds_for_line_numbers(start, setting):
    product.write_config(setting)
    body, text = long_read()
    assert start(sparse_line_numbers=True).results(body) == [text]


@pytest.mark.parametrize("setting", ["enabled = false", 'exclude = ["grep"]'])
def test_the_config_is_that_of_the_conversations_project(start, tmp_path, setting):
    for name in (".git", ".cavefilter"):
        (tmp_path / "project" / name).mkdir(parents=True)
    (tmp_path / "project/.cavefilter/config.toml").write_text(setting)
    proxy, system = start(), f"Working directory: {tmp_path / 'project'}"
    assert proxy.results(request(search(1), system=system)) == [hits()]
    assert MARKER in proxy.results(request(search(2)))[0]


def test_a_client_that_keeps_no_record_still_gets_stored_decisions(start):
    (stored,) = start().results(request(search(1)))
    resumed = request(search(1), search(2, "other"))
    texts = start(ephemeral_session="one").results(resumed)
    assert (texts[0], MARKER in texts[1]) == (stored, True)


def test_a_second_proxy_leaves_the_firsts_work_alone(start, rows):
    once = start(no_cut=True).body(request(search(1)))
    assert start().body(once) == once
    assert len(rows()) == 1


def test_sparse_line_numbers_keep_the_source_and_the_clients_note(start, rows):
    lines = source(25)
    numbered = "\n".join(f"{n}\t{line}" for n, line in enumerate(lines, 1)) + f"\n\n{REMINDER}"
    read = {"tool": "Read", "arguments": {"file_path": "a.py"}}
    (text,) = start(sparse_line_numbers=True).results(request(turn(1, numbered, **read)))
    kept = [f"{n}\t{line}" if n in (1, 10, 20) else line for n, line in enumerate(lines, 1)]
    assert text == "\n".join(kept) + f"\n\n{REMINDER}"
    assert [(row["name"], row["after"] < row["before"]) for row in rows()] == [("Read", True)]
    assert start().results(request(turn(1, numbered, **read), turn(2, numbered, **read))) == [
        text,
        numbered,
    ]


@pytest.mark.parametrize(
    "messages",
    [
        None,
        "text",
        [1, None, {"content": 2}, {"role": [], "content": [3, {"type": {}}]}],
        [{"content": [{"type": "tool_result", "tool_use_id": [], "content": [{"type": "text"}]}]}],
        turn(1, "\ud83d" + "x" * 99, tool=["Bash"], arguments="text"),
    ],
)
def test_requests_of_another_shape_pass(start, messages):
    body = json.dumps({"messages": messages, "tools": 7, "system": {}}).encode()
    assert start().body(body) == body
