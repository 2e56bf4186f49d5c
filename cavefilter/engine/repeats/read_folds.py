"""Folds a Read to the lines that its context has not been shown.

Where we set the Read's exact text, each note stands in place of its lines. Otherwise the client
numbers the lines consecutively, so the first stretch stays and one note after it carries the rest.

A `Run` is a range of lines that an earlier result has too. A gap is a run that is left out.
"""

from __future__ import annotations

from cavefilter.base.estimate import tokens
from cavefilter.engine.filtering.matching import Matcher, Run
from cavefilter.engine.repeats.memory import WORTH_FOLDING_A_FILE, Names
from cavefilter.model.tool import FOLD_OPENING, Window
from cavefilter.store.contexts import Seen

# Lines kept around a change. Where a new range merely adjoins an old one, the numbers suffice.
_CONTEXT_LINES = 1
_SMALLEST_GAP_CHARS = 120
_SMALLEST_REPEAT_LINES = 8
# The client moves a note of over 10,000 characters to a file.
_NOTE_CHARS = 9_000
# Lines shared with another file are folded if they are many, if they open the file (a licence, the
# imports), or if one file is nearly a copy of the other, so that the differences are what matters.
_LONG_LINES = 16
_OPENING_LINES = 8
_NEAR_COPY_SHARE = 0.4


def fold_read(
    window: Window, seen: list[Seen], call: int, in_place: bool
) -> tuple[list[Window], list[str]]:
    """Return the parts to show and the lines in them. Both are empty if little would be saved."""
    lines = window.content.split("\n")
    gaps = _gaps(lines, _known_runs(window, lines, seen), keeps_first_line=in_place)
    moved = _moved_runs(gaps, window, lines)
    # A few lines that the file merely repeats are not worth a hole in new code.
    gaps = [
        gap
        for gap in gaps
        if gap in moved
        or gap.source.path != window.path
        or gap.end - gap.start >= _SMALLEST_REPEAT_LINES
    ]
    if gaps and not in_place:
        start, end = _choose_window(
            _kept_ranges(gaps, lines), lines, _NOTE_CHARS - 200 - 60 * len(gaps)
        )
        gaps = [gap for gap in gaps if gap.end <= start or gap.start >= end]
    if not gaps:
        return [], []
    names, stretches = Names(seen, call, window.path), _kept_ranges(gaps, lines)
    parts = [Window(window.path, window.start + a, "\n".join(lines[a:b])) for a, b in stretches]

    def note_on(left_out: list[Run]) -> str:
        is_last = left_out[-1] is gaps[-1]
        closing = (
            f"{_note_on_lost_end(gaps[-1], window, lines)}. Read again for all" if is_last else ""
        )
        return f"{FOLD_OPENING}{_describe(left_out, moved, window, names)}{closing}]"

    if in_place:
        following = [start for start, _ in stretches[1:]] + [len(lines)]
        for part, (_, end), limit in zip(parts, stretches, following, strict=True):
            if left_out := [gap for gap in gaps if end <= gap.start < limit]:
                part.note = note_on(left_out)
        size = sum(tokens(f"{part.numbered()}\n{part.note}") for part in parts)
    else:
        first, *further = parts
        first.note, parts = note_on(gaps), [first]
        if further:
            blocks = "\n...\n".join(part.numbered() for part in further)
            first.note += f"\nThe other lines, as they are now:\n{blocks}"
        if not first.content.strip() or len(first.note) > _NOTE_CHARS:
            return [], []
        size = tokens(first.as_shown())
    if tokens(window.numbered()) - size < WORTH_FOLDING_A_FILE:
        return [], []
    return parts, [line for start, end in stretches for line in lines[start:end]]


def _note_on_lost_end(gap: Run, window: Window, lines: list[str]) -> str:
    """Say so if the file has lost its end. Any other deletion shows in the line numbers."""
    lost = gap.source.length - (gap.offset + gap.end - gap.start)
    is_at_end = gap.end == len(lines) and len(lines) < (window.limit or len(lines) + 1)
    if not (lost and is_at_end and gap.source.path == window.path):
        return ""
    return f". This Read ends there; that one went on for {lost} more"


def _kept_ranges(gaps: list[Run], lines: list[str]) -> list[tuple[int, int]]:
    """Return the start and end of each range of lines between the gaps."""
    edges = [0, *(edge for gap in gaps for edge in (gap.start, gap.end)), len(lines)]
    return [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]


def _gaps(lines: list[str], runs: list[Run], keeps_first_line: bool) -> list[Run]:
    """Return the runs to leave out, trimmed so that a line of context stays next to each change."""
    joined: list[Run] = []
    for run in runs:
        if joined and joined[-1].end == run.start and _continues(joined[-1], run):
            joined[-1].end = run.end
        else:
            joined.append(run)
    gaps = []
    starts, ends = {run.start for run in joined}, {run.end for run in joined}
    for run in joined:
        start, end = run.start, run.end
        if start > 0 and (run.offset > 0 or start in ends):
            start += _CONTEXT_LINES
        if end < len(lines) and (run.offset + end - run.start < run.source.length or end in starts):
            end -= _CONTEXT_LINES
        start = max(start, keeps_first_line)
        # The client would call a blank window an empty file.
        if not any(map(str.strip, [*lines[:start], *lines[end:]])):
            start = 1 + next(at for at, line in enumerate(lines) if line.strip())
        if start < end and sum(len(line) + 6 for line in lines[start:end]) >= _SMALLEST_GAP_CHARS:
            gaps.append(Run(start, end, run.source, run.offset + start - run.start))
    return gaps


def _continues(first: Run, second: Run) -> bool:
    is_same_source = first.source is second.source
    return is_same_source and first.offset - first.start == second.offset - second.start


def _old_number(run: Run) -> int:
    return run.source.start + run.offset


def _choose_window(parts: list[tuple[int, int]], lines: list[str], room: int) -> tuple[int, int]:
    """Return the range to show as numbered lines, so that the other parts fit in the note."""
    sizes = [sum(len(line) + 7 for line in lines[a:b]) + 4 for a, b in parts]
    rest, has_text = sum(sizes), False
    for (start, end), size in zip(parts, sizes, strict=True):
        rest -= size
        has_text = has_text or any(map(str.strip, lines[start:end]))
        if has_text and rest <= room:
            return parts[0][0], end
    return 0, len(lines)


def _describe(gaps: list[Run], moved: set[Run], window: Window, names: Names) -> str:
    """Return text like `lines 1-49, 53-301 (was 52-300), unchanged since your last Read`."""
    groups: list[tuple[str, list[str]]] = []
    for gap in gaps:
        number, size = gap.start + window.start, gap.end - gap.start
        text, old, source = (
            _range(number, size),
            _range(_old_number(gap), size),
            names.of(gap.source),
        )
        if gap in moved:
            text += "" if old == text else f" (was {old})"
            where = f"unchanged since {source}"
        elif gap.source.path and old != text:
            where = f"same text as {old} in {source}"
        else:
            where = f"as in {source}"
        if not groups or groups[-1][0] != where:
            groups.append((where, []))
        groups[-1][1].append(text)
    return "; ".join(f"lines {', '.join(texts)}, {where}" for where, texts in groups)


def _range(first: int, length: int) -> str:
    return f"{first}-{first + length - 1}" if length > 1 else str(first)


def _known_runs(window: Window, lines: list[str], seen: list[Seen]) -> list[Run]:
    """The lines that the context already knows, and from where.

    The newest view of each part of this file decides, so that a change back still shows.
    """
    matcher = Matcher(lines)
    owner: list[Run | None] = [None] * len(lines)
    # For each line, the newest Read of this file that covered its place.
    last_view: list[Seen | None] = [None] * len(lines)
    repeats_in_file: list[Run] = []
    for source in (each for each in seen if each.path == window.path):
        found = matcher.runs([source])
        runs = _in_sequence(found, window)
        if not _is_same_part(source, runs, len(lines)):
            runs = [run for run in runs if _is_no_coincidence(run, window.start, len(lines))]
        found = matcher.runs([source.as_shown()]) if source.shown and found else found
        repeats_in_file += [run for run in found if run.end - run.start >= _LONG_LINES]
        for run in runs:
            for at in range(run.start, run.end):
                if not last_view[at]:
                    owner[at], last_view[at] = run, source
        for at in _covered_range(source, runs, window.start, len(lines)):
            last_view[at] = last_view[at] or source
        if all(last_view):
            break
    if not all(owner):
        others = [each.as_shown() for each in seen if each.exact and each.path != window.path]
        for run in [*repeats_in_file, *_worth_a_reference(matcher.runs(others), len(lines))]:
            for at in range(run.start, run.end):
                view = last_view[at]
                if not owner[at] and (not view or view.call <= run.source.call):
                    owner[at] = run
    return _merged(owner)


def _moved_runs(runs: list[Run], window: Window, lines: list[str]) -> set[Run]:
    """Return the runs that are an earlier Read's own lines, in place or moved, and not copies.

    Files repeat themselves, so a run counts as moved only if its old place visibly has other text.
    """
    moved = set()
    for run in _in_sequence([run for run in runs if run.source.path == window.path], window):
        old, text = run.start - _shift(run, window), lines[run.start : run.end]
        is_in_view = 0 <= old < len(lines) or window.start == run.source.start == 1
        if old == run.start or (is_in_view and lines[old : old + len(text)] != text):
            moved.add(run)
    return moved


def _in_sequence(runs: list[Run], window: Window) -> list[Run]:
    """Drop the runs that overlap or cross a better one in their source. Unmoved and long win."""
    kept: list[Run] = []
    for run in sorted(runs, key=lambda run: (_shift(run, window) != 0, run.start - run.end)):
        if all(_in_order(run, other) for other in kept if other.source.call == run.source.call):
            kept.append(run)
    return sorted(kept, key=lambda run: run.start)


def _shift(run: Run, window: Window) -> int:
    """Return by how many lines a run has moved since its source was shown."""
    return window.start + run.start - run.source.start - run.offset


def _in_order(one: Run, other: Run) -> bool:
    first, second = (one, other) if one.start < other.start else (other, one)
    return first.offset + first.end - first.start <= second.offset


def _is_same_part(source: Seen, runs: list[Run], length: int) -> bool:
    """Whether `source` shows the same part of the file: at least half of the lines match."""
    return 2 * sum(run.end - run.start for run in runs) >= min(source.length, length)


def _is_no_coincidence(run: Run, first_number: int, length: int) -> bool:
    """Whether a run is more than a few lines that happen to recur in a new part of the file."""
    size = run.end - run.start
    has_not_moved = run.source.start + run.offset == first_number + run.start
    is_overlap = (run.start == 0 and run.offset + size == run.source.length) or (
        run.end == length and run.offset == 0
    )
    return has_not_moved or is_overlap or size >= _LONG_LINES


def _covered_range(source: Seen, runs: list[Run], first_number: int, length: int) -> range:
    """Where in the new window the lines of `source` would be."""
    start, size = source.start - first_number, source.length
    if runs and _is_same_part(source, runs, length):
        start = runs[0].start - runs[0].offset
        size = runs[-1].start - runs[-1].offset + size - start
    return range(max(start, 0), min(start + size, length))


def _worth_a_reference(runs: list[Run], length: int) -> list[Run]:
    shared: dict[Seen, int] = {}
    for run in runs:
        shared[run.source] = shared.get(run.source, 0) + run.end - run.start
    return [
        run
        for run in runs
        if run.end - run.start >= (_LONG_LINES if run.start else _OPENING_LINES)
        or shared[run.source] >= max(_NEAR_COPY_SHARE * length, _LONG_LINES)
    ]


def _merged(owner: list[Run | None]) -> list[Run]:
    """Turn the run chosen for each line back into runs of consecutive lines."""
    merged: list[Run] = []
    for at, run in enumerate(owner):
        if run and at and owner[at - 1] is run:
            merged[-1].end = at + 1
        elif run:
            merged.append(Run(at, at + 1, run.source, run.offset + at - run.start))
    return merged
