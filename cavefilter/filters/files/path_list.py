"""Shortens lists of paths and names, as from find, ls, `grep -l`, wc, du and `git branch`.

packages/shop/src/app.py   ->  packages/shop/src/: app.py cart.py tax.py user.py
packages/shop/src/cart.py
packages/shop/src/tax.py
packages/shop/src/user.py
"""

import re

from cavefilter.filters.base import Output, Span, recognised, runs
from cavefilter.filters.paths import (
    common_folder,
    folder_of,
    listed,
    order_was_asked,
    quoted,
    sharing_budget,
    with_count,
)

_PATH = re.compile(r"(?![-+#*=]|//)[^\s:\"'`<>|;\\]{1,1000}")
_SPACED_PATH = re.compile(r"[^\s:\"`<>|;]++(?: {1,3}(?![/.])[^\s:\"`<>|;]++){1,12}")
_EXTENSION = re.compile(r"\.[A-Za-z]\w{0,7}$")
_NAME = re.compile(r"(?=.*[^\W\d])[\w.@~$\[][\w.@~$+,#%&=()\[\]-]{0,254}[/*]?")
# wc gives up to three numbers.
_MEASURED = re.compile(r" {0,12}(\d[\d.,]{0,14}[BKMGT]?(?: {1,12}\d{1,15}){0,2})[ \t](\S.{0,999})")
_NAMES_ONLY = re.compile(r"-[rRiIEFw]*l[rRiIEFw]*|--files-with(?:-matches|out-match)")
# How the client's Grep tool starts a list of files.
_FOUND = re.compile(r"Found \d+ files")
_LISTERS = {"ls", "find", "fd", "fdfind", "bfs", "ls-files", "ls-tree", "--name-only", "--files"}
_MEASURERS = {"wc", "du"}
# Programs that print nothing of their own, or only pass a list on.
_PLUMBING = {"cd", "head", "tail", "sort", "uniq", "grep"}

_OTHER_BRANCH = r"  (\w[^\s~^:?*\[\\]{0,250})()"
_WORKTREE = r"(/\S++) ++([0-9a-f]{7,40} (?:\[\S+\]|\(detached HEAD\))(?: \w+)?)"


def compact(output: Output) -> list[Span]:
    spans = sharing_budget(_compact, output)
    is_plain = not any(line.endswith(":") for line in output.lines[:1])
    return with_count(output, spans, len(output.lines)) if is_plain else spans


def _compact(output: Output) -> list[Span]:
    printing = [
        argv
        for argv in output.commands
        if argv and (argv[0] not in _PLUMBING or _lists_matches(argv))
    ]
    listers = [argv for argv in printing if _LISTERS.intersection(argv) or _lists_matches(argv)]
    names = bool(listers) and not output.shows_text()
    alone = len(printing) == 1 and names and not _prints_more(listers[0])
    # What the agent would truncate is better off as a list that names its largest entries.
    measures = not output.commands or output.room is not None or _MEASURERS & {*output.words()}
    kinds = _kinds(output.lines, names, alone, bool(measures))
    if printing and all(argv[0] in _MEASURERS for argv in printing) and not output.shows_text():
        # Then a name needs no slash, and may hold spaces.
        for index, line in enumerate(output.lines):
            if (match := _MEASURED.fullmatch(line)) and match[2] != "total":
                kinds[index] = "measured"
    if alone:
        # Whatever starts with the folder that was searched is a path, however odd its name.
        roots = _roots(listers)
        for index, line in enumerate(output.lines):
            if line.startswith(roots) and len(line) < 1000 and not line.endswith(":"):
                kinds[index] = "path"
    elif output.shows_text():
        roots = _roots(listers + output.ran("grep") + output.ran("rg") + output.ran("wc"))
        kinds = [
            kind if line.lstrip(" \t0123456789").startswith(roots) else ""
            for kind, line in zip(kinds, output.lines, strict=True)
        ]
    # What `echo` puts between two listings may look like a name.
    echoed = {" ".join(argv[1:]) for argv in output.ran("echo")}
    kinds = ["" if line in echoed else kind for kind, line in zip(kinds, output.lines, strict=True)]
    spans = []
    for kind, start, end in runs(kinds):
        if kind == "measured" and end - start > 2:
            spans.append(_measured(output, start, end))
        elif kind == "path" and (span := _paths(output, start, end, bool(listers), alone)):
            spans.append(span)
    return spans


def _lists_matches(argv: tuple[str, ...]) -> bool:
    """As `grep -rl` does."""
    return argv[0] in ("grep", "rg") and any(map(_NAMES_ONLY.fullmatch, argv))


def _roots(commands: list[tuple[str, ...]]) -> tuple[str, ...]:
    """The folders that the commands were given, with which their results start."""
    words = [word for argv in commands for word in argv[1:] if word[:1] not in "-"]
    folders = (
        folder_of(word.partition("*")[0] + "*") if "*" in word else word.rstrip("/") + "/"
        for word in words
    )
    return tuple(folder for folder in folders if folder not in ("", "/"))


def _is_path(text: str) -> bool:
    return "/" in text and len(text.split()) == 1


def _is_spaced_file(line: str) -> bool:
    return bool(_SPACED_PATH.fullmatch(line) and _EXTENSION.search(line))


def _prints_more(argv: tuple[str, ...]) -> bool:
    """Whether its lines may hold more than one name."""
    if _lists_matches(argv):
        return False
    if argv[0] == "ls":
        return any(re.match(r"-[^-]*[lgonsiCxmQbZ]|--(?!color|all$)", word) for word in argv)
    actions = ("-exec", "-ok", "-print", "-ls", "-x", "-X", "--exec", "-l", "--list")
    return argv[0] == "git" or any(word.startswith(actions) and word != "-print" for word in argv)


def _kinds(lines: list[str], names: bool, alone: bool, measures: bool) -> list[str]:
    kinds = []
    for line in lines:
        if ("/" in line and _PATH.fullmatch(line)) or (names and _NAME.fullmatch(line)):
            kinds.append("path")
        elif measures and (match := _MEASURED.fullmatch(line)) and _is_path(match[2]):
            kinds.append("measured")
        elif alone and len(line) < 1000 and (line.isdigit() or _is_spaced_file(line)):
            kinds.append("path")
        else:
            kinds.append("")
    # A line with spaces is a path if it lies in the folder of the path before it.
    for index in range(1, len(lines)):
        if not kinds[index] and kinds[index - 1] == "path" and len(lines[index]) < 1000:
            folder = folder_of(lines[index - 1])
            if folder and lines[index].startswith(folder) and _SPACED_PATH.fullmatch(lines[index]):
                kinds[index] = "path"
    return kinds


def _paths(output: Output, start: int, end: int, by_lister: bool, alone: bool) -> Span | None:
    paths = output.lines[start:end]
    heading = output.lines[start - 1] if start else ""
    if (
        output.ran("ls")
        and heading.endswith(":")
        and _PATH.fullmatch(heading[:-1])
        and not any(map(folder_of, paths))
    ):
        # `ls -R`, or ls of several folders.
        span = listed(output, start - 1, end, [(path, "") for path in paths], keep_order=True)
        span.lines[0] = f"{quoted(heading[:-1])}: {span.lines[0]}"
        span.end += output.lines[end : end + 1] == [""]
        return span
    if len(paths) < 2 or (len(paths) < 4 and len(common_folder(paths)) < 30):
        return None
    if _FOUND.match(heading):
        by_lister = alone = True
    keep_order = order_was_asked(output) or not (alone or paths == sorted(paths))
    entries = [(path, "") for path in _without_implied_folders(paths)]
    span = listed(output, start, end, entries, keep_order)
    # Unless a lister printed them, these may be anything with a slash: leave them one a line.
    return span if by_lister or len(span.lines) > 1 or common_folder(paths) else None


def _without_implied_folders(paths: list[str]) -> list[str]:
    """The tree shows a folder anyway. It stays an entry if only some folders are, as matches."""
    folders = {folder_of(path) for path in paths} - {""}
    given = {path.removesuffix("/") + "/" for path in paths}
    if len(folders - given) > 1 or len(folders & given) < 3:
        return paths
    return [path for path in paths if path.removesuffix("/") + "/" not in folders]


def _measured(output: Output, start: int, end: int) -> Span:
    matches = filter(None, map(_MEASURED.fullmatch, output.lines[start:end]))
    entries = [(match[2], " ".join(match[1].split())) for match in matches]
    return listed(output, start, end, entries, keep_order=True)


def branches(output: Output) -> list[Span]:
    """The names from `git branch` and `git worktree list`."""
    spans = []
    for command, pattern in (("branch", _OTHER_BRANCH), ("worktree", _WORKTREE)):
        is_asked = output.ran("git", command) and not output.shows_text()
        found = (re.fullmatch(pattern, line) for line in output.lines if is_asked)
        for start, end, run in recognised(found):
            entries = [(row[1], row[2]) for row in run]
            if len(run) > 2:
                spans.append(span := listed(output, start, end, entries, keep_order=True))
                # Set off from the current branch and those in other worktrees, which have marks.
                span.lines = [" " * (command == "branch") + line for line in span.lines]
    return sorted(spans, key=lambda span: span.start)
