"""Works out which lines of a Read its context already knows, and from where."""

from __future__ import annotations

from cavefilter.engine.filtering.matching import Matcher, Run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cavefilter.model.tool import Window
    from cavefilter.store.contexts import Seen

# A likeness to another file is worth a cross-reference when it is long, or when it is the opening
# (a licence, the imports), or when the two files are twins and the differences are what matters.
_LONG_LINES = 16
_OPENING_LINES = 8
_TWIN_SHARE = 0.4


def known_runs(window: Window, lines: list[str], seen: Sequence[Seen]) -> list[Run]:
    """The newest view of each part of this file decides, so that a change back still shows."""
    matcher = Matcher(lines)
    owner: list[Run | None] = [None] * len(lines)
    # For each line, the newest Read of this file that covered its place.
    last_view: list[Seen | None] = [None] * len(lines)
    likenesses: list[Run] = []
    for source in (each for each in seen if each.path == window.path):
        found = matcher.runs([source])
        runs = _in_sequence(found, window)
        if not _is_same_part(source, runs, len(lines)):
            runs = [run for run in runs if _is_no_coincidence(run, window.start, len(lines))]
        found = matcher.runs([source.as_shown()]) if source.shown and found else found
        likenesses += [run for run in found if run.end - run.start >= _LONG_LINES]
        for run in runs:
            for at in range(run.start, run.end):
                if not last_view[at]:
                    owner[at], last_view[at] = run, source
        for at in _extent(source, runs, window.start, len(lines)):
            last_view[at] = last_view[at] or source
        if all(last_view):
            break
    if not all(owner):
        others = [each.as_shown() for each in seen if each.exact and each.path != window.path]
        for run in [*likenesses, *_worth_naming(matcher.runs(others), len(lines))]:
            for at in range(run.start, run.end):
                view = last_view[at]
                if not owner[at] and (not view or view.call <= run.source.call):
                    owner[at] = run
    return _merged(owner)


def moved_runs(runs: list[Run], window: Window, lines: list[str]) -> set[Run]:
    """The runs that are surely the very lines of an earlier Read, and not merely their like.

    A file repeats itself, so a run is said to have moved only if it is seen to have left its place.
    """
    moved = set()
    for run in _in_sequence([run for run in runs if run.source.path == window.path], window):
        old, text = run.start - _shift(run, window), lines[run.start : run.end]
        is_in_view = 0 <= old < len(lines) or window.start == run.source.start == 1
        if old == run.start or (is_in_view and lines[old : old + len(text)] != text):
            moved.add(run)
    return moved


def _in_sequence(runs: list[Run], window: Window) -> list[Run]:
    """Without the runs whose old lines a better one claims, or which would have had to pass it."""
    kept: list[Run] = []
    for run in sorted(runs, key=lambda run: (_shift(run, window) != 0, run.start - run.end)):
        if all(_in_order(run, other) for other in kept if other.source.call == run.source.call):
            kept.append(run)
    return sorted(kept, key=lambda run: run.start)


def _shift(run: Run, window: Window) -> int:
    return window.start + run.start - run.source.start - run.offset


def _in_order(one: Run, other: Run) -> bool:
    first, second = (one, other) if one.start < other.start else (other, one)
    return first.offset + first.end - first.start <= second.offset


def _is_same_part(source: Seen, runs: list[Run], length: int) -> bool:
    return 2 * sum(run.end - run.start for run in runs) >= min(source.length, length)


def _is_no_coincidence(run: Run, first_number: int, length: int) -> bool:
    """A file repeats itself, and a few familiar lines must not leave holes in a new part."""
    size = run.end - run.start
    has_not_moved = run.source.start + run.offset == first_number + run.start
    is_overlap = (run.start == 0 and run.offset + size == run.source.length) or (
        run.end == length and run.offset == 0
    )
    return has_not_moved or is_overlap or size >= _LONG_LINES


def _extent(source: Seen, runs: list[Run], first_number: int, length: int) -> range:
    """Where in the new window the lines of `source` would be."""
    start, size = source.start - first_number, source.length
    if runs and _is_same_part(source, runs, length):
        start = runs[0].start - runs[0].offset
        size = runs[-1].start - runs[-1].offset + size - start
    return range(max(start, 0), min(start + size, length))


def _worth_naming(runs: list[Run], length: int) -> list[Run]:
    shared: dict[Seen, int] = {}
    for run in runs:
        shared[run.source] = shared.get(run.source, 0) + run.end - run.start
    return [
        run
        for run in runs
        if run.end - run.start >= (_LONG_LINES if run.start else _OPENING_LINES)
        or shared[run.source] >= max(_TWIN_SHARE * length, _LONG_LINES)
    ]


def _merged(owner: list[Run | None]) -> list[Run]:
    merged: list[Run] = []
    for at, run in enumerate(owner):
        if run and at and owner[at - 1] is run:
            merged[-1].end = at + 1
        elif run:
            merged.append(Run(at, at + 1, run.source, run.offset + at - run.start))
    return merged
