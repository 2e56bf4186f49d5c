"""Reads javac, on its own or under Gradle, and as Maven relays it.

A.java:3: error: ';' expected  ->  error: ';' expected
A.java:9: error: ';' expected        A.java:3, 9
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.command_line import may_be_search_hits
from cavefilter.filters.diagnostics.model import Diagnostic, Reading, Verdict, indented, underlined
from cavefilter.filters.diagnostics.report import report

_PLAIN = re.compile(r"((?:[A-Za-z]:)?[\w/\\.~][^:]*\.java):(\d++): ((error|warning): .*)")
_MAVEN = re.compile(r"\[(ERROR|WARNING)\] (\S.*?\.java):\[(\d++)(?:,(\d++))?\] (.*)")
_MAVEN_DETAIL = re.compile(r"(?:\[(?:ERROR|WARNING)\] )?( {2,}+\S.*)")
_COUNT = re.compile(r"\d+ (?:error|warning)s?")


def compact(output: Output) -> list[Span]:
    if may_be_search_hits(output, ("javac", "mvn", "mvnw", "gradle", "gradlew")):
        return []
    spans = report(output, _read, replays_warnings=False)
    # Maven lists the errors again below its own report of the failure.
    for at, span in enumerate(spans):
        repeated = at > 0 and span.lines == spans[at - 1].lines
        if repeated and "Compilation failure" in output.lines[span.start - 1]:
            span.lines, span.findings = [], ()
    return spans


def _read(lines: list[str], index: int) -> Reading:
    line = lines[index]
    if found := _PLAIN.fullmatch(line):
        diagnostic = Diagnostic(found[1], found[2], found[3], found[4] == "error")
        diagnostic.excerpt, start = underlined(lines, index + 1, has_column=False)
        end = indented(lines, start, "  ") if diagnostic.excerpt else start
        diagnostic.detail = lines[start:end]
        return diagnostic, end
    if found := _MAVEN.fullmatch(line):
        position = ":".join(filter(None, found.group(3, 4)))
        diagnostic = Diagnostic(found[2], position, f"[{found[1]}] {found[5]}", found[1] == "ERROR")
        end = index + 1
        while end < len(lines) and (detail := _MAVEN_DETAIL.fullmatch(lines[end])):
            diagnostic.detail.append(detail[1])
            end += 1
        return diagnostic, end
    if _COUNT.fullmatch(line):
        # javac stops after the first phase that fails, so its count vouches for nothing.
        return Verdict([line]), index + 1
    return None
