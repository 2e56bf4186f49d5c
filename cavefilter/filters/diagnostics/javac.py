"""Reads javac, on its own or under Gradle, and as Maven relays it.

A.java:3: error: ';' expected  ->  error: ';' expected
A.java:9: error: ';' expected        A.java:3, 9
"""

from itertools import pairwise

from cavefilter.filters.base import Output, Span
from cavefilter.filters.diagnostics import PATH, Cursor, Diagnostic, Item, Verdict
from cavefilter.filters.diagnostics.report import report


def compact(output: Output) -> list[Span]:
    if output.may_be_search_hits("javac", "mvn", "mvnw", "gradle", "gradlew"):
        return []
    spans = report(output, _parse, replays_warnings=False)
    # Maven lists the errors again below its own report of the failure.
    for before, span in pairwise(spans):
        if span.lines == before.lines and "Compilation failure" in output.lines[span.start - 1]:
            span.lines, span.findings = [], ()
    return spans


def _parse(lines: Cursor) -> Item:
    if found := lines.take(rf"({PATH}\.java):(\d++): ((error|warning): .*)"):
        item = Diagnostic(found[1], found[2], found[3], found[4] == "error")
        item.excerpt = lines.take_underlined(has_column=False)
        item.detail = lines.take_indented("  ") if item.excerpt else []
        return item
    if found := lines.take(r"\[(ERROR|WARNING)\] (\S.*?\.java):\[(\d++(?:,\d++)?)\] (.*)"):
        level, path, position, message = found.groups()
        item = Diagnostic(
            path, position.replace(",", ":"), f"[{level}] {message}", level == "ERROR"
        )
        detail = lines.take_all(r"(?:\[(?:ERROR|WARNING)\] )?( {2,}+\S.*)")
        item.detail = [more[1] for more in detail]
        return item
    # javac stops after the first phase that fails, so its count vouches for nothing.
    return Verdict(found[0]) if (found := lines.take(r"\d+ (?:error|warning)s?")) else None
