"""Keeps the data folder within its age and size limits.

An original is exempt from the age limit while a transcript that names it exists. For that, each
transcript has a file in `owners/`, whose lines are the format's version, some originals' file
names, a tab and the transcript's path.
"""

from __future__ import annotations

import os

from cavefilter.base.files import (
    append,
    decode,
    digest,
    encode,
    read_bytes,
    remove,
    write_atomically,
)
from cavefilter.model.markers import ids_in
from cavefilter.store.originals import ENCRYPTED, ORIGINALS, SHOWN, Originals

OWNERS = "owners"
_DAY = 86_400
_BLOCK = 4096
# A sweep leaves this share of the limit free, and the next is due once that much has been written.
_FREE_SHARE = 1 / 20
# The newest originals are evicted last, up to this share of the limit, if each is small.
_RECENT_SHARE = 1 / 4
# A file's time may be a little ahead of the clock, as on a network drive.
_SKEW_SECONDS = 60
# How much of a transcript's end is searched for markers. It is far more than a context holds.
_INHERITED_BYTES = 8 << 20


def keep(originals: Originals, text: str, transcript: str) -> None:
    """Keep the originals that the markers in `text` name, for as long as `transcript` exists."""
    path = os.path.join(originals.root, OWNERS, digest(encode(transcript)))
    is_new = not os.path.exists(path)
    try:
        # A fork begins with its parent's markers, and may outlive it.
        if is_new and os.path.isfile(transcript):
            with open(transcript, "rb") as file:
                file.seek(max(os.path.getsize(transcript) - _INHERITED_BYTES, 0))
                text += file.read().decode("latin-1")
        # File names are stored, not ids, because an encrypted original's id is its key.
        names = " ".join(os.path.basename(originals.path(key)) for key in ids_in(text))
        if names or is_new:
            append(path, encode(f"\n1 {names}\t{os.path.abspath(transcript)}"))
    except OSError:  # the age limit then applies
        pass


def record_growth(
    root: str, size: int, now: float, max_days: float, max_bytes: int, newest: str = ""
) -> None:
    """Count `size` new bytes, and sweep if it is time. That is at least once an hour."""
    tally = os.path.join(root, "sweep")
    hour = b"1 %d\n" % (now // 3600)
    content = read_bytes(tally)
    # The tally holds the hour of the last sweep, and then a dot for each block written since.
    blocks = size // _BLOCK + 1
    written = (len(content) - len(hour) + blocks) * _BLOCK
    try:
        if content.startswith(hour) and written < max_bytes * _FREE_SHARE:
            append(tally, b"." * blocks)
        else:
            write_atomically(tally, hour)
            sweep(root, now, max_days, int(max_bytes * (1 - _FREE_SHARE)), newest)
    except OSError:
        pass


def sweep(root: str, now: float, max_days: float, max_bytes: int, newest: str = "") -> None:
    """Delete what is too old, and then originals until the rest fit in `max_bytes`.

    `newest` is the path of an original that is about to be named in a marker. It always stays.
    """
    oldest = now - max_days * _DAY
    _expire(root, "contexts", now - _DAY)
    for folder in ("sessions", "backoff", "uncounted"):
        _expire(root, folder, oldest)
    resumable = _still_needed(root, oldest)
    plain, sealed, shown = (
        _expire(root, f, oldest, resumable) for f in (ORIGINALS, ENCRYPTED, SHOWN)
    )
    originals = plain | sealed
    sizes = {path: status.st_size for path, status in originals.items()}
    for path, status in shown.items():
        original = os.path.join(root, ORIGINALS, os.path.basename(path))
        if original in sizes:
            sizes[original] += status.st_size
        elif not path.endswith(".tmp"):
            remove(path)
    excess = sum(sizes.values()) - max_bytes
    times = {path: status.st_mtime for path, status in originals.items()}
    for path in _eviction_order(sizes, times, now, max_bytes) if excess > 0 else ():
        if excess > 0 and path != newest:
            remove(path)
            remove(os.path.join(root, SHOWN, os.path.basename(path)))
            excess -= sizes[path]


def _eviction_order(
    sizes: dict[str, int], times: dict[str, float], now: float, max_bytes: int
) -> list[str]:
    """Sort originals largest first, which breaks the fewest markers. Recent small ones go last."""
    # A time in the future was written before the clock was set back, so it is the older one.
    by_age = sorted(times, key=lambda path: (times[path] <= now + _SKEW_SECONDS, times[path]))
    spared, room = set(), max_bytes * _RECENT_SHARE
    for path in reversed(by_age):
        if sizes[path] <= max_bytes * _FREE_SHARE and (room := room - sizes[path]) >= 0:
            spared.add(path)
    return sorted(by_age, key=lambda path: (path in spared, -sizes[path]))


def _still_needed(root: str, oldest: float) -> set[str]:
    """Return the file names of the originals whose conversations still have a transcript."""
    kept: set[str] = set()
    for path, status in _files(root, OWNERS).items():
        lines = [line.partition("\t") for line in decode(read_bytes(path)).split("\n")]
        if any(map(os.path.exists, {transcript for _, _, transcript in lines})):
            kept.update(*(names[2:].split() for names, _, _ in lines if names.startswith("1 ")))
        elif status.st_mtime < oldest:  # a newer one's transcript may be yet to be written
            remove(path)
    return kept


def _expire(
    root: str, folder: str, oldest: float, exempt: set[str] | None = None
) -> dict[str, os.stat_result]:
    """Delete the files from before `oldest` whose names are not `exempt`, and return the rest."""
    files = _files(root, folder)
    for path in [path for path, status in files.items() if status.st_mtime < oldest]:
        if not (exempt and os.path.basename(path) in exempt):
            remove(path)
            del files[path]
    return files


def _files(root: str, folder: str) -> dict[str, os.stat_result]:
    found = {}
    for parent, _, names in os.walk(os.path.join(root, folder)):
        for path in (os.path.join(parent, name) for name in names):
            try:
                found[path] = os.lstat(path)
            except OSError:  # another process got there first
                continue
    return found
