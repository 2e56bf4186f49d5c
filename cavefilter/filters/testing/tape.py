"""tape, which prints TAP with a comment above the assertions of each test.

# totals                          [1 passing assertion left out]
ok 1 has items                    not ok 2 totals > adds tax
not ok 2 adds tax          ->       expected: 6
  ---                               actual: 5
    expected: 6
    actual: 5
  ...
"""

import re

from cavefilter.filters.testing.failure import Failure, Role, detail_of
from cavefilter.filters.testing.report import Report, parser

_RESULT = re.compile(r"(ok|not ok) (\d++)(?: (?!- )(.*))?$")
_DIRECTIVE = re.compile(r"# (?:SKIP|TODO)\b")
_FRAMING = re.compile(r"TAP version 13$|1\.\.\d+$")
_TESTS = re.compile(r"# tests \d+$")
_COUNT = re.compile(r"# (tests|pass |skip |todo |fail ) (\d+)$")
# tape's YAML is indented further than that of other producers of TAP.
_OPERATOR = re.compile(r"    operator: ")


def _read_failure(report: Report, at: int, name: str, number: str) -> None:
    end = report.indented(at + 1, 0)
    fields = [line for line in report.lines[at + 1 : end] if line not in ("  ---", "  ...")]
    detail = [
        (Role.LOCATION if role == Role.MESSAGE and text.startswith("  at: ") else role, text)
        for role, text in detail_of(fields, margin=2)
    ]
    report.fail(at, end, Failure(name, f"not ok {number} {name}", detail))


def _read_counts(report: Report, start: int) -> None:
    counts: dict[str, int] = {}
    while (found := report.match(_COUNT, start + len(counts))) and found[1].strip() not in counts:
        counts[found[1].strip()] = int(found[2])
    report.drop(start, start + len(counts))
    said = ", ".join(f"{word} {count}" for word, count in counts.items())
    report.verdict(start, counts.get("pass", 0), counts.get("fail", 0), f"# {said}")
    report.end_run()


@parser
def compact(report: Report) -> None:
    has_counts = any(line.startswith("# pass  ") for line in report.lines)
    if not (has_counts or report.has(_OPERATOR)):
        return
    title, title_row = "", -1
    for at, line in report.unclaimed():
        if report.match(_TESTS, at):
            _read_counts(report, at)
            title, title_row = "", -1
        elif line.startswith("# "):
            title, title_row = line[2:], at
        elif found := report.match(_RESULT, at):
            name = " > ".join(filter(None, (title, found[3])))
            if _DIRECTIVE.search(line):
                report.replace(at, f"{found[1]} {found[2]} {name}")
            elif found[1] == "not ok":
                _read_failure(report, at, name, found[2])
                # Without its title, this is not the name that it has in a whole report.
                report.whole &= bool(title)
            else:
                report.passed(name, at, noun="assertion")
            if title_row == at - 1 >= 0 and at in report.shown and at not in report.pinned:
                report.drop(title_row)
        elif report.match(_FRAMING, at):
            report.drop(at)
        elif line and title_row >= 0 and report.shown.get(title_row) == []:
            # What a test printed stays below its title.
            report.replace(title_row, report.lines[title_row])
