"""The transcripts that a report covers, and its notes on what it had to skip or guess."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cavefilter import agents
from cavefilter.agents.transcript_files import files_by_agent
from cavefilter.model.prices import ASSUMED_INPUT, Basis, Metered, Rates
from cavefilter.model.transcript import Advice, Reader, Reading, Transcript
from cavefilter.report.figures import dollars, folder_label, plural
from cavefilter.report.selection import Selection


def _by_agent(name: str) -> dict[str, Any]:
    return {agent: part for agent in agents.PACKAGES if (part := agents.part(agent, name))}


READERS: dict[str, Reader] = _by_agent("transcripts")
ADVICE: dict[str, Advice] = _by_agent("bill_advice")
_PROBLEMS_SHOWN = 5


def billing_notes(names: Iterable[str]) -> list[str]:
    """Return the notes on how these agents are billed."""
    return [note for agent in sorted(names) if (note := READERS[agent].BILLING)]


class Source(NamedTuple):
    agent: str
    transcript: Transcript


class Sources:
    """The transcripts in `paths`, or else in the agents' own folders. They can be read once."""

    def __init__(self, paths: Sequence[str], selection: Selection) -> None:
        self.selection = selection
        self.reading = Reading()
        self.searched: list[str] = []
        self._is_named = bool(paths)
        self._found: list[Source] = []
        # Hashes take less room than ids.
        self._seen: set[int] = set()
        self._readers = {
            agent: each for agent, each in READERS.items() if selection.has_agent(agent)
        }
        given = self._files(paths, READERS, agents.DEFAULT)
        for agent, reader in self._readers.items():
            if not paths:
                fallback = agent if agent == agents.DEFAULT else ""
                given = self._files(reader.default_paths(), {agent: reader}, fallback)
            found = reader.find(given.get(agent, []), self.reading)
            self._found += [Source(agent, t) for t in found if selection.has_time(t.written)]
        # Oldest first, so that requests count for the original conversation and not for its fork.
        self._found.sort(key=lambda source: (source.transcript.written, source.transcript.files))
        self.size = sum(source.transcript.size for source in self._found)

    def __iter__(self) -> Iterator[Source]:
        return iter(self._found)

    def is_new(self, key: str) -> bool:
        """Return True only the first time that a key is seen, so that copies count once."""
        is_new = hash(key) not in self._seen
        self._seen.add(hash(key))
        return is_new

    def _files(
        self, paths: Sequence[str], readers: Mapping[str, Reader], fallback: str
    ) -> dict[str, list[str]]:
        self.searched += paths
        return files_by_agent(filter(os.path.exists, paths), readers, self.reading, fallback)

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


class GuessedPrices:
    """The models whose price is not known, and the spend that rests on them."""

    def __init__(self) -> None:
        self._models: dict[Basis, set[str]] = {"known": set(), "guessed": set(), "assumed": set()}
        self.dollars = 0.0

    def add(self, metered: Metered, rates: Rates) -> None:
        if rates.basis != "known":
            self._models[rates.basis].add(metered.model)
            self.dollars += rates.cost(metered.usage)

    def as_json(self) -> dict[str, object]:
        return {
            "guessed_models": sorted(self._models["guessed"]),
            "unpriced_models": sorted(self._models["assumed"]),
            "guessed_dollars": round(self.dollars, 6),
        }

    def notes(self) -> list[str]:
        guessed, assumed = self._names("guessed"), self._names("assumed")
        notes = []
        if guessed:
            notes.append(f"The price of {guessed} is a guess, from the model's family.")
        if assumed:
            price = dollars(ASSUMED_INPUT)
            notes.append(
                f"No price is known for {assumed}: assumed {price} for a million input tokens."
            )
        if notes:
            notes[-1] += (
                f" {dollars(self.dollars)} rests on this. To correct it:"
                " `cavefilter config set prices.input.MODEL DOLLARS`."
            )
        return notes

    def _names(self, basis: Basis) -> str:
        return ", ".join(name or "(unnamed)" for name in sorted(self._models[basis]))
