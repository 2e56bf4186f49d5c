"""`cavefilter recall` and `cavefilter purge`."""

import re
import shutil
from pathlib import Path

import click

from cavefilter.base import places
from cavefilter.commands import recalling
from cavefilter.filters.base import counted

_OUTPUT_DATA = (
    "originals",
    "shown",
    "sealed",
    "owners",
    "uncounted",
    "contexts",
    "backoff",
    "sweep",
    "sessions/held-*",
)
_HISTORY_DATA = (
    "history.jsonl",
    "counts*",
    "left-alone.jsonl",
    "names-checked",
    "ran",
    "tools-used",
)


@click.command("recall")
@click.argument("key", metavar="[ID]", required=False, type=recalling.parse_id)
@click.option(
    "--earlier",
    metavar="PATTERN",
    type=recalling.parse_search,
    help="Search what this conversation held before its compactions.",
)
@click.option("--item", metavar="ID", type=recalling.parse_item, help="Print one such hit whole.")
@click.option("--lines", metavar="A-B", type=recalling.parse_lines, help="Only these lines.")
@click.option(
    "--grep", metavar="RE", type=recalling.parse_pattern, help="Only matching lines, numbered."
)
@click.option("--page", metavar="N", type=recalling.parse_page, help="Only this page.")
def recall_command(
    key: str | None,
    earlier: re.Pattern[str] | None,
    item: str | None,
    lines: recalling.Lines | None,
    grep: re.Pattern[str] | None,
    page: int | None,
) -> None:
    """Print what was cut, or search what a compaction dropped.

    Where an agent would truncate it, it comes in pages, and each names the next.

    \b
    Examples:
      cavefilter recall 3f9a1c07
      cavefilter recall 3f9a1c07 --lines 200-260
      cavefilter recall 3f9a1c07 --grep 'Timeout|refused'
      cavefilter recall --earlier 'port|password policy'
    """
    try:
        recalling.run(key, earlier, item, lines, grep, page)
    except recalling.UsageError as error:
        raise click.UsageError(str(error)) from None
    except recalling.RecallError as error:
        raise click.ClickException(str(error)) from None


@click.command("purge")
@click.option("--keep-history", is_flag=True, help="Keep the names and counts that `gain` reports.")
def purge_command(keep_history: bool) -> None:
    """Delete stored outputs, history and the memory of repeats.

    Settings, trust, backups of your own files and the proxy's decisions stay.

    \b
    Example:
      cavefilter purge --keep-history
    """
    roots = [Path(root) for root in places.data_dirs()]
    patterns = _OUTPUT_DATA if keep_history else _OUTPUT_DATA + _HISTORY_DATA
    originals = sum(len([*root.glob("originals/*"), *root.glob("sealed/*")]) for root in roots)
    try:
        for path in [path for root in roots for each in patterns for path in root.glob(each)]:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
    except OSError as error:
        raise click.ClickException(f"cannot delete {error.filename}: {error.strerror}") from None
    history = "" if keep_history else " and the history"
    folders = " and ".join(map(str, roots))
    click.echo(f"Deleted {counted(originals, 'original')}{history} from {folders}.")
