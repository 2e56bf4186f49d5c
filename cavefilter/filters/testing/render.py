"""Lays out failures: one cause is said once, and source is shed when there is much to say."""

from __future__ import annotations

from cavefilter.filters.base import CHARS_PER_TOKEN, Finding, counted, left_out
from cavefilter.filters.frames import folded
from cavefilter.filters.testing.failure import (
    CONTEXT,
    ELABORATION,
    LIBRARY,
    LIBRARY_REST,
    MESSAGE,
    PLACE,
    STATEMENT,
    Failure,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.filters.testing.failure import Detail

# The roles to shed, and the share of the budget in which the result must fit to stop there.
_STEPS: tuple[tuple[tuple[int, ...], float], ...] = (
    ((), 0.3),
    ((CONTEXT,), 0.7),
    ((CONTEXT, STATEMENT), 0.7),
    ((CONTEXT, STATEMENT, ELABORATION), float("inf")),
)
# Below this many characters saved, repeating a cause is easier to read than sharing it.
_WORTH_SHARING = 120


class Layout:
    """The text for a list of adjacent failures."""

    def __init__(self, failures: list[Failure], shed: tuple[int, ...], may_cut: bool) -> None:
        self.lines: list[str] = []
        self.findings: list[Finding] = []
        self.cut = False
        self._shed = shed
        self._may_cut = may_cut
        self._lines_shed = 0
        causes: dict[tuple[str, ...], list[Failure]] = {}
        for failure in failures:
            cause = (failure.origin, *failure.having(MESSAGE), *failure.having(ELABORATION))
            causes.setdefault(cause if any(cause) else (failure.heading,), []).append(failure)
        for group in causes.values():
            self._add_group(group)
        if self._lines_shed:
            self.cut = True
            what = "source and explanation" if ELABORATION in shed else "source context"
            self.lines.append(left_out(f"{counted(self._lines_shed, 'line')} of {what}"))

    def _shown(self, detail: Detail, shed: tuple[int, ...]) -> list[str]:
        lines: list[str] = []
        blanks: list[str] = []
        frames, previous = 0, PLACE
        for role, text in detail:
            if not text.strip():
                blanks.append(text)
                continue
            if role in shed:
                self._lines_shed += 1
            elif role in (LIBRARY, LIBRARY_REST) and self._may_cut:
                if role == LIBRARY:
                    frames += 1
                    lines[len(lines) - (frames > 1) :] = [folded(frames, text)]
                    self.cut = True
            else:
                # A blank line inside a message may be the very difference that it reports.
                lines += [*blanks, text] if role == previous == MESSAGE else [text]
                frames = 0
            blanks, previous = [], role
        return lines

    def _add_group(self, group: list[Failure]) -> None:
        shed = self._shed
        if self._may_cut and any(failure.detail != group[0].detail for failure in group):
            shed = (*shed, CONTEXT)
        bodies = [self._shown(failure.detail, shed) for failure in group]
        if all(body == bodies[0] for body in bodies):
            self._add(group, [*(failure.heading for failure in group), *bodies[0]])
            return
        everywhere = set(bodies[0]).intersection(*bodies)
        common = [line for line in bodies[0] if line in everywhere]
        if sum(map(len, common)) * (len(group) - 1) < _WORTH_SHARING:
            for failure, body in zip(group, bodies, strict=True):
                self._add([failure], [failure.heading, *body])
            return
        lines = []
        for failure, body in zip(group, bodies, strict=True):
            lines += [failure.heading, *(line for line in body if line not in everywhere)]
        self._add(group, [*lines, f"Common to the {len(group)} failures above:", *common])

    def _add(self, failures: list[Failure], lines: list[str]) -> None:
        start = len(self.lines)
        self.lines += lines
        for failure in failures:
            brief = [failure.heading, *failure.having(PLACE)]
            self.findings.append(Finding(failure.name, start, len(self.lines), brief))


def lay_out(sections: list[list[Failure]], budget: int, may_cut: bool) -> list[Layout]:
    """One layout for each section, all equally detailed."""
    roles = {role for failures in sections for failure in failures for role, _ in failure.detail}
    layouts: list[Layout] = []
    for step, share in _STEPS:
        if not step or step[-1] in roles:
            layouts = [Layout(failures, step, may_cut) for failures in sections]
        size = sum(len(line) + 1 for layout in layouts for line in layout.lines)
        if not may_cut or size <= budget * CHARS_PER_TOKEN * share:
            break
    return layouts
