"""A short account of an output of any size, in one pass and flat memory.

It holds the start, the failures, what the middle consists of, and the end.
"""

from __future__ import annotations

import re
from collections import Counter

from cavefilter.base.files import decode, encode
from cavefilter.engine.filtering import census, clues, sieve
from cavefilter.engine.filtering.diff_index import DiffIndex
from cavefilter.engine.filtering.draft import size_of
from cavefilter.engine.filtering.evidence import Evidence, text_of
from cavefilter.engine.filtering.excerpts import clip, excerpts
from cavefilter.engine.filtering.failure_lines import MARKER
from cavefilter.filters.base import counted
from cavefilter.filters.prefixes import without_runner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_EDGE_BYTES = 16_384
_LINE_CHARS = 200
_GROUPS_KEPT = 50_000
# The room for an edge that is unlikely to tell anything.
_GLIMPSE = 120
# What the lines can be counted by: its name in the overview, its pattern, and the share of the
# first lines that must match.
_SHAPES = (
    ("lines by file", re.compile(rb"(?m)^([A-Za-z_./@~][^\s:]{0,250}+):.*+\n?"), 0.6),
    ("lines by folder", re.compile(rb"(?m)^([^\s:]{0,250}/)[^\n/:]{1,250}+$"), 0.8),
)
_HUNK_LINE = re.compile(r"(?!--- FAIL)[-+ ]")
_TELLING_LINE = re.compile(rb"\n[^\w\n]*+\w")
_COLOUR = re.compile(rb"\x1b\[[\d;]{0,64}m")


class _Survey:
    def __init__(self) -> None:
        self.head = self.tail = b""
        self.lines = self.size = 0
        self.evidence = Evidence(self._judge)
        self.diff: DiffIndex | None = None
        self.shape: tuple[str, re.Pattern[bytes]] | None = None
        self.groups: Counter[bytes] = Counter()
        self.ungrouped = 0
        self.samples: list[tuple[int, bytes]] = []
        # All of a small output, and then what a large one holds besides its usual lines.
        self._whole = b""
        self._sieve: sieve.Sieve | None = None
        self._has_skipped = False
        self._sample_gap = 1024

    def add(self, coloured: bytes) -> None:
        chunk = _COLOUR.sub(b"", coloured)
        if not self.size:
            start = chunk[: 4 * _EDGE_BYTES]
            self.head, self.shape = chunk[:_EDGE_BYTES], _shape_of(start)
            self.diff = DiffIndex() if not self.shape and DiffIndex.suits(start) else None
        self.tail = (self.tail + chunk[-_EDGE_BYTES:])[-_EDGE_BYTES:]
        self.evidence.add(chunk)
        if self.diff:
            self.diff.add(chunk)
        elif self.shape:
            self._count(self.shape[1].findall(chunk))
        else:
            self._sample(chunk)
        self.lines += chunk.count(b"\n")
        self.size += len(coloured)
        if self.size <= sieve.MOST_BYTES and self.lines <= sieve.MOST_LINES:
            self._whole += chunk
        elif self._has_kinds():
            self._sieve = self._sieve or sieve.Sieve()
            self._sieve.add(self._whole + chunk)
            self._whole = b""
        else:
            self._whole, self._has_skipped = b"", True

    def census(self) -> census.Census:
        if not self._has_kinds():
            return census.Census({})
        if self._sieve and self._sieve.held is not None:
            return census.Census(self._sieve.held, self._sieve.lines, self._sieve.examples)
        return census.Census(dict(enumerate(self._whole.split(b"\n"), 1)))

    def _has_kinds(self) -> bool:
        # With one line a file, as from `sha256sum -c`, the lines are verdicts rather than hits.
        is_search = self.shape and (len(self.groups) + self.ungrouped) * 2 < self.lines
        return not (self._has_skipped or self.diff or is_search or MARKER in self.evidence.found)

    def _judge(self, line: str) -> str | None:
        """The lines of a diff or of a search are files' text, where any word may stand."""
        if self.diff and _HUNK_LINE.match(line):
            return None
        is_listed = self.shape and self.shape[1].match(encode(line))
        return clues.kind_of(line, guess=not (self.diff or is_listed))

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
    """About `room` bytes, or up to `room_with_failures` for failures or a diff's index."""
    survey = _Survey()
    for chunk in _whole_lines(chunks):
        survey.add(chunk)
    survey.evidence.finish()
    total = survey.lines + (not survey.tail.endswith(b"\n"))
    head, tail = _edges(survey, total, room)
    lines = [f"[overview of {counted(total, 'line')}, {survey.size:,} bytes]", *head]
    between = total - len(head) - len(tail)
    lines.append(
        f"[{counted(between, 'line')} left out]" if between > 0 else "[the middle is left out]"
    )
    ending = ["[the end:]", *tail]
    is_job = MARKER in survey.evidence.found
    kinds = survey.census()
    counts = kinds.lines(room * 3 // 4)
    spare = room_with_failures - size_of(lines + counts + ending)
    failed = failed and not survey.diff
    failures = excerpts(survey.evidence, {*head, *tail}, kinds.routine, spare, failed)
    lines += failures + counts
    if survey.diff:
        lines += _changes(survey.diff, room - size_of(lines + ending), spare - size_of(failures))
    elif survey.shape or not (counts or is_job):
        spare = room - size_of(lines + ending)
        # Beside a failure, a sample of the rest is worth little.
        spare = min(spare, 1_000) if failures else spare
        lines += _middle(survey, len(head), total - len(tail), spare)
    return lines + ending


def _edges(survey: _Survey, total: int, room: int) -> tuple[list[str], list[str]]:
    head_room, tail_room = room // 5, room // 4
    if MARKER in survey.evidence.found:
        # A CI job starts and ends with the runner's own business.
        head_room = tail_room = _GLIMPSE
    elif survey.diff:
        head_room, tail_room = room // 2, _GLIMPSE
    elif survey.evidence.found:
        head_room = min(head_room, 4 * _GLIMPSE)
    head = _take(map(_shown, survey.head.split(b"\n")[:total]), head_room)
    if survey.diff:
        # Half a hunk would show what was removed without what replaced it.
        hunks = [at for at, line in enumerate(head) if line.startswith(("@@", "diff "))]
        head = head[: hunks[-1]] if len(hunks) > 2 else head
    ending = survey.tail.removesuffix(b"\n").split(b"\n")[::-1][: max(total - len(head), 1)]
    return head, _take(map(_shown, ending), tail_room)[::-1]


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
    taken: list[str] = []
    for line in lines:
        line = clip(line, _LINE_CHARS)
        room -= size_of([line])
        if room < 0 and taken:
            break
        taken.append(line)
    return taken


def _changes(diff: DiffIndex, room: int, most: int) -> list[str]:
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


def _middle(survey: _Survey, first: int, last: int, room: int) -> list[str]:
    if room < 200:
        return []
    if survey.shape:
        return _group_counts(survey.shape[0], survey.groups, survey.ungrouped, room)
    samples = dict(sample for sample in survey.samples if first < sample[0] <= last)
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
