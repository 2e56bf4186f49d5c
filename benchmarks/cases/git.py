"""Git. A diff that can be read whole must keep each changed line, and a huge one each file."""

from benchmarks.cases.case import Case, each
from benchmarks.facts import exact, path, says, together
from benchmarks.samples import shop

_FILES = each(r"^diff --git a/(\S+)", path)
_CHANGES = each(r"^[-+](?![-+]{2} )(.*\w.*)$", exact)
_WORK = ("cart.py", "rates.py", "Makefile", "coupons.py", "notes.md")
_COMMITS = (each(r"^(?:commit )?([0-9a-f]{7})", exact), each(r"(Add the tax rate of \w+)"))
_CONFLICT = together(says("cart.py"), says("conflict", "conflicts", "both modified", "UU"))
_BLAME = each(r'^([0-9a-f]{7})\w* \((\S+) .*"(\w+)"', lambda *parts: together(*map(exact, parts)))

_CLEAN = [shop.build]
_WORKING = [shop.build, shop.start_work]
_COMMITTED = [shop.build, shop.commit_work]

CASES = [
    Case("status-clean", "git status", _CLEAN, ["main", says("clean", "nothing to commit")]),
    Case("status", "git status", _WORKING, ["main", *_WORK]),
    Case(
        "status-many",
        "git status",
        [shop.build, shop.rename_everywhere],
        ["main", each(r"modified: +(\S+)", path)],
    ),
    Case("status-conflict", "git status", [shop.build, shop.enter_conflict], ["main", _CONFLICT]),
    Case("diff-small", "git diff", [shop.build, shop.break_cart], [_FILES, _CHANGES]),
    Case("diff-medium", "git diff", [shop.build, shop.edit_one_package], [_FILES, _CHANGES]),
    Case("diff-large", "git diff", [shop.build, shop.rename_everywhere], [_FILES, "InvalidValue"]),
    Case(
        "diff-stat",
        "git diff --stat",
        [shop.build, shop.rename_everywhere],
        [each(r"^ (\S+) +\|", path)],
    ),
    Case(
        "diff-conflict",
        "git diff",
        [shop.build, shop.enter_conflict],
        ["cart.py", exact("FROM = 4000"), exact("FROM = 6000"), exact("<<<<<<<")],
    ),
    Case("log", "git log -n 10", _CLEAN, [*_COMMITS, each(r"^Author: (\S+)")]),
    Case("log-oneline", "git log --oneline -20", _CLEAN, _COMMITS),
    Case("log-patch", "git log -p -3", _CLEAN, [*_COMMITS, _FILES, _CHANGES]),
    Case(
        "show",
        "git show HEAD",
        _COMMITTED,
        [_COMMITS[0], "Prepare coupons", "Free shipping now needs more than 50", _FILES, _CHANGES],
    ),
    Case("blame", "git blame src/shop/rates.py", _CLEAN, [_BLAME]),
    Case("branch", "git branch -a", _CLEAN, ["main", *shop.BRANCHES]),
    Case(
        "commit",
        "git commit -m 'Prepare coupons'",
        [shop.build, shop.stage_work],
        [each(r"^\[main (\w{7})", exact)],
    ),
    Case("push", "git push", _COMMITTED, ["main"]),
    Case("push-rejected", "git push", [shop.build, shop.diverge], ["rejected", "main"], fails=True),
    Case(
        "pull",
        "git pull",
        [shop.build, shop.fall_behind],
        [says("5 files", "files changed")],
    ),
    Case("stash", "git stash", _WORKING, [says("saved", "stashed")]),
    Case(
        "merge-conflict",
        "git merge feature/coupons",
        [shop.build, shop.prepare_conflict],
        [_CONFLICT],
        fails=True,
    ),
    Case(
        "chain-review",
        "git status && git diff && git log --oneline -5",
        _WORKING,
        [*_WORK, _CHANGES, *_COMMITS],
    ),
    Case(
        "pipe-diff",
        "git diff | head -80",
        [shop.build, shop.edit_one_package],
        [_FILES, _CHANGES],
    ),
]
