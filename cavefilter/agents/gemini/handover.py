"""Replaces a result by asking the client to read a file of ours in its place.

If the client refused that read, the command's output would be lost. So `obstacle` looks for every
setting that may restrict it.
"""

import os
import time

from cavefilter.agents import process
from cavefilter.agents.gemini import settings
from cavefilter.agents.gemini.settings import READ_TOOL, SHELL_TOOL
from cavefilter.agents.settings_files import Layer, listed, read_json, read_toml
from cavefilter.base import fastjson
from cavefilter.base.fastjson import Json, at, objects
from cavefilter.base.files import (
    decode,
    digest,
    encode,
    lines_from_end,
    read_bytes,
    remove,
    write_atomically,
)

PREFIX = "cavefilter-"
# A call that is cancelled half way leaves its file behind.
_STALE_SECONDS = 3600
_TAIL_BYTES = 2 << 20
_NAMES = (READ_TOOL, "ReadFileTool")
_RULE_KEYS = ("rule", "safety_checker")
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
        f"which {os.path.normpath(places[0])} may restrict."
    )


def _restricts(layer: Layer) -> bool:
    barred = [
        *settings.items([layer], "tools", "exclude"),
        *settings.items([layer], "tools", "confirmationRequired"),
        *settings.items([layer], "excludeTools"),
    ]
    has_read = READ_TOOL in settings.items([layer], "tools", "core")
    overrides = at(layer.values, "agents", "overrides")
    subagents = overrides.values() if isinstance(overrides, dict) else ()
    return (
        layer.values is None
        or any(name.partition("(")[0] in (*_NAMES, "*") for name in barred)
        or (at(layer.values, "tools", "core") is not None and not has_read)
        or any(_lacks_read(str(at(each, "tools"))) for each in subagents)
        # A model then judges each call.
        or at(layer.values, "security", "enableConseca") is True
    )


def _policies(cwd: str, layers: list[Layer], extensions: list[str], path: str) -> list[str]:
    """The policy files that cannot be read, or have a rule that may stop the read of `path`."""
    folders = (settings.SYSTEM, settings.home(), f"{cwd}/.gemini", *extensions)
    named = [*settings.items(layers, "policyPaths"), *settings.items(layers, "adminPolicyPaths")]
    for value in process.flag_values("--policy", "--admin-policy"):
        named += value.split(",")
    restricting: list[str] = []
    for place in (*(f"{folder}/policies" for folder in folders), *named):
        place = os.path.join(cwd, os.path.expanduser(os.path.expandvars(place.strip())))
        files = [file for file in (place, *listed(place)) if file.endswith(".toml")]
        found = list(filter(None, (read_toml(file, _RULE_KEYS) for file in files)))
        rules = [
            (layer.path, rule)
            for layer in found
            for key in _RULE_KEYS
            for rule in objects(at(layer.values, key))
            if _is_about_reading(rule, path)
        ]
        allowed = [_priority(rule) for _, rule in rules if _always_allows(rule)]
        restricting += (layer.path for layer in found if layer.values is None)
        for file, rule in rules:
            is_outranked = "decision" in rule and _priority(rule) < max(allowed, default=0)
            if rule.get("decision") != "allow" and not is_outranked:
                restricting.append(file)
    return restricting


def _is_about_reading(rule: Json, path: str) -> bool:
    names = rule.get("toolName", "*")
    names = names if isinstance(names, list) else [names]
    is_named = (READ_TOOL in names or "*" in names) and rule.keys().isdisjoint(_FOR_OTHER_TOOLS)
    return is_named and _may_match(rule.get("argsPattern"), path)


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


def _always_allows(rule: Json) -> bool:
    return rule.get("decision") == "allow" and not any(key in rule for key in _CONDITIONS)


def _priority(rule: Json) -> int:
    priority = rule.get("priority")
    return priority if isinstance(priority, int) else 0


def _subagents(cwd: str, extensions: list[str]) -> list[str]:
    """Those with a shell and no `read_file`. Their calls cannot be told from anyone else's."""
    folders = (settings.home(), f"{cwd}/.gemini", *extensions)
    paths = (path for folder in folders for path in listed(f"{folder}/agents"))
    return [path for path in filter(os.path.isfile, paths) if _lacks_read(_tools_of(path))]


def _tools_of(subagent: str) -> str:
    """The value of `tools` in a file's front matter, without comments."""
    front_matter = decode(read_bytes(subagent)).partition("\n---")[0]
    rows = front_matter.partition("\ntools:")[2].split("\n")
    ends = (n for n, row in enumerate(rows) if n and row[:1].isalpha())
    return " ".join(row.partition("#")[0] for row in rows[: next(ends, len(rows))])


def _lacks_read(tools: str) -> bool:
    return SHELL_TOOL in tools and READ_TOOL not in tools.replace(f"_{READ_TOOL}", "")
