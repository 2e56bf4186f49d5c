"""Separates the wrapper's own flags from the command that it runs."""

from __future__ import annotations

import os

from cavefilter.base.subcommands import NO_COMPACT

_DIFF_VERBS = frozenset(
    {"diff", "diff-files", "diff-index", "diff-tree", "format-patch", "log", "range-diff", "show"}
)
_DIFF_PROGRAMS = frozenset({"gh", "git", "glab", "hg", "jj", "svn"})
# After these, `--no-compact` is the option's value.
_TAKES_TEXT = frozenset(
    {"-C", "-G", "-I", "-S", "-c", "-e", "-x", "--author", "--grep", "--label", "--message"}
)


def split(args: list[str]) -> tuple[list[str], bool]:
    """The command in `[--no-compact] [--] CMD ARGS`, and whether to compact its output."""
    start = 0
    while args[start : start + 1] == [NO_COMPACT]:
        start += 1
    compact = start == 0
    argv = args[start + 1 :] if args[start : start + 1] == ["--"] else args[start:]
    if NO_COMPACT in argv[1:] and _prints_diff(argv):
        kept = [word for index, word in enumerate(argv) if not _is_our_flag(argv, index)]
        return kept, compact and kept == argv
    return argv, compact


def _prints_diff(argv: list[str]) -> bool:
    program = os.path.basename(argv[0]).removesuffix(".exe")
    if program not in _DIFF_PROGRAMS:
        return program == "diff"
    pairs = zip(argv, argv[1:], strict=False)  # noqa: RUF007
    words = [word for before, word in pairs if word[:1] != "-" and before not in _TAKES_TEXT]
    verbs = words[1:2] if words[:1] in (["stash"], ["pr"], ["mr"]) else words[:1]
    return not _DIFF_VERBS.isdisjoint(verbs)


def _is_our_flag(argv: list[str], index: int) -> bool:
    if argv[index] != NO_COMPACT or argv[index - 1] in _TAKES_TEXT:
        return False
    # A marker's hint puts the flag last, even after `-- PATH`.
    return index == len(argv) - 1 or "--" not in argv[:index]
