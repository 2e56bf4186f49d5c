"""Groups failed tests by cause: by what their messages say, whichever item they say it of.

ConnectionError: cannot reach the database for cart
ConnectionError: cannot reach the database for mail    ->  two causes
KeyError: 'rates'
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from cavefilter.filters import failures, similar
from cavefilter.filters.budget import in_turns

_EXCEPTION = re.compile(r"\b[A-Z]\w{0,80}?(?:Error|Exception|Warning|Group)\b")
_TELLING_LINES, _TELLING_CHARS = 3, 200
# Of a longer message, only the ends are read.
_LINES_READ = 200
# Messages that vary in more ways than this, and seldom twice alike, vary by item and not by cause.
_FEW_VARIANTS, _FAILURES_TO_A_VARIANT = 3, 4


def causes_of(messages: Sequence[Sequence[str]]) -> list[list[int]]:
    """Return the indexes of each cause's messages.

    Causes that differ most come first, and so do the messages that differ within a cause.
    """
    texts = dict(enumerate(map(_gist, messages)))
    causes: list[list[int]] = []
    families: dict[Hashable, list[int]] = {}
    for keys in similar.split_by(texts, lambda at: tuple(_EXCEPTION.findall(texts[at]))):
        for group in similar.groups({at: texts[at] for at in keys}, names_vary=True):
            for cause in _split(group, lambda at: similar.template(texts[at])):
                text = texts[cause[0]]
                family = tuple(_EXCEPTION.findall(text)), similar.wording(text)[:20]
                families.setdefault(family, []).append(len(causes))
                causes.append(cause)
    by_family = [causes[index] for index in in_turns(families.values())]
    return [_odd_ones_early(cause, texts) for cause in by_family]


def _gist(message: Sequence[str]) -> str:
    """Return the few lines that say what went wrong, of a message that may include logs."""
    if len(message) > 2 * _LINES_READ:
        message = [*message[:_LINES_READ], *message[-_LINES_READ:]]
    lines = [line.strip()[:_TELLING_CHARS] for line in message]
    start = next((at for at, line in enumerate(lines) if failures.may_explain(line)), None)
    gist = lines[-1:] if start is None else lines[start : start + _TELLING_LINES]
    # A chain of exceptions may start alike and end differently, and a check may follow its log.
    last = next(filter(_EXCEPTION.search, reversed(lines)), "") or "".join(lines[-1:])
    return " ".join(gist if last in gist else [*gist, last])


def _split(group: list[int], variant: Callable[[int], str]) -> list[list[int]]:
    parts = similar.split_by(group, variant)
    is_few = len(parts) <= max(_FEW_VARIANTS, len(group) // _FAILURES_TO_A_VARIANT)
    return parts if is_few else [group]


def _odd_ones_early(cause: list[int], texts: dict[int, str]) -> list[int]:
    """After the first message come those that the fewest others resemble."""
    templates = {at: similar.template(texts[at]) for at in cause}
    counts = Counter(templates.values())
    return [cause[0], *sorted(cause[1:], key=lambda at: counts[templates[at]])]
