"""Which files `compress` takes. Everything else is refused before anything is touched."""

import json
import re
import stat
from pathlib import Path

from cavefilter.base import places
from cavefilter.base.text import FileFault, editable
from cavefilter.prose.compress import Refused

MAX_BYTES = 500_000

_MARKUP = (".md", ".markdown", ".mdown", ".mkd", ".mdc", ".mdx", ".rst", ".tex", ".typ")
_PLAIN = ("", ".txt", ".text", ".todo")
_NOT_PROSE_NAME = re.compile(
    r"(?:.*[-_.])?(?:requirements|constraints)[-_.\w]*\.txt|(?:cmakelists|cmakecache|robots)\.txt"
    r"|(?:gnu)?makefile|(?:docker|container|gem|rake|just|proc|vagrant|jenkins|brew|pip)file"
    r"|codeowners|\.\w*(?:ignore|rc|config|attributes|modules|profile)"
)
_BACKUP_NAME = re.compile(r"~$|\.(?:bak|backup|orig|original|old)(?:\.|$)")
_SECRET_FOLDERS = {".ssh", ".aws", ".gnupg", ".kube", ".docker", "secrets", "credentials"}
_SECRET_NAME = re.compile(
    r"^\.env(?:\.|$)|^\.(?:netrc|pgpass)|^id_(?:rsa|dsa|ecdsa|ed25519)|\.(?:pem|key|p12|pfx)$"
    r"|(?<![a-z])(?:secret|credential|password|passwd|token|(?:api|access|private)[-_ ]?key)s?"
    r"(?![a-z])"
)
_PRIVATE_KEY = re.compile(r"^-----BEGIN [A-Z ]*PRIVATE KEY", re.M)
_CODE_LINE = re.compile(
    r"""\s*+(?:
        [\w.-]+\s*[:+?]?=.* | \[[\w. "-]+\] | [a-z_][\w.-]*:(?:\s+\S+)? | -\ [\w-]+:\ \S+
      | (?:import|export|def|class|function|const|let|var|package|func|fn|return|FROM|RUN|COPY)\ .*
      | from\ \S+\ import\ .* | \#include.* | [\w.]+\(.*\) | .*[{};] | <[^>]+>(?:.*>)?
    )\s*""",
    re.X,
)
_MAX_CODE_SHARE = 0.4


def backups_folder() -> Path:
    return Path(places.data_dir(), "backups")


def read_prose(path: Path) -> bytes:
    """The content of `path`, if it is prose that may be compressed. Raises Refused or OSError."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Refused("it is a folder" if path.is_dir() else "it is not a regular file")
    target = path.resolve()
    for name in (path.absolute(), target):
        _check_name(name)
    if status.st_size > MAX_BYTES:
        raise Refused(f"it is over 500 kB ({status.st_size:,} bytes)")
    if status.st_nlink > 1:
        raise Refused("it has other hard links, which an atomic write would separate from it")
    content = path.read_bytes()
    text, _ = decode(content)
    if _PRIVATE_KEY.search(text):
        raise Refused("it holds a secret: a private key")
    if target.suffix.lower() in _PLAIN and _looks_like_code(text):
        raise Refused("its content looks like code or configuration")
    return content


def decode(content: bytes) -> tuple[str, str]:
    """The text, and the encoding to write it back in."""
    try:
        text, encoding = editable(content)
    except FileFault as fault:
        raise Refused(f"line {fault.line}: {fault}") from None
    if "\0" in text:
        raise Refused("it is not UTF-8 text: it holds NUL bytes")
    return text, encoding


def _check_name(path: Path) -> None:
    name, suffix = path.name.lower(), path.suffix.lower()
    if _BACKUP_NAME.search(name) or path.is_relative_to(backups_folder().resolve()):
        raise Refused("it is a backup")
    if _SECRET_NAME.search(name) or _SECRET_FOLDERS & {part.lower() for part in path.parts[:-1]}:
        raise Refused("its path suggests that it holds secrets")
    if _NOT_PROSE_NAME.fullmatch(name):
        raise Refused("it is code or configuration, not prose")
    if suffix not in _MARKUP + _PLAIN:
        raise Refused(f"{suffix} is code, configuration or data, not a prose format such as .md")


def _looks_like_code(text: str) -> bool:
    if text.startswith(("#!", "<?")) or _is_json(text):
        return True
    unfenced = "".join(text.split("```")[::2])
    lines = [line[:300] for line in unfenced.splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith(("# ", "//"))]
    return sum(bool(_CODE_LINE.fullmatch(line)) for line in lines) > _MAX_CODE_SHARE * len(lines)


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
