"""`cavefilter tune`."""

import functools
from collections.abc import Iterator, Sequence

import click

from cavefilter.bill import tune_view
from cavefilter.bill.sources import Sources
from cavefilter.bill.tune import AGENT, CACHE_TTL, CHOICES, CLIENT, Choice, Tuner, Workload
from cavefilter.commands import reports
from cavefilter.commands.install import dry_run_option, plain_errors, say
from cavefilter.install import installs, journal, tuning
from cavefilter.model.prices import Prices
from cavefilter.model.setup import Scope
from cavefilter.report import terminal
from cavefilter.report.selection import Selection, parse_project


def _parse_choices(
    context: click.Context, option: click.Parameter, given: Sequence[str]
) -> list[str]:
    names = list(dict.fromkeys(name.strip().lower() for each in given for name in each.split(",")))
    for name in names:
        if name == "unused-tools":
            raise click.BadParameter(
                f"{name} is gone: after `cavefilter init`, those tools load on demand instead."
                " `cavefilter tune --undo` takes back what it set."
            )
        if name not in CHOICES:
            raise click.BadParameter(f"{name!r} is not one of {', '.join(CHOICES)}")
    windows = [name for name in names if CHOICES[name].window]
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
    callback=_parse_choices,
    help=f"Make these choices, separated by commas: {', '.join(CHOICES)}.",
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
        target = installs.Install(AGENT, Scope("project" if project else "user", root))
        if undo:
            lines = tuning.undo_command(target, dry_run)
        else:
            # Transcripts that the user names are used whichever project they are from.
            folder = parse_project(str(root)) if project and not paths else None
            sources = Sources(paths, Selection(since, folder, (AGENT,)))
            tuner = _simulate(sources, str(root) if project else "")
            if not (names or as_json):
                terminal.draw(tune_view.describe(tuner, sources))
                return
            if as_json:
                report = tune_view.as_json(tuner, sources)
            if not tuner.workload.requests and (as_json or paths):
                reports.warn(sources.none_found())
            if not as_json:
                reports.warn(*sources.skipped())
            lines = _apply(tuner, names, target, force, dry_run) if names else iter(())
        # `lines` is a generator, so nothing is planned or changed before this lock is taken.
        if (names or (undo and journal.entries())) and not dry_run:
            click.get_current_context().with_resource(journal.locked())
        if as_json:
            changes = {"dry_run": dry_run, "messages": list(lines)} if names or undo else {}
            reports.print_json(report | changes)
        else:
            for line in lines:
                say(line)


def _simulate(sources: Sources, project: str) -> Tuner:
    settings = reports.load_config()
    workload = Workload(Prices(settings.values), settings, project)
    reports.read(sources, workload.prices, workload.add)
    return Tuner(workload)


def _apply(
    tuner: Tuner, names: Sequence[str], target: installs.Install, force: bool, dry_run: bool
) -> Iterator[str]:
    if CACHE_TTL in names and not any(tuner.choose(CACHE_TTL)):
        yield f"{CACHE_TTL} is not set. {tune_view.TOO_FEW_REQUESTS}"
    # At most one name sets the window. It goes last, so that its cache lifetime wins.
    choices = sorted(map(tuner.choose, names), key=lambda each: each.window)
    window, waits, seconds = functools.reduce(Choice.updated, choices)
    if not (window or seconds):
        return
    plan = tuning.Plan(target, CLIENT.settings(window, seconds), force)
    window = window if CLIENT.settings(window, 0).keys() & plan.accepted else 0
    seconds = seconds if CLIENT.settings(0, seconds).keys() & plan.accepted else 0
    choice = Choice(window, waits and bool(window), seconds)
    yield from plan.carry_out(choice.waits if choice.window else None, dry_run)
    if not tuner.workload.requests:
        yield "There is no history to go by, so only the window is chosen, and no saving is known."
    elif any(choice):
        yield tune_view.effect(tuner, choice)
    if plan.has_changed:
        flag = " --project" if target.scope.kind == "project" else ""
        yield f"It applies to new sessions. `cavefilter tune --undo{flag}` takes it back."
