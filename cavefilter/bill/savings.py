"""Puts a price on what cavefilter has saved, by matching its history to the logged requests."""

import bisect
from array import array
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any

from cavefilter import agents
from cavefilter.bill.conversation import (
    RESULTS,
    Conversation,
    Request,
    Thread,
    TokenPrices,
    extra_request_cost,
    tool_token_price,
)
from cavefilter.report.figures import share
from cavefilter.report.history import FILTER_KINDS, Entries, Entry
from cavefilter.report.selection import Selection
from cavefilter.store.contexts import session_key

FILTERS, LINE_NUMBERS, DEFERRED_TOOLS = "filters", "line_numbers", "deferred_tools"
# The kinds of history row that are matched to one request, and the saving that each counts for.
_PART_OF = {
    **dict.fromkeys(FILTER_KINDS, FILTERS),
    "tool_search": DEFERRED_TOOLS,
    LINE_NUMBERS: LINE_NUMBERS,
}
_KINDS = tuple(_PART_OF)
_PROMPT_ROWS = {"deferred-tools": DEFERRED_TOOLS, "line-numbers": LINE_NUMBERS}
# Replaces a row's kind once the row is matched, so that it counts only once.
_MATCHED = 255
# How long before its first request a conversation's opening text may have been injected.
_START_SECONDS = 3600
# A row's time, the saving that it counts for, its net tokens and its number of requests.
_PromptChange = tuple[float, str, int, int]


class _HistoryRows:
    """History rows in order of time. They are kept in arrays, because a history can be long."""

    def __init__(self) -> None:
        self.times, self.tokens, self.kinds = array("d"), array("q"), bytearray()

    def add(self, when: float, tokens: int, kind: str) -> None:
        at = bisect.bisect(self.times, when)
        self.times.insert(at, when)
        self.tokens.insert(at, tokens)
        self.kinds.insert(at, _KINDS.index(kind))

    def between(self, start: float, end: float) -> Iterator[int]:
        """Yield the indexes of unmatched rows in a span. Older rows have only whole seconds."""
        for at in range(bisect.bisect_left(self.times, int(start)), bisect.bisect(self.times, end)):
            if self.kinds[at] != _MATCHED and not int(start) < self.times[at] < start:
                yield at


class Savings:
    """Matches each row of the history to the next request of its conversation, and prices it.

    A row that names no conversation goes to the next request of its agent and project.
    """

    def __init__(self, roots: Iterable[str], selection: Selection) -> None:
        self.parts = dict.fromkeys((FILTERS, LINE_NUMBERS, DEFERRED_TOOLS), 0.0)
        # The filters' net saving in tokens: in the rows that were matched, and in all selected
        # rows.
        self.tokens = self.recorded_tokens = 0
        self.problem = ""
        # By conversation, or by agent and project.
        self._rows: dict[str | tuple[str, str], _HistoryRows] = defaultdict(_HistoryRows)
        # By conversation.
        self._prompts: dict[str, list[_PromptChange]] = defaultdict(list)
        for root in roots:
            try:
                for entry in Entries(root):
                    # A command that names no agent may have been typed by any.
                    is_selected = not entry.agent or selection.has_agent(entry.agent)
                    is_selected &= selection.has_time(entry.time)
                    if is_selected and selection.has_project(entry.project):
                        self._add_entry(entry)
            except OSError as error:
                self.problem = f"Cannot read {error.filename}: {error.strerror}"

    @property
    def dollars(self) -> float:
        return sum(self.parts.values())

    def _add_entry(self, entry: Entry) -> None:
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
        keys = (own, session_key(thread.subagent), (conversation.agent, project), ("", project))
        for key in keys:
            if rows := self._rows.get(key):
                before = None
                for request, price in zip(thread.requests, prices.history, strict=True):
                    if request.is_counted:
                        self._match(rows, before, request, price.whole)
                    before = request
        if changes := self._prompts.pop(own, None):
            self._price_prompts(changes, conversation)
            if any(part == DEFERRED_TOOLS for _, part, _, _ in changes):
                self.parts[DEFERRED_TOOLS] += sum(_deferred_in_subagents(conversation))

    def _match(
        self, rows: _HistoryRows, before: Request | None, request: Request, price: float
    ) -> None:
        """Price the rows between two requests."""
        start = before.replied if before else request.time - _START_SECONDS
        fetches = []
        for at in rows.between(start, request.replied):
            kind, tokens = _KINDS[rows.kinds[at]], rows.tokens[at]
            # A command that the user ran in a terminal saved nothing.
            if kind == "injected" or any(part.startswith(RESULTS) for part in request.added):
                rows.kinds[at], part = _MATCHED, _PART_OF[kind]
                self.tokens += tokens if part == FILTERS else 0
                self.parts[part] += tokens * request.rates.billed_per_token * price
                fetches += [part] if kind in ("recall", "tool_search") else []
        # A request that only made recalls or loaded tools is a cost that cavefilter caused.
        if before and len(fetches) >= len(before.tools) > 0:
            self.parts[fetches[0]] -= extra_request_cost(before, request)

    def _price_prompts(self, changes: list[_PromptChange], conversation: Conversation) -> None:
        """Price the changes to the fixed prompt. Each row covers the requests since the last."""
        main = (r for each in conversation.threads if not each.subagent for r in each.requests)
        unpriced = {
            DEFERRED_TOOLS: deque(request for request in main if request.is_counted),
            LINE_NUMBERS: deque(sorted(conversation.counted(), key=lambda request: request.time)),
        }
        earlier: dict[str, int] = {}
        for when, part, net, covered in sorted(changes):
            requests = unpriced[part]
            while covered and requests and requests[0].time <= when + 1:
                request, covered = requests.popleft(), covered - 1
                rates, loaded = request.rates, max(0, earlier.get(part, net) - net)
                # A tool that has just been loaded is written to the cache, not read from it.
                writing = rates.billed_per_token * (rates.fresh(request.usage) - rates.cache_read)
                self.parts[part] += net * tool_token_price(request) - loaded * writing
                earlier[part] = net

    def as_json(self, spend: float) -> dict[str, Any]:
        return {
            "dollars": round(self.dollars, 6),
            "share": share(self.dollars, spend + self.dollars),
            **{part: round(dollars, 6) for part, dollars in self.parts.items()},
            "tokens": self.tokens,
            "unmatched_tokens": self.recorded_tokens - self.tokens,
        }


def _deferred_in_subagents(conversation: Conversation) -> Iterator[float]:
    """Yield the subagents' savings from their transcripts, as the history does not have them."""
    mod = agents.part(conversation.agent, "prompt_savings")
    for thread in (thread for thread in conversation.threads if thread.subagent and mod):
        deferred = {each.name for each in thread.pieces if each.kind == "tool" and each.is_deferred}
        deferred &= mod.DEFERRED_TOOLS.keys()
        for request in thread.requests:
            deferred.difference_update(request.tools)
            net = sum(mod.DEFERRED_TOOLS[name] - mod.TOKENS_PER_NAME for name in deferred)
            yield request.is_counted * net * tool_token_price(request)
