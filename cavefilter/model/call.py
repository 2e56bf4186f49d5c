"""What the engine is told about an output, and what it gives back."""

from __future__ import annotations

import os
import time

from cavefilter.model.tool import SHELL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from cavefilter.model.limits import Limits
    from cavefilter.model.tool import Tool, ToolOutput

# Set in a conversation of which the agent keeps no record. It makes every call ephemeral.
EPHEMERAL = "CAVEFILTER_EPHEMERAL"


class Call:
    def __init__(
        self,
        door: str,
        *,
        agent: str = "",
        kind: str = SHELL,
        label: str = "",
        command: str = "",
        is_powershell: bool = False,
        argv: Sequence[str] = (),
        exit_code: int | None = None,
        failed: bool = False,
        cwd: str = "",
        context: str | None = None,
        call_id: str = "",
        transcript: str = "",
        is_ephemeral: bool = False,
        limits: Limits | None = None,
        may_cut: bool = True,
        may_fold: bool = True,
        may_rerun: bool = True,
        again: bool = False,
        provisional: bool = False,
        sets_read_text: bool = False,
        thins_numbers: bool = False,
        when: float | None = None,
    ) -> None:
        # For the history only: "wrapper", "hook", "pipe", "proxy" or "replay", and the agent.
        self.door = door
        self.agent = agent
        # As in `Tool`.
        self.kind = kind
        self.label = label or kind
        # Shell text, or else the argv that the wrapper ran. Both may be empty.
        self.command = command
        self.is_powershell = is_powershell
        self.argv = tuple(argv)
        self.exit_code = exit_code
        self.failed = failed or bool(exit_code)
        self.cwd = cwd
        # From `context_key`. With none, nothing is folded and there are no deltas.
        self.context = context
        # As given to `note_request`; with none, this is the context's latest call.
        self.id = call_id
        # A path that exists for as long as the conversation can be resumed. So do its originals.
        self.transcript = transcript
        # The agent keeps no record of the conversation, so we must store no readable text either.
        self.is_ephemeral = is_ephemeral
        # The text is yet to pass an agent's size limits, which then set the baseline.
        self.limits = limits
        # False where the reader cannot run `cavefilter recall`.
        self.may_cut = may_cut
        # False where the model may lose an earlier result without our knowing.
        self.may_fold = may_fold
        # False where a rule that allows the command would not cover it behind our prefix.
        self.may_rerun = may_rerun
        # The same request came straight before, and its result was cut or folded.
        self.again = again
        # The agent has yet to deliver the result. A later `Engine.take` tells what it showed.
        self.provisional = provisional
        # The caller can replace a Read's exact text, and not merely its window of lines.
        self.sets_read_text = sets_read_text
        # In such a text, a long range of lines is to have only some of its numbers.
        self.thins_numbers = thins_numbers
        self.time = time.time() if when is None else when

    @property
    def conversation(self) -> str:
        """The part of the context's key that all contexts of one conversation share."""
        return (self.context or "").partition("-")[0]

    @property
    def sealed_for(self) -> str:
        """The conversation for which an original must be sealed, or "" to store it plainly."""
        is_ephemeral = self.is_ephemeral or os.environ.get(EPHEMERAL)
        return (self.conversation or "unknown") if is_ephemeral else ""

    @property
    def is_remembered(self) -> bool:
        """Whether the result joins its context's memory, which holds paths and tests' names."""
        return bool(self.context and self.may_fold and not self.sealed_for)

    @classmethod
    def piped(cls, command: str | Sequence[str], exit_code: int | None, may_cut: bool) -> Call:
        try:
            cwd = os.getcwd()
        except OSError:  # the folder has been deleted
            cwd = ""
        text, argv = (command, ()) if isinstance(command, str) else ("", command)
        return cls("pipe", command=text, argv=argv, exit_code=exit_code, cwd=cwd, may_cut=may_cut)

    @classmethod
    def of(cls, door: str, tool: Tool, output: ToolOutput, **more: Any) -> Call:
        return cls(
            door,
            kind=tool.kind,
            label=tool.label,
            command=tool.command,
            is_powershell=tool.is_powershell,
            exit_code=output.exit_code,
            failed=output.failed,
            limits=output.limits,
            **more,
        )


class HistoryRow:
    """One row for the history, before its texts are counted. `History.add` describes the kinds."""

    def __init__(
        self,
        kind: str,
        call: Call,
        name: str,
        baseline: str,
        shown: str,
        filters: Sequence[str] = (),
    ) -> None:
        self.kind = kind
        self.call = call
        self.name = name
        # What the model would have been shown without us, and what it is shown.
        self.baseline = baseline
        self.shown = shown
        self.filters = filters
        # For a Read with fewer line numbers: its final text. `shown` then has all the numbers.
        self.thinned = ""
        # The id of a stored original that equals `baseline`.
        self.original = ""

    @property
    def is_unchanged(self) -> bool:
        return self.shown == self.baseline


class Result:
    __slots__ = ("changed", "filters", "lossy", "name", "rows", "text")

    def __init__(
        self,
        text: str,
        name: str,
        changed: bool = False,
        lossy: bool = False,
        filters: Sequence[str] = (),
    ) -> None:
        # What to show: the input itself unless `changed`.
        self.text = text
        # The command without its arguments (`git status`), or the tool's name.
        self.name = name
        self.changed = changed
        # Something was cut or folded.
        self.lossy = lossy
        self.filters = filters
        # For the history, once this is what the reader gets.
        self.rows: list[HistoryRow] = []
