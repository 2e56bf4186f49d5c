"""What `init`, `doctor` and `harmless` say about the other hooks of the current project."""

import os

from cavefilter.agents.claude_code import user_hooks
from cavefilter.agents.claude_code.permissions import sources
from cavefilter.agents.claude_code.user_hooks.matching import matches_tool
from cavefilter.base import places
from cavefilter.model.other_hook import OtherHook
from cavefilter.store import harmless


def in_the_way() -> list[OtherHook]:
    """The hooks that turn something off unless declared harmless."""
    # A subfolder with settings of its own is one that the client is started in.
    start = os.getcwd() if os.path.isdir(".claude") else places.project_of(os.getcwd())
    found = sources.Sources(start)
    hooks = sorted(filter(_matters, user_hooks.configured(found)), key=lambda h: h.stops_replacing)
    # A hook on several events is described by the one that costs most.
    return list({hook.id: hook for hook in hooks}.values())


def lines() -> list[str]:
    """What keeps PostToolUse from compacting. A hook that only stops the rewrite costs nothing."""
    hooks = harmless.marked(in_the_way())
    return [hook.advice(places.marker_command()) for hook in hooks if hook.stops_replacing]


def _matters(hook: OtherHook) -> bool:
    named = hook.condition.partition("(")[0].strip()
    tools = ["Bash"] if hook.stops_rewriting else []
    if hook.stops_replacing:
        if "mcp__" in hook.matcher + named:
            return True
        tools += ["Read", "Grep", "Glob"]
    return any(matches_tool(hook.matcher, tool) and named in ("", tool) for tool in tools)
