"""The flags that the client was started with, read from its process."""

import os

from cavefilter.agents import command_line

_SPELLINGS = {
    "--allowed-tools": "--allowedTools",
    "--disallowed-tools": "--disallowedTools",
    "-w": "--worktree",
}
_TAKES_MANY = ("--add-dir", "--allowedTools", "--disallowedTools", "--tools")
# The next argument is a value even if it looks like a flag.
_TAKES_TEXT = ("--append-system-prompt", "--system-prompt", "--name", "-n")


def client_pid() -> int | None:
    """None when no client has started us, as for `cavefilter rewrite` in a terminal."""
    text = os.environ.get("CLAUDE_PID", "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else None


def flags() -> dict[str, list[str]] | None:
    """Each flag's values. None if there is a client, but its arguments cannot be read."""
    pid = client_pid()
    if pid is None:
        return {}
    argv = command_line.describe(pid)[1]
    return parse(argv[1:]) if argv else None


def parse(arguments: list[str]) -> dict[str, list[str]]:
    """`["--add-dir", "a", "b", "-w"]` gives `{"--add-dir": ["a", "b"], "--worktree": []}`."""
    found: dict[str, list[str]] = {}
    open_flag = ""
    for argument in arguments:
        if open_flag in _TAKES_TEXT or not argument.startswith("-"):
            if open_flag:
                found[open_flag].append(argument)
            open_flag = open_flag if open_flag in _TAKES_MANY else ""
        elif argument == "--":
            break
        else:
            name, equals, value = argument.partition("=")
            name = _SPELLINGS.get(name, name)
            found.setdefault(name, []).extend([value] if equals else [])
            open_flag = "" if equals else name
    return found
