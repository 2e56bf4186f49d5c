"""Splits HTML into tags and text, in one pass. `html.parser` is quadratic on unclosed markup."""

from __future__ import annotations

import re
from html import unescape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# As in a browser, markup that is never closed runs to the end of the page.
_VALUE = r"""(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)"""
_MARKUP = re.compile(
    rf"<(/?[A-Za-z][^\s/>]*+)((?>[^>=]++|=\s*+{_VALUE})*+)>?|<!--.*?(?:-->|\Z)|<[!?/][^>]*+>?",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"([^\s=/]++)\s*+(?:=\s*+({_VALUE}))?")
_CODE_ENDS = {tag: re.compile(rf"(?i)</{tag}|\Z") for tag in ("script", "style")}


def tags_and_text(page: str) -> Iterator[tuple[str, str]]:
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


def attributes(text: str) -> dict[str, str]:
    return {
        name.lower(): unescape(value.strip(value[0]) if value.startswith(('"', "'")) else value)
        for name, value in _ATTRIBUTE.findall(text)
    }
