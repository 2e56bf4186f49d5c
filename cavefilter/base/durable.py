"""Writes the files that must survive a crash: the user's own, and their backups."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from cavefilter.base.files import digest, open_private, remove, replace, write_all


def replace_file(path: Path, data: bytes, mode: int | None = None) -> None:
    """Without a `mode`, an old file keeps its mode and owner, and a new one is owner-only."""
    if path.is_file() and path.stat().st_nlink > 1:
        return _overwrite(path, data)
    stem = f".cavefilter-{digest(os.fsencode(path.name))}"
    # A killed writer left these. A live one fails for the loss, and damages nothing.
    for stale in path.parent.glob(f"{stem}*.tmp"):
        remove(str(stale))
    temporary = str(path.with_name(f"{stem}-{os.urandom(4).hex()}.tmp"))
    try:
        with open(open_private(temporary, os.O_WRONLY | os.O_EXCL), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            os.chmod(temporary, mode)
        elif path.exists():
            old = path.stat()
            with suppress(PermissionError, AttributeError):  # not the owner, or on Windows
                os.chown(temporary, old.st_uid, old.st_gid)
            shutil.copystat(path, temporary)
            os.utime(temporary)
        replace(temporary, str(path))
    finally:
        remove(temporary)


def _overwrite(path: Path, data: bytes) -> None:
    """Write a hard-linked file in place, since a new file would part it from its other names."""
    with path.open("r+b", buffering=0) as file:

        def fill(content: bytes) -> None:
            file.seek(0)
            write_all(file.fileno(), content)
            file.truncate(len(content))
            os.fsync(file.fileno())

        old = file.readall()
        try:
            fill(data)
        except BaseException:  # on a full disk, the old content still has its blocks
            fill(old)
            raise
