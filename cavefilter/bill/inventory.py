"""What fills the fixed prompt, what each thing in it cost, and whether it was ever used."""

import os
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from cavefilter.base import estimate
from cavefilter.bill.conversation import FIXED, Conversation, PromptPiece, Thread, TokenPrices
from cavefilter.bill.sources import ADVICE
from cavefilter.model.transcript import PromptKind

Key = tuple[PromptKind, str]

_USABLE = ("tool", "skill", "mcp", "agent")


@dataclass(slots=True)
class PromptItem:
    """One tool, skill, MCP server, memory file or the like, summed over all conversations."""

    agent: str
    kind: PromptKind
    name: str
    built_in: bool
    # Its size in the latest conversation that had it, and when that was.
    tokens: float = 0
    latest: float = 0
    dollars: float = 0
    conversations: int = 0
    # Known from today's files, as older transcripts do not show it.
    from_disk: bool = False
    # The latest conversation carried only its name.
    is_deferred: bool = False
    # None for what cannot be called, such as a memory file.
    used: bool | None = None

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "name": self.name,
            "tokens": round(self.tokens),
            "dollars": round(self.dollars, 6),
            "conversations": self.conversations,
            "used": self.used,
            "deferred": self.is_deferred,
            "source": "files" if self.from_disk else "transcripts",
        }


class Inventory:
    def __init__(self, billed_per_token: float) -> None:
        # The size of the fixed prompt in each conversation, by agent.
        self._sizes: dict[str, list[float]] = defaultdict(list)
        self._billed = billed_per_token
        self._items: dict[tuple[str, Key], PromptItem] = {}
        self._used: set[tuple[str, Key]] = set()
        self._on_disk: dict[tuple[str, str], list[PromptPiece]] = {}

    @property
    def typical_size(self) -> int | None:
        """The median size of the fixed prompt, over the agents that have items, or else all."""
        agents = {agent for agent, _ in self._items} or set(self._sizes)
        sizes = sorted(size for agent in agents for size in self._sizes[agent])
        return round(sizes[len(sizes) // 2]) if sizes else None

    def add(self, conversation: Conversation, thread: Thread, prices: TokenPrices) -> None:
        if thread.is_averaged:
            return
        agent, pieces, from_disk = conversation.agent, thread.pieces, []
        self._used.update((agent, key) for key in conversation.used)
        fixed = thread.requests[0].added[FIXED]
        if not thread.subagent:
            self._sizes[agent].append(fixed)
            # A transcript that shows the system prompt shows all the rest.
            if not any(piece.kind == "system" for piece in pieces):
                shown = {(piece.kind, piece.name) for piece in pieces}
                found = self._files_of(agent, conversation.project)
                from_disk = [piece for piece in found if (piece.kind, piece.name) not in shown]
        opening = sum(piece.tokens for piece in (*pieces, *from_disk) if not piece.since)
        # The estimates cannot come to more than was billed.
        scale = min(1, fixed / opening) if opening else 1
        sizes: dict[Key, float] = defaultdict(float)
        for index, piece in enumerate((*pieces, *from_disk)):
            key = (piece.kind, piece.name)
            if (agent, key) not in self._items:
                self._items[agent, key] = PromptItem(agent, *key, piece.built_in, from_disk=True)
            item = self._items[agent, key]
            item.from_disk &= index >= len(pieces)
            sizes[key] += piece.tokens
            if piece.since < len(prices.fixed):
                item.dollars += piece.tokens * scale * prices.fixed[piece.since].whole
        when = thread.requests[-1].time
        loaded = {(each.kind, each.name) for each in (*pieces, *from_disk) if not each.is_deferred}
        for key, tokens in sizes.items():
            item = self._items[agent, key]
            item.conversations += not thread.subagent
            if when >= item.latest:
                item.tokens, item.latest = tokens or item.tokens, when
                item.is_deferred = key not in loaded

    def _files_of(self, agent: str, project: str) -> list[PromptPiece]:
        if (agent, project) not in self._on_disk:
            # A transcript from another machine says nothing about this one's files.
            is_here = agent in ADVICE and os.path.isdir(project)
            self._on_disk[agent, project] = [
                PromptPiece(
                    each.kind, each.name, estimate.tokens(each.text) * self._billed, False, 0
                )
                for each in (ADVICE[agent].prompt_texts_on_disk(project) if is_here else ())
            ]
        return self._on_disk[agent, project]

    def items(self) -> list[PromptItem]:
        """Return the items, most expensive first."""
        for key, item in self._items.items():
            if item.name and item.kind in _USABLE:
                item.used = key in self._used
        return sorted(self._items.values(), key=lambda item: (-item.dollars, item.kind, item.name))
