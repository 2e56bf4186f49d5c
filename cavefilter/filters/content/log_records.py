"""Recognises the lines of a log, and tells them from code, prose and rows of data."""

from __future__ import annotations

import re

from cavefilter.filters.command_line import names_file
from cavefilter.filters.content.variety import BAD_EXIT, FAILURE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from cavefilter.filters.base import Output

_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?(?: ?[AP]M|Z| ?[+-]\d\d:?\d\d| UTC)?"
_DATE = (
    r"\d{4}[-/]\d\d[-/]\d\d[T ]|\d\d?[/.]\d\d?[/.]\d{4},? |\d\d[/ -][A-Z][a-z]{2}[/ -]\d{4}[: ]"
    r"|(?:[A-Z][a-z]{2} )?[A-Z][a-z]{2} [ \d]\d |(?<=\b[IWEF])\d{4} "
)
_TIME = re.compile(rf"(?<![\d:])({_DATE})?{_CLOCK}(?![\d:])|(?<=^\[) *\d+\.\d{{6}}(?=\])")
_LEVELS = "TRACE|DEBUG|VERBOSE|INFO|LOG|NOTICE|WARN|WARNING|ERROR|SEVERE|FATAL|CRITICAL|PANIC"
_LEVEL = re.compile(
    rf"(?<![\w.,\"'/-])(?:{_LEVELS}|TRC|DBG|INF|WRN|ERR|FTL)(?![\w.,\"'(=/-])"
    rf"|(?i:(?:\[ ?|\b(?:level|lvl)=\"?|\t)(?:{_LEVELS}|crit|emerg)\b|\b(?:{_LEVELS}):)"
)
_LEADING_LEVEL = re.compile(
    rf"(?:[\w.-]++ ++\| )?\[?(?:{_LEVELS})(?:\]|:| ++(?![=:|]))(?=.*?[a-z]{{2}})|level=\w"
)
# What may stand before the time: tags in brackets, a level, a process id, a service's name.
_LEAD = re.compile(
    rf"(?>\[[^\]]{{0,40}}\]|[\w.-]++ ++\||{_LEVELS}|\d++(?::[A-Z])?|[ \[-]|(?:time|ts|t)=\"?"
    r"|level=\w++|[IWEF](?=$))*+"
)
_ACCESS = re.compile(r'(?:[\w.-]++ ++\| )?\S++ \S++ \S++ \[[^\]]{15,30}\] "[A-Z]{3,7} ')
_SYSLOG = re.compile(r" \S++ [\w./()@-]++(?:\[\d++\])?: ")
_KLOG = re.compile(r" ++\d++ [\w.-]++:\d++\] ")
_BAD_STATUS = re.compile(r'(?:" |status[=: ]+|status_code=| /\S*+ )5\d\d\b|^[EF]\d{4} |\bFTL\b')
_WORDS = re.compile(r"(?<!\S)(?=\S*?[A-Za-z]{2})\S++ ++\S")
# A line must not stand for one under another heading, which may be from another file or run.
_SECTION_STARTS = ("```", "==", "--", "##")
_HEAD = 120
_LONGEST_LINE = 4000
_MOST_FOLLOWERS = 80


class Record:
    """A line of a log, and the lines up to the next one, such as a stack trace."""

    __slots__ = ("at", "clock", "date", "followers", "lead", "line", "message")

    def __init__(self, at: int, line: str, time: re.Match[str] | None) -> None:
        self.at = at
        self.line = line
        self.lead = line[: time.start()] if time else ""
        self.date = (time[1] or "") if time else ""
        self.clock = time[0][len(self.date) :] if time else ""
        self.message = line[: time.start()] + line[time.end() :] if time else line
        self.followers: list[str] = []

    def is_failure(self) -> bool:
        message = self.message
        return bool(
            FAILURE.search(message) or BAD_EXIT.search(message) or _BAD_STATUS.search(self.line)
        )


def runs(output: Output, fewest: int) -> Iterator[list[Record]]:
    """Stretches of lines that are mostly a log's, each with at least `fewest` records."""
    expected = _is_expected(output)
    run: list[Record] = []
    for at, line in enumerate(output.lines):
        if record := _record(at, line, expected):
            run.append(record)
        elif run:
            run[-1].followers.append(line)
            if len(run[-1].followers) > _MOST_FOLLOWERS or line.startswith(_SECTION_STARTS):
                yield from _finished(run, output.lines, fewest)
                run = []
    yield from _finished(run, output.lines, fewest)


def _finished(run: list[Record], lines: list[str], fewest: int) -> Iterator[list[Record]]:
    if len(run) < fewest:
        return
    # What comes after the last record may be another command's. An example in a README is source.
    run[-1].followers = []
    before = lines[run[0].at - 1] if run[0].at else ""
    if not before.startswith("```") and not before.endswith(('"""', "'''", "`")):
        yield run


def _is_expected(output: Output) -> bool:
    asks_for_logs = any("logs" in argv[1:4] for argv in output.commands)
    return asks_for_logs or output.ran_any("journalctl", "dmesg") or names_file(output, ".log")


def _record(at: int, line: str, expected: bool) -> Record | None:
    if len(line) > _LONGEST_LINE or not line.strip():
        return None
    head = line[:_HEAD]
    time = _TIME.search(head)
    if time and _ACCESS.match(head):
        return Record(at, line, time)
    if not time or not _LEAD.fullmatch(head, 0, time.start()):
        is_test = "::" in head and head.startswith("ERROR")
        is_code = " = " in head[:24] or line.endswith((",", ";", "{"))
        is_record = _LEADING_LEVEL.match(head) and not (is_test or is_code)
        return Record(at, line, None) if is_record else None
    after = line[time.end() :]
    # A row of data starts with a time too, but has no level, and a comma or a bar comes next.
    if after.startswith((",", ";", "|")) or not _WORDS.search(after):
        return None
    known = _LEVEL.search(head) or _SYSLOG.match(after) or _KLOG.match(after)
    is_logfmt = head[: time.start()].endswith(("=", '="'))
    is_tagged = after.startswith("] ") or "/" in time[0][:5] or is_logfmt
    return Record(at, line, time) if known or expected or is_tagged else None
