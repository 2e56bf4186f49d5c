"""Claude Code's settings that lower the bill. The client tests check each against the client."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cavefilter.agents.claude_code.permissions.sources import Source, Sources
from cavefilter.model.prices import LONG_CACHE_SECONDS, SHORT_CACHE_SECONDS
from cavefilter.model.tuning import Configured

DEFAULT_WINDOW, LARGEST_WINDOW = 400_000, 1_000_000
WINDOW_MARGIN = 33_000
# Users report that the client compacts a context of this size after this long a pause. That needs
# the 1-hour cache, and a feature flag from the server.
IDLE_COMPACTION = (200_000, 54 * 60)
_SMALLEST_WINDOW, _WINDOW_WITHOUT_1M = 100_000, 200_000
_WINDOW, _LIFETIME, _ENABLED = "autoCompactWindow", "promptCacheTtl", "autoCompactEnabled"
_LIFETIMES = {"5m": SHORT_CACHE_SECONDS, "1h": LONG_CACHE_SECONDS}
_WINDOW_VARIABLE = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
_NEVER_COMPACT = ("DISABLE_AUTO_COMPACT", "DISABLE_COMPACT")
# With this variable, the client compacts at that percentage of its window, less the room for a
# summary. If no window is set, the percentage is of the largest window, not of the default.
_PERCENT, _SUMMARY_ROOM = "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", 20_000
_LIFETIME_VARIABLE, _SHORT_CACHE = "CLAUDE_CODE_PROMPT_CACHE_TTL", "FORCE_PROMPT_CACHING_5M"
# The variables that win over a key.
VARIABLES = {
    _WINDOW: (_WINDOW_VARIABLE, *_NEVER_COMPACT),
    _LIFETIME: (_LIFETIME_VARIABLE, _SHORT_CACHE),
}


def settings(window: int, cache_seconds: int) -> dict[str, object]:
    lifetime = {seconds: name for name, seconds in _LIFETIMES.items()}.get(cache_seconds)
    return {key: value for key, value in ((_WINDOW, window), (_LIFETIME, lifetime)) if value}


def configured(project: str) -> Configured:
    sources = _loaded(project)
    lifetime = _variable(sources, _LIFETIME_VARIABLE)[0] or _key(sources, _LIFETIME)[0]
    lifetime = "5m" if _variable(sources, _SHORT_CACHE)[0] else str(lifetime)
    return _window(sources)._replace(cache_seconds=_LIFETIMES.get(lifetime, 0))


def _window(sources: Sequence[Source]) -> Configured:
    found = Configured()
    value, origin = _key(sources, _WINDOW)
    if type(value) is int and _SMALLEST_WINDOW <= value <= LARGEST_WINDOW:
        found = Configured(value, origin)
    value, origin = _variable(sources, _WINDOW_VARIABLE)
    if value.isdecimal():
        tokens = int(min(max(float(value), _SMALLEST_WINDOW), LARGEST_WINDOW))
        found = Configured(tokens, origin, is_window_fixed=True)
    value, origin = _key(sources, _ENABLED)
    switches = [(value is False, origin), *(_variable(sources, name) for name in _NEVER_COMPACT)]
    if off := [origin for is_off, origin in switches if is_off]:
        found = Configured(LARGEST_WINDOW, off[-1], is_window_fixed=True)
    value, origin = _variable(sources, "CLAUDE_CODE_DISABLE_1M_CONTEXT")
    if value and not 0 < found.window <= _WINDOW_WITHOUT_1M:
        found = Configured(_WINDOW_WITHOUT_1M, origin)
    value, origin = _variable(sources, _PERCENT)
    if (percent := re.fullmatch(r"(100|[1-9][0-9]?(?:\.[0-9]+)?)%?", value)) and not off:
        whole = found.window or LARGEST_WINDOW
        window = int(float(percent[1]) / 100 * (whole - _SUMMARY_ROOM)) + WINDOW_MARGIN
        found = Configured(min(window, whole), origin, is_window_fixed=True)
    return found


def overrides(path: str, settings: Mapping[str, object]) -> Iterator[str]:
    sources = _loaded(os.getcwd())
    is_project = os.path.basename(path) != "settings.json"
    lower = ("user", "project") if is_project else ("user",)
    for key, wanted in settings.items():
        for source in sources:
            differs = source.settings.get(key, wanted) != wanted
            if differs and source.scope not in lower and source.name != path:
                yield f"{source.name} sets {key} too, and wins."
        for variable in VARIABLES.get(key, ()):
            for place, _ in _places_that_set(sources, variable):
                yield f"{variable} is set in {place}, and wins over {key}."
        for place, value in _places_that_set(sources, _PERCENT) if key == _WINDOW else ():
            yield f"Remove {_PERCENT} from {place}, or compactions come at {value}% of {key}."
        if key == _WINDOW and _key(sources, _ENABLED)[0] is False:
            yield f"{_ENABLED} is false, so {key} has no effect."


def _loaded(project: str) -> list[Source]:
    sources = Sources(project)
    loaded = filter(sources.is_loaded, sources.all)
    return [source for source in loaded if project or source.scope not in ("project", "local")]


def _key(sources: Sequence[Source], key: str) -> tuple[Any, str]:
    """Return the value in force, and where it comes from."""
    found = [(s.settings[key], f"{key} in {s.name}") for s in sources if key in s.settings]
    return found[-1] if found else (None, "")


def _variable(sources: Sequence[Source], name: str) -> tuple[str, str]:
    found = [(value, f"{name} in {place}") for place, value in _places_that_set(sources, name)]
    return found[-1] if found else ("", "")


def _places_that_set(sources: Sequence[Source], name: str) -> Iterator[tuple[str, str]]:
    places = {"your environment": os.environ, **{s.name: s.table("env") for s in sources}}
    for place, variables in places.items():
        value = str(variables.get(name, "")).strip().lower()
        if value not in ("", "0", "false"):
            yield place, value
