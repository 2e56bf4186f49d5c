"""When each way in last really ran under an agent, for `doctor`.

A file in `ran/` is one line of tab-separated fields: the format's version, the client's version,
and what keeps results from being compacted, if anything. Its time is that of the run.
"""

from __future__ import annotations

import os

from cavefilter.base.files import decode, encode, read_bytes, write_atomically

MOD, HOOK = "mod", "hook"
_VERSION = "1"


class LastRun:
    __slots__ = ("client_version", "obstacle", "time")

    def __init__(self, time: float, client_version: str, obstacle: str) -> None:
        self.time = time
        # Empty if the client does not say.
        self.client_version = client_version
        self.obstacle = obstacle


def save(root: str, agent: str, way: str, client_version: str, obstacle: str = "") -> None:
    fields = (" ".join(field.split()) for field in (_VERSION, client_version, obstacle))
    try:
        write_atomically(_path(root, agent, way), encode("\t".join(fields)))
    except OSError:  # `doctor` reports a data folder that cannot be written
        pass


def load(root: str, agent: str, way: str) -> LastRun | None:
    path = _path(root, agent, way)
    fields = decode(read_bytes(path)).split("\t")
    if len(fields) != 3 or fields[0] != _VERSION:
        return None
    return LastRun(os.path.getmtime(path), fields[1], fields[2])


def _path(root: str, agent: str, way: str) -> str:
    return os.path.join(root, "ran", f"{agent}-{way}")
