"""The value of CAVEFILTER_CALL: what the hook knows about a call, carried to the wrapper."""

from __future__ import annotations

VARIABLE = "CAVEFILTER_CALL"
_NO_CONTEXT = "none"


class Ticket:
    __slots__ = ("again", "context", "is_ephemeral", "may_cut", "success_chars", "timeout_ms")

    def __init__(
        self,
        context: str | None,
        timeout_ms: int,
        may_cut: bool,
        again: bool,
        success_chars: int | None = None,
        is_ephemeral: bool = False,
    ) -> None:
        self.context = context
        self.timeout_ms = timeout_ms
        self.may_cut = may_cut
        # The agent is repeating a command whose output was just cut.
        self.again = again
        self.is_ephemeral = is_ephemeral
        # How much of a successful command's output the agent shows, if the user has set that.
        self.success_chars = success_chars

    def __str__(self) -> str:
        flags = f"{self.may_cut:d}{self.again:d}{self.is_ephemeral:d}"
        text = f"{self.context or _NO_CONTEXT}.{self.timeout_ms}.{flags}"
        return text if self.success_chars is None else f"{text}.{self.success_chars}"


def parse(text: str) -> Ticket | None:
    """Read a ticket such as "3f9a.120000.100". The result is None if it is malformed."""
    context, timeout, flags, chars, *_ = [*text.split("."), "", "", ""]
    is_key = context.replace("-", "").isalnum()
    if not (text.isascii() and is_key and _is_number(timeout) and flags[1:]):
        return None
    known = None if context == _NO_CONTEXT else context
    success_chars = int(chars) if _is_number(chars) else None
    may_cut, again, is_ephemeral = (flag == "1" for flag in f"{flags}0"[:3])
    return Ticket(known, int(timeout), may_cut, again, success_chars, is_ephemeral)


def _is_number(text: str) -> bool:
    return text.isdigit() and len(text) < 16
