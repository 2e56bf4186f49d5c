"""`ls -R`: its sections as one tree, so that the budget holds for the whole."""

from __future__ import annotations

import re
from itertools import pairwise

from cavefilter.filters.base import Output, Span, counted, left_out
from cavefilter.filters.files import ls
from cavefilter.filters.files.listing import MOST_PATH_CHARS, listed, order_was_asked, with_count
from cavefilter.filters.paths import folder_of

# Flags with which a line is a name, or the long form of one.
_FLAGS = re.compile(r"-[RaAlhFp1tSr]+|--recursive|--color(?:=\w+)?")
_DOTS = (".", "..", "./", "../")


def compact(output: Output) -> list[Span]:
    # In a chain, nothing tells where the last section ends.
    printing = [argv for argv in output.commands if argv[:1] != ("head",)]
    if len(printing) != 1 or not output.ran("ls"):
        return []
    flags = [word for word in printing[0] if word.startswith("-")]
    letters = "".join(flag for flag in flags if not flag.startswith("--"))
    if not all(map(_FLAGS.fullmatch, flags)) or not ("R" in letters or "--recursive" in flags):
        return []
    # A long listing keeps its dates and modes if it fits at a third of its size, as it will be.
    is_long = "l" in letters
    if is_long and (not output.may_cut or output.fits(output.lines[::3])):
        return []
    end = len(output.lines) - (output.lines[-1:] == [""])
    sizes, folders = _read(output.lines[:end], is_long)
    entries = _leaves(sizes, folders)
    if len(entries) < 2:
        return []
    span = listed(output, 0, end, entries, order_was_asked(output))
    if is_long:
        span.lines.append(
            left_out(f"dates, modes and owners of {counted(len(entries), 'entry', 'entries')}")
        )
        span.cut = True
    return with_count(output, [span], len(sizes))


def _read(lines: list[str], is_long: bool) -> tuple[dict[str, str], set[str]]:
    """Each entry's size, and the folders with a heading. Nothing if a line is not understood."""
    entries: dict[str, str] = {}
    # BSD ls prints no heading above the first section.
    folder = ""
    folders = set()
    size = 0
    for index, line in enumerate(lines):
        size += len(folder)
        if line.startswith("ls: ") or size > MOST_PATH_CHARS:
            return {}, set()
        if line.endswith(":") and (index == 0 or not lines[index - 1]):
            folder = line[:-1].rstrip("/") + "/"
            folders.add(folder)
        elif line and not (is_long and ls.is_total(line)):
            entry = ls.name_and_size(line) if is_long else (line, "")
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
