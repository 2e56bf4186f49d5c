"""The one way to group lines that say the same thing about different items.

    job 7 took 31ms rc=0
    job 8 took 12ms rc=0      ->  two groups: jobs 7 and 8, and job 9
    job 9 took 40ms rc=137

Quantities and ids never part a group. A number that is a category, such as a status, does.
`causes_of` groups the messages of failures in the same way:

    ConnectionError: cannot reach the database for cart
    ConnectionError: cannot reach the database for mail    ->  two causes
    KeyError: 'rates'
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence

from cavefilter.filters.base import grouped
from cavefilter.filters.budget import in_turns
from cavefilter.filters.failures import EXIT_LABEL, may_explain

# An outcome with at most this share of the lines is an event, and not the background.
RARE = 1 / 8
WORD = re.compile(r"[^ \t\r\n,;|]++")

_VARIABLE = re.compile(
    r"""(?ix) ( \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b | \b(?=[a-f]*+\d)[0-9a-f]{6,}+\b
    | \d++(?>\.\d++)*+ )"""
)
# What stands before a number that is a category, however its values are spread.
_LABEL = rf'(?i)(?:(?:{EXIT_LABEL}|status|code|level|severity)["=: (-]++|" | /\S*+ )\Z'
_UNIT = r"(?i) ?(?:[nµum]?s|[kmg]i?b|%)(?![a-z])"
# A quote of one or two words names an item. A longer one is a message.
_PARTICULARS = r"""(?<!\w)(["'`])[^ "'`]*+ ?[^ "'`]*+\1|(?<!\S)(?=\S*?[\d/\\])\S++"""
_MOST_OUTCOMES = 24
# A word that is rare in the whole may be common in a part, so each part is split again.
_ROUNDS = 3

_EXCEPTION = re.compile(r"\b[A-Z]\w{0,80}?(?:Error|Exception|Warning|Group)\b")
_TELLING_LINES, _TELLING_CHARS = 3, 200
# Of a longer message, only the ends are read.
_LINES_READ = 200
# Messages that vary in more ways than this, and seldom twice alike, vary by item and not by cause.
_FEW_VARIANTS, _FAILURES_TO_A_VARIANT = 3, 4


def template(text: str) -> str:
    """Return `text` with its numbers and ids blanked."""
    return _VARIABLE.sub("\0", text)


def variables(text: str) -> list[str]:
    """Return what `template` blanks."""
    return _VARIABLE.findall(text)


def wording(text: str) -> str:
    """Return the words of `text` without its quoted names, paths and numbers."""
    return " ".join(re.findall(r"[^\W\d]++", re.sub(_PARTICULARS, " ", text[:600])))


def split_by(keys: Iterable[int], label: Callable[[int], Hashable]) -> list[list[int]]:
    """Group the keys that have equal labels, in the order of their first appearance."""
    return list(grouped((label(key), key) for key in keys).values())


def groups(texts: Mapping[int, str], *, names_vary: bool = False) -> list[list[int]]:
    """Group the keys of the texts that differ only in quantities and ids.

    With `names_vary`, they may also differ in words that few of the texts hold, such as hosts.
    """
    if not names_vary:
        alike = split_by(texts, lambda key: template(texts[key]))
        return [group for keys in alike for group in by_outcome(keys, texts)]
    result: list[list[int]] = []
    words = {key: WORD.findall(template(text)) for key, text in texts.items()}
    for shared, keys in by_common_words(words):
        if any(shared):
            result += by_outcome(keys, {key: _only(shared, texts[key]) for key in keys})
        else:
            result += groups({key: texts[key] for key in keys})
    return result


def _only(shared: tuple[str, ...], text: str) -> str:
    pairs = zip(WORD.findall(text), shared, strict=True)
    return " ".join(word for word, common in pairs if common)


def by_common_words(
    words: Mapping[int, list[str]], rounds: int = _ROUNDS
) -> Iterator[tuple[tuple[str, ...], list[int]]]:
    """Yield each sequence of common words, with "" where names stand, and the lines with it."""
    counts = Counter(word for line in words.values() for word in set(line))
    common = {word for word, count in counts.items() if count > RARE * len(words)}
    shapes = (tuple(word if word in common else "" for word in line) for line in words.values())
    for shared, keys in grouped(zip(shapes, words, strict=True)).items():
        if rounds > 1 and 1 < len(keys) < 0.9 * len(words):
            yield from by_common_words({key: words[key] for key in keys}, rounds - 1)
        else:
            yield shared, keys


def by_outcome(keys: list[int], texts: Mapping[int, str]) -> list[list[int]]:
    """Split texts of one template by the numbers that are categories, such as an exit code.

    Their spread tells which those are, so the language does not matter.
    """
    if len(keys) == 1:
        return [keys]
    words = _VARIABLE.split(texts[keys[0]])[::2]
    outcomes = []
    for place, column in enumerate(zip(*(variables(texts[key]) for key in keys), strict=False)):
        counts = Counter(column)
        if len(counts) == 1:
            continue
        is_few = len(counts) <= min(_MOST_OUTCOMES, len(keys) // 4)
        is_short = max(map(len, counts)) <= 3
        ends_text = place == len(words) - 2 and len(words[-1]) <= 2
        before = "0".join(words[max(place - 6, 0) : place + 1])[-200:]
        if is_few and len(counts) <= 3:
            outcomes.append(column)
        elif re.match(_UNIT, words[place + 1]) or "." in column[0]:
            continue
        elif (
            max(counts.values()) * 2 > len(keys)
            or (is_short and re.search(_LABEL, before))
            or (is_few and (len(counts) <= 5 or ends_text or not _is_even_series(counts)))
        ):
            outcomes.append(column)
    return list(grouped((row[1:], row[0]) for row in zip(keys, *outcomes, strict=True)).values())


def _is_even_series(counts: Counter[str]) -> bool:
    """As the numbers of workers are: without a gap, and each about as common."""
    if not all(value.isdecimal() and len(value) < 20 for value in counts):
        return False
    has_no_gap = max(map(int, counts)) - min(map(int, counts)) < len(counts)
    return has_no_gap and max(counts.values()) <= 3 * min(counts.values())


def causes_of(messages: Sequence[Sequence[str]]) -> list[list[int]]:
    """Return the indexes of each cause's messages.

    Causes that differ most come first, and so do the messages that differ within a cause.
    """
    texts = dict(enumerate(map(_gist, messages)))
    causes: list[list[int]] = []
    families: dict[Hashable, list[int]] = {}
    for keys in split_by(texts, lambda at: tuple(_EXCEPTION.findall(texts[at]))):
        for group in groups({at: texts[at] for at in keys}, names_vary=True):
            for cause in _split(group, lambda at: template(texts[at])):
                text = texts[cause[0]]
                family = tuple(_EXCEPTION.findall(text)), wording(text)[:20]
                families.setdefault(family, []).append(len(causes))
                causes.append(cause)
    by_family = [causes[index] for index in in_turns(families.values())]
    return [_odd_ones_early(cause, texts) for cause in by_family]


def _gist(message: Sequence[str]) -> str:
    """Return the few lines that say what went wrong, of a message that may include logs."""
    if len(message) > 2 * _LINES_READ:
        message = [*message[:_LINES_READ], *message[-_LINES_READ:]]
    lines = [line.strip()[:_TELLING_CHARS] for line in message]
    start = next((at for at, line in enumerate(lines) if may_explain(line)), None)
    gist = lines[-1:] if start is None else lines[start : start + _TELLING_LINES]
    # A chain of exceptions may start alike and end differently, and a check may follow its log.
    last = next(filter(_EXCEPTION.search, reversed(lines)), "") or "".join(lines[-1:])
    # A sign does not make another cause.
    return re.sub(r"(?<= )[-+](?=\d)", "", " ".join(gist if last in gist else [*gist, last]))


def _split(group: list[int], variant: Callable[[int], str]) -> list[list[int]]:
    parts = split_by(group, variant)
    is_few = len(parts) <= max(_FEW_VARIANTS, len(group) // _FAILURES_TO_A_VARIANT)
    return parts if is_few else [group]


def _odd_ones_early(cause: list[int], texts: dict[int, str]) -> list[int]:
    """After the first message come those that the fewest others resemble."""
    templates = {at: template(texts[at]) for at in cause}
    counts = Counter(templates.values())
    return [cause[0], *sorted(cause[1:], key=lambda at: counts[templates[at]])]
