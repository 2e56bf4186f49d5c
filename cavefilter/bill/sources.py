"""The transcripts that a report covers, whichever agent wrote them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cavefilter import agents
from cavefilter.agents import discovery
from cavefilter.base import places
from cavefilter.model.lever import Levers
from cavefilter.model.transcript import Event, Habits, Place, Reader, Reading, Transcript
from cavefilter.report.figures import folder_label, plural
from cavefilter.report.selection import Selection


def _parts(name: str) -> dict[str, Any]:
    return {agent: part for agent in agents.PACKAGES if (part := agents.part(agent, name))}


READERS: dict[str, Reader] = _parts("transcripts")
HABITS: dict[str, Habits] = _parts("habits")
# The one agent whose settings `tune` knows.
TUNED_AGENT = agents.DEFAULT
TUNED_LEVERS: Levers = agents.part(TUNED_AGENT, "levers")
_PROBLEMS_SHOWN = 5


def billing_notes(names: Iterable[str]) -> list[str]:
    """What the prices mean for these agents."""
    return [note for agent in sorted(names) if (note := READERS[agent].BILLING)]


class Source:
    """One conversation, to be read once."""

    def __init__(self, agent: str, transcript: Transcript, sources: Sources) -> None:
        self.agent = agent
        self.transcript = transcript
        # The one that it began in. Known from the first event on.
        self.project = ""
        self._sources = sources

    def events(self) -> Iterator[tuple[Place, Event]]:
        """Nothing, if its project is not selected."""
        reading, selection = self._sources.reading, self._sources.selection
        events = READERS[self.agent].events(self.transcript, reading)
        for place, event in events:
            self.project = places.project_of(place.cwd.replace("\0", ""))
            if self.project and not selection.has_project(self.project):
                reading.advance(self.transcript.size)
                return
            if self.project or selection.project is None:
                yield place, event
            if self.project:
                break
        yield from events


class Sources:
    """Those in `paths`, or else in the agents' own folders."""

    def __init__(self, paths: Sequence[str], selection: Selection) -> None:
        self.selection = selection
        self.reading = Reading()
        self.searched: list[str] = []
        self._is_named = bool(paths)
        self._found: list[Source] = []
        self._readers = {
            agent: each for agent, each in READERS.items() if selection.has_agent(agent)
        }
        given = self._files(paths, READERS, agents.DEFAULT)
        for agent, reader in self._readers.items():
            if not paths:
                otherwise = agent if agent == agents.DEFAULT else ""
                given = self._files(reader.default_paths(), {agent: reader}, otherwise)
            found = reader.find(given.get(agent, []), self.reading)
            self._found += [Source(agent, t, self) for t in found if selection.has_time(t.written)]
        # Oldest first, since a fork copies its origin.
        self._found.sort(key=lambda source: (source.transcript.written, source.transcript.files))
        self.size = sum(source.transcript.size for source in self._found)

    def __iter__(self) -> Iterator[Source]:
        return iter(self._found)

    def _files(
        self, paths: Sequence[str], readers: Mapping[str, Reader], otherwise: str
    ) -> dict[str, list[str]]:
        self.searched += paths
        return discovery.sort_out(filter(os.path.exists, paths), readers, self.reading, otherwise)

    def none_found(self) -> str:
        where = ", ".join(map(folder_label, dict.fromkeys(self.searched)))
        variables = " or ".join(reader.HOME_VARIABLE for reader in self._readers.values())
        whose = " or ".join(reader.TITLE for reader in self._readers.values())
        which = f"{whose} conversation" if self.selection.agents else "conversation"
        limits = replace(self.selection, agents=()).describe()
        found = f"No {which}{limits} was found in {where}."
        if self._is_named:
            return found if limits else f"{found} Without PATHS, the usual folders are searched."
        return f"{found} To look elsewhere, name transcripts or their folders, or set {variables}."

    def uncounted(self) -> list[str]:
        """A sentence on each kind of request that the totals lack."""
        found = sorted(self.reading.uncounted.items())
        return [f"{notice} ({plural(number, 'transcript')})." for notice, number in found]

    def skipped(self) -> list[str]:
        """Notes on all that could not be read or counted."""
        lines, unreadable = self.reading.lines, self.reading.unreadable
        notes = [f"Cannot read {problem}" for problem in unreadable[:_PROBLEMS_SHOWN]]
        if len(unreadable) > _PROBLEMS_SHOWN:
            notes.append(f"Cannot read {len(unreadable) - _PROBLEMS_SHOWN:,} more.")
        if lines.broken:
            notes.append(f"Of {plural(lines.read, 'line')}, skipped {lines.broken:,} broken.")
        return notes + self.uncounted()
