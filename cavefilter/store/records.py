"""Stores small values with `marshal`, which loads faster than `json`. A damaged one is skipped."""

from __future__ import annotations

import marshal
import os
from _blake2 import blake2b

from cavefilter.base.files import open_private, read_bytes, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = 1
_MARSHAL_FORMAT = 4
_CHECK_BYTES = 4


def pack(value: Any) -> bytes:
    body = marshal.dumps((VERSION, value), _MARSHAL_FORMAT)
    return len(body).to_bytes(4) + _check(body) + body


def unpack_all(data: bytes) -> list[Any]:
    """The values up to the first damaged one."""
    values = []
    at = 0
    while at < len(data):
        start = at + 4 + _CHECK_BYTES
        body = data[start : start + int.from_bytes(data[at : at + 4])]
        if _check(body) != data[at + 4 : start]:
            break
        version, value = marshal.loads(body)
        if version == VERSION:
            values.append(value)
        at = start + len(body)
    return values


def load(path: str) -> dict[str, Any]:
    values = unpack_all(read_bytes(path))
    return values[0] if values else {}


def save(path: str, value: dict[str, Any]) -> None:
    """Write in place, so that a lock on `path` stays valid. Raises OSError."""
    descriptor = open_private(path, os.O_WRONLY)
    try:
        data = pack(value)
        write_all(descriptor, data)
        os.ftruncate(descriptor, len(data))
    finally:
        os.close(descriptor)


def _check(body: bytes) -> bytes:
    return blake2b(body, digest_size=_CHECK_BYTES).digest()
