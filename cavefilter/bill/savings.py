"""What cavefilter has saved in money: its history, priced by the requests that followed."""

import bisect
from array import array
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from cavefilter.bill.conversation import RESULTS, Conversation, Request, Thread
from cavefilter.bill.parts import TokenPrices, detour_cost, tool_price
from cavefilter.engine.repeats.contexts import session_key
from cavefilter.report.figures import share
from cavefilter.report.history import FILTER_KINDS, Entries, Entry
from cavefilter.report.selection import Selection

FILTERS, LINE_NUMBERS, DEFERRED_TOOLS = "filters", "line_numbers", "deferred_tools"
# The kinds of row that one request follows, each with the saving that it belongs to.
_PART_OF = {
    **dict.fromkeys(FILTER_KINDS, FILTERS),
    "tool_search": DEFERRED_TOOLS,
    LINE_NUMBERS: LINE_NUMBERS,
}
_KINDS = tuple(_PART_OF)
_PROMPT_ROWS = {"deferred-tools": DEFERRED_TOOLS, "line-numbers": LINE_NUMBERS}
_TAKEN = 255
# How long before its first request a conversation's opening text may have been injected.
_START_SECONDS = 3600


class _Rows:
    """Net tokens and their kinds in order of time, packed because a history can be long."""

    def __init__(self) -> None:
        self.times, self.tokens, self.kinds = array("d"), array("q"), bytearray()

    def add(self, when: float, tokens: int, kind: str) -> None:
        at = bisect.bisect(self.times, when)
        self.times.insert(at, when)
        self.tokens.insert(at, tokens)
        self.kinds.insert(at, _KINDS.index(kind))


class Savings:
    """Gives each row of the history to the next request of its conversation.

    A row that names no conversation goes to the next request of its agent and project.
    """

    def __init__(self, roots: Iterable[str], selection: Selection) -> None:
        self.parts = dict.fromkeys((FILTERS, LINE_NUMBERS, DEFERRED_TOOLS), 0.0)
        # The filters' net tokens that a request was found for, and all that the selection holds.
        self.tokens = self.recorded_tokens = 0
        self.problem = ""
        # By conversation, or by agent and project.
        self._rows: dict[str | tuple[str, str], _Rows] = defaultdict(_Rows)
        # By conversation: the time, part, net tokens and requests of each change to its prompt.
        self._prompts: dict[str, list[tuple[float, str, int, int]]] = defaultdict(list)
        for root in roots:
            try:
                for entry in Entries(root):
                    # A command that names no agent may have been typed by any.
                    is_selected = not entry.agent or selection.has_agent(entry.agent)
                    is_selected &= selection.has_time(entry.time)
                    if is_selected and selection.has_project(entry.project):
                        self._note(entry)
            except OSError as error:
                self.problem = f"Cannot read {error.filename}: {error.strerror}"

    @property
    def dollars(self) -> float:
        return sum(self.parts.values())

    def _note(self, entry: Entry) -> None:
        net = entry.before - entry.after
        # The proxy has names of its own for conversations.
        is_named = entry.conversation and entry.door != "proxy"
        key = entry.conversation if is_named else (entry.agent, entry.project)
        if entry.kind == "prompt" and entry.name in _PROMPT_ROWS:
            change = (entry.time, _PROMPT_ROWS[entry.name], net, entry.requests)
            self._prompts[entry.conversation].append(change)
        elif net and entry.kind in _PART_OF:
            self._rows[key].add(entry.time, net, entry.kind)
            self.recorded_tokens += entry.net
        if entry.line_numbers:
            self._rows[key].add(entry.time, entry.line_numbers, LINE_NUMBERS)

    def add(self, conversation: Conversation, thread: Thread, prices: TokenPrices) -> None:
        own, project = session_key(conversation.id), conversation.project
        # Some agents give a subagent a session of its own.
        for key in (
            own,
            session_key(thread.subagent),
            (conversation.agent, project),
            ("", project),
        ):
            if rows := self._rows.get(key):
                before = None
                for request, price in zip(thread.requests, prices.history, strict=True):
                    if request.counts:
                        self._take(rows, before, request, price.whole)
                    before = request
        if changes := self._prompts.pop(own, None):
            self._price_prompts(changes, conversation)

    def _take(self, rows: _Rows, before: Request | None, request: Request, price: float) -> None:
        # Rows have whole seconds.
        start = int(before.replied if before else request.time - _START_SECONDS)
        first = bisect.bisect_left(rows.times, start)
        ran_tools = any(part.startswith(RESULTS) for part in request.added)
        for at in range(first, bisect.bisect(rows.times, request.replied)):
            if rows.kinds[at] == _TAKEN:
                continue
            kind, tokens = _KINDS[rows.kinds[at]], rows.tokens[at]
            # A command that the user ran in a terminal saved nothing.
            if ran_tools or kind == "injected":
                rows.kinds[at], part = _TAKEN, _PART_OF[kind]
                self.tokens += tokens if part == FILTERS else 0
                self.parts[part] += tokens * request.rates.billed_per_token * price
                # Without us, a request that did nothing else would not have been made.
                if kind in ("recall", "tool_search") and before and len(before.tools) == 1:
                    self.parts[part] -= detour_cost(before, request)

    def _price_prompts(
        self, changes: list[tuple[float, str, int, int]], conversation: Conversation
    ) -> None:
        """Each row is priced by the requests just before it, as many as it says that it covers."""
        main = (thread for thread in conversation.threads if not thread.subagent)
        covers = {
            DEFERRED_TOOLS: [each for thread in main for each in thread.requests if each.counts],
            LINE_NUMBERS: sorted(conversation.counted(), key=lambda request: request.time),
        }
        for when, part, net, covered in changes:
            end = bisect.bisect(covers[part], when + 1, key=lambda request: request.time)
            for request in covers[part][max(0, end - covered) : end]:
                self.parts[part] += net * request.rates.billed_per_token * tool_price(request)

    def as_json(self, spend: float) -> dict[str, Any]:
        return {
            "dollars": round(self.dollars, 6),
            "share": share(self.dollars, spend + self.dollars),
            **{part: round(dollars, 6) for part, dollars in self.parts.items()},
            "tokens": self.tokens,
            "unmatched_tokens": self.recorded_tokens - self.tokens,
        }
