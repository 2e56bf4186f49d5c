"""What the command line says about how its output should be read."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output

_SEARCHERS = ("grep", "egrep", "fgrep", "rg", "ag", "ack")
_NUMBERING = re.compile(r"-(?=[a-zA-Z]*n)[a-zA-Z]++\d*|--line-number|--column|--vimgrep")
# What these select depends on the state of the work tree, or of the shell.
_BY_CHANGE = re.compile(
    r"--(?:changed|onlyChanged|only-changed|testmon|picked|affected|staged|new\b|name-only)"
    r"|ls-files$|.*\$[({A-Za-z]"
)
_WORD = re.compile(r"\w{3,}")


def _searches(output: Output) -> list[tuple[str, ...]]:
    return [
        argv[1:]
        for argv in output.commands
        if argv and (argv[0] in _SEARCHERS or argv[:2] == ("git", "grep"))
    ]


def may_be_search_hits(output: Output, tools: tuple[str, ...]) -> bool:
    """Whether `file:12: text` more likely came from a search than from one of `tools`."""
    numbered = any(_NUMBERING.fullmatch(word) for words in _searches(output) for word in words)
    return numbered and not any(output.ran(tool) for tool in tools)


def sought_words(output: Output) -> list[str]:
    """The words that a grep picked lines by, in lower case. Such a line is not noise."""
    return [
        word.lower()
        for words in _searches(output)
        if "-v" not in words
        for argument in words
        if not argument.startswith("-")
        for word in _WORD.findall(argument)
    ]


def selection_may_vary(output: Output) -> bool:
    """Whether the same command line may check other files or tests the next time."""
    commands = (argv for argv in output.commands if argv[:1] != ("echo",))
    return any(_BY_CHANGE.match(word) for argv in commands for word in argv)


def mentions(line: str, words: list[str]) -> bool:
    return any(word in line.lower() for word in words)
