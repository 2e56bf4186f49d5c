"""Reads JavaScript's linters and bundlers: ESLint, next lint, Biome, vite build and next build.

/app/a.js                             ->  error Unexpected var  no-var
  3:1  error  Unexpected var  no-var        /app/a.js:3:1, 9:1
  9:1  error  Unexpected var  no-var

a.js:1:1 lint/style/noVar ━━━━━━━━━━  ->  a.js:1:1: lint/style/noVar × Use let.

  × Use let.

./app/page.tsx:4:7                    ->  ./app/page.tsx:4:7: Type error: 'n' is unknown.
Type error: 'n' is unknown.
"""

import re

from cavefilter.filters.base import Output, Span, counted, left_out
from cavefilter.filters.diagnostics import (
    CONTEXT,
    NOISE,
    REMARK,
    SOURCE,
    Aside,
    Cursor,
    Diagnostic,
    Item,
    Verdict,
)
from cavefilter.filters.diagnostics.report import report
from cavefilter.filters.patterns import combined, runs_of, shorten

_ESLINT_FILE = r"(?=.{0,999}$)(?:\.?/|[A-Za-z]:\\).*\.\w+"
_ESLINT_ROW = r" *+(\d++:\d++) ++(error|warning|Error:|Warning:) ++(\S.*)"
_BIOME_HEADING = r"(\S+?\.\w++)(?::(\d++:\d++))? ([\w/]++(?:  FIXABLE)?) ++━{5,}+"

_PROGRESS = (
    r"(?:transforming|rendering chunks|computing gzip size)(?: \(\d+\))?\.\.\.",
    r" +(?:Creating an optimized production build|Collecting (?:page data|build traces)"
    r"|Finalizing page optimization|(?:Linting and c|C)hecking validity of types)"
    r"(?: using \d+ workers?)? \.\.\.",
    r" +Generating static pages (?:using \d+ workers? )?\(\d+/\d+\) (?:\.\.\.)?",
)
_ASSET = r"\S++ ++([\d,]++\.\d\d) kB(?> │ (?:gzip|map): ++[\d,.]++ kB)*+"
_LARGEST = 8

_BOX_TOP = r" ++╭─\[ ?([^:]++):(\d++:\d++) ?\]"
# A stack that starts in one of these only says how the bundler words a fault in the user's code.
_REPORTER = r" ++at (?:getRollupError|failureErrorWithLog|aggregateBindingErrorsIntoJsError) \(.*"
_OWN_FRAME = r" ++at .*?(?:node_modules[/\\](?:vite|rollup|rolldown|esbuild)[/\\]|node:).*"


def eslint(output: Output) -> list[Span]:
    # By line. Rows that `tail` parted from their file's name have none, and stay as they are.
    files: dict[int, str] = {}

    def parse(lines: Cursor) -> Item:
        if lines.sees(_ESLINT_ROW, 1) and (file := lines.take(_ESLINT_FILE)):
            files[lines.at] = file[0]
            return NOISE
        if (path := files.get(lines.at)) and (row := lines.take(_ESLINT_ROW)):
            files[lines.at] = path
            message = re.sub(r"(?<! ) {2,}+(?=\S++$)", "  ", row[3])
            return Diagnostic(path, row[1], f"{row[2]} {message}", row[2][0] in "eE")
        found = lines.take(r"✖ (\d{1,9}) problems? \(\d+ errors?, \d+ warnings?\)")
        return Verdict(found[0], total=int(found[1])) if found else None

    return report(output, parse)


def biome(output: Output) -> list[Span]:
    return report(output, _biome)


def _biome(lines: Cursor) -> Item:
    if checked := lines.take(r"Checked (\d{1,9}) files? in .*"):
        counts = lines.take_all(r"Found (\d{1,9}) (?:error|warning|info)s?\.")
        shown = (found[0] for found in (checked, *counts))
        return Verdict(*shown, total=sum(int(count[1]) for count in counts), files=int(checked[1]))
    message = lines.sees(r"  (([×✖!⚠iℹ]) \S.*)", 2)
    if not message or lines.peek(1).strip():
        return None
    closing, found = lines.sees(r"(\w++) ━{5,}+"), lines.sees(_BIOME_HEADING)
    lines.take_lines(3)
    if not found:
        return Aside(f"{closing[1]} {message[1].rstrip()}") if closing else None
    text = f"{found[3].replace('  ', ' ')} {message[1].rstrip()}"
    item = Diagnostic(found[1], found[2] or "", text, message[2] in "×✖")
    # A row of the frame has a bar, and may have an arrow before it.
    for row in lines.take_all(r" {2,}+(?:(>)?[ \d·]*+│(.*)|.*)"):
        if row[2] is None:
            item.quote(REMARK, *[row[0]] * bool(row[0].strip()))
        elif row[1] or "^" not in row[2] or row[2].strip(" ^\t"):
            item.quote(SOURCE if row[1] else CONTEXT, row[0])
    return item


def bundlers(output: Output) -> list[Span]:
    """Errors and the largest assets stay, and progress goes."""
    runs = runs_of(output.lines, _ASSET) if output.may_cut and not output.sought_words() else []
    assets = [_largest(start, run) for start, run in runs if len(run) > 2 * _LARGEST]
    errors = report(output, _bundler, replays_warnings=False)
    return combined(errors, assets, shorten(output, progress=_PROGRESS))


def _kilobytes(asset: re.Match[str]) -> float:
    return float(asset[1].replace(",", ""))


def _largest(start: int, run: list[re.Match[str]]) -> Span:
    ranked = sorted(run, key=_kilobytes)
    rest = ranked[:-_LARGEST]
    what = f"{counted(len(rest), 'smaller asset')}, {sum(map(_kilobytes, rest)):,.0f} kB in all,"
    lines = [left_out(what), *(" ".join(asset[0].split()) for asset in ranked[-_LARGEST:])]
    return Span(start, start + len(run), lines, cut=True)


def _bundler(lines: Cursor) -> Item:
    if lines.sees("Type error: .*", 1) and (place := lines.take(r"(\.{0,2}/[^:]++):(\d++:\d++)")):
        return _type_error(lines, Diagnostic(place[1], place[2], lines.take_lines(1)[0]))
    place = lines.sees(_BOX_TOP, 1)
    if place and (found := lines.sees(r" *+(\[[A-Z_]++\] (Warning: )?\S.*)")):
        lines.take_lines(2)
        return _boxed(lines, Diagnostic(place[1], place[2], found[1], not found[2]))
    if not lines.take(_REPORTER):
        return None
    # A frame of anyone else's, such as a plugin's, makes the whole stack worth keeping.
    lines.take_all(f"(?!{_REPORTER}){_OWN_FRAME}")
    if lines.peek(-1).endswith("{"):
        ending = [line.strip() for line in lines.take_lines(2)]
        return Aside() if ending == ["errors: [Getter/Setter]", "}"] else None
    return None if lines.peek().strip().startswith("at ") else Aside()


def _type_error(lines: Cursor, item: Diagnostic) -> Item:
    item.detail = lines.take_indented("  ")
    for row in lines.take_all(r"([> ]) ++(\d++ )?\|.*") if lines.take("") else ():
        if row[2]:
            item.quote(SOURCE if row[1] == ">" else CONTEXT, row[0])
    return item


def _boxed(lines: Cursor, item: Diagnostic) -> Item:
    rows = lines.take_all(r" *+(\d++ )?│(.*)")
    lines.take(r" *+─++╯")
    # With several labels, only the drawing says which is whose.
    is_drawn = sum("╰" in row[2] for row in rows if not row[1]) > 1
    for row in rows:
        if row[1] or (is_drawn and row[2].strip()):
            item.quote(SOURCE if row[1] else REMARK, row[0])
        elif text := row[2].strip(" ─┬│╰"):
            item.quote(REMARK, text)
    return item
