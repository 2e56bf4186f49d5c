"""The text of an installed hook: one line that is valid both in `sh` and in PowerShell.

It is the same on every machine, says nothing where cavefilter is missing, and always exits 0,
because some agents deny a call whose hook fails.
"""

from __future__ import annotations

# Holds the entry's version. When it is set, a broken install may exit with an error, as the entry
# then tries the next program.
VARIABLE = "CAVEFILTER_ENTRY"
VERSION = "3"
# How long the agent is told to wait for a hook.
TIMEOUT_SECONDS = 30
# Where pipx, uv and `pip install --user` put the command. A desktop app's PATH may lack the second.
COMMANDS = ("cavefilter", '"$HOME/.local/bin/cavefilter"')
_DATA_FOLDERS = ("${XDG_DATA_HOME:-$HOME/.local/share}", "$HOME/.local/share")
# PowerShell cannot run the launcher on Windows, so it starts the Python that `init` has named.
_NAMED_PYTHON = "& (gc -ea Stop -Encoding UTF8 ~/.local/share/cavefilter/bin/python) -Pm cavefilter"
POWERSHELL_COMMANDS = (_NAMED_PYTHON, "cavefilter")
# To sh, `<#` stands in quotes here. To PowerShell, it opens a comment that hides the part for sh.
_OPENING = "echo \\'' <# '>/dev/null; "


def command(agent: str = "") -> str:
    """Return the entry for `cavefilter hook AGENT`."""
    return for_both(in_sh(programs("cavefilter"), agent), in_powershell(POWERSHELL_COMMANDS, agent))


def programs(script: str) -> list[str]:
    """Return the shell words that may start cavefilter, `script` in the launcher's folder first."""
    return [*(f'"{folder}/cavefilter/bin/{script}"' for folder in _DATA_FOLDERS), *COMMANDS]


def for_both(sh: str, powershell: str) -> str:
    """Join two scripts, each of one line and without `#`, so that each shell runs only its own."""
    return f"{_OPENING}{sh}; exit 0 #> >$null; {powershell}; exit 0"


def in_sh(starts: list[str], agent: str = "") -> str:
    """Return a script that passes on the reply of the first of `starts` that succeeds."""
    return (
        f"export {VARIABLE}={VERSION}; exec 2>/dev/null; for cf in {' '.join(starts)}; do "
        f'cf_reply=$("$cf" {_hook(agent)}) && {{ printf %s "$cf_reply"; exit 0; }}; done; '
        "cat >/dev/null"  # unread input would be a broken pipe for the agent
    )


def in_powershell(starts: tuple[str, ...], agent: str = "") -> str:
    """Return a script that runs the first of `starts` that exists. It suits PowerShell 5.1 too."""
    script = ""
    for start in reversed(starts):
        script = f"try {{ {start} {_hook(agent)} 2>$null }} catch {{{script}}}"
    # Gemini CLI would replace `$env` in its settings, if a variable of that name were set.
    return f"Set-Item env:{VARIABLE} {VERSION}; {script}"


def _hook(agent: str) -> str:
    return f"hook {agent}".rstrip()


def is_current(text: str) -> bool:
    return text.startswith(_OPENING) and "cavefilter" in text


def is_entry(text: str) -> bool:
    """Whether `text` is a hook entry of ours, including version 2, which was for `sh` alone."""
    return is_current(text) or text.startswith(f"export {VARIABLE}=")
