import re

from hypothesis import given
from hypothesis import strategies as st

from cavefilter.filters.base import Output
from cavefilter.filters.diagnostics.c import compile_commands as compact

FORMS = [
    "cc -O2 -c -o src/{0}.o src/{0}.c",
    "/usr/bin/g++-12 -DDATA=a.b -MF .deps/{0}.Tpo -c lib/{0}.cpp -o libx_la-{0}.o",
    "clang -DFORMAT=%d -c {0}.c",
    "{0}.c:1:2: note: run cc -c {0}.c",
]


def spans(lines):
    return compact(Output(lines, [], 0, True, 2000, None))


def test_alike_commands_share_a_line_and_other_lines_end_the_group():
    lines = [FORMS[0].format(name) for name in "abcde"]
    lines.insert(3, "src/c.c:1:1: warning: unused")
    (span,) = spans(lines)
    assert (span.start, span.end, span.cut) == (0, 3, False)
    assert span.lines == ["[3 commands, with % as the stem of: a.c b.c c.c]", FORMS[0].format("%")]


@given(st.lists(st.tuples(st.sampled_from(FORMS), st.lists(st.sampled_from(["a", "o", "x-1"])))))
def test_every_command_can_be_read_back(groups):
    lines = [form.format(name) for form, names in groups for name in names]
    for span in spans(lines):
        names = re.fullmatch(r"\[\d+ commands, with % as the stem of: (.*)]", span.lines[0])[
            1
        ].split()
        stems = [name.partition(".")[0] for name in names]
        assert [span.lines[1].replace("%", stem) for stem in stems] == lines[span.start : span.end]
