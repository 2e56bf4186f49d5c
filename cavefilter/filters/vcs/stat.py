"""Git's lists of changed files: --stat, --numstat, --name-status and the summary of a commit."""

from __future__ import annotations

import re
from itertools import groupby

from cavefilter.filters.base import Output, Span
from cavefilter.filters.paths import labelled_within_budget, overview, tree, unquoted

_STAT = re.compile(
    r" ?(\S(?:[^|]*[^| ])?) ++\| ++(?:(\d{1,9})(?: (\+*+-*+))?|(Bin(?: \d+ -> \d+ bytes)?))"
)
_NUMSTAT = re.compile(r"(\d+|-)\t(\d+|-)\t([^\t]+)")
_NAME_STATUS = re.compile(r"([ADMTU])\t([^\t]+)")
_CREATED = re.compile(r" (create|delete) mode ([0-7]{6}) (.+)")
_RENAMED = re.compile(r" rename (.+ => .+) \((\d+%)\)")
_TOTAL = re.compile(r" ?\d+ files? changed(?:, \d+ insertions?\(\+\))?(?:, \d+ deletions?\(-\))?")
_BAR_WIDTH = 5
_LONGEST_LINE = 600


def compact(output: Output) -> list[Span]:
    spans, start = [], 0
    for kind, run in groupby(output.lines, key=_kind):
        lines = list(run)
        end = start + len(lines)
        # Tables of other tools have bars and tabs too.
        by_git = output.ran("git") or any(map(_TOTAL.fullmatch, output.lines[end : end + 1]))
        if kind == "summary" or (kind and by_git):
            spans.append(Span(start, end, []))
            add = _add_by_change if kind in ("summary", "status") else _add_counts
            add(output, spans[-1], lines)
        start = end
    return spans


def is_file_line(line: str) -> bool:
    return bool(_kind(line) or _TOTAL.fullmatch(line))


def _kind(line: str) -> str:
    if len(line) > _LONGEST_LINE:
        return ""
    if _CREATED.fullmatch(line) or _RENAMED.fullmatch(line) or line.startswith(" mode change "):
        return "summary"
    if (match := _STAT.fullmatch(line)) and (match[3] or match[4] or match[2] == "0"):
        # `git log --graph` puts its own lines in front.
        return "" if line.startswith(("* ", "/ ", "\\ ")) else "stat"
    if _NUMSTAT.fullmatch(line):
        return "numstat"
    return "status" if _NAME_STATUS.fullmatch(line) else ""


def _add_counts(output: Output, span: Span, lines: list[str]) -> None:
    entries = list(map(_stat_entry if _kind(lines[0]) == "stat" else _numstat_entry, lines))
    # `a/{b => c}/d` is no path, and cannot be split at its slashes.
    renames = [f"{path} {note}" for path, note in entries if " => " in path]
    entries = [(unquoted(path), note) for path, note in entries if " => " not in path]
    shown = tree(entries, keep_order=bool(output.ran("sort")))
    span.cut = output.may_cut and len(entries) > 1 and not output.fits(shown)
    if span.cut:
        shown = overview(entries, output.fits, keep_order=bool(output.ran("sort")))
    span.lines = shown + renames


def _stat_entry(line: str) -> tuple[str, str]:
    match = _STAT.fullmatch(line)
    assert match
    path, total, bar, binary = match.groups("")
    added, removed = bar.count("+"), bar.count("-")
    if not bar:
        return path, binary or total
    if not (added and removed):
        return path, bar[0] + total
    if len(bar) == int(total):
        return path, f"+{added} -{removed}"
    # Git scaled the bar, so it gives only the proportion.
    width = min(len(bar), _BAR_WIDTH)
    pluses = min(max(round(width * added / len(bar)), 1), width - 1)
    return path, f"{total} {'+' * pluses}{'-' * (width - pluses)}"


def _numstat_entry(line: str) -> tuple[str, str]:
    added, removed, path = line.split("\t")
    return path, "Bin" if added == "-" else f"+{added} -{removed}"


def _add_by_change(output: Output, span: Span, lines: list[str]) -> None:
    changes: dict[str, list[str]] = {}
    others = []
    for line in lines:
        if match := _NAME_STATUS.fullmatch(line):
            changes.setdefault(match[1], []).append(unquoted(match[2]))
        elif match := _CREATED.fullmatch(line):
            mode = "" if match[2] == "100644" else f" mode {match[2]}"
            changes.setdefault(f"{match[1]}{mode}:", []).append(unquoted(match[3]))
        elif match := _RENAMED.fullmatch(line):
            note = "" if match[2] == "100%" else f" ({match[2]})"
            others.append(f"rename {match[1]}{note}")
        else:
            others.append(line[1:])
    for label, paths in changes.items():
        labelled_within_budget(label, paths, output, span)
    span.lines += others
