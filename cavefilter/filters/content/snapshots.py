"""Shortens Playwright's page snapshots. Whatever has a name, a text or a state keeps its ref.

- generic [ref=e1]:           ->  button "Pay" [ref=e3]
  - generic [ref=e2]:             [4 unnamed wrappers and icons left out]
    - button "Pay" [ref=e3]:
      - img [ref=e4]
      - img [ref=e5]
"""

import re

from cavefilter.filters.base import Output, Span

_NODE = re.compile(r"( *+)- (.+)")
_UNNAMED = re.compile(r"(generic|img|rowgroup) \[ref=\w++\](:?)")
_NAMED = re.compile(r"'?(?:<changed> )?(\w++) \"((?>[^\"\\]++|\\.)*+)\"")
_CLICKABLE = ("button", "link", "tab", "checkbox", "radio", "menuitem", "option", "combobox")
_DEEPEST = 200


class _Node:
    def __init__(self, text: str, indent: int) -> None:
        self.text = text
        self.indent = indent
        self.children: list[_Node] = []


def compact(output: Output) -> list[Span]:
    lines = output.lines
    spans = []
    start = 0
    while start < len(lines):
        root, end = _tree(lines, start)
        # In a fragment of a tree, the indents are all that shows what lies inside what.
        is_whole = all(node.indent == 0 for node in root.children)
        if is_whole and sum(" [ref=" in line for line in lines[start:end]) >= 5:
            writer = _Writer(output.may_cut)
            writer.write(root, -1, "")
            spans.append(Span(start, end, writer.lines))
            if writer.dropped:
                spans[-1].note_cut(f"{writer.dropped} unnamed wrappers and icons")
        start = max(end, start + 1)
    return spans


def _tree(lines: list[str], start: int) -> tuple[_Node, int]:
    path = [_Node("", -1)]
    end = start
    while end < len(lines) and (found := _NODE.fullmatch(lines[end])) and len(path) < _DEEPEST:
        node = _Node(found[2], len(found[1]))
        while path[-1].indent >= node.indent:
            path.pop()
        path[-1].children.append(node)
        path.append(node)
        end += 1
    return path[0], end


class _Writer:
    def __init__(self, may_cut: bool) -> None:
        self._may_cut = may_cut
        self.lines: list[str] = []
        self.dropped = 0

    def write(self, node: _Node, depth: int, label: str) -> None:
        """`label` is the name of the control that the node is part of."""
        text = node.text
        if label and text == f"text: {label}":
            return
        unnamed = _UNNAMED.fullmatch(text) if self._may_cut else None
        # A wrapper around several nodes says that they belong together, so it stays.
        if unnamed and (len(node.children) == 1 or (label and not node.children)):
            self.dropped += 1
            for child in node.children:
                self.write(child, depth, label)
            return
        if (named := _NAMED.match(text)) and named[1] in _CLICKABLE:
            label, text = named[2], text.replace(" [cursor=pointer]", "")
        if text:
            self.lines.append(" " * depth + (text.removesuffix(":") if node.children else text))
        for child in node.children:
            self.write(child, depth + 1, label)
