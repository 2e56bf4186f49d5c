"""Separates what a tool printed from the words that the client put around it."""

import re

REMINDER = "<system-reminder>"
# The client's remarks amid an output.
NOTICE = re.compile(
    r"(?m)^(?:\.\.\. \[[0-9]+ (?:characters|lines) truncated\] \.\.\."
    r"|Command (?:timed out|did not complete|running in background|was manually) .*"
    r"|\[Request interrupted .*|\(Results are truncated.*|</?error>.*)$"
)

_GAP = re.compile(r"\n+\.\.\. \[[0-9]+ (?:characters|lines) truncated\] \.\.\.\n*")
_REMINDER_END = "</system-reminder>"
_STATUS = re.compile(r"Exit code:? (-?[0-9]{1,10})\n")
_TRAILER = re.compile(rf"(?m)^(?:{REMINDER}|Shell cwd was reset to )")
# These results are the client's own account, with at most a sample of the output.
_NOT_OUTPUT = ("<persisted-output>", "<tool_use_error>")
_UNFINISHED = re.compile(
    r"\ACommand (?:running in background|did not)|(?m:^)\[Request interrupted "
)


def output_in(text: str) -> tuple[int, int, int | None]:
    """Where the output starts and ends, and the exit code."""
    start = 0
    while text.startswith(REMINDER, start) and (closing := text.find(_REMINDER_END, start)) > 0:
        start = closing + len(_REMINDER_END)
        while text.startswith("\n", start):
            start += 1
    if status := _STATUS.match(text, start):
        start = status.end()
    trailer = _TRAILER.search(text, start)
    end = start + len(text[start : trailer.start()].rstrip("\n")) if trailer else len(text)
    if text.startswith(_NOT_OUTPUT, start):
        end = start
    return start, end, int(status[1]) if status else None


def parts_of_truncated(output: str) -> list[str]:
    """`"a\\n\\n... [9 characters truncated] ...\\n\\nz"` gives what is left of `a` and of `z`."""
    return _GAP.split(output)


def is_finished(text: str) -> bool:
    return not _UNFINISHED.search(text)
