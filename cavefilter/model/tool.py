"""A tool call and its output, in terms that hold for every agent.

An adapter's `tools` module makes them. It has `tool_of(name, arguments)`; `recorded(tool, text,
failed)`, the output behind a result in a transcript; and `MAY_FOLD`, which is true if we learn of
it when the model loses an earlier result.
"""

from __future__ import annotations

from cavefilter.base.record import record
from cavefilter.model.limits import Limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

# The kinds of tool. The first four are also what the history and `exclude` call such a tool.
SHELL, READ, SEARCH, LIST = "Bash", "Read", "Grep", "Glob"
# EDIT changes part of a file, and WRITE writes a whole one.
EDIT, WRITE = "edit", "write"
# EXACT may return a file or instructions, which must stay as they are. OTHER returns data.
EXACT, OTHER = "exact", "other"
# The start of a note that replaces lines of a Read.
FOLD_OPENING = "[Left out "
_NO_ARGUMENTS: Mapping[str, Any] = {}


@record
class Tool:
    # The agent's own name for it.
    name: str
    kind: str
    # The arguments that decide what it returns: no description, no timeout.
    asked: Mapping[str, Any] = _NO_ARGUMENTS
    # The shell text that it runs, and the file that it reads or changes.
    command: str = ""
    path: str = ""
    # What the history calls it.
    label: str = ""
    # The command is in PowerShell's syntax, and not in that of a POSIX shell.
    is_powershell: bool = False

    def __post_init__(self) -> None:
        is_common = self.kind in (SHELL, READ, SEARCH, LIST)
        self.label = self.label or (self.kind if is_common else self.name)


@record
class Window:
    """Consecutive lines of a file, without their numbers."""

    path: str
    start: int
    content: str
    # Shown after the lines: what was left out, and further changed lines.
    note: str = ""
    # How many lines were asked for, if a number was.
    limit: int | None = None

    def numbered(self) -> str:
        """The window as agents show it, near enough to count its tokens."""
        lines = enumerate(self.content.split("\n"), self.start)
        return "\n".join(f"{number}\t{line}" for number, line in lines)

    def as_shown(self) -> str:
        """Return the numbered lines and the note, roughly as an agent joins them."""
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


@record
class ToolOutput:
    """What a tool returned, without the agent's own words around it."""

    # One text, or one for each block of a result that has several. A read has a window instead.
    texts: Sequence[str] = ()
    window: Window | None = None
    # A file that holds all of an output of which `texts` is only a part.
    saved: str = ""
    # What the agent is going to do to the whole output. None if `texts` are shown as they are.
    limits: Limits | None = None
    exit_code: int | None = None
    failed: bool = False
    # False if it was interrupted, or goes on in the background.
    is_finished: bool = True
    is_replaceable: bool = True

    def __post_init__(self) -> None:
        self.failed = self.failed or bool(self.exit_code)

    def as_shown(self) -> str:
        """What the model gets if we leave it alone."""
        text = "\n".join(self.texts)
        if self.limits and (self.saved or self.limits.truncates(text, self.failed)):
            return self.limits.shortened(text, self.failed)
        return text
