"""`cavefilter terse`, `compress` and `crew`."""

import difflib
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

from cavefilter import config
from cavefilter.agents.claude_code import setup
from cavefilter.assets import ROLES
from cavefilter.base.escaping import printable
from cavefilter.config import editing
from cavefilter.config.defaults import TERSE_LEVELS
from cavefilter.install import installs, own_files
from cavefilter.model.setup import Scope
from cavefilter.prose import terse
from cavefilter.prose.compress import Refused, files, model
from cavefilter.report import tokens

_MODEL_NAME = re.compile(r"\w[\w.:/@\[\]-]*(?<!:)", re.A)


@click.command()
@click.argument("level", required=False, type=click.Choice(TERSE_LEVELS, case_sensitive=False))
@click.option("--show", is_flag=True, help="Print the level's rules, and change nothing.")
def terse_command(level: str | None, show: bool) -> None:
    """Set how terse Claude's answers are by default.

    With no level, print the current one. /cavefilter-terse LEVEL switches one conversation.

    \b
    lite    no filler or hedging; whole sentences
    full    also no articles; fragments
    ultra   the fewest words that stay unambiguous
    wenyan  classical Chinese
    off     normal answers, and nothing injected

    \b
    Examples:
      cavefilter terse lite
      cavefilter terse full --show
    """
    if level and not show:
        with _as_click_errors():
            editing.set_value("terse.level", level)
    level = level or _settings().text("terse.level")
    click.echo(terse.rules(level) if show else f"Terse mode: {level}")


@click.command()
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--dry-run", is_flag=True, help="Show a diff and token counts, and write nothing.")
@click.option("--restore", is_flag=True, help="Bring the original back. Later edits are saved.")
@click.option("--edit", is_flag=True, help="Edit the readable original, then compress it again.")
@click.option(
    "--engine", type=click.Choice(["claude"]), help="Agree to send the text, and skip the question."
)
@click.option("--model", "model_name", help="The model to ask.  [default: compress.model]")
def compress_command(
    paths: tuple[Path, ...], engine: str | None, model_name: str | None, **modes: bool
) -> None:
    """Have Claude shorten CLAUDE.md and other prose files.

    Nothing is sent until you agree. Code, paths, identifiers, numbers and negations stay, and the
    original is kept outside the project.

    \b
    Examples:
      cavefilter compress --dry-run CLAUDE.md
      cavefilter compress --engine claude CLAUDE.md
      cavefilter compress --restore CLAUDE.md
    """
    if sum(modes.values()) > 1:
        raise click.UsageError("use only one of --dry-run, --restore and --edit")
    if modes["restore"]:
        done = _for_each(paths, _restore)
    elif done := _for_each(paths, _check_is_prose):
        ask = _connect_with_consent(done, model_name, has_agreed=engine is not None)
        action = _dry_run if modes["dry_run"] else _edit if modes["edit"] else _compress
        done = _for_each(done, partial(action, ask=ask))
    if len(done) < len(paths):
        raise SystemExit(1)


def _for_each(paths: Sequence[Path], action: Callable[[Path], list[str]]) -> list[Path]:
    """Print the lines that `action` gives for each file. Returns those that were not refused."""
    colour = False if os.environ.get("NO_COLOR") else bool(os.environ.get("FORCE_COLOR")) or None
    done = []
    for path in paths:
        try:
            lines = action(path)
        except (Refused, OSError) as error:
            reason = _reason(error, path) if isinstance(error, OSError) else error
            click.echo(_line(path, f"refused, not changed: {reason}"), err=True)
            continue
        done.append(path)
        for line in lines:  # only now, so that a failure to print cannot pass for a refusal
            click.echo(line, color=colour)
    return done


def _connect_with_consent(paths: Sequence[Path], name: str | None, has_agreed: bool) -> model.Ask:
    name = name or _settings().text("compress.model")
    with _as_click_errors():
        ask, route = model.connect(name)
    notice = f"The text will be sent to {name} through {route}, without its fenced code."
    click.echo(printable(notice), err=True)
    question = printable(f"Send {', '.join(map(str, paths))}?")
    # Whatever stands in a pipe is not a person's answer.
    if not (has_agreed or (sys.stdin and sys.stdin.isatty() and click.confirm(question, err=True))):
        raise click.ClickException("nothing was sent. To agree to it, add --engine claude.")
    return ask


def _check_is_prose(path: Path) -> list[str]:
    files.read_prose(path)
    return []


def _compress(path: Path, ask: model.Ask) -> list[str]:
    return [_line(path, _describe_saving(files.compress(path, ask)))]


def _dry_run(path: Path, ask: model.Ask) -> list[str]:
    change = files.preview(path, ask)
    diff = _diff(printable(str(path)), change.before, change.after) if change.shortens else ()
    return [*diff, _line(path, _describe_saving(change, "; nothing written"))]


def _restore(path: Path) -> list[str]:
    later = files.restore(path)
    return [
        _line(path, f"restored; your later edits are saved as {later}" if later else "restored")
    ]


def _edit(path: Path, ask: model.Ask) -> list[str]:
    change = files.edit(path, ask, lambda draft: click.edit(filename=str(draft)))
    if change and change.shortens:
        return [_line(path, _describe_saving(change))]
    return [_line(path, "saved; nothing to shorten" if change else "not edited")]


def _line(path: Path, text: str) -> str:
    return printable(f"{path}: {text}", keep="\n\t")


def _describe_saving(change: files.Change, remark: str = "") -> str:
    if not change.shortens:
        return "nothing to shorten"
    counter = tokens.counter()
    before, after = (counter.count(text.decode()) for text in (change.before, change.after))
    unit = "estimated tokens" if counter.estimated else f"{tokens.ENCODING} tokens"
    saved = (before - after) / max(before, 1)
    backup = f"\n  original: {change.backup}" if change.backup else ""
    return f"{before:,} -> {after:,} {unit}, {saved:.1%} saved{remark}{backup}"


def _diff(name: str, before: bytes, after: bytes) -> Iterator[str]:
    """A unified diff, with the changed words picked out."""
    old, new = (
        [printable(line.decode(), keep="\t\ufeff") for line in text.splitlines()]
        for text in (before, after)
    )
    yield click.style(f"--- {name}\n+++ {name} (compressed)", bold=True)
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(0):
        _, start, _, new_start, _ = group[0]
        _, _, end, _, new_end = group[-1]
        removed, added = old[start:end], new[new_start:new_end]
        yield click.style(
            f"@@ -{start + 1},{len(removed)} +{new_start + 1},{len(added)} @@", fg="cyan"
        )
        paired = len(removed) == len(added)
        for index, line in enumerate(removed):
            yield _highlighted("-", line, added[index] if paired else line, "red")
        for index, line in enumerate(added):
            yield _highlighted("+", line, removed[index] if paired else line, "green")


def _highlighted(sign: str, line: str, other: str, colour: str) -> str:
    words = line.split(" ")
    parts = [
        click.style(" ".join(words[start:end]), fg=colour, reverse=kind != "equal")
        for kind, start, end, _, _ in difflib.SequenceMatcher(
            None, words, other.split(" ")
        ).get_opcodes()
        if start < end
    ]
    return click.style(sign, fg=colour) + " ".join(parts)


def _echo(text: str) -> None:
    click.echo(printable(text, keep="\n\t"))


def _reason(error: OSError, path: Path) -> str:
    elsewhere = error.filename and error.filename != str(path)
    return f"{error.strerror}: {error.filename}" if elsewhere else error.strerror or str(error)


@click.group(invoke_without_command=True)
@click.pass_context
def crew_command(context: click.Context) -> None:
    """Install three subagents whose replies are short.

    With no command, show where they are installed and which model each one is set to.

    \b
    Example:
      cavefilter crew install
    """
    if context.invoked_subcommand:
        return
    settings = _settings()
    with _as_click_errors():
        user, project = (
            {role: own_files.state(setup.agent_path(folder, role)) for role in ROLES}
            for folder in map(_claude_folder, (False, True))
        )
    for role in ROLES:
        state = user[role] if project[role] == "missing" else f"{project[role]} (this project)"
        _echo(f"cavefilter-{role:13} {settings.text(f'crew.{role}_model'):8} {state}")


_PROJECT = click.option("--project", is_flag=True, help="Use this project's .claude folder.")
_DRY_RUN = click.option("--dry-run", is_flag=True, help="Say what would change.")


@crew_command.command("install")
@_PROJECT
@_DRY_RUN
@click.option(
    "--force", is_flag=True, help="Also replace files that you edited, saving them first."
)
@click.option("--investigator-model", "investigator", metavar="MODEL", help="Such as haiku.")
@click.option("--builder-model", "builder", metavar="MODEL", help="Such as sonnet, or inherit.")
@click.option("--reviewer-model", "reviewer", metavar="MODEL", help="Such as opus.")
def _install_crew(project: bool, dry_run: bool, force: bool, **given: str | None) -> None:
    """Write the agents and their skill. A model given here is remembered."""
    settings = _settings()
    models = {role: given[role] or settings.text(f"crew.{role}_model") for role in ROLES}
    for role, name in models.items():
        if not _MODEL_NAME.fullmatch(name):
            raise click.ClickException(f"the {role}'s model, {name!r}, is not a model name")
    with _as_click_errors():
        for role in ROLES:
            if given[role] and not dry_run:
                editing.set_value(f"crew.{role}_model", models[role])
        wanted = setup.crew(_claude_folder(project), models)
        lines = [line for file in wanted for line in own_files.write(file, dry_run, force)]
    _echo("\n".join(lines) or "The crew is up to date.")
    _echo("Their limits are enforced by the hooks, which `cavefilter init` installs.")


@crew_command.command("uninstall")
@_PROJECT
@_DRY_RUN
def _uninstall_crew(project: bool, dry_run: bool) -> None:
    """Remove the agents and their skill. Files that you edited are saved first."""
    with _as_click_errors():
        paths = setup.crew_paths(folder := _claude_folder(project))
        lines = [line for path in paths for line in own_files.remove(path, folder, dry_run)]
    _echo("\n".join(lines) or "The crew is not installed.")


def _claude_folder(project: bool) -> Path:
    return setup.folder(Scope("project" if project else "user", installs.project_root()))


def _settings() -> config.Config:
    settings = config.load()
    for problem in settings.problems:
        click.echo(printable(problem), err=True)
    return settings


@contextmanager
def _as_click_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, Refused) as error:
        raise click.ClickException(printable(str(error), keep="\n\t")) from error
