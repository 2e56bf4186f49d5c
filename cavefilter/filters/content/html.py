"""The text of an HTML page, with light Markdown for its structure.

    <h1>Plans</h1><p>See <a href="/faq">the FAQ</a>   ->   # Plans
                                                           See [the FAQ](/faq)

A start tag is shown if it is a control, has a state or is hidden. `html.parser` is not used because
it is quadratic on unclosed markup.
"""

import re
import sys
from collections.abc import Iterator
from html import unescape

_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_OPENINGS = {**_HEADINGS, "li": "- ", "title": "Title: "}
_LISTS = {"ul", "ol", "menu"}
_ROW_GROUPS = {"thead", "tbody", "tfoot"}
_CELLS = {"td", "th"}
_BLOCKS = {
    *("p", "div", "hr", "tr", "dl", "dt", "dd", "table", "section", "article", "header", "footer"),
    *("main", "aside", "nav", "form", "blockquote", "figure", "summary", "body", "option", "html"),
    *("caption", "pre", *_OPENINGS, *_LISTS),
}
_EMPTY = {
    *("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source"),
    *("track", "wbr"),
}
# End tags may be left out. A start tag ends the first of these, if they are open within the second.
_ENDS = {
    **dict.fromkeys(_BLOCKS, ({"p"}, {"button", *_CELLS})),
    **dict.fromkeys(_CELLS, (_CELLS, {"table"})),
    **dict.fromkeys(_ROW_GROUPS, ({*_CELLS, "tr", *_ROW_GROUPS}, {"table"})),
    **dict.fromkeys(("dt", "dd"), ({"p", "dt", "dd"}, {"dl", *_CELLS})),
    "tr": ({*_CELLS, "tr"}, {"table"}),
    "li": ({"p", "li"}, _LISTS | _CELLS),
    "a": ({"a"}, _CELLS),
    "option": ({"option"}, {"select"}),
    "optgroup": ({"option", "optgroup"}, {"select"}),
}
# A grid that is built of other elements says so in their `role`.
_ROLES = {
    **dict.fromkeys(("table", "grid"), "table"),
    **dict.fromkeys(("cell", "gridcell", "columnheader", "rowheader"), "td"),
    "row": "tr",
}
_INLINE = {"code": "`{}`", "sup": "^{}", "sub": "_{}", "br": "\n"}

_CONTROLS = {"form", "input", "select", "option", "textarea", "button", "progress", "meter"}
# Closed or struck out, these mean something else than their bare text.
_TELLING_TAGS = {"details", "dialog", "noscript", "del", "s", "strike"}
_OF_CONTROLS = {"method", "action", "type", "name", "value", "placeholder", "min", "max"}
_STATES = {
    *("checked", "selected", "disabled", "hidden", "open", "readonly", "required", "multiple"),
    *("inert", "popover", "contenteditable", "data-state", "data-status", "data-disabled"),
}
# Every other ARIA attribute is a state.
_ARIA_NAMES = {"aria-label", "aria-labelledby", "aria-describedby", "aria-controls", "aria-owns"}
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
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_LONGEST_VALUE = 200
_LONGEST_REPEAT = 40
_MOST_COLUMNS = 50
_DEEPEST = 100
# A space that stays, as an indent does. Browsers show no such character.
_SPACE = "\0"

# As in a browser, markup that is never closed runs to the end of the page.
_VALUE = r"""(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)"""
_MARKUP = re.compile(
    rf"<(/?[A-Za-z][^\s/>]*+)((?>[^>=]++|=\s*+{_VALUE})*+)>?|<!--.*?(?:-->|\Z)|<[!?/][^>]*+>?",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"([^\s=/]++)\s*+(?:=\s*+({_VALUE}))?")
_CODE_ENDS = {tag: re.compile(rf"(?i)</{tag}|\Z") for tag in ("script", "style")}


class _Element:
    def __init__(self, tag: str, attributes: str = "") -> None:
        self.tag = tag
        self.values = {
            name.lower(): unescape(text.strip(text[0]) if text.startswith(('"', "'")) else text)
            for name, text in _ATTRIBUTE.findall(attributes)
        }
        self.children: list[_Element | str] = []
        # What an item of a list starts with.
        self.opening = _OPENINGS.get(tag, "")

    def number(self, name: str, default: int) -> int:
        found = re.match(r"\s*+([-+]?\d{1,9})", self.values.get(name, ""))
        return int(found[1]) if found else default

    def find(self, tag: str, but_in: set[str]) -> Iterator["_Element"]:
        for child in self.children:
            if isinstance(child, _Element) and child.tag not in but_in:
                yield from [child] if child.tag == tag else child.find(tag, but_in)

    def plain_text(self) -> str:
        texts = (each if isinstance(each, str) else each.plain_text() for each in self.children)
        return "\n" if self.tag == "br" else "".join(texts)


def as_text(page: str) -> list[str]:
    text = _Writer(_selectors_that_hide(page)).text(_parse(page.replace(_SPACE, "")))
    return [line.replace(_SPACE, " ").rstrip() for line in _lines(text)]


def _lines(text: str) -> list[str]:
    return [re.sub(" +", " ", line).strip(" ") for line in text.split("\n") if line.strip("| ")]


def _parse(page: str) -> _Element:
    """The page as a tree, without comments, scripts and styles."""
    path = [root := _Element("")]
    at = 0
    while found := _MARKUP.search(page, at):
        path[-1].children.append(unescape(page[at : found.start()]))
        at, tag = found.end(), (found[1] or "").lower()
        if tag.startswith("/"):
            # A stray end tag in a cell closes nothing around the table.
            if depths := _open(path, {tag[1:]}, {"table"}):
                del path[depths[0] :]
        elif tag in _CODE_ENDS and (end := _CODE_ENDS[tag].search(page, at)):
            at = at if found[2].endswith("/") else end.start()
        elif tag:
            if tag in _ENDS and (depths := _open(path, *_ENDS[tag])):
                del path[depths[-1] :]
            path[-1].children.append(element := _Element(tag, found[2]))
            if tag not in _EMPTY and not re.search(r"""(?:^|[ "'])/$""", found[2]):
                # Only tags that are never closed nest so deeply.
                path = [*path, element] if len(path) < _DEEPEST else [root]
    path[-1].children.append(unescape(page[at:]))
    return root


def _open(path: list[_Element], tags: set[str], within: set[str]) -> list[int]:
    """How deep each of these tags is open, the innermost first."""
    depths = []
    for depth in reversed(range(len(path))):
        if path[depth].tag in tags:
            depths.append(depth)
        if path[depth].tag in within:
            break
    return depths


class _Grid:
    """Keeps each cell of a table in its column. A cell that spans others is repeated in them."""

    def __init__(self) -> None:
        self.row: list[str] = []
        # By column: the text that a cell above or to the left puts there, and in how many rows.
        self.spans: dict[int, tuple[str, int]] = {}
        # How many columns the row's first cell spans, while no other cell has followed it.
        self._lone_width = 0

    def add(self, cell: _Element, text: str) -> None:
        self._fill()
        column, lines = len(self.row), _lines(text)
        inline = "<br>".join(lines).replace("|", "\\|")
        # As in a browser, a rowspan of 0 runs to the end of the group of rows.
        rows, columns = cell.number("rowspan", 1) or sys.maxsize, max(cell.number("colspan", 1), 1)
        is_layout = any(next(cell.find(tag, set()), None) for tag in ("table", "pre"))
        if is_layout or (len(inline) > _LONGEST_VALUE and any(line[0] == "#" for line in lines)):
            # Too large for one line. The rest of the row goes on below it, in the same columns.
            self.row.append(f"\n{text}\n" + "| " * min(column, _MOST_COLUMNS))
        else:
            self.row.append(inline)
        self._lone_width = 0 if column else columns
        copy = inline[:_LONGEST_REPEAT] + "…" * (len(inline) > _LONGEST_REPEAT)
        if column + columns <= _MOST_COLUMNS:
            self.spans.update(dict.fromkeys(range(column + 1, column + columns), (copy, rows)))
            self.spans.update({column: (copy, rows - 1)} if rows > 1 else {})
        elif columns > 1 or rows > 1:
            self.row[-1] += f" (spans {columns} columns, {cell.number('rowspan', 1)} rows)"

    def end_row(self) -> str:
        self._fill(up_to=max(self.spans, default=0))
        row, self.row = self.row, []
        is_lone, self._lone_width = len(row) == self._lone_width, 0
        return " | ".join(row[:1] if is_lone else row)

    def _fill(self, up_to: int = 0) -> None:
        while (column := len(self.row)) in self.spans or column < up_to:
            text, rows = self.spans.pop(column, ("", 1))
            self.row.append(text)
            if rows > 1:
                self.spans[column] = text, rows - 1


class _Writer:
    """Gives each element's text, with a line break wherever a block starts or ends."""

    def __init__(self, hiding: set[str]) -> None:
        self._hiding = hiding
        # Of the tables and lists that are open.
        self._grids = [_Grid()]
        self._lists = 0

    def text(self, node: _Element | str) -> str:
        if isinstance(node, str):
            return re.sub(r"\s", " ", node)
        tag, values = _ROLES.get(node.values.get("role", ""), node.tag), node.values
        if tag in ("svg", "template", "img"):
            titles = (title.plain_text() for title in node.find("title", {"template"}))
            label = values.get("alt") or values.get("aria-label") or next(titles, "")
            picture = f" [image: {self.text(label)}] " if label.strip() else ""
            return picture + f" {_start_tag(node, self._hiding)} " if tag == "img" else picture
        if tag == "meta" and values.get("name") == "description":
            return f"\nDescription: {self.text(values.get('content', ''))}\n"
        text = _INLINE.get(tag, "{}").format(self._content(node, tag))
        if start := _start_tag(node, self._hiding):
            text = f" {start} " if tag in _EMPTY else f" {start}{text}</{node.tag}> "
        if tag == "a":
            return _linked(text, self.text(values.get("href", "")))
        if tag in _CELLS:
            self._grids[-1].add(node, text)
            return ""
        if node.opening and text.strip():
            indent = _SPACE * 2 * (self._lists - 1) if tag == "li" else ""
            first = text.lstrip()
            # A nested list or a block of code stays on lines of its own.
            text = indent + node.opening + "\n" * first.startswith((_SPACE, "```")) + first
        return f"\n{text}\n" if tag in _BLOCKS else text

    def _content(self, node: _Element, tag: str) -> str:
        if tag == "pre":
            lines = node.plain_text().strip("\n").split("\n")
            code = "\n".join(line.replace(" ", _SPACE) + _SPACE for line in lines)
            return f"\n```\n{code}\n```\n"
        if tag == "ol":
            _number_items(node)
        if tag == "table":
            self._grids.append(_Grid())
        self._lists += tag in _LISTS
        text = "".join(map(self.text, node.children))
        self._lists -= tag in _LISTS
        # Cells may also stand in a table with no row around them.
        if tag == "tr" or (tag in (*_ROW_GROUPS, "table", "") and self._grids[-1].row):
            text += self._grids[-1].end_row()
        if tag == "table":
            self._grids.pop()
        elif tag in _ROW_GROUPS:
            self._grids[-1].spans.clear()
        return text


def _linked(text: str, address: str) -> str:
    """Of several lines, the first is the link. A block of code is none."""
    if not address or "\n```\n" in text or address.startswith(("#", "javascript:", "data:")):
        return text
    line = r"(#++ )? *+(\S.*)"
    return re.sub(line, lambda got: f"{got[1] or ''} [{got[2].strip()}]({address})", text, count=1)


def _number_items(ordered: _Element) -> None:
    items = [item for item in ordered.find("li", _LISTS) if "hidden" not in item.values]
    step = -1 if "reversed" in ordered.values else 1
    number = ordered.number("start", len(items) if step < 0 else 1)
    for item in items:
        number = item.number("value", number)
        style = item.values.get("type") or ordered.values.get("type", "1")
        label = str(number)
        if style in ("a", "A") and 1 <= number <= 26:
            label = chr(ord("a") + number - 1)
        elif style in ("i", "I") and 1 <= number < 40:
            label = "x" * (number // 10) + _ROMAN_UNITS[number % 10]
        item.opening = f"{label.upper() if style.isupper() else label}. "
        number += step


def _selectors_that_hide(page: str) -> set[str]:
    """The selectors, such as `.tab` and `#menu`, that the page's own styles may hide."""
    found = set()
    for rule in "}".join(_STYLES.findall(page)).split("}"):
        head, _, body = rule.rpartition("{")
        if _HIDES.search(body):
            for selector in head.rpartition("{")[2].rpartition(">")[2].split(","):
                found.update(_SELECTOR.findall("".join(selector.split()[-1:])[:200])[-1:])
    return found


def _start_tag(element: _Element, hiding: set[str]) -> str:
    """The start tag with the attributes that matter; nothing if the text says all."""
    tag, values = element.tag, element.values
    shown = {
        name: value
        for name, value in values.items()
        if name in _STATES
        or (name.startswith("aria-") and name not in _ARIA_NAMES)
        or ((name in _OF_CONTROLS or name == "aria-label") and tag in _CONTROLS)
    }
    if hidden := _HIDES.search(values.get("style", "")):
        shown["style"] = "".join(hidden[0].split())
    classes = values.get("class", "").split()
    if states := [name for name in classes if _STATE_CLASS.fullmatch(name) or f".{name}" in hiding]:
        shown["class"] = " ".join(states)
    if f"#{values.get('id')}" in hiding:
        shown["id"] = values["id"]
    by_styles = "id" in shown or any(f".{name}" in hiding for name in classes)
    if not (shown or tag in _CONTROLS or tag in _TELLING_TAGS):
        return ""
    words = [tag, *(_attribute(name, value) for name, value in shown.items())]
    return f"<{' '.join(words)}{' (a style rule may hide it)' * by_styles}>"


def _attribute(name: str, value: str) -> str:
    if not value and name != "value":
        return name
    value = re.sub(r"\s", " ", value[:_LONGEST_VALUE]) + "…" * (len(value) > _LONGEST_VALUE)
    is_plain = value and not any(mark in value for mark in " \"'>")
    escaped = value.replace('"', "&quot;")
    return f"{name}={value}" if is_plain else f'{name}="{escaped}"'
