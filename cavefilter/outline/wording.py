"""A declaration's signature and its first line of documentation, each as one line of text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

CUT = "…"
COMMENTS = frozenset({"comment", "line_comment", "block_comment", "documentation_comment"})

_LONGEST_SIGNATURE = 600
_LONGEST_DOC = 120
_LONGEST_VALUE = 60
# Nodes that hold data or code rather than types. Long ones are cut to their first words.
_VALUES = frozenset(
    {
        "decorator",
        "annotation",
        "attribute_list",
        "accessor_list",
        "arrow_expression_clause",
        "preproc_arg",
        "macro_rule",
        "field_initializer_list",
        "constructor_initializer",
    }
)
_VALUE_FIELDS = ("value", "right", "default_value")
_TYPE_ALIASES = frozenset({"type_alias_declaration", "type_alias_statement"})
_COMMENT_MARKS = re.compile(r"^(?:/[/*]+[!<]?<?|\*+(?!/)|#+:?)")
_XML_REFERENCE = re.compile(r'<\w+ (?:cref|name|langword)="([^"]{0,200})" ?/>')
_XML_TAG = re.compile(r"</?(?:summary|remarks|para|p|c|code|inheritdoc) ?/?>")
_DIRECTIVES = ("go:", "nolint", "eslint-", "prettier-", "biome-", "noqa", "type:", "NOLINT", "-*-")


def text_of(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


def last_row(node: Node) -> int:
    """Some nodes take in their line end, and so stop at the start of the next row."""
    row, column = node.end_point
    return row - 1 if column == 0 and row > node.start_point[0] else row


def signature(source: bytes, node: Node, start: int, end: int, body: Node | None = None) -> str:
    """The bytes from `start` to `end` on one line, without comments and long values."""
    pieces = []
    for low, high, stand_in in _omissions(node, start, end, body):
        pieces += [source[start:low].decode("utf-8", "replace"), stand_in]
        start = high
    pieces.append(source[start:end].decode("utf-8", "replace"))
    return _shortened(_one_line("".join(pieces)).rstrip(" {:;,"), _LONGEST_SIGNATURE)


def _omissions(
    root: Node, start: int, end: int, body: Node | None
) -> Iterator[tuple[int, int, str]]:
    stack = [(root, False)]
    while stack:
        node, is_value = stack.pop()
        low, high = node.start_byte, node.end_byte
        if high <= start or low >= end:
            continue
        if node.type in COMMENTS:
            yield low, high, ""
        elif body is not None and node == body:
            yield low, high, f"{{{CUT}}}"
        elif (is_value or node.type in _VALUES) and high <= end and high - low > _LONGEST_VALUE:
            yield low, high, _abridged(node)
        else:
            fields = () if node.type in _TYPE_ALIASES else _VALUE_FIELDS
            values = [node.child_by_field_name(name) for name in fields]
            children = node.named_children
            if node.type == "variable_declarator" and len(children) > 1 and not any(values):
                # C#'s grammar gives the value no field name.
                values = [children[-1]] if node.children[-2].type == "=" else []
            stack += [(child, child in values) for child in reversed(children)]


def _abridged(node: Node) -> str:
    if node.type == "accessor_list":
        names = (child.child_by_field_name("name") for child in node.named_children)
        return "{ " + "".join(f"{text_of(name)} {CUT} " for name in names if name) + "}"
    first, _, rest = text_of(node).strip().partition("\n")
    first = first.rstrip(" \t\r\\")
    return first[:_LONGEST_VALUE] + (CUT if rest or len(first) > _LONGEST_VALUE else "")


def _one_line(text: str) -> str:
    joined: list[str] = []
    for line in filter(
        None, (line.strip().removesuffix("\\").strip() for line in text.split("\n"))
    ):
        if joined and line[0] in ")]>" and not line.startswith(">="):
            joined[-1] = joined[-1].removesuffix(",")
        elif joined and joined[-1][-1:] not in "([<":
            joined.append(" ")
        joined.append(line)
    return "".join(joined)


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit].rstrip() + CUT


def from_comments(comments: list[Node]) -> str:
    for comment in comments:
        for line in text_of(comment).split("\n"):
            words = _COMMENT_MARKS.sub("", line.strip().removesuffix("*/"))
            words = _XML_TAG.sub("", _XML_REFERENCE.sub(r"\1", words)).strip()
            if any(map(str.isalnum, words)) and not words.startswith(_DIRECTIVES):
                return _shortened(words, _LONGEST_DOC)
    return ""


def from_docstring(body: Node) -> str:
    first = next((child for child in body.named_children if child.type not in COMMENTS), None)
    if first and first.type == "expression_statement":
        first = first.named_child(0)
    if first is None or first.type != "string":
        return ""
    content = "".join(text_of(c) for c in first.named_children if c.type == "string_content")
    lines = (line.strip() for line in content.split("\n"))
    return _shortened(next((line for line in lines if line not in ("", "\\")), ""), _LONGEST_DOC)
