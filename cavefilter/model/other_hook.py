"""A hook that is not ours, in terms that hold for every agent."""

from __future__ import annotations

from cavefilter.base.files import digest, encode

BEFORE, AFTER, AFTER_FAILURE = "before", "after", "after failure"
_LONGEST_LABEL = 60


class OtherHook:
    """An agent runs its hooks side by side, and of two that change a call the last one wins."""

    __slots__ = (
        *("condition", "event", "folder", "id", "is_harmless", "label"),
        *("matcher", "may_change", "phase", "place"),
    )

    def __init__(
        self,
        phase: str,
        event: str,
        place: str,
        label: str,
        identity: str,
        *,
        matcher: str = "",
        condition: str = "",
        may_change: bool = True,
    ) -> None:
        self.phase = phase
        # The agent's name for the event, where the hook is declared, and what it runs.
        self.event = event
        self.place = place
        self.label = label
        # The plugin's own folder, for the hook of a plugin.
        self.folder = ""
        self.id = digest(encode(identity), 5)
        # Which calls it gets, in the agent's own syntax.
        self.matcher = matcher
        self.condition = condition
        # False for one whose reply cannot replace a command or an output.
        self.may_change = may_change
        # The user has said so. It may still block a command, so it must see the command itself.
        self.is_harmless = False

    @property
    def stops_rewriting(self) -> bool:
        """Before a call it would race our rewrite. After it, it would be shown our text."""
        return (self.may_change or self.phase != BEFORE) and not self.is_harmless

    @property
    def stops_replacing(self) -> bool:
        """It may mask something that our replacement, or our store, would give away."""
        return self.may_change and self.phase == AFTER and not self.is_harmless

    def __str__(self) -> str:
        label = " ".join("".join(c if c.isprintable() else " " for c in self.label).split())
        if len(label) > _LONGEST_LABEL:
            label = f"{label[: _LONGEST_LABEL - 3]}..."
        return f"the {self.event} hook in {self.place}" + (f" (`{label}`)" if label else "")

    def advice(self, own_command: str = "cavefilter") -> str:
        """What is off because of this hook, and the step that turns it on."""
        return (
            f"cavefilter stands aside for {self}: where that hook runs, no output is compacted. "
            "If it never changes a command or its output, and does not rely on a command's text, "
            f"run `{own_command} harmless {self.id}`."
        )
