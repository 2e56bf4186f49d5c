"""Shortens vite build and next build. Errors and the largest assets stay, and progress goes.

./app/page.tsx:4:7           ->  ./app/page.tsx:4:7: Type error: 'n' is unknown.
Type error: 'n' is unknown.
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span, counted, left_out
from cavefilter.filters.command_line import sought_words
from cavefilter.filters.diagnostics.model import (
    CONTEXT,
    REMARK,
    SOURCE,
    Aside,
    Diagnostic,
    Reading,
    indented,
)
from cavefilter.filters.diagnostics.report import report
from cavefilter.filters.patterns import combined, runs_of, shorten

_PROGRESS = (
    r"(?:transforming|rendering chunks|computing gzip size)(?: \(\d+\))?\.\.\.",
    r" +(?:Creating an optimized production build|Collecting (?:page data|build traces)"
    r"|Finalizing page optimization|(?:Linting and c|C)hecking validity of types)"
    r"(?: using \d+ workers?)? \.\.\.",
    r" +Generating static pages (?:using \d+ workers? )?\(\d+/\d+\) (?:\.\.\.)?",
)
_ASSET = re.compile(r"\S++ ++([\d,]++\.\d\d) kB(?> │ (?:gzip|map): ++[\d,.]++ kB)*+")
_LARGEST = 8

_PLACE = re.compile(r"(\.{0,2}/[^:]++):(\d++:\d++)")
_SOURCE = re.compile(r"([> ]) ++(\d++ )?\|(.*)")
_CODED = re.compile(r" *+(\[[A-Z_]++\] (Warning: )?\S.*)")
_BOX_TOP = re.compile(r" ++╭─\[ ?([^:]++):(\d++:\d++) ?\]")
_BOX_ROW = re.compile(r" *+(\d++ )?│(.*)")
_BOX_BOTTOM = re.compile(r" *+─++╯")
_DRAWING = " ─┬│╰"
# A stack that starts in one of these only says how the bundler words a fault in the user's code.
_REPORTER = re.compile(
    r" ++at (?:getRollupError|failureErrorWithLog|aggregateBindingErrorsIntoJsError) \("
)
_OWN_FRAME = re.compile(
    r" ++at .*?(?:node_modules[/\\](?:vite|rollup|rolldown|esbuild)[/\\]|node:)"
)


def compact(output: Output) -> list[Span]:
    assets = []
    if output.may_cut and not sought_words(output):
        assets = [
            _largest(start, run)
            for start, run in runs_of(output.lines, _ASSET)
            if len(run) > 2 * _LARGEST
        ]
    errors = report(output, _read, replays_warnings=False)
    return combined(errors, assets, shorten(output, progress=_PROGRESS))


def _kilobytes(asset: re.Match[str]) -> float:
    return float(asset[1].replace(",", ""))


def _largest(start: int, run: list[re.Match[str]]) -> Span:
    ranked = sorted(run, key=_kilobytes)
    rest = ranked[:-_LARGEST]
    what = f"{counted(len(rest), 'smaller asset')}, {sum(map(_kilobytes, rest)):,.0f} kB in all,"
    lines = [left_out(what), *(" ".join(asset[0].split()) for asset in ranked[-_LARGEST:])]
    return Span(start, start + len(run), lines, cut=True)


def _read(lines: list[str], index: int) -> Reading:
    following = lines[index + 1] if index + 1 < len(lines) else ""
    if following.startswith("Type error: ") and (place := _PLACE.fullmatch(lines[index])):
        return _type_error(lines, index + 2, Diagnostic(place[1], place[2], following, True))
    if (found := _CODED.fullmatch(lines[index])) and (place := _BOX_TOP.fullmatch(following)):
        return _boxed(lines, index + 2, Diagnostic(place[1], place[2], found[1], not found[2]))
    return _own_stack(lines, index) if _REPORTER.match(lines[index]) else None


def _type_error(lines: list[str], index: int, diagnostic: Diagnostic) -> Reading:
    end = indented(lines, index, "  ")
    diagnostic.detail = lines[index:end]
    at = end + 1
    while at < len(lines) and not lines[end] and (row := _SOURCE.fullmatch(lines[at])):
        if row[2]:
            diagnostic.excerpt.append((SOURCE if row[1] == ">" else CONTEXT, lines[at]))
        at += 1
    return diagnostic, at if diagnostic.excerpt else end


def _boxed(lines: list[str], index: int, diagnostic: Diagnostic) -> Reading:
    rows = []
    while index < len(lines) and (row := _BOX_ROW.fullmatch(lines[index])):
        rows.append(row)
        index += 1
    # With several labels, only the drawing says which is whose.
    is_drawn = sum("╰" in row[2] for row in rows if not row[1]) > 1
    for row in rows:
        if row[1] or (is_drawn and row[2].strip()):
            diagnostic.excerpt.append((SOURCE if row[1] else REMARK, row[0]))
        elif text := row[2].strip(_DRAWING):
            diagnostic.excerpt.append((REMARK, text))
    return diagnostic, index + (index < len(lines) and bool(_BOX_BOTTOM.fullmatch(lines[index])))


def _own_stack(lines: list[str], index: int) -> Reading:
    """A frame of anyone else's, such as a plugin's, makes the whole stack worth keeping."""
    end = index + 1
    while end < len(lines) and _OWN_FRAME.match(lines[end]) and not _REPORTER.match(lines[end]):
        end += 1
    below = [line.strip() for line in lines[end : end + 2]]
    if lines[end - 1].endswith("{"):
        return (Aside(), end + 2) if below == ["errors: [Getter/Setter]", "}"] else None
    return None if "".join(below[:1]).startswith("at ") else (Aside(), end)
