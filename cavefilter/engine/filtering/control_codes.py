"""Decides what escapes and carriage returns mean, in an output that has some.

Where they are values that a failed test compares, they become ␛ and ␍. Spelled with a backslash,
they could not be told from a value that has one. Elsewhere, a carriage return redraws a progress
line or ends a record of a file.
"""

from __future__ import annotations

import re
from itertools import groupby

from cavefilter.filters import failures
from cavefilter.filters.base import left_out

_ESCAPE = re.compile(r"\x1b\[[0-?]{0,64}[ -/]{0,4}[@-~]")
# What stands before a value.
_LABEL = re.compile(
    r"(?:E(?= ) *+|\s*+)(?:[-+](?= )|(?:expected|received|actual|but was|left|right|got|want)"
    r"(?: \w++)?\s*+:)\s*+",
    re.IGNORECASE,
)
# Where these are plain, the runner has added no colour to the line.
_BARE_MESSAGE = re.compile(r"E  |\s*+[\w.-]++(?<=_test\.go):\d++: ")
_MESSAGE = re.compile(
    rf"{_BARE_MESSAGE.pattern}|\s*+(?:thread '.{{0,200}}panicked at |Failure/Error:|assertion `"
    r"|[\w.]*+(?:(?<=Error)|(?<=Exception))(?:: | \[)|error: |Assert\.\w++\(\) Failure)"
)
_COMPARISON = re.compile(r".{0,200}?\b(?:assert|[Ee]xpected|want):? ")
# A runner that colours anything colours its verdicts, or the legend of its diffs.
_PAINTED = re.compile(
    r"\x1b\[[\d;]{1,20}+m *+(?:\d++ )?(?:FAIL|PASS|Failed|failed|passed|error|examples?\b"
    r"|- Expected|E  |[●✕✖×✘✗✓])"
)
_LONGEST_MESSAGE = 40  # lines
_NEIGHBOURS = 4

# What no record holds: a drawn bar, a spinner, a time that is not known yet, Git's counters.
_METER = re.compile(
    r"[█▉▊▋▌▍▎▏░▒▓━╸╺\u2800-\u28ff]|\[[=#]++>? *+\]|\[[=#]*+> *+\]|\[#++[.-]++\]|#{10}|\d%\||--:--"
    r"|: ++\d++% \(\d++/\d++\)|^\(Reading database \.\.\. |^ *+[|/\\-] *+$"
)
_NUMBER = re.compile(r"\d++(?:\.\d++)?")
_DRAWING = re.compile(r"[\d\s.=#>\u2500-\u259f\u2800-\u28ff-]++")
# About what a cut must save to be worth its risk.
_FEWEST_CHARS_TO_CUT = 400


def with_visible_values(text: str) -> str:
    """For text that holds an escape or a carriage return, before either is cleaned away."""
    if "diff --git " in text:
        return text
    # Where most lines end in CRLF, that is the tool's own.
    ending = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
    if "\x1b" not in text and "\r" not in text.replace(ending, ""):
        return text
    lines = text.split(ending)
    plain = [_ESCAPE.sub("", line) if "\x1b" in line else line for line in lines]
    rows = _in_messages(plain)
    if not (rows and any(map(_shows_a_failed_check, plain))):
        return text
    # No value stands before the end of its label, so an escape there is the tool's own.
    labels = ((at, _LABEL.match(plain[at])) for at in rows if not _BARE_MESSAGE.match(lines[at]))
    is_coloured = _PAINTED.search(text) or any(
        label and "\x1b" in lines[at][: len(label[0].rstrip())] for at, label in labels
    )
    for at in rows:
        if "\x1b" in lines[at] and (not is_coloured or _BARE_MESSAGE.match(lines[at])):
            lines[at] = lines[at].replace("\x1b", "␛")
        elif "\x1b" in lines[at]:
            _part_twins(lines, plain, at)
        lines[at] = lines[at].replace("\r", "␍")
    return ending.join(lines)


def _shows_a_failed_check(line: str) -> bool:
    if line.startswith("E  ") or "ssertion" in line or "Failure/Error" in line:
        return True
    return failures.match(line, failures.LIKELY, (failures.Kind.TEST,)) is not None


def _in_messages(plain: list[str]) -> list[int]:
    """A value may go on over several lines, up to a blank one or a rule."""
    rows = []
    left = 0
    for at, line in enumerate(plain):
        if not line or line.startswith(("---", "===", "___")):
            left = 0
        elif _MESSAGE.match(line):
            left = _LONGEST_MESSAGE
        elif (label := _LABEL.match(line)) and not left:
            left = _LONGEST_MESSAGE if ":" in label[0] or label[0].startswith(" ") else 1
        elif not left and _COMPARISON.match(line):
            left = 1
        if left:
            rows.append(at)
            left -= 1
    return rows


def _part_twins(lines: list[str], plain: list[str], at: int) -> None:
    """Among the runner's own colours, escapes are kept only where two values look equal."""
    own = _LABEL.match(plain[at])
    rows = range(max(at - _NEIGHBOURS, 0), min(at + _NEIGHBOURS + 1, len(lines)))
    for row in rows if own else ():
        other = _LABEL.match(plain[row])
        if not (own and other) or own[0].split() == other[0].split():
            continue
        values = _value(lines[at], own.end()), _value(lines[row], other.end())
        if plain[at][own.end() :] == plain[row][other.end() :] and values[0] != values[1]:
            lines[at] = own[0] + values[0].replace("\x1b", "␛")
            lines[row] = other[0] + values[1].replace("\x1b", "␛")
            return


def _value(line: str, label_length: int) -> str:
    """What follows the label, with its escapes."""
    at = 0
    for _ in range(label_length):
        while escape := _ESCAPE.match(line, at):
            at = escape.end()
        at += 1
    return line[at:].replace("␛", "\x1b")


def without_redraws(lines: list[str], may_cut: bool) -> tuple[list[str], bool]:
    """Each state of a line becomes a line, unless it is progress. Also says whether any was cut."""
    result: list[str] = []
    is_cut = False
    for line in lines:
        if "\r" not in line[:-1]:
            result.append(line)
            continue
        *earlier, last = [state for state in line.split("\r") if state.strip()] or [""]
        states = [state for state in earlier if not _METER.search(state) or _is_news(state)]
        for _, alike in groupby((*states, last), key=lambda state: _DRAWING.sub("", state)):
            run = list(alike)
            if may_cut and sum(map(len, run[1:-1])) >= _FEWEST_CHARS_TO_CUT and _counts_up(run):
                run[1:-1] = [left_out(f"{len(run) - 2} redraws or records ending in \\r")]
                is_cut = True
            result += run
    return result, is_cut


def _is_news(state: str) -> bool:
    return failures.mentions_failure(state) or "warn" in state.lower()


def _counts_up(states: list[str]) -> bool:
    """Whether they may be progress: a share or a count that only grows, and no news."""
    first = states[0]
    # Fields make it a file's record, and a label with a value may be an outcome.
    if _is_news(first) or any(mark in first.replace(", ", "") for mark in ",;\t"):
        return False
    if re.search(r"(?i)[a-z]=|\b(?:exit|code|status|rc)\b", first) or not re.search(
        r"[^\W\d]|%", first
    ):
        return False
    columns = zip(*(map(float, _NUMBER.findall(state)) for state in states), strict=False)
    return any(column[0] < column[-1] and list(column) == sorted(column) for column in columns)
