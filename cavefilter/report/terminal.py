"""Draws a report in a terminal."""

import contextlib
import io
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from cavefilter.base.escaping import printable
from cavefilter.report.view import Actions, Section, Table, Tone, View

_NARROWEST, _WIDEST = 20, 100
_GAP, _INDENT = "  ", "   "
_SHORTEST_BAR, _LONGEST_BAR = 8, 30
_SHORTEST_NAME = 12
_COLOURS: dict[Tone, str] = {"spend": "blue", "saving": "green", "loss": "red", "plain": ""}


def draw(view: View) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    console = Console(highlight=False)
    console.width = min(max(console.width, _NARROWEST), _WIDEST)
    console.print(Text(view.title, "bold"))
    _paragraph(console, view.subtitle, "")
    console.line(bool(view.figures))
    for figure in view.figures:
        label = figure.label.ljust(max(len(each.label) for each in view.figures))
        value = figure.value.rjust(max(len(each.value) for each in view.figures))
        style = f"bold {_COLOURS[figure.tone]}"
        _wrapped(console, Text.assemble(label, _GAP, (value, style), _GAP, figure.detail))
    for sections, notes, style in (
        (view.summary, view.warnings, "yellow"),
        (view.sections, view.notes, "dim"),
    ):
        for section in sections:
            _section(console, section, view.title)
        console.line(bool(notes))
        for note in notes:
            _paragraph(console, note, style)


@contextlib.contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a bar on stderr, if that is a terminal. Call what it yields with each step's size."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    # Imported here, because it takes as long to load as a short report takes to make.
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = (label, BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)


def _section(console: Console, section: Section, command: str) -> None:
    console.line()
    _paragraph(console, section.title, "bold cyan")
    for action in section.actions if isinstance(section, Actions) else ():
        _paragraph(console, ": ".join(filter(None, (action.title, action.saving))), "bold")
        console.print(Text(_INDENT) + Text(printable(action.command), "green"), soft_wrap=True)
        _paragraph(console, action.detail, "dim", _INDENT)
    if isinstance(section, Table) and (rows := section.first_rows):
        _table(console, _narrowed(replace(section, rows=rows), console.width))
        if more := len(section.rows) - len(rows):
            _paragraph(console, f"{more:,} more: `{command} --by {section.group}`", "dim")
    _paragraph(console, section.note, "dim")


def _paragraph(console: Console, text: str, style: str, indent: str = "") -> None:
    if text:
        _wrapped(console, Text(printable(text), style), indent)


def _wrapped(console: Console, text: Text, indent: str = "") -> None:
    for line in text.wrap(console, console.width - len(indent)):
        line.rstrip()
        console.print(Text(indent) + line)


def _grid(table: Table) -> tuple[list[list[str]], list[int]]:
    """Return the cells, headings first, and the width of each column."""
    grid = [list(table.columns), *([*map(printable, row.cells)] for row in table.rows)]
    for cells, row in zip(grid[1:], table.rows, strict=True):
        cells[0] = _GAP * row.is_detail + cells[0]
    return grid, [max(map(cell_len, column)) for column in zip(*grid, strict=True)]


def _narrowed(table: Table, width: int) -> Table:
    """Leave out the middle columns that would make the lines wrap."""
    widths = _grid(table)[1]
    widths[0] = min(widths[0], _SHORTEST_NAME)
    kept = list(range(len(widths)))
    for index in kept[1:-1]:
        is_too_wide = sum(widths[at] + len(_GAP) for at in kept) - len(_GAP) > width
        if is_too_wide and table.columns[index] != table.measure:
            kept.remove(index)
    return replace(
        table,
        columns=[table.columns[at] for at in kept],
        rows=[row._replace(cells=[row.cells[at] for at in kept]) for row in table.rows],
        text_columns=sum(at < table.text_columns for at in kept),
    )


def _table(console: Console, table: Table) -> None:
    """Numbers are never shortened. In a narrow terminal the bars go first, and then the names."""
    grid, widths = _grid(table)
    is_path, ascii_only = table.group == "project", console.options.ascii_only
    room = console.width - sum(widths[1:]) - len(_GAP) * (len(widths) - 1)
    bar = 0
    # A path can lose its start to make room for bars. Other names may differ anywhere.
    least = min(widths[0], _SHORTEST_NAME + 6) if is_path else widths[0]
    if table.measure and room - len(_GAP) - _SHORTEST_BAR >= least:
        bar = min(max(room - len(_GAP) - widths[0], _SHORTEST_BAR), _LONGEST_BAR)
        room -= bar + len(_GAP)
    widths[0] = min(widths[0], max(room, _SHORTEST_NAME))
    names = {cells[0]: _shorten(cells[0], widths[0], is_path, ascii_only) for cells in grid}
    alike, largest = Counter(names.values()), table.extent[1]
    for (name, *cells), row in zip(grid, [None, *table.rows], strict=True):
        line = Text(style="" if row else "dim")
        for index, (cell, size) in enumerate(zip([names[name], *cells], widths, strict=True)):
            padding = " " * (size - cell_len(cell))
            is_loss = row and row.value < 0 and table.columns[index] == table.measure
            padded = cell + padding if index < table.text_columns else padding + cell
            line.append(padded + _GAP, "red" if is_loss else "")
        if row and bar:
            colour = _COLOURS["loss" if row.value < 0 else table.tone]
            style = f"dim {colour}" if row.is_detail else colour
            line.append(_bar(row.value / largest * bar, ascii_only), style)
        line.rstrip()
        console.print(line, soft_wrap=True)
        # Names that shortening has made the same are told apart by giving them in full.
        below = (row and row.second_line) or (name if alike[names[name]] > 1 else "")
        _paragraph(console, below, "dim", _GAP)


def _shorten(text: str, width: int, keep_end: bool, ascii_only: bool) -> str:
    if cell_len(text) <= width:
        return text
    dots = "..." if ascii_only else "…"
    text = text[-width:] if keep_end else text[:width]
    while cell_len(text) + len(dots) > width:
        text = text[1:] if keep_end else text[:-1]
    return dots + text if keep_end else text + dots


def _bar(length: float, ascii_only: bool) -> str:
    """Draw a bar. A negative one uses another character, so that it shows without colour."""
    if length < 0:
        return ("-" if ascii_only else "░") * max(1, round(-length))
    if ascii_only:
        return "#" * round(length)
    whole, eighths = divmod(max(round(length * 8), length > 0), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()
