"""`outline`: the declarations in source files."""

from __future__ import annotations

import click

from cavefilter.outline.files import LARGEST_BYTES, OutlineError, outline
from cavefilter.outline.languages import LANGUAGES
from cavefilter.report.figures import printable


@click.command("outline")
@click.argument(
    "files", nargs=-1, required=True, metavar="FILE...", type=click.Path(readable=False)
)
@click.option(
    "--language",
    type=click.Choice(list(LANGUAGES), case_sensitive=False),
    help="Where the file's name does not tell, or for stdin (-).",
)
@click.option(
    "--depth", type=click.IntRange(min=1), metavar="N", help="Levels to show; 1 leaves members out."
)
def outline_command(files: tuple[str, ...], language: str | None, depth: int | None) -> None:
    """List a source file's declarations, with their lines.

    Shows signatures, types and first doc lines for Python, JavaScript, TypeScript, Go, Rust, Java,
    C#, C and C++.

    \b
    Example:
      cavefilter outline src/app.py
    """
    failed, separator = False, ""
    for path in files:
        try:
            with click.open_file(path, "rb") as file:
                lines = outline(path, file.read(LARGEST_BYTES + 1), language).layout(path, depth)
        except ImportError as error:
            raise click.ClickException(
                f"outline needs {error.name or 'tree-sitter'}, which is not installed. "
                "Install cavefilter with its outline extra: pip install 'cavefilter[outline]'"
            ) from None
        except (OSError, OutlineError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            click.echo(f"Error: {printable(path)}: {reason}", err=True)
            failed = True
            continue
        text = "\n".join(printable(line.replace("\t", " ")) for line in lines)
        click.echo((separator + text).encode())
        separator = "\n"
    if failed:
        raise SystemExit(1)
