"""Reads go build, go vet, staticcheck and golangci-lint.

# example.com/shop          ->  undefined: tax
./a.go:3:2: undefined: tax        ./a.go:3:2, 9:2
./a.go:9:2: undefined: tax
"""

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.diagnostics import CONTEXT, NOISE, Cursor, Diagnostic, Item, Step, Verdict
from cavefilter.filters.diagnostics.report import LONGEST_LINE, report

# A column and then one space: `grep -n` has no column, and `rg --column` no space.
_LINE = r"(?:vet: )?((?:[A-Za-z]:)?[\w/\\.~][^:\s]*\.go):(\d++:\d++): (\S.*)"
_DUPLICATE = r"([^:\s]+\.go):(\d++): ((\d{1,7})-(\d{1,7}) lines are duplicate of .*)"
_PACKAGE = r"# \[?([\w./~-]+)\]?(?: \[\S+\])?"


def compact(output: Output) -> list[Span]:
    if output.may_be_search_hits("go", "golangci-lint", "staticcheck"):
        return []
    headings = _needless_headings(output.lines)
    return report(output, lambda lines: _parse(lines, headings))


def _needless_headings(lines: list[str]) -> set[int]:
    """The `# package` lines that say no more than the paths below them, within a single module."""
    headings, modules = set(), set()
    for index, line in enumerate(lines):
        if line.startswith("# ") and (package := re.fullmatch(_PACKAGE, line)):
            below = [text for text in lines[index + 1 : index + 3] if not text.startswith("# ")]
            if below and (found := re.fullmatch(_LINE, below[0][:LONGEST_LINE])):
                headings.add(index)
                folder = found[1].replace("\\", "/").removeprefix("./").rpartition("/")[0]
                modules.add(package[1].removesuffix("_test").removesuffix(folder).rstrip("/"))
    return headings if len(modules) == 1 else set()


def _parse(lines: Cursor, headings: set[int]) -> Item:
    if lines.at in headings and lines.take(_PACKAGE):
        return NOISE
    if found := lines.take(_LINE):
        item = Diagnostic(found[1], found[2], found[3])
        item.excerpt = lines.take_underlined(has_column=True)
        item.detail = [] if item.excerpt else lines.take_indented("\t")
        return item
    if found := lines.take(_DUPLICATE):
        item = Diagnostic(found[1], found[2], found[3])
        item.quote(CONTEXT, *_take_duplicate(lines, 1 + int(found[5]) - int(found[4])))
        return item
    if found := lines.take(r"go: downloading \S+ v\S+"):
        return Step(found[0], "go: downloading {} modules")
    if found := lines.take(r"(\d{1,9}) issues[:.]"):
        counts = ", ".join(count[1] for count in lines.take_all(r"\* ([\w-]+: \d+)"))
        return Verdict(f"{found[0]} {counts}".rstrip(), total=int(found[1]))
    return None


def _take_duplicate(lines: Cursor, count: int) -> list[str]:
    """dupl prints the whole range. It is taken only if it visibly ends where the message says."""
    if count < 1 or not lines.sees(r"\s*+[})].*", count - 1):
        return []
    if any(lines.sees(f"{_LINE}|{_DUPLICATE}", ahead) for ahead in range(count)):
        return []
    return lines.take_lines(count)
