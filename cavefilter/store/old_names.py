"""Cleans, once, the command names that earlier releases stored.

They could take an option's value for the program, such as TOKEN in
`uvx --default-index https://TOKEN@host tool`. The command line was never stored, so a name is
judged by its looks. It is overwritten in place, which is safe beside other writers.
"""

import mmap
import re
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

from cavefilter.store.originals import ORIGINALS

_REPLACEMENT = b"other"
# A shorter word is no credential, and any other spelling was never taken for a program.
_NAME = rb"([\w.+-]{5,40})"
_IN_HISTORY = re.compile(rb'"kind": ?"(?:run|recall)",[^\n]*?"name": ?"%b"' % _NAME)
_IN_ORIGINAL = re.compile(rb"\A1\t\w+\t\w+\t%b\t" % _NAME)
# Lower-case words, a script, or an agent's own tool such as WebFetch.
_ORDINARY = re.compile(
    r"[a-z]{1,12}(?:[-_.+][a-z]{1,12}){0,3}[0-9]{0,2}|.*\.(?:sh|py|js|ts|rb|ps1)|mcp__.*"
    r"|(?:[A-Z][a-z]{2,9}){1,3}"
)
_TELLING = re.compile("token|secret|passw", re.IGNORECASE)


def clean(root: str) -> None:
    """Raises OSError."""
    is_program = cache(_is_program)  # a history names few programs many times
    doubtful: set[bytes] = set()
    files = [(path, _IN_ORIGINAL, b"") for path in Path(root, ORIGINALS).glob("*")]
    for path, pattern, quote in [(Path(root, "history.jsonl"), _IN_HISTORY, b'"'), *files]:
        # An empty file cannot be mapped.
        with suppress(FileNotFoundError, ValueError), path.open("r+b") as file:
            with mmap.mmap(file.fileno(), 0) as content:
                found = [
                    (m.start(1), m[1]) for m in pattern.finditer(content) if not is_program(m[1])
                ]
            for start, name in found:
                doubtful.add(name)
                file.seek(start)
                file.write((_REPLACEMENT + quote).ljust(len(name + quote)))
    for path in Path(root, "contexts").glob("*.seen") if doubtful else ():
        if any(map(path.read_bytes().__contains__, doubtful)):
            path.unlink()
    Path(root, "left-alone.jsonl").unlink(missing_ok=True)


def _is_program(stored: bytes) -> bool:
    name = stored.decode()
    is_ordinary = _ORDINARY.fullmatch(name) and (
        name.startswith("mcp__") or not _TELLING.search(name)
    )
    return bool(is_ordinary or shutil.which(name))
