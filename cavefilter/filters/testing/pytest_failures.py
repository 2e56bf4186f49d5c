"""Joins pytest's tracebacks, in any --tb style, with its summary, to name each failure once.

__________ test_totals __________                 ->  FAILED test_cart.py::test_totals
E       assert 5 == 6                                 E assert 5 == 6
test_cart.py:7: AssertionError                        test_cart.py:7
FAILED test_cart.py::test_totals - assert 5 == 6
"""

import re

from cavefilter.filters.frames import is_library
from cavefilter.filters.testing.failure import (
    Detail,
    Failure,
    Role,
    detail_of,
    indent_of,
    is_carets,
)
from cavefilter.filters.testing.report import Report

CAPTURED = re.compile(r"-{3,}+ (Captured .{1,60}) -{3,}$")
_PLACE = re.compile(r"(<[^>]{1,80}>|(?:[A-Z]:)?[^\s:>][^:]{0,400}+):\d+:(?: (in \S+|\w*))?$")
_ARGUMENT = re.compile(r"\w+ = ")
_NOISE = re.compile(r"self = <[\w.]+ object at 0x[0-9a-f]+>$|\[gw\d+\] \w+ -- Python \d")
_SAME_ITEMS = re.compile(r"Omitting \d+ identical items, use -vv to show$")
_COMPARISON = re.compile(r"E ++(?:AssertionError: )?assert ")
_DIFFERENCE = ("At index ", "Differing items:", "Left contains ", "Right contains ", "Extra items ")
_HINTS = (
    "Use -v to get more diff",
    "Hint: make sure your test modules/packages have valid Python names.",
)

SUMMARY = re.compile(
    r"(?P<word>FAILED|ERROR|SUBFAILED(?P<subtest>[\[(].*?[\])])) "
    r"(?P<rest>[^\s:]++(?:::\S.*|(?<=\.py)(?: - .*)?))$"
)
_ERROR_TITLE = re.compile(r"ERROR (?:at (setup|teardown) of|(collecting)) (.+)")
_AFTER_ENTRY = re.compile(
    r"(?:SUB)?(?:FAILED|PASSED|SKIPPED)|ERROR |XFAIL |XPASS |[=!]++ |\d++ [a-z]"
)
_MOST_DASHES = 8


def _is_error(line: str) -> bool:
    return line.startswith("E  ") or line.rstrip() == "E"


def _explanation(lines: list[str]) -> Detail:
    """A block of `E` lines, less its margin."""
    margin = min((indent_of(line[1:]) for line in lines if line[1:].strip()), default=0)
    detail: Detail = []
    compared, in_full_diff = False, False
    # Short values stand whole in the first line, and their diff only says them again.
    first = "".join(lines[:1])
    is_whole = _COMPARISON.match(first) and "..." not in first and "\\n" not in first
    for at, line in enumerate(lines):
        text = line[1 + margin :]
        said = text.strip()
        # pytest leaves a gap between a comparison and its explanation.
        if said in _HINTS or (at == 1 and not said and _COMPARISON.match(lines[0])):
            continue
        compared |= said.startswith(_DIFFERENCE)
        in_full_diff |= compared and said.startswith("Full diff:")
        derived = text.startswith(" +  ") and said[1:].lstrip().startswith(("where ", "and "))
        derived |= bool(is_whole and text.startswith(("  - ", "  + ", "  ? ")))
        spare = in_full_diff or derived or (compared and not said) or _SAME_ITEMS.match(said)
        detail.append((Role.ELABORATION if spare else Role.MESSAGE, f"E {text}" if said else "E"))
    return detail


def _mark_long_frame(lines: list[str], roles: list[int], start: int, end: int) -> None:
    """Arguments, source, a `>` line, any error and locals, and at `end` the location."""
    pointer = next((at for at in range(start, end) if lines[at].startswith(">   ")), None)
    if pointer is None:
        return
    roles[pointer] = Role.STATEMENT
    for at in range(pointer - 1, start - 1, -1):
        if lines[at] and not lines[at].startswith("    ") and not _ARGUMENT.match(lines[at]):
            break
        roles[at] = Role.CONTEXT
    for at in range(pointer + 1, end):
        if not lines[at].startswith("    "):
            break
        roles[at] = Role.CONTEXT if is_carets(lines[at]) else Role.STATEMENT


def _roles(lines: list[str]) -> list[int]:
    roles = [role for role, _ in detail_of(lines)]
    start = 0
    for at, line in enumerate(lines):
        found = None if _is_error(line) or line.startswith(">") else _PLACE.match(line)
        if not found:
            continue
        end = at + 1
        if (found[2] or "").startswith("in "):
            start = at
            while end < len(lines) and lines[end].startswith("    "):
                roles[end] = Role.CONTEXT if is_carets(lines[end]) else Role.STATEMENT
                end += 1
        else:
            _mark_long_frame(lines, roles, start, at)
        roles[at] = Role.LOCATION
        if is_library(found[1]):
            raised = any(map(_is_error, lines[start : end + (start == at)]))
            quoted = [
                row for row in range(start, end) if roles[row] in (Role.CONTEXT, Role.STATEMENT)
            ]
            for row in quoted:
                roles[row] = Role.CONTEXT if raised else Role.LIBRARY_REST
            roles[at] = Role.LOCATION if raised else Role.LIBRARY
        start = end
    return roles


def _place(line: str, raised: str) -> str:
    """The last location names the exception again."""
    place, _, exception = line.rpartition(": ")
    asserted = exception == "AssertionError" and _COMPARISON.match(raised)
    is_repeat = asserted or (exception.isidentifier() and f"{exception}: " in raised)
    return place if is_repeat else line.rstrip()


def _read_traceback(body: list[str]) -> Detail:
    captured = next((at for at, line in enumerate(body) if CAPTURED.match(line)), len(body))
    lines = ["" if line.startswith("_ _ _ _ ") else line for line in body[:captured]]
    detail: Detail = []
    errors: list[str] = []
    raised = ""
    for role, line in zip(_roles(lines), lines, strict=True):
        if _is_error(line):
            errors.append(line)
            continue
        raised = errors[0] if errors else raised
        detail += _explanation(errors)
        errors = []
        if role == Role.LOCATION:
            detail.append((role, _place(line, raised)))
        elif line not in _HINTS and not _NOISE.match(line):
            detail.append((role, line))
    detail += _explanation(errors)
    for line in body[captured:]:
        title = CAPTURED.match(line)
        detail.append((Role.OUTPUT, f"-- {title[1]} --" if title else line))
    return detail


class _Entry:
    """One line of the short summary."""

    __slots__ = ("at", "heading", "message", "name", "node_id", "title")

    def __init__(self, at: int, found: re.Match[str], titles: set[str]) -> None:
        subtest = f" {found['subtest']}" if found["subtest"] else ""
        readings = _node_ids(found["rest"])
        titled = (node_id for node_id in readings if _title_of(node_id) + subtest in titles)
        self.at = at
        self.node_id = next(titled, readings[0])
        self.name = self.node_id + subtest
        self.title = _title_of(self.node_id) + subtest
        self.heading = f"{found['word']} {self.node_id}"
        self.message = found["rest"][len(f"{self.node_id} - ") :].removesuffix("...")


def _node_ids(rest: str) -> list[str]:
    """The ways to take its message off an entry. A parameter may hold "] - " too."""
    plain = rest.partition(" - ")[0]
    if "[" not in plain:
        return [plain]
    parts = rest.split("] - ", _MOST_DASHES)
    return [*("] - ".join(parts[:end]) + "]" for end in range(1, len(parts))), rest]


def _title_of(node_id: str) -> str:
    path, bracket, parameters = node_id.partition("[")
    return (path.partition("::")[2].replace("::", ".") or path) + bracket + parameters


def _case(name: str) -> str:
    """The parameters. A subtest's label follows a space, and is not in the same place."""
    test, bracket, rest = name.partition("[")
    return bracket + rest if name.endswith("]") and not test.endswith(" ") else ""


def _read_title(line: str) -> tuple[str, str]:
    """The title that the test's id gives, and the phase if this is an error."""
    title = line.strip("_").strip()
    if error := _ERROR_TITLE.match(title):
        return error[3], error[1] or "collection"
    return title.removeprefix("[doctest] "), ""


def _drop_entry(report: Report, at: int, body: list[str]) -> None:
    """Under -vv or CI, the whole message follows its entry. Both go, or neither."""
    said = {"", *(line.removeprefix("E").strip() for line in body)}
    end = at + 1
    while end < len(report.lines) and not report.match(_AFTER_ENTRY, end):
        if report.lines[end].strip() in said:
            end += 1
        elif end == at + 1 and not report.lines[end].startswith(" "):
            break
        else:
            return
    report.drop(at, end)


def read_failures(report: Report, blocks: list[tuple[int, int]], rows: list[int]) -> list[str]:
    """Claims the tracebacks and the summary's entries. Returns the name in each entry."""
    titles = {_read_title(report.lines[start])[0] for start, _ in blocks}
    waiting: dict[tuple[str, bool], list[_Entry]] = {}
    for at in rows:
        if found := report.match(SUMMARY, at):
            entry = _Entry(at, found, titles)
            waiting.setdefault((entry.title, found["word"] == "ERROR"), []).append(entry)
    named = [entry.name for queue in waiting.values() for entry in queue]
    # Backwards, since two files may use one title and `tail` loses the first tracebacks.
    for start, end in reversed(blocks):
        title, phase = _read_title(report.lines[start])
        body = report.lines[start + 1 : end]
        report.whole &= phase != "collection"
        if queue := waiting.get((title, bool(phase))):
            entry = queue.pop()
            name = entry.name
            heading = entry.heading + (f" (at {phase})" if phase else "")
            if entry.message and not any(entry.message in line for line in body):
                heading = report.lines[entry.at]
            _drop_entry(report, entry.at, body)
        else:
            name = report.lines[start].strip("_").strip()
            heading = f"___ {name} ___"
            # A title is not the name that this test has in other runs.
            report.whole = False
        failure = Failure(name, heading, _read_traceback(body), raised_last=True)
        report.fail(start, end, failure.with_case(_case(name)))
    for queue in waiting.values():
        for entry in queue:
            report.whole &= "::" in entry.node_id and report.lines[entry.at].count("] - ") < 2
            failure = Failure(entry.name, report.lines[entry.at], [])
            report.fail(entry.at, entry.at + 1, failure.with_case(_case(entry.node_id)))
    return named
