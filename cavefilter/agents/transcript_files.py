"""Finds transcripts, tells by their contents which agent wrote each, and reads their JSON lines.

A row's parser may raise any of WRONG_SHAPE. The row is then counted as broken, and reading goes on.
"""

import codecs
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
from io import BufferedReader, FileIO
from itertools import islice
from typing import Any, TypeVar

from cavefilter.model.transcript import LATEST_TIME, Event, Place, Reader, Reading, Transcript

Json = dict[str, Any]
Line = TypeVar("Line")
# What one row says, or None if it says nothing about tokens.
Parsed = tuple[Place, Sequence[Event]] | None
Events = Iterator[tuple[Place, Event]]

SUFFIXES = (".jsonl", ".jsonl.gz", ".jsonl.zst")
# Parsing a line takes up to four times its size in memory.
LONGEST_LINE = 40_000_000
WRONG_SHAPE = (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError)
_UNKNOWN_FORMAT = "Usage in a format that this version of cavefilter does not know is not counted"
_GZIP_MAGIC, _ZSTD_MAGIC = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_HUGE_LINE = 8_000_000
_FOUR_BYTE_STARTS = bytes(range(0xF0, 0x100))
_PROGRESS_BYTES = 1 << 20
_FIRST_LINES = 20
# Matches usage such as `"input_tokens": 9`, `"promptTokenCount": 9` and `"tokens": {`. It starts
# with a literal and looks behind, because `re` finds a literal much faster.
_USAGE_FIELD = re.compile(
    r'oken(?:(?<=(?:nput_t|inputT|ompt_t|romptT)oken)(?:s|Count)": ?[1-9]|(?<="token)s": ?{)'
)
_DECODER = json.JSONDecoder()


def files_by_agent(
    paths: Iterable[str], readers: Mapping[str, Reader], reading: Reading, fallback: str
) -> dict[str, list[str]]:
    """Sort the files under `paths` by the agent that wrote them.

    A file that no reader recognises goes to the agent `fallback`, if the user named it or it holds
    JSON lines.
    """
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
                if agent := _agent_of(path, readers) or (is_expected and fallback):
                    found[agent].append(path)
    return found


def _agent_of(path: str, readers: Mapping[str, Reader]) -> str:
    for row in first_rows(path):
        for agent, reader in readers.items():
            if reader.recognises_row(row):
                return agent
    return next((agent for agent, reader in readers.items() if reader.recognises_file(path)), "")


def walk(
    folder: str, reading: Reading, patterns: Sequence[str] = (), skipped: Iterable[str] = ()
) -> Iterator[str]:
    """Yield files of JSON lines, and those that match a pattern. Links are followed once."""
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
    """Make one `Transcript` of the files of each conversation.

    Each member is a tuple: the conversation's key, whether the file is a subagent's, and its path.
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
    """Yield the valid rows among a file's first lines. A pipe is skipped: it reads only once."""
    for line in islice(_lines(path, Reading()), _FIRST_LINES if os.path.isfile(path) else 0):
        with suppress(*WRONG_SHAPE):
            yield {**_decode(line)}


def file_events(
    path: str, parse: Callable[[Json, int], Parsed], known: Sequence[object], reading: Reading
) -> Events:
    """Yield a file's events. Usage in a row whose type is not `known` adds a warning."""
    has_warned = False

    def parse_line(line: str, number: int) -> Parsed:
        nonlocal has_warned
        found = parse(row := _decode(line), number)
        if not (found or has_warned or row.get("type") in known) and _USAGE_FIELD.search(line):
            has_warned = True
            reading.uncounted[_UNKNOWN_FORMAT] += 1
        return found

    return parse_lines(_lines(path, reading), parse_line, reading)


def parse_lines(
    lines: Iterable[Line], parse: Callable[[Line, int], Parsed], reading: Reading
) -> Events:
    """The events in some lines. A broken line is counted and skipped, and an empty one ignored."""
    counts = reading.lines
    for number, line in enumerate(lines, 1):
        if not line:
            continue
        counts.read += 1
        try:
            found = parse(line, number)
        except WRONG_SHAPE:
            counts.broken += 1
            continue
        if found:
            place, events = found
            for event in events:
                yield place, event
        else:
            counts.other += 1


def _decode(line: str) -> Any:
    """As `json.loads` does it, but without its two slow searches for white space."""
    row, end = _DECODER.raw_decode(line)
    if line[end:].strip():
        raise ValueError("text after the row")
    return row


def _decompressed(path: str, disk: "BufferedReader[FileIO]") -> Any:
    """Go by the first bytes as well as the name, which a download or a pipe may have lost."""
    start = disk.peek(len(_ZSTD_MAGIC))
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell's `>` writes
        raise OSError("it is saved as UTF-16: save it as UTF-8")
    if path.endswith(".gz") or start.startswith(_GZIP_MAGIC):
        return gzip.GzipFile(fileobj=disk)
    if not (path.endswith(".zst") or start.startswith(_ZSTD_MAGIC)):
        return disk
    package = "compression" if sys.version_info >= (3, 14) else "backports"
    try:
        return importlib.import_module(f"{package}.zstd").ZstdFile(disk)
    except ImportError:
        raise OSError("it is packed with zstd: install cavefilter[proxy], or unpack it") from None


def _lines(path: str, reading: Reading) -> Iterator[str]:
    """Yield a file's lines. A blank line, or one that is too long, is yielded as ""."""
    try:
        with BufferedReader(FileIO(path), 1 << 16) as disk:
            file = _decompressed(path, disk)
            reported = pending = 0
            while line := file.readline(LONGEST_LINE):
                pending += len(line)
                if len(line) == LONGEST_LINE and not line.endswith(b"\n"):
                    while (line := file.readline(LONGEST_LINE)) and not line.endswith(b"\n"):
                        pass
                    line = b""
                    refusal = f"a line is over the limit of {LONGEST_LINE / 1e6:g} MB"
                    reading.cannot_read(path, ValueError(refusal))
                elif len(line) > _HUGE_LINE:
                    # One emoji would make all of its text take four bytes for a character.
                    line = line.translate(None, _FOUR_BYTE_STARTS)
                text, line = line.decode(errors="replace"), b""  # frees the bytes
                yield text.lstrip("\ufeff \t\r\n")
                if pending > _PROGRESS_BYTES and disk.seekable():
                    reading.advance(disk.tell() - reported)
                    reported, pending = disk.tell(), 0
            reading.advance(os.fstat(disk.fileno()).st_size - reported)
    except Exception as error:  # each compression format has errors of its own
        reading.cannot_read(path, error)


def is_unique(given: str) -> bool:
    """Whether an id can be the API's own. A relay may write nothing, a constant or a counter."""
    return len(given) >= 16


def seconds(timestamp: str) -> float:
    when = datetime.fromisoformat(timestamp).timestamp()
    if not 0 <= when <= LATEST_TIME:
        raise ValueError("timestamp")
    return when


def string(value: object) -> str:
    """Return `value`, or raise TypeError if it is not a string."""
    if type(value) is not str:
        raise TypeError("not a string")
    return value


def count(table: Json, name: str) -> int:
    """Return a number of tokens, or raise if it is not valid. A relay may write `100.0`."""
    value = table.get(name) or 0
    if not 0 <= value < 10**12 or value % 1:
        raise ValueError(name)
    return int(value)
