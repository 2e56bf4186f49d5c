"""Reads transcripts that hold one JSON object a line, packed or not."""

from __future__ import annotations

import gzip
import importlib
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any, BinaryIO, TypeVar

from cavefilter.model.transcript import LATEST_TIME, Event, Place, Reading, Reply, SummedUsage

Json = dict[str, Any]
Line = TypeVar("Line")
# From a row and its line number. It may raise on a row of the wrong shape.
Parse = Callable[[Json, int], tuple[Place, Sequence[Event]] | None]

SUFFIXES = (".jsonl", ".jsonl.gz", ".jsonl.zst")
# Parsing a line takes three times its size in memory.
LONGEST_LINE = 40_000_000
UNKNOWN_FORMAT = "Usage in a format that this version of cavefilter does not know is not counted"
WRONG_SHAPE = (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError)
_PROGRESS_BYTES = 1 << 20
_FIRST_LINES = 20
# A relay may write an empty id, a constant or a counter. Those of the APIs are longer than this.
_SHORTEST_UNIQUE_ID = 16
_USAGE_FIELD = re.compile(rb'(?:input|prompt)_?[tT]oken(?:s|Count)" ?: ?[1-9]')
_DECODER = json.JSONDecoder()


def stem(path: str) -> str:
    return path.removesuffix(".gz").removesuffix(".zst").removesuffix(".jsonl")


def first_rows(path: str) -> Iterator[Json]:
    """The sound rows among a file's first lines. A pipe gives none, as it can be read only once."""
    for line in islice(_lines(path, Reading()), _FIRST_LINES if os.path.isfile(path) else 0):
        with suppress(*WRONG_SHAPE):
            yield {**_decode(line)}


def events(path: str, parse: Parse, reading: Reading) -> Iterator[tuple[Place, Event]]:
    """The events in a file. If it logs tokens but no request is found, the reader is outdated."""
    has_requests = has_usage = False

    def decode(line: bytes) -> Any:
        nonlocal has_usage
        has_usage = has_usage or (not has_requests and bool(_USAGE_FIELD.search(line)))
        return _decode(line)

    for found in parsed(_lines(path, reading), decode, parse, reading):
        has_requests = has_requests or isinstance(found[1], Reply | SummedUsage)
        yield found
    if has_usage and not has_requests:
        reading.uncounted[UNKNOWN_FORMAT] += 1


def parsed(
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
    return _DECODER.decode(line.decode("utf-8", "replace").removeprefix("\ufeff"))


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
    value = table.get(name) or 0
    if type(value) is not int or not 0 <= value < 10**12:
        raise ValueError(name)
    return value
