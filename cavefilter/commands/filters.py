"""`cavefilter filters` and `cavefilter trust`."""

import difflib
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import click

from cavefilter import config
from cavefilter.base import places, toml_file
from cavefilter.base.escaping import printable
from cavefilter.config import parsed, trust
from cavefilter.engine.filtering import guard
from cavefilter.engine.filtering.cleaning import clean_lines
from cavefilter.engine.user import user_filters
from cavefilter.engine.user.user_filters import SECONDS, FilterFile, UserFilter
from cavefilter.filters.base import Output, counted
from cavefilter.filters.table import TABLE
from cavefilter.shell import hints

_IGNORED = {
    "untrusted": "ignored until you run `cavefilter trust`",
    "changed": "changed, so ignored until you run `cavefilter trust` again",
}


@click.group("filters", invoke_without_command=True)
@click.option("--markdown", is_flag=True, help="Print the built-in filters as a Markdown table.")
@click.pass_context
def filters_command(context: click.Context, markdown: bool) -> None:
    """List the filters, in the order in which they are tried.

    \b
    Examples:
      cavefilter filters
      cavefilter filters test
    """
    if context.invoked_subcommand:
        return
    if markdown:
        click.echo(markdown_table())
        return
    for file in user_filters.find(_project()):
        state = file.trust()
        _say(file.path + (f" ({_IGNORED[state]})" if state in _IGNORED else ""))
        filters, problems = file.parse()
        _list([(each.name, each.about or _scope(each)) for each in filters])
        for problem in problems:
            _say(problem, error=True)
        click.echo()
    click.echo("Built in")
    _list([(row.name, row.about) for row in TABLE])


@filters_command.command("test")
@click.argument("paths", metavar="[FILE]...", nargs=-1, type=click.Path())
def test_command(paths: tuple[str, ...]) -> None:
    """Check your filters and the project's, or those in FILE, and run their examples.

    A project's filters can be tested before they are trusted. The exit status is 1 if a filter is
    faulty or an example fails.
    """
    files = [_existing(path) for path in paths] or user_filters.find(_project())
    if not files:
        places_tried = f"{user_filters.own_path()} or {user_filters.project_path(_project())}"
        raise click.ClickException(f"there are no filters to test in {places_tried}")
    passed = failed = 0
    for file in files:
        filters, problems = file.parse()
        for each in filters:
            if not each.examples:
                _say(f"{file.path}: {each.name} has no examples")
            for example in each.examples:
                fault = _fault_of(each, example)
                problems += [f"{file.path}:{example['line']}: {each.name}: {fault}"] * bool(fault)
                passed += not fault
        for problem in problems:
            _say(problem)
        failed += len(problems)
    click.echo(f"{counted(passed, 'example')} passed, {counted(failed, 'problem')}")
    if failed:
        raise SystemExit(1)


@click.command("trust")
@click.argument("folder", default=".", type=click.Path(exists=True, file_okay=False))
@click.option("--dry-run", is_flag=True, help="Show what the files do, and trust nothing.")
@click.option("--revoke", is_flag=True, help="Stop trusting this project's files.")
def trust_command(folder: str, dry_run: bool, revoke: bool) -> None:
    """Apply a project's filters and settings, until they change.

    They decide what your agent sees, so read the files in .cavefilter first.

    \b
    Examples:
      cavefilter trust
      cavefilter trust --revoke
    """
    if revoke and dry_run:
        raise click.UsageError("--revoke and --dry-run cannot be used together")
    project = places.project_of(os.path.abspath(folder))
    paths = user_filters.project_path(project), config.project_path(project)
    try:
        if revoke:
            revoked = [f"{path} is no longer trusted." for path in paths if trust.revoke(path)]
            _say("\n".join(revoked) or f"{os.path.dirname(paths[0])} was not trusted.")
            return
        offers = [offer for offer in (_filters_in(paths[0]), _settings_in(paths[1])) if offer]
        if not offers:
            raise click.ClickException(_harmless(f"{paths[0]} does not exist, nor {paths[1]}"))
        if problems := [problem for offer in offers for problem in offer.problems]:
            raise click.ClickException(_harmless("\n".join(["nothing was trusted:", *problems])))
        for offer in offers:
            for line in offer.description:
                _say(line)
            if not dry_run:
                trust.grant(offer.path, offer.meaning)
                _say(f"Trusted {offer.contents} in {offer.path}, until it changes.")
    except OSError as error:
        raise click.ClickException(
            f"cannot record trust in {places.data_dir()}: {error.strerror}"
        ) from None


class _Offer(NamedTuple):
    """What a project's file asks the user to trust."""

    path: str
    meaning: str
    contents: str
    description: list[str]
    problems: list[str]


def _filters_in(path: str) -> _Offer | None:
    if not (file := user_filters.read(path)):
        return None
    filters, problems = file.parse()
    lines = [line for each in filters for line in _description(each)]
    return _Offer(path, file.meaning(), counted(len(filters), "filter"), lines, problems)


def _settings_in(path: str) -> _Offer | None:
    if not (file := toml_file.read(path)):
        return None
    values, problems = parsed(file)
    wishes = trust.needing_trust(values or {})
    lines = [f"sets {key} to {value!r}" for key, value in wishes.items()]
    count = counted(len(wishes), "setting")
    return _Offer(path, trust.meaning(wishes), count, lines, problems)


def markdown_table() -> str:
    lines = [
        "| Filter | What it does | Commands that the wrapper captures for it |",
        "|---|---|---|",
    ]
    for row in TABLE:
        programs = ", ".join(f"`{program}`" for program in row.programs)
        about = row.about.replace("|", "\\|")
        lines.append(f"| {row.name} | {about} | {programs} |")
    return "\n".join(lines)


def _project() -> str:
    try:
        return places.project_of(os.getcwd())
    except OSError:  # the folder was deleted
        return ""


def _existing(path: str) -> FilterFile:
    file = user_filters.read(path)
    if file is None:
        raise click.ClickException(_harmless(f"{path} does not exist"))
    return file


def _fault_of(own: UserFilter, example: dict[str, Any]) -> str:
    """Why the example fails, or nothing."""
    given = clean_lines(example["input"].removesuffix("\n"))
    expected = example["output"].removesuffix("\n").split("\n")
    typed = example.get("command", own.commands[0] if own.commands else "")
    commands = hints.commands_in(typed)
    applies = own.wants("\n".join(given), commands)
    try:
        spans = own.compact_in_time(Output(given, commands)) if applies else []
    except TimeoutError:
        return f"a pattern ran for over {SECONDS:g} s; look for repeats within repeats"
    got = spans[0].lines if spans else given
    if (lost := guard.lost_line(given, got)) is not None:
        return f"this result would not be used, because it loses a failure: {lost}"
    if got == expected:
        return ""
    if not applies:
        return "the filter does not apply to this example; see `commands` and `contains`"
    changes = difflib.unified_diff(expected, got, "expected", "got", lineterm="")
    return "\n".join(["the output differs", *changes])


def _scope(own: UserFilter) -> str:
    commands = " or ".join(f"`{command}`" for command in own.commands)
    contains = " or ".join(map(repr, own.contains))
    return " ".join(
        ["output", *[f"of {commands}"] * bool(commands), *[f"with {contains}"] * bool(contains)]
    )


def _description(own: UserFilter) -> Iterator[str]:
    yield f"{own.name}: {_scope(own)}"
    yield from (f"  {'keeps' if own.drop else 'keeps only'} {pattern!r}" for pattern in own.keep)
    yield from (f"  drops {pattern!r}" for pattern in own.drop)
    for rule in own.replace:
        unmarked = ", with no marker" if rule.get("lossless") else ""
        yield f"  replaces {rule['pattern']!r} with {rule['with']!r}{unmarked}"


def _list(entries: list[tuple[str, str]]) -> None:
    width = max((len(name) for name, _ in entries), default=0)
    for name, about in entries:
        _say(f"  {name:{width}}  {' '.join(about.split())}")


def _say(text: str, error: bool = False) -> None:
    click.echo(_harmless(text), err=error)


def _harmless(text: str) -> str:
    """A repository wrote this, and an escape code in it could hide a rule from the reader."""
    return printable(text, keep="\n")
