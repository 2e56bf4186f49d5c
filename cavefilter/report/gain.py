"""Adds up the history: what was saved, and what it cost to save it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import asdict, dataclass, field
from typing import Any

from cavefilter.report.counts import Counts
from cavefilter.report.figures import share
from cavefilter.report.ledger import Entry, Ledger
from cavefilter.report.selection import Selection, day_of
from cavefilter.report.status_line import Snapshot
from cavefilter.report.tokens import ENCODING
from cavefilter.store.history import USAGE_FIELDS

FORMAT_VERSION = 1
GROUPS = ("command", "day", "project", "door", "agent")


@dataclass(slots=True)
class Tally:
    runs: int = 0
    before: int = 0
    after: int = 0
    recalls: int = 0
    recalled: int = 0
    injected: int = 0
    # How many of the tokens above are estimates.
    estimated: int = 0

    @property
    def net(self) -> int:
        return self.before - self.after - self.recalled - self.injected

    @property
    def tokens(self) -> int:
        return self.before + self.after + self.recalled + self.injected

    def add(self, entry: Entry) -> None:
        if entry.kind == "run":
            self.runs += 1
            self.before += entry.before
            self.after += entry.after
        elif entry.kind == "recall":
            self.recalls += 1
            self.recalled += entry.after
        else:
            self.injected += entry.after
        if not entry.counted:
            self.estimated += entry.before + entry.after

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "net": self.net, "net_share": share(self.net, self.before)}


@dataclass
class Gain:
    selection: Selection
    total: Tally = field(default_factory=Tally)
    groups: dict[str, dict[str, Tally]] = field(
        default_factory=lambda: {group: defaultdict(Tally) for group in GROUPS}
    )
    requests: int = 0
    usage: dict[str, int] = field(default_factory=lambda: dict.fromkeys(USAGE_FIELDS, 0))
    # Entries whose part in the net saving is an estimate.
    estimated_changes: int = 0
    # Entries that the selection leaves out, and rows that could not be read.
    unselected: int = 0
    skipped: int = 0
    # Texts that wait for the tokenizer's vocabulary.
    waiting: int = 0
    # Project and filter.
    paused: list[tuple[str, str]] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not self.groups["command"] and not self.requests

    @property
    def prompt_tokens(self) -> int:
        return sum(self.usage.values()) - self.usage["output_tokens"]

    @property
    def proxy(self) -> Tally:
        return self.groups["door"].get("proxy", Tally())

    def add(self, entry: Entry) -> None:
        if entry.kind == "usage":
            self.requests += 1
            for name, amount in zip(USAGE_FIELDS, entry.usage, strict=True):
                self.usage[name] += amount
            return
        name = f"{entry.name} (injected)" if entry.kind == "injected" else entry.name
        keys = (name, day_of(entry.time), entry.project, entry.door, entry.agent)
        for tallies, key in zip(self.groups.values(), keys, strict=True):
            tallies[key].add(entry)
        self.total.add(entry)
        self.estimated_changes += bool(entry.net and not entry.counted)

    def ranked(self, group: str) -> list[tuple[str, Tally]]:
        """Days in order; anything else by net saving."""
        rows = sorted(self.groups[group].items())
        if group != "day":
            rows.sort(key=lambda row: (-row[1].net, -row[1].before))
        return rows

    def records(self, group: str) -> list[dict[str, Any]]:
        return [{group: key, **tally.as_json()} for key, tally in self.ranked(group)]

    def as_json(self) -> dict[str, Any]:
        cache_hits = share(self.usage["cache_read_input_tokens"], self.prompt_tokens)
        return {
            "version": FORMAT_VERSION,
            **self.selection.as_json(),
            "tokenizer": ENCODING,
            "estimated_share": share(self.total.estimated, self.total.tokens),
            "total": self.total.as_json(),
            **{f"{group}s": self.records(group) for group in GROUPS},
            "proxy": {
                **self.proxy.as_json(),
                "requests": self.requests,
                "usage": self.usage,
                "cache_hit_share": cache_hits,
            },
            "backed_off": [{"project": folder, "filter": name} for folder, name in self.paused],
            # A documented key. No failing command is missed any more, so it is always empty.
            "left_alone": [],
            "waiting_texts": self.waiting,
            "skipped_rows": self.skipped,
        }


def add_up(root: str, counts: Counts, selection: Selection) -> Gain:
    """One pass over the history. Raises OSError if it cannot be read."""
    gain, snapshot, ledger = Gain(selection), Snapshot(), Ledger(root, counts)
    for entry in ledger:
        snapshot.add(entry)
        is_within = selection.has_time(entry.time) and selection.has_project(entry.project)
        if is_within and selection.has_agent(entry.agent):
            gain.add(entry)
        else:
            gain.unselected += 1
    snapshot.save(root, ledger.offset)
    gain.skipped = ledger.skipped
    return gain
