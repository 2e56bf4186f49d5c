"""Cleans, once, the command names that earlier releases stored.

They could take an option's value for the program, such as TOKEN in
`uvx --default-index https://TOKEN@host tool`. The command line was never stored, and a password can
look like any word, so a name stays only if it is known to be a program's or a tool's. The others
are overwritten in place, which is safe beside other writers.
"""

import mmap
import os
import re
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

from cavefilter.base.files import decode
from cavefilter.filters.table import TABLE
from cavefilter.shell.launchers import is_well_known
from cavefilter.store.originals import ORIGINALS

_REPLACEMENT = b"other"
# A shorter word is no credential, and any other spelling was never taken for a program.
_NAME = rb"(?P<name>[\w.+-]{5,40})"
_IN_HISTORY = re.compile(
    rb'"kind": ?"(?:run|recall)",(?:[^\n]*?"project": ?"(?P<project>[^"]*)")?[^\n]*?"name": ?"%b"'
    % _NAME
)
_IN_ORIGINAL = re.compile(rb"\A1\t\w+\t\w+\t%b\t[^\t]*\t(?P<project>.*)" % _NAME)
_FILTERED = {program.split()[0] for row in TABLE for program in row.programs}
_SCRIPT_OR_TOOL = re.compile(
    r".*\.(?:sh|py|js|ts|rb|ps1)|mcp_.*|web_?(?:fetch|search)|other", re.IGNORECASE
)
_PROJECT_FOLDERS = (".", "bin", "scripts", ".venv/bin", "venv/bin", "node_modules/.bin")


def clean(root: str) -> None:
    """Replace the suspect names in the history, originals and contexts. Raises OSError."""
    suspects = _overwrite(Path(root, "history.jsonl"), _IN_HISTORY, closer=b'"')
    for path in Path(root, ORIGINALS).glob("*"):
        suspects |= _overwrite(path, _IN_ORIGINAL)
    for path in Path(root, "contexts").glob("*.seen"):
        if any(map(path.read_bytes().__contains__, suspects)):
            path.unlink()
    Path(root, "left-alone.jsonl").unlink(missing_ok=True)


def _overwrite(path: Path, pattern: re.Pattern[bytes], closer: bytes = b"") -> set[bytes]:
    """Replace the suspect names in a file, padded with blanks after `closer`, and return them."""
    found = []
    # An empty file cannot be mapped.
    with suppress(FileNotFoundError, ValueError), path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0) as content:
            found = [
                (match.start("name"), match["name"])
                for match in pattern.finditer(content)
                if not _is_known(match["name"], match["project"] or b"")
            ]
        for start, name in found:
            file.seek(start)
            file.write((_REPLACEMENT + closer).ljust(len(name + closer)))
    return {name for _, name in found}


@cache
def _is_known(stored: bytes, project: bytes) -> bool:
    name = stored.decode()
    if name in _FILTERED or is_well_known(name) or _SCRIPT_OR_TOOL.fullmatch(name):
        return True
    own = (os.path.join(decode(project), folder, name) for folder in _PROJECT_FOLDERS)
    return bool(shutil.which(name)) or any(map(os.path.isfile, own))
