"""Writes and removes whole files of ours.

Each carries a checksum of itself. That tells our untouched files from ones that the user has
edited, and both from files that were never ours.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from cavefilter.base.durable import replace_file
from cavefilter.base.files import decode, digest, encode
from cavefilter.model.setup import STAMP, OwnFile
from cavefilter.store import tuned

_STAMP_LINE = re.compile(rf"^.*?{STAMP}(\w*).*\n?", re.M)


def state(path: Path) -> Literal["missing", "installed", "edited", "not ours"]:
    if not os.path.lexists(path):
        return "missing"
    text = _read(path) if path.is_file() else ""
    stamp = _STAMP_LINE.search(text)
    if not stamp:
        return "not ours"
    return "installed" if _checksum(text) == stamp[1] else "edited"


def is_current(file: OwnFile) -> bool:
    return file.path.is_file() and _read(file.path) == _stamped(file)


def write(file: OwnFile, dry_run: bool, force: bool = False) -> Iterator[str]:
    """With `force`, an edited file is saved and replaced."""
    path, found = file.path, state(file.path)
    if found == "not ours":
        yield f"Left {path} alone: cavefilter did not write it."
    elif found == "edited" and not force:
        yield f"Left {path} alone: you have edited it."
    elif not is_current(file):
        if found == "edited":
            yield _save(path, dry_run)
        if not dry_run:
            path.resolve().parent.mkdir(parents=True, exist_ok=True)
            replace_file(path.resolve(), encode(_stamped(file)), 0o644)
        yield f"{'Would write' if dry_run else 'Wrote'} {path}"


def remove(path: Path, top: Path, dry_run: bool, leftovers: Iterable[Path] = ()) -> Iterator[str]:
    """An edited file is saved first. Folders below `top` that this empties go too."""
    found = state(path)
    if found == "edited":
        yield _save(path, dry_run)
    if found in ("installed", "edited"):
        if not dry_run:
            for leftover in leftovers:
                shutil.rmtree(leftover, ignore_errors=True)
                leftover.unlink(missing_ok=True)
            path.unlink()
            remove_empty_folders(path, top)
        yield f"{'Would remove' if dry_run else 'Removed'} {path}"


def remove_empty_folders(path: Path, top: Path) -> None:
    with suppress(OSError):
        for folder in path.parents:
            if top in folder.parents and os.path.lexists(folder):
                folder.rmdir()


def _checksum(text: str) -> str:
    return digest(encode(_STAMP_LINE.sub("", text, count=1)))


def _stamped(file: OwnFile) -> str:
    text = file.text or ""
    return text.replace(STAMP, STAMP + _checksum(text), 1)


def _read(path: Path) -> str:
    # Git may have converted the line ends of a project's copy, which is not an edit.
    return decode(path.read_bytes()).replace("\r\n", "\n")


def _save(path: Path, dry_run: bool) -> str:
    content = path.read_bytes()
    copy = Path(tuned.path("edited"), f"{digest(content)}-{path.name}.bak")
    if not dry_run:
        replace_file(copy, content)
    return f"{'Would save' if dry_run else 'Saved'} your edited {path.name} as {copy}"
