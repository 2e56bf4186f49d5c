"""Finds the lines that may be failures in an output of any size, in one pass and flat memory."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import dropwhile, islice, takewhile

from cavefilter.base.files import decode
from cavefilter.engine.filtering.cleaning import clean_lines
from cavefilter.filters import failures, prefixes, similar
from cavefilter.filters.budget import ends_first
from cavefilter.filters.failures import LIKELY, POSSIBLE, SURE, Kind, Rule

Match = tuple[Rule, re.Match[str]]

# How much is kept on each side of a failure, and before the CI system's own word of one.
_AROUND_BYTES, _BEFORE_CI_ERROR_BYTES = 4_000, 12_000
# Of a longer line, this much on each side of the word that was found is read.
_REACH_BYTES = 700
_SCRIPT_BYTES = 1_000
_KEPT_OF_A_KIND = 300
_FEWEST_TO_SPLIT, _MOST_OUTCOMES = 8, 4
# How many lines are judged for one word: at first, and then in each further megabyte.
_TRIES, _TRIES_PER_MB = 6_000, 100
# A vast output is searched to its end only for the rules that are at least likely.
_FULL_SEARCH_BYTES = 16 << 20
# When a word proves too common to judge every line with it, it is sought in these forms.
_NARROW_FORMS = ("\n{}", "[{}", "{}:", " {} ", "{}ed")
# GitHub's and Azure's: these two report a failure within the step that had it.
_STEP_STARTS = (
    b"##[group]Run ",
    b"##[section]Starting: ",
    b"Z Post job cleanup.",
    b"Current runner version: ",
)
_NUMBERS_AS_ONE = bytes.maketrans(b"123456789", b"000000000")
_FILLER = b"0123456789-_/,\t"
_LINE_END = re.compile(rb"[\r\n]")
# How far a failure's message, or the start or the result of a test, is sought.
NEARBY_LINES = 12
_MESSAGE_LINES = 3
# The message stands below Rust's `panicked at a.rs:1:2:`, CTest's `***Failed` and `error: |-`.
_ANNOUNCES = re.compile(r"\d:$|\.\*\*\*[A-Z]|: \|-$")
# These only name a test or a place: `3) Cart adds`, `a.cc:7: Failure` and `test_a [a.rb:7]:`.
_HEADING = re.compile(r"^\s*+\d++\) \S|\d: Failure$|\d\]:$")
# A label such as `Error Message:` says nothing yet, and nor do the fields that open TAP's YAML.
_NO_MESSAGE = re.compile(r":(?: \|-)?$|^ ++(?:duration_ms|type|location|failureType|operator): ")
_SKIPPED = re.compile("SKIP|[Ss]kipped|ignored|XFAIL")
_PATH = re.compile(r"(?<![\w/.-])[\w/-]++(?>\.[a-z]{1,5}\b)++")
_PLACE_OR_TIME = re.compile(rf"{_PATH.pattern}(?>[:(,]\d++)*+|(?<![\d.])[\d.]++ ?[µm]?s(?:ec)?\b")
_ALL_WORDS = failures.search_words(POSSIBLE, (*failures.FAILURES, Kind.RETRIED))
_WORD_BYTES = set("".join((*_ALL_WORDS, *_NARROW_FORMS)).encode())


class Line:
    def __init__(self, offset: int, number: int, text: str) -> None:
        self.offset = offset
        self.number = number
        self.text = text
        # The bytes up to the start of its line, and from there on.
        self.before = self.after = b""

    @cached_property
    def bare(self) -> str:
        return prefixes.bare(self.text)

    @property
    def indent(self) -> int:
        return len(self.bare) - len(self.bare.lstrip())

    def preceding(self) -> Iterator[Line]:
        """Yield the lines above this one, the nearest first."""
        lines = self.before.split(b"\n")
        offset = self.offset - len(lines.pop())
        for distance, raw in enumerate(reversed(lines[len(self.before) < self.offset :]), 1):
            offset -= len(raw) + 1
            yield Line(offset, self.number - distance, text_of(raw))

    def following(self) -> Iterator[Line]:
        offset = self.offset
        for distance, raw in enumerate(self.after.split(b"\n")[:-1]):
            if distance:
                yield Line(offset, self.number + distance, text_of(raw))
            offset += len(raw) + 1


class Suspect(Line):
    """A line that a rule of the failure table matches."""

    def __init__(self, line: Line, match: Match, step: Line | None) -> None:
        super().__init__(line.offset, line.number, line.text)
        rule, parts = match[0], match[1].groupdict()
        self.kind, self.is_sure = rule.kind, rule.certainty == SURE
        self.test: str = parts.get("test") or parts.get("family") or ""
        self.has_place = bool(parts.get("line"))
        # The line that opened its step of a CI job.
        self.step = step
        self.times = 1

    @cached_property
    def file(self) -> str:
        return path[0] if (path := _PATH.search(self.bare)) else ""

    @cached_property
    def message(self) -> list[Line]:
        """The few lines below that say why: they are indented under a test's name, or announced."""
        is_announced = _ANNOUNCES.search(self.bare) or _HEADING.search(self.bare)
        if self.kind != Kind.TEST and not is_announced:
            return []
        lines = dropwhile(_says_nothing, islice(self.following(), NEARBY_LINES))
        own = takewhile(lambda line: is_announced or line.indent > self.indent, lines)
        return list(islice(takewhile(_goes_on, own), _MESSAGE_LINES))

    @cached_property
    def said(self) -> str:
        """What it says, without the test's name, the place and the time that it took."""
        is_heading = self.message and _HEADING.search(self.bare)
        text = " ".join(
            line.bare for line in (self.message if is_heading else [self, *self.message])
        )
        # In TAP, the name is the message, unless it follows a dash and has a message below it.
        is_message = "not ok " in self.bare and not (self.message and " - " in self.bare)
        if self.kind == Kind.TEST and self.test and not is_message:
            text = text.replace(self.test, " ")
        return _PLACE_OR_TIME.sub(" ", text)

    @cached_property
    def wording(self) -> str:
        """What it says, whichever item it says that of."""
        return similar.wording(self.said)


class FailureScan:
    def __init__(self, judge: Callable[[str], Match | None]) -> None:
        self._judge = judge
        # By kind, and within it by step and text, in the order of the output.
        self.found: dict[str, dict[tuple[int, str], Suspect]] = {}
        # Suspects of each kind that were counted and let go.
        self.dropped: Counter[str] = Counter()
        # There were too many lines to judge, so the counts are lower bounds.
        self.is_partial = False
        self._tries = defaultdict[str, float](lambda: _TRIES)
        self._step: Line | None = None
        # What is kept of the output, and its offset; where in it the search goes on, and that line.
        self._data, self._offset = b"", 0
        self._at, self._number = 0, 1

    def add(self, chunk: bytes) -> None:
        self._data += chunk
        # The last lines wait for what follows them.
        end = len(self._data) - _AROUND_BYTES
        if end > self._at:
            self._search(self._data.rfind(b"\n", self._at, end) + 1 or end)

    def finish(self) -> None:
        self._data += b"\n"
        self._search(len(self._data))

    def _search(self, end: int) -> None:
        data, at, number = self._data, self._at, self._number
        steps = self._steps(end)
        starts = [step.offset - self._offset for step in steps]
        for start, (text, match) in sorted(self._judged(end).items()):
            at, number = start, number + data.count(b"\n", at, start)
            index = bisect_right(starts, start)
            step = steps[index - 1] if index else self._step
            if not (step and match[0].kind != Kind.CI and self._is_script(step, start)):
                self._note(Suspect(Line(self._offset + start, number, text), match, step))
        self._step = steps[-1] if steps else self._step
        self._number = number + data.count(b"\n", at, end)
        spent = max(end - _BEFORE_CI_ERROR_BYTES, 0)
        self._data, self._offset, self._at = data[spent:], self._offset + spent, end - spent

    def _steps(self, end: int) -> list[Line]:
        data, starts = self._data, set()
        for opening in _STEP_STARTS:
            at = data.find(opening, self._at, end)
            while at >= 0:
                starts.add(_bounds(data, at))
                at = data.find(opening, at + 1, end)
        steps, at, number = [], self._at, self._number
        for start, stop in sorted(starts):
            at, number = start, number + data.count(b"\n", at, start)
            steps.append(Line(self._offset + start, number, text_of(data[start:stop])))
            steps[-1].after = data[start : start + _SCRIPT_BYTES]
        return steps

    def _is_script(self, step: Line, start: int) -> bool:
        """GitHub opens a step with its script, whose `echo "error: …"` has not happened."""
        opened = step.offset - self._offset
        if opened < 0 or start - opened > _BEFORE_CI_ERROR_BYTES or "##[group]" not in step.text:
            return False
        return self._data.find(b"##[endgroup]", opened, start + _AROUND_BYTES) > start

    def _judged(self, end: int) -> dict[int, tuple[str, Match]]:
        """Return the text and the match of each suspect, by where it starts."""
        data, lowered = self._data, self._data.lower()
        found: dict[int, tuple[str, Match]] = {}
        seen: set[int] = set()
        # Of lines that differ only in their digits, a few speak for all, and the rest cost no try.
        alike: Counter[tuple[bytes, int]] = Counter()
        # Most words are absent. One byte shows that fastest, and else a text without its filler.
        short = lowered.translate(None, _FILLER)
        present = {byte for byte in _WORD_BYTES if byte in short}.union(_FILLER)
        for word in self._words():
            tries = self._tries[word] + _TRIES_PER_MB * (end - self._at) / 1e6
            needle = word.encode()
            may_occur = present.issuperset(needle) and needle.translate(None, _FILLER) in short
            at = lowered.find(needle, self._at, end) if may_occur else -1
            while at >= 0 and tries > 0:
                start, stop = _bounds(data, at + needle.startswith(b"\n"))
                tries -= 0.02
                if start not in seen:
                    seen.add(start)
                    raw = data[start:stop]
                    # `0 errors` is not like `3 errors`.
                    form = raw.translate(_NUMBERS_AS_ONE), raw.count(b" 0") + raw.count(b"=0")
                    alike[form] += 1
                    if alike[form] > _KEPT_OF_A_KIND:
                        self.is_partial = True
                    else:
                        tries -= 1 + len(raw) // 200
                        text = _text_around(data, start, at, stop)
                        if match := self._judge(text):
                            found[start] = text, match
                at = lowered.find(needle, stop, end)
            self._tries[word] = tries
            self.is_partial |= at >= 0
        return found

    def _words(self) -> Iterator[str]:
        likely = failures.search_words(LIKELY)
        yield from likely
        spent = [word for word in likely if self._tries[word] <= 0 and word.isalpha()]
        yield from (form.format(word) for word in spent for form in _NARROW_FORMS)
        if self._offset < _FULL_SEARCH_BYTES:
            yield from (word for word in _ALL_WORDS if word not in likely)

    def _note(self, suspect: Suspect) -> None:
        known = self.found.setdefault(suspect.kind, {})
        text, start = suspect.text, suspect.offset - self._offset
        whose = prefixes.job_of(text) + prefixes.go_test_of(text)
        key = (suspect.step.number if suspect.step else 0, whose + prefixes.timeless(text).strip())
        if key in known:
            known[key].times += 1
            return
        known[key] = suspect
        reach = _BEFORE_CI_ERROR_BYTES if suspect.kind == Kind.CI else _AROUND_BYTES
        suspect.before = self._data[max(start - reach, 0) : start]
        suspect.after = self._data[start : start + _AROUND_BYTES]
        if len(known) > 2 * _KEPT_OF_A_KIND:
            causes = by_cause(list(known.values()))
            kept = set(ranked(causes)[:_KEPT_OF_A_KIND])
            self.found[suspect.kind] = {key: each for key, each in known.items() if each in kept}
            self.dropped[suspect.kind] += len(known) - len(kept)


def by_cause(suspects: list[Suspect]) -> list[list[Suspect]]:
    """Group suspects that say the same, with the causes at both ends of the output first."""
    same = similar.split_by(range(len(suspects)), lambda at: suspects[at].wording)
    causes = similar.causes_of([[suspects[group[0]].wording] for group in same])
    alike = (sorted(at for index in cause for at in same[index]) for cause in causes)
    groups = sorted(group for keys in alike for group in _by_outcome(keys, suspects))
    return [[suspects[at] for at in groups[index]] for index in ends_first(range(len(groups)))]


def _by_outcome(keys: list[int], suspects: list[Suspect]) -> list[list[int]]:
    """Take a few rare outcomes, such as a status of 404 among 500s, out of a common cause."""
    # The spread of a number tells whether it is an outcome, so a repeated line counts as several.
    lines = [at for at in keys for _ in range(min(suspects[at].times, _FEWEST_TO_SPLIT))]
    texts = dict(enumerate(suspects[at].said for at in lines))
    usual = max(similar.split_by(texts, lambda n: similar.template(texts[n])), key=len)
    parts = similar.by_outcome(usual, texts) if len(usual) >= _FEWEST_TO_SPLIT else []
    rare = sorted(parts, key=len)[:-1] if len(parts) <= _MOST_OUTCOMES else []
    apart = [sorted({lines[n] for n in part}) for part in rare]
    return [sorted(set(keys).difference(*apart)), *apart]


def ranked(causes: list[list[Suspect]]) -> list[Suspect]:
    """Rank one suspect of each cause, and then of each file, before the second of any."""
    turns = []
    for cause in causes:
        files: Counter[str] = Counter()
        for turn, at in enumerate(ends_first(range(len(cause)))):
            file = cause[at].file
            turns.append(((min(turn, files[file] + 0.5) if file else turn, turn), cause[at]))
            files[file] += 1
    return [each for _, each in sorted(turns, key=lambda pair: pair[0])]


@lru_cache(maxsize=4096)
def event_of(text: str) -> tuple[str, str]:
    """Return whether a line starts, passes or fails a test, and the test's name if it is known."""
    if not (found := failures.match(text, LIKELY, failures.TEST_EVENTS)):
        return "", ""
    parts = found[1].groupdict()
    return found[0].kind, parts.get("running") or parts.get("family") or ""


def rows_of_passes(lines: list[str]) -> set[int]:
    """Return the rows that start or pass a test, and those of the output just above them."""
    rows, reach = set(), 0
    for at in reversed(range(len(lines))):
        if kind := event_of(lines[at])[0]:
            reach = 0 if kind == Kind.TEST or _SKIPPED.search(lines[at]) else NEARBY_LINES
        if (reach := reach - 1) >= 0:
            rows.add(at)
    return rows


def next_event(texts: Iterable[str]) -> str:
    """Return the kind of the first line that starts, passes or fails a test, if one is near."""
    return next(filter(None, (event_of(text)[0] for text in islice(texts, NEARBY_LINES))), "")


def is_no_pass(text: str) -> bool:
    """Say whether a line neither starts a test nor says that one passed."""
    return event_of(text)[0] not in (Kind.PASS, Kind.STARTED)


def _says_nothing(line: Line) -> bool:
    return not similar.wording(line.bare) or _NO_MESSAGE.search(line.bare) is not None


def _goes_on(line: Line) -> bool:
    """A message ends at an empty line, or where the next test starts."""
    return bool(line.bare) and not (event_of(line.text)[0] or _HEADING.search(line.bare))


def text_of(raw: bytes) -> str:
    """Return one line of the output as plain text."""
    return " ".join(clean_lines(decode(raw).rstrip("\r")))


def _text_around(data: bytes, start: int, at: int, stop: int) -> str:
    opening = ""
    if start and data[start - 1] not in b"\r\n":
        opening, start = "…", max(at - 100, start)
    return opening + text_of(data[start:stop]) + "…" * (data[stop : stop + 1] not in b"\r\n")


def _bounds(data: bytes, at: int) -> tuple[int, int]:
    """Return the line around `at`, or the part of it that is within reach."""
    floor = max(at - _REACH_BYTES, 0)
    start = max(data.rfind(b"\n", floor, at) + 1, data.rfind(b"\r", floor, at) + 1, floor)
    end = _LINE_END.search(data, at, at + _REACH_BYTES)
    return start, end.start() if end else at + _REACH_BYTES
