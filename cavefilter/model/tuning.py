"""What `tune` needs to know of an agent's settings."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Protocol


class Configured(NamedTuple):
    """The context window and cache lifetime that the user has set. Zero means not set."""

    window: int = 0
    # The key or variable that sets the window, and where: "autoCompactWindow in /a/settings.json".
    window_origin: str = ""
    # Whether that setting overrides the key that `tune` would write.
    is_window_fixed: bool = False
    cache_seconds: int = 0


class Tuning(Protocol):
    """An adapter's `tuning` module."""

    DEFAULT_WINDOW: int
    LARGEST_WINDOW: int
    # The client compacts this many tokens short of its window.
    WINDOW_MARGIN: int
    # It may also compact by itself from this many tokens on, after a pause of this many seconds.
    IDLE_COMPACTION: tuple[int, int]

    def settings(self, window: int, cache_seconds: int) -> dict[str, object]:
        """Return the keys and values that set these two. One that is zero is left out."""

    def configured(self, project: str) -> Configured:
        """Return the settings in force in a project, or for "" the user's own."""

    def overrides(self, path: str, settings: Mapping[str, object]) -> Iterator[str]:
        """Yield a sentence for each thing that would override `settings`, written to `path`."""
