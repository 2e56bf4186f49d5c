"""What the hooks remember about one conversation or one subagent."""

from __future__ import annotations

import os
import time

from cavefilter.base import fastjson, places
from cavefilter.base.files import Lock, decode, digest, encode, read_bytes, write_atomically

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.base.fastjson import Json
    from cavefilter.model.agent import Event

VERSION = 1
# Longer than a hook may run, and shorter than the time between two compactions.
_DUPLICATE_SECONDS = 15


class Session:
    """`with session as state:` locks the state, and saves it afterwards. Raises OSError."""

    def __init__(self, session_id: str, agent_id: str = "") -> None:
        name = digest(encode(f"{session_id}\0{agent_id}"), 12)
        self._path = os.path.join(places.data_dir(), "sessions", f"{name}.prose")
        self._lock = Lock(f"{self._path}.lock")
        self._state: Json = {}

    def exists(self) -> bool:
        return os.path.exists(self._path)

    def read(self) -> Json:
        stored = read_bytes(self._path)
        try:
            state = fastjson.loads(decode(stored)) if stored else None
        except ValueError:
            state = None
        return state if isinstance(state, dict) and state.get("v") == VERSION else {"v": VERSION}

    def __enter__(self) -> Json:
        self._lock.__enter__()
        self._state = self.read()
        return self._state

    def __exit__(self, *exception: object) -> None:
        try:
            write_atomically(self._path, encode(fastjson.dumps(self._state)))
        finally:
            self._lock.__exit__()


def is_twin(event: Event, state: Json) -> bool:
    """Whether `event` is a duplicate of the one just handled. If not, note it in `state`.

    Each event arrives twice for a user who has both the plugin and the hooks of `init`.
    """
    key = digest(encode(fastjson.dumps([event.kind, event.turn, event.text])))
    now = int(time.time())
    if state.get("event") == key and abs(now - state.get("time", 0)) <= _DUPLICATE_SECONDS:
        return True
    state.update(event=key, time=now)
    return False
