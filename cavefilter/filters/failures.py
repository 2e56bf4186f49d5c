"""The one table of what a failure looks like, in any tool's output.

    kind_of("--- FAIL: TestCart (0.01s)")          -> Kind.TEST
    kind_of("✓ reports an error")                  -> Kind.PASS
    kind_of("could not reach the mirror")          -> None
    kind_of("could not reach the mirror", POSSIBLE) -> Kind.HINT

A rule's pattern is compiled and tried only on lines that hold one of its words. Every quick search
for failures uses those same words, and most outputs never load `re` for this module.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Sequence

# How certain a rule is. The guard rejects a filter that loses a SURE line, so those must never be
# wrong. The others only rank lines, where a wrong guess costs some room.
SURE, LIKELY, POSSIBLE = range(3)


class Kind:
    CI = "ci"  # a CI system's own word that a step failed
    CRASH = "crash"
    TEST = "test"
    VERDICT = "verdict"  # counts that include failures
    ERROR = "error"
    LOGGED = "logged"
    EXIT = "exit"
    HINT = "hint"  # words that often go with a failure
    # The rest are no failures, whatever words they hold.
    RETRIED = "retried"  # a test that was run again after it failed
    PASS = "pass"  # or skipped
    STARTED = "started"
    TALLY = "tally"  # counts with no failure among them


FAILURES = (
    Kind.CI, Kind.CRASH, Kind.TEST, Kind.VERDICT, Kind.ERROR, Kind.LOGGED, Kind.EXIT, Kind.HINT,
)  # fmt: skip
# The lines that say where one test's lines end, and the next one's start.
TEST_EVENTS = (Kind.TEST, Kind.PASS, Kind.STARTED)


class Rule:
    """A pattern that has a `^` is also tried behind each prefix, such as a timestamp.

    Its groups say what must survive of a line: `test` (or `family`, a test whose cases may be
    counted), `file`, `line`, `column`, `message`, `words` (of which numbers may go) and `counts`.
    """

    __slots__ = ("_compiled", "certainty", "is_anchored", "kind", "source", "words")

    def __init__(self, kind: str, certainty: int, words: str, source: str) -> None:
        self.kind = kind
        self.certainty = certainty
        # In lower case. A line that holds none of them is not tried.
        self.words = words.split("|")
        self.source = source
        self.is_anchored = source[0] == "^" or "|^" in source
        self._compiled: re.Pattern[str] | None = None

    @property
    def pattern(self) -> re.Pattern[str]:
        if self._compiled is None:
            import re

            self._compiled = re.compile(self.source)
        return self._compiled


_TICK = r"(?:[✓✔√]|\(pass\)|ok \d)"
_PYTEST_ID = r"(?>[^\s/:]*+/)*+(?P<family>[^\s/:]++::\S++)"
_WORKER = r"(?:\[gw\d+\] \[[ \d]+%\] )?"
_FILE = r"(?<![\w.-])(?P<file>[\w-]*+\.[\w.-]++)"
POSITION = r"(?P<line>\d++):(?P<column>\d++)"
PLACE = rf"{_FILE}:{POSITION}"
LINT_RULE = r"[A-Z]{1,5}\d{3,4}\b"
_COUNTS = r"^(?=test result: |[=\s]*+(?:\d++ |Tests?:? |Found \d|✖ \d))(?P<counts>.*"
_SOME = r"(?<![\w.])[1-9]\d{0,8}"
EXIT_LABEL = (
    r"(?<![a-z])(?:rc|errno|signal|retval|exit(?:ed)?(?:[ _]with)?"
    r"|(?:exit|exited with|return)[ _]?(?:code|status))"
)
# Maven logs its stock advice as errors.
_ADVICE = (
    r"\[ERROR\](?:$| (?:(?:-> )?\[Help \d\]|To see the full stack trace |Re-run Maven using "
    r"|For more information about the errors |Please refer to dump files ))"
)
_TROUBLE = (
    "fatal|exception|traceback|assertion|killed|deadlock|timed out|timeout of|exceeded|denied"
    "|refused|rejected|cannot|can't|could not|couldn't|unable to|not found|no such|crashed"
    "|unauthorized|forbidden|reset by peer|not met|out of date|would reformat|diff in|unresolved"
    "|undefined|invalid|mismatch|conflict"
)
_BAD_EXIT = Rule(Kind.EXIT, POSSIBLE, "rc=|rc:|rc\"|errno|signal|retval|exit|return",
    rf"(?i){EXIT_LABEL}[\"=: (]{{1,4}}-?[1-9]")  # fmt: skip

# The first rule that matches decides, so a line that is marked as a pass is never a failure.
RULES = (
    Rule(Kind.RETRIED, SURE, "(retry |(attempt ",  # Vitest, Playwright, Bun
        rf"^\s*+{_TICK} *+(?:\d++ )?(?P<test>.+?)(?: \d++ms)? \((?:retry [x#]|attempt )\d++\)"),
    Rule(Kind.RETRIED, SURE, "flaky | pass [",  # nextest
        r"^ *+(?:FLAKY \d++/\d++|TRY \d++ PASS) \[.*?\] (?:\(.*?\) )?(?P<test>.+)"),
    Rule(Kind.RETRIED, SURE, " rerun", r"^(?P<test>[^\s:]++::\S.*) RERUN\b"),  # pytest
    Rule(Kind.RETRIED, SURE, " rerun", r"^\[gw\d+\] \[[ \d]+%\] RERUN (?P<test>\S.*)"),
    Rule(Kind.RETRIED, SURE, "(attempt ", r"^\s*+(?P<test>.+) \.\.\. retrying \(attempt "),  # Deno
    Rule(Kind.RETRIED, SURE, "retry error", r"^ LOGGING RETRY ERRORS  (?P<test>.+)"),  # Jest
    Rule(Kind.PASS, SURE, "✓|✔|√|ok|pass|skip|xfail|ignored",
        rf"^\s*+(?:{_TICK}|ok ++\t|PASS(?:$|:? (?!\d))|Passed \S.* \[|--- (?:PASS|SKIP)"
        rf"|(?:{_WORKER}|[^\s:]++::[^\s\[]++(?:\[.*\])? )(?:PASSED|SKIPPED|XFAIL|XPASS)\b"
        r"|\[ ++OK \]|\w++ > .* (?:PASSED|SKIPPED)$|Test [Cc]ase '.*' (?:passed|skipped) "
        r"|.*\.\.\. *+(?:ok|ignored|Passed)(?:$| ++[(\d]))"),
    Rule(Kind.PASS, SURE, " passed after |known issue",  # Swift Testing
        r"^\S ++(?:Test|Suite|Passing) (?!run with ).* (?:passed after \d|recorded a known iss)"),
    Rule(Kind.STARTED, SURE, "=== ", r"^=== (?:RUN|PAUSE|CONT|NAME) ++(?P<running>\S*)"),
    Rule(Kind.STARTED, SURE, " started|[ run  |::",
        r"^(?:\S ++(?:Test|Suite|Passing) .* started\.$|Test (?:[Cc]ase|Suite) '.*' started"
        r"|\[ RUN ++\] |[^\s:]++(?>::\w++)++(?:\[(?!.*\] \S).*\])?$)"),

    Rule(Kind.CI, SURE, "error|fail|exit status",
        r"^(?:##\[error\]|::error(?: [^:]*+)?::|##vso\[task\.logissue type=error[^\]]*+\]"
        r"|ERROR: (?=Job failed|script returned exit code)|(?=Finished: FAILURE)"
        r"|(?=Exited with code exit status [1-9]))(?P<message>.*)"),

    # As shells report a signal.
    Rule(Kind.CRASH, SURE, " fault|error|illegal instr|abort|killed|exception",
        r"^(?P<words>(?:\S+: (?:line )?\d++: ++(?:\d++ )?)?(?:Segmentation fault|Bus error"
        r"|Illegal instruction|Aborted|Abort trap|Killed|Floating point exception)(?:: \d++)?"
        r"(?: ++\(core dumped\)|$|  ).*)"),
    Rule(Kind.CRASH, SURE, "sanitizer|data race",
        r"^(?P<words>(?:==\d++== ?)?(?:ERROR|WARNING|SUMMARY): (?:\w+Sanitizer|DATA RACE).*)"),
    Rule(Kind.CRASH, SURE, "of memory", r"^(?P<words>(?:Memory cgroup o|O)ut of memory: Kill.*)"),
    Rule(Kind.CRASH, SURE, "fatal|exception",
        r"^(?P<words>(?:fatal (?:runtime )?error: |Fatal Python error: |FATAL ERROR: "
        r'|Exception in thread "|Unhandled exception\. ).*)'),
    Rule(Kind.CRASH, SURE, "terminate called|*** |free()|double free|' failed",
        r"^(?P<words>(?:terminate called |\*\*\* stack smashing |free\(\): |double free or "
        r"|\S++ \S++ .*Assertion [`'].*' failed).*)"),

    Rule(Kind.TEST, SURE, "--- fail", r"^\s*+--- FAIL: (?P<family>\S+)"),  # Go
    Rule(Kind.TEST, SURE, "fail\t", r"^\s*+FAIL\t(?P<test>\S+)"),
    Rule(Kind.TEST, SURE, "failed|error ",  # pytest
        rf"^\s*+{_WORKER}(?:FAILED|ERROR|SUBFAILED[\[(].*?) {_PYTEST_ID}"),
    Rule(Kind.TEST, SURE, " failed| error",
        rf"^\s*+{_PYTEST_ID} (?:FAILED|ERROR)(?:$| ++[\[(])"),
    Rule(Kind.TEST, SURE, "fail: |error: ", r"^\s*+(?:FAIL|ERROR): (?P<test>\w+) \("),  # unittest
    Rule(Kind.TEST, SURE, "... failed", r"^\s*+test (?P<test>\S+) \.\.\. FAILED"),  # Rust
    Rule(Kind.TEST, SURE, "fail [",  # nextest
        r"^\s*+FAIL \[[ \d.]++s\] (?:\([ \d/─]++\) )?(?P<test>.+)"),
    Rule(Kind.TEST, SURE, "not ok ", r"^\s*+not ok \d++ (?:- )?(?P<test>[^#]++)$"),  # TAP
    Rule(Kind.TEST, SURE, "(fail) ", r"^\s*+\(fail\) (?P<test>.+)"),  # Bun
    Rule(Kind.TEST, SURE, ": failed", r"^\s*+(?P<test>[^\s:]++): FAILED\b"),  # sha256sum
    Rule(Kind.TEST, SURE, "... failed", r"^\s*+(?P<test>.+) \.\.\. FAILED \((?:due to|\d)"),  # Deno
    Rule(Kind.TEST, SURE, "failed ", r"^\s*+Failed (?P<family>\w+\.\S+)"),  # .NET
    Rule(Kind.TEST, SURE, "fail ", r"^\s*+FAIL ++\S++ > (?P<test>.+)"),  # Vitest
    Rule(Kind.TEST, SURE, "●", r"^(?:  (?!● Console$)|\s*+(?=.* › ))● (?P<test>.+)"),  # Jest
    Rule(Kind.TEST, SURE, " an issue",  # Swift Testing
        rf"^\S ++Test (?P<test>.+?) recorded an issue.*? at {PLACE}: (?P<message>.*)"),
    Rule(Kind.VERDICT, SURE, " failed after ",
        r"^\S ++Test run with (?P<test>\d++ tests?) .*?failed after \d"),
    Rule(Kind.TEST, SURE, " failed after ",
        r"^\S ++(?:Test|Suite) (?P<test>.+?)(?: with \d++ test cases?)? failed after \d"),
    Rule(Kind.TEST, SURE, "✕|×|✖|✘",
        r"^\s*+(?:[✕×]|✖(?! \d+ problem)|✘(?! (?:Test|Suite) .* known issue)(?: ++\d++)?) "
        r"(?P<test>.+)"),
    Rule(Kind.TEST, SURE, "rspec ", r"^\s*+rspec \S+ # (?P<test>.+)"),
    Rule(Kind.TEST, SURE, "(failed)", r"^\s*+\d+ - (?P<test>\S+) \(Failed\)"),  # CTest
    Rule(Kind.TEST, SURE, " failed", r"^\s*+(?P<test>\w+ > .+) FAILED$"),  # Gradle

    Rule(Kind.ERROR, SURE, " error",  # compilers
        _FILE + r"[:(](?P<line>\d++)(?:[:,](?P<column>\d++))?[\d:,)]*+ (?:- )?(?:fatal )?error\b"
        r"(?:.*?: )?(?P<message>.*)"),
    # Go's tools and Python's linters give no severity.
    Rule(Kind.ERROR, SURE, ".go:", rf"{_FILE}(?<=\.go):{POSITION}: (?P<message>\S.*)"),
    Rule(Kind.ERROR, SURE, ".py:|.pyi:", rf"{PLACE}: (?P<message>{LINT_RULE}.*)"),
    Rule(Kind.ERROR, SURE, " error",  # ESLint
        rf"^ *+{POSITION} ++(?:error|Error:) (?P<message>.*)"),
    Rule(Kind.ERROR, SURE, "panicked at ", rf" panicked at .*?{PLACE}:?$"),
    Rule(Kind.ERROR, SURE, "error|fatal|panic|err!|conflict (|exception",
        r"^(?:error(?:\[\w+\])?|fatal|panic|npm (?:ERR!|error)|CONFLICT \([\w/ ]+\)"
        r"|(?:E ++| ++(?=\|))?(?:\| )?(?>\w++\.)*+\w*(?:Error|Exception(?:Group)?)): "
        r"(?P<message>.+)"),
    Rule(Kind.ERROR, SURE, " assert ", r"^E {1,12}(?P<message>assert .+)"),
    Rule(Kind.ERROR, SURE, "rejected", r"^ ! \[(?P<message>(?:remote )?rejected.+)"),
    Rule(Kind.ERROR, SURE, "*** ", r"^g?make(?:\[\d+\])?: \*\*\* (?P<message>.+)"),

    # A tick behind a logger's prefix.
    Rule(Kind.PASS, LIKELY, "✓|✔|✅", r"^(?!.*[✗✘✕✖❌])(?:.*?\s)?[✓✔✅]"),
    # Go does not tell a failed check from a log line, so its test's result decides, not its words.
    Rule(Kind.HINT, POSSIBLE, ".go:", r"^\s++(?P<file>[\w.-]++)(?<=_test\.go):(?P<line>\d++): "),
    Rule(Kind.PASS, LIKELY, "ok", r"^ok$"),  # unittest, after what the test printed
    Rule(Kind.CRASH, LIKELY, " fault|segfault|core dumped|of memory|no space|killed"
        "|outofmemoryerror|outofmemoryexception",
        r"(?i)segmentation fault|\bsegfault at|core dumped|out of memory|outofmemory"
        r"|no space left on device|oom-?killed|signal: killed|killed (?:by |with )?signal"),
    Rule(Kind.CRASH, POSSIBLE, "signal|sigsegv|sigabrt|sigkill|sigbus|sigill|oom-kill|oomkill"
        "|cannot|overflowed|backoff|exceeded|exit|rc=|rc:",
        r"(?i)\bsig(?:segv|abrt|kill|bus|ill)\b|oom-?kill|cannot allocate memory|signal: aborted"
        r"|terminated (?:by|with) signal|overflowed its stack|crashloopbackoff"
        r"|exceeded the maximum execution time"
        r"|\b(?:rc|exit(?:ed with)?[ _]?(?:code|status))[=: ]{1,2}13[479]\b"),
    # An indented `test result:` is nextest quoting the harness of one test.
    Rule(Kind.VERDICT, SURE, " fail| error",
        rf"{_COUNTS}{_SOME} (?:failed|errors?|failures?)\b.*)"),
    Rule(Kind.VERDICT, LIKELY, "fail|error|offense",
        r"(?i)(?<![\w.:-])[1-9]\d{0,8} (?:\w++ )?(?:failed|failing|failures?|errors?|offenses?)\b"
        r"(?=$|[,.;)]| in | generated| detected| out of| \|)"
        r"|\b(?:failures|failed|errors)(?:: ++|=)[1-9]|\bbuild fail(?:ed|ure)\b|^# fail ++[1-9]"),
    Rule(Kind.TEST, LIKELY, "***",  # CTest
        r"Test ++#\d++: (?P<test>\S++) \.*+\*\*\*(?!Skipped|Not Run \(Disabled)"),
    Rule(Kind.TEST, LIKELY, "fail|error|❌|✗|⨯",
        r"^\s*+(?![\w-]++\.go:)(?:\d++\) (?:Failure|Error):"
        r"|(?:FAIL(?:ED)?:?|\[ *+FAIL(?:ED)? *+\]|[❌✗⨯]) *+\S"
        r"|Test [Cc]ase '.*' failed "
        r"|.*(?:<<< (?:FAILURE|ERROR)!|\.\.\. ?(?:FAIL|ERROR)|\.\.\.Failed$"
        r"|\sFAILED\b))"),
    Rule(Kind.TEST, POSSIBLE, "timeout [|** (| [e]",  # nextest, Elixir, Dart
        r"^\s*+(?:TIMEOUT \[|\*\* \(\w++\) |.* \[E\]$)"),
    Rule(Kind.ERROR, LIKELY, "error|fatal|exception|fehler|erreur|错误|エラー|ошибка",
        r"(?<![\w/.[-])(?:(?i:error|fatal|fehler|erreur\s?|错误|エラー|ошибка)"
        r"(?: ?\[[\w-]++\]| [A-Z]++\d++| at [^:]++)?[:：]|npm error "
        r"|(?>\w++(?:\.|::))*+[A-Z]\w*(?:Error|Exception)(?:: |\)?$| \[\w++\]: ))|^\s*+error "),
    Rule(Kind.ERROR, LIKELY, ": failure|#test",  # GoogleTest, Minitest
        rf"{_FILE}:(?P<line>\d++)(?:: Failure|\]:)$"),
    Rule(Kind.ERROR, POSSIBLE, "err_|err!|undefined ref|went wrong",
        r"(?<![\w/.[-])(?:ERR_[A-Z_]{4}|undefined reference to|What went wrong:|npm ERR! )"),
    Rule(Kind.ERROR, POSSIBLE, "e   ", r"^E {3,}+[A-Za-z][\w.]*+: "),  # pytest, for any exception
    Rule(Kind.ERROR, POSSIBLE, "e: ", r"^\s*+[Ee]: "),  # apt, Kotlin

    Rule(Kind.LOGGED, SURE, "error|fatal|critical",
        rf"^(?!{_ADVICE})(?:[\d\[][-\d\[\]/:.,+TZ ]{{0,40}})?"
        r"\b(?:ERROR|FATAL|CRITICAL)\b(?P<words>.*)"),
    Rule(Kind.LOGGED, LIKELY, "error|fatal|critical|panic",
        r"""(?<![\w/.-])(?:ERROR|FATAL|CRITICAL|PANIC)\b|^[EF]\d{4} \d\d:"""
        r"""|(?i:(?:level|severity)"?[=:] ?"?|\[)(?i:error|fatal|crit)"""),
    Rule(Kind.LOGGED, POSSIBLE, "severe|[crit|.go:", r"\bSEVERE\b|\[crit|^[EF]\d{4} \d\d:"),
    # What a health check or a server says of something that is out of service.
    Rule(Kind.LOGGED, POSSIBLE,
        'down|unhealthy|degraded|offline|unreachable|notready|" 50|status=50|status: 50'
        '|status":50|status": 50|status":"50|status": "50',
        r"(?<![\w/.-])(?:DOWN|UNHEALTHY|DEGRADED|OFFLINE|UNREACHABLE|NotReady)(?![\w/=-]|\.\w)"
        r"""|(?i:\b(?:status|state|health)"?[=:] ?"?"""
        r"""(?:down|unhealthy|degraded|offline|50[0-4])\b)|HTTP/\d(?:\.\d)?" 50[0-4]\b"""),

    # A run may add up the passing suites that Rust reports one by one.
    Rule(Kind.TALLY, SURE, " passed", rf"^(?!test result){_COUNTS}{_SOME} passed\b.*)"),
    _BAD_EXIT,
    Rule(Kind.HINT, POSSIBLE, f"{_TROUBLE}|error|fail|panic|abort|unhandled|econn|vulnerabilit",
        rf"(?i)(?<![\w/.=-])(?<!\b0 )(?<!\bno )(?:{_TROUBLE}|errors?|fail(?:s|ed|ure|ing)?"
        r"|panic(?:ked)?|abort(?:ed|ing)|unhandled\w*+|econn[a-z]++|vulnerabilit(?:y|ies))"
        r"(?![\w/=-]|\.\w|\"?: ++(?:0|false|null)\b)"),
    Rule(Kind.HINT, POSSIBLE, "warning: |[warn]|.py:|.rb:|.go:",
        r"(?i)\bwarning: |\[warn\]|\.[a-z]{1,5}:\d++:\d++: "),
    # As Mocha, PHPUnit, ExUnit, RSpec and Playwright head each failure.
    Rule(Kind.HINT, POSSIBLE, "|".join(f"{digit}) " for digit in range(10)), r"^\s*+\d++\) \S"),
)  # fmt: skip

# Looser than any rule: these also match within a name, such as a JSON key.
_MENTION = Rule(Kind.HINT, POSSIBLE, "",
    r"(?i)error|exception|(?<![a-z])(?:fail|fatal|panic|crit(?:ical)?\b|err\b|emerg|severe|crash"
    r"|denied|refused|timed?[ _]?out|abort|unhealthy|traceback|segfault|killed|cannot|unable to)"
)  # fmt: skip
# A server's error, or the level of klog or zerolog.
_BAD_STATUS = Rule(Kind.LOGGED, POSSIBLE, "",
    r'(?:" |status[=: ]+|status_code=| /\S*+ )5\d\d\b|^[EF]\d{4} |\bFTL\b'
)  # fmt: skip
_COMPARISON = Rule(Kind.HINT, POSSIBLE, "",
    r"(?i)assert|expect|mismatch|differ|\b(?:want|got|received|actual|left:|right:)"
    r"|^(?:E )?\s*+[-+?] "
)  # fmt: skip
_LONGEST_LINE = 600
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"000000000")
_indexes: dict[tuple[int, tuple[str, ...]], list[tuple[str, Rule]]] = {}
_searches: dict[tuple[int, tuple[str, ...]], list[str]] = {}


def _index(certainty: int, kinds: tuple[str, ...]) -> list[tuple[str, Rule]]:
    """Return each word with its rule, in the order of the table. No kinds means all."""
    if (certainty, kinds) not in _indexes:
        rules = (r for r in RULES if r.certainty <= certainty and (r.kind in kinds or not kinds))
        _indexes[certainty, kinds] = [(word, rule) for rule in rules for word in rule.words]
    return _indexes[certainty, kinds]


def search_words(certainty: int, kinds: tuple[str, ...] = FAILURES) -> list[str]:
    """Return words, in lower case, of which every such line holds one."""
    if (certainty, kinds) not in _searches:
        words = _searches[certainty, kinds] = []
        # A search for `fail` also finds `failed`, so only the first is needed.
        for word, _ in sorted(_index(certainty, kinds), key=lambda pair: len(pair[0])):
            if not any(map(word.__contains__, words)):
                words.append(word)
    return _searches[certainty, kinds]


def worth_matching(lines: Sequence[str], words: Sequence[str]) -> list[str]:
    """Return the lines that hold one of `words`, which come from `search_words`."""
    lowered = [line[:_LONGEST_LINE].lower() for line in lines]
    text = "\n".join(lowered)
    present = [word for word in words if word in text]
    # Every hit of a search holds a word such as `.py:`, but its rules also need a column.
    suffixes = [word for word in present if word[0] == "."]
    present = [word for word in present if word[0] != "."]
    rows = {at for word in present for at, line in enumerate(lowered) if word in line}
    if suffixes and _has_column(text):
        rows.update(at for at, line in enumerate(lowered) if _has_column(line))
    return [lines[at] for at in sorted(rows)]


def _has_column(text: str) -> bool:
    masked = text.encode(errors="replace").translate(_DIGITS_AS_ZERO)
    return b"0:0: " in masked or b"0:00: " in masked or b"0:000: " in masked


def match(
    line: str, certainty: int = SURE, kinds: tuple[str, ...] = ()
) -> tuple[Rule, re.Match[str]] | None:
    """Return the first rule that is at least this certain and matches `line`, with its match."""
    from cavefilter.filters.prefixes import layers

    line = line[:_LONGEST_LINE].rpartition(" ")[0] if len(line) > _LONGEST_LINE else line.rstrip()
    forms = list(layers(line))
    lowered = forms[0].lower()
    tried = None
    for word, rule in _index(certainty, kinds):
        if word in lowered and rule is not tried:
            tried = rule
            # The barest form first, so that a prefix does not become part of a name.
            for form in forms[::-1] if rule.is_anchored else forms[:1]:
                if found := rule.pattern.search(form):
                    return rule, found
    return None


def kind_of(line: str, certainty: int = SURE) -> str | None:
    return found[0].kind if (found := match(line, certainty)) else None


def is_failure(line: str, certainty: int = SURE) -> bool:
    has_word = any(map(line[:_LONGEST_LINE].lower().__contains__, search_words(certainty)))
    return has_word and kind_of(line, certainty) in FAILURES


def mentions_failure(text: str) -> bool:
    """Say whether a word of failure stands anywhere in `text`, which may be a key or a label."""
    return _MENTION.pattern.search(text) is not None


def has_bad_exit(text: str) -> bool:
    """Say whether `text` reports a status other than 0, as in `rc=137` or `exit code: 2`."""
    return _BAD_EXIT.pattern.search(text) is not None


def has_bad_status(line: str) -> bool:
    """Say whether a log record reports a failure by a code alone, such as HTTP's 503."""
    return _BAD_STATUS.pattern.search(line) is not None


def may_explain(line: str) -> bool:
    """Say whether a line of a failed test names an error or compares values."""
    return mentions_failure(line[:300]) or _COMPARISON.pattern.search(line[:300]) is not None
