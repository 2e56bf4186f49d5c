"""Collects the clues to a failure from an output of any size, in one pass and flat memory."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict

from cavefilter.base.files import decode
from cavefilter.engine.filtering import clues
from cavefilter.engine.filtering.cleaning import clean_lines
from cavefilter.engine.filtering.failure_lines import MARKER
from cavefilter.filters import prefixes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

# How much is kept on each side of a clue, and before the CI system's own word of a failure.
_AROUND_BYTES, _BEFORE_MARKER_BYTES = 4_000, 12_000
# Of a longer line, this much on each side of the sign is read.
_REACH_BYTES = 700
_SCRIPT_BYTES = 1_000
_KEPT_OF_A_KIND = 300
# How many lines are judged for one sign: at first, and then in each further megabyte.
_TRIES, _TRIES_PER_MB = 6_000, 100
_FAINT_SIGNS_BYTES = 16 << 20
# GitHub's and Azure's: these two report a failure within the step that had it.
_STEP_STARTS = (
    b"##[group]Run ",
    b"##[section]Starting: ",
    b"Z Post job cleanup.",
    b"Current runner version: ",
)
_NUMBERS_AS_ONE = bytes.maketrans(b"123456789", b"000000000")
_LINE_END = re.compile(rb"[\r\n]")
_SIGN_BYTES = set("".join(clues.SIGNS + clues.NARROW_SIGNS + clues.FAINT_SIGNS).encode())


class Line:
    __slots__ = ("after", "before", "number", "offset", "text")

    def __init__(self, offset: int, number: int, text: str) -> None:
        self.offset = offset
        self.number = number
        self.text = text
        # The bytes up to the start of its line, and from there on.
        self.before = self.after = b""

    def preceding(self) -> Iterator[Line]:
        """Nearest first."""
        lines = self.before.split(b"\n")
        offset = self.offset - len(lines.pop())
        for distance, raw in enumerate(reversed(lines[len(self.before) < self.offset :]), 1):
            offset -= len(raw) + 1
            yield Line(offset, self.number - distance, text_of(raw))

    def following(self) -> Iterator[Line]:
        lines = self.after.split(b"\n")[:-1]
        offset = self.offset
        for distance, raw in enumerate(lines):
            if distance:
                yield Line(offset, self.number + distance, text_of(raw))
            offset += len(raw) + 1


class Clue(Line):
    __slots__ = ("file", "kind", "step", "times", "wording")

    def __init__(self, offset: int, number: int, text: str, kind: str, step: Line | None) -> None:
        super().__init__(offset, number, text)
        self.kind = kind
        # The line that opened its step of a CI job.
        self.step = step
        self.wording = clues.wording_of(text)
        self.file = clues.file_in(text)
        self.times = 1


class Evidence:
    def __init__(self, judge: Callable[[str], str | None]) -> None:
        self._judge = judge
        # By kind, and within it by step and text, in the order of the output.
        self.found: dict[str, dict[tuple[int, str], Clue]] = {}
        # Clues of each kind that were counted and let go.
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
        for start, (text, kind) in sorted(self._judged(end).items()):
            at, number = start, number + data.count(b"\n", at, start)
            index = bisect_right(starts, start)
            step = steps[index - 1] if index else self._step
            if not (step and kind != MARKER and self._is_script(step, start)):
                self._note(start, number, text, kind, step)
        self._step = steps[-1] if steps else self._step
        self._number = number + data.count(b"\n", at, end)
        spent = max(end - _BEFORE_MARKER_BYTES, 0)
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
        if opened < 0 or start - opened > _BEFORE_MARKER_BYTES or "##[group]" not in step.text:
            return False
        return self._data.find(b"##[endgroup]", opened, start + _AROUND_BYTES) > start

    def _judged(self, end: int) -> dict[int, tuple[str, str]]:
        """The text and kind of each clue, by where it starts."""
        data, lowered = self._data, self._data.lower()
        found: dict[int, tuple[str, str]] = {}
        seen: set[int] = set()
        # Of lines that differ only in their digits, a few speak for all, and the rest cost no try.
        alike: Counter[tuple[bytes, int]] = Counter()
        # One byte is found many times faster than a word.
        present = {byte for byte in _SIGN_BYTES if byte in lowered}
        for sign in self._signs():
            tries = self._tries[sign] + _TRIES_PER_MB * (end - self._at) / 1e6
            needle = sign.encode()
            at = lowered.find(needle, self._at, end) if present.issuperset(needle) else -1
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
                        if kind := self._judge(text):
                            found[start] = text, kind
                at = lowered.find(needle, stop, end)
            self._tries[sign] = tries
            self.is_partial |= at >= 0
        return found

    def _signs(self) -> Iterator[str]:
        yield from clues.SIGNS
        spent = [sign for sign in clues.SIGNS if self._tries[sign] <= 0]
        yield from (narrow for narrow in clues.NARROW_SIGNS if any(s in narrow for s in spent))
        if self._offset < _FAINT_SIGNS_BYTES:
            yield from clues.FAINT_SIGNS

    def _note(self, start: int, number: int, text: str, kind: str, step: Line | None) -> None:
        known = self.found.setdefault(kind, {})
        key = (step.number if step else 0, prefixes.job_of(text) + prefixes.timeless(text).strip())
        if key in known:
            known[key].times += 1
            return
        clue = known[key] = Clue(self._offset + start, number, text, kind, step)
        reach = _BEFORE_MARKER_BYTES if kind == MARKER else _AROUND_BYTES
        clue.before = self._data[max(start - reach, 0) : start]
        clue.after = self._data[start : start + _AROUND_BYTES]
        if len(known) > 2 * _KEPT_OF_A_KIND:
            kept = {clue for clue, _ in ranked(list(known.values()))[:_KEPT_OF_A_KIND]}
            self.found[kind] = {key: clue for key, clue in known.items() if clue in kept}
            self.dropped[kind] += len(known) - len(kept)


def ranked(found: list[Clue]) -> list[tuple[Clue, bool]]:
    """The most telling first, and whether each says something that none before it does.

    The first errors tend to be the cause and the last the summary, so both ends lead. One of each
    wording and of each file comes before the second of any.
    """
    ends_first = sorted(range(len(found)), key=lambda at: min(at, len(found) - at - 0.5))
    wordings: Counter[str] = Counter()
    files: Counter[str] = Counter()
    repeats = {}
    for clue in (found[at] for at in ends_first):
        same = wordings[clue.wording]
        repeats[clue] = (min(same, files[clue.file] + 0.5) if clue.file else same, same)
        wordings[clue.wording] += 1
        files[clue.file] += 1
    return [(clue, not repeats[clue][1]) for clue in sorted(repeats, key=repeats.__getitem__)]


def text_of(raw: bytes) -> str:
    """One line of the output, as one line."""
    return " ".join(clean_lines(decode(raw).rstrip("\r")))


def _text_around(data: bytes, start: int, at: int, stop: int) -> str:
    opening = ""
    if start and data[start - 1] not in b"\r\n":
        opening, start = "…", max(at - 100, start)
    return opening + text_of(data[start:stop]) + "…" * (data[stop : stop + 1] not in b"\r\n")


def _bounds(data: bytes, at: int) -> tuple[int, int]:
    """The line around `at`, or the part of it that is within reach."""
    floor = max(at - _REACH_BYTES, 0)
    start = max(data.rfind(b"\n", floor, at) + 1, data.rfind(b"\r", floor, at) + 1, floor)
    end = _LINE_END.search(data, at, at + _REACH_BYTES)
    return start, end.start() if end else at + _REACH_BYTES
