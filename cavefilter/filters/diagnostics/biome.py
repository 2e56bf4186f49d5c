"""Reads the reports of Biome's check, lint and format.

a.js:1:1 lint/style/noVar ━━━━━━━━━━  ->  a.js:1:1: lint/style/noVar × Use let or const.

  × Use let or const.
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.diagnostics.model import (
    CONTEXT,
    REMARK,
    SOURCE,
    Aside,
    Diagnostic,
    Reading,
    Verdict,
)
from cavefilter.filters.diagnostics.report import report

_HEADING = re.compile(r"(\S+?\.\w++)(?::(\d++:\d++))? ([\w/]++(?:  FIXABLE)?) ++━{5,}+")
_CLOSING = re.compile(r"(\w++) ━{5,}+")
_MESSAGE = re.compile(r"  ([×✖!⚠iℹ]) \S.*")
_FRAME = re.compile(r" ++(>)?[ \d·]*+│(.*)")
_CHECKED = re.compile(r"Checked (\d{1,9}) files? in .*")
_FOUND = re.compile(r"Found (\d{1,9}) (?:error|warning|info)s?\.")


def compact(output: Output) -> list[Span]:
    return report(output, _read)


def _read(lines: list[str], index: int) -> Reading:
    line = lines[index]
    if checked := _CHECKED.fullmatch(line):
        end, total = index + 1, 0
        while end < len(lines) and (count := _FOUND.fullmatch(lines[end])):
            end, total = end + 1, total + int(count[1])
        return Verdict(lines[index:end], total=total, files=int(checked[1])), end
    message = _MESSAGE.fullmatch(lines[index + 2]) if index + 2 < len(lines) else None
    if not message or lines[index + 1].strip():
        return None
    if closing := _CLOSING.fullmatch(line):
        return Aside(f"{closing[1]} {message[0].strip()}"), index + 3
    found = _HEADING.fullmatch(line)
    if not found:
        return None
    text = f"{found[3].replace('  ', ' ')} {message[0].strip()}"
    diagnostic = Diagnostic(found[1], found[2] or "", text, message[1] in "×✖")
    end = index + 3
    while end < len(lines) and lines[end].startswith("  "):
        _add(lines[end], diagnostic)
        end += 1
    return diagnostic, end


def _add(line: str, diagnostic: Diagnostic) -> None:
    frame = _FRAME.fullmatch(line)
    if not frame:
        if line.strip():
            diagnostic.excerpt.append((REMARK, line))
    elif frame[1]:
        diagnostic.excerpt.append((SOURCE, line))
    elif "^" not in frame[2] or frame[2].strip(" ^\t"):
        diagnostic.excerpt.append((CONTEXT, line))
