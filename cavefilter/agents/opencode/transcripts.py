"""Reads opencode's sessions from its SQLite database. A subagent's is a session with a parent.

    {"role": "assistant", "modelID": "gpt-5", "tokens": {"input": 77, "cache": {"read": 33}}, ...}
    -> Reply(metered=Metered("gpt-5", Usage(input=77, cache_read=33)), ...)

Version 1 has the tables `session`, `message` and `part`. Version 2 adds `session_v2` and
`session_message`, which are read as public reports describe them.
"""

import json
import os
import re
import shutil
import sqlite3
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing
from glob import glob
from pathlib import Path
from typing import NamedTuple

from cavefilter.agents.transcript_files import (
    WRONG_SHAPE,
    Events,
    Json,
    Parsed,
    count,
    parse_lines,
    string,
)
from cavefilter.base import places
from cavefilter.model.prices import Metered, Usage
from cavefilter.model.transcript import (
    LATEST_TIME,
    Compaction,
    Event,
    Message,
    Place,
    Reading,
    Reply,
    Title,
    ToolResult,
    ToolUse,
    Transcript,
)

TITLE = "opencode"
HOME_VARIABLE = "XDG_DATA_HOME"
BILLING = ""
OTHER_FILES = ("*.db", "opencode*.sql")
SKIPPED_FOLDERS = ()

_SIDECAR_SUFFIX = re.compile(r"-(?:wal|shm)$")
_OWN_NAME = re.compile(r"opencode.*\.(?:db|sql)")
_SESSION_TABLES, _MESSAGE_TABLES = ("session", "session_v2"), ("message", "session_message")
_MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id"
_V2_MESSAGES = (
    "SELECT type, data FROM session_message WHERE session_id = ? AND time_created > ? ORDER BY seq"
)
_FORBIDDEN_IN_DUMP = (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_PRAGMA, sqlite3.SQLITE_RECURSIVE)


class _Session(NamedTuple):
    id: str
    title: str
    place: Place


class _Database:
    """Opens the database so that no byte of it changes, and no file appears beside it.

    SQLite's read-only mode is not enough: it creates the -wal and -shm files, and writes to one.
    """

    def __init__(self, path: str) -> None:
        self._path = os.path.realpath(path)
        self._connection: sqlite3.Connection | None = None
        # The state of the files when they were opened without locks. If it changes, we reopen.
        self._unlocked_state: tuple[int, bool] | None = None
        self._resources = ExitStack()
        weakref.finalize(self, self._resources.close)

    def query(self, sql: str, *values: object) -> sqlite3.Cursor:
        """Raises OSError or sqlite3.Error."""
        if self._connection is None or self._unlocked_state not in (None, self._state()):
            self._resources.close()
            self._connection = self._unlocked_state = None
            self._connection = self._resources.enter_context(closing(self._connect()))
            self._connection.text_factory = lambda data: data.decode("utf-8", "replace")
        return self._connection.execute(sql, values)

    def tables(self) -> set[str]:
        return {row[0] for row in self.query("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def _state(self) -> tuple[int, bool]:
        return os.stat(self._path).st_mtime_ns, os.path.exists(self._path + "-wal")

    def _connect(self) -> sqlite3.Connection:
        path, (_, has_log) = self._path, (state := self._state())
        if path.endswith(".sql"):
            return _from_dump(Path(path).read_text("utf-8-sig", "replace"))
        if not has_log:
            self._unlocked_state = state
            return sqlite3.connect(f"{Path(path).as_uri()}?immutable=1", uri=True)
        if os.path.exists(path + "-shm"):  # a client is running, or was killed
            return sqlite3.connect(f"{Path(path).as_uri()}?mode=ro&readonly_shm=1", uri=True)
        # A backup with a -wal file. To read that, SQLite must write a -shm file, so use a copy.
        copy = os.path.join(self._resources.enter_context(tempfile.TemporaryDirectory()), "copy")
        for suffix in ("", "-wal"):
            shutil.copyfile(path + suffix, copy + suffix)
        return sqlite3.connect(copy)


def _from_dump(script: str) -> sqlite3.Connection:
    """Load an SQL dump into a temporary database. The script cannot open any other file."""
    connection = sqlite3.connect("")
    connection.set_authorizer(
        lambda action, *_: (
            sqlite3.SQLITE_IGNORE if action in _FORBIDDEN_IN_DUMP else sqlite3.SQLITE_OK
        )
    )
    connection.executescript(script)
    return connection


def default_paths() -> list[str]:
    folder = os.path.join(places.data_home(), "opencode")
    # Each release channel has its own. The folder also holds clones, so it is not searched.
    names = sorted(filter(_OWN_NAME.fullmatch, glob("opencode*", root_dir=folder)))
    chosen = os.environ.get("OPENCODE_DB") or "opencode.db"
    return [os.path.join(folder, name) for name in dict.fromkeys([chosen, *names])]


def recognises_row(row: Json) -> bool:
    return False


def recognises_file(path: str) -> bool:
    path = _SIDECAR_SUFFIX.sub("", path)
    if _OWN_NAME.fullmatch(os.path.basename(path)):
        return True
    if not os.path.isfile(path):
        return False
    try:
        tables = _Database(path).tables()
    except (OSError, sqlite3.Error):
        return False
    return tables >= {"session", "message", "part"} or "session_message" in tables


def find(files: Sequence[str], reading: Reading) -> list[Transcript]:
    found: list[Transcript] = []
    paths = (_SIDECAR_SUFFIX.sub("", path) for path in files)
    for path in {os.path.realpath(path): path for path in paths}.values():
        try:
            found += _conversations(path, reading)
        except (OSError, sqlite3.Error, *WRONG_SHAPE) as error:
            reading.cannot_read(path, error)
    return found


def _conversations(path: str, reading: Reading) -> list[Transcript]:
    tables = (database := _Database(path)).tables()
    if tables.isdisjoint(_SESSION_TABLES) or tables.isdisjoint(_MESSAGE_TABLES):
        raise ValueError("it has no table of sessions or messages that this version knows")
    for table in tables.difference(_MESSAGE_TABLES):
        is_newer = re.fullmatch(r"\w*message\w*|session_v(?!2$)\d+", table)
        if is_newer and database.query(f"SELECT 1 FROM {table} LIMIT 1").fetchone():
            reading.uncounted[f"Requests in opencode's unknown table {table} are not counted"] += 1
    rows: dict[str, Json] = {}
    for table in filter(tables.__contains__, _SESSION_TABLES):
        cursor = database.query(f"SELECT * FROM {table} ORDER BY time_created")
        for values in cursor:
            row = dict(zip((column[0] for column in cursor.description), values, strict=True))
            rows[row["id"]] = row
    roots, families = dict[str, str](), defaultdict(list)
    for key, row in rows.items():
        parent, updated = row["parent_id"], row["time_updated"] / 1000
        roots[key] = roots.get(parent, parent) or key
        place = Place(f"{path}#{key}", 0, updated, str(row["directory"]), key if parent else "")
        families[roots[key]].append(_Session(key, str(row.get("title") or ""), place))
    size = os.path.getsize(path) // max(1, len(families))
    return [
        Transcript(root, [path], size, max(each.place.time for each in family), (database, family))
        for root, family in families.items()
    ]


def events(transcript: Transcript, reading: Reading) -> Events:
    database, family = transcript.handle
    try:
        for session in family:
            yield from _session_events(database, session, reading)
    except (OSError, sqlite3.Error) as error:
        reading.cannot_read(transcript.files[0], error)
    reading.advance(transcript.size)


def _session_events(database: _Database, session: _Session, reading: Reading) -> Events:
    # This is the name of a session that has none yet.
    if session.title and not session.title.startswith("New session - "):
        yield session.place, Title(session.title)
    # `end` is the time of the last version 1 message. Up to it, version 2 has only copies.
    tables, end = database.tables(), -1

    def parse_v1(row: tuple[str, str], number: int) -> Parsed:
        nonlocal end
        message = {**json.loads(row[1]), "parts": _parts(database, row[0], reading)}
        end = max(end, message["time"].get("completed") or message["time"]["created"])
        return _parse(session.place, message, number)

    def parse_v2(row: tuple[str, str], number: int) -> Parsed:
        return _parse(session.place, _from_v2(*row), number)

    if "message" in tables:
        # All at once, since the query for a message's parts may open the database again.
        yield from parse_lines(database.query(_MESSAGES, session.id).fetchall(), parse_v1, reading)
    if "session_message" in tables:
        yield from parse_lines(database.query(_V2_MESSAGES, session.id, end), parse_v2, reading)


def _from_v2(kind: str, data: str) -> Json:
    """A message of version 2, in the shape of version 1."""
    message = dict(json.loads(data))
    text = message.get("text") or message.get("summary") or ""
    parts: list[Json] = [{"type": "text", "text": text}, *(message.get("content") or ())]
    for part in (part for part in parts if part.get("type") == "tool"):
        state = part["state"]
        output = "\n".join(each.get("text", "") for each in state.get("content") or ())
        error = state.get("error")
        state["output"] = state.get("output") or output
        state["error"] = error.get("message") if isinstance(error, dict) else error
        part.update(callID=part["id"], tool=part["name"])
    role = "assistant" if kind == "compaction" or "tokens" in message else kind
    model = (message.get("model") or {}).get("id")
    return message | {
        "role": role,
        "modelID": model,
        "parts": parts,
        "summary": kind == "compaction",
    }


def _parts(database: _Database, message: str, reading: Reading) -> list[Json]:
    """A broken part is skipped, so that it does not take the message's usage with it."""
    parts = []
    for (data,) in database.query(_PARTS, message):
        reading.lines.read += 1
        try:
            parts.append(dict(json.loads(data)))
        except WRONG_SHAPE:
            reading.lines.broken += 1
    return parts


def _parse(place: Place, message: Json, number: int) -> Parsed:
    when, parts = message["time"]["created"] / 1000, message["parts"]
    if not 0 <= when <= LATEST_TIME:
        raise ValueError("time")
    found: list[Event] = []
    if message["role"] == "assistant":
        found = _reply(message)
    elif text := _text(parts, "text"):
        pictures = sum(str(part.get("mime")).startswith("image/") for part in parts)
        found = [Message("prompt" if message["role"] == "user" else "reminder", text, pictures)]
    return (place._replace(line=number, time=when), found) if found else None


def _reply(message: Json) -> list[Event]:
    parts, tokens = message["parts"], message.get("tokens") or {}
    model = string(message.get("modelID") or "")
    metered = _metered(model, message)
    # A fork's copies get new ids, but keep their times.
    key = f"{message['time']['created']}:{model}:{metered.usage}"
    uses, results = [], list[Event]()
    for part in (part for part in parts if part.get("type") == "tool"):
        call, name, state = f"{key}:{part['callID']}", string(part["tool"]), part["state"]
        given = state.get("input")
        given = given if isinstance(given, dict) else {}
        uses.append(ToolUse(call, name, given, str(given.get("filePath", "")) * (name == "read")))
        if state.get("status") in ("completed", "error"):
            failed = state["status"] == "error" or bool((state.get("metadata") or {}).get("exit"))
            text = string(state.get("output") or state.get("error") or "")
            results.append(ToolResult(call, text, failed, len(state.get("attachments") or ())))
    # A message that took several requests has the usage of its last, and the cost of all.
    steps = [_metered(model, part) for part in parts if part.get("type") == "step-finish"]
    earlier = [Reply(f"{key}:{index}", step) for index, step in enumerate(steps[:-1])]
    metered = steps[-1] if earlier else metered
    prose, thinking = _text(parts, "text"), len(_text(parts, "reasoning"))
    counted = count(tokens, "reasoning") or None
    found = [
        *earlier,
        Reply(key, metered, uses, len(prose), thinking, counted, bool(thinking)),
        *results,
    ]
    if message.get("summary") is True and not message.get("error"):
        found += [Compaction(is_logged=bool(tokens)), Message("summary", prose)]
    return found


def _metered(model: str, row: Json) -> Metered:
    dollars = float(row.get("cost") or 0)
    if not 0 <= dollars < 1e9:
        raise ValueError("cost")
    return Metered(model, _usage(row.get("tokens") or {}), logged_dollars=dollars)


def _usage(tokens: Json) -> Usage:
    """Its input leaves out the cache, and its output the reasoning."""
    cache, output = tokens.get("cache") or {}, count(tokens, "output")
    usage = Usage(count(tokens, "input"), count(cache, "write"), 0, count(cache, "read"), output)
    # Older clients logged an output that may include the reasoning. The total shows if it does.
    if count(tokens, "total") == sum(usage):
        return usage
    return usage._replace(output=output + count(tokens, "reasoning"))


def _text(parts: list[Json], kind: str) -> str:
    return "".join(part.get("text") or "" for part in parts if part.get("type") == kind)
