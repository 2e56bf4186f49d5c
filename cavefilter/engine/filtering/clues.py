"""Judges what one line of a long log is worth to someone who looks for the failure.

The guard must be sure of a line, as it vetoes filters. Here a wrong guess only costs some room.
"""

from __future__ import annotations

import re

from cavefilter.engine.filtering import failure_lines
from cavefilter.engine.filtering.failure_lines import CRASH, ERROR, LOGGED, MARKER, TEST, VERDICT
from cavefilter.filters import prefixes
from cavefilter.filters.content.variety import BAD_EXIT

EXIT, TROUBLE = "exit", "trouble"

# A clue holds one of these signs, in any case.
SIGNS = (
    "error", "fail", "fatal", "panic", "exception", "critical", "err!", "not ok ", " fault",
    "segfault", "core dumped", "killed", "abort", "terminate", "illegal instr", "sanitizer",
    "data race", "smashing", "free()", "double free", "of memory", "no space", "*** ", ".go:",
    "rspec ./", "✕", "⨯", "✖", "✗", "✘", "❌", "●", "×",
    "fehler", "erreur", "错误", "エラー", "ошибка",
)  # fmt: skip
# These are searched for when a sign within them proves too common.
NARROW_SIGNS = (
    "##[error", "error:", "error]", " error ", " failed", "failed ", "fail ", "failed", "fail:",
    "\nerror", "\nfail",
)  # fmt: skip
# These seldom are a failure's only sign, so a vast output is not searched for them to its end.
FAINT_SIGNS = (
    "assert", "traceback", "deadlock", "signal", "sigsegv", "sigkill", "timed out", "timeout",
    "exceeded", "exit", "denied", "refused", "cannot ", "can't ", "could not", "couldn't",
    "unable to", "not found", "no such", "undefined", "invalid", "mismatch", "conflict",
    "rejected", "went wrong", "caused by", "offense", "warning:", "[warn]", "backoff", "severe",
    "err_", "overflow", "rc=", "crash", "unhandled", "unauthorized", "forbidden", "econn",
    "reset by peer", "not met", "out of date", "vulnerabilit", "would reformat", "diff in ",
    "unresolved", ".py:", ".rb:", " [e]", *(f"{digit}) " for digit in range(1, 10)),
    "down", "unhealthy", "degraded", "offline", "unreachable", "notready", '" 50', "status=50",
    'status":50', 'status": 50',
)  # fmt: skip

_CRASH = re.compile(
    r"(?i)segmentation fault|\bsegfault at|core dumped|\bsig(?:segv|abrt|kill|bus|ill)\b"
    r"|out of memory|outofmemory|oom-?kill|cannot allocate memory|no space left on device"
    r"|signal: (?:killed|aborted)|(?:killed|terminated) (?:by|with) signal|killed signal"
    r"|overflowed its stack|crashloopbackoff|exceeded the maximum execution time"
    r"|\b(?:rc|exit(?:ed with)?[ _]?(?:code|status))[=: ]{1,2}13[479]\b"
)
_TEST = re.compile(
    r"\s*+(?:\d++\) (?:Failure|Error):|(?:FAIL(?:ED)?:?|\[ *+FAIL(?:ED)? *+\]|[❌✗⨯]) *+\S"
    r"|TIMEOUT \[|\*\* \(\w++\) )"
    r"|.*(?:<<< (?:FAILURE|ERROR)!|\.\.\. ?(?:FAIL|ERROR)|\.\.\.Failed$|\*\*\*[A-Z]|\sFAILED\b)"
    r"|.* \[E\]$"
)
_VERDICT = re.compile(
    r"(?i)(?<![\w.:-])[1-9]\d{0,8} (?:\w++ )?(?:failed|failing|failures?|errors?|offenses?)\b"
    r"(?=$|[,.;)]| in | generated| detected| out of| \|)"
    r"|\b(?:failures|failed|errors)(?:: ++|=)[1-9]|\bbuild fail(?:ed|ure)\b"
)
_ERROR = re.compile(
    r"(?<![\w/.[-])(?:(?i:error|fatal|fehler|erreur\s?|错误|エラー|ошибка)"
    r"(?: ?\[[\w-]++\]| [A-Z]++\d++| at [^:]++)?[:：]"
    r"|(?>\w++(?:\.|::))*+[A-Z]\w*(?:Error|Exception)(?:: |\)?$| \[\w++\]: )|ERR_[A-Z_]{4}"
    r"|undefined reference to|What went wrong:|npm (?:ERR!|error) )|^\s*+(?:[Ee]: |error )"
)
_LOGGED = re.compile(
    r"""(?<![\w/.-])(?:ERROR|FATAL|CRITICAL|SEVERE|PANIC)\b|^[EF]\d{4} \d\d:"""
    r"""|(?i:(?:level|severity)"?[=:] ?"?|\[)(?i:error|fatal|crit)"""
)
# What a health check or a server says of something that is out of service.
_BAD_STATE = re.compile(
    r"(?<![\w/.-])(?:DOWN|UNHEALTHY|DEGRADED|OFFLINE|UNREACHABLE|NotReady)(?![\w/=-]|\.\w)"
    r"""|(?i:\b(?:status|state|health)"?[=:] ?"?(?:down|unhealthy|degraded|offline|50[0-4])\b)"""
    r"""|HTTP/\d(?:\.\d)?" 50[0-4]\b"""
)
_TROUBLE = re.compile(
    r"(?i)(?<![\w/.=-])(?<!\b0 )(?<!\bno )(?:errors?|fail(?:s|ed|ure|ing)?|fatal|panic(?:ked)?"
    r"|exception|traceback|assertion|abort(?:ed|ing)|killed|deadlock|timed out|timeout of|exceeded"
    r"|denied|refused|rejected|cannot|can't|could not|couldn't|unable to|not found|no such"
    r"|crashed|unhandled\w*+|unauthorized|forbidden|econn[a-z]++|reset by peer|not met|out of date"
    r"|vulnerabilit(?:y|ies)|would reformat|diff in|unresolved"
    r"|undefined|invalid|mismatch|conflict)(?![\w/=-]|\.\w|\"?: ++(?:0|false|null)\b)"
    r"|\bwarning: |\[warn\]|\.[a-z]{1,5}:\d++:\d++: "
)
# As Mocha, PHPUnit, ExUnit, RSpec and Playwright head each failure.
_NUMBERED = re.compile(r"\s*+\d++\) \S")
_PASSED = re.compile(
    r"\s*+(?:[✓✔√]|ok\b|PASS\b|Passed |--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT|NAME)|\[ ++OK \])"
    r"|\s*+[^\s:]++(?>::\w++)++(?:\[.*\])? ?$"
    r"|.*(?:\b(?:PASSED|SKIPPED|XFAIL|XPASS)\b|\.\.\. ?(?:ok|ignored|Passed)\b)"
)
_DETAIL = re.compile(
    r"(?i)\s*+(?:E  |[->+] |expect|receiv|actual|got\b|want|left|right|assert|error|message)"
)
_PLACE = re.compile(r'\w\.[a-z]{1,5}(?::|\(|", line |:line | line )\d')
_LIBRARY_FRAME = re.compile(
    r"node_modules/|node:internal|(?:site|dist)-packages/|/rustc/|\.cargo/registry|/gems/|/src/(?:runtime|testing)/"
    r"|\bat (?:java|jdk|sun|org\.(?:junit|gradle|apache\.maven)|System)\.|\d: ++<?(?:core|std)::"
)
_FURNITURE = ("##[endgroup]", "##[debug]", "[Pipeline] ", "section_start:", "section_end:")
_PARTICULARS = re.compile(
    r"""(?<!\w)(?:"[^"]*+"|'[^']*+'|`[^`]*+`)"""
    r"|(?<!\S)(?=\S*?[\d/\\])\S++"
)
_PATH = re.compile(r"(?<![\w/.-])[\w/-]++\.[a-z]{1,5}\b")


def kind_of(line: str, *, guess: bool) -> str | None:
    """Without `guess`, only a line that surely states a failure is a clue."""
    fact = failure_lines.fact_of(line)
    kind = fact.kind if fact else None
    if not guess or kind in (MARKER, CRASH, TEST, VERDICT):
        return kind
    line = prefixes.without_runner(line)
    own = prefixes.bare(line)
    if not kind and _PASSED.match(own):
        return None
    if _CRASH.search(line):
        return CRASH
    if kind == ERROR:
        return kind
    if _VERDICT.search(own):
        return VERDICT
    if _TEST.match(own):
        return TEST
    if _ERROR.search(own):
        return ERROR
    if kind or _LOGGED.search(line) or _BAD_STATE.search(line):
        return LOGGED
    if BAD_EXIT.search(line):
        return EXIT
    return TROUBLE if _TROUBLE.search(line) or _NUMBERED.match(own) else None


def wording_of(line: str) -> str:
    """What is left of a line without its names and numbers."""
    own = prefixes.bare(line)
    return "".join(filter(str.isalpha, _PARTICULARS.sub("", own)))[:80]


def file_in(line: str) -> str:
    return path[0] if (path := _PATH.search(prefixes.bare(line))) else ""


def worth_as_context(line: str) -> float:
    """How much a line is likely to explain a clue that stands near it; 1 is usual."""
    own = prefixes.bare(line)
    if not any(map(str.isalnum, own)) or prefixes.without_runner(line).startswith(_FURNITURE):
        return 0
    if _PASSED.match(own) or _LIBRARY_FRAME.search(own):
        return 0.25
    return 1.4 if _DETAIL.match(own) or _PLACE.search(own) else 1
