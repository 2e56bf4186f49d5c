"""`cavefilter cuts`: the recent cuts, and one of them beside its original."""

import difflib
import glob
import heapq
import json
import os
import time
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

import click
from rich.console import Console
from rich.table import Table as Columns
from rich.text import Text

from cavefilter.base import places
from cavefilter.base.escaping import printable
from cavefilter.base.files import decode, encode
from cavefilter.commands.recalling import parse_id
from cavefilter.engine.stores import Stores
from cavefilter.report import terminal
from cavefilter.report.figures import folder_label, plural, project_names, short
from cavefilter.report.view import Row, Table, View

_ORIGINAL_BYTES = 400_000
_WIDE_ENOUGH = 100
# Aligning takes quadratic time.
_MOST_ALIGNED_LINES = 4_000


class Cut(NamedTuple):
    id: str
    time: int
    project: str
    command: str
    filters: list[str]
    # None where only the original was kept.
    original_bytes: int | None
    shown_bytes: int | None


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
    recent = heapq.merge(*map(_recent, everywhere), key=lambda cut: -cut.time)
    found = list(islice((cut for cut in recent if here in (None, cut.project)), limit))
    copies = sum(len(glob.glob("*", root_dir=each.history.uncounted)) for each in everywhere)
    if as_json:
        listed = [cut._asdict() for cut in found]
        click.echo(
            json.dumps({"version": 1, "cuts": listed, "copies_for_counting": copies}, indent=2)
        )
        return
    if found:
        terminal.draw(_listing(found))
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
        if cut := _find(stores, key):
            break
    else:
        raise click.ClickException(
            f"no cut is stored as {key}: it has expired, was purged, or never existed. "
            "`cavefilter cuts` lists those that are."
        )
    try:
        original, is_whole = _original_start(stores, key)
    except (OSError, ValueError) as error:
        raise click.ClickException(f"the stored output {key} cannot be read ({error})") from None
    shown = record[1] if (record := stores.originals.shown(key)) else None
    if not as_json:
        _compare(cut, shown, original, is_whole)
        return
    texts = {"shown": shown, "original": original}
    texts = {name: text and encode(text).decode(errors="replace") for name, text in texts.items()}
    report = {"version": 1, **cut._asdict(), **texts, "original_is_whole": is_whole}
    click.echo(json.dumps(report, indent=2))


def _find(stores: Stores, key: str) -> Cut | None:
    try:
        made = int(os.stat(stores.originals.path(key)).st_mtime)
    except OSError:
        return None
    if not (origin := stores.originals.origin(key)):
        return None
    record = stores.originals.shown(key)
    sizes = (record[0], len(encode(record[1]))) if record else (None, None)
    return Cut(key, made, origin.project, origin.name, list(origin.filters), *sizes)


def _recent(stores: Stores) -> Iterator[Cut]:
    """Yield the stored cuts, newest first."""
    return filter(None, (_find(stores, key) for key in stores.originals.newest_first()))


def _listing(found: list[Cut]) -> View:
    def size(count: int | None) -> str:
        return "-" if count is None else short(count)

    projects = project_names(cut.project for cut in found)
    rows = [
        Row(
            [
                *(cut.id, projects[cut.project]),
                *(time.strftime("%m-%d %H:%M", time.localtime(cut.time)), cut.command),
                *(size(cut.original_bytes), size(cut.shown_bytes)),
            ],
            0,
        )
        for cut in found
    ]
    columns = ["Id", "Project", "Time", "Command", "Original", "Shown"]
    table = Table("Newest first", columns, rows, text_columns=4)
    hint = "Sizes are in bytes. `cavefilter cuts ID` shows one beside its original."
    return View("Recent cuts", sections=[table], notes=[hint])


def _original_start(stores: Stores, key: str) -> tuple[str, bool]:
    """Return as much of the original as is worth looking at, and whether that is all."""
    data = b""
    for chunk in stores.originals.read(key):
        data += chunk
        if len(data) > _ORIGINAL_BYTES:
            start = data[:_ORIGINAL_BYTES]
            return decode(start.rpartition(b"\n")[0] or start), False
    return decode(data), True


def _compare(cut: Cut, shown: str | None, original: str, is_whole: bool) -> None:
    """Print the two side by side in a wide terminal, and otherwise one after the other."""
    console = Console(highlight=False)
    about = f"{cut.command} in {folder_label(cut.project)}, cut by {', '.join(cut.filters)}"
    console.print(Text(printable(about), "bold"), soft_wrap=True)
    left = _lines(shown) if shown is not None else ["(not kept)"]
    right = _lines(original)
    titles = "What the model saw", "The original"
    if console.is_terminal and console.width >= _WIDE_ENOUGH:
        table = Columns(box=None, expand=True, header_style="bold cyan", pad_edge=False)
        for title in titles:
            table.add_column(title, ratio=1, overflow="fold")
        for is_same, ours, theirs in _aligned(left, right):
            styles = ("", "") if is_same else ("green", "dim")
            table.add_row(Text(ours, styles[0]), Text(theirs, styles[1]))
        console.print(table)
    else:
        for title, lines in zip(titles, (left, right), strict=True):
            console.print(Text(f"\n{title}", "bold cyan"))
            console.out("\n".join(lines))
    if not is_whole:
        console.print(Text(f"\n[the original goes on: cavefilter recall {cut.id}]", "dim"))


def _lines(text: str) -> list[str]:
    return [printable(line.expandtabs()) for line in text.removesuffix("\n").split("\n")]


def _aligned(left: list[str], right: list[str]) -> Iterator[tuple[bool, str, str]]:
    blocks = [("replace", 0, len(left), 0, len(right))]
    if len(left) + len(right) <= _MOST_ALIGNED_LINES:
        blocks[:] = difflib.SequenceMatcher(None, left, right).get_opcodes()
    for kind, start, end, other_start, other_end in blocks:
        for pair in zip_longest(left[start:end], right[other_start:other_end], fillvalue=""):
            yield kind == "equal", *pair
