"""`cavefilter cuts`."""

import glob
import heapq
import os
from itertools import islice

import click

from cavefilter.base import places
from cavefilter.base.files import encode
from cavefilter.commands import reporting
from cavefilter.commands.recalling import parse_id
from cavefilter.engine.stores import Stores
from cavefilter.report import cuts, terminal
from cavefilter.report.figures import plural


@click.command("cuts")
@click.argument("key", metavar="[ID]", required=False, type=parse_id)
@click.option("-n", "--limit", type=click.IntRange(min=1), default=20, help="How many to list.")
@click.option("--project", is_flag=True, help="Only those made in this project.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def cuts_command(key: str | None, limit: int, project: bool, as_json: bool) -> None:
    """List recent cuts, or show one beside its original.

    \b
    Examples:
      cavefilter cuts
      cavefilter cuts 3f9a1c07
    """
    everywhere = [Stores(root=root) for root in places.data_dirs()]
    if key:
        _show(everywhere, key, as_json)
        return
    here = places.project_of(os.getcwd()) if project else None
    recent = heapq.merge(*map(cuts.recent, everywhere), key=lambda cut: -cut.time)
    found = list(islice((cut for cut in recent if here in (None, cut.project)), limit))
    copies = sum(len(glob.glob("*", root_dir=each.history.uncounted)) for each in everywhere)
    if as_json:
        listed = [cut._asdict() for cut in found]
        reporting.print_json({"version": 1, "cuts": listed, "copies_for_counting": copies})
        return
    if found:
        terminal.draw(cuts.listing(found))
    else:
        days = everywhere[0].config.number("store.max_days")
        click.echo(
            f"No cut {'of this project ' * project}is stored. An original is kept while its "
            f"conversation can be resumed, or else for {days:g} days, within store.max_mb."
        )
    if copies:
        click.echo(
            f"Also stored: {plural(copies, 'output')} that an earlier release kept for counting "
            "tokens. `cavefilter gain` counts and deletes them, and `cavefilter purge` deletes all."
        )


def _show(everywhere: list[Stores], key: str, as_json: bool) -> None:
    for stores in everywhere:
        if cut := cuts.find(stores, key):
            break
    else:
        raise click.ClickException(
            f"no cut is stored as {key}: it has expired, was purged, or never existed. "
            "`cavefilter cuts` lists those that are."
        )
    try:
        original, is_whole = cuts.original_start(stores, key)
    except (OSError, ValueError) as error:
        raise click.ClickException(f"the stored output {key} cannot be read ({error})") from None
    shown = record[1] if (record := stores.originals.shown(key)) else None
    if not as_json:
        cuts.compare(cut, shown, original, is_whole)
        return
    texts = {"shown": shown, "original": original}
    texts = {name: text and encode(text).decode(errors="replace") for name, text in texts.items()}
    report = {"version": 1, **cut._asdict(), **texts, "original_is_whole": is_whole}
    reporting.print_json(report)
