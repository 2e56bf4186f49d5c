"""The plugins that a conversation has loaded, and the hooks that they declare."""

from __future__ import annotations

import os

from cavefilter.agents.claude_code import claude_dir
from cavefilter.base import fastjson
from cavefilter.base.files import decode, read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from cavefilter.agents.claude_code.permissions.sources import Sources
    from cavefilter.base.fastjson import Json

_MANIFEST = os.path.join(".claude-plugin", "plugin.json")


class Plugin:
    """`listing` is its entry in a marketplace, which can declare hooks too."""

    __slots__ = ("listing", "name", "root")

    def __init__(self, name: str, root: str, listing: Json | None = None) -> None:
        self.name = name
        self.root = root
        self.listing = listing or {}

    def declared(self, key: str) -> list[Any]:
        """What the manifest and the listing give for `key`: paths, or inline values."""
        values = (_read(os.path.join(self.root, _MANIFEST)).get(key), self.listing.get(key))
        return [item for value in values if value for item in _as_list(value)]

    def own_name(self) -> str:
        return str(_read(os.path.join(self.root, _MANIFEST)).get("name") or self.name)

    def hook_tables(self) -> Iterator[Json]:
        for value in ("hooks/hooks.json", *self.declared("hooks")):
            table = _read(os.path.join(self.root, value)) if isinstance(value, str) else value
            if isinstance(table, dict):
                yield table


def loaded(sources: Sources) -> Iterator[Plugin]:
    enabled = _merged("enabledPlugins", sources)
    yield from _installed([name for name, is_on in enabled.items() if is_on], sources)
    for value in _named(sources):
        root = os.path.normpath(os.path.join(sources.project, value))
        yield Plugin(os.path.basename(root), root)
        if not os.path.exists(os.path.join(root, _MANIFEST)):
            yield from _plugins_in(root)
    for folder in (claude_dir(), os.path.join(sources.project, ".claude")):
        yield from _plugins_in(os.path.join(folder, "skills"))


def written_in(event: Json) -> Iterator[Plugin]:
    """The mods that the model has written in this conversation, which the client loads too."""
    session = os.path.basename(str(event.get("session_id")))
    return _plugins_in(os.path.join(claude_dir(), "dev-mods", session))


def packed(sources: Sources) -> list[str]:
    """Plugins that the client unpacks for itself, so that their hooks cannot be read."""
    archives = [path for path in _named(sources) if path.endswith(".zip")]
    return [*archives, *sources.flags.get("--plugin-url", ())]


def _merged(key: str, sources: Sources) -> Json:
    """For plugins alone, the client also reads the settings of each `--add-dir`."""
    added = [
        _read(os.path.join(sources.project, folder, ".claude", name)).get(key)
        for folder in sources.flags.get("--add-dir", ())
        for name in ("settings.json", "settings.local.json")
    ]
    merged: Json = {}
    for table in (*added, *sources.values_of(key)):
        merged |= table if isinstance(table, dict) else {}
    return merged


def _named(sources: Sources) -> list[str]:
    listed = os.environ.get("CLAUDE_CODE_PLUGIN_DIRS", "").split(os.pathsep)
    paths = (*sources.flags.get("--plugin-dir", ()), *filter(None, listed))
    return [os.path.expanduser(path) for path in paths]


def _installed(names: list[str], sources: Sources) -> Iterator[Plugin]:
    if not names:
        return
    home = os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or f"{claude_dir()}/plugins"
    installs = _read(os.path.join(home, "installed_plugins.json")).get("plugins")
    known = _read(os.path.join(home, "known_marketplaces.json"))
    known = _merged("extraKnownMarketplaces", sources) | known
    markets: dict[str, tuple[str, Json]] = {}
    for name in names:
        short, _, market = name.partition("@")
        if market not in markets:
            markets[market] = _marketplace(known.get(market), sources.project)
        folder, listings = markets[market]
        listing = listings.get(short, {})
        entries = _as_list(_member(installs, name))
        roots = [_member(entry, "installPath") for entry in entries]
        # From a marketplace on this machine, the client runs the plugin where it lies.
        if isinstance(listing.get("source"), str):
            roots.append(os.path.join(folder, listing["source"]))
        for root in dict.fromkeys(root for root in roots if isinstance(root, str)):
            yield Plugin(name, root, listing)


def _marketplace(entry: Any, project: str) -> tuple[str, Json]:
    """Its folder, and its listings by name."""
    source = _member(entry, "source")
    place = os.path.join(project, str(_member(entry, "installLocation") or _member(source, "path")))
    path = place if os.path.isfile(place) else f"{place}/.claude-plugin/marketplace.json"
    listings = _as_list(_read(path).get("plugins"))
    folder = os.path.dirname(os.path.dirname(path))
    return folder, {str(each.get("name")): each for each in listings if isinstance(each, dict)}


def _plugins_in(folder: str) -> Iterator[Plugin]:
    try:
        names = sorted(os.listdir(folder))
    except (OSError, ValueError):
        return
    for name in names:
        if os.access(f"{folder}/{name}/{_MANIFEST}", os.F_OK):
            yield Plugin(name, f"{folder}/{name}")


def _read(path: str) -> Json:
    """The client loads nothing from a file that does not parse."""
    try:
        value = fastjson.loads(decode(read_bytes(path)) or "{}")
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _member(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
