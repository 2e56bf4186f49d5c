"""Which filters to try on an output, and which commands the wrapper captures."""

from __future__ import annotations

from cavefilter.base import places
from cavefilter.config import Config
from cavefilter.engine.user import user_filters
from cavefilter.filters.base import Argv, Filter, Output, Span
from cavefilter.filters.table import SEARCH, TABLE
from cavefilter.shell import hints
from cavefilter.shell.launchers import runs_scripts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

# These recognise shapes that a viewed file can have too.
_SHAPE_FAMILIES = ("content", "files")
_PASS_LINES_ON = ("cd", "echo", "head", "tail", "sort", "uniq")
_LONG = 50_000


class Candidate:
    __slots__ = ("budget", "compact", "name", "needles")

    def __init__(
        self,
        name: str,
        compact: Callable[[Output], list[Span]],
        budget: str = "other",
        needles: Sequence[str] = (),
    ) -> None:
        self.name = name
        self.compact = compact
        self.budget = budget
        # It is offered only the runs of lines that hold one of these; with none, every run.
        self.needles = needles


def claims(argv: Sequence[str], config: Config, cwd: str) -> bool:
    """Whether to capture this command's output rather than exec it untouched."""
    hint = hints.hint_of_argv(argv)
    if not hint.commands or hint.viewed is not None or is_excluded(hint, config, argv):
        return False
    openings = _openings(hint.commands)
    if not (
        any(map(runs_scripts, hint.commands))
        or any(openings.intersection(row.programs) for row in TABLE)
        or any(own.claims(argv) for own in user_filters.load(places.project_of(cwd)))
    ):
        return False
    from cavefilter.shell.watchers import is_live

    return not is_live(argv)


def is_excluded(hint: hints.Hint, config: Config, argv: Sequence[str] = ()) -> bool:
    """Excluded by the user, or already our own output."""
    if any(command[0] == "cavefilter" for command in hint.commands):
        return True
    return any(map(config.excludes, (argv, *hint.commands, *hint.typed)))


def candidates(text: str, hint: hints.Hint, project: str) -> list[Candidate]:
    if hint.only_views:
        return []
    found = [
        Candidate(own.name, own.compact)
        for own in user_filters.load(project)
        if own.wants(text, hint.commands)
    ]
    text = "\n" + text
    # Hits look like a compiler's messages, and mostly leave no line for another filter.
    is_search = _is_search(hint.commands)
    defers = is_search and len(text) > _LONG
    openings = _openings(hint.commands)
    for row in (SEARCH, *(row for row in TABLE if row is not SEARCH)) if is_search else TABLE:
        if not openings.isdisjoint(row.programs):
            found.append(Candidate(row.name, row.compact, row.budget))
        elif row.needles and _may_guess(row, hint) and (defers or _holds_any(text, row.needles)):
            found.append(Candidate(row.name, row.compact, row.budget, row.needles))
    return found


def _is_search(commands: Sequence[Argv]) -> bool:
    others = [argv for argv in commands if _openings([argv]).isdisjoint(SEARCH.programs)]
    return len(others) < len(commands) and all(argv[0] in _PASS_LINES_ON for argv in others)


def _holds_any(text: str, needles: Sequence[str]) -> bool:
    if len(text) > _LONG:  # one character is ruled out many times faster than a string
        needles = [needle for needle in needles if all(map(text.__contains__, needle))]
    return any(map(text.__contains__, needles))


def _openings(commands: Sequence[Argv]) -> set[str]:
    return {" ".join(argv[:length]) for argv in commands for length in (1, 2, 3)}


def _may_guess(row: Filter, hint: hints.Hint) -> bool:
    """Beside a viewed file, content says too little: the file could hold anything."""
    if hint.viewed is None:
        return True
    return any(map(runs_scripts, hint.commands)) and row.family not in _SHAPE_FAMILIES
