"""Takes one read of a file through the engine: folds, the read guard, and fewer line numbers."""

from __future__ import annotations

from cavefilter.base import places
from cavefilter.engine.repeats.contexts import current_request
from cavefilter.engine.repeats.memory import SHORT_RANGE_LINES
from cavefilter.model.call import HistoryRow
from cavefilter.model.tool import READ, Window, needs_number
from cavefilter.store.contexts import Seen, hash_lines, only_those_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cavefilter.engine.stores import Stores
    from cavefilter.model.call import Call
    from cavefilter.store.contexts import Context

_FOLD = "read-repeats"


def read(stores: Stores, window: Window, call: Call) -> tuple[Window | None, HistoryRow]:
    """For a caller that can only replace the window: a smaller one with a note, or None."""
    parts, row = _shorten(stores, window, call)
    if parts:
        row.shown = parts[0].as_shown()
    return parts[0] if parts else None, row


def read_in_place(stores: Stores, window: Window, call: Call) -> tuple[str | None, HistoryRow]:
    """For a caller that can set the exact text: the numbered lines, or None to leave them."""
    parts, row = _shorten(stores, window, call)
    if parts:
        row.shown = _numbered(parts, is_thinned=False)
    is_long = _line_count(window) > SHORT_RANGE_LINES
    if call.thins_numbers and is_long and not stores.config.excludes([READ]):
        row.thinned = _numbered(parts or [window], is_thinned=True)
    return row.thinned or (row.shown if parts else None), row


def _numbered(parts: Sequence[Window], is_thinned: bool) -> str:
    """Each part's lines, and then its note. The lines on both sides of a note have numbers."""
    rows = []
    for part in parts:
        lines = part.content.split("\n")
        for at, line in enumerate(lines):
            number, is_last = part.start + at, at == len(lines) - 1
            is_edge = at == 0 or (is_last and bool(part.note))
            has_number = not is_thinned or needs_number(number, line, is_edge, is_last)
            rows.append(f"{number}\t{line}" if has_number else line)
        rows += [part.note] if part.note else []
    return "\n".join(rows)


def _line_count(window: Window) -> int:
    lines = window.content.count("\n") + (not window.content.endswith("\n"))
    return min(lines, window.limit or lines)


def _shorten(stores: Stores, window: Window, call: Call) -> tuple[list[Window], HistoryRow]:
    """The parts to show, or none for all of the window. The caller completes the row."""
    config, baseline = stores.config, window.numbered()
    row = HistoryRow("run", call, READ, baseline, baseline)
    folds = call.is_remembered and config.flag("repeats.fold")
    guards = config.flag("read_guard.enabled")
    if not (call.context and (folds or guards)) or config.excludes([READ]):
        return [], row
    paused = stores.paused(places.project_of(call.cwd), call.time)
    with stores.context(call.context, call.time) as context:
        request = current_request(context, call.id)
        hashes = hash_lines(window.content.split("\n"))
        this = Seen(
            request["number"], READ, request["key"], True, window.path, window.start, hashes
        )
        parts = _fold(context, window, this, call) if folds and _FOLD not in paused else []
        cut_by, is_follow_up = [_FOLD] if parts else [], False
        if guards:
            from cavefilter.engine import read_guard

            is_follow_up = read_guard.follows_up(context, window)
            may_guard = not (parts or call.again or read_guard.NAME in paused)
            least = config.number("read_guard.tokens")
            if may_guard and (outlined := read_guard.guard(context, window, least)):
                parts, cut_by = [outlined], [read_guard.NAME]
        row.filters = request["cut_by"] = cut_by
        # A file that was only outlined has not been seen.
        if folds and cut_by in ([], [_FOLD]):
            context.add_seen(this)
    stores.note_cut(call, cut_by)
    if is_follow_up:
        # Without the guard, the first read would have shown these lines.
        row.kind, row.baseline, row.filters = "recall", "", [read_guard.NAME]
    return parts, row


def _fold(context: Context, window: Window, this: Seen, call: Call) -> list[Window]:
    is_ranged = bool(window.limit) or window.start > 1
    if is_ranged and _line_count(window) <= SHORT_RANGE_LINES:
        return []
    seen = context.seen()
    if not seen or (call.again and _is_second_try(this, seen)):
        return []
    from cavefilter.engine.repeats.read_folds import fold_read

    parts, shown = fold_read(window, seen, this.call, call.sets_read_text)
    if parts:
        this.shown = only_those_in(this.hashes, hash_lines(shown))
    return parts


def _is_second_try(this: Seen, seen: list[Seen]) -> bool:
    """With other Reads in between, a file that has changed is being read for its changes."""
    last = next((each for each in seen if each.request == this.request), None)
    return not last or last.call >= this.call - 1 or last.hashes == this.hashes
