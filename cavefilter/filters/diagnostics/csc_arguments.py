"""The compiler's command line in a verbose .NET build: hundreds of references on one line."""

from __future__ import annotations

import re

from cavefilter.filters.base import Output, Span, counted, left_out
from cavefilter.filters.command_line import mentions, sought_words

_ARGUMENT = re.compile(r'(?>"[^"]*+"|\S)++')
_LISTS = ("/reference:", "/analyzer:", "/analyzerconfig:", "/resource:", "/additionalfile:")
_FEWEST = 12


def compact(output: Output) -> list[Span]:
    if not output.may_cut:
        return []
    spans = []
    for index, line in enumerate(output.lines):
        if " /noconfig " in line and " /reference:" in line and ": error " not in line:
            shorter = _shortened(line, sought_words(output))
            if shorter:
                spans.append(Span(index, index + 1, shorter, cut=True))
    return spans


def _shortened(line: str, sought: list[str]) -> list[str]:
    arguments = _ARGUMENT.findall(line)
    listed = [word for word in arguments if word.startswith(_LISTS) or word.endswith(".cs")]
    # In `grep 'reference.*Json'` only the second word picks anything out.
    telling = [
        word for word in sought if sum(word in text.lower() for text in listed) <= len(listed) / 4
    ]
    hidden = {word for word in listed if not mentions(word, telling)}
    if len(hidden) < _FEWEST:
        return []
    kept = [word for word in arguments if word not in hidden]
    count = counted(len(arguments) - len(kept), "argument")
    return [" ".join(kept), left_out(f"{count} naming references, analyzers and sources")]
