"""dotnet build and MSBuild, in any language: the layout and the severities are never translated."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span, left_out
from cavefilter.filters.diagnostics.model import NOISE, Aside, Diagnostic, Reading, Step, Verdict
from cavefilter.filters.diagnostics.report import LONGEST_LINE, report
from cavefilter.filters.diagnostics.restore_chatter import is_restore_chatter

_DIAGNOSTIC = re.compile(
    r" *+(?:\d++(?::\d++)?>)?(?P<path>(?:[A-Za-z]:)?[\w/\\.~][^:]*?)"
    r"(?:\((?P<line>\d++)(?:,(?P<column>\d++))?(?:,\d++,\d++)?\) ?| ): "
    r"(?P<message>(?:fatal )?(?P<severity>error|warning) (?P<code>[A-Za-z]++\d++)?: .*)"
)
_PROJECT = re.compile(
    r"(?=.*\]$)(.*[\\/])([^\\/]+\.(?:\w*proj|slnx?))(?:::(?:TargetFramework=)?(.+))?\]"
)
_COUNT = re.compile(r" {4}(?! )\D{0,20}(\d+)\D{0,20}")
_ELAPSED = re.compile(r"[^\d\s][^\d]{1,30}\d\d:\d\d:\d\d[.,]\d\d")
_BUILT = re.compile(r" {2,9}[\w.-]+ -> (?:/|[A-Za-z]:\\).*\.(?:dll|exe)")
_BANNER = re.compile(r"MSBuild version \d\S* for \.NET.*")


def compact(output: Output) -> list[Span]:
    builds = len(output.ran("dotnet")) + len(output.ran("msbuild"))
    listed_later = _listed_again(output.lines) if builds <= 1 else set()

    def read(lines: list[str], index: int) -> Reading:
        return (NOISE, index + 1) if index in listed_later else _read(lines, index)

    return report(output, read, replays_warnings=False)


def _read(lines: list[str], index: int) -> Reading:
    line = lines[index]
    if diagnostic := _diagnostic(line):
        return diagnostic, index + 1
    if is_restore_chatter(line) or _BANNER.fullmatch(line):
        return NOISE, index + 1
    if _BUILT.fullmatch(line):
        return Step(line, left_out("output paths of {} built projects"), cut=True), index + 1
    if _is_outcome(lines, index):
        return Aside(line), index + 1
    return _counts(lines, index)


def _diagnostic(line: str) -> Diagnostic | None:
    if len(line) > LONGEST_LINE or ("error " not in line and "warning " not in line):
        return None
    found = _DIAGNOSTIC.fullmatch(line)
    if not found or (found["code"] or "").startswith("TS"):
        return None
    path, message, tag = found["path"], found["message"], ""
    text, _, suffix = message.rpartition(" [")
    if text and (project := _PROJECT.fullmatch(suffix)):
        # A file's own project goes without saying.
        folder, name, framework = project.groups("")
        message = text.rstrip()
        tag = " ".join(filter(None, ["" if path.startswith(folder) else name, framework]))
    elif not found["code"]:
        return None
    position = ":".join(filter(None, found.group("line", "column")))
    return Diagnostic(path, position, message, found["severity"] == "error", tag and f"[{tag}]")


def _is_outcome(lines: list[str], index: int) -> bool:
    """`Build succeeded.`, known by its place: after a blank line, at the head of the summary."""
    line = lines[index]
    if line in ("Build succeeded.", "Build FAILED."):
        return True
    if not index or lines[index - 1] or line[:1].isspace() or len(line) > 50:
        return False
    following = next((text for text in lines[index + 1 : index + 3] if text), "")
    return line.endswith((".", "。")) and bool(_diagnostic(following) or _counts(lines, index + 1))


def _counts(lines: list[str], index: int) -> Reading:
    pair = lines[index : index + 2]
    counts = [int(found[1][:9]) for line in pair if (found := _COUNT.fullmatch(line))]
    if len(counts) < 2:
        return None
    tail = lines[index + 2 : index + 4]
    timed = len(tail) == 2 and not tail[0] and _ELAPSED.fullmatch(tail[1]) is not None
    if not timed and not all(line.endswith("(s)") for line in pair):
        return None
    # A failed build skips the projects that depend on the broken one.
    verdict = Verdict([", ".join(map(str.strip, pair))], errors=None if counts[1] else 0)
    return verdict, index + (4 if timed else 2)


def _listed_again(lines: list[str]) -> set[int]:
    """The diagnostics that the summary of the same build repeats, with other lines in between."""
    repeats: set[int] = set()
    summary: set[str] = set()
    in_summary = False
    for index in reversed(range(len(lines))):
        line = lines[index]
        if line.startswith("    ") and _counts(lines, index):
            summary, in_summary = set(), True
        elif not line.strip():
            continue
        elif in_summary and _diagnostic(line):
            summary.add(line.strip())
        elif in_summary:
            in_summary = False
            if not _is_outcome(lines, index):
                summary = set()
        elif line.strip() in summary:
            repeats.add(index)
    return repeats
