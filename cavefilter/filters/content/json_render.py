"""Writes a JSON tree in few tokens, and loses nothing but white space and the order of keys."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cavefilter.filters.content.json_tree import (
    Gap,
    Items,
    Members,
    Node,
    are_literals,
    is_closed,
    text_of,
)

# A dotted name, and which of the fields of that name it is: keys can repeat.
Column = tuple[str, int]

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


def fields(row: Members) -> dict[Column, str]:
    """The row's values by column. A nested object gives a column for each of its keys."""
    found: dict[Column, str] = {}
    seen: dict[str, int] = {}

    def add(members: Members, prefix: str) -> None:
        unique = len({key for key, _ in members}) == len(members)
        for key, value in members:
            name = prefix + (key[1:-1] if _PLAIN_KEY.fullmatch(key) else inline(key))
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
    counts: dict[Column, int] = {}
    for column in (column for row in rows for column in row):
        counts[column] = counts.get(column, 0) + 1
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


def _share_timestamp(rows: list[dict[Column, str]], column: Column) -> str:
    """Takes a date and zone that all the column's timestamps share out of it, and says so."""
    stamps = [_TIMESTAMP.fullmatch(row[column]) for row in rows if column in row]
    frames = {(stamp[1], stamp[3]) if stamp else None for stamp in stamps}
    if len(stamps) < _FEWEST_TIMESTAMPS or len(frames) > 1 or not (frame := frames.pop()):
        return ""
    for row in rows:
        if column in row:
            row[column] = f'"{row[column].removeprefix(frame[0]).removesuffix(frame[1])}"'
    return f"; each {column[0]} in full is {frame[0]}…{frame[1]}"


def _row(row: dict[Column, str], columns: Sequence[Column], named: set[Column]) -> str:
    """An absent field is an empty cell, and an unusual one follows under its own name."""
    extras = (f"{column[0]}:{value}" for column, value in row.items() if column not in named)
    return ",".join([*(row.get(column, "") for column in columns), *extras])
