"""Compresses, restores and edits one file. Each either succeeds or leaves the file as it was.

Anything but prose is refused before a backup is made or a word is sent.
"""

import json
import os
import re
import stat
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from cavefilter.base import places
from cavefilter.base.durable import replace_file
from cavefilter.base.files import Lock, digest
from cavefilter.base.text import FileFault, editable
from cavefilter.prose.compress import Refused
from cavefilter.prose.compress.model import Ask, shorten

VERSION = 1
_ENGINE = "claude"

MAX_BYTES = 500_000

_MARKUP = (".md", ".markdown", ".mdown", ".mkd", ".mdc", ".mdx", ".rst", ".tex", ".typ")
_PLAIN = ("", ".txt", ".text", ".todo")
_NOT_PROSE_NAME = re.compile(
    r"(?:.*[-_.])?(?:requirements|constraints)[-_.\w]*\.txt|(?:cmakelists|cmakecache|robots)\.txt"
    r"|(?:gnu)?makefile|(?:docker|container|gem|rake|just|proc|vagrant|jenkins|brew|pip)file"
    r"|codeowners|\.\w*(?:ignore|rc|config|attributes|modules|profile)"
)
_BACKUP_NAME = re.compile(r"~$|\.(?:bak|backup|orig|original|old)(?:\.|$)")
_SECRET_FOLDERS = {".ssh", ".aws", ".gnupg", ".kube", ".docker", "secrets", "credentials"}
_SECRET_NAME = re.compile(
    r"^\.env(?:\.|$)|^\.(?:netrc|pgpass)|^id_(?:rsa|dsa|ecdsa|ed25519)|\.(?:pem|key|p12|pfx)$"
    r"|(?<![a-z])(?:secret|credential|password|passwd|token|(?:api|access|private)[-_ ]?key)s?"
    r"(?![a-z])"
)
_PRIVATE_KEY = re.compile(r"^-----BEGIN [A-Z ]*PRIVATE KEY", re.M)
_CODE_LINE = re.compile(
    r"""\s*+(?:
        [\w.-]+\s*[:+?]?=.* | \[[\w. "-]+\] | [a-z_][\w.-]*:(?:\s+\S+)? | -\ [\w-]+:\ \S+
      | (?:import|export|def|class|function|const|let|var|package|func|fn|return|FROM|RUN|COPY)\ .*
      | from\ \S+\ import\ .* | \#include.* | [\w.]+\(.*\) | .*[{};] | <[^>]+>(?:.*>)?
    )\s*""",
    re.X,
)
_MAX_CODE_SHARE = 0.4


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


def _shortened(content: bytes, target: Path, ask: Ask) -> bytes:
    text, encoding = decode(content)
    return shorten(text, target.suffix.lower(), ask).encode(encoding)


def preview(path: Path, ask: Ask) -> Change:
    content = read_prose(path)
    return Change(content, _shortened(content, path.resolve(), ask))


def compress(path: Path, ask: Ask) -> Change:
    read_prose(path)  # a refused file must not even get a lock
    target = path.resolve()
    backups = Backups(target)
    with backups.lock():
        content = read_prose(path)
        record = _current_record(backups, content)
        # A model would find something to drop every time, and wear the text away.
        if record and record.engine == _ENGINE and backups.load(record.written) == content:
            return Change(content, content)
        result = _shortened(content, target, ask)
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


def edit(path: Path, ask: Ask, open_editor: Callable[[Path], None]) -> Change | None:
    """Let the user edit the readable text, then compress it. None if they changed nothing."""
    content = read_prose(path)
    target = path.resolve()
    backups = Backups(target)
    readable = _readable(backups, _current_record(backups, content), content)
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
            result = _shortened(edited, target, ask)
            written = backups.save(result, "compressed")
            _replace_if_unchanged(target, content, result)
        except (Refused, OSError) as error:
            raise Refused(f"{error}; your edit is saved as {backup}") from error
        backups.set_record(Record(backup.name, backup.name, written.name, _ENGINE))
        return Change(edited, result, backup)


def _current_record(backups: Backups, content: bytes) -> Record | None:
    """Return the record, or None if the file holds its original again, as after a checkout."""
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


def backups_folder() -> Path:
    return Path(places.data_dir(), "backups")


def read_prose(path: Path) -> bytes:
    """The content of `path`, if it is prose that may be compressed. Raises Refused or OSError."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Refused("it is a folder" if path.is_dir() else "it is not a regular file")
    target = path.resolve()
    for name in (path.absolute(), target):
        _check_name(name)
    if status.st_size > MAX_BYTES:
        raise Refused(f"it is over 500 kB ({status.st_size:,} bytes)")
    if status.st_nlink > 1:
        raise Refused("it has other hard links, which an atomic write would separate from it")
    content = path.read_bytes()
    text, _ = decode(content)
    if _PRIVATE_KEY.search(text):
        raise Refused("it holds a secret: a private key")
    if target.suffix.lower() in _PLAIN and _looks_like_code(text):
        raise Refused("its content looks like code or configuration")
    return content


def decode(content: bytes) -> tuple[str, str]:
    """The text, and the encoding to write it back in."""
    try:
        text, encoding = editable(content)
    except FileFault as fault:
        raise Refused(f"line {fault.line}: {fault}") from None
    if "\0" in text:
        raise Refused("it is not UTF-8 text: it holds NUL bytes")
    return text, encoding


def _check_name(path: Path) -> None:
    name, suffix = path.name.lower(), path.suffix.lower()
    if _BACKUP_NAME.search(name) or path.is_relative_to(backups_folder().resolve()):
        raise Refused("it is a backup")
    if _SECRET_NAME.search(name) or _SECRET_FOLDERS & {part.lower() for part in path.parts[:-1]}:
        raise Refused("its path suggests that it holds secrets")
    if _NOT_PROSE_NAME.fullmatch(name):
        raise Refused("it is code or configuration, not prose")
    if suffix not in _MARKUP + _PLAIN:
        raise Refused(f"{suffix} is code, configuration or data, not a prose format such as .md")


def _looks_like_code(text: str) -> bool:
    if text.startswith(("#!", "<?")) or _is_json(text):
        return True
    unfenced = "".join(text.split("```")[::2])
    lines = [line[:300] for line in unfenced.splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith(("# ", "//"))]
    return sum(bool(_CODE_LINE.fullmatch(line)) for line in lines) > _MAX_CODE_SHARE * len(lines)


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
