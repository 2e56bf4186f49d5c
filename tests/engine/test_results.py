"""What the hook does with the results of Bash, Grep, Glob and MCP calls."""

import json
import re
import subprocess
import sys

import pytest

from cavefilter.agents.claude_code.tools import LIMITS
from cavefilter.api import compact
from cavefilter.base import estimate
from cavefilter.engine.core import Engine
from cavefilter.model.call import Call
from cavefilter.shell import lexer
from tests.support.conversation import Conversation, recall_id, search_hits, source
from tests.support.engine import Caller, history
from tests.support.product import git, run, write_config

HITS = search_hits(40, 10)
GREP = "grep -rn lookup src"
ROWS = json.dumps([{"id": n, "state": "ok", "owner": f"team-{n}"} for n in range(40)], indent=2)


@pytest.fixture
def talk(tmp_path):
    return Conversation(tmp_path)


def test_a_cut_can_be_recalled_and_asking_again_gives_it_whole(talk):
    shown = talk.bash(GREP, HITS)
    assert len(shown) < len(HITS) / 2
    assert run("recall", recall_id(shown)).stdout.decode() == HITS
    assert talk.bash(GREP, HITS) == HITS


def test_a_command_is_parsed_once(monkeypatch):
    lex, texts = lexer.lex, []
    monkeypatch.setattr(lexer, "lex", lambda text: texts.append(text) or lex(text))
    assert "recall" in Caller().run(GREP, HITS)
    assert texts == [GREP]


def test_the_same_input_gives_the_same_bytes(tmp_path):
    assert len({Conversation(tmp_path, session).bash(GREP, HITS) for session in "ab"}) == 1


@pytest.mark.parametrize(
    "command",
    [
        "cavefilter recall 3f9a1c07",
        "/opt/bin/cavefilter grep -rn x . | head -999",
        "cavefilter --no-compact grep -rn x .",
    ],
)
def test_our_own_output_is_never_filtered_again(talk, command):
    assert talk.bash(command, HITS) == HITS


def test_a_marker_inside_an_output_still_resolves(talk):
    first = talk.bash(GREP, HITS)
    second = talk.bash(f"{GREP}; ./report.sh", f"{search_hits(41, 10)}\n{first.splitlines()[-1]}")
    assert recall_id(first) in second
    assert run("recall", recall_id(first)).stdout.decode() == HITS
    assert recall_id(first) in run("recall", recall_id(second)).stdout.decode()


def test_nothing_is_cut_in_plan_mode(tmp_path):
    shown = Conversation(tmp_path, permission_mode="plan").bash(GREP, HITS)
    assert "recall" not in shown
    assert shown.count("lookup(") == 400


def test_nothing_is_cut_for_an_agent_that_may_have_no_bash(tmp_path):
    def grep(talk):
        response = {"mode": "content", "content": HITS, "filenames": [], "numFiles": 0}
        return talk.call("Grep", {"pattern": "lookup"}, response)["updatedToolOutput"]["content"]

    assert "recall" not in grep(Conversation(tmp_path, agent_id="a", agent_type="reader"))
    assert "recall" in grep(Conversation(tmp_path))


def test_no_store_means_no_cut(home):
    (home / ".local").write_text("not a folder")
    shown = Caller().run(GREP, HITS)
    assert len(shown) < len(HITS)
    assert "recall" not in shown
    assert shown.count("lookup(") == 400


@pytest.mark.parametrize("setting", ['exclude = ["grep"]', "[hook]\nreplace_output = false"])
def test_replacement_can_be_turned_off(talk, setting):
    write_config(setting)
    assert talk.bash(GREP, HITS) == HITS


@pytest.mark.parametrize(
    "command",
    ["cat a.json", "sed -n 1,400p a.json", "git show HEAD:a.json", "cat a.json; git status"],
)
def test_a_viewed_file_stays_exact(talk, command):
    assert talk.bash("./export", ROWS) != ROWS
    assert talk.bash(command, ROWS) == ROWS


def test_a_viewed_file_stays_exact_beside_output_of_its_own_shape(talk, tmp_path):
    listed = "\n".join(f"docs/guides/setup/page_{n}.md" for n in range(30))
    found = "\n".join(f"src/main/java/app/Class{n}.java" for n in range(30))
    (tmp_path / "pages.txt").write_text(listed + "\n")
    shown = talk.bash("cat pages.txt; find src -type f", f"{listed}\n{found}")
    assert shown.startswith(listed)
    assert found not in shown


def test_small_unknown_and_binary_output_is_left_alone(talk):
    for text in ('{"ok": true, "count": 3}', "one\ntwo", "\0".join(HITS.split("\n"))):
        assert talk.bash("./tool", text) == text


def test_an_identical_output_folds_and_says_where_it_was(talk):
    text = "\n".join(source(80))
    assert talk.bash("cat a.py", text) == text
    talk.edit()
    shown = talk.bash("cat a.py", text)
    assert "[79 lines left out: same output as `cat` 2 calls ago]" in shown
    assert run("recall", recall_id(shown)).stdout.decode() == text


def test_a_view_folds_against_a_read_and_a_read_against_a_view(talk):
    lines = source(200)
    talk.read(lines, limit=100)
    shown = talk.bash("sed -n 51,200p a.py", "\n".join(lines[50:]))
    assert "lines 52-99 in your Read of a.py" in shown
    assert "\n".join(lines[99:]) in shown
    assert len(talk.read(lines, offset=60)[0]) < 5


@pytest.mark.parametrize(
    "command", ["sed -n 1,100p a.py", "head -100 a.py", "cat a.py | tail -100"]
)
def test_a_view_of_a_short_range_is_never_folded(talk, command):
    lines = source(100)
    talk.read(lines)
    assert talk.bash(command, "\n".join(lines)) == "\n".join(lines)


@pytest.mark.parametrize(
    "command", ["python report.py", "./app", "cargo run", "ls; node a.js | cat"]
)
def test_the_users_own_program_is_shown_again(talk, command):
    text = "\n".join(source(30))
    first = talk.bash(command, text)
    talk.edit()
    assert talk.bash(command, text) == first


def test_a_fold_names_the_call_that_holds_the_text(talk):
    text = "\n".join(source(80))
    for _ in range(3):
        shown = talk.bash("cd a && ls a.py && cat a.py", text)
        talk.edit()
    assert "same output as `ls; cat` 4 calls ago" in shown


def test_a_saving_within_the_estimates_error_is_not_taken(talk):
    rows = [{"name": f"alpha{n}", "state": "ok"} for n in range(4)]
    barely, clearly = json.dumps(rows[:2]), json.dumps(rows, indent=4)
    assert estimate.clearly_smaller([barely], [json.dumps(rows[:2], separators=(",", ":"))])
    assert talk.bash("./tool", barely) == barely
    assert talk.bash("./tool", clearly) != clearly


def test_very_many_short_lines_skip_the_filters():
    result = Engine().compact("ok\n" * 150_000 + "error: disk full\n", Call("pipe"))
    assert result.filters == ["overview"]
    assert "error: disk full" in result.text


def test_a_stray_nul_does_not_make_text_binary(talk):
    shown = talk.bash(GREP, HITS.replace("value_0_1 ", "value\0_0_1 "))
    assert len(shown) < len(HITS) / 2


def test_a_change_back_is_news(talk):
    first = source(80)
    second = [*first[:40], "    state = 'changed'", *first[41:]]
    for lines in (first, second):
        talk.bash("cat a.py", "\n".join(lines))
        talk.edit()
    assert first[40] in talk.bash("cat a.py", "\n".join(first))


def test_what_the_client_cut_was_not_seen(talk):
    lines = source(900)
    talk.bash("cat a.py", "\n".join(lines))
    assert len(talk.read(lines, offset=100)[0]) == 801


def test_a_diff_that_grew_shows_the_new_part_and_names_every_file(talk, tmp_path):
    git(tmp_path, "init")
    for name in ("first", "second"):
        (tmp_path / f"{name}.py").write_text("\n".join(source(60, name)) + "\n")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Start")
    for name in ("first", "second"):
        (tmp_path / f"{name}.py").write_text(
            "\n".join(source(30, f"new_{name}") + source(60, name)) + "\n"
        )
        shown = talk.bash("git diff | cat", git(tmp_path, "diff").decode())
        talk.edit()
    assert "first.py" in shown
    assert "new_first_15" not in shown
    assert all(f"+{line}" in shown for line in source(30, "new_second"))


def test_above_the_clients_limit_there_is_an_overview_of_the_whole(talk, tmp_path):
    lines = [f"{n * 7919 % 10007:x} {line}" for n, line in enumerate(source(5000))]
    lines[3000] = "src/deep.c:41:2: error: the needle is missing"
    text = "\n".join([*lines, "the very end"]) + "\n"
    (saved := tmp_path / "saved.txt").write_text(text)
    response = {
        "stdout": text[:30_000],
        "stderr": "",
        "persistedOutputPath": str(saved),
        "persistedOutputSize": len(text),
    }
    output = talk.call("Bash", {"command": "./tool"}, response)["updatedToolOutput"]
    assert set(output) == {"stdout", "stderr"}
    assert len(output["stdout"]) < 2_700
    assert "the needle is missing" in output["stdout"]
    assert "the very end" in output["stdout"]
    assert run("recall", recall_id(output["stdout"])).stdout.decode() == text
    assert 400 < history()[0]["before"] < 1_200  # the preview, not the whole


def test_a_recall_that_is_piped_is_charged_for_what_was_shown(talk):
    key = recall_id(talk.bash(GREP, HITS))
    line = HITS.split("\n")[7]
    talk.bash(f"cavefilter recall {key} | grep value_0_7", line)
    talk.bash(f"cavefilter recall {key} | grep value > found; echo done", "done")
    charged = [row["after"] for row in history() if row["kind"] == "recall"]
    assert charged == [estimate.tokens(line)]


def test_glob_and_mcp_results(talk):
    paths = [f"/project/src/main/java/app/Class{n}.java" for n in range(30)]
    output = talk.call("Glob", {"pattern": "**"}, {"filenames": paths, "numFiles": 30})
    listing = "\n".join(output["updatedToolOutput"]["filenames"])
    assert listing.count("/project/src") == 1
    assert all(f"Class{n}.java" in listing for n in range(30))
    blocks = [{"type": "text", "text": ROWS}, {"type": "image", "data": "AAAA"}]
    text, image = talk.call("mcp__jobs__list", {}, blocks)["updatedToolOutput"]
    assert len(text["text"]) < len(ROWS) / 2
    assert image == blocks[1]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("mcp__fs__read_file", {}),
        ("mcp__fs__readfile", {}),
        ("mcp__fs__cat", {"name": "package.json"}),
        ("mcp__repo__get", {"filePath": "package.json"}),
        ("mcp__box__run_command", {"command": "cat package.json"}),
    ],
)
def test_a_file_from_an_mcp_tool_stays_exact(talk, tool, arguments):
    assert talk.call(tool, arguments, [{"type": "text", "text": ROWS}]) == {}


def test_with_two_installations_a_result_is_handled_once(talk, monkeypatch):
    call = {"tool_name": "Bash", "tool_input": {"command": GREP}, "tool_use_id": "toolu_same"}
    assert talk.send("PostToolUse", tool_response={"stdout": HITS}, **call)
    monkeypatch.setenv("CLAUDE_PLUGIN_ROOT", "/plugin")
    assert talk.send("PostToolUse", tool_response={"stdout": HITS}, **call) == {}
    assert len(history()) == 1


@pytest.mark.parametrize("undo", ["recall", "rerun"])
def test_a_filter_that_keeps_being_undone_stops_cutting_in_that_project(talk, tmp_path, undo):
    for n in range(3):
        hits = HITS.replace("value", f"name{n}")
        key = recall_id(talk.bash(f"{GREP} {n}", hits))
        talk.bash(f"cavefilter recall {key}" if undo == "recall" else f"{GREP} {n}", hits)
    assert Engine().backoff.paused() == [(str(tmp_path), "grep")]
    assert talk.bash(GREP, HITS).count("lookup(") == 400
    assert "recall" in Conversation(tmp_path.parent, "elsewhere").bash(GREP, HITS)


def test_a_rerun_that_no_event_announced_counts_towards_backing_off(talk, tmp_path):
    for n in range(3):
        for _ in range(2):
            talk.bash(f"{GREP} {n}", HITS.replace("value", f"name{n}"), announced=False)
    assert Engine().backoff.paused() == [(str(tmp_path), "grep")]


class TestDeltas:
    def run_tests(self, talk, folder, broken, *args, message="differs"):
        (folder / "test_calc.py").write_text(
            "".join(
                f"def test_case_{n}():\n    print('state', list(range({n}, {n} + 30)))\n"
                f"    assert {n not in broken}, 'total {n} {message if n == 1 else 'differs'}'\n"
                for n in range(6)
            )
        )
        argv = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", *args]
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, env=env)
        return talk.bash(" ".join(["pytest", *args, "| cat"]), done.stdout)

    def test_new_fixed_and_still_failing(self, talk, tmp_path):
        self.run_tests(talk, tmp_path, {0, 1, 2})
        talk.edit()
        shown = self.run_tests(talk, tmp_path, {1, 2, 3}, message="has changed")
        assert "1 no longer reported: test_calc.py::test_case_0" in shown
        assert "total 1 has changed" in shown
        assert "state [3, 4" in shown
        assert "test_case_2" in shown
        assert "state [2, 3" not in shown

    def test_straight_after_it_stays_compact_with_all_detail(self, talk, tmp_path):
        first = self.run_tests(talk, tmp_path, {0, 1})
        talk.edit()
        assert "state [0, 1" not in self.run_tests(talk, tmp_path, {0, 1})
        again = self.run_tests(talk, tmp_path, {0, 1})
        assert again.split("\n")[:-2] == first.split("\n")[:-2]

    def test_another_selection_or_an_early_stop_fixes_nothing(self, talk, tmp_path):
        self.run_tests(talk, tmp_path, {4, 5})
        assert "fixed" not in self.run_tests(talk, tmp_path, {4, 5}, "-k", "case_1")
        self.run_tests(talk, tmp_path, {4, 5}, "-x")
        talk.edit()
        assert "fixed" not in self.run_tests(talk, tmp_path, {0, 4, 5}, "-x")

    def test_a_run_that_left_no_record_is_still_the_last_run(self, talk, tmp_path):
        self.run_tests(talk, tmp_path, {0, 1})
        talk.call("Bash", {"command": "pytest | cat"})
        talk.edit()
        assert "since the last run" not in self.run_tests(talk, tmp_path, {0, 1})

    def test_with_no_context_there_is_no_delta(self, tmp_path):
        talk = Conversation(tmp_path, session="")
        self.run_tests(talk, tmp_path, {0, 1})
        shown = self.run_tests(talk, tmp_path, {1})
        assert "fixed" not in shown
        assert "state [1, 2" in shown


def test_when_failures_overflow_the_clients_limit_all_are_still_named(tmp_path):
    (tmp_path / "test_many.py").write_text(
        "".join(
            f"def test_case_{n}():\n    assert list(range({n}, {n} + 9)) == [{n}], 'case {n}'\n"
            for n in range(120)
        )
    )
    argv = [sys.executable, "-B", "-m", "pytest", "-v", "-p", "no:cacheprovider"]
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    raw = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, env=env).stdout
    shown = Engine().compact(raw, Call("wrapper", argv=argv, exit_code=1, limits=LIMITS)).text
    assert len(shown) < 10_000
    assert set(re.findall(r"test_case_(\d+)", shown)) == set(map(str, range(120)))
    assert "AssertionError: case 0" in shown
    assert "120 failed" in shown
    assert "from here on, the detail of" in shown


def _patch(files):
    lines = [
        "a.c:3:1: error: quoted in a fixture",
        "[shortened; full output: cavefilter recall 3f9a1c07]",
    ]
    return "\n".join(
        f"diff --git a/f{n}.txt b/f{n}.txt\nindex 1111111..2222222 100644\n"
        f"--- a/f{n}.txt\n+++ b/f{n}.txt\n@@ -1,0 +1,62 @@\n"
        + "\n".join(f"+{line}" for line in (*source(60, f"f{n}"), *lines)).replace("a.c", f"{n}.c")
        for n in range(files)
    )


def test_error_lines_in_a_long_diffs_files_do_not_keep_it_from_being_cut():
    text = f"{_patch(60)}\nreal.c:9:2: error: after the diff"
    shown = compact(text, ["git", "diff"])
    assert len(shown) < len(text) / 3
    assert all(f"f{n}.txt" in shown for n in range(60))
    assert "real.c:9:2: error: after the diff" in shown
