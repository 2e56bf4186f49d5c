"""The status lines of `bill` and `gain`. They run after every message, so they do without click."""

import sys
import time

from cavefilter import agents, config
from cavefilter.base import fastjson, places
from cavefilter.base.files import decode
from cavefilter.model.past import Meter, Past, Standing
from cavefilter.model.prices import Prices
from cavefilter.report.figures import clock, dollars, short

_NO_INPUT = "cavefilter: set this as the agent's status line, which names the transcript on stdin"


def show(report: str = "bill") -> int:
    """Print the line of this report. It always succeeds, as an agent shows nothing of an error."""
    print(_bill_line() if report == "bill" else _gain_line())
    return 0


def _gain_line() -> str:
    # Late, so that the line of `bill` does not wait for them.
    from cavefilter.report.history import DailyTotals
    from cavefilter.report.selection import day_of

    try:
        found = [DailyTotals.up_to_date(root).days for root in places.data_dirs()]
    except OSError:
        return "cavefilter: history unreadable"
    if not any(found):
        return "cavefilter: nothing saved yet"
    today = sum(days.get(day_of(time.time()), 0) for days in found)
    total = sum(net for days in found for net in days.values())
    return f"cavefilter: about {short(today)} tokens saved today, {short(total)} in all"


def _bill_line() -> str:
    past: Past = agents.part(agents.DEFAULT, "past")
    try:
        given = None if sys.stdin.isatty() else fastjson.loads(decode(sys.stdin.buffer.read()))
    except ValueError:
        given = None
    if not (path := past.of_status_line(given)):
        return _NO_INPUT
    now = time.time()
    pieces = (_context(past.standing(path), now), _plan(past.plan_meters(given), now))
    return " | ".join(filter(None, pieces))


def _plan(meters: list[Meter], now: float) -> str:
    """Return words such as "plan 5h 42% (resets 19:00), week 17%"."""
    words = []
    for meter in meters:
        # The client repeats its last reading while the user is away, also after the limit resets.
        if not 0 < meter.resets <= now and 0 <= meter.percent < 1000:
            resets = f" (resets {clock(meter.resets)})" if 0 < meter.resets < now + 86400 else ""
            words.append(f"{meter.name} {meter.percent:.0f}%{resets}")
    return f"plan {', '.join(words)}" if words else ""


def _context(standing: Standing | None, now: float) -> str:
    if not standing:
        return "context: no reply yet"
    if not standing.reply:
        size = f" to about {short(standing.tokens)} and the fixed prompt" if standing.tokens else ""
        return f"context compacted{size}"
    cost = dollars(standing.reload_dollars(Prices(config.load().values)))
    size, left = f"context {short(standing.tokens)}", standing.warm_for(now)
    if left <= 0:
        return f"{size} | cache cold | next message {cost}"
    # The line is not redrawn while the user is away, and a clock time stays true.
    span = f"{left // 60:.0f} min" if left >= 60 else f"{left:.0f} s"
    return f"{size} | cache {span} left (until {clock(now + left)}) | {cost} once cold"
