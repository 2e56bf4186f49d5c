"""`hook`, `rewrite` and `harmless`."""

import os
import re
import sys

import click

from cavefilter import agents, config
from cavefilter.agents.claude_code import protocol
from cavefilter.agents.claude_code.permissions import rewriting
from cavefilter.base.escaping import printable
from cavefilter.hook import rewrite
from cavefilter.model.ticket import VARIABLE
from cavefilter.store import harmless


@click.command("hook")
@click.argument("agent", default=agents.DEFAULT)
def hook_command(agent: str) -> None:
    """Handle one hook event from stdin, by default Claude Code's.

    The agent calls this once `init` has installed it. It always exits with 0.

    \b
    Example:
      cavefilter hook < event.json
    """
    from cavefilter.hook.events import serve

    sys.exit(serve(agent))


@click.command("rewrite")
@click.argument("command")
@click.option(
    "--mode",
    type=click.Choice([*rewriting.MODES, "plan"]),
    default="default",
    show_default=True,
    help="The client's permission mode.",
)
def rewrite_command(command: str, mode: str) -> None:
    """Say what the hook would do with COMMAND, and why.

    The answer is for this folder, and nothing is run. Quote the whole command.

    \b
    Examples:
      cavefilter rewrite 'git status'
      cavefilter rewrite --mode bypassPermissions 'git log -3 && git diff'
    """
    if config.disabled():
        click.echo("left alone: CAVEFILTER_DISABLE is set")
        return
    event = protocol.command_event(command, os.getcwd(), mode)
    decision = rewrite.decide(event, config.load(), "ID")
    click.echo(printable(f"{_outcome(decision)}: {decision.reason}", keep="\n\t"))
    if decision.command is not None:
        click.echo(printable(decision.command, keep="\n\t"))


def _outcome(decision: rewrite.Decision) -> str:
    if decision.wrapped:
        return "wrapped"
    if decision.allow or decision.refusal:
        return "approved" if decision.allow else "sent back"
    if decision.command is None:
        return "left alone"
    return "passed on" if VARIABLE in decision.command else "unwrapped"


@click.command("harmless")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--revoke", is_flag=True, help="Stand aside for these hooks again.")
def harmless_command(ids: tuple[str, ...], revoke: bool) -> None:
    """Declare other hooks harmless, or with no ID list them.

    Where Claude Code's mod does not run, cavefilter stands aside for another hook that gets the
    same result. A hook is harmless if it never changes a command or its output, and does not
    rely on the command's text after it has run. It may block a command.

    \b
    Examples:
      cavefilter harmless
      cavefilter harmless 3f9a1c07b2
      cavefilter harmless --revoke 3f9a1c07b2
    """
    parts = (agents.part(name, "settings") for name in agents.PACKAGES if name != agents.DEFAULT)
    finders = [agents.part(agents.DEFAULT, "user_hooks"), *filter(None, parts)]
    here = {hook.id: str(hook) for finder in finders for hook in finder.in_the_way()}
    declared = harmless.load()
    if revoke and not ids:
        raise click.UsageError("--revoke needs the ID of a hook")
    keys = [key.strip().lower() for key in ids]
    for key in keys:
        if not re.fullmatch("[0-9a-f]{10}", key):
            raise click.BadParameter(f"{key!r} is not an ID of 10 hex digits, as `doctor` prints")
        if revoke and key not in declared:
            raise click.ClickException(f"{key} has not been declared harmless")
    # A hook of a launch flag, a skill or another project cannot be seen from here.
    notes = dict.fromkeys(keys, "a hook that is not in this folder's settings") | declared | here
    if keys:
        declared = {key: notes[key] for key in (*declared, *keys) if not (revoke and key in keys)}
        try:
            harmless.save(declared)
        except OSError as error:
            raise click.ClickException(
                f"cannot write {harmless.path()}: {error.strerror}"
            ) from None
    for key in keys or notes:
        state = "harmless" if key in declared else "in the way"
        click.echo(printable(f"{key}  {state:<10}  {notes[key]}"))
    if not notes:
        click.echo("No other hook is in the way here.")
