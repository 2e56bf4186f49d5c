"""A fetched HTML page as text. HTML from anywhere else may be a file that is about to be edited."""

from __future__ import annotations

from cavefilter.filters.base import Span, left_out

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.filters.base import Output

_FETCHERS = ("curl", "wget", "http", "https", "xh")
# Whoever fetches a small page, or searches one, is likely to be checking its markup.
_SMALLEST = 4000


def compact(output: Output) -> list[Span]:
    lines = output.lines
    fetched = output.ran_any(*_FETCHERS) and not output.ran_any("grep", "rg")
    if not output.may_cut or not (fetched or not (output.commands or output.fits(lines))):
        return []
    openings = ("<!doctype html", "<html")
    starts = (
        at for at, line in enumerate(lines) if line.lstrip()[:14].lower().startswith(openings)
    )
    start = next(starts, len(lines))
    ends = (at + 1 for at in range(start, len(lines)) if "</html>" in lines[at].lower())
    end = next(ends, len(lines))
    page = "\n".join(lines[start:end])
    if len(page) < _SMALLEST:
        return []
    from cavefilter.filters.content.html_text import as_text

    text = as_text(page)
    size = sum(map(len, text))
    # A page that scripts draw has no text, and then its markup is all there is to see.
    if size < 100:
        return []
    marker = left_out(f"markup, scripts and styles of {len(page)} characters of HTML")
    return [Span(start, end, [*text, marker], cut=True)]
