"""Shortens a report with failures to `max_bytes`: captured output first, failure messages last.

Each distinct cause gets one full example, with its count, before any cause gets a second:

    [one of 90 failures with this cause:]
    FAILED test_db.py::test_load
    E ConnectionError: cannot reach the database
    [from here on, the detail of 40 failures left out]
    FAILED test_db.py::test_save
    ...
    [49 more failures left out]
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, groupby

from cavefilter.engine.filtering import guard
from cavefilter.engine.filtering.draft import Draft
from cavefilter.engine.filtering.failure_scan import is_no_pass, rows_of_passes
from cavefilter.filters import failures, similar
from cavefilter.filters.base import FailedTest, Finding, Span, counted, left_out
from cavefilter.filters.budget import ends_first, in_turns, most_that_fit, size_of
from cavefilter.filters.testing.failure import Role

# How many characters a passage may have of its message, its source and what the test printed.
_Allowance = tuple[int, int, int]
_NAME_ONLY, _SHORT, _FULL = (0, 0, 0), (120, 0, 0), (1500, 500, 0)
_SOME_OUTPUT = (1500, 500, 300)
_ALL = 1 << 30
# Output beyond the last figure is not worth its price.
_GROWTH = (
    (500, 0, 0), _FULL, _SOME_OUTPUT, (3000, 1000, 300), (4500, 1500, 300), (7000, 2500, 300),
    *((_ALL, _ALL, output) for output in (300, 600, 1200, 2000, 3000)),
)  # fmt: skip
# With no more causes than this, each example has its output before the other failures are named.
_FEW_CAUSES = 6
# So many failures of each cause are ranked in turns.
_TURNS = 4
# Where not all messages fit, the first failures keep theirs in this share of the room.
_DETAILED_SHARE = 0.5
# A run ends on its verdict.
_CLOSING_LINES = 6

# Which part of an allowance a line draws on.
_MESSAGE, _SOURCE, _OUTPUT, _ALWAYS = range(4)
_SHARES = {
    Role.MESSAGE: _MESSAGE,
    Role.LOCATION: _MESSAGE,
    Role.OUTPUT: _OUTPUT,
    Role.ORIGIN: _ALWAYS,
}
# Leaving out less than this saves nothing.
_MARKER_CHARS = 32

_LEGEND = re.compile(r"\[\$\w++ = ")
_LOGGED_AT = re.compile(r"\s*+[\w./-]++(?<=[a-z]):\d++:")
# A loop printed lines of which there are this many alike.
_MANY_ALIKE = 20
_COMPARED_CHARS = 120
_MOST_CUES = 12
_SHORTEST_CLIP, _LONGEST_PLACE = 200, 400


def fit(draft: Draft, max_bytes: float) -> None:
    """Make a draft that has findings fit, if that can be done."""
    findings = (finding for _, span in draft.claims for finding in span.findings)
    if any(isinstance(finding, FailedTest) for finding in findings):
        _TestReport(draft, max_bytes).fit()
    else:
        _fit_diagnostics(draft, max_bytes)


class _Passage:
    """The detail of one failure or, with the `errors` among them, the lines between failures.

    It is shortened to the lines that are most likely to say what went wrong.
    """

    def __init__(self, lines: list[str], roles: list[int], errors: Container[str] | None) -> None:
        self._lines = lines
        texts = {at: line[:_COMPARED_CHARS] for at, line in enumerate(lines)}
        groups = similar.groups(texts) if len(lines) >= _MANY_ALIKE else []
        loops = [group for group in groups if len(group) >= _MANY_ALIKE]
        self._common = {at for loop in loops for at in loop}
        shares = [_SHARES.get(role, _SOURCE) for role in roles]
        # Between failures, passes and their output get no room, whatever words they hold.
        # A sure error may only have landed there, so the first of each form stays.
        if errors is not None:
            passing = sorted(rows_of_passes(lines))
            stays = (at for at in passing if lines[at] in errors or _is_marker(lines[at]))
            firsts = {alike[0] for alike in similar.groups({at: lines[at] for at in stays})}
            for at in passing:
                if at not in firsts and shares[at] != _ALWAYS:
                    del texts[at]
        self._cues = {at for at in texts if at not in self._common and _is_cue(lines[at])}
        if errors is None:
            # Where a runner does not tell a message from output, what a loop printed is output.
            for at in (at for loop in loops for at in loop[2:-1]):
                if shares[at] == _MESSAGE and not _is_difference(lines[at]):
                    shares[at] = _OUTPUT
        else:
            stated = (at for at in texts if at not in self._common and lines[at] in errors)
            for at in (*ends_first(sorted(self._cues))[: 2 * _MOST_CUES], *stated):
                shares[at] = _MESSAGE if shares[at] == _OUTPUT else shares[at]
        self._rows = [
            self._ranked([at for at in texts if shares[at] == share], errors or ())
            for share in (_MESSAGE, _SOURCE, _OUTPUT, _ALWAYS)
        ]
        self._trimmed: dict[_Allowance, dict[int, str]] = {}

    def trimmed(self, allowance: _Allowance) -> dict[int, str]:
        """Return what is shown, by the row that it stands at."""
        if allowance in self._trimmed:
            return self._trimmed[allowance]
        kept = {at: self._clipped(at, _LONGEST_PLACE) for at in self._rows[_ALWAYS]}
        for rows, room in zip(self._rows, allowance, strict=False):
            is_whole = sum(len(self._lines[at]) + 1 for at in rows) <= room
            longest = room if is_whole else max(room // 3, _SHORTEST_CLIP)
            for at in rows if room > 0 else ():
                line = self._clipped(at, longest)
                if len(line) >= room and at != rows[0]:
                    break
                kept[at] = line
                room -= len(line) + 1
        return self._trimmed.setdefault(allowance, kept)

    def _ranked(self, rows: list[int], errors: Container[str]) -> list[int]:
        """Rank rare lines before common ones, errors before others, and ends before the middle."""
        places = {at: found[0] for at in rows if (found := _LOGGED_AT.match(self._lines[at]))}
        uses = Counter(places.values())
        cues = ends_first([at for at in rows if at in self._cues])
        # Output that is full of error words must not crowd out the lines that have none.
        first = {*sorted(cues, key=lambda at: self._lines[at] not in errors)[:_MOST_CUES]}

        def rank(at: int) -> int:
            if at in first:
                return 0
            if at in self._common or not self._lines[at].strip():
                return 3
            # Go says which statement logged a line, however its words vary.
            return 2 if uses[places.get(at, "")] >= _MANY_ALIKE else 1

        classes = sorted(similar.split_by(rows, rank), key=lambda alike: rank(alike[0]))
        return [at for alike in classes for at in ends_first(alike)]

    def _clipped(self, at: int, longest: int) -> str:
        """Keep both ends, and the place where the line differs from the one it is compared to."""
        line = self._lines[at]
        if len(line) <= longest + 2 * _MARKER_CHARS:
            return line
        third = longest // 3
        middle = max(min(self._difference(at) - third // 2, len(line) - 2 * third), third)
        if middle == third:
            return line[: 2 * third] + _gap(line[2 * third : -third]) + line[-third:]
        end = middle + third
        parts = line[:third], _gap(line[third:middle]), line[middle:end], _gap(line[end:-third])
        return "".join(parts) + line[-third:]

    def _difference(self, at: int) -> int:
        """Labels such as `Expected:` differ in length, so two lines are aligned at their ends."""
        line = self._lines[at]
        near = (*self._lines[max(at - 2, 0) : at], *self._lines[at + 1 : at + 3])
        others = (other for other in near if len(line) < 2 * len(other) < 4 * len(line))
        same = max((_common_ending(line, other) for other in others), default=-1)
        return len(line) - same if same >= 0 else 0


def _common_ending(one: str, other: str) -> int:
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[-length:] != other[-length:])


def _gap(text: str) -> str:
    return left_out(counted(len(text), "character")) if len(text) > _MARKER_CHARS else text


def _is_cue(line: str) -> bool:
    return is_no_pass(line) if failures.may_explain(line) else _is_marker(line)


def _is_marker(line: str) -> bool:
    return line.endswith("left out]")


def _is_difference(line: str) -> bool:
    return line.removeprefix("E ").lstrip().startswith(("- ", "+ "))


class _Item:
    """A failure, or the lines between failures, as rows of the draft's result."""

    def __init__(self, parts: list[range], message: Sequence[str] = (), name: int = -1) -> None:
        # Its detail, which it may share with other failures.
        self.parts = [part for part in parts if part]
        self.message = message
        # The row that names it, if it is a failure.
        self.name = name


_Step = tuple[_Item, _Allowance]


class _TestReport:
    """Ranks steps, each of which shows one more item or more of one, and takes as many as fit."""

    def __init__(self, draft: Draft, max_bytes: float) -> None:
        self._draft, self._max_bytes = draft, max_bytes
        self._pieces = draft.pieces()
        self._lines = draft.result()
        self._starts = [0, *accumulate(len(span.lines) for _, span in self._pieces)]
        self._offsets = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self._roles = [Role.OUTPUT] * len(self._lines)
        # Any line that stays may use a name that `[$app = …]` explains.
        self._legend = {at: line for at, line in enumerate(self._lines) if _LEGEND.match(line)}
        self._passages: dict[range, _Passage] = {}
        self._failures: list[_Item] = []
        blocks: set[range] = set()
        for (_, span), offset in zip(self._pieces, self._starts, strict=False):
            for finding in span.findings:
                if block := range(offset + finding.start, offset + finding.end):
                    self._add_failure(finding, block, is_new=block not in blocks)
                    blocks.add(block)
        self._failures.sort(key=lambda failure: failure.name)
        self._names = [failure.name for failure in self._failures]
        # The rows without which a row would be misread: its heading, and its file's name.
        self._needs: dict[int, tuple[int, ...]] = {}
        self._between: list[_Item] = []
        self._read_between(sorted(blocks, key=lambda block: block.start))
        # The note that stands above the example of each cause, by the row of its name.
        self._counts: dict[int, list[str]] = {}

    def _add_failure(self, finding: Finding, block: range, is_new: bool) -> None:
        start = block.start
        if isinstance(finding, FailedTest):
            roles = finding.roles
            parts = [range(start + part.start, start + part.stop) for part in finding.parts]
            self._failures.append(_Item(parts, finding.message, start + finding.row))
        else:
            roles = [Role.TEST_NAME, *[Role.MESSAGE] * (len(block) - 1)]
            self._failures.append(_Item([block[1:]], [finding.name], start))
        if is_new:
            self._roles[start : block.stop] = roles

    def _read_between(self, blocks: list[range]) -> None:
        at = 0
        above: tuple[int, ...] = ()
        for block in blocks:
            if at < block.start:
                self._add_between(range(at, block.start))
                heading = self._lines[block.start - 1]
                above = (block.start - 1,) if heading.strip() and is_no_pass(heading) else ()
            needs = above
            for row in block:
                needs = (*above, row) if self._roles[row] == Role.HEADING else needs
                self._needs[row] = needs
            at = block.stop
        for row in range(at, len(self._lines))[::-1][:_CLOSING_LINES]:
            if not is_no_pass(self._lines[row]):
                break
            self._roles[row] = Role.ORIGIN
        self._add_between(range(at, len(self._lines)))

    def _add_between(self, rows: range) -> None:
        """Between failures lies output, but also other tools' errors and the runner's verdicts."""
        self._between.append(
            _Item([rows], list(guard.facts_in(self._lines[rows.start : rows.stop])))
        )

    def fit(self) -> None:
        steps = list(self._steps())
        if count := most_that_fit(len(steps), lambda n: self._text(steps[:n]), self._max_bytes):
            self._apply(self._render(steps[:count]))

    def _steps(self) -> Iterator[_Step]:
        causes = similar.causes_of([failure.message for failure in self._failures])
        examples = [self._failures[cause[0]] for cause in causes]
        is_few = len(causes) <= _FEW_CAUSES
        for example, cause in zip(examples, causes, strict=True):
            if len(cause) > 1 or (is_few and len(causes) < len(self._failures)):
                which = f"one of {len(cause)} failures" if len(cause) > 1 else "the only failure"
                self._counts.setdefault(example.name, []).append(f"[{which} with this cause:]")
        # After a few turns they go in order, so that those with detail stand together.
        order = in_turns(cause[1:_TURNS] for cause in causes)
        order += sorted(at for cause in causes for at in cause[_TURNS:])
        repeats = [self._failures[at] for at in order]
        *between, ending = self._between
        errors = [item for item in between if item.message]
        new_errors = [
            errors[cause[0]] for cause in similar.causes_of([item.message for item in errors])
        ]

        steps: list[_Step] = [(ending, _SHORT)]
        steps += self._messages_or_names(steps, examples)
        steps += [(item, (500, 0, 0)) for item in (ending, *new_errors, *examples)]
        steps += [(item, _SOME_OUTPUT if is_few else _FULL) for item in examples]
        steps += self._messages_or_names(steps, repeats)
        yield from steps
        for allowance in _GROWTH:
            yield from ((item, allowance) for item in (ending, *examples, *repeats, *between))

    def _messages_or_names(self, before: list[_Step], items: list[_Item]) -> list[_Step]:
        """Give the first failures their messages, then name the rest, then give those theirs."""
        short = [(failure, _SHORT) for failure in items]
        most = self._max_bytes * _DETAILED_SHARE
        count = most_that_fit(len(short), lambda n: self._text(before + short[:n]), most)
        # Names stand together, so that one note serves them all.
        named = sorted(items[count:], key=lambda failure: failure.name)
        rest = [(failure, allowance) for allowance in (_NAME_ONLY, _SHORT) for failure in named]
        return short[:count] + rest

    def _text(self, steps: list[_Step]) -> list[str]:
        return [line for lines in self._render(steps).values() for line in lines]

    def _render(self, steps: list[_Step]) -> dict[int, list[str]]:
        """Return the lines that stand at each row, markers included."""
        kept = dict(self._legend)
        allowances: dict[range, _Allowance] = {}
        for item, allowance in steps:
            if item.name >= 0:
                kept[item.name] = self._lines[item.name]
            for part in item.parts if allowance != _NAME_ONLY else ():
                a, b, c = map(max, allowances.get(part, allowance), allowance)
                allowances[part] = a, b, c
        for part, allowance in allowances.items():
            rows = self._passage(part).trimmed(allowance)
            kept |= {part.start + at: line for at, line in rows.items()}
        kept = {row: self._lines[row] for at in kept for row in self._needs.get(at, ())} | kept
        only_named = Counter(
            item.name
            for item in {item for item, _ in steps}
            if item.name >= 0 and not all(part in allowances for part in item.parts)
        )
        return self._with_markers(kept, only_named)

    def _with_markers(self, kept: dict[int, str], only_named: Counter[int]) -> dict[int, list[str]]:
        shown = {row: [*self._counts.get(row, ()), kept[row]] for row in sorted(kept)}
        rows = list(shown)
        for is_named, run in groupby(rows, only_named.__contains__):
            if is_named:
                first, *others = run
                count = counted(sum(only_named[row] for row in (first, *others)), "failure")
                shown[first].insert(-1, left_out(f"from here on, the detail of {count}"))
        for before, after in zip([-1, *rows], [*rows, len(self._lines)], strict=True):
            start = before + 1
            if hidden := bisect_left(self._names, after) - bisect_left(self._names, start):
                shown[start] = [left_out(counted(hidden, "more failure"))]
            elif start == after or before in only_named:
                continue
            elif self._offsets[after] - self._offsets[start] <= _MARKER_CHARS:
                shown[start] = self._lines[start:after]
            else:
                is_output = all(role == Role.OUTPUT for role in self._roles[start:after])
                shown[start] = [left_out(counted(after - start, "output " * is_output + "line"))]
        return shown

    def _passage(self, rows: range) -> _Passage:
        if rows not in self._passages:
            lines, roles = self._lines[rows.start : rows.stop], self._roles[rows.start : rows.stop]
            errors = None if rows.start in self._needs else guard.facts_in(lines)
            self._passages[rows] = _Passage(lines, roles, errors)
        return self._passages[rows]

    def _apply(self, shown: dict[int, list[str]]) -> None:
        runner = next(name for name, span in self._pieces if span.findings)
        self._draft.claims = []
        for (name, span), start in zip(self._pieces, self._starts, strict=False):
            lines = [
                line for at in range(start, start + len(span.lines)) for line in shown.get(at, ())
            ]
            if lines != span.lines:
                name, span = name or runner, _shortened(span, lines)
            self._draft.claims.append((name, span))
        self._draft.is_abridged = True


def _shortened(span: Span, lines: list[str]) -> Span:
    """Its findings keep their names, but no longer say where their detail is."""
    shortened = span.copy(lines=lines)
    shortened.cut = True
    shortened.findings = [Finding(each.name, 0, 0, each.brief) for each in span.findings]
    return shortened


def _fit_diagnostics(draft: Draft, max_bytes: float) -> None:
    """Keep the detail of the first diagnostics, and only the message and locations of the rest."""
    claims = list(draft.claims)
    briefs: dict[tuple[int, int, int], dict[str, None]] = {}
    for index, (_, span) in enumerate(claims):
        for finding in span.findings:
            brief = briefs.setdefault((index, finding.start, finding.end), {})
            brief |= dict.fromkeys(finding.brief)
    shorter = [
        (index, start, end)
        for (index, start, end), brief in sorted(briefs.items())
        if 0 < size_of(brief) < size_of(claims[index][1].lines[start:end])
    ]

    def with_detail(count: int) -> list[str]:
        draft.claims = list(claims)
        for index, places in groupby(shorter[count:], lambda place: place[0]):
            name, span = claims[index]
            own = list(places)
            at = own[0][1]
            note = left_out(f"from here on, the detail of {counted(len(own), 'failure')}")
            lines = [*span.lines[:at], note]
            for place in own:
                lines += [*span.lines[at : place[1]], *briefs[place]]
                at = max(at, place[2])
            draft.claims[index] = name, _shortened(span, lines + span.lines[at:])
        return draft.result()

    with_detail(most_that_fit(len(shorter), with_detail, max_bytes))
    draft.is_abridged = draft.claims != claims
