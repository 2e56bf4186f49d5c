"""Picks the few of many values that are worth showing: the unusual ones, and an even sample."""

import re
from collections.abc import Mapping, Sequence
from heapq import nlargest

from cavefilter.filters.budget import in_turns
from cavefilter.filters.similar import split_by

# A path, and what is said about it.
Entry = tuple[str, str]

# So many records that are left out can still be named by an id each.
MOST_NAMED = 400
_MOST_OUTLIERS = 5
_MOST_SORTED = 20_000
# The size or count at the start of a note: `1.5K`, `(7)`, `+3 -12`.
_AMOUNT = re.compile(r"[(+-]?(\d{1,18}(?:[.,]\d{1,3})?)([KMGTP]?)B?(?: -(\d{1,9}))?")
_MOST_LARGE = 10
# So many times the median is large, however many entries are.
_LARGE = 10
_MOST_OF_A_RARE_KIND = 3
_MOST_RARE = 12


def outliers(values: Mapping[int, str]) -> list[int]:
    """The keys of the few values that lie far from the rest, if all are numbers."""
    try:
        numbers = list(map(float, values.values()))
    except ValueError:
        return []
    keys = list(values)
    return [keys[at] for at in outliers_of(numbers)]


def outliers_of(numbers: Sequence[float]) -> list[int]:
    if len(numbers) < 8:
        return []
    # Quantiles, unlike a standard deviation, are not dragged along by the outlier itself.
    ordered = sorted(numbers[:: len(numbers) // _MOST_SORTED | 1])
    margin = max(len(ordered) // 10, 1)
    low, high = ordered[margin], ordered[-1 - margin]
    least, most = low - 2 * (high - low), high + 2 * (high - low)
    if least <= min(numbers) and max(numbers) <= most:
        return []
    far = (at for at, number in enumerate(numbers) if not least <= number <= most)
    return nlargest(_MOST_OUTLIERS, far, lambda at: max(low - numbers[at], numbers[at] - high))


def unusual_entries(entries: Sequence[Entry]) -> list[int]:
    """Of many paths, each with a note: the largest, the far smaller, and those of a rare kind."""
    amounts = {at: _amount(m) for at, (_, note) in enumerate(entries) if (m := _AMOUNT.match(note))}
    keys, sizes = list(amounts), list(amounts.values())
    far = [keys[at] for at in outliers_of(sizes)]
    # One that is no larger than an entry which goes unnamed is not among the largest.
    top = nlargest(_MOST_LARGE + 1, keys, amounts.__getitem__)
    large = [at for at in top if amounts[at] > amounts[top[-1]]]
    usual = sorted(sizes)[len(sizes) // 2] if sizes else 0
    above = sorted((at for at in keys if amounts[at] > _LARGE * usual), key=lambda at: -amounts[at])
    odd: list[int] = []
    for kind_of in (_extension, _words_of_note, _note_without_amount):
        kinds = split_by(range(len(entries)), list(map(kind_of, entries)).__getitem__)
        rare = [kind for kind in kinds if len(kind) <= _MOST_OF_A_RARE_KIND]
        # Where many kinds are rare, none stands out.
        odd += in_turns(rare) if sum(map(len, rare)) <= _MOST_RARE else []
    return list(dict.fromkeys([*large, *far, *odd, *above]))[: len(entries) // 4]


def _amount(found: re.Match[str]) -> float:
    unit: int = 1024 ** " KMGTP".index(found[2] or " ")
    return float(found[1].replace(",", ".")) * unit + int(found[3] or 0)


def _extension(entry: Entry) -> str:
    _, dot, extension = entry[0].rpartition("/")[2].rpartition(".")
    return extension if dot and extension.isalpha() else "/" * entry[0].endswith("/")


def _words_of_note(entry: Entry) -> str:
    """Such as a mode, an owner, a month or `(deleted)`."""
    return "".join(filter(str.isalpha, _note_without_amount(entry)))


def _note_without_amount(entry: Entry) -> str:
    """Such as a date."""
    return entry[1] and _AMOUNT.sub("", entry[1], count=1)


def spread(candidates: Sequence[int], wanted: int) -> list[int]:
    """Up to `wanted` of them, evenly spaced."""
    wanted = max(min(wanted, len(candidates)), 0)
    return [candidates[at * len(candidates) // wanted] for at in range(wanted)]
