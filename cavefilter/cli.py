"""The click group. Each command's module is imported only when it is used."""

from importlib import import_module

import click

from cavefilter import __version__
from cavefilter.base.subcommands import SUBCOMMANDS

_SECTIONS = {
    "Everyday": "init gain bill recall doctor off on",
    "Save more": "tune replay terse compress crew outline",
    "Settings and stored data": "config filters trust harmless cuts purge uninstall",
    "Other ways in": "pipe wrap proxy hook rewrite",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        module = import_module(f"cavefilter.commands.{SUBCOMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, SUBCOMMANDS))
        for heading, names in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [
                        (name.ljust(width), command.get_short_help_str(formatter.width))
                        for name in names.split()
                        if (command := self.get_command(ctx, name))
                    ]
                )


@click.group(
    cls=_LazyGroup,
    subcommand_metavar="[--no-compact] [--] PROGRAM [ARGS]... | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="cavefilter", message="%(prog)s %(version)s")
def cli() -> None:
    """Cut the tokens a coding agent reads.

    Put `cavefilter` before any program to run it and compact its output.

    \b
    Examples:
      cavefilter bill                   see where the money went
      cavefilter init                   set it up for Claude Code
      cavefilter git status             run a program, and compact its output
      cavefilter --no-compact git diff  run it, and leave the output alone
      cavefilter -- doctor              run a program that is named like a command below
      cavefilter gain                   see what each command saved

    \b
    Shell completion (zsh_source and fish_source work too):
      eval "$(_CAVEFILTER_COMPLETE=bash_source cavefilter)"
    """
