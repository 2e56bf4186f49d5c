"""Outlines that need no grammar: Markdown's headings, and the blocks that indentation shows."""

import re
from collections.abc import Iterator

from cavefilter.outline.symbols import Symbol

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


def headings(text: str, lines: int) -> list[Symbol]:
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


def blocks(text: str) -> Iterator[Symbol]:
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
