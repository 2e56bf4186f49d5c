"""Lets a lone `cavefilter recall`, or an `outline` of readable files, run unasked."""

from __future__ import annotations

import os

from cavefilter.agents.claude_code import user_hooks
from cavefilter.agents.claude_code.permissions import rules, sources
from cavefilter.agents.claude_code.permissions.rewriting import BYPASS, MODES
from cavefilter.base import places
from cavefilter.shell import prefix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from cavefilter.agents.claude_code.permissions.sources import Sources
    from cavefilter.model.agent import Event
    from cavefilter.shell.lexer import Script

_TAKE_A_VALUE = ("--depth", "--language")
# With the command twice more, this stays within what the client analyses.
_LONGEST_PROBE = 3500
# These mean the same to sh and to PowerShell. Inside quotes, so do the second ones.
_PLAIN, _QUOTED = frozenset(" -_.:/="), frozenset(" !#&()*+,-./:;<=>?@[]^_{|}~")


def rewrite(event: Event, text: str, script: Script, ticket: str) -> tuple[str, bool] | None:
    """The new command, and whether to approve it. None if `text` is not one of these."""
    if script.obstacle or len(script.parts) != 1:
        return None
    part = script.parts[0]
    length = prefix.name_length(part.words)
    arguments, argv = part.words[length:], part.argv[length:]
    if (
        not length
        or argv[:1] not in (["recall"], ["outline"])
        or not all(word.is_literal for word in arguments)
        or part.assignments != prefix.tickets(part)
        or not set(part.redirects) <= {"2>&1"}
    ):
        return None
    # Whatever path was typed, it is this installation that runs.
    rest = text[arguments[0].start : part.end]
    typed, live = text[part.words[0].start : part.end], f"{places.own_command()} {rest}"
    bare = f"cavefilter {rest}"
    found = sources.of(sources.project_for(event.cwd))
    allow = _may_approve(event, found, typed, live, bare)
    # The bare form is what a user's rule would name, even where markers print a path.
    copy = bare if typed == bare else f"{typed} && {bare}"
    if argv[0] == "outline":
        if not (allow and (probe := _probe(argv[1:], event, found))):
            return None
        copy += f" && {probe}"  # after a `;` the client would not apply Read rules
    elif any(word.startswith(("--earlier", "--item")) for word in argv):
        from cavefilter.agents.claude_code import transcript_paths

        ticket += f" {transcript_paths.VARIABLE}={places.quote(event.transcript())}"
    return prefix.with_copy(copy, f"{ticket} {live}"), allow


def may_run_as_typed(event: Event) -> bool:
    """Whether to approve a command that cannot be rewritten: one `recall` by this installation."""
    text = event.tool.command.strip().removesuffix(" 2>&1")
    for program in (places.marker_command(), places.own_command()):
        if text.startswith(f"{program} recall ") and _is_plain(rest := text[len(program) :]):
            found = sources.of(sources.project_for(event.cwd))
            return _may_approve(event, found, text, f"cavefilter{rest}")
    return False


def _is_plain(arguments: str) -> bool:
    """Whether this is nothing but words, in any shell."""
    quote = ""
    for char in arguments:
        if char in "'\"" and quote in ("", char):
            quote = "" if quote else char
        elif not (
            (char.isascii() and char.isalnum())
            or char in (_QUOTED if quote else _PLAIN)
            or (quote == "'" and char in '$\\"')
        ):
            return False
    return not quote


def _may_approve(event: Event, found: Sources, *spellings: str) -> bool:
    mode = event.payload.get("permission_mode")
    return (
        mode in MODES
        and mode != BYPASS
        and not any(
            rules.restricts(rule, command, event.tool.name)
            for rule in found.rules("deny", "ask")
            for command in spellings
        )
    )


def _probe(arguments: list[str], event: Event, found: Sources) -> str:
    """A command that reads the same files, or "" if one of them may be guarded.

    It never runs. The client matches it against the rules that it holds in memory alone.
    """
    cwd, project = event.cwd, found.project
    command = "cat"
    paths: list[str] = []
    for operand in _operands(arguments):
        if operand[:1] in ("", "-", "~") or not os.path.exists(os.path.join(cwd, operand)):
            return ""
        for name in _opened(operand, cwd):
            path = os.path.join(cwd, name)
            spellings = {os.path.abspath(path), os.path.realpath(path)}
            is_plain = os.path.isfile(path) or (os.path.isdir(path) and name == operand)
            command += f" {places.quote(name)}"
            if len(command) > _LONGEST_PROBE or not (is_plain and _is_direct(path, project)):
                return ""
            paths += spellings
    if found.confinement() or not paths:
        return ""
    for rule in found.rules("deny", "ask"):
        if rules.might_restrict(rule, command) or _might_guard(rule, paths, project):
            return ""
    # Beside such a hook the command stays as it was typed, without the probe.
    if any(hook.stops_rewriting for hook in event.other_hooks()):
        return ""
    for path in paths:
        read = {**event.payload, "tool_name": "Read", "tool_input": {"file_path": path}}
        if any(hook.stops_rewriting or hook.stops_replacing for hook in user_hooks.on_call(read)):
            return ""
    return command


def _operands(arguments: list[str]) -> Iterator[str]:
    remaining = iter(arguments)
    for argument in remaining:
        if argument in _TAKE_A_VALUE:
            next(remaining, None)
        elif argument.partition("=")[0] not in _TAKE_A_VALUE:
            yield argument


def _opened(operand: str, cwd: str) -> Iterator[str]:
    """An outline of a folder passes over what is hidden, and over links to files."""
    yield operand
    top = os.path.join(cwd, operand)
    for parent, folders, names in os.walk(top):
        folders[:] = [name for name in folders if name[0] != "."]
        for name in (*folders, *names):
            path = os.path.join(parent, name)
            if name[0] != "." and os.path.islink(path) == (name in folders):
                yield os.path.join(operand, os.path.relpath(path, top))


def _is_direct(path: str, project: str) -> bool:
    """Inside the project, and through no link."""
    real = os.path.realpath(path)
    return os.path.abspath(path) == real and f"{real}/".startswith(f"{project.rstrip('/')}/")


def _might_guard(rule: str, paths: list[str], project: str) -> bool:
    tool, pattern = rules.parse(rule.strip())
    if not rules.matches_glob(tool, "Read"):
        return False
    if "\\" in pattern or not pattern.isascii():
        return True
    import re

    # A rule may name its files through a link.
    start = re.split(r"[*?\[{]", pattern)[0]
    links = [os.path.expanduser(start), os.path.join(project, start.lstrip("/"))]
    targets = [real for link in links if (real := os.path.realpath(link)) != os.path.abspath(link)]
    return any(
        rules.might_guard(f"Read({pattern})", path) or path.startswith(tuple(targets))
        for path in paths
    )
