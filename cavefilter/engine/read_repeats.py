"""Folds a Read to the lines that its context has not been shown.

The client numbers a Read's lines consecutively. So one window of true lines stays, and the note
carries any further ones with their numbers.
"""

from __future__ import annotations

from cavefilter.engine.call import Window
from cavefilter.engine.draft import WORTH_A_CUT
from cavefilter.engine.estimate import tokens
from cavefilter.engine.matching import Run, find_runs
from cavefilter.store.contexts import HASH_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cavefilter.store.contexts import Seen

_CONTEXT_LINES = 2
_SMALLEST_GAP_CHARS = 240
# A likeness between two files has to be long before it is worth a reader's cross-reference.
_SMALLEST_FOREIGN_LINES = 30
# The client moves a note of over 10,000 characters to a file.
_NOTE_CHARS = 9_000
_NOTE_OVERHEAD_TOKENS = 15


def fold_read(window: Window, seen: Sequence[Seen], call: int) -> Window | None:
    lines = window.content.split("\n")
    gaps = _gaps(lines, _known_runs(window, lines, seen), window)
    if not gaps:
        return None
    edges = [0, *(edge for gap in gaps for edge in (gap.start, gap.end)), len(lines)]
    parts = [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]
    start, end = _choose_window(parts, lines, room=_NOTE_CHARS - 100 * len(gaps))
    gaps = [gap for gap in gaps if gap.end <= start or gap.start >= end]
    if not gaps:
        return None
    note = [
        f"[Left out, as already shown: {_describe(gaps, window, call)}. Repeat this Read for all.]"
    ]
    for a, b in parts:
        if b <= start or a >= end:
            note.append(f"[Lines {_range(a + window.start, b - a)} now:]")
            note.append(Window("", a + window.start, "\n".join(lines[a:b])).numbered())
    folded = Window(window.path, window.start + start, "\n".join(lines[start:end]), "\n".join(note))
    saved = tokens(window.numbered()) - tokens(folded.numbered()) - tokens(folded.note)
    is_sound = folded.content.strip() and len(folded.note) <= _NOTE_CHARS
    return folded if is_sound and saved >= WORTH_A_CUT + _NOTE_OVERHEAD_TOKENS else None


def _known_runs(window: Window, lines: list[str], seen: Sequence[Seen]) -> list[Run]:
    """The newest view of each part of this file decides, so that a change back still shows."""
    owner: list[Run | None] = [None] * len(lines)
    settled = [False] * len(lines)
    for source in (each for each in seen if each.path == window.path):
        runs = find_runs(lines, [source])
        for run in runs:
            for at in range(run.start, run.end):
                if not settled[at]:
                    owner[at], settled[at] = run, True
        for at in _extent(source, runs, window.start, len(lines)):
            settled[at] = True
        if all(settled):
            break
    if not all(settled):
        others = [each for each in seen if each.exact and each.path != window.path]
        for run in find_runs(lines, others):
            free = [at for at in range(run.start, run.end) if not settled[at]]
            if len(free) >= _SMALLEST_FOREIGN_LINES:
                for at in free:
                    owner[at] = run
    merged: list[Run] = []
    for at, found in enumerate(owner):
        if found and at and owner[at - 1] is found:
            merged[-1].end = at + 1
        elif found:
            merged.append(Run(at, at + 1, found.source, found.offset + at - found.start))
    return merged


def _extent(source: Seen, runs: list[Run], first_number: int, length: int) -> range:
    """Where in the new window the lines of `source` would be."""
    size = len(source.hashes) // HASH_BYTES
    start = source.start - first_number
    if runs and 2 * sum(run.end - run.start for run in runs) >= min(size, length):
        start = runs[0].start - runs[0].offset
        size = runs[-1].start - runs[-1].offset + size - start
    return range(max(start, 0), min(start + size, length))


def _gaps(lines: list[str], runs: list[Run], window: Window) -> list[Run]:
    """The runs to leave out: less a little context wherever something new or different adjoins."""
    joined: list[Run] = []
    for run in runs:
        if joined and joined[-1].end == run.start and _continues(joined[-1], run):
            joined[-1].end = run.end
        else:
            joined.append(run)
    gaps = []
    for run in joined:
        start = run.start + (_CONTEXT_LINES if run.start else 0)
        end = run.end - (_CONTEXT_LINES if run.end < len(lines) else 0)
        if (start, end) == (0, len(lines)):  # the client would call an empty window an empty file
            start = 1 + next(at for at, line in enumerate(lines) if line.strip())
        if sum(map(len, lines[start:end])) + 4 * (end - start) >= _SMALLEST_GAP_CHARS:
            gaps.append(Run(start, end, run.source, run.offset + start - run.start))
    return gaps


def _continues(first: Run, second: Run) -> bool:
    same_file = first.source.path == second.source.path != ""
    return same_file and _old_number(first) - first.start == _old_number(second) - second.start


def _old_number(run: Run) -> int:
    return run.source.start + run.offset


def _choose_window(parts: list[tuple[int, int]], lines: list[str], room: int) -> tuple[int, int]:
    """The largest part, widened over its nearer neighbours until the rest fits in the note."""
    sizes = [sum(len(line) + 6 for line in lines[a:b]) + 30 for a, b in parts]
    first = last = sizes.index(max(sizes))
    outside = sum(sizes) - sizes[first]
    while outside > max(room, 0):
        before = parts[first][0] - parts[first - 1][1] if first else len(lines)
        after = parts[last + 1][0] - parts[last][1] if last + 1 < len(parts) else len(lines)
        if before < after:
            first -= 1
            outside -= sizes[first]
        else:
            last += 1
            outside -= sizes[last]
    return parts[first][0], parts[last][1]


def _describe(gaps: list[Run], window: Window, call: int) -> str:
    by_source: dict[str, list[str]] = {}
    for gap in gaps:
        source, number, length = gap.source, gap.start + window.start, gap.end - gap.start
        text = _range(number, length)
        if source.path == window.path:
            where = "your earlier Read of this file"
            text += (
                "" if _old_number(gap) == number else f" (then {_range(_old_number(gap), length)})"
            )
        elif source.path:
            where = f"your Read of {source.path}"
            text += f" (there {_range(_old_number(gap), length)})"
        else:
            where = whence(source, call)
        by_source.setdefault(where, []).append(text)
    return "; ".join(
        f"lines {', '.join(texts)} as in {where}" for where, texts in by_source.items()
    )


def whence(source: Seen, call: int) -> str:
    """Names an earlier result for the model."""
    if source.path:
        return f"your Read of {source.path}"
    ago = call - source.call
    return f"`{source.name}` {f'{ago} calls ago' if ago > 1 else 'just before'}"


def _range(first: int, length: int) -> str:
    return f"{first}-{first + length - 1}" if length > 1 else str(first)
