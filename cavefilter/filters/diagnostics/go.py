"""Reads go build, go vet, staticcheck and golangci-lint.

# example.com/shop          ->  undefined: tax
./a.go:3:2: undefined: tax        ./a.go:3:2, 9:2
./a.go:9:2: undefined: tax
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.command_line import may_be_search_hits
from cavefilter.filters.diagnostics.model import (
    CONTEXT,
    NOISE,
    Diagnostic,
    Reading,
    Step,
    Verdict,
    indented,
    underlined,
)
from cavefilter.filters.diagnostics.report import LONGEST_LINE, report

# A column and then one space: `grep -n` has no column, and `rg --column` no space.
_LINE = re.compile(r"(?:vet: )?((?:[A-Za-z]:)?[\w/\\.~][^:\s]*\.go):(\d++:\d++): (\S.*)")
_DUPLICATE = re.compile(r"([^:\s]+\.go):(\d++): ((\d{1,7})-(\d{1,7}) lines are duplicate of .*)")
_PACKAGE = re.compile(r"# \[?[\w./~-]+\]?(?: \[\S+\])?")
_ISSUES = re.compile(r"(\d{1,9}) issues[:.]")
_LINTER_COUNT = re.compile(r"\* [\w-]+: \d+")
_DOWNLOAD = re.compile(r"go: downloading \S+ v\S+")


def compact(output: Output) -> list[Span]:
    tools = ("go", "golangci-lint", "staticcheck")
    if may_be_search_hits(output, tools):
        return []
    headings = _needless_headings(output.lines)

    def read(lines: list[str], index: int) -> Reading:
        return (NOISE, index + 1) if index in headings else _read(lines, index)

    return report(output, read)


def _needless_headings(lines: list[str]) -> set[int]:
    """The `# package` lines that say no more than the paths below them, within a single module."""
    headings, modules = set(), set()
    for index, line in enumerate(lines):
        if line.startswith("# ") and len(line) <= LONGEST_LINE and _PACKAGE.fullmatch(line):
            below = [text for text in lines[index + 1 : index + 3] if not text.startswith("# ")]
            if below and (found := _LINE.fullmatch(below[0][:LONGEST_LINE])):
                headings.add(index)
                folder = found[1].replace("\\", "/").removeprefix("./").rpartition("/")[0]
                package = line.split()[1].strip("[]").removesuffix("_test")
                modules.add(package.removesuffix(folder).rstrip("/"))
    return headings if len(modules) == 1 else set()


def _read(lines: list[str], index: int) -> Reading:
    line = lines[index]
    if found := _LINE.fullmatch(line):
        diagnostic = Diagnostic(found[1], found[2], found[3], True)
        diagnostic.excerpt, end = underlined(lines, index + 1, has_column=True)
        if not diagnostic.excerpt:
            end = indented(lines, end, "\t")
            diagnostic.detail = lines[index + 1 : end]
        return diagnostic, end
    if found := _DUPLICATE.fullmatch(line):
        return _duplicate(lines, index, found)
    if _DOWNLOAD.fullmatch(line):
        return Step(line, "go: downloading {} modules"), index + 1
    if found := _ISSUES.fullmatch(line):
        end = index + 1
        while end < len(lines) and _LINTER_COUNT.fullmatch(lines[end]):
            end += 1
        counts = ", ".join(text[2:] for text in lines[index + 1 : end])
        return Verdict([f"{line} {counts}".rstrip()], total=int(found[1])), end
    return None


def _duplicate(lines: list[str], index: int, found: re.Match[str]) -> Reading:
    """dupl prints the whole range. It is taken only if it visibly ends where the message says."""
    diagnostic = Diagnostic(found[1], found[2], found[3], True)
    end = index + 2 + int(found[5]) - int(found[4])
    if not index + 1 < end <= len(lines) or not lines[end - 1].lstrip().startswith(("}", ")")):
        return diagnostic, index + 1
    body = range(index + 1, end)
    if any(_LINE.fullmatch(lines[at]) or _DUPLICATE.fullmatch(lines[at]) for at in body):
        return diagnostic, index + 1
    diagnostic.excerpt = [(CONTEXT, lines[at]) for at in body]
    return diagnostic, end
