"""Reads unified and combined diffs. A hunk's lines are counted, so none is taken for a header.

--- a.py
+++ a.py       ->   a File "a.py", with one complete Hunk at line 3
@@ -3 +3 @@
-old
+new
"""

import re

from cavefilter.filters.paths import unquoted

_HUNK = re.compile(r"(@{2,9}) ((?:-\d{1,9}(?:,\d{1,9})? )+)\+(\d{1,9})(?:,(\d{1,9}))? \1(?: |$)")
_EXTENDED = re.compile(
    r"(index|old mode|new mode|mode|new file mode|deleted file mode|similarity index"
    r"|dissimilarity index|rename from|rename to|copy from|copy to) (.+)"
)
_GIT_OPENINGS = ("diff --git ", "diff --cc ", "diff --combined ")
# All but the first two come with diff.mnemonicPrefix.
_PREFIXES = ("a/", "b/", "c/", "i/", "o/", "w/", "1/", "2/")
_NO_FILE = "/dev/null"
_PLAIN_MODE = "100644"
_MODE_NAMES = {"120000": "symlink", "160000": "submodule"}


class Hunk:
    def __init__(self, match: re.Match[str]) -> None:
        self.header = match.string
        self.heading = match.string[match.end() :]
        # One for each parent: more than one in a combined diff.
        self.columns = len(match[1]) - 1
        self.old = int(match[2].split()[0][1:].partition(",")[0])
        self.new = int(match[3])
        if self.new and match[4] == "0":
            # An empty range is numbered by the line before it.
            self.new += 1
        self.lines: list[str] = []
        # False if it breaks off, as behind `head`. Its last lines may then be another program's.
        self.complete = False

    def count(self, sign: str) -> int:
        return sum(sign in line[: self.columns] for line in self.lines)


class File:
    """One file's part of a diff: lines[start:end]."""

    def __init__(self, start: int) -> None:
        self.start = self.end = start
        # Empty if the header is missing, as behind `tail`, or does not say.
        self.path = ""
        self.header: list[str] = []
        # "new file", "renamed from a.py" and the like.
        self.notes: list[str] = []
        self.hunks: list[Hunk] = []


def parse(lines: list[str]) -> list[File]:
    files, index = [], 0
    while index < len(lines):
        file = _file(lines, index) if lines[index].startswith(("diff ", "--- ", "@@")) else None
        if file and not _is_word_diff(file, lines):
            files.append(file)
        index = file.end if file else index + 1
    return files


def _file(lines: list[str], start: int) -> File | None:
    file = File(start)
    if lines[start].startswith(_GIT_OPENINGS):
        _read_git_header(lines, file)
    elif lines[start].startswith("diff -") and _names_at(lines, start + 1):
        _read_plain_header(lines, start + 1, file)
    elif _names_at(lines, start):
        _read_plain_header(lines, start, file)
    file.header = lines[start : file.end]
    while file.end < len(lines) and (match := _HUNK.match(lines[file.end])):
        hunk = _hunk(lines, file.end + 1, match)
        file.hunks.append(hunk)
        file.end += 1 + len(hunk.lines)
    return file if file.hunks or file.notes else None


def _names_at(lines: list[str], index: int) -> bool:
    return [line[:4] for line in lines[index : index + 2]] == ["--- ", "+++ "] and any(
        map(_HUNK.match, lines[index + 2 : index + 3])
    )


def _name(line: str) -> str:
    return unquoted(line[4:].partition("\t")[0])


def _read_plain_header(lines: list[str], index: int, file: File) -> None:
    old, new = _name(lines[index]), _name(lines[index + 1])
    file.end = index + 2
    if new == _NO_FILE:
        file.path, file.notes = old, ["deleted"]
    elif old == _NO_FILE:
        file.path, file.notes = new, ["new file"]
    else:
        file.path = new if old == new else f"{old} -> {new}"


def _read_git_header(lines: list[str], file: File) -> None:
    index = file.start + 1
    fields: dict[str, str] = {}
    while index < len(lines) and (match := _EXTENDED.fullmatch(lines[index])):
        if match[1] in fields:
            break
        fields[match[1]] = match[2]
        index += 1
    file.notes = _notes(fields)
    _, kind, names = lines[file.start].split(" ", 2)
    target = fields.get("rename to") or fields.get("copy to")
    if kind != "--git":
        file.path = unquoted(names)
        file.notes.append("combined")
    else:
        file.path = unquoted(target) if target else _shared_path(names)
    if _names_at(lines, index):
        file.path = file.path or _two_paths(_name(lines[index]), _name(lines[index + 1]))
        index += 2
    elif index < len(lines) and re.fullmatch(r"Binary files .*differ", lines[index]):
        file.notes.append("binary")
        index += 1
    file.end = index


def _shared_path(names: str) -> str:
    """The path in `a/PATH b/PATH`. It may hold spaces, so only the middle can part the two."""
    middle = len(names) // 2
    old, new = names[:middle], names[middle + 1 :]
    if names[middle : middle + 1] != " ":
        return ""
    if old == new:
        return unquoted(new)
    quote = '"' if new.startswith('"') else ""
    old, new = old.removeprefix(quote), new.removeprefix(quote)
    if old.startswith(_PREFIXES) and old[1:] == new[1:]:
        return unquoted(quote + new[2:])
    return ""


def _two_paths(old: str, new: str) -> str:
    """As with --no-index, or prefixes of the user's own."""
    if _NO_FILE in (old, new):
        return new if old == _NO_FILE else old
    if old.startswith(_PREFIXES) and new.startswith(_PREFIXES) and old[0] != new[0]:
        old, new = old[2:], new[2:]
    return f"{old} -> {new}"


def _notes(fields: dict[str, str]) -> list[str]:
    notes = []
    for key, word in (("new file mode", "new file"), ("deleted file mode", "deleted")):
        if mode := fields.get(key):
            notes.append(word)
            if mode != _PLAIN_MODE:
                notes.append(_MODE_NAMES.get(mode, f"mode {mode}"))
    for key, word in (("rename from", "renamed"), ("copy from", "copied")):
        if key in fields:
            notes.append(f"{word} from {unquoted(fields[key])}")
    if "old mode" in fields or "new mode" in fields:
        notes.append(f"mode {fields.get('old mode', '?')} -> {fields.get('new mode', '?')}")
    if "mode" in fields:
        notes.append(f"mode {fields['mode']}")
    if kind := _MODE_NAMES.get(fields.get("index", "").partition(" ")[2]):
        notes.append(kind)
    return notes


def _hunk(lines: list[str], start: int, match: re.Match[str]) -> Hunk:
    hunk = Hunk(match)
    olds = [int(part.partition(",")[2] or 1) for part in match[2].split()]
    new = int(match[4] or 1)
    index = start
    while index < len(lines) and len(olds) == hunk.columns:
        line = lines[index]
        if not line.startswith("\\ "):
            # An empty line is context that lost its space.
            signs = line[: hunk.columns].ljust(hunk.columns)
            removed = "-" in signs
            left = [
                old - (sign == ("-" if removed else " "))
                for old, sign in zip(olds, signs, strict=True)
            ]
            if signs.strip(" +-") or min(left) < 0 or (new == 0 and not removed):
                break
            olds, new = left, new - (not removed)
        index += 1
    # The client trims the end of an output, and with it context lines that are blank.
    trimmed = index == len(lines) and olds == [new] and new <= 1
    hunk.complete = trimmed or not (new or any(olds))
    if not hunk.complete and index - 2 >= start and _names_at(lines, index - 2):
        index -= 2
    hunk.lines = lines[start:index]
    return hunk


def _is_word_diff(file: File, lines: list[str]) -> bool:
    """Its lines have no prefix, so a hunk either changes nothing or breaks off."""
    if any(hunk.complete and not hunk.count("+") + hunk.count("-") for hunk in file.hunks):
        return True
    if not file.hunks or file.hunks[-1].complete:
        return False
    nearby = lines[file.end - len(file.hunks[-1].lines) : file.end + 4]
    return any(line == "~" or "+}" in line or ("[-" in line and "-]" in line) for line in nearby)
