"""A short account of an output of any size, in one pass and flat memory.

It holds the start, the failures and the end. Where no test failed, it also says what the middle
consists of: an index of a diff, counts by file, the kinds of line, or a sample.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

from cavefilter.base.files import decode, encode
from cavefilter.engine.filtering.excerpts import excerpts
from cavefilter.engine.filtering.failure_scan import (
    FailureScan,
    Match,
    is_no_pass,
    text_of,
)
from cavefilter.engine.filtering.line_groups import LineGroups, UnusualLines
from cavefilter.filters import failures
from cavefilter.filters.base import counted
from cavefilter.filters.budget import clip, first_lines, size_of
from cavefilter.filters.failures import Kind
from cavefilter.filters.prefixes import without_runner

_EDGE_BYTES = 16_384
_LINE_CHARS = 200
_GROUPS_KEPT = 50_000
# The room for an edge that is unlikely to tell anything.
_GLIMPSE = 120
_RETRIED_BYTES = 600
# turbo's `@shop/web:build: ` names no file.
_TASK = rb"[^\s:.]{1,250}+:[a-z][\w-]*+: "
# What the lines can be counted by: its name in the overview, its pattern, and the share of the
# first lines that must match.
_SHAPES = (
    ("lines by file", re.compile(rb"(?m)^(?!%s)([A-Za-z_./@~][^\s:]{0,250}+):.*+\n?" % _TASK), 0.6),
    ("lines by folder", re.compile(rb"(?m)^([^\s:]{0,250}/)(?!.*\s\d++$)[^\n/:]{1,250}+$"), 0.8),
)
_UNREMARKABLE = (Kind.PASS, Kind.STARTED, Kind.TALLY)
_HUNK_LINE = re.compile(r"(?!--- FAIL)[-+ ]")
_TELLING_LINE = re.compile(rb"\n[^\w\n]*+\w")
_COLOUR = re.compile(rb"\x1b\[[\d;]{0,64}m")

_FILE_HEADER = re.compile(
    rb'\n(?:diff --git (?:"?a/)?.{1,500} (?:"?b/)(.{1,500}?)"?|diff --(?:git|cc) (.{1,1000})'
    rb"|(?:diff -.{1,1000}\n)?--- .{1,600}\n\+\+\+ ([^\t\n]{1,500}+).{0,100}(?=\n@@ -))(?=\r?\n)"
)
_COMMIT = re.compile(rb"\ncommit [0-9a-f]{40}")


@dataclass(slots=True)
class _ChangedFile:
    path: bytes
    # Its first and last line in the diff.
    first: int
    last: int
    added: int = 0
    removed: int = 0
    in_hunks: bool = False


class _DiffIndex:
    """Where each file stands in a diff that is too long to show, and how much of it changed."""

    def __init__(self) -> None:
        self.entries: list[_ChangedFile] = []
        # Files beyond those that are kept.
        self.others = 0
        self._open: _ChangedFile | None = None
        self._lines = 0

    @staticmethod
    def suits(start: bytes) -> bool:
        """A diff may follow a status or a commit's message. One within a log is not the subject."""
        header = _FILE_HEADER.search(b"\n" + start)
        rest = start[header.start() :].split(b"\n") if header else []
        signs = (b" ", b"+", b"-", b"@", b"diff ", b"index ", b"commit ", b"Author", b"Date")
        return sum(line.startswith(signs) for line in rest) > start.count(b"\n") / 3

    def add(self, chunk: bytes) -> None:
        """`chunk` holds whole lines."""
        data, at = b"\n" + chunk, 0
        for header in _FILE_HEADER.finditer(data):
            entry = self._open
            self._extend(data[at : header.start()])
            at = header.start()
            # Git's own header is followed by the two names.
            if entry and not entry.in_hunks and header[3] and header[0].startswith(b"\n--- "):
                continue
            first = self._lines + 1
            self._open = _ChangedFile(header[1] or header[2] or header[3], first, first)
            if len(self.entries) < _GROUPS_KEPT:
                self.entries.append(self._open)
            else:
                self.others += 1
        self._extend(data[at:].removesuffix(b"\n"))

    def _extend(self, part: bytes) -> None:
        """Each line of `part` stands behind its line break."""
        if entry := self._open:
            own = _COMMIT.split(part, maxsplit=1)[0]
            entry.last += own.count(b"\n") - (entry.last > self._lines)
            if len(own) < len(part):
                self._open = None
            if not entry.in_hunks:
                _, hunk, own = own.partition(b"\n@@")
                entry.in_hunks = bool(hunk)
            entry.added += own.count(b"\n+")
            entry.removed += own.count(b"\n-")
        self._lines += part.count(b"\n")

    def by_file(self) -> list[str]:
        rows = [
            f"{each.first}-{each.last} {decode(each.path)}"
            + f" +{each.added}" * bool(each.added)
            + f" -{each.removed}" * bool(each.removed)
            for each in self.entries
        ]
        return ["[index by file; to read one, add `--lines A-B` to the recall below:]", *rows]


class _Reader:
    """Collects, chunk by chunk, everything that an overview may show."""

    def __init__(self) -> None:
        self.head = self.tail = b""
        self.lines = self.size = 0
        self.scan = FailureScan(self._judge)
        self.diff: _DiffIndex | None = None
        self.shape: tuple[str, re.Pattern[bytes]] | None = None
        self.groups: Counter[bytes] = Counter()
        self.ungrouped = 0
        self.samples: list[tuple[int, bytes]] = []
        self._unusual = UnusualLines()
        self._sample_gap = 1024

    def add(self, coloured: bytes) -> None:
        chunk = _COLOUR.sub(b"", coloured)
        if not self.size:
            start = chunk[: 4 * _EDGE_BYTES]
            self.head, self.shape = chunk[:_EDGE_BYTES], _shape_of(start)
            self.diff = _DiffIndex() if not self.shape and _DiffIndex.suits(start) else None
        self.tail = (self.tail + chunk[-_EDGE_BYTES:])[-_EDGE_BYTES:]
        self.scan.add(chunk)
        if self.diff:
            self.diff.add(chunk)
        elif self.shape:
            self._count(self.shape[1].findall(chunk))
        else:
            self._sample(chunk)
        self.lines += chunk.count(b"\n")
        self.size += len(coloured)
        if self._may_be_monotonous():
            self._unusual.add(chunk)
        else:
            self._unusual.held = None

    def line_groups(self) -> LineGroups:
        return LineGroups(self._unusual if self._may_be_monotonous() else UnusualLines())

    def has_failed_tests(self) -> bool:
        return not self.shape and any(t.test for t in self.scan.found.get(Kind.TEST, {}).values())

    def _may_be_monotonous(self) -> bool:
        # With one line a file, as from `sha256sum -c`, the lines are verdicts rather than hits.
        is_search = self.shape and (len(self.groups) + self.ungrouped) * 2 < self.lines
        return not (self.diff or is_search or Kind.CI in self.scan.found)

    def _judge(self, line: str) -> Match | None:
        """The lines of a diff or of a search are files' text, where any word may stand."""
        if self.diff and _HUNK_LINE.match(line):
            return None
        is_quoted = self.diff or (self.shape and self.shape[1].match(encode(line)))
        found = failures.match(line, failures.SURE if is_quoted else failures.POSSIBLE)
        return found if found and found[0].kind not in _UNREMARKABLE else None

    def _count(self, found: list[bytes]) -> None:
        known = found
        if len(self.groups) >= _GROUPS_KEPT:
            known = [name for name in found if name in self.groups]
        self.groups.update(known)
        self.ungrouped += len(found) - len(known)

    def _sample(self, chunk: bytes) -> None:
        """Evenly spaced lines; the spacing doubles as the output grows."""
        while (self.size + len(chunk)) // self._sample_gap > 64:
            self._sample_gap *= 2
            self.samples = self.samples[1::2]
        for at in range(-self.size % self._sample_gap, len(chunk), self._sample_gap):
            if telling := _TELLING_LINE.search(chunk, at, at + 1000):
                start = telling.start() + 1
                number = self.lines + chunk.count(b"\n", 0, start) + 1
                self.samples.append((number, chunk[start : start + 4 * _LINE_CHARS]))


def overview(
    chunks: Iterable[bytes], room: int, room_with_failures: int, failed: bool = False
) -> list[str]:
    """Return about `room` bytes, or up to `room_with_failures` for failures or a diff's index."""
    reader = _Reader()
    for chunk in _whole_lines(chunks):
        reader.add(chunk)
    reader.scan.finish()
    total = reader.lines + (not reader.tail.endswith(b"\n"))
    head, tail = _edges(reader, total, room)
    lines = [f"[overview of {counted(total, 'line')}, {reader.size:,} bytes]", *head]
    between = total - len(head) - len(tail)
    lines.append(
        f"[{counted(between, 'line')} left out]" if between > 0 else "[the middle is left out]"
    )
    ending = _retried(reader.scan) + (["[the end:]", *tail] if tail else [])
    groups = reader.line_groups()
    # Beside failed tests or a failed CI step, an account of the rest would be one of what passed.
    is_run = Kind.CI in reader.scan.found or reader.has_failed_tests()
    kinds = [] if is_run else groups.summary(room * 3 // 4)
    ending = ([] if is_run else groups.outliers(room // 5)) + ending
    spare = room_with_failures - size_of(lines + kinds + ending)
    found = excerpts(reader.scan, {*head, *tail}, groups.routine, spare, failed and not reader.diff)
    lines += found + kinds
    if reader.diff:
        lines += _changes(reader.diff, room - size_of(lines + ending), spare - size_of(found))
    elif reader.shape or not (kinds or is_run):
        spare = room - size_of(lines + ending)
        # Beside a failure, a sample of the rest is worth little.
        spare = min(spare, 1_000) if found else spare
        lines += _middle(reader, len(head), total - len(tail), spare)
    return lines + ending


def _retried(scan: FailureScan) -> list[str]:
    tests = [
        clip(each.bare.strip(), _LINE_CHARS) for each in scan.found.get(Kind.RETRIED, {}).values()
    ]
    heading = (
        f"[{counted(len(tests) + scan.dropped[Kind.RETRIED], 'line')} on tests that were retried:]"
    )
    return [heading, *first_lines(tests, _RETRIED_BYTES)] if tests else []


def _edges(reader: _Reader, total: int, room: int) -> tuple[list[str], list[str]]:
    head_room, tail_room = room // 5, room // 4
    if Kind.CI in reader.scan.found:
        # A CI job starts and ends with the runner's own business.
        head_room = tail_room = _GLIMPSE
    elif reader.diff:
        head_room, tail_room = room // 2, _GLIMPSE
    elif reader.scan.found:
        head_room = min(head_room, 4 * _GLIMPSE)
        tail_room = min(tail_room, 10 * _GLIMPSE)
    head = _take(map(_shown, reader.head.split(b"\n")[:total]), head_room)
    ending = reader.tail.removesuffix(b"\n").split(b"\n")[::-1][: max(total - len(head), 1)]
    tail = _take(map(_shown, ending), tail_room)
    if Kind.TEST in reader.scan.found or Kind.VERDICT in reader.scan.found:
        # What a run says before its first test and after its last is no list of passes.
        # A failure is shown among the excerpts, where it has its count.
        first = min(each.number for known in reader.scan.found.values() for each in known.values())
        head, tail = (list(takewhile(is_no_pass, edge)) for edge in (head[: first - 1], tail))
    if reader.diff:
        # Half a hunk would show what was removed without what replaced it.
        hunks = [at for at, line in enumerate(head) if line.startswith(("@@", "diff "))]
        head = head[: hunks[-1]] if len(hunks) > 2 else head
    return head if any(head) else [], tail[::-1]


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut at line ends unless a line is very long."""
    rest = b""
    for chunk in chunks:
        data = rest + chunk
        end = data.rfind(b"\n") + 1 or len(data)
        yield data[:end]
        rest = data[end:]
    if rest:
        yield rest


def _shape_of(start: bytes) -> tuple[str, re.Pattern[bytes]] | None:
    for title, pattern, share in _SHAPES:
        paths = [name for name in pattern.findall(start) if b"." in name or b"/" in name]
        if len(paths) >= share * (start.count(b"\n") + 1):
            return title, pattern
    return None


def _shown(raw: bytes) -> str:
    return without_runner(text_of(raw)).rstrip()


def _take(lines: Iterable[str], room: int) -> list[str]:
    """Return the first lines that fit, and at least one."""
    clipped = [clip(line, _LINE_CHARS) for line in islice(lines, max(room, 1))]
    return first_lines(clipped, room) or clipped[:1]


def _changes(diff: _DiffIndex, room: int, most: int) -> list[str]:
    index = diff.by_file()
    if size_of(index) <= most and not diff.others:
        return index
    changes: Counter[bytes] = Counter()
    for entry in diff.entries:
        changes[entry.path] += entry.added + entry.removed
    hint = "[for the line at which each file starts, add `--grep '^diff '` to the recall below]"
    others = [f"[and {counted(diff.others, 'more file')}]"] if diff.others else []
    room = max(room - size_of([hint, *others]), 200)
    return [*_group_counts("changed lines by file", changes, 0, room), *others, hint]


def _middle(reader: _Reader, first: int, last: int, room: int) -> list[str]:
    if room < 200:
        return []
    if reader.shape:
        return _group_counts(reader.shape[0], reader.groups, reader.ungrouped, room)
    samples = dict(sample for sample in reader.samples if first < sample[0] <= last)
    lines = [
        f"{number}: {clip(text, 100)}"
        for number, raw in samples.items()
        if (text := _shown(raw.partition(b"\n")[0]))
    ]
    lines = _take(lines[:: size_of(lines) // (room - 40) + 1], room - 40)
    return ["[a sample, by line number:]", *lines] if lines else []


def _group_counts(title: str, groups: Counter[bytes], ungrouped: int, room: int) -> list[str]:
    heading = f"[{title}, {len(groups):,}{' or more' if ungrouped else ''} in all:]"
    depth = max((name.count(b"/") for name in groups), default=0)
    while sum(len(name) + 8 for name in groups) > room and depth > 0:
        folders: Counter[bytes] = Counter()
        for name, count in groups.items():
            parts = name.split(b"/")
            folders[b"/".join(parts[:depth]) + b"/" if len(parts) > depth else name] += count
        if len(folders) < min(len(groups), 4):
            break
        groups, depth = folders, depth - 1
    ranked = groups.most_common()
    lines = _take((f"{decode(name)} {count}" for name, count in ranked), room - len(heading) - 40)
    others = sum(count for _, count in ranked[len(lines) :]) + ungrouped
    return [heading, *lines, *([f"[{others} elsewhere]"] if others else [])]
