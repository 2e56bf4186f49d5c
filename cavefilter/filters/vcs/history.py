"""Describes each commit of `git log`, `git show` and `git blame` once, on one line.

commit 1a2b3c4                        ->  commit 1a2b3c4 Ada <ada@a.example>, Mar 2 2026
Author: Ada <ada@a.example>                Add the tax
Date:   Mon Mar 2 2026

    Add the tax

1a2b3c4 (Ada 2026-03-02 1) import os  ->  1a2b3c4 Ada 2026-03-02
1a2b3c4 (Ada 2026-03-02 2) import re      1) import os
                                          2) import re
"""

import re

from cavefilter.filters.base import Output, Span, counted, left_out
from cavefilter.filters.budget import most_that_fit, size_of
from cavefilter.filters.vcs import HASH_LENGTH, stat

_COMMIT = re.compile(r"commit ([0-9a-f]{7,64})( \(.*\))?")
_ONELINE = re.compile(r"[0-9a-f]{7,40} \S")
_WEEKDAY = re.compile(r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? ")
_TRAILER = re.compile(
    r"(?:[A-Z][a-z]+(?:-[A-Za-z]+)*-(?:[Bb]y|Id|Checkpoint|Session)): \S|🤖 Generated with "
)
# The agent said how many commits it wants.
_LIMIT = re.compile(r"-n?\d+|-n|--max-count.*|--since.*|--after.*|.*\w\.\..*|\.\.\w.*")
# Of the formats short, medium, full and fuller.
_FIELDS = ("Merge", "Author", "Date", "AuthorDate", "Commit", "CommitDate")
_HASH_FLAGS = ("--no-abbrev", "--abbrev=")
# Beyond this the client shows only a preview, so even commits that were asked for are cut.
_MOST_CHARACTERS = 28_000

_BLAMED = r"(?P<commit>[\^*?]{0,2}[0-9a-f]{7,64}) "
_NUMBER = r"(?P<number>\d{1,9})\)(?: |$)"
# Tried first, as the date tells where an author's name ends even if it holds brackets.
_BLAME = (
    rf"{_BLAMED}(?P<about>[^(]{{0,300}}+\(.{{1,100}}? \d{{4}}-\d\d-\d\d)"
    rf"(?P<time> \d\d:\d\d:\d\d [-+]\d{{4}})? ++{_NUMBER}"
)
# Other formats of date, and -s, which prints no author.
_OTHER_BLAME = (
    rf"{_BLAMED}(?P<about>(?:\S{{1,300}}+ ++)?(?:\([^()]{{1,150}}? )?)(?P<time>) *+{_NUMBER}"
)


class _Commit:
    def __init__(self, start: int, end: int, title: str) -> None:
        self.start = start
        self.end = end
        self.title = title
        self.body: list[str] = []
        self.trailers: list[str] = []
        self.files: list[str] = []
        self.files_cut = False


def log(output: Output) -> list[Span]:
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
    fields: dict[str, str] = {}
    for line in lines[start + 1 : start + 1 + len(_FIELDS)]:
        name, _, value = line.partition(": ")
        if name not in _FIELDS or name in fields:
            break
        fields[name] = value.strip()
    if "Author" not in fields:
        return None
    asked = any(word.startswith(_HASH_FLAGS) for word in output.words("git"))
    title = f"commit {match[1] if asked else match[1][:HASH_LENGTH]}{match[2] or ''}"
    if "Merge" in fields:
        title += f" (merge of {fields['Merge']})"
    title += " " + _signed(
        fields["Author"], fields.get("Date") or fields.get("AuthorDate"), authors
    )
    if "Commit" in fields:
        title += f"; committed by {_signed(fields['Commit'], fields.get('CommitDate'), authors)}"
    commit = _Commit(start, start + 1 + len(fields), title)
    _read_message(lines, commit)
    _read_files(output, commit)
    return commit


def _signed(person: str, date: str | None, known: dict[str, str]) -> str:
    """An address is given once, and again whenever the name comes with another."""
    name = person.partition(" <")[0]
    who = name if known.get(name) == person else person
    known[name] = person
    return f"{who}, {_WEEKDAY.sub('', date)}" if date else who


def _read_message(lines: list[str], commit: _Commit) -> None:
    message = []
    index = commit.end + (lines[commit.end : commit.end + 1] == [""])
    while index < len(lines) and lines[index].startswith("    "):
        if lines[index].strip():
            message.append(" " + lines[index][4:])
        index += 1
    while len(message) > 1 and _TRAILER.match(message[-1], 1):
        commit.trailers.append(message.pop())
    commit.trailers.reverse()
    commit.body = message
    commit.end = index + (lines[index : index + 1] == [""])


def _read_files(output: Output, commit: _Commit) -> None:
    lines, end = output.lines, commit.end
    while end < len(lines) and stat.is_file_line(lines[end]):
        end += 1
    if end == commit.end:
        return
    commit.files = lines[commit.end : end]
    commands = output.ran("git") or [("git",)]
    part = Output(commit.files[:], commands, may_cut=output.may_cut, budget=output.budget)
    for span in reversed(stat.compact(part)):
        commit.files[span.start : span.end] = span.lines
        commit.files_cut |= span.cut
    commit.end = end + (lines[end : end + 1] == [""])


def _span(output: Output, commits: list[_Commit]) -> Span:
    span = Span(commits[0].start, commits[-1].end, [], any(commit.files_cut for commit in commits))
    words = output.words("git")
    if not output.may_cut or len(commits) < 3 or any(word.startswith("--grep") for word in words):
        for commit in commits:
            span.lines += [commit.title, *commit.body, *commit.trailers, *commit.files]
        return span
    blocks = [[commit.title, *commit.body, *commit.files] for commit in commits]
    # The newest commits stay, whichever end they are at.
    step = -1 if "--reverse" in words else 1
    kept = len(commits)
    asked = output.ran_any("head", "tail") or any(map(_LIMIT.fullmatch, words))
    size = size_of(output.lines[span.start : span.end])
    if (not asked or size > _MOST_CHARACTERS) and not output.fits(_joined(blocks)):
        blocks = [_brief(commit) for commit in commits]
        newest = blocks[::step]
        kept = max(most_that_fit(kept, lambda count: _joined(newest[:count]), output.max_size), 1)
        span.cut = True
    span.lines = _joined(blocks[::step][:kept][::step])
    if trailers := sum(len(commit.trailers) for commit in commits[::step][:kept]):
        span.note_cut(counted(trailers, "trailer line"))
    if kept < len(commits):
        marker = left_out(counted(len(commits) - kept, "more commit"))
        span.lines.insert(len(span.lines) if step > 0 else 0, marker)
    return span


def _joined(blocks: list[list[str]]) -> list[str]:
    return [line for block in blocks for line in block]


def _brief(commit: _Commit) -> list[str]:
    body = commit.body
    if len(body) > 2:
        body = [body[0], " " + left_out(counted(len(body) - 1, "line"))]
    return [commit.title, *body, *commit.files]


def blame(output: Output) -> list[Span]:
    asked_for_times = any(word.startswith("--date") for word in output.words())
    keeps_times = asked_for_times or not output.may_cut
    spans: list[Span] = []
    described: set[str] = set()
    previous = ""
    times_cut: set[str] = set()
    for index, line in enumerate(output.lines):
        if not (match := re.match(_BLAME, line) or re.match(_OTHER_BLAME, line)):
            continue
        if not spans or spans[-1].end != index:
            spans.append(Span(index, index, []))
            previous = ""
        span = spans[-1]
        about = " ".join([match["commit"], *match["about"].replace("(", " ", 1).split()])
        if about not in described:
            described.add(about)
            time = match["time"] or ""
            span.lines.append(about + time * keeps_times)
            if time and not keeps_times:
                times_cut.add(match["commit"])
        elif about != previous:
            span.lines.append(match["commit"])
        previous = about
        span.lines.append(f"{match['number']}) {line[match.end() :]}")
        span.end = index + 1
    if times_cut:
        spans[-1].note_cut(f"times of day of {counted(len(times_cut), 'commit')}")
    return spans
