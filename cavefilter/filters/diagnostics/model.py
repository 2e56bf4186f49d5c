"""What a parser makes of a compiler's or linter's lines, and how it reads the quoted source."""

from __future__ import annotations

import re

# How readily a line below a diagnostic may be cut.
REMARK = 0  # labels, notes and advice: never
SOURCE = 1  # the source line that is pointed at
CONTEXT = 2  # its neighbours, include chains, previews of a fix

Excerpt = list[tuple[int, str]]

_UNDERLINE = re.compile(r"[ \t~]*+\^[ \t~^]*+")
_NUMBERED = re.compile(r"(?:>? *+\d++ ++[|+~-]|\+\+\+ \||  ++[+-]|\.\.\.)(?: |$|\+)")
_MARGIN = re.compile(r" ++\|(.*)")
_DRAWING = " \t|^~-_+/"


class Diagnostic:
    """One message at one place."""

    __slots__ = (
        "detail",
        "excerpt",
        "fails",
        "is_known_file",
        "joint",
        "like_a_hit",
        "message",
        "path",
        "position",
        "tag",
    )

    def __init__(self, path: str, position: str, message: str, fails: bool) -> None:
        self.path = path
        # "12:3", "12", or empty.
        self.position = position
        # In the tool's words, with its severity and rule.
        self.message = message
        # False for warnings and notes. A lint that has no severity fails its run.
        self.fails = fails
        # What else tells this place from another, such as a project or a target framework.
        self.tag = ""
        # What the tool puts between the position and the message.
        self.joint = ": "
        # Its line starts with `file:12:`, as a search hit does.
        self.like_a_hit = False
        # Though its path is relative, the same path elsewhere in the output is the same file.
        self.is_known_file = False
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


def is_underline(lines: list[str], index: int) -> bool:
    return index < len(lines) and _UNDERLINE.fullmatch(lines[index]) is not None


def underlined(lines: list[str], index: int, has_column: bool) -> tuple[Excerpt, int]:
    """A source line with a caret line below it. The caret adds nothing to a column number."""
    if not is_underline(lines, index + 1):
        return [], index
    return [(SOURCE, line) for line in lines[index : index + 2 - has_column]], index + 2


def indented(lines: list[str], index: int, indent: str) -> int:
    """Where the run of lines that start with `indent` ends."""
    while index < len(lines) and lines[index].startswith(indent) and lines[index].strip():
        index += 1
    return index


def in_frame(line: str) -> bool:
    return bool(_NUMBERED.match(line) or _MARGIN.match(line))


def frame(lines: list[str], index: int) -> tuple[Excerpt, int]:
    """The `12 | source` frame of gcc, rustc and ruff. Underlines stay if they carry labels."""
    end = index
    while end < len(lines) and in_frame(lines[end]):
        end += 1
    block = lines[index:end]
    margins = [found[1] if (found := _MARGIN.match(line)) else None for line in block]
    if all(margin is None for margin in margins):
        return [], index
    labelled = any(margin and margin.strip(_DRAWING) for margin in margins)
    excerpt = []
    for line, margin, below in zip(block, margins, [*margins[1:], None], strict=False):
        if margin is None:
            excerpt.append((SOURCE if below and below.strip() else CONTEXT, line))
        elif margin.strip(_DRAWING):
            excerpt.append((REMARK, line))
        elif labelled and margin.strip():
            excerpt.append((SOURCE, line))
    return excerpt, end


def as_context(excerpt: Excerpt) -> Excerpt:
    return [(CONTEXT, line) for _, line in excerpt]
