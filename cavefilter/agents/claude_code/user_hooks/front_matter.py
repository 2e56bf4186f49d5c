"""Hooks in the front matter of skills and agents, which count only once these are in use."""

from __future__ import annotations

import os

from cavefilter.agents.claude_code import claude_dir
from cavefilter.agents.claude_code.permissions.settings_files import MANAGED_FOLDER
from cavefilter.agents.claude_code.user_hooks import plugins
from cavefilter.base import fastjson
from cavefilter.base.files import decode, read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from cavefilter.agents.claude_code.permissions.sources import Sources

_DEPTH = 3
# The client answers `/add-dir` with "Added FOLDER as a working directory".
_ADDED, _BOLD, _NOT_BOLD = " as a working directory", "\x1b[1m", "\x1b[22m"


def skill_files(name: str, sources: Sources, cwd: str, nested: Iterable[str] = ()) -> list[str]:
    """The files that declare hooks, of the skills and commands that `name` may stand for."""
    name = name.lstrip("/").rpartition(":")[2]
    found = []
    further = [path for folder in nested for path in _markdown_in(folder, _DEPTH)]
    for path in (*_files("skills", sources, cwd), *_files("commands", sources, cwd), *further):
        stem = os.path.basename(path.removesuffix("/SKILL.md")).removesuffix(".md")
        fields = read(path)
        if "hooks" in fields and name in (stem, _unquoted(fields.get("name", ""))):
            found.append(path)
    return found


def added_skill_folders(transcript: str) -> Iterator[str]:
    """Those that came in mid-conversation: of a subfolder whose file was used, or by `/add-dir`."""
    try:
        with open(transcript, "rb") as file:
            rows = [row for row in file if b'"dynamic_skill"' in row or _ADDED.encode() in row]
    except (OSError, ValueError):
        return
    for row in rows:
        try:
            fields = fastjson.loads(decode(row))
        except ValueError:
            continue
        if folder := fastjson.at(fields, "attachment", "skillDir"):
            yield str(folder)
        said = str(fields.get("content") or fastjson.at(fields, "message", "content"))
        if "Added " in said and _ADDED in said:
            folder = said.partition("Added ")[2].partition(_ADDED)[0]
            yield f"{folder.replace(_BOLD, '').replace(_NOT_BOLD, '').strip('`')}/.claude/skills"


def agent_files(name: str, sources: Sources, cwd: str) -> Iterator[str]:
    """The agent's own file, and those of the skills that it starts with."""
    if ":" in name:  # the client ignores the hooks of a plugin's agent
        return
    for path in _files("agents", sources, cwd):
        fields = read(path)
        if _unquoted(fields.get("name", "")) == name:
            yield path
            for skill in fields.get("skills", "").translate(str.maketrans("[],", "   ")).split():
                yield from skill_files(_unquoted(skill), sources, cwd) if skill != "-" else ()


def read(path: str) -> dict[str, str]:
    """The text under each top-level key. A YAML parser would take too long to load."""
    text = decode(read_bytes(path)).removeprefix("\ufeff").lstrip()
    fields: dict[str, str] = {}
    key = ""
    for line in text.partition("\n---")[0].splitlines()[1:] if text.startswith("---") else ():
        if line[:1] in ("", " ", "\t", "-", "#", "}"):
            fields[key] = f"{fields.get(key, '')}\n{line}"
        else:
            key, _, value = line.partition(":")
            key = _unquoted(key)
            fields[key] = value
    return fields


def matchers(hooks: str, events: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Event and matcher, from the text under `hooks`. A layout that is not plain matches all."""
    lines = [line for line in hooks.split("\n") if line.strip() and line.strip()[0] != "#"]
    for event in events:
        starts = [at for at, line in enumerate(lines) if line.strip() == f"{event}:"]
        if not starts:
            if any(f"{event}{end}" in hooks for end in ":\"' "):
                yield event, ""
            continue
        indent = lines[starts[0]].index(event)
        pairs = []
        for line in lines[starts[0] + 1 :]:
            if line[indent : indent + 1] not in (" ", "-"):
                break
            pairs.append(line.lstrip(" -").partition(":"))
        found = [_unquoted(value) for key, _, value in pairs if key == "matcher"]
        groups = sum("hooks" in key or "{" in key for key, _, _ in pairs)
        is_plain = len(found) == groups > 0 and all(map(_is_plain, found))
        yield from ((event, matcher) for matcher in (found if is_plain else [""]))


def _is_plain(scalar: str) -> bool:
    return scalar[:1] not in "|>&*![" and not any(char in scalar for char in "\\#\"'")


def _unquoted(scalar: str) -> str:
    return scalar.partition(" #")[0].strip().strip("\"'")


def _files(kind: str, sources: Sources, cwd: str) -> Iterator[str]:
    folders = [f"{claude_dir()}/{kind}", f"{MANAGED_FOLDER}/.claude/{kind}"]
    for start in (sources.project, cwd, *sources.flags.get("--add-dir", ())):
        folder, parent = "", os.path.join(sources.project, start)
        while parent != folder:
            folders.append(os.path.join(parent, ".claude", kind))
            folder, parent = parent, os.path.dirname(parent)
    for plugin in plugins.loaded(sources) if kind != "agents" else ():
        named = [path for path in plugin.declared(kind) if isinstance(path, str)]
        folders += [os.path.join(plugin.root, path) for path in (kind, "SKILL.md", *named)]
    for folder in dict.fromkeys(folders):
        yield from _markdown_in(folder, _DEPTH)


def _markdown_in(path: str, depth: int) -> Iterator[str]:
    if path.endswith(".md") and os.path.isfile(path):
        yield path
    elif os.path.isfile(f"{path}/SKILL.md"):
        yield f"{path}/SKILL.md"
    elif depth and os.path.isdir(path) and os.access(path, os.R_OK):
        for name in sorted(os.listdir(path)):
            yield from _markdown_in(f"{path}/{name}", depth - 1)
