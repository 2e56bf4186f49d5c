"""Sorts the lines of a monotonous output into groups, to show a rare outcome in any language.

[the kinds of line, by line number:]
1: host a is up [2996 like this, the last at line 3000]
601: host k is gone
"""

from __future__ import annotations

import random
import re

from cavefilter.base.files import decode, encode
from cavefilter.engine.filtering.failure_scan import text_of
from cavefilter.filters import similar
from cavefilter.filters.base import counted, grouped
from cavefilter.filters.budget import clip, first_lines, most_that_fit
from cavefilter.filters.outliers import outliers
from cavefilter.filters.prefixes import without_runner

# With fewer lines to a group, the output is too varied for its groups to tell anything.
_LINES_TO_A_GROUP = 20
_SHORTEST_LINE, _LINE_CHARS = 5, 200
# What is held at a time.
_MOST_BYTES, _MOST_LINES = 2 << 20, 50_000
# Searching takes time, and a hook has a deadline.
_SEARCHED_BYTES = 64 << 20
_SAMPLE = 2_000
_MOST_PATTERNS, _MOST_WORDS = 40, 100
# The share of the lines that makes their pattern usual.
_USUAL = 0.01
# A number that is a word of its own, such as a size, and not a part of a name.
_AMOUNT = re.compile(r"(?<![^\s=:(])\d++(?:\.\d++)?(?![-./:\d])")
_GAP = r"[ \t\r,;|]"


class UnusualLines:
    """Holds all of a small output. Of a vast one, it learns the usual lines and holds the rest."""

    def __init__(self) -> None:
        # By number. None once the output has proved too varied.
        self.held: dict[int, bytes] | None = {}
        # How many lines have been read, and one line of each usual pattern, by number.
        self.count = 0
        self.usual: dict[int, bytes] = {}
        self._size = self._held_size = 0
        # Each is a line's common words, with any word in the places of the rest.
        self._patterns = [""]
        self._usual_run = self._compiled()

    def add(self, chunk: bytes) -> None:
        """`chunk` holds whole lines."""
        if self._size > _SEARCHED_BYTES:
            return
        self._size += len(chunk)
        at = 0
        while self.held is not None and at < len(chunk):
            start = run.end() if (run := self._usual_run.match(chunk, at)) else at
            self.count += chunk.count(b"\n", at, start)
            at = chunk.find(b"\n", start) + 1 or len(chunk)
            if start < at:
                self.count += chunk[at - 1] == ord("\n")
                number = self.count + (chunk[at - 1] != ord("\n"))
                self.held.setdefault(number, chunk[start:at].removesuffix(b"\n"))
                self._held_size += at - start
            if len(self.held) > _MOST_LINES or self._held_size > _MOST_BYTES:
                self._learn(self.held)

    def _learn(self, held: dict[int, bytes]) -> None:
        sample = sorted(random.Random(0).sample(list(held), min(len(held), _SAMPLE)))
        words = {number: similar.WORD.findall(decode(held[number])) for number in sample}
        for shared, part in similar.by_common_words(words):
            # A rare outcome is no common word, so its pattern would let other rare ones through.
            if any(shared) and len(shared) <= _MOST_WORDS and len(part) > _USUAL * len(sample):
                parts = (re.escape(word) or similar.WORD.pattern for word in shared)
                self._patterns.append(f"{_GAP}++".join(parts))
                self.usual[part[0]] = held[part[0]]
        self._usual_run = self._compiled()
        left = {n: row for n, row in held.items() if not self._usual_run.fullmatch(row + b"\n")}
        is_monotonous = len(left) * 2 < len(held) and len(self._patterns) <= _MOST_PATTERNS
        self.held = left if is_monotonous else None
        self._held_size = sum(map(len, left.values()))

    def _compiled(self) -> re.Pattern[bytes]:
        lines = "|".join(rf"{pattern}{_GAP}*+\n" for pattern in self._patterns)
        return re.compile(encode(f"(?>{_GAP}*+(?:{lines}))*+"))


class LineGroups:
    def __init__(self, lines: UnusualLines) -> None:
        held = lines.held or {}
        self._usual = lines.usual if lines.held is not None else {}
        self._rows = held | self._usual
        self._searched = lines.count if self._usual else 0
        texts = {n: without_runner(row.decode(errors="replace")).strip() for n, row in held.items()}
        texts = {number: text for number, text in texts.items() if text}
        self._texts = {} if self._usual else texts
        groups = similar.groups(texts, names_vary=True)
        self._largest = max(groups, key=len, default=[])
        is_telling = self._searched or 1 < len(groups) <= len(texts) / _LINES_TO_A_GROUP
        # Each holds the numbers of its lines. The rarest is first.
        self._groups = sorted(groups, key=len) if is_telling else []
        rare = similar.RARE * (self._searched or len(texts))
        # The numbers of the lines that make up the background.
        self.routine = {number for group in self._groups if len(group) > rare for number in group}

    def summary(self, max_bytes: int) -> list[str]:
        """Show one line of each group, and then the rarest groups whole while there is room."""
        usual = [f"{self._line(number)} [many like this]" for number in self._usual]
        shown = dict(zip(self._usual, first_lines(usual, max_bytes // 2), strict=False))
        count = most_that_fit(len(self._groups), lambda n: self._show(shown, n, 0), max_bytes)
        rare = sum(
            group[0] not in self.routine and len(group) < max_bytes / _SHORTEST_LINE
            for group in self._groups[:count]
        )
        whole = most_that_fit(rare, lambda n: self._show(shown, count, n), max_bytes)
        return self._show(shown, count, whole) if shown or count else []

    def outliers(self, max_bytes: int) -> list[str]:
        """Show the lines of the largest group that have a number far from the others'."""
        rows = self._largest if len(self._largest) * 2 > len(self._texts) > 0 else []
        amounts = ((number, _AMOUNT.findall(self._texts[number])[::-1]) for number in rows)
        columns = grouped((at, (n, value)) for n, row in amounts for at, value in enumerate(row))
        far = dict.fromkeys(n for column in columns.values() for n in outliers(dict(column)))
        lines = first_lines([self._line(number) for number in far], max_bytes)
        return ["[lines whose numbers stand out:]", *lines] if lines else []

    def _show(self, usual: dict[int, str], count: int, whole: int) -> list[str]:
        """Show `count` groups, of which the first are `whole`."""
        shown = dict(usual)
        for group in self._groups[:whole]:
            shown |= {number: self._line(number) for number in group}
        for group in self._groups[whole:count]:
            note = f" [{len(group)} like this, the last at line {group[-1]}]" * (len(group) > 1)
            shown[group[0]] = self._line(group[0]) + note
        up_to = f"kinds of line up to line {self._searched}"
        lines = [f"[{up_to if self._searched else 'the kinds of line'}, by line number:]"]
        lines += [shown[number] for number in sorted(shown)]
        if others := sum(map(len, self._groups[count:])):
            lines.append(f"[and {counted(others, 'line')} of other kinds]")
        return lines

    def _line(self, number: int) -> str:
        text = without_runner(text_of(self._rows[number])).rstrip()
        return f"{number}: {clip(text, _LINE_CHARS)}"
