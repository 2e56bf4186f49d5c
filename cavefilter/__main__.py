"""Sends `hook` and wrapped commands down the fast path, and everything else to click."""

import io
import os
import sys

from cavefilter.base import quick_import
from cavefilter.base.subcommands import NO_COMPACT, SUBCOMMANDS


def main() -> int:
    args = sys.argv[1:]
    if args[:1] == ["hook"] and args[1:] not in (["--help"], ["-h"]):
        return _hook(args[1:])
    if args == ["--serve-mod"]:
        from cavefilter.commands.mod_server import serve

        return serve()
    if sys.platform == "win32":  # a file or pipe would get a legacy code page, and CRLF
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    if args in (["bill", "--status-line"], ["gain", "--status-line"]):  # run after every message
        from cavefilter.commands.status_line import show

        return show(args[0])
    if _is_wrapped_command(args):
        quick_import.install()
        from cavefilter.wrapper.main import wrap

        return wrap(args)
    if sys.flags.no_site:  # the launcher skips site, but click and rich live there
        import site

        site.main()
    from cavefilter.cli import cli

    try:
        cli(prog_name="cavefilter")
    except OSError as error:  # such as a full disk behind stdout
        place = f"{error.filename}: " if error.filename else ""
        print(f"Error: {place}{error.strerror or error}", file=sys.stderr, flush=True)
        os._exit(1)  # a normal exit would try stdout again
    return 0


def _hook(args: list[str]) -> int:
    """A failing hook can block the agent's call, even one for an agent that we do not know."""
    try:
        quick_import.install()
        from cavefilter.hook.events import serve
    except Exception:  # a half-removed install
        from cavefilter.model import entry

        return int(entry.VARIABLE in os.environ)
    return serve(*args[:1])


def _is_wrapped_command(args: list[str]) -> bool:
    if not args or "_CAVEFILTER_COMPLETE" in os.environ:
        return False
    if args[0] in ("--", NO_COMPACT):
        return True
    return args[0] not in SUBCOMMANDS and not args[0].startswith("-")


if __name__ == "__main__":
    sys.exit(main())
