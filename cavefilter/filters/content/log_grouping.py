"""Says each message of a log once, with a count. Failures, oddities and the end stay."""

from __future__ import annotations

import re

from cavefilter.filters.base import CHARS_PER_TOKEN, Span, left_out
from cavefilter.filters.content import variety
from cavefilter.filters.content.long_strings import abbreviated
from cavefilter.filters.content.source import protected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cavefilter.filters.base import Output
    from cavefilter.filters.content.log_records import Record

_PADDED_LEVEL = re.compile(r"^(\]?) ++([A-Z]{3,8}) ++")
_END = 5
_FEWEST_ALIKE = 6
# From this many on, failures that differ only in numbers share a line, which lists the numbers.
_FLOOD = 40
_MOST_EXAMPLES = 5
_SHORTEST_PREFIX = 10


def grouped(records: list[Record], output: Output) -> Span | None:
    start, end = records[0].at, records[-1].at + 1
    original = output.lines[start:end]
    # For each record that is left out, the earlier one that stands for it.
    stand_ins: dict[int, int] = {}
    if output.may_cut:
        stand_ins = _repeats(records)
        shown = [record.line for at, record in enumerate(records) if at not in stand_ins]
        if not output.fits(shown):
            stand_ins = _alike(records, stand_ins, int(output.budget * CHARS_PER_TOKEN))
        # The order of events is worth more than a small saving.
        if len(stand_ins) * 5 < len(records):
            stand_ins = {}
    lines = _written(records, stand_ins)
    return Span(start, end, lines, cut=bool(stand_ins)) if lines != original else None


def _foldable(records: list[Record]) -> list[Record]:
    return records[: len(records) - min(_END, len(records) // 5)]


def _repeats(records: list[Record]) -> dict[int, int]:
    """Records that differ from an earlier one in nothing but their time."""
    first: dict[tuple[str, ...], int] = {}
    stand_ins = {}
    for at, record in enumerate(_foldable(records)):
        earlier = first.setdefault((record.message, *record.followers), at)
        if earlier != at:
            stand_ins[at] = earlier
    return stand_ins


def _alike(records: list[Record], repeats: dict[int, int], room: int) -> dict[int, int]:
    """Adds the records that differ from an earlier one only in numbers and ids."""
    groups: dict[str, list[int]] = {}
    failures: dict[str, list[int]] = {}
    for at, record in enumerate(_foldable(records)):
        if at not in repeats and not record.followers:
            kind = failures if record.is_failure() else groups
            kind.setdefault(variety.template(record.message), []).append(at)
    groups = _merged(groups)
    # Each kind of line is shown at least once. What room is left goes to further examples.
    one_of_each = sum(len(records[members[0]].line) for members in groups.values())
    examples = max(1, min(_MOST_EXAMPLES, room // (2 * one_of_each + 1)))
    floods = (members for members in failures.values() if len(members) >= _FLOOD)
    stand_ins = {at: members[0] for members in floods for at in members[1:]}
    for members in groups.values():
        if len(members) >= _FEWEST_ALIKE:
            keep = {*variety.spread(members, examples), *_unusual(records, members)}
            stand_ins.update({at: members[0] for at in members if at not in keep})
    return stand_ins | {at: stand_ins.get(first, first) for at, first in repeats.items()}


def _merged(groups: dict[str, list[int]]) -> dict[str, list[int]]:
    """Joins templates that differ in one word, if that word takes many values: a name or a path."""
    families: dict[tuple[str, str], list[str]] = {}
    for template in groups:
        words = template.split()
        for at in range(2, len(words)) if 4 <= len(words) <= 40 else ():
            around = (" ".join(words[:at]), " ".join(words[at + 1 :]))
            families.setdefault(around, []).append(template)
    merged = dict(groups)
    for family in sorted(families.values(), key=len, reverse=True):
        free = [template for template in family if merged.get(template) is groups[template]]
        if len(free) >= 20:
            merged[free[0]] = sorted(at for template in free for at in merged.pop(template))
    return merged


def _unusual(records: list[Record], members: list[int]) -> list[int]:
    places: dict[int, dict[int, str]] = {}
    for at in members:
        for place, value in enumerate(reversed(variety.variables(records[at].message))):
            places.setdefault(place, {})[at] = value
    return [at for values in places.values() for at in variety.outliers(values)]


def _written(records: list[Record], stand_ins: dict[int, int]) -> list[str]:
    folded: dict[int, list[Record]] = {}
    for at in sorted(stand_ins):
        folded.setdefault(stand_ins[at], []).append(records[at])
    shown = [at for at in range(len(records)) if at not in stand_ins]
    shared = _shared_start(records) if len(shown) >= _FEWEST_ALIKE else ""
    lines: list[str] = []
    fixed: list[bool] = []
    for at in shown:
        record = records[at]
        line = _unpadded(record, shared)
        if others := folded.get(at):
            same = all(other.message == record.message for other in others)
            last = others[-1]
            when = last.clock if last.date == record.date else last.date + last.clock
            until = f", the last at {when}" if when else ""
            values = _differences(record, others) if record.is_failure() and not same else ""
            line += f" [+{len(others)} {'more' if same else 'similar'}{until}{values}]"
        lines += [line, *record.followers]
        fixed += [False, *protected(record.followers)]
    heading = [f"[before each time: {' '.join(shared.split())}]"] if shared else []
    count = sum(1 + len(records[at].followers) for at in stand_ins)
    marker = [left_out(f"{count} repeated or similar lines")] if count else []
    return heading + abbreviated(lines, fixed, phrases=False) + marker


def _differences(first: Record, others: list[Record]) -> str:
    """What each of the others has in place of the first one's numbers and ids."""
    own = variety.variables(first.message)
    rows = [variety.variables(other.message) for other in others]
    places = [at for at, value in enumerate(own) if any(row[at] != value for row in rows)]
    values = dict.fromkeys(" ".join(row[at] for at in places) for row in rows)
    return f"; for {' '.join(own[at] for at in places)} read {', '.join(values)}"


def _shared_start(records: list[Record]) -> str:
    """The whole words that stand before the clock in every record: a date, a process id."""
    starts = {record.lead + record.date for record in records if record.clock}
    shared = min(starts, key=len, default="")
    while not all(start.endswith(shared) for start in starts):
        shared = shared[1:]
    if starts != {shared} and not all(f" {start}".endswith(f" {shared}") for start in starts):
        shared = shared[next((at for at, mark in enumerate(shared) if mark in " ["), len(shared)) :]
    # A bracket or quote that closes after the clock stays with it.
    for opener, closer in ("[]", '"\0'):
        if shared.rfind(opener) > shared.rfind(closer):
            shared = shared.rpartition(opener)[2]
    return shared.lstrip() if len(shared.strip()) >= _SHORTEST_PREFIX else ""


def _unpadded(record: Record, shared: str) -> str:
    if not record.clock:
        return record.line
    start = record.lead + record.date
    rest = record.line[len(start) + len(record.clock) :]
    return start.removesuffix(shared) + record.clock + _PADDED_LEVEL.sub(r"\1 \2 ", rest, count=1)
