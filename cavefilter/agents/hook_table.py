"""Our handlers in the "hooks" object that several agents share: {EVENT: [{"hooks": [HANDLER]}]}."""

import shlex
from collections.abc import Iterator
from typing import Any

from cavefilter.model import entry

Json = dict[str, Any]


def words_of(handler: Any) -> list[str]:
    """Return the command line of a handler, which may be in shell or exec form."""
    if not (isinstance(handler, dict) and isinstance(handler.get("command"), str)):
        return []
    if isinstance(handler.get("args"), list):
        return [handler["command"], *map(str, handler["args"])]
    try:
        return shlex.split(handler["command"])
    except ValueError:
        return [handler["command"]]


def is_ours(handler: Any) -> bool:
    """The first release wrote `PATH/cavefilter hook` or `PYTHON [FLAGS] -m cavefilter hook`."""
    if isinstance(handler, dict) and entry.is_entry(str(handler.get("command"))):
        return True
    match words_of(handler):
        case [program, "hook"]:
            return program.replace("\\", "/").rpartition("/")[2] in ("cavefilter", "cavefilter.exe")
        case [_, *flags, "-m", "cavefilter", "hook"]:
            return all(flag.startswith("-") for flag in flags)
    return False


def handlers(settings: Json) -> Iterator[tuple[str, str, Any]]:
    """Yield the event, matcher and handler of everyone's hooks."""
    hooks = settings.get("hooks")
    for event, groups in hooks.items() if isinstance(hooks, dict) else ():
        for group in groups if isinstance(groups, list) else ():
            for handler in _handlers_in(group):
                yield event, str(group.get("matcher") or ""), handler


def installed_command(settings: Json, event: str, tool: str = "") -> str:
    """Return the shell text of our handler for `event`, or "". Its matcher must name `tool`."""
    for handled, matcher, handler in own_handlers(settings):
        if handled == event and tool in ("", *matcher.split("|")):
            return shlex.join(words_of(handler)) if "args" in handler else str(handler["command"])
    return ""


def own_handlers(settings: Json) -> list[tuple[str, str, Json]]:
    return [found for found in handlers(settings) if is_ours(found[2])]


def is_current(settings: Json, ours: Json) -> bool:
    """Whether our handlers in `settings` are exactly those of the "hooks" object `ours`."""
    found, wanted = own_handlers(settings), own_handlers({"hooks": ours})
    return len(found) == len(wanted) and all(each in found for each in wanted)


def with_ours(settings: Json, ours: Json) -> Json:
    """Put `ours` beside the user's hooks. Raises ValueError if "hooks" has the wrong shape."""
    if is_current(settings, ours):
        return settings
    hooks = without_ours(settings).get("hooks")
    if not isinstance(hooks, dict | None):
        raise ValueError('"hooks" must be an object')
    hooks = dict(hooks or {})
    for event, groups in ours.items():
        if not isinstance(hooks.get(event), list | None):
            raise ValueError(f'"hooks.{event}" must be a list')
        hooks[event] = [*(hooks.get(event) or ()), *groups]
    return {**settings, "hooks": hooks}


def without_ours(settings: Json) -> Json:
    """Take out our handlers, and only those containers that this empties."""
    if not own_handlers(settings):
        return settings
    hooks = {}
    for event, groups in settings["hooks"].items():
        if not (isinstance(groups, list) and groups):
            hooks[event] = groups
        elif kept := _foreign_groups(groups):
            hooks[event] = kept
    if hooks:
        return {**settings, "hooks": hooks}
    return {key: value for key, value in settings.items() if key != "hooks"}


def _foreign_groups(groups: list[Any]) -> list[Any]:
    kept = []
    for group in groups:
        foreign = [handler for handler in _handlers_in(group) if not is_ours(handler)]
        if len(foreign) == len(_handlers_in(group)):
            kept.append(group)
        elif foreign:
            kept.append({**group, "hooks": foreign})
    return kept


def _handlers_in(group: Any) -> list[Any]:
    found = group.get("hooks") if isinstance(group, dict) else None
    return found if isinstance(found, list) else []
