"""What the user could do next, and what that would have saved on this bill."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cavefilter.base import places
from cavefilter.bill import tune_view
from cavefilter.bill.conversation import FIXED, RESULTS, Conversation
from cavefilter.bill.inventory import Item
from cavefilter.bill.parts import miss_cost
from cavefilter.bill.sources import HABITS
from cavefilter.bill.tune import Outlook
from cavefilter.model.transcript import FixtureKind
from cavefilter.model.usage import LONG_CACHE_SECONDS
from cavefilter.report.figures import folder_label, plural, short

# A return is worth a fresh start from this size on, and finding its feet again takes this much.
_LARGE_CONTEXT, _WARMING_UP = 100_000, 25_000
_LARGE_MEMORY = 2500
# Advice is for what is still there, and "never used" needs some conversations to go by.
_RECENT_SECONDS = 14 * 86400
_ENOUGH_CONVERSATIONS = 5
_MOST_NAMED = 8
_UNUSED: dict[FixtureKind, str] = {"mcp": "MCP server", "skill": "skill"}


class Step(NamedTuple):
    # Stays the same from one version to the next.
    name: str
    title: str
    dollars: float
    # Of the whole bill.
    share: float
    command: str
    # How the figure was reached, and what the user gives up.
    detail: str


def _of(spend: float, dollars: float) -> tuple[float, float]:
    return dollars, dollars / spend if spend else 0


def tuning(outlook: Outlook, spend: float) -> Iterator[Step]:
    """Yield `tune`'s recommendation, whose dollars are at the rates of the model now in use."""
    if not (spend and (name := outlook.recommended())):
        return
    choice = outlook.choose(name)
    saving = outlook.saving(choice)
    yield Step(
        f"tune-{name}",
        tune_view.title(choice),
        saving.dollars,
        saving.share * outlook.workload.spend / spend,
        tune_view.command(outlook, name),
        f"{tune_view.window_now(outlook)} {tune_view.drawback(outlook, choice)} The saving is "
        f"simulated. {tune_view.pricing(outlook)} `cavefilter tune` has the other choices.",
    )


class ColdReturns:
    """Long conversations that were taken up again after their cache had expired."""

    def __init__(self) -> None:
        self._returns: dict[str, list[float]] = defaultdict(list)

    def add(self, conversation: Conversation) -> None:
        for thread in conversation.threads:
            needed = thread.requests[0].added[FIXED] + _WARMING_UP
            for request in () if thread.subagent else thread.requests:
                is_cold = request.miss == "idle" and request.idle > LONG_CACHE_SECONDS
                is_large = request.prompt > _LARGE_CONTEXT
                if is_cold and is_large and request.counts and request.follows_prompt:
                    avoidable = min(1, max(0, request.prompt - needed) / request.missed)
                    self._returns[conversation.agent].append(avoidable * miss_cost(request))

    def steps(self, spend: float) -> list[Step]:
        return [
            Step(
                "cold-returns",
                "Start afresh after a long break",
                *_of(spend, sum(costs)),
                HABITS[agent].START_AFRESH,
                f"{plural(len(costs), 'return')} after over an hour wrote more than "
                f"{_LARGE_CONTEXT // 1000}k tokens to the cache again. This is the saving if none "
                "had needed the old conversation.",
            )
            for agent, costs in self._returns.items()
            if agent in HABITS
        ]


def installing(
    parts: Mapping[tuple[str, str], Mapping[str, float]], spend: float
) -> Iterator[Step]:
    """Advise `init` where it has not been run. `parts` is by agent and project."""
    savings: dict[str, float] = defaultdict(float)
    for (agent, project), costs in parts.items():
        if agent in HABITS and not HABITS[agent].is_set_up(project):
            cuts = HABITS[agent].TYPICAL_CUT.items()
            savings[agent] += sum(costs.get(RESULTS + tool, 0) * cut for tool, cut in cuts)
            savings[agent] += costs.get(FIXED, 0) * HABITS[agent].TYPICAL_PROMPT_CUT
    for agent, saving in savings.items():
        detail = "At the typical rate. `cavefilter replay` measures your own."
        yield Step("init", "Install cavefilter", *_of(spend, saving), HABITS[agent].INSTALL, detail)


def trimming(items: Sequence[Item], spend: float) -> Iterator[Step]:
    """Advise against what is large or unused in the fixed prompt. `items` is dearest first."""
    newest = max((item.latest for item in items), default=0)
    current = [item for item in items if item.latest >= newest - _RECENT_SECONDS]
    unused: dict[tuple[str, FixtureKind], list[Item]] = defaultdict(list)
    for item in (item for item in current if not item.built_in):
        if item.used is False and item.conversations >= _ENOUGH_CONVERSATIONS:
            unused[item.agent, item.kind].append(item)
        elif item.kind == "memory" and item.tokens > _LARGE_MEMORY and os.path.isfile(item.name):
            yield Step(
                "memory",
                f"Halve {folder_label(item.name)}",
                *_of(spend, item.dollars / 2),
                f"cavefilter compress --engine claude --dry-run {places.quote(item.name)}",
                f"Every request carries its {short(item.tokens)} tokens. This sends it to a model, "
                "which only shortens the wording: to halve it, also move what is seldom needed to "
                "other files.",
            )
    for (agent, kind), found in unused.items():
        if agent in HABITS and kind in _UNUSED:
            named = found[:_MOST_NAMED]
            yield Step(
                f"unused-{kind}",
                f"Hide {plural(len(named), 'unused ' + _UNUSED[kind])}",
                *_of(spend, sum(item.dollars for item in named)),
                HABITS[agent].turn_off(kind, [item.name for item in named]),
                f"{short(sum(item.tokens for item in named))} tokens in every request, and never "
                "called in these conversations.",
            )
