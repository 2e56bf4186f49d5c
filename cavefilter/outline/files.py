"""Outlines one file: by its language's grammar, by its headings, or by its indentation."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from cavefilter.base.text import decoded
from cavefilter.outline import Outline, OutlineError, Symbol, count_lines, summaries
from cavefilter.outline.languages import LANGUAGES, candidates
from cavefilter.outline.resource_limits import LimitExceeded, run_limited

LARGEST_BYTES = 10_000_000
MARKDOWN = "markdown"
_MARKDOWN_FILES = (".md", ".markdown", ".mdx", ".mdc", ".mdown", ".mkd")
# Parsing takes up to 400 bytes for each token of ordinary code, and 900 for each line or block mark
# of Markdown. These limits keep that under 200 MB, and `run_limited` stops whatever takes more.
_CODE_TOKEN, _MOST_CODE_TOKENS = re.compile(r"\w+|\S"), 300_000
_MARKDOWN_MARK, _MOST_MARKDOWN_MARKS = re.compile(r"[\n>#]|[-*+.)](?=\s)"), 120_000
_MOST_BLOCKS = 50_000

_LONGEST_HEADING = 120
# CommonMark would read the last line of front matter as a heading.
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n.*?^(?:\1|\.\.\.)[ \t]*$", re.S | re.M)

# Source files in languages that have no grammar here.
_EXTENSIONS = """bash clj css dart erl ex exs fs gradle groovy hs jl kt kts lua m ml mm php pl pm
    proto ps1 r rb scala scss sh sol svelte swift tf vue zig zsh"""
SUFFIXES_WITHOUT_GRAMMAR = tuple(f".{kind}" for kind in _EXTENSIONS.split())
_MAX_BLOCK_DEPTH = 3
_SHORTEST_BLOCK = 3
_SIGNATURE_CHARS = 100
# Such a line belongs to the block at its own indentation: a lone brace, or `) -> int:`.
_CONTINUES = re.compile(r"[{})\]]|(?:end|fi|done|esac)\b")
_START_OF_LINE = re.compile(r"^.{0,1000}", re.M)
_COMMENT = ("#", "//", "/*", "*", "--")


def describe(path: str, data: bytes, language: str | None = None) -> Outline:
    """Return the file's outline, or a summary if it is a lock, minified or generated file.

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
        return _parse_markdown(text, lines)
    names = [language] if language else candidates(path, text)
    if not names:
        known = ", ".join([*LANGUAGES, MARKDOWN])
        raise OutlineError(f"unknown language; name one with --language: {known}")
    if not _has_more_than(_MOST_CODE_TOKENS, _CODE_TOKEN, text):
        with suppress(LimitExceeded):
            return _parse_code(text, names, lines)
    notice = "[too large to parse: only lines that open an indented block are listed]"
    return replace(by_indentation(text), notices=[notice])


def _parse_markdown(text: str, lines: int) -> Outline:
    from markdown_it import MarkdownIt  # missing where only the plugin is installed

    parse = MarkdownIt("commonmark").disable("inline").parse
    if not _has_more_than(_MOST_MARKDOWN_MARKS, _MARKDOWN_MARK, text):
        with suppress(LimitExceeded):
            headings = run_limited(lambda: _headings(parse, text, lines))
            return Outline(MARKDOWN, lines, headings, symbol_kind="headings")
    raise OutlineError("too large to parse; search it for its headings")


def _parse_code(text: str, names: list[str], lines: int) -> Outline:
    """Parse `text` as each of the languages in `names`, and keep the one with the fewest errors."""
    from cavefilter.outline.symbols import parse  # needs the outline extra

    source = text.encode(errors="replace")
    # C's grammar takes `class A {}` for a function, so a `.h` file is C only if that fits better.
    parsed = (parse(source, name, lines) for name in reversed(names))
    best = min(parsed, key=lambda found: len(found.error_lines))
    return replace(best, kind="c or cpp") if names == ["c", "cpp"] else best


def by_indentation(text: str) -> Outline:
    """Return a rough outline that needs no parser. Raises OutlineError."""
    blocks = sorted(islice(_blocks(text), _MOST_BLOCKS + 1))
    if len(blocks) > _MOST_BLOCKS:
        raise OutlineError(f"more than {_MOST_BLOCKS:,} blocks")
    return Outline("by indentation", count_lines(text), blocks, symbol_kind="blocks")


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


def _headings(parse: Callable[[str], list[Any]], text: str, lines: int) -> list[Symbol]:
    """Each heading with the lines of its section: "# A\\ntext" gives `1-2 # A`."""
    symbols: list[Symbol] = []
    if front := _FRONT_MATTER.match(text):
        ends = front[0].count("\n")
        symbols.append(Symbol(1, ends + 1, 0, "[front matter]", ""))
        text = "\n" * ends + text[front.end() :]
    # A lone carriage return ends a line for the parser, but not for the agent.
    tokens = parse(text.replace("\r", " "))
    open_sections: list[
        tuple[int, int]
    ] = []  # each open section's rank, and its place in `symbols`
    for index, token in enumerate(tokens):
        if token.type != "heading_open" or token.level or not token.map:
            continue
        rank = int(token.tag[1])
        while open_sections and open_sections[-1][0] >= rank:
            _, at = open_sections.pop()
            symbols[at] = symbols[at]._replace(last=token.map[0])
        title = " ".join(tokens[index + 1].content.split())
        if len(title) > _LONGEST_HEADING:
            title = title[:_LONGEST_HEADING] + "…"
        symbols.append(
            Symbol(token.map[0] + 1, lines, len(open_sections), f"{'#' * rank} {title}", "")
        )
        open_sections.append((rank, len(symbols) - 1))
    return symbols


def _blocks(text: str) -> Iterator[Symbol]:
    """Each line that opens an indented block, as it ends: "def a\\n  b\\nend" gives `1-3 def a`."""
    unclosed: list[tuple[int, Symbol]] = []
    last = 0

    def close_from(indent: int) -> Iterator[Symbol]:
        while unclosed and unclosed[-1][0] >= indent:
            block = unclosed.pop()[1]
            if block.depth < _MAX_BLOCK_DEPTH and last - block.first + 1 >= _SHORTEST_BLOCK:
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
