"""Reads Python's checkers: ruff, flake8 and pylint, and mypy, plain and --pretty.

a.py:3: error: Name "x" is not defined  ->  error: Name "x" is not defined
a.py:9: error: Name "x" is not defined        a.py:3, 9
"""

from cavefilter.filters.base import Output, Span
from cavefilter.filters.diagnostics import (
    CONTEXT,
    NOISE,
    PATH,
    REMARK,
    SOURCE,
    UNDERLINE,
    Aside,
    Cursor,
    Diagnostic,
    Item,
    Verdict,
    as_context,
)
from cavefilter.filters.diagnostics.report import report

_RULE = r"(?:[A-Z]{1,5}\d{3,4}:?|[a-z]++(?>-[a-z]++)++:|SyntaxError:) \S.*"
_CONCISE = rf"({PATH}\.pyi?):(\d++:\d++): ({_RULE})"
_ARROW = r" *+--> (.+?):((?:cell \d++:)?\d++:\d++)"
_RUFF_COUNT = r"Found (\d{1,9}) errors?(?: \(\d+ fixed, (\d{1,9}) remaining\))?\."

_MYPY_LINE = rf"({PATH}\.pyi?):(\d++(?>:\d++)*+): ((error|note):(?: .*)?)"
_MYPY_COUNT = r"Found (\d{1,9}) errors? in \d+ files? \((?:checked (\d{1,9}) source|errors).*"
_MOST_WRAPPED_LINES = 6


def ruff(output: Output) -> list[Span]:
    spans = [] if output.may_be_search_hits("ruff", "flake8", "pylint") else report(output, _ruff)
    # Biome words its count the same way.
    return spans if any(span.findings or span.checked is not None for span in spans) else []


def _ruff(lines: Cursor) -> Item:
    if found := lines.take("All checks passed!"):
        return Verdict(found[0], total=0)
    if found := lines.take(_RUFF_COUNT):
        return Verdict(found[0], total=int(found[2] or found[1]))
    if lines.take(r"\*{13} Module \S+"):
        return NOISE if lines.sees(_CONCISE) else None
    if found := lines.take(_CONCISE):
        item = Diagnostic(found[1], found[2], found[3])
    elif (found := lines.take(_RULE)) and (place := lines.take(_ARROW)):
        item = Diagnostic(place[1], place[2], found[0])
    else:
        return None
    for tier, line in lines.take_frame():
        # The last line of a long marked range says no more than the others.
        item.quote(CONTEXT if tier == SOURCE and " | | " in line else tier, line)
    while advice := lines.take(r"(?: += )?(?:help|note|info): \S.*"):
        item.excerpt += [(REMARK, advice[0]), *as_context(lines.take_frame())]
    return item


def mypy(output: Output) -> list[Span]:
    return [] if output.may_be_search_hits("mypy", "dmypy") else report(output, _mypy)


def _mypy(lines: Cursor) -> Item:
    if found := lines.take(_MYPY_COUNT):
        errors = int(found[1]) if found[2] else None
        return Verdict(found[0], errors=errors, files=int(found[2] or 0))
    if found := lines.take(r"Success: no issues found in (\d{1,9}) source files?"):
        return Verdict(found[0], errors=0, files=int(found[1]))
    if not (found := lines.take(_MYPY_LINE)):
        return None
    if found[4] == "note":
        # On its own, a note answers reveal_type() or explains an error that grep took away.
        return Aside(found[0])
    item = Diagnostic(found[1], found[2], found[3])
    # --pretty wraps the message, and then shows the source line with a caret.
    for wrapped in range(_MOST_WRAPPED_LINES):
        if not lines.peek(wrapped) or lines.sees(_MYPY_LINE, wrapped):
            break
        if lines.sees(UNDERLINE, wrapped + 1):
            item.message = " ".join(map(str.strip, [item.message, *lines.take_lines(wrapped)]))
            item.excerpt = lines.take_underlined(has_column=":" in item.position)
            break
    while (note := lines.sees(_MYPY_LINE)) and note.group(1, 2, 4) == (*found.group(1, 2), "note"):
        if "Revealed type" in note[3]:
            break
        item.quote(REMARK, note[3])
        lines.take_lines(1)
    return item
