"""Reads what `tune --apply` set from the journal. Hooks do so too, so this imports little."""

from __future__ import annotations

import os

from cavefilter.base import fastjson, places
from cavefilter.base.files import decode, read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from cavefilter.base.fastjson import Json

VERSION = 1
JOURNAL = "journal.json"
# Before the journal, `init` and `tune` each had a record of their own.
OLD_INSTALLS, OLD_TUNED = "installs.json", "tuned.json"


def path(name: str = JOURNAL) -> str:
    return os.path.join(places.data_dir(), "backups", name)


def read(name: str) -> dict[str, Json]:
    """Return a record's entries by settings file. Raises ValueError for an unknown format."""
    if not os.path.lexists(path(name)):
        return {}
    match fastjson.loads(decode(read_bytes(path(name)))):
        case {"version": version, "files": dict(files)} if version == VERSION:
            return files
    raise ValueError("unknown format")


def entries() -> list[Json]:
    """Return what `tune` did to each settings file. A damaged record reads as empty."""
    try:
        parts = [fastjson.at(entry, "parts", "tune") for entry in read(JOURNAL).values()]
        parts += read(OLD_TUNED).values()
    except ValueError:
        return []
    return [
        part
        for part in fastjson.objects(parts)
        if isinstance(part.get("project"), str) and isinstance(part.get("applied"), int | float)
    ]


def covering(folder: str, among: Iterable[Json]) -> Json | None:
    """Return the entry of the nearest project around `folder`, or else the user's own entry."""
    inside = os.path.join(os.path.realpath(folder), "") if folder else ""
    found = [each for each in among if inside.startswith(os.path.join(each["project"], ""))]
    return max(found, key=lambda each: (len(each["project"]), each["applied"]), default=None)


def waits_between_tasks(folder: str, configured: bool) -> bool:
    """Whether a compaction in this folder waits for the user's next message.

    `configured` is `compaction.between_tasks`. A window that `tune` set for a project overrides it.
    """
    entry = covering(folder, (each for each in entries() if each.get("waits") is not None))
    return entry["waits"] is True if entry else configured
