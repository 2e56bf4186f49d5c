import re
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.base.files import Lock
from tests.support.conversation import Conversation, search_hits, source
from tests.support.product import write_config

FILE = source(300)


@pytest.fixture
def talk(tmp_path):
    return Conversation(tmp_path)


def test_second_read_folds_and_a_third_straight_after_is_whole(talk):
    assert len(talk.read(FILE)[0]) == 300
    shown, note = talk.read(FILE)
    assert shown == {1: FILE[0]}
    assert "lines 2-300, unchanged since your last Read" in note
    assert talk.read(FILE) == (dict(enumerate(FILE, 1)), "")


def test_a_call_in_between_makes_it_a_new_request(talk):
    talk.read(FILE)
    talk.read(FILE)
    talk.edit()
    assert len(talk.read(FILE)[0]) == 1


def test_reads_that_folded_together_can_be_asked_for_again_together(talk):
    other = source(300, "other")
    sizes = [
        len(talk.read(*file)[0]) for _ in range(3) for file in ((FILE,), (other, "/project/b.py"))
    ]
    assert sizes == [300, 300, 1, 1, 300, 300]


def test_a_file_that_changed_is_whole_only_straight_after_its_fold(talk):
    other = source(300, "other")
    for _ in range(2):
        talk.read(FILE)
        talk.read(other, "/project/b.py")
    assert len(talk.read([*FILE, "one = 1"])[0]) == 1
    assert len(talk.read([*FILE, "one = 1", "two = 2"])[0]) == 302


def test_a_few_lines_that_a_file_repeats_do_not_break_up_a_new_part_of_it(talk):
    lines = [*FILE[:250], *FILE[20:32], *FILE[250:]]
    talk.read(lines, limit=100)
    assert talk.read(lines, offset=200, limit=100)[1] == ""


def test_an_overlap_is_folded_after_lines_were_added_above(talk):
    talk.read(FILE, limit=150)
    shown, note = talk.read([*source(10, "new"), *FILE], offset=99, limit=150)
    assert min(shown) == 161
    assert "lines 99-160, same text as 89-150 in your last Read" in note


def test_overlapping_range_shows_only_the_new_lines(talk):
    talk.read(FILE, limit=150)
    shown, note = talk.read(FILE, offset=100, limit=121)
    assert list(shown) == list(range(151, 221))
    assert "lines 100-150" in note


@pytest.mark.parametrize("asked", [{"limit": 120}, {"offset": 40, "limit": 60}, {"offset": 181}])
def test_a_short_range_is_never_folded(talk, asked):
    talk.read(FILE)
    assert talk.read(FILE, **asked)[1] == ""


def test_a_short_file_is_folded_only_if_that_saves_enough(talk):
    for count, is_folded in ((18, False), (60, True)):
        lines, path = source(count, f"of{count}"), f"/project/{count}.py"
        talk.read(lines, path)
        assert bool(talk.read(lines, path)[1]) == is_folded


def test_lines_arrive_in_ascending_order(talk):
    talk.read(FILE)
    shown, _ = talk.read([*FILE[:20], "a = 1", *FILE[20:200], *source(30, "new"), *FILE[200:]])
    assert list(shown) == sorted(shown)
    assert {21, 202, 231} <= set(shown)


def test_a_note_names_the_read_that_holds_the_text(talk):
    talk.read(FILE, limit=200)
    talk.read(FILE, offset=280, limit=10)
    assert "unchanged since your Read of lines 1-200" in talk.read(FILE, limit=150)[1]
    header = source(60, "licence")
    for name in "bc":
        talk.read([*header, *source(50, name)], f"/project/{name}.py")
    assert "your Read of b.py" in talk.read([*header, *source(50, "d")], "/project/d.py")[1]


def test_boilerplate_that_recurs_is_not_called_moved(talk):
    lines = [*FILE[:250], *FILE[20:60], *FILE[250:]]
    talk.read(lines, limit=130)
    note = talk.read(lines, offset=200)[1]
    assert "lines 252-289, same text as 22-59 in your last Read" in note
    assert "was" not in note
    assert "unchanged" not in note


def test_boilerplate_from_further_down_is_not_called_moved(talk):
    lines = [*FILE[:250], *FILE[20:60], *FILE[250:]]
    talk.read(lines, offset=200)
    assert "lines 22-59, same text as 252-289 in your" in talk.read(lines, limit=150)[1]


def test_boilerplate_does_not_hide_what_an_older_read_showed(talk):
    lines = [*FILE[:10], *FILE[160:166], *FILE[10:]]
    talk.read(lines, limit=150)
    talk.read(lines, offset=151, limit=80)
    assert not set(talk.read(lines)[0]) & set(range(1, 150))


def test_a_change_that_a_command_has_shown_is_not_shown_again(talk):
    talk.read(FILE)
    edited = [*FILE[:100], *source(60, "new"), *FILE[100:]]
    talk.bash("sed -n 101,160p a.py", "\n".join(edited[100:160]))
    shown, note = talk.read(edited)
    assert (130 in shown, "as in `sed` just before" in note) == (False, True)


def test_a_copy_is_not_called_moved(talk):
    talk.read(FILE)
    note = talk.read(["first = 1", *FILE[:250], *FILE[20:60], *FILE[250:]])[1]
    assert "2-250 (was 1-249), unchanged" in note
    assert "lines 253-290, same text as 22-59 in your last Read" in note


def test_after_edits_the_changes_come_with_true_numbers(talk):
    talk.read(FILE)
    edited = [*FILE[:50], "    inserted = 1", *FILE[50:200], *FILE[210:]]
    shown, note = talk.read(edited)
    assert set(shown) == {50, 51, 52, 201, 202}
    assert all(edited[number - 1] == text for number, text in shown.items())
    assert "53-200 (was 52-199)" in note


def test_a_change_back_is_shown(talk):
    edited = [*FILE[:100], "    changed = True", *FILE[101:]]
    talk.read(FILE)
    talk.edit()
    talk.read(edited, offset=80, limit=40)
    talk.edit()
    assert talk.read(FILE)[0][101] == FILE[100]


def test_a_note_stays_below_the_size_that_the_client_moves_to_a_file(talk):
    lines = source(2000)
    talk.read(lines)
    edited = [
        line + " # changed" if n % 20 < 5 and n < 1500 else line for n, line in enumerate(lines)
    ]
    shown, note = talk.read(edited)
    assert 0 < len(note) < 10_000
    assert all(shown[n] == line for n, line in enumerate(edited, 1) if line.endswith("changed"))


def test_a_twin_file_shows_its_differences(talk):
    talk.read(FILE)
    shown, note = talk.read([*FILE[:100], "    different = 2", *FILE[101:]], path="/project/b.py")
    assert shown[101] == "    different = 2"
    assert "as in your Read of a.py." in note


def test_a_file_is_named_by_enough_of_its_path_to_tell_it_from_the_others(talk):
    talk.read(FILE, path="/project/old/lib/a.py")
    talk.read(source(50, "other"), path="/project/new/lib/a.py")
    assert "as in your Read of old/lib/a.py." in talk.read(FILE, path="/project/a.py")[1]


def test_a_few_common_lines_do_not_break_up_a_new_file(talk):
    talk.read(FILE)
    other = [*source(40, "other"), *FILE[20:32], *source(40, "more")]
    assert talk.read(other, path="/project/b.py")[1] == ""


def test_each_subagent_and_session_has_its_own_memory(talk, tmp_path):
    talk.read(FILE)
    for other in (Conversation(tmp_path, agent_id="a1"), Conversation(tmp_path, "another")):
        assert len(other.read(FILE)[0]) == 300
    assert len(talk.read(FILE)[0]) == 1


@pytest.mark.parametrize(
    ("event", "fields"),
    [
        ("PreCompact", {}),
        *(("SessionStart", {"source": s}) for s in ("compact", "clear", "resume")),
    ],
)
def test_memory_is_forgotten(talk, event, fields):
    talk.read(FILE)
    talk.send(event, **fields)
    assert len(talk.read(FILE)[0]) == 300


def test_memory_is_forgotten_after_an_hour_idle(talk, monkeypatch):
    talk.read(FILE)
    later = time.time() + 3700
    monkeypatch.setattr(time, "time", lambda: later)
    assert len(talk.read(FILE)[0]) == 300


@pytest.mark.parametrize(
    "setting", ["[repeats]\nfold = false", "exclude = ['Read']", "[hook]\nreplace_output = false"]
)
def test_folding_can_be_turned_off(talk, setting):
    write_config(setting)
    talk.read(FILE)
    assert len(talk.read(FILE)[0]) == 300


def test_parallel_reads_are_all_remembered(talk, monkeypatch):
    monkeypatch.setattr("cavefilter.store.contexts._LOCK_SECONDS", 30)  # a slow machine is no hang
    files = [(source(100, f"file{n}"), f"/project/{n}.py") for n in range(16)]
    with ThreadPoolExecutor(16) as pool:
        assert all(len(shown) == 100 for shown, _ in pool.map(lambda f: talk.read(*f), files))
    talk.edit()
    assert [len(talk.read(*file)[0]) for file in files] == [1] * 16


@pytest.mark.parametrize("damage", [b"", b"\0" * 64, b"\xff" * 999])
@pytest.mark.parametrize("suffix", ["seen", "state"])
def test_damaged_memory_counts_as_none_and_recovers(talk, home, suffix, damage):
    talk.read(FILE)
    next(home.rglob(f"*.{suffix}")).write_bytes(damage)
    assert len(talk.read(FILE)[0]) == 300
    assert len(talk.read(FILE)[0]) == 1


def test_memory_is_bounded_and_keeps_the_newest(talk, home):
    for n in range(80):
        talk.read([f"line {n} number {m}" for m in range(2000)], f"/project/{n}.py")
    assert next(home.rglob("*.seen")).stat().st_size <= 1 << 19
    assert len(talk.read([f"line 78 number {m}" for m in range(2000)], "/project/78.py")[0]) == 1


_EDITS = st.tuples(st.integers(0, 120), st.integers(0, 12), st.integers(0, 12))
_READS = st.tuples(st.lists(_EDITS, max_size=3), st.integers(1, 60), st.integers(100, 250))


@given(st.lists(_READS, min_size=2, max_size=5))
def test_every_line_is_shown_or_truly_referred_to(tmp_path, reads):
    talk = Conversation(tmp_path, str(uuid.uuid4()))
    write_config("[repeats]\nback_off = false")
    lines = [line if n % 4 else "}" for n, line in enumerate(source(200))]
    known = set()
    for step, (edits, offset, limit) in enumerate(reads):
        for at, removed, added in edits:
            lines[at : at + removed] = source(added, f"new{step}_{at}")
        offset = min(offset, len(lines))
        asked = dict(enumerate(lines[offset - 1 :][:limit], offset))
        shown, note = talk.read(lines, offset=offset, limit=limit)
        assert shown.items() <= asked.items()
        referred = {}
        for first, last, then in re.findall(
            r"(?:(?<!of )lines|,) (\d+)-(\d+)(?:(?: \(was|, same text as) (\d+))?",
            note.split("\n")[0],
        ):
            numbers = range(int(first), int(last) + 1)
            referred |= {number: number - int(first) + int(then or first) for number in numbers}
        assert set(referred) == set(asked) - set(shown)
        assert all((old, asked[number]) in known for number, old in referred.items())
        known |= asked.items()


def test_a_hung_lock_is_waited_for_once_and_leaves_no_stale_memory(talk, home, monkeypatch):
    changed = [*FILE[:100], "    changed = True", *FILE[101:]]
    talk.read(FILE)
    with Lock(str(next(home.rglob("*.state")))):
        assert len(talk.read(changed)[0]) == 300
        monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("waited again"))
        assert "recall" in talk.bash("grep -rn lookup src", search_hits(40, 10))
    assert [len(talk.read(FILE)[0]) for _ in range(2)] == [300, 1]
