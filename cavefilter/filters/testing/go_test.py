"""go test, with or without -v, and gotestsum.

=== RUN   TestAdds            ->  [1 passing test left out]
--- PASS: TestAdds (0.00s)        --- FAIL: TestTotals
=== RUN   TestTotals                  cart_test.go:7: no rate
    cart_test.go:7: no rate
--- FAIL: TestTotals (0.00s)
"""

import re
from posixpath import commonpath

from cavefilter.filters.base import grouped
from cavefilter.filters.testing.failure import Failure, Role, detail_of, indent_of
from cavefilter.filters.testing.report import Report, counts_in, parser

_PACKAGE = re.compile(r"(ok|FAIL|\?) *+\t(\S+)[\t ]((?:[\d.]+s|\(cached\)|\[[a-z ]+\]).*)$")
_SLOW_OR_MEASURED = re.compile(r"\t(?:[3-9]\d|\d{3,9})\.\d+s|coverage:")
_DEEPEST = 24
_FEWEST_TO_COUNT, _FEWEST_WITHOUT_TESTS = 4, 2
_FEWEST_TO_REGROUP = 3

_EVENT = re.compile(r"=== (RUN|PAUSE|CONT|NAME) ++(\S+)$")
_RESULT = re.compile(r" *+--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_LOGGED_AT = re.compile(r"\s++[\w.-]+\.go:\d+:")
_ROUTINE_LOG = re.compile(r"(?=.{0,40}\d\d:\d\d:\d\d).{0,50}?\b(?:INFO|WARN|WARNING)\b")
_ABORTED = re.compile(r"panic: |fatal error: |signal: |\*\*\* Test killed|FAIL\t\S+ \[\w+ failed\]")
_SUM_FAILURE = re.compile(r"=== FAIL: (\S+) (\S+)(?: \(re-run \d+\))? \((?:[\d.]+s|unknown)\)$")
_SUM_END = re.compile(r"=== (?:FAIL|SKIP|Errors|Failed|Skipped)|DONE \d")
_SUM_VERDICT = re.compile(r"DONE (\d+ tests?(?:, \d+ \w+)*) in [\d.ms]+$")
_SUM_PASS = re.compile(r"PASS (?=\S*\.(?:Test|Example|Fuzz))\S++ \([\d.]+s\)$")
_SUM_PACKAGE = re.compile(r"(?:✓ |PASS) \S+(?: \((?:cached|[\d.]+m?s)\))?$")
_INDENT = 4
_LONG_MESSAGE = 40
_MANY_ALIKE = 4


def _count_packages(report: Report, rows: list[int]) -> None:
    """In a run of many packages, their `ok` lines are progress, like another runner's dots.

    Coverage stays, as it was asked for, and so does a package that took long.
    """
    routine = [at for at in rows if not _SLOW_OR_MEASURED.search(report.lines[at])]
    groups = grouped(("".join(report.lines[at].partition("[")[1:]), at) for at in routine)
    for note, group in groups.items():
        if len(group) < (_FEWEST_WITHOUT_TESTS if note == "[no test files]" else _FEWEST_TO_COUNT):
            continue
        cached = sum("\t(cached)" in report.lines[at] for at in group)
        outcome = report.lines[group[0]].split()[0]
        for at in group:
            report.drop(at)
        folder = commonpath([report.lines[at].split()[1].lstrip("/") for at in group])
        words = [outcome, f"{len(group)} packages", f"in {folder}" if folder else ""]
        words += [f"({cached} cached)" if cached else "", note]
        report.replace(group[-1], " ".join(filter(None, words)))


def _best_folder(packages: list[str]) -> str:
    """The folder that saves the most when it is said once."""
    savings: dict[str, int] = {}
    for package in packages:
        parts = package.split("/")[:_DEEPEST]
        for depth in range(len(parts), 0, -1):
            folder = "/".join(parts[:depth])
            savings[folder] = savings.get(folder, -len(folder)) + len(folder)
    return max(savings, key=savings.__getitem__, default="")


def _regroup_packages(report: Report, rows: list[int]) -> None:
    """One line for each outcome. A package with a coverage figure keeps a line of its own."""
    parts = {at: found for at in rows if (found := report.match(_PACKAGE, at))}
    folder = _best_folder([found[2] for found in parts.values()])
    inside = {at: found for at, found in parts.items() if f"{found[2]}/".startswith(f"{folder}/")}
    if len(inside) < _FEWEST_TO_REGROUP:
        return
    outcomes: dict[str, list[str]] = {}
    measured = []
    for at, found in inside.items():
        report.drop(at)
        name, (first, _, note) = found[2][len(folder) + 1 :] or ".", found[3].partition(" ")
        if "coverage:" in found[3]:
            measured.append(f"{found[1]} {name} {' '.join(found[3].split())}")
        elif first[0].isdigit():
            outcomes.setdefault(f"{found[1]} {note}".strip(), []).append(f"{name} {first}")
        else:
            outcomes.setdefault(f"{found[1]} {found[3]}", []).append(name)
    lines = [f"{outcome}: {', '.join(names)}" for outcome, names in outcomes.items()]
    # Last, so that no package outside the folder comes to stand under its heading.
    last = rows[-1]
    report.replace(last, *report.shown[last], f"Packages in {folder}/", *lines, *measured)


def _read_packages(report: Report, rows: list[int]) -> None:
    # A package's line stays where it says whose tests are shown above it.
    rows = [
        at
        for previous, at in zip([-1, *rows], rows, strict=False)
        if not report.lines[at].startswith("FAIL")
        and not any(report.shown.get(row) for row in range(previous + 1, at))
    ]
    _count_packages(report, rows)
    rows = [at for at in rows if report.shown[at] == [report.lines[at]]]
    for neighbours in grouped((at - index, at) for index, at in enumerate(rows)).values():
        _regroup_packages(report, neighbours)


class _Test:
    def __init__(self) -> None:
        self.events: list[int] = []
        self.output: list[int] = []
        self.result = -1
        self.outcome = ""


def _collect(report: Report, start: int, end: int) -> list[tuple[str, _Test]]:
    """Gives each line to its test. Parallel tests take turns, and go announces each turn."""
    tests: list[tuple[str, _Test]] = []
    open_tests: dict[str, _Test] = {}
    # Who prints a line that is indented at least this far. The innermost comes last.
    speakers: list[tuple[int, _Test]] = []
    for at in range(start, end):
        indent = indent_of(report.lines[at])
        event = report.match(_EVENT, at)
        found = event or report.match(_RESULT, at)
        while speakers and indent < speakers[-1][0]:
            speakers.pop()
        # A result that is indented deeper than its name allows is quoted in a message.
        if found and indent <= _INDENT * found[2].count("/"):
            if found[2] not in open_tests:
                open_tests[found[2]] = _Test()
                tests.append((found[2], open_tests[found[2]]))
            test = open_tests[found[2]]
            if event:
                test.events.append(at)
                speakers = [(0, test)]
            else:
                test.result, test.outcome = at, found[1]
                speakers = speakers if speakers and speakers[0][0] else []
                speakers.append((indent + _INDENT, test))
                del open_tests[found[2]]
        elif report.match(_ABORTED, at):
            speakers = []
        elif speakers:
            speakers[-1][1].output.append(at)
    return tests


def _failure(name: str, heading: str, lines: list[str]) -> Failure:
    detail = [
        (Role.LOCATION if role == Role.MESSAGE and _LOGGED_AT.match(text) else role, text)
        for role, text in detail_of(lines)
    ]
    failure = Failure(name, heading, detail)
    # A location and its message share a line, so only identical output is one cause.
    failure.origin = "\n".join(failure.having(Role.LOCATION))
    logged = (line[found.end() :] if (found := _LOGGED_AT.match(line)) else line for line in lines)
    failure.message = [line for line in logged if line.strip()]
    return failure


def _share_messages(failures: list[Failure]) -> None:
    """One helper that fails in many tests logs one message from as many lines."""
    alike: dict[str, list[tuple[Failure, str]]] = {}
    for failure in failures:
        if len(failure.detail) == 1 and (found := _LOGGED_AT.match(failure.detail[0][1])):
            alike.setdefault(found.string[found.end() :], []).append((failure, found[0]))
    for message, group in alike.items():
        if len(message) >= _LONG_MESSAGE and len(group) >= _MANY_ALIKE:
            for failure, place in group:
                failure.detail = [(Role.LOCATION, place), (Role.MESSAGE, "   " + message)]
                failure.origin = ""


def _keep_output(report: Report, test: _Test, name: str) -> None:
    """-v asks for what a test prints. It stays, under the line that says whose it is."""
    spoken = {at for at in test.output if at not in report.shown}
    own = set(test.output)
    for at in test.events:
        end = at + 1
        while end in own and end not in spoken:
            end += 1
        if end not in spoken:
            report.drop(at)
    if test.outcome == "PASS":
        report.passes.add(name)
    # A pattern that names a test does not name its subtests.
    title = name.rpartition(" ")[2].rpartition("/")[2]
    stays = report.is_notable(title, test.result) or spoken or test.outcome == "SKIP"
    if stays or not report.cut("passing test", test.result):
        # Subtests are reported in a batch, where an indent would imply the wrong parent.
        report.replace(test.result, report.lines[test.result].strip().removesuffix(" (0.00s)"))


def _gather_subtests(report: Report, tests: list[tuple[str, _Test]]) -> None:
    """Where names may not be cut, quiet passing subtests are listed below their passing test."""
    parent, row = "", -1
    subtests: dict[int, list[str]] = {}
    for name, test in sorted(tests, key=lambda pair: pair[1].result):
        if test.outcome != "PASS" or not report.shown.get(test.result):
            parent = ""
        elif "/" not in name:
            parent, row = name, test.result
        elif parent and name.startswith(f"{parent}/") and not test.output:
            own = report.shown[test.result][0].removeprefix(f"--- PASS: {parent}/")
            subtests.setdefault(row, []).append(own)
            report.drop(test.result)
    for row, names in subtests.items():
        report.shown[row].append(f"    subtests passed: {', '.join(names)}")


def _read_tests(report: Report, start: int, end: int, package: str) -> int:
    """Returns how many passed."""
    tests = _collect(report, start, end)
    passing = [test for _, test in tests if test.outcome == "PASS"]
    # Parallel tests print at any time, so a line may be a failing test's.
    if all(test.outcome in ("PASS", "SKIP") for _, test in tests):
        logs = [at for test in passing for at in test.output if report.match(_ROUTINE_LOG, at)]
        for at in logs if report.is_bulky(logs, 0.25) else ():
            report.cut("passing tests' log line", at)
    failures = []
    for name, test in tests:
        if test.outcome == "FAIL":
            for at in (*test.events, *test.output):
                report.drop(at)
            heading = report.lines[test.result].strip().removesuffix(" (0.00s)")
            failure = _failure(
                f"{package} {name}".strip(), heading, [report.lines[at] for at in test.output]
            )
            _, slash, case = name.partition("/")
            report.fail(test.result, test.result + 1, failure.with_case(slash + case))
            failures.append(failure)
        elif test.outcome:
            _keep_output(report, test, f"{package} {name}".strip())
        else:
            # It never ended: it hung or crashed, or the rest was cut off.
            report.whole = False
    _share_messages(failures)
    _gather_subtests(report, tests)
    return len(passing)


def _parse_gotestsum(report: Report) -> None:
    # With test names, failures are shown as they happen and again at the end.
    repeated = {found[2] for found in report.matches(_SUM_FAILURE)}
    for name, test in _collect(report, 0, report.until(_SUM_END, 0)):
        if test.outcome == "FAIL" and name in repeated:
            for at in (*test.events, *test.output, test.result):
                report.drop(at)
    for at, line in report.unclaimed():
        if found := report.match(_SUM_FAILURE, at):
            end = report.until(_SUM_END, at + 1)
            name = f"{found[1]} {found[2]}"
            report.fail(at, end, _failure(name, line, report.lines[at + 1 : end]))
        elif report.match(_SUM_PASS, at):
            report.passed("", at, title=line.split()[1].rpartition(".")[2])
        elif report.match(_SUM_PACKAGE, at):
            report.cut("passing package", at)
        elif found := report.match(_SUM_VERDICT, at):
            counts = counts_in(found[1].replace("s,", ",").removesuffix("s"))
            failed = counts.get("failure", 0)
            report.whole &= "error" not in counts
            report.verdict(at, counts["test"] - counts.get("skipped", 0) - failed, failed)


def _parse_go(report: Report) -> None:
    start = 0
    packages = []
    is_verbose = report.has(_EVENT)
    for at in range(len(report.lines)):
        if found := report.match(_PACKAGE, at):
            word = report.lines[at - 1] if at > start else ""
            repeats_verdict = word == ("FAIL" if found[1] == "FAIL" else "PASS")
            passed = _read_tests(report, start, at - repeats_verdict, found[2])
            if repeats_verdict:
                report.drop(at - 1)
            report.whole &= bool(report.failing) == (found[1] == "FAIL")
            # Without -v go does not name the tests that pass, so only packages can be counted.
            checked = passed + len(report.failing) if is_verbose else int(found[1] != "?")
            report.verdict(at, checked - len(report.failing), len(report.failing))
            packages.append(at)
            start = at + 1
    _read_tests(report, start, len(report.lines), "")
    _read_packages(report, packages)
    # After output that lacks a newline, a result starts in mid-line.
    report.whole &= not any("--- FAIL: " in line.lstrip()[1:] for line in report.lines)
    report.expect_status()


@parser
def compact(report: Report) -> None:
    if report.has(_SUM_VERDICT):
        _parse_gotestsum(report)
    else:
        _parse_go(report)
    report.whole &= not report.has(_ABORTED)
    report.expect_no_bail("-failfast", "--failfast", "--max-fails")
