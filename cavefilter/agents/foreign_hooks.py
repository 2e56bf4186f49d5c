"""Other people's handlers in a "hooks" object: {EVENT: [{"matcher": REGEX, "hooks": [...]}]}."""

from __future__ import annotations

from cavefilter.agents import command_line
from cavefilter.base import places
from cavefilter.base.fastjson import at
from cavefilter.model import entry
from cavefilter.model.other_hook import AFTER, BEFORE, OtherHook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from cavefilter.base.fastjson import Json

# What a hook must do to cost us nothing, since commands are never rewritten on these agents.
_ADVICE = {
    AFTER: "never changes output",
    BEFORE: "never refuses or changes a read of the agent's own temporary folder",
}


class ForeignHook(OtherHook):
    __slots__ = ()

    @property
    def stops_replacing(self) -> bool:
        return self.may_change and not self.is_harmless

    def advice(self, own_command: str = "cavefilter") -> str:
        return (
            f"cavefilter stands aside for {self}: where that hook runs, no output is compacted. "
            f"If it {_ADVICE[self.phase]}, run `{own_command} harmless {self.id}`."
        )


def in_table(
    table: Any, event: str, place: str, owner: str = "", phase: str = AFTER
) -> Iterator[tuple[str, Json, OtherHook]]:
    """Each with its position, as GROUP:HANDLER. `owner` is the project or plugin, if any."""
    for number, group in _objects(at(table, event)):
        for index, handler in _objects(group.get("hooks")):
            label = str(handler.get("command") or handler.get("tool") or handler.get("type"))
            if not entry.is_entry(label):
                matcher = str(group.get("matcher") or "")
                hook = ForeignHook(phase, event, place, label, f"{owner} {label}", matcher=matcher)
                yield f"{number}:{index}", handler, hook


def unknown(event: str, place: str, identity: str = "") -> OtherHook:
    """Stands for hooks that we know of, but cannot list."""
    return ForeignHook(AFTER, event, place, "", identity or place)


def behind_unread_flags(title: str) -> list[OtherHook]:
    """A flag can add a hook or a policy, so flags that cannot be read count as a hook."""
    if command_line.words() is not None:
        return []
    return getting([unknown("possible", f"{title}'s command line, which cannot be read,")], "")


def getting(hooks: Iterable[OtherHook], *tools: str) -> list[OtherHook]:
    """Those that one of `tools` triggers, with `is_harmless` set."""
    found = [hook for hook in hooks if any(_matches(hook.matcher, tool) for tool in tools)]
    if not found:
        return []
    from cavefilter.store import harmless

    return harmless.marked(found)


def advice(hooks: Iterable[OtherHook]) -> list[str]:
    """One sentence for each hook that stops us from replacing output."""
    command = places.marker_command()
    return list({hook.id: hook.advice(command) for hook in hooks if hook.stops_replacing}.values())


def _matches(matcher: str, tool: str) -> bool:
    if matcher.strip() in ("", "*", tool):
        return True
    import re

    try:
        return bool(re.search(matcher.strip(), tool))
    except re.error:  # the agent's dialect may accept it
        return True


def _objects(value: Any) -> list[tuple[int, Json]]:
    items = enumerate(value) if isinstance(value, list) else ()
    return [(number, item) for number, item in items if isinstance(item, dict)]
