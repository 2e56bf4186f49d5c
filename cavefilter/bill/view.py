"""Builds the `View` of `bill`: its wording and its tables."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from cavefilter.bill.conversation import LABELS, MISS, RESULTS
from cavefilter.bill.inventory import PromptItem
from cavefilter.bill.sources import ADVICE, READERS, billing_notes
from cavefilter.bill.statement import BLOCK_SECONDS, Statement
from cavefilter.bill.steps import COMPARISON_CAVEAT, Comparison, Step
from cavefilter.report import figures
from cavefilter.report.figures import clock, dollars, folder_label, percent, plural, short
from cavefilter.report.selection import day_of
from cavefilter.report.view import (
    Action,
    Actions,
    Curve,
    Curves,
    Figure,
    Row,
    Section,
    Table,
    View,
    key_label,
    tone_of_saving,
)

_TITLE = "cavefilter bill"
# The singular and plural label of each kind of item in the fixed prompt.
_KINDS = {
    "system": ("System prompt", "System prompt"),
    "tool": ("Tool", "Tools"),
    "memory": ("Memory", "Memory files"),
    "skill": ("Skill", "Skills"),
    "mcp": ("MCP server", "MCP servers"),
    "agent": ("Subagent type", "Subagent types"),
}
_COMPARED: dict[str, tuple[str, Callable[[float], str]]] = {
    "requests": ("Requests", "{:,}".format),
    "dollars_per_request": ("Cost of a request", lambda x: f"${x:.3f}" if x < 1 else dollars(x)),
    "mean_context_tokens": ("Context size, on average", short),
    "compactions": ("Compactions", "{:,}".format),
    "compactions_per_1000_requests": ("Compactions in 1,000 requests", "{:.1f}".format),
    "re_reads_per_compaction": ("Files read again after each", "{:.1f}".format),
}
_STEPS_SHOWN, _TOOLS_SHOWN, _ITEMS_SHOWN, _NAMES_SHOWN = 3, 3, 6, 8
_TOOLS_ON_PAGE, _PARTS_IN_SUMMARY, _BLOCKS_ON_PAGE, _ROWS_ON_PAGE = 10, 3, 5, 12
_TITLE_CHARACTERS = 80


def describe(bill: Statement, by: str | None = None, is_page: bool = False) -> View:
    """Build the report, or only the table `by`. An HTML page gets charts and more tables."""
    sources, total = bill.sources, bill.total
    if not total.requests:
        return View(_TITLE, sources.none_found(), warnings=sources.skipped())
    counted = plural(len(bill.conversations), "conversation") + sources.selection.describe()
    counted += f", {plural(total.requests, 'request')}, {figures.day_range(bill.by('day'))}"
    summary: list[Section] = [] if by else [_best_step(bill)]
    if is_page and not by:  # a terminal has the whole table of parts right below
        parts = _parts(bill, _TOOLS_SHOWN)
        largest = [row for row in parts.rows if not row.is_detail][:_PARTS_IN_SUMMARY]
        summary.insert(0, replace(parts, title="The largest parts", rows=largest))
    sections = [_group(bill, by)] if by else _sections(bill, is_page)
    return View(_TITLE, counted, _figures(bill), summary, sources.skipped(), sections, _notes(bill))


def _sections(bill: Statement, is_page: bool) -> list[Section]:
    sections: list[Section] = [_group(bill, "day")] if is_page else []
    sections.append(_parts(bill, _TOOLS_ON_PAGE if is_page else _TOOLS_SHOWN))
    if len(bill.by("agent")) > 1:
        sections.append(_group(bill, "agent"))
    sections.append(_bands(bill))
    if others := [_action(bill, step) for step in bill.recommended[1:_STEPS_SHOWN]]:
        note = "Each saving is an estimate for this period. They overlap, so do not add them up."
        sections.append(Actions("Other steps", others, note))
    if any(bill.savings.parts.values()):
        sections.append(_savings(bill))
    if bill.comparison.applied:
        sections.append(_comparison(bill.comparison))
    if is_page and bill.charts:
        sections.append(_curves(bill))
    if items := bill.inventory.items():
        sections.append(_fixed_prompt(bill, items, is_page))
    if is_page:
        blocks, title = _blocks(bill), "The dearest five-hour blocks"
        dearest = sorted(blocks.rows, key=lambda row: -row.value)[:_BLOCKS_ON_PAGE]
        sections.append(replace(blocks, title=title, rows=dearest))
        for group in ("conversation", "project", "model"):
            sections.append(replace(_group(bill, group), limit=_ROWS_ON_PAGE))
        sections.append(_group(bill, "month"))
    return sections


def _figures(bill: Statement) -> list[Figure]:
    total, saved, subagents = bill.total.dollars, bill.savings.dollars, bill.subagents
    basis = "at your prices" if bill.prices.are_own else "at list prices"
    if subagents.requests:
        basis += f", {dollars(subagents.dollars)} of it in subagents"
    detail = f"{percent(saved, total + saved)} of the bill without it (estimate)"
    detail = detail if saved else "none recorded in these conversations"
    return [
        Figure("Total", dollars(total), basis, "spend"),
        Figure("Saved by cavefilter", dollars(saved), detail, tone_of_saving(saved)),
    ]


def _row(bill: Statement, label: str, cost: float, *between: str, below: str = "") -> Row:
    cells = (label, *between, dollars(cost), percent(cost, bill.total.dollars))
    return Row(cells, cost, second_line=below)


def _costs(title: str, columns: tuple[str, ...], rows: list[Row], note: str = "") -> Table:
    return Table(title, (*columns, "Cost", "Share"), rows, "Cost", note=note)


def _parts(bill: Statement, most_tools: int) -> Table:
    families: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for part, cost in bill.parts().items():
        family = next((prefix for prefix in (RESULTS, MISS) if part.startswith(prefix)), part)
        families[family].append((LABELS.get(part) or part.removeprefix(family), cost))
    totals = {family: sum(cost for _, cost in members) for family, members in families.items()}
    rows = []
    for family in sorted(filter(totals.get, totals), key=lambda family: -totals[family]):
        rows.append(_row(bill, LABELS[family], totals[family]))
        members = families[family] if family in (RESULTS, MISS) else []
        if len(rest := [cost for _, cost in members[most_tools:]]) > 1:
            members = [*members[:most_tools], (f"{len(rest)} others", sum(rest))]
        rows += [_row(bill, *member)._replace(is_detail=True) for member in members]
    return _costs("Where it went (estimated shares)", ("Part",), rows)


def _bands(bill: Statement) -> Table:
    rows = [
        _row(bill, band.replace("_", " ").capitalize(), spend.dollars, f"{spend.requests:,}")
        for band, spend in bill.by("band").items()
    ]
    requests, cost, usage = bill.total
    note = (
        f"The average request cost {dollars(cost / requests)}, and had "
        f"{short(usage.prompt / requests)} tokens of context."
    )
    return _costs("By context size", ("Tokens", "Requests"), rows, note)


def _best_step(bill: Statement) -> Actions:
    actions = [_action(bill, step) for step in bill.recommended[:1]]
    note = "" if actions else "Nothing that was checked would have saved much."
    if others := sorted(READERS[agent].TITLE for agent in bill.by("agent").keys() - ADVICE.keys()):
        note = f"No steps are worked out for {', '.join(others)}."
        actions = actions or [Action("See what cavefilter would save", "", "cavefilter replay")]
    return Actions("Best next step", actions, note)


def _action(bill: Statement, step: Step) -> Action:
    saving = f"saves about {percent(step.share, 1)}"
    # `tune` simulates at today's rates, so its dollars may not fit this bill's total. They are then
    # left to the step's detail, which explains them.
    if dollars(step.dollars) == dollars(step.share * bill.total.dollars):
        saving += f" ({dollars(step.dollars)})"
    return Action(step.title, saving, step.command, step.detail)


def _savings(bill: Statement) -> Table:
    without = bill.total.dollars + bill.savings.dollars
    rows = [
        Row((figures.SAVINGS[kind], dollars(saved), percent(saved, without)), saved)
        for kind, saved in bill.savings.parts.items()
    ]
    note = "Each is net of the recalls, requests and text that it added."
    columns = ("How", "Saved", "Share")
    return Table("What cavefilter saved (estimates)", columns, rows, "Saved", "saving", note=note)


def _comparison(comparison: Comparison) -> Table:
    title = f"Before and after `tune` ({', '.join(sorted(set(map(day_of, comparison.applied))))})"
    if not (comparison.before.requests and comparison.after.requests):
        side = "since" if comparison.before.requests else "from before"
        return Table(title, (), (), note=f"There are no requests {side} then to compare.")
    sides = (comparison.before.as_json(), comparison.after.as_json())
    rows = [
        Row((label, *("-" if (value := side[key]) is None else shown(value) for side in sides)))
        for key, (label, shown) in _COMPARED.items()
    ]
    return Table(title, ("Measure", "Before", "After"), rows, note=COMPARISON_CAVEAT)


def _fixed_prompt(bill: Statement, items: list[PromptItem], is_page: bool) -> Table:
    rows = [
        Row((_item_name(item), short(item.tokens), dollars(item.dollars)), item.dollars)
        for item in items
        if item.tokens
    ]
    notes = []
    if size := bill.inventory.typical_size:
        notes.append(f"It is typically {short(size)} tokens.")
    if not any(item.kind == "system" for item in items):
        notes.append("These transcripts show only part of it.")
    if any(item.from_disk for item in items):
        notes.append("Memory files and MCP servers that they omit are taken as they are today.")
    unused = [item for item in items if item.used is False and not item.is_deferred]
    for kind, (_, label) in _KINDS.items():
        if names := [item.name for item in unused if item.kind == kind]:
            limit = len(names) if is_page else _NAMES_SHOWN
            more = f" and {len(names) - limit} more" if len(names) > limit else ""
            notes.append(f"{label} never used: {', '.join(names[:limit])}{more}.")
    title, columns = "In the fixed prompt (estimated sizes)", ("Item", "Tokens", "Cost")
    rows = rows if is_page else rows[:_ITEMS_SHOWN]
    return Table(title, columns, rows, "Cost", note=" ".join(notes), limit=_ROWS_ON_PAGE)


def _item_name(item: PromptItem) -> str:
    one, many = _KINDS[item.kind]
    if item.kind == "memory":
        return folder_label(item.name)
    if item.name or item.kind == "system":
        state = "deferred" if item.is_deferred else "never used" if item.used is False else ""
        return f"{one} {item.name}{f' ({state})' if state else ''}".strip()
    return f"List of {many if item.kind == 'mcp' else many.lower()}"


def _group(bill: Statement, group: str) -> Table:
    if group in ("block", "conversation"):
        return _blocks(bill) if group == "block" else _conversations(bill)
    rows = []
    for key, (requests, cost, usage) in bill.by(group).items():
        tokens = (short(usage.prompt), percent(usage.cache_read, usage.prompt), short(usage.output))
        rows.append(_row(bill, key_label(group, key), cost, f"{requests:,}", *tokens))
    columns = (group.capitalize(), "Requests", "Prompt", "Cached", "Output")
    return replace(_costs(f"By {group}", columns, rows), group=group)


def _name_and_place(bill: Statement, key: str) -> tuple[str, str]:
    """Return what a conversation is called, and a second line with its full id and its project."""
    info = bill.conversations[key]
    name = figures.shortened(info.title, _TITLE_CHARACTERS) or figures.shortened(key, 9)
    return name, f"{key} in {folder_label(info.project)}"


def _conversations(bill: Statement) -> Table:
    rows = []
    for key, spend in bill.by("conversation").items():
        info, (name, place) = bill.conversations[key], _name_and_place(bill, key)
        between = (day_of(info.started), f"{spend.requests:,}", short(info.largest_context))
        rows.append(_row(bill, name, spend.dollars, *between, below=place))
    return _costs("By conversation", ("Conversation", "Started", "Requests", "Peak"), rows)


def _blocks(bill: Statement) -> Table:
    rows, names_agent = [], len(bill.by("agent")) > 1
    for start, agent, spend, conversations, key, cost in bill.blocks():
        title = figures.shortened(bill.conversations[key].title, _TITLE_CHARACTERS)
        span = f"{clock(start, True)} to {clock(start + BLOCK_SECONDS)}" + f" {agent}" * names_agent
        span += " (now)" * (start <= time.time() < start + BLOCK_SECONDS)
        counts = (f"{conversations:,}", f"{spend.requests:,}")
        dearest = f"dearest, {dollars(cost)}: " + (f"{title} ({key})" if title else key)
        rows.append(_row(bill, span, spend.dollars, *counts, below=dearest))
    note = (
        "A block starts on the hour of the first request after the block before it. Your plan's "
        "own may differ: it also counts other machines and the apps."
    )
    return _costs("By five-hour block", ("Block", "Conversations", "Requests"), rows, note)


def _curves(bill: Statement) -> Curves:
    curves, spends = [], bill.by("conversation")
    for _, key, points in bill.charts:
        requests, cost, _ = spends[key]
        facts = f"{dollars(cost)}, {plural(requests, 'request')}"
        if undrawn := requests - len(points):
            facts += f" ({undrawn:,} not drawn)"
        if misses := [point.miss_dollars for point in points if point.miss]:
            facts += f", {plural(len(misses), 'cache miss', 'es')} ({dollars(sum(misses))})"
        if compactions := sum(point.is_compacted for point in points):
            facts += f", {plural(compactions, 'compaction')}"
        curves.append(Curve(*_name_and_place(bill, key), facts, points))
    note = (
        "Each chart has the tokens and the cache misses of the main thread's requests. Long pauses "
        "are drawn shortened, and misses that lie close together are added up."
    )
    return Curves("Context size in the dearest conversations", curves, note)


def _notes(bill: Statement) -> list[str]:
    basis = f"API list prices of {bill.prices.checked}"
    if bill.prices.are_own:
        basis = f"the prices in your config, or else {basis}"
    notes = [
        f"The total is the logged usage at {basis}. On a subscription you do not pay this, and "
        "its limits may weigh tokens otherwise.",
        *billing_notes(bill.by("agent")),
    ]
    reasons = {
        "output": "output that older clients log short",
        "requests": "requests that are not logged, such as those that write summaries",
    }
    missing = {reasons[kind]: cost for kind, cost in bill.unlogged.items() if cost >= 0.005}
    if words := [f"about {dollars(cost)} for {why}" for why, cost in missing.items()]:
        notes.append(f"Not in the total: {', and '.join(words)}.")
    if lacking := bill.lacking_subagents:
        notes.append(f"The subagents of {plural(lacking, 'conversation')} left no transcript here.")
    return [*notes, bill.savings.problem, *bill.guesses.notes()]
