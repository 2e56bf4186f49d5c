"""What the engine keeps on disk, and the settings that bound it."""

from __future__ import annotations

import os
import time

from cavefilter import config as configuration
from cavefilter.base import estimate, places
from cavefilter.base.files import append
from cavefilter.model import markers
from cavefilter.model.call import Call, HistoryRow
from cavefilter.store.contexts import Context, OptionalContext
from cavefilter.store.history import History, texts_key
from cavefilter.store.originals import Origin, Originals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from cavefilter.store.backoff import Backoff

# Passed to `charge_recall` in place of an original's id, for a search of the transcript.
EARLIER = "--earlier"


class Stores:
    """The stores in one data folder. `count` is a tokenizer; without it, tokens are estimated."""

    def __init__(
        self,
        config: configuration.Config | None = None,
        root: str | None = None,
        count: Callable[[str], int] | None = None,
    ) -> None:
        self.config = config or configuration.load()
        self.root = root or places.data_dir()
        self.max_bytes = int(self.config.number("store.max_mb") * 1e6)
        self.history = History(self.root)
        self.originals = Originals(self.root, self.max_bytes)
        self._count = count
        if not os.path.exists(self.history.names_checked) and os.access(self.root, os.W_OK):
            self._clean_old_names()

    @property
    def backoff(self) -> Backoff:
        from cavefilter.store.backoff import Backoff

        return Backoff(self.root, self.config.flag("repeats.back_off"))

    def context(self, key: str, when: float | None = None) -> Context:
        return Context(self.root, key, time.time() if when is None else when)

    def memory(self, call: Call | None) -> OptionalContext:
        """Open the call's context for a `with` block, which gets None if that is impossible."""
        return OptionalContext(
            self.context(call.context, call.time) if call and call.context else None
        )

    def paused(self, call: Call) -> list[str]:
        """Return the filters that back-off has paused. It applies only to calls with a context."""
        if not call.context:
            return []
        return self.backoff.paused_in(places.project_of(call.cwd), call.time)

    def record_cut(self, call: Call, filters: list[str]) -> None:
        if call.context:
            self.backoff.note(places.project_of(call.cwd), filters, call.time, is_undone=False)

    def note_undone(self, cwd: str, filters: list[str]) -> None:
        """Record that the agent recalled or reran something that these filters had cut."""
        self.backoff.note(places.project_of(cwd), filters, time.time(), is_undone=True)

    def note_original(self, key: str) -> None:
        """Make room for an original that has just been stored."""
        path = self.originals.path(key)
        self._record_growth(os.path.getsize(path), newest=path)

    def add_to_history(self, rows: Iterable[HistoryRow]) -> None:
        """Append the rows, and keep the store within its limits. Never raises OSError."""
        for row in rows:
            if self.config.flag("history.enabled"):
                self.add_counts(row.kind, row.name, row.call, **self._token_fields(row))
            # If this starts a clean-up, the original that the marker names must survive it.
            newest = [self.originals.path(key) for key in markers.ids_in(row.shown[-200:])]
            self._record_growth(len(row.shown) if newest else 0, *newest[-1:])

    def add_counts(self, kind: str, name: str, call: Call, **fields: str | int) -> None:
        """Append a history row whose tokens are already counted. See `History.add` for `kind`."""
        if self.config.flag("history.enabled"):
            place = {"project": places.project_of(call.cwd), "door": call.door, "agent": call.agent}
            if call.conversation:
                place["conversation"] = call.conversation
            # `bill` must tell which of two requests in one second a result came before.
            when = round(call.time, 3)
            self.history.add({"kind": kind, "time": when, **place, "name": name, **fields})

    def charge_recall(self, key: str, shown: str, agent: str = "", context: str = "") -> None:
        """Record what `recall` showed the model, as a cost of the cut that stored `key`."""
        origin = self.originals.origin(key)
        if key == EARLIER:
            origin = Origin(f"recall {EARLIER}", (), os.getcwd())
        if origin:
            call = Call("recall", agent=agent, cwd=origin.project, context=context)
            row = HistoryRow("recall", call, origin.name, "", shown, origin.filters)
            self.add_to_history([row])

    def charge_note(self, text: str, feature: str, cwd: str, agent: str, context: str = "") -> None:
        """Record text that we add to a conversation, as a cost."""
        call = Call("hook", agent=agent, cwd=cwd, context=context)
        self.add_to_history([HistoryRow("injected", call, feature, "", text)])

    def _token_fields(self, row: HistoryRow) -> dict[str, str | int]:
        count = self._count or estimate.tokens
        before = count(row.baseline)
        after = before if row.is_unchanged else count(row.shown)
        fields: dict[str, str | int] = {
            "filters": ",".join(row.filters),
            "before": before,
            "after": after,
        }
        if row.thinned:
            fields["line_numbers"] = max(after - count(row.thinned), 0)
        if self._count:
            fields["counted"] = 1
        elif row.original:
            fields["texts"] = texts_key(row.original, row.shown)
        return fields

    def _record_growth(self, size: int, newest: str = "") -> None:
        from cavefilter.store import expiry

        max_days = self.config.number("store.max_days")
        expiry.record_growth(self.root, size, time.time(), max_days, self.max_bytes, newest)

    def _clean_old_names(self) -> None:
        from cavefilter.engine import old_names

        try:
            old_names.clean(self.root)
            append(self.history.names_checked, b"")
        except OSError:
            pass
