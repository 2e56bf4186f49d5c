"""Finds the folder that is worth naming once instead of in every location."""

from __future__ import annotations

import re

_ABSOLUTE = re.compile(r"/|[A-Za-z]:[\\/]")
_SEPARATOR = re.compile(r"[\\/]")
# Characters that naming the folder must save. A relative path is usable as it stands, so it takes
# more to give that up.
_WORTH_ABSOLUTE = 40
_WORTH_RELATIVE = 240
_DEEPEST = 24


def shared_folder(paths: list[str]) -> str:
    """A prefix ending in a separator, or "". A path outside it is absolute, so none is misread."""
    counts: dict[str, int] = {}
    for path in paths:
        for separator in list(_SEPARATOR.finditer(path))[:_DEEPEST]:
            folder = path[: separator.end()]
            counts[folder] = counts.get(folder, 0) + 1
    if all(_ABSOLUTE.match(path) for path in paths):
        worth = _WORTH_ABSOLUTE
    else:
        worth = _WORTH_RELATIVE
        counts = {folder: count for folder, count in counts.items() if count == len(paths)}
    savings = {folder: len(folder) * (count - 1) for folder, count in counts.items()}
    best = max(savings, key=savings.__getitem__, default="")
    # Paths that all read the same way are worth a few characters.
    whole = max((folder for folder in counts if counts[folder] == len(paths)), key=len, default="")
    if whole and savings[whole] * 1.5 >= savings[best]:
        best = whole
    return best if len(best) > 8 and savings[best] >= worth else ""
