"""Recognises, in any tool's output, the lines that name a failure or give a verdict."""

from __future__ import annotations

import re

from cavefilter.filters import prefixes
from cavefilter.model import markers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

# The kinds of failure. A marker is a CI system's own word that a step failed.
MARKER, CRASH, TEST, ERROR = "marker", "crash", "test", "error"
LOGGED, VERDICT = "logged", "verdict"

_LONGEST = 600
_WORD = re.compile(r"\w+")
_NODE_ID = r"(?>[^\s/:]*+/)*+([^\s/:]++::\S++)"
_FAILED_TEST = re.compile(
    r"\s*+(?:--- FAIL: (\S+)"
    rf"|(?:\[gw\d+\] \[[ \d]+%\] )?(?:FAILED|ERROR|SUBFAILED[\[(].*?) {_NODE_ID}"
    rf"|{_NODE_ID} (?:FAILED|ERROR)\b"
    r"|(?:FAIL|ERROR): (\w+) \("
    r"|test (\S+) \.\.\. FAILED"
    r"|not ok \d++ (?:- )?([^#]++)$"
    r"|\(fail\) (.+)|([^\s:]++): FAILED\b"
    r"|(.+) \.\.\. FAILED \((?:due to|\d)"
    r"|Failed (\w+\.\S+)"
    r"|FAIL ++\S++ > (.+)"
    r"|FAIL \[[ \d.]++s\] (?:\([ \d/─]++\) )?(.+)"
    r"|FAIL\t(\S+)"
    r"|(?<=^  )● (?!Console$)(.+)|● (.+ › .+)"
    r"|(?:[✕×]|✖(?! \d+ problem)|✘(?: ++\d++)?) (.+)"
    r"|rspec \S+ # (.+)"
    r"|\d+ - (\S+) \(Failed\)"
    r"|(\w+ > .+) FAILED$)"
)
_CASES = re.compile(r"\s*+(?:--- FAIL: |Failed |.*::)")
_CASE = re.compile(r"[\[/(]")
_DURATION = re.compile(r"[ (\[]{1,3}[\d.]{1,12} ?m?s[)\]]?$")
_FILE = r"(?<![\w.-])(?P<file>[\w-]*+\.[\w.-]++)"
_POSITION = r"(?P<line>\d++):(?P<column>\d++)"
_RULE = r"[A-Z]{1,5}\d{3,4}\b"
_ERROR_AT = re.compile(
    _FILE + r"[:(](?P<line>\d++)(?:[:,](?P<column>\d++))?[\d:,)]*+ (?:- )?(?:fatal )?error\b"
    r"(?:.*?: )?(?P<message>.*)"
)
# Go's tools and Python's linters give no severity.
_GO_ISSUE = re.compile(rf"{_FILE}(?<=\.go):{_POSITION}: (?P<message>\S.*)")
_LINT = re.compile(rf"{_FILE}:{_POSITION}: (?P<message>{_RULE}.*)")
_PLACE = re.compile(rf"{_FILE}:{_POSITION}:?$")
# ESLint names the file once, above its rows.
_ROW = re.compile(rf" *+{_POSITION} ++(?:(?P<fails>error|Error:)|warning|Warning:) (?P<message>.*)")
_ABOVE_AN_ARROW = re.compile(rf"error\b|{_RULE}|invalid-syntax: ")
_ERROR = re.compile(
    r"(?:error(?:\[\w+\])?|Error|fatal|panic|npm (?:ERR!|error)|CONFLICT \([\w/ ]+\)"
    r"|(?:E +)?(?>\w++\.)*+\w*(?:Error|Exception)): (.+)"
    r"|E {1,12}(assert .+)| ! \[((?:remote )?rejected.+)|g?make(?:\[\d+\])?: \*\*\* (.+)"
)
_CRASH = re.compile(
    # As shells report a signal.
    r"(?:\S+: (?:line )?\d++: ++(?:\d++ )?)?(?:Segmentation fault|Bus error|Illegal instruction"
    r"|Aborted|Abort trap|Killed|Floating point exception)(?:: \d++)?(?: ++\(core dumped\)|$|  )"
    r"|(?:==\d++== ?)?(?:ERROR|WARNING|SUMMARY): (?:\w+Sanitizer|DATA RACE)"
    r"|(?:Memory cgroup o|O)ut of memory: Kill|fatal (?:runtime )?error: |Fatal Python error: "
    r"|FATAL ERROR: |terminate called |\*\*\* stack smashing |free\(\): |double free or "
    r"|Exception in thread \"|Unhandled exception\. |\S++ \S++ .*Assertion [`'].*' failed"
)
_CI_ERROR = re.compile(
    r"(?:##\[error\]|::error(?: [^:]*+)?::|##vso\[task\.logissue type=error[^\]]*+\]"
    r"|ERROR: (?=Job failed|script returned exit code)|(?=Finished: FAILURE)"
    r"|(?=Exited with code exit status [1-9]))(.*)"
)
_LOGGED_ERROR = re.compile(r"(?:[\d\[][-\d\[\]/:.,+TZ ]{0,40})?\b(?:ERROR|FATAL|CRITICAL)\b(.*)")
# Maven logs its stock advice as errors.
_ADVICE = re.compile(
    r"\[ERROR\](?:$| (?:(?:-> )?\[Help \d\]|To see the full stack trace |Re-run Maven using "
    r"|For more information about the errors |Please refer to dump files ))"
)
_COUNT = re.compile(r"(?<![\w.])([1-9]\d{0,8}) (failed|passed|errors?|failures?)\b")
# An indented `test result:` is nextest quoting the harness of one test.
_VERDICT = re.compile(r"test result: |[=\s]*+(?:\d++ |Tests?:? |Found \d|✖ \d)")
# Filters may shorten paths and drop a project or rule suffix without harming the message.
_DECORATION = re.compile(r"(?<!\S)(?=\S*?[/\\])\S++|\[[^\[\]]*+\]$")
_OPENING_WORDS = 4


class Fact:
    """Each part is a list of phrases: words that must still stand side by side."""

    __slots__ = ("identity", "kind", "message")

    def __init__(
        self,
        identity: Sequence[tuple[str, ...]],
        message: Sequence[tuple[str, ...]] = (),
        kind: str | None = ERROR,
    ) -> None:
        # The test's name, the location or the counts.
        self.identity = identity
        self.message = message
        # None where it must survive although nothing failed.
        self.kind = kind

    @property
    def is_failure(self) -> bool:
        return self.kind is not None


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def fact_of(line: str) -> Fact | None:
    if ids := markers.ids_in(line):
        return Fact(_apart(ids), kind=None)
    return next(filter(None, map(_stated_by, prefixes.layers(_clipped(line)))), None)


def _stated_by(line: str) -> Fact | None:
    if marker := _CI_ERROR.match(line):
        fact = _said_by_a_program(marker[1]) or Fact([], _message(marker[1]))
        return Fact(fact.identity, fact.message, MARKER)
    return _said_by_a_program(line)


def _said_by_a_program(line: str) -> Fact | None:
    if _CRASH.match(line):
        return Fact([], _plain_words(line), CRASH)
    if test := _FAILED_TEST.match(line):
        name = _DURATION.sub("", _only_group(test))
        # The cases of one test may be counted rather than named, when none has changed.
        cases = _CASES.match(line) and _CASE.search(name)
        at = cases.start() if cases else len(name)
        return Fact(_apart(words_of(name[:at])), _apart(words_of(name[at:])), TEST)
    if error := _ERROR_AT.search(line) or _GO_ISSUE.search(line) or _LINT.search(line):
        return Fact(_location(error), _message(error["message"]))
    if (row := _ROW.match(line)) and row["fails"]:
        return Fact([row.group("line", "column")], _message(row["message"]))
    if " panicked at " in line and (place := _PLACE.search(line)):
        return Fact(_location(place))
    if error := _ERROR.match(line):
        return Fact([], _message(_only_group(error)))
    if (error := _LOGGED_ERROR.match(line)) and not _ADVICE.match(line):
        return Fact([], _plain_words(error[1]), LOGGED)
    if _VERDICT.match(line) and (counts := _COUNT.findall(line)):
        failed = any(word != "passed" for _, word in counts)
        if failed or not line.startswith("test result"):  # a run may add up its passing suites
            words = _apart(word for count in counts for word in count)
            return Fact(words, kind=VERDICT if failed else None)
    return None


def facts_across(lines: Sequence[str]) -> Iterator[tuple[str, Fact]]:
    """Lines that are part of an error only by their neighbours: `--> a.rs:1:2`, ESLint's file."""
    above = ""
    for line in lines:
        start = line.lstrip()[:4]
        if start[:1].isdigit() and (row := _ROW.match(line)):
            if row["fails"] and above[:1].strip():
                yield above, Fact(_apart(words_of(above.replace("\\", "/").rpartition("/")[2])))
                above = ""
            continue
        if start == "--> " and _ABOVE_AN_ARROW.match(above) and (place := _PLACE.search(line)):
            yield line, Fact(_location(place))
            yield above, fact_of(above) or Fact([], _message(_clipped(above)))
        above = line


def _clipped(line: str) -> str:
    return line[:_LONGEST].rpartition(" ")[0] if len(line) > _LONGEST else line.rstrip()


def _only_group(match: re.Match[str]) -> str:
    return next(group for group in match.groups() if group)


def _apart(words: Iterable[str]) -> list[tuple[str, ...]]:
    return [(word,) for word in words]


def _plain_words(text: str) -> list[tuple[str, ...]]:
    """Lines that differ only in numbers and ids may be grouped."""
    return _apart(filter(str.isalpha, _DECORATION.sub(" ", text).split()))


def _location(place: re.Match[str]) -> list[tuple[str, ...]]:
    return [*_apart(words_of(place["file"])), tuple(filter(None, place.group("line", "column")))]


def _message(text: str) -> list[tuple[str, ...]]:
    parts = _DECORATION.split(text)
    opening = tuple(words_of(parts[0])[:_OPENING_WORDS])
    return [*_apart(words_of(" ".join(parts))), *([opening] if opening else [])]
