"""Sorts the lines of a monotonous output into kinds, to show a rare outcome in any language."""

from __future__ import annotations

import re
from collections import Counter

from cavefilter.engine.filtering.draft import size_of
from cavefilter.engine.filtering.evidence import text_of
from cavefilter.engine.filtering.excerpts import clip
from cavefilter.filters.base import counted
from cavefilter.filters.content.variety import RARE, by_outcome, template
from cavefilter.filters.prefixes import without_runner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# With fewer lines to a kind, the output is too varied for its kinds to tell anything.
_LINES_TO_A_KIND = 20
# A word that is rare in the whole may be common in a part, so each part is sorted again.
_ROUNDS = 3
_LINE_CHARS = 200
_WORD = re.compile(r"[^\s,;|]++")


class Census:
    def __init__(
        self, rows: dict[int, bytes], sifted: int = 0, usual: dict[int, bytes] | None = None
    ) -> None:
        """`rows` are all the lines, by number, or those of `sifted` lines unlike the `usual`."""
        self._usual = usual or {}
        self._rows, self._sifted = rows | self._usual, sifted
        texts = (without_runner(row.decode(errors="replace")).strip() for row in rows.values())
        self._texts = {number: text for number, text in zip(rows, texts, strict=True) if text}
        kinds = list(self._sorted())
        is_telling = sifted or 1 < len(kinds) <= len(self._texts) / _LINES_TO_A_KIND
        # Each holds the numbers of its lines. The rarest is first.
        self._kinds = sorted(kinds, key=len) if is_telling else []
        rare = RARE * (sifted or len(self._texts))
        # The numbers of the lines that make up the background.
        self.routine = {number for kind in self._kinds if len(kind) > rare for number in kind}

    def lines(self, room: int) -> list[str]:
        """In order: a line of each kind, and the rarest kinds whole while there is room."""
        shown: dict[int, str] = {}
        others = 0
        for number in self._usual:
            line = f"{self._line(number)} [many like this]"
            if size_of([line]) <= room // 2:
                shown[number], room = line, room - size_of([line])
        for kind in self._kinds:
            note = f" [{len(kind)} like this, the last at line {kind[-1]}]" * (len(kind) > 1)
            line = self._line(kind[0]) + note
            if size_of([line]) <= room:
                shown[kind[0]], room = line, room - size_of([line])
            else:
                others += len(kind)
        for kind in self._kinds:
            if kind[0] in shown and kind[0] not in self.routine and len(kind) < room:
                every = {number: self._line(number) for number in kind}
                cost = size_of(every.values()) - size_of([shown[kind[0]]])
                if cost <= room:
                    shown, room = shown | every, room - cost
        lines = [shown[number] for number in sorted(shown)]
        if others:
            lines.append(f"[and {counted(others, 'line')} of other kinds]")
        which = f"kinds of line up to line {self._sifted}" if self._sifted else "the kinds of line"
        return [f"[{which}, by line number:]", *lines] if shown else []

    def _line(self, number: int) -> str:
        text = without_runner(text_of(self._rows[number])).rstrip()
        return f"{number}: {clip(text, _LINE_CHARS)}"

    def _sorted(self) -> Iterator[list[int]]:
        words = {number: _WORD.findall(template(text)) for number, text in self._texts.items()}
        for frame, part in framed(words):
            if any(frame):
                yield from by_outcome(part, {n: self._nameless(n, frame) for n in part})
            else:
                yield from ([number] for number in part)

    def _nameless(self, number: int, frame: tuple[str, ...]) -> str:
        words = _WORD.findall(self._texts[number])
        return " ".join(word for word, common in zip(words, frame, strict=True) if common)


def framed(
    words: dict[int, list[str]], rounds: int = _ROUNDS
) -> Iterator[tuple[tuple[str, ...], list[int]]]:
    """The lines that share a frame: their common words, with "" where names stand."""
    counts = Counter(word for line in words.values() for word in set(line))
    common = {word for word, count in counts.items() if count > RARE * len(words)}
    parts: dict[tuple[str, ...], list[int]] = {}
    for number, line in words.items():
        parts.setdefault(tuple(word if word in common else "" for word in line), []).append(number)
    for frame, part in parts.items():
        if rounds > 1 and 1 < len(part) < 0.9 * len(words):
            yield from framed({number: words[number] for number in part}, rounds - 1)
        else:
            yield frame, part
