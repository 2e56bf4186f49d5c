"""dotnet test: the VSTest console logger, and Microsoft.Testing.Platform.

Passed Cart.Adds [1 ms]    ->  [1 passing test left out]
Failed Cart.Totals [2 ms]      Failed Cart.Totals
Error Message:                    no rate
 no rate
"""

import re

from cavefilter.filters.testing.failure import Failure, detail_of, with_output_below
from cavefilter.filters.testing.report import Report, parser

_TIME = r"(?:< )?\d+ ?(?:ms|s|m|h)(?: \d+ ?(?:ms|s|m))*"
_RESULT = re.compile(rf"  (Passed|Failed) (\S.*) \[{_TIME}\]$|(passed|failed) (\S.*) \({_TIME}\)$")
_BLOCK_END = re.compile(
    r"  (?:Passed|Failed|Skipped) \S.*\]$|  Skipped \S+$|(?:Passed|Failed|Skipped)! |\[xUnit\.net "
    r"|Test [Rr]un |Total tests: |Results File: |Test summary: |The active test run"
)
# These two have one form in every language that the SDK is translated to.
_VERDICT = re.compile(
    r"[^\s!]{1,20}(?: \w++)? ?! ++[-–] [^:]++: ++(\d+), [^:]++: ++(\d+), [^:]++: "
)
_TARGET = re.compile(r"\w[^/\\]{0,60}[/\\](?:.*[/\\])?([^/\\]+\.dll) ?\(\.NET[^()]*+\)[^/]{0,20}$")
# What follows a target: the version, "Starting test execution..." and how many files matched.
_OPENING = (
    re.compile(r".{0,20}VSTest\D{1,20}\d+\.\d+\S* \(\w+\)$"),
    re.compile(r"\w[^:/]{10,60}\.\.\.$"),
    re.compile(r"[^\d:/]{0,30}1 ?[^\d:/]{15,90}[.。]$"),
)
_TOTAL = re.compile(r"Total tests: \d+$|Test run summary: ")
_COUNT = re.compile(r" ++(Passed|Failed|Skipped|total|failed|succeeded|skipped): (\d+)$")
_BANNER = re.compile(
    r"VSTest version \d|Microsoft \(R\) Test Execution Command Line Tool"
    r"|Starting test execution, please wait\.\.\.$|A total of \d+ test files? matched the specified"
    r"|\[xUnit\.net [\d:.]+\] ++(?:xUnit\.net VSTest Adapter|(?:Discovering|Discovered|Starting"
    r"|Finished): )|NUnit Adapter [\d.]+: Test execution (?:started|complete)$"
)
_ANNOUNCED = re.compile(r"\[xUnit\.net [\d:.]+\] ++(\S.*) \[FAIL\]$")
_ECHO = re.compile(r"\[xUnit\.net [\d:.]+\] {6,}+(.*)")
_ECHOED_FRAME = re.compile(r"(\S.{0,400}?)\((\d+),0\): at (.*)")
_ABORTED = re.compile(r"Test Run Aborted|The active test run was aborted|.{0,400}: error [A-Z]+\d")
_OUTPUT = ("  Standard Output Messages:", "  Standard output", "  Standard Error Messages:")
_LABELS = ("  Error Message:", "  Stack Trace:")


def _read_result(report: Report, at: int, found: re.Match[str]) -> None:
    word, name = found[1] or found[3], found[2] or found[4]
    if word.lower() == "passed":
        if report.line(at + 1) not in _OUTPUT:
            report.passed(name, at)
        return
    if found[3]:
        end = report.indented(at + 1, 1)
    elif report.line(at + 1) == _LABELS[0]:
        # A message's later lines are not indented.
        end = report.until(_BLOCK_END, at + 1)
    else:
        end = at + 1
    body = [line for line in report.lines[at + 1 : end] if line not in _LABELS]
    failure = Failure(name, f"{word} {name}", with_output_below(detail_of(body), *_OUTPUT))
    report.fail(at, end, failure.with_case("".join(name.partition("(")[1:])))


def _read_totals(report: Report, at: int) -> None:
    counts = {}
    row = at + 1
    while found := report.match(_COUNT, row):
        counts[found[1].lower()] = int(found[2])
        row += 1
    report.whole &= bool(counts)
    report.verdict(at, counts.get("passed", counts.get("succeeded", 0)), counts.get("failed", 0))


def _as_logged(echo: str) -> str:
    frame = _ECHOED_FRAME.match(echo)
    return f"at {frame[3]} in {frame[1]}:line {frame[2]}" if frame else echo.strip()


def _drop_echoes(report: Report) -> None:
    """xUnit reports each failure itself, before the logger does."""
    logged = {
        failure.name: {"", "Stack Trace:", *(text.strip() for _, text in failure.detail)}
        for failure in report.failures.values()
    }
    for at, _ in report.unclaimed():
        if (found := report.match(_ANNOUNCED, at)) and (said := logged.get(found[1])):
            end = at + 1
            while (echo := report.match(_ECHO, end)) and _as_logged(echo[1]) in said:
                end += 1
            if not report.match(_ECHO, end):
                report.drop(at, end)


def _drop_opening(report: Report, at: int, is_named_again: bool) -> None:
    if is_named_again:
        report.drop(at)
    for pattern in _OPENING:
        at = report.next_text(at)
        if not report.match(pattern, at):
            return
        report.drop(at)


@parser
def compact(report: Report) -> None:
    if not report.has(_VERDICT, _TOTAL, _BANNER, _BLOCK_END):
        return
    judged = {line.rpartition(" - ")[2].partition(" ")[0] for line in report.lines if "! " in line}
    for at, line in report.unclaimed():
        if found := report.match(_RESULT, at):
            _read_result(report, at, found)
        elif found := report.match(_VERDICT, at):
            report.verdict(at, int(found[2]), int(found[1]), " ".join(line.split()))
        elif report.match(_TOTAL, at):
            _read_totals(report, at)
        elif report.match(_BANNER, at):
            report.drop(at)
        elif found := report.match(_TARGET, at):
            _drop_opening(report, at, is_named_again=found[1] in judged)
    _drop_echoes(report)
    report.whole &= not report.has(_ABORTED)
    report.expect_status()
