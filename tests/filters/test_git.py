import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.api import compact
from cavefilter.filters.table import TABLE
from cavefilter.filters.vcs import chatter, stat, status
from tests.filters.spans import FILTERS, run

lint_staged = FILTERS["lint-staged"]

TESTS = Path(__file__).parent.parent
CAPTURED = sorted(
    {
        line
        for family in ("vcs", "files")
        for path in (TESTS / "fixtures" / family).glob("*.out")
        for line in path.read_text(encoding="utf-8").split("\n")[:14]
    }
)
DAMAGED = st.builds(lambda line, end: line[:end], st.sampled_from(CAPTURED), st.integers(0, 150))


@pytest.mark.parametrize(
    "row",
    [row for row in TABLE if row.family in ("vcs", "files")],
    ids=lambda row: row.name,
)
@given(
    st.lists(DAMAGED | st.text(max_size=8), max_size=30), st.booleans(), st.sampled_from([1, 900])
)
def test_shuffled_output_breaks_no_filter_and_unknown_lines_stay(row, lines, may_cut, budget):
    unknown = "Something else: said this!"
    lines = [*lines, unknown, *lines]
    assert unknown in run(row, lines, *row.programs, may_cut=may_cut, budget=budget)[0]


def test_status_loads_no_regular_expressions():
    code = "import sys, cavefilter.filters.vcs.status; sys.exit('re' in sys.modules)"
    assert subprocess.run([sys.executable, "-S", "-c", code], cwd=TESTS.parent).returncode == 0


def test_status_keeps_lines_that_it_does_not_know():
    raw = ["On branch main", "Your stash currently has 2 entries", "Untracked files:", "\ta"]
    assert run(status, raw)[0] == [*raw[:2], "Untracked files: a"]


def test_status_cut_by_tail_does_not_relabel_entries():
    raw = ["\tmodified:   a.py", "", "Untracked files:", '  (use "git add <file>...")', "\tb.py"]
    assert run(status, raw)[0] == [*raw[:2], "Untracked files: b.py"]


def test_status_never_cuts_conflicts():
    names = [f"file{number}.py" for number in range(300)]
    raw = [f"{code} {name}" for code in ("UU", "??") for name in names]
    shown, cut = run(status, raw, budget=100)
    assert cut
    assert shown[0].split() == ["UU", *names]


def test_short_status_keeps_staged_and_unstaged_apart():
    assert run(status, ["M  a", " M b", "MM c", " M d"])[0] == ["M  a", " M b d", "MM c"]


def test_a_long_rename_says_the_shared_folders_once():
    raw = [
        "Changes to be committed:",
        "\trenamed:    source/library/a/x.py -> source/library/b/x.py",
    ]
    assert run(status, raw)[0][1] == "renamed: source/library/{a => b}/x.py"


@pytest.mark.parametrize(
    ("printed", "shown"),
    [("3 ++-", "+2 -1"), ("90 +++", "+90"), ("90 ---", "-90"), ("90 +---------", "90 +----")],
)
def test_a_diffstat_gives_exact_counts_only_where_the_bar_does(printed, shown):
    assert run(stat, [f" a.py | {printed}"], "git diff --stat")[0] == [f"a.py {shown}"]


def commits(count, author="dev <dev@example.com>"):
    return [
        line
        for number in range(count)
        for line in (
            *(
                f"commit {number:040x}",
                f"Author: {author}",
                "Date:   Sun Mar 3 09:14:00 2024 +0100",
            ),
            *("", f"    Subject {number}", "    ", "    one", "    two", "    "),
            *("    Signed-off-by: dev <dev@example.com>", ""),
        )
    ]


def test_an_endless_log_is_cut_with_a_true_count():
    shown, cut = run("git-log", commits(100), "git log", budget=500)
    kept = sum(line.startswith("commit ") for line in shown)
    assert cut
    assert shown[1:3] == [" Subject 0", " [2 lines left out]"]
    assert shown[-2:] == [
        f"[{kept} trailer lines left out]",
        f"[{100 - kept} more commits left out]",
    ]


@pytest.mark.parametrize("limit", ["-60", "-n 60", "main..HEAD"])
def test_commits_that_were_asked_for_stay(limit):
    shown, _ = run("git-log", commits(60), f"git log {limit}", budget=500)
    assert shown.count(" two") == 60


def test_an_address_is_repeated_when_it_differs():
    shown, _ = run("git-log", commits(2) + commits(1, "dev <other@example.com>"), may_cut=False)
    titles = [line for line in shown if line.startswith("commit ")]
    assert ["<dev@" in titles[0], "<" in titles[1], "<other@" in titles[2]] == [True, False, True]


def test_what_a_server_or_a_hook_says_stays():
    raw = ["remote: error: GH006: Protected branch", "hint: The 'pre-push' hook was ignored."]
    assert run(chatter, ["remote: Counting objects: 100% (3/3), done.", *raw])[0] == raw


def test_lint_staged_keeps_the_backup_and_the_task_that_never_ended():
    raw = ["[COMPLETED] Backed up original state in git stash (1a2b3c4)", "[STARTED] eslint"]
    assert run(lint_staged, ["[STARTED] Backing up original state...", *raw])[0] == raw


def test_worktrees_keep_their_commit_and_branch():
    raw = [f"/home/dev/worktrees/{name}    1a2b3c4 [fix-{name}]" for name in "abc"]
    assert run("git-branch", raw, "git worktree list")[0] == [
        "/home/dev/worktrees/: a 1a2b3c4 [fix-a], b 1a2b3c4 [fix-b], c 1a2b3c4 [fix-c]"
    ]


def test_status_keeps_a_leading_space_in_a_name():
    raw = ["Changes to be committed:", "\tnew file:    lead.txt"]
    assert run(status, raw)[0][1] == 'new file: " lead.txt"'


def test_untracked_files_in_columns_are_not_one_name():
    raw = ["Untracked files:", "\ta.txt  longer.txt c.txt"]
    assert run(status, raw, "git status")[0] == raw


def test_a_rename_deep_in_folders():
    deep = "a/" * 200_000
    raw = ["Changes to be committed:", f"\trenamed:    {deep}x/{deep}f -> {deep}y/{deep}f"]
    assert run(status, raw)[0][1] == f"renamed: {deep}{{x => y}}/{deep}f"


def test_a_graph_is_no_part_of_a_name():
    raw = ["|  a.py | 2 +-", "|  b.py | 1 +"]
    assert run(stat, raw, "git log --graph --stat")[0] == raw


def test_numbers_in_a_format_of_the_users_own_are_no_line_counts():
    raw = ["1700000000\t1700000005\tFix it"]
    assert run(stat, raw, "git log --format=%at%x09%ct%x09%s")[0] == raw
    assert run(stat, ["3\t1\ta.py"], "git log --numstat")[0] == ["a.py +3 -1"]


def test_a_pull_names_each_file_once():
    raw = [
        *(" .../new.py | 2 ++", " old.sh | 1 -", " {a => b}/c.py | 0", " 3 files changed"),
        *(" create mode 100644 lib/new.py", " delete mode 100755 old.sh"),
        " rename {a => b}/c.py (100%)",
    ]
    assert run(stat, raw, "git pull")[0] == [
        "lib/new.py +2 (new), old.sh -1 (deleted mode 100755)",
        "{a => b}/c.py 0 (100%)",
        " 3 files changed",
    ]


def test_a_shortened_name_that_two_files_share_is_not_guessed():
    raw = [" .../x.py | 1 +", " .../x.py | 2 ++", " 2 files changed", " create mode 100644 a/x.py"]
    assert run(stat, raw, "git pull")[0] == [".../x.py +1, .../x.py +2", raw[2], "create: a/x.py"]


def test_a_reversed_log_loses_its_oldest_commits():
    shown, _ = run("git-log", commits(100), "git log --reverse", budget=500)
    kept = sum(line.startswith("commit ") for line in shown)
    assert shown[0] == f"[{100 - kept} more commits left out]"
    assert " Subject 99" in shown


def test_the_fuller_format_keeps_both_people_and_dates():
    raw = [
        *("commit " + "a" * 40, "Author:     Ada <a@x>", "AuthorDate: Sun Mar 3 2024"),
        *("Commit:     Bo <b@x>", "CommitDate: Mon Mar 4 2024", "", "    Subject"),
    ]
    assert run("git-log", raw, "git log")[0] == [
        "commit aaaaaaaaaaaa Ada <a@x>, Mar 3 2024; committed by Bo <b@x>, Mar 4 2024",
        " Subject",
    ]


def test_trailers_keep_their_order():
    trailers = [f"Acked-by: {number}" for number in range(5)]
    raw = commits(1)[:-1] + [f"    {trailer}" for trailer in trailers]
    assert run("git-log", raw, "git show")[0][-5:] == [f" {trailer}" for trailer in trailers]


@pytest.mark.parametrize(
    ("printed", "about"),
    [
        ("(Ada (v 2) 2024-03-03 09:14:00 +0100 ", " Ada (v 2) 2024-03-03 09:14:00 +0100"),
        ("old.py (<ada@x> 2024-03-03  ", " old.py <ada@x> 2024-03-03"),
        ("(Ada 2 hours ago   ", " Ada 2 hours ago"),
        (" ", ""),
    ],
)
def test_blame_describes_a_commit_once_in_any_format(printed, about):
    raw = [f"1a2b3c4d {printed}{number})   f(a, 1) " for number in (7, 8)]
    shown = [f"1a2b3c4d{about}", "7)   f(a, 1) ", "8)   f(a, 1) "]
    assert run("git-blame", raw, "git blame", may_cut=False)[0] == shown


def test_blame_cuts_times_of_day_unless_they_were_asked_for():
    raw = ["1a2b3c4d (Ada 2024-03-03 09:14:00 +0100 1) x"]
    cut = ["1a2b3c4d Ada 2024-03-03", "1) x", "[times of day of 1 commit left out]"]
    assert run("git-blame", raw, "git blame") == (cut, True)
    assert "09:14:00" in run("git-blame", raw, "git blame --date=iso")[0][0]


def test_blame_beside_a_log_is_not_cut_as_commits():
    lines = [f"{n:08x} (Ada 2024-03-03 09:14:00 +0100 {n}) value = {n}" for n in range(1, 400)]
    shown = compact("\n".join(["1a2b3c4 Subject", *lines]), "git log --oneline f; git blame f")
    assert "399) value = 399" in shown


def test_refs_and_a_dropped_stash_lose_only_padding_and_spare_digits():
    raw = [" * branch            main       -> FETCH_HEAD", f"Dropped stash@{{0}} ({'ab' * 20})"]
    assert run(chatter, raw)[0] == [
        " * branch main -> FETCH_HEAD",
        "Dropped stash@{0} (abababababab)",
    ]


def test_advice_on_a_guessed_identity_keeps_its_first_sentence():
    fact = "Your name and email address were configured automatically"
    raw = [f"{fact} based", "on your username.", "", "    git commit --amend --reset-author", "x"]
    assert run(chatter, raw)[0] == [f"{fact} based on your username.", "x"]
