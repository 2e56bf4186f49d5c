"""`cavefilter bill`, `gain` and `replay`, and the options and output that all reports share."""

import csv
import functools
import gc
import io
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from cavefilter import agents, config
from cavefilter.base import places
from cavefilter.base.escaping import printable
from cavefilter.bill import view as bill_view
from cavefilter.bill.assembly import conversations
from cavefilter.bill.conversation import Conversation
from cavefilter.bill.savings import Savings
from cavefilter.bill.sources import Sources, billing_notes
from cavefilter.bill.statement import GROUPS, Statement
from cavefilter.commands import status_line
from cavefilter.engine.stores import Stores
from cavefilter.model.prices import Prices
from cavefilter.report import gain, page, terminal, tokens
from cavefilter.report.selection import Selection, parse_project, parse_since
from cavefilter.report.view import View

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_TRANSCRIPT_ENDINGS = (".json", ".jsonl", ".gz", ".zst", ".db")


def _parse_since_option(
    context: click.Context, option: click.Parameter, text: str | None
) -> float | None:
    try:
        return None if text is None else parse_since(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _parse_project_option(
    context: click.Context, option: click.Parameter, text: str | None
) -> str | None:
    if text == "":
        raise click.BadParameter("name a folder, such as . for this one")
    return None if text is None else parse_project(text)


def _check_page_path(
    context: click.Context, option: click.Parameter, path: str | None
) -> str | None:
    """Refuse a bad path before the work, which can take minutes."""
    if path is not None and path != "-":
        if not path or not os.path.isdir(os.path.dirname(path) or "."):
            raise click.BadParameter(f"there is no folder for {path!r}")
        _refuse_overwrite(path)
    return path


def _refuse_overwrite(path: str) -> None:
    """Refuse to overwrite anything but an earlier report, as `bill --html *.json` would."""
    try:
        with open(path, "rb") if os.path.isfile(path) else io.BytesIO() as file:
            start = file.read(len(page.OPENING))
    except OSError as error:
        problem = f"cannot be read to see if it is an earlier report ({error.strerror})"
    else:
        if start == page.OPENING.encode():
            return
        if start:
            problem = "exists and is not an earlier report, so it is left as it is"
        elif path.lower().endswith(_TRANSCRIPT_ENDINGS):
            problem = "is named like a transcript"
        else:
            return
    raise click.BadParameter(f"{path!r} {problem}. Name a new file.", param_hint="--html")


json_option = click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
_csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print one table as CSV.")
paths_argument = click.argument("paths", nargs=-1, type=click.Path(exists=True))
since_option = click.option(
    "--since",
    metavar="WHEN",
    callback=_parse_since_option,
    help="A date (2026-01-31), an age (12h, 7d, 2w), today or yesterday.",
)


def _report_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that every report has. Three of them reach `command` as its `selection`."""

    @since_option
    @click.option(
        "--project",
        metavar="FOLDER",
        callback=_parse_project_option,
        help="Only this project: its folder (. for this one) or that folder's name.",
    )
    @click.option(
        "--agent",
        multiple=True,
        type=click.Choice([*agents.PACKAGES, "all"], case_sensitive=False),
        help="Only this agent. Repeat it for several.",
    )
    @json_option
    @click.option(
        "--html",
        metavar="FILE",
        type=click.Path(dir_okay=False, writable=True, readable=False, allow_dash=True),
        callback=_check_page_path,
        help="Write one self-contained page with charts. It replaces only an earlier report.",
    )
    @functools.wraps(command)
    def run(since: float | None, project: str | None, agent: Sequence[str], **rest: Any) -> None:
        if rest.pop("status_line", False):
            if since is not None or any((project, agent, *rest.values())):
                raise click.UsageError("--status-line goes alone.")
            status_line.show(click.get_current_context().command.name or "")
            return
        one_of(json=rest["as_json"], csv=rest.get("as_csv"), html=rest["html"])
        names = () if "all" in agent else tuple(dict.fromkeys(agent))
        command(selection=Selection(since, project, names), **rest)

    return run


def load_config() -> config.Config:
    loaded = config.load()
    warn(*loaded.problems)
    return loaded


def warn(*problems: str) -> None:
    for problem in problems:
        click.echo(f"cavefilter: {printable(problem)}", err=True)


def one_of(**options: object) -> None:
    """Raise a usage error if more than one of these options is given."""
    given = ["--" + name.replace("_", "-") for name, value in options.items() if value]
    if len(given) > 1:
        raise click.UsageError(f"{given[0]} cannot be combined with {given[1]}.")


def read(sources: Sources, prices: Prices, take: Callable[[Conversation], None]) -> None:
    """Pass each conversation to `take`, with a progress bar."""
    # Reading makes many objects and next to no cycles, so frequent collections only cost time.
    gc.set_threshold(100_000)
    with terminal.progress("Reading", sources.size) as sources.reading.advance:
        for conversation in conversations(sources, prices):
            take(conversation)


def _show(view: View, html: str | None) -> None:
    """Draw a report in the terminal, or write it as a page."""
    if not html:
        terminal.draw(view)
        return
    content = page.render(view).encode()
    if html == "-":
        click.echo(content, nl=False)
        return
    # Check again, since the file may have appeared while the report was made.
    _refuse_overwrite(html)
    try:
        Path(html).write_bytes(content)
    except OSError as error:
        raise click.ClickException(f"cannot write {html}: {error.strerror}") from None
    click.echo(f"Wrote {printable(click.format_filename(html))}")


def print_json(report: Mapping[str, object]) -> None:
    click.echo(json.dumps(report, indent=2))


def _print_csv(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    out = io.StringIO()
    # All text is quoted, since a spreadsheet set to another separator would split it.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows(map(_no_formula, row) for row in rows)
    click.echo(out.getvalue().encode(), nl=False)


def _no_formula(cell: object) -> object:
    """Keep a spreadsheet from running a text cell as a formula."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text


@click.command("bill")
@paths_argument
@_report_options
@_csv_option
@click.option(
    "--by",
    type=click.Choice(GROUPS),
    help="Show only this table, in full. A block is five hours. For --csv the default is day.",
)
@click.option(
    "--no-titles", is_flag=True, help="Leave out conversations' titles and prompts, for sharing."
)
@click.option("--status-line", is_flag=True, help="Print one line, on the context and your plan.")
def bill_command(
    paths: tuple[str, ...],
    selection: Selection,
    as_json: bool,
    html: str | None,
    as_csv: bool,
    by: str | None,
    no_titles: bool,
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
    settings = load_config()
    sources, prices = Sources(paths, selection), Prices(settings.values)
    savings = Savings(places.data_dirs(), selection)
    statement = Statement(sources, prices, savings, settings, titles=not no_titles)
    read(sources, prices, statement.add)
    if not (as_json or as_csv):
        _show(bill_view.describe(statement, by, is_page=bool(html)), html)
        return
    if not statement.total.requests:
        warn(sources.none_found())
    if as_json:
        print_json(statement.as_json())
    else:
        # A table has no place for what the reader should know about its figures.
        warn(*billing_notes(statement.by("agent")), *statement.guesses.notes(), *sources.skipped())
        _print_csv(*statement.table(by or "day"))


@click.command("gain")
@_report_options
@_csv_option
@click.option(
    "--by",
    type=click.Choice(["command", "day", "project", "agent"]),
    help="Show only this table, in full. For --csv the default is command.",
)
@click.option("--status-line", is_flag=True, help="Print one line, for Claude Code's status line.")
def gain_command(
    selection: Selection, as_json: bool, html: str | None, as_csv: bool, by: str | None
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
    settings = load_config()
    totals = _read_history(settings, selection)
    if as_json:
        print_json(totals.as_json())
    elif as_csv:
        group = by or "command"
        _print_csv([group, *gain.Tally().as_json()], map(dict.values, totals.records(group)))
    else:
        view = gain.describe(totals, by)
        if not settings.flag("history.enabled"):
            view.notes.append("Nothing new is recorded: history.enabled is false in the config.")
        _show(view, html)


def _read_history(settings: config.Config, selection: Selection) -> gain.Gain:
    totals, everywhere = gain.Gain(selection), [Stores(settings, at) for at in places.data_dirs()]
    paths = filter(os.path.isfile, (stores.history.path for stores in everywhere))
    try:
        with terminal.progress("Counting tokens", sum(map(os.path.getsize, paths))) as advance:
            for stores in everywhere:
                totals.read(stores, advance)
    except OSError as error:
        raise click.ClickException(f"cannot read {error.filename}: {error.strerror}") from None
    return totals


@click.command("replay")
@paths_argument
@_report_options
@click.option(
    "--by",
    type=click.Choice(["tool", "command", "day", "project", "agent"]),
    help="Show only this table, in full.",
)
def replay_command(
    paths: tuple[str, ...], selection: Selection, as_json: bool, html: str | None, by: str | None
) -> None:
    """Show what cavefilter would have saved on past conversations.

    Plays your agents' transcripts, or the files and folders in PATHS, through the engine. No
    recorded command is run, and nothing is added to the history.

    \b
    Examples:
      cavefilter replay --since 2w
      cavefilter replay --project . --html replay.html
    """
    # These load the whole engine, which the other reports should not wait for.
    from cavefilter.bill import replay_view
    from cavefilter.bill.replay import replay

    sources = Sources(paths, selection)
    counter = tokens.counter(download=True) if any(sources) else tokens.ESTIMATE
    settings = load_config()
    try:
        with terminal.progress("Replaying", sources.size) as sources.reading.advance:
            totals = replay(sources, settings, counter)
    except OSError as error:
        raise click.ClickException(f"cannot use a temporary folder: {error}") from None
    if as_json:
        print_json(totals.as_json())
    else:
        _show(replay_view.describe(totals, by), html)
