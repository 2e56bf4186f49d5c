"""Finds and runs the filters that the user wrote, and those of a project that the user trusts.

They run under a time limit, because a pattern can backtrack for years.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os

from cavefilter.base import places
from cavefilter.filters.base import Output, Span, counted, runs
from cavefilter.shell import hints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any

    from cavefilter.base.toml_file import TomlFile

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
        parts = list(runs(self._dropped(output.lines if output.may_cut else ())))
        gaps = [end - start for is_dropped, start, end in parts if is_dropped]
        span = Span(0, len(output.lines), [])
        shortened = 0
        for is_dropped, start, end in parts or [(False, 0, span.end)]:
            if is_dropped and len(gaps) <= _MOST_MARKERS:
                span.note_cut(counted(end - start, "line"))
            for line in () if is_dropped else output.lines[start:end]:
                line, lost = self._replaced(line, output.may_cut)
                span.lines += line.split("\n")
                shortened += lost
        if len(gaps) > _MOST_MARKERS:
            span.note_cut(f"{sum(gaps)} lines in {len(gaps)} places")
        if shortened:
            span.note_cut(f"parts of {counted(shortened, 'line')}")
        if span.lines != output.lines:
            yield span

    def _dropped(self, lines: Sequence[str]) -> Iterator[bool]:
        import re

        keep = [re.compile(pattern).search for pattern in self.keep]
        drop = [re.compile(pattern).search for pattern in self.drop]
        for line in lines:
            is_unwanted = any(search(line) for search in drop) if drop else bool(keep)
            yield is_unwanted and not any(search(line) for search in keep)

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


class FilterFile:
    def __init__(self, source: TomlFile, of_project: bool) -> None:
        self.source = source
        self.path = source.path
        self.of_project = of_project

    def trust(self) -> str:
        if not self.of_project:
            return "trusted"
        from cavefilter.config import trust

        # A stranger's file is not even parsed.
        is_known = trust.is_recorded(self.path)
        return trust.state(self.source, self.meaning()) if is_known else "untrusted"

    def meaning(self) -> str:
        return self.source.cached(_parse)[2]

    def parse(self) -> tuple[list[UserFilter], list[str]]:
        """The sound filters, and a "FILE:LINE: what is wrong" for each fault of the others."""
        tables, found, _ = self.source.cached(_parse)
        return [UserFilter(table) for table in tables], found


def _parse(file: TomlFile) -> tuple[list[dict[str, Any]], list[str], str]:
    from cavefilter.engine.user.validation import parse

    return parse(file)


def own_path() -> str:
    return os.path.join(places.config_dir(), "filters.toml")


def project_path(project: str) -> str:
    return os.path.join(project, ".cavefilter", "filters.toml")


def read(path: str, of_project: bool = False) -> FilterFile | None:
    """None if there is no such file."""
    if not os.path.lexists(path):
        return None
    from cavefilter.base import toml_file

    source = toml_file.read(path)
    return FilterFile(source, of_project) if source else None


def find(project: str) -> list[FilterFile]:
    """The project's file first, because its filters are the more specific."""
    found = (read(project_path(project), of_project=True) if project else None, read(own_path()))
    return [file for file in found if file]


def load(project: str) -> list[UserFilter]:
    """The filters in force in `project`. Never raises."""
    try:
        trusted = (file for file in find(project) if file.trust() == "trusted")
        return [each for file in trusted for each in file.parse()[0]]
    except Exception:  # a fault here must not become the command's
        return []


def problems(project: str) -> list[str]:
    """Why a filter that is written down is not in force."""
    found = []
    for file in find(project):
        found += file.parse()[1]
        if not file.source.unreadable and (state := file.trust()) != "trusted":
            from cavefilter.config.trust import why_ignored

            why = why_ignored(state)
            found.append(f"{file.path}:1: {why}, so it is ignored; see `cavefilter trust`")
    return found
