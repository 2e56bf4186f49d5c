"""`git log` and the top of `git show`: a line for each commit, then its message."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span, counted, left_out
from cavefilter.filters.vcs import stat

_COMMIT = re.compile(r"commit ([0-9a-f]{7,64})( \(.*\))?")
_ONELINE = re.compile(r"[0-9a-f]{7,40} \S")
_WEEKDAY = re.compile(r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? ")
_TRAILER = re.compile(
    r"(?:[A-Z][a-z]+(?:-[A-Za-z]+)*-(?:[Bb]y|Id|Checkpoint|Session)): \S|🤖 Generated with "
)
# The agent said how many commits it wants.
_LIMIT = re.compile(r"-n?\d+|-n|--max-count.*|--since.*|--after.*|.*\w\.\..*|\.\.\w.*")
# Long enough to be unique in the largest repositories.
_HASH_LENGTH = 12
# Beyond this the client shows only a preview, so even commits that were asked for are cut.
_MOST_CHARACTERS = 28_000


class _Commit:
    __slots__ = ("body", "end", "files", "files_cut", "start", "title", "trailers")

    def __init__(self, start: int, end: int, title: str) -> None:
        self.start = start
        self.end = end
        self.title = title
        self.body: list[str] = []
        self.trailers: list[str] = []
        self.files: list[str] = []
        self.files_cut = False


def compact(output: Output) -> list[Span]:
    lines, index = output.lines, 0
    runs: list[list[_Commit]] = []
    authors: dict[str, str] = {}
    while index < len(lines):
        commit = _full(output, index, authors) or _oneline(output, index)
        if commit and runs and runs[-1][-1].end == index:
            runs[-1].append(commit)
        elif commit:
            runs.append([commit])
        index = commit.end if commit else index + 1
    spans = (_span(output, commits) for commits in runs)
    return [span for span in spans if span.lines != lines[span.start : span.end]]


def _oneline(output: Output, index: int) -> _Commit | None:
    if output.ran("git", "log") and _ONELINE.match(output.lines[index]):
        return _Commit(index, index + 1, output.lines[index])
    return None


def _full(output: Output, start: int, authors: dict[str, str]) -> _Commit | None:
    lines = output.lines
    if not (match := _COMMIT.fullmatch(lines[start])):
        return None
    fields = [line.partition(" ") for line in lines[start + 1 : start + 4]]
    merge = f" (merge of {fields.pop(0)[2]})" if fields and fields[0][0] == "Merge:" else ""
    if [field[0] for field in fields[:2]] != ["Author:", "Date:"]:
        return None
    author, date = (field[2].strip() for field in fields[:2])
    name = author.partition(" <")[0]
    # An address is given once, and again whenever the name comes with another.
    known, authors[name] = authors.get(name), author
    if known == author:
        author = name
    whole_hash = any("--no-abbrev" in word for argv in output.commands for word in argv)
    sha = match[1] if whole_hash else match[1][:_HASH_LENGTH]
    title = f"commit {sha}{match[2] or ''}{merge} {author}, {_WEEKDAY.sub('', date)}"
    commit = _Commit(start, start + 3 + bool(merge), title)
    _read_message(lines, commit)
    _read_files(output, commit)
    return commit


def _read_message(lines: list[str], commit: _Commit) -> None:
    message = []
    index = commit.end + (lines[commit.end : commit.end + 1] == [""])
    while index < len(lines) and lines[index].startswith("    "):
        if lines[index].strip():
            message.append(" " + lines[index][4:])
        index += 1
    while len(message) > 1 and _TRAILER.match(message[-1], 1):
        commit.trailers.insert(0, message.pop())
    commit.body = message
    commit.end = index + (lines[index : index + 1] == [""])


def _read_files(output: Output, commit: _Commit) -> None:
    lines, end = output.lines, commit.end
    while end < len(lines) and stat.is_file_line(lines[end]):
        end += 1
    if end == commit.end:
        return
    commit.files = lines[commit.end : end]
    part = Output(commit.files[:], [("git",)], may_cut=output.may_cut, budget=output.budget)
    for span in reversed(stat.compact(part)):
        commit.files[span.start : span.end] = span.lines
        commit.files_cut |= span.cut
    commit.end = end + (lines[end : end + 1] == [""])


def _span(output: Output, commits: list[_Commit]) -> Span:
    span = Span(commits[0].start, commits[-1].end, [], any(commit.files_cut for commit in commits))
    words = [word for argv in output.ran("git") for word in argv]
    if not output.may_cut or len(commits) < 3 or any(word.startswith("--grep") for word in words):
        for commit in commits:
            span.lines += [commit.title, *commit.body, *commit.trailers, *commit.files]
        return span
    blocks = [[commit.title, *commit.body, *commit.files] for commit in commits]
    kept = len(commits)
    asked = output.ran("head") or output.ran("tail") or any(map(_LIMIT.fullmatch, words))
    size = sum(len(line) + 1 for line in output.lines[span.start : span.end])
    if (not asked or size > _MOST_CHARACTERS) and not output.fits(_joined(blocks)):
        blocks = [_brief(commit) for commit in commits]
        while kept > 1 and not output.fits(_joined(blocks[:kept])):
            kept = kept * 9 // 10
        span.cut = True
    span.lines = _joined(blocks[:kept])
    if trailers := sum(len(commit.trailers) for commit in commits[:kept]):
        span.lines.append(left_out(counted(trailers, "trailer line")))
        span.cut = True
    if kept < len(commits):
        span.lines.append(left_out(counted(len(commits) - kept, "more commit")))
    return span


def _joined(blocks: list[list[str]]) -> list[str]:
    return [line for block in blocks for line in block]


def _brief(commit: _Commit) -> list[str]:
    body = commit.body
    if len(body) > 2:
        body = [body[0], " " + left_out(counted(len(body) - 1, "line"))]
    return [commit.title, *body, *commit.files]
