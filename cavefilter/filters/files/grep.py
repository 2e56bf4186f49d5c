"""Puts the hits of grep, rg and git grep under their file, and files under their folder.

src/cart.py:3:import tax        ->  src/cart.py
src/cart.py:9:    tax.add(net)      3:import tax
                                    9:    tax.add(net)
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, pairwise
from operator import attrgetter

from cavefilter.filters import paths
from cavefilter.filters.base import (
    SEARCHERS,
    Output,
    Span,
    counted,
    grouped,
    is_worth_cutting,
    left_out,
    mentions,
    runs,
)
from cavefilter.filters.budget import in_turns, most_that_fit, size_of
from cavefilter.filters.files.hits import GAP, NO_RANK, Hit, Search, parse

_PASS_LINES_ON = {"head", "tail", "sort", "uniq", "echo"}
_BINARY = re.compile(r"Binary file (.{1,999}) matches|grep: (.{1,999}): binary file matches")
_NUMBERED = re.compile(r"\d{1,9}:")
_LONG_LINE = 500
_LONG_BARE_LINE = 2000
_AROUND_MATCH = 120
# Characters that a folder must save to get a line of its own.
_FOLDER_COST = 24
# How far above a file that folder may be.
_FOLDERS_TRIED = 12
# Fewer hits than this are counted at a glance.
_COUNT_FROM = 5
# Of too many files to show a hit of each, so many have one shown.
_EXAMPLES = 3
_MOST_FAILING_FILES = 10
# So many failures rank before any other hit, even if they are alike.
_MOST_REPEATS = 20
_SOURCE_FILE = re.compile(r"\.(?:[ch](?:pp)?|cc|cs|go|java|kt|[cm]?[jt]sx?|php|py|rb|rs|swift)$")
_Groups = list[tuple[str, list[list[Hit]]]]


def compact(output: Output) -> list[Span]:
    spans = paths.sharing_budget(_compact, output)
    return [span for span in spans if span.lines != output.lines[span.start : span.end]]


def _compact(output: Output) -> list[Span]:
    searches = [argv for argv in output.commands if set(argv).intersection(SEARCHERS)]
    search = Search(searches, output.shows_text())
    hits = parse(output.lines, search)
    if output.commands and not searches:
        hits = [hit if hit and _is_unmistakable(hit) else None for hit in hits]
    spans = []
    for is_hit, start, end in runs(map(bool, hits)):
        if is_hit:
            spans.append(_span(output, start, [hit for hit in hits[start:end] if hit], search))
        elif searches:
            spans += _between_hits(output.part(output.lines[start:end]), start, search.words)
    return spans


def _is_unmistakable(hit: Hit) -> bool:
    """Among another program's lines: not a log's `time file:7:`, nor a `file:7: message`."""
    is_message = hit.text[:1] == " " != hit.text[1:2] or _NUMBERED.match(hit.text)
    return bool(hit.number) and " " not in hit.path and not is_message


def _between_hits(output: Output, offset: int, words: set[str]) -> list[Span]:
    """Notices of binary files, and very long lines of one file that was searched without -n."""
    spans = []
    may_clip = output.may_cut and _only_searches(output)
    notices = list(map(_BINARY.fullmatch, output.lines))
    for is_notice, start, end in runs(map(bool, notices)):
        if is_notice and end - start > 2:
            spans.append(Span(offset + start, offset + end, []))
            names = [match[1] or match[2] for match in notices[start:end] if match]
            paths.labelled_within_budget("Binary files that match:", names, output, spans[-1])
        elif may_clip:
            spans += [
                Span(at, at + 1, [_clipped(line, words)], cut=True)
                for at, line in enumerate(output.lines[start:end], offset + start)
                if len(line) > _LONG_BARE_LINE
            ]
    return spans


def _only_searches(output: Output) -> bool:
    """Whether a long line can only be a hit: no file is shown, and the last command searches."""
    printing = [argv for argv in output.commands if argv[0] not in _PASS_LINES_ON]
    return bool(printing) and printing[-1][0] in SEARCHERS and not output.shows_text()


def _span(output: Output, start: int, hits: list[Hit], search: Search) -> Span:
    span = Span(start, start + len(hits), [])
    # Without a search command these may be a compiler's messages.
    may_cut = output.may_cut and bool(search.words)
    if may_cut:
        span.cut = _clip_long_hits(hits, search.words, output)
    if not search.all_numbered:
        # Then `01` in `a.txt:01:30:00` may be the line's own text.
        for hit in hits:
            if hit.path and hit.number and (search.unnumbered or _may_be_text(hit)):
                hit.number, hit.text = "", hit.number + hit.mark + hit.text
    files = [list(group) for _, group in groupby(hits, key=attrgetter("path"))]
    for file in files:
        if file[-1].mark == GAP:
            file.pop()
    for file in files[1:]:
        if not file[0].path:
            # A second search's hits must not seem to be in the last file of the first.
            file[0].path = "(file not named)"
    groups = _by_folder(files)
    # Each hit takes two characters at least, so a huge result need not be written to be refused.
    is_huge = may_cut and 2 * len(hits) > output.max_size
    span.lines = [] if is_huge else _render(groups, len(hits))
    if is_huge or (may_cut and not output.fits(span.lines)):
        if (search.counts or search.words == {"rg"}) and all(map(_is_count, hits)):
            return _counts(output, span, hits)
        shorter = _within_budget(output, files, groups, search)
        if shorter != span.lines:
            span.lines, span.cut = shorter, True
    return span


def _clip_long_hits(hits: list[Hit], words: set[str], output: Output) -> bool:
    """Whether any was clipped. Over the budget, that is better than losing whole hits."""
    clipped = [(hit, _clipped(hit.text, words)) for hit in hits if len(hit.text) > _LONG_LINE]
    saving = sum(len(hit.text) - len(text) for hit, text in clipped)
    size = sum(len(hit.text) for hit in hits)
    if not clipped or not (size > output.max_size or is_worth_cutting(saving, size)):
        return False
    for hit, text in clipped:
        hit.text = text
    return True


def _may_be_text(hit: Hit) -> bool:
    return hit.number[0] == "0" or (len(hit.number) <= 2 and hit.text[:1].isdigit())


def _is_count(hit: Hit) -> bool:
    return bool(hit.path) and not hit.number and hit.text.isdecimal()


def _counts(output: Output, span: Span, hits: list[Hit]) -> Span:
    """With -c a line is a file and not a hit, and the files that have none matter least."""
    entries = [(hit.path, f"({hit.text})") for hit in hits if hit.text != "0"]
    span = paths.listed(output, span.start, span.end, entries, keep_order=False)
    if len(entries) < len(hits):
        span.note_cut(f"{counted(len(hits) - len(entries), 'file')} with no hit")
    return span


def _clipped(text: str, words: set[str]) -> str:
    """The start of a long line, and what surrounds the first places where the pattern may match."""
    lowered = text.lower() if text.isascii() else text
    windows = [(0, _AROUND_MATCH)]
    for literal in _literals(words):
        if (at := lowered.find(literal.lower() if text.isascii() else literal)) >= 0:
            windows.append((max(0, at - _AROUND_MATCH), at + len(literal) + _AROUND_MATCH))
    shown, done = "", 0
    for begin, end in [*sorted(windows[:4]), (len(text), len(text))]:
        if begin - done > _AROUND_MATCH // 2:
            shown += left_out(counted(begin - done, "character"))
            done = begin
        shown += text[done:end]
        done = max(done, min(end, len(text)))
    return shown


def _literals(words: set[str]) -> list[str]:
    """Stretches of the arguments that hold no pattern syntax, longest first."""
    found = {
        part
        for word in words.difference(SEARCHERS)
        if not word.startswith("-")
        for part in re.split(r"\\.|[|.*+?^$()\[\]{}]", word)
        if len(part) > 2
    }
    return sorted(found, key=lambda part: (-len(part), part))


def _matches(hits: list[Hit]) -> int:
    return [hit.mark for hit in hits].count(":")


def _within_budget(
    output: Output, files: list[list[Hit]], groups: _Groups, search: Search
) -> list[str]:
    """The most telling hits of each file; failing that, a count for each file or folder."""
    # Source code names failures without reporting any.
    logs = (file for file in files if not _SOURCE_FILE.search(file[0].path or search.last_word))
    failures = {id(file): _failures(file) for file in logs}
    most = min(max(map(_matches, files)), output.budget)
    if len(files) > output.budget or not output.fits([f[0].text for f in files if len(f) > 1]):
        most = 0
    # A count says nothing without a file's name.
    needs_hits = len(files) == 1 or not all(file[0].path for file in files)
    for file in files if most or needs_hits else ():
        _rank(file, max(most, 1), failures.get(id(file)))
    limit = most_that_fit(most, lambda limit: _render(groups, limit), output.max_size)
    if limit or needs_hits:
        return _render(groups, max(limit, 1))
    # Where most files have a failure, that is what was searched for, and none stands out.
    failing = [key for key, hits in failures.items() if hits]
    shown = set(failing[:_MOST_FAILING_FILES] if 2 * len(failing) < len(files) else ())
    shown.update(key for key in failing if any(hit.rank < 0 for hit in failures[key]))
    shown.update(map(id, files[: max(_EXAMPLES - len(shown), 0)]))
    examples = [file for file in files if id(file) in shown]
    for file in examples:
        _rank(file, 1, failures.get(id(file)))
    first = _render(_by_folder(examples), 1)
    if not (rest := [file for file in files if id(file) not in shown]):
        return first
    what = f"{counted(sum(map(_matches, rest)), 'hit')} in {counted(len(rest), 'more file')}"
    head = [*first, left_out(what)]
    entries = [(file[0].path, f"({_matches(file)})") for file in rest]
    return head + paths.overview(entries, output.max_size - size_of(head))


def _failures(log: list[Hit]) -> list[Hit]:
    """The hits that report a failure. Each that is beyond doubt stays once, whatever the budget."""
    from cavefilter.filters.failures import LIKELY, is_failure, search_words
    from cavefilter.filters.prefixes import timeless

    # Most logs hold few of the words that a failure has, and so most lines need no closer look.
    words = list(
        filter("\n".join(hit.text for hit in log).lower().__contains__, search_words(LIKELY))
    )
    suspects = (hit for hit in log if words and hit.mark == ":" and mentions(hit.text, words))
    found = [hit for hit in suspects if is_failure(hit.text, LIKELY)]
    sure = grouped((timeless(hit.text), hit) for hit in found if is_failure(hit.text))
    for first, *_ in sure.values():
        first.rank = -1
    return found


def _rank(file: list[Hit], most: int, failures: list[Hit] | None) -> None:
    """Rank a log's `failures` first, and each kind of line before any repeats.

    Source code has None for them. No more than `most` hits will be shown.
    """
    from cavefilter.filters.similar import split_by, template, wording

    hits, failed = [hit for hit in file if hit.mark == ":"], set(failures or ())

    def kinds(places: Iterable[int]) -> list[list[int]]:
        return split_by(places, lambda at: template(hits[at].text[:_LONG_LINE]))

    failing = kinds(at for at, hit in enumerate(hits) if hit in failed)
    causes = split_by((kind[0] for kind in failing), lambda at: wording(hits[at].text))
    # The last line of a log gives the state that it ended in.
    last = [] if failures is None else [len(hits) - 1]
    others = kinds(range(min(len(hits), 2 * most)))
    # If the first hits are varied enough to fill the budget, the later ones need no look.
    if len(others) < most and len(hits) > 2 * most:
        others = kinds(range(len(hits)))
    order = [*(in_turns(causes) or [0]), *last, *in_turns(failing)[:_MOST_REPEATS]]
    for rank, at in enumerate(dict.fromkeys(order + in_turns(others)) if hits else ()):
        hits[at].rank = min(hits[at].rank, rank)
    # A line of context stays with either of the hits around it.
    for lines in (file, reversed(file)) if len(hits) < len(file) else ():
        nearest = NO_RANK
        for hit in lines:
            nearest = nearest if hit.mark == "-" else hit.rank
            hit.rank = min(hit.rank, nearest)


def _by_folder(files: list[list[Hit]]) -> _Groups:
    paired = zip(files, _folders([file[0].path for file in files]), strict=True)
    runs = groupby(paired, key=lambda pair: pair[1])
    return [(folder, [file for file, _ in run]) for folder, run in runs]


def _render(groups: _Groups, limit: int) -> list[str]:
    lines: list[str] = []
    for folder, files in groups:
        if folder:
            lines.append(f"{folder}:")
        lines += _render_folder(files, folder, limit)
    return lines


def _render_folder(files: list[list[Hit]], folder: str, limit: int) -> list[str]:
    indent = " " if folder else ""
    # Files whose only hit has the same text share a line.
    places: dict[tuple[str, int], list[str]] = {}
    times = Counter(file[0].path for file in files)
    for at, file in enumerate(files):
        hit = file[0]
        if _is_lone_hit(file):
            name = hit.path[len(folder) :]
            place = (
                (paths.quoted(name) if ", " in name else name) + ":" * bool(hit.number) + hit.number
            )
            places.setdefault((hit.text, at if times[hit.path] > 1 else -1), []).append(place)
    lines = []
    for at, file in enumerate(files):
        name = file[0].path[len(folder) :]
        if _is_lone_hit(file):
            if shared := places.pop((file[0].text, at if times[file[0].path] > 1 else -1), None):
                lines.append(f"{indent}{', '.join(shared)}:{file[0].text}")
            continue
        total = _matches(file)
        kept = file if total <= limit else _best_hits(file, limit)
        if name:
            lines.append(f"{indent}{name} ({total})" if total >= _COUNT_FROM else indent + name)
        lines += [hit.number + hit.mark + hit.text for hit in kept]
        if missing := total - _matches(kept):
            # Below the hits, a bare count would read as if all the others came later in the file.
            where = "" if kept == file[: len(kept)] else ", some between these"
            lines.append(f"[{counted(missing, 'more hit')} left out{where}]")
    return lines


def _is_lone_hit(file: list[Hit]) -> bool:
    return len(file) == 1 and file[0].mark == ":" and bool(file[0].path)


def _best_hits(file: list[Hit], limit: int) -> list[Hit]:
    """The hits that rank below `limit`, in their order and each with its context."""
    places = [at for at, hit in enumerate(file) if hit.rank < limit]
    kept = [file[at] for at in places[:1]]
    for before, at in pairwise(places):
        if at > before + 1 and any(hit.mark != ":" for hit in file[before : at + 1]):
            kept.append(Hit(file[at].path, "", GAP, ""))
        kept.append(file[at])
    return kept


def _folders(files: list[str]) -> list[str]:
    """For each file, the folder to list it under, so that the whole is shortest."""
    # For each folder that the last path could be under: the cost so far, and the choices made.
    steps: list[dict[str, tuple[int, str]]] = [{"": (0, "")}]
    for path in files:
        before = steps[-1]
        best = min(before, key=lambda folder: before[folder][0])
        step = {"": (before[best][0] + len(path), best)}
        folder = paths.folder_of(path)
        while folder and len(step) <= _FOLDERS_TRIED:
            choice = (before[best][0] + len(folder) + _FOLDER_COST, best)
            if folder in before and before[folder][0] <= choice[0]:
                choice = (before[folder][0], folder)
            step[folder] = (choice[0] + len(path) - len(folder), choice[1])
            folder = paths.folder_of(folder)
        steps.append(step)
    folder = min(steps[-1], key=lambda name: steps[-1][name][0])
    chosen = []
    for step in reversed(steps[1:]):
        chosen.append(folder)
        folder = step[folder][1]
    return chosen[::-1]
