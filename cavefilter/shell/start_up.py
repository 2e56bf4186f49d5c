"""What a shell's start-up files would load, read without running them."""

from __future__ import annotations

import os

from cavefilter.base.files import decode, read_bytes
from cavefilter.shell.lexer import UNKNOWN_SYNTAX, lex

_FILES = {
    "bash": (".bashrc", ".bash_profile", ".bash_login", ".profile"),
    "zsh": (".zshenv", ".zprofile", ".zshrc", ".zlogin"),
}
_INCLUDES = (".", "source")
_LOADERS = frozenset({*_INCLUDES, "eval", "autoload"})
# The client's shell is not interactive, so it reads no further than these. Blanks are left out.
_INTERACTIVE_ONLY = (
    "case$-in*i*);;*)return;;esac",
    '[-z"$PS1"]&&return',
    "[[$-!=*i*]]&&return",
)
_MOST_FILES = 40


class Scripts:
    """The texts of scripts and of all that they source. `is_complete` is false if more may load."""

    def __init__(self, paths: list[str]) -> None:
        self.texts: list[str] = []
        self.is_complete = True
        self._paths = list(paths)
        for path in self._paths:  # the list grows
            self.texts.append(_until_interactive(read(path)))
            self._follow(self.texts[-1])

    def _follow(self, text: str) -> None:
        if not any(name in text for name in _LOADERS):
            return
        script = lex(text)
        self.is_complete &= script.obstacle != UNKNOWN_SYNTAX
        for part in script.parts:
            argv = part.argv[part.argv[0] in ("builtin", "command") :]
            if not argv or argv[0] not in _LOADERS:
                continue
            path = _absolute(argv[1]) if argv[0] in _INCLUDES and argv[1:] else ""
            if not path or len(self._paths) >= _MOST_FILES:
                self.is_complete = False
            elif path not in self._paths:
                self._paths.append(path)


def user_files(shell: str) -> list[str]:
    """Return the paths of the user's start-up files for `shell`, or else for bash and zsh."""
    name = os.path.basename(shell)
    home = os.path.expanduser("~")
    folders = {"bash": home, "zsh": os.environ.get("ZDOTDIR") or home}
    shells = [name] if name in _FILES else _FILES
    return [os.path.join(folders[each], file) for each in shells for file in _FILES[each]]


def _absolute(word: str) -> str:
    """The file that `word` names, or "" if only the shell could tell."""
    first, slash, rest = word.partition("/")
    if first not in ("", "~", "$HOME", "${HOME}") or any(sign in rest for sign in "$`*?[{"):
        return ""
    return (os.path.expanduser("~") if first else "") + slash + rest


def _until_interactive(text: str) -> str:
    """Return the part of a script before a check that ends it in a non-interactive shell."""
    lines = text.split("\n")
    for index, line in enumerate(lines):
        squeezed = "".join(" ".join(lines[index : index + 4]).split())
        is_guard = line.startswith(("case", "[")) and squeezed.startswith(_INTERACTIVE_ONLY)
        if is_guard and _is_top_level(before := "\n".join(lines[:index])):
            return before
    return text


def _is_top_level(before: str) -> bool:
    words = before.replace(";", " ").split()
    pairs = (("if", "fi"), ("case", "esac"), ("do", "done"))
    closed = all(words.count(opener) == words.count(closer) for opener, closer in pairs)
    return closed and before.count("{") == before.count("}")


def read(path: str) -> str:
    """Return a script's text without its comment lines."""
    lines = decode(read_bytes(path)).split("\n") if os.path.isfile(path) else []
    return "\n".join(line for line in lines if not line.lstrip().startswith("#"))
