"""The text of an HTML page, with light Markdown for its structure.

    <h1>Plans</h1><p>See <a href="/faq">the FAQ</a>   ->   # Plans
                                                           See [the FAQ](/faq)

A start tag is shown if it is a control, has a state or is hidden. `html.parser` is not used because
it is quadratic on unclosed markup.
"""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Iterator
from html import unescape

_UNSEEN = {"script", "style", "svg", "template"}
_BLOCKS = {
    *("p", "div", "br", "hr", "tr", "ul", "ol", "dl", "dt", "dd", "table", "section", "article"),
    *("header", "footer", "main", "aside", "nav", "form", "blockquote", "figure", "summary"),
    *("title", "li", "h1", "h2", "h3", "h4", "h5", "h6", "body", "option", "html", "caption"),
}
_OPENINGS = {"li": "- ", "title": "Title: ", **{f"h{n}": "#" * n + " " for n in range(1, 7)}}
_ROW_GROUPS = ("thead", "tbody", "tfoot")
_TOO_LARGE_FOR_A_CELL = {"table", "tr", "pre", "h1", "h2", "h3", "h4", "h5", "h6"}
# Stands for a line break within a cell. Browsers show no such character.
_BREAK = "\0"
_EMPTY = {
    *("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source"),
    *("track", "wbr"),
}
# The open elements that a start tag ends, since their end tags may be left out.
_ENDS = {
    **dict.fromkeys(_BLOCKS - {"br"} | {"pre"}, ("p",)),
    **dict.fromkeys(("td", "th"), ("p", "td", "th")),
    **dict.fromkeys(("dt", "dd"), ("p", "dt", "dd")),
    "li": ("p", "li"),
    "tr": ("p", "td", "th", "tr"),
    **dict.fromkeys(_ROW_GROUPS, ("p", "td", "th", "tr", *_ROW_GROUPS)),
    "option": ("option",),
    "optgroup": ("option", "optgroup"),
}

_CONTROLS = {"form", "input", "select", "option", "textarea", "button", "progress", "meter"}
# Closed or struck out, these mean something else than their bare text.
_TELLING_TAGS = {"details", "dialog", "noscript", "del", "s", "strike"}
_OF_CONTROLS = {
    *("method", "action", "type", "name", "value", "placeholder", "min", "max", "aria-label"),
}
_STATES = {
    *("checked", "selected", "disabled", "hidden", "open", "readonly", "required", "multiple"),
    *("inert", "popover", "contenteditable", "data-state", "data-status", "data-disabled"),
}
# Every other ARIA attribute is a state.
_ARIA_NAMES = {
    *("aria-label", "aria-labelledby", "aria-describedby", "aria-controls", "aria-owns"),
}
_HIDES = re.compile(
    r"(?i)(?<![\w-])(?:display\s*+:\s*+none|(?:content-)?visibility\s*+:\s*+(?:hidden|collapse)"
    r"|opacity\s*+:\s*+0(?:\.0++)?(?![.\d])|text-decoration(?:-line)?\s*+:\s*+line-through)"
)
_STATE_CLASS = re.compile(
    r"(?:is-|[\w-]*--)?(?:hidden|hide|invisible|collapsed?|show|(?:in)?active|disabled|selected"
    r"|checked|current|open|closed|invalid|error)|d-none|sr-only|visually-hidden"
)
_STYLES = re.compile(r"(?is)<style\b(.*?)(?:</style|\Z)")
_SELECTOR = re.compile(r"[a-z]*+([.#][\w-]++)")
_LONGEST_VALUE = 200
_LONGEST_REPEAT = 40
_MOST_COLUMNS = 50
_DEEPEST_INDENT = 8

# As in a browser, markup that is never closed runs to the end of the page.
_VALUE = r"""(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)"""
_MARKUP = re.compile(
    rf"<(/?[A-Za-z][^\s/>]*+)((?>[^>=]++|=\s*+{_VALUE})*+)>?|<!--.*?(?:-->|\Z)|<[!?/][^>]*+>?",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"([^\s=/]++)\s*+(?:=\s*+({_VALUE}))?")
_CODE_ENDS = {tag: re.compile(rf"(?i)</{tag}|\Z") for tag in ("script", "style")}


def as_text(page: str) -> list[str]:
    reader = _Reader(_classes_that_hide(page))
    tags = list(_tags_and_text(page))
    _number_reversed_lists(tags)
    for tag, text in tags:
        if not tag:
            reader.add_text(text)
        elif tag[0] == "/":
            reader.close(tag[1:])
        else:
            reader.open(tag, _attributes(text))
    reader.end_line()
    return reader.lines


def _number_reversed_lists(tags: list[tuple[str, str]]) -> None:
    """Without a `start`, a reversed list counts down from the number of its items."""
    lists: list[int] = []
    items: Counter[int] = Counter()
    for at, (tag, _) in enumerate(tags):
        if tag in ("ol", "ul"):
            lists.append(at)
        elif tag in ("/ol", "/ul"):
            del lists[-1:]
        elif tag == "li":
            items.update(lists[-1:])
    for at, count in items.items():
        tag, text = tags[at]
        if "reversed" in _attributes(text):
            tags[at] = tag, f"start={count} {text}"


class _Table:
    """Keeps each cell in its column. A cell that spans others is repeated in them."""

    def __init__(self) -> None:
        # How many cells of the current row are written.
        self.column = 0
        # By column: the text that a cell above or to the left puts there, and in how many rows.
        self.spans: dict[int, tuple[str, int]] = {}
        # Of the open cell: its attributes, and where its text starts.
        self.cell: dict[str, str] | None = None
        self.start = 0

    def covered(self, to_the_end: bool = False) -> str:
        """The next cells that a span fills."""
        cells = ""
        while self.column in self.spans or (to_the_end and self.column < max([0, *self.spans])):
            text, rows = self.spans.pop(self.column, ("", 1))
            if rows > 1:
                self.spans[self.column] = text, rows - 1
            cells += f" | {text}"
            self.column += 1
        return cells

    def end_cell(self, text: str) -> str:
        """The cells that it covers on its right."""
        values, self.cell = self.cell or {}, None
        # As in a browser, a rowspan of 0 runs to the end of the group of rows.
        rows = _number(values.get("rowspan"), 1) or sys.maxsize
        columns = max(_number(values.get("colspan"), 1), 1)
        text = text if len(text) <= _LONGEST_REPEAT else text[:_LONGEST_REPEAT] + "…"
        first = self.column - 1
        if first + columns > _MOST_COLUMNS:
            return f" (spans {columns} columns, {values.get('rowspan', 1)} rows)" * (
                columns > 1 or rows > 1
            )
        if rows > 1:
            self.spans[first] = text, rows - 1
        self.spans.update(dict.fromkeys(range(first + 1, first + columns), (text, rows)))
        return self.covered()


class _List:
    """Gives each item its bullet or number."""

    def __init__(self, tag: str, values: dict[str, str]) -> None:
        self._is_ordered = tag == "ol"
        self._step = -1 if "reversed" in values else 1
        self._next = _number(values.get("start"), 1)
        self._style = values.get("type", "1")

    def label(self, values: dict[str, str]) -> str:
        number = _number(values.get("value"), self._next)
        self._next = number + self._step
        if self._is_ordered and self._style in ("a", "A") and 1 <= number <= 26:
            return f"{chr(ord(self._style) + number - 1)}. "
        return f"{number}. " if self._is_ordered else "- "


def _number(value: str | None, default: int) -> int:
    found = re.match(r"\s*+([-+]?\d{1,9})", value or "")
    return int(found[1]) if found else default


class _Reader:
    def __init__(self, hiding: set[str]) -> None:
        self._hiding = hiding
        # The open elements, and whether the start tag of each was shown.
        self._path: list[tuple[str, bool]] = []
        self._open: Counter[str] = Counter()
        self.lines: list[str] = []
        self._parts: list[str] = []
        self._opening = ""
        self._unseen = ""
        self._in_pre = False
        self._link = ""
        self._link_start = 0
        # The open ones, innermost last.
        self._tables: list[_Table] = []
        self._lists: list[_List] = []

    def end_line(self) -> None:
        text = "".join(self._parts).replace(_BREAK, " ")
        self._parts.clear()
        self._link_start = 0
        if self._tables:
            self._tables[-1].start = 0
        if self._in_pre:
            self.lines += ["```", *text.strip("\n").split("\n"), "```"]
        elif (text := " ".join(text.split()).removeprefix("| ")).strip("| "):
            self.lines.append(self._opening + text)
            self._opening = ""

    def open(self, tag: str, values: dict[str, str]) -> None:
        if self._unseen:
            return
        if tag in _UNSEEN:
            self._unseen = tag
            if label := values.get("aria-label"):
                self._parts.append(f" [image: {label}] ")
            return
        while self._path and self._path[-1][0] in _ENDS.get(tag, ()):
            self.close(self._path[-1][0])
        shown = "" if self._in_pre else _described(tag, values, self._hiding)
        if tag == "pre":  # its tags stand outside the fence
            self._parts.append(shown)
        self._start(tag, values)
        if shown and tag != "pre":
            self._parts.append(f" {shown} " if tag in _EMPTY else f" {shown}")
        if tag not in _EMPTY:
            self._path.append((tag, bool(shown)))
            self._open[tag] += 1

    def _start(self, tag: str, values: dict[str, str]) -> None:
        if self._in_pre:
            self._parts.append("\n" * (tag == "br"))
        elif tag in _BLOCKS or tag == "pre":
            self._start_block(tag, values)
        elif tag in ("td", "th"):
            self._start_cell(values)
        elif tag == "a":
            self._link, self._link_start = values.get("href", ""), len(self._parts)
        elif tag == "img" and values.get("alt"):
            self._parts.append(f" [image: {values['alt']}] ")
        elif tag == "meta" and values.get("name") == "description":
            self.lines.append(f"Description: {' '.join(values.get('content', '').split())}")
        else:
            self._parts.append({"code": "`", "sup": "^"}.get(tag, ""))

    def _start_block(self, tag: str, values: dict[str, str]) -> None:
        opening = _OPENINGS.get(tag, "")
        if tag == "li" and self._lists:
            indent = "  " * min(len(self._lists) - 1, _DEEPEST_INDENT)
            opening = indent + self._lists[-1].label(values)
        if self._stays_in_cell(tag):
            self._parts.append(_BREAK + opening)
        else:
            self.end_line()
            self._opening = opening or self._opening
            self._in_pre = tag == "pre"
        if tag in ("ol", "ul"):
            self._lists.append(_List(tag, values))
        elif tag == "table":
            self._tables.append(_Table())

    def _stays_in_cell(self, tag: str) -> bool:
        """A new line would move the rest of the row to other columns."""
        in_cell = bool(self._tables) and self._tables[-1].cell is not None
        return in_cell and tag not in _TOO_LARGE_FOR_A_CELL

    def _start_cell(self, values: dict[str, str]) -> None:
        table = self._tables[-1] if self._tables else _Table()
        if not any(map(str.strip, self._parts)):
            # The row was broken by something too large for a cell.
            self._parts.append(" | " * min(table.column, _MOST_COLUMNS))
        self._parts.append(table.covered() + " | ")
        table.column += 1
        table.cell, table.start = values, len(self._parts)

    def _end_in_table(self, tag: str, table: _Table) -> None:
        if tag in ("td", "th") and table.cell is not None:
            lines = "".join(self._parts[table.start :]).replace("|", "\\|").split(_BREAK)
            text = "<br>".join(filter(None, (" ".join(line.split()) for line in lines)))
            self._parts[table.start :] = [text + table.end_cell(text)]
        elif tag == "tr":
            self._parts.append(table.covered(to_the_end=True))
            table.column = 0
        elif tag in _ROW_GROUPS:
            table.spans.clear()

    def close(self, tag: str) -> None:
        if self._unseen:
            self._unseen = "" if tag == self._unseen else self._unseen
            return
        if not self._open[tag]:
            self._end(tag)
        while self._open[tag]:
            inner, was_shown = self._path.pop()
            self._open[inner] -= 1
            if inner == "pre":
                self._end(inner)
            if was_shown:
                self._parts.append(f"</{inner}> ")
            if inner != "pre":
                self._end(inner)
            if inner == tag:
                break

    def _end(self, tag: str) -> None:
        if self._tables and not self._in_pre:
            self._end_in_table(tag, self._tables[-1])
        if tag in ("ol", "ul") and not self._in_pre:
            del self._lists[-1:]
        if tag == "table" and not self._in_pre:
            self.end_line()
            del self._tables[-1:]
        elif tag in _BLOCKS and not self._in_pre and self._stays_in_cell(tag):
            self._parts.append(_BREAK)
        elif tag == "pre" or (tag in _BLOCKS and not self._in_pre):
            self.end_line()
            self._in_pre = False
            self._opening = "" if tag in _OPENINGS else self._opening
        elif tag == "code" and not self._in_pre:
            self._parts.append("`")
        elif tag == "a" and self._link and not self._in_pre:
            label = "".join(self._parts[self._link_start :]).strip()
            if label and not self._link.startswith(("#", "javascript:", "data:")):
                self._parts[self._link_start :] = [f" [{label}]({self._link})"]
            self._link = ""

    def add_text(self, text: str) -> None:
        if not self._unseen:
            self._parts.append(text)


def _classes_that_hide(page: str) -> set[str]:
    """The selectors, such as `.tab` and `#menu`, that the page's own styles may hide."""
    found = set()
    for rule in "}".join(_STYLES.findall(page)).split("}"):
        head, _, body = rule.rpartition("{")
        if _HIDES.search(body):
            for selector in head.rpartition("{")[2].rpartition(">")[2].split(","):
                found.update(_SELECTOR.findall("".join(selector.split()[-1:])[:200])[-1:])
    return found


def _described(tag: str, values: dict[str, str], hiding: set[str]) -> str:
    """The start tag with the attributes that matter; nothing if the text says all."""
    shown = {
        name: value
        for name, value in values.items()
        if name in _STATES
        or (name.startswith("aria-") and name not in _ARIA_NAMES)
        or (name in _OF_CONTROLS and tag in _CONTROLS)
    }
    if hidden := _HIDES.search(values.get("style", "")):
        shown["style"] = "".join(hidden[0].split())
    classes = values.get("class", "").split()
    if states := [name for name in classes if _STATE_CLASS.fullmatch(name) or f".{name}" in hiding]:
        shown["class"] = " ".join(states)
    if f"#{values.get('id')}" in hiding:
        shown["id"] = values["id"]
    by_styles = f"#{values.get('id')}" in hiding or any(f".{name}" in hiding for name in classes)
    if not (shown or tag in _CONTROLS or tag in _TELLING_TAGS):
        return ""
    words = [tag, *(_attribute(name, value) for name, value in shown.items())]
    return f"<{' '.join(words)}{' (a style rule may hide it)' * by_styles}>"


def _attribute(name: str, value: str) -> str:
    if not value and name != "value":
        return name
    value = value[:_LONGEST_VALUE] + "…" * (len(value) > _LONGEST_VALUE)
    is_plain = value and not any(mark in value for mark in " \t\n\"'>")
    escaped = value.replace('"', "&quot;")
    return f"{name}={value}" if is_plain else f'{name}="{escaped}"'


def _tags_and_text(page: str) -> Iterator[tuple[str, str]]:
    """("", text), ("a", its attributes) or ("/a", ""). Comments, scripts and styles are skipped."""
    at = 0
    while found := _MARKUP.search(page, at):
        if at < found.start():
            yield "", unescape(page[at : found.start()])
        at = found.end()
        if not found[1]:
            continue
        tag = found[1].lower()
        yield tag, found[2]
        if found[2] == "/" or found[2].endswith((" /", '"/', "'/")):
            yield f"/{tag}", ""
        elif tag in _CODE_ENDS and (end := _CODE_ENDS[tag].search(page, at)):
            at = end.start()
    yield "", unescape(page[at:])


def _attributes(text: str) -> dict[str, str]:
    return {
        name.lower(): unescape(value.strip(value[0]) if value.startswith(('"', "'")) else value)
        for name, value in _ATTRIBUTE.findall(text)
    }
