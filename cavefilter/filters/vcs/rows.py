"""Filters for git and diffs."""

from cavefilter.filters.base import Row

ROWS: tuple[Row, ...] = (
    Row(
        "diff",
        "vcs.diff",
        "Unified diffs: one header line a file, changed lines exact, less context",
        programs=("git diff", "git show", "git log", "git stash", "gh pr diff", "diff"),
        needles=("\n@@ -", "\n@@@ -", "\ndiff --git "),
        budget="diff",
    ),
    Row(
        "git-status",
        "vcs.status",
        "git status: the state and the paths, without hints",
        programs=("git status",),
        needles=(
            *("\nOn branch ", "\nHEAD detached ", "\nChanges not staged for commit:"),
            *("\nChanges to be committed:", "\nUntracked files:", "\nUnmerged paths:"),
            *("\n M ", "\n?? ", "\nM  ", "\nA  ", "\nD  ", "\nR  "),
        ),
        budget="listing",
    ),
)
