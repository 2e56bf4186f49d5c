"""Reads the lines that grep, rg and git grep print.

src/cart.py:3:import tax   ->   Hit("src/cart.py", "3", ":", "import tax")
"""

import re
from collections.abc import Collection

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
NO_RANK = 1 << 62


class Hit:
    """A matching line (`mark` is ":"), a context line ("-") or the gap between blocks ("--")."""

    __slots__ = ("mark", "number", "path", "rank", "text")

    def __init__(self, path: str, number: str, mark: str, text: str) -> None:
        self.path = path
        self.number = number
        self.mark = mark
        self.text = text
        # Set where not all hits fit. In its file, the lowest rank is the last to go.
        self.rank = NO_RANK


class Search:
    """What the search commands say about their output. With none, anything is possible."""

    def __init__(self, commands: list[tuple[str, ...]], beside_text: bool) -> None:
        self.beside_text = beside_text
        self.words = {word for argv in commands for word in argv}
        # What a hit without a file's name is most likely from.
        self.last_word = commands[-1][-1] if commands else ""
        letters = _letters(self.words)
        self.numbered = _asks_for_numbers(self.words)
        self.all_numbered = bool(commands) and all(map(_asks_for_numbers, commands))
        self.counts = "c" in letters or any(word.startswith("--count") for word in self.words)
        # The client's Grep tool comes as a bare "rg", and numbers its lines.
        self.bare_numbers = self.numbered or self.words == {"rg"}
        self.top_level = bool(set("rRH") & set(letters)) or "--recursive" in self.words
        # Git and rg can be set to number lines. A grep that reads a pipe passes numbers on.
        self.unnumbered = (
            self.top_level and not self.numbered and all("grep" in argv[0] for argv in commands)
        )
        # Whether `a/b.c:text` is a file and its line. In one file's hits it is only the line.
        self.names = not beside_text and (
            self.top_level or not commands or any(map(_names_files, commands))
        )

    def may_name(self, path: str) -> bool:
        """Whether this, at the start of a line without a number, is a file that was searched."""
        if "/" in path and _HAS_EXTENSION.search(path):
            given = any(
                "/" in word and path.startswith(word.partition("*")[0]) for word in self.words
            )
            if given or (path.startswith(("/", "./", "../")) and not self.beside_text):
                return True
        return self.names and ("/" in path or self.top_level or path in self.words)


def _letters(words: Collection[str]) -> str:
    return "".join(word for word in words if re.fullmatch(r"-[A-Za-z]+\d*", word))


def _asks_for_numbers(words: Collection[str]) -> bool:
    return "n" in _letters(words) or "--line-number" in words


def _names_files(argv: tuple[str, ...]) -> bool:
    files = [word for word in argv[1:] if not word.startswith("-") and not word.isdigit()][1:]
    if len(files) > 1 or any("*" in word for word in files):
        return True
    return "grep" not in argv[0] and not any(map(_HAS_EXTENSION.search, files))


def parse(lines: list[str], search: Search) -> list[Hit | None]:
    """One item for each line."""
    if search.all_numbered and (plain := _all_plain(lines, search)):
        return plain
    hits = [_match(line, search) for line in lines]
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


def _all_plain(lines: list[str], search: Search) -> list[Hit | None]:
    """The usual `path:7:text` on every line, where each file's name need be judged only once."""
    hits: list[Hit | None] = []
    known = None
    for line in lines:
        parts = line.split(":", 2)
        if len(parts) < 3 or not parts[1].isdecimal():
            return []
        if parts[0] != known:
            hit = _match(line, search)
            if not hit or hit.path != parts[0] or hit.path.startswith(f"{known}-"):
                return []
            if known and known.startswith(f"{hit.path}-"):
                return []
            known = hit.path
        hits.append(Hit(known, parts[1], ":", parts[2]))
    return hits


def _match(line: str, search: Search) -> Hit | None:
    if search.bare_numbers and (bare := _NUMBER.match(line)) and bare[2] == ":":
        if not _UNUSUAL.match(line) or " " in line.partition(".")[0] or "\t" in line:
            return Hit("", bare[1], ":", line[bare.end() :])
        return None
    path = _path(line, search.numbered)
    if not path or _CONTEXT_LIKE.search(path):
        return None
    rest = line[len(path) + 1 :]
    if (number := _NUMBER.match(rest)) and number[2] == ":":
        return Hit(path, number[1], ":", rest[number.end() :])
    # Then the name itself holds a colon.
    if search.numbered and rest.startswith(":"):
        return None
    return Hit(path, "", ":", rest) if search.may_name(path) else None


def _path(line: str, numbered: bool) -> str:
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
    in_folder = plain.startswith("./") or (plain.count("/") > 1 and not plain[0].isdigit())
    if named or in_folder or plain in _BARE_NAMES:
        return plain
    return match[1] if not plain and (match := _SPACED.match(line)) else ""


def _context(line: str, near: Hit, parsed: Hit | None) -> Hit | None:
    """`line` as context of the hit next to it. `parsed` is what it looked like on its own."""
    rest = _after_path(line, near.path) if near.path else line
    if rest is None:
        return None
    if not near.number:
        # `a.txt-old:x` after `a.txt:x` is rather a hit in another file.
        return None if parsed and " " not in parsed.path else Hit(near.path, "", "-", rest)
    number = _NUMBER.match(rest)
    if number and number[2] == "-" and abs(int(number[1]) - int(near.number)) == 1:
        return Hit(near.path, number[1], "-", rest[number.end() :])
    return None


def _after_path(line: str, path: str) -> str | None:
    if line.startswith(path + "-"):
        return line[len(path) + 1 :]
    # The client's Grep tool makes the paths of hits relative, but not those of context lines.
    root, found, rest = line.partition(f"/{path}-")
    return rest if found and root.startswith("/") and ":" not in root else None
