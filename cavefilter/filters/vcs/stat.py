"""Shortens lists of changed files: git's --stat, --numstat, --name-status and summary; diff -rq.

cart.py | 3 ++-               ->  cart.py +2 -1, tax.py +2
tax.py  | 2 ++

Files old/a and new/a differ  ->  Files in old/ and new/ differ: a b c
Files old/b and new/b differ
Files old/c and new/c differ
"""

import re
from itertools import chain

from cavefilter.filters.base import Output, Span, grouped, recognised, runs
from cavefilter.filters.paths import (
    Entry,
    labelled,
    labelled_within_budget,
    listed,
    shared_tail,
    unquoted,
)

_STAT = re.compile(
    r" ?([^\s|](?:[^|]*[^| ])?) ++\| ++(?:(\d{1,9})(?: (\+*+-*+))?|(Bin(?: \d+ -> \d+ bytes)?))"
)
_NUMSTAT = re.compile(r"(\d+|-)\t(\d+|-)\t([^\t]+)")
_NAME_STATUS = re.compile(r"([ADMTU])\t([^\t]+)")
_COPY_STATUS = re.compile(r"[RC]\d{3}\t[^\t]+\t[^\t]+")
_CREATED = re.compile(r" (create|delete) mode ([0-7]{6}) (.+)")
_RENAMED = re.compile(r" rename (.+) \((\d+%)\)")
_TOTAL = re.compile(r" ?\d+ files? changed(?:, \d+ insertions?\(\+\))?(?:, \d+ deletions?\(-\))?")
_BAR_WIDTH = 5
_LONGEST_LINE = 600


def compact(output: Output) -> list[Span]:
    spans: list[Span] = []
    for kind, start, end in runs(map(_kind, output.lines)):
        span, lines = Span(start, end, []), output.lines[start:end]
        if not _is_by_git(output, kind, span.end) or (spans and span.start < spans[-1].end):
            continue
        if kind in ("summary", "status"):
            _add_by_change(output, span, lines)
        elif kind == "numstat":
            _add_counts(output, span, list(map(_numstat_entry, lines)))
        else:
            _add_diffstat(output, span, list(map(_stat_entry, lines)))
        spans.append(span)
    return spans


def _is_by_git(output: Output, kind: str, end: int) -> bool:
    """Tables of other tools have bars and tabs too, and so may a format of the user's own."""
    if kind == "numstat":
        return "--numstat" in output.words("git")
    return kind == "summary" or bool(kind and (output.ran("git") or _has_total(output, end)))


def _has_total(output: Output, index: int) -> bool:
    return any(map(_TOTAL.fullmatch, output.lines[index : index + 1]))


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
    return "status" if _NAME_STATUS.fullmatch(line) or _COPY_STATUS.fullmatch(line) else ""


def _add_diffstat(output: Output, span: Span, entries: list[Entry]) -> None:
    """A summary below the total names files again, as after a pull. It becomes their notes."""
    lines, total = output.lines, span.end
    end = total + 1
    while _has_total(output, total) and end < len(lines) and _kind(lines[end]) == "summary":
        end += 1
    places = grouped((path, at) for at, (path, _) in enumerate(entries))
    # Git shortens a long path from its start.
    lengths = sorted({len(path) - 3 for path in places if path.startswith("...")}, reverse=True)
    others = []
    for line in lines[total + 1 : end]:
        path, change = _change(line)
        names = chain([path], (f"...{path[-length:]}" for length in lengths if length < len(path)))
        found = next((places[name] for name in names if name in places), [])
        if len(found) == 1:
            at = found.pop()
            entries[at] = path, f"{entries[at][1]} ({change})"
        else:
            others.append(line)
    _add_counts(output, span, entries)
    if end > total + 1:
        span.lines.append(lines[total])
        _add_by_change(output, span, others)
        span.end = end


def _change(line: str) -> tuple[str, str]:
    """The path in a line of the summary, and what became of it."""
    if match := _CREATED.fullmatch(line):
        return match[3], ("new" if match[1] == "create" else "deleted") + _mode(match[2])
    if match := _RENAMED.fullmatch(line):
        return match[1], match[2]
    return "", ""


def _mode(mode: str) -> str:
    return "" if mode == "100644" else f" mode {mode}"


def _add_counts(output: Output, span: Span, entries: list[Entry]) -> None:
    # `a/{b => c}/d` is no path, and cannot be split at its slashes.
    renames = [f"{path} {note}" for path, note in entries if " => " in path]
    entries = [(unquoted(path), note) for path, note in entries if " => " not in path]
    shown = listed(output, span.start, span.end, entries, keep_order=output.ran_any("sort"))
    span.lines, span.cut = shown.lines + renames, shown.cut


def _stat_entry(line: str) -> Entry:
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


def _numstat_entry(line: str) -> Entry:
    added, removed, path = line.split("\t")
    return path, "Bin" if added == "-" else f"+{added} -{removed}"


def _add_by_change(output: Output, span: Span, lines: list[str]) -> None:
    changes: dict[str, list[str]] = {}
    others = []
    for line in lines:
        if match := _NAME_STATUS.fullmatch(line):
            changes.setdefault(match[1], []).append(unquoted(match[2]))
        elif match := _CREATED.fullmatch(line):
            changes.setdefault(f"{match[1]}{_mode(match[2])}:", []).append(unquoted(match[3]))
        elif match := _RENAMED.fullmatch(line):
            note = "" if match[2] == "100%" else f" ({match[2]})"
            others.append(f"rename {match[1]}{note}")
        else:
            others.append(line.removeprefix(" "))
    for label, paths in changes.items():
        labelled_within_budget(label, paths, output, span)
    span.lines += others


def folders(output: Output) -> list[Span]:
    """`diff -rq`, with its two folders named once."""
    spans = []
    for start, end, entries in recognised(map(_difference, output.lines)):
        if len(entries) > 2:
            groups = grouped(entries).items()
            lines = [line for label, paths in groups for line in labelled(label, paths)]
            spans.append(Span(start, end, lines))
    return spans


def _difference(line: str) -> tuple[str, str] | None:
    if match := re.fullmatch(r"Only in ([^:]+): ([^/]+)", line):
        return "Only on one side:", f"{match[1].removesuffix('/')}/{match[2]}"
    if not (match := re.fullmatch(r"Files (\S+) and (\S+) differ", line)):
        return None
    old, new = match[1].split("/"), match[2].split("/")
    if not (shared := shared_tail(old, new)):
        return None
    label = f"Files in {'/'.join(old[:-shared])}/ and {'/'.join(new[:-shared])}/ differ:"
    return label, "/".join(old[-shared:])
