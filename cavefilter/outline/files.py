"""Outlines one file: finds its language, parses it and lays out the result."""

from __future__ import annotations

import codecs
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from cavefilter.outline import wording
from cavefilter.outline.languages import LANGUAGES, candidates
from cavefilter.outline.symbols import Symbol, Walker

if TYPE_CHECKING:
    from tree_sitter import Node

LARGEST_BYTES = 10_000_000
_DOUBTS_NAMED = 5


class OutlineError(Exception):
    """The message says why there is no outline."""


@dataclass(frozen=True)
class Outline:
    language: str
    lines: int
    doc: str
    symbols: list[Symbol]
    # The lines at which the parser met something that it did not understand.
    doubts: list[int]

    def layout(self, path: str, depth: int | None = None) -> list[str]:
        title = f"{path} ({self.language}, {self.lines:,} line{'' if self.lines == 1 else 's'})"
        mark = "#" if self.language == "python" else "//"
        lines = [f"{title}  {mark} {self.doc}" if self.doc else title]
        for symbol in self.symbols:
            if depth is None or symbol.depth < depth:
                span = "-".join(map(str, sorted({symbol.first, symbol.last})))
                doc = f"  {mark} {symbol.doc}" if symbol.doc else ""
                lines.append(f"{'  ' * symbol.depth}{span} {symbol.signature}{doc}")
        if not self.symbols:
            lines.append("[no declarations]")
        if self.doubts:
            named = ", ".join(map(str, self.doubts[:_DOUBTS_NAMED]))
            more = len(self.doubts) - _DOUBTS_NAMED
            places = f"{named} and {more:,} more" if more > 0 else named
            lines.append(
                f"[syntax not understood at line {places}: entries may be missing or wrong]"
            )
        return lines


def outline(path: str, data: bytes, language: str | None = None) -> Outline:
    """Raises OutlineError, or ImportError if tree-sitter or the grammar is not installed."""
    source = _as_utf8(data)
    names = [language] if language else candidates(path, source)
    if not names:
        raise OutlineError(f"unknown language; name one with --language: {', '.join(LANGUAGES)}")
    # C's grammar takes `class A {}` for a function, so a `.h` file is C only if that fits better.
    trees = [(name, root, _doubts(root)) for name in names[::-1] for root in [_parse(source, name)]]
    name, root, doubts = min(trees, key=lambda tree: len(tree[2]))
    try:
        symbols = list(Walker(source, LANGUAGES[name]).symbols(root))
    except RecursionError:
        raise OutlineError("nested too deeply") from None
    lines = source.count(b"\n") + (not source.endswith(b"\n") and bool(source))
    label = "c or cpp" if names == ["c", "cpp"] else name
    return Outline(label, lines, _file_doc(root, name), symbols, doubts)


def _as_utf8(data: bytes) -> bytes:
    if len(data) > LARGEST_BYTES:
        raise OutlineError(f"larger than {LARGEST_BYTES // 1_000_000} MB")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    if b"\0" in data[:1024]:
        raise OutlineError("not a text file")
    # The parser would take bytes of another encoding for syntax errors.
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").encode()


def _parse(source: bytes, name: str) -> Node:
    import tree_sitter

    language = LANGUAGES[name]
    grammar = getattr(import_module(language.module), language.function)()
    # Some grammars need the last line ended.
    ended = source if source.endswith(b"\n") else source + b"\n"
    return tree_sitter.Parser(tree_sitter.Language(grammar)).parse(ended).root_node


def _doubts(root: Node) -> list[int]:
    lines, stack = set(), [root]
    while stack:
        node = stack.pop()
        if node.is_error or node.is_missing:
            lines.add(node.start_point[0] + 1)
        elif node.has_error:
            stack += node.children
    return sorted(lines)


def _file_doc(root: Node, name: str) -> str:
    if name == "python":
        return wording.from_docstring(root)
    comments = (node for node in root.named_children if node.type in wording.COMMENTS)
    return wording.from_comments([c for c in comments if wording.text_of(c).startswith("//!")])
