"""Parses Markdown, and finds what must not change in it: code, links, paths and quotations.

Short spans are sent to the model, because the sentence needs them, and validation checks that they
come back unchanged. A long span or a block is replaced by a placeholder such as `[#3]`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

Span = tuple[int, int]

LINE_END = re.compile(r"\r\n?|\n")
_FRONT_MATTER = re.compile(
    r"\s*+(---|\+\+\+)[ \t]*[\r\n].*?(?<=[\r\n])(?:\1|\.\.\.)[ \t]*(?=[\r\n]|\Z)", re.S
)
_LITERAL_RULES = {
    "backticks": rules_inline.backtick,
    "link": rules_inline.link,
    "image": rules_inline.image,
    "autolink": rules_inline.autolink,
    "html_inline": rules_inline.html_inline,
}

PLACEHOLDER = re.compile(r"\[#\d+\]")
_LONGEST_SHOWN = 120

_WORD = re.compile(r"[^\s|，。、；：（）]+")
_EDGES = "()*~\"'“”‘’,;:!?"
# URLs, paths, file names, @imports, flags, variables, identifiers and escapes.
_EXACT_WORD = re.compile(
    r"[/\\@$=]|\w\.[^\W\d]|^\.\w|^--?[a-z]|[^\W_]_+[^\W_]|\w\(\)|::|&\w+;"
    r"|^_+[^\W_]+$|^__\w+__$|[^\W\d]:[^\W\d]"
)
_ABBREVIATIONS = ("e.g", "i.e")
_EXACT_PHRASE = re.compile(
    r"""
      "[^"]{1,400}" | “[^”]{1,400}” | (?<!\w)['‘]\w[^'’]{0,200}['’](?!\w)   # quotations
    | \[[^\[\]]{1,200}\] | \{[^{}]{1,400}\} | <\w[^<>\r\n]{0,80}>           # labels, slots
    | \$\$[^$]{1,2000}\$\$ | \$[^\s$\d][^$\r\n]{0,200}\$                    # mathematics
    | (?<![^\s(])(?:[~.]{0,2}/|[A-Z]:\\)\w\S{0,200}                         # a path with spaces
      (?:(?:\ \w{1,40}){0,3}\ \w{1,40}[/\\]\S{1,200})+
    """,
    re.X,
)
_PROSE_BLOCKS = ("paragraph", "heading", "tr")
_NO_CONTENT = re.compile(r"[ \t>]*")
_CELL = re.compile(r"(?:\\.|[^|])+")
_INDENTED = r"^[ \t]+\S[^\r\n]*"
# What these formats treat as code or as headings, and CommonMark does not. What is never closed
# runs to the end, so that no search is made twice.
_FORMAT_CODE = {
    ".rst": rf"{_INDENTED}|^(?:\.\. |:\w|>>> )[^\r\n]*|^[^\r\n]+\r?\n([^\w\s])\1{{2,}}(?=\s)",
    ".tex": (
        rf"{_INDENTED}|^\\begin\{{(?!document|abstract|itemize|enumerate)([\w*]+)\}}(?s:.*?)"
        r"(?:\\end\{\1\}|\Z)|^\\(?!item)[^\r\n]*|%[^\r\n]*|\\\\|\\\((?s:.*?)(?:\\\)|\Z)"
        r"|\\\[(?s:.*?)(?:\\\]|\Z)|\\verb(\S).*?(?:\2|$)|\$[^$]+\$"
    ),
    ".typ": rf"{_INDENTED}|(?:^=|#|//)[^\r\n]*|\$[^$]+\$",
    ".mdx": r"^(?:import|export) [^\r\n]*(?:\r?\n[^\r\n]+)*",
}


def _new_parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])


def _recording(rule: Callable[[StateInline, bool], bool]) -> Callable[[StateInline, bool], bool]:
    """Wrap an inline rule so that it records where it matched, which tokens do not say."""

    def record(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        matched = rule(state, silent)
        if matched and len(state.tokens) > count and state.src is state.env["source"]:
            state.env["spans"].append((start, state.pos))
        return matched

    return record


_PARSER = _new_parser()
_SPAN_PARSER = _new_parser()
for _name, _rule in _LITERAL_RULES.items():
    _SPAN_PARSER.inline.ruler.at(_name, _recording(_rule))


class Document:
    """Parsed text. The front matter is set apart, as CommonMark would read it as a heading."""

    def __init__(self, text: str) -> None:
        self.text = text
        found = _FRONT_MATTER.match(text)
        self.front_matter = found[0] if found else ""
        blank = "\n" * len(LINE_END.findall(self.front_matter))
        self._env: dict[str, Any] = {}
        self.tokens: list[Token] = _PARSER.parse(blank + text[len(self.front_matter) :], self._env)
        ends = list(LINE_END.finditer(text))
        starts = [0, *(end.end() for end in ends)]
        # Each line's span, without its line end.
        self.lines = list(zip(starts, [*(end.start() for end in ends), len(text)], strict=True))

    def span(self, lines: range) -> Span:
        return self.lines[lines[0]][0], self.lines[lines[-1]][1]

    def blocks(self, *kinds: str) -> Iterator[range]:
        """The lines of each block of these kinds, such as "paragraph" or "tr"."""
        for token in self.tokens:
            if token.map and token.type.removesuffix("_open") in kinds:
                yield range(*token.map)

    def literals(self, source: str) -> list[Span]:
        """The inline code, links, images and HTML tags in `source`, a stretch of the text."""
        spans: list[Span] = []
        env = {**self._env, "source": source, "spans": spans}
        _SPAN_PARSER.inline.parse(source, _SPAN_PARSER, env, [])
        return spans


@dataclass(frozen=True)
class Masked:
    """`text` has placeholders in place of `hidden`, and plain newlines in place of `line_ends`."""

    text: str
    hidden: dict[str, str]
    line_ends: list[str]

    def reveal(self, text: str) -> str:
        """Put the hidden text back for each placeholder in `text`. All of them must be known."""
        return PLACEHOLDER.sub(lambda placeholder: self.hidden[placeholder[0]], text)

    def restore(self, text: str) -> str:
        """The file's new content, given the whole of the shortened `text`."""
        lines = text.split("\n")
        ends = self.line_ends
        if len(ends) != len(lines) - 1:
            ends = [Counter(ends).most_common(1)[0][0] if ends else "\n"] * (len(lines) - 1)
        return self.reveal(
            "".join(line + end for line, end in zip(lines, [*ends, ""], strict=True))
        )


def mask(text: str, suffix: str = ".md") -> Masked:
    """Replace each long or multi-line span that must not change with a placeholder."""
    hidden: dict[str, str] = {}
    masked, position = [], 0
    lookalikes = (found.span() for found in PLACEHOLDER.finditer(text))
    for start, end in _merged(sorted([*_protected(Document(text), suffix), *lookalikes])):
        span = text[start:end]
        if len(span) > _LONGEST_SHOWN or LINE_END.search(span) or PLACEHOLDER.search(span):
            placeholder = f"[#{len(hidden) + 1}]"
            masked += [text[position:start], placeholder]
            hidden[placeholder], position = span, end
    shown = "".join([*masked, text[position:]])
    return Masked(LINE_END.sub("\n", shown), hidden, LINE_END.findall(shown))


def misplaced_placeholders(sent: str, reply: str) -> list[str]:
    """How the placeholders in `reply` differ from those that were sent."""
    expected, found = PLACEHOLDER.findall(sent), PLACEHOLDER.findall(reply)
    counts = Counter(found)
    problems = [f"{name} is missing" for name in expected if not counts[name]]
    problems += [f"{name} is doubled" for name in expected if counts[name] > 1]
    problems += [f"{name} was invented" for name in counts if name not in expected]
    moved = (f"{a} is out of order" for a, b in zip(expected, found, strict=True) if a != b)
    return problems or list(moved)[:1]


def _exact_words(text: str) -> Iterator[Span]:
    """Where the URLs, paths and other words are that must stay as they are spelled."""
    for word in _WORD.finditer(text):
        bare = word[0].lstrip(_EDGES.replace("~", ""))
        core = bare.rstrip(_EDGES + ".")
        if core.lower() not in _ABBREVIATIONS and _EXACT_WORD.search(core):
            left = word.end() - len(bare)
            yield left, left + len(core)


def inline_spans(document: Document, source: str) -> list[Span]:
    """What must not change in `source`, a stretch of the document's prose."""
    literals = document.literals(source)
    # Blanked, so that a quote or a bracket inside code cannot pair with one outside.
    rest = blanked(source, literals, "\0")
    phrases = (found.span() for found in _EXACT_PHRASE.finditer(rest))
    return _merged(sorted([*literals, *_exact_words(rest), *phrases]))


def blanked(text: str, spans: list[Span], filler: str) -> str:
    characters = list(text)
    for start, end in spans:
        characters[start:end] = filler * (end - start)
    return "".join(characters)


def block_spans(document: Document, suffix: str) -> Iterator[Span]:
    """Yield the spans that are not prose, such as code blocks, HTML and front matter."""
    text = document.text
    prose = {number for lines in document.blocks(*_PROSE_BLOCKS) for number in lines}
    prose.update(lines[1] for lines in document.blocks("table"))
    for lines in document.blocks("fence", "code_block", "html_block"):
        yield _unindented(text, *document.span(lines))
    yield 0, len(document.front_matter)
    # Whatever else the parser does not call prose, such as a link's definition, stays too.
    for number, (start, end) in enumerate(document.lines):
        if number not in prose and not _NO_CONTENT.fullmatch(text, start, end):
            yield _unindented(text, start, end)
    if suffix in _FORMAT_CODE:
        yield from (found.span() for found in re.finditer(_FORMAT_CODE[suffix], text, re.M))


def _protected(document: Document, suffix: str) -> Iterator[Span]:
    text = document.text
    for start, end in map(document.span, document.blocks(*_PROSE_BLOCKS)):
        yield from _shifted(inline_spans(document, text[start:end]), start)
    for lines in document.blocks("tr"):  # a table is split into cells before code is looked for
        for cell in _CELL.finditer(text, *document.span(lines)):
            yield from _shifted(document.literals(cell[0]), cell.start())
    yield from block_spans(document, suffix)


def _shifted(spans: list[Span], offset: int) -> list[Span]:
    return [(offset + start, offset + end) for start, end in spans]


def _unindented(text: str, start: int, end: int) -> Span:
    return end - len(text[start:end].lstrip(" \t")), end


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif start < end:
            merged.append((start, end))
    return merged
