"""What the command line says about how its output should be read."""

from __future__ import annotations

from cavefilter.filters.base import Output

_VIEWERS = ("cat", "head", "tail", "sed", "awk", "jq", "nl", "tac", "bat", "less", "more")
_SEARCHERS = ("grep", "egrep", "fgrep", "rg", "ag", "ack")
_NUMBERING = r"-(?=[a-zA-Z]*n)[a-zA-Z]++\d*|--line-number|--column|--vimgrep"
# What these select depends on the state of the work tree, or of the shell.
_BY_CHANGE = (
    r"--(?:changed|onlyChanged|only-changed|testmon|picked|affected|staged|new\b|name-only)"
    r"|ls-files$|.*\$[({A-Za-z]"
)
_VERBOSE = ("-v", "-vv", "-vvv", "--verbose", "--debug")


def shows_text(output: Output) -> bool:
    """Whether some lines may be a file's own, which can look like anything and must stay exact."""
    for name, *words in filter(None, output.commands):
        operands = [word for word in words if word[:1] not in "-+" and not word.isdigit()]
        edits = name == "sed" and any(word.startswith("-i") for word in words)
        if name in _VIEWERS and not edits and len(operands) > (name in ("sed", "awk", "jq")):
            return True
        if [name, *words[:1]] == ["git", "show"] and any(":" in word for word in operands):
            return True
    return False


def names_file(output: Output, *extensions: str) -> bool:
    """Whether a command mentions such a file, on its own or inside a script."""
    for word in (word for argv in output.commands for word in argv if "://" not in word):
        for extension in extensions:
            for after in word.split(extension)[1:]:
                if not after[:1].isalnum() and after[:1] != "(":
                    return True
    return False


def is_verbose(output: Output, *programs: str) -> bool:
    return any(word in _VERBOSE for name in programs for argv in output.ran(name) for word in argv)


def _searches(output: Output) -> list[tuple[str, ...]]:
    return [
        argv[1:]
        for argv in output.commands
        if argv and (argv[0] in _SEARCHERS or argv[:2] == ("git", "grep"))
    ]


def may_be_search_hits(output: Output, tools: tuple[str, ...]) -> bool:
    """Whether `file:12: text` more likely came from a search than from one of `tools`."""
    import re

    numbered = any(re.fullmatch(_NUMBERING, word) for words in _searches(output) for word in words)
    return numbered and not any(output.ran(tool) for tool in tools)


def sought_words(output: Output) -> list[str]:
    """The words that a grep picked lines by, in lower case. Such a line is not noise."""
    import re

    return [
        word.lower()
        for words in _searches(output)
        if "-v" not in words
        for argument in words
        if not argument.startswith("-")
        for word in re.findall(r"\w{3,}", argument)
    ]


def may_span_folders(output: Output) -> bool:
    """Whether one relative path may mean several files, as in a loop over packages."""
    moves = [*output.ran("cd"), *output.ran("pushd")]
    return len(set(moves)) > 1 or any("$" in word for argv in moves for word in argv)


def selection_may_vary(output: Output) -> bool:
    """Whether the same command line may check other files or tests the next time."""
    import re

    commands = (argv for argv in output.commands if argv[:1] != ("echo",))
    return any(re.match(_BY_CHANGE, word) for argv in commands for word in argv)


def mentions(line: str, words: list[str]) -> bool:
    return any(word in line.lower() for word in words)
