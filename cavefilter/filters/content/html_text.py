"""The text of an HTML page, with light Markdown for its structure."""

from __future__ import annotations

from cavefilter.filters.content.html_tags import attributes, tags_and_text

_UNSEEN = {"script", "style", "svg", "template"}
_BLOCKS = {
    *("p", "div", "br", "hr", "tr", "ul", "ol", "dl", "dt", "dd", "table", "section", "article"),
    *("header", "footer", "main", "aside", "nav", "form", "blockquote", "figure", "summary"),
    *("title", "li", "h1", "h2", "h3", "h4", "h5", "h6", "body", "option", "html", "caption"),
}
_OPENINGS = {"li": "- ", "title": "Title: ", **{f"h{n}": "#" * n + " " for n in range(1, 7)}}
_CONTROLS = ("form", "input", "select", "textarea", "button")
_CONTROL_ATTRIBUTES = ("method", "action", "type", "name", "value", "placeholder")


def as_text(page: str) -> list[str]:
    reader = _Reader()
    for tag, text in tags_and_text(page):
        if not tag:
            reader.add_text(text)
        elif tag[0] == "/":
            reader.close(tag[1:])
        else:
            reader.open(tag, attributes(text))
    reader.end_line()
    return reader.lines


class _Reader:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._parts: list[str] = []
        self._opening = ""
        self._unseen = ""
        self._in_pre = False
        self._link = ""
        self._link_start = 0

    def end_line(self) -> None:
        text = "".join(self._parts)
        self._parts.clear()
        self._link_start = 0
        if self._in_pre:
            self.lines += ["```", *text.strip("\n").split("\n"), "```"]
        elif (text := " ".join(text.split()).removeprefix("| ")).strip("| "):
            self.lines.append(self._opening + text)
            self._opening = ""

    def open(self, tag: str, values: dict[str, str]) -> None:
        if self._unseen or tag in _UNSEEN:
            self._unseen = self._unseen or tag
        elif self._in_pre:
            self._parts.append("\n" * (tag == "br"))
        elif tag in _BLOCKS or tag == "pre":
            self.end_line()
            self._opening = _OPENINGS.get(tag, self._opening)
            self._in_pre = tag == "pre"
        elif tag == "a":
            self._link, self._link_start = values.get("href", ""), len(self._parts)
        elif tag == "img" and values.get("alt"):
            self._parts.append(f" [image: {values['alt']}] ")
        elif tag == "meta" and values.get("name") == "description":
            self.lines.append(f"Description: {' '.join(values.get('content', '').split())}")
        else:
            self._parts.append({"td": " | ", "th": " | ", "code": "`", "sup": "^"}.get(tag, ""))
        if tag in _CONTROLS and not self._unseen:
            shown = (
                f" {name}={values[name][:80]}" for name in _CONTROL_ATTRIBUTES if values.get(name)
            )
            self._parts.append(f" <{tag}{''.join(shown)}> ")

    def close(self, tag: str) -> None:
        if self._unseen:
            self._unseen = "" if tag == self._unseen else self._unseen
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
