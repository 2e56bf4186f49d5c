"""Filters for compilers and linters, and what their parsers have in common.

A parser is a function that takes one item off a `Cursor`: a `Diagnostic`, a `Verdict`, a `Step` or
an `Aside`. `report.py` calls it all through an output, and `render.py` prints what it found.
"""

import re
from functools import cache

# How readily a line below a diagnostic may be cut.
REMARK = 0  # labels, notes and advice: never
SOURCE = 1  # the source line that is pointed at
CONTEXT = 2  # its neighbours, include chains, previews of a fix

Excerpt = list[tuple[int, str]]

# The start of a file's path, on any system. It runs to the next colon.
PATH = r"(?:[A-Za-z]:)?[\w/\\.~][^:]*"
UNDERLINE = r"[ \t~]*+\^[ \t~^]*+"
_IN_FRAME = r"(?:(?:>? *+\d++ ++[|+~-]|\+\+\+ \||  ++[+-]|\.\.\.)(?:[ +].*)?| ++\|(.*))"
_DRAWING = " \t|^~-_+/"
# Most outputs reach few of a parser's patterns, so each is compiled when it is first tried.
compiled = cache(re.compile)


class Diagnostic:
    """One message at one place."""

    def __init__(self, path: str, position: str, message: str, fails: bool = True) -> None:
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

    def quote(self, tier: int, *lines: str) -> None:
        self.excerpt += [(tier, line) for line in lines]


class Verdict:
    """The tool's closing count."""

    def __init__(
        self, *lines: str, errors: int | None = None, total: int | None = None, files: int = 0
    ) -> None:
        self.lines = lines
        # It counts either the errors or all diagnostics. Neither, if the run stopped early.
        self.errors = errors
        self.total = total
        self.files = files


class Step:
    """A line of progress. Several with one `summary` become that text, with their count for {}."""

    def __init__(self, line: str, summary: str, cut: bool = False) -> None:
        self.line = line
        self.summary = summary
        self.cut = cut


class Aside:
    """Lines that stay, but do not part the diagnostics around them."""

    def __init__(self, *lines: str) -> None:
        self.lines = lines


# Boilerplate. It stays only if it was searched for, or if the output ends on it.
NOISE = Aside()
# Lines that stay unclaimed, and hold nothing that is worth reading again from a later line.
UNKNOWN = Aside()

# None if the line is not recognised, however far the parser had read by then.
Item = Diagnostic | Verdict | Step | Aside | None


class Cursor:
    """The lines of an output, and how far they have been read. A pattern matches a whole line."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        """A line that has not been taken yet. Past the end, it is empty."""
        return self.lines[self.at + ahead] if self.at + ahead < len(self.lines) else ""

    def sees(self, pattern: str, ahead: int = 0) -> re.Match[str] | None:
        at = self.at + ahead
        return compiled(pattern).fullmatch(self.lines[at]) if at < len(self.lines) else None

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := self.sees(pattern):
            self.at += 1
        return found

    def take_all(self, pattern: str) -> list[re.Match[str]]:
        return list(iter(lambda: self.take(pattern), None))

    def take_lines(self, count: int) -> list[str]:
        self.at += count
        return self.lines[self.at - count : self.at]

    def take_indented(self, indent: str) -> list[str]:
        return [found[0] for found in self.take_all(rf"{indent}\s*+\S.*")]

    def take_underlined(self, has_column: bool) -> Excerpt:
        """A source line with a caret line below it. The caret adds nothing to a column number."""
        lines = self.take_lines(2) if self.sees(UNDERLINE, 1) else []
        return [(SOURCE, line) for line in lines[: 2 - has_column]]

    def take_frame(self) -> Excerpt:
        """The `12 | source` frame of gcc, rustc and ruff. Underlines stay if they carry labels."""
        rows = self.take_all(_IN_FRAME)
        # What stands right of the bar in each row without a line number.
        marks: list[str | None] = [row[1] for row in rows]
        if all(mark is None for mark in marks):
            self.at -= len(rows)
            return []
        labelled = any(mark and mark.strip(_DRAWING) for mark in marks)
        excerpt = []
        for row, mark, below in zip(rows, marks, [*marks[1:], None], strict=True):
            if mark is None:
                excerpt.append((SOURCE if below and below.strip() else CONTEXT, row[0]))
            elif mark.strip(_DRAWING):
                excerpt.append((REMARK, row[0]))
            elif labelled and mark.strip():
                excerpt.append((SOURCE, row[0]))
        return excerpt


def in_frame(line: str) -> bool:
    return compiled(_IN_FRAME).fullmatch(line) is not None


def as_context(excerpt: Excerpt) -> Excerpt:
    return [(CONTEXT, line) for _, line in excerpt]
