"""The words and tables of `gain`."""

from __future__ import annotations

from cavefilter.report.figures import folder_label, percent, plural, short
from cavefilter.report.gain import Gain, Tally
from cavefilter.report.tokens import COUNTED_LABEL, ENCODING
from cavefilter.report.view import Figure, Row, Table, View

_TITLE = "cavefilter gain"
_SHOWN = {"command": 15, "day": 14, "project": 8, "agent": 8}
_COLUMNS = ("Runs", "Before", "After", "Recalls", "Net saved", "%")


def describe(gain: Gain, only: str | None = None, whole: bool = False) -> View:
    """With `only`, that one table in full. With `whole`, every table in full."""
    if gain.is_empty:
        return View(_TITLE, _why_empty(gain), tables=_paused(gain), notes=_damage(gain))
    groups = [only] if only else list(_SHOWN)
    if not only and len(set(gain.groups["agent"]) - {""}) < 2:
        groups.remove("agent")
    limited = not (only or whole)
    tables = [_table(gain, group, limited) for group in groups if gain.groups[group]]
    days = sorted(gain.groups["day"])
    period = ", " + " to ".join(dict.fromkeys((days[0], days[-1]))) if days else ""
    return View(
        _TITLE,
        f"{plural(gain.total.runs, 'output')}{gain.selection.describe()}{period}",
        _figures(gain.total),
        [*tables, *_proxy(gain), *_paused(gain)],
        [*_notes(gain), *_damage(gain)],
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
    figures = [
        Figure("Net saved", short(total.net), of_all if total.before else "tokens", total.net < 0),
        Figure("Removed", short(total.before - total.after), "from outputs, after our markers"),
        Figure("Recalled", short(total.recalled), f"in {plural(total.recalls, 'recall')}"),
    ]
    if total.injected:
        figures.append(Figure("Injected", short(total.injected), "text that we added"))
    return figures


def _table(gain: Gain, group: str, limited: bool) -> Table:
    ranked = gain.ranked(group)
    shown = ranked
    if limited and group == "day":
        shown = ranked[-_SHOWN[group] :]
    elif limited and len(ranked) > _SHOWN[group]:
        # The worst losses rank last, but must not be what is left out.
        losses = [row for row in ranked[_SHOWN[group] :] if row[1].net < 0]
        shown = ranked[: _SHOWN[group]] + losses[-5:]
    left_out = len(ranked) - len(shown)
    return Table(
        f"By {group}",
        (group.capitalize(), *_COLUMNS),
        [_row(_label(group, key), tally) for key, tally in shown],
        measure="Net saved",
        keys="days" if group == "day" else "paths" if group == "project" else "names",
        note=f"{left_out:,} more: cavefilter gain --by {group}" if left_out else "",
    )


def _label(group: str, key: str) -> str:
    if group == "agent":
        return key or "(none)"
    return folder_label(key) if group == "project" else key


def _row(name: str, tally: Tally) -> Row:
    cells = (
        name or "(unnamed)",
        short(tally.runs),
        short(tally.before),
        short(tally.after + tally.injected),
        short(tally.recalls),
        short(tally.net),
        percent(tally.net, tally.before),
    )
    return Row(cells, tally.net)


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
    columns = ("Net saved", "Requests", "Input", "Cache write", "Cache read", "Output", "Hits")
    note = (
        f"Net saved is our count, once for each of {plural(proxy.runs, 'tool result')}. The rest "
        "is the provider's. Hits is the share of prompt tokens that came from the cache."
    )
    return [Table("Through the proxy", columns, [Row(cells)], text_columns=0, note=note)]


def _paused(gain: Gain) -> list[Table]:
    rows = [Row((folder_label(folder), name)) for folder, name in gain.paused]
    note = "These filters have stopped cutting there: the agent kept asking for the whole output."
    table = Table("Backed off", ("Project", "Filter"), rows, "", "paths", text_columns=2, note=note)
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


def _damage(gain: Gain) -> list[str]:
    rows = plural(gain.skipped, "history row")
    return [f"Skipped {rows}: damaged, or from a newer version."] if gain.skipped else []
