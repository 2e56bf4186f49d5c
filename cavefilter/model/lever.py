"""A client's settings that lower the bill, in terms that fit any agent.

A lever is one such setting that `tune` can simulate and set, and a preset combines several.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from cavefilter.model.setup import Setting

# Lower windows lose money: compactions then cost more than the context that they drop.
WINDOWS = {"window-300k": 300_000, "window-200k": 200_000}
CACHE_TTL = "cache-ttl"
LEVERS = (*WINDOWS, CACHE_TTL)


class Preset(NamedTuple):
    window: int
    # Whether a compaction that is due waits for the user's next message.
    waits: bool


PRESETS = {"cautious": Preset(300_000, False), "thrifty": Preset(200_000, True)}


class Configured(NamedTuple):
    """What the user has told the client. Zero stands for nothing."""

    window: int = 0
    # The key or variable that sets the window, and where: "autoCompactWindow in /a/settings.json".
    window_origin: str = ""
    # Whether that wins over the key that `tune` would write.
    is_window_fixed: bool = False
    cache_seconds: int = 0


class IdleCompaction(NamedTuple):
    """The client may compact by itself from this size on, after this long a pause."""

    tokens: int
    seconds: int


class Levers(Protocol):
    """An agent's `levers` module."""

    DEFAULT_WINDOW: int
    LARGEST_WINDOW: int
    # The client compacts this many tokens short of its window.
    WINDOW_MARGIN: int
    IDLE_COMPACTION: IdleCompaction

    def window(self, tokens: int) -> Setting: ...

    def cache_lifetime(self, seconds: int) -> Setting: ...

    def configured(self, project: str) -> Configured:
        """What holds in this project, or with "" wherever a project sets nothing of its own."""

    def overrides(self, path: str, settings: Sequence[Setting]) -> Iterator[str]:
        """Say what keeps `settings`, written to `path`, from having their effect in this folder."""
