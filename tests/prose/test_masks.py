import pytest
from hypothesis import given
from hypothesis import strategies as st

from cavefilter.prose.compress.masks import mask
from cavefilter.prose.compress.validate import problems

WORDS = ["the", "a", "an", "The", "please", "in order to", "really", "not", "never", "run", "and"]
WORDS += ["tests", "you", "3", "1.", "-", "**bold**", "Note that", "it.", "(the", "end)", "→"]
WORDS += ["Please run", "the file.", "Thanks!", "Run the server in"]
PROTECTED = ["`the a`", "https://example.com/the", "src/a/the.py", "@the/a.md", "[the a](x.md)"]
BLOCKS = ["```\nthe code\n```", "    a the code", "# The a title", "<pre>\nthe a\n</pre>"]
sentences = st.lists(st.sampled_from(WORDS + PROTECTED), min_size=1, max_size=12).map(" ".join)
prose = st.tuples(st.sampled_from(["", "- ", "> ", "1. ", "  - "]), sentences).map("".join)
tables = st.tuples(sentences, sentences).map("| x | y |\n|---|---|\n| %s | %s |".__mod__)
documents = st.builds(
    lambda blocks, gap, end: gap.join(blocks).replace("\n", end) + end,
    st.lists(prose | tables | st.sampled_from(BLOCKS), min_size=1, max_size=8),
    st.sampled_from(["\n", "\n\n"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)


noise = st.lists(
    st.sampled_from(
        [*"`*_[]()<>|\\\"'#-~ \t\n\r0é", "[#1]", "\n\n", "```", "---", " the ", " a ", "run"]
    ),
    max_size=40,
).map("".join)


@given(noise | documents | st.text(max_size=40), st.sampled_from([".md", ".rst", ".tex"]))
def test_masking_loses_nothing(text, suffix):
    masked = mask(text, suffix)
    assert masked.restore(masked.text) == text


@pytest.mark.parametrize(
    ("suffix", "code"),
    [
        (".rst", ".. note:: the directive"),
        (".tex", "\\begin{verbatim}\necho the end\n\\end{verbatim}\n% the comment"),
        (".tex", "\\( never closed, so the rest"),
        (".typ", "= The title\n#let f(x) = the value"),
        (".mdx", "import the from 'x'\nexport default the thing"),
    ],
)
def test_other_formats_keep_their_own_code(suffix, code):
    text = f"Please run it.\n\n{code}\n"
    assert problems(text, text.replace("Please run", "Run"), suffix) == []
    assert problems(text, text.replace("the ", "").replace("The ", ""), suffix)
