"""A fold never reads as unchanged when something has gone."""

import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.model.tool import SEARCH, Tool, ToolOutput
from tests.support.conversation import search_hits, source
from tests.support.engine import Caller
from tests.support.product import git, write_config

HITS = search_hits(10, 3).split("\n")
PATHS = [f"./module_{n // 3}/settings_for_the_part_{n * 37}.toml" for n in range(30)]


def second_run(command, before, after, again=None):
    caller = Caller()
    caller.run(command, "\n".join(before))
    caller.run("true", "")
    return caller.run(again or command, "\n".join(after))


@pytest.mark.parametrize("gone", [slice(24, 30), slice(0, 6), slice(12, 15)])
@pytest.mark.parametrize(
    ("command", "lines"),
    [
        ("grep -rn lookup src", HITS),
        ("find . -name '*.toml'", PATHS),
        ("ls -l", [f"-rw-r--r-- 1 dev dev {n * 91} Mar  1 12:00 part_{n}.py" for n in range(30)]),
        ("git status --short", [f"R  {path[2:]} -> new/{path[2:]}" for path in PATHS]),
    ],
)
def test_a_list_that_has_shrunk_is_shown_whole(command, lines, gone):
    assert "left out" in second_run(command, lines, lines)
    Caller().end()
    assert "left out" not in second_run(command, lines, lines[: gone.start] + lines[gone.stop :])


@given(st.lists(st.sets(st.integers(0, 11), max_size=5), min_size=2, max_size=4), st.booleans())
def test_no_fold_hides_that_a_files_hits_have_gone(missing_files, by_tool):
    write_config("[repeats]\nback_off = false")
    caller, hits, last = Caller(str(uuid.uuid4())), search_hits(12, 3).split("\n"), set(range(12))
    for missing in missing_files:
        text = "\n".join(hit for at, hit in enumerate(hits) if at // 3 not in missing)
        if by_tool:
            tool = Tool("Grep", SEARCH, {"pattern": "lookup"})
            (shown,) = caller.send(tool, ToolOutput([text])).texts or [text]
        else:
            shown = caller.run("cd api && rg -n lookup | sort", text)
        caller.run("true", "")
        assert not (missing - last and "left out" in shown) or "not here now" in shown
        last = missing


def test_a_loss_is_stated_beside_new_lines():
    new = [f"src/pkg/added.py:{n}:    extra = lookup({n})" for n in range(1, 12)]
    shown = second_run("grep -rn lookup src", HITS, [*new, *HITS[:24]])
    assert "left out" in shown
    assert "value_7_2 = lookup(table, 23)\n[not here now: 8 lines of `grep` 2 calls ago]" in shown


def test_a_loss_is_stated_if_the_search_was_typed_in_another_way():
    shown = second_run("grep -rn lookup src", HITS, HITS[:24], again="grep -nr lookup src")
    assert "[not here now: 8 lines of `grep` 2 calls ago]" in shown


def test_a_diff_that_has_lost_a_file_says_so(tmp_path):
    git(tmp_path, "init")
    for name in "ab":
        (tmp_path / name).write_text("\n".join(source(40, name)) + "\n")
    git(tmp_path, "add", "-N", ".")
    both, one = (git(tmp_path, "diff", *only).decode().splitlines() for only in ([], ["a"]))
    shown = second_run("git diff", both, one)
    assert "left out" in shown
    assert "not here now: 4" in shown


def test_a_view_of_a_file_that_has_lost_its_end_says_so():
    shown = second_run("cat a.py", source(200), source(180))
    assert f"{source(180)[-1]}\n[not here now: 20 lines of `cat` 2 calls ago]" in shown


@pytest.mark.parametrize(("limit", "is_stated"), [(None, True), (250, True), (180, False)])
def test_a_read_of_a_file_that_has_lost_its_end_says_so(limit, is_stated):
    caller = Caller(sets_read_text=True)
    caller.read(source(200))
    shown = caller.read(source(180), limit=limit)
    assert "Left out lines 2-180" in shown
    assert ("that one went on for 20 more" in shown) == is_stated
