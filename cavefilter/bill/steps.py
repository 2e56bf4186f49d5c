"""The steps that `bill` recommends, and its comparison of costs before and after `tune`."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cavefilter.base import places
from cavefilter.bill import tune, tune_view
from cavefilter.bill.conversation import (
    FIXED,
    RESULTS,
    Conversation,
    Thread,
    miss_cost,
    summary_cost,
)
from cavefilter.bill.inventory import PromptItem
from cavefilter.bill.sources import ADVICE
from cavefilter.model.prices import LONG_CACHE_SECONDS
from cavefilter.model.transcript import PromptKind
from cavefilter.report.figures import dollars, folder_label, plural, share, short
from cavefilter.report.selection import iso_time
from cavefilter.store import tuned

COMPARISON_CAVEAT = (
    "This is no controlled trial: your tasks, models and habits changed too. Costs include an "
    "estimate for the requests that wrote summaries."
)
# After a long break, a fresh start is advised from this context size on. The new conversation is
# assumed to need this many tokens to catch up.
_LARGE_CONTEXT, _CATCH_UP_TOKENS = 100_000, 25_000
_LARGE_MEMORY = 2500
# Advice covers only items that were seen recently, and "never used" needs several conversations.
_RECENT_SECONDS = 14 * 86400
_ENOUGH_CONVERSATIONS = 5
_MOST_NAMED = 8
_UNUSED: dict[PromptKind, str] = {"mcp": "MCP server", "skill": "skill"}
# A file that is read again within this many requests of a compaction is blamed on it.
_RE_READ_REQUESTS = 20


class Step(NamedTuple):
    # Stays the same from one version to the next.
    name: str
    title: str
    dollars: float
    command: str
    # How the figure was reached, and what the user gives up.
    detail: str
    # The saving as a share of the bill. `tune` sets it itself, as its `dollars` are at other rates.
    share: float = 0


def tune_steps(tuner: tune.Tuner, spend: float) -> Iterator[Step]:
    if spend and (name := tuner.recommended()):
        saving = tuner.saving(choice := tuner.choose(name))
        yield Step(
            f"tune-{name}",
            tune_view.title(choice),
            saving.dollars,
            tune_view.command(tuner, name),
            f"In a simulation, that is {dollars(saving.dollars)} of {tune_view.baseline(tuner)}. "
            f"{tune_view.window_now(tuner)} {tune_view.drawback(tuner, choice)} "
            "`cavefilter tune` has the other choices.",
            saving.share * tuner.workload.spend / spend,
        )


def cold_returns(thread: Thread) -> Iterator[float]:
    """Yield what a fresh start would have saved, for each return to a large, expired cache."""
    needed = thread.requests[0].added[FIXED] + _CATCH_UP_TOKENS
    for request in () if thread.subagent else thread.requests:
        is_cold = request.miss == "idle" and request.idle > LONG_CACHE_SECONDS
        is_large = request.prompt > _LARGE_CONTEXT
        if is_cold and is_large and request.is_counted and request.follows_prompt:
            yield miss_cost(request) * min(1, max(0, request.prompt - needed) / request.missed)


def fresh_start_steps(returns: Mapping[str, Sequence[float]]) -> Iterator[Step]:
    """`returns` has the figures of `cold_returns`, by agent."""
    for agent in returns.keys() & ADVICE.keys():
        yield Step(
            "cold-returns",
            "Start afresh after a long break",
            sum(returns[agent]),
            ADVICE[agent].START_AFRESH,
            f"{plural(len(returns[agent]), 'return')} after over an hour wrote more than "
            f"{_LARGE_CONTEXT // 1000}k tokens to the cache again. This is the saving if none "
            "had needed the old conversation.",
        )


def init_steps(parts: Mapping[tuple[str, str], Mapping[str, float]]) -> Iterator[Step]:
    """Advise `init` where it has not been run. `parts` has the costs by agent and project."""
    savings: dict[str, float] = defaultdict(float)
    for (agent, project), costs in parts.items():
        if agent in ADVICE and not ADVICE[agent].is_set_up(project):
            cuts = ADVICE[agent].TYPICAL_CUT.items()
            savings[agent] += sum(costs.get(RESULTS + tool, 0) * cut for tool, cut in cuts)
            savings[agent] += costs.get(FIXED, 0) * ADVICE[agent].TYPICAL_PROMPT_CUT
    for agent, saving in savings.items():
        detail = "This is the typical rate. `cavefilter replay` measures your own."
        yield Step("init", "Install cavefilter", saving, ADVICE[agent].INSTALL, detail)


def fixed_prompt_steps(items: Sequence[PromptItem]) -> Iterator[Step]:
    """Advise against what is large or unused in the fixed prompt. `items` is dearest first."""
    newest = max((item.latest for item in items), default=0)
    unused: dict[tuple[str, PromptKind], list[PromptItem]] = defaultdict(list)
    for item in items:
        if item.built_in or item.latest < newest - _RECENT_SECONDS:
            continue
        if item.used is False and item.conversations >= _ENOUGH_CONVERSATIONS:
            unused[item.agent, item.kind].append(item)
        elif item.kind == "memory" and item.tokens > _LARGE_MEMORY and os.path.isfile(item.name):
            yield Step(
                "memory",
                f"Halve {folder_label(item.name)}",
                item.dollars / 2,
                f"cavefilter compress --engine claude --dry-run {places.quote(item.name)}",
                f"Every request carries its {short(item.tokens)} tokens. This sends it to a model, "
                "which only shortens the wording: to halve it, also move what is seldom needed to "
                "other files.",
            )
    for (agent, kind), found in unused.items():
        if agent in ADVICE and kind in _UNUSED:
            named = found[:_MOST_NAMED]
            yield Step(
                f"unused-{kind}",
                f"Hide {plural(len(named), 'unused ' + _UNUSED[kind])}",
                sum(item.dollars for item in named),
                ADVICE[agent].turn_off(kind, [item.name for item in named]),
                f"They put {short(sum(item.tokens for item in named))} tokens in every request, "
                "and were never called in these conversations.",
            )


@dataclass(slots=True)
class Period:
    """The totals on one side of a `Comparison`."""

    requests: int = 0
    dollars: float = 0
    tokens: int = 0
    compactions: int = 0
    re_reads: int = 0

    def as_json(self) -> dict[str, float | None]:
        return {
            "requests": self.requests,
            "dollars_per_request": share(self.dollars, self.requests),
            "mean_context_tokens": share(self.tokens, self.requests),
            "compactions": self.compactions,
            "compactions_per_1000_requests": share(1000 * self.compactions, self.requests),
            "re_reads_per_compaction": share(self.re_reads, self.compactions),
        }


class Comparison:
    """The requests before and after the latest `tune --apply` that covers their project."""

    def __init__(self) -> None:
        self._entries = tuned.entries()
        self.before, self.after = Period(), Period()
        self.applied: set[float] = set()

    def add(self, conversation: Conversation, thread: Thread) -> None:
        entry = tuned.covering(conversation.project, self._entries)
        if not entry or conversation.agent != tune.AGENT:
            return
        self.applied.add(entry["applied"])
        seen: set[str] = set()
        forgotten: set[str] = set()
        compacted, until = None, 0
        for index, request in enumerate(thread.requests):
            period = self.after if request.time >= entry["applied"] else self.before
            if request.compaction and index:
                forgotten, until = set(seen), index + _RE_READ_REQUESTS
                compacted = period if request.is_counted else None
                if compacted:
                    compacted.compactions += 1
                    compacted.dollars += summary_cost(thread.requests[index - 1], request)
            if compacted and index < until:
                compacted.re_reads += len(forgotten.intersection(request.reads))
                forgotten.difference_update(request.reads)
            seen.update(request.reads)
            if request.is_counted:
                period.requests += 1
                period.dollars += request.dollars
                period.tokens += request.prompt

    def as_json(self) -> dict[str, Any] | None:
        if not self.applied:
            return None
        sides = {"before": self.before.as_json(), "after": self.after.as_json()}
        return {"applied": iso_time(max(self.applied)), **sides, "note": COMPARISON_CAVEAT}
