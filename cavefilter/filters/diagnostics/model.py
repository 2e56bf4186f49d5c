"""What a reader makes of a compiler's or linter's lines."""

from __future__ import annotations

# How readily a line below a diagnostic may be cut.
REMARK = 0  # labels, notes and advice: never
SOURCE = 1  # the source line that is pointed at
CONTEXT = 2  # its neighbours, include chains, previews of a fix

Excerpt = list[tuple[int, str]]


class Diagnostic:
    """One message at one place."""

    __slots__ = (
        "detail",
        "excerpt",
        "fails",
        "joint",
        "like_a_hit",
        "message",
        "path",
        "position",
        "tag",
    )

    def __init__(self, path: str, position: str, message: str, fails: bool, tag: str = "") -> None:
        self.path = path
        # "12:3", "12", or empty.
        self.position = position
        # In the tool's words, with its severity and rule.
        self.message = message
        # False for warnings and notes. A lint that has no severity fails its run.
        self.fails = fails
        # What else tells this place from another, such as a target framework.
        self.tag = tag
        # What the tool puts between the position and the message.
        self.joint = ": "
        # Its line starts with `file:12:`, as a search hit does.
        self.like_a_hit = False
        # Further lines of the message.
        self.detail: list[str] = []
        # Lines that belong to this place, each with REMARK, SOURCE or CONTEXT.
        self.excerpt: Excerpt = []


class Verdict:
    """The tool's closing count."""

    __slots__ = ("errors", "files", "lines", "total")

    def __init__(
        self, lines: list[str], errors: int | None = None, total: int | None = None, files: int = 0
    ) -> None:
        self.lines = lines
        # It counts either the errors or all diagnostics. Neither, if the run stopped early.
        self.errors = errors
        self.total = total
        self.files = files


class Step:
    """A line of progress. Several with one `summary` become that text, with their count for {}."""

    __slots__ = ("cut", "line", "summary")

    def __init__(self, line: str, summary: str, cut: bool = False) -> None:
        self.line = line
        self.summary = summary
        self.cut = cut


class Aside:
    """Lines that stay, but do not part the diagnostics around them. None at all: boilerplate."""

    __slots__ = ("lines",)

    def __init__(self, *lines: str) -> None:
        self.lines = lines


NOISE = Aside()
# Lines that stay unclaimed, and hold nothing that is worth reading again from a later line.
UNKNOWN = Aside()

Item = Diagnostic | Verdict | Step | Aside
# What starts at a line, and the index of the line after it; None if the line is not recognised.
Reading = tuple[Item, int] | None
