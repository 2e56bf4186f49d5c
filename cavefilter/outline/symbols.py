"""Walks a syntax tree for its declarations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cavefilter.outline import wording
from cavefilter.outline.languages import PYTHON, Language
from cavefilter.outline.wording import COMMENTS, last_row, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

# The fields that can lead from a declaration to its body.
_TOWARDS_BODY = ("body", "value", "right", "type")
# These stand before their declaration in the tree, not inside it.
_ATTRIBUTES = ("attribute_item", "decorator")
_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_NAMESPACES = ("class_definition", "module", "internal_module", "ambient_declaration")
# C#'s `namespace A;` has no braces, but holds the rest of the file.
_FILE_NAMESPACE = "file_scoped_namespace_declaration"
# JavaScript calls whose callback holds declarations or tests.
_SCOPES = ("describe", "suite", "context", "define")


class Symbol(NamedTuple):
    # Lines count from 1, and `last` is included.
    first: int
    last: int
    depth: int
    signature: str
    doc: str


class Walker:
    def __init__(self, source: bytes, language: Language) -> None:
        self._source = source
        self._language = language

    def symbols(self, parent: Node, depth: int = 0) -> Iterator[Symbol]:
        siblings = parent.named_children
        for index, node in enumerate(siblings):
            core = self._unwrapped(node)
            if node.type in self._language.transparent or node.type == "ERROR":
                if not _is_main_guard(node):
                    yield from self.symbols(node, depth)
            elif core.type in self._language.declarations and _declares(core, parent):
                yield from self._declaration(siblings, index, core, depth)

    def _unwrapped(self, node: Node) -> Node:
        while node.type in self._language.wrappers:
            inner = [child for child in node.named_children if child.type not in COMMENTS]
            if not inner:
                break
            known = self._language.declarations | self._language.wrappers
            if inner[-1].type not in known and node.type in self._language.declarations:
                break
            node = inner[-1]
        return node

    def _declaration(
        self, siblings: Sequence[Node], index: int, core: Node, depth: int
    ) -> Iterator[Symbol]:
        node = siblings[index]
        holders = [core, *(c for c in core.named_children if c.type == "var_spec_list")]
        members = [child for holder in holders for child in holder.named_children]
        parts = [at for at, child in enumerate(members) if child.type in self._language.parts]
        if len(parts) == 1 and members[parts[0]].start_point[0] == core.start_point[0]:
            yield from self._symbol(siblings, index, members[parts[0]], depth)
        elif parts:
            keyword = self._source[node.start_byte : core.children[0].end_byte]
            prefix = " ".join(keyword.decode("utf-8", "replace").split()) + " "
            for at in parts:
                yield from self._symbol(members, at, members[at], depth, prefix)
        else:
            yield from self._symbol(siblings, index, core, depth)

    def _symbol(
        self, siblings: Sequence[Node], index: int, core: Node, depth: int, prefix: str = ""
    ) -> Iterator[Symbol]:
        node, body = siblings[index], self._body(core)
        if _is_import(core) or (core.type == "call_expression" and body is None):
            return
        first = index
        while first and siblings[first - 1].type in _ATTRIBUTES:
            first -= 1
        words = [self._whole(attribute) for attribute in siblings[first:index]]
        words.append(prefix + self._signature(node, core, body))
        is_python = self._language is PYTHON
        doc = wording.from_docstring(body) if is_python and body else ""
        doc = doc or wording.from_comments(_comments_for(siblings, first, index))
        row = siblings[first].start_point[0]
        yield Symbol(row + 1, last_row(node) + 1, depth, " ".join(words), doc)
        if body and (body.type in self._language.members or _is_scope(core)):
            yield from self.symbols(body, depth + 1)
        elif core.type == _FILE_NAMESPACE:
            yield from self.symbols(core, depth)

    def _whole(self, node: Node, body: Node | None = None) -> str:
        return wording.signature(self._source, node, node.start_byte, node.end_byte, body)

    def _signature(self, node: Node, core: Node, body: Node | None) -> str:
        if core.type == _FILE_NAMESPACE and (name := core.child_by_field_name("name")):
            return f"namespace {text_of(name)}"
        if body is None:
            return self._whole(node)
        if body.type in self._language.members and core.child_by_field_name("declarator"):
            # C names a type or a variable after the body: `typedef struct {...} name`.
            return self._whole(node, body)
        end = body.children[0].end_byte if body.type == "interface_type" else body.start_byte
        text = wording.signature(self._source, node, node.start_byte, end)
        is_inline = body.type in ("object", "object_type") or core.type == "call_expression"
        return f"{text} {{{wording.CUT}}}" if is_inline else text

    def _body(self, node: Node | None) -> Node | None:
        """The braces or block that a declaration leads up to, if it has any."""
        language = self._language
        while node and node.type not in language.members and node.type not in language.code:
            if node.type == "call_expression" and "call_expression" in language.declarations:
                node = _callback(node)
            elif node.type in ("struct_type", "ambient_declaration", "parenthesized_expression"):
                node = node.named_children[-1] if node.named_children else None
            else:
                fields = map(node.child_by_field_name, _TOWARDS_BODY)
                following = next(filter(None, fields), None)
                # An arrow function's bare object, or a C# property's expression, is a value.
                is_value = node.type in (*_FUNCTIONS, "property_declaration", "indexer_declaration")
                if is_value and following and following.type != "statement_block":
                    return None
                node = following
        if node and node.type == "object" and not any(map(_is_method, node.named_children)):
            return None
        # An empty one can be part of a type, as in Go's `chan struct{}`.
        is_empty = node and node.type in language.members and not node.named_child_count
        return None if is_empty else node


def _declares(core: Node, parent: Node) -> bool:
    """Tells declarations from statements and data with the same node type."""
    if core.type == "pair":
        return _is_method(core)
    if core.type == "assignment_expression":
        value = core.child_by_field_name("right")
        is_export = text_of(core.children[0]).startswith(("module.exports", "exports."))
        return is_export or (value is not None and value.type in (*_FUNCTIONS, "class"))
    if core.type == "preproc_def" and core.child_by_field_name("value") is None:
        guard = parent.child_by_field_name("name")
        return guard is None or text_of(guard) != text_of(core.named_children[0])
    return True


def _is_method(node: Node) -> bool:
    value = node.child_by_field_name("value")
    return node.type == "method_definition" or (value is not None and value.type in _FUNCTIONS)


def _callback(call: Node) -> Node | None:
    """The function that a JavaScript call is given last, or that it calls on the spot."""
    callee, arguments = call.child_by_field_name("function"), call.child_by_field_name("arguments")
    if callee and callee.type == "parenthesized_expression":
        return callee
    given = arguments.named_children if arguments else []
    return next((node for node in reversed(given) if node.type in _FUNCTIONS), None)


def _is_scope(core: Node) -> bool:
    callee = core.child_by_field_name("function")
    if core.type != "call_expression" or callee is None:
        return core.type in _NAMESPACES
    if callee.type == "parenthesized_expression":
        return True
    return any(word in _SCOPES for word in text_of(callee).partition("(")[0].split("."))


def _is_import(core: Node) -> bool:
    value = core.child_by_field_name("value")
    callee = value.child_by_field_name("function") if value else None
    return callee is not None and callee.text == b"require"


def _is_main_guard(node: Node) -> bool:
    condition = node.child_by_field_name("condition")
    return condition is not None and text_of(condition).startswith("__name__ ==")


def _comments_for(siblings: Sequence[Node], first: int, index: int) -> list[Node]:
    """The comments that touch a declaration from above, and then one that ends its line."""
    start = first
    while start and _touches_from_above(siblings, start - 1):
        start -= 1
    row = last_row(siblings[index])
    after = [n for n in siblings[index + 1 : index + 2] if n.start_point[0] == row]
    return [node for node in (*siblings[start:first], *after) if node.type in COMMENTS]


def _touches_from_above(siblings: Sequence[Node], index: int) -> bool:
    node = siblings[index]
    if node.type not in COMMENTS or last_row(node) + 1 < siblings[index + 1].start_point[0]:
        return False
    ends_a_line = index > 0 and last_row(siblings[index - 1]) == node.start_point[0]
    return not ends_a_line and not text_of(node).startswith(("#!", "//!"))
