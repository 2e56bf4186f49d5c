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
        "diff-folders",
        "vcs.folders_differ",
        "diff -rq: the two folders named once",
        programs=("diff",),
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
    Row(
        "git-log",
        "vcs.log",
        "git log and git show: one header line a commit",
        programs=("git log", "git show"),
        needles=("\nAuthor: ",),
        budget="log",
    ),
    Row(
        "git-stat",
        "vcs.stat",
        "Git's lists of changed files, with each folder said once",
        programs=("git diff", "git show", "git log", "git stash", "git commit", "git pull"),
        needles=(" files changed", "\n create mode ", "\n delete mode "),
        budget="listing",
    ),
    Row(
        "git-blame",
        "vcs.blame",
        "git blame: each commit described once",
        programs=("git blame",),
    ),
    Row(
        "git-branch",
        "vcs.branch",
        "git branch and git worktree list: names side by side",
        programs=("git branch", "git worktree list"),
        budget="listing",
    ),
    Row(
        "git-chatter",
        "vcs.chatter",
        "git push, pull, fetch, clone and rebase, without progress and advice",
        # Not merge, rebase or cherry-pick: captured, they could not open an editor.
        programs=("git push", "git pull", "git fetch", "git clone", "git checkout", "git switch"),
        needles=(
            *("\nremote: ", "\nEnumerating objects: ", "\nhint: ", "\n * [new "),
            "\nwarning: in the working copy of ",
        ),
    ),
    Row(
        "lint-staged",
        "vcs.lint_staged",
        "lint-staged: the commands that ran, and failures",
        needles=("\n[STARTED] ", "\n[COMPLETED] "),
    ),
)
