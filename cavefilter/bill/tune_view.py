"""The words, tables and JSON of `tune`, and of its comparison in `bill`."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from cavefilter.bill.sources import Sources
from cavefilter.bill.tune import ENOUGH_REQUESTS, Choice, Comparison, Outlook, Saving
from cavefilter.model.lever import LEVERS, PRESETS
from cavefilter.model.usage import LONG_CACHE_SECONDS
from cavefilter.report.figures import dollars, percent, plural, short
from cavefilter.report.selection import day_of, iso_time
from cavefilter.report.view import Action, Actions, Row, Table, View

FORMAT_VERSION = 1
TOO_FEW_REQUESTS = f"It takes {ENOUGH_REQUESTS} requests of history to tell which cache is cheaper."
_TITLE = "cavefilter tune"
_NO_TRIAL = (
    "This is no controlled trial: your tasks, models and habits changed too. Costs include an "
    "estimate for the requests that wrote summaries."
)
_COMPARED: dict[str, tuple[str, Callable[[float], str]]] = {
    "requests": ("Requests", "{:,}".format),
    "dollars_per_request": ("Cost of a request", lambda x: f"${x:.3f}" if x < 1 else dollars(x)),
    "mean_context_tokens": ("Context size, on average", short),
    "compactions": ("Compactions", "{:,}".format),
    "compactions_per_1000_requests": ("Compactions in 1,000 requests", "{:.1f}".format),
    "re_reads_per_compaction": ("Files read again after each", "{:.1f}".format),
}


def describe(outlook: Outlook, sources: Sources) -> View:
    workload = outlook.workload
    if not workload.requests:
        hint = (
            f"With no history there is nothing to simulate. `{command(outlook, 'cautious')}` "
            "would set the window alone."
        )
        return View(_TITLE, sources.none_found(), warnings=sources.skipped(), notes=[hint])
    counted = (
        plural(workload.conversations, "conversation")
        + replace(sources.selection, agents=()).describe(),
        plural(workload.requests, "request"),
        " to ".join(dict.fromkeys(map(day_of, (workload.first, workload.last)))),
    )
    best = outlook.recommended()
    # A preset often comes to the same as a lever, and is then not said twice.
    names: dict[Choice, str] = {}
    for name in filter(outlook.is_offered, (*PRESETS, *LEVERS)):
        names.setdefault(outlook.choose(name), name)
    others = [name for name in names.values() if name != best]
    return View(
        _TITLE,
        ", ".join(counted),
        summary=[_recommendation(outlook, best)],
        warnings=sources.skipped(),
        sections=[_other_choices(outlook, others)] if others else [],
        notes=_notes(outlook),
    )


def _recommendation(outlook: Outlook, name: str | None) -> Actions:
    if not name:
        note = f"{window_now(outlook)} There is little to gain from changing it or the cache."
        return Actions("Recommended: leave your settings as they are", [], note)
    choice = outlook.choose(name)
    estimate = outlook.estimate(choice)
    left = estimate.without_cache_reads
    detail = (
        f"{window_now(outlook)} {drawback(outlook, choice)} The saving could be anywhere from "
        f"{_range(outlook, choice)}. If you are on a plan and cache reads weigh nothing there, "
        + (f"{_share(left)} is left." if left.dollars > 0 else "nothing is left of it.")
    )
    action = Action(
        title(choice), f"saves {_amount(estimate.likely)}", command(outlook, name), detail
    )
    return Actions("Recommended", [action])


def _other_choices(outlook: Outlook, names: list[str]) -> Table:
    rows = []
    for name in names:
        choice = outlook.choose(name)
        estimate = outlook.estimate(choice)
        cells = (
            name,
            _range(outlook, choice),
            f"{outlook.more_compactions(choice):+,}",
            _share(estimate.without_cache_reads),
            _share(estimate.likely),
        )
        rows.append(Row(cells, second_line=title(choice)))
    columns = ("Choice", "Range", "Compactions", "If reads are free", "Saves")
    return Table("Other choices for --apply", columns, rows)


def _notes(outlook: Outlook) -> list[str]:
    notes = [
        f"Savings are simulated. {pricing(outlook)} The agent is taken to do the same work, whose "
        "quality is not measured. The low end of a range allows for much reading again after a "
        "compaction, or for a client that already compacts while you are away. Nothing was changed."
    ]
    if count := outlook.other_projects:
        notes.append(
            f"{plural(count, 'project')} with other settings would not change: see `--project`."
        )
    return notes


def title(choice: Choice) -> str:
    """Say what a choice does, such as "Set the context window to 300k tokens"."""
    changes = []
    if choice.window:
        changes.append(f"set the context window to {_size(choice.window)} tokens")
    if choice.waits:
        changes.append("compact between tasks")
    if choice.cache_seconds:
        is_long = choice.cache_seconds == LONG_CACHE_SECONDS
        changes.append(f"keep the cache for {'1 hour' if is_long else '5 minutes'}")
    return " and ".join(filter(None, (", ".join(changes[:-1]), *changes[-1:]))).capitalize()


def command(outlook: Outlook, name: str) -> str:
    """Return the command that applies a choice, also over what the user has set."""
    choice, configured = outlook.choose(name), outlook.configured
    replaces = (choice.window and configured.window) or (
        choice.cache_seconds and configured.cache_seconds
    )
    flags = " --project" * bool(outlook.workload.project) + " --force" * bool(replaces)
    return f"cavefilter tune --apply {name}{flags}"


def window_now(outlook: Outlook) -> str:
    sources = {
        "setting": f"set by {outlook.configured.window_origin}",
        "conversations": "as your latest conversations show",
        "default": "Claude Code's default",
    }
    return (
        f"Your window is now {_size(outlook.now.window)} tokens, {sources[outlook.window_source]}."
    )


def drawback(outlook: Outlook, choice: Choice) -> str:
    """Say what the user pays for a choice, other than money."""
    if not choice.window:
        is_long = choice.cache_seconds == LONG_CACHE_SECONDS
        loss = "every cache write costs more" if is_long else "a longer pause loses the cache"
        return f"The model sees the same, but {loss}."
    words = "No conversation would have been compacted more often."
    if (more := outlook.more_compactions(choice)) > 0:
        words = (
            f"These conversations would have had {plural(more, 'more compaction')}, and each "
            "drops detail and takes a minute or two."
        )
    if outlook.configured.is_window_fixed:
        words += f" The change works only once you remove {outlook.configured.window_origin}."
    return words


def effect(outlook: Outlook, choice: Choice) -> str:
    """Say what a choice that is being applied comes to, which may be a loss."""
    saving = outlook.saving(choice)
    if saving.dollars < 0:
        words = f"would have cost {_amount(saving._replace(dollars=-saving.dollars))} more"
    else:
        words = f"would have saved {_amount(saving) if saving.dollars else 'nothing'}"
    return (
        f"Simulated against the {_size(outlook.now.window)} window that you had, this {words}. "
        f"{drawback(outlook, choice)}"
    )


def pricing(outlook: Outlook) -> str:
    return (
        f"At the rates of {outlook.model.model or 'an unnamed model'}, which you use now, this "
        f"work would cost {dollars(outlook.saving(Choice()).of)} with today's settings."
    )


def _amount(saving: Saving) -> str:
    return f"about {_share(saving)} ({dollars(saving.dollars)})"


def _share(saving: Saving) -> str:
    return percent(saving.dollars, saving.of)


def _range(outlook: Outlook, choice: Choice) -> str:
    estimate = outlook.estimate(choice)
    return f"{_share(estimate.low)} to {_share(estimate.high)}"


def _size(tokens: int) -> str:
    return f"{tokens / 1e6:g}M" if tokens >= 1e6 else f"{tokens / 1000:g}k"


def as_json(outlook: Outlook, sources: Sources) -> dict[str, Any]:
    workload = outlook.workload
    return {
        "version": FORMAT_VERSION,
        **sources.selection.as_json(),
        "dollars": round(workload.spend, 6),
        "simulated_dollars": round(outlook.reproduced(), 6),
        "conversations": workload.conversations,
        "requests": workload.requests,
        "compactions": workload.compactions,
        "baseline": {
            "window": outlook.now.window,
            "window_source": outlook.window_source,
            "between_tasks": outlook.now.waits,
            "cache_seconds": outlook.now.cache_seconds or None,
            "model": outlook.model.model or None,
            "dollars": round(outlook.saving(Choice()).of, 6),
        },
        "recommended": outlook.recommended(),
        "levers": {name: _record(outlook, name) for name in LEVERS},
        "presets": {name: _record(outlook, name) for name in PRESETS},
        "estimated": ["simulated_dollars", "baseline", "levers", "presets"],
        "lines": asdict(sources.reading.lines),
        "unreadable": sources.reading.unreadable,
        "uncounted": sources.uncounted(),
    }


def _record(outlook: Outlook, name: str) -> dict[str, Any]:
    def figures(saving: Saving) -> dict[str, float]:
        return {"share": round(max(0, saving.share), 6), "dollars": round(saving.dollars, 6) + 0.0}

    choice = outlook.choose(name)
    estimate = outlook.estimate(choice)
    description = f"{title(choice)}. {drawback(outlook, choice)}" if any(choice) else ""
    return {
        **figures(estimate.likely),
        "low": figures(estimate.low),
        "high": figures(estimate.high),
        "beyond_idle_compaction": figures(estimate.beyond_idle),
        "without_cache_reads": figures(estimate.without_cache_reads),
        "more_compactions": outlook.more_compactions(choice),
        "settings": {setting.name: setting.value for setting in choice.settings()},
        "between_tasks": choice.waits,
        "offered": outlook.is_offered(name),
        "description": description or TOO_FEW_REQUESTS,
    }


def comparison_json(comparison: Comparison) -> dict[str, Any] | None:
    if not comparison.applied:
        return None
    return {
        "applied": iso_time(max(comparison.applied)),
        "before": comparison.before.figures(),
        "after": comparison.after.figures(),
        "note": _NO_TRIAL,
    }


def comparison_table(comparison: Comparison) -> Table:
    days = ", ".join(sorted(set(map(day_of, comparison.applied))))
    heading = f"Before and after `tune` ({days})"
    if not (comparison.before.requests and comparison.after.requests):
        side = "since" if comparison.before.requests else "from before"
        return Table(heading, (), (), note=f"There are no requests {side} then to compare.")
    sides = (comparison.before.figures(), comparison.after.figures())
    rows = [
        Row((label, *("-" if (value := side[key]) is None else shown(value) for side in sides)))
        for key, (label, shown) in _COMPARED.items()
    ]
    return Table(heading, ("Measure", "Before", "After"), rows, note=_NO_TRIAL)
