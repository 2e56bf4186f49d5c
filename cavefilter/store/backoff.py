"""Pauses, in one project, the filters whose cuts the agent keeps undoing."""

from __future__ import annotations

import os
import time

from cavefilter.base.files import Lock, digest, encode
from cavefilter.store import files_in, records

# A filter stops cutting once the agent has undone 3 of its last 10 cuts, and tries again in a week.
_CUTS_REMEMBERED = 10
_UNDONE_LIMIT = 3
_PAUSE_SECONDS = 7 * 86_400


class Backoff:
    def __init__(self, root: str, is_enabled: bool) -> None:
        self._root = root
        self._is_enabled = is_enabled

    def paused_in(self, project: str, now: float) -> list[str]:
        pauses = records.load(self._path(project)).get("paused", {}) if self._is_enabled else {}
        return [name for name, since in pauses.items() if now - since < _PAUSE_SECONDS]

    def paused(self) -> list[tuple[str, str]]:
        """Every project and filter that is paused now."""
        states = map(records.load, files_in(self._root, "backoff"))
        projects = sorted(state["project"] for state in states if state)
        return [(each, name) for each in projects for name in self.paused_in(each, time.time())]

    def note(self, project: str, filters: list[str], now: float, *, is_undone: bool) -> None:
        """Count a cut by these filters, or the undoing of one. A failure loses only this count."""
        if not (filters and self._is_enabled):
            return
        path = self._path(project)
        try:
            with Lock(path, patience=0.1):
                state = records.load(path) or {"project": project, "cuts": {}, "paused": {}}
                for name in filters:
                    if _update(state["cuts"].setdefault(name, []), is_undone) >= _UNDONE_LIMIT:
                        state["paused"][name], state["cuts"][name] = now, []
                records.save(path, state)
        except OSError:
            pass

    def _path(self, project: str) -> str:
        return os.path.join(self._root, "backoff", digest(encode(project)))


def _update(cuts: list[bool], is_undone: bool) -> int:
    """Append a cut to `cuts`, or mark the latest as undone. Returns how many are undone."""
    if not is_undone:
        cuts[:] = [*cuts, False][-_CUTS_REMEMBERED:]
    elif False in cuts:
        cuts[len(cuts) - 1 - cuts[::-1].index(False)] = True
    return sum(cuts)
