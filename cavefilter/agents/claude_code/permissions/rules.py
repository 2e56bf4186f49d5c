"""Deny and ask rules, such as `Bash(git push:*)`. One that is merely near counts as a match."""

from __future__ import annotations

_QUOTING = str.maketrans("", "", "'\"\\")
_PATTERN_SYNTAX = str.maketrans("*?/~", "    ")


def parse(rule: str) -> tuple[str, str]:
    """The tool and the pattern of `Tool(pattern)`. A bare `Tool` has the pattern `*`."""
    tool, bracket, rest = rule.partition("(")
    if not bracket:
        return tool, "*"
    return (tool, rest[:-1]) if rest.endswith(")") else (rule, "*")


def split_list(text: str) -> list[str]:
    """The rules in a launch flag's value, separated by commas or blanks outside brackets."""
    found, inside = [""], False
    for char in text:
        inside = char == "(" or (inside and char != ")")
        if char in ", " and not inside:
            found.append("")
        else:
            found[-1] += char
    return [rule for rule in found if rule]


def might_restrict(rule: str, command: str) -> bool:
    """Whether the words of a Bash rule appear in `command`, in order."""
    tool, pattern = parse(rule.strip())
    if not matches_glob(tool, "Bash"):
        return False
    text, at = command.translate(_QUOTING), 0
    for token in pattern.removesuffix(":*").translate(_QUOTING).split():
        pieces = token.split("*")
        for index, piece in enumerate(pieces):
            at = _find(text, piece, at, starts=index == 0, ends=index == len(pieces) - 1)
            if at < 0:
                return False
    return True


def restricts(rule: str, command: str, shell: str = "Bash") -> bool:
    """Whether a rule for the tool `shell` matches `command` from its start."""
    tool, pattern = parse(rule.strip())
    start = pattern.removesuffix(":*").removesuffix(" *")
    patterns = (start, f"{start} *") if start != pattern else (pattern,)
    return matches_glob(tool, shell) and any(matches_glob(each, command) for each in patterns)


def might_guard(rule: str, paths: str) -> bool:
    """Whether all the names in a Read or Edit rule appear in `paths`."""
    tool, pattern = parse(rule.strip())
    if tool not in ("Read", "Edit"):
        return False
    names = pattern.partition("[")[0].partition("{")[0].translate(_PATTERN_SYNTAX).split()
    return all(name.lower() in paths.lower() for name in names if name.strip("."))


def matches_glob(pattern: str, text: str) -> bool:
    """Only `*` is special."""
    first, *rest = pattern.split("*")
    if not rest:
        return text == pattern
    at, end = len(first), len(text) - len(rest[-1])
    if at > end or not (text.startswith(first) and text.endswith(rest[-1])):
        return False
    for piece in rest[:-1]:
        found = text.find(piece, at, end)
        if found < 0:
            return False
        at = found + len(piece)
    return True


def _find(text: str, piece: str, at: int, starts: bool, ends: bool) -> int:
    """The index past the next `piece` that starts or ends a word, as asked; -1 if there is none."""
    while piece and (at := text.find(piece, at)) >= 0:
        end = at + len(piece)
        runs_in = starts and text[at - 1 : at].isalnum()
        runs_on = ends and text[end : end + 1].isalnum()
        if not (runs_in or runs_on):
            return end
        at += 1
    return at
