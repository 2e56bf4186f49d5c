"""Where the client's settings come from, and how they are read."""

from __future__ import annotations

import os
import sys
import time

from cavefilter.agents.claude_code import claude_dir
from cavefilter.base import fastjson, places
from cavefilter.base.files import decode, read_bytes, write_atomically

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.base.fastjson import Json

MANAGED_FOLDER = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}.get(sys.platform, "/etc/claude-code")
PROFILES_FOLDER = "/Library/Managed Preferences"
_PROFILE = "com.anthropic.claudecode.plist"
# Each holds JSON in its value `Settings`.
_MACHINE_KEY, _USER_KEY = (rf"{hive}\SOFTWARE\Policies\ClaudeCode" for hive in ("HKLM", "HKCU"))
# Where WSL sees Windows' system drive.
WSL_DRIVE = "/mnt/c"
_REG = "Windows/System32/reg.exe"
# Starting reg.exe from WSL outlasts a hook call, so a key that is missing is not asked for again.
_MISSING_KEY_SECONDS = 60
_OTHER_PROVIDERS = tuple(
    f"CLAUDE_CODE_USE_{name}" for name in ("ANTHROPIC_", "BEDROCK", "FOUNDRY", "MANTLE", "VERTEX")
)


class UnreadableError(Exception):
    """Settings exist, but what they say is not known. The message names them."""


def read(path: str) -> Json:
    """The settings in a JSON file, a plist or a registry key. A missing or empty one holds none."""
    try:
        if path in (_MACHINE_KEY, _USER_KEY):
            return parse(_in_registry(path), path)
        if path.endswith(_PROFILE):
            return _read_profile(path)
        with open(path, "rb", buffering=0) as file:
            return parse(decode(file.read()), path)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError):
        raise UnreadableError(path) from None


def parse(text: str, name: str) -> Json:
    try:
        settings = fastjson.loads(text.strip() or "{}")
    except ValueError:
        raise UnreadableError(name) from None
    if not isinstance(settings, dict):
        raise UnreadableError(name)
    return settings


def read_named(path: str) -> Json:
    """A file that a flag names. A pipe, or /dev/fd/N, is the client's to read and not ours."""
    if path.startswith(("/dev/", "/proc/")) or not os.path.isfile(path):
        raise UnreadableError(path)
    return read(path)


def server_path() -> str:
    """Where the client keeps its copy of an organisation's server-managed settings."""
    return os.path.join(claude_dir(), "remote-settings.json")


def has_server_managed() -> bool:
    """A copy that cannot be read may hold anything, so it counts."""
    try:
        return bool(read(server_path()))
    except UnreadableError:
        return True


def reaches_server() -> bool:
    """Behind another base URL, or at another provider, the client drops the server's settings."""
    if any(name.startswith(_OTHER_PROVIDERS) and value for name, value in os.environ.items()):
        return False
    return os.environ.get("ANTHROPIC_BASE_URL", "").rstrip("/") in ("", "https://api.anthropic.com")


def managed_places() -> list[str]:
    """Where this machine's administrator may have put settings, the weakest place first.

    Pass each to `read`. Raises UnreadableError.
    """
    own = _managed_files(MANAGED_FOLDER)
    if os.name == "nt":
        return [_USER_KEY, *own, _MACHINE_KEY]
    if os.path.exists(f"{WSL_DRIVE}/{_REG}"):
        windows = [*_managed_files(f"{WSL_DRIVE}/Program Files/ClaudeCode"), _MACHINE_KEY]
        if any(read(each).get("wslInheritsWindowsSettings") in (True, "true") for each in windows):
            return [_USER_KEY, *own, *windows]
    return [*own, *_profiles()]


def _managed_files(folder: str) -> list[str]:
    drop_ins = f"{folder}/managed-settings.d"
    names = [name for name in _names_in(drop_ins) if name.endswith(".json") and name[0] != "."]
    return [f"{folder}/managed-settings.json", *(f"{drop_ins}/{name}" for name in names)]


def _in_registry(key: str) -> str:
    if os.name == "nt":
        from cavefilter.agents.settings_files import registry_value

        return registry_value(key, "Settings")
    note = os.path.join(places.data_dir(), "parsed", f"no-{key[:4]}-policy")
    if os.path.exists(note) and 0 <= time.time() - os.path.getmtime(note) < _MISSING_KEY_SECONDS:
        return ""
    import subprocess

    query = [f"{WSL_DRIVE}/{_REG}", "query", key, "/v", "Settings"]
    try:
        listing = subprocess.run(query, input=b"", capture_output=True, timeout=5).stdout
    except subprocess.TimeoutExpired:
        raise UnreadableError(key) from None
    except OSError:  # with interop off, the client cannot start it either
        listing = b""
    # The row reads `    Settings    REG_SZ    {...}`.
    if not (text := decode(listing).partition("_SZ ")[2]):
        try:
            write_atomically(note, b"")
        except OSError:
            pass
    return text


def _profiles() -> list[str]:
    folders = ("", *filter(None, [os.environ.get("USER")]))
    paths = (os.path.join(PROFILES_FOLDER, folder, _PROFILE) for folder in folders)
    return list(filter(os.path.exists, paths))


def _read_profile(path: str) -> Json:
    import plistlib

    try:
        with open(path, "rb") as file:
            return dict(plistlib.load(file))
    except Exception:  # plistlib lets the errors of its XML parser through
        raise UnreadableError(path) from None


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError:
        raise UnreadableError(folder) from None


def repository_of(project: str) -> str:
    """The root that trust and local settings belong to: for a worktree, its main checkout."""
    root = places.checkout_of(project)
    link = decode(read_bytes(os.path.join(root, ".git"))).strip().removeprefix("gitdir: ")
    git_folder = os.path.normpath(os.path.join(root, link))
    checkout, found, _ = git_folder.rpartition(os.path.normpath("/.git/worktrees") + os.sep)
    # The client believes the link only if the checkout links back.
    back = decode(read_bytes(os.path.join(git_folder, "gitdir"))).strip() if link and found else ""
    links_back = os.path.normpath(os.path.join(git_folder, back)) == os.path.join(root, ".git")
    return checkout if back and links_back else root


def is_trusted(project: str) -> bool:
    """Whether the trust dialog was accepted for the repository. A parent's trust does not count."""
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~")
    key = repository_of(project).replace(os.sep, "/")
    try:
        entry = read(os.path.join(folder, ".claude.json"))["projects"][key]
        return entry["hasTrustDialogAccepted"] is True
    except (UnreadableError, KeyError, TypeError):
        return False
