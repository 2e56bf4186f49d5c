"""Which period, project and agents a report covers."""

import functools
import os
import re
import time
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from cavefilter.base import places
from cavefilter.model.transcript import LATEST_TIME
from cavefilter.report.figures import clock

_AGO = re.compile(r"([0-9]{1,4}) *(h|hours?|d|days?|w|weeks?)(?: ago)?")
_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}
_DAYS_BACK = {"today": 0, "yesterday": 1}


@dataclass(frozen=True)
class Selection:
    since: float | None = None
    # An absolute folder, which includes the projects under it, or the bare name of one.
    project: str | None = None
    # By the names that users type. Empty for all.
    agents: tuple[str, ...] = ()

    def has_agent(self, agent: str) -> bool:
        return not self.agents or agent in self.agents

    def has_time(self, when: float) -> bool:
        return self.since is None or when >= self.since

    def has_project(self, folder: str) -> bool:
        if self.project is None:
            return True
        if not os.path.isabs(self.project):
            return os.path.basename(folder) == self.project
        return _is_within(folder, self.project)

    def describe(self) -> str:
        """Return words such as " in /src/app since 2026-01-31", or nothing."""
        words = f" with {' or '.join(self.agents)}" if self.agents else ""
        words += f" in {self.project}" if self.project else ""
        if self.since is not None:
            words += f" since {clock(self.since, with_day=True).removesuffix(' 00:00')}"
        return words

    def as_json(self) -> dict[str, object]:
        since = None if self.since is None else iso_time(self.since)
        return {"since": since, "project": self.project, "agent": list(self.agents) or None}


@functools.lru_cache(maxsize=4096)
def _is_within(folder: str, parent: str) -> bool:
    if not os.path.isabs(folder) or "\0" in folder:
        return False
    inner, outer = (os.path.join(os.path.realpath(path), "") for path in (folder, parent))
    return inner.startswith(outer)


def parse_since(text: str) -> float:
    """Turn `2026-01-31`, `2026-01-31T09:00`, `12h`, `7d`, `2w` or `today` into Unix seconds."""
    word = text.strip().lower()
    if ago := _AGO.fullmatch(word):
        return max(0, int(time.time()) - int(ago[1]) * _SECONDS[ago[2][0]])
    if word in _DAYS_BACK:
        text = str(date.today() - timedelta(days=_DAYS_BACK[word]))
    try:
        return min(max(0, datetime.fromisoformat(text.strip()).timestamp()), LATEST_TIME)
    except (ValueError, OverflowError, OSError):
        raise ValueError(
            f"{text!r} is not a date (2026-01-31), an age (12h, 7d, 2w), today or yesterday"
        ) from None


def parse_project(text: str) -> str:
    """Turn `.` into the root of this project. A bare name that is no folder here stays a name."""
    path = os.path.expanduser(text)
    if os.path.isdir(path):
        return places.project_of(os.path.abspath(path))
    return text if os.path.basename(path) == path else os.path.abspath(path)


def day_of(when: float) -> str:
    """Return the local date, such as 2026-01-31."""
    return _day_of_quarter_hour(int(when // 900))


@functools.lru_cache(maxsize=64)
def _day_of_quarter_hour(quarter: int) -> str:
    # Every time zone's midnight falls on a quarter hour.
    return time.strftime("%Y-%m-%d", time.localtime(quarter * 900))


def iso_time(when: float) -> str:
    """Return the local time with its offset, such as 2026-01-31T09:00:00+01:00."""
    return datetime.fromtimestamp(int(when)).astimezone().isoformat()
