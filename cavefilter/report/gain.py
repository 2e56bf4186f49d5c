"""`gain`: adds up the history, to show what was saved and what it cost to save it."""

import contextlib
import functools
import os
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from cavefilter.base.files import Lock
from cavefilter.engine.stores import Stores
from cavefilter.report import tokens
from cavefilter.report.figures import (
    SAVINGS,
    day_range,
    folder_label,
    percent,
    plural,
    share,
    short,
)
from cavefilter.report.history import FILTER_KINDS, DailyTotals, Entries, Entry, save_counts
from cavefilter.report.selection import Selection, day_of
from cavefilter.report.tokens import COUNTED_LABEL, ENCODING
from cavefilter.report.view import Figure, Row, Table, View, key_label, tone_of_saving
from cavefilter.store.history import USAGE_FIELDS

FORMAT_VERSION = 1
GROUPS = ("command", "day", "project", "door", "agent")
_TITLE = "cavefilter gain"
# Writing a token to the cache costs about as much as reading it this many times.
_READS_PER_WRITE = 12
_ROWS_SHOWN = {"day": 14, "command": 15, "project": 8, "agent": 8}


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
class PromptSaving:
    """The saving by deferred tools, or by fewer line numbers.

    A change to the fixed prompt counts once for each conversation. An output also counts once,
    although all later requests carry it, so the two can be compared.
    """

    # Tokens that were taken out of results, or added to them.
    from_results: int = 0
    to_results: int = 0
    # By conversation: the tokens taken out of each request and added to it, the number of requests,
    # and the context tokens of the extra requests that only loaded a tool.
    changes: dict[str, tuple[int, int]] = field(default_factory=dict)
    requests: Counter[str] = field(default_factory=Counter)
    extra_requests: Counter[str] = field(default_factory=Counter)

    def add(self, entry: Entry) -> None:
        if entry.kind == "prompt":
            self.changes[entry.conversation] = entry.before, entry.after
            self.requests[entry.conversation] += entry.requests
        else:
            self.to_results += entry.after
            self.extra_requests[entry.conversation] += entry.context

    def as_json(self) -> dict[str, int]:
        removed = self.from_results + sum(before for before, _ in self.changes.values())
        added = self.to_results + sum(after for _, after in self.changes.values())
        # An extra request reads its context once, while a token in an output costs one write and
        # many reads. So the extra request's tokens are scaled down to be comparable.
        added += sum(
            n // (_READS_PER_WRITE + self.requests[k]) for k, n in self.extra_requests.items()
        )
        return {"removed": removed, "added": added, "net": removed - added}


class Gain:
    """The totals and tables of `gain`."""

    def __init__(self, selection: Selection) -> None:
        self.selection, self.total = selection, Tally()
        self.groups: dict[str, dict[str, Tally]] = {group: defaultdict(Tally) for group in GROUPS}
        self.mod_savings = {"line_numbers": PromptSaving(), "deferred_tools": PromptSaving()}
        # The provider's own figures for the requests through the proxy.
        self.requests, self.usage = 0, dict.fromkeys(USAGE_FIELDS, 0)
        # The number of entries whose saving is estimated, not counted.
        self.estimated_changes = 0
        # Entries that the selection leaves out, and rows that could not be read.
        self.unselected = self.skipped = 0
        # The number of texts that cannot be counted until the tokenizer's vocabulary is there.
        self.waiting = 0
        # The project and name of each filter that has backed off.
        self.paused: set[tuple[str, str]] = set()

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
        if entry.kind not in FILTER_KINDS:
            saving = "line_numbers" if entry.name == "line-numbers" else "deferred_tools"
            self.mod_savings[saving].add(entry)
            return
        self.mod_savings["line_numbers"].from_results += entry.line_numbers
        name = f"{entry.name} (injected)" if entry.kind == "injected" else entry.name
        keys = (name, day_of(entry.time), entry.project, entry.door, entry.agent)
        for tallies, key in zip(self.groups.values(), keys, strict=True):
            tallies[key].add(entry)
        self.total.add(entry)
        self.estimated_changes += bool(entry.net and not entry.counted)

    def ranked(self, group: str) -> list[tuple[str, Tally]]:
        """Return days in order, and anything else by net saving."""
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
            **{kind: saving.as_json() for kind, saving in self.mod_savings.items()},
            **{f"{group}s": self.records(group) for group in GROUPS},
            "proxy": {
                **self.proxy.as_json(),
                "requests": self.requests,
                "usage": self.usage,
                "cache_hit_share": cache_hits,
            },
            "backed_off": [
                {"project": folder, "filter": name} for folder, name in sorted(self.paused)
            ],
            # A documented key. No failing command is missed any more, so it is always empty.
            "left_alone": [],
            "waiting_texts": self.waiting,
            "skipped_rows": self.skipped,
        }

    def read(self, stores: Stores, advance: Callable[[int], None]) -> None:
        """Add the history of one data folder. Raises OSError if it cannot be read."""
        root, selection = stores.root, self.selection
        self.paused |= {row for row in stores.backoff.paused() if selection.has_project(row[0])}
        if not os.path.exists(stores.history.path):
            return
        counter = functools.cache(lambda: tokens.counter(download=True))
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):
                # A second report waits here, and then finds the counts instead of the texts.
                stack.enter_context(Lock(os.path.join(root, "counts.lock")))
            entries, totals, reported = Entries(root), DailyTotals(root), 0
            for entry in entries:
                if entry.texts and (texts := stores.history.texts(entry.texts)):
                    if counter().estimated:
                        self.waiting += 1
                    else:
                        before, after = map(counter().count, texts)
                        save_counts(root, entry.texts, before, after)
                        entry = entry._replace(before=before, after=after, counted=True)
                    advance(entries.offset - reported)
                    reported = entries.offset
                totals.add(entry)
                is_within = selection.has_time(entry.time) and selection.has_project(entry.project)
                if is_within and selection.has_agent(entry.agent):
                    self.add(entry)
                else:
                    self.unselected += 1
        totals.save(entries.offset)
        self.skipped += entries.skipped


def describe(gain: Gain, by: str | None = None) -> View:
    """Build the report, or only the table `by`, in full."""
    rows = plural(gain.skipped, "history row")
    warnings = [f"Skipped {rows}: damaged, or from a newer version."] if gain.skipped else []
    others = _other_savings(gain)
    if not (gain.groups["command"] or gain.requests or others):
        return View(_TITLE, _why_empty(gain), warnings=warnings, sections=_paused(gain))
    limits = {by: 0} if by else dict(_ROWS_SHOWN)
    if not by and len(set(gain.groups["agent"]) - {""}) < 2:
        del limits["agent"]
    tables = [_table(gain, group, limit) for group, limit in limits.items() if gain.groups[group]]
    counted = plural(gain.total.runs, "output") + gain.selection.describe()
    return View(
        _TITLE,
        ", ".join(filter(None, (counted, day_range(gain.groups["day"])))),
        _figures(gain.total),
        others,
        warnings,
        [*tables, *_proxy(gain), *_paused(gain)],
        _notes(gain),
    )


def _why_empty(gain: Gain) -> str:
    if gain.unselected:
        others = plural(gain.unselected, "other row")
        return f"Nothing was recorded{gain.selection.describe()}. The history has {others}."
    return (
        "Nothing has been recorded yet. Run `cavefilter init` and use your agent, or try "
        "`cavefilter git status` here. `cavefilter replay` shows what your past conversations "
        "would have saved."
    )


def _figures(total: Tally) -> list[Figure]:
    of_all = f"{percent(total.net, total.before)} of {short(total.before)} tokens"
    detail = of_all if total.before else "tokens"
    figures = [
        Figure("Net saved", short(total.net), detail, tone_of_saving(total.net)),
        Figure("Removed", short(total.before - total.after), "from outputs, after our markers"),
        Figure("Recalled", short(total.recalled), f"in {plural(total.recalls, 'recall')}"),
    ]
    if total.injected:
        figures.append(Figure("Injected", short(total.injected), "text that we added"))
    return figures


def _other_savings(gain: Gain) -> list[Table]:
    rows = [
        Row((SAVINGS[kind], *map(short, figures.values())), figures["net"])
        for kind, saving in gain.mod_savings.items()
        if any((figures := saving.as_json()).values())
    ]
    note = (
        "These are on top of the figures above. A change to the prompt counts once for each "
        "conversation. Added is our text, and the requests that loaded a deferred tool."
    )
    columns = ("How", "Removed", "Added", "Net saved")
    return [Table("Other savings", columns, rows, "Net saved", "saving", note=note)] if rows else []


def _table(gain: Gain, group: str, limit: int) -> Table:
    rows = []
    for key, tally in gain.ranked(group):
        counts = (tally.runs, tally.before, tally.after + tally.injected, tally.recalls, tally.net)
        cells = (key_label(group, key), *map(short, counts), percent(tally.net, tally.before))
        rows.append(Row(cells, tally.net))
    columns = (group.capitalize(), "Runs", "Before", "After", "Recalls", "Net saved", "Share")
    return Table(f"By {group}", columns, rows, "Net saved", "saving", group, short, limit=limit)


def _proxy(gain: Gain) -> list[Table]:
    proxy, usage = gain.proxy, gain.usage
    if not (gain.requests or proxy.tokens):
        return []
    cells = (
        short(proxy.net),
        short(gain.requests),
        *map(short, usage.values()),
        percent(usage["cache_read_input_tokens"], gain.prompt_tokens),
    )
    columns = ("Saving", "Requests", "Input", "Cache write", "Cache read", "Output", "Hits")
    note = (
        f"The saving is our count, once for each of {plural(proxy.runs, 'tool result')}. The rest "
        "is the provider's. Hits is the share of prompt tokens that came from the cache."
    )
    return [Table("Through the proxy", columns, [Row(cells)], text_columns=0, note=note)]


def _paused(gain: Gain) -> list[Table]:
    rows = [Row((folder_label(folder), name)) for folder, name in sorted(gain.paused)]
    note = "These filters have stopped cutting there: the agent kept asking for the whole output."
    columns = ("Project", "Filter")
    table = Table("Backed off", columns, rows, group="project", text_columns=2, note=note)
    return [table] if rows else []


def _notes(gain: Gain) -> list[str]:
    total = gain.total
    notes = [_how_counted(gain)] if total.tokens else []
    if gain.waiting:
        notes.append(
            f"The {ENCODING} vocabulary is not cached and was not downloaded, so a later report "
            f"will count the {plural(gain.waiting, 'text')} still waiting."
        )
    if total.recalls:
        notes.append("Net saved is before, less after, less all that recalls printed.")
    if total.injected:
        notes.append(
            "Injected text, such as terse mode's rules, counts as a cost. Shorter replies cannot "
            "be measured, so no saving is claimed for them."
        )
    return notes


def _how_counted(gain: Gain) -> str:
    total = gain.total
    if total.estimated == total.tokens:
        return f"All token figures are estimates of {COUNTED_LABEL}."
    note = f"Tokens: {COUNTED_LABEL}."
    if not total.estimated:
        return note
    note += f" {percent(total.estimated, total.tokens)} of them are estimates"
    if gain.estimated_changes:
        return f"{note}, with {plural(gain.estimated_changes, 'row')} of the net saving."
    return f"{note}, all in unchanged outputs, so the net saving is counted in full."
