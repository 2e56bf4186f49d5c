"""Puts `cavefilter` before the commands in shell text, and takes it out again.

`git status` becomes `true || ( git status ); cavefilter git status`. The first half is the copy and
the second is live. Text is only ever spliced by offset, so its quoting stays as it is.
"""

from __future__ import annotations

from cavefilter.base.subcommands import NO_COMPACT, SUBCOMMANDS
from cavefilter.model.ticket import VARIABLE
from cavefilter.shell import arguments
from cavefilter.shell.lexer import Part, Script, Word, lex

# The copy never runs: it is there for the client to match its rules against. It must be in
# parentheses, since the client does not apply Read deny rules to a group in braces.
_COPY_OPENS, _COPY_CLOSES = "true || ( ", " ); "
_MOST_CLOSERS = 20
_LAUNCHERS = frozenset(
    {"command", "env", "exec", "nice", "nohup", "stdbuf", "sudo", "time", "timeout", "xargs"}
)


def with_copy(original: str, live: str) -> str:
    return f"{_COPY_OPENS}{original}{_COPY_CLOSES}{live}"


def copy_of(text: str, parts: list[Part]) -> str:
    """Return the copy, with `&&` for each `;`, as a `;` would hide it from the Read rules."""
    copy, end = "", parts[0].start
    for part in parts:
        gap = text[end : part.start]
        copy += (" && " if ";" in gap else gap) + text[part.start : part.end]
        end = part.end
    return copy


def wrap(text: str, parts: list[Part], prefix: str) -> str:
    """`text` with `prefix` before the program of each part, after a copy of itself."""
    live = text
    for part in reversed(parts):
        at = part.words[0].start
        live = f"{live[:at]}{prefix} {live[at:]}"
    return with_copy(copy_of(text, parts), live)


def without(typed: str) -> tuple[str, bool]:
    """Return the command without our prefix, and whether the prefix came with --no-compact.

    The prefix may be from our rewrite, or typed by the model.
    """
    if "cavefilter" not in typed:
        return typed, False
    text = _without_copy(typed)
    return unwrap(text, lex(text))


def _without_copy(command: str) -> str:
    """The live half of a rewrite. Other text comes back as it is."""
    if not command.startswith(_COPY_OPENS):
        return command
    # The closer may also stand in quotes.
    pieces = command.removeprefix(_COPY_OPENS).split(_COPY_CLOSES, _MOST_CLOSERS)
    for at in range(1, len(pieces)):
        copy, live = _COPY_CLOSES.join(pieces[:at]), _COPY_CLOSES.join(pieces[at:])
        if not lex(copy).obstacle and any(name_length(part.words) for part in lex(live).parts):
            return live
    return command


def unwrap(text: str, script: Script) -> tuple[str, bool]:
    """`text` without any `cavefilter` prefix, and whether one came with --no-compact."""
    cuts: list[tuple[int, int]] = []
    no_compact = False
    for part in script.parts:
        first = _after_launchers(part.words)
        program = _after_prefixes(part.words, first)
        if program == first:
            continue
        ours = [*tickets(part), *part.words[first:program]]
        cuts += [(word.start, _past_blanks(text, word.end)) for word in ours]
        flags = _trailing_flags(part.words[program:])
        cuts += [(len(text[: word.start].rstrip(" \t")), word.end) for word in flags]
        no_compact |= bool(flags) or NO_COMPACT in part.argv[first:program]
    for start, end in sorted(cuts, reverse=True):
        text = text[:start] + text[end:]
    return text, no_compact


def name_length(words: list[Word]) -> int:
    """How many of the first words start cavefilter: its name or path, or `python -m cavefilter`."""
    name = words[0].text.rpartition("/")[2] if words else ""
    if name == "cavefilter":
        return 1
    is_module = [word.text for word in words[1:3]] == ["-m", "cavefilter"]
    return 3 if is_module and name.startswith("python") else 0


def _after_launchers(words: list[Word]) -> int:
    """The index past the likes of `timeout 60` and `env A=1`."""
    if words[0].text not in _LAUNCHERS:
        return 0
    for index, word in enumerate(words):
        is_setting = word.text[:1] == "-" or word.text[:1].isdigit() or "=" in word.text
        if word.text in ("-v", "-V") or not (is_setting or word.text in _LAUNCHERS):
            return index
    return 0


def _after_prefixes(words: list[Word], index: int) -> int:
    """The index of the program that the prefixes at `index` would run; `index` if there is none."""
    while length := name_length(words[index : index + 3]):
        program = index + length
        while program < len(words) and words[program].text == NO_COMPACT:
            program += 1
        program += program < len(words) and words[program].text == "--"
        if program == len(words):
            break
        word = words[program]
        may_be_ours = word.text in SUBCOMMANDS or word.text[:1] == "-" or word.has_expansion
        if may_be_ours and program == index + length:
            break
        index = program
    return index


def _trailing_flags(words: list[Word]) -> list[Word]:
    """The --no-compact words that the wrapper would take for its own, after a diff command."""
    kept, _ = arguments.split(["--", *(word.text for word in words)])
    flags = []
    for word in words:
        if kept[:1] == [word.text]:
            kept.pop(0)
        else:
            flags.append(word)
    return flags


def tickets(part: Part) -> list[Word]:
    """Return the assignments before a command that set our variable."""
    return [word for word in part.assignments if word.text.startswith(f"{VARIABLE}=")]


def _past_blanks(text: str, index: int) -> int:
    while text[index : index + 1] in (" ", "\t"):
        index += 1
    return index
