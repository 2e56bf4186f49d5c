"""Whether a reviewer's shell command only reads. The client's permissions still apply on top."""

import re
import shlex

_READERS = {
    "cat",
    "cd",
    "diff",
    "echo",
    "find",
    "grep",
    "head",
    "ls",
    "nl",
    "pwd",
    "rg",
    "tail",
    "wc",
}
_GIT_READERS = {
    "blame",
    "diff",
    "grep",
    "log",
    "ls-files",
    "ls-tree",
    "merge-base",
    "rev-list",
    "rev-parse",
    "show",
    "status",
}
_SEPARATORS = {"|", "||", "&&", ";"}
_HARMLESS_REDIRECT = re.compile(r"(?<=\s)(?:2>&1|2> ?/dev/null)(?=[\s;|]|$)")
# Expansions could build any word, so they are refused even in quotes.
_OPAQUE = re.compile(r"[$`\n]|\{[^{}]*(?:,|\.\.)")
# The options with which these readers write a file or start a program. git accepts prefixes.
_ACTING = re.compile(r"-(?:delete|exec|ok|fprint|fls)|--(?:ou|op|pre(?:=|$)|hostname-bin)|-\w*O")


def only_reads(command: str) -> bool:
    if _OPAQUE.search(command.strip()):
        return False
    lexer = shlex.shlex(_HARMLESS_REDIRECT.sub("", command), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError:
        return False
    parts: list[list[str]] = [[]]
    for word in words:
        if word in _SEPARATORS:
            parts.append([])
        elif _ACTING.match(word) or (word and not word.strip(lexer.punctuation_chars)):
            return False
        else:
            parts[-1].append(word)
    return all(_is_reader(part) for part in parts if part)


def _is_reader(argv: list[str]) -> bool:
    program, *rest = argv
    if program.rpartition("/")[2] == "cavefilter":
        # Markers name `recall` and `--no-compact`, and the reviewer must be able to follow them.
        program, *rest = [word for word in rest if word not in ("--no-compact", "--")] or [""]
        if program == "recall":
            return True
    if program != "git":
        return program in _READERS
    while rest[:1] in (["--no-pager"], ["-C"]):
        rest = rest[2 if rest[0] == "-C" else 1 :]
    return bool(rest) and rest[0] in _GIT_READERS
