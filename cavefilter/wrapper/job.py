"""One wrapped command, on any system: how long its output is held, and what is printed for it."""

from __future__ import annotations

import os
import stat
import time

from cavefilter import agents
from cavefilter.base.files import decode, encode
from cavefilter.config import Config
from cavefilter.model import ticket
from cavefilter.model.call import Call
from cavefilter.wrapper.streams import Stream

# Shares of the agent's timeout. When that ends, the agent shows only what we have printed so far.
_SHARE_FOR_HOLDING = 0.7
_SHARE_WITH_COMPACTION = 0.85
# If there is also stdout, a stderr of fewer bytes is only a warning or two, and stays raw.
_SHORT_STDERR = 1000
_MOST_IN_MEMORY = 1 << 20

# How long a command must be silent before its last line counts as a question.
_QUIET_SECONDS = 0.4
_QUESTION_WORDS = (b"y/n", b"yes/no", b"press enter", b"press return", b"press any key")
_OPEN_LINE_ENDINGS = (b"?", b":", b">", b"] ", b") ", b"$ ", b"# ", b": ", b"> ", b"? ", b"= ")


class Job:
    """The base of both `Capture` classes, which start the command and fill `streams`."""

    def __init__(self, argv: list[str], config: Config) -> None:
        self.streams: list[Stream] = []
        self.ticket = ticket.parse(os.environ.get(ticket.VARIABLE, ""))
        timeout = (self.ticket and self.ticket.timeout_ms / 1000) or float("inf")
        # These times are on the monotonic clock.
        self.started = self.last_output = time.monotonic()
        hold_seconds = min(config.number("wrapper.hold_seconds"), timeout * _SHARE_FOR_HOLDING)
        self.hold_until = self.started + hold_seconds
        self.compact_until = self.started + timeout * _SHARE_WITH_COMPACTION
        self._config = config
        self._call = _call(argv, self.ticket)
        mode = os.fstat(0).st_mode
        self._can_be_answered = os.isatty(0) or stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)

    def must_release(self) -> bool:
        """Whether to stop holding output: time or space is up, or the command asks a question."""
        now = time.monotonic()
        if now >= self.hold_until or not all(stream.holding for stream in self.streams):
            return True
        return now - self.last_output >= _QUIET_SECONDS and self.awaits_answer()

    def awaits_answer(self) -> bool:
        return self._can_be_answered and any(ends_with_question(s.tail) for s in self.streams)

    def compact(self, status: int) -> dict[Stream, bytes]:
        """Return the compacted output of each stream that compaction changes."""
        self._call.exit_code, self._call.failed = status, bool(status)
        try:
            return self._compact()
        except Exception:  # our failure must not become the command's
            return {}

    def release(self, replacements: dict[Stream, bytes] | None = None) -> None:
        """Print each stream's replacement, or its raw output if it has none."""
        for stream in self.streams:
            stream.release(replacements.get(stream) if replacements else None)

    def exit_status(self, status: int) -> int:
        """Return the command's status, or 1 if it succeeded but its output could not be written."""
        is_lost = any(stream.report_loss() for stream in self.streams)
        return status or int(is_lost)

    def _compact(self) -> dict[Stream, bytes]:
        from cavefilter.engine.core import Engine

        engine = Engine(self._config)
        main = next((each for each in reversed(self.streams) if each.size), self.streams[-1])
        replacements = {}
        for stream in self.streams:
            if not stream.holding or (stream is not main and stream.size < _SHORT_STDERR):
                continue
            if stream.size > _MOST_IN_MEMORY:
                result = engine.compact_file(stream.path(), self._call)
            else:
                result = engine.compact(decode(stream.read_all()), self._call)
            engine.add_to_history(result.rows)
            if result.changed:
                ends_line = result.text.endswith("\n") or not result.text
                replacements[stream] = encode(result.text if ends_line else result.text + "\n")
        return replacements


def _call(argv: list[str], given: ticket.Ticket | None) -> Call:
    call = Call("wrapper", argv=argv, cwd=os.getcwd(), provisional=True)
    if given:
        call.agent = agents.DEFAULT  # only this agent's hook rewrites commands
        call.limits = agents.part(call.agent, "tools").of_ticket(given)
        call.context = given.context
        call.may_cut = given.may_cut
        call.again = given.again
        call.is_ephemeral = given.is_ephemeral
    return call


def ends_with_question(output: bytes) -> bool:
    """Whether the output's last line looks like a prompt, such as "Continue? [y/N]"."""
    first, *coloured = output.lower().split(b"\x1b[")
    text = first + b"".join(part.lstrip(b"0123456789;?")[1:] for part in coloured)
    line = text.rstrip().rpartition(b"\n")[2]
    if line.endswith(b"?") or any(words in line for words in _QUESTION_WORDS):
        return True
    # `pytest -v` leaves `file.py::test[1] ` open while the test runs.
    return text.endswith(_OPEN_LINE_ENDINGS) and b"::" not in line
