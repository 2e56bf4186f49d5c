"""`cavefilter config`, `off` and `on`."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from cavefilter import config
from cavefilter.base import places
from cavefilter.base.escaping import printable
from cavefilter.config import editing
from cavefilter.config.defaults import USER_ONLY
from cavefilter.install import doctor, installs

_IN_PROJECT = click.option(
    "--project", is_flag=True, help="Change this project's .cavefilter/config.toml."
)


@click.group("config", invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_context
def config_command(context: click.Context, as_json: bool) -> None:
    """Show the settings in force, and any problem in the config file.

    The output is valid TOML, so it can be the start of a config file. The exit status is 1 if the
    file has a problem.

    \b
    Examples:
      cavefilter config
      cavefilter config --json
      cavefilter config set budgets.diff 4000
    """
    if context.invoked_subcommand:
        return
    shared = _project_file()
    loaded, path = config.load(), config.config_path()
    if as_json:
        report = {
            "version": 1,
            "config_file": path,
            "data_folder": places.data_dir(),
            "project_file": shared,
            "off_because": _why_off(loaded),
            "settings": loaded.values,
            "problems": loaded.problems,
        }
        click.echo(json.dumps(report, indent=2))
    else:
        _echo(f"# config file: {path}{'' if os.path.exists(path) else ' (not created yet)'}")
        if os.path.exists(shared):
            _echo(f"# project's file: {shared}")
        _echo(f"# data folder: {places.data_dir()}")
        if reason := _why_off(loaded):
            _echo(f"# {reason}, so everything is off")
        _print_toml(loaded)
    for problem in loaded.problems:
        _echo(problem, err=True)
    if loaded.is_broken:
        click.echo(config.OFF_UNTIL_FIXED, err=True)
    if loaded.problems:
        raise SystemExit(1)


@config_command.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value")
@_IN_PROJECT
def set_command(key: str, value: str, project: bool) -> None:
    """Set KEY to VALUE, and keep the rest of the file as it is.

    \b
    Examples:
      cavefilter config set repeats.fold false
      cavefilter config set prices.input.llama-4 0.25
      cavefilter config set exclude 'git log, terraform' --project
    """
    if project and key in USER_ONLY:
        raise click.ClickException(f"only your own config can set {key}")
    meant = editing.parse_value(key, value)
    with _editing(project) as path:
        editing.set_value(key, meant, path)
    _echo(f"{key} = {_literal(meant)} in {path or config.config_path()}")
    _warn_if_overridden(key, meant)


@config_command.command("unset")
@click.argument("key")
@_IN_PROJECT
def unset_command(key: str, project: bool) -> None:
    """Remove KEY from the file, so that its default applies."""
    with _editing(project) as path:
        was_there = editing.unset_value(key, path)
    state = "is no longer" if was_there else "was not"
    _echo(f"{key} {state} set in {path or config.config_path()}")


@click.command("off")
@_IN_PROJECT
def off_command(project: bool) -> None:
    """Leave all output alone and store nothing, until `on`.

    It takes effect at once, also in running sessions.

    \b
    Example:
      cavefilter off
    """
    with _editing(project) as path:
        editing.set_value("enabled", False, path)
    where, flag = (" in this project", " --project") if project else ("", "")
    click.echo(f"cavefilter is off{where}. `cavefilter on{flag}` turns it back on.")


@click.command("on")
@_IN_PROJECT
def on_command(project: bool) -> None:
    """Undo `off`.

    \b
    Example:
      cavefilter on
    """
    with _editing(project) as path:
        editing.unset_value("enabled", path)
    if reason := _why_off(config.load()):
        raise click.ClickException(printable(f"cavefilter is still off: {reason}"))
    click.echo("cavefilter is on.")


@contextmanager
def _editing(project: bool) -> Iterator[str | None]:
    path = _project_file() if project else None
    try:
        yield path
    except ValueError as error:
        raise click.ClickException(printable(str(error))) from None
    except OSError as error:
        file = printable(path or config.config_path())
        raise click.ClickException(f"{file} cannot be written: {error.strerror}") from None


def _warn_if_overridden(key: str, value: object) -> None:
    loaded = config.load()
    for problem in loaded.problems:
        _echo(problem, err=True)
    setting, entry = editing.split_key(key)
    in_force = loaded.values[setting]
    if (in_force.get(entry) if entry else in_force) != value:
        click.echo(f"In this folder, {setting} is {_literal(in_force)}.", err=True)


def _project_file() -> str:
    return config.project_path(places.project_of(os.getcwd()))


def _why_off(loaded: config.Config) -> str | None:
    reasons = (reason for reason, _ in doctor.turned_off(loaded, installs.project_root()))
    return next(reasons, "a config file is broken" if loaded.is_broken else None)


def _print_toml(loaded: config.Config) -> None:
    current = ""
    for key, value in loaded.values.items():
        table, _, name = key.rpartition(".")
        if table != current:
            click.echo(f"\n[{table}]")
            current = table
        default = config.DEFAULTS[key]
        remark = "" if value == default else f"  # default: {_literal(default)}"
        click.echo(f"{name} = {_literal(value)}{remark}")


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(name)} = {item}" for name, item in value.items()) + "}"
    return "".join(map(_escaped, json.dumps(value, ensure_ascii=False)))


def _escaped(character: str) -> str:
    """TOML's escape for a character that could hide or move others, such as U+202E."""
    if printable(character) == character:
        return character
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _echo(line: str, err: bool = False) -> None:
    click.echo(printable(line), err=err)
