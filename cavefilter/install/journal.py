"""The journal of what we changed in the user's files, and the backups of those files.

It holds enough to take back each change, and to put back the same bytes once all are gone.
"""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from cavefilter import config
from cavefilter.base import settings
from cavefilter.base.durable import replace_file
from cavefilter.base.files import Lock, digest, read_bytes
from cavefilter.base.settings import SettingsError, Values
from cavefilter.model.setup import Setting
from cavefilter.store import tuned

# Who made a change. "waiting" is `tune` in our own config, where it turns on WAITING.
Author = Literal["init", "tune", "waiting"]
WAITING = Setting(("compaction", "between_tasks"), True)


@dataclass(frozen=True)
class Edit:
    """A setting that we made, and how to take it back."""

    setting: Setting
    # The value that it replaced, if there was one.
    replaced: list[Any]
    # How many of its keys, from the first, were there already.
    found: int

    @classmethod
    def over(cls, values: Values, setting: Setting) -> "Edit":
        """Describe what putting `setting` into `values` does."""
        replaced = [] if setting.is_member else setting.values_in(values)
        return cls(setting, replaced, len(setting.path_in(values)) - 1)

    def take_back(self, values: Values) -> None:
        """Remove the setting, and the tables that were made for it. A changed value stays."""
        setting, keys = self.setting, self.setting.keys
        chain = setting.path_in(values)
        if setting.is_in(values):
            if setting.is_member:
                chain[-1].remove(setting.value)
            elif self.replaced:
                chain[-2][keys[-1]] = self.replaced[0]
            else:
                del chain[-2][keys[-1]]
        for depth in range(min(len(chain), len(keys) + setting.is_member) - 1, self.found, -1):
            if chain[depth] in ({}, []):
                del chain[depth - 1][keys[depth - 1]]


@dataclass
class Part:
    """What one author did to a file. Hooks are not listed, as they are known by their text."""

    edits: list[Edit] = field(default_factory=list)
    # The rest is for `tune`: the project or "", when, and whether compactions wait there.
    project: str = ""
    applied: float = 0
    waits: bool | None = None


@dataclass
class Entry:
    """What we did to one file."""

    # The path of its copy from before our first change. None if we created the file.
    backup: str | None
    # Of what we last wrote. Empty once somebody else has edited the file too.
    checksum: str = ""
    parts: dict[Author, Part] = field(default_factory=dict)
    # The old record of `tune` held our config's content itself, as Latin-1, and no backup.
    original: str | None = None


@contextmanager
def locked() -> Iterator[None]:
    """Let one command at a time plan and make changes, as scripts may set up many checkouts."""
    with ExitStack() as held:
        with suppress(OSError):  # `uninstall` must work even where the data folder does not
            held.enter_context(Lock(tuned.path("journal.lock")))
        yield


def checksum(data: bytes | None) -> str:
    return digest(data or b"", 16)


def back_up(name: str, data: bytes) -> str:
    """Save a copy outside the project, where it cannot be committed: settings may hold secrets."""
    path = tuned.path(f"{name}.{time.strftime('%Y%m%d-%H%M%S')}-{checksum(data)[:8]}.bak")
    replace_file(Path(path), data, 0o600)
    return path


def load() -> dict[str, Entry]:
    """Return the entries by file. Raises SettingsError."""
    name = tuned.OLD_TUNED
    try:
        old = _old_records()
        name = tuned.JOURNAL
        return old | {path: _entry(stored) for path, stored in tuned.read(name).items()}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise SettingsError(
            f"{tuned.path(name)}, the record of what `init` and `tune` changed, is damaged or from"
            " a later version. Delete it, and take out the settings of `tune` yourself."
        ) from None


def entries() -> dict[str, Entry]:
    """Like `load`, but a damaged journal reads as empty, since hooks come out without it too."""
    try:
        return load()
    except SettingsError:
        return {}


def note(path: Path, entry: Entry | None) -> None:
    """Replace a file's entry. A journal that cannot be read is left as it is."""
    try:
        old = load()
    except SettingsError:
        return
    files = {name: _stored(each) for name, each in (old | {str(path): entry}).items() if each}
    if files:
        data = json.dumps({"version": tuned.VERSION, "files": files}).encode()
        replace_file(Path(tuned.path()), data, 0o600)
    for name in (tuned.OLD_INSTALLS, tuned.OLD_TUNED, *([] if files else [tuned.JOURNAL])):
        Path(tuned.path(name)).unlink(missing_ok=True)


def _stored(entry: Entry) -> Values:
    stored = asdict(entry)
    for edit in (edit for part in stored["parts"].values() for edit in part["edits"]):
        edit.update(edit.pop("setting"))
    return stored


def _entry(stored: Values) -> Entry:
    return Entry(**{**stored, "parts": {who: _part(part) for who, part in stored["parts"].items()}})


def _part(stored: Values) -> Part:
    edits = [
        Edit(Setting(tuple(e["keys"]), e["value"], e["is_member"]), [*e["replaced"]], e["found"])
        for e in stored["edits"]
    ]
    return Part(edits, stored["project"], stored["applied"], stored["waits"])


def _old_records() -> dict[str, Entry]:
    """Read the separate records that `init` and `tune` kept before there was a journal."""
    files: dict[str, Entry] = {}
    with suppress(KeyError, TypeError, ValueError):  # its loss costs only the byte-exact undo
        for path, old in tuned.read(tuned.OLD_INSTALLS).items():
            files[path] = Entry(old["backup"], old["checksum"], {"init": _old_init(path, old)})
    for path, old in tuned.read(tuned.OLD_TUNED).items():
        entry = files.setdefault(
            path, Entry(old["backup"] if old["edits"] else "", old["checksum"])
        )
        if entry.parts and old["edits"]:
            # The backup of `init` held the settings of `tune`, whose checksum was of that backup.
            if old["checksum"] == checksum(read_bytes(entry.backup or "")):
                entry.backup = old["backup"]
            else:
                entry.backup, entry.checksum = old["backup"] and entry.backup, ""
        entry.parts["tune"] = _part(old)
        if old["config"]:
            files[config.config_path()] = _old_config(old["config"])
    return files


def _old_init(path: str, old: Values) -> Part:
    """Beside the hooks, `init` made one setting, which was in Codex's config.toml."""
    if path.endswith(".toml"):
        made = Setting(("features", "code_mode", "direct_only_tool_namespaces"), "functions", True)
        with suppress(SettingsError):
            before = settings.read(Path(old["backup"]), "toml").values if old["backup"] else {}
            return Part([Edit.over(before, made)])
    return Part()


def _old_config(old: Values) -> Entry:
    now = read_bytes(config.config_path())
    edit = Edit(WAITING, [] if old["value"] is None else [old["value"]], 0)
    return Entry(
        backup=None if old["text"] is None else "",
        checksum=checksum(now) if digest(now) == old["checksum"] else "",
        parts={"waiting": Part([edit])},
        original=old["text"],
    )
