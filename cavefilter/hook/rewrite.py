"""Decides whether a command is rewritten before it runs. On any doubt it is left alone.

Only read-only commands get our prefix. A prefix that the model typed is taken off again, so that
the user's rules and hooks judge the command itself.
"""

from __future__ import annotations

import os

from cavefilter import agents
from cavefilter.base import places
from cavefilter.model.agent import BEFORE
from cavefilter.model.ticket import VARIABLE
from cavefilter.shell import prefix
from cavefilter.shell.lexer import Script, lex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.config import Config
    from cavefilter.model.agent import Event

_MOST_PARTS = 8
_HARMLESS_REDIRECTS = frozenset({"2>&1", "2>/dev/null", "</dev/null"})


class Decision:
    """`command` is the new text, or None to leave it. `reason` is for people.

    `refusal` is what the model is told, if the call must not run as it was typed.
    """

    __slots__ = ("allow", "command", "no_compact", "reason", "refusal", "wrapped")

    def __init__(
        self,
        reason: str,
        command: str | None = None,
        *,
        allow: bool = False,
        wrapped: bool = False,
        no_compact: bool = False,
        refusal: str = "",
    ) -> None:
        self.reason = reason
        self.command = command
        self.allow = allow
        self.wrapped = wrapped
        self.no_compact = no_compact
        self.refusal = refusal


def decide(event: Event, config: Config, ticket: str) -> Decision:
    """`ticket` is a shell-safe value for CAVEFILTER_CALL."""
    typed, setting = event.tool.command, f"{VARIABLE}={ticket}"
    text, no_compact = prefix.without(typed)
    unwrapped = None if text == typed else text
    # Our rewrite is written for a POSIX shell.
    is_foreign_shell = os.name == "nt" or event.tool.is_powershell
    if unwrapped and (
        is_foreign_shell or any(hook.phase == BEFORE for hook in event.other_hooks(text))
    ):
        # Another hook gets the text as it was typed, and would not see us take the prefix off.
        whole = ", and its output will be whole" if no_compact else ""
        refusal = f"The user's hooks must see the command itself. Run this{whole}: {text}"
        return Decision("the prefix hides the command", no_compact=no_compact, refusal=refusal)
    if len(text) > agents.part(event.agent, "permissions.rewriting").LONGEST_COMMAND:
        return Decision("it is too long", unwrapped, no_compact=no_compact)
    script = lex(text)
    assignments = (word.text for part in script.parts for word in part.assignments)
    if no_compact or any(each.startswith("CAVEFILTER_DISABLE=") for each in assignments):
        return Decision("the whole output was asked for", unwrapped, no_compact=True)
    if "cavefilter" in text and (own := _own(event, text, script, setting, is_foreign_shell)):
        return own
    if is_foreign_shell:
        return Decision("commands are not rewritten on Windows or in PowerShell")
    decision = _wrapping(event, config, text, script, setting)
    decision.command = decision.command or unwrapped
    return decision


def _own(
    event: Event, text: str, script: Script, setting: str, is_foreign_shell: bool
) -> Decision | None:
    """For `recall` and `outline`, which only print."""
    commands = agents.part(event.agent, "permissions.own_commands")
    if is_foreign_shell or any(hook.stops_rewriting for hook in event.other_hooks(text)):
        found = (None, True) if commands.may_run_as_typed(event) else None
    else:
        found = commands.rewrite(event, text, script, setting)
    if not found:
        return None
    command, allow = found
    reason = "it only prints what the agent may see" if allow else "the agent decides on it"
    return Decision(reason, command, allow=allow)


def _wrapping(event: Event, config: Config, text: str, script: Script, setting: str) -> Decision:
    rewriting, parts = agents.part(event.agent, "permissions.rewriting"), script.parts
    if reason := _shape_obstacle(script) or _config_obstacle(config, script):
        return Decision(reason)
    if not rewriting.is_candidate(text, parts):
        return Decision("it is not a read-only form of git, ls or tree")
    if not (os.path.isabs(event.cwd) and os.path.isdir(event.cwd)):
        return Decision("its folder does not exist")
    for hook in event.other_hooks(text):
        if hook.stops_rewriting:
            remedy = f"if it is harmless, run `cavefilter harmless {hook.id}`"
            return Decision(f"{hook} gets this call; {remedy}")
    command = prefix.wrap(text, parts, f"{setting} {places.own_command()}")
    if reason := rewriting.obstacle(event, parts, command):
        return Decision(reason)
    return Decision("it is read-only", command, allow=rewriting.needs_approval(event), wrapped=True)


def _shape_obstacle(script: Script) -> str:
    if script.obstacle:
        return f"it has {script.obstacle}"
    if not 0 < len(script.parts) <= _MOST_PARTS:
        return "it has too many parts" if script.parts else "it runs no program"
    if not all(_HARMLESS_REDIRECTS.issuperset(part.redirects) for part in script.parts):
        return "it has a redirection"
    return ""


def _config_obstacle(config: Config, script: Script) -> str:
    if config.is_off:
        return "the config does not parse" if config.is_broken else "cavefilter is off"
    if not config.flag("hook.rewrite"):
        return "hook.rewrite is off"
    excluded = [part.argv[0] for part in script.parts if config.excludes(part.argv)]
    return f"{excluded[0]} is excluded in the config" if excluded else ""
