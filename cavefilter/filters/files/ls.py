"""Says once what the entries of `ls -l` share. It reads GNU's and BSD's, in any language.

    -rw-r--r-- 1 dev staff 2048 Mar  3 09:00 a.py  ->  (files -rw-r--r--, owner dev staff)
    -rw-r--r-- 1 dev staff  310 Mar  3 09:00 b.py      Mar 3 09:00 a.py 2048, b.py 310

The sections of `ls -R` become one tree, so that the budget holds for the whole.
"""

import re
from collections import Counter
from itertools import pairwise

from cavefilter.filters import paths
from cavefilter.filters.base import Output, Span, counted, recognised
from cavefilter.filters.paths import folder_of, quoted

_DAY, _MONTH = r"\d\d?[.日일]?", r"(?:[^\s\d]{2,12}|\d\d?[月월])"
_ENTRY = re.compile(
    r"(?P<mode>[-dlpsbc][-rwxsStT]{9}\+?)[@.]? ++\d++ ++(?P<owner>\S++(?: ++\S++)?) ++"
    r"(?P<size>\d[\d.,]*+[BkKMGTP]?) ++"
    r"(?P<date>\d{4}-\d\d-\d\d \d\d:\d\d(?::[\d.]++ [-+]\d{4})?"
    rf"|(?:{_MONTH} ++{_DAY}|{_DAY} ++{_MONTH}) ++(?:\d\d?:\d\d(?::\d\d \d{{4}})?|\d{{4}}))"
    r" (?P<name>.+)"
)
_TOTAL = re.compile(
    r"(?:total|insgesamt|totale|totaal|razem|итого|合計|总计|总用量|합계) [\d.,]+[BkKMGT]?"
)
# With this, sizes are either not bytes or wanted exactly.
_SIZE_FLAG = "--block-size"
_DIFFERS = {"diff", "show", "-p", "--patch", "format-patch"}
_DOT_ENDINGS = (" .", " ..", " ./", " ../")
_KINDS = {"-": "files", "d": "folders", "l": "links"}
# A few files that were named or picked out are often listed for their exact sizes.
_EXACT_UP_TO = 10
_LONGEST_LINE = 2000

# Flags with which a line is a name, or the long form of one.
_RECURSIVE_FLAGS = re.compile(r"-[RaAlhFp1tSr]+|--recursive|--color(?:=\w+)?")
_DOTS = (".", "..", "./", "../")


class _Entry:
    def __init__(self, match: re.Match[str], is_indented: bool = False) -> None:
        self.mode = match["mode"]
        self.owner = " ".join(match["owner"].split())
        self.date = " ".join(match["date"].split())
        self.size = match["size"] if self.mode[0] == "-" else ""
        self.name, self.target = match["name"].removeprefix(" " * is_indented), ""
        if self.mode[0] == "l":
            self.name, _, self.target = self.name.partition(" -> ")
        elif self.mode[0] == "d":
            self.name = self.name.removesuffix("/") + "/"


def compact(output: Output) -> list[Span]:
    number = sum(not (_is_total(line) or line.endswith(_DOT_ENDINGS)) for line in output.lines)
    return paths.with_count(output, paths.sharing_budget(_compact, output), number)


def _compact(output: Output) -> list[Span]:
    # Beside a diff, a line that starts with a minus sign may be a removed one.
    if any(_DIFFERS.intersection(argv) for argv in output.commands if argv[:1] != ("ls",)):
        return []
    spans = []
    for start, end, matches in recognised(map(_match, output.lines)):
        if len(matches) > 1:
            is_folder = start > 0 and _is_total(output.lines[start - 1])
            span = Span(start - is_folder, end, [])
            _fill(span, _entries(matches), output, is_folder)
            # Entries with nothing in common would only gain a heading.
            if sum(map(len, span.lines)) < sum(map(len, output.lines[span.start : end])) * 0.9:
                spans.append(span)
    return spans


def _match(line: str) -> re.Match[str] | None:
    return _ENTRY.fullmatch(line) if len(line) < _LONGEST_LINE else None


def _entries(matches: list[re.Match[str]]) -> list[_Entry]:
    # Where GNU ls quotes some names, it indents the others.
    is_indented = all(match["name"][0] in " '\"" for match in matches)
    return [_Entry(match, is_indented) for match in matches]


def _is_total(line: str) -> bool:
    return bool(_TOTAL.fullmatch(line))


def _name_and_size(line: str) -> tuple[str, str] | None:
    if not (match := _match(line)):
        return None
    entry = _Entry(match)
    return entry.name, f"-> {quoted(entry.target)}" if entry.target else _human(entry.size)


def _commonest(values: list[str]) -> str:
    return Counter(values).most_common(1)[0][0]


def _fill(span: Span, entries: list[_Entry], output: Output, is_folder: bool) -> None:
    owner = _commonest([entry.owner for entry in entries])
    real = [entry for entry in entries if entry.name not in ("./", "../")]
    exact = any(word.startswith(_SIZE_FLAG) for word in output.words("ls")) or (
        len(entries) <= _EXACT_UP_TO and not is_folder
    )
    if real and is_folder:
        # The folder itself stays if it is unusual, which may explain a permission error.
        entries = [
            entry
            for entry in entries
            if entry.name not in ("./", "../")
            or (entry.name == "./" and (entry.owner != owner or entry.mode[:4] != "drwx"))
        ]
    modes = {
        kind: _commonest(found)
        for kind in _KINDS
        if (found := [entry.mode for entry in entries if entry.mode[0] == kind])
    }
    folder = paths.common_folder([entry.name for entry in entries])
    shared = ", ".join(
        [*(f"{_KINDS[kind]} {mode}" for kind, mode in modes.items()), f"owner {owner}"]
    )
    head = f"{quoted(folder)} ({shared}):" if folder else f"({shared})"
    noted = [(entry.name[len(folder) :], _note(entry, modes, owner, exact)) for entry in entries]
    # A file that is listed twice, before and after a change, must end in its last state.
    keep_order = paths.order_was_asked(output) or len(dict(noted)) < len(noted)
    span.lines = [head, *_by_date([entry.date for entry in entries], noted, keep_order)]
    if output.may_cut and not output.fits(span.lines):
        dated = [
            (name, f"{note} {entry.date}".lstrip())
            for entry, (name, note) in zip(entries, noted, strict=True)
        ]
        if not keep_order:
            dated.sort(key=lambda item: not item[0].endswith("/"))
        span.lines = [head, *paths.overview(dated, output.max_size, keep_order=True)]
        span.cut = True


def _note(entry: _Entry, modes: dict[str, str], owner: str, exact: bool) -> str:
    parts = (
        f"-> {quoted(entry.target)}" if entry.target else "",
        entry.size if exact else _human(entry.size),
        entry.mode if entry.mode != modes.get(entry.mode[0]) else "",
        entry.owner if entry.owner != owner else "",
    )
    return " ".join(filter(None, parts))


def _human(size: str) -> str:
    if not size.isdecimal() or len(size) > 18 or int(size) < 1024:
        return size
    amount = float(size)
    for unit in "KMGTP":
        amount /= 1024
        if amount < 1000:
            return f"{amount:.{int(amount < 9.95)}f}".removesuffix(".0") + unit
    return size


def _by_date(dates: list[str], noted: list[tuple[str, str]], keep_order: bool) -> list[str]:
    groups: dict[tuple[int, str], list[str]] = {}
    run = 0
    for index, (date, (name, note)) in enumerate(zip(dates, noted, strict=True)):
        run += keep_order and date != dates[index - 1]
        groups.setdefault((run, date), []).append(f"{quoted(name)} {note}".rstrip())
    return [f"{date} {', '.join(names)}" for (_, date), names in groups.items()]


def recursive(output: Output) -> list[Span]:
    # In a chain, nothing tells where the last section ends.
    printing = [argv for argv in output.commands if argv[:1] != ("head",)]
    if len(printing) != 1 or not output.ran("ls"):
        return []
    flags = [word for word in printing[0] if word.startswith("-")]
    letters = "".join(flag for flag in flags if not flag.startswith("--"))
    if not all(map(_RECURSIVE_FLAGS.fullmatch, flags)) or not (
        "R" in letters or "--recursive" in flags
    ):
        return []
    # A long listing keeps its dates and modes if it fits at a third of its size, as it will be.
    is_long = "l" in letters
    if is_long and (not output.may_cut or output.fits(output.lines[::3])):
        return []
    end = len(output.lines) - (output.lines[-1:] == [""])
    sizes, folders = _read_sections(output.lines[:end], is_long)
    entries = _leaves(sizes, folders)
    if len(entries) < 2:
        return []
    span = paths.listed(output, 0, end, entries, paths.order_was_asked(output))
    if is_long:
        span.note_cut(f"dates, modes and owners of {counted(len(entries), 'entry', 'entries')}")
    return paths.with_count(output, [span], len(sizes))


def _read_sections(lines: list[str], is_long: bool) -> tuple[dict[str, str], set[str]]:
    """Each entry's size, and the folders with a heading. Nothing if a line is not understood."""
    entries: dict[str, str] = {}
    # BSD ls prints no heading above the first section.
    folder = ""
    folders = set()
    size = 0
    for index, line in enumerate(lines):
        size += len(folder)
        if line.startswith("ls: ") or size > paths.MOST_PATH_CHARS:
            return {}, set()
        if line.endswith(":") and (index == 0 or not lines[index - 1]):
            folder = line[:-1].rstrip("/") + "/"
            folders.add(folder)
        elif line and not (is_long and _is_total(line)):
            entry = _name_and_size(line) if is_long else (line, "")
            if not entry or not (folder := folder or _first_folder(lines)):
                return {}, set()
            if entry[0] not in _DOTS:
                entries[folder + entry[0]] = entry[1]
    return entries, folders


def _leaves(entries: dict[str, str], folders: set[str]) -> list[tuple[str, str]]:
    """Every file and empty folder."""
    holding = {folder_of(path) for path in entries}
    named = ((path.rstrip("/") + "/", path, size) for path, size in entries.items())
    return [
        (as_folder if as_folder in folders else path, size)
        for as_folder, path, size in named
        if as_folder not in holding
    ] + [(name, "") for name in sorted(folders - holding) if folder_of(name) not in holding]


def _first_folder(lines: list[str]) -> str:
    """The folder above the first one that has a heading."""
    pairs = pairwise(lines)
    heading = next((line for before, line in pairs if not before and line.endswith(":")), "")
    return folder_of(heading[:-1])
