"""Whether a name is an alias or a function in the client's shell. A prefix would bypass those."""

from __future__ import annotations

import os

from cavefilter import places
from cavefilter.hook import launch, settings_files
from cavefilter.store.files import decode, read_bytes

_USER_FILES = (".bashrc", ".bash_aliases", ".bash_profile", ".bash_login", ".profile")
_USER_ZSH_FILES = (".zshenv", ".zprofile", ".zshrc", ".zlogin")
_SYSTEM_FILES = ("profile", "bashrc", "bash.bashrc", "zshrc", "zprofile", "zsh/zshrc")
_SYSTEM_FOLDER = "/etc"
_LOADERS = frozenset({".", "source", "eval", "autoload"})
_MOST_SNAPSHOTS = 8


class Shell:
    """The scripts that set up the client's shell.

    The client keeps a snapshot of the user's aliases and functions, but only writes it for its
    first Bash call. Until then the start-up files have to do.
    """

    def __init__(self, session_id: str) -> None:
        pid = launch.client_pid()
        snapshots = _snapshots(pid)
        session = _session_scripts(session_id)
        start_up = [] if snapshots else _user_scripts()
        self._scripts = [*snapshots, *session, *start_up, *([] if snapshots else _system_scripts())]
        # Without a client nothing is about to run, and the answer is for a session under way.
        self.is_known = pid is None or not any(map(_loads_more, [*session, *start_up]))

    def shadows(self, name: str) -> bool:
        exported = f"BASH_FUNC_{name}%%" in os.environ
        return exported or any(_defines(script, name) for script in self._scripts)


def _snapshots(pid: int | None) -> list[str]:
    """Nothing ties a snapshot to its client, so all count that are younger than the client."""
    started = 0.0
    if pid is not None:
        try:
            session = settings_files.read(f"{places.claude_dir()}/sessions/{pid}.json")
            started = session["startedAt"] / 1000
        except (settings_files.UnreadableError, KeyError, TypeError):
            return []
    dated = []
    for path in _paths_in(os.path.join(places.claude_dir(), "shell-snapshots")):
        try:
            dated.append((os.stat(path).st_mtime, path))
        except OSError:  # its client has just ended
            continue
    paths = [path for written, path in sorted(dated) if written >= started]
    scripts = [_read(path) for path in paths[-_MOST_SNAPSHOTS:]]
    # PATH comes last, so a snapshot without it is still being written.
    return [script for script in scripts if "\nexport PATH=" in script]


def _session_scripts(session_id: str) -> list[str]:
    """What is run before every command, after the snapshot."""
    paths = [os.environ.get(name, "") for name in ("CLAUDE_ENV_FILE", "BASH_ENV")]
    if session_id:
        paths += _paths_in(os.path.join(places.claude_dir(), "session-env", session_id))
    return [_read(path) for path in paths if path]


def _user_scripts() -> list[str]:
    home = os.path.expanduser("~")
    paths = [os.path.join(home, name) for name in _USER_FILES]
    paths += [os.path.join(os.environ.get("ZDOTDIR") or home, name) for name in _USER_ZSH_FILES]
    return [_without_comments(_read(path)) for path in paths]


def _system_scripts() -> list[str]:
    paths = [os.path.join(_SYSTEM_FOLDER, name) for name in _SYSTEM_FILES]
    paths += _paths_in(os.path.join(_SYSTEM_FOLDER, "profile.d"))
    return [_without_comments(_read(path)) for path in paths]


def _defines(script: str, name: str) -> bool:
    for ending in ("=", "'=", " ()", "()"):
        at = 0
        while (at := script.find(name + ending, at) + 1) > 0:
            before = script[script.rfind("\n", 0, at) + 1 : at - 1]
            is_whole_name = before[-1:] in ("", " ", "\t", "'", '"', ";")
            if is_whole_name and ("=" not in ending or "alias" in before):
                return True
    return any(f"function {name}{after}" in script for after in (" ", "\n", "{"))


def _loads_more(script: str) -> bool:
    return not _LOADERS.isdisjoint(script.replace(";", " ").replace("\\", " ").split())


def _without_comments(script: str) -> str:
    return "\n".join(line for line in script.split("\n") if not line.lstrip().startswith("#"))


def _paths_in(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    except (OSError, ValueError):
        return []


def _read(path: str) -> str:
    return decode(read_bytes(path)) if os.path.isfile(path) else ""
