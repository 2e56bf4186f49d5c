"""Builds the `View` and the JSON of `tune`."""

from dataclasses import asdict, replace
from typing import Any

from cavefilter.bill.sources import Sources
from cavefilter.bill.tune import CHOICES, CLIENT, ENOUGH_REQUESTS, PRESETS, Choice, Saving, Tuner
from cavefilter.model.prices import LONG_CACHE_SECONDS
from cavefilter.report.figures import day_range, dollars, percent, plural
from cavefilter.report.selection import day_of
from cavefilter.report.view import Action, Actions, Row, Table, View

FORMAT_VERSION = 1
TOO_FEW_REQUESTS = f"It takes {ENOUGH_REQUESTS} requests of history to tell which cache is cheaper."
_TITLE = "cavefilter tune"


def describe(tuner: Tuner, sources: Sources) -> View:
    workload = tuner.workload
    if not workload.requests:
        return View(_TITLE, sources.none_found(), warnings=sources.skipped())
    limits = replace(sources.selection, agents=()).describe()
    days = day_range([day_of(workload.first), day_of(workload.last)])
    counted = f"{plural(workload.conversations, 'conversation')}{limits}, "
    counted += f"{plural(workload.requests, 'request')}, {days}"
    # A preset often has the same settings as its window alone, and is then listed only once.
    names: dict[Choice, str] = {}
    for name in filter(tuner.is_offered, CHOICES):
        names.setdefault(tuner.choose(name), name)
    best = tuner.recommended()
    others = [_row(tuner, name) for name in names.values() if name != best]
    columns = ("Choice", "Range", "Compactions", "If reads are free", "Saves")
    tables = [Table("Other choices for --apply", columns, others)] if others else []
    notes = [
        f"Nothing was changed. Savings are simulated, as shares of {baseline(tuner)}. The agent is "
        "taken to do the same work, whose quality is not measured. A range's low end allows for "
        "more reading again after a compaction, or for a client that compacts while you are away."
    ] * bool(names)
    if count := tuner.other_projects:
        projects = plural(count, "project")
        notes.append(f"{projects} with other settings would not change: see `--project`.")
    return View(_TITLE, counted, (), [_advice(tuner, best)], sources.skipped(), tables, notes)


def _advice(tuner: Tuner, name: str | None) -> Actions:
    if not name:
        note = f"{window_now(tuner)} There is little to gain from changing it or the cache."
        return Actions("Recommended: leave your settings as they are", [], note)
    choice = tuner.choose(name)
    likely, low, high, _, left = tuner.estimate(choice)
    detail = (
        f"{window_now(tuner)} {drawback(tuner, choice)} The saving could be anywhere from "
        f"{percent(*low)} to {percent(*high)}. If you are on a plan and cache reads weigh nothing "
        f"there, {percent(*left) if left.dollars > 0 else 'none of it'} is left."
    )
    action = Action(title(choice), f"saves {_amount(likely)}", command(tuner, name), detail)
    return Actions("Recommended", [action])


def _row(tuner: Tuner, name: str) -> Row:
    choice = tuner.choose(name)
    likely, low, high, _, left = (percent(*each) for each in tuner.estimate(choice))
    cells = (name, f"{low} to {high}", f"{tuner.more_compactions(choice):+,}", left, likely)
    return Row(cells, second_line=title(choice))


def title(choice: Choice) -> str:
    """Say what a choice does, such as "Set the context window to 300k tokens"."""
    changes = [f"set the context window to {_size(choice.window)} tokens"] if choice.window else []
    if choice.waits:
        changes.append("compact between tasks")
    if choice.cache_seconds:
        is_long = choice.cache_seconds == LONG_CACHE_SECONDS
        changes.append(f"keep the cache for {'1 hour' if is_long else '5 minutes'}")
    return " and ".join(filter(None, (", ".join(changes[:-1]), *changes[-1:]))).capitalize()


def command(tuner: Tuner, name: str) -> str:
    """Return the command that applies a choice, also over what the user has set."""
    choice, own = tuner.choose(name), tuner.configured
    replaces = (choice.window and own.window) or (choice.cache_seconds and own.cache_seconds)
    flags = " --project" * bool(tuner.workload.project) + " --force" * bool(replaces)
    return f"cavefilter tune --apply {name}{flags}"


def window_now(tuner: Tuner) -> str:
    source = {
        "setting": f"set by {tuner.configured.window_origin}",
        "conversations": "as your latest conversations show",
        "default": "Claude Code's default",
    }[tuner.window_source]
    return f"Your window is now {_size(tuner.now.window)} tokens, {source}."


def drawback(tuner: Tuner, choice: Choice) -> str:
    """Say what the user pays for a choice, other than money."""
    if not choice.window:
        is_long = choice.cache_seconds == LONG_CACHE_SECONDS
        loss = "every cache write costs more" if is_long else "a longer pause loses the cache"
        return f"The model sees the same, but {loss}."
    words = "No conversation would have been compacted more often."
    if (more := tuner.more_compactions(choice)) > 0:
        words = (
            f"These conversations would have had {plural(more, 'more compaction')}, and each "
            "drops detail and takes a minute or two."
        )
    if tuner.configured.is_window_fixed:
        words += f" This holds only once you remove {tuner.configured.window_origin}."
    return words


def effect(tuner: Tuner, choice: Choice) -> str:
    """Say what a choice that is being applied would have saved, or cost."""
    saving, now = tuner.saving(choice), _size(tuner.now.window)
    if choice.window > tuner.now.window:
        return f"This is more than the {now} window that you had, and may raise your bill."
    words = f"saved {_amount(saving) if saving.dollars else 'nothing'}"
    if saving.dollars < 0:
        words = f"cost {_amount(saving._replace(dollars=-saving.dollars))} more"
    return (
        f"Simulated against the {now} window that you had, this would have {words}. "
        f"{drawback(tuner, choice)}"
    )


def baseline(tuner: Tuner) -> str:
    return (
        f"the {dollars(tuner.saving(Choice()).of)} that this work would cost today, with your "
        f"settings and at the rates of {tuner.model.model or 'an unnamed model'}"
    )


def _amount(saving: Saving) -> str:
    return f"about {percent(*saving)} ({dollars(saving.dollars)})"


def _size(tokens: int) -> str:
    return f"{tokens / 1e6:g}M" if tokens >= 1e6 else f"{tokens / 1000:g}k"


def as_json(tuner: Tuner, sources: Sources) -> dict[str, Any]:
    workload = tuner.workload
    return {
        "version": FORMAT_VERSION,
        **sources.selection.as_json(),
        "dollars": round(workload.spend, 6),
        "simulated_dollars": round(tuner.as_logged(), 6),
        "conversations": workload.conversations,
        "requests": workload.requests,
        "compactions": workload.compactions,
        "baseline": {
            "window": tuner.now.window,
            "window_source": tuner.window_source,
            "between_tasks": tuner.now.waits,
            "cache_seconds": tuner.now.cache_seconds or None,
            "model": tuner.model.model or None,
            "dollars": round(tuner.saving(Choice()).of, 6),
        },
        "recommended": tuner.recommended(),
        "levers": {name: _choice_json(tuner, name) for name in CHOICES if name not in PRESETS},
        "presets": {name: _choice_json(tuner, name) for name in PRESETS},
        "estimated": ["simulated_dollars", "baseline", "levers", "presets"],
        "lines": asdict(sources.reading.lines),
        "unreadable": sources.reading.unreadable,
        "uncounted": sources.uncounted(),
    }


def _choice_json(tuner: Tuner, name: str) -> dict[str, Any]:
    choice = tuner.choose(name)
    savings = {
        case: {"share": round(max(0, saving.share), 6), "dollars": round(saving.dollars, 6) + 0.0}
        for case, saving in tuner.estimate(choice)._asdict().items()
    }
    settings = CLIENT.settings(choice.window, choice.cache_seconds)
    description = f"{title(choice)}. {drawback(tuner, choice)}" if settings else TOO_FEW_REQUESTS
    return {
        **savings.pop("likely"),
        **savings,
        "more_compactions": tuner.more_compactions(choice),
        "settings": settings,
        "between_tasks": choice.waits,
        "offered": tuner.is_offered(name),
        "description": description,
    }
