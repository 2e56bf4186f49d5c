"""Counts tokens for reports: with tiktoken where its vocabulary is at hand, or else by estimate.

We find and download the vocabulary ourselves. tiktoken's own download has no timeout, and its
cache is in the temporary folder, which gets emptied.
"""

import functools
import hashlib
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cavefilter.base import estimate, places
from cavefilter.base.files import read_bytes, remove, write_atomically

ENCODING = "o200k_base"
COUNTED_LABEL = f"tiktoken {ENCODING}, a stand-in for the model's tokenizer"
ESTIMATED_LABEL = f"an estimate, as tiktoken's {ENCODING} vocabulary is not available"

URL = "https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"
SHA256 = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
# A mirror to download from instead. Set and empty, it forbids the download.
URL_VARIABLE = "CAVEFILTER_VOCABULARY_URL"
# The name under which tiktoken looks for it in a cache folder.
FILE_NAME = hashlib.sha1(URL.encode(), usedforsecurity=False).hexdigest()

RETRY_SECONDS = 6 * 3600
TIMEOUT_SECONDS = 1.5
_LARGEST_BYTES = 8_000_000

_PIECE_CHARS = 8000
# No token spans this kind of line end, so counts of the pieces add up to the count of the whole.
_BOUNDARY = re.compile(r"\n(?=[ \t]{0,200}[^\s/])")


@dataclass(frozen=True)
class TokenCounter:
    count: Callable[[str], int]
    estimated: bool


ESTIMATE = TokenCounter(estimate.tokens, estimated=True)


def counter(download: bool = False) -> TokenCounter:
    """Return the best counter at hand. Only with `download` may it use the network, briefly."""
    folder = find_vocabulary() or (download_vocabulary() if download else None)
    return _tiktoken_counter(folder) if folder else ESTIMATE


@functools.cache
def _tiktoken_counter(folder: str) -> TokenCounter:
    import tiktoken  # slow to load, and `bill` counts nothing

    # The variable is the only way to tell tiktoken where its vocabulary is.
    previous = os.environ.get("TIKTOKEN_CACHE_DIR")
    os.environ["TIKTOKEN_CACHE_DIR"] = folder
    try:
        encode = tiktoken.get_encoding(ENCODING).encode_ordinary
    finally:
        if previous is None:
            del os.environ["TIKTOKEN_CACHE_DIR"]
        else:
            os.environ["TIKTOKEN_CACHE_DIR"] = previous
    return TokenCounter(
        lambda text: sum(len(encode(each)) for each in pieces(text)), estimated=False
    )


def pieces(text: str) -> Iterator[str]:
    """Split text into short parts, as tiktoken is quadratic on an endless word, or crashes."""
    start = 0
    while len(text) - start > 2 * _PIECE_CHARS:
        boundary = _BOUNDARY.search(text, start + _PIECE_CHARS, start + 2 * _PIECE_CHARS)
        end = boundary.end() if boundary else start + 2 * _PIECE_CHARS
        yield text[start:end]
        start = end
    yield text[start:]


def find_vocabulary() -> str | None:
    """Return a folder that holds an intact copy."""
    folders = (
        os.environ.get("TIKTOKEN_CACHE_DIR"),
        os.environ.get("DATA_GYM_CACHE_DIR"),
        _own_folder(),
        os.path.join(tempfile.gettempdir(), "data-gym-cache"),
    )
    for folder in folders:
        if folder and _is_intact(read_bytes(os.path.join(folder, FILE_NAME))):
            return folder
    return None


def download_vocabulary() -> str | None:
    """Return the folder that now holds it, or None. A failure is not tried again for some hours."""
    # These are slow to load, and needed only once.
    from http.client import HTTPException
    from urllib.request import urlopen

    url = os.environ.get(URL_VARIABLE, URL)
    attempt = os.path.join(_own_folder(), "attempt-" + hashlib.sha256(url.encode()).hexdigest()[:8])
    if not url or _is_recent(attempt):
        return None
    try:
        # Record the attempt first: if nothing can be written, there is no point in downloading.
        write_atomically(attempt, b"")
        with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            data = response.read(_LARGEST_BYTES)
        if not _is_intact(data):
            return None
        write_atomically(os.path.join(_own_folder(), FILE_NAME), data)
    except (OSError, ValueError, HTTPException):
        return None
    remove(attempt)
    return _own_folder()


def _own_folder() -> str:
    return os.path.join(places.data_dir(), "vocabulary")


def _is_intact(data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == SHA256


def _is_recent(path: str) -> bool:
    try:
        return 0 <= time.time() - os.stat(path).st_mtime + 1 < RETRY_SECONDS
    except OSError:
        return False
