"""Whether a name is an alias or a function in the client's shell. A prefix would bypass those."""

from __future__ import annotations

import os

from cavefilter.agents.claude_code import claude_dir
from cavefilter.agents.claude_code.permissions import settings_files, sources
from cavefilter.base.files import decode, read_bytes

_SYSTEM_FILES = ("profile", "bashrc", "bash.bashrc", "zshrc", "zprofile", "zsh/zshrc")
_SYSTEM_FOLDER = "/etc"
_MOST_SNAPSHOTS = 8


class Shell:
    """The scripts that set up the client's shell.

    The client keeps a snapshot of the user's aliases and functions, but only writes it for its
    first Bash call. Until then the start-up files have to do.
    """

    def __init__(self, session_id: str) -> None:
        pid = sources.client_pid()
        self._scripts = snapshots = _snapshots(pid)
        self.is_known = True
        session = _session_files(session_id)
        if session or not snapshots:
            from cavefilter.shell import start_up

            shell = os.environ.get("CLAUDE_CODE_SHELL") or os.environ.get("SHELL", "")
            loaded = start_up.Scripts(
                [*session, *([] if snapshots else start_up.user_files(shell))]
            )
            system = [] if snapshots else map(start_up.read, _system_files())
            self._scripts = [*snapshots, *loaded.texts, *system]
            # Without a client nothing is about to run, and the answer is for a session under way.
            self.is_known = pid is None or loaded.is_complete

    def redefines(self, name: str) -> bool:
        exported = f"BASH_FUNC_{name}%%" in os.environ
        return exported or any(_defines(script, name) for script in self._scripts)


def _snapshots(pid: int | None) -> list[str]:
    """Nothing ties a snapshot to its client, so all count that are younger than the client."""
    started = 0.0
    if pid is not None:
        try:
            session = settings_files.read(f"{claude_dir()}/sessions/{pid}.json")
            started = session["startedAt"] / 1000
        except (settings_files.UnreadableError, KeyError, TypeError):
            return []
    dated = []
    for path in _paths_in(os.path.join(claude_dir(), "shell-snapshots")):
        try:
            dated.append((os.stat(path).st_mtime, path))
        except OSError:  # its client has just ended
            continue
    paths = [path for written, path in sorted(dated) if written >= started]
    scripts = [decode(read_bytes(path)) for path in paths[-_MOST_SNAPSHOTS:]]
    # PATH comes last, so a snapshot without it is still being written.
    return [script for script in scripts if "\nexport PATH=" in script]


def _session_files(session_id: str) -> list[str]:
    """What is run before every command, after the snapshot."""
    paths = [os.environ.get(name, "") for name in ("CLAUDE_ENV_FILE", "BASH_ENV")]
    if session_id:
        paths += _paths_in(os.path.join(claude_dir(), "session-env", session_id))
    return [path for path in paths if path]


def _system_files() -> list[str]:
    paths = [os.path.join(_SYSTEM_FOLDER, name) for name in _SYSTEM_FILES]
    return paths + _paths_in(os.path.join(_SYSTEM_FOLDER, "profile.d"))


def _defines(script: str, name: str) -> bool:
    for ending in ("=", "'=", " ()", "()"):
        at = 0
        while (at := script.find(name + ending, at) + 1) > 0:
            before = script[script.rfind("\n", 0, at) + 1 : at - 1]
            is_whole_name = before[-1:] in ("", " ", "\t", "'", '"', ";")
            if is_whole_name and ("=" not in ending or "alias" in before):
                return True
    return any(f"function {name}{after}" in script for after in (" ", "\n", "{"))


def _paths_in(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    except (OSError, ValueError):
        return []
