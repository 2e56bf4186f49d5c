"""Where cavefilter's files are, and how a shell reaches cavefilter itself."""

import os
import sys

_SHELL_SAFE = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./-_")
_PROGRAM = "cavefilter.exe" if os.name == "nt" else "cavefilter"


def config_dir() -> str:
    return os.path.join(config_home(), "cavefilter")


def data_dir() -> str:
    """Where this process stores things. Gemini CLI's sandbox on macOS forbids the usual place."""
    return _sandbox_data_dir() if os.environ.get("SANDBOX") == "sandbox-exec" else main_data_dir()


def main_data_dir() -> str:
    """The usual place, for what only the user decides. A sandboxed process can only read it."""
    return os.path.join(data_home(), "cavefilter")


def data_dirs() -> list[str]:
    """Every folder that may hold originals and history, this process's own first."""
    others = filter(os.path.isdir, (main_data_dir(), _sandbox_data_dir()))
    return list(dict.fromkeys([data_dir(), *others]))


def _sandbox_data_dir() -> str:
    return os.path.join(os.path.expanduser("~"), ".cache", "cavefilter", "sandbox")


def launcher() -> str:
    """The script that hooks start. `init` writes it."""
    return os.path.join(main_data_dir(), "bin", "cavefilter")


def config_home() -> str:
    return _xdg("XDG_CONFIG_HOME", ".config")


def data_home() -> str:
    return _xdg("XDG_DATA_HOME", ".local", "share")


def _xdg(variable: str, *default: str) -> str:
    chosen = os.environ.get(variable, "")
    return chosen if os.path.isabs(chosen) else os.path.join(os.path.expanduser("~"), *default)


def project_of(folder: str) -> str:
    """The root of the project that `folder` is in, for every command and hook.

    It is that of the git checkout, or else the nearest folder with a `.cavefilter`, or else
    `folder` itself. The home folder is not the project of everything below it.
    """
    for mark in (".git", ".cavefilter"):
        root = _nearest_with(mark, folder)
        if root and (root == folder or not _is_home(root)):
            return root
    return folder


def checkout_of(folder: str) -> str:
    """The nearest folder at or above `folder` that holds `.git`, or else `folder` itself."""
    return _nearest_with(".git", folder) or folder


def up_to_checkout(folder: str) -> list[str]:
    """`folder` and those above it, as far as the root of its checkout."""
    folders, root = [folder], checkout_of(folder)
    while folders[-1] != root:
        folders.append(os.path.dirname(folders[-1]))
    return folders


def _nearest_with(name: str, folder: str) -> str:
    while folder and not os.path.lexists(os.path.join(folder, name)):
        parent = os.path.dirname(folder)
        folder = "" if parent == folder else parent
    return folder


def _is_home(folder: str) -> bool:
    try:
        return os.path.samefile(folder, os.path.expanduser("~"))
    except OSError:
        return False


def quote(word: str) -> str:
    """`word` as one POSIX shell word, quoted only where it must be. shlex would load `re`."""
    if word and _SHELL_SAFE.issuperset(word):
        return word
    return "'" + word.replace("'", "'\\''") + "'"


def own_command() -> str:
    """Shell text that starts this installation from any folder, whatever PATH holds."""
    started_as = os.path.abspath(sys.argv[0]) if sys.argv else ""
    beside_python = os.path.dirname(sys.executable)
    folders = [beside_python]
    if os.path.basename(started_as) in ("cavefilter", _PROGRAM):
        folders.insert(0, os.path.dirname(started_as))
    if os.name == "nt":
        folders.append(os.path.join(beside_python, "Scripts"))
    for folder in filter(_has_program, folders):
        return _in_full(folder)
    return f"{_command_word(sys.executable)} -m cavefilter"


def marker_command() -> str:
    """The same for markers, where the bare name is preferred because it costs fewer tokens."""
    return "cavefilter" if _is_on_path() else own_command()


def hooks_marker_command() -> str:
    """What `marker_command` is in a hook, and so what a rule that allows `recall` has to name."""
    if os.name == "nt" or _is_on_path():
        return marker_command()
    return _in_full(os.path.dirname(launcher()))


def _is_on_path() -> bool:
    folders = filter(os.path.isabs, os.environ.get("PATH", "").split(os.pathsep))
    return any(map(_has_program, folders))


def _in_full(folder: str) -> str:
    """Only the folder is quoted, so that a marker still reads `cavefilter recall ID`."""
    return f"{_command_word(folder)}/cavefilter"


def _command_word(path: str) -> str:
    return windows_command_word(path) if os.name == "nt" else quote(path)


def windows_command_word(path: str) -> str:
    """A path that both Git Bash and PowerShell can run: `C:\\a b\\c` gives `C:/'a b/c'`.

    PowerShell takes a word that opens with a quote for a string, so the drive stays outside.
    """
    path = path.replace("\\", "/")
    if _SHELL_SAFE.issuperset(path) and "," not in path:
        return path
    return path[:3] + "'" + path[3:].replace("'", "'\"'\"'") + "'"


def _has_program(folder: str) -> bool:
    path = os.path.join(folder, _PROGRAM)
    return os.access(path, os.X_OK) and os.path.isfile(path)
