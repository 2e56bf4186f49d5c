"""What makes one record of many worth keeping: a new shape, a failure or an unusual number."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

FAILURE = re.compile(
    r"(?i)error|exception|(?<![a-z])(?:fail|fatal|panic|crit(?:ical)?\b|err\b|emerg|severe|crash"
    r"|denied|refused|timed?[ _]?out|abort|unhealthy|traceback|segfault|killed|cannot|unable to)"
)
# An HTTP status or an exit code is a category, not a quantity.
_VARIABLE = re.compile(
    r"""(?ix) ( (?: (?:status|code|level)"?[=:\ ]+"? | HTTP/[\d.]+"?\ | "\ | \ /\S*+\ )
                \d{1,3} (?![\w.]) )
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b | \b(?=[a-f]*+\d)[0-9a-f]{6,}+\b
    | \d++(?>\.\d++)*+"""
)
_MOST_OUTLIERS = 5


def template(text: str) -> str:
    """The text with its numbers and ids blanked."""
    return _VARIABLE.sub(lambda found: found[1] or "\0", text)


def variables(text: str) -> list[str]:
    """What `template` blanks."""
    return [found[0] for found in _VARIABLE.finditer(text) if not found[1]]


def outliers(values: Mapping[int, str]) -> list[int]:
    """The keys of the few values that lie far from the rest, if all are numbers."""
    try:
        numbers = {key: float(value) for key, value in values.items()}
    except ValueError:
        return []
    ordered = sorted(numbers.values())
    if len(ordered) < 8:
        return []
    # Quantiles, unlike a standard deviation, are not dragged along by the outlier itself.
    margin = max(len(ordered) // 10, 1)
    low, high = ordered[margin], ordered[-1 - margin]
    beyond = {key: max(low - number, number - high) for key, number in numbers.items()}
    far = [key for key, distance in beyond.items() if distance > 2 * (high - low)]
    return sorted(far, key=lambda key: -beyond[key])[:_MOST_OUTLIERS]


def spread(candidates: list[int], wanted: int) -> list[int]:
    """Up to `wanted` of them, evenly spaced."""
    wanted = max(min(wanted, len(candidates)), 0)
    return [candidates[at * len(candidates) // wanted] for at in range(wanted)]
