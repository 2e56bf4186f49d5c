"""Shortens `git status`, long and short. It is the commonest command, so it does without `re`.

Changes not staged for commit:         ->  Changes not staged for commit:
  (use "git add <file>..." to update)      modified: cart.py tax.py
    modified:   cart.py
    modified:   tax.py
"""

from cavefilter.filters.base import Output, Span
from cavefilter.filters.paths import labelled_within_budget, shared_tail, unquoted

_UNLABELLED = ("Untracked files:", "Ignored files:")
_UNMERGED = "Unmerged paths:"
_SECTIONS = ("Changes to be committed:", "Changes not staged for commit:", _UNMERGED, *_UNLABELLED)
_KINDS = (
    *("modified", "new file", "deleted", "renamed", "copied", "typechange"),
    *("both modified", "both added", "both deleted"),
    *("added by us", "added by them", "deleted by us", "deleted by them"),
)
_SUBMODULE_NOTES = ("new commits)", "modified content)", "untracked content)")
# Where the work stands. These are kept as git wrote them.
_STATES = (
    *("On branch ", "HEAD detached ", "Not currently on any branch", "No commits yet"),
    *("Your branch is ", "Your branch and ", "You are currently ", "You are in "),
    *("interactive rebase in progress", "rebase in progress", "You have unmerged paths."),
    *("Last command done", "Last commands done", "Next command to do", "Next commands to do"),
    *("No commands remaining", "No commands done", "All conflicts fixed but"),
    *("Cherry-pick currently in progress", "Revert currently in progress", "nothing to commit"),
)
_STATE_DETAILS = ("   pick ", "   edit ", "   reword ", "   squash ", "   fixup ", "and have ")
_HINTS = ('  (use "git ', "  (fix conflicts and ", "  (commit or discard the untracked")
_NOTHING_STAGED = ("no changes added to commit", "nothing added to commit but untracked files")
_CONFLICT_CODES = ("DD", "AU", "UD", "UA", "DU", "AA", "UU")
# Git pads a kind to the longest one of its section.
_KIND_WIDTH = len("typechange: ")
_CONFLICT_WIDTH = len("deleted by them: ")


def compact(output: Output) -> list[Span]:
    lines, spans, index = output.lines, [], 0
    while index < len(lines):
        span = None
        if lines[index].startswith(_STATES) or lines[index] in _SECTIONS:
            span = _long(output, index)
        elif _is_short(lines[index]):
            span = _short(output, index)
        if span:
            spans.append(span)
        index = span.end if span else index + 1
    return spans


def _long(output: Output, start: int) -> Span:
    lines = output.lines
    span = Span(start, start, [])
    index = start
    while index < len(lines):
        line = lines[index]
        index += 1
        if line in _SECTIONS:
            index = _section(output, index, span)
        elif line.startswith(_NOTHING_STAGED):
            span.lines.append(line.partition(" (use ")[0])
        elif line.startswith(_STATES + _STATE_DETAILS):
            _add_state(span.lines, line)
        elif not line:
            continue
        elif not line.startswith(_HINTS):
            if not line.startswith(("  (all conflicts fixed", "  (see more in file")):
                break
            span.lines.append(line)
        span.end = index
    return span


def _add_state(shown: list[str], line: str) -> None:
    previous = shown[-1] if shown else ""
    if line.startswith("Your branch is ") and previous.startswith("On branch "):
        shown[-1] += ", " + line.removeprefix("Your branch is ").removesuffix(".")
    elif line == "You have unmerged paths.":
        # Git says this only in a merge, and names the merge only in the hints that we drop.
        shown.append("Merge in progress. " + line)
    else:
        shown.append(line)


def _section(output: Output, index: int, span: Span) -> int:
    """Add the section whose first line after the heading is `index`. Returns where it ends."""
    lines = output.lines
    heading = lines[index - 1]
    kinds: dict[str, list[str]] = {}
    singles = []
    while index < len(lines) and lines[index].startswith(_HINTS):
        index += 1
    if heading in _UNLABELLED and (rows := _columns(lines, index)):
        span.lines += [heading, *rows]
        return index + len(rows)
    width = 1 + (_CONFLICT_WIDTH if heading == _UNMERGED else _KIND_WIDTH)
    while index < len(lines) and lines[index].startswith("\t"):
        kind, _, path = lines[index][1:width].partition(":")
        path = path.lstrip(" ") + lines[index][width:]
        if heading in _UNLABELLED:
            kinds.setdefault(heading, []).append(unquoted(lines[index][1:]))
        elif kind not in _KINDS or not path:
            break
        elif kind in ("renamed", "copied") or path.endswith(_SUBMODULE_NOTES):
            singles.append(f"{kind}: {_renaming(path)}")
        else:
            kinds.setdefault(f"{kind}:", []).append(unquoted(path))
        index += 1
    if heading not in kinds:
        span.lines.append(heading)
    for label, paths in kinds.items():
        labelled_within_budget(label, paths, output, span, whole=heading == _UNMERGED)
    span.lines += singles
    return index


def _columns(lines: list[str], start: int) -> list[str]:
    """The section's lines if they may hold several names each, as with `column.status`."""
    end = start
    while end < len(lines) and lines[end].startswith("\t"):
        end += 1
    return lines[start:end] if any("  " in line for line in lines[start:end]) else []


def _renaming(text: str) -> str:
    """`a/{b => c}/d` as in a diffstat, where that is much shorter than both paths."""
    if text.count(" -> ") != 1 or '"' in text or "{" in text:
        return text
    old, new = (path.split("/") for path in text.split(" -> "))
    first = shared_tail(old[::-1], new[::-1])
    last = shared_tail(old[first:], new[first:])
    head = "".join(f"{part}/" for part in old[:first])
    tail = "".join(f"/{part}" for part in old[len(old) - last :])
    if len(head + tail) < 16:
        return text
    change = " => ".join("/".join(parts[first : len(parts) - last]) for parts in (old, new))
    return f"{head}{{{change}}}{tail}"


def _is_short(line: str) -> bool:
    code, path = line[:2], line[3:]
    if line[2:3] != " " or not path or path[0] == " " or code == "  ":
        return False
    if code not in ("??", "!!", *_CONFLICT_CODES) and (
        code[0] not in " MTADRC" or code[1] not in " MTADRCm?"
    ):
        return False
    # This format quotes a name with a space in it.
    return all(" " not in name or name[0] == name[-1] == '"' for name in path.split(" -> "))


def _short(output: Output, start: int) -> Span | None:
    lines, end = output.lines, start
    codes: dict[str, list[str]] = {}
    while end < len(lines) and _is_short(lines[end]):
        codes.setdefault(lines[end][:2], []).append(lines[end][3:])
        end += 1
    if end - start < 3:
        return None
    span = Span(start, end, [])
    for code, paths in codes.items():
        if "R" in code or "C" in code:
            span.lines += [f"{code} {_renaming(path)}" for path in paths]
        else:
            names = list(map(unquoted, paths))
            labelled_within_budget(code, names, output, span, whole=code in _CONFLICT_CODES)
    return span
