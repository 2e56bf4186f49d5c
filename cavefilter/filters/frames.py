"""Stack traces of Python, JavaScript, Java, .NET, Go, Rust and Ruby: library frames fold."""

from __future__ import annotations

import re
from itertools import groupby

from cavefilter.filters.base import Output, Span, counted, left_out

_LONGEST_FRAME = 1000

_PYTHON = re.compile(r'[ |]*+File "([^"]++)", line \d+')
_FAULT = re.compile(r'", line \d++ in ')
_AT = re.compile(r"\s++(?:at|❯) (?:async )?(\S.*)")
_AT_ENDING = re.compile(r"(?:\)|\]|:\d+|:line \d+)(?: \{)?$")
_RUBY = re.compile(r"\s++(?:# |from )(\S+):\d+:in [`']")
_GO_PLACE = re.compile(r"\s++(\S+\.(?:go|s)):\d+(?: \+0x[0-9a-f]+.*)?$")
_RUST = re.compile(r" ++\d+: ++(?:0x[0-9a-f]+ - )?(\S.*)")
_RUST_PLACE = re.compile(r" {8,}+at (\S+)$")

_LIBRARY_PATH = re.compile(
    r"(?:site|dist)-packages[/\\]|[/\\]lib(?:64)?[/\\]python3\.\d+t?[/\\]|\\Python3\d+\\Lib\\"
    r"|<frozen |node_modules[/\\]|(?:^|\()(?:node|ext):|/gems/|/lib/ruby/|^<internal:"
    r"|/pkg/mod/|^_testmain\.go|^/rustc/|/\.cargo/(?:registry|git)/|/rustlib/"
)
_LIBRARY_NAME = re.compile(
    r"(?:app//|[a-z.]+(?:@[\d.]+)?/)?"
    r"(?:javax?|jdk|sun|com\.sun|jakarta|kotlinx?|scala|groovy|junit|worker\.org\.gradle|io\.netty"
    r"|org\.(?:junit|testng|opentest4j|hamcrest|assertj|mockito|gradle|springframework|hibernate"
    r"|apache\.(?:maven|catalina|coyote|tomcat)|eclipse\.jetty|codehaus)"
    r"|System|Microsoft|Xunit|NUnit|FluentAssertions|Moq|Castle)\.[\w$.`<>+|\[\],]++\("
    r"|InvokeStub_|(?:new Promise|\w++\.\w++) \((?:<anonymous>|index \d++)\)"
)
_GO_STANDARD = re.compile(
    r"(?:created by )?(?:panic\(|(?:runtime|testing|reflect|sync|time|syscall|internal|net|os|io"
    r"|bufio|context|encoding|database|crypto)[./])"
)
_RUST_STANDARD = re.compile(r"<?(?:std|core|alloc|test|tokio)::|__rust|rust_begin|__libc|_start$")
# These only deliver an error that arose further down, so they are not worth keeping as its origin.
_MESSENGER = re.compile(
    r"junit|opentest4j|assertj|hamcrest|Xunit|NUnit|rspec|unittest|_pytest|vitest|chai|expect/"
    r"|node:assert|node:internal/test_runner|playwright"
)


class Frame:
    """lines[start:end] name one call. Its location is on the line `place`."""

    __slots__ = ("end", "foldable", "language", "place", "start")

    def __init__(self, language: str, start: int, end: int, place: int, foldable: bool) -> None:
        self.language = language
        self.start = start
        self.end = end
        self.place = place
        self.foldable = foldable


def is_library(path: str) -> bool:
    return _LIBRARY_PATH.search(path) is not None


def is_library_frame(line: str) -> bool:
    """Judge a line of a trace alone, where its neighbours are not at hand."""
    name = line.strip().removeprefix("at ")
    is_standard = _LIBRARY_NAME.match(name) or _RUST_STANDARD.match(name.lstrip("0123456789: "))
    return (
        bool(is_standard) or is_library(name) or "/src/runtime/" in name or "/src/testing/" in name
    )


def folded(count: int, beside: str) -> str:
    """The marker for `count` frames, indented like the line `beside`."""
    indent = beside[: len(beside) - len(beside.lstrip())]
    return indent + left_out(counted(count, "library frame"))


def _python_frame(lines: list[str], at: int, path: str) -> Frame:
    margin = lines[at][: lines[at].index("File")] + "  "
    end = at + 1
    while end < len(lines) and lines[end].startswith(margin) and not _PYTHON.match(lines[end]):
        end += 1
    return Frame("python", at, end, at, is_library(path))


def _frame_at(lines: list[str], at: int) -> Frame | None:
    line = lines[at]
    following = lines[at + 1] if at + 1 < len(lines) else ""
    if len(line) > _LONGEST_FRAME:
        return None
    if found := _PYTHON.match(line):
        return _python_frame(lines, at, found[1])
    if (found := _AT.match(line)) and _AT_ENDING.search(line):
        # .NET has line numbers for what was built here; its own packages were built in /_/.
        built_here = ":line " in line and " in /_/" not in line
        library = not built_here and bool(is_library(found[1]) or _LIBRARY_NAME.match(found[1]))
        # A closing brace opens the error's properties, which must not lose it.
        return Frame("at", at, at + 1, at, library and not line.endswith("{"))
    if found := _RUBY.match(line):
        return Frame("ruby", at, at + 1, at, is_library(found[1]))
    if (found := _GO_PLACE.match(following)) and (line.endswith(")") or "created by " in line):
        standard = "/src/" in found[1] and _GO_STANDARD.match(line.lstrip()) is not None
        return Frame("go", at, at + 2, at + 1, standard or is_library(found[1]))
    if found := _RUST.match(line):
        if place := _RUST_PLACE.match(following):
            return Frame("rust", at, at + 2, at + 1, is_library(place[1]))
        if _RUST_STANDARD.match(found[1]):
            return Frame("rust", at, at + 1, at, True)
    return None


def traces_in(lines: list[str]) -> list[list[Frame]]:
    """Each run of adjacent frames. The frame that raised the error is never foldable."""
    traces: list[list[Frame]] = []
    at = 0
    while at < len(lines):
        frame = _frame_at(lines, at)
        if frame is None:
            at += 1
            continue
        if traces and traces[-1][-1].end == at:
            traces[-1].append(frame)
        else:
            traces.append([frame])
        at = frame.end
    for trace in traces:
        # Python's fault handler reverses the order, and leaves out the comma.
        ends_on_it = trace[0].language == "python" and not _FAULT.search(lines[trace[0].place])
        raiser = trace[-1] if ends_on_it else trace[0]
        # Go and Rust start with their own panic machinery.
        if raiser.language not in ("go", "rust") and not _MESSENGER.search(lines[raiser.place]):
            raiser.foldable = False
    return traces


def _fold_trace(lines: list[str], trace: list[Frame]) -> list[str]:
    shown: list[str] = []
    for foldable, alike in groupby(trace, lambda frame: frame.foldable):
        run = list(alike)
        if foldable and len(run) > 1:
            shown.append(folded(len(run), lines[run[0].start]))
        else:
            shown += lines[run[0].start : run[-1].end]
    return shown


def compact(output: Output) -> list[Span]:
    if not output.may_cut:
        return []
    spans = []
    for trace in traces_in(output.lines):
        start, end = trace[0].start, trace[-1].end
        if all(frame.foldable for frame in trace):
            # With no frame of the user's, the top one is all that says where this was.
            trace[0].foldable = False
        shown = _fold_trace(output.lines, trace)
        if len(shown) < end - start:
            spans.append(Span(start, end, shown, cut=True))
    return spans
