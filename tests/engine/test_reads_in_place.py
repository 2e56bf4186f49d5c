"""Reads whose exact text the caller can set."""

import re
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.conversation import source
from tests.support.engine import Caller, history
from tests.support.product import write_config

FILE = source(300)


def reader(**options):
    return Caller(str(uuid.uuid4()), **{"sets_read_text": True, "thins_numbers": True, **options})


def numbers_in(text):
    return [int(number) for number in re.findall(r"(?m)^(\d+)\t", text)]


def as_a_model_reads(text):
    """The lines by number, counting on from the last one, and the numbers that notes name."""
    lines, left_out, number = {}, set(), None
    for row in text.split("\n"):
        if row.startswith("[Left out "):
            spans = re.findall(r"(?:(?<!of )lines|,) (\d+)(?:-(\d+))?", row)
            left_out |= {n for a, b in spans for n in range(int(a), int(b or a) + 1)}
            number = None
        elif numbered := re.match(r" *(\d+)(?:[\t→]|\r?$)", row):
            number = int(numbered[1])
            lines[number] = row[numbered.end() :]
        else:
            number += 1
            lines[number] = row
    return lines, left_out


def test_a_long_range_has_its_first_and_every_tenth_number():
    assert numbers_in(reader().read(FILE, offset=7, limit=121)) == [7, *range(10, 121, 10)]


@pytest.mark.parametrize("asked", [{"limit": 120}, {"offset": 181}, {"offset": 181, "limit": 500}])
def test_a_short_range_keeps_every_number(asked):
    assert len(numbers_in(reader().read(FILE, **asked))) == 120


def test_every_number_stays_unless_the_caller_asks_and_reads_are_not_excluded():
    assert len(numbers_in(reader(thins_numbers=False).read(FILE))) == 300
    write_config("exclude = ['Read']")
    assert len(numbers_in(reader().read(FILE))) == 300


def test_a_fold_stands_between_true_numbers():
    caller = reader()
    caller.read(FILE)
    assert caller.read([*FILE[:53], "    added = 1", *FILE[53:]]).split("\n") == [
        f"1\t{FILE[0]}",
        "[Left out lines 2-52, unchanged since your last Read]",
        f"53\t{FILE[52]}",
        "    added = 1",
        f"55\t{FILE[53]}",
        "[Left out lines 56-301 (was 55-300), unchanged since your last Read. Read again for all]",
    ]


def test_asking_again_gives_every_line():
    caller = reader()
    assert [caller.read(FILE).count("\n") for _ in range(3)] == [299, 1, 299]


def test_the_history_counts_line_numbers_apart_from_folds():
    caller = reader(count=len)
    shown = [caller.read(FILE), caller.read([*FILE, *source(50, "new")])]
    whole, folded = history()
    assert (whole["filters"], whole["before"]) == ("", whole["after"])
    assert folded["filters"] == "read-repeats"
    assert [row["after"] - row["line_numbers"] for row in (whole, folded)] == list(map(len, shown))


_ODD = [
    "",
    " ",
    "\r",
    "\tx\r",
    "7",
    "7\r",
    "12\tx",
    "  3→x",
    "1" * 30 + "\tx",
    "[Left out lines 1-2]",
]
_EDITS = st.lists(
    st.tuples(st.integers(0, 299), st.integers(0, 9), st.lists(st.sampled_from(_ODD)))
)


@given(st.lists(st.tuples(_EDITS, st.integers(1, 60)), min_size=1, max_size=3))
def test_every_line_is_exact_under_its_true_number_or_named_in_a_note(reads):
    write_config("[repeats]\nback_off = false")
    caller, lines = reader(), source(300)
    for edits, offset in reads:
        for at, removed, added in edits[:5]:
            lines[at : at + removed] = added
        shown, left_out = as_a_model_reads(caller.read(lines, offset=offset))
        asked = dict(enumerate(lines[offset - 1 :], offset))
        assert shown.items() <= asked.items()
        assert left_out == set(asked) - set(shown)
