"""Numbers, times and names as a report prints them."""

import os
import re
import time
from collections import Counter
from collections.abc import Collection, Iterable

# The three ways in which cavefilter saves, by their keys in JSON.
SAVINGS = {
    "filters": "Compacted output",
    "line_numbers": "Fewer line numbers",
    "deferred_tools": "Deferred tools",
}


def short(number: float) -> str:
    """Write a count as 9,999, and larger ones as 12.3k, 4.5M or 6.7B."""
    if abs(number) < 9999.5:
        return f"{round(number):,}"
    for unit in "kMB":
        number /= 1000
        if abs(number) < 999.95 or unit == "B":
            break
    return f"{number:,.1f}{unit}"


def share(part: float, whole: float) -> float | None:
    return round(part / whole, 6) if whole else None


def percent(part: float, whole: float) -> str:
    if not whole:
        return "-"
    value = 100 * part / whole
    # Rounding must not turn nearly all into all.
    value = min(value, 99.9) if part < whole else value
    return f"{value:z,.1f}%" if abs(value) < 1000 else f"{value:,.0f}%"


def dollars(amount: float) -> str:
    sign, size = "-" if amount < 0 else "", abs(amount)
    if 0 < size < 0.005:
        return "-<$0.01" if sign else "<$0.01"
    return f"{sign}${size:,.0f}" if size >= 1000 else f"{sign}${size:.2f}"


def plural(count: int, noun: str, ending: str = "s") -> str:
    return f"{count:,} {noun}{'' if count == 1 else ending}"


def clock(when: float, with_day: bool = False) -> str:
    return time.strftime("%Y-%m-%d %H:%M" if with_day else "%H:%M", time.localtime(when))


def day_range(days: Collection[str]) -> str:
    """Return "2026-01-19 to 2026-08-20", or one day alone."""
    return " to ".join(dict.fromkeys((min(days), max(days)))) if days else ""


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def folder_label(folder: str) -> str:
    home = os.path.expanduser("~")
    if folder == home or folder.startswith(home + os.sep):
        return "~" + folder[len(home) :]
    return folder or "(none)"


def project_names(folders: Iterable[str]) -> dict[str, str]:
    """Name each project by as few of its last folders as tell it from the others.

    For `/a/app`, `/b/app` and `/b/lib` that is `a/app`, `b/app` and `lib`.
    """
    parts = {folder: re.split(r"[/\\]", folder_label(folder)) for folder in folders}
    endings = Counter(tuple(each[at:]) for each in parts.values() for at in range(len(each)))
    names = {}
    for folder, each in parts.items():
        starts = (at for at in range(len(each)) if each[at] and endings[tuple(each[at:])] == 1)
        names[folder] = "/".join(each[max(starts, default=0) :])
    return names
