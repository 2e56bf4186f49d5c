"""`cavefilter gain` and `cavefilter replay`."""

import os

import click

from cavefilter import config
from cavefilter.base import places
from cavefilter.bill.replay import view as replay_view
from cavefilter.bill.replay.player import replay
from cavefilter.bill.sources import Sources
from cavefilter.commands import context_line, reporting
from cavefilter.engine.stores import Stores
from cavefilter.report import gain, terminal, tokens
from cavefilter.report.selection import Selection
from cavefilter.store.history import History


@click.command("gain")
@reporting.report_options
@reporting.csv_option
@click.option(
    "--by",
    type=click.Choice(["command", "day", "project", "agent"]),
    help="Show only this table, in full. For --csv the default is command.",
)
@click.option("--status-line", is_flag=True, help="Print one line, for Claude Code's status line.")
def gain_command(
    since: float | None,
    project: str | None,
    as_json: bool,
    html: str | None,
    agents: tuple[str, ...],
    as_csv: bool,
    by: str | None,
    status_line: bool,
) -> None:
    """Show the tokens saved, by command, day, project and agent.

    Recalls and injected text count against the saving, so it can be negative.

    \b
    Examples:
      cavefilter gain
      cavefilter gain --since 7d --project .
      cavefilter gain --agent codex
      cavefilter gain --by day --csv
      cavefilter gain --html gain.html
    """
    reporting.one_of(json=as_json, csv=as_csv, html=html, status_line=status_line)
    if status_line:
        reporting.one_of(
            status_line=True, since=since is not None, project=project, by=by, agent=agents
        )
        context_line.show("gain")
        return
    settings = reporting.settings()
    totals = _read_history(settings, Selection(since, project, agents))
    if as_json:
        reporting.print_json(totals.as_json())
    elif as_csv:
        group = by or "command"
        reporting.print_csv([group, *gain.Tally().as_json()], totals.records(group))
    else:
        view = gain.describe(totals, by, whole=bool(html))
        if not settings.flag("history.enabled"):
            view.notes.append("Nothing new is recorded: history.enabled is false in the config.")
        reporting.show(view, html)


def _read_history(settings: config.Config, selection: Selection) -> gain.Gain:
    totals, roots = gain.Gain(selection), places.data_dirs()
    paths = filter(os.path.isfile, (History(root).path for root in roots))
    try:
        with terminal.progress("Counting tokens", sum(map(os.path.getsize, paths))) as advance:
            for root in roots:
                totals.read(root, advance)
    except OSError as error:
        raise click.ClickException(f"cannot read {error.filename}: {error.strerror}") from None
    paused = {row for root in roots for row in Stores(settings, root).backoff.paused()}
    totals.paused = sorted(row for row in paused if selection.has_project(row[0]))
    return totals


@click.command("replay")
@reporting.paths_argument
@reporting.report_options
@click.option(
    "--by",
    type=click.Choice(["tool", "command", "day", "project", "agent"]),
    help="Show only this table, in full.",
)
def replay_command(
    paths: tuple[str, ...],
    since: float | None,
    project: str | None,
    as_json: bool,
    html: str | None,
    agents: tuple[str, ...],
    by: str | None,
) -> None:
    """Show what cavefilter would have saved on past conversations.

    Plays your agents' transcripts, or the files and folders in PATHS, through the engine. No
    recorded command is run, and nothing is added to the history.

    \b
    Examples:
      cavefilter replay --since 2w
      cavefilter replay --project . --html replay.html
    """
    reporting.one_of(json=as_json, html=html)
    sources = Sources(paths, Selection(since, project, agents))
    counter = tokens.counter(download=True) if any(sources) else tokens.ESTIMATE
    settings = reporting.settings()
    try:
        with terminal.progress("Replaying", sources.size) as sources.reading.advance:
            totals = replay(sources, settings, counter)
    except OSError as error:
        raise click.ClickException(f"cannot use a temporary folder: {error}") from None
    if as_json:
        reporting.print_json(totals.as_json())
    else:
        reporting.show(replay_view.describe(totals, sources, by, whole=bool(html)), html)
