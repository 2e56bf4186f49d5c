"""What cavefilter has saved, in money: its history, priced by the requests that followed."""

from __future__ import annotations

import bisect
from array import array
from collections import defaultdict
from typing import Any

from cavefilter.bill.conversation import RESULTS, Conversation, Request, Thread
from cavefilter.bill.parts import TokenPrices
from cavefilter.report import counts
from cavefilter.report.figures import share
from cavefilter.report.ledger import Ledger
from cavefilter.report.selection import Selection

_KINDS = ("run", "recall", "injected")
_TAKEN = 255
# How long before its first request a conversation's opening text may have been injected.
_START_SECONDS = 3600


class _Rows:
    """One project's history in order of time, packed because it can be long."""

    def __init__(self) -> None:
        self.times, self.tokens, self.kinds = array("d"), array("q"), bytearray()

    def add(self, when: float, tokens: int, kind: int) -> None:
        at = bisect.bisect(self.times, when)
        self.times.insert(at, when)
        self.tokens.insert(at, tokens)
        self.kinds.insert(at, kind)


class Savings:
    """A row of the history belongs to the next request of its agent and project only."""

    def __init__(self, root: str, selection: Selection) -> None:
        self.dollars = 0.0
        # Net tokens that a request was found for, and all that the selection holds.
        self.tokens = self.recorded_tokens = 0
        self.problem = ""
        # By agent and project.
        self._projects: dict[tuple[str, str], _Rows] = defaultdict(_Rows)
        try:
            for entry in Ledger(root, counts.load(root)):
                is_selected = selection.has_time(entry.time) and selection.has_project(
                    entry.project
                )
                # A command that names no agent may have been typed by any.
                is_selected &= not entry.agent or selection.has_agent(entry.agent)
                if entry.net and entry.kind in _KINDS and is_selected:
                    self._projects[entry.agent, entry.project].add(
                        entry.time, entry.net, _KINDS.index(entry.kind)
                    )
                    self.recorded_tokens += entry.net
        except OSError as error:
            self.problem = f"Cannot read {error.filename}: {error.strerror}"

    def add(self, conversation: Conversation, thread: Thread, prices: TokenPrices) -> None:
        for agent in (conversation.agent, ""):
            if not (rows := self._projects.get((agent, conversation.project))):
                continue
            before = None
            for request, price in zip(thread.requests, prices.history, strict=True):
                if request.counts:
                    self._take(rows, before, request, price.whole)
                before = request

    def _take(self, rows: _Rows, before: Request | None, request: Request, price: float) -> None:
        # Rows have whole seconds.
        start = int(before.replied if before else request.time - _START_SECONDS)
        first, end = (
            bisect.bisect_left(rows.times, start),
            bisect.bisect(rows.times, request.replied),
        )
        ran_tools = any(part.startswith(RESULTS) for part in request.added)
        for at in range(first, end):
            if rows.kinds[at] == _TAKEN:
                continue
            kind = _KINDS[rows.kinds[at]]
            # A command that the user ran in a terminal saved nothing.
            if ran_tools or kind == "injected":
                rows.kinds[at] = _TAKEN
                self.tokens += rows.tokens[at]
                self.dollars += rows.tokens[at] * request.rates.billed_per_token * price
                if kind == "recall" and before and len(before.tools) == 1:
                    # But for the cut, this request would not have been made.
                    self.dollars -= before.prompt * request.rates.cache_read
                    self.dollars -= before.usage.output * before.rates.output

    def as_json(self, spend: float) -> dict[str, Any]:
        return {
            "dollars": round(self.dollars, 6),
            "share": share(self.dollars, spend + self.dollars),
            "tokens": self.tokens,
            "unmatched_tokens": self.recorded_tokens - self.tokens,
        }
