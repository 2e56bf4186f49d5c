"""Folds the lines of a command's output that its context has already been shown."""

from __future__ import annotations

from cavefilter.engine import guard
from cavefilter.engine.draft import MARKER_TOKENS, WORTH_A_CUT
from cavefilter.engine.estimate import line_tokens
from cavefilter.engine.matching import Matcher, Run, whence
from cavefilter.filters.base import counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator, Sequence

    from cavefilter.store.contexts import Seen

_SMALLEST_FOLD_TOKENS = 50
_FILE_HEADINGS = ("diff ", "--- ", "+++ ", "commit ")


def fold_repeats(
    lines: list[str], seen: Sequence[Seen], call: int, *, exact: bool, pinned: Collection[int] = ()
) -> list[str] | None:
    """`exact` lines are a viewed file's. `pinned` lines stay whatever was seen."""
    runs = Matcher(lines).runs(_sources(seen, exact))
    if not runs:
        return None
    failures = guard.facts_in(line for run in runs for line in lines[run.start : run.end])
    folded: list[str] = []
    at = 0
    for run in runs:
        stays = {n for n in range(run.start, run.end) if n in pinned or lines[n] in failures}
        for start, end in _stretches(run, stays | _landmarks(run, lines, exact)):
            if line_tokens(lines[start:end]) >= _SMALLEST_FOLD_TOKENS:
                folded += [*lines[at:start], _note(run, start, end, call, len(lines))]
                at = end
    folded += lines[at:]
    saved = line_tokens(lines) - line_tokens(folded)
    return folded if saved >= WORTH_A_CUT + MARKER_TOKENS else None


def _sources(seen: Sequence[Seen], exact: bool) -> list[Seen]:
    """Only a request's latest result: after A and then B, A again is news."""
    latest: dict[str, int] = {}
    return [
        each
        for each in seen
        if latest.setdefault(each.request, each.call) == each.call and (each.exact or not exact)
    ]


def _landmarks(run: Run, lines: list[str], exact: bool) -> set[int]:
    """Lines that tell where a fold starts and ends, and what the lines after it belong to."""
    marks = {run.start}
    goes_on = any(line.strip() for line in lines[run.end : run.end + 3])
    if goes_on:
        marks.add(run.end - 1)
    if exact:
        return marks
    inside = range(run.start, run.end)
    if not _is_whole(run, len(lines)):
        marks.update(at for at in inside if lines[at].startswith(_FILE_HEADINGS))
    if goes_on:
        marks.update(_headings_above(run, lines))
    return marks


def _headings_above(run: Run, lines: list[str]) -> Iterator[int]:
    """The lines in the run that head the record in which it ends."""
    is_diff = any(line.startswith("@@") for line in lines[run.start : run.end])
    depth = _depth(lines[run.end])
    for at in range(run.end - 1, run.start, -1):
        line = lines[at]
        if is_diff:
            if line.startswith("@@"):
                yield at
                return
        elif line.strip() and _depth(line) < depth:
            depth = _depth(line)
            yield at


def _depth(line: str) -> int:
    """A numbered search hit stands under its file's name, indented or not."""
    text = line.lstrip()
    is_heading = text.endswith((":", "/"))
    return 1000 if text[:1].isdigit() else 2 * (len(line) - len(text)) + (not is_heading)


def _stretches(run: Run, stays: set[int]) -> Iterator[tuple[int, int]]:
    start = run.start
    for end in [*sorted(stays), run.end]:
        if start < end:
            yield start, end
        start = end + 1


def _is_whole(run: Run, length: int) -> bool:
    return run.end - run.start == length == run.source.length


def _note(run: Run, start: int, end: int, call: int, length: int) -> str:
    size, source = counted(end - start, "line"), run.source
    if source.path:
        first = source.start + run.offset + start - run.start
        return (
            f"[{size} left out: lines {first}-{first + end - start - 1} in {whence(source, call)}]"
        )
    if _is_whole(run, length):
        return f"[{size} left out: same output as {whence(source, call)}]"
    return f"[{size} left out: as in {whence(source, call)}]"
