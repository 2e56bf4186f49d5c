"""vite build and next build: progress and stock advice go, and of many assets the largest stay."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span, counted, left_out
from cavefilter.filters.command_line import sought_words
from cavefilter.filters.diagnostics import bundler_errors
from cavefilter.filters.diagnostics.report import report
from cavefilter.filters.patterns import combined, runs_of, shorten

_BOILERPLATE = (
    r"(?:transforming|rendering chunks|computing gzip size)(?: \(\d+\))?\.\.\.",
    r" +(?:Creating an optimized production build|Collecting (?:page data|build traces)"
    r"|Finalizing page optimization|(?:Linting and c|C)hecking validity of types)"
    r"(?: using \d+ workers?)? \.\.\.",
    r" +Generating static pages (?:using \d+ workers? )?\(\d+/\d+\) (?:\.\.\.)?",
    r"- Using dynamic import\(\) to code-split the application",
    r"- Use build\.roll\w+Options\.output\.\w+ to improve chunking: \S+",
)
_ASSET = re.compile(r"\S++ ++([\d,]++\.\d\d) kB(?> │ (?:gzip|map): ++[\d,.]++ kB)*+")
_LARGEST = 8


def compact(output: Output) -> list[Span]:
    assets = []
    if output.may_cut and not sought_words(output):
        assets = [
            _largest(start, run)
            for start, run in runs_of(output.lines, _ASSET)
            if len(run) > 2 * _LARGEST
        ]
    errors = report(output, bundler_errors.read, replays_warnings=False)
    return combined(errors, assets, shorten(output, drop=_BOILERPLATE))


def _kilobytes(asset: re.Match[str]) -> float:
    return float(asset[1].replace(",", ""))


def _largest(start: int, run: list[re.Match[str]]) -> Span:
    ranked = sorted(run, key=_kilobytes)
    rest = ranked[:-_LARGEST]
    what = f"{counted(len(rest), 'smaller asset')}, {sum(map(_kilobytes, rest)):,.0f} kB in all,"
    lines = [left_out(what), *(" ".join(asset[0].split()) for asset in ranked[-_LARGEST:])]
    return Span(start, start + len(run), lines, cut=True)
