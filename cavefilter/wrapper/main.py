"""`cavefilter CMD ARGS`: runs the command once, and compacts its output if we have a filter."""

from __future__ import annotations

import os

from cavefilter.model import ticket
from cavefilter.shell import arguments
from cavefilter.wrapper.process import CannotRun, callers_environment, complain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_WINDOWS = os.name == "nt"


def wrap(args: list[str]) -> int:
    argv, compact = arguments.split(args)
    if not argv:
        complain("no program given. Usage: cavefilter [--no-compact] [--] PROGRAM [ARGS]")
        return 2
    variables = callers_environment()
    try:
        finish = _start_captured(argv, variables) if compact and _should_compact() else None
        return finish() if finish else _run_untouched(argv, variables)
    except CannotRun as error:
        complain(str(error))
        return error.status


def _should_compact() -> bool:
    """Whether the `cavefilter` prefix came from our hook or a person, and not from a model.

    A model that types it may send the output to a file or a pipe. What does reach the model is
    compacted after the call anyway.
    """
    if ticket.parse(os.environ.get(ticket.VARIABLE, "")):
        return True
    from cavefilter.agents.process import is_under_agent

    return not is_under_agent()


def _start_captured(argv: list[str], variables: dict[str, str]) -> Callable[[], int] | None:
    """Start the command and return its `finish` function, or None if it was not started."""
    try:
        from cavefilter import config

        if config.disabled():
            return None
        from cavefilter.engine.filtering.choice import claims
        from cavefilter.wrapper import streams

        settings = config.load()
        if settings.is_broken and os.isatty(streams.STDERR):
            complain(f"{settings.problems[0]}\n{config.OFF_UNTIL_FIXED}")
        targets = streams.targets()
        if not (targets and claims(argv, settings, os.getcwd())):
            return None
        if _WINDOWS:
            from cavefilter.wrapper import windows

            return windows.Capture(argv, variables, settings, targets).finish
        from cavefilter.wrapper.capture import Capture

        return Capture(argv, variables, settings, targets).finish
    except CannotRun:
        raise
    except Exception:  # our failure must not become the command's
        return None


def _run_untouched(argv: list[str], variables: dict[str, str]) -> int:
    if _WINDOWS:
        from cavefilter.wrapper.windows import replace
    else:
        from cavefilter.wrapper.process import replace
    return replace(argv, variables)
