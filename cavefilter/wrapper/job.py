"""One wrapped command: what runs, how long its output may be held, and who will read it."""

from __future__ import annotations

import os
import time

from cavefilter import agents
from cavefilter.model import ticket
from cavefilter.model.call import Call
from cavefilter.wrapper import streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.config import Config

# At its timeout the client shows the output so far, so ours must be out well before.
_SHARE_FOR_HOLDING = 0.7
_SHARE_WITH_COMPACTION = 0.85


class Job:
    def __init__(self, argv: list[str], environment: dict[str, str], config: Config) -> None:
        self.argv = argv
        self.environment = environment
        self.hold_seconds = config.number("wrapper.hold_seconds")
        # On the monotonic clock: when compaction must give way to the raw output.
        self.deadline = float("inf")
        self._config = config
        self._cwd = os.getcwd()
        self._ticket = ticket.parse(os.environ.get(ticket.VARIABLE, ""))
        if self._ticket and self._ticket.timeout_ms:
            timeout = self._ticket.timeout_ms / 1000
            self.hold_seconds = min(self.hold_seconds, timeout * _SHARE_FOR_HOLDING)
            self.deadline = time.monotonic() + timeout * _SHARE_WITH_COMPACTION

    def compact(self, held: list[streams.Stream], status: int) -> dict[streams.Stream, bytes]:
        try:
            return streams.compact_forms(held, self._call(status), self._config)
        except Exception:  # our failure must not become the command's
            return {}

    def _call(self, status: int) -> Call:
        call = Call("wrapper", argv=self.argv, exit_code=status, cwd=self._cwd)
        call.provisional = call.is_counted = True
        if self._ticket:
            call.agent = agents.DEFAULT  # only this agent's hook rewrites commands
            call.limits = agents.part(call.agent, "limits").of_ticket(self._ticket)
            call.context = self._ticket.context
            call.may_cut = self._ticket.may_cut
            call.again = self._ticket.again
        return call
