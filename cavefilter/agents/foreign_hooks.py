"""Finds other people's hooks in an agent's settings. None of them is ever run.

A "hooks" object is {EVENT: [{"matcher": REGEX, "hooks": [HANDLER]}]}, or {EVENT: [HANDLER]}.
"""

import os

from cavefilter.agents import process
from cavefilter.agents.settings_files import Layer, read_json
from cavefilter.base import places
from cavefilter.base.fastjson import Json, at, objects
from cavefilter.base.files import encode, read_bytes
from cavefilter.model import entry
from cavefilter.model.agent import AFTER, BEFORE, OtherHook

_ACTION_KEYS = ("bash", "command", "exec", "args", "url", "powershell")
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


def in_layer(layer: Layer, event: str, phase: str = AFTER) -> list[tuple[str, Json, OtherHook]]:
    """Each hook with its position, as GROUP:HANDLER, and its handler."""
    if layer.values is None and encode(event) in read_bytes(layer.path):
        # The agent may have read the file before it was broken.
        return [("", {}, unknown("possible", f"{layer.path}, which cannot be read,"))]
    found: list[tuple[str, Json, OtherHook]] = []
    for number, group in enumerate(objects(at(layer.values, "hooks", event))):
        for index, handler in enumerate(objects(group.get("hooks")) or [group]):
            label = " ".join(str(handler[key]) for key in _ACTION_KEYS if handler.get(key))
            label = label or str(handler.get("tool") or handler.get("type") or "")
            if label and not _is_ours(handler, label):
                # The same text runs another script in another project.
                identity = f"{layer.owner} {label}"
                matcher = str(handler.get("matcher") or group.get("matcher") or "")
                hook = ForeignHook(phase, event, layer.path, label, identity, matcher=matcher)
                found.append((f"{number}:{index}", handler, hook))
    return found


def _is_ours(handler: Json, label: str) -> bool:
    """Our entries for Claude Code count too. Copilot runs them, and they do nothing there."""
    if entry.is_entry(label):
        return True
    if "cavefilter" not in label:
        return False
    from cavefilter.agents import hook_table

    return hook_table.is_ours(handler)


def plugin_layers(root: str, name: str, manifests: tuple[str, ...], *files: str) -> list[Layer]:
    """A plugin's hooks are in `files`, in a manifest itself, or in the files that one names."""
    found, named = [], list(files)
    for folder in manifests:
        path = os.path.normpath(f"{root}/{folder}/plugin.json")
        manifest = read_json(path, has_comments=True)
        hooks = at(manifest and manifest.values, "hooks")
        for each in hooks if isinstance(hooks, list) else [hooks]:
            if isinstance(each, str):
                named.append(each)
            elif isinstance(each, dict):
                found.append(Layer(path, {"hooks": each.get("hooks", each)}, name))
    paths = dict.fromkeys(os.path.normpath(os.path.join(root, file)) for file in named)
    return [*found, *filter(None, (read_json(path, name, has_comments=True) for path in paths))]


def unknown(event: str, place: str, identity: str = "") -> OtherHook:
    """Stands for hooks that we know of, but cannot list."""
    return ForeignHook(AFTER, event, place, "", identity or place)


def behind_unread_flags(title: str) -> list[OtherHook]:
    """A flag can add a hook or a policy, so flags that cannot be read count as a hook."""
    if process.agent_arguments() is not None:
        return []
    return getting([unknown("possible", f"{title}'s command line, which cannot be read,")], "")


def getting(hooks: list[OtherHook], *tools: str) -> list[OtherHook]:
    """Those that one of `tools` triggers, with `is_harmless` set."""
    found = [hook for hook in hooks if any(_matches(hook.matcher, tool) for tool in tools)]
    if not found:
        return []
    from cavefilter.store import harmless

    return harmless.marked(found)


def advice(hooks: list[OtherHook]) -> list[str]:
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
