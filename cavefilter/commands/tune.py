"""`cavefilter tune`."""

from collections.abc import Iterator, Sequence

import click

from cavefilter.bill import tune_view
from cavefilter.bill.assembly import conversations
from cavefilter.bill.sources import TUNED_AGENT, TUNED_LEVERS, Sources
from cavefilter.bill.tune import Outlook, Workload
from cavefilter.commands import reports
from cavefilter.commands.changing import dry_run_option, plain_errors, say
from cavefilter.install import installs, tuning
from cavefilter.model.lever import CACHE_TTL, LEVERS, PRESETS, WINDOWS
from cavefilter.model.prices import Prices
from cavefilter.model.setup import Scope
from cavefilter.report import terminal
from cavefilter.report.selection import Selection, parse_project

_NAMES = (*PRESETS, *LEVERS)


def _names(context: click.Context, option: click.Parameter, given: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(name.strip().lower() for each in given for name in each.split(",")))
    for name in names:
        if name not in _NAMES:
            raise click.BadParameter(f"{name!r} is not one of {', '.join(_NAMES)}")
    windows = [name for name in names if name in PRESETS or name in WINDOWS]
    if len(windows) > 1:
        raise click.BadParameter(f"{windows[0]} and {windows[1]} both set the window")
    return names


@click.command("tune")
@reports.paths_argument
@click.option(
    "--apply",
    "names",
    metavar="NAME",
    multiple=True,
    callback=_names,
    help=f"Set a preset or levers: {', '.join(_NAMES)}.",
)
@click.option("--force", is_flag=True, help="With --apply, replace values that you set yourself.")
@click.option("--undo", is_flag=True, help="Take back what --apply changed.")
@click.option("--project", is_flag=True, help="Only for this project, on this machine.")
@dry_run_option
@reports.since_option
@reports.json_option
def tune_command(
    paths: tuple[str, ...],
    names: list[str],
    force: bool,
    undo: bool,
    project: bool,
    dry_run: bool,
    since: float | None,
    as_json: bool,
) -> None:
    """Find the client settings that lower your bill, and set them.

    Replays Claude Code's transcripts, or the files and folders in PATHS, under each setting.
    Without --apply or --undo it changes nothing.

    \b
    Examples:
      cavefilter tune
      cavefilter tune --apply cautious --dry-run
      cavefilter tune --apply window-200k,cache-ttl --project
      cavefilter tune --undo
    """
    for option, value in {"apply": names, "force": force, "since": since}.items():
        reports.one_of(undo=undo, **{option: value})
    if undo and paths:
        raise click.UsageError("--undo takes no PATHS.")
    if force and not names:
        raise click.UsageError("--force needs --apply.")
    report: dict[str, object] = {"version": tune_view.FORMAT_VERSION}
    with plain_errors():
        root = installs.project_root()
        target = installs.Install(TUNED_AGENT, Scope("project" if project else "user", root))
        if undo:
            lines = tuning.undo_command(target, dry_run)
        else:
            # Transcripts that are named may be from anywhere.
            folder = parse_project(str(root)) if project and not paths else None
            sources = Sources(paths, Selection(since, folder, (TUNED_AGENT,)))
            outlook = _simulate(sources, str(root) if project else "")
            if not (names or as_json):
                terminal.draw(tune_view.describe(outlook, sources))
                return
            if as_json:
                report = tune_view.as_json(outlook, sources)
            if not outlook.workload.requests and (as_json or paths):
                reports.warn(sources.none_found())
            if not as_json:
                reports.warn(*sources.skipped())
            lines = _apply(outlook, names, target, force, dry_run) if names else iter(())
        if as_json:
            changes = {"dry_run": dry_run, "messages": list(lines)} if names or undo else {}
            reports.print_json(report | changes)
        else:
            for line in lines:
                say(line)


def _simulate(sources: Sources, project: str) -> Outlook:
    settings = reports.load_config()
    prices = Prices(settings.values)
    workload = Workload(prices, settings, project)
    with terminal.progress("Reading", sources.size) as sources.reading.advance:
        for conversation in conversations(sources, prices):
            workload.add(conversation)
    return Outlook(workload)


def _apply(
    outlook: Outlook, names: Sequence[str], target: installs.Install, force: bool, dry_run: bool
) -> Iterator[str]:
    if CACHE_TTL in names and not any(outlook.choose(CACHE_TTL)):
        yield f"{CACHE_TTL} is not set. {tune_view.TOO_FEW_REQUESTS}"
    if not any(choice := outlook.combine(names)):
        return
    plan = tuning.Plan(target, TUNED_LEVERS, choice.settings(), force)
    choice = choice.without(plan.refused)
    yield from plan.carry_out(choice.waits if choice.window else None, dry_run)
    if not outlook.workload.requests:
        yield "There is no history to go by, so only the window is chosen, and no saving is known."
    elif any(choice):
        yield tune_view.effect(outlook, choice)
    if plan.has_changed:
        flag = " --project" if target.scope.kind == "project" else ""
        yield f"It applies to new sessions. `cavefilter tune --undo{flag}` takes it back."
