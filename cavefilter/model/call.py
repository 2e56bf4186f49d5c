"""What the engine is told about an output, and what it gives back."""

from __future__ import annotations

import os
import time

from cavefilter.base.record import record
from cavefilter.model.limits import Limits
from cavefilter.model.tool import SHELL, Tool, ToolOutput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

# Set in a conversation of which the agent keeps no record. It makes every call ephemeral.
EPHEMERAL = "CAVEFILTER_EPHEMERAL"


@record
class Call:
    """The circumstances of one output: what printed it, who reads it and what may be changed."""

    # For the history: how the output reached us ("mod", "hook", "wrapper", "pipe", "proxy" or
    # "replay"), and from which agent.
    door: str
    agent: str = ""
    # As in `Tool`.
    kind: str = SHELL
    label: str = SHELL
    # Shell text, or else the argv that the wrapper ran. Both may be empty.
    command: str = ""
    is_powershell: bool = False
    argv: Sequence[str] = ()
    exit_code: int | None = None
    failed: bool = False
    cwd: str = ""
    # From `context_key`. With none, nothing is folded and there are no deltas.
    context: str | None = None
    # As given to `note_request`; with none, this is the context's latest call.
    call_id: str = ""
    # A path that exists for as long as the conversation can be resumed. So do its originals.
    transcript: str = ""
    # The agent keeps no record of the conversation, so we must store no readable text either.
    is_ephemeral: bool = False
    # The agent's size limits, if it has yet to apply them. Savings are measured after them.
    limits: Limits | None = None
    # False where the reader cannot run `cavefilter recall`.
    may_cut: bool = True
    # False where the model may lose an earlier result without our knowing.
    may_fold: bool = True
    # Whether a note may suggest `cavefilter CMD --no-compact`. Some agents would ask permission.
    may_rerun: bool = True
    # The same request came straight before, and its result was cut or folded.
    again: bool = False
    # The agent has yet to deliver the result. `Engine.handle_result` later learns what it showed.
    provisional: bool = False
    # The caller can replace a Read's exact text, and not merely its window of lines.
    sets_read_text: bool = False
    # With `sets_read_text`: a long Read keeps only some of its line numbers.
    thins_numbers: bool = False
    # For `replay`: the time of a call in the past.
    when: float | None = None

    def __post_init__(self) -> None:
        self.failed = self.failed or bool(self.exit_code)
        self.time = time.time() if self.when is None else self.when

    @property
    def conversation(self) -> str:
        """The part of the context's key that all contexts of one conversation share."""
        return (self.context or "").partition("-")[0]

    @property
    def encrypted_for(self) -> str:
        """The conversation for which an original must be encrypted, or "" to store it plainly."""
        is_ephemeral = self.is_ephemeral or os.environ.get(EPHEMERAL)
        return (self.conversation or "unknown") if is_ephemeral else ""

    @property
    def is_remembered(self) -> bool:
        """Whether the result joins its context's memory, which holds paths and tests' names."""
        return bool(self.context and self.may_fold and not self.encrypted_for)

    @classmethod
    def piped(cls, command: str | Sequence[str], exit_code: int | None, may_cut: bool) -> Call:
        """Return the call for text from `cavefilter pipe` or `cavefilter.api`."""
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


@record
class HistoryRow:
    """One row for the history, before its texts are counted. `History.add` describes the kinds."""

    kind: str
    call: Call
    name: str
    # What the model would have been shown without us, and what it is shown.
    baseline: str
    shown: str
    filters: Sequence[str] = ()
    # For a Read with fewer line numbers: its final text. `shown` then has all the numbers.
    thinned: str = ""
    # The id of a stored original that equals `baseline`.
    original: str = ""

    @property
    def is_unchanged(self) -> bool:
        return self.shown == self.baseline


@record
class Result:
    # What to show: the input itself unless `changed`.
    text: str
    # The command without its arguments (`git status`), or the tool's name.
    name: str
    changed: bool = False
    # Something was cut or folded.
    lossy: bool = False
    filters: Sequence[str] = ()
    # For the history, once this is what the reader gets.
    rows: Sequence[HistoryRow] = ()
