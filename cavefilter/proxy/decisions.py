"""What was sent in place of each tool result, kept for as long as its conversation is in use.

Several proxies share the file. The first decision to be written for a result is the one that holds.
"""

import json
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from cavefilter.base.files import open_private, remove

VERSION = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS decisions (
    key BLOB PRIMARY KEY, used INTEGER NOT NULL, sent INTEGER NOT NULL, recall TEXT, literal TEXT,
    checksum INTEGER NOT NULL
)"""
_PRIMARY_INDEX = "sqlite_autoindex_decisions_1"
# A damaged index can hide a row without any error, so a second one confirms that a key is absent.
# SQLite keeps it up to date for releases that do not know of it.
_SECOND_INDEX = "witness"  # the name in stored files
_BUSY_SECONDS = 10
_KEYS_PER_QUERY = 500


class MarkerInfo(NamedTuple):
    """The recall markers in a result, and what is needed to store their originals again."""

    ids: Sequence[str]
    # Where each one's output starts and ends in the client's text. Empty for a hook's marker.
    span: Sequence[int] = ()
    # Always empty now. Older releases stored a command's name, which could hold a token.
    name: str = ""
    filters: Sequence[str] = ()


class Decision(NamedTuple):
    """What is sent for one tool result, in this request and in every later one."""

    # The JSON string that replaces the text, as sent. None leaves the text as it is.
    literal: str | None = None
    recall: MarkerInfo | None = None
    # False while only token-counting requests have held it.
    sent: bool = True
    # The last day on which a request held it.
    used: int = 0


class Unreadable(Exception):
    def __init__(self, path: str, cause: str, is_temporary: bool = False) -> None:
        advice = (
            "Try again."
            if is_temporary
            else "Repair or restore that file. If you delete it, conversations that went through "
            "the proxy lose their prompt cache, and the API may refuse their thinking blocks."
        )
        super().__init__(f"the proxy's decisions in {path} cannot be read: {cause}. {advice}")
        self.is_temporary = is_temporary


class Unwritable(Exception):
    pass


def today() -> int:
    return int(time.time() // 86_400)


class Decisions:
    def __init__(self, root: str) -> None:
        self.path = os.path.abspath(os.path.join(root, "proxy", "decisions.sqlite"))

    def load(self, keys: Sequence[bytes]) -> dict[bytes, Decision]:
        """Return the stored decisions. Raises Unreadable, so damage never looks like absence."""
        try:
            os.stat(self.path)
            with self._connect() as database:
                database.execute("BEGIN")  # or another proxy could write between the two indexes
                _check_header(database)
                return _select(database, keys)
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            raise Unreadable(self.path, str(error.strerror)) from None
        except (sqlite3.Error, ValueError, TypeError) as error:
            is_busy = getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
            # A decoding error would quote the damaged text.
            raise Unreadable(self.path, str(error).partition(" with text")[0], is_busy) from None

    def save(self, decisions: Mapping[bytes, Decision]) -> dict[bytes, Decision]:
        """Store the decisions durably, except where an earlier one exists, and return those.

        Raises Unwritable.
        """
        with self._writing() as database:
            winners = _earlier_winners(_select(database, list(decisions)), decisions)
            for key, decision in {**decisions, **winners}.items():
                recall = json.dumps(decision.recall) if decision.recall else None
                row = (key, today(), int(decision.sent), recall, decision.literal)
                database.execute(
                    "INSERT OR REPLACE INTO decisions VALUES (?, ?, ?, ?, ?, ?)",
                    (*row, _checksum(row)),
                )
        return winners

    def expire(self, keep_days: float) -> None:
        """Drop what no request has held for `keep_days` whole days. Raises Unwritable."""
        if os.path.exists(self.path):
            with self._writing() as database:
                # A damaged date must not pass for an old one.
                database.create_function("checksum_of", 5, lambda *row: _checksum(row))
                database.execute(
                    "DELETE FROM decisions WHERE used < ? "
                    "AND checksum = checksum_of(key, used, sent, recall, literal)",
                    (today() - keep_days - 1,),
                )
                _blank_names(database)

    def _connect(self) -> closing[sqlite3.Connection]:
        # mode=rw falls back to reading, and never creates the file with SQLite's own permissions.
        uri = f"{Path(self.path).as_uri()}?mode=rw"
        return closing(sqlite3.connect(uri, timeout=_BUSY_SECONDS, uri=True, isolation_level=None))

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            self._create()
            with self._connect() as database:
                database.execute("PRAGMA secure_delete = ON")
                database.execute("BEGIN IMMEDIATE")
                _check_header(database)
                _add_second_index(database)
                yield database
                database.execute("COMMIT")
        except (OSError, sqlite3.Error, ValueError, TypeError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise Unwritable(f"{self.path} cannot be written: {cause}") from None

    def _create(self) -> None:
        """Create the file atomically, so that an empty file always means lost content."""
        if os.path.exists(self.path):
            return
        draft = f"{self.path}.{os.urandom(8).hex()}"
        try:
            os.close(open_private(draft, os.O_WRONLY))
            with closing(sqlite3.connect(draft)) as database:
                database.executescript(f"BEGIN; {_SCHEMA}; PRAGMA user_version = {VERSION}; COMMIT")
            try:
                os.link(draft, self.path)
            except OSError:  # another proxy was first, or the file system has no links
                if not os.path.exists(self.path):
                    os.rename(draft, self.path)
        finally:
            remove(draft)


class EphemeralDecisions(Decisions):
    """For a client that keeps no record. Stored decisions apply, and new ones stay in memory."""

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self._made: dict[bytes, Decision] = {}
        self._lock = threading.Lock()

    def load(self, keys: Sequence[bytes]) -> dict[bytes, Decision]:
        return super().load(keys) | {key: self._made[key] for key in keys if key in self._made}

    def save(self, decisions: Mapping[bytes, Decision]) -> dict[bytes, Decision]:
        with self._lock:
            winners = _earlier_winners(self.load(list(decisions)), decisions)
            for key, decision in {**decisions, **winners}.items():
                self._made[key] = decision._replace(used=today())
        return winners


def _earlier_winners(
    earlier: Mapping[bytes, Decision], decisions: Mapping[bytes, Decision]
) -> dict[bytes, Decision]:
    """Return the earlier decisions that beat the new ones. Only an unsent one can be withdrawn."""
    return {
        key: held._replace(sent=held.sent or decision.sent)
        for key, decision in decisions.items()
        if (held := earlier.get(key))
        and (held.sent or decision.literal is not None or not decision.sent)
    }


def _blank_names(database: sqlite3.Connection) -> None:
    """Erase the command names that older releases stored, since one could hold a token."""
    blanked = "json_replace(recall, '$[2]', '')"
    database.execute(
        f"UPDATE decisions SET recall = {blanked}, "
        f"checksum = checksum_of(key, used, sent, {blanked}, literal) "
        "WHERE CASE WHEN checksum = checksum_of(key, used, sent, recall, literal) "
        "THEN json_extract(recall, '$[2]') != '' END"
    )


def _check_header(database: sqlite3.Connection) -> None:
    version, tables = database.execute(
        "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
    ).fetchone()
    if version not in (0, VERSION):
        raise ValueError(f"it has format {version}, which takes a newer cavefilter")
    if not version:
        raise ValueError("its header is damaged" if tables else "it is empty")


def _has_second_index(database: sqlite3.Connection) -> bool:
    query = "SELECT 1 FROM sqlite_master WHERE name = ?"
    return bool(database.execute(query, (_SECOND_INDEX,)).fetchone())


def _add_second_index(database: sqlite3.Connection) -> None:
    if not _has_second_index(database):
        _check_integrity(database)
        database.execute(f"CREATE INDEX {_SECOND_INDEX} ON decisions (key)")


def _check_integrity(database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        raise ValueError("its index is damaged")


def _select(database: sqlite3.Connection, keys: Sequence[bytes]) -> dict[bytes, Decision]:
    found = {}
    for *row, checksum in _rows(database, f"* FROM decisions INDEXED BY {_PRIMARY_INDEX}", keys):
        if checksum != _checksum(row):
            raise ValueError("a decision in it is damaged")
        key, used, sent, recall, literal = row
        markers = MarkerInfo(*json.loads(recall)) if recall else None
        found[key] = Decision(literal, markers, bool(sent), used)
    if absent := [key for key in keys if key not in found]:
        if not _has_second_index(database):
            _check_integrity(database)
        elif any(_rows(database, f"key FROM decisions INDEXED BY {_SECOND_INDEX}", absent)):
            raise ValueError("its index is damaged")
    return found


def _rows(database: sqlite3.Connection, what: str, keys: Sequence[bytes]) -> Iterator[Any]:
    for at in range(0, len(keys), _KEYS_PER_QUERY):
        batch = keys[at : at + _KEYS_PER_QUERY]
        marks = ",".join("?" * len(batch))
        yield from database.execute(f"SELECT {what} WHERE key IN ({marks})", batch).fetchall()


def _checksum(row: Sequence[object]) -> int:
    """SQLite notices damage to its own structure, but not to the values that it holds."""
    return zlib.crc32("\n".join(map(str, row)).encode())
