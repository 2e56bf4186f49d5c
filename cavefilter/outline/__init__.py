"""Outlines of source files and Markdown, and summaries of files that a program wrote."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

_MAX_ERROR_LINES_SHOWN = 5


class OutlineError(Exception):
    """A file cannot be outlined. The message says why."""


class Symbol(NamedTuple):
    """One entry of an outline: a declaration, a heading or an indented block."""

    # Lines count from 1, and `last` is included.
    first: int
    last: int
    depth: int
    signature: str
    doc: str


@dataclass(frozen=True)
class Outline:
    # A language, or a word such as "minified".
    kind: str
    lines: int
    symbols: Sequence[Symbol] = ()
    # What the symbols are, such as "headings". It is empty for a summary.
    symbol_kind: str = ""
    doc: str = ""
    # The lines of a summary, or a note that the file is generated or too large to parse.
    notices: Sequence[str] = ()
    # The lines at which the parser found a syntax error.
    error_lines: Sequence[int] = ()

    def render(self, path: str, depth: int | None = None) -> list[str]:
        """Return the lines to print, with at most `depth` levels of nesting."""
        title = f"{path} ({self.kind}, {self.lines:,} line{'' if self.lines == 1 else 's'})"
        mark = "#" if self.kind == "python" else "//"
        lines = [f"{title}  {mark} {self.doc}" if self.doc else title, *self.notices]
        for symbol in self.symbols:
            if depth is None or symbol.depth < depth:
                span = "-".join(map(str, sorted({symbol.first, symbol.last})))
                doc = f"  {mark} {symbol.doc}" if symbol.doc else ""
                lines.append(f"{'  ' * symbol.depth}{span} {symbol.signature}{doc}")
        if self.symbol_kind and not self.symbols:
            lines.append(f"[no {self.symbol_kind}]")
        if self.error_lines:
            named = ", ".join(map(str, self.error_lines[:_MAX_ERROR_LINES_SHOWN]))
            more = len(self.error_lines) - _MAX_ERROR_LINES_SHOWN
            places = f"{named} and {more:,} more" if more > 0 else named
            lines.append(
                f"[syntax not understood at line {places}: entries may be missing or wrong]"
            )
        return lines


def count_lines(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n") and bool(text))
