"""Recognises the lines of a log, and counts the common kinds.

Rare events, failures and oddities stay, in order:

    09:00:00 INFO polled     ->  09:00:00 INFO polled [+4 more until 09:00:04]
    09:00:01 INFO polled         09:00:05 ERROR no queue
    09:00:02 INFO polled         [4 repeated or similar lines left out]
    09:00:03 INFO polled
    09:00:04 INFO polled
    09:00:05 ERROR no queue
"""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from cavefilter.filters import similar
from cavefilter.filters.base import Output, Span, left_out
from cavefilter.filters.content.text import abbreviated, protected
from cavefilter.filters.failures import has_bad_exit, has_bad_status, mentions_failure
from cavefilter.filters.outliers import MOST_NAMED, outliers, spread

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
_WORDS = re.compile(r"(?<!\S)(?=\S*?[A-Za-z]{2})\S++ ++\S")
# A line must not stand for one under another heading, which may be from another file or run.
_SECTION_STARTS = ("```", "==", "--", "##")
_HEAD = 120
_LONGEST_LINE = 4000
_MOST_FOLLOWERS = 80

_PADDED_LEVEL = re.compile(r"^(\]?) ++([A-Z]{3,8}) ++")
# A path, an address or a file's name, perhaps after a key. No outcome is spelled like that.
_NAME = re.compile(
    r"""(\w++=)?["']?(?:[\w\0.~-]*+[/@][\w\0./@%~-]{2,}+|[\w\0-]++\.[a-z]{1,5})["']?[,:]?"""
)
_END = 5
_FEWEST_ALIKE = 6
# From this many on, failures that differ only in numbers share a line, which lists the numbers.
_FLOOD = 40
_MOST_EXAMPLES = 4
_FEWEST_NAMES = 20
# A pause this many times the usual one starts a new stretch of a kind.
_PAUSE = 12
_SHORTEST_PREFIX = 10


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
        text = self.message
        return mentions_failure(text) or has_bad_exit(text) or has_bad_status(self.line)


def compact(output: Output, fewest_records: int) -> list[Span]:
    spans = (_grouped(run, output) for run in _runs(output, fewest_records))
    return [span for span in spans if span]


def _runs(output: Output, fewest: int) -> Iterator[list[Record]]:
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
    return asks_for_logs or output.ran_any("journalctl", "dmesg") or output.names_file(".log")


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


def _grouped(records: list[Record], output: Output) -> Span | None:
    start, end = records[0].at, records[-1].at + 1
    original = output.lines[start:end]
    plan = _Plan(records)
    if output.may_cut:
        room = int(output.max_size)
        plan.fold(_same(records), room)
        if not output.fits([records[at].line for at in plan.shown()]):
            plan = _Plan(records)
            plan.fold(_alike(records), room)
        # Every line in its place is worth more than a small saving.
        if len(plan.hidden) * 5 < len(records):
            plan = _Plan(records)
    lines = _written(records, plan)
    return Span(start, end, lines, cut=bool(plan.hidden)) if lines != original else None


class _Plan:
    """Which records are left out, and what those that stand for them say about that."""

    def __init__(self, records: list[Record]) -> None:
        self._records = records
        self.hidden: set[int] = set()
        self.notes: dict[int, str] = {}

    def shown(self) -> list[int]:
        return [at for at in range(len(self._records)) if at not in self.hidden]

    def fold(self, kinds: list[list[int]], room: int) -> None:
        records = self._records
        one_of_each = sum(len(records[kind[0]].line) for kind in kinds)
        examples = max(1, min(_MOST_EXAMPLES, room // (3 * one_of_each)))
        spare = room // 2
        parts = [pair for kind in kinds for pair in _by_followers(records, kind)]
        for kind, count in sorted(parts, key=lambda pair: len(pair[0])):
            first = records[kind[0]]
            varies = any(records[at].message != first.message for at in kind)
            is_rare = len(kind) <= similar.RARE * len(records)
            size = sum(len(records[at].line) + sum(map(len, records[at].followers)) for at in kind)
            is_failure = varies and first.is_failure()
            if len(kind) < (_FLOOD if is_failure else _FEWEST_ALIKE) or (is_rare and size <= spare):
                spare -= size if len(kind) >= _FEWEST_ALIKE else 0
                self._fold_neighbours(kind)
                continue
            keep = set(_unusual(records, kind)) if varies else set()
            keep.update(spread(kind, examples) if varies and not is_failure else ())
            stretches = _stretches(kind)
            for stretch in stretches:
                # With both ends of each stretch in place, the last state is true.
                hidden = [at for at in stretch[1:-1] if at not in keep]
                total = count if stretch is stretches[0] else 0
                names = varies and (is_failure or is_rare) and len(kind) <= MOST_NAMED
                self._hide(stretch[0], hidden, total, names)

    def _fold_neighbours(self, kind: list[int]) -> None:
        """One message several times running, which changes no order."""
        records = self._records
        runs = groupby(enumerate(kind), lambda pair: (pair[1] - pair[0], records[pair[1]].message))
        for _, run in runs:
            first, *others = (at for _, at in run)
            self._hide(first, others, 0, names=False)

    def _hide(self, first: int, hidden: list[int], total: int, names: bool) -> None:
        records = self._records
        end = len(records) - min(_END, len(records) // 5)
        hidden = [at for at in hidden if at < end]
        if not hidden:
            return
        record, others = records[first], [records[at] for at in hidden]
        same = all(other.message == record.message for other in others)
        last = others[-1]
        when = last.clock if last.date == record.date else last.date + last.clock
        note = f"+{len(others)} {'more' if same else 'similar'}"
        note += f" until {when}" if when else ""
        note += f", {total} in all" if total else ""
        note += _differences(record, others) if names and not same else ""
        self.hidden.update(hidden)
        self.notes[first] = f" [{note}]"


def _by_followers(records: list[Record], kind: list[int]) -> list[tuple[list[int], int]]:
    """A trace stands only for the same trace. The largest part carries the count of the kind."""
    parts: dict[tuple[str, ...], list[int]] = {}
    for at in kind:
        record = records[at]
        key = (record.message, *record.followers) if record.followers else ()
        parts.setdefault(key, []).append(at)
    largest = max(parts.values(), key=len)
    return [(part, len(kind) if part is largest else 0) for part in parts.values()]


def _stretches(kind: list[int]) -> list[list[int]]:
    """Parts a kind where it pauses, as `up` does while a service is down."""
    gaps = [after - before for before, after in pairwise(kind)]
    longest = _PAUSE * sorted(gaps)[len(gaps) // 2]
    starts = [0, *(at + 1 for at, gap in enumerate(gaps) if gap > longest), len(kind)]
    return [kind[start:end] for start, end in pairwise(starts)]


def _same(records: list[Record]) -> list[list[int]]:
    """Kinds of records that differ in nothing but their time."""
    return similar.split_by(range(len(records)), lambda at: records[at].message)


def _alike(records: list[Record]) -> list[list[int]]:
    """Kinds of records that differ only in quantities, ids or a path, and so in no outcome."""
    texts = {at: record.message for at, record in enumerate(records)}
    failures = {at: texts[at] for at, record in enumerate(records) if record.is_failure()}
    others = similar.split_by(
        (at for at in texts if at not in failures), lambda at: similar.template(texts[at])
    )
    merged = _merged({similar.template(texts[kind[0]]): kind for kind in others}, texts)
    kinds = [kind for members in merged for kind in similar.by_outcome(members, texts)]
    return kinds + similar.groups(failures)


def _merged(groups: dict[str, list[int]], texts: dict[int, str]) -> list[list[int]]:
    """Joins templates that differ in a path with many values, which is taken out of `texts`."""
    families: dict[tuple[int, str], list[str]] = {}
    for template in groups:
        words = template.split()
        for at in range(2, len(words)) if 4 <= len(words) <= 40 else ():
            if name := _NAME.fullmatch(words[at]):
                around = " ".join([*words[:at], name[1] or "", *words[at + 1 :]])
                families.setdefault((at, around), []).append(template)
    merged = []
    for (place, _), family in sorted(families.items(), key=lambda item: -len(item[1])):
        free = [template for template in family if template in groups]
        if len(free) >= _FEWEST_NAMES:
            merged.append(sorted(at for template in free for at in groups.pop(template)))
            for at in merged[-1]:
                words = texts[at].split()
                texts[at] = " ".join([*words[:place], "/", *words[place + 1 :]])
    return [*merged, *groups.values()]


def _unusual(records: list[Record], members: list[int]) -> list[int]:
    places: dict[int, dict[int, str]] = {}
    for at in members:
        for place, value in enumerate(reversed(similar.variables(records[at].message))):
            places.setdefault(place, {})[at] = value
    return [at for values in places.values() for at in outliers(values)]


def _written(records: list[Record], plan: _Plan) -> list[str]:
    shown = plan.shown()
    shared = _shared_start(records) if len(shown) >= _FEWEST_ALIKE else ""
    lines: list[str] = []
    fixed: list[bool] = []
    for at in shown:
        record = records[at]
        lines += [_unpadded(record, shared) + plan.notes.get(at, ""), *record.followers]
        fixed += [False, *protected(record.followers)]
    heading = [f"[before each time: {' '.join(shared.split())}]"] if shared else []
    count = sum(1 + len(records[at].followers) for at in plan.hidden)
    marker = [left_out(f"{count} repeated or similar lines")] if count else []
    return heading + abbreviated(lines, fixed, phrases=False) + marker


def _differences(first: Record, others: list[Record]) -> str:
    """What each of the others has in place of the first one's numbers, ids or path."""
    records = (first, *others)
    is_one_template = len({similar.template(record.message) for record in records}) == 1
    parts = similar.variables if is_one_template else str.split
    own, *rows = (parts(record.message) for record in records)
    places = [at for at, value in enumerate(own) if any(row[at] != value for row in rows)]
    if not first.is_failure() or len(rows) * len(places) > MOST_NAMED:
        places = [_telling_place([own, *rows])]
    values = dict.fromkeys(" ".join(row[at] for at in places) for row in rows)
    return f"; for {' '.join(own[at] for at in places)} read {', '.join(values)}"


def _shared_start(records: list[Record]) -> str:
    """The whole words that stand before the clock in every record: a date, a process id."""
    starts = {record.lead + record.date for record in records if record.clock}
    shared = min(starts, key=len, default="")
    while not all(start.endswith(shared) for start in starts):
        shared = shared[1:]
    if starts != {shared} and not all(f" {start}".endswith(f" {shared}") for start in starts):
        shared = shared[next((at for at, mark in enumerate(shared) if mark in " ["), len(shared)) :]
    # A bracket or quote that closes after the clock stays with it.
    for opener, closer in ("[]", '"\0'):
        if shared.rfind(opener) > shared.rfind(closer):
            shared = shared.rpartition(opener)[2]
    return shared.lstrip() if len(shared.strip()) >= _SHORTEST_PREFIX else ""


def _unpadded(record: Record, shared: str) -> str:
    if not record.clock:
        return record.line
    start = record.lead + record.date
    rest = record.line[len(start) + len(record.clock) :]
    return start.removesuffix(shared) + record.clock + _PADDED_LEVEL.sub(r"\1 \2 ", rest, count=1)


def _telling_place(rows: list[list[str]]) -> int:
    """Which of the rows' values tells them apart best. There must be one."""
    columns = list(zip(*rows, strict=False))
    return max(range(len(columns)), key=lambda place: len(set(columns[place])))
