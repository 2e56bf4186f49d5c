"""Answers the first read of a whole, very large file with its outline. Opt-in."""

from __future__ import annotations

import os

from cavefilter.base.estimate import tokens
from cavefilter.base.files import decode, digest, encode, read_bytes
from cavefilter.model.tool import Window

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.store.contexts import Context

NAME = "read-guard"
_PATHS_KEPT = 200
_LARGEST_BYTES = 4 << 20
_LONGEST_OPENING = 400


def follows_up(context: Context, window: Window) -> bool:
    """Whether this reads a file that has been outlined, and not yet shown whole."""
    guarded: dict[str, bool] = context.state.get("guarded", {})
    is_withheld = guarded.get(_key(window), False)
    if is_withheld and not window.limit and window.start == 1:
        guarded[_key(window)] = False
    return is_withheld


def guard(context: Context, window: Window, least_tokens: float) -> Window | None:
    """The file's first line, with the outline as its note. None to show the window."""
    earlier = context.state.get("guarded", {})
    if window.limit or window.start > 1 or _key(window) in earlier:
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
    if len(opening) > _LONGEST_OPENING:
        opening = f"{opening[:_LONGEST_OPENING]} [cavefilter: the rest of this line is left out]"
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
    context.state["guarded"] = dict([*earlier.items(), (_key(window), True)][-_PATHS_KEPT:])
    return guarded


def _key(window: Window) -> str:
    """A hash, since an ephemeral conversation's state must hold no path."""
    return digest(encode(window.path))


def _outline(path: str, text: str) -> str | None:
    try:
        from cavefilter.outline.brief import brief
    except ImportError:  # the plugin alone has no parsers
        return None
    return brief(path, text)


def _whole_text(window: Window) -> str | None:
    """An agent may return only the start of a file, and a summary must be true of all of it."""
    text, path = window.content, window.path
    if os.path.isfile(path):
        is_small = os.path.getsize(path) <= _LARGEST_BYTES
        whole = decode(read_bytes(path) if is_small else b"")
        whole = whole.removeprefix("\ufeff").replace("\r\n", "\n")
        if not whole.startswith(text[:200].removeprefix("\ufeff").replace("\r\n", "\n")):
            return None
        return whole
    return text
