"""Shortens `git diff`, `git show`, `git log -p`, `gh pr diff` and `diff -u`.

Changed lines stay exact. Each file gets one header line, and each hunk less context:

    diff --git a/cart.py b/cart.py  ->  diff cart.py +1 -1
    --- a/cart.py                       @@ +11 @@ def total():
    +++ b/cart.py                            net = 5
    @@ -10,3 +10,3 @@ def total():      -    return net
         tax = 0                        +    return net + tax
         net = 5                        [1 context line left out]
    -    return net
    +    return net + tax
"""

import re
from collections.abc import Iterable
from itertools import groupby

from cavefilter.filters.base import Output, Span, counted, left_out, recognised
from cavefilter.filters.paths import tree
from cavefilter.filters.vcs.patch import File, Hunk, parse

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

# Git's default rule for the line that it quotes after `@@`.
_TOP_LEVEL = re.compile(r"[A-Za-z_$]")
_HEADING_LENGTH = 80
_DECLARATION = re.compile(
    # By a keyword: `async def run`, `pub(crate) fn run`, `export const run = (`
    r"(?:(?:[a-z]++(?:\(\w++\))? ){0,4}(?:def|defp|defmodule|class|func|fn|fun|function\*?|sub"
    r"|interface|struct|enum|trait|impl|type|record|object|module|mod|namespace|union|protocol)[ <]"
    r"|(?:public|private|protected|internal|static|override) [^=;]*[({]"
    r"|(?:export )?(?:const|let|var) [\w$]++[^=]*+= .*(?:=>|\bfunction\b)"
    r"|(?:[a-z]++ )?[\w$.]++(?::| =) (?:async )?\(.*=> [{(]$|constructor\(|macro_rules! |CREATE "
    r"|(?:describe|context|it|test|t\.Run)[.\w]*+[( ][\"'`]"
    # By its shape: `int run(int n) {`, `build:`, `"scripts": {`, `[tool.ruff]`, `## Usage`
    r"|(?!(?:if|else|for|foreach|while|switch|match|catch|try|finally|do|return|await|new|default)"
    r"\b)(?:[\w$<>\[\],:*&~? ]++\(.*\)[^;=()]*\{$|[\w<>\[\]:*&]++ [*&]*+[\w:]++\(.*\)$"
    r"|\"?[\w.-]++\"?:(?: [{\[])?$)|\[\[?[\w.-]++\]\]?$|#{2,6} |[.#&@][^;{(]*+\{$)"
)
_LONGEST_DECLARATION = 300
# Context between two changes stays if it is shorter than the header that would replace it.
_SHORTEST_GAP = 30

# Fewer repeated characters than this cost less than their marker.
_SHORTEST_REPEAT = 110
_VERBS = {"+": "added to", "-": "removed from"}


class Piece:
    """Neighbouring lines of a hunk. `old` and `new` are the first one's line numbers."""

    def __init__(self, old: int, new: int, heading: str) -> None:
        self.old = old
        self.new = new
        self.heading = heading
        self.lines: list[str] = []

    def header(self) -> str:
        place = f"+{self.new}" if self.new else f"-{self.old}"
        return f"@@ {place} @@ {self.heading}".rstrip()


def compact(output: Output) -> list[Span]:
    words = output.words("git", "diff")
    if any(word.startswith(_OTHER_FORMATS) for word in words):
        return []
    # A patch that is viewed is a file like any other.
    if any(
        word.endswith((".patch", ".diff")) for word in output.words("cat", "head", "tail", "sed")
    ):
        return []
    files = parse(output.lines)
    trim = output.may_cut and not any(map(_CONTEXT_FLAGS.fullmatch, words))
    dropped = _hunks_to_drop(files, output, trim, words) if output.may_cut else set()
    writer = _Writer(trim, dropped, output.may_cut)
    # These may have stopped right after a hunk, and then a file's counts would be too low.
    unsure = files[-1] if files and output.ran_any("head", "sed", "awk") else None
    # If only some headers had counts, the others would read as files without changes.
    has_counts = not unsure and all(hunk.complete for file in files for hunk in file.hunks)
    names = sum(len(file.path) + _HEADER_COST + _MARKER_COST for file in files)
    is_crowded = bool(dropped) and names > output.max_size
    runs: list[list[File]] = []
    last_named = None
    for file in files:
        is_named = is_crowded and file is not unsure and writer.only_names(file)
        if is_named and last_named and last_named.end == file.start:
            runs[-1].append(file)
        else:
            runs.append([file])
        last_named = file if is_named else None
    spans = [writer.names(run) if run[1:] else writer.span(run[0], has_counts) for run in runs]
    if summary := writer.summary(files):
        spans[-1].note_cut(summary, output.rerun)
    return spans


def _size(hunk: Hunk, trim: bool) -> int:
    shown = _pieces(hunk, trim and hunk.columns == 1)
    return sum(len(piece.header()) + sum(len(line) + 1 for line in piece.lines) for piece in shown)


def _is_bulk(file: File, words: list[str]) -> bool:
    """Deleted, locked or generated, and not asked for by name."""
    if "deleted" not in file.notes and not _GENERATED.search(file.path):
        return False
    return not any(word and f"/{file.path}".endswith(f"/{word}") for word in words[2:])


def _hunks_to_drop(files: list[File], output: Output, trim: bool, words: list[str]) -> set[Hunk]:
    sizes = {hunk: _size(hunk, trim) for file in files for hunk in file.hunks if hunk.complete}
    room = output.max_size - sum(len(file.path) + _HEADER_COST for file in files)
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
        self.repeats = Repeats()
        self.trim = trim
        self.dropped = dropped
        self.context_lines = 0

    def only_names(self, file: File) -> bool:
        is_one_path = bool(file.path) and " -> " not in file.path
        return is_one_path and bool(file.hunks) and self.dropped.issuperset(file.hunks)

    def names(self, files: list[File]) -> Span:
        """Where even a header for each file is over the budget, they share their folders."""
        hunks = sum(len(file.hunks) for file in files)
        lines = tree([(file.path, _about(file, has_counts=True).lstrip()) for file in files])
        marker = left_out(f"{hunks} hunks of the next {len(files)} files")
        return Span(files[0].start, files[-1].end, [marker, *lines], cut=True)

    def span(self, file: File, has_counts: bool) -> Span:
        header = [f"diff {file.path}{_about(file, has_counts)}"] if file.path else list(file.header)
        span = Span(file.start, file.end, header)
        for is_dropped, group in groupby(file.hunks, self.dropped.__contains__):
            hunks = list(group)
            if is_dropped:
                span.note_cut(counted(len(hunks), "hunk"))
            for hunk in () if is_dropped else hunks:
                self._add(span, hunk, file.path)
        return span

    def _add(self, span: Span, hunk: Hunk, path: str) -> None:
        if hunk.columns > 1:
            span.lines += [hunk.header, *hunk.lines]
            return
        pieces = _pieces(hunk, self.trim)
        may_refer = self.may_cut and hunk.complete and path
        for piece in pieces:
            lines = self.repeats.shown(piece, path) if may_refer else piece.lines
            span.lines += [piece.header(), *lines]
            span.cut |= lines != piece.lines
        missing = len(hunk.lines) - sum(len(piece.lines) for piece in pieces)
        self.context_lines += missing
        span.cut |= missing > 0

    def summary(self, files: list[File]) -> str:
        parts = []
        if self.dropped:
            cut = sum(not self.dropped.isdisjoint(file.hunks) for file in files)
            parts.append(f"{counted(len(self.dropped), 'hunk')} in {counted(cut, 'file')}")
        if self.repeats.lines_left_out:
            parts.append(counted(self.repeats.lines_left_out, "repeated line"))
        if self.context_lines:
            parts.append(counted(self.context_lines, "context line"))
        return ", ".join(parts)


def _about(file: File, has_counts: bool) -> str:
    counts = [(sign, sum(hunk.count(sign) for hunk in file.hunks)) for sign in "+-"]
    tally = "".join(f" {sign}{number}" for sign, number in counts if number and has_counts)
    notes = f" ({', '.join(file.notes)})" if file.notes else ""
    return tally + notes


def _pieces(hunk: Hunk, trim: bool) -> list[Piece]:
    """The hunk whole, or with `trim` only its changes and the context that locates them."""
    kept = _locating(hunk) if trim and hunk.complete else [True] * len(hunk.lines)
    old, new = hunk.old, hunk.new
    found = [] if hunk.lines else [Piece(old, new, hunk.heading)]
    for index, line in enumerate(hunk.lines):
        if kept[index]:
            if index == 0 or not kept[index - 1]:
                found.append(Piece(old, new, _heading_after(found[-1]) if found else hunk.heading))
            found[-1].lines.append(line)
        old += line[:1] not in ("+", "\\")
        new += line[:1] not in ("-", "\\")
    return found


def _heading_after(piece: Piece) -> str:
    """Its last declaration, as the hunk's own heading would name the function before that."""
    for line in reversed(piece.lines):
        text = line[1:_LONGEST_DECLARATION].strip()
        if line[:1] in "+ " and (_TOP_LEVEL.match(line, 1) or _DECLARATION.match(text)):
            return text[:_HEADING_LENGTH].rstrip()
    return piece.heading


def _locating(hunk: Hunk) -> list[bool]:
    """For each line, whether it stays. Each run of context loses at most one stretch."""
    lines = hunk.lines
    kept = [True] * len(lines)
    runs = recognised(None if line[:1] in ("+", "-") else line for line in lines)
    for start, end, _ in runs:
        texts = [at for at in range(start, end) if lines[at][:1] == " " and lines[at].strip()]
        declarations = [at for at in texts if _is_declaration(lines, at)]
        if end < len(lines):
            end = min([*declarations, *texts[-1:], end])
        elif declarations:
            start = declarations[-1] + 1
        if start and start < end and not _has_text_above(lines, start):
            # A change below a blank line is nearer to what follows it.
            start = next((at + 1 for at in texts[:1] if at >= start), start)
        # This speaks of the line before it.
        start += "".join(lines[start : start + 1]).startswith("\\")
        saving = sum(len(line.strip()) for line in lines[start:end])
        if not start or end == len(lines) or saving >= _SHORTEST_GAP + len(hunk.heading):
            kept[start:end] = [False] * max(end - start, 0)
    return kept


def _has_text_above(lines: list[str], end: int) -> bool:
    """Whether the change that ends at `end` has context just above it that is not blank."""
    above = next((at for at in reversed(range(end)) if lines[at][:1] not in ("+", "-")), None)
    return above is not None and bool(lines[above].strip())


def _is_declaration(lines: list[str], at: int) -> bool:
    """In a language that we do not know, it is what stands at the margin above an indented line."""
    opens = _TOP_LEVEL.match(lines[at], 1) and "".join(lines[at + 1 : at + 2])[1:2].isspace()
    return bool(opens or _DECLARATION.match(lines[at][:_LONGEST_DECLARATION].strip()))


class Repeats:
    """Refers back to changed lines that were shown: moved code, or one edit in many places."""

    def __init__(self) -> None:
        self.lines_left_out = 0
        self._changes: dict[tuple[str, ...], str] = {}
        # By two neighbouring changed lines without their signs: where they were first shown.
        self._runs: dict[tuple[str, str], tuple[list[str], int, str]] = {}

    def shown(self, piece: Piece, path: str) -> list[str]:
        changes = tuple(line for line in piece.lines if line[:1] in ("+", "-", "\\"))
        if changes in self._changes and _length(changes) > _SHORTEST_REPEAT:
            first = piece.lines.index(changes[0])
            if tuple(piece.lines[first : first + len(changes)]) == changes:
                marker = self._marker(len(changes), f"the same change as {self._changes[changes]}")
                return [*piece.lines[:first], marker, *piece.lines[first + len(changes) :]]
        self._changes.setdefault(changes, f"{path}:{piece.new}")
        lines: list[str] = []
        index = 0
        while index < len(piece.lines):
            end, source = self._repeat(piece.lines, index)
            inner = piece.lines[index + 1 : end - 1]
            # The first and the last line stay, to show which passage is meant.
            if len(inner) > 1 and _length(inner) > _SHORTEST_REPEAT:
                marker = self._marker(len(inner), source)
                lines += [piece.lines[index], marker, piece.lines[end - 1]]
                index = end
                continue
            lines.append(piece.lines[index])
            if key := _key(lines, len(lines) - 2):
                self._runs.setdefault(key, (lines, len(lines) - 2, path))
            index += 1
        return lines

    def _marker(self, number: int, source: str) -> str:
        self.lines_left_out += number
        return left_out(f"{counted(number, 'line')}, {source},")

    def _repeat(self, lines: list[str], start: int) -> tuple[int, str]:
        """Where the run from `start` stops repeating an earlier one, and which one that is."""
        key = _key(lines, start)
        if not key or key not in self._runs:
            return start + 1, ""
        earlier, at, path = self._runs[key]
        sign, earlier_sign, end = lines[start][0], earlier[at][0], start
        while (
            end < len(lines)
            and at < len(earlier)
            and lines[end][:1] == sign
            and earlier[at] == earlier_sign + lines[end][1:]
        ):
            end, at = end + 1, at + 1
        return end, f"as {_VERBS[earlier_sign]} {path} above"


def _key(lines: list[str], index: int) -> tuple[str, str] | None:
    if not 0 <= index < len(lines) - 1:
        return None
    first, second = lines[index : index + 2]
    if first[:1] in _VERBS and first[:1] == second[:1] and len(first.strip("+- \t")) > 3:
        return first[1:], second[1:]
    return None


def _length(lines: Iterable[str]) -> int:
    return sum(len(line[1:].strip()) for line in lines)
