"""Replaces a result by asking the client to read a file of ours in its place.

If the client refused that read, the command's output would be lost. So `obstacle` looks for every
setting that may restrict it.
"""

from __future__ import annotations

import os
import time

from cavefilter.agents import command_line
from cavefilter.agents.gemini import settings
from cavefilter.agents.gemini.settings import READ_TOOL, SHELL_TOOL
from cavefilter.agents.settings_files import listed, read_json, read_toml
from cavefilter.agents.tail import lines_from_end
from cavefilter.base import fastjson
from cavefilter.base.fastjson import at, objects
from cavefilter.base.files import decode, digest, encode, read_bytes, remove, write_atomically

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from cavefilter.agents.settings_files import Layer

PREFIX = "cavefilter-"
# A call that is cancelled half way leaves its file behind.
_STALE_SECONDS = 3600
_TAIL_BYTES = 2 << 20
_NAMES = (READ_TOOL, "ReadFileTool")
_CONDITIONS = ("argsPattern", "modes", "interactive", "subagent", "toolAnnotations")
_FOR_OTHER_TOOLS = ("mcpName", "commandPrefix", "commandRegex")


def new_path(transcript: str, cwd: str) -> str:
    """A path that the client surely may read, in its folder for the project. Or ""."""
    chats = os.path.dirname(transcript)
    folder = os.path.realpath(os.path.dirname(chats))
    # Inside the workspace, an ignore file could hide it.
    is_inside = _as_prefix(folder).startswith(_as_prefix(os.path.realpath(cwd)))
    is_refused = '"' in folder or "..." in folder or not folder.isprintable()
    if os.path.basename(chats) != "chats" or is_inside or is_refused:
        return ""
    path = os.path.join(folder, f"{PREFIX}{os.urandom(8).hex()}.txt")
    return path if os.access(folder, os.W_OK) else ""


def _as_prefix(folder: str) -> str:
    return os.path.normcase(os.path.join(folder, ""))


def write(path: str, text: str) -> None:
    """Raises OSError."""
    # The reader takes a file with a byte order mark for text whatever it holds, and drops the
    # mark. Without one, a few control bytes make it refuse the file as binary.
    write_atomically(path, encode(f"\ufeff{text}"))
    for other in filter(_is_ours, listed(os.path.dirname(path))):
        try:
            if os.path.getmtime(other) < time.time() - _STALE_SECONDS:
                remove(other)
        except OSError:  # another call has just finished with it
            pass


def discard(path: str, transcript: str) -> None:
    """Another hook's tail call may have read a file of the user's."""
    folder = os.path.realpath(os.path.dirname(os.path.dirname(transcript)))
    if _is_ours(path) and os.path.dirname(path) == folder:
        remove(path)


def shown_result(transcript: str, command_key: str) -> str | None:
    """What the model got for a command, if it ran only once lately. Raises OSError."""
    results: dict[object, object] = {}
    # A message is written again whenever it changes.
    for line in lines_from_end(transcript, _TAIL_BYTES):
        for call in objects(at(fastjson.loads_or_none(decode(line)), "toolCalls")):
            if key_of(str(at(call, "args", "command"))) == command_key:
                for part in objects(call.get("result")):
                    results.setdefault(call.get("id"), at(part, "functionResponse", "response"))
    texts = [at(response, "output") for response in results.values()]
    return texts[0] if len(texts) == 1 else None


def key_of(command: str) -> str:
    return digest(encode(command))


def _is_ours(path: str) -> bool:
    return os.path.basename(path).startswith(PREFIX)


def obstacle(cwd: str, path: str) -> str:
    """A sentence for the user, or "" if `read_file` will read `path` unasked for every caller."""
    layers, extensions = settings.layers(cwd), settings.extensions()
    manifests = (read_json(f"{folder}/gemini-extension.json") for folder in extensions)
    places = [
        *(layer.path for layer in (*layers, *filter(None, manifests)) if _restricts(layer)),
        *_policies(cwd, layers, extensions, path),
        *_subagents(cwd, extensions),
    ]
    if not places:
        return ""
    return (
        f"No output is compacted: Gemini CLI takes a shorter result only through {READ_TOOL}, "
        f"which {places[0]} may restrict."
    )


def _restricts(layer: Layer) -> bool:
    barred = [
        *settings.items([layer], "tools", "exclude"),
        *settings.items([layer], "tools", "confirmationRequired"),
        *settings.items([layer], "excludeTools"),
    ]
    overrides = at(layer.values, "agents", "overrides")
    subagents = overrides.values() if isinstance(overrides, dict) else ()
    return (
        layer.values is None
        or any(name.partition("(")[0] in (*_NAMES, "*") for name in barred)
        or (at(layer.values, "tools", "core") is not None and not _has_read_in_core(layer))
        or any(_lacks_read(str(at(each, "tools"))) for each in subagents)
        # A model then judges each call.
        or at(layer.values, "security", "enableConseca") is True
    )


def _has_read_in_core(layer: Layer) -> bool:
    return READ_TOOL in settings.items([layer], "tools", "core")


def _policies(cwd: str, layers: list[Layer], extensions: list[str], path: str) -> Iterator[str]:
    folders = (settings.SYSTEM, settings.home(), f"{cwd}/.gemini", *extensions)
    named = [*settings.items(layers, "policyPaths"), *settings.items(layers, "adminPolicyPaths")]
    for value in command_line.values("--policy", "--admin-policy"):
        named += value.split(",")
    for place in (*(f"{folder}/policies" for folder in folders), *named):
        place = os.path.join(cwd, os.path.expanduser(os.path.expandvars(place.strip())))
        files = [file for file in (place, *listed(place)) if file.endswith(".toml")]
        found = list(filter(None, (read_toml(file, ("rule", "safety_checker")) for file in files)))
        rules = [(layer.path, rule) for layer in found for rule in _about_reading(layer, path)]
        allowed = [_priority(rule) for _, rule in rules if _always_allows(rule)]
        yield from (layer.path for layer in found if layer.values is None)
        for file, rule in rules:
            is_outranked = "decision" in rule and _priority(rule) < max(allowed, default=0)
            if rule.get("decision") != "allow" and not is_outranked:
                yield file


def _about_reading(layer: Layer, path: str) -> Iterator[dict[str, Any]]:
    for entries in (layer.values or {}).values():
        for rule in entries if isinstance(entries, list) else ():
            if not isinstance(rule, dict) or any(key in rule for key in _FOR_OTHER_TOOLS):
                continue
            names = rule.get("toolName", "*")
            names = names if isinstance(names, list) else [names]
            if (READ_TOOL in names or "*" in names) and _may_match(rule.get("argsPattern"), path):
                yield rule


def _may_match(pattern: object, path: str) -> bool:
    if not pattern:
        return True
    import re

    member = f'"file_path":{fastjson.dumps(path)}'
    try:
        # The client sets each member off with NULs. A name that is not ASCII is spelt otherwise.
        forms = (f"{{{member}}}", f"{{\0{member}\0}}", f'{{\0"file_path":"{path}"\0}}')
        return any(re.search(str(pattern), form) for form in forms)
    except re.error:  # JavaScript may accept it
        return True


def _always_allows(rule: dict[str, Any]) -> bool:
    return rule.get("decision") == "allow" and not any(key in rule for key in _CONDITIONS)


def _priority(rule: dict[str, Any]) -> int:
    priority = rule.get("priority")
    return priority if isinstance(priority, int) else 0


def _subagents(cwd: str, extensions: list[str]) -> Iterator[str]:
    """Those with a shell and no `read_file`. Their calls cannot be told from anyone else's."""
    for folder in (settings.home(), f"{cwd}/.gemini", *extensions):
        for path in filter(os.path.isfile, listed(f"{folder}/agents")):
            front_matter = decode(read_bytes(path)).partition("\n---")[0]
            rows = front_matter.partition("\ntools:")[2].split("\n")
            ends = (n for n, row in enumerate(rows) if n and row[:1].isalpha())
            names = (row.partition("#")[0] for row in rows[: next(ends, len(rows))])
            if _lacks_read(" ".join(names)):
                yield path


def _lacks_read(tools: str) -> bool:
    return SHELL_TOOL in tools and READ_TOOL not in tools.replace(f"_{READ_TOOL}", "")
