"""The exact outputs that `recall` prints, and what was shown in their place.

An original is one line of tab-separated fields, then the output. The fields are the format's
version, "plain" or "zlib", the output's hash, the command's name, the filters that cut it, and the
project. Its id, which is also the file's name, is the start of the hash.

If the agent keeps no record of a conversation, its originals are encrypted, each with a random id
that stands only in its marker. However that conversation ends, nothing readable is left behind.
"""

from __future__ import annotations

import os
from _blake2 import blake2b

from cavefilter.base import files
from cavefilter.base.files import decode, digest, encode, remove
from cavefilter.base.record import record
from cavefilter.store import files_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

VERSION = "1"
ORIGINALS, SHOWN, ENCRYPTED = "originals", "shown", "sealed"
_HASH_BYTES = 16
_ENCRYPTED_ID_DIGITS = 20
_CHUNK = 1 << 20


@record
class Origin:
    """Where an original came from."""

    name: str
    filters: Sequence[str]
    project: str


class Originals:
    def __init__(self, root: str, max_bytes: int) -> None:
        self.root = root
        self._max_bytes = max_bytes

    def save(self, data: bytes, origin: Origin, encrypted_for: str = "") -> str:
        """Store `data` and return its id. Raises OSError if it cannot be kept.

        `encrypted_for` names the ephemeral conversation that it belongs to.
        """
        return self._save(lambda: [data], "plain", origin, encrypted_for)

    def save_large(
        self, chunks: Callable[[], Iterable[bytes]], origin: Origin, encrypted_for: str = ""
    ) -> str:
        """Store an output that is too large for memory. It is read twice, and compressed."""
        return self._save(chunks, "zlib", origin, encrypted_for)

    def _save(
        self,
        chunks: Callable[[], Iterable[bytes]],
        packing: str,
        origin: Origin,
        encrypted_for: str,
    ) -> str:
        hasher = blake2b(digest_size=_HASH_BYTES)
        for chunk in chunks():
            hasher.update(chunk)
        content = _packed(packing, hasher.hexdigest(), origin, chunks())
        if encrypted_for:
            key = os.urandom(_ENCRYPTED_ID_DIGITS // 2).hex()
            path = os.path.join(self.root, ENCRYPTED, f"{encrypted_for}-{digest(encode(key))}")
            content = _apply_cipher(content, key)
        else:
            key = self._id_for(hasher.hexdigest())
            path = self.path(key)
        temporary = f"{path}.{os.urandom(4).hex()}.tmp"
        descriptor, size = files.open_private(temporary, os.O_WRONLY | os.O_EXCL), 0
        try:
            try:
                for chunk in content:
                    if (size := size + len(chunk)) > self._max_bytes:
                        raise OSError("larger than the store")
                    files.write_all(descriptor, chunk)
            finally:
                os.close(descriptor)
            files.replace(temporary, path)
        finally:
            remove(temporary)
        return key

    def origin(self, key: str) -> Origin | None:
        fields = self._fields(key)
        return Origin(fields[3].rstrip(), fields[4].split(","), fields[5]) if fields else None

    def read(self, key: str) -> Iterator[bytes]:
        """Yield the output. Raises OSError if it is gone, or in the end ValueError if damaged."""
        import zlib

        stored = self._stored(key, _CHUNK)
        fields, pending = _split_header(next(stored, b""))
        if not fields:
            raise ValueError("its header is unreadable")
        hasher = blake2b(digest_size=_HASH_BYTES)
        unpacker = zlib.decompressobj() if fields[1] == "zlib" else None
        while pending := pending or next(stored, b""):
            try:
                chunk = unpacker.decompress(pending, _CHUNK) if unpacker else pending
            except zlib.error as error:
                raise ValueError(str(error)) from None
            pending = unpacker.unconsumed_tail if unpacker else b""
            hasher.update(chunk)
            yield chunk
        if hasher.hexdigest() != fields[2]:
            raise ValueError("its content does not match its hash")

    def save_shown(self, key: str, original_bytes: int, shown: str) -> None:
        """Keep what the model saw, for `cavefilter cuts`. A failure loses only this record."""
        try:
            content = b"1 %d\n%b" % (original_bytes, encode(shown))
            files.write_atomically(os.path.join(self.root, SHOWN, key), content)
        except OSError:
            pass

    def shown(self, key: str) -> tuple[int, str] | None:
        """The original's size in bytes, and the text that was shown in its place."""
        path = os.path.join(self.root, SHOWN, os.path.basename(key))
        header, _, shown = files.read_bytes(path).partition(b"\n")
        version, _, size = header.partition(b" ")
        return (int(size), decode(shown)) if version == b"1" and size.isdigit() else None

    def delete_encrypted(self, conversation: str) -> None:
        for path in files_in(self.root, ENCRYPTED):
            if os.path.basename(path).startswith(f"{conversation}-"):
                remove(path)

    def newest_first(self) -> list[str]:
        made = {}
        try:
            for entry in os.scandir(os.path.join(self.root, ORIGINALS)):
                if "." not in entry.name:
                    made[entry.name] = entry.stat().st_mtime_ns
        except OSError:  # a sweep is going on, or there is no store
            pass
        return sorted(made, key=made.__getitem__, reverse=True)

    def path(self, key: str) -> str:
        encrypted = files_in(self.root, ENCRYPTED) if is_sealed(key) else []
        plain = os.path.join(self.root, ORIGINALS, os.path.basename(key))
        return next((path for path in encrypted if path.endswith(digest(encode(key)))), plain)

    def _id_for(self, full_hash: str) -> str:
        """The first 8 digits of the hash, or all of it if another output has those."""
        existing = self._fields(full_hash[:8])
        return full_hash if existing and existing[2] != full_hash else full_hash[:8]

    def _fields(self, key: str) -> list[str]:
        try:
            return _split_header(next(self._stored(key, 1 << 16), b""))[0]
        except OSError:
            return []

    def _stored(self, key: str, chunk_bytes: int) -> Iterator[bytes]:
        with open(self.path(key), "rb") as file:
            chunks = iter(lambda: file.read(chunk_bytes), b"")
            yield from _apply_cipher(chunks, key) if is_sealed(key) else chunks


def is_sealed(key: str) -> bool:
    return len(key) == _ENCRYPTED_ID_DIGITS


def _packed(
    packing: str, full_hash: str, origin: Origin, chunks: Iterable[bytes]
) -> Iterator[bytes]:
    fields = (VERSION, packing, full_hash, origin.name, ",".join(origin.filters), origin.project)
    yield encode("\t".join(f.replace("\t", " ").replace("\n", " ") for f in fields) + "\n")
    if packing == "plain":
        yield from chunks
        return
    import zlib

    packer = zlib.compressobj(1)
    yield from map(packer.compress, chunks)
    yield packer.flush()


def _split_header(start: bytes) -> tuple[list[str], bytes]:
    """The header's fields, or none if it is damaged, and the bytes after it."""
    header, _, rest = start.partition(b"\n")
    fields = decode(header).split("\t")
    return (fields if len(fields) == 6 and fields[0] == VERSION else []), rest


def _apply_cipher(chunks: Iterable[bytes], key: str) -> Iterator[bytes]:
    """Encrypt or decrypt: XOR each block with SHAKE-256 of the key and the block's number.

    The standard library has no cipher, and the plugin runs without other packages.
    """
    from hashlib import shake_256

    position = 0
    for chunk in chunks:
        at = 0
        while at < len(chunk):
            block, offset = divmod(position + at, _CHUNK)
            piece = chunk[at : at + _CHUNK - offset]
            pad = shake_256(encode(f"{key} {block}")).digest(offset + len(piece))[offset:]
            yield (int.from_bytes(piece) ^ int.from_bytes(pad)).to_bytes(len(piece))
            at += len(piece)
        position += len(chunk)
