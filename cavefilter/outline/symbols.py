"""Parses code with tree-sitter, and gives each declaration with its signature and doc.

`def area(r):` on lines 3 to 4 gives `Symbol(3, 4, 0, "def area(r)", "")`.
"""

import re
from collections.abc import Iterator, Sequence
from importlib import import_module

import tree_sitter
from tree_sitter import Node

from cavefilter.outline import Outline, OutlineError, Symbol
from cavefilter.outline.languages import LANGUAGES, PYTHON, Language, word_set
from cavefilter.outline.resource_limits import run_limited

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

_CUT = "…"
_COMMENTS = frozenset({"comment", "line_comment", "block_comment", "documentation_comment"})

_LONGEST_SIGNATURE = 600
_LONGEST_DOC = 120
_LONGEST_VALUE = 60
# Nodes that hold data or code rather than types. Long ones are cut to their first words.
_VALUES = word_set(
    "decorator annotation attribute_list accessor_list arrow_expression_clause preproc_arg",
    "macro_rule field_initializer_list constructor_initializer",
)
_VALUE_FIELDS = ("value", "right", "default_value")
_TYPE_ALIASES = frozenset({"type_alias_declaration", "type_alias_statement"})
_COMMENT_MARKS = re.compile(r"^(?:/[/*]+[!<]?<?|\*+(?!/)|#+:?)")
_XML_REFERENCE = re.compile(r'<\w+ (?:cref|name|langword)="([^"]{0,200})" ?/>')
_XML_TAG = re.compile(r"</?(?:summary|remarks|para|p|c|code|inheritdoc) ?/?>")
_DIRECTIVES = ("go:", "nolint", "eslint-", "prettier-", "biome-", "noqa", "type:", "NOLINT", "-*-")


def parse(source: bytes, name: str, lines: int) -> Outline:
    """Return the outline of `source`, which is in the language `name`.

    Raises OutlineError, LimitExceeded, or ImportError if the grammar is not installed.
    """
    language = LANGUAGES[name]
    grammar = getattr(import_module(language.module), language.function)()
    parser = tree_sitter.Parser(tree_sitter.Language(grammar))
    return run_limited(lambda: _parse_with(parser, source, name, lines))


def _parse_with(parser: tree_sitter.Parser, source: bytes, name: str, lines: int) -> Outline:
    # Some grammars need the last line ended.
    ended = source if source.endswith(b"\n") else source + b"\n"
    root = parser.parse(ended).root_node
    try:
        found = list(_Walker(source, LANGUAGES[name]).symbols(root))
    except RecursionError:
        raise OutlineError("nested too deeply") from None
    return Outline(
        name,
        lines,
        found,
        "declarations",
        doc=_file_doc(root, name),
        error_lines=_error_lines(root),
    )


class _Walker:
    """Finds the declarations in a syntax tree.

    `core` is always a declaration without its wrappers: the function in `export function f`.
    """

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
            elif core.type in self._language.declarations and _is_declaration(core, parent):
                yield from self._declaration(siblings, index, core, depth)

    def _unwrapped(self, node: Node) -> Node:
        while node.type in self._language.wrappers:
            inner = [child for child in node.named_children if child.type not in _COMMENTS]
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
        """Yield the symbols of `siblings[index]`, which may declare several names."""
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
        """Yield the symbol of one declared name, and then those of its members."""
        node, body = siblings[index], self._body(core)
        if _is_import(core) or (core.type == "call_expression" and body is None):
            return
        first = index
        while first and siblings[first - 1].type in _ATTRIBUTES:
            first -= 1
        words = [self._full_signature(attribute) for attribute in siblings[first:index]]
        words.append(prefix + self._signature(node, core, body))
        is_python = self._language is PYTHON
        doc = _doc_from_docstring(body) if is_python and body else ""
        doc = doc or _doc_from_comments(_comments_for(siblings, first, index))
        row = siblings[first].start_point[0]
        yield Symbol(row + 1, _last_row(node) + 1, depth, " ".join(words), doc)
        if body and (body.type in self._language.members or _is_scope(core)):
            yield from self.symbols(body, depth + 1)
        elif core.type == _FILE_NAMESPACE:
            yield from self.symbols(core, depth)

    def _full_signature(self, node: Node, body: Node | None = None) -> str:
        return _signature_between(self._source, node, node.start_byte, node.end_byte, body)

    def _signature(self, node: Node, core: Node, body: Node | None) -> str:
        if core.type == _FILE_NAMESPACE and (name := core.child_by_field_name("name")):
            return f"namespace {_text_of(name)}"
        if body is None:
            return self._full_signature(node)
        if body.type in self._language.members and core.child_by_field_name("declarator"):
            # C names a type or a variable after the body: `typedef struct {...} name`.
            return self._full_signature(node, body)
        end = body.children[0].end_byte if body.type == "interface_type" else body.start_byte
        text = _signature_between(self._source, node, node.start_byte, end)
        is_inline = body.type in ("object", "object_type") or core.type == "call_expression"
        return f"{text} {{{_CUT}}}" if is_inline else text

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


def _is_declaration(core: Node, parent: Node) -> bool:
    """Tells declarations from statements and data with the same node type."""
    if core.type == "pair":
        return _is_method(core)
    if core.type == "assignment_expression":
        value = core.child_by_field_name("right")
        is_export = _text_of(core.children[0]).startswith(("module.exports", "exports."))
        return is_export or (value is not None and value.type in (*_FUNCTIONS, "class"))
    if core.type == "preproc_def" and core.child_by_field_name("value") is None:
        guard = parent.child_by_field_name("name")
        return guard is None or _text_of(guard) != _text_of(core.named_children[0])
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
    """Whether the body holds declarations, as that of a namespace or a `describe(...)` does."""
    callee = core.child_by_field_name("function")
    if core.type != "call_expression" or callee is None:
        return core.type in _NAMESPACES
    if callee.type == "parenthesized_expression":
        return True
    return any(word in _SCOPES for word in _text_of(callee).partition("(")[0].split("."))


def _is_import(core: Node) -> bool:
    value = core.child_by_field_name("value")
    callee = value.child_by_field_name("function") if value else None
    return callee is not None and callee.text == b"require"


def _is_main_guard(node: Node) -> bool:
    condition = node.child_by_field_name("condition")
    return condition is not None and _text_of(condition).startswith("__name__ ==")


def _comments_for(siblings: Sequence[Node], first: int, index: int) -> list[Node]:
    """Return the comments right above a declaration, and the one that ends its last line."""
    start = first
    while start and _is_leading_comment(siblings, start - 1):
        start -= 1
    row = _last_row(siblings[index])
    after = [n for n in siblings[index + 1 : index + 2] if n.start_point[0] == row]
    return [node for node in (*siblings[start:first], *after) if node.type in _COMMENTS]


def _is_leading_comment(siblings: Sequence[Node], index: int) -> bool:
    node = siblings[index]
    if node.type not in _COMMENTS or _last_row(node) + 1 < siblings[index + 1].start_point[0]:
        return False
    ends_a_line = index > 0 and _last_row(siblings[index - 1]) == node.start_point[0]
    return not ends_a_line and not _text_of(node).startswith(("#!", "//!"))


def _text_of(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


def _last_row(node: Node) -> int:
    """Return the node's last row. A node that includes its newline ends on the row after that."""
    row, column = node.end_point
    return row - 1 if column == 0 and row > node.start_point[0] else row


def _signature_between(
    source: bytes, node: Node, start: int, end: int, body: Node | None = None
) -> str:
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
    """Yield (start, end, replacement) for each comment, body or long value in a signature."""
    stack = [(root, False)]
    while stack:
        node, is_value = stack.pop()
        low, high = node.start_byte, node.end_byte
        if high <= start or low >= end:
            continue
        if node.type in _COMMENTS:
            yield low, high, ""
        elif body is not None and node == body:
            yield low, high, f"{{{_CUT}}}"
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
        return "{ " + "".join(f"{_text_of(name)} {_CUT} " for name in names if name) + "}"
    first, _, rest = _text_of(node).strip().partition("\n")
    first = first.rstrip(" \t\r\\")
    return first[:_LONGEST_VALUE] + (_CUT if rest or len(first) > _LONGEST_VALUE else "")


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
    return text if len(text) <= limit else text[:limit].rstrip() + _CUT


def _doc_from_comments(comments: list[Node]) -> str:
    for comment in comments:
        for line in _text_of(comment).split("\n"):
            words = _COMMENT_MARKS.sub("", line.strip().removesuffix("*/"))
            words = _XML_TAG.sub("", _XML_REFERENCE.sub(r"\1", words)).strip()
            if any(map(str.isalnum, words)) and not words.startswith(_DIRECTIVES):
                return _shortened(words, _LONGEST_DOC)
    return ""


def _doc_from_docstring(body: Node) -> str:
    first = next((child for child in body.named_children if child.type not in _COMMENTS), None)
    if first and first.type == "expression_statement":
        first = first.named_child(0)
    if first is None or first.type != "string":
        return ""
    content = "".join(_text_of(c) for c in first.named_children if c.type == "string_content")
    lines = (line.strip() for line in content.split("\n"))
    return _shortened(next((line for line in lines if line not in ("", "\\")), ""), _LONGEST_DOC)


def _error_lines(root: Node) -> list[int]:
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
        return _doc_from_docstring(root)
    comments = (node for node in root.named_children if node.type in _COMMENTS)
    return _doc_from_comments([c for c in comments if _text_of(c).startswith("//!")])
