"""Tells whether an agent runs this process, and whether its model reads what we print."""

import os
import stat

# Codex, Gemini, Copilot and opencode each set one of these for the commands that they run.
_AGENT_VARIABLES = ("CODEX_THREAD_ID", "GEMINI_CLI", "COPILOT_AGENT_SESSION_ID", "OPENCODE_PID")


def is_under_agent() -> bool:
    """Whether an agent's command started this process, at any depth."""
    if any(os.environ.get(name) for name in _AGENT_VARIABLES):
        return True
    # An editor's own terminal can have this variable too. Claude Code gives commands no terminal.
    return os.environ.get("CLAUDECODE") == "1" and not (os.isatty(1) and os.isatty(2))


def is_the_commands() -> bool:
    """Whether our stdout is that of the whole command, which agents start as a new session."""
    try:
        own, leader = os.fstat(1), os.getsid(0)
    except (AttributeError, OSError):  # Windows has no sessions
        return False
    if stat.S_ISREG(own.st_mode):
        return False
    if leader == os.getpid():  # a shell execs a command that stands alone
        return True
    try:
        return os.path.samestat(own, os.stat(f"/proc/{leader}/fd/1"))
    except OSError:  # macOS has no /proc, but a shell's `|` makes neither sockets nor terminals
        return not stat.S_ISFIFO(own.st_mode)
