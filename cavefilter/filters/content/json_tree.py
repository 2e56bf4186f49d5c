"""A JSON parser that keeps what `json` loses: spelling, duplicate keys and unfinished documents."""

from __future__ import annotations

import re
from _json import encode_basestring, scanstring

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
