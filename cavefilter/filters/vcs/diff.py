"""`git diff`, `git show`, `git log -p`, `gh pr diff` and `diff -u`."""

from __future__ import annotations

import re

from cavefilter.filters.base import CHARS_PER_TOKEN, Output, Span, counted, left_out
from cavefilter.filters.paths import tree
from cavefilter.filters.vcs.echoes import Echoes
from cavefilter.filters.vcs.hunks import pieces
from cavefilter.filters.vcs.patch import File, Hunk, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_GENERATED = re.compile(
    r"(?:^|/)(?:package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|packages\.lock\.json"
    r"|go\.sum|go\.work\.sum|Package\.resolved|\.terraform\.lock\.hcl|generated\.go)$"
    r"|(?:^|/)(?:node_modules|__generated__)/"
    r"|(?:\.lock|\.lockfile|\.min\.js|\.min\.css|\.js\.map|\.css\.map|\.pb\.go|_pb2\.py"
    r"|[._]gen\.go|[._]generated\.\w{1,4}|\.g\.cs|\.g\.dart|\.Designer\.cs)$"
)
_OTHER_FORMATS = (
    *("--word-diff", "--color-words", "--check", "--full-index", "--binary"),
    "--output-indicator",
)
_CONTEXT_FLAGS = re.compile(
    r"-U\d*|--unified(?:=\d+)?|-W|--function-context|--inter-hunk-context=\d+"
)
# A deleted or generated file of fewer characters than this is shown like any other.
_SMALL_FILE = 1200
# Characters that a file costs besides its path: in its header, and in a marker for its hunks.
_HEADER_COST = 16
_MARKER_COST = 19


def compact(output: Output) -> list[Span]:
    words = [word for argv in output.commands if argv[:1] in (("git",), ("diff",)) for word in argv]
    if any(word.startswith(_OTHER_FORMATS) for word in words):
        return []
    # A patch that is viewed is a file like any other.
    viewers = (
        argv for argv in output.commands if argv[:1] in (("cat",), ("head",), ("tail",), ("sed",))
    )
    if any(word.endswith((".patch", ".diff")) for argv in viewers for word in argv):
        return []
    files = parse(output.lines)
    trim = output.may_cut and not any(map(_CONTEXT_FLAGS.fullmatch, words))
    dropped = _hunks_to_drop(files, output, trim, words) if output.may_cut else set()
    writer = _Writer(trim, dropped, output.may_cut)
    # These may have stopped right after a hunk, and then a file's counts would be too low.
    is_sliced = any(map(output.ran, ("head", "sed", "awk")))
    unsure = files[-1] if files and is_sliced else None
    names = sum(len(file.path) + _HEADER_COST + _MARKER_COST for file in files)
    is_crowded = bool(dropped) and names > output.budget * CHARS_PER_TOKEN
    spans = [
        writer.names(run) if len(run) > 1 else writer.span(run[0], run[0] is unsure)
        for run in _runs(
            files, lambda file: is_crowded and file is not unsure and writer.only_names(file)
        )
    ]
    if summary := writer.summary(files):
        spans[-1].lines.append(left_out(summary, output.rerun))
        spans[-1].cut = True
    return spans


def _runs(files: list[File], joins: Callable[[File], bool]) -> list[list[File]]:
    """Each file on its own, except for neighbours that `joins` holds for."""
    runs: list[list[File]] = []
    for file in files:
        if runs and runs[-1][-1].end == file.start and joins(file) and joins(runs[-1][-1]):
            runs[-1].append(file)
        else:
            runs.append([file])
    return runs


def _size(hunk: Hunk, trim: bool) -> int:
    shown = pieces(hunk, trim and hunk.columns == 1)
    return sum(
        len(piece.header("")) + sum(len(line) + 1 for line in piece.lines) for piece in shown
    )


def _is_bulk(file: File, words: list[str]) -> bool:
    """Deleted, locked or generated, and not asked for by name."""
    if "deleted" not in file.notes and not _GENERATED.search(file.path):
        return False
    return not any(word and f"/{file.path}".endswith(f"/{word}") for word in words[2:])


def _hunks_to_drop(files: list[File], output: Output, trim: bool, words: list[str]) -> set[Hunk]:
    sizes = {hunk: _size(hunk, trim) for file in files for hunk in file.hunks if hunk.complete}
    room = output.budget * CHARS_PER_TOKEN - sum(len(file.path) + _HEADER_COST for file in files)
    total = sum(sizes.values())
    if len(files) == 1 and total <= 2 * room:
        # One file's diff is asked for to be read, so a cut would only cost another request.
        return set()
    over = total > room
    dropped: set[Hunk] = set()
    wanted = []
    for file in files:
        hunks = [hunk for hunk in file.hunks if hunk.complete]
        large = sum(sizes[hunk] for hunk in hunks) > _SMALL_FILE
        if _is_bulk(file, words) and (over or (large and len(files) > 1)):
            dropped.update(hunks)
        else:
            wanted.append(hunks)
    # Small files first, so that as many as possible are whole.
    for hunks in sorted(wanted, key=lambda hunks: sum(sizes[hunk] for hunk in hunks)):
        for hunk in hunks:
            if sizes[hunk] <= room:
                room -= sizes[hunk]
            else:
                dropped.add(hunk)
    return dropped


class _Writer:
    """Turns files into spans, and counts what it leaves out."""

    def __init__(self, trim: bool, dropped: set[Hunk], may_cut: bool) -> None:
        self.may_cut = may_cut
        self.echoes = Echoes()
        self.trim = trim
        self.dropped = dropped
        self.context_lines = 0

    def only_names(self, file: File) -> bool:
        is_one_path = bool(file.path) and " -> " not in file.path
        return is_one_path and bool(file.hunks) and self.dropped.issuperset(file.hunks)

    def names(self, files: list[File]) -> Span:
        """Where even a header for each file is over the budget, they share their folders."""
        hunks = sum(len(file.hunks) for file in files)
        lines = tree([(file.path, _about(file, is_whole=True).lstrip()) for file in files])
        marker = left_out(f"{hunks} hunks of the next {len(files)} files")
        return Span(files[0].start, files[-1].end, [marker, *lines], cut=True)

    def span(self, file: File, may_go_on: bool) -> Span:
        is_whole = not may_go_on and all(hunk.complete for hunk in file.hunks)
        header = [f"diff {file.path}{_about(file, is_whole)}"] if file.path else list(file.header)
        span = Span(file.start, file.end, header)
        heading, gap = "", 0
        for hunk in file.hunks:
            if hunk in self.dropped:
                gap += 1
                continue
            if gap:
                span.lines.append(left_out(counted(gap, "hunk")))
                heading, gap = "", 0
            if hunk.columns > 1:
                span.lines += [hunk.header, *hunk.lines]
                continue
            shown = pieces(hunk, self.trim)
            for piece in shown:
                refer = self.may_cut and hunk.complete and file.path
                lines = self.echoes.shown(piece, file.path) if refer else piece.lines
                span.lines += [piece.header(heading), *lines]
                span.cut |= lines != piece.lines
                heading = piece.heading
            missing = len(hunk.lines) - sum(len(piece.lines) for piece in shown)
            self.context_lines += missing
            span.cut |= missing > 0
        if gap:
            span.lines.append(left_out(counted(gap, "hunk")))
        span.cut |= not self.dropped.isdisjoint(file.hunks)
        return span

    def summary(self, files: list[File]) -> str:
        parts = []
        if self.dropped:
            cut = sum(not self.dropped.isdisjoint(file.hunks) for file in files)
            parts.append(f"{counted(len(self.dropped), 'hunk')} in {counted(cut, 'file')}")
        if self.echoes.lines_left_out:
            parts.append(counted(self.echoes.lines_left_out, "repeated line"))
        if self.context_lines:
            parts.append(counted(self.context_lines, "context line"))
        return ", ".join(parts)


def _about(file: File, is_whole: bool) -> str:
    counts = [(sign, sum(hunk.count(sign) for hunk in file.hunks)) for sign in "+-"]
    tally = "".join(f" {sign}{number}" for sign, number in counts if number and is_whole)
    notes = f" ({', '.join(file.notes)})" if file.notes else ""
    return tally + notes
