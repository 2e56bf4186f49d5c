"""Masks secrets as Copilot does after its hooks have run, so that cavefilter never holds one.

`clone https://ann:pw@host/x` gives `clone ******host/x`. The client tests compare the two maskings.
"""

import os

from cavefilter.base.files import decode, encode, open_private

_VALUE = r"""[^\s'";]+"""
_PASSWORD = rf'(?:{_VALUE}|"[^"]+")'
# Each pattern has lower-case hints. A match holds all the words of one, so most calls need not
# load `re`. A token needs no word boundary before it, since a colour code may stand there.
_SECRETS = {
    r"gh[pousr]_[A-Za-z0-9]{36}\b": ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"),
    r"github_pat_\d[A-Za-z0-9]{21}_[A-Za-z0-9]{59}\b": ("github_pat_",),
    r"v1\.[0-9A-Fa-f]{40}\b": ("v1.",),
    r"npm_[A-Za-z0-9]{36}\b": ("npm_",),
    r"oy2[a-p][a-z0-9]{42}\b": ("oy2",),  # NuGet
    r"x-ghcr-signature=[^&\s]+": ("x-ghcr-signature=",),
    rf"eyJ(?:0eXA|hbGc|4NXQ|raWQ)iOi{_VALUE}": ("eyj",),
    rf"\bBearer\s+{_VALUE}": ("bearer",),
    rf"\b(?i:password|pwd)={_PASSWORD}": ("password=", "pwd="),
    rf"(?<!\s)\s++-(?i:password|pwd)\s+{_PASSWORD}": ("-password", "-pwd"),
    r"[A-Za-z][A-Za-z0-9+.-]{0,30}://[\w.~!$&'()*+,;=%-]++:[\w.~!$&'()*+,;=%:-]*+@": (":// @",),
    # Azure's keys have a signature at a fixed place.
    r"\b[\w~.-]{3}(?:7Q~[\w~.-]{31}|8Q~[\w~.-]{34})\b": ("7q~", "8q~"),
    r"[A-Za-z0-9+/]{76}(?:APIM|ACDb|\+ABa|\+AMC|\+ASt)[A-Za-z0-9+/]{6}==": (
        *("apim", "acdb", "+aba", "+amc", "+ast"),
    ),
    r"[A-Za-z0-9+/]{33}(?:AIoT|\+ASb|\+AEh|\+ARm|AzCa)[A-P][A-Za-z0-9+/]{5}=": (
        *("aiot", "+asb", "+aeh", "+arm", "azca"),
    ),
    r"[\w-]{44}AzFu[\w-]{6}==": ("azfu",),
    r"[A-Za-z0-9+/]{42}(?:AzSe|\+ACR)[A-D][A-Za-z0-9+/]{5}\b": ("azse", "+acr"),
}
_CHUNK_BYTES = 1 << 22


def masked(text: str) -> str:
    lower = text.lower()
    patterns = [
        pattern
        for pattern, hints in _SECRETS.items()
        if any(all(word in lower for word in hint.split()) for hint in hints)
    ]
    if not patterns:
        return text
    import re

    # Each is sought in the whole text, because one secret may begin inside another.
    spans = [found.span() for each in patterns for found in re.finditer(each, text, re.ASCII)]
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], "******"]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def write_masked(source: str, target: str) -> None:
    """Copies a file of any size without its secrets. Raises OSError."""
    descriptor = open_private(target, os.O_WRONLY | os.O_EXCL)
    with open(descriptor, "wb") as copy, open(source, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES) + file.readline(_CHUNK_BYTES):
            copy.write(encode(masked(decode(chunk))))
