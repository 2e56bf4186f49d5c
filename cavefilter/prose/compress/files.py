"""Compresses, restores and edits one file. Each either succeeds or leaves the file as it was."""

import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from cavefilter.base.durable import replace_file
from cavefilter.base.files import Lock, digest
from cavefilter.prose.compress import Refused, validate
from cavefilter.prose.compress.eligibility import backups_folder, decode, read_prose
from cavefilter.prose.compress.masks import Masked, mask

VERSION = 1
_ENGINE = "claude"

# Takes masked text, and returns shorter masked text.
Shorten = Callable[[Masked], str]


@dataclass(frozen=True)
class Record:
    """The names of the saved versions that matter while a file is compressed."""

    original: str  # what --restore brings back
    readable: str  # what --edit opens: the original, with later edits
    written: str  # what we last wrote
    engine: str  # "offline" in the records of older releases


class Backups:
    """One file's folder of backups, keyed by its full path. A saved version never changes."""

    def __init__(self, target: Path) -> None:
        """`target` is the file's resolved path."""
        self._target = target
        self.folder = backups_folder() / digest(os.fsencode(target), 12)
        self._record = self.folder / "record.json"

    def lock(self) -> Lock:
        return Lock(str(self.folder / "lock"))

    def save(self, content: bytes, label: str) -> Path:
        """Keep `content` for good, unless it is here already, and check that it reads back."""
        versions = sorted(self.folder.glob("*.bak"))
        ending = f"-{digest(content)}.bak"
        for version in versions:
            if version.name.endswith(ending) and version.read_bytes() == content:
                return version
        version = self.folder / f"{len(versions) + 1:03}-{label}{ending}"
        replace_file(version, content)
        if version.read_bytes() != content:
            raise Refused(f"the backup {version} did not read back as it was written")
        return version

    def load(self, name: str) -> bytes:
        version = self.folder / name
        content = version.read_bytes()
        if not name.endswith(f"-{digest(content)}.bak"):
            raise Refused(f"the backup {version} has been changed or damaged")
        return content

    def record(self) -> Record | None:
        try:
            stored = json.loads(self._record.read_bytes())
            if stored["version"] == VERSION:
                return Record(**stored["state"]) if stored["state"] else None
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            pass
        raise Refused(
            f"{self._record} is damaged or from a newer cavefilter; the backups are beside it, "
            "and deleting it starts afresh"
        )

    def set_record(self, record: Record | None) -> None:
        state = asdict(record) if record else None
        stored = {"version": VERSION, "path": str(self._target), "state": state}
        replace_file(self._record, json.dumps(stored, indent=2).encode())


@dataclass(frozen=True)
class Change:
    before: bytes
    after: bytes
    backup: Path | None = None

    @property
    def shortens(self) -> bool:
        return self.after != self.before


def shortened(content: bytes, suffix: str, shorten: Shorten) -> bytes:
    """`content` after the model and every check. It is the same if nothing could be dropped."""
    text, encoding = decode(content)
    if not text.strip():
        return content
    masked = mask(text, suffix.lower())
    result = shorten(masked)
    if result == masked.text:
        return content
    problems = validate.problems(text, masked.restore(result), masked.suffix)
    if problems:
        raise Refused(f"the result failed validation: {'; '.join(problems[:3])}")
    return masked.restore(result).encode(encoding)


def preview(path: Path, shorten: Shorten) -> Change:
    content = read_prose(path)
    return Change(content, shortened(content, path.resolve().suffix, shorten))


def compress(path: Path, shorten: Shorten) -> Change:
    read_prose(path)  # a refused file must not even get a lock
    target = path.resolve()
    backups = Backups(target)
    with backups.lock():
        content = read_prose(path)
        record = _live_record(backups, content)
        # A model would find something to drop every time, and wear the text away.
        if record and record.engine == _ENGINE and backups.load(record.written) == content:
            return Change(content, content)
        result = shortened(content, target.suffix, shorten)
        if result == content:
            return Change(content, content)
        backup = backups.save(content, "edited" if record else "original")
        readable = backups.save(_readable(backups, record, content), "readable")
        original = record.original if record else backup.name
        written = backups.save(result, "compressed")
        backups.set_record(Record(original, readable.name, written.name, _ENGINE))
        _replace_if_unchanged(target, content, result)
        return Change(content, result, backups.folder / original)


def restore(path: Path) -> Path | None:
    """Bring the original back. Returns where later edits were saved, if there were any."""
    target = path.resolve()
    backups = Backups(target)
    if not backups.folder.exists():
        raise Refused("there is no backup for this path")
    with backups.lock():
        record = backups.record()
        if not record:
            raise Refused(f"it is not compressed; any earlier versions are in {backups.folder}")
        original = backups.load(record.original)
        saved = backups.folder / record.readable if record.readable != record.original else None
        if target.exists():
            current = backups.save(target.read_bytes(), "edited")
            if current.name not in (record.written, record.original):
                saved = current
        replace_file(target, original)
        backups.set_record(None)
        return saved


def edit(path: Path, shorten: Shorten, open_editor: Callable[[Path], None]) -> Change | None:
    """Let the user edit the readable text, then compress it. None if they changed nothing."""
    content = read_prose(path)
    target = path.resolve()
    backups = Backups(target)
    readable = _readable(backups, _live_record(backups, content), content)
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, target.name)
        draft.write_bytes(readable)
        open_editor(draft)
        edited = draft.read_bytes()
    if edited == readable:
        return None
    with backups.lock():
        backups.save(readable, "original")
        backups.save(content, "edited")
        backup = backups.save(edited, "original")
        try:
            result = shortened(edited, target.suffix, shorten)
            written = backups.save(result, "compressed")
            _replace_if_unchanged(target, content, result)
        except (Refused, OSError) as error:
            raise Refused(f"{error}; your edit is saved as {backup}") from error
        backups.set_record(Record(backup.name, backup.name, written.name, _ENGINE))
        return Change(edited, result, backup)


def _live_record(backups: Backups, content: bytes) -> Record | None:
    """The record, unless the file holds its original again, as after a kill or a checkout."""
    record = backups.record()
    return record if record and backups.load(record.original) != content else None


def _readable(backups: Backups, record: Record | None, content: bytes) -> bytes:
    """The text that `content` was compressed from, unless it has been edited since."""
    if record and backups.load(record.written) == content:
        return backups.load(record.readable)
    return content


def _replace_if_unchanged(target: Path, expected: bytes, content: bytes) -> None:
    if target.read_bytes() != expected:
        raise Refused("another program changed it in the meantime")
    replace_file(target, content)
