"""`cavefilter bill`."""

import click

from cavefilter.base import places
from cavefilter.bill.assembly import conversations
from cavefilter.bill.savings import Savings
from cavefilter.bill.sources import Sources, billing_notes
from cavefilter.bill.statement import GROUPS, Statement
from cavefilter.bill.view import describe
from cavefilter.commands import reporting
from cavefilter.model.prices import Prices
from cavefilter.report import terminal
from cavefilter.report.selection import Selection


@click.command("bill")
@reporting.paths_argument
@reporting.report_options
@reporting.csv_option
@click.option(
    "--by",
    type=click.Choice([*GROUPS, "block"]),
    help="Show only this table, in full. A block is five hours. For --csv the default is day.",
)
@click.option(
    "--no-titles", is_flag=True, help="Leave out conversations' titles and prompts, for sharing."
)
@click.option(
    "--status-line",
    is_flag=True,
    help="One line on the open conversation and your plan, for the agent's status line.",
)
def bill_command(
    paths: tuple[str, ...],
    since: float | None,
    project: str | None,
    as_json: bool,
    html: str | None,
    agents: tuple[str, ...],
    as_csv: bool,
    by: str | None,
    no_titles: bool,
    status_line: bool,
) -> None:
    """Show where the money went, and what to do about it.

    Reads your agents' transcripts, or the files and folders in PATHS. It needs no install and no
    network, and changes nothing.

    \b
    Examples:
      cavefilter bill
      cavefilter bill --since 2w --project .
      cavefilter bill --by block
      cavefilter bill --by month --csv
      cavefilter bill --html bill.html --no-titles
    """
    if status_line:  # alone, it never comes this far
        raise click.UsageError("--status-line goes alone.")
    reporting.one_of(json=as_json, csv=as_csv, html=html)
    settings = reporting.settings()
    selection, prices = Selection(since, project, agents), Prices(settings.values)
    sources = Sources(paths, selection)
    savings = Savings(places.data_dirs(), selection)
    statement = Statement(sources, prices, savings, settings, titles=not no_titles)
    with terminal.progress("Reading", sources.size) as sources.reading.advance:
        for conversation in conversations(sources, prices):
            statement.add(conversation)
    if not (as_json or as_csv):
        reporting.show(describe(statement, by, whole=bool(html)), html)
        return
    if not statement.total.requests:
        reporting.warn(sources.none_found())
    if as_json:
        reporting.print_json(statement.as_json())
    else:
        # A table has no place for what the reader should know about its figures.
        billing = billing_notes(statement.groups["agent"])
        reporting.warn(*billing, *statement.guesses.notes(), *sources.skipped())
        group = by or "day"
        reporting.print_csv(statement.columns(group), statement.records(group))
