import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter import api
from cavefilter.filters.base import Output
from cavefilter.filters.content import json_tree
from cavefilter.filters.content.json_tree import Parser
from tests.filters.spans import FILTERS

json_text = FILTERS["json"]

PAD = "x" * 200
scalars = st.none() | st.booleans() | st.integers() | st.text(max_size=8)
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner, max_size=4)
    ),
    max_leaves=15,
)


def shown(text, *commands, **options):
    lines = text.split("\n")
    for span in reversed(json_text.compact(Output(list(lines), commands, **options))):
        lines[span.start : span.end] = span.lines
    return "\n".join(lines)


def tree(value, **options):
    return Parser(json.dumps(value, **options), 0).document()


@given(values, st.sampled_from([None, 2, "\t"]))
def test_minifying_keeps_the_value(value, indent):
    assert json.loads(json_tree.inline(tree([value], indent=indent))) == [value]


@given(
    st.lists(
        st.fixed_dictionaries(
            {"identifier": st.integers()},
            optional={"description": scalars, "attachments": st.lists(scalars, max_size=2)},
        ),
        min_size=3,
        max_size=12,
    )
)
def test_rows_can_be_read_back(objects):
    rows = json_tree.table(tree(objects), "x" * 10_000)
    if not rows:
        assert len({each["identifier"] for each in objects}) == 1
        return
    names, _, fixed = rows[0].partition(" rows of ")[2].partition("; all with ")
    found = [read_row(fixed, []) | read_row(row, names.split(",")) for row in rows[1:]]
    assert found == objects


def read_row(row, names):
    found, at, names = {}, 0, iter(names)
    while at < len(row):
        name = next(names, None)
        if name is None:
            name = row[at:].partition(":")[0]
            at += len(name) + 1
        if row[at] != ",":
            found[name], at = json.JSONDecoder().raw_decode(row, at)
        at += 1
    return found


@given(st.dictionaries(st.text("abc", max_size=3), values, min_size=1), st.integers(0, 300))
def test_a_document_cut_anywhere_loses_no_number_or_key(value, cut):
    text = json.dumps({"pad": PAD, "rest": value}, indent=1, ensure_ascii=False)[: 215 + cut]
    result = shown(text, ("head",))
    for word in re.findall(r'(?<=: )-?\d+|(?<= ")[abc]+(?=":)', text):
        assert word in result


def test_numbers_and_duplicate_keys_stay_as_written():
    text = f'{{\n "a": 1.50,\n "a": 1E+3,\n "b": -0,\n "c": {"9" * 5000}\n}}'
    assert shown(text) == f'{{"a":1.50,"a":1E+3,"b":-0,"c":{"9" * 5000}}}'


def test_rows_tell_absent_from_null_and_name_rare_fields():
    rows = [
        {"identifier": n, "owner": {"name": f"u{n}"}, "size": n, "state": "open"} for n in range(5)
    ]
    rows[1]["size"] = None
    del rows[2]["size"]
    rows[3]["error"] = "quota"
    assert shown(json.dumps(rows, indent=2)).split("\n") == [
        '[5 objects as rows of identifier,owner.name,size; all with state:"open":',
        '0,"u0",0',
        '1,"u1",null',
        '2,"u2",',
        '3,"u3",3,error:"quota"',
        '4,"u4",4',
        "]",
    ]


def test_json_lines_amid_other_output_keep_duplicate_keys():
    lines = [f'{{"sequence":{n},"message":"raft","message":"term {n}"}}' for n in range(6)]
    result = shown("\n".join(["starting", *lines, "done"])).split("\n")
    assert result[:3] == [
        "starting",
        '[JSON Lines: 6 objects as rows of sequence,message; all with message:"raft"]',
        '0,"term 0"',
    ]
    assert result[-1] == "done"


def test_long_text_is_unescaped_but_control_characters_are_not():
    text = f"<a>\n{PAD}\n\tb\\n\nc"
    assert shown(json.dumps({"t": text}).replace("<", "\\u003c")) == f'{{"t":"""\n{text}"""}}'
    for unsafe in ("\x1b[2J", "\u202e", '"""', "\r"):
        assert json.loads(shown(json.dumps({"t": unsafe + text}))) == {"t": unsafe + text}


def test_very_deep_nesting():
    flat = "[" * 10_000 + "]" * 10_000
    assert shown(flat) == flat
    assert shown("\n".join(["["] + [" ["] * 9_999 + [" ]"] * 9_999 + ["]"])) == flat


def test_the_end_of_a_document_that_head_cut_is_not_closed():
    text = json.dumps([{"name": PAD, "tags": [1, 2]}], indent=2)
    assert shown("\n".join(text.split("\n")[:5])) == f'[{{"name":"{PAD}","tags":[1,'


def test_text_after_a_document_stays():
    assert shown(f'{{"a": "{PAD}"}}HTTP 200') == f'{{"a":"{PAD}"}}\nHTTP 200'


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ('{\n  "a": 1\n}', ("curl",)),
        (f'{{\n  "a": "{PAD}",\n  // why\n  "b": 2\n}}', ("tool",)),
        (f'{{\n  "a": "{PAD}",\n  "b": True\n}}', ("tool",)),
        (f'{{\n  "a": "{PAD}"\n}};', ("tool",)),
        (f'```json\n{{\n  "a": "{PAD}"\n}}\n```', ("tool",)),
        (f'{{\n  "a": "{PAD}"\n}}', ("python", "-c", "print(open('tsconfig.json').read())")),
        ("\n".join([f'    "k{n}": "{"v" * 30}",' for n in range(9)] + ["}"]), ("tool",)),
    ],
)
def test_small_replies_and_source_stay_exact(text, command):
    assert shown(text, command) == text


def jobs():
    rows = [
        {"id": n, "state": "done", "ms": 20 + n % 9, "ok": True, "status": 200} for n in range(4000)
    ]
    rows[1234]["state"] = "failed"
    rows[1777]["ms"] = 90_000
    rows[2345]["state"] = "paused"
    rows[2999]["retry"] = 4
    rows[3111]["ms"] = None
    del rows[3222]["ms"]
    for row in rows[3500:3530]:
        row["status"] = 503
    return rows


def test_sampling_keeps_what_stands_out_and_counts_the_rest():
    lines = shown(json.dumps({"jobs": jobs()})).split("\n")
    kept = [int(line.split(",")[0]) for line in lines if line[0].isdigit()]
    assert {0, 1234, 1777, 2345, 2999, 3111, 3222, *range(3500, 3530), 3999} <= set(kept)
    gaps = [int(found[1]) for line in lines if (found := re.match(r"\[(\d+) items? left", line))]
    assert len(kept) < 120
    assert len(kept) + sum(gaps) == 4000
    assert 'state "done" ×3998, "failed" ×1, "paused" ×1' in lines[-1]


def test_nothing_is_sampled_without_a_way_back():
    result = shown(json.dumps(jobs()), may_cut=False)
    assert (result.count("\n"), "left out" in result) == (4001, False)


def test_distinct_items_are_sampled_later_than_repetitive_ones():
    names = [{"name": "".join("ghijklmnop"[int(d)] for d in str(n * 7919)) * 3} for n in range(800)]
    assert "left out" not in shown(json.dumps(names), budget=4000)
    assert "800 items in all" in shown(json.dumps(names), budget=1000)


def test_a_date_that_every_row_shares_is_said_once():
    def events(days):
        rows = [{"at": f"2026-03-{d}T10:00:{n:02}.5+01:00", "n": n} for n, d in enumerate(days)]
        return api.compact("\n".join(map(json.dumps, rows)), may_cut=False)

    shown = events(["04"] * 12)
    assert 'each at in full is "2026-03-04T…+01:00"' in shown
    assert '\n"10:00:07.5",7\n' in shown
    assert '"2026-03-04T10:00:07.5+01:00",7' in events(["04"] * 11 + ["05"])


def test_a_json_file_viewed_beside_a_fetch_stays_exact():
    text = json.dumps({f"key{number}": number for number in range(40)}, indent=2)
    assert api.compact(text, "gh api user -q .id > id; git show HEAD:package.json") == text
    assert "\n" not in api.compact(text, "gh api user; cat package.json | jq .")


def test_rows_with_very_many_columns_that_never_change():
    rows = [{**dict.fromkeys((f"k{n}" for n in range(20_000)), 1), "z": z} for z in range(3)]
    lines = json_tree.render(Parser(json.dumps(rows), 0).document()).split("\n")
    assert lines[0].startswith("[3 objects as rows of z; all with k0:1,k1:1,")
    assert lines[1:] == ["0", "1", "2", "]"]


def test_a_very_long_key_is_not_repeated_for_each_key_below_it():
    row = Parser(json.dumps({"k" * 300: {"a": 1, "b": 2}}), 0).document()
    assert json_tree.fields(row) == {("k" * 300, 0): '{"a":1,"b":2}'}
