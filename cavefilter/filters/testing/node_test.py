"""node --test, with the spec reporter or with TAP, its default in a pipe up to Node 22.

✔ adds (0.4ms)    ->  [1 passing test left out]
✖ totals (0.9ms)      ✖ totals
  Error: no rate        Error: no rate
"""

import re

from cavefilter.filters.frames import is_library
from cavefilter.filters.testing.failure import Detail, Failure, Role, detail_of, indent_of
from cavefilter.filters.testing.report import Report, parser

_TAP_RESULT = re.compile(r"((?>    ){0,12}+)(ok|not ok) \d+ - (.*)")
_FRAMING = re.compile(r"TAP version \d+$| *+1\.\.\d+$")
_DIRECTIVE = re.compile(r" # (?:SKIP|TODO)\b")
_TAP_FILE = re.compile(r"location: '(.*):\d+:\d+'$")
_ROUTINE = ("duration_ms: ", "type: '", "failureType: 'testCodeFailure'")

_RESULT = re.compile(r" *+([✔✖▶]) (.+) \([\d.]+ms\)$")
_SUITE = re.compile(r" *+▶ (.+)")
_LOCATION = re.compile(r"test at (\S.*):\d+:\d+$")
_FILE = re.compile(r"\.[cm]?[jt]s$")
_TOTAL = re.compile(r"([ℹ#]) (tests|suites|pass|fail|cancelled|skipped|todo|duration_ms) ([\d.]+)$")


def _tap_detail(fields: list[str]) -> Detail:
    detail: Detail = []
    in_stack = False
    for line in fields:
        if line.strip() and not line.startswith(" "):
            in_stack = line == "stack: |-"
        if line.startswith(_ROUTINE):
            continue
        role = Role.LOCATION if line.startswith("location: ") else Role.MESSAGE
        if in_stack and line.startswith(" "):
            role = Role.LIBRARY if is_library(line.strip()) else Role.LOCATION
        detail.append((role, "  " + line))
    return detail


def _tap_fields(report: Report, at: int, margin: str) -> list[str] | None:
    """Node's YAML block below a result, if it is there whole."""
    block = report.lines[at + 1 : report.indented(at + 1, len(margin))]
    opening, closing = margin + "  ---", margin + "  ..."
    if block[:1] != [opening] or closing not in block or "duration_ms: " not in block[1]:
        return None
    return [line[len(margin) + 2 :] for line in block[1 : block.index(closing)]]


def _read_tap(report: Report) -> None:
    announced: dict[tuple[int, str], int] = {}
    recognised = False
    for at, line in report.unclaimed():
        if line.lstrip().startswith("# Subtest: "):
            announced[indent_of(line), line.partition(": ")[2]] = at
        found = report.match(_TAP_RESULT, at)
        if not found or (fields := _tap_fields(report, at, found[1])) is None:
            continue
        recognised = True
        end, name = at + len(fields) + 3, found[3]
        title = _DIRECTIVE.split(name)[0]
        if (opening := announced.pop((len(found[1]), title), None)) is not None:
            report.drop(opening)
        is_suite = "type: 'suite'" in fields
        if found[2] == "ok":
            report.drop(at + 1, end)
            stays = title != name or report.is_notable(name, at) or (is_suite and report.pinned)
            if stays or not report.cut("passing test", at, count=not is_suite):
                report.replace(at, line)
        elif is_suite and "failureType: 'subtestsFailed'" in fields:
            # Its tests have said why, and where.
            report.drop(at + 1, end)
            report.replace(at, line)
        elif title == name:
            file = next((place[1] for field in fields if (place := _TAP_FILE.match(field))), "")
            report.fail(
                at, end, Failure(f"{file} {name}".strip(), line.strip(), _tap_detail(fields))
            )
    for at, _ in report.unclaimed() if recognised else ():
        if report.match(_FRAMING, at):
            report.drop(at)


def _essence(lines: list[str]) -> tuple[str, ...]:
    return tuple(line.strip() for line in lines if line.strip())


def _read_recap(report: Report) -> dict[str, set[tuple[str, ...]]]:
    """The closing list has each failure's location. Returns what it says of each title."""
    recapped: dict[str, set[tuple[str, ...]]] = {}
    for at, _ in report.unclaimed():
        place, found = report.match(_LOCATION, at), report.match(_RESULT, at + 1)
        if place and found and found[1] == "✖":
            end = report.indented(at + 2, 0)
            body = report.lines[at + 2 : end]
            failure = Failure(f"{place[1]} {found[2]}", f"✖ {found[2]}", detail_of(body))
            failure.detail.insert(0, (Role.LOCATION, "  " + report.lines[at]))
            report.fail(at, end, failure)
            recapped.setdefault(found[2], set()).add(_essence(body))
    return recapped


def _read_spec(report: Report) -> None:
    recapped = _read_recap(report)
    suites: list[tuple[int, str]] = []
    # The lines so far that stay. A suite with none below its name goes too.
    kept: list[int] = []
    for at, line in report.unclaimed():
        found = report.match(_RESULT, at)
        if found and suites and suites[-1][1] == found[2]:
            if suites.pop()[0] == kept[-1] and found[1] != "✖":
                report.drop(kept.pop())
                report.drop(at)
        elif found and found[1] == "✔":
            report.passed(found[2], at)
        elif found and found[1] == "✖":
            end = report.indented(at + 1, indent_of(line))
            body = report.lines[at + 1 : end]
            if found[2] in recapped and (not body or _essence(body) in recapped[found[2]]):
                report.drop(at, end)
            elif body:
                detail = detail_of(body, margin=indent_of(line))
                report.fail(at, end, Failure(found[2], f"✖ {found[2]}", detail))
                # Without its file, this is not the name that it has in a whole report.
                report.whole = False
        elif found := report.match(_SUITE, at):
            suites.append((at, found[1]))
        if at not in report.shown:
            kept.append(at)


def _read_totals(report: Report) -> None:
    for at, _ in report.unclaimed():
        first = report.match(_TOTAL, at)
        if not first or first[2] != "tests":
            continue
        totals: dict[str, str] = {}
        while found := report.match(_TOTAL, at + len(totals)):
            if found[2] in totals:
                break
            totals[found[2]] = found[3]
        if totals.get("pass", "").isdecimal() and totals.get("fail", "").isdecimal():
            report.drop(at, at + len(totals))
            said = [f"{word} {n}" for word, n in totals.items() if n != "0" or word == "fail"]
            report.whole &= totals.get("cancelled", "0") == "0"
            text = f"{first[1]} {', '.join(said)}"
            report.verdict(at, int(totals["pass"]), int(totals["fail"]), text)


@parser
def compact(report: Report) -> None:
    _read_tap(report)
    _read_spec(report)
    _read_totals(report)
    # A file that crashed fails in place of its tests.
    report.whole &= not any(_FILE.search(failure.name) for failure in report.failures.values())
