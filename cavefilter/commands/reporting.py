"""The options and the output that every report shares."""

import csv
import io
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import click

from cavefilter import agents, config
from cavefilter.base.escaping import printable
from cavefilter.report import page, terminal
from cavefilter.report.selection import parse_project, parse_since
from cavefilter.report.view import View

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_TRANSCRIPT_ENDINGS = (".json", ".jsonl", ".gz", ".zst", ".db")


def _since(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else parse_since(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _project(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    if text == "":
        raise click.BadParameter("name a folder, such as . for this one")
    return None if text is None else parse_project(text)


def _page_path(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
    """Refuse a bad path before the work, which can take minutes."""
    if path is not None and path != "-":
        if not path or not os.path.isdir(os.path.dirname(path) or "."):
            raise click.BadParameter(f"there is no folder for {path!r}")
        _spare_other_files(path)
    return path


def _spare_other_files(path: str) -> None:
    """`bill --html *.json` names a transcript as the page, and so might any slip of the hand."""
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
csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print one table as CSV.")
paths_argument = click.argument("paths", nargs=-1, type=click.Path(exists=True))
since_option = click.option(
    "--since",
    metavar="WHEN",
    callback=_since,
    help="A date (2026-01-31), an age (12h, 7d, 2w), today or yesterday.",
)


def report_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        since_option,
        click.option(
            "--project",
            metavar="FOLDER",
            callback=_project,
            help="Only this project: its folder (. for this one) or that folder's name.",
        ),
        click.option(
            "--agent",
            "agents",
            multiple=True,
            type=click.Choice([*agents.PACKAGES, "all"], case_sensitive=False),
            callback=lambda _, __, names: () if "all" in names else tuple(dict.fromkeys(names)),
            help="Only this agent. Repeat it for several.",
        ),
        json_option,
        click.option(
            "--html",
            metavar="FILE",
            type=click.Path(dir_okay=False, writable=True, readable=False, allow_dash=True),
            callback=_page_path,
            help="Write one self-contained page with charts. It replaces only an earlier report.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


def settings() -> config.Config:
    loaded = config.load()
    warn(*loaded.problems)
    return loaded


def warn(*problems: str) -> None:
    for problem in problems:
        click.echo(f"cavefilter: {printable(problem)}", err=True)


def one_of(**options: object) -> None:
    given = ["--" + name.replace("_", "-") for name, value in options.items() if value]
    if len(given) > 1:
        raise click.UsageError(f"{given[0]} cannot be combined with {given[1]}.")


def show(view: View, html: str | None) -> None:
    """Draw a report in the terminal, or write it as a page."""
    if not html:
        terminal.draw(view)
        return
    content = page.render(view).encode()
    if html == "-":
        click.echo(content, nl=False)
        return
    # The file may have come while the report was made.
    _spare_other_files(html)
    try:
        Path(html).write_bytes(content)
    except OSError as error:
        raise click.ClickException(f"cannot write {html}: {error.strerror}") from None
    click.echo(f"Wrote {printable(click.format_filename(html))}")


def print_json(report: Mapping[str, object]) -> None:
    click.echo(json.dumps(report, indent=2))


def print_csv(columns: Sequence[str], records: Iterable[Mapping[str, object]]) -> None:
    out = io.StringIO()
    # All text is quoted, since a spreadsheet set to another separator would split it.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows([_no_formula(record[column]) for column in columns] for record in records)
    click.echo(out.getvalue().encode(), nl=False)


def _no_formula(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text
