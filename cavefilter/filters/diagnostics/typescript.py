"""Reads TypeScript's checkers: tsc, plain and --pretty, and deno check and deno lint.

a.ts(3,1): error TS1005: ';' expected.  ->  error TS1005: ';' expected.
a.ts(9,4): error TS1005: ';' expected.        a.ts:3:1, 9:4

TS2304 [ERROR]: No name 'x'.            ->  /app/a.ts:3:1: TS2304 [ERROR]: No name 'x'.
    at file:///app/a.ts:3:1
"""

from cavefilter.filters.base import Output, Span
from cavefilter.filters.diagnostics import REMARK, SOURCE, Cursor, Diagnostic, Item, Step, Verdict
from cavefilter.filters.diagnostics.report import halts, report

_ERROR = (
    r"((?:[A-Za-z]:)?[\w/\\.~@][^:]*?)(?:\((\d++),(\d++)\):|:(\d++):(\d++) -) (error TS\d++: .*)"
)
_RELATED = r"  \S[^:]*+:\d++:\d++"
_FOUND = r"Found (\d{1,9}) errors?(?:\.| in .*)"
_LONGEST_ERROR = 30  # lines


def tsc(output: Output) -> list[Span]:
    spans = report(output, _tsc)
    if not any(span.findings for span in spans):
        return []
    # --build skips the projects that depend on a broken one.
    if {"-b", "--build"}.intersection(output.words("tsc")):
        for span in spans:
            span.checked = None
    elif _is_whole_run(output, spans[0]):
        spans[0].checked = 0
    return spans


def _is_whole_run(output: Output, span: Span) -> bool:
    """Without --pretty there is no closing count, so only the exit status says that tsc ended."""
    is_alone = len(output.commands) == len(output.ran("tsc")) == 1 and output.exit_code in (1, 2)
    is_plain = span.end - span.start == len(output.lines) and "): error TS" in output.lines[0]
    return is_alone and is_plain and not any(halts(finding.name) for finding in span.findings)


def _tsc(lines: Cursor) -> Item:
    if not (found := lines.take(_ERROR)):
        return _tsc_verdict(lines)
    item = Diagnostic(found[1], ":".join(filter(None, found.group(2, 3, 4, 5))), found[6])
    item.joint = " - " if found[4] else ": "
    item.detail = lines.take_indented("  ")
    if found[4] and lines.take("") and _take_source(lines, item):
        # Other places that explain the error: a location, its source, and a sentence.
        while lines.sees(_RELATED, not lines.peek()):
            lines.take("")
            item.quote(REMARK, *lines.take_lines(1))
            _take_source(lines, item)
            item.quote(REMARK, *lines.take_indented("    "))
    return item


def _take_source(lines: Cursor, item: Diagnostic) -> bool:
    """Numbered lines, each with a squiggle below it. Says whether there were any."""
    start = lines.at
    while True:
        if gap := lines.take(r" *+\.\.\. *+"):
            item.quote(SOURCE, gap[0])
        elif lines.sees(r" *+\d++(?: .*)?") and lines.sees(r" ++~*+ *+", 1):
            item.quote(SOURCE, lines.take_lines(2)[0])
        else:
            return lines.at > start


def _tsc_verdict(lines: Cursor) -> Item:
    if not (found := lines.take(_FOUND)):
        return None
    shown, above = 0, -2
    while lines.at + above >= 0 and not lines.sees(_FOUND, above):
        shown += " - error TS" in lines.peek(above)
        above -= 1
    # The table of errors in each file is the only trace of those that `tail` took away.
    if int(found[1]) == shown and (lines.peek(), lines.peek(1)) == ("", "Errors  Files"):
        lines.take_lines(2)
        lines.take_all(r" +\d+  \S.*:\d+")
    return Verdict(found[0], errors=int(found[1]))


def deno(output: Output) -> list[Span]:
    return report(output, _deno)


def _deno(lines: Cursor) -> Item:
    if found := lines.take(r"(?:error: )?(TS\d++ \[(ERROR|WARN)\]: .*)"):
        return _deno_error(lines, found[1], found[2] == "ERROR")
    if found := lines.take(r"error\[([\w/-]++)\]: \S.*"):
        return _deno_lint(lines, found[0], found[1])
    if found := lines.take(r"Check \S++\.[cm]?[jt]sx?|Check file://\S++"):
        return Step(found[0], "Check {} files")
    if not (found := lines.take(r"Found (\d{1,9}) (?:errors\.|problems?(?: \(.*\))?)")):
        return None
    if checked := lines.take(r"Checked (\d{1,9}) files?"):
        return Verdict(found[0], checked[0], errors=int(found[1]), files=int(checked[1]))
    return Verdict(found[0], errors=int(found[1]))


def _deno_error(lines: Cursor, message: str, fails: bool) -> Item:
    """The message's further lines, a line of source with a squiggle, and the place."""
    body: list[str] = []
    while not (place := lines.take(r"    at (?:file://)?(\S.*):(\d++:\d++)")):
        if not lines.peek() or len(body) > _LONGEST_ERROR:
            return None
        body += lines.take_lines(1)
    item = Diagnostic(place[1], place[2], message, fails)
    item.detail = body
    if len(body) > 1 and lines.sees(r"\s*+[~^]++", -2):
        item.detail, item.excerpt = body[:-2], [(SOURCE, body[-2])]
    # Other places that explain it follow, indented.
    while (lines.peek() + lines.peek(1)).startswith("    "):
        item.quote(REMARK, *filter(None, lines.take_lines(1)))
    return item


def _deno_lint(lines: Cursor, message: str, rule: str) -> Item:
    """Only the link to the rule's page tells it from an error of rustc."""
    if not (place := lines.take(r" *+--> (.+):(\d++:\d++)")):
        return None
    item = Diagnostic(place[1], place[2], message)
    item.excerpt = lines.take_frame()
    remarks = lines.take_all(r"(?!  docs: https://)(?:\s.*)?")
    item.quote(REMARK, *(remark[0] for remark in remarks if remark[0].strip()))
    link = lines.take(r"  docs: https://.*")
    return item if link and link[0].endswith(rule) else None
