"""Lists of paths, with each folder said once. No `re`: `git status` comes through here.

    src/app/: main.py util.py
     models/: user.py order.py

A line is a folder and what is in it. An indented line lies inside the folder above it.
"""

from __future__ import annotations

from cavefilter.filters.base import NO_BUDGET, Output, Span, counted, grouped, left_out
from cavefilter.filters.budget import most_that_fit, size_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

# A path, and what is said about it: a size, a count, or nothing.
Entry = tuple[str, str]
# How deep it is indented, the folder, and what is in it.
_Row = tuple[int, str, list[Entry]]

# Characters that a folder must save to get a line. Whole paths are easier to use, so the
# outermost folder has to save more.
_OUTER_SAVING = 30
_INNER_SAVING = 8
_NESTING_SAVING = 20
_MAX_NESTING = 12
# Stands for the names that are left out of a folder.
_MORE = "…"
# Ever shorter overviews: how deep folders are opened, and how many names each shows.
_THINNING = ((99, 300), (99, 100), (99, 30), (99, 10), (4, 10), (3, 10), (2, 10), (1, 30), (1, 5))
# So few names cost no more than their marker.
_NOT_WORTH_A_MARKER = 2
# Characters of whole paths that a filter may build from a listing that names each folder once.
MOST_PATH_CHARS = 20_000_000
_SMALLEST_SHARE = 60
# Fewer entries than this are counted at a glance.
_COUNT_FROM = 20
_ORDER_LETTERS = {"ls": "tSrXvUcuf", "tree": "tcrvU", "sort": "nrkhgVtM"}


def folder_of(path: str) -> str:
    """Up to and including the last slash, not counting one that ends the path."""
    return "" if _is_quoted(path) else path[: path.rfind("/", 0, len(path) - 1) + 1]


def common_folder(paths: Sequence[str]) -> str:
    folders = [folder_of(path) for path in paths]
    first, last = min(folders), max(folders)
    if last.startswith(first):
        return first
    differs = next(at for at, char in enumerate(first) if char != last[at])
    return first[: first.rfind("/", 0, differs) + 1]


def shared_tail(old: list[str], new: list[str]) -> int:
    """How many last parts two paths have in common. Each keeps at least one of its own."""
    most = min(len(old), len(new)) - 1
    return next((count for count in range(most) if old[-1 - count] != new[-1 - count]), most)


def _is_quoted(path: str) -> bool:
    return len(path) > 1 and path[0] == path[-1] and path[0] in "\"'"


def unquoted(path: str) -> str:
    """Undo git's C-style quoting, unless the name could not be read without it."""
    if len(path) < 2 or path[0] != '"' or path[-1] != '"':
        return path
    plain, *escaped = path[1:-1].split("\\")
    raw = bytearray(plain, "utf-8", "surrogateescape")
    try:
        for part in escaped:
            raw += bytes([int(part[:3], 8)]) + part[3:].encode("utf-8", "surrogateescape")
        name = raw.decode("utf-8")
    except ValueError:
        return path
    return name if name.isprintable() else path


def quoted(name: str) -> str:
    """A name as one word of a list."""
    is_plain = not (" " in name or "\t" in name or name.endswith((",", ":")) or name[:1] == '"')
    if is_plain or _is_quoted(name):
        return name
    return f"'{name}'" if '"' in name and "'" not in name else '"' + name.replace('"', '\\"') + '"'


def tree(entries: Sequence[Entry], keep_order: bool = False) -> list[str]:
    """With `keep_order`, only neighbours are grouped."""
    lines = []
    for depth, folder, held in _rows(list(entries), keep_order, 0):
        noted = any(note and not name.endswith(_MORE) for name, note in held)
        names = (", " if noted else " ").join(
            f"{quoted(name)} {note}".rstrip() for name, note in held
        )
        # One space is free, as it joins the next token.
        indent = " " * max(0, 2 * depth - 1)
        lines.append(f"{indent}{quoted(folder)}: {names}".rstrip() if folder else indent + names)
    return lines


def labelled(label: str, paths: Sequence[str]) -> list[str]:
    return _under_label(label, tree([(path, "") for path in paths]))


def labelled_within_budget(
    label: str, paths: Sequence[str], output: Output, span: Span, whole: bool = False
) -> None:
    """Add `label` and its paths to the span. Unless `whole`, too many become an overview."""
    lines = labelled(label, paths)
    if output.may_cut and not whole and len(paths) > 1 and not output.fits(lines):
        lines = _under_label(label, overview([(path, "") for path in paths], output.max_size))
        span.cut = True
    span.lines += lines


def _under_label(label: str, lines: list[str]) -> list[str]:
    if len(lines) == 1:
        return [f"{label} {lines[0]}"]
    return [label, *(("  " if line.startswith(" ") else " ") + line for line in lines)]


def _groups(entries: list[Entry], keep_order: bool) -> list[list[Entry]]:
    """Entries by their first folder."""
    groups: dict[tuple[int, str], list[Entry]] = {}
    run, previous = 0, ""
    for entry in entries:
        folder = folder_of(entry[0])
        first = folder[: folder.find("/", 1) + 1] or folder
        run += keep_order and first != previous
        previous = first
        groups.setdefault((run, first), []).append(entry)
    return list(groups.values())


def _rows(entries: list[Entry], keep_order: bool, level: int) -> list[_Row]:
    rows: list[_Row] = []
    for group in _groups(entries, keep_order):
        folder = common_folder([path for path, _ in group])
        saving = len(folder) * (len(group) - 1)
        if level < _MAX_NESTING and saving >= (_INNER_SAVING if level else _OUTER_SAVING):
            inside = [(path[len(folder) :], note) for path, note in group]
            rows += _under(folder, _rows(inside, keep_order, level + 1))
            continue
        place = len(rows) - 1 if keep_order else 0
        if rows and rows[place][:2] == (0, ""):
            rows[place][2].extend(group)
        else:
            rows.insert(len(rows) if keep_order else 0, (0, "", group))
    return rows


def _under(folder: str, rows: list[_Row]) -> list[_Row]:
    """Put rows in a folder: by indenting them, or by repeating the folder where that is cheap."""
    outermost = sum(depth == 0 for depth, _, _ in rows)
    if len(folder) * (outermost - 1) < _NESTING_SAVING:
        return [(depth, name if depth else folder + name, held) for depth, name, held in rows]
    own = [] if rows[0][1] else rows.pop(0)[2]
    return [(0, folder, own), *((depth + 1, name, held) for depth, name, held in rows)]


def overview(entries: Sequence[Entry], max_size: float, keep_order: bool = False) -> list[str]:
    """A tree that fits: fewer names in each folder, then counts in place of the deeper folders.

    If any must go, those that stand out are named on a line of their own, wherever they were.
    """
    if len(entries) <= max_size and size_of(whole := tree(entries, keep_order)) <= max_size:
        return whole
    from cavefilter.filters.outliers import unusual_entries

    ranked = unusual_entries(entries)

    def named(number: int) -> list[str]:
        lines = tree([entries[at] for at in ranked[:number]], keep_order=True)
        return _under_label("Largest or unusual:", lines) if number else []

    chosen = set(ranked[: most_that_fit(len(ranked), named, max_size / 3)])
    last = named(len(chosen))
    others = [entry for at, entry in enumerate(entries) if at not in chosen]
    return _shortened(others, max_size - size_of(last), keep_order) + last


def _shortened(entries: Sequence[Entry], max_size: float, keep_order: bool) -> list[str]:
    if not keep_order:
        root = common_folder([path for path, _ in entries])
        folders = grouped((folder_of(entry[0]), entry) for entry in entries)
        for depth, names in _THINNING:
            thinned = _thinned(folders, root, depth, names)
            if len(thinned) <= max_size and size_of(lines := tree(thinned)) <= max_size:
                return lines
        if len(folders) > 1:
            return _first(_top_level(entries, root), max_size)
    return _ends(entries, max_size)


def _marker(number: int) -> str:
    return left_out(counted(number, "entry", "entries"))


def _thinned(folders: dict[str, list[Entry]], root: str, depth: int, names: int) -> list[Entry]:
    kept: list[Entry] = []
    missing: dict[str, int] = {}
    for folder, held in folders.items():
        parts = folder[len(root) :].split("/")[:-1]
        shown = held if len(held) <= names + _NOT_WORTH_A_MARKER else held[:names]
        shown = shown if len(parts) <= depth else []
        kept += shown
        if len(shown) < len(held):
            anchor = root + "".join(part + "/" for part in parts[:depth])
            missing[anchor] = missing.get(anchor, 0) + len(held) - len(shown)
    return kept + [(folder + _MORE, _marker(number)) for folder, number in missing.items()]


def _top_level(entries: Sequence[Entry], root: str) -> list[tuple[Entry, int]]:
    """What lies right in `root`, folders first, each with the number of entries it stands for."""
    parts = ((folder_of(entry[0])[len(root) :].partition("/"), entry) for entry in entries)
    folders = grouped((name + slash, entry) for (name, slash, _), entry in parts)
    files = [(entry, 1) for entry in folders.pop("", [])]
    sizes = ((root + name + _MORE, len(held)) for name, held in folders.items())
    return [((name, _marker(size)), size) for name, size in sizes] + files


def _first(weighed: list[tuple[Entry, int]], max_size: float) -> list[str]:
    def shown(number: int) -> list[str]:
        rest = sum(weight for _, weight in weighed[number:])
        return tree([entry for entry, _ in weighed[:number]]) + [_marker(rest)] * bool(rest)

    return shown(max(most_that_fit(len(weighed), shown, max_size), 1))


def _ends(entries: Sequence[Entry], max_size: float) -> list[str]:
    """What a sorted list is read for may be at either end, as with `ls -ltr` or `du | sort -h`."""

    def shown(number: int) -> list[str]:
        last = number // 3
        return [
            *tree(entries[: number - last], keep_order=True),
            _marker(len(entries) - number),
            *tree(entries[len(entries) - last :], keep_order=True),
        ]

    return shown(most_that_fit(len(entries) - 1, shown, max_size))


def sharing_budget(compact: Callable[[Output], list[Span]], output: Output) -> list[Span]:
    """Run a filter so that the budget holds for all its spans together, not for each."""

    def run(start: int, end: int, budget: int) -> list[Span]:
        return [span.copy(start) for span in compact(output.part(output.lines[start:end], budget))]

    whole = compact(output)
    if len(whole) < 2 or not output.may_cut:
        return whole
    if any(span.cut for span in whole):
        whole = run(0, len(output.lines), NO_BUDGET)
    if output.fits([line for span in whole for line in span.lines]):
        return whole
    sizes = [sum(map(len, span.lines)) + 1 for span in whole]
    total = sum(sizes)
    shared = []
    for span, size in zip(whole, sizes, strict=True):
        share = max(output.budget * size // total, min(output.budget, _SMALLEST_SHARE))
        shared += run(span.start, span.end, share) or [span]
    return shared


def with_count(output: Output, spans: list[Span], number: int) -> list[Span]:
    """Adds the number of entries, if one span is all that one command listed."""
    is_whole = [(span.start, span.end) for span in spans] == [(0, len(output.lines))]
    if is_whole and len(output.commands) == 1 and number >= _COUNT_FROM:
        spans[0].lines.append(f"({number} entries)")
    return spans


def order_was_asked(output: Output) -> bool:
    flags = (
        (word, name) for name in _ORDER_LETTERS for word in output.words(name) if word[:1] == "-"
    )
    return (
        output.ran_any("tac")
        or any(word.startswith(("--sort", "--reverse")) for word in output.words())
        or any(word[:2] != "--" and set(word) & set(_ORDER_LETTERS[name]) for word, name in flags)
    )


def listed(
    output: Output, start: int, end: int, entries: Sequence[Entry], keep_order: bool
) -> Span:
    """The entries as a tree, or as an overview if that is over the budget."""
    may_cut = output.may_cut and len(entries) > 1
    # Each entry takes two characters at least, so a huge tree need not be built to be refused.
    if not may_cut or 2 * len(entries) <= output.max_size:
        lines = tree(entries, keep_order)
        if not may_cut or output.fits(lines):
            return Span(start, end, lines)
    return Span(start, end, overview(entries, output.max_size, order_was_asked(output)), cut=True)
