"""The status lines of `bill` and `gain`. They run after every message, so they avoid click."""

import sys
import time

from cavefilter import agents, config
from cavefilter.base import fastjson, places
from cavefilter.base.files import decode
from cavefilter.model.past import ContextState, Past, PlanLimit
from cavefilter.model.prices import Prices
from cavefilter.report.figures import clock, dollars, short

_NO_INPUT = "cavefilter: set this as the agent's status line, which names the transcript on stdin"


def show(report: str = "bill") -> int:
    """Print the line of this report. It always succeeds, as an agent shows nothing of an error."""
    print(_bill_line() if report == "bill" else _gain_line())
    return 0


def _gain_line() -> str:
    # Imported here, so that the line of `bill` does not wait for them.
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
    if not (path := past.status_line_transcript(given)):
        return _NO_INPUT
    now = time.time()
    pieces = (_context(past.context_state(path), now), _plan(past.plan_limits(given), now))
    return " | ".join(filter(None, pieces))


def _plan(limits: list[PlanLimit], now: float) -> str:
    """Return words such as "plan 5h 42% (resets 19:00), week 17%"."""
    words = []
    for limit in limits:
        # The client repeats its last reading while the user is away, also after the limit resets.
        if not 0 < limit.resets <= now and 0 <= limit.percent < 1000:
            resets = f" (resets {clock(limit.resets)})" if 0 < limit.resets < now + 86400 else ""
            words.append(f"{limit.name} {limit.percent:.0f}%{resets}")
    return f"plan {', '.join(words)}" if words else ""


def _context(state: ContextState | None, now: float) -> str:
    if not state:
        return "context: no reply yet"
    if not state.reply:
        size = f" to about {short(state.tokens)} and the fixed prompt" if state.tokens else ""
        return f"context compacted{size}"
    cost = dollars(state.reload_dollars(Prices(config.load().values)))
    size, left = f"context {short(state.tokens)}", state.warm_for(now)
    if left <= 0:
        return f"{size} | cache cold | next message {cost}"
    # The line is not redrawn while the user is away, and a clock time stays true.
    span = f"{left // 60:.0f} min" if left >= 60 else f"{left:.0f} s"
    return f"{size} | cache {span} left (until {clock(now + left)}) | {cost} once cold"
