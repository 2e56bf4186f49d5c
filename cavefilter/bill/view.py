"""The words and tables of `bill`."""

import time
from collections import defaultdict
from dataclasses import replace

from cavefilter.bill import tune_view
from cavefilter.bill.conversation import RESULTS
from cavefilter.bill.inventory import Item
from cavefilter.bill.parts import LABELS, MISS
from cavefilter.bill.sources import HABITS, READERS, billing_notes
from cavefilter.bill.statement import PERIODS, Course, Statement
from cavefilter.bill.steps import Step
from cavefilter.report.figures import (
    SAVINGS,
    dollars,
    folder_label,
    percent,
    plural,
    short,
    shortened,
)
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
    tone_of_saving,
)

_TITLE = "cavefilter bill"
_BANDS = {"under_100k": "Under 100k", "100k_to_200k": "100k to 200k", "over_200k": "Over 200k"}
_KINDS = {
    "system": ("System prompt", "System prompt"),
    "tool": ("Tool", "Tools"),
    "memory": ("Memory", "Memory files"),
    "skill": ("Skill", "Skills"),
    "mcp": ("MCP server", "MCP servers"),
    "agent": ("Subagent type", "Subagent types"),
}
_STEPS_SHOWN, _TOOLS_SHOWN, _ITEMS_SHOWN, _NAMES_SHOWN = 3, 3, 6, 8
_TOOLS_ON_PAGE, _PARTS_IN_SUMMARY, _BLOCKS_ON_PAGE = 10, 3, 5
_TITLE_CHARACTERS = 80


def describe(statement: Statement, by: str | None = None, whole: bool = False) -> View:
    """With `by`, give that table alone. With `whole`, give every table in full, and the charts."""
    sources = statement.sources
    if not statement.total.requests:
        return View(_TITLE, sources.none_found(), warnings=sources.skipped())
    days = sorted(statement.groups["day"])
    counted = (
        plural(len(statement.headings), "conversation") + sources.selection.describe(),
        plural(statement.total.requests, "request"),
        " to ".join(dict.fromkeys((days[0], days[-1]))),
    )
    summary: list[Section] = []
    if not by:
        # A terminal has the whole table of parts right below.
        summary = [_largest_parts(statement)] if whole else []
        summary.append(_best_step(statement))
    return View(
        _TITLE,
        ", ".join(counted),
        _figures(statement),
        summary,
        sources.skipped(),
        [_group(statement, by)] if by else _sections(statement, whole),
        [*_notes(statement), *statement.guesses.notes()],
    )


def _sections(statement: Statement, whole: bool) -> list[Section]:
    sections: list[Section] = [_group(statement, "day")] if whole else []
    sections.append(_parts(statement, whole))
    if len(statement.groups["agent"]) > 1:
        sections.append(_group(statement, "agent"))
    sections.append(_bands(statement))
    if others := statement.steps[1:_STEPS_SHOWN]:
        note = "Each saving is an estimate for this period. They overlap, so do not add them up."
        sections.append(Actions("Other steps", [*map(_action, others)], note))
    if any(statement.savings.parts.values()):
        sections.append(_savings(statement))
    if statement.comparison.applied:
        sections.append(tune_view.comparison_table(statement.comparison))
    if whole and statement.dearest:
        sections.append(_curves(statement))
    if items := statement.inventory.items():
        sections.append(_fixed_prompt(statement, items, whole))
    if whole:
        blocks = _blocks(statement)
        dearest = sorted(blocks.rows, key=lambda row: -row.value)[:_BLOCKS_ON_PAGE]
        sections.append(replace(blocks, title="The dearest five-hour blocks", rows=dearest))
        sections += [_group(statement, by) for by in ("conversation", "project", "model", "month")]
    return sections


def _figures(statement: Statement) -> list[Figure]:
    total, saved = statement.total.dollars, statement.savings.dollars
    basis = "at your prices" if statement.prices.are_own else "at list prices"
    if statement.subagents.requests:
        basis += f", {dollars(statement.subagents.dollars)} of it in subagents"
    detail = f"{percent(saved, total + saved)} of the bill without it (estimate)"
    return [
        Figure("Total", dollars(total), basis, "spend"),
        Figure(
            "Saved by cavefilter",
            dollars(saved),
            detail if saved else "none recorded in these conversations",
            tone_of_saving(saved),
        ),
    ]


def _money(label: str, cost: float, statement: Statement, *between: str, below: str = "") -> Row:
    cells = (label, *between, dollars(cost), percent(cost, statement.total.dollars))
    return Row(cells, cost, second_line=below)


def _largest_parts(statement: Statement) -> Table:
    table = _parts(statement, whole=False)
    rows = [row for row in table.rows if not row.is_detail][:_PARTS_IN_SUMMARY]
    return replace(table, title="The largest parts", rows=rows)


def _parts(statement: Statement, whole: bool) -> Table:
    families: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for part, cost in statement.parts().items():
        family = next((prefix for prefix in (RESULTS, MISS) if part.startswith(prefix)), part)
        families[family].append((LABELS.get(part) or part.removeprefix(family), cost))
    totals = {family: sum(cost for _, cost in members) for family, members in families.items()}
    rows = []
    for family in sorted(filter(totals.get, totals), key=lambda family: -totals[family]):
        rows.append(_money(LABELS[family], totals[family], statement))
        members = families[family] if family in (RESULTS, MISS) else []
        limit = _TOOLS_ON_PAGE if whole else _TOOLS_SHOWN
        if len(members) > limit + 1:
            rest = [cost for _, cost in members[limit:]]
            members = [*members[:limit], (f"{len(rest)} others", sum(rest))]
        rows += [replace(_money(*member, statement), is_detail=True) for member in members]
    columns = ("Part", "Cost", "Share")
    return Table("Where it went (estimated shares)", columns, rows, "Cost", folds=False)


def _bands(statement: Statement) -> Table:
    rows = [
        _money(_BANDS[band], tally.dollars, statement, f"{tally.requests:,}")
        for band, tally in statement.bands.items()
    ]
    total = statement.total
    note = (
        f"The average request cost {dollars(total.dollars / total.requests)}, and had "
        f"{short(total.usage.prompt / total.requests)} tokens of context."
    )
    columns = ("Tokens", "Requests", "Cost", "Share")
    return Table("By context size", columns, rows, measure="Cost", note=note)


def _best_step(statement: Statement) -> Actions:
    note = "" if statement.steps else "Nothing that was checked would have saved much."
    if others := [
        READERS[agent].TITLE for agent in statement.groups["agent"] if agent not in HABITS
    ]:
        note = (
            f"No steps are worked out for {', '.join(sorted(others))}: `cavefilter replay` shows "
            "what compacting tool output would save."
        )
    return Actions("Best next step", [*map(_action, statement.steps[:1])], note)


def _action(step: Step) -> Action:
    saving = f"saves about {percent(step.share, 1)} ({dollars(step.dollars)})"
    return Action(step.title, saving, step.command, step.detail)


def _savings(statement: Statement) -> Table:
    without = statement.total.dollars + statement.savings.dollars
    rows = [
        Row((SAVINGS[kind], dollars(saved), percent(saved, without)), saved)
        for kind, saved in statement.savings.parts.items()
    ]
    note = "Each is net of the recalls, requests and text that it added."
    columns = ("Means", "Saved", "Share")
    return Table("What cavefilter saved (estimates)", columns, rows, "Saved", "saving", note=note)


def _fixed_prompt(statement: Statement, items: list[Item], whole: bool) -> Table:
    sized = [item for item in items if item.tokens]
    rows = [
        Row((_item_name(item), short(item.tokens), dollars(item.dollars)), item.dollars)
        for item in (sized if whole else sized[:_ITEMS_SHOWN])
    ]
    notes = []
    if size := statement.inventory.typical_size:
        notes.append(f"It is typically {short(size)} tokens.")
    if not any(item.kind == "system" for item in items):
        notes.append("These transcripts show only part of it.")
    if any(item.from_disk for item in items):
        notes.append("Memory files and MCP servers that they omit are taken as they are today.")
    for kind, (_, label) in _KINDS.items():
        unused = (item for item in items if item.used is False and not item.is_deferred)
        if names := [item.name for item in unused if item.kind == kind]:
            limit = len(names) if whole else _NAMES_SHOWN
            more = f" and {len(names) - limit} more" if len(names) > limit else ""
            notes.append(f"{label} never used: {', '.join(names[:limit])}{more}.")
    return Table(
        "In the fixed prompt (estimated sizes)",
        ("Item", "Tokens", "Cost"),
        rows,
        measure="Cost",
        note=" ".join(notes),
    )


def _item_name(item: Item) -> str:
    one, many = _KINDS[item.kind]
    if item.kind == "memory":
        return folder_label(item.name)
    if item.name or item.kind == "system":
        state = "deferred" if item.is_deferred else "never used" if item.used is False else ""
        return f"{one} {item.name}{f' ({state})' if state else ''}".strip()
    return f"List of {many if item.kind == 'mcp' else many.lower()}"


def _group(statement: Statement, group: str) -> Table:
    if group == "block":
        return _blocks(statement)
    if group == "conversation":
        return _conversations(statement)
    rows = []
    for key, tally in statement.ranked(group):
        usage = tally.usage
        tokens = (short(usage.prompt), percent(usage.cache_read, usage.prompt), short(usage.output))
        label = folder_label(key) if group == "project" else key or "(unnamed)"
        rows.append(_money(label, tally.dollars, statement, f"{tally.requests:,}", *tokens))
    return Table(
        f"By {group}",
        (group.capitalize(), "Requests", "Prompt", "Cached", "Output", "Cost", "Share"),
        rows,
        measure="Cost",
        keys="days" if group == "day" else "paths" if group == "project" else "names",
        folds=group not in PERIODS,
    )


def _naming(statement: Statement, key: str) -> tuple[str, str]:
    """Return what a conversation is called, and a second line with its full id and its project."""
    heading = statement.headings[key]
    place = f"{key} in {folder_label(heading.project)}"
    return shortened(heading.title, _TITLE_CHARACTERS) or key[:8] + "…" * (len(key) > 8), place


def _conversations(statement: Statement) -> Table:
    rows = []
    for key, tally in statement.ranked("conversation"):
        heading, (name, place) = statement.headings[key], _naming(statement, key)
        between = (day_of(heading.started), f"{tally.requests:,}", short(heading.largest_context))
        rows.append(_money(name, tally.dollars, statement, *between, below=place))
    columns = ("Conversation", "Started", "Requests", "Peak", "Cost", "Share")
    return Table("By conversation", columns, rows, measure="Cost")


def _blocks(statement: Statement) -> Table:
    rows = []
    for block in statement.blocks():
        key, cost = block.dearest
        title = shortened(statement.headings[key].title, _TITLE_CHARACTERS)
        agent = f" {block.agent}" if len(statement.groups["agent"]) > 1 else ""
        span = f"{day_of(block.start)} {_hour(block.start)} to {_hour(block.end)}{agent}"
        counts = (f"{len(block.conversations):,}", f"{block.tally.requests:,}")
        dearest = f"dearest, {dollars(cost)}: " + (f"{title} ({key})" if title else key)
        rows.append(_money(span, block.tally.dollars, statement, *counts, below=dearest))
    note = (
        "A block starts on the hour of the first request after the block before it. Your plan's "
        "own may differ: it also counts other machines and the apps."
    )
    columns = ("Block", "Conversations", "Requests", "Cost", "Share")
    return Table("By five-hour block", columns, rows, "Cost", note=note, folds=False)


def _hour(when: float) -> str:
    return time.strftime("%H:%M", time.localtime(when))


def _curves(statement: Statement) -> Curves:
    curves = [_curve(statement, course) for course in sorted(statement.dearest, reverse=True)]
    note = (
        "Each chart has the tokens and the cache misses of the main thread's requests. Long pauses "
        "are drawn shortened, and misses that lie close together are added up."
    )
    return Curves("Context size in the dearest conversations", curves, note)


def _curve(statement: Statement, course: Course) -> Curve:
    tally, moments = statement.groups["conversation"][course.id], course.moments
    misses = [moment.miss_dollars for moment in moments if moment.miss]
    undrawn = tally.requests - len(moments)
    facts = (
        dollars(tally.dollars),
        plural(tally.requests, "request") + (f" ({undrawn:,} not drawn)" if undrawn else ""),
        plural(len(misses), "cache miss", "es") + (f" ({dollars(sum(misses))})" if misses else ""),
        plural(sum(moment.is_compacted for moment in moments), "compaction"),
    )
    return Curve(*_naming(statement, course.id), ", ".join(facts), moments)


def _notes(statement: Statement) -> list[str]:
    prices, unlogged = statement.prices, statement.unlogged
    basis = f"API list prices of {prices.checked}"
    if prices.are_own:
        basis = f"the prices in your config, or else {basis}"
    notes = [
        f"The total is the logged usage at {basis}. On a subscription you do not pay this, and "
        "its limits may weigh tokens otherwise.",
        *billing_notes(statement.groups["agent"]),
    ]
    missing = {
        "output that older clients log short": unlogged["output"],
        "requests that are not logged, such as those that write summaries": unlogged["requests"],
    }
    if words := [
        f"about {dollars(cost)} for {why}" for why, cost in missing.items() if cost >= 0.005
    ]:
        notes.append(f"Not in the total: {', and '.join(words)}.")
    if lacking := statement.lacking_subagents:
        notes.append(f"The subagents of {plural(lacking, 'conversation')} left no transcript here.")
    if statement.savings.problem:
        notes.append(statement.savings.problem)
    return notes
