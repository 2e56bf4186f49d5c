import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cavefilter.filters.vcs import diff
from tests.filters.spans import run

# Lines that look like parts of a diff once they have a sign in front.
LINES = st.lists(
    st.sampled_from(
        [
            *("", " ", "}", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "\\ x"),
            *("index 1..2", "def f(x):", "\treturn {+x+}", "crlf\r", "日本"),
            *(f"    value_{number} = compute_something({number})" for number in range(12)),
        ]
    ),
    max_size=40,
)
CONTENT = st.builds(lambda lines, end: "\n".join(lines) + end, LINES, st.sampled_from(["", "\n"]))


def git_diff(folder, old, new, *flags):
    for side, files in (("a", old), ("b", new)):
        (folder / side).mkdir()
        for name, text in files.items():
            (folder / side / name).write_bytes(text.encode())
    argv = ["git", "diff", "--no-index", "--no-prefix", "--no-renames", *flags, "a", "b"]
    return subprocess.run(argv, cwd=folder, capture_output=True).stdout.decode()


def changes(lines):
    """The changed lines of a raw diff whose files all have hunks."""
    found, in_header = [], False
    for line in lines:
        in_header = line.startswith("diff --git ") or (in_header and not line.startswith("@@"))
        if not in_header and line[:1] in ("+", "-"):
            found.append(line)
    return found


@settings(max_examples=150)
@given(CONTENT, CONTENT, st.sampled_from(["f.py", "a b.txt", "日本.txt"]), st.sampled_from("0137"))
def test_real_diffs_keep_changes_counts_and_line_numbers(tmp_path_factory, old, new, name, context):
    raw = git_diff(tmp_path_factory.mktemp("d"), {name: old}, {name: new}, f"-U{context}")
    if not raw:
        return
    expected = changes(raw.split("\n"))
    for may_cut in (False, True):
        shown, cut = run(diff, raw, "git diff", may_cut=may_cut)
        counts = [(sign, sum(line[0] == sign for line in expected)) for sign in "+-"]
        assert shown[0] == f"diff {name}" + "".join(f" {s}{n}" for s, n in counts if n)
        kept = [line for line in shown if line[:1] in ("+", "-")]
        repeated = re.search(r"(\d+) repeated line", shown[-2]) if cut else None
        assert len(kept) + int(repeated[1]) == len(expected) if repeated else kept == expected
        assert shown.count("\\ No newline at end of file") >= len(
            re.findall(r"(?m)^[+-].*\n\\ No newline", raw)
        )
        number = None
        for line in shown[1:]:
            if line.startswith("@@ +"):
                number = int(line.split()[1])
            elif line.startswith("["):
                number = None
            elif number and line[:1] in ("+", " "):
                assert new.split("\n")[number - 1] == line[1:]
                number += 1


def numbered(count, word="line"):
    return [f"    {word} number {number} of the file" for number in range(count)]


def text(lines):
    return "\n".join(lines) + "\n"


def edited(lines, *places):
    return [line + " edited" if at in places else line for at, line in enumerate(lines)]


def test_context_is_cut_with_a_true_count_and_the_way_back(tmp_path):
    raw = git_diff(tmp_path, {"f": text(numbered(40))}, {"f": text(edited(numbered(40), 9, 29))})
    shown, cut = run(diff, raw, "git diff", rerun="cavefilter git diff --no-compact")
    assert cut
    assert shown[-2] == "[10 context lines left out: cavefilter git diff --no-compact]"
    assert [line for line in shown if line.startswith("@@")] == ["@@ +9 @@", "@@ +29 @@"]


@pytest.mark.parametrize("flag", ["-U3", "--unified=3", "-W"])
def test_context_that_was_asked_for_stays(tmp_path, flag):
    raw = git_diff(tmp_path, {"f": text(numbered(40))}, {"f": text(edited(numbered(40), 9))})
    shown, cut = run(diff, raw, f"git diff {flag}")
    assert not cut
    assert sum(line.startswith(" ") for line in shown) == 6


def test_a_definition_in_the_context_stays(tmp_path):
    old = ["def first():", *numbered(9), "def second(a, b):", *numbered(9, "other")]
    raw = git_diff(tmp_path, {"f": text(old)}, {"f": text(edited(old, 13))})
    assert "@@ def first" in raw
    assert run(diff, raw, "git diff")[0][1:3] == ["@@ +11 @@ def first():", " def second(a, b):"]


def test_over_the_budget_whole_hunks_go_and_lock_files_first(tmp_path):
    names = ("big.py", "small.py", "uv.lock")
    old = {name: numbered(400, name) for name in names}
    new = {
        "big.py": edited(old["big.py"], *range(0, 400, 10)),
        "small.py": edited(old["small.py"], 5),
        "uv.lock": edited(old["uv.lock"], 5),
    }
    raw = git_diff(tmp_path, *({name: text(side[name]) for name in names} for side in (old, new)))
    shown, _ = run(diff, raw, "git diff", budget=300)
    assert [line for line in shown if line.startswith("diff ")] == [
        *("diff big.py +40 -40", "diff small.py +1 -1", "diff uv.lock +1 -1")
    ]
    assert "+" + new["small.py"][5] in shown
    assert shown[shown.index("diff uv.lock +1 -1") + 1] == "[1 hunk left out]"
    missing = 42 - sum(line.startswith("@@") for line in shown)
    assert shown[-2].startswith(f"[{missing} hunks in 2 files")
    assert len("\n".join(shown)) < 1300


def test_a_lock_file_that_was_named_is_shown(tmp_path):
    old = {"f": "a\n", "uv.lock": text(numbered(60))}
    raw = git_diff(tmp_path, old, {"f": "b\n", "uv.lock": text(numbered(60, "new"))})
    wanted = "+" + numbered(60, "new")[30]
    assert wanted not in run(diff, raw, "git diff")[0]
    assert wanted in run(diff, raw, "git diff f uv.lock")[0]


def test_moved_code_is_shown_once(tmp_path):
    block = numbered(10)
    raw = git_diff(
        tmp_path, {"f": text(["x", *block]), "g": "y\n"}, {"f": "x\n", "g": text(["y", *block])}
    )
    shown, _ = run(diff, raw, "git diff")
    assert all("-" + line in shown for line in block)
    at = shown.index("+" + block[0])
    assert shown[at + 1 : at + 3] == [
        "[8 lines, as removed from f above, left out]",
        "+" + block[9],
    ]


def test_one_edit_in_many_files_is_shown_once(tmp_path):
    old, new = text(numbered(3)), text(numbered(3, "new"))
    raw = git_diff(tmp_path, {"f": old, "g": old}, {"f": new, "g": new})
    shown, _ = run(diff, raw, "git diff")
    assert shown[shown.index("diff g +3 -3") + 2] == "[6 lines, the same change as f:1, left out]"


def test_every_fragment_keeps_its_changes_and_what_follows(tmp_path):
    old = {name: text(numbered(30, name)) for name in "fg"}
    new = {name: text(edited(numbered(30, name), 3, 20)) for name in "fg"}
    lines = git_diff(tmp_path, old, new).splitlines()
    after = ["---", " M other.py", "done"]
    for at in range(len(lines)):
        for part in (lines[:at], lines[at:]):
            shown, _ = run(diff, part + after, "git diff", "head")
            assert shown[-1] == "done"
            wanted = [line for line in part if line.startswith(("+ ", "- "))] + after
            assert all(line in shown for line in wanted)


def test_no_count_is_given_for_a_file_that_head_may_have_cut(tmp_path):
    raw = git_diff(tmp_path, {"f": text(numbered(30))}, {"f": text(edited(numbered(30), 3, 20))})
    assert run(diff, raw.splitlines()[:13], "git diff", "head -13")[0][0] == "diff f"


@pytest.mark.parametrize("flag", ["--word-diff", "--word-diff=porcelain", "--stat", "--check"])
def test_other_formats_are_left_alone_even_without_the_command(tmp_path, flag):
    raw = git_diff(
        tmp_path, {"f": text(numbered(9))}, {"f": text(edited(numbered(9), 4)) + " \n"}, flag
    )
    assert raw
    assert run(diff, raw)[0] == raw.split("\n")


def test_a_submodule_is_named_as_one():
    raw = [
        *("diff --git a/lib b/lib", "index 1111111..2222222 160000", "--- a/lib", "+++ b/lib"),
        *("@@ -1 +1 @@", "-Subproject commit 1111111", "+Subproject commit 2222222"),
    ]
    assert run(diff, raw)[0] == ["diff lib +1 -1 (submodule)", "@@ +1 @@", *raw[-2:]]


def test_a_viewed_patch_stays_exact(tmp_path):
    raw = git_diff(tmp_path, {"f": "a\n"}, {"f": "b\n"})
    assert run(diff, raw, "cat fix.patch", "git diff")[0] == raw.split("\n")


def test_the_only_file_may_go_somewhat_over_the_budget(tmp_path):
    raw = git_diff(tmp_path, {"f": ""}, {"f": text(numbered(50))})
    assert not run(diff, raw, "git diff", budget=300)[1]
    assert run(diff, raw, "git diff", budget=100)[0][1] == "[1 hunk left out]"


@pytest.mark.parametrize(
    ("flags", "header"),
    [
        (["--src-prefix=a/", "--dst-prefix=b/"], "diff old -> new +1 -1"),
        (["--src-prefix=1/", "--dst-prefix=2/"], "diff old -> new +1 -1"),
        (["--no-prefix"], "diff old -> new +1 -1"),
        (["--src-prefix=was/", "--dst-prefix=is/"], "diff was/old -> is/new +1 -1"),
    ],
)
def test_two_names_for_a_file_still_give_its_counts(tmp_path, flags, header):
    for name in ("old", "new"):
        (tmp_path / name).write_text(name + "\n")
    argv = ["git", "diff", "--no-index", *flags, "old", "new"]
    raw = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True).stdout
    assert run(diff, raw, "git diff")[0][0] == header


def test_no_count_is_given_for_a_file_that_sed_may_have_cut(tmp_path):
    raw = git_diff(tmp_path, {"f": text(numbered(30))}, {"f": text(edited(numbered(30), 3, 20))})
    assert run(diff, raw.splitlines()[:13], "git diff", "sed -n 1,13p")[0][0] == "diff f"


def test_too_many_files_for_a_header_each_are_still_named_with_their_counts():
    names = [f"module{number}.py" for number in range(60)]
    raw = [
        line
        for path in (f"source/library/{name}" for name in names)
        for line in (f"--- {path}", f"+++ {path}", "@@ -1 +1,2 @@", "-a", "+b", "+c")
    ]
    assert run(diff, raw, "git diff", budget=400) == (
        [
            "[60 hunks of the next 60 files left out]",
            "source/library/: " + ", ".join(f"{name} +2 -1" for name in names),
            "[60 hunks in 60 files left out]",
        ],
        True,
    )
