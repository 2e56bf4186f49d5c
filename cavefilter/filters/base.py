"""What a filter is given, and what it returns.

A filter takes an `Output` and returns a list of `Span`s. It claims the runs of lines that it
recognises, in order and without overlap. Lines that it does not claim stay, and are offered to the
next filter. An empty list is a refusal.

These are plain classes because importing `dataclasses` or `typing` costs more than a whole run.
"""

from __future__ import annotations

from itertools import groupby

from cavefilter.filters.budget import size_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
    from typing import TypeVar

    _Item = TypeVar("_Item")
    _Key = TypeVar("_Key")

Argv = tuple[str, ...]

# Rough size of a token in tool output, for turning a budget into a length.
CHARS_PER_TOKEN = 3.5
NO_BUDGET = 10**12
# No filter makes an output so many times smaller without cutting.
_FAR_OVER_BUDGET = 20

_VIEWERS = ("cat", "head", "tail", "sed", "awk", "jq", "nl", "tac", "bat", "less", "more")
SEARCHERS = ("grep", "egrep", "fgrep", "zgrep", "ggrep", "ugrep", "rg", "ag", "ack")
_NUMBERING = r"-(?=[a-zA-Z]*n)[a-zA-Z]++\d*|--line-number|--column|--vimgrep"
# What these select depends on the state of the work tree, or of the shell.
_BY_CHANGE = (
    r"--(?:changed|onlyChanged|only-changed|testmon|picked|affected|staged|new\b|name-only)"
    r"|ls-files$|.*\$[({A-Za-z]"
)


class Output:
    """A run of lines that no earlier filter claimed, and what the command line says about them.

    It may start or end in mid-record.
    """

    __slots__ = ("budget", "commands", "exit_code", "lines", "may_cut", "rerun", "room")

    def __init__(
        self,
        lines: list[str],
        commands: Sequence[Argv] = (),
        exit_code: int | None = None,
        may_cut: bool = True,
        budget: int = 2000,
        rerun: str | None = None,
        room: int | None = None,
    ) -> None:
        # No terminators, colour codes or progress redraws. Undecodable bytes are surrogates.
        self.lines = lines
        # Every program that may have printed this: ("pytest", "-v") for `uv run pytest -v | tail`,
        # and ("git", "diff") for `git -C x diff`. Only a hint, and empty when unknown.
        self.commands = commands
        # None when unknown, as behind a pipe.
        self.exit_code = exit_code
        # When false, only regroup and drop boilerplate: no span may have `cut` set.
        self.may_cut = may_cut
        # Tokens above which a filter that has something to spare should start cutting.
        self.budget = budget
        # A command that prints this output whole, ready to paste; None if there is none.
        self.rerun = rerun
        # The bytes that the agent will show, if it would truncate this output.
        self.room = room

    def part(self, lines: list[str], budget: int | None = None) -> Output:
        """Other lines of the same call."""
        budget = self.budget if budget is None else budget
        return Output(
            lines, self.commands, self.exit_code, self.may_cut, budget, self.rerun, self.room
        )

    @property
    def max_size(self) -> float:
        """The budget in characters."""
        return self.budget * CHARS_PER_TOKEN

    def fits(self, lines: Sequence[str]) -> bool:
        return sum(map(len, lines)) + len(lines) <= self.max_size

    def size_with(self, spans: Sequence[Span]) -> int:
        """Its size in bytes, once these spans have replaced their lines."""
        replaced = sum(size_of(self.lines[span.start : span.end]) for span in spans)
        return size_of(self.lines) - replaced + sum(size_of(span.lines) for span in spans)

    def overflows(self, spans: Sequence[Span]) -> bool:
        """Whether the agent would truncate it even with these spans."""
        return self.room is not None and self.size_with(spans) > self.room

    def ran(self, *words: str) -> list[Argv]:
        """The commands that start with `words`."""
        return [argv for argv in self.commands if argv[: len(words)] == words]

    def ran_any(self, *programs: str) -> bool:
        return any(argv and argv[0] in programs for argv in self.commands)

    def words(self, *programs: str) -> list[str]:
        """Every word of these programs' commands, or of all commands."""
        chosen = (argv for argv in self.commands if argv and (not programs or argv[0] in programs))
        return [word for argv in chosen for word in argv]

    def shows_text(self) -> bool:
        """Whether some lines may be a file's own, which can look like anything and stay exact."""
        for name, *words in filter(None, self.commands):
            operands = [word for word in words if word[:1] not in "-+" and not word.isdigit()]
            edits = name == "sed" and any(word.startswith("-i") for word in words)
            if name in _VIEWERS and not edits and len(operands) > (name in ("sed", "awk", "jq")):
                return True
            if [name, *words[:1]] == ["git", "show"] and any(":" in word for word in operands):
                return True
        return False

    def names_file(self, *extensions: str) -> bool:
        """Whether a command mentions such a file, on its own or inside a script."""
        words = [word for word in self.words() if "://" not in word]
        rests = (rest for word in words for each in extensions for rest in word.split(each)[1:])
        return any(not rest[:1].isalnum() and rest[:1] != "(" for rest in rests)

    def may_span_folders(self) -> bool:
        """Whether one relative path may mean several files, as in a loop over packages."""
        moves = {*self.ran("cd"), *self.ran("pushd")}
        return len(moves) > 1 or any("$" in word for argv in moves for word in argv)

    def selection_may_vary(self) -> bool:
        """Whether the same command line may check other files or tests the next time."""
        import re

        commands = (argv for argv in self.commands if argv[:1] != ("echo",))
        return any(re.match(_BY_CHANGE, word) for argv in commands for word in argv)

    def may_be_search_hits(self, *tools: str) -> bool:
        """Whether `file:12: text` more likely came from a search than from one of `tools`."""
        import re

        words = (word for argv in self._searches() for word in argv[1:])
        return any(re.fullmatch(_NUMBERING, word) for word in words) and not self.ran_any(*tools)

    def sought_words(self) -> list[str]:
        """The words that a grep picked lines by, in lower case. Such a line is not noise."""
        import re

        words = (word for argv in self._searches() if "-v" not in argv for word in argv[1:])
        return re.findall(r"\w{3,}", " ".join(word for word in words if word[:1] != "-").lower())

    def _searches(self) -> list[Argv]:
        return [argv for start in (*SEARCHERS, "git grep") for argv in self.ran(*start.split())]


class Finding:
    """One failing test or one diagnostic, so that the engine can compare it with the last run."""

    __slots__ = ("brief", "end", "name", "start")

    def __init__(self, name: str, start: int, end: int, brief: Sequence[str]) -> None:
        # Stable from run to run, and readable: a test's id, or a rule and its message.
        self.name = name
        # Its whole detail is span.lines[start:end]. Failures with one cause share one range.
        self.start = start
        self.end = end
        # What stands for the detail when it has not changed: the name and every location.
        self.brief = brief


class FailedTest(Finding):
    """A finding of a test runner. Its brief is its heading, and then its locations."""

    __slots__ = ("asked", "case", "detail", "message", "parts", "roles", "row", "stem")

    def __init__(
        self,
        name: str,
        start: int,
        roles: Sequence[int],
        brief: Sequence[str],
        detail: Sequence[str],
    ) -> None:
        super().__init__(name, start, start + len(roles), brief)
        # What each line of its range is: a role from testing/failure.py.
        self.roles = roles
        # What it says went wrong, by which failures are grouped into causes.
        self.message: Sequence[str] = ()
        # The rows of its range that hold its detail.
        self.parts: Sequence[range] = ()
        # Which line of its range names it.
        self.row = 0
        # What is shown of this failure alone, whichever others share its range.
        self.detail = detail
        # The heading of a parametrised test up to its parameters, and those.
        self.stem, self.case = brief[0], ""
        # The command names this test.
        self.asked = False


class Span:
    """Replaces output.lines[start:end] with `lines`."""

    __slots__ = ("checked", "cut", "end", "findings", "lines", "passed", "pinned", "start")

    def __init__(
        self,
        start: int,
        end: int,
        lines: list[str],
        cut: bool = False,
        findings: Sequence[Finding] = (),
        checked: int | None = None,
    ) -> None:
        self.start = start
        self.end = end
        self.lines = lines
        # Information is gone, and `lines` says how much. The engine adds the way back.
        self.cut = cut
        self.findings = findings
        # Set on the span with the tool's verdict, and only if the run went to its end and every
        # failure that the verdict counts is a finding: how many tests passed or failed, or how many
        # files were checked (0 if the tool does not say). Without it nothing is called gone.
        self.checked = checked
        # Beside `checked`: the tests that were seen to pass, named as their findings would be.
        self.passed: Collection[str] = ()
        # It shows a test that the command names, and so is never folded.
        self.pinned = False

    def note_cut(self, what: str, rerun: str | None = None) -> None:
        """End the span's lines with the marker for something that is left out of them."""
        self.lines.append(left_out(what, rerun))
        self.cut = True

    def copy(self, offset: int = 0, lines: list[str] | None = None) -> Span:
        """The same span, `offset` lines further down or with other lines."""
        span = Span(self.start + offset, self.end + offset, self.lines if lines is None else lines)
        span.cut, span.findings, span.checked = self.cut, self.findings, self.checked
        span.passed, span.pinned = self.passed, self.pinned
        return span


class Filter:
    """One row of the filter table. It names a parser, or else holds patterns of its own.

    `patterns.py` explains `drop`, `progress`, `merge` and `cut`, and
    `diagnostics/report.py` explains `diagnostic`, `detail` and `verdict`.
    """

    def __init__(
        self,
        name: str,
        about: str,
        *,
        programs: Sequence[str] = (),
        needles: Sequence[str] = (),
        budget: str = "other",
        parser: str = "",
        drop: Sequence[str] = (),
        progress: Sequence[str] = (),
        merge: Mapping[str, str] | None = None,
        cut: Mapping[str, str] | None = None,
        diagnostic: str = "",
        detail: str = "",
        verdict: str = "",
    ) -> None:
        self.name = name
        # One line for `cavefilter filters`.
        self.about = about
        # Commands that the wrapper captures for it, such as "pytest" or "git status". The filter is
        # tried on their output whatever that holds.
        self.programs = programs
        # It is also tried on any output that holds one of these strings; "\n" matches at the start.
        self.needles = needles
        # Which key of the config's [budgets] applies.
        self.budget = budget
        # A module below cavefilter.filters that has a `compact`, or "module:function".
        self.parser = parser
        self.drop, self.progress, self.merge, self.cut = drop, progress, merge, cut
        self.diagnostic, self.detail, self.verdict = diagnostic, detail, verdict

    @property
    def family(self) -> str:
        """The folder of its parser, or the one where a parser for it would be."""
        if self.parser:
            return self.parser.partition(".")[0]
        return "diagnostics" if self.diagnostic else "operations"

    def compact(self, output: Output) -> list[Span]:
        """The filter's spans. They go over the budget where keeping to it would save too little."""
        spans = self._run(output)
        # What a test report cuts, such as quoted source, is not the content that was asked for.
        cuts_content = self.family != "testing" and any(span.cut for span in spans)
        size = size_of(output.lines) if cuts_content else 0
        if not output.max_size < size < output.max_size * _FAR_OVER_BUDGET:
            return spans
        whole = self._run(output.part(output.lines, NO_BUDGET))
        saving = output.size_with(whole) - output.size_with(spans)
        # Lines that are no business of this filter do not make its cut seem smaller.
        own = saving + sum(size_of(span.lines) for span in spans)
        return spans if is_worth_cutting(saving, own) or output.overflows(whole) else whole

    def _run(self, output: Output) -> list[Span]:
        if self.parser:
            return _load(self.parser)(output)
        module = "diagnostics.report" if self.diagnostic else "patterns"
        return _load(f"{module}:by_row")(output, self)


def _load(parser: str) -> Callable[..., list[Span]]:
    """Only now is a filter's code imported, so that a call pays for no other filter."""
    module, _, name = parser.partition(":")
    code = __import__(f"cavefilter.filters.{module}", fromlist=["__name__"])
    function: Callable[..., list[Span]] = getattr(code, name or "compact")
    return function


def is_worth_cutting(saving: int, size: int) -> bool:
    """Content may be what the agent wanted, so it is cut only where that saves a third."""
    return 3 * saving >= size


def left_out(what: str, rerun: str | None = None) -> str:
    """The marker that stands where something was cut. `what` holds a true count."""
    return f"[{what} left out: {rerun}]" if rerun else f"[{what} left out]"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def mentions(line: str, words: Iterable[str]) -> bool:
    return any(map(line.lower().__contains__, words))


def grouped(pairs: Iterable[tuple[_Key, _Item]]) -> dict[_Key, list[_Item]]:
    """Each key with its items, in the order in which they came."""
    groups: dict[_Key, list[_Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def runs(kinds: Iterable[_Key]) -> Iterator[tuple[_Key, int, int]]:
    """The kind, start and end of each run of lines that are of one kind."""
    end = 0
    for kind, run in groupby(kinds):
        start, end = end, end + len(list(run))
        yield kind, start, end


def recognised(items: Iterable[_Item | None]) -> Iterator[tuple[int, int, list[_Item]]]:
    """The start, end and items of each run of lines that were read. Any other line is None."""
    run: list[_Item] = []
    for index, item in enumerate((*items, None)):
        if item is not None:
            run.append(item)
        elif run:
            yield index - len(run), index, run
            run = []
