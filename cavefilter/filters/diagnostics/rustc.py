"""Reads rustc and clippy, and counts cargo's progress.

error: expected `;`  ->  a.rs:2:6: error: expected `;`
 --> a.rs:2:6                2 | let x
  |
2 | let x
  |      ^
"""

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.diagnostics import (
    NOISE,
    REMARK,
    SOURCE,
    Aside,
    Cursor,
    Diagnostic,
    Item,
    Step,
    Verdict,
    in_frame,
)
from cavefilter.filters.diagnostics.report import report

_REMARK = r"(?: ++= )?(?:note|help)(?::.*)?| *+(?:-->|:::) \S.*| {8}\s*+\S.*"
_STEP = r" {1,4}(Compiling|Checking|Downloaded|Documenting) [\w-]+ v\d\S*(?: \(.*\))?"
_NOISE = (
    r" +(?:Downloading crates \.\.\.|Updating \S+ index|Blocking waiting for file lock on .*)"
    r"|For more information about (?:this|an) error, try `rustc --explain \w+`\."
    r"|Some errors have detailed explanations: .*"
)
_CRATE = r"warning: `[^`]+` \([^)]*\) generated "


def compact(output: Output) -> list[Span]:
    spans = report(output, _parse)
    # No line counts the warnings of all crates, so a pipe may have hidden some without a trace.
    for span in spans if output.exit_code is None and len(output.commands) > 1 else ():
        span.checked = None
    return spans


def _parse(lines: Cursor) -> Item:
    if found := lines.take(_STEP):
        return Step(found[0], f"{found[1]:>12} {{}} crates")
    if lines.take(_NOISE):
        return NOISE
    # A crate's tests repeat the warnings of its library, which cargo then only counts.
    if found := lines.take(_CRATE + r"(\d+) warnings?(?:( \(\1 duplicates?\))|.*)"):
        return Aside() if found[2] else Aside(found[0])
    if found := lines.take(r" +Finished .* target\(s\) in .*"):
        return Verdict(found[0], errors=0)
    found = lines.take(r"(error|warning)(?:\[[\w-]+\])?: \S.*")
    if not found or not (place := lines.take(r" *+--> (.+?):(\d++:\d++)")):
        return None
    return _with_body(lines, Diagnostic(place[1], place[2], found[0], found[1] == "error"))


def _with_body(lines: Cursor, item: Diagnostic) -> Diagnostic:
    while True:
        suggests = lines.peek(-1).startswith("help")
        # rustc shows only the lines that matter, and "change this to" needs what follows.
        for tier, text in lines.take_frame():
            is_new = suggests and not re.match(r" *+\d++ ++-", text)
            item.quote(REMARK if is_new else min(tier, SOURCE), text)
        if link := lines.take(r" += help: for further information visit \S+#(\w+)"):
            item.message += f" [clippy::{link[1]}]"
        elif not lines.take(r" += note: `#\[(?:warn|deny)\(.* on by default"):
            if in_frame(lines.peek()) or not (remark := lines.take(_REMARK)):
                return item
            item.quote(REMARK, remark[0])
