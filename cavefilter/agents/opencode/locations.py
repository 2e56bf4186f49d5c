"""Where opencode keeps its settings, plugins and conversations, and what the settings say."""

import os

from cavefilter.agents.settings_files import Layer
from cavefilter.base import fastjson, places
from cavefilter.base.files import decode, read_bytes

PLUGIN_FILE = "cavefilter.js"
_CONFIG_FILES = ("config.json", "opencode.json", "opencode.jsonc")


def home() -> str:
    return _xdg("XDG_CONFIG_HOME", ".config")


def data_folder() -> str:
    return _xdg("XDG_DATA_HOME", ".local", "share")


def _xdg(variable: str, *default: str) -> str:
    base = os.environ.get(variable) or os.path.join(os.path.expanduser("~"), *default)
    return os.path.join(base, "opencode")


def config_folders(start: str) -> list[str]:
    own = [home(), os.path.expanduser("~/.opencode"), os.environ.get("OPENCODE_CONFIG_DIR", "")]
    return [*filter(None, own), *(f"{folder}/.opencode" for folder in _project_folders(start))]


def layers(start: str) -> list[Layer]:
    """The settings of a session in `start`, in no order. A hook is told them by opencode itself."""
    folders = (*config_folders(start), *_project_folders(start))
    paths = [f"{folder}/{name}" for folder in folders for name in _CONFIG_FILES]
    paths.append(os.environ.get("OPENCODE_CONFIG", ""))
    texts = {path: decode(read_bytes(path)) for path in filter(os.path.isfile, paths)}
    texts["OPENCODE_CONFIG_CONTENT"] = os.environ.get("OPENCODE_CONFIG_CONTENT", "")
    return [_parsed(path, text) for path, text in texts.items() if text]


def _parsed(path: str, text: str) -> Layer:
    """The file may have comments and trailing commas."""
    import re

    from cavefilter.base.splice import uncommented

    plain = re.sub(r",(?=\s{0,200}[]}])", "", uncommented(text))
    return Layer(path, fastjson.loads_or_none(plain))


def _project_folders(start: str) -> list[str]:
    """From `start` up to the root of its checkout."""
    folders, root = [start], places.checkout_of(start)
    while folders[-1] != root:
        folders.append(os.path.dirname(folders[-1]))
    return folders
