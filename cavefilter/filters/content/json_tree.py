"""Reads JSON into a tree, and writes that in few tokens.

    { "price": 1.50,  "tags": ["a",   ->   {"price":1.50,"tags":["a"

Unlike `json`, it keeps spelling, duplicate keys and unfinished documents. Writing loses nothing but
white space and the order of keys.
"""

import re
from _json import encode_basestring, scanstring
from collections import Counter
from collections.abc import Sequence

DEEPEST = 60
STRING = r'"(?>[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
SCALAR = rf"{STRING}|(?:-?\d++(?>\.\d++)?+(?>[eE][+-]?\d++)?+|true|false|null)(?![\w.])"
_VALUE = re.compile(rf"[ \t\n]*+({SCALAR}|[\[{{])")
_KEY = re.compile(rf"[ \t\n]*+({STRING})[ \t\n]*+:")
_MARK = re.compile(r"[ \t\n]*+([,\]}])")

_WINDOW = 8000
_MOST_SHARED = 20_000
_SPACE = r"[ \t\n]*+"
# Only JSON's own tokens, so that white space between them can go.
_TOKENS = rf"[,: \t\n]++|{STRING}|(?:-?\d[\d.eE+-]*+|true|false|null)(?={_SPACE}[,\]}}])"
_INTEGERS = re.compile(rf"(?>{_SPACE}-?\d++,){{2,}}+")
_OUTSIDE_STRINGS = re.compile(rf"({STRING})|[ \t\n]++")

# A dotted name, and which of the fields of that name it is: keys can repeat.
_Field = tuple[str, int]

BLOCK = '"""'
_ESCAPE = re.compile(r"\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|u....|.)")
_PLAIN_KEY = re.compile(r'"[A-Za-z_@$][\w@$-]*"')
_BLOCK_ESCAPES = {"\\n", "\\t", '\\"', "\\\\"}
_TIMESTAMP = re.compile(r'("\d{4}-\d\d-\d\d[T ])(\d\d:\d\d:[\d.]{2,12})((?:Z|[+-]\d\d:?\d\d)?")')
_FEWEST_TIMESTAMPS = 8
_FEWEST_ROWS = 3
# An object under a longer name stays in one cell, or each of its keys would repeat the name.
_LONGEST_NAME = 200
_SHORTEST_BLOCK = 80
_MANY = 10_000


class Members(list[tuple[str, "Node"]]):
    """An object."""

    closed = True


class Items(list["Node"]):
    """An array."""

    closed = True


class Gap(str):
    """Stands in an array for items that were left out."""

    count_left_out = 0


# A scalar is its literal, as written. So is a key. In a very large document, so is a small
# container, minified.
Node = str | Members | Items


class Packer:
    """Reads many small entries of a very large document at once, and keeps each as its text.

    A tree costs about 10 microseconds and 200 bytes for each value.
    """

    def __init__(self) -> None:
        container = "(?!)"
        for _ in range(DEEPEST):
            container = rf"[\[{{](?>{_TOKENS}|{container})*+[\]}}]"
        # Anything else takes the rest of the window, which ends the run of entries.
        value = rf"{_SPACE}(?:{SCALAR}|{container}){_SPACE}(?=[,\]}}])"
        self._items = re.compile(rf"(?s)({value})(?:,|.*+)|.++")
        self._members = re.compile(rf"(?s)({_SPACE}{STRING}{_SPACE}):({value})(?:,|.*+)|.++")
        self._document = re.compile(container)
        self._shared: dict[str, str] = {}

    def extend(self, node: Members | Items, text: str, start: int) -> int:
        """Adds the entries from `start` on, and returns where the last one ends; 0 if none."""
        if isinstance(node, Items) and (run := _INTEGERS.match(text, start, start + _WINDOW)):
            parts = run[0].split(",")[:-1]
            node += self._minified(parts)
        elif isinstance(node, Items):
            found = self._items.findall(text, start, start + _WINDOW)
            parts = found[:-1] if found and not found[-1] else found
            node += self._minified(parts)
        else:
            pairs = self._members.findall(text, start, start + _WINDOW)
            parts = [part for pair in pairs for part in pair if part]
            minified = self._minified(parts)
            node += zip(minified[::2], minified[1::2], strict=True)
        return start + sum(map(len, parts)) + len(parts) - 1 if parts else 0

    def documents(self, lines: list[str], start: int) -> list[str]:
        """The next lines that each hold one small document, as in JSON Lines."""
        found = []
        for at in range(start, min(start + _WINDOW, len(lines))):
            if len(lines[at]) > _WINDOW or not self._document.fullmatch(lines[at]):
                break
            found.append(lines[at])
        return self._minified(found)

    def _minified(self, parts: list[str]) -> list[str]:
        joined = "\0".join(parts)
        if " " in joined or "\n" in joined or "\t" in joined:
            if '\\"' in joined:
                joined = "".join(filter(None, _OUTSIDE_STRINGS.split(joined)))
            else:
                pieces = joined.split('"')
                pieces[::2] = "".join("\1".join(pieces[::2]).split()).split("\1")
                joined = '"'.join(pieces)
            parts = joined.split("\0")
        if len(self._shared) > _MOST_SHARED:
            self._shared.clear()
        return list(map(self._shared.setdefault, parts, parts))


class Parser:
    """Reads one object or array, for as long as the text is JSON."""

    def __init__(self, text: str, start: int, packer: Packer | None = None) -> None:
        self._text = text
        self._packer = packer
        # Just after the last thing that is in the tree.
        self.end = start

    def document(self) -> Members | Items:
        self.end += 1
        return self._container(self._text[self.end - 1], 1)

    def _container(self, opener: str, depth: int) -> Members | Items:
        node = Members() if opener == "{" else Items()
        closer = "}" if opener == "{" else "]"
        while True:
            mark = _MARK.match(self._text, self.end)
            if mark and mark[1] == closer:
                self.end = mark.end()
                return node
            if node and not (mark and mark[1] == ","):
                break
            at = mark.end() if mark and node else self.end
            if self._packer and (end := self._packer.extend(node, self._text, at)):
                self.end = end
            elif not self._add(node, at, depth):
                break
        node.closed = False
        return node

    def _add(self, node: Members | Items, at: int, depth: int) -> bool:
        """Whether a whole entry was there."""
        key = _KEY.match(self._text, at) if isinstance(node, Members) else None
        found = _VALUE.match(self._text, key.end() if key else at)
        if not found or (isinstance(node, Members) and not key):
            return False
        nests = found[1] in ("{", "[")
        if nests and depth == DEEPEST:
            return False
        self.end = found.end()
        value = self._container(found[1], depth + 1) if nests else found[1]
        if not isinstance(node, Members):
            node.append(value)
        elif key:
            node.append((key[1], value))
        return is_closed(value)


def unpacked(node: Node) -> Node:
    if isinstance(node, str) and node[0] in "[{":
        tree = Parser(node, 0).document()
        return tree if tree.closed else node
    return node


def are_literals(items: Items) -> bool:
    return set(map(type, items)) == {str}


def is_closed(node: Node) -> bool:
    return isinstance(node, str) or node.closed


def like(old: Members | Items, entries: list[tuple[str, Node]] | list[Node]) -> Members | Items:
    """A container of the same kind as `old`, and as finished, with other entries."""
    new = type(old)(entries)  # type: ignore[arg-type]
    new.closed = old.closed
    return new


def text_of(node: Node | None) -> str:
    """What a string holds; nothing for any other node."""
    return scanstring(node, 1)[0] if isinstance(node, str) and node[:1] == '"' else ""


def literal_of(text: str) -> str:
    return encode_basestring(text)


def render(node: Node) -> str:
    if isinstance(node, str):
        return _block(node) or inline(node)
    if isinstance(node, Members):
        members = ",".join(f"{inline(key)}:{render(value)}" for key, value in node)
        return "{" + members + "}" * node.closed
    if len(node) > _MANY and are_literals(node):
        return inline(node)
    items = [render(item) for item in node]
    tall = any("\n" in item for item in items)
    plain = "[" + (",\n" if tall else ",").join(items) + "]" * node.closed
    whole = node if not node or is_closed(node[-1]) else node[:-1]
    if rows := table(whole, plain):
        unfinished = items[len(whole) :]
        return "\n".join([f"[{rows[0]}:", *rows[1:], *unfinished, *"]" * node.closed])
    return plain


def render_stream(documents: Sequence[Node]) -> str:
    """Documents that follow each other, as in JSON Lines."""
    if len(documents) > _MANY and are_literals(stream := Items(documents)):
        return "\n".join(inlined(stream))
    plain = "\n".join(map(render, documents))
    rows = table(documents, plain)
    return "\n".join([f"[JSON Lines: {rows[0]}]", *rows[1:]]) if rows else plain


def inline(node: Node) -> str:
    """Minified, on one line."""
    if isinstance(node, str):
        return unescaped(node)
    if isinstance(node, Items):
        return "[" + ",".join(inlined(node)) + "]" * node.closed
    members = ",".join(f"{inline(key)}:{inline(value)}" for key, value in node)
    return "{" + members + "}" * node.closed


def inlined(items: Items) -> list[str]:
    if len(items) > _MANY and are_literals(items):
        literals: list[str] = items  # type: ignore[assignment]
        if "\\" not in "".join(literals):
            return literals
    return list(map(inline, items))


def unescaped(literal: str) -> str:
    """With `<` for `\\u003c`. What cannot be seen stays escaped."""
    return _ESCAPE.sub(_character, literal) if "\\u" in literal or "\\/" in literal else literal


def _character(escape: re.Match[str]) -> str:
    try:
        character = text_of(f'"{escape[0]}"')
    except ValueError:  # the text was cut in mid-escape
        return escape[0]
    return character if character.isprintable() and character not in '"\\' else escape[0]


def _block(literal: str) -> str:
    """A long text on lines of its own, as it would be printed."""
    if len(literal) < _SHORTEST_BLOCK or literal.count("\\n") < 3 or literal[0] != '"':
        return ""
    literal = unescaped(literal)
    text = text_of(literal)
    if not _BLOCK_ESCAPES.issuperset(_ESCAPE.findall(literal)) or BLOCK in text or text[-1] == '"':
        return ""
    return f"{BLOCK}\n{text}{BLOCK}" if text.count("\n") >= 3 else ""


def key_name(key: str) -> str:
    """Without its quotes, if it is a plain word."""
    return key[1:-1] if _PLAIN_KEY.fullmatch(key) else unescaped(key)


def fields(row: Members) -> dict[_Field, str]:
    """The row's values by column. A nested object gives a column for each of its keys."""
    found: dict[_Field, str] = {}
    seen: dict[str, int] = {}

    def add(members: Members, prefix: str) -> None:
        unique = len({key for key, _ in members}) == len(members)
        for key, value in members:
            name = prefix + key_name(key)
            if isinstance(value, Members) and value and unique and len(name) <= _LONGEST_NAME:
                add(value, name + ".")
            else:
                seen[name] = seen.get(name, -1) + 1
                found[name, seen[name]] = inline(value)

    add(row, "")
    return found


def table(items: Sequence[Node], plain: str) -> list[str]:
    """A heading and rows; nothing unless that is clearly shorter than `plain`."""
    objects = [item for item in items if isinstance(item, Members) and item.closed]
    gaps = [item for item in items if isinstance(item, Gap)]
    if (
        len(objects) < _FEWEST_ROWS
        or len(objects) + len(gaps) < len(items)
        or BLOCK + "\n" in plain
    ):
        return []
    rows = [fields(item) for item in objects]
    counts = Counter(column for row in rows for column in row)
    usual = [column for column, count in counts.items() if count * 2 > len(rows)]
    # What the rows shown have in common need not be true of those left out.
    fixed = [] if gaps else [c for c in usual if len({row.get(c) for row in rows}) == 1]
    varying = set(usual).difference(fixed)
    columns = [column for column in usual if column in varying]
    if not columns:
        return []
    total = len(rows) + sum(gap.count_left_out for gap in gaps)
    heading = f"{total} objects as rows of {','.join(name for name, _ in columns)}"
    if fixed:
        heading += "; all with " + ",".join(f"{c[0]}:{rows[0][c]}" for c in fixed)
    heading += "".join(_share_timestamp(rows, column) for column in columns if not gaps)
    named = set(usual)
    written = (_row(row, columns, named) for row in rows)
    lines = [heading, *(item if isinstance(item, Gap) else next(written) for item in items)]
    return lines if sum(map(len, lines)) + len(lines) < 0.88 * len(plain) else []


def _share_timestamp(rows: list[dict[_Field, str]], column: _Field) -> str:
    """Takes a date and zone that all the column's timestamps share out of it, and says so."""
    stamps = [_TIMESTAMP.fullmatch(row[column]) for row in rows if column in row]
    frames = {(stamp[1], stamp[3]) if stamp else None for stamp in stamps}
    if len(stamps) < _FEWEST_TIMESTAMPS or len(frames) > 1 or not (frame := frames.pop()):
        return ""
    for row in rows:
        if column in row:
            row[column] = f'"{row[column].removeprefix(frame[0]).removesuffix(frame[1])}"'
    return f"; each {column[0]} in full is {frame[0]}…{frame[1]}"


def _row(row: dict[_Field, str], columns: Sequence[_Field], named: set[_Field]) -> str:
    """An absent field is an empty cell, and an unusual one follows under its own name."""
    extras = (f"{column[0]}:{value}" for column, value in row.items() if column not in named)
    return ",".join([*(row.get(column, "") for column in columns), *extras])
