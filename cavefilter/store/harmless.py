"""The other hooks that the user has declared harmless, for every agent."""

from __future__ import annotations

import os

from cavefilter.base import places
from cavefilter.base.files import decode, encode, read_bytes, write_atomically

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from cavefilter.model.agent import OtherHook

_HEADER = "# cavefilter harmless hooks, format 1. Each line is an id, then a note."


def path() -> str:
    return os.path.join(places.config_dir(), "harmless-hooks")


def load() -> dict[str, str]:
    """Return the note for each hook's id."""
    lines = decode(read_bytes(path())).removeprefix("\ufeff").split("\n")
    pairs = (line.strip().partition(" ") for line in lines)
    return {key: note for key, _, note in pairs if key and key[0] != "#"}


def save(declared: dict[str, str]) -> None:
    """Write the note for each hook's id. Raises OSError."""
    lines = [_HEADER, *(f"{key} {' '.join(note.split())}" for key, note in declared.items())]
    write_atomically(os.path.realpath(path()), encode("\n".join(lines) + "\n"))


def marked(hooks: Iterable[OtherHook]) -> list[OtherHook]:
    """Set `is_harmless` on each of `hooks`, and return them."""
    found = list(hooks)
    declared = load() if found else {}
    for hook in found:
        hook.is_harmless = hook.id in declared
    return found
