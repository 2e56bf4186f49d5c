"""`outline`: the declarations in source files, or the top level of each file in a folder."""

import os
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import click

from cavefilter.base.escaping import printable
from cavefilter.outline import OutlineError
from cavefilter.outline.files import LARGEST_BYTES, MARKDOWN, describe
from cavefilter.outline.languages import LANGUAGES

_LONGEST_CHARS = 20_000
_MOST_PARSED = 200
_MOST_ENTRIES = 200
_NOT_SOURCE = ("node_modules", "__pycache__", "venv")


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
            lines = _outline_path(path, language, depth)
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


def _outline_path(path: str, language: str | None, depth: int | None) -> list[str]:
    if path != "-" and os.path.isdir(path):
        if language:
            raise OutlineError("--language is for files, and this is a folder")
        return _outline_folder(path, depth)
    with click.open_file(path, "rb") as file:
        return describe(path, file.read(LARGEST_BYTES + 1), language).render(path, depth)


def _outline_folder(folder: str, depth: int | None) -> list[str]:
    """Outline the files in a folder, or only list them if there is too much and no `depth`."""
    names = sorted(_files(folder))
    title = f"{folder} (folder, {len(names):,} file{'' if len(names) == 1 else 's'})"
    if depth is None and len(names) > _MOST_PARSED:
        return [title, *_folder_listing(folder, names)]
    paths = [os.path.normpath(os.path.join(folder, name)) for name in names]
    files = [_outline_in_folder(path, depth or 1) for path in paths]
    lines = [line for file in files for line in file]
    if depth is None and sum(map(len, lines)) > _LONGEST_CHARS:
        return [title, *(file[0] for file in files), "[outline a file for its declarations]"]
    return [title, *lines]


def _outline_in_folder(path: str, depth: int) -> list[str]:
    try:
        with open(path, "rb") as file:
            found = describe(path, file.read(LARGEST_BYTES + 1))
    except OutlineError:
        return [path]
    except OSError as error:
        return [f"{path} ({error.strerror})"]
    except ImportError:
        return [f"{path} (needs cavefilter[outline])"]
    return found.render(path, depth)[: None if found.symbols else 1]


def _folder_listing(folder: str, names: list[str]) -> list[str]:
    """List the folder's direct entries, each subfolder with its number of files."""
    counts = Counter("".join(name.partition("/")[:2]) for name in names)
    lines = [
        os.path.join(folder, name) + (f" ({count:,})" if name.endswith("/") else "")
        for name, count in sorted(counts.items(), key=lambda entry: not entry[0].endswith("/"))
    ]
    more = [f"[{len(lines) - _MOST_ENTRIES:,} more entries]"] if lines[_MOST_ENTRIES:] else []
    advice = "[too many files to outline: name a subfolder, or pass --depth]"
    return [*lines[:_MOST_ENTRIES], *more, advice]


def _files(folder: str) -> set[str]:
    """Return the regular files that are not hidden or ignored. Symlinks could lead elsewhere."""
    return {
        name
        for name in _known_to_git(folder) or _walk(folder)
        if not any(part.startswith(".") for part in name.split("/"))
        and os.path.isfile(path := os.path.join(folder, name))
        and not os.path.islink(path)
    }


def _known_to_git(folder: str) -> list[str]:
    # A repository's own config could set core.fsmonitor to a program, which git would run.
    argv = ["git", "-c", "core.fsmonitor=false", "ls-files", "-zco", "--exclude-standard"]
    with suppress(OSError):
        listed = subprocess.run(argv, cwd=folder, capture_output=True).stdout
        return os.fsdecode(listed).split("\0")[:-1]
    return []


def _walk(folder: str) -> Iterator[str]:
    os.listdir(folder)  # raises for an unreadable folder, which os.walk would skip
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name not in _NOT_SOURCE]
        for name in names:
            yield os.path.relpath(os.path.join(parent, name), folder).replace(os.sep, "/")
