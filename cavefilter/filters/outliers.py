"""Picks the few of many values that are worth showing: the unusual ones, and an even sample."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from heapq import nlargest

# So many records that are left out can still be named by an id each.
MOST_NAMED = 400
_MOST_OUTLIERS = 5
_MOST_SORTED = 20_000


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


def spread(candidates: Sequence[int], wanted: int) -> list[int]:
    """Up to `wanted` of them, evenly spaced."""
    wanted = max(min(wanted, len(candidates)), 0)
    return [candidates[at * len(candidates) // wanted] for at in range(wanted)]
