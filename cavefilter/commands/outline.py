"""`outline`: the declarations in source files."""

import os

import click

from cavefilter.base.escaping import printable
from cavefilter.outline.files import LARGEST_BYTES, MARKDOWN, Outline, OutlineError, describe
from cavefilter.outline.folders import outline_folder
from cavefilter.outline.languages import LANGUAGES


@click.command("outline")
@click.argument(
    "files", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False)
)
@click.option(
    "--language",
    type=click.Choice([*LANGUAGES, MARKDOWN], case_sensitive=False),
    help="Where the file's name does not tell, or for stdin (-).",
)
@click.option(
    "--depth", type=click.IntRange(min=1), metavar="N", help="Levels to show; 1 leaves members out."
)
def outline_command(files: tuple[str, ...], language: str | None, depth: int | None) -> None:
    """List what a file or folder declares, with line numbers.

    Shows signatures, types and first doc lines for Python, JavaScript, TypeScript, Go, Rust, Java,
    C#, C and C++, and the headings of Markdown. A folder gives the top level of each file in it.
    Lock files and minified files get a summary.

    \b
    Examples:
      cavefilter outline src/app.py
      cavefilter outline README.md src
    """
    failed, separator = False, ""
    for path in files:
        try:
            lines = _lines(path, language, depth)
        except ImportError as error:
            raise click.ClickException(
                f"outline needs {error.name or 'tree-sitter'}, which is not installed. "
                "Install cavefilter with its outline extra: pip install 'cavefilter[outline]'"
            ) from None
        except (OSError, OutlineError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            click.echo(printable(f"Error: {path}: {reason}"), err=True)
            failed = True
            continue
        text = "\n".join(printable(line.replace("\t", " ")) for line in lines)
        click.echo((separator + text).encode())
        separator = "\n"
    if failed:
        raise SystemExit(1)


def _lines(path: str, language: str | None, depth: int | None) -> list[str]:
    if path != "-" and os.path.isdir(path):
        if language:
            raise OutlineError("--language is for files, and this is a folder")
        return outline_folder(path, depth)
    with click.open_file(path, "rb") as file:
        found = describe(path, file.read(LARGEST_BYTES + 1), language)
    return found.layout(path, depth) if isinstance(found, Outline) else found
