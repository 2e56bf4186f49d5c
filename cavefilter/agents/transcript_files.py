"""Finds transcripts, tells by their contents which agent wrote each, and reads their JSON lines.

A row's parser may raise any of WRONG_SHAPE. That counts the row as broken, and loses no other.
"""

import gzip
import importlib
import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatch
from itertools import chain, islice
from typing import Any, BinaryIO, TypeVar

from cavefilter.model.transcript import (
    LATEST_TIME,
    Event,
    Place,
    Reader,
    Reading,
    Reply,
    SummedUsage,
    Transcript,
)

Json = dict[str, Any]
Line = TypeVar("Line")
# From a row and its line number. It may raise on a row of the wrong shape.
Parse = Callable[[Json, int], tuple[Place, Sequence[Event]] | None]

SUFFIXES = (".jsonl", ".jsonl.gz", ".jsonl.zst")
# Parsing a line takes three times its size in memory.
LONGEST_LINE = 40_000_000
_UNKNOWN_FORMAT = "Usage in a format that this version of cavefilter does not know is not counted"
WRONG_SHAPE = (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError)
_HUGE_LINE = 8_000_000
_PROGRESS_BYTES = 1 << 20
_FIRST_LINES = 20
# A relay may write an empty id, a constant or a counter. Those of the APIs are longer than this.
_SHORTEST_UNIQUE_ID = 16
_USAGE_FIELD = re.compile(rb'(?:input|prompt)_?[tT]oken(?:s|Count)" ?: ?[1-9]')
_DECODER = json.JSONDecoder()


def files_by_agent(
    paths: Iterable[str], readers: Mapping[str, Reader], reading: Reading, otherwise: str
) -> dict[str, list[str]]:
    """Files by agent, each once. `otherwise` gets what should be a transcript, but fits none."""
    patterns = [pattern for reader in readers.values() for pattern in reader.OTHER_FILES]
    skipped = [folder for reader in readers.values() for folder in reader.SKIPPED_FOLDERS]
    found: dict[str, list[str]] = defaultdict(list)
    seen = set()
    for given in paths:
        is_folder = os.path.isdir(given)
        for path in walk(given, reading, patterns, skipped) if is_folder else [given]:
            if (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                is_expected = not is_folder or path.endswith(SUFFIXES)
                if agent := _writer_of(path, readers) or (is_expected and otherwise):
                    found[agent].append(path)
    return found


def _writer_of(path: str, readers: Mapping[str, Reader]) -> str:
    for row in first_rows(path):
        for agent, reader in readers.items():
            if reader.wrote_row(row):
                return agent
    return next((agent for agent, reader in readers.items() if reader.wrote_file(path)), "")


def walk(
    folder: str, reading: Reading, patterns: Sequence[str] = (), skipped: Iterable[str] = ()
) -> Iterator[str]:
    """JSON lines, and names that fit a pattern. Links to folders are followed, each folder once."""
    visited = set()
    for parent, folders, names in os.walk(
        folder, onerror=lambda error: reading.cannot_read(error.filename, error), followlinks=True
    ):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(set(folders).difference(skipped))
        for name in sorted(names):
            if name.endswith(SUFFIXES) or any(fnmatch(name, each) for each in patterns):
                yield os.path.join(parent, name)


def group_files(members: Iterable[tuple[str, bool, str]], reading: Reading) -> list[Transcript]:
    """Makes one transcript of the files of each conversation.

    A member is a file's conversation, whether it is a subagent's, and its path.
    """
    families = defaultdict(list)
    for family, is_subagent, path in {os.path.realpath(each[2]): each for each in members}.values():
        try:
            status = os.stat(path)
        except OSError as error:
            reading.cannot_read(path, error)
        else:
            families[family].append((is_subagent, path, status))
    return [
        Transcript(
            os.path.basename(family),
            [path for _, path, _ in sorted(files)],
            sum(status.st_size for *_, status in files),
            max(status.st_mtime for *_, status in files),
        )
        for family, files in families.items()
    ]


def stem(path: str) -> str:
    return path.removesuffix(".gz").removesuffix(".zst").removesuffix(".jsonl")


def first_rows(path: str) -> Iterator[Json]:
    """The sound rows among a file's first lines. A pipe gives none, as it can be read only once."""
    for line in islice(_lines(path, Reading()), _FIRST_LINES if os.path.isfile(path) else 0):
        with suppress(*WRONG_SHAPE):
            yield {**_decode(line)}


def file_events(path: str, parse: Parse, reading: Reading) -> Iterator[tuple[Place, Event]]:
    """The events in a file. If it logs tokens but no request is found, the reader is outdated."""
    has_requests = has_usage = False
    lines = _lines(path, reading)

    def until_a_request() -> Iterator[bytes]:
        nonlocal has_usage
        while not has_requests and (line := next(lines, None)) is not None:
            has_usage = has_usage or bool(_USAGE_FIELD.search(line))
            yield line

    events = parse_lines(chain(until_a_request(), lines), _decode, parse, reading)
    for found in events:
        yield found
        if has_requests := isinstance(found[1], Reply | SummedUsage):
            break
    yield from events
    if has_usage and not has_requests:
        reading.uncounted[_UNKNOWN_FORMAT] += 1


def parse_lines(
    lines: Iterable[Line], decode: Callable[[Line], Json], parse: Parse, reading: Reading
) -> Iterator[tuple[Place, Event]]:
    """The events in some lines. A broken line is counted and skipped, and an empty one ignored."""
    counts = reading.lines
    for number, line in enumerate(lines, 1):
        if not line:
            continue
        counts.read += 1
        try:
            found = parse(decode(line), number)
        except WRONG_SHAPE:
            counts.broken += 1
            continue
        if found:
            place = found[0]
            for event in found[1]:
                yield place, event
        else:
            counts.other += 1


def _decode(line: bytes) -> Any:
    """As `json.loads` does it, but without its two slow searches for white space."""
    # One emoji would make a huge line's text take four times the memory. Only its length matters.
    text = (
        line.decode("ascii", "ignore") if len(line) > _HUGE_LINE else line.decode(errors="replace")
    )
    text = text.strip("\ufeff \t\r\n")
    row, end = _DECODER.raw_decode(text)
    if end < len(text):
        raise ValueError("text after the row")
    return row


def _unpacked(path: str, disk: BinaryIO) -> Any:
    if not path.endswith(".zst"):
        return gzip.GzipFile(fileobj=disk) if path.endswith(".gz") else disk
    package = "compression" if sys.version_info >= (3, 14) else "backports"
    try:
        return importlib.import_module(f"{package}.zstd").ZstdFile(disk)
    except ImportError:
        raise OSError("it is packed with zstd: install cavefilter[proxy], or unpack it") from None


def _lines(path: str, reading: Reading) -> Iterator[bytes]:
    """A file's lines. One that is blank, or too long to hold, comes empty."""
    try:
        with open(path, "rb", buffering=1 << 16) as disk:
            file = _unpacked(path, disk)
            reported = pending = 0
            while line := file.readline(LONGEST_LINE):
                pending += len(line)
                if len(line) == LONGEST_LINE and not line.endswith(b"\n"):
                    while (rest := file.readline(LONGEST_LINE)) and not rest.endswith(b"\n"):
                        pass
                    line = b""
                    refusal = f"a line is over the limit of {LONGEST_LINE / 1e6:g} MB"
                    reading.cannot_read(path, ValueError(refusal))
                yield b"" if line.isspace() else line
                if pending > _PROGRESS_BYTES and disk.seekable():
                    reading.advance(disk.tell() - reported)
                    reported, pending = disk.tell(), 0
            reading.advance(os.fstat(disk.fileno()).st_size - reported)
    except Exception as error:  # each kind of packing has errors of its own
        reading.cannot_read(path, error)


def request_id(given: str, details: object, scope: object) -> str:
    """An id for one request. One that may not be unique as given holds only within `scope`."""
    return f"{given}:{details}:{scope if len(given) < _SHORTEST_UNIQUE_ID else ''}"


def seconds(timestamp: str) -> float:
    when = datetime.fromisoformat(timestamp).timestamp()
    if not 0 <= when <= LATEST_TIME:
        raise ValueError("timestamp")
    return when


def string(value: object) -> str:
    if type(value) is not str:
        raise TypeError("not a string")
    return value


def count(table: Json, name: str) -> int:
    """A number of tokens. A relay may write it as `100.0`."""
    value = table.get(name) or 0
    if not 0 <= value < 10**12 or value % 1:
        raise ValueError(name)
    return int(value)
