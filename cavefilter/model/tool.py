"""A tool call and its output, in terms that hold for every agent."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any, Protocol

    from cavefilter.model.limits import Limits

# The kinds of tool. The first four are also what the history and `exclude` call such a tool.
SHELL, READ, SEARCH, LIST = "Bash", "Read", "Grep", "Glob"
# These change part of a file, and write a whole one.
EDIT, WRITE = "edit", "write"
# The first may return a file or instructions, which must stay as they are. The second returns data.
EXACT, OTHER = "exact", "other"
# How a note starts that stands in a Read in place of some of its lines.
FOLD_OPENING = "[Left out "


class Tool:
    __slots__ = ("asked", "command", "is_powershell", "kind", "label", "name", "path")

    def __init__(
        self,
        name: str,
        kind: str,
        asked: Mapping[str, Any] | None = None,
        *,
        command: str = "",
        path: str = "",
        label: str = "",
        is_powershell: bool = False,
    ) -> None:
        # The agent's own name for it.
        self.name = name
        self.kind = kind
        # The arguments that decide what it returns: no description, no timeout.
        self.asked = asked or {}
        # The shell text that it runs, and the file that it reads or changes.
        self.command = command
        self.path = path
        self.label = label or (kind if kind in (SHELL, READ, SEARCH, LIST) else name)
        # The command is in PowerShell's syntax, and not in that of a POSIX shell.
        self.is_powershell = is_powershell


class Window:
    """Consecutive lines of a file, without their numbers."""

    __slots__ = ("content", "limit", "note", "path", "start")

    def __init__(
        self, path: str, start: int, content: str, note: str = "", limit: int | None = None
    ) -> None:
        self.path = path
        self.start = start
        self.content = content
        # Shown beside a folded window: what was left out, and further changed lines.
        self.note = note
        # How many lines were asked for, if a number was.
        self.limit = limit

    def numbered(self) -> str:
        """The window as agents show it, near enough to count its tokens."""
        lines = enumerate(self.content.split("\n"), self.start)
        return "\n".join(f"{number}\t{line}" for number, line in lines)

    def as_shown(self) -> str:
        """The same, with the note, and an allowance for the agent's words before it."""
        return f"{self.numbered()}\nAdditional context from the hook after this Read: {self.note}"


def needs_number(number: int, line: str, is_first: bool, is_last: bool) -> bool:
    """Whether a line of a Read keeps its number when most lose theirs.

    Besides the first and every tenth, it is any line that could be taken for a numbered line or
    for a note, and a blank last one, which would vanish.
    """
    text = line.lstrip(" ")
    after_digits = text.lstrip("0123456789")
    looks_numbered = after_digits != text and after_digits[:1] in ("\t", "→", "\r", "")
    is_ambiguous = looks_numbered or text.startswith((FOLD_OPENING, "<system-reminder>"))
    return is_first or number % 10 == 0 or is_ambiguous or (is_last and not line.strip())


class ToolOutput:
    """What a tool returned, without the agent's own words around it."""

    __slots__ = (
        *("exit_code", "failed", "is_finished", "is_replaceable"),
        *("limits", "saved", "texts", "window"),
    )

    def __init__(
        self,
        texts: Sequence[str] = (),
        *,
        window: Window | None = None,
        saved: str = "",
        limits: Limits | None = None,
        exit_code: int | None = None,
        failed: bool = False,
        is_finished: bool = True,
        is_replaceable: bool = True,
    ) -> None:
        # One text, or one for each block of a result that has several. A read has a window instead.
        self.texts = texts
        self.window = window
        # A file that holds all of an output of which `texts` is only a part.
        self.saved = saved
        # What the agent is going to do to the whole output. None if `texts` are shown as they are.
        self.limits = limits
        self.exit_code = exit_code
        self.failed = failed or bool(exit_code)
        # False if it was interrupted, or goes on in the background.
        self.is_finished = is_finished
        self.is_replaceable = is_replaceable

    def as_shown(self) -> str:
        """What the model gets if we leave it alone."""
        text = "\n".join(self.texts)
        if self.limits and (self.saved or self.limits.truncates(text, self.failed)):
            return self.limits.shortened(text, self.failed)
        return text


if TYPE_CHECKING:

    class Tools(Protocol):
        """An adapter's `tools` module."""

        # Whether the hook learns of it when the model loses an earlier result.
        MAY_FOLD: bool

        def tool_of(self, name: str, arguments: dict[str, Any]) -> Tool: ...

        def recorded(self, tool: Tool, text: str, failed: bool) -> ToolOutput:
            """For `replay`: what the hook got for a result that the model saw as `text`."""
