"""What the system tells about the agent above us: its arguments, and where our output goes."""

import os
import stat
import sys

from cavefilter.base.files import decode, read_bytes

# Codex, Gemini, Copilot and opencode each set one of these for the commands that they run.
_AGENT_VARIABLES = ("CODEX_THREAD_ID", "GEMINI_CLI", "COPILOT_AGENT_SESSION_ID", "OPENCODE_PID")
_SHELLS = ("sh", "bash", "dash", "zsh", "fish", "ksh", "pwsh", "powershell", "cmd")
_MOST_ANCESTORS = 8
# From macOS's sys/sysctl.h and sys/proc_info.h.
_CTL_KERN, _KERN_PROCARGS2, _PROC_PIDT_SHORTBSDINFO = 1, 49, 13


def is_under_agent() -> bool:
    """Whether an agent's command started this process, at any depth."""
    if any(os.environ.get(name) for name in _AGENT_VARIABLES):
        return True
    # An editor's own terminal can have this variable too. Claude Code gives commands no terminal.
    return os.environ.get("CLAUDECODE") == "1" and not (os.isatty(1) and os.isatty(2))


def prints_to_model(variable: str) -> bool:
    """Whether the agent that sets `variable` shows its model what we print.

    It does if our stdout is that of the whole command, which agents start as a new session.
    """
    if not os.environ.get(variable):
        return False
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


def agent_arguments() -> list[str] | None:
    """The arguments of our nearest ancestor that is no shell, or None if they cannot be read."""
    pid = os.getppid()
    for _ in range(_MOST_ANCESTORS):
        if not pid:
            return []
        pid, arguments = describe(pid)
        if not arguments or not _only_started_us(arguments):
            return arguments or None
    return []


def agent_flags() -> dict[str, list[str]]:
    """Each flag with the words up to the next: `--a=1 2 -b3` gives `{--a: [1, 2], -b: [3]}`."""
    flags: dict[str, list[str]] = {}
    values: list[str] = []
    for word in agent_arguments() or ():
        if word.startswith("-"):
            name, _, word = word.partition("=") if word[1:2] == "-" else (word[:2], "", word[2:])
            values = flags.setdefault(name, [])
        if word:
            values.append(word.removeprefix("="))
    return flags


def flag_values(*names: str) -> list[str]:
    flags = agent_flags()
    return [value for name in names for value in flags.get(name, ())]


def _only_started_us(arguments: list[str]) -> bool:
    """Windows has no exec, so `cavefilter.exe` and a virtual environment's Python stay too."""
    name = os.path.basename(arguments[0]).lower().lstrip("-").removesuffix(".exe")
    return name in _SHELLS or (os.name == "nt" and arguments[-2:] == sys.argv[-2:])


def describe(pid: int) -> tuple[int, list[str]]:
    """A process's parent and its arguments. There are none if they cannot be read."""
    try:
        if sys.platform == "win32":
            return _on_windows(pid)
        if sys.platform == "darwin":
            return _on_macos(pid)
        fields = read_bytes(f"/proc/{pid}/stat").rpartition(b")")[2].split()
        return int(fields[1]), decode(read_bytes(f"/proc/{pid}/cmdline")).split("\0")[:-1]
    except Exception:  # the process has ended or is not ours, or a library is missing
        return 0, []


def _on_windows(pid: int) -> tuple[int, list[str]]:
    import psutil

    process = psutil.Process(pid)
    return process.ppid(), process.cmdline()


def _on_macos(pid: int) -> tuple[int, list[str]]:
    """`ps` would not tell where an argument ends, and psutil is slow to import."""
    import ctypes

    system = ctypes.CDLL(None)
    name = (ctypes.c_int * 3)(_CTL_KERN, _KERN_PROCARGS2, pid)
    size = ctypes.c_size_t(os.sysconf("SC_ARG_MAX"))
    buffer = ctypes.create_string_buffer(size.value)
    if system.sysctl(name, 3, buffer, ctypes.byref(size), None, ctypes.c_size_t(0)):
        return 0, []
    info = (ctypes.c_uint32 * 16)()  # it opens with the process and its parent
    system.proc_pidinfo(pid, _PROC_PIDT_SHORTBSDINFO, ctypes.c_uint64(0), info, ctypes.sizeof(info))
    # An unknown parent is not "none": asking about it must fail.
    return info[1] or -1, in_procargs(ctypes.string_at(buffer, size.value))


def in_procargs(data: bytes) -> list[str]:
    """macOS lays out the count, the program's path, padding, the arguments, and the environment.

    `\\2\\0\\0\\0/bin/ls\\0\\0ls\\0a b\\0HOME=/\\0` gives `["ls", "a b"]`.
    """
    count = int.from_bytes(data[:4], sys.byteorder)
    strings = data[4:].partition(b"\0")[2].lstrip(b"\0").split(b"\0")
    return [decode(string) for string in strings[:count]] if count < len(strings) else []
