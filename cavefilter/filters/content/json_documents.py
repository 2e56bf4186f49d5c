"""Turns each run of JSON documents, whole or cut short, into a span.

White space goes, and similar objects become rows:

    [{"id": 1, "state": "open"},          [3 objects as rows of id,state:
     {"id": 2, "state": "open"},     ->   1,"open"
     {"id": 3, "state": "closed"}]        2,"open"
                                          3,"closed"
                                          ]
"""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise

from cavefilter.filters.base import Output, Span
from cavefilter.filters.content import json_tree
from cavefilter.filters.content.json_tree import SCALAR, STRING, Items, Members, Node, is_closed
from cavefilter.filters.content.text import (
    SMALLEST_JSON,
    Surroundings,
    abbreviated,
    may_cut_base64,
    without_base64,
)

_PRETTY_LINE = re.compile(
    rf"[ \t]*+(?:({STRING}) ?: ?)?(?:((?:{SCALAR}|\[\]|\{{\}}|[\]}}]),?|[\[{{]))[ \t]*+"
)
_BLANK = re.compile(r"[ \t\n]*+")
_DANGLING = re.compile(r",?[ \t]*+(?=\n|\Z)")
_GITHUB = ('"node_id"', '"body"', '"authorAssociation"', '"diff_hunk"', '"statusCheckRollup"')
_FEWEST_FRAGMENT_LINES = 8
_MOST_IN_A_TREE = 50_000


class _Run:
    """Documents with nothing between them."""

    def __init__(self, start: int) -> None:
        self.start = self.end = start
        self.documents: list[Node] = []
        # What follows the last document on its line.
        self.rest = ""


def compact(output: Output, generated: bool) -> list[Span]:
    spans = []
    fragment = _leading_fragment(output.lines, generated)
    if fragment:
        spans.append(fragment)
    runs = list(_runs(output, fragment.end if fragment else 0))
    others = list(output.lines)
    for run in runs:
        others[run.start : run.end] = [""] * (run.end - run.start)
    surroundings = Surroundings(others)
    for run in runs:
        original = output.lines[run.start : run.end]
        is_large = sum(map(len, original)) >= SMALLEST_JSON
        if is_large and (generated or not surroundings.are_source(run.start, run.end)):
            span = _span(run, original, output)
            if span.lines != original:
                spans.append(span)
    return spans or _too_deep(output)


def _runs(output: Output, line: int) -> Iterator[_Run]:
    lines = output.lines
    text = "\n".join(lines)
    starts = array("Q", accumulate((len(each) + 1 for each in lines), initial=0))
    run = _Run(line)
    packer = None
    if sum(map(text.count, ",[{")) > _MOST_IN_A_TREE:
        packer = json_tree.Packer()
    while line < len(lines):
        if packer and len(packed := packer.documents(lines, line)) > 1:
            run.documents += packed
            line = run.end = line + len(packed)
            continue
        at = starts[line]
        found: list[Members | Items] = []
        # `gh api --paginate` prints its pages with nothing between them.
        while text.startswith(("{", "["), at) and all(each.closed for each in found[-1:]):
            parser = json_tree.Parser(text, at, packer)
            found.append(parser.document())
            at = parser.end
        last = max(bisect_right(starts, at) - 1, line)
        if found and _is_json(found[-1], text, at, output):
            run.documents += found
            run.end, run.rest = last + 1, text[at : starts[last + 1] - 1].rstrip()
        if run.end != last + 1 or run.rest or not is_closed(run.documents[-1]):
            if run.documents:
                yield run
            run = _Run(last + 1)
        line = last + 1
    if run.documents:
        yield run


def _is_json(document: Members | Items, text: str, end: int, output: Output) -> bool:
    """Whether it is whole, or else stops where the output was cut: not at a comment, say."""
    line_ends = _DANGLING.match(text, end)
    if document.closed:
        # `[1] 4242` is a shell's job, and `{"a": 1};` is code.
        return text[end : end + 1] in ("", "\n") or (
            text[end] not in ",;)" and len(json_tree.inline(document)) >= SMALLEST_JSON
        )
    blank = _BLANK.match(text, line_ends.end() if line_ends else end)
    if not document or not blank or text.startswith(("[", "{", ":"), blank.end()):
        return False
    if line_ends:
        return blank.end() == len(text) or output.ran_any("head")
    return text.find("\n", end) < 0 and '"' in text[end : end + 2]


def _span(run: _Run, original: list[str], output: Output) -> Span:
    documents: list[Node] = list(run.documents)
    notes: list[str] = []
    cut = False
    whole = "\n".join(original)
    if any(key in whole for key in _GITHUB) or output.ran("gh"):
        from cavefilter.filters.content.github_json import Pruner

        pruner = Pruner(output, from_github="api.github.com" in whole)
        documents = [pruner.pruned(document) for document in documents]
        notes, cut = pruner.notes(), pruner.cut
    text = json_tree.render_stream(documents)
    if may_cut_base64(output):
        text, found = without_base64(text)
        cut |= found
    room = int(output.max_size)
    if output.may_cut and len(text) > room:
        from cavefilter.filters.content.json_sample import Sampler

        sampler = Sampler(room, only_repetitive=len(text) <= 2 * room)
        thinned = sampler.thinned(Items(documents))
        if sampler.summaries and isinstance(thinned, Items):
            text, cut = json_tree.render_stream(thinned), True
            text = without_base64(text)[0] if may_cut_base64(output) else text
            notes += sampler.summaries
    joint = "\n" if run.rest and is_closed(run.documents[-1]) else ""
    lines = (text + joint + json_tree.unescaped(run.rest)).split("\n")
    if json_tree.BLOCK not in text and len(lines) > 3:
        lines = abbreviated(lines, phrases=False)
    return Span(run.start, run.end, lines + notes, cut)


def _leading_fragment(lines: list[str], generated: bool) -> Span | None:
    """The end of an indented document whose start was cut off, as by `tail`."""
    end = 0
    while end < len(lines) and lines[end][:1] in " \t" and _PRETTY_LINE.fullmatch(lines[end]):
        end += 1
    closes = lines[end : end + 1] in (["}"], ["]"])
    end += closes
    # A literal in source code reads the same, but code follows it, or a comma ends it.
    is_data = generated or (closes and end == len(lines))
    if end < _FEWEST_FRAGMENT_LINES or not is_data or _has_trailing_comma(lines[:end]):
        return None
    return Span(0, end, _joined(lines[:end]))


def _has_trailing_comma(lines: list[str]) -> bool:
    return any(line.endswith(",") and after.lstrip()[:1] in "]}" for line, after in pairwise(lines))


def _too_deep(output: Output) -> list[Span]:
    """A document that the parser gave up on is still minified, line by line."""
    lines = output.lines
    is_pretty = lines[0] in ("{", "[") and all(map(_PRETTY_LINE.fullmatch, lines))
    if is_pretty and len(lines) > json_tree.DEEPEST and not _has_trailing_comma(lines):
        return [Span(0, len(lines), _joined(lines))]
    return []


def _joined(lines: list[str]) -> list[str]:
    """Minified, with a line for each object of an array."""
    parts = []
    for found in filter(None, map(_PRETTY_LINE.fullmatch, lines)):
        ends_record = found[2] == "}," or found[0] in ("}", "]")
        parts.append((f"{found[1]}:" if found[1] else "") + found[2] + "\n" * ends_record)
    return json_tree.unescaped("".join(parts)).rstrip("\n").split("\n")
