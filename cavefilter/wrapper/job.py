"""One wrapped command: what runs, how long its output may be held, and who will read it."""

from __future__ import annotations

import os
import time

from cavefilter import agents
from cavefilter.base.files import decode, encode
from cavefilter.model import ticket
from cavefilter.model.call import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.config import Config
    from cavefilter.wrapper.streams import Stream

# At its timeout the client shows the output so far, so ours must be out well before.
_SHARE_FOR_HOLDING = 0.7
_SHARE_WITH_COMPACTION = 0.85
# Beside real output, less than this on stderr is a warning or two.
_SHORT_STDERR = 1000
_MOST_IN_MEMORY = 1 << 20
# What the hook wraps only reads, and mostly ends within this time, so it is spared a watchdog.
_QUICK_SECONDS = 0.05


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
        self.unwatched_seconds = _QUICK_SECONDS if self._ticket else 0
        if self._ticket and self._ticket.timeout_ms:
            timeout = self._ticket.timeout_ms / 1000
            self.hold_seconds = min(self.hold_seconds, timeout * _SHARE_FOR_HOLDING)
            self.deadline = time.monotonic() + timeout * _SHARE_WITH_COMPACTION

    def compact(self, streams: list[Stream], status: int) -> dict[Stream, bytes]:
        """What to print instead of the held output, for the streams where that is better."""
        try:
            return self._compact(streams, self._call(status))
        except Exception:  # our failure must not become the command's
            return {}

    def _compact(self, streams: list[Stream], call: Call) -> dict[Stream, bytes]:
        from cavefilter.engine.core import Engine

        engine = Engine(self._config)
        main = next((stream for stream in reversed(streams) if stream.spool.size), streams[-1])
        forms = {}
        for stream in streams:
            spool = stream.spool
            if not stream.holding or (stream is not main and spool.size < _SHORT_STDERR):
                continue
            if spool.size > _MOST_IN_MEMORY:
                result = engine.compact_file(spool.path(), call)
            else:
                result = engine.compact(decode(spool.whole()), call)
            engine.enter(result.rows)
            if result.changed:
                ends_line = result.text.endswith("\n") or not result.text
                forms[stream] = encode(result.text if ends_line else result.text + "\n")
        return forms

    def _call(self, status: int) -> Call:
        call = Call("wrapper", argv=self.argv, exit_code=status, cwd=self._cwd)
        call.provisional = True
        if self._ticket:
            call.agent = agents.DEFAULT  # only this agent's hook rewrites commands
            call.limits = agents.part(call.agent, "limits").of_ticket(self._ticket)
            call.context = self._ticket.context
            call.may_cut = self._ticket.may_cut
            call.again = self._ticket.again
            call.is_ephemeral = self._ticket.is_ephemeral
        return call
