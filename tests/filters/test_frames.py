import pytest

from cavefilter.filters import frames
from cavefilter.filters.base import Output


def fold(lines, **options):
    lines = list(lines)
    for span in reversed(frames.compact(Output(list(lines), **options))):
        assert span.cut
        lines[span.start : span.end] = span.lines
    return [line.strip() for line in lines]


# A frame of the user's, and one of a library.
LANGUAGES = {
    "python": (
        ['  File "/app/cart.py", line 3, in total', "    add()"],
        ['  File "/app/.venv/lib/python3.12/site-packages/a.py", line 9, in f', "    g()"],
    ),
    "javascript": (
        ["    at total (/app/cart.js:3:9)"],
        ["    at async next (/app/node_modules/express/lib/router.js:9:5)"],
    ),
    "java": (
        ["\tat shop.Cart.total(Cart.java:3)"],
        ["\tat java.base/java.lang.Thread.run(Thread.java:840)"],
    ),
    "dotnet": (
        ["   at Microsoft.Shop.Cart.Total() in /app/Cart.cs:line 3"],
        ["   at System.Linq.Enumerable.First[TSource](IEnumerable`1 source)"],
    ),
    "go": (
        ["main.total(...)", "\t/go/src/shop/cart.go:3 +0x1d"],
        ["net/http.(*conn).serve(0xc0)", "\t/usr/local/go/src/net/http/server.go:9 +0x5"],
    ),
    "rust": (
        ["   4: shop::total", "             at ./src/cart.rs:3:9"],
        ["   5: core::ops::call", "             at /rustc/5980/library/core/src/ops.rs:9:5"],
    ),
    "ruby": (
        ["\tfrom /app/cart.rb:3:in 'total'"],
        ["\tfrom /var/lib/gems/3.1.0/gems/rack-3.0/lib/rack.rb:9:in `call'"],
    ),
}


@pytest.mark.parametrize(("own", "library"), LANGUAGES.values(), ids=LANGUAGES)
def test_library_frames_become_a_count(own, library):
    trace = ["boom", *own, *library * 3, *own, "done"]
    kept = [line.strip() for line in own]
    assert fold(trace) == ["boom", *kept, "[3 library frames left out]", *kept, "done"]
    assert fold(trace, may_cut=False) == [line.strip() for line in trace]


def test_the_frame_that_raised_stays():
    own, library = LANGUAGES["python"]
    assert fold([*own, *library * 3])[2:] == ["[2 library frames left out]", *fold(library)]
    own, library = LANGUAGES["javascript"]
    assert fold([*library * 3, *own])[:2] == [*fold(library), "[2 library frames left out]"]


def test_a_trace_never_folds_to_nothing():
    library = LANGUAGES["go"][1]
    assert fold(library * 3) == [*fold(library), "[2 library frames left out]"]


def test_prose_is_not_a_trace():
    assert frames.compact(Output(["  at least node_modules/a is there"] * 5)) == []


def test_the_fault_handlers_first_frame_is_the_one_that_crashed():
    library = [f'  File "/app/site-packages/numpy/{name}.py", line 9 in f' for name in "abc"]
    own = '  File "/app/cart.py", line 3 in total'
    assert fold([*library, own]) == [library[0].strip(), "[2 library frames left out]", own.strip()]


def test_javascripts_built_ins_are_library_frames():
    built_in = ["    at Array.map (<anonymous>)", "    at async Promise.all (index 0)"]
    assert fold(["    at total (/app/cart.js:3:9)", *built_in])[1:] == [
        "[2 library frames left out]"
    ]
