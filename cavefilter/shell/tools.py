"""Guesses from an unknown tool's name and arguments whether it runs a command or returns a file."""

import re
import shlex
from collections.abc import Iterable, Mapping

from cavefilter.model.tool import EXACT, LIST, OTHER, SEARCH, SHELL, Tool

SHELL_NAME = re.compile(
    r"(?:run|exec|execute|local)?_?(?:bash|shell|terminal)_?(?:command|cmd|exec|tool)?"
    r"|(?:run|exec|execute)_?(?:command|cmd)|(?:run_?in_?terminal)",
    re.IGNORECASE,
)
COMMAND_FIELDS = ("command", "cmd")
_SEARCHES = {"grep": SEARCH, "grep_search": SEARCH, "glob": LIST}
# Unless it is a shell or a search, a tool with such a word in its name, or with such a word in
# the name of an argument, may return a file's text.
_FILE_TOOL_WORD = re.compile(
    r"blob|cat|code|contents?|document|edit|editor|head|memory|notebook|open|patch|show|source"
    r"|tail|view|write|read\w*|\w*files?"
)
_FILE_FIELD_WORD = re.compile(r"files?|filenames?|filepaths?|paths?|uri")


def foreign_tool(name: str, arguments: Mapping[str, object]) -> Tool:
    own_name, command = name.rpartition("__")[2], _command(arguments)
    if SHELL_NAME.fullmatch(own_name):
        # Without the command we could not tell whether it views a file.
        kind = SHELL if command else EXACT
    elif own_name.lower() in _SEARCHES:
        kind = _SEARCHES[own_name.lower()]
    elif _has_word([own_name], _FILE_TOOL_WORD) or _has_word(arguments, _FILE_FIELD_WORD):
        kind = EXACT
    else:  # a shell under a name that we do not know can view files too
        kind = SHELL if command else OTHER
    asked = {
        key: value for key, value in arguments.items() if key not in ("description", "timeout")
    }
    return Tool(name, kind, asked, command=command if kind == SHELL else "")


def server_tool(name: str, own_name: str, arguments: Mapping[str, object]) -> Tool:
    """An MCP server's tool. Its shell may be anywhere, so it is not one that can run `recall`."""
    tool = foreign_tool(own_name, arguments)
    tool.name = tool.label = name
    tool.kind = OTHER if tool.kind == SHELL else tool.kind
    return tool


def _command(arguments: Mapping[str, object]) -> str:
    for field in COMMAND_FIELDS:
        value = arguments.get(field)
        if isinstance(value, str):
            return value
        if isinstance(value, list):
            return shlex.join(map(str, value))
    return ""


def _has_word(names: Iterable[str], pattern: re.Pattern[str]) -> bool:
    words = re.findall("[A-Z]?[a-z]{1,40}|[A-Z]{1,40}(?![a-z])", " ".join(names))
    return any(pattern.fullmatch(word.lower()) for word in words)
