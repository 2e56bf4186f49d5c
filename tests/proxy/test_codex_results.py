"""What Codex's scripts print. The frames follow what version 0.177.3 sent."""

import json
import re
import shutil
from pathlib import Path

import pytest

from cavefilter.agents.codex.envelope import read_script
from cavefilter.base import places
from cavefilter.proxy.apis.openai import Responses
from cavefilter.proxy.conversation import client_of
from cavefilter.store.originals import Originals
from tests.proxy.scripted import hits
from tests.support import product
from tests.support.responses import function, printing, script

CODEX = client_of({"originator": "codex_exec", "session-id": "s", "thread-id": "s"})
EXEC = {"type": "custom", "name": "exec", "description": "tools: { exec_command(args: {"}
DONE = "Script completed\nWall time 0.2 seconds\nOutput:\n"
GREP = "grep -rn lookup src"
MARKER = "cavefilter recall "
WARNING = "Warning: truncated output (original token count: 49751)\nTotal output lines: 1\n\n"
CUT = "…39751 tokens truncated…"


def result(output, **status):
    fields = {"chunk_id": "57fc96", "wall_time_seconds": 1e-5, **(status or {"exit_code": 0})}
    fields |= {"original_token_count": 2, "output": output}
    return json.dumps(fields, separators=(",", ":"), ensure_ascii=False)


@pytest.fixture
def shown(start):
    def shown(*turns, tools=(EXEC,)):
        """The texts of the last of these calls, each of which is given with its texts."""
        items = []
        for number, (call, *texts) in enumerate(turns):
            parts = [{"type": "input_text", "text": text} for text in texts]
            items += [
                {**(script(call) if isinstance(call, str) else call), "call_id": f"c{number}"},
                {"type": "custom_tool_call_output", "call_id": f"c{number}", "output": parts},
            ]
            sent = start(Responses()).body({"tools": list(tools), "input": items}, CODEX)
        return [part["text"] for part in json.loads(sent)["input"][-1]["output"]]

    return shown


def originals(text):
    ids = re.findall(r"recall ([0-9a-f]+)\]", text)
    return [product.run("recall", key).stdout.decode() for key in ids]


@pytest.mark.parametrize(
    ("source", "commands", "in_order"),
    [
        (
            "// @exec: {\"a\": 1}\ntext(await tools.exec_command({cmd: 'a \\'b\\'\\nc'}))",
            ["a 'b'\nc"],
            True,
        ),
        (
            "let r = await tools.exec_command({\n cmd: `ls /x`,\n tty: 1,\n});\ntext(r.output)",
            ["ls /x"],
            True,
        ),
        (printing("rg tools.x 'load('") + printing("é"), ["rg tools.x 'load('", "é"], True),
        (
            'let r = await tools.exec_command({cmd: "a"}); text(`${r.exit_code}\n${r.output}`)',
            ["a"],
            False,
        ),
        (
            'for (const r of await Promise.all([tools.exec_command({cmd: "a"})])) text(r)',
            ["a"],
            False,
        ),
        ('text(await tools.apply_patch("x"));' + printing("a"), ["a"], False),
    ],
)
def test_commands_are_read_from_a_script(source, commands, in_order):
    read = read_script(source)
    assert ([arguments["cmd"] for _, arguments in read.calls], read.in_order) == (
        commands,
        in_order,
    )


@pytest.mark.parametrize(
    "source",
    [
        printing("cat notes.txt"),
        printing(f"{GREP}; sed -n 1,90p a.py"),
        printing("cavefilter recall 3f9a1c07"),
        printing("\\x63at a").replace("\\\\", "\\"),
        printing(GREP) + 'text(load("file"))',
        printing(GREP) + 'text(await tools.mcp__fs__get({name: "a"}))',
        printing(GREP) + 'text(await tools["exec_command"]({cmd: "cat a"}))',
        printing(GREP) + 'text(`${await tools.exec_command({cmd: "cat a"})}`)',
        printing(GREP) + "/'/; text(await tools.exec_command({cmd: `cat a`})); /'/",
        'text(await tools.exec_command({cmd: "grep x; " + more}))',
        "text(await tools.exec_command({cmd: `grep x; ${more}`}))",
        'text(await tools.exec_command({cmd: "grep x", ...more}))',
        "text(await tools.exec_command({cmd}))",
        "text(await tools.write_stdin({session_id: 7}))",
        "text(ALL_TOOLS)",
        f'text(await Promise.all([tools.exec_command({{cmd: "{GREP}"}}), tools.exec_command({{cmd: "cat a"}})]))',  # noqa: E501
    ],
)
def test_on_doubt_nothing_changes(shown, source):
    assert shown((source, DONE, result(hits()))) == [DONE, result(hits())]


def test_a_search_beside_a_view_is_compacted_if_the_order_is_sure(shown):
    _, viewed, found = shown((printing("cat a") + printing(GREP), DONE, *[result(hits())] * 2))
    assert viewed == result(hits())
    assert originals(json.loads(found)["output"]) == [hits()]


def test_each_result_in_a_text_is_compacted_and_its_original_comes_back(shown):
    call = f'tools.exec_command({{cmd: "{GREP}"}})'
    both = [hits('"é\\"'), hits("other")]
    turn = f"text(await Promise.all([{call}, {call}]))", DONE, f"[{','.join(map(result, both))}]"
    text = shown(turn)[1]
    assert [each["exit_code"] for each in json.loads(text)] == [0, 0]
    shutil.rmtree(Path(Originals(places.data_dir(), 0).path("0" * 8)).parent)
    assert shown(turn)[1] == text
    assert originals(text) == both


@pytest.mark.parametrize("shift", range(6))
def test_codex_may_cut_a_result_anywhere(shown, shift):
    output = hits('"\\n', 120).replace(")\n", ')"\\\n')
    whole = result(output, exit_code=2)
    at = whole.index("\\n" + "src/pkg/module_50") - 4 + shift
    late = whole.index("\\n" + "src/pkg/module_70") - 4 + shift
    text = shown((printing(GREP), DONE, WARNING + whole[:at] + CUT + whole[late:]))[1]
    head, tail = originals(text)
    assert (output.startswith(head), output.endswith(tail)) == (True, True)
    assert text.startswith(WARNING + whole[: whole.index("src/")])
    assert (CUT in text, text.endswith('"}')) == (True, True)


def test_half_a_character_stays_an_escape(shown):
    text = shown((printing(GREP), DONE, result(hits("HALF")).replace("HALF", "\\ud83d")))[1]
    assert (MARKER in text, "\ud83d" in text) == (True, False)


def test_plain_text_keeps_codexs_words(shown):
    source = f'text((await tools.exec_command({{cmd: "{GREP}"}})).output)'
    error = "Script error:\n" + hits("thrown")
    text = shown((source, DONE, f"{WARNING}{hits()}\nsrc/a{CUT}b)\n{hits('other')}\n{error}"))[1]
    assert originals(text) == [hits() + "\n", hits("other") + "\n"]
    assert (text.startswith(WARNING), f"\nsrc/a{CUT}b)\n" in text) == (True, True)
    assert text.endswith(error)


def test_what_still_runs_is_left_and_its_end_is_compacted(shown):
    started = printing(GREP), DONE, result(hits(), session_id=7)
    poll = "text(await tools.write_stdin({session_id: 7, chars: %s}))"
    assert shown(started)[1] == started[2]
    assert MARKER in shown(started, (poll % '""', DONE, result(hits("a"))))[1]
    assert MARKER not in shown(started, (poll % '"cat a\\n"', DONE, result(hits("b"))))[1]
    yielded = (
        printing(GREP),
        "Script running with cell ID 6\nWall time 30 seconds\nOutput:\n",
        hits(),
    )
    assert shown(yielded)[1] == hits()
    assert MARKER in shown(yielded, (function("wait", cell_id="6"), DONE, result(hits("c"))))[1]


def test_asking_again_gives_everything_and_cuts_need_the_shell(shown):
    turn = printing(GREP), DONE, result(hits())
    assert shown(turn, turn)[1] == result(hits())
    other = printing(GREP), DONE, result(hits("other"))
    assert MARKER not in shown(other, tools=[{**EXEC, "description": "apply_patch"}])[1]


def test_a_direct_result_that_a_hook_replaced_is_left(shown):
    call = function("exec_command", cmd=GREP)
    status = "Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n"
    assert MARKER in shown((call, f"Chunk ID: 1\n{status}{hits()}"))[0]
    assert shown((call, status + hits())) == [status + hits()]
