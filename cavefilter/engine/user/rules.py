"""A filter that a user wrote: which output it is for, and what it does to the lines.

It runs under a time limit, because a pattern can backtrack for years.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os

from cavefilter.filters.base import Output, Span, counted, left_out
from cavefilter.shell import hints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any

SECONDS = 1.0
# With more gaps than this, a marker in each would cost what dropping the lines saved.
_MOST_MARKERS = 5


class UserFilter:
    """One validated `[[filter]]` table."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        self.name: str = table["name"]
        self.about: str = table.get("about", "")
        self.commands: list[str] = table.get("commands", [])
        self.contains: list[str] = table.get("contains", [])
        self.keep: list[str] = table.get("keep", [])
        self.drop: list[str] = table.get("drop", [])
        self.replace: list[dict[str, Any]] = table.get("replace", [])
        self.examples: list[dict[str, Any]] = table.get("example", [])
        # The engine sees `pytest` in `uv run pytest`, so an entry is also read in that way.
        self._starts: list[Sequence[str]] = [entry.split() for entry in self.commands]
        self._starts += [argv for entry in self.commands for argv in hints.commands_in(entry)[:1]]
        self._is_too_slow = False

    def claims(self, argv: Sequence[str]) -> bool:
        """Whether an entry of `commands` is the start of this command."""
        return any(
            _without_folder(start) == _without_folder(words)[: len(start)]
            for words in (argv, *hints.commands_of(argv))
            for start in self._starts
        )

    def wants(self, text: str, commands: Sequence[Sequence[str]]) -> bool:
        if self.commands and not any(map(self.claims, commands)):
            return False
        return not self.contains or any(needle in text for needle in self.contains)

    def compact(self, output: Output) -> list[Span]:
        """A refusal if time runs out, and from then on."""
        try:
            return [] if self._is_too_slow else self.compact_in_time(output)
        except TimeoutError:
            self._is_too_slow = True
            return []

    def compact_in_time(self, output: Output) -> list[Span]:
        """Raises TimeoutError."""
        # Only a signal interrupts `re`. The CPU timer leaves SIGALRM to the hook's own deadline.
        try:
            previous = _signal.signal(_signal.SIGVTALRM, _expire)
        except (AttributeError, ValueError):  # Windows, or not the main thread
            from cavefilter.base.time_limit import limited

            return list(limited(self._spans, output))
        try:
            _signal.setitimer(_signal.ITIMER_VIRTUAL, SECONDS)
            return list(self._spans(output))
        finally:
            _signal.setitimer(_signal.ITIMER_VIRTUAL, 0)
            _signal.signal(_signal.SIGVTALRM, previous or _signal.SIG_DFL)

    def _spans(self, output: Output) -> Iterator[Span]:
        """One span for everything, so that no later filter undoes a `keep`."""
        dropped = self._dropped(output.lines) if output.may_cut else set()
        gaps = sum(number - 1 not in dropped for number in dropped)
        lines: list[str] = []
        run = shortened = 0
        for number, line in enumerate(output.lines):
            if number not in dropped:
                line, lost = self._replaced(line, output.may_cut)
                lines += line.split("\n")
                shortened += lost
                continue
            run += 1
            if number + 1 not in dropped and gaps <= _MOST_MARKERS:
                lines.append(left_out(counted(run, "line")))
                run = 0
        if gaps > _MOST_MARKERS:
            lines.append(left_out(f"{len(dropped)} lines in {gaps} places"))
        if shortened:
            lines.append(left_out(f"parts of {counted(shortened, 'line')}"))
        if lines != output.lines:
            yield Span(0, len(output.lines), lines, cut=bool(dropped or shortened))

    def _dropped(self, lines: Sequence[str]) -> set[int]:
        import re

        keep = [re.compile(pattern).search for pattern in self.keep]
        drop = [re.compile(pattern).search for pattern in self.drop]
        return {
            number
            for number, line in enumerate(lines)
            if (any(search(line) for search in drop) if drop else keep)
            and not any(search(line) for search in keep)
        }

    def _replaced(self, line: str, may_cut: bool) -> tuple[str, bool]:
        """The line after each replacement in turn, and whether one of them lost information."""
        import re

        lost = False
        for rule in self.replace:
            lossless = rule.get("lossless", False)
            if lossless or may_cut:
                before, line = line, re.sub(rule["pattern"], rule["with"], line)
                lost |= line != before and not lossless
        return line, lost


def _expire(*_: object) -> None:
    raise TimeoutError


def _without_folder(argv: Sequence[str]) -> list[str]:
    return [os.path.basename(argv[0]), *argv[1:]] if argv else []
