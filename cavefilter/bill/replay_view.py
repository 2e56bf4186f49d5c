"""Builds the `View` of `replay`: its wording and its tables."""

import os

from cavefilter import agents
from cavefilter.bill.replay import Amount, Totals
from cavefilter.bill.sources import billing_notes
from cavefilter.report.figures import SAVINGS, dollars, percent, plural, short
from cavefilter.report.tokens import COUNTED_LABEL, ESTIMATED_LABEL
from cavefilter.report.view import (
    Action,
    Actions,
    Figure,
    Row,
    Table,
    View,
    key_label,
    tone_of_saving,
)

_TITLE = "cavefilter replay"
_ROWS_SHOWN = {"day": 7, "tool": 8, "command": 12, "project": 5, "agent": 8}
_BILLED = {
    "cache_read": "Cache reads",
    "cache_write_5m": "Cache writes, 5 min",
    "cache_write_1h": "Cache writes, 1 hour",
    "input": "Uncached input",
    "output": "Output",
}


def describe(totals: Totals, by: str | None = None) -> View:
    """Build the report, or only the table `by`, in full."""
    sources = totals.sources
    if not totals.files:
        return View(_TITLE, sources.none_found(), warnings=sources.skipped())
    counted = (
        plural(totals.files, "transcript") + sources.selection.describe(),
        plural(totals.requests, "request"),
        plural(totals.subagents, "subagent"),
        plural(totals.compactions, "compaction"),
    )
    if by:
        tables = [_group(totals, by, 0)]
    else:
        shown = [each for each in _ROWS_SHOWN if each != "agent" or len(totals.agent_spend) > 1]
        tables = [_group(totals, group, _ROWS_SHOWN[group]) for group in shown]
        tables += [_further_estimates(totals), _largest(totals), _spend(totals)]
    return View(
        _TITLE,
        ", ".join(counted),
        _figures(totals),
        [] if by else [_sources_of_saving(totals), _how_to_get_it(totals)],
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


def _row(totals: Totals, label: str, amount: Amount, *between: str) -> Row:
    saved = amount.dollars
    return Row((label, *between, dollars(saved), percent(saved, totals.spend)), saved)


def _sources_of_saving(totals: Totals) -> Table:
    total = totals.total
    amounts = (total.saved, total.line_numbers, total.deferred_tools)
    rows = [_row(totals, *each) for each in zip(SAVINGS.values(), amounts, strict=True)]
    columns = ("How", "Saved", "Of bill")
    return Table("Where the saving comes from", columns, rows, "Saved", "saving")


def _how_to_get_it(totals: Totals) -> Actions:
    note = ""
    if handled := totals.already_compacted:
        note = f"Not counted again: {plural(handled, 'result')} that cavefilter had handled."
    if note and totals.total.dollars_saved <= 0:
        action = Action("See what it has saved", "", "cavefilter bill")
        return Actions("You have it already", [action], note)
    names = sorted(totals.agent_spend)
    flags = "" if names == [agents.DEFAULT] else "".join(f" --agent {name}" for name in names)
    detail = "It applies to new conversations, and `cavefilter gain` then shows what it has saved."
    action = Action("Install cavefilter, if you have not", "", f"cavefilter init{flags}", detail)
    return Actions("How to get it", [action], note)


def _spend(totals: Totals) -> Table:
    rows = [
        Row((label, short(totals.usage[kind]), dollars(cost), percent(cost, totals.spend)), cost)
        for kind, label in _BILLED.items()
        if (cost := totals.costs[kind]) or totals.usage[kind]
    ]
    if cost := totals.search_dollars:
        rows.append(Row(("Web searches", "", dollars(cost), percent(cost, totals.spend)), cost))
    return Table("What was billed", ("Kind", "Tokens", "Cost", "Of bill"), rows, measure="Cost")


def _group(totals: Totals, group: str, limit: int) -> Table:
    rows = []
    for key, tally in totals.ranked(group):
        shown, saved = tally.shown, tally.dollars_saved
        removed = percent(tally.saved.tokens + tally.line_numbers.tokens, shown.tokens)
        sizes = (short(tally.results), short(shown.tokens), dollars(shown.dollars), removed)
        rows.append(Row((key_label(group, key), *sizes, dollars(saved)), saved))
    if group != "day":
        rows.sort(key=lambda row: -row.value)
    title = "By shell command" if group == "command" else f"By {group}"
    columns = (group.capitalize(), "Results", "Tokens", "Cost", "Removed", "Saved")
    note = "Deferred tools shorten no result, so their saving is not here." * (group == "tool")
    return Table(title, columns, rows, "Saved", "saving", group, note=note, limit=limit)


def _further_estimates(totals: Totals) -> Table:
    amounts = {
        "Commands in scripts, with cavefilter wrap": totals.scripts,
        "Failed commands, through the proxy": totals.failed_commands,
        "The proxy's --sparse-line-numbers": totals.sparse_line_numbers,
    }
    rows = [_row(totals, k, each, short(each.tokens)) for k, each in amounts.items() if each.tokens]
    note = "Each is on top of the saving above, and they overlap."
    columns = ("With", "Tokens", "Saved", "Of bill")
    return Table("Further estimates", columns, rows, "Saved", "saving", note=note)


def _largest(totals: Totals) -> Table:
    rows = [
        Row((name, short(tokens)), second_line=f"line {line} of {os.path.basename(path)}")
        for tokens, name, path, line in totals.largest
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
    return notes + totals.guesses.notes()
