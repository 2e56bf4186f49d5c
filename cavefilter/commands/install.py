"""`init`, `uninstall` and `doctor`, and the way of reporting changes that `tune` shares."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from cavefilter import agents
from cavefilter.base import places
from cavefilter.base.escaping import printable
from cavefilter.base.settings import SettingsError
from cavefilter.install import doctor, installs, journal, tuning
from cavefilter.install.installs import Install
from cavefilter.model.setup import Check, Kind, Scope

_COLOURS = {"ok": "green", "note": "yellow", "fail": "red"}
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would change, and stop.")


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        raise click.ClickException(printable(f"{error} The file was left as it is.")) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise click.ClickException(printable(f"{place}{error.strerror or error}")) from None


def say(line: str) -> None:
    """Lines quote paths and other people's settings, whose control codes must stay text."""
    click.echo(printable(line, keep="\t"))


def _agent_option(text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    choice = click.Choice([*installs.setups(), "all"], case_sensitive=False)
    return click.option("--agent", "named", type=choice, multiple=True, help=text)


def _chosen(named: Sequence[str], everyone: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(a for name in named for a in (everyone if name == "all" else [name])))


def _kind(project: bool, shared: bool) -> Kind:
    if project and shared:
        raise click.UsageError("--project is for you alone, and --shared for the team: choose one.")
    return "project" if project else "shared" if shared else "user"


def _carry_out(lines: Iterable[str], said: list[str] | None = None) -> bool:
    """Whether all went well. One agent's bad file does not hold up the others."""
    try:
        with plain_errors():
            for line in lines:
                say(line)
                if said is not None:
                    said.append(line)
        return True
    except click.ClickException as error:
        error.show()
    return False


@click.command("init")
@_agent_option("The agent to set up; may be repeated. `all` is each one found on this machine.")
@click.option("--project", is_flag=True, help="Only for this project, on this machine.")
@click.option("--shared", is_flag=True, help="For this project's team, in files to commit.")
@dry_run_option
def init_command(
    named: Sequence[str], project: bool, shared: bool, dry_run: bool, **flags: Any
) -> None:
    """Install the hooks, by default for Claude Code.

    Your other settings and hooks are kept, and it is safe to run this again.

    \b
    Examples:
      cavefilter init              for all your projects
      cavefilter init --agent all  the same, for each agent on this machine
      cavefilter init --project    for this checkout, in files that git ignores
      cavefilter init --shared     for everyone who clones this project
    """
    setups, found = installs.setups(), installs.on_this_machine()
    scope = Scope(_kind(project, shared), installs.project_root())
    chosen = _chosen(named or [agents.DEFAULT], found)
    if not chosen:
        raise click.ClickException(f"no agent was found. Name one of: {', '.join(setups)}")
    options = [name.replace("_", "-") for name, is_given in flags.items() if is_given]
    for option in options:
        if not any(option in setups[agent].options for agent in chosen):
            owner = next(agent for agent in setups if option in setups[agent].options)
            raise click.UsageError(f"--{option} needs --agent {owner}.")
    if not dry_run:
        click.get_current_context().with_resource(journal.locked())
    done = []
    for agent in chosen:
        _heading(agent, chosen)
        if _carry_out(installs.install(Install(agent, scope), options, dry_run)):
            done.append(setups[agent].title)
            _carry_out(setups[agent].to_do(scope))
            if not dry_run:
                _carry_out(doctor.after_init(setups[agent], scope.root))
            _carry_out(setups[agent].unsaved(scope.root))
    if done and not dry_run:
        titles = " or ".join(done)
        say(f"Start a new {titles} session to use it. `cavefilter doctor` checks the install.")
    for agent in () if named else found:
        if agent not in chosen and not installs.present(agent, scope.root):
            init = installs.command("init", agent, scope.kind)
            say(f"{setups[agent].title} is on this machine too: `{init}` sets it up.")
    if len(done) < len(chosen):
        raise SystemExit(1)


init_command.params += [
    click.Option([f"--{name}"], is_flag=True, help=text)
    for setup in installs.setups().values()
    for name, text in setup.options.items()
]


def _heading(agent: str, chosen: list[str]) -> None:
    if len(chosen) > 1:
        say(f"{installs.setups()[agent].title}:")


@click.command("uninstall")
@_agent_option("Only from this agent; may be repeated.")
@click.option("--project", is_flag=True, help="Only from this project.")
@click.option("--shared", is_flag=True, help="Only what `init --shared` wrote for the team.")
@dry_run_option
def uninstall_command(named: Sequence[str], project: bool, shared: bool, dry_run: bool) -> None:
    """Remove the hooks, slash commands and crew.

    They go from every agent, in your own settings and in the current project's. The team's
    files and stored data stay.

    \b
    Examples:
      cavefilter uninstall
      cavefilter uninstall --project
    """
    kind, root, everyone = _kind(project, shared), installs.project_root(), installs.setups()
    if journal.entries() and not dry_run:
        click.get_current_context().with_resource(journal.locked())
    scopes = [Scope(kind, root)]
    if kind == "user":
        scopes.append(Scope("project", root))
    if not shared and Path.cwd() != root:  # the first release may have left hooks in a subfolder
        scopes.append(Scope("project", Path.cwd()))
    chosen = _chosen(named or ["all"], everyone)
    targets = [Install(agent, scope) for agent in chosen for scope in scopes]
    staying = [
        each
        for agent in everyone
        for folder in dict.fromkeys([root, Path.cwd()])
        for each in installs.present(agent, folder)
        if each not in targets and (folder == root or each.scope.kind != "user")
    ]
    said: list[str] = []
    for each in targets:
        _carry_out(tuning.undo_for_uninstall(each, dry_run), said)
    done = []
    for each in targets:
        # In the home folder two scopes have the same files, which a dry run would name twice.
        lines = (line for line in installs.uninstall(each, staying, dry_run) if line not in said)
        if _carry_out(lines, said):
            done.append(each)
    is_unchanged = not said
    is_cleared = _carry_out(installs.remove_launcher(done, staying, dry_run), said)
    if not is_cleared or done != targets:
        raise SystemExit(1)
    if not said:
        say("Nothing to remove: the hooks are not installed.")
    elif not (dry_run or is_unchanged) and kind == "user":
        say(f"Stored data stays in {places.data_dir()}; `cavefilter purge` deletes it.")
    if kind == "user":
        _carry_out(line for agent in chosen for line in everyone[agent].other_sources(root))


@click.command("doctor")
@_agent_option("The agent to check; may be repeated. By default, each one that has the hooks.")
def doctor_command(named: Sequence[str]) -> None:
    """Check the installation from end to end.

    Runs a real command through the installed hook in a scratch folder, so history is not
    affected. The exit status is 1 if a check fails.

    \b
    Example:
      cavefilter doctor
    """
    root = installs.project_root()
    in_use = doctor.agents_in_use(root)
    chosen = _chosen(named, [*installs.on_this_machine(), *in_use]) or in_use
    failures = 0
    for agent in chosen:
        _heading(agent, chosen)
        failures += _report(doctor.of_agent(agent, root))
    if len(chosen) > 1:
        say("All agents:")
    failures += _report(doctor.of_cavefilter(root))
    if failures:
        raise click.ClickException(f"{failures} check{'s' * (failures > 1)} failed.")


def _report(checks: Iterable[Check]) -> int:
    """Prints each once, and counts those that failed."""
    seen = set()
    colour = False if os.environ.get("NO_COLOR") else None
    for check in checks:
        if check not in seen:
            seen.add(check)
            click.secho(f"{check.level:<5}", fg=_COLOURS[check.level], nl=False, color=colour)
            say(check.text)
    return sum(check.level == "fail" for check in seen)
