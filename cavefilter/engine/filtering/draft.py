"""Offers an output to one filter after another, and keeps each result that is safe and smaller."""

from __future__ import annotations

from cavefilter.base.estimate import clearly_smaller, line_tokens
from cavefilter.engine.filtering import guard
from cavefilter.engine.filtering.choice import Candidate
from cavefilter.filters.base import Output, Span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

# One more request costs about 2,000 tokens, so a small cut is not worth the risk of causing one.
WORTH_A_CUT = 150
# With a saving this large, a second run of the filter for comparison is not worth its time.
_SURELY_WORTH_A_CUT = 50_000
# A fold hides nothing new, so it has less to repay.
WORTH_A_FOLD = 30
MARKER_TOKENS = 15


class Draft:
    """The lines of an output, and the spans that replace some of them."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        # The lines whose failures must survive.
        self.guarded = guard.without_long_patches(lines)
        # In order, with the name of the filter; "" holds lines that must stay as they are.
        self.claims: list[tuple[str, Span]] = []
        # Some failures are only named, for want of room.
        self.is_abridged = False
        # The agent would have truncated the output, and this was made to fit in its place.
        self.is_fitted = False
        # Cuts that were made before any filter saw the lines.
        self.cut_before: list[str] = []
        # Why a filter's result was not used.
        self.rejections: list[str] = []

    def pieces(self) -> list[tuple[str, Span]]:
        """Return spans that cover every line."""
        rest = [("", Span(start, end, self.lines[start:end])) for start, end in self._unclaimed()]
        return sorted(self.claims + rest, key=_place)

    def result(self) -> list[str]:
        return [line for _, span in self.pieces() for line in span.lines]

    def filters(self, *, cutting: bool = False) -> list[str]:
        names = (name for name, span in self.claims if name and (span.cut or not cutting))
        return list(dict.fromkeys((*self.cut_before, *names)))

    def keep(self, start: int, end: int) -> None:
        self._claim("", [Span(start, end, self.lines[start:end])])

    def offer(self, candidate: Candidate, template: Output) -> None:
        """Try a filter on the unclaimed lines. `template` holds everything but the lines."""
        spans: list[Span] = []
        for spans in self._options(candidate, template):
            if spans and self._is_acceptable(candidate.name, spans):
                self._claim(candidate.name, spans)
                return
        # Recognised lines are no business of the more general filters that follow.
        self._claim("", [Span(s.start, s.end, self.lines[s.start : s.end]) for s in spans])

    def _options(self, candidate: Candidate, template: Output) -> Iterator[list[Span]]:
        """Yield the filter's results, the best first."""
        offered = self._attempt(candidate, template, template.may_cut)
        if not any(span.cut for span in offered):
            yield offered
        elif self._saving(offered) > _SURELY_WORTH_A_CUT:
            yield offered
            yield self._attempt(candidate, template, False)
        else:
            whole = self._attempt(candidate, template, False)
            if self._saving(offered) - self._saving(whole) >= WORTH_A_CUT + MARKER_TOKENS:
                yield offered
            yield whole

    def _claim(self, name: str, spans: Sequence[Span]) -> None:
        self.claims += [(name, span) for span in spans]
        self.claims.sort(key=_place)

    def _unclaimed(self) -> Iterator[tuple[int, int]]:
        starts = [0, *(span.end for _, span in self.claims)]
        ends = [*(span.start for _, span in self.claims), len(self.lines)]
        return ((start, end) for start, end in zip(starts, ends, strict=True) if start < end)

    def _attempt(self, candidate: Candidate, template: Output, may_cut: bool) -> list[Span]:
        spans = []
        for start, end in self._unclaimed():
            lines = self.lines[start:end]
            text = "\n" + "\n".join(lines)
            needles = candidate.needles
            if text.isspace() or (needles and not any(needle in text for needle in needles)):
                continue
            output = template.part(lines)
            output.may_cut = may_cut
            try:
                found = candidate.compact(output)
                _validate(found, end - start, may_cut)
            except Exception as error:
                self.rejections.append(f"{candidate.name} raised {error!r}")
                continue
            spans += [span.copy(start) for span in found]
        return spans

    def _replaced(self, spans: Sequence[Span]) -> tuple[list[str], list[str]]:
        before = [line for span in spans for line in self.lines[span.start : span.end]]
        return before, [line for span in spans for line in span.lines]

    def _saving(self, spans: Sequence[Span]) -> int:
        before, after = self._replaced(spans)
        return line_tokens(before) - line_tokens(after)

    def _is_acceptable(self, name: str, spans: Sequence[Span]) -> bool:
        before, after = self._replaced(spans)
        reports_a_run = any(s.findings or s.pinned or s.checked is not None for s in spans)
        if not (reports_a_run or clearly_smaller(before, after)):
            return False
        claims = list(self.claims)
        self._claim(name, spans)
        trial, self.claims = self.result(), claims
        lost = guard.lost_line(self.guarded, trial)
        if lost is not None:
            self.rejections.append(f"{name} lost {lost[:200]!r}")
        return lost is None


def _place(claim: tuple[str, Span]) -> tuple[int, int]:
    return claim[1].start, claim[1].end


def _validate(spans: Sequence[Span], length: int, may_cut: bool) -> None:
    at = 0
    for span in spans:
        if not at <= span.start <= span.end <= length:
            raise ValueError("spans overlap or are out of range")
        if span.cut and not may_cut:
            raise ValueError("a span was cut although may_cut is false")
        at = span.end
