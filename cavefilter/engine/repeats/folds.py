"""Folds the lines of a command's output that its context has already been shown.

A search, made twice, gives its first line and `[29 lines left out: same output as ...]`.
A `Run` is a range of lines that an earlier result has too.
"""

from __future__ import annotations

from cavefilter.base.estimate import line_tokens
from cavefilter.base.record import record
from cavefilter.engine.filtering import guard
from cavefilter.engine.filtering.draft import MARKER_TOKENS, WORTH_A_FOLD
from cavefilter.engine.filtering.matching import Matcher, Run
from cavefilter.engine.repeats.memory import WORTH_FOLDING_A_FILE, Names
from cavefilter.filters.base import counted
from cavefilter.store.contexts import Seen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_SMALLEST_FOLD_TOKENS = 40
_FILE_HEADINGS = ("diff ", "--- ", "+++ ", "commit ")
_KINDS = {"+": "added line", "-": "removed line"}


@record
class _Fold:
    """`note` stands in place of lines[start:end], which `source` holds too."""

    start: int
    end: int
    source: Seen
    note: str


def fold_repeats(
    lines: list[str], seen: list[Seen], this: Seen, pinned: set[int]
) -> list[str] | None:
    """Return `lines` with notes in place of repeats, or None if that saves too little.

    `this` describes `lines`, and is exact if they are a viewed file's. The lines whose indexes are
    in `pinned` are never folded.
    """
    exact, names = this.exact, Names(seen, this.call)
    last = next((each for each in seen if each.request == this.request), None)
    # We keep only hashes and cannot name what has gone, so a list that has shrunk is shown whole.
    if last and _has_shrunk(last, this) and not (exact or _is_diff(lines)):
        return None
    sources = _sources(seen, exact)
    folds = list(_same_lines(lines, sources, names, exact, pinned))
    if not exact:
        taken = {at for fold in folds for at in range(fold.start - 1, fold.end + 1)}
        folds += _quoted_lines(lines, [s for s in sources if s.path], names, taken.union(pinned))
    folds = [f for f in folds if line_tokens(lines[f.start : f.end]) >= _SMALLEST_FOLD_TOKENS]
    folded: list[str] = []
    at = 0
    for fold in sorted(folds, key=lambda fold: fold.start):
        folded += [*lines[at : fold.start], fold.note]
        at = fold.end
    folded += [*lines[at:], *_notes_on_missing_lines(folds, seen, this, names)]
    least = (WORTH_FOLDING_A_FILE if exact else WORTH_A_FOLD) + MARKER_TOKENS
    return folded if folds and line_tokens(lines) - line_tokens(folded) >= least else None


def _has_shrunk(last: Seen, this: Seen) -> bool:
    return last.lines_not_in(this) > this.lines_not_in(last)


def _notes_on_missing_lines(
    folds: list[_Fold], seen: list[Seen], this: Seen, names: Names
) -> Iterator[str]:
    """Yield a note for each earlier output that had more lines, lest it seem unchanged."""
    requests = {fold.source.request for fold in folds if not fold.source.path}
    # Another view of a file asked for other lines, so it has lost none.
    for request in sorted(requests & {this.request} if this.exact else requests):
        last = next(each for each in seen if each.request == request)
        if gone := last.lines_not_in(this):
            yield f"[not here now: {counted(gone, 'line')} of {names.of(last)}]"


def _is_diff(lines: list[str]) -> bool:
    return any(line.startswith("@@") for line in lines)


def _sources(seen: list[Seen], exact: bool) -> list[Seen]:
    """Return the results that a fold may refer to, without lines that a rerun no longer gave.

    If a file said A and then B, its saying A again is a change, and must not be folded.
    """
    latest: dict[str, Seen] = {}
    sources = []
    for each in seen:
        newest = latest.setdefault(each.request, each)
        # An older result matters only where the newest refers to it.
        if (each.exact or not exact) and (each.call == newest.call or newest.shown):
            sources.append(each.as_shown(None if each.call == newest.call else newest))
    return sources


def _same_lines(
    lines: list[str], sources: list[Seen], names: Names, exact: bool, pinned: set[int]
) -> Iterator[_Fold]:
    """Yield folds for the lines that an earlier result has exactly as they are."""
    for run in Matcher(lines).runs(sources):
        is_whole = run.end - run.start == len(lines) == run.source.length
        kept = _required_lines(lines, run, pinned) | _boundary_lines(run, lines)
        if not (exact or is_whole):
            kept.update(_headings(run, lines))
        for start, end in _foldable_ranges(run, kept):
            where = (
                "same output as " + names.of(run.source)
                if is_whole
                else _where(run, start, end, names)
            )
            yield _Fold(
                start, end, run.source, f"[{counted(end - start, 'line')} left out: {where}]"
            )


def _quoted_lines(
    lines: list[str], reads: list[Seen], names: Names, pinned: set[int]
) -> Iterator[_Fold]:
    """Yield folds for lines of a diff or search that quote a file that was Read."""
    if not reads:
        return
    is_diff = _is_diff(lines)
    marks, texts = zip(*(_unquoted(line, is_diff) for line in lines), strict=True)
    if not any(marks):
        return
    for run in Matcher(texts).runs(reads):
        # Keep the lines where the diff's sign changes, and a search's hits among their context.
        kept = _required_lines(lines, run, pinned) | {run.start, run.end - 1}
        for at in range(run.start + 1, run.end):
            if marks[at] != marks[at - 1] or not marks[at]:
                kept.update((at - 1, at))
        for start, end in _foldable_ranges(run, kept):
            size = counted(end - start, _KINDS.get(marks[start], "line") if is_diff else "line")
            yield _Fold(
                start, end, run.source, f"[{size} left out: {_where(run, start, end, names)}]"
            )


def _unquoted(line: str, is_diff: bool) -> tuple[str, str]:
    """Split a line of a diff or search into its sign or separator, and the quoted text."""
    if is_diff and line[:1] in ("+", "-", " "):
        return line[0], line[1:]
    rest = line.lstrip("0123456789")
    return (rest[0], rest[1:]) if rest != line and rest[:1] in (":", "-") else ("", line)


def _required_lines(lines: list[str], run: Run, pinned: set[int]) -> set[int]:
    failures = guard.facts_in(lines[run.start : run.end])
    return {at for at in range(run.start, run.end) if at in pinned or lines[at] in failures}


def _boundary_lines(run: Run, lines: list[str]) -> set[int]:
    """Return the indexes of the lines that stay to show where a fold starts and ends."""
    goes_on = any(line.strip() for line in lines[run.end : run.end + 3])
    source_goes_on = run.offset + run.end - run.start < run.source.length
    return {run.start, run.end - 1} if goes_on or source_goes_on else {run.start}


def _headings(run: Run, lines: list[str]) -> Iterator[int]:
    """Yield the indexes of a diff's file headings, and of the headings of what follows the run."""
    inside = range(run.start, run.end)
    yield from (at for at in inside if lines[at].startswith(_FILE_HEADINGS))
    if run.end == len(lines):
        return
    hunks = [at for at in inside if lines[at].startswith("@@")]
    if hunks or lines[run.end][:1] in ("+", "-"):
        yield from hunks[-1:] if not lines[run.end].startswith(("@@", "diff ")) else ()
        return
    depth = _depth(lines[run.end])
    for at in reversed(inside):
        if lines[at].strip() and _depth(lines[at]) < depth:
            depth = _depth(lines[at])
            yield at


def _depth(line: str) -> int:
    """Return a line's nesting: a search hit is deeper than its file, and that than its folder."""
    text = line.lstrip()
    if text[:1].isdigit() or line.startswith((":", "-")):
        return 1000
    return 2 * (len(line) - len(text)) + (not text.endswith((":", "/")))


def _foldable_ranges(run: Run, kept: set[int]) -> Iterator[tuple[int, int]]:
    start = run.start
    for end in [*sorted(kept), run.end]:
        if start < end:
            yield start, end
        start = end + 1


def _where(run: Run, start: int, end: int, names: Names) -> str:
    if not run.source.path:
        return f"as in {names.of(run.source)}"
    first = run.source.start + run.offset + start - run.start
    return f"lines {first}-{first + end - start - 1} in {names.of(run.source)}"
