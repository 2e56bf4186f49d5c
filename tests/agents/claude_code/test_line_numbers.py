import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.agents.claude_code.line_numbers import sparse, split_number
from cavefilter.model.tool import Window


def test_the_first_and_every_tenth_line_keep_their_numbers():
    text = Window("f", 8, "a\nb\n\tc\nd").numbered()
    assert sparse(text) == "8\ta\nb\n10\t\tc\nd"


def test_padded_numbers_and_a_note_after_the_lines():
    text = "     1→a\n     2→b\n\n<system-reminder>\n3\tnot a line of the file"
    assert sparse(text) == "     1→a\nb\n\n<system-reminder>\n3\tnot a line of the file"


@pytest.mark.parametrize("text", ["", "File does not exist.", "5\tsrc\n9\ttests", "²\tx\n³\ty"])
def test_other_text_is_unchanged(text):
    assert sparse(text) == text


@given(st.integers(1, 200), st.lists(st.text("12\t→ a\r", max_size=20), min_size=1))
def test_every_line_and_its_number_can_be_recovered(start, lines):
    thinned = sparse(Window("f", start, "\n".join(lines)).numbered())
    recovered, number = [], None
    for line in thinned.split("\n"):
        number, content = split_number(line) or (number + 1, line)
        recovered.append((number, content))
    assert recovered == list(enumerate(lines, start))
    assert sparse(thinned) == thinned
