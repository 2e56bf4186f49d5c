"""Compacts one read of a file, with folds, the read guard and fewer line numbers."""

from __future__ import annotations

import os

from cavefilter.base.estimate import tokens
from cavefilter.base.files import decode, digest, encode, read_bytes
from cavefilter.engine.repeats.memory import SHORT_RANGE_LINES
from cavefilter.engine.stores import Stores
from cavefilter.model.call import Call, HistoryRow
from cavefilter.model.tool import READ, Window, needs_number
from cavefilter.store.contexts import Context, Seen, current_request, hash_lines, only_those_in

# The names of the two ways to shorten a read, in the history and for backing off.
_FOLD, _GUARD = "read-repeats", "read-guard"
_GUARDED_PATHS_KEPT = 200
_LARGEST_OUTLINED_BYTES = 4 << 20
_LONGEST_FIRST_LINE = 400


def compact_to_window(
    stores: Stores, window: Window, call: Call
) -> tuple[Window | None, HistoryRow]:
    """Return a smaller window with a note, or None. For callers that cannot set the text."""
    parts, row = _shorten(stores, window, call)
    if parts:
        row.shown = parts[0].as_shown()
    return parts[0] if parts else None, row


def compact_to_text(stores: Stores, window: Window, call: Call) -> tuple[str | None, HistoryRow]:
    """Return the exact text to show, with line numbers, or None to leave the read unchanged."""
    parts, row = _shorten(stores, window, call)
    if parts:
        row.shown = _numbered(parts, is_thinned=False)
    is_long = _line_count(window) > SHORT_RANGE_LINES
    if call.thins_numbers and is_long and not stores.config.excludes([READ]):
        row.thinned = _numbered(parts or [window], is_thinned=True)
    return row.thinned or (row.shown if parts else None), row


def _numbered(parts: list[Window], is_thinned: bool) -> str:
    """Render each part's lines and then its note. The lines next to a note keep their numbers."""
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
    """Return the parts to show, or [] to show everything, and a row for the caller to finish."""
    config, baseline = stores.config, window.numbered()
    row = HistoryRow("run", call, READ, baseline, baseline)
    folds = call.is_remembered and config.flag("repeats.fold")
    guards = config.flag("read_guard.enabled")
    if not (call.context and (folds or guards)) or config.excludes([READ]):
        return [], row
    paused = stores.paused(call)
    with stores.context(call.context, call.time) as context:
        request = current_request(context, call.call_id)
        hashes = hash_lines(window.content.split("\n"))
        this = Seen(
            request["number"], READ, request["key"], True, window.path, window.start, hashes
        )
        parts = _fold(context, window, this, call) if folds and _FOLD not in paused else []
        cut_by, is_follow_up = [_FOLD] if parts else [], False
        if guards:
            is_follow_up = _follows_outline(context, window)
            may_guard = not (parts or call.again or _GUARD in paused)
            least = config.number("read_guard.tokens")
            if may_guard and (outlined := _outline_instead(context, window, least)):
                parts, cut_by = [outlined], [_GUARD]
        row.filters = request["cut_by"] = cut_by
        # A file that was only outlined has not been seen.
        if folds and cut_by in ([], [_FOLD]):
            context.add_seen(this)
    stores.record_cut(call, cut_by)
    if is_follow_up:
        # Without the guard, the first read would have shown these lines.
        row.kind, row.baseline, row.filters = "recall", "", [_GUARD]
    return parts, row


def _fold(context: Context, window: Window, this: Seen, call: Call) -> list[Window]:
    is_ranged = bool(window.limit) or window.start > 1
    if is_ranged and _line_count(window) <= SHORT_RANGE_LINES:
        return []
    seen = context.seen()
    if not seen or (call.again and _wants_whole_file(this, seen)):
        return []
    from cavefilter.engine.repeats.read_folds import fold_read

    parts, shown = fold_read(window, seen, this.call, call.sets_read_text)
    if parts:
        this.shown = only_those_in(this.hashes, hash_lines(shown))
    return parts


def _wants_whole_file(this: Seen, seen: list[Seen]) -> bool:
    """Whether a repeated Read asks for what was folded.

    If other Reads came in between and the file has changed, it asks for the changes instead.
    """
    last = next((each for each in seen if each.request == this.request), None)
    return not last or last.call >= this.call - 1 or last.hashes == this.hashes


def _follows_outline(context: Context, window: Window) -> bool:
    """Whether this reads a file that has been outlined, and not yet shown whole."""
    guarded: dict[str, bool] = context.state.get("guarded", {})
    is_withheld = guarded.get(_path_key(window), False)
    if is_withheld and not window.limit and window.start == 1:
        guarded[_path_key(window)] = False
    return is_withheld


def _outline_instead(context: Context, window: Window, least_tokens: float) -> Window | None:
    """The opt-in read guard, which answers the first read of a whole, very large file.

    It returns the file's first line with its outline as the note, or None to show the window.
    """
    earlier = context.state.get("guarded", {})
    if window.limit or window.start > 1 or _path_key(window) in earlier:
        return None
    lines = window.content.split("\n")
    first = next((at for at, line in enumerate(lines) if line.strip()), 0)
    size = tokens(window.numbered())
    if size <= least_tokens or not (whole := _whole_text(window)):
        return None
    if not (outline := _outline(window.path, whole)):
        return None
    # An agent calls a blank window an empty file, and a minified file has no short line.
    opening = "\n".join(lines[: first + 1])
    if len(opening) > _LONGEST_FIRST_LINE:
        opening = f"{opening[:_LONGEST_FIRST_LINE]} [cavefilter: the rest of this line is left out]"
    extent, again = f": it is about {size:,} tokens", "all"
    if whole.rstrip().count("\n") > window.content.rstrip().count("\n"):
        # The agent adds a notice of its own, about the lines that it meant to show.
        extent = f", whatever another notice says was shown: it is over {size:,} tokens"
        again = "its first page"
    note = (
        f"[The rest of this file is left out{extent}. Read the lines that you need by offset and "
        f"limit, or Read again for {again}. Its outline:]\n{outline}"
    )
    guarded = Window(window.path, 1, opening, note)
    if tokens(guarded.as_shown()) * 2 > size:
        return None
    context.state["guarded"] = dict(
        [*earlier.items(), (_path_key(window), True)][-_GUARDED_PATHS_KEPT:]
    )
    return guarded


def _path_key(window: Window) -> str:
    """Hash the path, since an ephemeral conversation's state must hold no readable text."""
    return digest(encode(window.path))


def _outline(path: str, text: str) -> str | None:
    try:
        from cavefilter.outline.brief import brief
    except ImportError:  # the plugin alone has no parsers
        return None
    return brief(path, text)


def _whole_text(window: Window) -> str | None:
    """Return the whole file, or None if it is too large or no longer starts like the window.

    An agent may return only the start of a file, and an outline must be true of all of it.
    """
    text, path = window.content, window.path
    if os.path.isfile(path):
        is_small = os.path.getsize(path) <= _LARGEST_OUTLINED_BYTES
        whole = decode(read_bytes(path) if is_small else b"")
        whole = whole.removeprefix("\ufeff").replace("\r\n", "\n")
        if not whole.startswith(text[:200].removeprefix("\ufeff").replace("\r\n", "\n")):
            return None
        return whole
    return text
