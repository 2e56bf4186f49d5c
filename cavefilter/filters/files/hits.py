"""Reads the lines that grep, rg and git grep print."""

from __future__ import annotations

import re

# Group 1 is the file. A name with spaces or colons is believed only if it has an extension.
_EXTENSION = r"\.[A-Za-z]\w{0,15}"
_PLAIN = re.compile(r"((?:[A-Za-z]:\\)?[^\s:\"'`<>|]{1,500}+):(?!//\w+\.\w)")
_UNUSUAL = re.compile(rf"([^\s\"'`](?:(?!: )[^\t\"`]){{0,300}}?{_EXTENSION}):(?=\d{{1,9}}:)")
_SPACED = re.compile(rf"([\w.~-]*/[^\t:\"`]{{1,300}}{_EXTENSION}):")
_HAS_EXTENSION = re.compile(rf"{_EXTENSION}$")
_NUMBER = re.compile(r"(\d{1,9})([:-])")
_CONTEXT_LIKE = re.compile(rf"{_EXTENSION}-\d{{1,9}}-")
_BARE_NAMES = ("Makefile", "Dockerfile", "Justfile", "justfile", "Gemfile", "LICENSE", "README")
GAP = "--"


class Hit:
    """A matching line (`mark` is ":"), a context line ("-") or the gap between blocks ("--")."""

    __slots__ = ("mark", "number", "path", "text")

    def __init__(self, path: str, number: str, mark: str, text: str) -> None:
        self.path = path
        self.number = number
        self.mark = mark
        self.text = text


def parse(lines: list[str], words: set[str]) -> list[Hit | None]:
    """One item for each line. `words` are the search's arguments, which may name files."""
    numbered = any(re.fullmatch(r"-[A-Za-z]*n[A-Za-z]*\d*|--line-number", word) for word in words)
    hits = [_match(line, words, numbered) for line in lines]
    # A context line cannot be split on its own, since names hold dashes. Its hit tells how.
    for order in (range(len(lines)), range(len(lines) - 1, -1, -1)):
        near = None
        for index in order:
            hit = hits[index]
            if near and not (hit and hit.mark == "-"):
                hit = hits[index] = _context(lines[index], near, hit) or hit
            near = hit
    for index, line in enumerate(lines):
        if line == GAP and 0 < index < len(lines) - 1 and hits[index + 1]:
            before = hits[index - 1]
            hits[index] = before and Hit(before.path, "", GAP, "")
    return hits


def _match(line: str, words: set[str], numbered: bool) -> Hit | None:
    if words and (bare := _NUMBER.match(line)) and bare[2] == ":":
        if not _UNUSUAL.match(line) or " " in line.partition(".")[0] or "\t" in line:
            return Hit("", bare[1], ":", line[bare.end() :])
        return None
    path = _path(line, words, numbered)
    if not path or _CONTEXT_LIKE.search(path):
        return None
    rest = line[len(path) + 1 :]
    if (number := _NUMBER.match(rest)) and number[2] == ":":
        return Hit(path, number[1], ":", rest[number.end() :])
    return Hit(path, "", ":", rest)


def _path(line: str, words: set[str], numbered: bool) -> str:
    match = _PLAIN.match(line)
    plain = match[1] if match else ""
    has_number = bool(match and (number := _NUMBER.match(line, match.end())) and number[2] == ":")
    if (
        has_number
        and (numbered or "/" in plain or plain in _BARE_NAMES)
        and not plain[-1].isdigit()
    ):
        return plain
    named = bool(_HAS_EXTENSION.search(plain))
    if named and (has_number or not numbered):
        return plain
    if ":" not in line:
        return ""
    if match := _UNUSUAL.match(line):
        return match[1]
    if named or plain in _BARE_NAMES or (plain.count("/") > 1 and not plain[0].isdigit()):
        return plain
    return match[1] if words and not plain and (match := _SPACED.match(line)) else ""


def _context(line: str, near: Hit, parsed: Hit | None) -> Hit | None:
    """`line` as context of the hit next to it. `parsed` is what it looked like on its own."""
    if near.path and not line.startswith(near.path + "-"):
        return None
    rest = line[len(near.path) + 1 :] if near.path else line
    if not near.number:
        # `a.txt-old:x` after `a.txt:x` is rather a hit in another file.
        return None if parsed and " " not in parsed.path else Hit(near.path, "", "-", rest)
    number = _NUMBER.match(rest)
    if number and number[2] == "-" and abs(int(number[1]) - int(near.number)) == 1:
        return Hit(near.path, number[1], "-", rest[number.end() :])
    return None
