"""Outlines one file: by its language's grammar, by its headings, or by its indentation."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from cavefilter.base.text import decoded
from cavefilter.outline import Outline, OutlineError, Symbol, count_lines, summaries
from cavefilter.outline.languages import LANGUAGES, candidates

LARGEST_BYTES = 10_000_000
MARKDOWN = "markdown"
_MARKDOWN_FILES = (".md", ".markdown", ".mdx", ".mdc", ".mdown", ".mkd")
# A parser takes up to 400 bytes for each token of code, and 900 for each line or block mark of
# Markdown, whatever the file's size. These limits keep that under 200 MB.
_CODE_TOKEN, _MOST_CODE_TOKENS = re.compile(r"\w+|\S"), 300_000
_MARKDOWN_MARK, _MOST_MARKDOWN_MARKS = re.compile(r"[\n>#]|[-*+.)](?=\s)"), 120_000
_MOST_BLOCKS = 50_000

_LONGEST_HEADING = 120
# CommonMark would read its last line as a heading.
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n.*?^(?:\1|\.\.\.)[ \t]*$", re.S | re.M)

# Source files in languages that have no grammar here.
_KINDS = """bash clj css dart erl ex exs fs gradle groovy hs jl kt kts lua m ml mm php pl pm proto
    ps1 r rb scala scss sh sol svelte swift tf vue zig zsh"""
SUFFIXES_WITHOUT_GRAMMAR = tuple(f".{kind}" for kind in _KINDS.split())
_LEVELS = 3
_SHORTEST_BLOCK = 3
_SIGNATURE_CHARS = 100
# These go on with the block at their own level: a brace on its own line, or `) -> int:`.
_CONTINUES = re.compile(r"[{})\]]|(?:end|fi|done|esac)\b")
_START_OF_LINE = re.compile(r"^.{0,1000}", re.M)
_COMMENT = ("#", "//", "/*", "*", "--")


def describe(path: str, data: bytes, language: str | None = None) -> Outline:
    """The outline, or a summary where that is of more use.

    Raises OutlineError, or ImportError if tree-sitter or the grammar is not installed.
    """
    text = _as_text(data)
    if not language and (summary := summaries.summary(path, text)):
        return summary
    notices = summaries.generated_notices(text)
    try:
        found = _outline(path, text, language)
    except (OutlineError, ImportError):
        if language or not notices:
            raise
        return Outline("generated", count_lines(text), notices=notices)
    return replace(found, notices=[*notices, *found.notices])


def _outline(path: str, text: str, language: str | None) -> Outline:
    lines = count_lines(text)
    if language == MARKDOWN or (not language and path.lower().endswith(_MARKDOWN_FILES)):
        if _has_more_than(_MOST_MARKDOWN_MARKS, _MARKDOWN_MARK, text):
            raise OutlineError("too large to parse; search it for its headings")
        return Outline(MARKDOWN, lines, _headings(text, lines), sought="headings")
    names = [language] if language else candidates(path, text)
    if not names:
        known = ", ".join([*LANGUAGES, MARKDOWN])
        raise OutlineError(f"unknown language; name one with --language: {known}")
    if _has_more_than(_MOST_CODE_TOKENS, _CODE_TOKEN, text):
        notice = "[too large to parse: only lines that open an indented block are listed]"
        return replace(by_indentation(text), notices=[notice])
    from cavefilter.outline.symbols import parse  # it needs the outline extra

    source = text.encode(errors="replace")
    # C's grammar takes `class A {}` for a function, so a `.h` file is C only if that fits better.
    parsed = (parse(source, name, lines) for name in reversed(names))
    best = min(parsed, key=lambda found: len(found.doubts))
    return replace(best, kind="c or cpp") if names == ["c", "cpp"] else best


def by_indentation(text: str) -> Outline:
    """A rough outline that needs no parser. Raises OutlineError."""
    blocks = sorted(islice(_blocks(text), _MOST_BLOCKS + 1))
    if len(blocks) > _MOST_BLOCKS:
        raise OutlineError(f"more than {_MOST_BLOCKS:,} blocks")
    return Outline("by indentation", count_lines(text), blocks, sought="blocks")


def _has_more_than(most: int, pattern: re.Pattern[str], text: str) -> bool:
    return len(text) > most and any(islice(pattern.finditer(text), most, None))


def _as_text(data: bytes) -> str:
    if len(data) > LARGEST_BYTES:
        raise OutlineError(f"larger than {LARGEST_BYTES // 1_000_000} MB")
    # The parser would take bytes of another encoding for syntax errors.
    text = decoded(data, "replace")
    if "\0" in text[:1024]:
        raise OutlineError("not a text file")
    return text.replace("\r\n", "\n")


def _headings(text: str, lines: int) -> list[Symbol]:
    """Each heading with the lines of its section: "# A\\ntext" gives `1-2 # A`."""
    from markdown_it import MarkdownIt  # the plugin alone lacks it

    symbols: list[Symbol] = []
    if front := _FRONT_MATTER.match(text):
        ends = front[0].count("\n")
        symbols.append(Symbol(1, ends + 1, 0, "[front matter]", ""))
        text = "\n" * ends + text[front.end() :]
    # A lone carriage return ends a line for the parser, but not for the agent.
    tokens = MarkdownIt("commonmark").disable("inline").parse(text.replace("\r", " "))
    unfinished: list[tuple[int, int]] = []  # each open section's rank, and its place in `symbols`
    for index, token in enumerate(tokens):
        if token.type != "heading_open" or token.level or not token.map:
            continue
        rank = int(token.tag[1])
        while unfinished and unfinished[-1][0] >= rank:
            _, at = unfinished.pop()
            symbols[at] = symbols[at]._replace(last=token.map[0])
        title = " ".join(tokens[index + 1].content.split())
        if len(title) > _LONGEST_HEADING:
            title = title[:_LONGEST_HEADING] + "…"
        symbols.append(
            Symbol(token.map[0] + 1, lines, len(unfinished), f"{'#' * rank} {title}", "")
        )
        unfinished.append((rank, len(symbols) - 1))
    return symbols


def _blocks(text: str) -> Iterator[Symbol]:
    """Each line that opens an indented block, as it ends: "def a\\n  b\\nend" gives `1-3 def a`."""
    unclosed: list[tuple[int, Symbol]] = []
    last = 0

    def close_from(indent: int) -> Iterator[Symbol]:
        while unclosed and unclosed[-1][0] >= indent:
            block = unclosed.pop()[1]
            if block.depth < _LEVELS and last - block.first + 1 >= _SHORTEST_BLOCK:
                yield block._replace(last=last)

    for number, found in enumerate(_START_OF_LINE.finditer(text), 1):
        line = found[0].expandtabs()
        words = line.strip()
        if not words or words.startswith(_COMMENT):
            continue
        indent, continues = len(line) - len(line.lstrip()), bool(_CONTINUES.match(words))
        yield from close_from(indent + continues)
        if not continues:
            shown = words if len(words) <= _SIGNATURE_CHARS else f"{words[:_SIGNATURE_CHARS]}…"
            unclosed.append((indent, Symbol(number, number, len(unclosed), shown, "")))
        last = number
    yield from close_from(0)
