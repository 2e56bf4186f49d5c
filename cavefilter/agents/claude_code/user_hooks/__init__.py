"""Finds the tool hooks and mods that are not ours, in every source. None of them is ever run.

Whatever may hold a hook but cannot be read counts as one that gets every call.
"""

from __future__ import annotations

import os

from cavefilter.agents.claude_code.permissions import rules, settings_files, sources
from cavefilter.agents.claude_code.user_hooks import plugins
from cavefilter.base import places
from cavefilter.base.fastjson import objects
from cavefilter.base.files import append, decode, digest, encode, read_bytes
from cavefilter.model import entry
from cavefilter.model.agent import AFTER, AFTER_FAILURE, BEFORE, OtherHook
from cavefilter.store import harmless

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from cavefilter.agents.claude_code.permissions.sources import Sources
    from cavefilter.base.fastjson import Json

# In place of an event's name, for the hooks of a mod and the callbacks of an SDK host.
MOD, SDK = "in-process", "possible SDK"
# Opens a plugin's line in a conversation's record. Other lines are the files of skills.
_PLUGIN = "plugin\t"
_PHASES = {"PreToolUse": BEFORE, "PostToolUse": AFTER, "PostToolUseFailure": AFTER_FAILURE}
# These ask a model for a yes or a no.
_JUDGES = ("prompt", "agent")
# The terminal and `claude -p`. Any other entry point is a program that may hold SDK callbacks.
_PLAIN_ENTRY_POINTS = ("", "cli", "sdk-cli")
_ACTION_KEYS = ("command", "args", "url", "prompt", "server", "tool", "input")
# The client runs every `if` hook for a command that it cannot take apart.
_HARD_SYNTAX = frozenset("$`<({\\\n!")
_KEYWORDS = frozenset({"case", "coproc", "for", "function", "if", "select", "until", "while", "[["})


def on_call(event: Json, *other_commands: str) -> list[OtherHook]:
    """The hooks that get this call, or would as one of `other_commands`."""
    cwd = str(event.get("cwd") or "")
    found = sources.of(sources.project_for(cwd))
    hooks = [*configured(found), *_in_use(event, found, cwd), *_unseen(event, found)]
    tool = str(event.get("tool_name"))
    inputs = [event.get("tool_input") or {}, *({"command": text} for text in other_commands)]
    return [
        hook
        for hook in harmless.marked(hooks)
        if matches_tool(hook.matcher, tool)
        and any(meets_condition(hook.condition, tool, each) for each in inputs)
    ]


def configured(found: Sources) -> Iterator[OtherHook]:
    """Those of settings and plugins."""
    for source in found.all:
        if source.is_managed or found.is_loaded(source):
            # The same text runs another script in another project.
            owner = found.project if source.scope in ("project", "local") else ""
            yield from _in_table(source.settings.get("hooks"), source.name, owner)
    for plugin in plugins.loaded(found):
        yield from _of_plugin(plugin)
    unread = [str(error) for error in found.unreadable if _may_hold_hooks(str(error))]
    for place in (*unread, *plugins.packed(found)):
        yield from _anywhere("possible", f"{place}, which cannot be read,", place)


def of_mod(name: str) -> Iterator[OtherHook]:
    return _anywhere(MOD, f"the plugin {name}", f"mod {name}")


def mod_behind(name: str) -> OtherHook:
    """A mod that gets a result after ours has."""
    hook = OtherHook(AFTER, MOD, f"the plugin {name}", "", f"mod {name}")
    hook.remedy = "Or run `cavefilter init` again, which puts our mod last in your appendPlugins."
    return hook


def note_plugins(event: Json) -> None:
    """A plugin that is turned off later keeps its hooks for the rest of the conversation."""
    found = sources.of(sources.project_for(str(event.get("cwd") or "")))
    lines = [f"{_PLUGIN}{each.name}\t{each.root}" for each in plugins.loaded(found)]
    _record(event, [line for line in lines if line not in _recorded(event)])


def note_skill(event: Json, name: str) -> None:
    """A skill's hooks stay for the rest of the conversation, and only the client knows of them."""
    from cavefilter.agents.claude_code import transcript_paths
    from cavefilter.agents.claude_code.user_hooks import front_matter

    cwd = str(event.get("cwd") or "")
    transcripts = {str(event.get("transcript_path") or ""), transcript_paths.of_event(event)}
    nested = {each for path in transcripts for each in front_matter.added_skill_folders(path)}
    found = sources.of(sources.project_for(cwd))
    _record(event, front_matter.skill_files(name, found, cwd, nested))


def is_ours(handler: Json) -> bool:
    if entry.is_entry(str(handler.get("command"))):
        return True
    if "cavefilter" not in f"{handler.get('command')} {handler.get('args')}":
        return False
    from cavefilter.agents import hook_table

    return hook_table.is_ours(handler)


def _of_plugin(plugin: plugins.Plugin) -> Iterator[OtherHook]:
    for table in plugin.hook_tables():
        for hook in _in_table(table.get("hooks", table), f"the plugin {plugin.name}", plugin.name):
            hook.folder = plugin.root
            yield hook
        if table.get("modules") and (name := plugin.own_name()) != "cavefilter":
            yield from of_mod(name)


def _anywhere(event: str, place: str, identity: str) -> Iterator[OtherHook]:
    """Stands for hooks that may act both before and after any call."""
    return (OtherHook(phase, event, place, "", identity) for phase in (BEFORE, AFTER))


def _unseen(event: Json, found: Sources) -> Iterator[OtherHook]:
    host = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "")
    if host not in _PLAIN_ENTRY_POINTS:
        yield from _anywhere(SDK, f"the program that runs Claude Code ({host})", f"host {host}")
    if not found.are_flags_known:
        yield from _anywhere("possible", "the launch flags, which cannot be read,", "flags")
    if event.get("session_id") and not _record(event, []):
        place = "a skill, whose use cannot be recorded in the data folder,"
        yield from _anywhere("possible", place, "unrecorded")


def _in_table(table: Any, place: str, owner: str) -> Iterator[OtherHook]:
    for event, phase in _PHASES.items() if isinstance(table, dict) else ():
        for group in objects(table.get(event)):
            for handler in objects(group.get("hooks")):
                if is_ours(handler):
                    continue
                action = [handler[key] for key in _ACTION_KEYS if handler.get(key)]
                words = [w for part in action for w in (part if type(part) is list else [part])]
                kind = handler.get("type")
                is_async = kind == "command" and (
                    handler.get("async") or handler.get("asyncRewake")
                )
                yield OtherHook(
                    phase,
                    event,
                    place,
                    " ".join(map(str, words)),
                    f"{owner} {action}",
                    matcher=str(group.get("matcher") or ""),
                    condition=str(handler.get("if") or ""),
                    may_change=not (is_async or kind in _JUDGES),
                )


def _in_use(event: Json, found: Sources, cwd: str) -> Iterator[OtherHook]:
    """Those of the plugins and skills that the conversation has used, and of the call's agents."""
    paths = [line for line in _recorded(event) if line and not line.startswith(_PLUGIN)]
    earlier = [line.split("\t") for line in _recorded(event) if line.startswith(_PLUGIN)]
    for plugin in (
        *(plugins.Plugin(each[1], each[-1]) for each in earlier),
        *plugins.written_in(event),
    ):
        yield from _of_plugin(plugin)
    # The hooks of the agent that leads the conversation also get its subagents' calls.
    leaders = found.flags.get("--agent") or found.values_of("agent")
    agents = [str(name) for name in (event.get("agent_type"), *leaders[-1:]) if name]
    if not (paths or agents):
        return
    from cavefilter.agents.claude_code.user_hooks import front_matter

    for agent in dict.fromkeys(agents):
        paths += front_matter.agent_files(agent, found, cwd)
        yield from _in_table(_flag_agent(agent, found).get("hooks"), "--agents", agent)
    for path in dict.fromkeys(paths):
        text = front_matter.read(path).get("hooks", "")
        for name, matcher in front_matter.matchers(text, _PHASES):
            yield OtherHook(_PHASES[name], name, path, "", f"{path} {text}", matcher=matcher)


def _flag_agent(name: str, found: Sources) -> Json:
    for value in found.flags.get("--agents", [])[-1:]:
        try:
            if value.lstrip().startswith("{"):
                agents = settings_files.parse(value, "--agents")
            else:
                agents = settings_files.read_named(os.path.join(found.project, value))
        except settings_files.UnreadableError:
            break
        return next(iter(objects([agents.get(name)])), {})
    return {}


def _may_hold_hooks(place: str) -> bool:
    """The client may still hold the hooks of a file that has since been broken."""
    if place.startswith(("/dev/", "/proc/")) or not os.path.isfile(place):
        return not os.path.isdir(place)
    return b"PostToolUse" in read_bytes(place)


def _recorded(event: Json) -> list[str]:
    return decode(read_bytes(_record_path(event))).splitlines()


def _record(event: Json, lines: list[str]) -> bool:
    """False if it cannot be written. A new record gets a blank line, which a full disk refuses."""
    lines = lines or ([] if _recorded(event) else [""])
    try:
        append(_record_path(event), encode("".join(f"{line}\n" for line in lines)))
    except OSError:
        return False
    return True


def _record_path(event: Json) -> str:
    session = digest(encode(str(event.get("session_id"))))
    return os.path.join(places.data_dir(), "sessions", f"skills-1-{session}")


def matches_tool(matcher: str, tool: str) -> bool:
    """A list of names is exact. Anything else is a pattern that may match anywhere."""
    if matcher in ("", "*"):
        return True
    if all(char.isalnum() or char in "_- ,|" for char in matcher):
        return tool in (name.strip() for name in matcher.replace(",", "|").split("|"))
    choices = [choice.split(".*") for choice in matcher.split("|")]
    if all(char.isalnum() or char in "_-" for pieces in choices for char in "".join(pieces)):
        return any(rules.matches_glob(f"*{'*'.join(pieces)}*", tool) for pieces in choices)
    import re  # only here, since it doubles our start-up time

    try:
        return bool(re.search(matcher, tool))
    except re.error:  # JavaScript may still accept it
        return True


def meets_condition(condition: str, tool: str, tool_input: Json) -> bool:
    """`condition` is a handler's `if`, which is written like a permission rule."""
    if not condition:
        return True
    name, _ = rules.parse(condition.strip())
    if name == "Read" and tool in ("Grep", "Glob"):
        return True
    if not (rules.matches_glob(name, tool) or tool.startswith(f"{name}__")):
        return False
    if tool == "Read":
        return rules.might_guard(condition, str(tool_input.get("file_path")))
    command = str(tool_input.get("command"))
    return tool != "Bash" or rules.might_restrict(condition, command) or _is_hard(command)


def _is_hard(command: str) -> bool:
    if _HARD_SYNTAX.isdisjoint(command) and _KEYWORDS.isdisjoint(command.replace(";", " ").split()):
        return False
    from cavefilter.shell.lexer import lex

    return bool(lex(command).obstacle)


def in_the_way() -> list[OtherHook]:
    """The hooks that turn something off unless declared harmless."""
    # A subfolder with settings of its own is one that the client is started in.
    start = os.getcwd() if os.path.isdir(".claude") else places.project_of(os.getcwd())
    found = sources.Sources(start)
    hooks = sorted(filter(_matters, configured(found)), key=lambda h: h.stops_replacing)
    # A hook on several events is described by the one that costs most.
    return list({hook.id: hook for hook in hooks}.values())


def _matters(hook: OtherHook) -> bool:
    named = hook.condition.partition("(")[0].strip()
    tools = ["Bash"] if hook.stops_rewriting else []
    if hook.stops_replacing:
        if "mcp__" in hook.matcher + named:
            return True
        tools += ["Read", "Grep", "Glob"]
    return any(matches_tool(hook.matcher, tool) and named in ("", tool) for tool in tools)
