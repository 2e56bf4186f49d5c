"""Recognises, in any tool's output, the lines that name a failure or give a verdict."""

from __future__ import annotations

import re

_LONGEST = 600
_WORD = re.compile(r"\w+")
_FAILED_TEST = re.compile(
    r"\s*+(?:--- FAIL: (\S+)"
    r"|(?:FAILED|ERROR) \S*?([^\s/:]++::\S+)"
    r"|(?:\[gw\d+\] \[[ \d]+%\] (?:FAILED|ERROR) )\S*?([^\s/:]++::\S+)"
    r"|\S*?([^\s/:]++::\S++) (?:FAILED|ERROR)\b"
    r"|(?:FAIL|ERROR): (\w+) \("
    r"|test (\S+) \.\.\. FAILED"
    r"|not ok \d+ - ([^#]+)$"
    r"|Failed (\w+\.\S+)"
    r"|FAIL +\S+ > (.+)"
    r"|● (.+ › .+)"
    r"|[✕×] (.+)"
    r"|rspec \S+ # (.+)"
    r"|\d+ - (\S+) \(Failed\)"
    r"|(\w+ > .+) FAILED$)"
)
_DURATION = re.compile(r"[ (\[]{1,3}[\d.]{1,12} ?m?s[)\]]?$")
_ERROR_AT = re.compile(
    r"(?<![\w.-])([\w.-]{1,120}\.\w{1,6})[:(](\d++)[\d:,)]*+:? (?:- )?(?:fatal )?error\b(.*)"
)
_ERROR = re.compile(
    r"(?:error(?:\[\w+\])?|Error|fatal|panic|npm (?:ERR!|error)|CONFLICT \([\w/ ]+\)"
    r"|(?:E +)?(?:\w+\.)*+\w*(?:Error|Exception)): (.+)"
    r"|E {1,12}(assert .+)| ! \[((?:remote )?rejected.+)"
)
_LOGGED_ERROR = re.compile(r"(?:[\d\[][-\d\[\]/:.,+TZ ]{0,40})?\b(?:ERROR|FATAL|CRITICAL)\b(.*)")
_COUNT = re.compile(r"(?<![\w.])([1-9]\d{0,8}) (failed|passed|errors?|failures?)\b")
_VERDICT = re.compile(r"[=\s]*+(?:\d+ |Tests?:? |Found \d|test result: |✖ \d)")
_MARKER = re.compile(r"cavefilter recall ([0-9a-f]{8,64})")
# Filters may shorten paths and drop a project or rule suffix without harming the message.
_DECORATION = re.compile(r"(?<!\S)(?=\S*?[/\\])\S++|\[[^\[\]]*+\]$")


class Fact:
    __slots__ = ("identity", "is_failure", "message", "phrase")

    def __init__(
        self, identity: list[str], message: list[str], phrase: str = "", is_failure: bool = True
    ) -> None:
        # Words of the test's name, the location or the counts.
        self.identity = identity
        self.message = message
        # Words of the message that must still stand side by side.
        self.phrase = phrase
        self.is_failure = is_failure


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def fact_of(line: str) -> Fact | None:
    if ids := _MARKER.findall(line):
        return Fact(ids, [], is_failure=False)
    clipped = len(line) > _LONGEST
    line = line[:_LONGEST].rpartition(" ")[0] if clipped else line.rstrip()
    if test := _FAILED_TEST.match(line):
        return Fact(words_of(_DURATION.sub("", _only_group(test))), [])
    if error := _ERROR_AT.search(line):
        return _with_message([*words_of(error[1]), error[2]], error[3].partition(": ")[2])
    if error := _ERROR.match(line):
        return _with_message([], _only_group(error))
    if error := _LOGGED_ERROR.match(line):
        # Lines that differ only in numbers and ids may be grouped.
        return Fact([], [word for word in _DECORATION.sub(" ", error[1]).split() if word.isalpha()])
    if _VERDICT.match(line) and (counts := _COUNT.findall(line)):
        failed = any(word != "passed" for _, word in counts)
        if failed or not line.startswith("test result"):  # a run may add up its passing suites
            return Fact([word for count in counts for word in count], [], is_failure=failed)
    return None


def _only_group(match: re.Match[str]) -> str:
    return next(group for group in match.groups() if group)


def _with_message(identity: list[str], message: str) -> Fact:
    parts = _DECORATION.split(message)
    return Fact(identity, words_of(" ".join(parts)), " ".join(words_of(parts[0])[:4]))
