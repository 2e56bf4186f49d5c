"""Two facts about a conversation, each an empty file: what the user was told, and if we are off."""

from __future__ import annotations

import os

from cavefilter.base.files import append, digest, encode, open_private, remove


def is_new(root: str, session: str, subject: str) -> bool:
    """True once for each subject, also among parallel hooks. With no store, never: no nagging."""
    try:
        os.close(open_private(_path(root, "told", f"{session} {subject}"), os.O_WRONLY | os.O_EXCL))
    except OSError:
        return False
    return True


def is_off(root: str, session: str) -> bool:
    """Asking keeps the answer from expiring."""
    try:
        os.utime(_path(root, "off", session))
    except OSError:
        return False
    return True


def switch(root: str, session: str, is_on: bool) -> None:
    """Raises OSError."""
    if is_on:
        remove(_path(root, "off", session))
    else:
        append(_path(root, "off", session), b"")


def _path(root: str, kind: str, name: str) -> str:
    return os.path.join(root, "sessions", f"{kind}-{digest(encode(name))}")
