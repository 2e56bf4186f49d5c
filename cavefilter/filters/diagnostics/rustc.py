"""Reads rustc and clippy, and counts cargo's progress.

error: expected `;`  ->  a.rs:2:6: error: expected `;`
 --> a.rs:2:6                2 | let x
  |
2 | let x
  |      ^
"""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span
from cavefilter.filters.diagnostics.model import (
    NOISE,
    REMARK,
    SOURCE,
    Aside,
    Diagnostic,
    Reading,
    Step,
    Verdict,
    frame,
    in_frame,
)
from cavefilter.filters.diagnostics.report import report

_MESSAGE = re.compile(r"(error|warning)(?:\[[\w-]+\])?: \S.*")
_ARROW = re.compile(r" *+--> (.+?):(\d++:\d++)")
_REMARK = re.compile(r"(?: ++= )?(?:note|help)(?::|$)| *+(?:-->|:::) \S")
_REMOVED = re.compile(r" *+\d++ ++-")
_DEFAULT_LEVEL = re.compile(r" += note: `#\[(?:warn|deny)\((?!clippy).* on by default")
_LINT_LINK = re.compile(r" += help: for further information visit \S+#(\w+)")
_LINT_LEVEL = re.compile(r" += note: `#\[(?:warn|deny)\(clippy::.* on by default")
_STEP = re.compile(r" {1,4}(Compiling|Checking|Downloaded|Documenting) [\w-]+ v\d\S*(?: \(.*\))?")
_NOISE = re.compile(
    r" +(?:Downloading crates \.\.\.|Updating \S+ index|Blocking waiting for file lock on .*)"
    r"|For more information about (?:this|an) error, try `rustc --explain \w+`\."
    r"|Some errors have detailed explanations: .*"
)
_CRATE_COUNT = re.compile(r"warning: `[^`]+` \([^)]*\) generated \d+ warnings?.*")
_ONLY_REPEATS = re.compile(r" generated (\d++) warnings? \(\1 duplicates?\)$")
_FINISHED = re.compile(r" +Finished .* target\(s\) in .*")


def compact(output: Output) -> list[Span]:
    spans = report(output, _read)
    # No line counts the warnings of all crates, so a pipe may have hidden some without a trace.
    for span in spans if output.exit_code is None and len(output.commands) > 1 else ():
        span.checked = None
    return spans


def _read(lines: list[str], index: int) -> Reading:
    line = lines[index]
    if step := _STEP.fullmatch(line):
        return Step(line, f"{step[1]:>12} {{}} crates"), index + 1
    if _NOISE.fullmatch(line):
        return NOISE, index + 1
    if _CRATE_COUNT.fullmatch(line):
        # A crate's tests repeat the warnings of its library, which cargo then only counts.
        return Aside() if _ONLY_REPEATS.search(line) else Aside(line), index + 1
    if _FINISHED.fullmatch(line):
        return Verdict([line], errors=0), index + 1
    message = _MESSAGE.fullmatch(line)
    place = _ARROW.fullmatch(lines[index + 1]) if message and index + 1 < len(lines) else None
    if not message or not place:
        return None
    diagnostic = Diagnostic(place[1], place[2], line, message[1] == "error")
    return diagnostic, _read_body(lines, index + 2, diagnostic)


def _read_body(lines: list[str], index: int, diagnostic: Diagnostic) -> int:
    suggests = False
    while index < len(lines):
        line = lines[index]
        excerpt, end = frame(lines, index)
        if end > index:
            # rustc shows only the lines that matter, and "change this to" needs what follows.
            diagnostic.excerpt += [
                (REMARK if suggests and not _REMOVED.match(text) else min(tier, SOURCE), text)
                for tier, text in excerpt
            ]
            index = end
            continue
        if in_frame(line):
            break
        suggests = line.startswith("help")
        if link := _LINT_LINK.fullmatch(line):
            diagnostic.message += f" [clippy::{link[1]}]"
        elif _DEFAULT_LEVEL.fullmatch(line) or _LINT_LEVEL.fullmatch(line):
            pass
        elif _REMARK.match(line) or (line.startswith(" " * 8) and line.strip()):
            diagnostic.excerpt.append((REMARK, line))
        else:
            break
        index += 1
    return index
