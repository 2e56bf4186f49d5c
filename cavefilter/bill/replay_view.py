"""The words and tables of `replay`."""

import os

from cavefilter import agents
from cavefilter.bill.replay import Tally, Totals
from cavefilter.bill.sources import Sources, billing_notes
from cavefilter.report.figures import SAVINGS, dollars, folder_label, percent, plural, short
from cavefilter.report.tokens import COUNTED_LABEL, ESTIMATED_LABEL
from cavefilter.report.view import Action, Actions, Figure, Row, Table, View, tone_of_saving

_TITLE = "cavefilter replay"
_ROWS_SHOWN = {"day": 7, "tool": 8, "command": 12, "project": 5, "agent": 8}
_BILLED = {
    "cache_read": "Cache reads",
    "cache_write_5m": "Cache writes, 5 min",
    "cache_write_1h": "Cache writes, 1 hour",
    "input": "Uncached input",
    "output": "Output",
}


def describe(totals: Totals, sources: Sources, by: str | None = None, whole: bool = False) -> View:
    """With `by`, give that table alone. With `whole`, shorten no table."""
    if not totals.files:
        return View(_TITLE, sources.none_found(), warnings=sources.skipped())
    counted = (
        plural(totals.files, "transcript") + totals.selection.describe(),
        plural(totals.requests, "request"),
        plural(totals.subagents, "subagent"),
        plural(totals.compactions, "compaction"),
    )
    if by:
        tables = [_group(totals, by, whole=True)]
    else:
        shown = [each for each in _ROWS_SHOWN if each != "agent" or len(totals.agent_spend) > 1]
        tables = [_group(totals, group, whole) for group in shown]
        tables += [_further(totals), _largest(totals), _spend(totals)]
    return View(
        _TITLE,
        ", ".join(counted),
        _figures(totals),
        [] if by else [_means(totals), _how_to_get_it(totals)],
        sources.skipped(),
        [table for table in tables if table.rows],
        [*_notes(totals), *billing_notes(totals.agent_spend)],
    )


def _figures(totals: Totals) -> list[Figure]:
    shown, saved, spend = totals.total.shown.dollars, totals.total.dollars_saved, totals.spend
    of_spend = f"{percent(saved, spend)} of {dollars(spend)} spent"
    return [
        Figure("Would have saved", dollars(saved), of_spend, tone_of_saving(saved)),
        Figure("Tool output cost", dollars(shown), f"{percent(shown, spend)} of spend", "spend"),
    ]


def _means(totals: Totals) -> Table:
    total = totals.total
    amounts = (total.saved, total.line_numbers, total.deferred_tools)
    rows = [
        Row((label, dollars(each.dollars), percent(each.dollars, totals.spend)), each.dollars)
        for label, each in zip(SAVINGS.values(), amounts, strict=True)
    ]
    columns = ("Means", "Saved", "Of spend")
    return Table("Where the saving comes from", columns, rows, "Saved", "saving")


def _how_to_get_it(totals: Totals) -> Actions:
    names = sorted(totals.agent_spend)
    flags = "" if names == [agents.DEFAULT] else "".join(f" --agent {name}" for name in names)
    detail = "It applies to new conversations, and `cavefilter gain` then shows what it has saved."
    action = Action("Install cavefilter, if you have not", "", f"cavefilter init{flags}", detail)
    return Actions("How to get it", [action])


def _spend(totals: Totals) -> Table:
    rows = [
        Row((label, short(totals.usage[kind]), dollars(cost), percent(cost, totals.spend)), cost)
        for kind, label in _BILLED.items()
        if (cost := totals.costs[kind]) or totals.usage[kind]
    ]
    if cost := totals.search_dollars:
        rows.append(Row(("Web searches", "", dollars(cost), percent(cost, totals.spend)), cost))
    return Table("What was billed", ("Kind", "Tokens", "Cost", "Of spend"), rows, measure="Cost")


def _group(totals: Totals, group: str, whole: bool) -> Table:
    ranked = totals.ranked(group)
    if group != "day":
        ranked.sort(key=lambda row: -row[1].dollars_saved)
    limit = len(ranked) if whole else _ROWS_SHOWN[group]
    shown = ranked[-limit:] if group == "day" else ranked[:limit]
    left_out = len(ranked) - len(shown)
    return Table(
        "By shell command" if group == "command" else f"By {group}",
        (group.capitalize(), "Results", "Tokens", "Cost", "Removed", "Saved"),
        [_row(folder_label(key) if group == "project" else key, tally) for key, tally in shown],
        measure="Saved",
        tone="saving",
        keys="days" if group == "day" else "paths" if group == "project" else "names",
        note=f"{left_out:,} more: `cavefilter replay --by {group}`" if left_out else "",
    )


def _row(label: str, tally: Tally) -> Row:
    cells = (
        label,
        short(tally.results),
        short(tally.shown.tokens),
        dollars(tally.shown.dollars),
        percent(tally.saved.tokens + tally.line_numbers.tokens, tally.shown.tokens),
        dollars(tally.dollars_saved),
    )
    return Row(cells, tally.dollars_saved)


def _further(totals: Totals) -> Table:
    amounts = {
        "Commands in scripts, with cavefilter wrap": totals.scripts,
        "Failed commands, through the proxy": totals.failed_commands,
        "The proxy's --sparse-line-numbers": totals.sparse_line_numbers,
    }
    rows = [
        Row(
            (label, short(each.tokens), dollars(each.dollars), percent(each.dollars, totals.spend)),
            each.dollars,
        )
        for label, each in amounts.items()
        if each.tokens
    ]
    note = "Each is on top of the saving above, and they overlap."
    columns = ("With", "Tokens", "Saved", "Of spend")
    return Table("Further estimates", columns, rows, "Saved", "saving", note=note)


def _largest(totals: Totals) -> Table:
    rows = [
        Row(
            (each.name, short(each.tokens)),
            second_line=f"line {each.line} of {os.path.basename(each.path)}",
        )
        for each in totals.largest
    ]
    return Table("Largest outputs that nothing compacted", ("Output", "Tokens"), rows)


def _notes(totals: Totals) -> list[str]:
    shown, saved = totals.total.shown, totals.total.saved
    notes = [
        "Each saving is net of the text and the requests that it adds. "
        f"Compacting removed {short(saved.tokens)} tokens, {percent(saved.tokens, shown.tokens)} "
        f"of tool output, which comes to {short(saved.carried_tokens)} over the requests that "
        f"would have carried them. Tokens: {ESTIMATED_LABEL if totals.estimated else COUNTED_LABEL}"
        ". Money is estimated from recorded usage, at list prices unless your config sets others.",
        "A replay cannot show how the model would have behaved, so no recall is charged. What "
        "an agent's hooks cannot replace counts as unchanged.",
    ]
    if totals.is_tool_size_assumed:
        notes.append(
            "The saving by deferred tools is simulated: where a transcript does not show those "
            "tools, they are taken to be as large as in today's client."
        )
    if totals.already_compacted:
        results = plural(totals.already_compacted, "result")
        notes.append(f"Not counted again: {results} that cavefilter had handled. See `gain`.")
    return notes + totals.guesses.notes()
