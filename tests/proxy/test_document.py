import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.proxy.apis.anthropic import Messages
from cavefilter.proxy.document import Document, RecentMessages

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)

RECENT = RecentMessages()


def parse(body):
    """With one memo for all examples, which must never show."""
    return Document(body, Messages(), RECENT)


@given(VALUES, VALUES, st.text(), st.booleans(), st.sampled_from([None, 0, 2]))
def test_an_edit_changes_its_own_bytes_only(before, after, text, ascii_only, indent):
    def body(content):
        value = {"a": before, "messages": [before, {"z": after, "content": content}, after]}
        return json.dumps(value, ensure_ascii=ascii_only, indent=indent).encode()

    for shift in (b"", b"  "):
        document = parse(shift + body(text))
        assert document.value == json.loads(body(text))
        assert document.edited() is None
        document.replace_in_message(1, ("content",), '"new"')
        assert document.edited() == shift + body("new")


def test_messages_that_start_alike_are_not_confused_and_the_memo_is_bounded(monkeypatch):
    monkeypatch.setattr("cavefilter.proxy.document._GENERATION_BYTES", 5000)

    def first_message(value):
        return parse(json.dumps({"messages": [value]}).encode()).messages[0]

    for value in [{"a": "x" * 300, "b": n} for n in (1, 12)] + [1e200, 1]:
        assert first_message(value).value == value
    kept = first_message({"a": 1})
    assert first_message({"a": 1}) is kept
    for n in range(30):
        first_message({"b": n})
    assert first_message({"a": 1}) is not kept


@given(st.text('{}[]",: \n1a', max_size=12))
def test_it_accepts_exactly_what_json_does(text):
    for body in ("{" + text, '{"messages":[' + text):
        try:
            expected = json.loads(body)
        except ValueError:
            with pytest.raises(ValueError):
                parse(body.encode())
        else:
            assert parse(body.encode()).value == expected


def test_odd_but_readable_bytes_survive():
    odd = (
        b' {"messages":[{"n":1.50e0, "big":'
        + b"9" * 5000
        + b', "s":"\xff\\ud83d\\/", "t":"x", "t":%b}]}\n'
    )
    document = parse(odd % b'"old"')
    document.replace_in_message(0, ("t",), '"new"')
    assert document.edited() == odd % b'"new"'


@pytest.mark.parametrize(
    "body", [b"", b"[]", b'{"a":1,}', b'{"messages":[1,]}', b"{} x", b'{"a":' + b"[" * 100_000]
)
def test_anything_else_is_refused(body):
    with pytest.raises(ValueError):
        parse(body)
