"""Outlines of source files and Markdown, and summaries of files that a program wrote."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

_DOUBTS_NAMED = 5


class OutlineError(Exception):
    """The message says why there is no outline."""


class Symbol(NamedTuple):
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
    # What the symbols are, such as "headings". A summary has none, and seeks none.
    sought: str = ""
    doc: str = ""
    # A summary's text, or that the file is generated or too large to parse.
    notices: Sequence[str] = ()
    # The lines at which the parser met something that it did not understand.
    doubts: Sequence[int] = ()

    def layout(self, path: str, depth: int | None = None) -> list[str]:
        title = f"{path} ({self.kind}, {self.lines:,} line{'' if self.lines == 1 else 's'})"
        mark = "#" if self.kind == "python" else "//"
        lines = [f"{title}  {mark} {self.doc}" if self.doc else title, *self.notices]
        for symbol in self.symbols:
            if depth is None or symbol.depth < depth:
                span = "-".join(map(str, sorted({symbol.first, symbol.last})))
                doc = f"  {mark} {symbol.doc}" if symbol.doc else ""
                lines.append(f"{'  ' * symbol.depth}{span} {symbol.signature}{doc}")
        if self.sought and not self.symbols:
            lines.append(f"[no {self.sought}]")
        if self.doubts:
            named = ", ".join(map(str, self.doubts[:_DOUBTS_NAMED]))
            more = len(self.doubts) - _DOUBTS_NAMED
            places = f"{named} and {more:,} more" if more > 0 else named
            lines.append(
                f"[syntax not understood at line {places}: entries may be missing or wrong]"
            )
        return lines


def count_lines(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n") and bool(text))
