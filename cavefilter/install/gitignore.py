"""Keeps a personal install out of git, with rules in the `.gitignore` beside its hooks."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from cavefilter.base.durable import replace_file
from cavefilter.base.files import decode, encode, read_bytes

_HEADING = "# cavefilter: installed for this checkout alone\n"
_ITSELF = "/.gitignore\n"
_BOM = "\ufeff"


def is_tracked(path: Path, root: Path) -> bool:
    return _git_agrees(root, "ls-files", "--error-unmatch", "--", str(path))


def is_ignored(path: Path, root: Path) -> bool:
    return _git_agrees(root, "check-ignore", "-q", "--", str(path))


def _git_agrees(root: Path, *args: str) -> bool:
    try:
        return not subprocess.run(["git", *args], cwd=root, capture_output=True).returncode
    except OSError:
        return False


def covers(hooks: Path) -> bool:
    """Whether our rules keep this file of hooks out of git."""
    return bool(listed(hooks.parent, [hooks]))


def listed(folder: Path, ours: Sequence[Path]) -> list[Path]:
    """Return those of the files `ours` that our rules in `folder` name."""
    names = _names(folder, ours)
    rules = _rules(decode(read_bytes(str(folder / ".gitignore"))), list(names.values()))
    return [path for path, name in names.items() if f"/{name}" in rules.splitlines()]


def _names(folder: Path, paths: Sequence[Path]) -> dict[Path, str]:
    return {path: path.relative_to(folder).as_posix() for path in paths if folder in path.parents}


def update(folder: Path, ours: Sequence[Path], ignored: Sequence[Path]) -> None:
    """Of the files `ours`, have our rules in `folder` name just those that are `ignored`."""
    names = _names(folder, ours)
    file = Path(os.path.realpath(folder / ".gitignore"))
    old = decode(read_bytes(str(file)))
    rules = _rules(old, list(names.values()))
    rest = old.replace(rules, "", 1) if file.exists() else _ITSELF
    wanted = "".join(f"/{name}\n" for path, name in names.items() if path in ignored)
    if wanted:
        bom = _BOM if rest.startswith(_BOM) else ""
        new = bom + _HEADING + wanted + rest.removeprefix(_BOM)
        if new.replace("\r\n", "\n") != old.replace("\r\n", "\n"):
            replace_file(file, encode(new), None if file.exists() else 0o644)
    elif rules and rest == _ITSELF:
        file.unlink()
    elif rules:
        replace_file(file, encode(rest))


def _rules(text: str, names: list[str]) -> str:
    """Return our heading and the rules under it, as any release has written them."""
    ours = "|".join([r"[\w./]*?cavefilter[\w.*/-]*+", *map(re.escape, names)])
    found = re.search(rf"(?m)(?:^|(?<={_BOM}))# cavefilter: .*\n(?:/(?:{ours})\r?\n)+", text)
    return found[0] if found else ""
